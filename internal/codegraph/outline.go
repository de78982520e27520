package codegraph

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// ListDefinitions returns the definitions in text, in source order. path selects the
// parser; without one, the result is heuristic. It does not wait for other queries.
func (x *Index) ListDefinitions(path string, text []byte) []Definition {
	file := x.loader.NewFile(File{Path: path, AbsolutePath: path})
	if file.Format == source.FormatNone || len(text) > source.MaxFileBytes {
		return nil
	}
	file.Parse(text)
	x.loader.EvictEntries()
	return lists.Map(lists.Filter(file.Definitions, func(definition *source.Definition) bool {
		isForwardDeclaration := definition.Kind == source.KindType && definition.Modifiers.Has(source.Prototype)
		return definition.Name != "" && !definition.Modifiers.Has(source.Signature|source.Variant) && !isForwardDeclaration
	}), describeDefinition)
}

// FindEnclosing returns the innermost of definitions, which are in source order, whose range contains line.
func FindEnclosing(definitions []Definition, line int) (Definition, bool) {
	for _, definition := range slices.Backward(definitions) {
		if definition.StartLine <= line && line <= definition.EndLine {
			return definition, true
		}
	}
	return Definition{}, false
}

// Outline returns the line of each definition in text as "NUMBER|line". It is empty for a language without a parser.
func (x *Index) Outline(path string, text []byte) string {
	if x.loader.NewFile(File{AbsolutePath: path}).Format == source.FormatWords {
		return ""
	}
	isListed := map[int]bool{}
	for _, definition := range x.ListDefinitions(path, text) {
		isListed[definition.Line] = true
	}
	var outline strings.Builder
	lineNumber := 0
	for line := range bytes.Lines(text) {
		if lineNumber++; isListed[lineNumber] {
			fmt.Fprintf(&outline, "%d|%s\n", lineNumber, source.Truncate(string(bytes.TrimSpace(line))))
		}
	}
	return outline.String()
}

// CheckSyntax reports whether text has no syntax errors. isSupported is false if path has no parser or text is too large.
func (x *Index) CheckSyntax(path string, text []byte) (isValid, isSupported bool) {
	file := x.loader.NewFile(File{Path: path, AbsolutePath: path})
	if file.Format != source.FormatGo && file.Format != source.FormatParsed || len(text) > source.MaxFileBytes {
		return false, false
	}
	file.Parse(text)
	x.loader.EvictEntries()
	return !file.HasParseError(), true
}

//go:build cgo

package treesitter

import (
	"bytes"
	"iter"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

const (
	// expressionMacros lists the common macros whose arguments are expressions.
	expressionMacros = `assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne print println eprint eprintln
		format format_args write writeln panic unreachable unimplemented todo dbg vec`
	// tokenMacros lists the common macros whose arguments are not expressions.
	tokenMacros  = "matches assert_matches cfg stringify quote try json macro_rules"
	itemKeywords = "pub fn impl use mod struct enum trait const unsafe async"
)

// preprocessRust rewrites macro invocations as calls, because the grammar leaves
// their arguments unparsed. It yields text with all macros rewritten, then with
// only expressionMacros, then unchanged.
func preprocessRust(text []byte) iter.Seq[input] {
	return func(yield func(input) bool) {
		var previous []byte
		for _, isRewritten := range []func(string) bool{
			func(name string) bool { return !source.ContainsWord(tokenMacros, name) },
			func(name string) bool { return source.ContainsWord(expressionMacros, name) },
			func(string) bool { return false },
		} {
			rewritten := rewriteMacros(text, isRewritten)
			if (previous == nil || !bytes.Equal(rewritten, previous)) && !yield(input{text: rewritten}) {
				return
			}
			previous = rewritten
		}
	}
}

func rewriteMacros(text []byte, isRewritten func(name string) bool) []byte {
	rewritten := append([]byte{}, text...)
	blockEnd := 0
	for start, end := range source.IterateWords(text) {
		if end+2 >= len(text) || text[end] != '!' || !isRewritten(string(text[start:end])) {
			continue
		}
		switch {
		case text[end+1] == '(':
			rewritten[end] = ' '
		case text[end+1] == '[' && string(text[start:end]) == "vec":
			blankRange(rewritten, start, end+1)
		case start >= blockEnd && string(text[end:end+3]) == "! {" && startsWithItem(text[end+3:]): // cfg_feature! { fn f() {} }
			if blockEnd = findClosingBrace(text, end+2); blockEnd < len(text) {
				blankRange(rewritten, start, end+3)
				rewritten[blockEnd] = ' '
			}
		}
	}
	return rewritten
}

func startsWithItem(text []byte) bool {
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '/' && line[0] != '#' {
			return source.ContainsWord(itemKeywords, string(line[:max(bytes.IndexAny(line, " (<"), 0)]))
		}
	}
	return false
}

// findClosingBrace returns the offset of the brace that matches the one at start, or len(text).
func findClosingBrace(text []byte, start int) int {
	depth := 0
	for offset := start; offset < len(text); offset++ {
		switch text[offset] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return offset
			}
		}
	}
	return len(text)
}

// blankRange replaces text[start:end] with spaces, except for line breaks.
func blankRange(text []byte, start, end int) {
	for offset := start; offset < end; offset++ {
		if text[offset] != '\n' {
			text[offset] = ' '
		}
	}
}

// addUseTree adds an import for each name in a use declaration. The Value of symbol is the path of the enclosing tree.
func addUseTree(e *extractor, symbol mcptools.Symbol, tree *sitter.Node) {
	name, path := tree, tree
	switch tree.Kind() {
	case "use_list":
		cursor := tree.Walk()
		defer cursor.Close()
		for _, child := range tree.NamedChildren(cursor) {
			if !child.IsExtra() && len(symbol.Value) < maxExpressionBytes {
				addUseTree(e, symbol, &child)
			}
		}
		return
	case "scoped_use_list":
		symbol.Value = appendRustPath(e, symbol.Value, tree.ChildByFieldName("path"))
		addUseTree(e, symbol, tree.ChildByFieldName("list"))
		return
	case "use_wildcard":
		symbol.Name, path = "*", getNamedChild(tree, 0)
	case "use_as_clause":
		name, path = tree.ChildByFieldName("alias"), tree.ChildByFieldName("path")
	case "scoped_identifier":
		name = tree.ChildByFieldName("name")
	case "self":
		_, symbol.Name = source.SplitName(symbol.Value)
	}
	symbol.Value = appendRustPath(e, symbol.Value, path)
	module, _ := source.SplitName(symbol.Value)
	symbol.Qualifier = strings.ReplaceAll(strings.TrimLeft(module, "#"), ".", "/")
	if symbol.Value != "" {
		e.addSymbol(symbol, name)
	}
}

// appendRustPath returns the expression for path, which may be nil, relative to the expression prefix.
func appendRustPath(e *extractor, prefix string, path *sitter.Node) string {
	if path == nil {
		return prefix
	}
	for name := range strings.SplitSeq(string(e.getBytes(path)), "::") {
		switch name = strings.TrimSpace(name); {
		case prefix == "" && name == "crate":
			prefix = "#crate"
		case prefix == "" && name == "self":
			prefix = "#module"
		case prefix == "" && name == "super":
			prefix = "#module.super"
		case name != "self" && isName([]byte(name)):
			prefix = source.JoinNames(prefix, name)
		}
	}
	return prefix
}

// addTokenFunction adds a function that the grammar leaves as tokens, as in a macro that generates methods.
func addTokenFunction(e *extractor, symbol mcptools.Symbol, name *sitter.Node) {
	const maxSignatureBytes = 1000
	start := int(name.EndByte())
	signature := e.text[start:min(start+maxSignatureBytes, len(e.text))]
	if length := bytes.IndexByte(signature, '{'); length >= 0 && !bytes.Contains(signature[:length], []byte(";\n")) {
		if body := name.Parent().DescendantForByteRange(uint(start+length), uint(start+length+1)).Parent(); body != nil && int(body.StartByte()) == start+length {
			symbol.End = int(body.EndByte())
			e.addSymbol(symbol, name)
		}
	}
}

// addTokenCall adds a call that the grammar leaves as tokens, as in the body of a macro.
func addTokenCall(e *extractor, symbol mcptools.Symbol, name *sitter.Node) {
	start, end := int(name.StartByte()), int(name.EndByte())
	between := bytes.TrimSpace(e.text[end:symbol.Start])
	if len(between) == 0 && !bytes.HasSuffix(e.text[:start], []byte("fn ")) { // an anchor skips punctuation, as in "f, (x)"
		symbol.Value = findReceiverBefore(e.text[:start])
		e.addSymbol(symbol, name)
	}
}

// findReceiverBefore returns the receiver at the end of text, which precedes the name of a call. It is empty if there is none.
func findReceiverBefore(text []byte) string {
	text = text[max(len(text)-maxNameBytes, 0):]
	start := len(text)
	for start > 0 && (isNameByte(text[start-1]) || text[start-1] == '.' || text[start-1] == ':' || bytes.HasSuffix(text[:start], []byte("->")) || text[start-1] == '-' && start < len(text) && text[start] == '>') {
		start--
	}
	written := string(text[start:])
	if _, afterRange, hasRange := strings.CutLast(written, ".."); hasRange {
		written = afterRange
	}
	written = strings.Replace(written, "$crate", "#crate", 1)
	chain, hasReceiver := strings.CutSuffix(strings.NewReplacer("::", ".", "->", ".").Replace(written), ".")
	switch {
	case !hasReceiver || written == "::" && !bytes.HasSuffix(text, []byte(">::")):
		return ""
	case chain == "" || chain[0] == '.' || chain[0]-'0' < 10 || strings.ContainsAny(chain, ":$"):
		return "?"
	case strings.HasSuffix(written, "::"):
		return "#scope(" + chain + ")"
	}
	return chain
}

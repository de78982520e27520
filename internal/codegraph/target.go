package codegraph

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lazyregexp"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

const (
	maxTargetBytes    = 4096
	maxCandidateCount = 20
)

var (
	getLocationPattern = lazyregexp.New(`^(.+?)(?::|#L)(\d+)(?:[:-]\d+)?(?: \(.*\))?$`)
	// getDecorationPattern matches type arguments, parameter lists and keywords in a target.
	getDecorationPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\[[^\]/]*\]\B|<[^>]*>|\b\(.*$|^(?:func|def|function|fn|fun|class) `)
	})
)

// targetFinder finds the definitions that the text of a query refers to.
type targetFinder struct {
	*graph
	preferred []*source.File
}

func newTargetFinder(g *graph, isPreferred func(File) bool) *targetFinder {
	return &targetFinder{g, lists.Filter(g.files.Files, func(file *source.File) bool { return isPreferred != nil && isPreferred(file.Entry) })}
}

// findTarget returns the only definition that query matches.
func (t *targetFinder) findTarget(query Query) (*source.Definition, error) {
	matches, target, err := t.findMatches(query)
	if err != nil {
		return nil, err
	}
	if len(matches) > 1 {
		return nil, fmt.Errorf("%q matches %d definitions; set target to one of these:\n%s", target, len(matches), formatTargets(matches))
	}
	return matches[0], nil
}

// findMatches returns at least one definition, or an error. target is the text that was matched.
func (t *targetFinder) findMatches(query Query) (matches []*source.Definition, target string, err error) {
	switch target = strings.Trim(query.Target, " \t\r\n`'\""); {
	case len(target) > maxTargetBytes:
		return nil, "", fmt.Errorf("target is over %d bytes: specify a function name or file:line", maxTargetBytes)
	case target != "":
		matches = t.matchTarget(target)
	default:
		if matches, target = t.matchDescription(query.Description); target == "" {
			return nil, "", errors.New("nothing to trace: set target to a function name or file:line")
		}
	}
	if len(matches) == 0 {
		matches = t.findFirstOccurrence(target)
	}
	if len(matches) == 0 {
		return nil, target, t.newNotFoundError(target)
	}
	return matches, target, nil
}

// formatTargets lists definitions in a form that is valid as a target.
func formatTargets(definitions []*source.Definition) string {
	return strings.Join(source.TruncateList(lists.Map(definitions, func(definition *source.Definition) string {
		if definition.Kind == source.KindModule {
			return definition.File.Path
		}
		return fmt.Sprintf("%s:%d (%s)", definition.File.Path, definition.Line, definition.GetLabel())
	}), maxCandidateCount), "\n")
}

// matchTarget returns one definition for each node that target may refer to.
func (t *targetFinder) matchTarget(target string) (matches []*source.Definition) {
	name, line := splitLocation(target)
	if strings.ContainsAny(target, "./:") { // a bare word is a name, even if a script is called "build"
		for _, file := range t.files.LoadAndReport(t.findFiles(name), source.SelectAll) {
			if definition := findDefinitionAt(file, line); definition != nil {
				matches = append(matches, definition)
			}
		}
	}
	if fileName, member, hasFile := strings.CutLast(target, ":"); len(matches) == 0 && line == 0 && hasFile {
		matches, _ = t.matchName(member, t.findFiles(fileName))
	}
	if len(matches) == 0 && line == 0 {
		var isPartial bool
		if matches, isPartial = t.matchName(target, t.preferred); len(matches) == 0 || isPartial {
			matches, _ = t.matchName(target, t.files.Files)
		}
	}
	isPreferred := map[*source.File]bool{}
	for _, file := range t.preferred {
		isPreferred[file] = true
	}
	matches = lists.FilterOrAll(matches, func(definition *source.Definition) bool { return isPreferred[definition.File] })
	return source.DeduplicateNodes(lists.FilterOrAll(matches, func(definition *source.Definition) bool { return !definition.IsConstructor() }))
}

// splitLocation splits "file:line". line is 0 if target has another form.
func splitLocation(target string) (file string, line int) {
	if match := getLocationPattern().FindStringSubmatch(target); match != nil {
		line, _ = strconv.Atoi(match[2]) // an overflow yields the largest int, which is beyond every file
		return match[1], line
	}
	return target, 0
}

// findFiles returns the files whose path is name or, if there are none, ends with name.
func (t *targetFinder) findFiles(name string) []*source.File {
	name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
	isExact, suffix := func(file *source.File) bool { return file.Path == name || file.Location == name }, "/"+name
	return lists.FilterOrAll(lists.Filter(t.files.Files, func(file *source.File) bool { return isExact(file) || strings.HasSuffix(file.Location, suffix) }), isExact)
}

// findDefinitionAt returns the definition whose name is on line, or else the innermost
// one that contains line, or nil. For line 0 it returns the top level of file.
func findDefinitionAt(file *source.File, line int) (enclosing *source.Definition) {
	if line == 0 {
		return file.Root
	}
	for _, definition := range lists.Filter(file.Definitions, (*source.Definition).IsTarget) {
		if definition.Line == line {
			return definition
		}
		if definition.StartLine <= line && line <= definition.EndLine {
			enclosing = definition
		}
	}
	return enclosing
}

func splitSegments(name string) []string {
	return strings.FieldsFunc(strings.ReplaceAll(name, "->", "."), func(character rune) bool { return strings.ContainsRune(`./\:#()* `, character) })
}

func splitTarget(target string) []string {
	return splitSegments(getDecorationPattern().ReplaceAllString(target, ""))
}

// matchName returns the definitions in files that match a qualified name best. The
// match is partial if qualifiers are omitted, as in http.Do for http.Client.Do.
func (t *targetFinder) matchName(target string, files []*source.File) (matches []*source.Definition, isPartial bool) {
	expected := splitTarget(target)
	if len(expected) == 0 {
		return nil, false
	}
	name := expected[len(expected)-1]
	definitions := t.files.FindTargets(t.selectFilesForOwner(files, expected), name)
	if len(definitions) == 0 || strings.HasPrefix(target, "#") || strings.Contains(target, ".#") { // JavaScript's private names
		definitions = t.files.FindTargets(files, "#"+name)
	}
	var byQuality [3][]*source.Definition
	for _, definition := range definitions {
		file := definition.File
		module, location := strings.TrimSuffix(file.Location, path.Ext(file.Location)), file.Location+"/"+file.Package
		if file.Format == source.FormatGo {
			module = t.goResolver.GetImportPath(file.Directory)
			location = file.Location + "/" + module
		}
		actual := splitSegments(module + "." + definition.GetQualifiedName())
		switch {
		case len(expected) == 1 || slices.Equal(expected, splitSegments(definition.GetLabel())):
			byQuality[0] = append(byQuality[0], definition)
		case len(expected) <= len(actual) && slices.Equal(expected, actual[len(actual)-len(expected):]):
			byQuality[1] = append(byQuality[1], definition)
		case isSubsequence(expected, splitSegments(location+"."+definition.GetLabel())):
			byQuality[2] = append(byQuality[2], definition)
		}
	}
	for quality, definitions := range byQuality {
		if len(definitions) > 0 {
			return definitions, quality == 2
		}
	}
	return nil, false
}

// selectFilesForOwner omits the files whose text and path do not contain the last qualifier in segments.
func (t *targetFinder) selectFilesForOwner(files []*source.File, segments []string) []*source.File {
	if len(segments) < 2 {
		return files
	}
	owner := segments[len(segments)-2]
	word := source.HashName(owner)
	t.files.LoadAndReport(files, func(*source.File) bool { return false })
	return lists.Filter(files, func(file *source.File) bool {
		return file.MayMention(word) || strings.Contains(file.Location, owner) ||
			file.Format == source.FormatGo && strings.Contains(t.goResolver.GetImportPath(file.Directory), owner)
	})
}

func isSubsequence(subsequence, sequence []string) bool {
	for _, element := range sequence {
		if len(subsequence) > 0 && subsequence[0] == element {
			subsequence = subsequence[1:]
		}
	}
	return len(subsequence) == 0
}

// findFirstOccurrence treats the first occurrence of name in a language without a parser as its definition.
func (t *targetFinder) findFirstOccurrence(name string) []*source.Definition {
	word := source.HashName(name)
	unparsed := lists.Filter(t.files.Files, func(file *source.File) bool { return file.Format == source.FormatWords })
	for _, file := range t.files.LoadAndReport(unparsed, func(file *source.File) bool { return file.MayMention(word) }) {
		if index := slices.IndexFunc(file.Calls, func(call source.Call) bool { return call.Name == name }); index >= 0 {
			t.files.Notes.Addf("No definition of %s was recognised, so its first occurrence is used.", name)
			line := int(file.Calls[index].Line)
			return []*source.Definition{{File: file, Parent: file.Root, Kind: source.KindFunction, Name: name, Line: line, StartLine: line, EndLine: line}}
		}
	}
	return nil
}

package codegraph

import (
	"context"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lazyregexp"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

// maxTestDepth is the maximum number of calls between a test and a function that it reaches.
const maxTestDepth = 6

var getTestNamePattern = lazyregexp.New(`^(?i:test)|^(Benchmark|Fuzz|Example)`)

// isTestCode reports whether definition is in a test file, or in a Rust module of tests.
func isTestCode(definition *source.Definition) bool {
	if definition.File.Format == source.FormatGo {
		return strings.HasSuffix(definition.File.Location, "_test.go")
	}
	return workspace.IsTestPath(definition.File.Path) ||
		slices.ContainsFunc(strings.Split(definition.Owner, "."), func(name string) bool { return name == "tests" || name == "test" })
}

// FindTests returns up to limit tests that reach the functions on the Lines of changes
// through resolved calls, nearest first. A test is a function of test code that is named
// like a test or has no callers, or an anonymous function at the top level of a test file.
func (x *Index) FindTests(ctx context.Context, tree Tree, changes []Changed, limit int) (tests []Definition, notes []string, err error) {
	notes, err = x.runQuery(ctx, tree, func(g *graph) error {
		search := testSearch{isNewNode: lists.NewDuplicateFilter[source.NodeID](), isNewTest: lists.NewDuplicateFilter[Definition]()}
		frontier := lists.Filter(append(x.listChangedFunctions(g, changes), g.listTypeMembers(changes)...), func(function *source.Definition) bool { return search.isNewNode(function.GetID()) })
		for depth := 0; len(frontier) > 0 && len(search.tests) <= limit; depth++ {
			if depth == maxTestDepth {
				g.files.Notes.Addf("Tests that are more than %d calls away were not searched for.", maxTestDepth)
				break
			}
			if len(frontier) > defaultMaxEdges {
				g.files.Notes.Addf("Only %d of the %d callers at depth %d were followed.", defaultMaxEdges, len(frontier), depth)
				frontier = frontier[:defaultMaxEdges]
			}
			links := g.findCallers(frontier, searchFactor*defaultMaxEdges)
			frontier = search.visitCallers(frontier, lists.Filter(links, func(found link) bool { return found.getRank() != approximateLink }), depth)
		}
		if tests = lists.Take(search.tests, max(limit, 0)); len(tests) < len(search.tests) {
			g.files.Notes.Addf("Only the nearest %d tests are listed.", len(tests))
		}
		return nil
	})
	return tests, notes, err
}

// listTypeMembers returns each type whose name is on one of the Lines of changes, and the methods that its file declares.
func (g *graph) listTypeMembers(changes []Changed) (members []*source.Definition) {
	files := g.loadChangedFiles(changes)
	for _, change := range changes {
		file := files[change.AbsolutePath]
		if file == nil {
			continue
		}
		isSelected := map[string]bool{}
		for _, definition := range listOverlapping(file, change.Lines) {
			if definition.Kind == source.KindType && slices.Contains(change.Lines, definition.Line) {
				isSelected[definition.GetQualifiedName()], members = true, append(members, definition)
			}
		}
		members = append(members, lists.Filter(file.Definitions, func(method *source.Definition) bool { return method.IsMethod() && isSelected[method.Owner] })...)
	}
	return members
}

type testSearch struct {
	isNewNode func(source.NodeID) bool
	isNewTest func(Definition) bool
	tests     []Definition
}

// visitCallers records the tests among frontier and its callers, and returns the other callers.
func (t *testSearch) visitCallers(frontier []*source.Definition, links []link, depth int) (next []*source.Definition) {
	slices.SortStableFunc(links, compareCallSites)
	isCalled := map[source.NodeID]bool{}
	for _, found := range links {
		isCalled[found.callee.GetID()] = true
	}
	for _, function := range frontier {
		if depth > 0 && !isCalled[function.GetID()] && isTestCode(function) {
			t.addTest(describeDefinition(function))
		}
	}
	for _, found := range links {
		switch caller := found.caller; {
		case caller.Kind != source.KindFunction && caller.Kind != source.KindVariable:
			if isTestCode(caller) {
				t.addTest(describeAnonymousTest(caller, found.line))
			}
		case caller.Modifiers.Has(source.Test) || getTestNamePattern().MatchString(caller.Name) && isTestCode(caller):
			t.addTest(describeDefinition(caller))
		case t.isNewNode(caller.GetID()):
			next = append(next, caller)
		}
	}
	return next
}

func (t *testSearch) addTest(test Definition) {
	if t.isNewTest(test) {
		t.tests = append(t.tests, test)
	}
}

// describeAnonymousTest returns the innermost multi-line lambda around line, as in it("...", () => {}), or else that line.
func describeAnonymousTest(caller *source.Definition, line int) Definition {
	test := Definition{Name: caller.GetLabel(), File: caller.File.Path, Kind: source.KindFunction.String(), Line: line, StartLine: line, EndLine: line}
	for _, closure := range caller.File.Blocks {
		if closure.Modifiers.Has(source.Lambda) && closure.Line <= line && line <= closure.EndLine && closure.Line < closure.EndLine {
			test.Line, test.StartLine, test.EndLine = closure.Line, closure.Line, closure.EndLine
		}
	}
	return test
}

package codegraph_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/graphtest"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

func formatDefinitions(definitions []codegraph.Definition) []string {
	return lists.Map(definitions, func(definition codegraph.Definition) string {
		return fmt.Sprintf("%s %s %s:%d-%d", definition.Kind, definition.Name, definition.File, definition.StartLine, definition.EndLine)
	})
}

func TestOutline(t *testing.T) {
	index := codegraph.New()
	text := []byte("package a\n\n// T is a type.\ntype T interface {\n\tM()\n}\n\nfunc f() {\n\tg()\n}\n")
	graphtest.AssertEqual(t, index.Outline("a.GO", text), "4|type T interface {\n5|M()\n8|func f() {\n")
	graphtest.AssertEqual(t, index.Outline("a.rb", []byte("def f\nend\n")), "")

	definitions := index.ListDefinitions("a.go", text)
	graphtest.AssertEqual(t, formatDefinitions(definitions), []string{"type a.T a.go:3-6", "function a.T.M a.go:5-5", "function a.f a.go:8-10"})
	for line, expected := range map[int]string{1: "", 3: "a.T", 5: "a.T.M", 6: "a.T", 7: "", 9: "a.f"} {
		enclosing, found := codegraph.FindEnclosing(definitions, line)
		if enclosing.Name != expected || found != (expected != "") {
			t.Errorf("line %d is in %q (found: %t), expected %q", line, enclosing.Name, found, expected)
		}
	}
	graphtest.AssertEqual(t, formatDefinitions(index.ListDefinitions("a.lua", []byte("function f()\n  g()\nend\n"))), []string{"function f a.lua:1-3"})
}

func TestCheckSyntax(t *testing.T) {
	for _, testCase := range []struct {
		path, text string
		expected   [2]bool
	}{{"a.go", "package a\n", [2]bool{true, true}}, {"a.go", "package a\nfunc {", [2]bool{false, true}}, {"a.lua", "(", [2]bool{}}} {
		isValid, isSupported := codegraph.New().CheckSyntax(testCase.path, []byte(testCase.text))
		graphtest.AssertEqual(t, [2]bool{isValid, isSupported}, testCase.expected)
	}
}

func TestFindDefinitions(t *testing.T) {
	tree := graphtest.NewTree(goMod + shopArchive)
	for target, expected := range map[string][]string{
		"check":             {"function store.check store/store.go:27-32"},
		"store/store.go:30": {"function store.check store/store.go:27-32"},
		"Game.Save":         {"function store.Game.Save store/store.go:25-25"},
		"main.go":           {"module main.go main.go:1-15"},
	} {
		definitions, _, err := codegraph.New().FindDefinitions(t.Context(), tree, target)
		if err != nil {
			t.Fatal(err)
		}
		graphtest.AssertEqual(t, formatDefinitions(definitions), expected)
	}
	if _, _, err := codegraph.New().FindDefinitions(t.Context(), tree, "chek"); !strings.Contains(fmt.Sprint(err), "(store.check)") {
		t.Errorf("error is %v, expected a suggestion of store.check", err)
	}
}

func TestFindUsedDefinitions(t *testing.T) {
	changes := []codegraph.Changed{{AbsolutePath: "/project/main.go", Lines: []int{5, 7, 10}}, {AbsolutePath: "/project/deleted.go", Lines: []int{1}}}
	definitions, _, err := codegraph.New().FindUsedDefinitions(t.Context(), graphtest.NewTree(goMod+shopArchive), changes)
	if err != nil {
		t.Fatal(err)
	}
	graphtest.AssertEqual(t, lists.Map(definitions, func(definition codegraph.Definition) string { return definition.Name }),
		[]string{"store.Saver.Save", "store.Open", "store.Disk", "store.Saver", "main.cached"})
}

func TestFindUsedConstantsAndVariables(t *testing.T) {
	tree := graphtest.NewTree("-- a.go --\npackage a\nconst minimum = 50\nvar first, second int\n-- b.go --\npackage a\nfunc f(x int) int { return max(minimum, first, second, x) }")
	definitions, _, err := codegraph.New().FindUsedDefinitions(t.Context(), tree, []codegraph.Changed{{AbsolutePath: "/project/b.go", Lines: []int{2}}})
	if err != nil {
		t.Fatal(err)
	}
	graphtest.AssertEqual(t, formatDefinitions(definitions), []string{"variable a.minimum a.go:2-2", "variable a.first a.go:3-3", "variable a.second a.go:3-3"})
}

func TestFindTests(t *testing.T) {
	changes := []codegraph.Changed{{AbsolutePath: "/project/store/store.go", Lines: []int{30}}}
	for limit, expected := range map[int][]string{
		9: {"store.TestCheck", "store_test.TestAPI"},
		1: {"store.TestCheck", "Only the nearest 1 tests are listed."},
	} {
		tests, notes, err := codegraph.New().FindTests(t.Context(), graphtest.NewTree(goMod+shopArchive), changes, limit)
		if err != nil {
			t.Fatal(err)
		}
		graphtest.AssertEqual(t, append(lists.Map(tests, func(test codegraph.Definition) string { return test.Name }), notes...), expected)
	}
}

func TestEdgesLocateTheCallee(t *testing.T) {
	trace := runTrace(t, "-- a.go --\npackage a\nimport \"os\"\ntype T struct{ hook func() }\nfunc g() {}\nfunc f(t T) { g(); os.Exit(1); t.hook() }", codegraph.Query{Target: "f"})
	graphtest.AssertEqual(t, trace.Edges, []codegraph.Edge{
		{Caller: "a.f", Callee: "a.g", File: "a.go", Line: 5, CalleeFile: "a.go", CalleeLine: 4},
		{Caller: "a.f", Callee: "os.Exit", File: "a.go", Line: 5, External: true},
		{Caller: "a.f", Callee: "t.hook", File: "a.go", Line: 5, Unresolved: true},
	})
}

// Two revisions of a file can have the same size and no modification time.
func TestRevisionsAreCachedSeparately(t *testing.T) {
	directory := t.TempDir()
	for range 2 {
		index := codegraph.New()
		index.SetCacheDirectory(directory)
		for _, callee := range []string{"g", "h", "g"} {
			tree := graphtest.NewTree("-- a.go --\npackage a\nfunc g() {}\nfunc h() {}\n-- b.go --\npackage a\nfunc f() { " + callee + "() }")
			tree.Revision, tree.Files[1].ModTime = "revision-"+callee, time.Time{}
			graphtest.AssertEdges(t, index, tree, callee+" is called by a.f")
		}
	}
}

// A parser that sets only the fields of the first release still resolves imports, bases and typed variables.
func TestParserWithoutExpressions(t *testing.T) {
	symbols := map[string][]codegraph.Symbol{
		"Store save Cache\n": {
			{Kind: "type", Name: "Store", Line: 1, EndLine: 1, End: 20},
			{Kind: "function", Name: "save", Line: 1, EndLine: 1, Start: 5, End: 10},
			{Kind: "type", Name: "Cache", Line: 1, EndLine: 1, Start: 30, End: 40},
			{Kind: "base", Name: "Store", Line: 1, Start: 35},
		},
		"typed untyped save Cache\n": {
			{Kind: "import", Name: "Cache", Qualifier: "lib/store", Member: "Cache", Line: 1},
			{Kind: "function", Name: "typed", Line: 1, EndLine: 1, Start: 10, End: 20},
			{Kind: "variable", Name: "cache", Qualifier: "Cache", Line: 1, Start: 11, End: 12},
			{Kind: "call", Name: "save", Qualifier: "cache", Line: 1, Start: 15},
			{Kind: "function", Name: "untyped", Line: 1, EndLine: 1, Start: 30, End: 40},
			{Kind: "call", Name: "save", Qualifier: "?", Line: 1, Start: 35},
		},
	}
	index := codegraph.New(codegraph.Parser{
		Language: codegraph.Language{Name: "Custom", Extensions: []string{".custom"}},
		Parse:    func(text []byte) ([]codegraph.Symbol, error) { return symbols[string(text)], nil },
	})
	tree := graphtest.NewTree("-- src/lib/store.custom --\nStore save Cache\n-- main.custom --\ntyped untyped save Cache")
	graphtest.AssertEdges(t, index, tree, "Store.save is called by typed, untyped~")
}

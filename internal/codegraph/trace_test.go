package codegraph_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/graphtest"
)

func runTrace(t *testing.T, archive string, query codegraph.Query) *codegraph.Trace {
	t.Helper()
	result, err := codegraph.New().Trace(t.Context(), graphtest.NewTree(archive), query)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestTargetForms(t *testing.T) {
	expected := codegraph.Definition{Name: "store.Disk.Save", File: "store/store.go", Line: 15, Kind: "function", StartLine: 15, EndLine: 15}
	for _, target := range []string{
		"Disk.Save", "store.Disk.Save", "(*Disk).Save", "store.(*Disk).Save", "`Disk.Save()`", "Disk::Save", "Disk.Save(ctx, a.b)",
		"example.com/shop/store.Disk.Save", "store.go:15", "./store/store.go:15:3", "/project/store/store.go:15", `store\store.go:15`,
		"store/store.go:Disk.Save",
	} {
		graphtest.AssertEqual(t, runTrace(t, goMod+shopArchive, codegraph.Query{Target: target}).Definition, expected)
	}
	for _, description := range []string{
		"Trace how Disk.Save() is used.", "I want to understand the Save method of Disk", "who calls `(*Disk).Save`, and why?", "see store.go:15.",
	} {
		graphtest.AssertEqual(t, runTrace(t, goMod+shopArchive, codegraph.Query{Description: description}).Definition, expected)
	}
	graphtest.AssertEqual(t, runTrace(t, shopArchive, codegraph.Query{Description: "what does persist do in main.go?"}).Definition.Name, "main.persist")
	graphtest.AssertEqual(t, runTrace(t, shopArchive, codegraph.Query{Target: "main.go:12"}).Definition.Name, "main.main")
}

func TestAmbiguousTarget(t *testing.T) {
	_, err := codegraph.New().Trace(t.Context(), graphtest.NewTree(shopArchive), codegraph.Query{Target: "Save"})
	var names []string
	for _, candidate := range strings.Split(fmt.Sprint(err), "\n")[1:] {
		names = append(names, runTrace(t, shopArchive, codegraph.Query{Target: candidate}).Definition.Name)
	}
	graphtest.AssertEqual(t, names, []string{"store.Saver.Save", "store.Disk.Save", "store.Memory.Save", "store.Game.Save"})

	isPreferred := func(file codegraph.File) bool { return file.Path == "b/b.go" }
	actual := runTrace(t, "-- a/a.go --\npackage a\nfunc F() {}\n-- b/b.go --\npackage b\nfunc F() {}", codegraph.Query{Target: "F", Prefer: isPreferred})
	graphtest.AssertEqual(t, actual.Definition.Name, "b.F")
}

func TestInvalidQueries(t *testing.T) {
	for _, testCase := range []struct {
		query    codegraph.Query
		expected string
	}{
		{codegraph.Query{Target: "persixt"}, "nearest are:\nmain.go:7 (main.persist)"},
		{codegraph.Query{Target: "Tape.Close"}, "(store.Disk.Close)"},
		{codegraph.Query{Target: "main.go:8"}, "nearest are:\nmain.go:7"},
		{codegraph.Query{Target: "()"}, "no definition matches"},
		{codegraph.Query{Description: "trace the flow"}, "nothing to trace"},
		{codegraph.Query{Target: strings.Repeat("a", 5000)}, "over 4096 bytes"},
		{codegraph.Query{Target: "check", Direction: "up"}, "use callers, callees or both"},
	} {
		if _, err := codegraph.New().Trace(t.Context(), graphtest.NewTree(shopArchive), testCase.query); !strings.Contains(fmt.Sprint(err), testCase.expected) {
			t.Errorf("error is %v, expected %query", err, testCase.expected)
		}
	}
}

// On random programs with many cycles, the edges are exactly those within the depth.
func TestDepthOnRandomGraphs(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		archive := ""
		var calls []codegraph.Edge
		for caller := range 10 {
			archive += fmt.Sprintf("-- f%d.go --\npackage p\nfunc f%[1]d() {\n", caller)
			for i := range random.IntN(4) {
				callee := random.IntN(10)
				archive += fmt.Sprintf("f%d()\n", callee)
				calls = append(calls, codegraph.Edge{Caller: fmt.Sprint("p.f", caller), Callee: fmt.Sprint("p.f", callee), File: fmt.Sprintf("f%d.go", caller), Line: 3 + i, CalleeFile: fmt.Sprintf("f%d.go", callee), CalleeLine: 2})
			}
			archive += "}\n"
		}
		depth, expected := 1+random.IntN(6), map[codegraph.Edge]int{}
		reachable, reaching := []string{"p.f0"}, []string{"p.f0"}
		for range depth {
			previousReachable, previousReaching := slices.Clone(reachable), slices.Clone(reaching)
			for _, edge := range calls {
				if slices.Contains(previousReachable, edge.Caller) {
					expected[edge], reachable = 1, append(reachable, edge.Callee)
				}
				if slices.Contains(previousReaching, edge.Callee) {
					expected[edge], reaching = 1, append(reaching, edge.Caller)
				}
			}
		}
		actual := map[codegraph.Edge]int{}
		for _, edge := range runTrace(t, archive, codegraph.Query{Target: "f0", Depth: depth}).Edges {
			actual[edge]++
		}
		graphtest.AssertEqual(t, actual, expected)
	}
}

func TestRendering(t *testing.T) {
	actual := runTrace(t, goMod+shopArchive, codegraph.Query{Target: "Disk.Save", Depth: 2})
	graphtest.AssertEqual(t, actual.Tree(), `store.Disk.Save  store/store.go:15
callers:
  main.persist  main.go:7 (via store.Saver.Save)
    main.main  main.go:14
  main.main  main.go:11
callees:
  store.check  store/store.go:15
    not followed: os.Open, f.Close`)

	actual = runTrace(t, "-- a\x1b\"].rb --\ndef go\n  go\nend\ngo", codegraph.Query{Target: "go"})
	graphtest.AssertEqual(t, actual.Mermaid(), "flowchart LR\n  n0[\"go\"]\n  n0 -.-> n0\n  n1[\"a#27;#34;#93;.rb #40;top level#41;\"]\n  n1 -.-> n0\n")
	if strings.Contains(actual.Tree(), "\x1b") {
		t.Errorf("a control character is in %query", actual.Tree())
	}
}

func TestLimitsAreNoted(t *testing.T) {
	archive := "-- a.go --\npackage a\nfunc shared() {}\n"
	for i := range 600 {
		archive += fmt.Sprintf("func f%d() { shared() }\n", i)
	}
	actual := runTrace(t, archive, codegraph.Query{Target: "shared"})
	graphtest.AssertEqual(t, len(actual.Edges), 500)
	for text, expected := range map[string]string{strings.Join(actual.Notes, ""): "stop at 500 edges", actual.Tree(): "and 400 more", actual.Mermaid(): "425 more calls"} {
		if !strings.Contains(text, expected) {
			t.Errorf("%query is not in %query", expected, text)
		}
	}
}

func TestDependencies(t *testing.T) {
	for target, users := range map[string][]string{
		"Saver":          {"main.go:7"},
		"store.Open":     {"main.go:10", "store/api_test.go:5"},
		"store/store.go": {"main.go:5", "store/api_test.go:5", "store/store_test.go:3"},
	} {
		actual := runTrace(t, goMod+shopArchive, codegraph.Query{Target: target, Dependencies: true})
		graphtest.AssertEqual(t, actual.Imports, []string{"context", "os", "strings"})
		graphtest.AssertEqual(t, actual.Users, users)
	}
}

func TestLanguagesWithoutParser(t *testing.T) {
	tree := graphtest.NewTree(`-- cart.rb --
class Cart
  def total
    subtotal + tax(2)
  end
  def subtotal
    0
  end
end
-- tax.rb --
def tax(rate)
  rate
end
def bill(cart)
  # total
  cart.total + grand_total
end
-- deploy.sh --
upload() {
  true
}
release() {
  upload now
}
-- rules.pl --
parent(X) :- father(X).
-- README.md --
Call total.`)
	graphtest.AssertEdges(t, codegraph.New(), tree,
		"total is called by bill~", "Cart.total calls Cart.subtotal~, tax~", "upload is called by release~", "father is called by rules.pl (top level)~")
}

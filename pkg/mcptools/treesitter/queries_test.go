//go:build cgo

package treesitter_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/graphtest"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

func formatDefinitions(definitions []codegraph.Definition) string {
	return strings.Join(lists.Map(definitions, func(definition codegraph.Definition) string {
		return fmt.Sprintf("%s %s:%d-%d", definition.Name, definition.File, definition.StartLine, definition.EndLine)
	}), ", ")
}

func TestOutline(t *testing.T) {
	text := []byte("class A:\n    @cached\n    def f(self):\n        g()\n")
	graphtest.AssertEqual(t, newIndex().Outline("a.py", text), "1|class A:\n3|def f(self):\n")
	graphtest.AssertEqual(t, formatDefinitions(newIndex().ListDefinitions("a.py", text)), "A a.py:1-4, A.f a.py:2-4")
	text = []byte("/// Documentation.\n#[inline]\nfn f() {\n}\nenum E { A }\n")
	graphtest.AssertEqual(t, formatDefinitions(newIndex().ListDefinitions("a.rs", text)), "f a.rs:1-4, E a.rs:5-5")
}

const reachArchive = `-- lib.py --
class Options: pass
def core(): pass
def outer(options: Options):
    core(); print()
def guessed(unknown): unknown.run()
class Job:
    def run(self): pass
class Task:
    def start(self): pass
-- tests/test_lib.py --
from lib import *
def helper(): outer(None)
def test_indirect(): helper()
def test_direct(): core()
def test_unrelated(): guessed(None)
def test_task(task: Task): task.start()
-- lib.ts --
export function core() {}
-- lib.test.ts --
import { core } from './lib'
describe('lib', () => {
  it('works', () => {
    expect(() => core()).not.toThrow()
  })
})
-- lib.rs --
fn core() {}
mod tests {
    fn works() { super::core() }
}`

func TestFindTests(t *testing.T) {
	for location, expected := range map[struct {
		path string
		line int
	}]string{
		{"lib.py", 2}: "test_direct tests/test_lib.py:4-4, test_indirect tests/test_lib.py:3-3",
		{"lib.py", 7}: "",
		{"lib.py", 8}: "test_task tests/test_lib.py:6-6",
		{"lib.ts", 1}: "lib.test.ts (top level) lib.test.ts:3-5",
		{"lib.rs", 1}: "tests.works lib.rs:3-3",
	} {
		changes := []codegraph.Changed{{AbsolutePath: "/project/" + location.path, Lines: []int{location.line}}}
		tests, _, err := newIndex().FindTests(t.Context(), graphtest.NewTree(reachArchive), changes, 10)
		if err != nil {
			t.Fatal(err)
		}
		graphtest.AssertEqual(t, formatDefinitions(tests), expected)
	}
}

func TestRetrievalQueriesOmitApproximateEdges(t *testing.T) {
	tree, index := graphtest.NewTree(reachArchive), newIndex()
	used, _, err := index.FindUsedDefinitions(t.Context(), tree, []codegraph.Changed{{AbsolutePath: "/project/lib.py", Lines: []int{3, 4, 5}}})
	if err != nil {
		t.Fatal(err)
	}
	graphtest.AssertEqual(t, formatDefinitions(used), "core lib.py:2-2, Options lib.py:1-1")

	changes := []codegraph.Changed{{AbsolutePath: "/project/lib.py", Lines: []int{7}}}
	allSites, _, _ := index.CallSites(t.Context(), tree, changes, 10)
	resolvedSites, _, err := index.FindResolvedCallers(t.Context(), tree, changes, 10)
	if err != nil || len(allSites) != 1 || len(resolvedSites) != 0 {
		t.Errorf("CallSites returned %+v and FindResolvedCallers %+v; error: %v", allSites, resolvedSites, err)
	}
}

func TestEdgesLocateTheCallee(t *testing.T) {
	tree := graphtest.NewTree("-- a.py --\ndef g(): pass\ndef f(callback): g(); print(); callback()")
	trace, err := newIndex().Trace(t.Context(), tree, codegraph.Query{Target: "f"})
	if err != nil {
		t.Fatal(err)
	}
	graphtest.AssertEqual(t, trace.Edges, []codegraph.Edge{
		{Caller: "f", Callee: "g", File: "a.py", Line: 2, CalleeFile: "a.py", CalleeLine: 1},
		{Caller: "f", Callee: "print", File: "a.py", Line: 2, External: true},
		{Caller: "f", Callee: "callback", File: "a.py", Line: 2, Unresolved: true},
	})
}

func TestCallSitesOfRemovedFunctions(t *testing.T) {
	for _, testCase := range []struct{ remainingFile, deletedPath, removed string }{
		{"a.py --\nimport lib\nlib.old(1)", "lib.py", "def old(n):"},
		{"a.ts --\nimport { old } from './lib'\nold(1)", "lib.ts", "export const old = (n: number): void => {"},
		{"A.java --\nclass A {\nvoid f(Lib l) { l.old(1); } }", "Lib.java", "  public static List<String> old(int n) throws IOException {"},
		{"a.rs --\nfn f() {\nlib::old(1); }", "lib.rs", "pub(crate) async fn old(n: u8) {"},
		{"a.c --\nvoid f() {\nold(1); }", "lib.c", "const char *old(int n)"},
		{"a.c --\nconst char *old(int n); void f() {\nold(1); }\n-- lib.c --\n", "lib.c", "const char *old(int n)"},
	} {
		change := codegraph.Changed{AbsolutePath: "/project/" + testCase.deletedPath, Removed: testCase.removed}
		sites, _, err := newIndex().CallSites(t.Context(), graphtest.NewTree("-- "+testCase.remainingFile), []codegraph.Changed{change}, 10)
		if err != nil || len(sites) != 1 || sites[0].Line != 2 {
			t.Errorf("%s: sites are %+v, expected one on line 2; error: %v", testCase.deletedPath, sites, err)
		}
	}
}

// Every class has the edited method, and every file calls it directly, through the base, and on an unknown receiver.
func TestCallerSearchIsLinear(t *testing.T) {
	for _, method := range []string{"get", "refresh"} { // dict has a method called get
		countWork := func(classCount int) int {
			var archive strings.Builder
			var changes []codegraph.Changed
			fmt.Fprintf(&archive, "-- base.py --\nclass Base:\n    def %s(self): pass\n", method)
			for number := range classCount {
				fmt.Fprintf(&archive, "-- m%d.py --\nfrom base import Base\nclass C%[1]d(Base):\n    def %[2]s(self): pass\n"+
					"def use(base: Base, unknown):\n    C%[1]d().%[2]s()\n    base.%[2]s()\n    unknown.%[2]s()\n", number, method)
				changes = append(changes, codegraph.Changed{AbsolutePath: fmt.Sprintf("/project/m%d.py", number), Lines: []int{3}, Removed: "    def " + method + "(self):"})
			}
			index := newIndex()
			if sites, _, err := index.CallSites(t.Context(), graphtest.NewTree(archive.String()), changes, classCount); err != nil || len(sites) != classCount {
				t.Fatalf("CallSites returned %d sites for %d classes; error: %v", len(sites), classCount, err)
			}
			return index.GetWorkCount()
		}
		if small, large := countWork(400), countWork(4000); small < 400 || large > 11*small {
			t.Errorf("%s: the work count is %d for 400 classes and %d for 4,000, expected linear growth", method, small, large)
		}
	}
}

//go:build cgo

package treesitter_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/graphtest"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/treesitter"
)

var getParsers = sync.OnceValue(func() []codegraph.Parser {
	return lists.Map(treesitter.Parsers(), func(parser mcptools.Parser) codegraph.Parser { return codegraph.Adapt(parser.Language(), parser.Parse) })
})

func newIndex() *codegraph.Index { return codegraph.New(getParsers()...) }

// loadProject reads a file of testdata, which contains assertions, a blank line, and an archive.
func loadProject(t *testing.T, name string) (assertions []string, archive string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	header, archive, _ := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n\n")
	return strings.Split(header, "\n"), archive
}

func listProjects(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", "*.txt"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("testdata has %d projects; error: %v", len(paths), err)
	}
	return lists.Map(paths, func(path string) string { return strings.TrimSuffix(filepath.Base(path), ".txt") })
}

func TestLanguages(t *testing.T) {
	graphtest.AssertEqual(t, newIndex().Languages(), []string{"Go", "Python", "JavaScript", "TypeScript", "Java", "Kotlin", "PHP", "Ruby", "Rust", "C", "C++"})
	for _, name := range listProjects(t) {
		t.Run(name, func(t *testing.T) {
			assertions, archive := loadProject(t, name)
			tree := graphtest.NewTree(archive)
			graphtest.AssertEdges(t, newIndex(), tree, assertions...)
			for _, assertion := range assertions { // the result does not depend on earlier queries
				graphtest.AssertEdges(t, newIndex(), tree, assertion)
			}
		})
	}
}

// The benchmark scores ListEdges, so a query for one callee must find the same calls.
func TestCallerQueriesAgreeWithListEdges(t *testing.T) {
	for _, name := range listProjects(t) {
		_, archive := loadProject(t, name)
		tree, index := graphtest.NewTree(archive), newIndex()
		edges, err := newIndex().ListEdges(t.Context(), tree)
		if err != nil || len(edges) == 0 {
			t.Fatalf("%s has %d edges; error: %v", name, len(edges), err)
		}
		for _, edge := range edges {
			change := codegraph.Changed{AbsolutePath: "/project/" + edge.CalleeFile, Lines: []int{edge.CalleeLine}}
			definitions := index.ListDefinitions(edge.CalleeFile, readFile(t, tree, edge.CalleeFile))
			if !slices.ContainsFunc(definitions, func(definition codegraph.Definition) bool {
				return definition.Name == edge.Callee && definition.Kind == "function"
			}) {
				continue
			}
			if sites, _, err := index.CallSites(t.Context(), tree, []codegraph.Changed{change}, 1000); err != nil || !slices.Contains(sites, edge) {
				t.Errorf("%s: the callers %+v do not include %+v; error: %v", name, sites, edge, err)
			}
		}
	}
}

func readFile(t *testing.T, tree codegraph.Tree, path string) []byte {
	t.Helper()
	text, err := tree.Read(codegraph.File{Path: path})
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestFilesWithDeletedBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range listProjects(t) {
		_, archive := loadProject(t, name)
		for range 15 {
			offset := random.IntN(len(archive) - 20)
			tree, index := graphtest.NewTree(archive[:offset]+archive[offset+random.IntN(20):]), newIndex()
			if _, err := index.ListEdges(t.Context(), tree); err != nil {
				t.Errorf("%s, deletion at %d: %v", name, offset, err)
			}
			for _, file := range tree.Files {
				trace, err := index.Trace(t.Context(), tree, codegraph.Query{Target: file.Path, Depth: 3})
				if err != nil && strings.Contains(err.Error(), "failed") || err == nil && strings.Contains(strings.Join(trace.Notes, ""), "failed") {
					t.Errorf("%s, deletion at %d: %v, %+v", name, offset, err, trace)
				}
			}
		}
	}
}

func TestCyclicDeclarationsTerminate(t *testing.T) {
	tree := graphtest.NewTree(`-- a.ts --
import other from './b'
export * from './b'
export default other
type List<T = List> = List<List<T>> | T
class A extends B {}
class B extends A {}
interface Callable extends Callable { (): Callable }
function f(list: List, callable: Callable) { const x = y, y = x; x.m(); list.m(); new A().m(); other.m(); other(); callable()(); return f(list).m() }
class Target { m() {} }
-- b.ts --
import other from './a'
export * from './a'
export default other
-- a.rs --
struct A; struct B;
impl Deref for A { type Target = B; }
impl Deref for B { type Target = A; }
use x::y as x;
fn g<F: Fn() -> F, T: U, U: T>(a: A, f: F, t: T) { a.m(); x(); f().m(); t.m(); }
-- a.c --
#define PING(x) PONG(x)
#define PONG(x) PING(x) + PING(y)
typedef T U; typedef U T;
void h(T t) { PING(1); t.m(); }`)
	if _, err := newIndex().ListEdges(t.Context(), tree); err != nil {
		t.Fatal(err)
	}
	graphtest.AssertEdges(t, newIndex(), tree, "h calls PING, PONG, t.m", "g calls a.m, x, f, ?.m, t.m")
}

func TestDependencies(t *testing.T) {
	for _, testCase := range []struct{ project, target, imports, users string }{
		{"python", "Store", "json shop/__init__.py shop/util.py", "main.py:2 shop/__init__.py:1 shop/cache.py:1"},
		{"python", "shop/util.py", "", "main.py:1 shop/store.py:2"},
		{"java", "Repo", "", "src/main/java/shop/App.java:2 src/main/java/shop/db/SqlRepo.java:2"},
		{"c", "util.h", "", "main.c:2"},
		{"c", "copy", "", "exit.c:1 main.c:6"},
	} {
		_, archive := loadProject(t, testCase.project)
		trace, err := newIndex().Trace(t.Context(), graphtest.NewTree(archive), codegraph.Query{Target: testCase.target, Dependencies: true})
		if err != nil {
			t.Fatal(err)
		}
		graphtest.AssertEqual(t, []string{strings.Join(trace.Imports, " "), strings.Join(trace.Users, " ")}, []string{testCase.imports, testCase.users})
	}
}

func TestSyntaxErrorsAreReported(t *testing.T) {
	python := treesitter.Parsers()[0]
	for text, expected := range map[string]string{
		"f()\nx = = 1\n":                     "near line 2",
		"f()" + strings.Repeat(".g()", 1500): "more than 2000 levels deep",
		strings.Repeat("f()\n", 3000):        "<nil>",
	} {
		if symbols, err := python.Parse([]byte(text)); len(symbols) == 0 || !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("Parse returned %d symbols and %v, expected %q", len(symbols), err, expected)
		}
	}
}

func TestHeaderWithMacrosHasNoSyntaxError(t *testing.T) {
	const header = "#ifdef __cplusplus\nextern \"C\" {\n#endif\nclass LIB_API A {};\n#ifdef __cplusplus\n} // extern\n#endif\n"
	parsers := treesitter.Parsers()
	if symbols, err := parsers[len(parsers)-1].Parse([]byte(header)); err != nil || symbols[0].Name != "A" || symbols[0].Line != 4 {
		t.Errorf("Parse returned %+v, %v", symbols, err)
	}
}

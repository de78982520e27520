//go:build cgo

package treesitter_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/graphtest"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// indexFixture creates indexes that share a directory, as successive processes do.
type indexFixture struct {
	directory             string
	version               string
	parseCount, readCount atomic.Int64
}

func newIndexFixture(t *testing.T) *indexFixture {
	return &indexFixture{directory: filepath.Join(t.TempDir(), "index"), version: "1"}
}

// assertEdges checks assertions with a new index, and returns the number of files that it parsed and read.
func (f *indexFixture) assertEdges(t *testing.T, tree codegraph.Tree, assertions ...string) (counts [2]int64) {
	t.Helper()
	index := codegraph.New(lists.Map(getParsers(), func(parser codegraph.Parser) codegraph.Parser {
		parser.Language.Version = f.version
		return codegraph.Parser{Language: parser.Language, Parse: func(text []byte) ([]codegraph.Symbol, error) {
			f.parseCount.Add(1)
			return parser.Parse(text)
		}}
	})...)
	index.SetCacheDirectory(f.directory)
	graphtest.AssertEdges(t, index, codegraph.Tree{Files: tree.Files, Read: func(file codegraph.File) ([]byte, error) {
		f.readCount.Add(1)
		return tree.Read(file)
	}}, assertions...)
	return [2]int64{f.parseCount.Swap(0), f.readCount.Swap(0)}
}

// visitEntries passes the path and content of each file in the index to visit.
func (f *indexFixture) visitEntries(t *testing.T, visit func(path string, content []byte)) {
	t.Helper()
	err := filepath.WalkDir(f.directory, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		visit(path, content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

const indexArchive = "-- lib.py --\ndef f(): pass\n-- unrelated.py --\nx = 1\n-- main.py --\nfrom lib import f\ndef caller(): f()"

func TestIndexGivesTheSameEdgesWithoutParsing(t *testing.T) {
	for _, name := range listProjects(t) {
		assertions, archive := loadProject(t, name)
		fixture, tree := newIndexFixture(t), graphtest.NewTree(archive)
		fixture.assertEdges(t, tree, assertions...)
		if parseCount := fixture.assertEdges(t, tree, assertions...)[0]; parseCount != 0 {
			t.Errorf("%s: the second index parsed %d files", name, parseCount)
		}
	}
}

func TestIndexParsesOnlyChangedContent(t *testing.T) {
	fixture := newIndexFixture(t)
	fixture.assertEdges(t, graphtest.NewTree(indexArchive), "f is called by caller")
	graphtest.AssertEqual(t, fixture.assertEdges(t, graphtest.NewTree(indexArchive), "f is called by caller"), [2]int64{0, 2})

	edited := graphtest.NewTree(strings.Replace(indexArchive, "x = 1", "import lib; lib.f()", 1))
	graphtest.AssertEqual(t, fixture.assertEdges(t, edited, "f is called by caller, unrelated.py (top level)")[0], 1)
	renamed := graphtest.NewTree(strings.Replace(indexArchive, "main.py", "moved.py", 1))
	graphtest.AssertEqual(t, fixture.assertEdges(t, renamed, "f is called by caller")[0], 0)
}

// A file can change twice within the resolution of its timestamp.
func TestIndexDoesNotTrustARecentTimestamp(t *testing.T) {
	fixture, now := newIndexFixture(t), time.Now().Add(time.Minute)
	for _, version := range []struct{ statement, assertion string }{
		{"import lib; lib.g()", "f is called by caller"},
		{"import lib; lib.f()", "f is called by caller, unrelated.py (top level)"},
	} {
		tree := graphtest.NewTree(strings.Replace(indexArchive, "x = 1", version.statement, 1))
		tree.Files[1].ModTime = now
		fixture.assertEdges(t, tree, version.assertion)
	}
}

func TestCorruptOrOutdatedIndexIsRebuilt(t *testing.T) {
	fixture, tree := newIndexFixture(t), graphtest.NewTree(indexArchive)
	fixture.assertEdges(t, tree, "f is called by caller")
	fixture.visitEntries(t, func(path string, content []byte) {
		if err := os.WriteFile(path, content[:len(content)/2], 0o600); err != nil {
			t.Fatal(err)
		}
	})
	graphtest.AssertEqual(t, fixture.assertEdges(t, tree, "f is called by caller")[0], 2)
	graphtest.AssertEqual(t, fixture.assertEdges(t, tree, "f is called by caller")[0], 0)
	for _, fixture.version = range []string{"2", "", ""} { // a parser without a version is never stored
		graphtest.AssertEqual(t, fixture.assertEdges(t, tree, "f is called by caller")[0], 2)
	}
}

func TestUnwritableIndexIsIgnored(t *testing.T) {
	fixture := newIndexFixture(t)
	if err := os.WriteFile(fixture.directory, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	fixture.assertEdges(t, graphtest.NewTree(indexArchive), "f is called by caller")
}

func TestIndexExposesOnlyReadableFiles(t *testing.T) {
	fixture, complete := newIndexFixture(t), graphtest.NewTree(indexArchive)
	fixture.assertEdges(t, complete, "f is called by caller")
	isRestricted := func(file codegraph.File) bool { return file.Path == "main.py" }
	fixture.assertEdges(t, codegraph.Tree{Files: slices.DeleteFunc(slices.Clone(complete.Files), isRestricted), Read: complete.Read}, "f is called by")
	fixture.assertEdges(t, codegraph.Tree{Files: complete.Files, Read: func(file codegraph.File) ([]byte, error) {
		if isRestricted(file) {
			return nil, fs.ErrPermission
		}
		return complete.Read(file)
	}}, "f is called by")
}

func TestIndexContainsNoLiterals(t *testing.T) {
	secret, number := "S"+rand.Text(), fmt.Sprint(time.Now().UnixNano())
	archive := strings.NewReplacer("SECRET", secret, "NUMBER", number).Replace(`-- a.py --
# SECRET
KEY: Literal["SECRET"] = "SECRET"
Mode = Optional[Literal["SECRET"]]
def f(key: Annotated[str, "SECRET"] = "SECRET"): return connect("SECRET", table["SECRET"], table[NUMBER], key={"SECRET": NUMBER})
-- a.ts --
import x from 'https://user:SECRET@example.com/x.js?token=SECRET'
type Key = 'SECRET'
const { 'SECRET': key } = { 'SECRET': x, 'SECRET'() {} }
function f(key = 'SECRET') { return connect('SECRET', table['SECRET'], ` + "`SECRET`" + `, /SECRET/, NUMBER) }
-- A.java --
class A { String key = "SECRET"; void f() { connect("SECRET", NUMBERL); } }
-- a.kt --
fun f(key: String = "SECRET") = connect("SECRET", NUMBER)
-- a.php --
<?php function f($key = "SECRET") { return connect('SECRET', $table["SECRET"], NUMBER); }
-- a.rb --
def f(key = "SECRET") = connect("SECRET", :SECRET, table["SECRET"], NUMBER)
-- a.rs --
const KEY: &str = "SECRET";
fn f() { connect("SECRET", NUMBER); println!("SECRET(x)"); }
-- a.cc --
#define KEY "SECRET"
#define OPEN() connect("SECRET", NUMBER)
void f(const char *key = "SECRET") { connect(R"(SECRET())", NUMBER); Key<NUMBER> x; }
-- a.go --
package a
const key = "SECRET"
func f() { connect(key) }
-- a.sh --
f() { connect SECRET; }`)
	fixture, index := newIndexFixture(t), newIndex()
	index.SetCacheDirectory(fixture.directory)
	if _, _, err := index.FindDefinitions(t.Context(), graphtest.NewTree(archive), "f"); err != nil {
		t.Fatal(err)
	}
	entryCount := 0
	fixture.visitEntries(t, func(path string, content []byte) {
		if entryCount++; bytes.Contains(content, []byte(secret)) || bytes.Contains(content, []byte(number)) {
			t.Errorf("%s contains a literal: %q", path, content)
		}
	})
	graphtest.AssertEqual(t, entryCount, 9) // the symbols of eight files, and the word filters
}

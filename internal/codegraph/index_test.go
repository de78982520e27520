package codegraph_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/graphtest"
)

func countReads(tree codegraph.Tree, readCount *atomic.Int64) codegraph.Tree {
	return codegraph.Tree{Files: tree.Files, Read: func(file codegraph.File) ([]byte, error) {
		readCount.Add(1)
		return tree.Read(file)
	}}
}

func TestIndexDetectsChangedFiles(t *testing.T) {
	index, readCount := codegraph.New(), new(atomic.Int64)
	tree := countReads(graphtest.NewTree(goMod+shopArchive), readCount)
	graphtest.AssertEdges(t, index, tree, "Disk.Save is called by main.main, main.persist")
	readCount.Store(0)
	graphtest.AssertEdges(t, index, tree, "Disk.Save is called by main.main, main.persist")
	graphtest.AssertEqual(t, readCount.Load(), 0)

	// main.go is unchanged, but its calls resolve differently.
	graphtest.AssertEdges(t, index, graphtest.NewTree(goMod+strings.Replace(shopArchive, "_ context.Context, key", "_ int, key", 1)), "Disk.Save is called by main.main")
	withoutMain, _, _ := strings.Cut(shopArchive, "-- main.go")
	graphtest.AssertEdges(t, index, graphtest.NewTree(goMod+withoutMain), "Disk.Save is called by")
}

func TestMemoryIsBounded(t *testing.T) {
	index := codegraph.New()
	index.SetMemoryBudget(8000)
	for range 3 {
		graphtest.AssertEdges(t, index, graphtest.NewTree(goMod+shopArchive), "Disk.Save is called by main.main, main.persist")
		if size := index.EstimateSize(); size == 0 || size > 8000 {
			t.Errorf("the index retains %d bytes", size)
		}
	}
}

func TestFileErrorsAreReportedAndRetried(t *testing.T) {
	index := codegraph.New(codegraph.Parser{
		Language: codegraph.Language{Name: "Panicking", Extensions: []string{".odd"}},
		Parse:    func([]byte) ([]codegraph.Symbol, error) { panic("unexpected token") },
	})
	graphtest.AssertEqual(t, index.Languages(), []string{"Go", "Panicking"})
	complete := graphtest.NewTree(shopArchive + "\n-- bad.go --\npackage main\nfunc {Open\n-- a.odd --\nOpen")
	locked := codegraph.Tree{Files: complete.Files, Read: func(file codegraph.File) ([]byte, error) {
		if file.Path == "main.go" {
			return nil, errors.New("locked")
		}
		return complete.Read(file)
	}}
	for range 2 {
		actual, err := index.Trace(t.Context(), locked, codegraph.Query{Target: "Open"})
		if err != nil {
			t.Fatal(err)
		}
		graphtest.AssertEqual(t, actual.Notes, []string{
			"a.odd was only partly analysed: the analysis failed: unexpected token",
			"bad.go was only partly analysed: syntax error on line 2",
			"main.go was not read: locked",
		})
	}
	_, notes, _ := index.CallSites(t.Context(), locked, []codegraph.Changed{{AbsolutePath: "/project/store/store.go", Lines: []int{34}}}, 9)
	graphtest.AssertEqual(t, notes, []string{"main.go was not read: locked"})
	graphtest.AssertEdges(t, index, complete, "Open is called by main.main, store_test.TestAPI")
}

func TestCancelAtEveryRead(t *testing.T) {
	complete := graphtest.NewTree(goMod + shopArchive)
	for cancelAt := int64(1); ; cancelAt++ {
		index, readCount := codegraph.New(), new(atomic.Int64)
		ctx, cancel := context.WithCancel(t.Context())
		_, err := index.Trace(ctx, codegraph.Tree{Files: complete.Files, Read: func(file codegraph.File) ([]byte, error) {
			if readCount.Add(1) == cancelAt {
				cancel()
			}
			return complete.Read(file)
		}}, codegraph.Query{Target: "Disk.Save", Depth: 3, Dependencies: true})
		cancel()
		if readCount.Load() < cancelAt {
			return
		}
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("cancelled at read %d: %v", cancelAt, err)
		}
		graphtest.AssertEdges(t, index, complete, "Disk.Save is called by main.main, main.persist")
	}
}

func TestConcurrentQueries(t *testing.T) {
	index := codegraph.New()
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			tree := graphtest.NewTree(goMod + shopArchive + fmt.Sprintf("\nfunc extra%d() { persist(nil) }", i))
			graphtest.AssertEdges(t, index, tree, fmt.Sprint("persist is called by main.main, main.extra", i))
		})
	}
	group.Wait()
}

func TestCallSites(t *testing.T) {
	const changedPath = "/project/store/store.go"
	for name, testCase := range map[string]struct {
		oldText, newText string
		change           codegraph.Changed
		limit            int
		expected         []string
	}{
		"signature":                  {"Save(slot int)", "Save() (a, b int)", codegraph.Changed{AbsolutePath: changedPath, Lines: []int{25}, Removed: "func (Game) Save(slot int) {}"}, 9, []string{"main.go:13"}},
		"body":                       {"", "", codegraph.Changed{AbsolutePath: changedPath, Lines: []int{30}, Removed: ""}, 9, []string{"store/store.go:15", "store/store_test.go:3", "store/store_test.go:5"}},
		"renamed":                    {"func Open", "func Dial", codegraph.Changed{AbsolutePath: changedPath, Lines: []int{34}, Removed: "func Open() *Disk { return &Disk{} }\n"}, 9, []string{"main.go:10", "store/api_test.go:5"}},
		"deleted":                    {"func (d *Disk) Close", "//", codegraph.Changed{AbsolutePath: changedPath, Lines: nil, Removed: "func (d *Disk) Close() error {\n}\n"}, 9, []string{"store/api_test.go:5"}},
		"file deleted":               {"-- store/store.go", "-- store.txt", codegraph.Changed{AbsolutePath: changedPath, Lines: nil, Removed: "func Open() *Disk {\n"}, 9, []string{"main.go:10", "store/api_test.go:5"}},
		"now a method":               {"func Open", "func (Game) Open", codegraph.Changed{AbsolutePath: changedPath, Lines: []int{34}, Removed: "func Open() *Disk {"}, 9, []string{"main.go:10", "store/api_test.go:5"}},
		"removed from its interface": {"Save(ctx context.Context, key string) error", "", codegraph.Changed{AbsolutePath: changedPath, Removed: "\tSave(key string) error"}, 9, []string{"main.go:7"}},
		"functions alternate":        {"", "", codegraph.Changed{AbsolutePath: changedPath, Lines: []int{25, 30}, Removed: ""}, 2, []string{"main.go:13", "store/store.go:15", "only the first 2 calls were kept"}},
	} {
		t.Run(name, func(t *testing.T) {
			tree := graphtest.NewTree(goMod + strings.Replace(shopArchive, testCase.oldText, testCase.newText, 1))
			sites, notes, err := codegraph.New().CallSites(t.Context(), tree, []codegraph.Changed{testCase.change}, testCase.limit)
			if err != nil {
				t.Fatal(err)
			}
			var actual []string
			for _, site := range sites {
				actual = append(actual, fmt.Sprintf("%s:%d", site.File, site.Line))
			}
			graphtest.AssertEqual(t, append(actual, notes...), testCase.expected)
		})
	}
}

func TestCallSitesOfALargeDiff(t *testing.T) {
	const fileCount = 2000
	var archive strings.Builder
	var changes []codegraph.Changed
	for i := range fileCount {
		fmt.Fprintf(&archive, "-- p%d/f%d.go --\npackage p\nfunc F%[2]d() { F%d() }\n", i/100, i, i^1)
		changes = append(changes, codegraph.Changed{AbsolutePath: fmt.Sprintf("/project/p%d/f%d.go", i/100, i), Lines: []int{2}})
	}
	readCount := new(atomic.Int64)
	sites, notes, err := codegraph.New().CallSites(t.Context(), countReads(graphtest.NewTree(archive.String()), readCount), changes, fileCount)
	if len(sites) != fileCount || len(notes) > 0 || err != nil || readCount.Load() > 2*fileCount {
		t.Errorf("%d sites, notes %q, error %v, %d reads", len(sites), notes, err, readCount.Load())
	}
}

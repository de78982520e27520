package codegraph

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/golang"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
)

const (
	maxMemoryBytes = 256 << 20 // estimated, retained between queries
	maxDiskBytes   = 256 << 20
)

// Index caches parsed files until they change. It is safe for concurrent use:
// queries run one at a time, and each uses every core.
type Index struct {
	loader       *source.Loader
	memoryBudget int
	workCount    atomic.Int64

	lock       chan struct{} // guards the fields below; unlike a mutex, waiting for it can be cancelled
	files      map[fileKey]*cachedFile
	lastGraph  *graph // reused while the tree is unchanged
	queryCount int
}

type fileKey struct{ abs, revision string }

type cachedFile struct {
	*source.File
	lastQuery int // the last query that built a graph with the file
}

// New returns an empty index.
func New(parsers ...Parser) *Index {
	return &Index{
		loader: source.NewLoader(parsers, golang.ParseFile), memoryBudget: maxMemoryBytes,
		lock: make(chan struct{}, 1), files: map[fileKey]*cachedFile{},
	}
}

// SetCacheDirectory sets the directory of the persistent index, or disables
// it if directory is empty. It does no I/O, and must precede the first query.
func (x *Index) SetCacheDirectory(directory string) {
	x.loader.SetCacheDirectory(directory, maxDiskBytes)
}

// Languages returns the names of the parsed languages.
func (x *Index) Languages() []string { return x.loader.ListLanguages() }

// GetWorkCount returns the number of calls, lookups and candidates that queries
// have examined. Unlike time, it is deterministic, so tests can check its growth.
func (x *Index) GetWorkCount() int { return int(x.workCount.Load()) }

// runQuery calls query with the graph of tree, and returns the notes of the query.
func (x *Index) runQuery(ctx context.Context, tree Tree, query func(*graph) error) (notes []string, err error) {
	select {
	case x.lock <- struct{}{}:
		defer func() { <-x.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	x.queryCount++
	current := x.lastGraph
	if current == nil || !current.matchesTree(tree) {
		current = x.buildGraph(tree)
	}
	x.lastGraph = nil // an interrupted query leaves incomplete results in its graph
	current.files.BeginQuery(ctx, tree.Read)
	var queryErr error
	err = source.RecoverPanic(func() error { queryErr = query(current); return ctx.Err() })
	notes = current.files.Notes.List()
	x.workCount.Add(int64(current.files.WorkCount))
	current.endQuery()
	if err == nil && !current.files.IsInvalid {
		x.lastGraph = current
	}
	x.evictFiles(current)
	return notes, cmp.Or(err, queryErr)
}

func (x *Index) buildGraph(tree Tree) *graph {
	var files []*source.File
	for _, entry := range tree.Files {
		key := fileKey{entry.AbsolutePath, tree.Revision}
		cached := x.files[key]
		if cached == nil || cached.Path != entry.Path || cached.Size != entry.Size || !cached.ModTime.Equal(entry.ModTime) || !cached.IsReadable() {
			cached = &cachedFile{File: x.loader.NewFile(entry)}
		}
		if cached.lastQuery != x.queryCount && cached.IsRelevant() {
			cached.lastQuery, x.files[key] = x.queryCount, cached
			files = append(files, cached.File)
		}
	}
	return newGraph(tree, x.loader.NewSet(files, tree.Revision), x.queryCount)
}

// evictFiles removes files until the others fit the memory budget: first those of older trees, then the largest.
func (x *Index) evictFiles(current *graph) {
	totalBytes := 0
	for _, file := range x.files {
		totalBytes += file.EstimateSize()
	}
	isWithinBudget := func() bool {
		if x.lastGraph != nil {
			return totalBytes+current.files.DerivedSize <= x.memoryBudget
		}
		return totalBytes <= x.memoryBudget
	}
	if isWithinBudget() {
		return
	}
	for _, key := range slices.SortedFunc(maps.Keys(x.files), func(a, b fileKey) int {
		return cmp.Or(x.files[a].lastQuery-x.files[b].lastQuery, x.files[b].EstimateSize()-x.files[a].EstimateSize())
	}) {
		file := x.files[key]
		if !isWithinBudget() && file.lastQuery >= current.firstQuery {
			x.lastGraph = nil
		}
		if isWithinBudget() {
			return
		}
		totalBytes -= file.EstimateSize()
		delete(x.files, key)
	}
}

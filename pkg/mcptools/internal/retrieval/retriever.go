// Package retrieval finds code that the caller did not specify: context that is
// sent with the request, and read tools that the model can call.
package retrieval

import (
	"context"
	"errors"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A Retriever belongs to one call. It is safe for concurrent use.
type Retriever struct {
	Graph    *codegraph.Index
	Recorder *calllog.Recorder
	// CacheDirectory, if set, stores the term counts that ranking uses.
	CacheDirectory string

	mu          sync.Mutex
	openedPaths map[document.Key]string // the absolute path of each file that a read tool returned
}

// Options control what [Retriever.Retrieve] offers.
type Options struct {
	// Explore allows the read tools. IsExploreSpecified is true if the caller set it.
	Explore, IsExploreSpecified bool
}

// Retrieve adds context to set, and returns the read tools to offer to the model.
func (r *Retriever) Retrieve(ctx context.Context, set *document.Set, options Options) ([]provider.Tool, error) {
	r.addDiffContext(ctx, set)
	return r.newReadTools(set, options), ctx.Err()
}

// ListReadTools returns the read tools of [Retriever.Retrieve], and adds no context.
func (r *Retriever) ListReadTools(set *document.Set, options Options) []provider.Tool {
	return r.newReadTools(set, options)
}

// newFileBlock returns the block of a file that a read tool returns, and records
// its path so that a later turn can detect a change.
func (r *Retriever) newFileBlock(file workspace.File) block.Block {
	content := block.New(block.Plain, file.Path, file.Text)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.openedPaths == nil {
		r.openedPaths = map[document.Key]string{}
	}
	r.openedPaths[document.GetKey(content)] = file.AbsolutePath
	return content
}

// FindOpenedPath returns the absolute path of a block that a read tool returned, or "".
func (r *Retriever) FindOpenedPath(content block.Block) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.openedPaths[document.GetKey(content)]
}

// BuildTree returns the files of scope as the input of the code graph.
func BuildTree(ctx context.Context, scope *workspace.Scope) (codegraph.Tree, error) {
	entries, err := scope.List(ctx, "")
	tree := codegraph.Tree{Files: make([]codegraph.File, len(entries))}
	if len(scope.ListRevisions()) > 0 {
		tree.Revision = "git" // each ModTime is a hash of the content, so all revisions can share one cache
	}
	for i, entry := range entries {
		tree.Files[i] = codegraph.File(entry)
	}
	tree.Read = func(file codegraph.File) ([]byte, error) {
		source, err := scope.ReadSource(workspace.Entry(file))
		if errors.Is(err, workspace.ErrBinary) {
			err = codegraph.ErrNotText
		}
		return source, err
	}
	return tree, err
}

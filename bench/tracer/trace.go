package main

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/treesitter"
)

func newIndex() *codegraph.Index {
	var parsers []codegraph.Parser
	for _, parser := range treesitter.Parsers() {
		parsers = append(parsers, codegraph.Adapt(parser.Language(), parser.Parse))
	}
	return codegraph.New(parsers...)
}

// listTree lists the regular files under directory, except in subdirectories named in excludedNames.
func listTree(directory string, excludedNames ...string) (codegraph.Tree, error) {
	tree := codegraph.Tree{Read: func(file codegraph.File) ([]byte, error) {
		data, err := os.ReadFile(file.AbsolutePath)
		if bytes.IndexByte(data, 0) >= 0 {
			return nil, codegraph.ErrNotText
		}
		return textfile.Decode(data), err
	}}
	root, err := filepath.Abs(directory)
	if err != nil {
		return tree, err
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(excludedNames, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular():
			info, err := entry.Info()
			if err != nil {
				return err
			}
			tree.Files = append(tree.Files, codegraph.File{Path: path, AbsolutePath: filepath.Join(root, path), Size: info.Size(), ModTime: info.ModTime()})
		}
		return nil
	})
	return tree, err
}

// traceAllCalls returns the tracer's edges to definitions under directory.
func traceAllCalls(directory string) ([]tracedCall, error) {
	tree, err := listTree(directory, ".git", "node_modules", "testdata")
	if err != nil {
		return nil, err
	}
	edges, err := newIndex().ListEdges(context.Background(), tree)
	calls := make([]tracedCall, len(edges))
	for i, e := range edges {
		calls[i] = tracedCall{position{e.CalleeFile, e.CalleeLine}, position{e.File, e.Line}, e.Approximate}
	}
	return calls, err
}

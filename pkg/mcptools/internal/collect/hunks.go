package collect

import (
	"context"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/parallel"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

// minContextLines is the number of unchanged lines on each side of a hunk in any file, including prose and data.
const minContextLines = 3

// A contextLimit has the numbers of unchanged lines that are sent on each side of a hunk.
type contextLimit struct {
	inFunction int // of the enclosing function
	inFile     int // whether or not they are in that function
}

// computeSourceLimit divides a fixed number of lines among the hunks of source code, so that large diffs stay small.
func computeSourceLimit(hunkCount int) contextLimit {
	hunkCount = max(hunkCount, 1)
	return contextLimit{inFunction: min(max(300/hunkCount, 40), 100), inFile: min(60/hunkCount, 30)}
}

// expandHunks implements [gitdiff.Options.ExpandHunks].
func (c *Collector) expandHunks(ctx context.Context, files []gitdiff.FileHunks) ([][]gitdiff.Range, error) {
	const maxTestFunctionLines = 5
	definitions := make([][]codegraph.Definition, len(files))
	err := parallel.ForEach(ctx, len(files), func(i int) error {
		definitions[i] = c.Graph.ListDefinitions(files[i].Path, []byte(files[i].Text))
		return nil
	})
	sourceHunkCount := 0
	for i, file := range files {
		if len(definitions[i]) > 0 && !workspace.IsTestPath(file.Path) {
			sourceHunkCount += len(file.Hunks)
		}
	}
	ranges := make([][]gitdiff.Range, len(files))
	for i, file := range files {
		if workspace.IsTestPath(file.Path) {
			ranges[i] = listContextRanges(file.Hunks, definitions[i], contextLimit{inFunction: maxTestFunctionLines})
		} else if len(definitions[i]) > 0 {
			ranges[i] = listContextRanges(file.Hunks, definitions[i], computeSourceLimit(sourceHunkCount))
		}
	}
	return ranges, err
}

// listContextRanges returns the lines within limit of each hunk, and the first line of each definition that encloses it.
func listContextRanges(hunks []gitdiff.Range, definitions []codegraph.Definition, limit contextLimit) (ranges []gitdiff.Range) {
	// Both lists are sorted, so only the definitions that overlap the current hunk are examined.
	var overlapping []codegraph.Definition
	for _, hunk := range hunks {
		for ; len(definitions) > 0 && definitions[0].StartLine <= hunk.Last; definitions = definitions[1:] {
			overlapping = append(overlapping, definitions[0])
		}
		overlapping = slices.DeleteFunc(overlapping, func(definition codegraph.Definition) bool { return definition.EndLine < hunk.First })
		ranges = append(ranges, hunk.Expand(limit.inFile))
		bounds := hunk.Expand(limit.inFunction)
		for _, definition := range overlapping {
			ranges = append(ranges, gitdiff.Range{First: definition.Line, Last: definition.Line})
			if definition.Kind == "function" || definition.Kind == "macro" {
				ranges = append(ranges, gitdiff.Range{First: max(definition.StartLine, bounds.First), Last: min(definition.EndLine, bounds.Last)})
			}
		}
	}
	return ranges
}

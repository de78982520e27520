package retrieval

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const maxMapTokens = 4000

// buildMap lists the directories of paths, and then the first paths that are not among sent, within tokenBudget.
func buildMap(paths []string, sent []document.Document, tokenBudget int) document.Document {
	tokenBudget -= document.New(block.New(block.Text, document.MapTitle, "")).Tokens
	directoryLines := listDirectories(paths, tokenBudget/2)
	unsentPaths := lists.Difference(paths, lists.Map(sent, func(file document.Document) string { return file.Path }))
	var body strings.Builder
	for _, line := range slices.Concat([]string{"Directories, with their file counts:"}, directoryLines, []string{"Files that were not sent, most relevant first:"}, unsentPaths) {
		if tokenBudget -= provider.EstimateTokens(line + "\n"); tokenBudget < 0 {
			body.WriteString(block.Gap)
			break
		}
		body.WriteString(line + "\n")
	}
	return document.New(block.New(block.Text, document.MapTitle, body.String()))
}

// listDirectories returns, in path order, a line for each of the largest directories that fit in tokenBudget.
// A count includes the subdirectories, so a directory is listed before any directory within it.
func listDirectories(paths []string, tokenBudget int) (lines []string) {
	fileCounts := map[string]int{}
	for _, file := range paths {
		for directory := path.Dir(filepath.ToSlash(file)); directory != "." && directory != "/"; directory = path.Dir(directory) {
			fileCounts[directory]++
		}
	}
	directories := slices.SortedFunc(maps.Keys(fileCounts), func(a, b string) int { return cmp.Or(fileCounts[b]-fileCounts[a], strings.Compare(a, b)) })
	for i, directory := range directories {
		if next := i + 1; next < len(directories) && path.Dir(directories[next]) == directory && fileCounts[directories[next]] == fileCounts[directory] {
			continue // it contains only the next directory
		}
		line := fmt.Sprintf("%s/ %d", directory, fileCounts[directory])
		if tokenBudget -= provider.EstimateTokens(line + "\n"); tokenBudget < 0 {
			break
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

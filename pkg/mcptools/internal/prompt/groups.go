package prompt

import (
	"path"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
)

// A grouping is a union-find structure over the indexes of documents.
type grouping struct {
	documents []document.Document
	parents   []int
	tokens    []int // of each root's group
}

// groupRelatedDocuments partitions documents into groups of at most tokenBudget tokens; a larger document
// is alone in its group. It keeps the order of documents within a group and between the groups' first documents.
func groupRelatedDocuments(documents []document.Document, tokenBudget int) (groups [][]document.Document) {
	g := grouping{documents, make([]int, len(documents)), make([]int, len(documents))}
	indexByPath := map[string]int{}
	for i, member := range documents {
		g.parents[i], g.tokens[i], indexByPath[member.Path] = i, member.Tokens, i
	}
	// The strongest relations are merged first: one file, a file with its test or header, calls, and one directory.
	g.mergeByKey(tokenBudget, func(filePath string) string { return filePath })
	g.mergeByKey(tokenBudget, func(filePath string) string { return path.Dir(filePath) + "/" + workspace.GetFileStem(filePath) })
	g.mergeTestsWithSources(tokenBudget)
	for i, member := range documents {
		for _, related := range member.RelatedPaths {
			if other, isRequested := indexByPath[related]; isRequested {
				g.mergeGroups(i, other, tokenBudget)
			}
		}
	}
	// Neighbors in a directory form only small groups, which fill the parts with little unused budget.
	g.mergeByKey(tokenBudget/4, path.Dir)

	groups = make([][]document.Document, len(documents))
	for i, member := range documents {
		root := g.findRoot(i)
		groups[root] = append(groups[root], member)
	}
	return slices.DeleteFunc(groups, func(group []document.Document) bool { return group == nil })
}

func (g grouping) findRoot(index int) int {
	for ; g.parents[index] != index; index = g.parents[index] {
		g.parents[index] = g.parents[g.parents[index]]
	}
	return index
}

// mergeGroups merges the groups of two documents, unless the result exceeds tokenBudget. The root is the lowest index.
func (g grouping) mergeGroups(first, second, tokenBudget int) {
	first, second = g.findRoot(first), g.findRoot(second)
	if total := g.tokens[first] + g.tokens[second]; first != second && total <= tokenBudget {
		g.parents[max(first, second)], g.tokens[min(first, second)] = min(first, second), total
	}
}

// mergeByKey merges each document with the previous one that has the same key.
func (g grouping) mergeByKey(tokenBudget int, getKey func(path string) string) {
	lastIndexByKey := map[string]int{}
	for i, member := range g.documents {
		key := getKey(member.Path)
		if previous, exists := lastIndexByKey[key]; exists {
			g.mergeGroups(previous, i, tokenBudget)
		}
		lastIndexByKey[key] = i
	}
}

// mergeTestsWithSources merges each test with the file that it is named after, if only one file has that name.
func (g grouping) mergeTestsWithSources(tokenBudget int) {
	sourcesByStem := map[string][]int{}
	var tests []int
	for i, member := range g.documents {
		if stem := workspace.GetFileStem(member.Path); workspace.IsTestPath(member.Path) {
			tests = append(tests, i)
		} else if sources := sourcesByStem[stem]; len(sources) == 0 || g.findRoot(sources[0]) != g.findRoot(i) {
			sourcesByStem[stem] = append(sources, i)
		}
	}
	for _, test := range tests {
		if sources := sourcesByStem[workspace.GetFileStem(g.documents[test].Path)]; len(sources) == 1 {
			g.mergeGroups(test, sources[0], tokenBudget)
		}
	}
}

// Package nearest suggests corrections for a misspelled name.
package nearest

import (
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

const maxComparedBytes = 200 // limits the quadratic cost of a comparison

// FindNames returns at most limit candidates that are similar to name, ordered by edit distance.
func FindNames(name string, candidates []string, limit int) []string {
	distances := map[string]int{}
	similarNames := lists.Filter(lists.Distinct(candidates), func(candidate string) (isSimilar bool) {
		distances[candidate], isSimilar = ComputeDistance(name, candidate)
		return isSimilar
	})
	slices.SortStableFunc(similarNames, func(a, b string) int { return distances[a] - distances[b] })
	return lists.Take(similarNames, limit)
}

// ComputeDistance returns the case-insensitive edit distance between name and
// candidate, and whether candidate is similar enough to suggest.
func ComputeDistance(name, candidate string) (editCount int, isSimilar bool) {
	a := strings.ToLower(name[:min(len(name), maxComparedBytes)])
	b := strings.ToLower(candidate[:min(len(candidate), maxComparedBytes)])
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	editCount = row[len(b)]
	return editCount, editCount <= max(len(a)/2, 1) || strings.Contains(b, a)
}

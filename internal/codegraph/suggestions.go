package codegraph

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/nearest"
)

const (
	maxSuggestionCount = 5
	// maxSuggestionFiles limits the files that are parsed to find similar names.
	maxSuggestionFiles = 300
)

// newNotFoundError returns the error for a target that matches no definition.
func (t *targetFinder) newNotFoundError(target string) error {
	message := fmt.Sprintf("no definition matches %q among %d source files", source.Truncate(target), len(t.files.Files))
	var suggestions []*source.Definition
	if name, line := splitLocation(target); line > 0 {
		for _, file := range t.findFiles(name) {
			suggestions = append(suggestions, lists.Filter(file.Definitions, (*source.Definition).IsTarget)...)
		}
		computeDistance := func(definition *source.Definition) int { return max(definition.Line-line, line-definition.EndLine) }
		slices.SortStableFunc(suggestions, func(a, b *source.Definition) int { return cmp.Compare(computeDistance(a), computeDistance(b)) })
	} else if segments := splitTarget(target); len(segments) > 0 {
		suggestions = t.findSimilarNames(segments[len(segments)-1])
	}
	if len(suggestions) > 0 {
		message += "; the nearest are:\n" + formatTargets(lists.Take(suggestions, maxSuggestionCount))
	} else {
		message += ": check its spelling, and add the directory that contains it to files"
	}
	return errors.New(strings.Join(append([]string{message}, t.files.Notes.List()...), "\n"))
}

func (t *targetFinder) findSimilarNames(name string) (similar []*source.Definition) {
	name = strings.ToLower(source.Truncate(name))
	distances := map[*source.Definition]int{}
	for _, file := range t.files.Load(t.selectSuggestionFiles(name), source.SelectAll) {
		for _, definition := range lists.Filter(file.Definitions, (*source.Definition).IsTarget) {
			if distance, isSimilar := nearest.ComputeDistance(name, definition.Name); isSimilar {
				similar = append(similar, definition)
				distances[definition] = distance
			}
		}
	}
	slices.SortStableFunc(similar, func(a, b *source.Definition) int { return distances[a] - distances[b] })
	return source.DeduplicateNodes(similar)
}

// selectSuggestionFiles returns the files that contain the most parts of name. One typo leaves half of a name unchanged.
func (t *targetFinder) selectSuggestionFiles(name string) []*source.File {
	files := t.files.Files
	if len(files) <= maxSuggestionFiles {
		return files
	}
	parts := []string{name[:len(name)/2], name[len(name)/2:], name[:len(name)*3/4], name[len(name)/4:]}
	scores := make([]int, len(files))
	t.files.RunConcurrently(len(files), func(index int) {
		text := bytes.ToLower(t.files.ReadFile(files[index]))
		scores[index] = len(lists.Filter(parts, func(part string) bool { return bytes.Contains(text, []byte(part)) }))
	})
	selected := slices.Clone(lists.Take(t.preferred, maxSuggestionFiles/3))
	for score := len(parts); score > 0; score-- {
		for index, file := range files {
			if scores[index] == score && len(selected) < maxSuggestionFiles {
				selected = append(selected, file)
			}
		}
	}
	return lists.Distinct(selected)
}

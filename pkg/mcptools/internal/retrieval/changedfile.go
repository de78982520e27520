package retrieval

import (
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
)

// A changedFile has the lines of all the diffs of one file, sorted by their numbers in the reviewed version.
type changedFile struct {
	path, absolutePath string
	lines              []gitdiff.Line
}

// mergeChanges combines the staged and the unstaged change of each file.
func mergeChanges(changes []gitdiff.Change) (files []changedFile) {
	indexByPath := map[string]int{}
	for _, change := range changes {
		index, hasEarlier := indexByPath[change.Path]
		if !hasEarlier {
			indexByPath[change.Path] = len(files)
			files = append(files, changedFile{change.Path, change.AbsolutePath, change.Lines})
			continue
		}
		lines := append(renumberLines(files[index].lines, change.Lines), change.Lines...)
		slices.SortStableFunc(lines, func(a, b gitdiff.Line) int { return a.Number - b.Number })
		files[index].lines = lines
	}
	return files
}

// renumberLines returns the lines of a diff with the numbers that they have after the diff later, without those that later removes.
func renumberLines(lines, later []gitdiff.Line) (renumbered []gitdiff.Line) {
	offset, lastRemoved := 0, 0
	for _, line := range lines {
		for ; len(later) > 0 && later[0].Number-offset <= line.Number; later = later[1:] {
			switch later[0].Op {
			case '+':
				offset++
			case '-':
				lastRemoved = later[0].Number - offset
				offset--
			}
		}
		if line.Op == '-' || line.Number != lastRemoved {
			line.Number += offset
			renumbered = append(renumbered, line)
		}
	}
	return renumbered
}

// listLineNumbers returns the numbers of the lines whose Op is one of ops.
func (f changedFile) listLineNumbers(ops string) (numbers []int) {
	for _, line := range f.lines {
		if strings.IndexByte(ops, line.Op) >= 0 {
			numbers = append(numbers, line.Number)
		}
	}
	return slices.Compact(numbers)
}

func (f changedFile) convertToQuery() codegraph.Changed {
	var removed []byte
	for _, line := range f.lines {
		if line.Op == '-' {
			removed = append(append(removed, line.Text...), '\n')
		}
	}
	return codegraph.Changed{AbsolutePath: f.absolutePath, Lines: f.listLineNumbers("+-"), Removed: string(removed)}
}

// hasSignatureChange reports whether a line changed between the name of a function, on nameLine, and the end of its parameters.
func (f changedFile) hasSignatureChange(nameLine int) bool {
	index, _ := slices.BinarySearchFunc(f.lines, nameLine, func(line gitdiff.Line, number int) int { return line.Number - number })
	depth := 0
	for _, line := range f.lines[index:] {
		switch {
		case line.Number > nameLine && depth <= 0:
			return false
		case line.Op != ' ':
			return true
		}
		depth += strings.Count(line.Text, "(") - strings.Count(line.Text, ")")
	}
	return false
}

func countChangedBytes(files []changedFile) (total int) {
	for _, file := range files {
		for _, line := range file.lines {
			if line.Op != ' ' {
				total += len(line.Text) + 1
			}
		}
	}
	return total
}

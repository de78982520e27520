package gitdiff

import (
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
)

// A lineTable indexes the lines of a text, using 4 bytes per line.
type lineTable struct {
	text string
	// offsets has the start of each line, followed by the offset past the last line's newline.
	offsets []int32
}

func measureText(text string) textSize { return textSize{len(text), strings.Count(text, "\n")} }

func newLineTable(text string) lineTable {
	offsets := make([]int32, 1, strings.Count(text, "\n")+2)
	for line := range strings.Lines(text) {
		offsets = append(offsets, offsets[len(offsets)-1]+int32(len(strings.TrimSuffix(line, "\n"))+1))
	}
	return lineTable{text, offsets}
}

func (t lineTable) countLines() int { return len(t.offsets) - 1 }

func (t lineTable) getLine(index int) string { return t.text[t.offsets[index] : t.offsets[index+1]-1] }

// slice returns the lines from start up to end.
func (t lineTable) slice(start, end int) lineTable {
	return lineTable{t.text, t.offsets[start : end+1]}
}

// measureLines returns the size of the lines for which isSelected is true.
func (t lineTable) measureLines(isSelected []bool) (size textSize) {
	for i := range isSelected {
		if isSelected[i] {
			size.byteCount += int(t.offsets[i+1] - t.offsets[i])
			size.lineCount++
		}
	}
	return size
}

// A fileVersion is the text of one version. The original lines are compared, so
// that a changed secret is a changed line, and the redacted lines are sent.
type fileVersion struct {
	original, redacted lineTable
	hits               []secrets.Hit
}

func newFileVersion(path, text string, redactor *secrets.Redactor) fileVersion {
	v := fileVersion{original: newLineTable(text)}
	v.redacted = v.original
	if text, v.hits = redactor.RedactFile(path, text); len(v.hits) > 0 {
		v.redacted = newLineTable(text + "\n") // redaction can make the last line empty
	}
	return v
}

// selectHits returns the secrets that overlap a selected line, each starting at the first such line.
func (v fileVersion) selectHits(isSelected []bool) (hits []secrets.Hit) {
	for _, hit := range v.hits {
		if offset := slices.Index(isSelected[hit.Line-1:min(hit.Line+hit.More, len(isSelected))], true); offset >= 0 {
			hit.Line, hit.More = hit.Line+offset, hit.More-offset
			hits = append(hits, hit)
		}
	}
	return hits
}

// selectUnknownHits returns the secrets that overlap a line that is not in isKnownLine.
func (v fileVersion) selectUnknownHits(isKnownLine map[string]bool) []secrets.Hit {
	isUnknown := make([]bool, v.original.countLines())
	for i := range isUnknown {
		isUnknown[i] = !isKnownLine[v.original.getLine(i)]
	}
	return v.selectHits(isUnknown)
}

func addLines(lines map[string]bool, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		lines[line] = true
	}
}

// A Range is the lines from First to Last, numbered from 1. The range of a hunk that
// only removes lines is empty: First is the line after it, and Last the line before it.
type Range struct{ First, Last int }

// Expand returns r with lineCount more lines on each side. The result can exceed the file.
func (r Range) Expand(lineCount int) Range { return Range{r.First - lineCount, r.Last + lineCount} }

// A lineDiff records which lines of two versions differ.
type lineDiff struct {
	before, after      fileVersion
	isRemoved, isAdded []bool
}

func compareLines(before, after fileVersion) lineDiff {
	d := lineDiff{before, after, make([]bool, before.original.countLines()), make([]bool, after.original.countLines())}
	markChangedLines(before.original, after.original, d.isRemoved, d.isAdded, 0)
	return d
}

func (d lineDiff) estimateTokens() int {
	return estimateMinimumTokens(d.before.redacted.measureLines(d.isRemoved), d.after.redacted.measureLines(d.isAdded))
}

// listHunks returns the range in the new version of each run of changed lines.
func (d lineDiff) listHunks() (hunks []Range) {
	for oldIndex, newIndex := 0, 0; oldIndex < len(d.isRemoved) || newIndex < len(d.isAdded); oldIndex, newIndex = oldIndex+1, newIndex+1 {
		oldStart, newStart := oldIndex, newIndex
		for oldIndex < len(d.isRemoved) && d.isRemoved[oldIndex] {
			oldIndex++
		}
		for newIndex < len(d.isAdded) && d.isAdded[newIndex] {
			newIndex++
		}
		if oldIndex > oldStart || newIndex > newStart {
			hunks = append(hunks, Range{newStart + 1, newIndex})
		}
	}
	return hunks
}

// writeTo sets the Lines, Secrets and Redactions of change, with the unchanged lines that are in ranges.
func (d lineDiff) writeTo(change *Change, ranges []Range) {
	oldCount, newCount := len(d.isRemoved), len(d.isAdded)
	change.Lines = slices.Grow(change.Lines, d.before.original.measureLines(d.isRemoved).lineCount+d.after.original.measureLines(d.isAdded).lineCount)
	isVisible := slices.Clone(d.isAdded)
	slices.SortFunc(ranges, func(a, b Range) int { return a.First - b.First })
	nextIndex := 0
	for _, lines := range ranges {
		for nextIndex = max(nextIndex, lines.First-1); nextIndex < min(lines.Last, newCount); nextIndex++ {
			isVisible[nextIndex] = true
		}
	}
	for oldIndex, newIndex := 0, 0; oldIndex < oldCount || newIndex < newCount; {
		switch {
		case oldIndex < oldCount && d.isRemoved[oldIndex]:
			change.Lines = append(change.Lines, Line{'-', newIndex + 1, d.before.redacted.getLine(oldIndex)})
			oldIndex++
		case d.isAdded[newIndex]:
			change.Lines = append(change.Lines, Line{'+', newIndex + 1, d.after.redacted.getLine(newIndex)})
			newIndex++
		default:
			if isVisible[newIndex] {
				change.Lines = append(change.Lines, Line{' ', newIndex + 1, d.after.redacted.getLine(newIndex)})
			}
			oldIndex, newIndex = oldIndex+1, newIndex+1
		}
	}
	change.Secrets = d.after.selectHits(d.isAdded)
	change.Redactions = len(d.after.selectHits(isVisible)) + len(d.before.selectHits(d.isRemoved))
}

package citations

import (
	"slices"
	"sort"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
)

// A view is the concatenated lines of a block, without whitespace.
type view struct {
	text        string
	lineStarts  []int // the offset of each non-blank line
	lineNumbers []int
	lineMarks   []byte
}

// buildViews returns one view for a file, and three for a diff: the new version,
// the old version, and all lines.
func buildViews(b block.Block) []view {
	buildViewWithout := func(mark byte) view {
		var v view
		text := make([]byte, 0, len(b.Body))
		for line := range b.Lines {
			start := len(text)
			if line.Mark == 0 {
				text = append(text, 0) // prevents a match across a gap
			} else if line.Mark != mark {
				text = appendWithoutWhitespace(text, line.Text)
			}
			if len(text) > start {
				v.lineStarts = append(v.lineStarts, start)
				v.lineNumbers = append(v.lineNumbers, max(line.Number, 1))
				v.lineMarks = append(v.lineMarks, line.Mark)
			}
		}
		v.text = string(text)
		return v
	}
	const unusedMark = ' '
	if b.Kind == block.Diff || b.Kind == block.DiffPart {
		return []view{buildViewWithout('-'), buildViewWithout('+'), buildViewWithout(unusedMark)}
	}
	return []view{buildViewWithout(unusedMark)}
}

type match struct {
	first, last     int // line numbers
	length          int
	isCompleteLines bool
	// The matched lines are those of view from firstIndex to lastIndex.
	view                  *view
	firstIndex, lastIndex int
}

func (m match) newCitation(location Location, result string) Citation {
	marks := m.view.lineMarks[m.firstIndex : m.lastIndex+1]
	isRemoved := slices.Contains(marks, '-') && !slices.Contains(marks, '+')
	index := m.firstIndex
	if isRemoved {
		index += slices.Index(marks, '-')
	} else {
		for i := m.firstIndex; i <= m.lastIndex; i++ {
			if m.view.lineNumbers[i] == location.Line && m.view.lineMarks[i] != '-' {
				index = i
				break
			}
		}
	}
	text := m.view.text[m.view.lineStarts[index]:m.view.getLineStart(index+1)]
	return Citation{Location: location, Result: result, FirstLine: m.first, LastLine: m.last, Text: text, IsRemoved: isRemoved}
}

// findMatches returns each occurrence of fragments in order, at most maxElidedDistance lines apart.
func (v view) findMatches(fragments []string) []match {
	var matches []match
	length := len(strings.Join(fragments, ""))
	for position := 0; ; {
		offset := strings.Index(v.text[position:], fragments[0])
		if offset < 0 {
			return matches
		}
		start := position + offset
		position = start + len(fragments[0])
		if end, ok := v.matchFragments(position, fragments[1:]); ok {
			first, last := v.findLineIndex(start), v.findLineIndex(end-1)
			isCompleteLines := v.lineStarts[first] == start && v.getLineStart(last+1) == end
			matches = append(matches, match{v.lineNumbers[first], v.lineNumbers[last], length, isCompleteLines, &v, first, last})
		}
	}
}

func (v view) matchFragments(position int, fragments []string) (end int, ok bool) {
	for _, fragment := range fragments {
		limit := min(v.getLineStart(v.findLineIndex(position-1)+maxElidedDistance), position+200*maxElidedDistance)
		offset := strings.Index(v.text[position:limit], fragment)
		if offset < 0 {
			return 0, false
		}
		position += offset + len(fragment)
	}
	return position, true
}

func (v view) findLineIndex(offset int) int { return sort.SearchInts(v.lineStarts, offset+1) - 1 }

func (v view) getLineStart(line int) int {
	if line >= len(v.lineStarts) {
		return len(v.text)
	}
	return v.lineStarts[line]
}

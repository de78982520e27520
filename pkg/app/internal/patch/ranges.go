package patch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// maxSuggestionLines limits the lines between a suggestion's first and last edit.
const maxSuggestionLines = 40

// A Position is a one-based line, and a one-based column in Unicode code points.
type Position struct{ Line, Column int }

// A Range replaces the text of File from Start up to End with Text, which has the file's line endings.
type Range struct {
	File       string
	Start, End Position
	Text       string
}

// A Suggestion replaces the complete lines from FirstLine to LastLine with Text,
// which has LF line endings and no final one. An empty Text deletes the lines.
type Suggestion struct {
	FirstLine, LastLine int
	Text                string
}

// locateReviewedEdits is like locateEdits, but also rejects an edit that has moved since the review.
// A code review service applies positions to the reviewed version, not to the saved file.
func (r *Resolver) locateReviewedEdits(ctx context.Context, finding report.Finding) ([]locatedEdit, error) {
	edits, err := r.locateEdits(ctx, finding.Edits)
	for _, edit := range edits {
		line, lineStart := edit.file.findLine(edit.Start)
		if line != edit.source.Line || edit.Start-lineStart+1 != edit.source.Column {
			return nil, fmt.Errorf("%s: the saved file differs from the reviewed version; check out that version", edit.source.File)
		}
	}
	return edits, err
}

// ListRanges returns one Range for each edit of finding.
func (r *Resolver) ListRanges(ctx context.Context, finding report.Finding) (ranges []Range, err error) {
	edits, err := r.locateReviewedEdits(ctx, finding)
	for _, edit := range edits {
		file := edit.file
		ranges = append(ranges, Range{edit.source.File, file.getPosition(edit.Start), file.getPosition(edit.End), file.convertLineEndings(edit.New, edit.Start)})
	}
	return ranges, err
}

// BuildSuggestion merges the edits of finding, because a pull request comment has
// one line range, and a part of a fix must not be applied alone.
func (r *Resolver) BuildSuggestion(ctx context.Context, finding report.Finding) (Suggestion, error) {
	edits, err := r.locateReviewedEdits(ctx, finding)
	if err != nil {
		return Suggestion{}, err
	}
	if len(edits) == 0 || slices.ContainsFunc(edits, func(edit locatedEdit) bool { return edit.source.File != finding.File }) {
		return Suggestion{}, errors.New("the fix is not confined to the finding's file")
	}
	slices.SortFunc(edits, func(a, b locatedEdit) int { return a.Start - b.Start })
	file, lastEdit := edits[0].file, edits[len(edits)-1]
	firstLine, start := file.findLine(edits[0].Start)
	end := lastEdit.End
	// An edit that ends at a line boundary affects the next line only if it joins the two.
	if file.text[end-1] != '\n' || !strings.HasSuffix("\n"+file.text[start:lastEdit.Start]+lastEdit.New, "\n") || isAdjacentToPrevious(edits) {
		remainder, _, _ := strings.Cut(file.text[end:], "\n")
		end = min(end+len(remainder)+1, len(file.text))
	}
	lastLine, _ := file.findLine(end - 1)

	var shiftedEdits []udiff.Edit
	for _, edit := range edits {
		shiftedEdits = append(shiftedEdits, udiff.Edit{Start: edit.Start - start, End: edit.End - start, New: edit.New})
	}
	oldText := file.text[start:end]
	newText, err := udiff.Apply(oldText, shiftedEdits)
	switch {
	case err != nil:
		return Suggestion{}, err
	case lastLine-firstLine >= maxSuggestionLines:
		return Suggestion{}, fmt.Errorf("the fix spans more than %d lines", maxSuggestionLines)
	case !strings.Contains(file.redactedText, oldText):
		return Suggestion{}, errors.New("the edited lines contain a secret")
	case newText == "\n" || !file.supportsSuggestionAt(start):
		return Suggestion{}, errors.New("a suggestion cannot represent the edited lines")
	}
	return Suggestion{firstLine, lastLine, strings.TrimSuffix(newText, "\n")}, nil
}

// isAdjacentToPrevious reports whether the last of edits starts where the previous one ends.
func isAdjacentToPrevious(edits []locatedEdit) bool {
	return len(edits) > 1 && edits[len(edits)-2].End == edits[len(edits)-1].Start
}

// supportsSuggestionAt reports whether git stores the line at offset as plain UTF-8 that ends in LF or CRLF.
func (f *sourceFile) supportsSuggestionAt(offset int) bool {
	hasByteOrderMark := offset == 0 && strings.HasPrefix(f.savedText, byteOrderMark)
	return !hasByteOrderMark && !f.hasInvalidUTF8 && f.encodeText("\n") == "\n" && f.getLineEnding(offset) != "\r"
}

// findLine returns the number and the start offset of the line that contains offset.
func (f *sourceFile) findLine(offset int) (line, lineStart int) {
	return strings.Count(f.text[:offset], "\n") + 1, strings.LastIndexByte(f.text[:offset], '\n') + 1
}

func (f *sourceFile) getPosition(offset int) Position {
	line, lineStart := f.findLine(offset)
	return Position{line, utf8.RuneCountInString(f.text[lineStart:offset]) + 1}
}

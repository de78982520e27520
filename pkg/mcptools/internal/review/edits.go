package review

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/modeljson"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const (
	redactionMarker    = "[REDACTED"
	maxEditsPerFinding = 20
)

// takeEdits removes the edits of item. One that has no "old" or no "new" string gets an empty Old, which fails the check.
func takeEdits(item modeljson.Fields, defaultFile string) (edits []report.Replacement) {
	for _, fields := range item.TakeList("edits", "text") {
		var oldText, newText *string
		edit := report.Replacement{File: fields.Take("file", "path")}
		if json.Unmarshal(fields["old"], &oldText) == nil && json.Unmarshal(fields["new"], &newText) == nil && oldText != nil && newText != nil {
			edit.Old, edit.New = strings.ReplaceAll(*oldText, "\r\n", "\n"), strings.ReplaceAll(*newText, "\r\n", "\n")
		}
		if edit.File == "" {
			edit.File = defaultFile
		}
		edits = append(edits, edit)
	}
	return edits
}

// checkEdits removes all the edits of a finding if any of them fails a check, because a partial fix may be worse than none.
func (r *Reviewer) checkEdits(ctx context.Context, pass *Pass) {
	for i := range pass.Analysis.Findings {
		finding := &pass.Analysis.Findings[i]
		if len(finding.Edits) == 0 {
			continue
		}
		var err error
		if finding.Edits, err = r.locateEdits(ctx, pass, *finding); err != nil {
			r.Recorder.AddNote(report.NoteEditDropped, "the edits of the finding %q were dropped: %v", textfmt.Truncate(finding.Title, 80), err)
		}
	}
}

// locateEdits returns the edits of finding with their positions, or the first check that they fail.
func (r *Reviewer) locateEdits(ctx context.Context, pass *Pass, finding report.Finding) (located []report.Replacement, err error) {
	switch {
	case !finding.IsVerified():
		return nil, errors.New("its quote is not in the code")
	case len(finding.Edits) > maxEditsPerFinding:
		return nil, fmt.Errorf("%d edits exceed the limit of %d", len(finding.Edits), maxEditsPerFinding)
	}
	for _, edit := range finding.Edits {
		path, isReceived := pass.getChecker().ResolvePath(edit.File)
		if !isReceived {
			return nil, fmt.Errorf("the model did not receive the file %q", textfmt.Truncate(edit.File, 200))
		}
		edit.File = path
		if edit, err = locateEdit(pass.sources.readFile(ctx, path), edit); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		located = lists.AppendUnique(located, edit)
	}
	for _, path := range lists.Distinct(lists.Map(located, func(edit report.Replacement) string { return edit.File })) {
		edits := lists.Filter(located, func(edit report.Replacement) bool { return edit.File == path })
		if err := r.checkEditedFile(pass.sources.readFile(ctx, path), edits); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return located, nil
}

func locateEdit(file *sourceFile, edit report.Replacement) (report.Replacement, error) {
	offset := strings.Index(file.text, edit.Old)
	switch {
	case !file.isComplete:
		return edit, errors.New("the complete file is not available")
	case edit.Old == "" || edit.Old == edit.New:
		return edit, errors.New(`"old" and "new" must be different strings, and "old" must not be empty`)
	case offset < 0:
		return edit, errors.New(`"old" does not occur in the reviewed version`)
	case offset != strings.LastIndex(file.text, edit.Old):
		return edit, errors.New(`"old" occurs more than once`)
	}
	lineStart := strings.LastIndexByte(file.text[:offset], '\n') + 1
	suffix, _, _ := strings.Cut(file.text[offset+len(edit.Old)-1:], "\n")
	editedLines := file.text[lineStart:offset+len(edit.Old)-1] + suffix
	switch {
	case strings.Contains(editedLines, redactionMarker) || strings.Contains(edit.New, redactionMarker):
		return edit, errors.New("it involves a line with a redacted secret")
	case file.hasInvalidUTF8 && strings.Contains(editedLines+edit.New, `\x`):
		return edit, errors.New("it involves a line that is not valid UTF-8")
	}
	edit.Line, edit.Column = strings.Count(file.text[:offset], "\n")+1, offset-lineStart+1
	return edit, nil
}

// checkEditedFile applies edits, which are all located in file, and checks the syntax of the result.
func (r *Reviewer) checkEditedFile(file *sourceFile, edits []report.Replacement) error {
	findOffset := func(edit report.Replacement) int { return strings.Index(file.text, edit.Old) }
	slices.SortFunc(edits, func(a, b report.Replacement) int { return findOffset(a) - findOffset(b) })
	var edited []byte
	position := 0
	for _, edit := range edits {
		offset := findOffset(edit)
		if offset < position {
			return errors.New("two edits overlap")
		}
		edited = append(append(edited, file.text[position:offset]...), edit.New...)
		position = offset + len(edit.Old)
	}
	edited = append(edited, file.text[position:]...)
	if !r.isParsable(file.path, edited) && r.isParsable(file.path, []byte(file.text)) {
		return errors.New("the edited file does not parse")
	}
	return nil
}

// isParsable is true for a language that has no parser.
func (r *Reviewer) isParsable(path string, text []byte) bool {
	if strings.HasSuffix(strings.ToLower(path), ".json") {
		return json.Valid(text)
	}
	isValid, isSupported := r.Graph.CheckSyntax(path, text)
	return isValid || !isSupported
}

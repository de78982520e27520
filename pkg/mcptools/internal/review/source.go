package review

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/citations"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
)

// A sourceFile is the reviewed version of one file, redacted.
type sourceFile struct {
	path, text string
	// isComplete is false for a file of a patch, of which text has only the lines in the hunks.
	isComplete, hasInvalidUTF8 bool
	// isMissing is true if the reviewed version does not contain the file, and isUnreadable if it is unknown.
	isMissing, isUnreadable bool
	// lines has the text of each line without whitespace.
	lines       []string
	definitions []codegraph.Definition
}

// A sourceReader reads and parses each file once.
type sourceReader struct {
	set   *document.Set
	graph *codegraph.Index
	files map[string]*sourceFile
}

func (r *sourceReader) readFile(ctx context.Context, path string) *sourceFile {
	if file := r.files[path]; file != nil {
		return file
	}
	file := r.loadText(ctx, path)
	file.path, file.lines = path, lists.Map(strings.Split(file.text, "\n"), citations.RemoveWhitespace)
	if file.isComplete {
		file.definitions = r.graph.ListDefinitions(path, []byte(file.text))
	}
	if r.files == nil {
		r.files = map[string]*sourceFile{}
	}
	r.files[path] = file
	return file
}

func (r *sourceReader) loadText(ctx context.Context, path string) *sourceFile {
	if isAttachment(r.set, path) {
		if i := slices.IndexFunc(r.set.Documents, func(attached document.Document) bool { return attached.Path == path }); i >= 0 {
			return reconstructSource(r.set.Documents[i].Block)
		}
	} else if r.set.Workspace != nil && !isPatch(r.set) {
		if r.isDeleted(path) { // the working tree may still contain it
			return &sourceFile{isMissing: true}
		}
		file, err := r.set.Workspace.ReadFile(ctx, path)
		if err == nil || errors.Is(err, workspace.ErrNotFound) {
			return &sourceFile{text: file.Text, isComplete: err == nil, isMissing: err != nil, hasInvalidUTF8: file.HasInvalidUTF8}
		}
		if errors.Is(err, workspace.ErrBinary) { // a PDF has text, but is not complete, so that it cannot be edited
			if selection, _ := r.set.Workspace.CollectFiles(ctx, []string{path}); len(selection.Files) == 1 {
				return &sourceFile{text: selection.Files[0].Text}
			}
		}
	}
	return &sourceFile{isUnreadable: true}
}

func (r *sourceReader) isDeleted(path string) (isDeleted bool) {
	for _, change := range r.set.Diff.Changes {
		if change.Path == path {
			isDeleted = change.Status == "deleted"
		}
	}
	return isDeleted
}

// reconstructSource returns the new version of the lines in content, with an empty line for each absent one.
func reconstructSource(content block.Block) *sourceFile {
	var text strings.Builder
	nextNumber := 1
	for line := range content.Lines {
		if line.Mark != 0 && line.Mark != '-' && line.Number >= nextNumber && line.Number-nextNumber < maxPatchLineGap {
			text.WriteString(strings.Repeat("\n", line.Number-nextNumber) + line.Text + "\n")
			nextNumber = line.Number + 1
		}
	}
	return &sourceFile{text: text.String(), isComplete: content.IsCompleteFile()}
}

// maxPatchLineGap limits the memory that the line numbers of a hunk header can claim.
const maxPatchLineGap = 1 << 20

// A lineRange is the lines from start to end, one-based and inclusive.
type lineRange struct{ start, end int }

// findScope returns the name and the range of the definition that encloses line, or else "" and the entire file.
func (f *sourceFile) findScope(line int) (symbol string, scope lineRange) {
	if definition, isFound := codegraph.FindEnclosing(f.definitions, line); isFound {
		return definition.Name, lineRange{definition.StartLine, definition.EndLine}
	}
	return "", lineRange{1, len(f.lines)}
}

// listLines returns the non-blank lines of selection, without whitespace.
func (f *sourceFile) listLines(selection lineRange) []string {
	end := max(min(selection.end, len(f.lines)), 0)
	return lists.Filter(f.lines[min(max(selection.start, 1)-1, end):end], func(line string) bool { return line != "" })
}

// findSequence returns the first line number of each occurrence of the non-blank lines sequence in scope.
func (f *sourceFile) findSequence(sequence []string, scope lineRange) (startLines []int) {
	for start := max(scope.start, 1); start <= min(scope.end, len(f.lines)) && len(sequence) > 0; start++ {
		if f.lines[start-1] != sequence[0] {
			continue
		}
		matchedCount := 0
		for _, line := range f.lines[start-1:] {
			if matchedCount == len(sequence) || line != "" && line != sequence[matchedCount] {
				break
			}
			if line != "" {
				matchedCount++
			}
		}
		if matchedCount == len(sequence) {
			startLines = append(startLines, start)
		}
	}
	return startLines
}

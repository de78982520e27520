// Package patch locates the edits of findings in the saved files, and converts them
// to a patch for git apply, or to ranges for a code review service. It writes no file.
package patch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"

	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const redactionMarker = "[REDACTED"

// A Resolver locates edits in the files of a workspace. It reads each file once.
type Resolver struct {
	workspace *workspace.Workspace
	// filesByPath has each file under its absolute path, and under each display path that was resolved to it.
	filesByPath map[string]*sourceFile
}

// NewResolver returns a Resolver that reads only what files allows.
func NewResolver(files *workspace.Workspace) *Resolver {
	return &Resolver{files, map[string]*sourceFile{}}
}

// A locatedEdit is a replacement with its offsets in the text of file.
type locatedEdit struct {
	udiff.Edit
	file   *sourceFile
	source report.Replacement
}

func (e locatedEdit) overlaps(other locatedEdit) bool {
	return e.file == other.file && e.Start < other.End && other.Start < e.End
}

func (e locatedEdit) equals(other locatedEdit) bool {
	return e.file == other.file && e.Edit == other.Edit
}

// locateEdits locates all of replacements, or returns an error for the first that cannot be applied.
func (r *Resolver) locateEdits(ctx context.Context, replacements []report.Replacement) ([]locatedEdit, error) {
	var edits []locatedEdit
	for _, replacement := range replacements {
		edit, err := r.locateEdit(ctx, replacement)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", replacement.File, err)
		case slices.ContainsFunc(edits, edit.equals):
		case slices.ContainsFunc(edits, edit.overlaps):
			return nil, fmt.Errorf("%s: two of the finding's edits overlap; edit it manually", replacement.File)
		default:
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

func (r *Resolver) locateEdit(ctx context.Context, replacement report.Replacement) (locatedEdit, error) {
	file, err := r.loadFile(ctx, replacement.File)
	if err != nil {
		return locatedEdit{}, err
	}
	if err := validateReplacement(file, replacement); err != nil {
		return locatedEdit{}, err
	}
	start := strings.Index(file.text, replacement.Old)
	switch {
	case start < 0:
		return locatedEdit{}, errors.New("the saved file no longer contains the text to replace; review its current version")
	case start != strings.LastIndex(file.text, replacement.Old):
		return locatedEdit{}, errors.New("the text to replace occurs more than once in the saved file; review its current version")
	case strings.Contains(replacement.New, replacement.Old) && strings.Contains(file.text, replacement.New):
		// An insertion keeps the old text, so it would match again.
		return locatedEdit{}, errors.New("the saved file already contains the edit; stage the file if you have not")
	}
	return locatedEdit{udiff.Edit{Start: start, End: start + len(replacement.Old), New: replacement.New}, file, replacement}, nil
}

func (r *Resolver) loadFile(ctx context.Context, path string) (*sourceFile, error) {
	if file := r.filesByPath[path]; file != nil {
		return file, nil
	}
	file, err := readSourceFile(ctx, r.workspace, path)
	if err != nil {
		return nil, err
	}
	file = cmp.Or(r.filesByPath[file.absolutePath], file)
	r.filesByPath[path], r.filesByPath[file.absolutePath] = file, file
	return file, nil
}

func validateReplacement(file *sourceFile, replacement report.Replacement) error {
	combinedText := replacement.Old + replacement.New
	isNonASCII := func(r rune) bool { return r > unicode.MaxASCII }
	switch {
	case replacement.Old == "" || replacement.Old == replacement.New:
		return errors.New("the edit replaces no text")
	case strings.Contains(replacement.New, redactionMarker):
		return errors.New("the edit would write a redaction marker; edit the file manually")
	case file.hasInvalidUTF8 && (strings.Contains(combinedText, `\x`) || strings.ContainsFunc(combinedText, isNonASCII)):
		return errors.New("the edit is not ASCII, and the file's encoding is unknown; save it as UTF-8, or declare working-tree-encoding in .gitattributes")
	}
	if _, err := file.workTreeEncoding.NewEncoder().String(replacement.New); err != nil {
		return errors.New("the edit contains a character that the file's working-tree-encoding cannot represent; edit the file manually")
	}
	// A patch cannot be escaped, so it must not contain model text that needs escaping.
	for line := range strings.SplitSeq(replacement.New, "\n") {
		if addedLine := "+" + line; terminal.EscapeText(addedLine) != addedLine && !strings.Contains(replacement.Old, line) {
			return errors.New("the edit adds a control character or a CI logging command; inspect it with --format json")
		}
	}
	return nil
}

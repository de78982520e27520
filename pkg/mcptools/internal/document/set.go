package document

import (
	"context"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/parallel"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A Subject records what a call examined, so that a later call can collect it again.
// Threads store the JSON form.
type Subject struct {
	// Files are the paths and globs that the caller specified, made absolute.
	Files       []string         `json:"files,omitempty"`
	Attachments []AttachmentRef  `json:"attached,omitempty"`
	Change      *gitdiff.Options `json:"change,omitempty"`
	// ChangedFiles are the absolute paths of the files in Change.
	ChangedFiles []string `json:"changed,omitempty"`
	// RankedPaths are the absolute paths and globs from which ranges were selected.
	RankedPaths []string `json:"ranked,omitempty"`
	// ExcerptFiles are the absolute paths of the files of which line ranges were selected or specified.
	ExcerptFiles []string `json:"excerpts,omitempty"`
}

// IsEmpty reports whether the call examined no file, attachment or change.
func (s Subject) IsEmpty() bool { return len(s.Files)+len(s.Attachments) == 0 && s.Change == nil }

// A Set is everything that was collected for one call.
type Set struct {
	Subject Subject
	// Documents are what the caller requested, individually specified files first.
	Documents []Document
	// Candidates, if set, can still be ranked. Ranking is set after that.
	Candidates *Candidates
	Ranking    *Ranking
	// Context is sent if it fits. Omitting it leaves the coverage complete.
	Context []Document
	Images  []provider.Image
	Skipped []workspace.Skip
	// Diff is the git change among Documents, if there is one.
	Diff gitdiff.Diff
	// Workspace reads the version of the files that is under review. It is nil if the call read no path.
	Workspace *workspace.Workspace
	// UnreadablePaths are the thread's files that can no longer be read.
	UnreadablePaths []string
	// OutdatedDiffs are the thread's diffs that git no longer shows.
	OutdatedDiffs []block.Block
	// SecretFindings has a finding for each secret that was redacted.
	SecretFindings []report.Finding
	// ReadRoots are the paths in whose work trees the model may read.
	ReadRoots []string
	// NumberLines makes each file's lines start with their number, so that a model can cite them.
	NumberLines bool
}

// IsEmpty reports whether the set has no requested document and no image.
func (s *Set) IsEmpty() bool {
	return len(s.Documents)+len(s.Images) == 0 && (s.Candidates == nil || !s.Candidates.IsDeferred || s.Candidates.IsImplicit)
}

// NewFileDocument returns the document for file, without adding it.
func (s *Set) NewFileDocument(file workspace.File, note string) Document {
	content := block.New(block.Plain, file.Path, file.Text)
	content.Note = note
	if !file.Explicit && file.AbsolutePath != "" {
		content = omitNotebookOutputs(content)
	}
	if s.NumberLines {
		content = content.WithNumbers()
	}
	document := New(content)
	document.AbsolutePath, document.Redactions, document.Secrets = file.AbsolutePath, len(file.Secrets), file.Secrets
	if document.IsLineRange = len(file.LineRanges) > 0; document.IsLineRange {
		return document.SelectLines(file.LineRanges)
	}
	return document
}

const notebookNote = "notebook outputs omitted; specify the file individually to send them"

// omitNotebookOutputs returns an excerpt of a notebook that has outputs, and any other content unchanged.
func omitNotebookOutputs(content block.Block) block.Block {
	text := workspace.RemoveNotebookOutputs(content.Path, content.Body)
	if text == content.Body {
		return content
	}
	lines := strings.Split(text, "\n")
	content.Body, content.Note = text, notebookNote
	return content.Select(func(number int) bool { return lines[number-1] != "" })
}

// AddFiles adds files to Documents. A file without an absolute path is an attachment.
func (s *Set) AddFiles(ctx context.Context, files []workspace.File) error {
	documents := make([]Document, len(files))
	err := parallel.ForEach(ctx, len(files), func(i int) error {
		documents[i] = s.NewFileDocument(files[i], "")
		documents[i].IsFromDirectory = !files[i].Explicit && files[i].AbsolutePath != ""
		return nil
	})
	for i, document := range documents {
		scanned := document.Block
		switch {
		case document.Note == notebookNote:
			scanned.Kind, scanned.Body = block.Plain, files[i].Text
			s.AddSkipped(workspace.Skip{Path: document.Path, Reason: notebookNote, Expected: true})
		case document.IsLineRange:
			s.Subject.ExcerptFiles = append(s.Subject.ExcerptFiles, document.AbsolutePath)
		}
		s.AddSecretFindings(scanned, files[i].Secrets)
		if document.AbsolutePath == "" {
			s.Subject.Attachments = append(s.Subject.Attachments, AttachmentRef{Name: document.Path, BlockID: document.ID, Secrets: files[i].Secrets})
		}
	}
	s.Documents = append(s.Documents, documents...)
	return err
}

// AddSkipped records omitted files, and a finding for each credential file among them.
func (s *Set) AddSkipped(skips ...workspace.Skip) {
	s.Skipped = append(s.Skipped, skips...)
	for _, skip := range skips {
		if skip.ContainsSecret {
			s.SecretFindings = append(s.SecretFindings, newSecretFinding(skip.Path, 1, "", "Credential file",
				"Make sure that git ignores the file and does not track it (git rm --cached), and rotate any secret in it that was ever pushed."))
		}
	}
}

package collect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// NewDefaultChange selects the staged, unstaged and untracked changes.
func NewDefaultChange() gitdiff.Options {
	return gitdiff.Options{Staged: true, Unstaged: true, Context: minContextLines, FunctionContext: true, IncludeMessages: true, OmitGenerated: true}
}

func (c *collection) readDiff(ctx context.Context, options gitdiff.Options) (gitdiff.Diff, error) {
	if !options.Staged && !options.Unstaged && options.CompareTo == "" && options.Commit == "" {
		return gitdiff.Diff{}, errors.New("include_staged and include_unstaged are both false and compare_to is not set, which selects nothing")
	}
	files, err := c.OpenWorkspace(ctx)
	if err != nil {
		return gitdiff.Diff{}, err
	}
	options.MaxTokens, options.ExpandHunks = c.MaxTokens, c.expandHunks
	options.SpecifiedPaths = lists.Distinct(slices.Concat(options.SpecifiedPaths, lists.Map(c.request.Inputs.Files, files.AbsoluteName)))
	return gitdiff.Collect(ctx, files, options)
}

// collectPatch examines a diff that the caller sent as text. The thread records
// each of its files as an attachment, because git cannot produce it again.
func (c *collection) collectPatch(ctx context.Context) error {
	files, err := c.OpenWorkspace(ctx)
	if err != nil {
		return err
	}
	diff, err := gitdiff.ParsePatch(files, c.request.Patch, c.MaxTokens)
	if err != nil {
		return err
	}
	if err := c.addInputsBesideDiff(ctx); err != nil {
		return err
	}
	for i, added := range c.addDiff(ctx, diff) {
		ref := document.AttachmentRef{Name: added.Path, BlockID: added.ID, Secrets: diff.Changes[i].Secrets}
		c.set.Subject.Attachments = append(c.set.Subject.Attachments, ref)
	}
	c.Recorder.AddNote(report.NoteImplicitInput, "the prompt contains a diff, so that diff was reviewed and git was not run")
	return nil
}

// addGitDiff is addDiff for a change that a later call can read again.
func (c *collection) addGitDiff(ctx context.Context, diff gitdiff.Diff) {
	c.set.Subject.Change, c.set.Workspace = &diff.Options, diff.Reviewed
	c.set.ReadRoots = slices.Concat(diff.Repositories, c.set.ReadRoots)
	for _, change := range diff.Changes {
		c.set.Subject.ChangedFiles = append(c.set.Subject.ChangedFiles, c.workspace.AbsoluteName(change.Path))
	}
	c.addDiff(ctx, diff)
}

// addDiff inserts the documents of diff before the others, and returns them.
func (c *collection) addDiff(ctx context.Context, diff gitdiff.Diff) []document.Document {
	c.removeFileSecretFindings()
	diffDocuments := newDiffDocuments(diff)
	var lossyPaths []string
	for i, change := range diff.Changes {
		c.set.AddSecretFindings(diffDocuments[i].Block, change.Secrets)
		if change.HasInvalidUTF8 {
			lossyPaths = append(lossyPaths, change.Path)
		}
	}
	for _, secret := range diff.UnsentSecrets {
		if !secret.Uncertain {
			c.set.AddSecretFinding(secret.Path, secret.Line, secret.Text, describeUnsentSecret(secret))
		}
	}
	c.noteInvalidEncoding(lossyPaths)
	c.set.Diff = diff
	c.set.Documents = slices.Concat(diffDocuments, c.set.Documents)
	c.set.OutdatedDiffs = c.thread.ListDiffsExcept(c.set.Documents)
	c.removeSkipsInDiff(diff)
	c.set.AddSkipped(diff.Skipped...)
	c.Recorder.ReportMilestone(ctx, "collected %s", textfmt.FormatCount(len(diffDocuments), "change"))
	return diffDocuments
}

func describeUnsentSecret(secret gitdiff.SecretLine) string {
	if secret.CommitID != "" {
		return "Secret in the history, added by commit " + gitdiff.AbbreviateID(secret.CommitID) + ": " + secret.Kind
	}
	return "Secret in the " + secret.Stage + " version: " + secret.Kind
}

// removeFileSecretFindings keeps only the findings in attachments, so that
// an existing secret in a file that accompanies a diff does not block the change.
func (c *collection) removeFileSecretFindings() {
	isAttachment := map[string]bool{}
	for _, ref := range c.set.Subject.Attachments {
		isAttachment[ref.Name] = ref.BlockID != ""
	}
	c.set.SecretFindings = slices.DeleteFunc(c.set.SecretFindings, func(finding report.Finding) bool { return !isAttachment[finding.File] })
}

// removeSkipsInDiff removes the skips of specified files that diff covers, such as deleted or binary ones.
func (c *collection) removeSkipsInDiff(diff gitdiff.Diff) {
	if len(c.set.Skipped) == 0 {
		return
	}
	paths := listSkippedPaths(diff.Skipped)
	for _, change := range diff.Changes {
		paths = append(paths, change.Path, change.OldPath)
	}
	isInDiff := map[string]bool{}
	for _, path := range paths {
		isInDiff[c.workspace.AbsoluteName(path)] = true
	}
	c.set.Skipped = slices.DeleteFunc(c.set.Skipped, func(skip workspace.Skip) bool { return isInDiff[c.workspace.AbsoluteName(skip.Path)] })
}

func newDiffDocuments(diff gitdiff.Diff) []document.Document {
	changeCounts := map[string]int{}
	for _, change := range diff.Changes {
		changeCounts[change.Path]++
	}
	documents := make([]document.Document, len(diff.Changes))
	for i, change := range diff.Changes {
		note := textfmt.JoinNonEmpty(", ", change.Stage, change.Status, textfmt.FormatField("was", change.OldPath), change.Note)
		if count := changeCounts[change.Path]; count > 1 {
			note += fmt.Sprintf(", one of %d diffs of this file", count)
		}
		// The id covers the note, because the same lines at another stage or mode must be sent again.
		body := formatDiffLines(change.Lines)
		content := block.New(block.Diff, change.Path, note+body)
		content.Note, content.Body = note, body
		documents[i] = document.New(content)
		documents[i].Redactions = change.Redactions
	}
	return documents
}

func formatDiffLines(lines []gitdiff.Line) string {
	var body []byte
	nextNumber := 1
	for _, line := range lines {
		if line.Number > nextNumber {
			body = append(body, block.Gap...)
		}
		mark := line.Op
		nextNumber = line.Number + 1
		switch line.Op {
		case '-':
			nextNumber = line.Number
		case ' ':
			mark = '|'
		}
		body = block.AppendLine(body, line.Number, mark, line.Text)
	}
	return string(body)
}

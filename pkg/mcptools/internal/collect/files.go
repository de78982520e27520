package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// addInputs reads inputs, and then the thread's files that have changed.
func (c *collection) addInputs(ctx context.Context, inputs document.Inputs) (err error) {
	attachments := c.convertAttachments(inputs.Attachments)
	if c.set.Images, err = c.ReadImages(ctx, inputs.Images); err != nil {
		return err
	}
	selection, err := c.readFilesWithin(ctx, inputs.Files, cmp.Or(c.request.MaxDirectoryBytes, math.MaxInt))
	if err != nil {
		return err
	}
	selection.Files, selection.Skipped = c.omitGeneratedFiles(selection.Files), c.addImageFiles(selection.Skipped)
	slices.SortStableFunc(selection.Files, func(a, b workspace.File) int { return lists.CompareTrueFirst(a.Explicit, b.Explicit) })
	files := append(attachments, selection.Files...)
	if err := c.checkTokenCap(files); err != nil {
		return err
	}
	if err := c.set.AddFiles(ctx, files); err != nil {
		return err
	}
	c.set.AddSkipped(selection.Skipped...)
	c.addPDFOmissions(selection.Files...)

	if c.set.Subject.Files, err = c.MakeAbsolute(ctx, inputs.Files); err != nil {
		return err
	}
	if selection.Directories != nil && c.request.MaxDirectoryBytes > 0 {
		c.set.Candidates = &document.Candidates{Scope: selection.Directories, Paths: c.set.Subject.Files, IsDeferred: selection.IsDeferred}
	}
	if c.set.ReadRoots = c.set.Subject.Files; len(inputs.Files) == 0 {
		c.set.ReadRoots = c.thread.ListLastPaths()
	} else if !selection.IsDeferred {
		c.Recorder.ReportMilestone(ctx, "collected %s", textfmt.FormatCount(len(c.set.Documents), "file"))
	}
	if err := c.addChangedThreadFiles(ctx); err != nil {
		return err
	}
	return c.addChangedExcerpts(ctx)
}

// addImageFiles adds the images among the binary files that the caller specified, and returns the other skips.
func (c *collection) addImageFiles(skips []workspace.Skip) (others []workspace.Skip) {
	for _, skip := range skips {
		if skip.Reason == workspace.ReasonBinaryArgument {
			mimeType, data, err := c.set.Workspace.ReadImage(skip.Path)
			switch {
			case errors.Is(err, workspace.ErrImageFormat):
			case err != nil:
				skip.Reason = err.Error()
			case len(c.set.Images) == maxImages:
				skip.Reason = fmt.Sprintf("a call has at most %d images; send fewer images", maxImages)
			default:
				c.set.Images = append(c.set.Images, provider.Image{MIME: mimeType, Data: data})
				continue
			}
		}
		others = append(others, skip)
	}
	return others
}

// addPDFOmissions makes the coverage incomplete for each PDF among files that has pages without text.
func (c *collection) addPDFOmissions(files ...workspace.File) {
	for _, file := range files {
		if file.Omissions != "" {
			c.set.AddSkipped(workspace.Skip{Path: file.Path, Reason: file.Omissions})
		}
	}
}

// addInputsBesideDiff is addInputs for a call whose subject is a diff. The thread's files are then only context.
func (c *collection) addInputsBesideDiff(ctx context.Context) error {
	err := c.addInputs(ctx, c.request.Inputs)
	if !c.request.Inputs.HasText() {
		c.set.Documents, c.set.Context = nil, append(c.set.Documents, c.set.Context...)
	}
	return err
}

// checkTokenCap rejects a review that cannot fit the call's cap, before its numbered lines are allocated.
func (c *collection) checkTokenCap(files []workspace.File) error {
	if !c.request.SendsEverything {
		return nil
	}
	tokens := 0
	for _, file := range files {
		if len(file.LineRanges) == 0 {
			tokens += workspace.EstimateMinimumTokens(workspace.RemoveNotebookOutputs(file.AbsolutePath, file.Text))
		}
	}
	if tokens > c.MaxTokens {
		return fmt.Errorf("the files have at least %d tokens, and the cap is %d: %w", tokens, c.MaxTokens, gitdiff.ErrTokenLimit)
	}
	return nil
}

// convertAttachments returns the attachments that may be sent, each under a unique name.
func (c *collection) convertAttachments(attachments []document.Attachment) (files []workspace.File) {
	nameCounts := map[string]int{}
	for _, attachment := range attachments {
		if secrets.IsCredentialFile(attachment.Name) {
			c.skipCredentialAttachment(document.AttachmentRef{Name: attachment.Name, HasNoSecret: attachment.HasNoSecret})
			continue
		}
		nameCounts[attachment.Name]++
		if count := nameCounts[attachment.Name]; count > 1 {
			attachment.Name = fmt.Sprintf("%s (%d)", attachment.Name, count)
		}
		files = append(files, workspace.File{Path: attachment.Name, Text: attachment.Content, Secrets: attachment.Secrets})
	}
	return files
}

func (c *collection) skipCredentialAttachment(ref document.AttachmentRef) {
	c.set.Subject.Attachments = append(c.set.Subject.Attachments, ref)
	c.set.AddSkipped(workspace.Skip{Path: ref.Name, Reason: workspace.ErrCredential.Error(), ContainsSecret: !ref.HasNoSecret})
}

func (c *collection) addReferences(ctx context.Context) error {
	for _, reference := range c.request.References {
		selection, err := c.readFiles(ctx, reference.Paths)
		if err != nil {
			return err
		}
		for _, file := range selection.Files {
			c.set.Documents = append(c.set.Documents, c.set.NewFileDocument(file, reference.Label))
		}
		c.set.Skipped = append(c.set.Skipped, selection.Skipped...)
		c.addPDFOmissions(selection.Files...)
	}
	return nil
}

// openReviewedVersion returns the workspace of the diff under review, or else that of the work tree.
func (c *collection) openReviewedVersion(ctx context.Context) (_ *workspace.Workspace, err error) {
	if c.set.Workspace == nil {
		c.set.Workspace, err = c.OpenWorkspace(ctx)
	}
	return c.set.Workspace, err
}

func (c *collection) readFiles(ctx context.Context, paths []string) (workspace.Selection, error) {
	return c.readFilesWithin(ctx, paths, math.MaxInt)
}

func (c *collection) readFilesWithin(ctx context.Context, paths []string, maxDirectoryBytes int) (workspace.Selection, error) {
	if len(paths) == 0 {
		return workspace.Selection{}, nil
	}
	files, err := c.openReviewedVersion(ctx)
	if err != nil {
		return workspace.Selection{}, err
	}
	selection, err := files.CollectFilesWithin(ctx, paths, maxDirectoryBytes)
	c.noteInvalidEncoding(listPaths(lists.Filter(selection.Files, func(file workspace.File) bool { return file.HasInvalidUTF8 })))
	return selection, err
}

func (c *collection) noteInvalidEncoding(paths []string) {
	c.Recorder.AddFileNote(report.NoteInvalidEncoding, workspace.InvalidUTF8Note, paths)
}

func listPaths(files []workspace.File) []string {
	return lists.Map(files, func(file workspace.File) string { return file.Path })
}

func listSkippedPaths(skips []workspace.Skip) []string {
	return lists.Map(skips, func(skip workspace.Skip) string { return skip.Path })
}

package collect

import (
	"context"
	"maps"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// addChangedThreadFiles rereads the files that earlier turns sent. The changed ones
// become the subject if the call has no other, and context otherwise.
func (c *collection) addChangedThreadFiles(ctx context.Context) error {
	sentBlockIDs := c.thread.MergeSentBlockIDs()
	for _, collected := range c.set.Documents {
		delete(sentBlockIDs, collected.AbsolutePath)
	}
	selection, err := c.readFiles(ctx, slices.Sorted(maps.Keys(sentBlockIDs)))
	destination := &c.set.Context
	if len(c.set.Documents)+len(c.set.Skipped) == 0 {
		destination = &c.set.Documents
	}
	for _, file := range selection.Files {
		if block.New(block.Plain, file.Path, file.Text).ID != sentBlockIDs[file.AbsolutePath] {
			*destination = append(*destination, c.set.NewFileDocument(file, "changed since an earlier turn"))
			c.addPDFOmissions(file)
		}
	}
	c.set.UnreadablePaths = listSkippedPaths(selection.Skipped)
	c.Recorder.AddFileNote(report.NoteStaleInput, "no longer readable, so the model has only the thread's earlier copy", c.set.UnreadablePaths)
	return err
}

// addChangedExcerpts sends the same line numbers again of each changed file of which the thread has only ranges.
func (c *collection) addChangedExcerpts(ctx context.Context) error {
	var paths []string
	excerptsByPath := map[string][]block.Block{}
	for _, turn := range c.thread.Turns {
		paths = append(paths, turn.State.ExcerptFiles...)
		for _, sent := range lists.Filter(turn.Blocks, func(sent block.Block) bool { return sent.Kind == block.Excerpt }) {
			excerptsByPath[sent.Path] = append(excerptsByPath[sent.Path], sent)
		}
	}
	handledPaths := slices.Collect(maps.Keys(c.thread.MergeSentBlockIDs()))
	handledPaths = append(handledPaths, lists.Map(c.set.Documents, func(collected document.Document) string { return collected.AbsolutePath })...)
	selection, err := c.readFiles(ctx, lists.Difference(lists.Distinct(paths), handledPaths))
	for _, file := range selection.Files {
		excerpts := excerptsByPath[file.Path]
		if len(excerpts) == 0 || excerpts[len(excerpts)-1].ID == block.New(block.Plain, file.Path, file.Text).ID {
			continue
		}
		var ranges []workspace.LineRange
		for _, excerpt := range excerpts {
			ranges = append(ranges, document.ListLineRanges(excerpt)...)
		}
		file.LineRanges, file.Explicit = ranges, false
		c.set.Context = append(c.set.Context, c.set.NewFileDocument(file, "changed since an earlier turn"))
	}
	c.Recorder.AddFileNote(report.NoteStaleInput, "no longer readable, so the model has only the thread's earlier ranges", listSkippedPaths(selection.Skipped))
	return err
}

// addEarlierChange rereads the thread's git change. If it is part of the reused subject earlier,
// its files that git no longer shows, for example after a commit, are sent in full.
func (c *collection) addEarlierChange(ctx context.Context, earlier document.Subject) error {
	if earlier.Change == nil {
		return c.addDiffContext(ctx)
	}
	diff, err := c.readDiff(ctx, *earlier.Change)
	if err != nil {
		return err
	}
	fileFindings := slices.Clone(c.set.SecretFindings) // the files are part of the subject, so their findings stay
	c.addGitDiff(ctx, diff)
	c.set.SecretFindings = append(c.set.SecretFindings, fileFindings...)

	subject := &c.set.Subject
	selection, err := c.readFiles(ctx, lists.Difference(earlier.ChangedFiles, slices.Concat(subject.ChangedFiles, subject.Files)))
	if err != nil {
		return err
	}
	paths := listPaths(selection.Files)
	c.Recorder.AddFileNote(report.NoteImplicitInput, "no longer in the change, so sent in full", paths)
	c.Recorder.AddFileNote(report.NoteStaleInput, "no longer in the change, and not readable", listSkippedPaths(selection.Skipped))
	subject.Files = slices.Concat(subject.Files, lists.Map(paths, c.workspace.AbsoluteName))
	return c.set.AddFiles(ctx, selection.Files)
}

// addDiffContext adds, as context, the diffs of the thread's last git change that the thread does not contain yet.
func (c *collection) addDiffContext(ctx context.Context) error {
	change := c.thread.FindLast(func(turn conversation.Turn) bool { return turn.State.Change != nil }).State.Change
	if change == nil || len(c.thread.ListDiffsExcept(nil)) == 0 {
		return nil
	}
	if _, err := c.OpenWorkspace(ctx); err != nil {
		return err
	}
	diff, err := c.readDiff(ctx, *change)
	if err != nil {
		c.Recorder.AddNote(report.NoteStaleInput, "the model has only the thread's earlier diff, which may be outdated: %v", err)
		return ctx.Err()
	}
	if !c.request.Inputs.HasText() {
		c.set.Workspace = diff.Reviewed
	}
	current, index := newDiffDocuments(diff), conversation.IndexSentBlocks(c.thread.Turns)
	c.set.OutdatedDiffs = c.thread.ListDiffsExcept(slices.Concat(current, c.set.Documents))
	c.set.Context = append(c.set.Context, lists.Filter(current, func(diff document.Document) bool { return index.FindTurn(diff.Block) < 0 })...)
	return nil
}

// restoreAttachments adds the attachments of an earlier turn, from the thread's messages.
func (c *collection) restoreAttachments(refs []document.AttachmentRef) error {
	for _, ref := range refs {
		if ref.BlockID == "" {
			c.skipCredentialAttachment(ref)
			continue
		}
		content, found := c.thread.FindCompleteBlock(ref.BlockID)
		if !found {
			return c.newMissingInputError("the thread does not contain " + ref.Name + ", so send it again")
		}
		content.Path = ref.Name
		c.set.Documents = append(c.set.Documents, document.New(content))
		c.set.Subject.Attachments = append(c.set.Subject.Attachments, ref)
		c.set.AddSecretFindings(content, ref.Secrets)
	}
	return nil
}

// noteInputsNotInThread warns a call without inputs if the thread stored only a summary of the last exchange.
func (c *collection) noteInputsNotInThread() {
	last := c.thread.FindLast(conversation.Turn.HasMessages).State
	if len(c.set.Documents)+len(last.ExcerptFiles) == 0 && last.HadText && len(conversation.IndexSentBlocks(c.thread.Turns)) == 0 {
		c.Recorder.AddNote(report.NoteInputNotInThread, "the model has the thread's earlier responses, but not their files; specify any that it needs")
	}
	if len(c.set.Images) == 0 && last.ImagesOmitted {
		c.Recorder.AddNote(report.NoteInputNotInThread, "the model has the thread's earlier responses, but not their images; send any that it needs again")
	}
}

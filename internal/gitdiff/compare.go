package gitdiff

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/parallel"
	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

// fileContent is the unredacted text of a version, or the reason that it is unavailable.
type fileContent struct {
	workspace.Content
	err error
}

func newTextContent(text string) fileContent {
	return fileContent{Content: workspace.Content{Text: text}}
}

// A comparison is the result for one entry.
type comparison struct {
	change        Change
	skipErr       error // the reason to skip the change
	isReverted    bool  // the stages of a net diff cancel out
	unsentSecrets []SecretLine
	// lines and hunks are set if the change's lines are sent.
	lines *lineDiff
	hunks []Range
}

// compareEntries adds a change or a skip for each entry.
func (c *collector) compareEntries(ctx context.Context, r *repository, entries []entry) error {
	blobs, err := c.readBlobs(ctx, r, entries)
	if err != nil {
		return err
	}
	comparisons := make([]comparison, len(entries))
	err = parallel.ForEach(ctx, len(entries), func(i int) (err error) {
		comparisons[i], err = c.compareEntry(r, entries[i], blobs)
		return err
	})
	if err != nil {
		return err
	}
	if err := c.writeLines(ctx, entries, comparisons); err != nil {
		return err
	}
	for _, result := range comparisons {
		c.diff.UnsentSecrets = append(c.diff.UnsentSecrets, result.unsentSecrets...)
		switch {
		case result.skipErr != nil:
			c.addSkip(result.change.AbsolutePath, workspace.Skip{Reason: result.skipErr.Error(), Expected: errors.Is(result.skipErr, workspace.ErrBinary)})
		case !result.isReverted:
			c.diff.addChange(result.change)
		}
	}
	return nil
}

// readBlobs reads the stored versions of entries through one git process, and returns them by object ID.
func (c *collector) readBlobs(ctx context.Context, r *repository, entries []entry) (map[string]fileContent, error) {
	var ids []string
	addVersion := func(v version) {
		if v.isBlob() {
			ids = append(ids, v.objectID)
		}
	}
	for _, e := range entries {
		addVersion(e.before)
		addVersion(e.after)
		for _, intermediate := range e.intermediates {
			addVersion(intermediate.version)
		}
	}
	if ids = lists.Distinct(ids); len(ids) == 0 {
		return nil, nil
	}
	blobs := make(map[string]fileContent, len(ids))
	err := r.StreamOutput(ctx, strings.NewReader(strings.Join(ids, "\n")+"\n"), func(stdout io.Reader) error {
		batch := bufio.NewReaderSize(stdout, 64<<10)
		for _, id := range ids {
			var blob fileContent
			err := git.ReadBatchObject(batch, blob.readFrom)
			if errors.Is(err, git.ErrObjectMissing) {
				blob.err, err = err, nil
			}
			if err = cmp.Or(err, c.budget.addBytes(len(blob.Text))); err != nil {
				return err
			}
			blobs[id] = blob
		}
		return nil
	}, "cat-file", "--batch", "--buffer")
	return blobs, err
}

func (c *fileContent) readFrom(reader io.Reader, size int64) {
	c.Content, c.err = workspace.ReadContent(reader, size, "")
}

func readObject(objects *git.ObjectReader, id string) (content fileContent) {
	if err := objects.ReadObject(id, content.readFrom); err != nil {
		content.err = err
	}
	return content
}

func (c *collector) loadContent(r *repository, e entry, v version, blobs map[string]fileContent) (content fileContent) {
	switch {
	case v == absentVersion:
		return fileContent{}
	case v.mode == git.ModeSubmodule:
		return newTextContent("Submodule at " + cmp.Or(v.objectID, "another commit"))
	case v.objectID != "":
		return blobs[v.objectID]
	}
	if linkTarget, err := os.Readlink(r.makeAbsolute(e.path)); err == nil {
		return newTextContent(string(textfile.Decode([]byte(linkTarget)))) // git stores a link as its target path
	}
	content.err = c.streamWorkTreeFile(r, e.path, func(reader io.Reader, size int64) (err error) {
		content.Content, err = workspace.ReadContent(reader, size, e.attributes.Encoding)
		return err
	})
	return content
}

func (c *collector) streamWorkTreeFile(r *repository, path string, read func(io.Reader, int64) error) error {
	absolutePath := r.makeAbsolute(path)
	return c.workspace.StreamFile(r.findBoundary(c.workspace, absolutePath), absolutePath, read)
}

// findBoundary returns the allowed directory that opening absolutePath must not leave.
func (r *repository) findBoundary(files *workspace.Workspace, absolutePath string) string {
	for _, directory := range files.ListAllowedDirectories(r.selectedPath) {
		if strings.HasPrefix(absolutePath, directory+string(filepath.Separator)) {
			return directory
		}
	}
	return filepath.Dir(absolutePath)
}

// compareEntry returns an error only if the budget is exceeded.
func (c *collector) compareEntry(r *repository, e entry, blobs map[string]fileContent) (comparison, error) {
	before, after := c.loadContent(r, e, e.before, blobs), c.loadContent(r, e, e.after, blobs)
	if e.after.objectID == "" {
		if err := c.budget.addBytes(len(after.Text)); err != nil {
			return comparison{}, err
		}
	}
	result := comparison{
		change:        Change{AbsolutePath: r.makeAbsolute(e.path), Status: e.status, Stage: e.stage, HasInvalidUTF8: before.HasInvalidUTF8 || after.HasInvalidUTF8},
		skipErr:       findSkipReason(e, before, after),
		unsentSecrets: c.findIntermediateSecrets(r, e, before.Text, after.Text, blobs),
	}
	result.isReverted = len(e.intermediates) > 0 && before == after && e.oldPath == "" && (e.before.mode == e.after.mode || e.after.mode == "" && e.before != absentVersion)
	if result.skipErr != nil || result.isReverted {
		return result, nil //nolint:nilerr // skipErr is part of the result
	}
	change := &result.change
	change.Path = c.workspace.DisplayPath(change.AbsolutePath)
	if e.status == statusRenamed {
		change.OldPath = c.workspace.DisplayPath(r.makeAbsolute(e.oldPath))
	}
	change.describeMetadata(e, before, after)
	if c.options.OmitGenerated && change.AbsolutePath != r.selectedPath && !slices.Contains(c.options.SpecifiedPaths, c.workspace.AbsoluteName(change.Path)) {
		change.Class = classifyChange(e, before, after)
	}
	err := c.compareTexts(&result, e, before.Text, after.Text)
	return result, err
}

func (c *collector) compareTexts(result *comparison, e entry, before, after string) error {
	change := &result.change
	if err := c.budget.checkTokens(change.Path, estimateTokensFromSizes(measureText(before), measureText(after))); err != nil && change.Class == "" {
		return err
	}
	redactor := c.workspace.Redactor()
	lines := compareLines(newFileVersion(e.getPreviousPath(), before, redactor), newFileVersion(e.path, after, redactor))
	if change.Class != "" {
		result.summarizeLines(lines)
		return nil
	}
	if err := c.budget.addTokens(change.Path, lines.estimateTokens()); err != nil {
		return err
	}
	result.lines, result.hunks = &lines, lines.listHunks()
	if e.status == statusModified && change.Note == "" && len(result.hunks) == 0 {
		change.Note = "only line endings or the encoding changed"
	}
	return nil
}

// writeLines sets the lines of each change. The context of a hunk can depend on the other files, so all are compared first.
func (c *collector) writeLines(ctx context.Context, entries []entry, comparisons []comparison) error {
	contextRanges := make([][]Range, len(comparisons))
	var modified []FileHunks
	var modifiedIndexes []int
	for i, result := range comparisons {
		contextRanges[i] = lists.Map(result.hunks, func(hunk Range) Range { return hunk.Expand(max(c.options.Context, 0)) })
		if len(result.hunks) > 0 && slices.Contains(result.lines.isAdded, false) { // otherwise, there is no unchanged line
			modified, modifiedIndexes = append(modified, FileHunks{entries[i].path, result.lines.after.original.text, result.hunks}), append(modifiedIndexes, i)
		}
	}
	if c.options.FunctionContext {
		expanded, err := c.options.ExpandHunks(ctx, modified)
		if err != nil {
			return err
		}
		for i, index := range modifiedIndexes {
			contextRanges[index] = append(contextRanges[index], expanded[i]...)
		}
	}
	return parallel.ForEach(ctx, len(comparisons), func(i int) error {
		if result := &comparisons[i]; result.lines != nil {
			result.lines.writeTo(&result.change, contextRanges[i])
		}
		return nil
	})
}

func findSkipReason(e entry, before, after fileContent) error {
	wasBinary := errors.Is(before.err, workspace.ErrBinary)
	switch {
	case after.err != nil:
		return after.err
	case wasBinary && e.status == statusDeleted:
		return before.err
	case wasBinary && e.attributes.Filter != "" && e.after.objectID == "":
		return fmt.Errorf("not sent, because the git filter %.50q stores this text file as binary data and may encrypt it; specify it in files to send it", e.attributes.Filter)
	}
	return nil
}

// describeMetadata sets the Note of c, and its Status if only the mode changed.
func (c *Change) describeMetadata(e entry, before, after fileContent) {
	switch {
	case before.err != nil:
		c.Note = "the old version is not shown: " + before.err.Error()
	case e.after.mode == git.ModeSymlink:
		c.Note = "a symbolic link"
	case e.before.mode != e.after.mode && e.before != absentVersion && e.after != absentVersion && e.after.mode != "":
		c.Note = fmt.Sprintf("mode %s to %s", e.before.mode, e.after.mode)
		if e.status == statusModified && before.Text == after.Text {
			c.Status = statusModeChanged
		}
	case e.attributes.Filter != "" && e.before.isBlob() && e.after == (version{mode: e.after.mode}) && e.after != absentVersion:
		c.Note = fmt.Sprintf("the old version is the output of the git filter %.50q, which was not applied to the new version", e.attributes.Filter)
	}
}

// findIntermediateSecrets returns the secrets of e's intermediate versions on lines that neither before nor after contains.
func (c *collector) findIntermediateSecrets(r *repository, e entry, before, after string, blobs map[string]fileContent) (found []SecretLine) {
	var isKnownLine map[string]bool
	for _, intermediate := range e.intermediates {
		content := newFileVersion(intermediate.path, blobs[intermediate.objectID].Text, c.workspace.Redactor())
		if len(content.hits) == 0 {
			continue
		}
		if isKnownLine == nil {
			isKnownLine = map[string]bool{}
			addLines(isKnownLine, before)
			addLines(isKnownLine, after)
		}
		for _, hit := range content.selectUnknownHits(isKnownLine) {
			found = append(found, SecretLine{
				Hit: hit, Path: c.workspace.DisplayPath(r.makeAbsolute(intermediate.path)), Stage: intermediate.stage, Text: content.redacted.getLine(hit.Line - 1),
			})
			for i := hit.Line - 1; i < min(hit.Line+hit.More, content.original.countLines()); i++ {
				isKnownLine[content.original.getLine(i)] = true // the next version must not report it again
			}
		}
	}
	return found
}

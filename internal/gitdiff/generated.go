package gitdiff

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

// loadBaseAttributes sets isGeneratedAtBase for each entry. If git fails, for example
// because there is no temporary directory, it stays false and the files are reviewed in full.
func (r *repository) loadBaseAttributes(ctx context.Context, entries []entry) {
	// The lookup is expensive, so a diff against the work tree needs it only if the attribute is still set there.
	isNeeded := slices.ContainsFunc(entries, func(e entry) bool { return e.attributes.Generated || r.pinnedCommit != "" })
	if r.baseID == workspace.EmptyRevision || !isNeeded {
		return
	}
	attributes, _ := r.ReadAttributesAt(ctx, r.baseID, listPaths(entries))
	for i, e := range entries {
		entries[i].isGeneratedAtBase = attributes[e.path].Generated && attributes[e.getPreviousPath()].Generated
	}
}

// classifyChange returns the class that both versions of a file have. The base revision
// must support it, so that a change cannot exempt itself from review by adding a marker.
func classifyChange(e entry, before, after fileContent) workspace.Class {
	class := workspace.ClassifyFile(e.getPreviousPath(), before.Text, e.isGeneratedAtBase)
	if e.after != absentVersion && workspace.ClassifyFile(e.path, after.Text, e.isGeneratedAtBase) != class {
		return ""
	}
	return class
}

// summarizeLines records the line counts and the added secrets of lines, instead of their text.
func (c *comparison) summarizeLines(lines lineDiff) {
	c.change.noteOmittedLines(lines.after.original.measureLines(lines.isAdded).lineCount, lines.before.original.measureLines(lines.isRemoved).lineCount)
	for _, hit := range lines.after.selectHits(lines.isAdded) {
		c.unsentSecrets = append(c.unsentSecrets, SecretLine{Hit: hit, Path: c.change.Path, Stage: c.change.Stage, Text: lines.after.redacted.getLine(hit.Line - 1)})
	}
}

// addChange adds change to Omitted if it has a class, and to Changes if it has none or has lines.
func (d *Diff) addChange(change Change) {
	if change.Class != "" {
		d.Omitted = append(d.Omitted, change)
		d.Skipped = append(d.Skipped, workspace.Skip{Path: change.Path, Reason: change.Note, Expected: true})
	}
	if change.Class == "" || len(change.Lines) > 0 {
		d.Changes = append(d.Changes, change)
	}
}

func (c *Change) noteOmittedLines(addedCount, removedCount int) {
	c.Note = strings.TrimPrefix(fmt.Sprintf("%s, %s, content omitted: +%d -%d lines", c.Note, c.Class, addedCount, removedCount), ", ")
}

// isLockFile reports whether both paths of f are those of a lock file. The other
// classes depend on the base revision, which a patch does not contain.
func (f filePatch) isLockFile() bool {
	return workspace.ClassifyFile(f.path, "", false) == workspace.LockFile && workspace.ClassifyFile(f.oldPath, "", false) == workspace.LockFile
}

// omitLockFileLines removes the lines of c, a change of a patch, except those that add a
// secret. A later turn can report such a secret only if the thread contains its line.
func (c *Change) omitLockFileLines() {
	var countByOp [256]int
	isSecretLine := map[int]bool{}
	for _, hit := range c.Secrets {
		isSecretLine[hit.Line] = isSecretLine[hit.Line] || !hit.Uncertain
	}
	c.Lines = lists.Filter(c.Lines, func(line Line) bool {
		countByOp[line.Op]++
		return line.Op == '+' && isSecretLine[line.Number]
	})
	c.Class, c.Redactions = workspace.LockFile, len(c.Lines)
	c.noteOmittedLines(countByOp['+'], countByOp['-'])
}

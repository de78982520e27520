package gitdiff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

const (
	maxCommitCount  = 100
	maxMessageBytes = 8 << 10
)

// Commit is the metadata of a commit. It omits the author, who is irrelevant to a review.
type Commit struct {
	ID      string
	Date    string // the author date, as YYYY-MM-DD
	Message string // redacted; if it exceeds 8 KiB, it is truncated and ends with "…"
}

// AbbreviateID returns the prefix of a commit ID that is shown to users and models.
func AbbreviateID(id string) string { return id[:min(len(id), 10)] }

// resolveCommitRange sets the revisions of r from [Options.Commit].
func (r *repository) resolveCommitRange(ctx context.Context, expression string) (err error) {
	start, end, isRange := strings.Cut(expression, "..")
	if !isRange {
		if r.headID, err = r.resolveCommit(ctx, expression); err == nil {
			r.baseID, err = r.findFirstParent(ctx, r.headID)
		}
		r.pinnedCommit = r.headID
		return err
	}
	if start, err = r.resolveCommit(ctx, cmp.Or(start, "HEAD")); err != nil {
		return err
	}
	if r.headID, err = r.resolveCommit(ctx, cmp.Or(strings.TrimPrefix(end, "."), "HEAD")); err != nil {
		return err
	}
	if r.baseID, err = r.findMergeBase(ctx, start, r.headID); err == nil && r.baseID == r.headID {
		return errors.New("the range contains no commits; in A..B, B must have a commit that A does not have")
	}
	r.pinnedCommit = r.baseID + ".." + r.headID
	return err
}

func (r *repository) resolveCommit(ctx context.Context, revision string) (string, error) {
	errInvalid := fmt.Errorf("%.100q is not a commit, branch or tag; check the name, or fetch it", revision)
	if !isSafeRevision(revision) || strings.HasPrefix(revision, "^") {
		return "", errInvalid
	}
	id, err := r.ReadOutput(ctx, nil, "rev-parse", "--verify", "--quiet", revision+"^{commit}")
	switch exitErr, isExit := errors.AsType[*exec.ExitError](err); {
	case !isExit:
		return strings.TrimSpace(id), err
	case r.isShallow(ctx):
		return "", fmt.Errorf("%.100q was not found, and the repository is a shallow clone; %s", revision, shallowCloneHint)
	case exitErr.ExitCode() != 1: // git failed for a reason other than the revision
		return "", err
	}
	return "", errInvalid
}

// findFirstParent reads the commit object, because other commands report the oldest commit of a shallow clone as a root commit.
func (r *repository) findFirstParent(ctx context.Context, id string) (string, error) {
	object, err := r.ReadOutput(ctx, nil, "cat-file", "commit", id)
	if err != nil {
		return "", err
	}
	_, afterTreeLine := cutLine(object)
	secondLine, _ := cutLine(afterTreeLine)
	if parent, hasParent := strings.CutPrefix(secondLine, "parent "); hasParent {
		return r.resolveCommit(ctx, parent)
	}
	return workspace.EmptyRevision, nil
}

// addCommits adds the commits between r.baseID and r.headID. If only a part of the
// repository is selected or allowed, it adds only those that change that part.
func (c *collector) addCommits(ctx context.Context, r *repository) error {
	arguments := []string{r.headID}
	if r.baseID != workspace.EmptyRevision {
		arguments = append(arguments, "^"+r.baseID)
	}
	arguments = append(arguments, "--")
	for _, directory := range c.workspace.ListAllowedDirectories(r.selectedPath) {
		if relativePath, _ := filepath.Rel(r.Root, directory); relativePath != "." {
			arguments = append(arguments, git.FormatPathspec(relativePath))
		}
	}
	commits, hasMore, err := r.readCommits(ctx, c.workspace, maxCommitCount, arguments...)
	c.diff.Commits, c.diff.HasMoreCommits = append(c.diff.Commits, commits...), c.diff.HasMoreCommits || hasMore
	return err
}

// readCommits returns the first limit commits of "git log" with arguments.
func (r *repository) readCommits(ctx context.Context, files *workspace.Workspace, limit int, arguments ...string) (commits []Commit, hasMore bool, err error) {
	// Each record is delimited on both sides, because git before 2.22 prints a patch after it for -L.
	records, err := r.ReadRecords(ctx, slices.Concat([]string{
		"log", "--no-show-signature", "--no-notes", "--no-patch", "--no-ext-diff", "--no-textconv", "--no-color", "--encoding=UTF-8",
		"--date=short", "--format=%x00%H %ad %B%x00", "--max-count=" + strconv.Itoa(limit+1),
	}, arguments)...)
	for i := 1; i < len(records); i += 2 {
		id, remainder, _ := strings.Cut(records[i], " ")
		date, message, _ := strings.Cut(remainder, " ")
		message, _ = files.Redactor().Redact(strings.TrimSpace(string(textfile.Decode([]byte(message)))))
		if len(message) > maxMessageBytes {
			message = strings.ToValidUTF8(message[:maxMessageBytes], "") + "…"
		}
		commits = append(commits, Commit{id, date, message})
	}
	return commits[:min(len(commits), limit)], len(commits) > limit, err
}

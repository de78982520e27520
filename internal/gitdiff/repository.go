package gitdiff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

const shallowCloneHint = `run "git fetch --unshallow" or "git fetch --deepen=N", or set "fetch-depth: 0" for actions/checkout`

// A repository is a work tree and the path in it that the caller selected.
type repository struct {
	git.Repository
	selectedPath string // absolute
	notFoundErr  error  // set if selectedPath does not exist, as after a deletion
	isNested     bool   // it is in another repository, whose refs it does not share

	// listEntries sets these.
	baseID       string // the old version of the diff; "" is the index
	headID       string // the last commit of the diff
	pinnedCommit string // Options.Commit with object IDs instead of refs
}

func (r *repository) makeAbsolute(path string) string {
	return filepath.Join(r.Root, filepath.FromSlash(path))
}

func (r *repository) formatPathspec() string {
	relativePath, _ := filepath.Rel(r.Root, r.selectedPath) // both are absolute
	return git.FormatPathspec(relativePath)
}

// listEntries returns the changed files that options selects, ordered by stage, and the paths of nested repositories.
func (r *repository) listEntries(ctx context.Context, options Options) (entries []entry, nestedPaths []string, err error) {
	if options.Commit != "" {
		if err := r.resolveCommitRange(ctx, options.Commit); err != nil {
			return nil, nil, fmt.Errorf("commit %.100q: %w", options.Commit, err)
		}
		entries, err = r.listCommittedEntries(ctx)
		return entries, nil, err
	}
	r.headID = "HEAD"
	if options.CompareTo != "" && !r.isNested {
		if r.baseID, err = r.findMergeBase(ctx, options.CompareTo, r.headID); err != nil {
			return nil, nil, fmt.Errorf("compare_to %.100q: %w", options.CompareTo, err)
		}
		if entries, err = r.listCommittedEntries(ctx); err != nil {
			return nil, nil, err
		}
	}
	if !options.Staged && !options.Unstaged {
		return entries, nil, nil
	}
	status, err := r.readStatus(ctx)
	if err != nil {
		return nil, nil, err
	}
	if r.headID = status.headID; options.Staged {
		r.baseID = cmp.Or(r.baseID, status.headID)
		entries = append(entries, status.staged...)
	}
	for _, e := range status.unstaged {
		if options.Unstaged || e.status == statusConflicted {
			entries = append(entries, e)
		}
	}
	return entries, status.nestedPaths, nil
}

func isExitError(err error) bool {
	_, isExit := errors.AsType[*exec.ExitError](err)
	return isExit
}

func (r *repository) findMergeBase(ctx context.Context, revision, head string) (string, error) {
	id, err := r.ReadOutput(ctx, nil, "merge-base", revision, head)
	switch {
	case !isExitError(err):
		return strings.TrimSpace(id), err
	case r.isShallow(ctx):
		return "", fmt.Errorf("no merge base with %.100s was found, and the repository is a shallow clone; %s, and fetch the branch if it is missing", head, shallowCloneHint)
	}
	return "", fmt.Errorf("not a branch, tag or commit that shares history with %.100s; check the name, or fetch it: %w", head, err)
}

func (r *repository) isShallow(ctx context.Context) bool {
	output, err := r.ReadOutput(ctx, nil, "rev-parse", "--is-shallow-repository")
	return err == nil && strings.TrimSpace(output) == "true"
}

// listCommittedEntries returns the differences between r.baseID and r.headID.
func (r *repository) listCommittedEntries(ctx context.Context) ([]entry, error) {
	revisions := []string{r.baseID, r.headID}
	if r.baseID == workspace.EmptyRevision {
		revisions = []string{"--root", "--no-commit-id", r.headID}
	}
	records, err := r.ReadRecords(ctx, slices.Concat(
		[]string{"diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--find-renames", "--ignore-submodules=dirty"},
		revisions, []string{"--", r.formatPathspec()})...)
	if err != nil {
		return nil, err
	}
	return parseRawDiff(records)
}

func (r *repository) readStatus(ctx context.Context) (status workTreeStatus, err error) {
	if r.Repository, err = r.DisableFilters(ctx); err != nil {
		return status, err
	}
	// Inspecting a submodule's work tree would run git with that submodule's filters, so it is collected separately.
	records, err := r.ReadRecords(ctx, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--untracked-files=all", "--renames",
		"--ignore-submodules=dirty", "--", r.formatPathspec())
	if err != nil {
		return status, err
	}
	if status, err = parseStatus(records); err != nil {
		return status, err
	}
	if _, statErr := os.Lstat(r.makeAbsolute(".gitmodules")); statErr == nil {
		records, err = r.ReadRecords(ctx, "ls-files", "-z", "--stage", "--", r.formatPathspec())
		for _, record := range records {
			if _, path, _ := strings.Cut(record, "\t"); strings.HasPrefix(record, git.ModeSubmodule) {
				status.nestedPaths = append(status.nestedPaths, path)
			}
		}
	}
	slices.Sort(status.nestedPaths)
	status.nestedPaths = slices.Compact(status.nestedPaths)
	return status, err
}

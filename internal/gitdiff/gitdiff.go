// Package gitdiff collects the changes of git repositories, redacted and limited
// to the paths that a workspace allows.
//
// Git lists the changed files and supplies their stored versions. This package
// decodes, redacts and compares the complete versions, so that no attribute or
// diff setting can hide text.
package gitdiff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

const (
	maxRepositoryCount = 200
	maxRepositoryDepth = 4 // directories between Options.Path and a repository under it
	maxChangeCount     = 50_000
)

// Options selects changes. Its JSON form is stored in threads.
type Options struct {
	// Path is a directory or file. If it is empty, the whole repository of the project is selected.
	Path string `json:"path,omitempty"`
	// WholeRepository selects the whole repository that contains Path.
	WholeRepository bool `json:"whole_repository,omitempty"`
	// CompareTo selects the commits between its merge base with HEAD and HEAD. They
	// are combined with the selected staged and unstaged changes into one net diff.
	CompareTo string `json:"compare_to,omitempty"`
	// Commit selects one commit, compared with its first parent, or the commits of a
	// range A..B, compared with their merge base. Staged and Unstaged are then ignored.
	Commit   string `json:"commit,omitempty"`
	Staged   bool   `json:"staged,omitempty"`
	Unstaged bool   `json:"unstaged,omitempty"` // includes untracked files
	Context  int    `json:"context,omitempty"`  // the number of unchanged lines around each change
	// FunctionContext also includes the lines that ExpandHunks returns.
	FunctionContext bool `json:"function_context,omitempty"`
	// ExpandHunks returns, for each modified file of a repository, the ranges to include with its hunks. FunctionContext requires it.
	ExpandHunks func(context.Context, []FileHunks) ([][]Range, error) `json:"-"`
	// IncludeMessages sets [Diff.Commits].
	IncludeMessages bool `json:"include_messages,omitempty"`
	// OmitGenerated moves lock, generated and minified files to [Diff.Omitted].
	OmitGenerated bool `json:"omit_generated,omitempty"`
	// SpecifiedPaths are the absolute paths of files that OmitGenerated does not apply to.
	SpecifiedPaths []string `json:"specified_paths,omitempty"`
	// MaxTokens, if positive, limits the estimated tokens of the changed lines. See [ErrTokenLimit].
	MaxTokens int `json:"-"`
}

// FileHunks are the hunks of one file, in order.
type FileHunks struct {
	Path  string // relative to the repository, with slashes
	Text  string // the new version; it is not redacted, so it must not be sent
	Hunks []Range
}

// Diff is a set of changes.
type Diff struct {
	Repositories []string // paths that [workspace.Workspace.NewScope] accepts
	Changes      []Change
	// Omitted are the changes that have a Class. Each of them is also in Skipped.
	Omitted []Change
	Skipped []workspace.Skip
	// Commits are the most recent reviewed commits, newest first. HasMoreCommits is true if older ones are omitted.
	Commits        []Commit
	HasMoreCommits bool
	// UnsentSecrets were added in an intermediate version or in omitted lines, so they do not appear in Changes.
	UnsentSecrets []SecretLine
	// Options selects the same changes from any project directory.
	Options Options
	// Reviewed reads files in the new version of the diff, and Base in the old version.
	Reviewed, Base *workspace.Workspace
	// Text is the redacted part of a patch that is not a diff, such as a commit message.
	Text string
}

// The stages of a change.
const (
	Committed = "committed"
	Staged    = "staged"
	Unstaged  = "unstaged"
)

// Change is the change of one file.
type Change struct {
	Path, OldPath, AbsolutePath string
	// Status is added, modified, deleted, renamed, untracked, conflicted,
	// mode changed, type changed or submodule changed.
	Status string
	// Stage is one stage, or the stages of a net diff joined by "+". It is empty for a patch.
	Stage          string
	Note           string          // a part of the change that Lines cannot represent, such as a new mode
	Class          workspace.Class // if set, Note gives the class and the line counts, and Lines has at most the secrets of a patch
	Lines          []Line
	Secrets        []secrets.Hit // on added lines
	Redactions     int           // the number of secrets replaced in Lines
	HasInvalidUTF8 bool          // a version has bytes that are invalid in UTF-8, which Lines contains as \xNN
}

// Line is one line of a change.
type Line struct {
	Op     byte // ' ', '+' or '-'
	Number int  // in the new version; for '-', that of the next line
	Text   string
}

// SecretLine is a secret in a version of a file that is not sent.
type SecretLine struct {
	secrets.Hit
	Path     string
	Stage    string // the stage that added the secret
	CommitID string // set if a later commit removed the secret
	Text     string // the redacted line
}

// A collector contains the state of one [Collect] call.
type collector struct {
	options   Options
	workspace *workspace.Workspace
	diff      Diff
	budget    budget

	reviewedRevisions, baseRevisions []workspace.Revision
}

// Collect returns the changes that options selects, from every repository under options.Path.
func Collect(ctx context.Context, files *workspace.Workspace, options Options) (Diff, error) {
	if err := options.validate(); err != nil {
		return Diff{}, err
	}
	if options.Commit != "" {
		options.Staged, options.Unstaged = false, false
	}
	options.WholeRepository = options.WholeRepository || options.Path == ""
	options.Path = cmp.Or(options.Path, ".")
	c := &collector{options: options, workspace: files, budget: budget{maxTokens: options.MaxTokens}}
	repositories, err := c.findRepositories(ctx)
	if err != nil {
		return Diff{}, err
	}
	if err := c.collectRepositories(ctx, repositories); err != nil {
		return Diff{}, err
	}
	c.diff.Skipped = lists.Distinct(c.diff.Skipped)
	c.diff.Options = options
	c.diff.Options.Path = files.AbsoluteName(options.Path)
	if len(repositories) == 1 && options.Commit != "" {
		c.diff.Options.Commit = repositories[0].pinnedCommit
	}
	c.diff.Reviewed = files.WithRevisions(c.reviewedRevisions, true)
	c.diff.Base = files.WithRevisions(c.baseRevisions, false)
	return c.diff, nil
}

func (o Options) validate() error {
	if !isSafeRevision(o.CompareTo) {
		return fmt.Errorf("compare_to %.100q is not a git ref; specify a branch, tag or commit", o.CompareTo)
	}
	if o.Commit != "" && o.CompareTo != "" {
		return errors.New("commit and compare_to cannot be combined; for a range of commits, set commit to A..B")
	}
	return nil
}

// isSafeRevision reports whether git parses revision as one operand and not as an option.
func isSafeRevision(revision string) bool {
	return !strings.HasPrefix(revision, "-") && !strings.ContainsAny(revision, "\x00\n")
}

func (c *collector) findRepositories(ctx context.Context) ([]*repository, error) {
	path, err := c.workspace.ResolvePath(c.options.Path)
	if err != nil {
		err = fmt.Errorf("path %.200q: %w", c.options.Path, err)
	}
	if err != nil && !errors.Is(err, workspace.ErrNotFound) {
		return nil, err
	}
	if root := c.workspace.FindWorkTree(path); root != "" {
		if c.options.WholeRepository && err == nil {
			path = root
		}
		return []*repository{{Repository: git.Repository{Root: root}, selectedPath: path, notFoundErr: err}}, nil
	}
	if err != nil {
		return nil, err
	}
	if repositories := c.findRepositoriesUnder(ctx, path, maxRepositoryDepth); len(repositories) > 0 {
		return repositories, nil
	}
	return nil, errors.Join(ctx.Err(), fmt.Errorf("%s is not in a git repository and contains none; set path to a repository", c.workspace.DisplayPath(path)))
}

func (c *collector) findRepositoriesUnder(ctx context.Context, directory string, maxDepth int) (repositories []*repository) {
	entries, _ := os.ReadDir(directory) // a file or an unreadable directory contains no repository
	for _, entry := range entries {
		path := filepath.Join(directory, entry.Name())
		switch {
		case !entry.IsDir() || c.workspace.CheckAccess(path) != nil || workspace.IsDependencyDirectory(path, false) || ctx.Err() != nil:
		case git.IsWorkTreeRoot(path):
			repositories = append(repositories, &repository{Repository: git.Repository{Root: path}, selectedPath: path})
		case maxDepth > 1:
			repositories = append(repositories, c.findRepositoriesUnder(ctx, path, maxDepth-1)...)
		}
	}
	return repositories
}

// collectRepositories skips a repository that fails, unless all of them fail.
func (c *collector) collectRepositories(ctx context.Context, queue []*repository) error {
	var firstErr error
	for i := 0; i < len(queue); i++ {
		if len(queue) > maxRepositoryCount {
			return fmt.Errorf("path %.200q contains more than %d git repositories; set path to a subdirectory", c.options.Path, maxRepositoryCount)
		}
		r := queue[i]
		nested, err := c.collectRepository(ctx, r)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, workspace.ErrSizeLimit) || errors.Is(err, ErrTokenLimit):
			return err
		case err != nil:
			firstErr = cmp.Or(firstErr, err)
			c.addSkip(r.selectedPath, workspace.Skip{Reason: err.Error()})
		default:
			c.addRepository(r)
			queue = append(queue, nested...)
		}
	}
	if len(c.diff.Repositories) == 0 {
		return firstErr
	}
	return nil
}

func (c *collector) addRepository(r *repository) {
	directory := r.selectedPath
	if r.notFoundErr != nil {
		directory = r.Root
	}
	c.diff.Repositories = append(c.diff.Repositories, lists.Map(c.workspace.ListAllowedDirectories(directory), c.workspace.DisplayPath)...)
	c.baseRevisions = append(c.baseRevisions, workspace.Revision{Root: r.Root, ObjectID: r.baseID})
	switch {
	case c.options.Unstaged:
	case c.options.Staged:
		c.reviewedRevisions = append(c.reviewedRevisions, workspace.Revision{Root: r.Root})
	default:
		c.reviewedRevisions = append(c.reviewedRevisions, workspace.Revision{Root: r.Root, ObjectID: r.headID})
	}
}

func (c *collector) addSkip(absolutePath string, skip workspace.Skip) {
	skip.Path = c.workspace.DisplayPath(absolutePath)
	c.diff.Skipped = append(c.diff.Skipped, skip)
}

// collectRepository adds the changes of r, and returns the repositories nested in it.
func (c *collector) collectRepository(ctx context.Context, r *repository) (nested []*repository, err error) {
	entries, nestedPaths, err := r.listEntries(ctx, c.options)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 && r.notFoundErr != nil {
		return nil, r.notFoundErr
	}
	hasCommits := (c.options.Commit != "" || c.options.CompareTo != "") && !r.isNested
	if hasCommits {
		c.scanCommits(ctx, r, lists.Filter(entries, func(e entry) bool { return e.stage == Committed }))
	}
	filter := newEntryFilter(c, r)
	if entries, err = filter.selectEntries(ctx, entries); err != nil {
		return nil, err
	}
	if c.options.CompareTo != "" {
		entries = mergeStages(entries)
	}
	if c.options.OmitGenerated {
		r.loadBaseAttributes(ctx, entries)
	}
	if c.options.IncludeMessages && hasCommits {
		if err := c.addCommits(ctx, r); err != nil {
			return nil, err
		}
	}
	return filter.selectNestedRepositories(ctx, nestedPaths), c.compareEntries(ctx, r, entries)
}

// Package workspace determines which files may be sent to a model, and reads them.
package workspace

import (
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
)

// The limits on the input of one call.
const (
	MaxFileBytes  = 32 << 20  // one text file
	MaxTotalBytes = 128 << 20 // the text of one selection or diff
	MaxImageBytes = 20 << 20

	maxEntryCount     = 500_000 // directory entries visited
	maxPathCount      = 20_000
	maxPathBytes      = 4096
	maxDirectoryDepth = 128
)

// Config describes the caller and its location. The zero value denies access to all files.
type Config struct {
	Local         bool     // the caller is the user of this machine
	Roots         []string // if not empty, paths outside these directories are denied
	ClientRoots   []string // ClientRoots, ProjectDir and WorkDir locate the project, and grant no access
	ProjectDir    string
	WorkDir, Home string
	Private       []string // the server's own files and directories, which are always denied
	PathMap       []Mapping
	Redactor      *secrets.Redactor
}

// A Workspace applies the access rules for one call. It is safe for concurrent use.
type Workspace struct {
	config      Config
	policy      *accessPolicy
	mapper      *pathMapper
	nameIndex   *nameIndex
	getProject  func() string
	exclusions  []exclusion
	snapshots   []*snapshot // if any, files in their work trees are read from git
	hasFallback bool        // a file that is specified but is not in its snapshot is read from disk
	// hasExactScopes is set by [Workspace.WithExactScopes].
	hasExactScopes bool
}

// New returns the workspace for config. It does no I/O.
func New(config Config) *Workspace {
	w := &Workspace{config: config, mapper: newPathMapper(config), nameIndex: new(nameIndex)}
	w.policy = newAccessPolicy(config, w.mapper)
	w.getProject = sync.OnceValue(func() string { return findProject(w) })
	return w
}

var errNoProject = errors.New("a relative path requires a project directory, and none is known; specify an absolute path, or set EX_WORKSPACE_ROOTS")

// ProjectDirectory returns the directory against which relative paths are resolved.
func (w *Workspace) ProjectDirectory() (string, error) {
	switch {
	case w.policy.deniesAll():
		return "", errNoAccess
	case w.getProject() == "":
		return "", errNoProject
	}
	return w.mapper.formatAbsolute(w.getProject()), nil
}

func findProject(w *Workspace) string {
	if roots := w.policy.getRoots(); len(roots) > 0 {
		return roots[0]
	}
	for _, candidate := range append(slices.Clone(w.config.ClientRoots), w.config.ProjectDir, w.config.WorkDir) {
		directory := w.mapper.convertToServerPath(candidate)
		if !filepath.IsAbs(directory) {
			continue
		}
		if directory = resolveSymlinks(directory); isDirectory(directory) && w.CheckAccess(directory) == nil {
			return directory
		}
	}
	return ""
}

// Redactor returns the redactor that is applied to file contents.
func (w *Workspace) Redactor() *secrets.Redactor { return w.config.Redactor }

// CheckAccess returns an error if absolutePath, which must contain no symbolic link, is denied.
func (w *Workspace) CheckAccess(absolutePath string) error { return w.policy.checkAccess(absolutePath) }

// FindWorkTree returns the root of the git work tree that contains directory, or "".
// It ignores a work tree whose root is the home directory or one of its ancestors.
func (w *Workspace) FindWorkTree(directory string) string {
	for ; !w.policy.isTooBroad(directory); directory = filepath.Dir(directory) {
		if git.IsWorkTreeRoot(directory) {
			return directory
		}
	}
	return ""
}

// ListAllowedDirectories returns directory if it is allowed, or else the roots that it contains.
func (w *Workspace) ListAllowedDirectories(directory string) []string {
	if w.CheckAccess(directory) == nil {
		return []string{directory}
	}
	return lists.Filter(w.policy.getRoots(), func(root string) bool { return containsPath(directory, root) })
}

// DisplayPath returns the form of absolutePath that callers and models see: the
// client's path if a mapping applies, or else a relative path if it is in the
// project. A path with control characters or invalid UTF-8 is quoted.
func (w *Workspace) DisplayPath(absolutePath string) string {
	return w.mapper.formatRelative(w.getProject(), absolutePath)
}

// AbsoluteName returns a form of path that does not depend on the project
// directory. It returns an invalid path unchanged.
func (w *Workspace) AbsoluteName(path string) string {
	absolutePath, err := w.makeAbsolute(path)
	if err != nil {
		return path
	}
	return w.mapper.formatAbsolute(absolutePath)
}

package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
)

// The reasons to skip a directory entry.
const (
	ReasonDependency = "dependency directory"
	ReasonWorkTree   = "another work tree; specify it to include it"
	reasonIgnored    = "ignored by git"
)

var errTooManyEntries = fmt.Errorf("more than %d files and directories; specify a subdirectory", maxEntryCount)

type directoryEntry struct {
	name   string
	mode   fs.FileMode
	object *storedObject // set for a file in a snapshot
}

// A walker lists the files of directory targets.
type walker struct {
	workspace *Workspace

	files       []source
	credentials []source // credential files that git does not ignore
	skipped     []Skip
	entryCount  int
	// rulesByDirectory lets the globs of one directory share a git process.
	rulesByDirectory map[string]ignoreRules
}

// walkState is the state that a directory passes to its entries.
type walkState struct {
	target              target
	rules               ignoreRules // empty in a snapshot
	snapshot            *snapshot
	depth               int
	dependencyDirectory string
}

func (w *walker) walkTarget(ctx context.Context, directory target) error {
	rules, isCached := w.rulesByDirectory[directory.path]
	if !isCached && w.workspace.findSnapshot(directory.path) == nil {
		rules = loadIgnoreRules(ctx, w.workspace, directory.path)
		if w.rulesByDirectory == nil {
			w.rulesByDirectory = map[string]ignoreRules{}
		}
		w.rulesByDirectory[directory.path] = rules
	}
	if rules.isSparse {
		w.addExpectedSkip(directory.path, "a sparse checkout omits some tracked files of this directory")
	}
	return w.walkDirectory(ctx, walkState{target: directory, rules: rules}, directory.path)
}

func (w *walker) addExpectedSkip(absolutePath, reason string) {
	w.skipped = append(w.skipped, Skip{Path: w.workspace.DisplayPath(absolutePath), Reason: reason, Expected: true})
}

func (w *walker) addIncompleteSkip(absolutePath, reason string) {
	w.skipped = append(w.skipped, Skip{Path: w.workspace.DisplayPath(absolutePath), Reason: reason})
}

func (w *walker) walkDirectory(ctx context.Context, state walkState, directory string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, err := w.readDirectory(ctx, &state, directory)
	if err != nil {
		w.addIncompleteSkip(directory, w.workspace.convertFileError(err).Error())
	}
	if w.entryCount += len(entries); w.entryCount > maxEntryCount {
		return errTooManyEntries
	}
	for _, entry := range entries {
		path := directory + separator + entry.name
		switch {
		case isVersionControlDirectory(entry.name):
		case !entry.mode.IsDir():
			if state.target.matchesFile(path) {
				w.visitFile(state, path, entry)
			}
		case state.target.canMatchInDirectory(path):
			if err := w.visitSubdirectory(ctx, state, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// readDirectory returns the entries of directory, and updates state with the rules that apply to them.
func (w *walker) readDirectory(ctx context.Context, state *walkState, directory string) ([]directoryEntry, error) {
	if state.snapshot = w.workspace.findSnapshot(directory); state.snapshot != nil {
		state.rules = ignoreRules{}
		return state.snapshot.readDirectory(directory)
	}
	entries, err := os.ReadDir(directory)
	hasEntry := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	}
	if state.depth > 0 && hasEntry(".git") && git.IsWorkTreeRoot(directory) {
		if state.rules.isFromGit() && git.IsLinkedWorkTree(directory) {
			w.addExpectedSkip(directory, ReasonWorkTree)
			return nil, nil
		}
		state.rules = loadIgnoreRules(ctx, w.workspace, directory)
	}
	if state.depth > 0 && err == nil && len(entries) == 0 && state.rules.isFromGit() { // git lists no other empty directory
		w.addExpectedSkip(directory, "submodule that is not checked out, or deleted files")
	}
	if hasEntry(".gitignore") {
		state.rules = state.rules.addPatternFile(w.workspace, directory, ".gitignore")
	}
	return lists.Map(entries, func(entry fs.DirEntry) directoryEntry { return directoryEntry{name: entry.Name(), mode: entry.Type()} }), err
}

func (w *walker) visitSubdirectory(ctx context.Context, state walkState, directory string) error {
	hasDependencyName := HasDependencyName(filepath.Base(directory))
	switch {
	case hasDependencyName && IsDependencyDirectory(directory, state.snapshot != nil || state.rules.hasTrackedFiles(directory)):
		w.addExpectedSkip(directory, ReasonDependency)
	case w.workspace.policy.isDenied(directory):
		w.addExpectedSkip(directory, "credential or system directory")
	case state.rules.isIgnored(directory, true):
		if !isEmptyDirectory(directory) { // git omits an empty directory without ignoring it
			w.addExpectedSkip(directory, reasonIgnored)
		}
	case state.depth == maxDirectoryDepth:
		w.addIncompleteSkip(directory, fmt.Sprintf("more than %d directories deep; specify it directly", maxDirectoryDepth))
	default:
		if hasDependencyName {
			state.dependencyDirectory = cmp.Or(state.dependencyDirectory, directory)
		}
		state.depth++
		return w.walkDirectory(ctx, state, directory)
	}
	return nil
}

func isEmptyDirectory(directory string) bool {
	file, err := os.Open(directory)
	if err != nil {
		return false
	}
	defer file.Close()
	names, _ := file.Readdirnames(1)
	return len(names) == 0
}

func (w *walker) visitFile(state walkState, path string, entry directoryEntry) {
	file := source{path: path, boundary: state.target.path, object: entry.object, dependencyDirectory: state.dependencyDirectory}
	switch {
	case !entry.mode.IsRegular() && entry.mode&fs.ModeSymlink == 0:
		w.addExpectedSkip(path, "pipe, socket or device")
	case state.rules.isIgnored(path, false):
		w.addExpectedSkip(path, reasonIgnored)
	case w.workspace.IsExcluded(path):
		w.skipped = append(w.skipped, NewExclusionSkip(w.workspace.DisplayPath(path)))
	case w.workspace.policy.isDenied(path) && !secrets.IsCredentialFile(path):
		w.addExpectedSkip(path, ErrCredential.Error())
	case secrets.IsCredentialFile(path):
		if entry.mode.IsRegular() {
			w.credentials = append(w.credentials, file)
		} else {
			w.addExpectedSkip(path, ErrCredential.Error())
		}
	case entry.mode.IsRegular():
		w.files = append(w.files, file)
	default:
		// The target of a link within the directory is visited under its own path.
		if linkTarget, err := filepath.EvalSymlinks(path); err == nil && state.target.matchesFile(linkTarget) {
			w.addExpectedSkip(path, "link to "+w.workspace.DisplayPath(linkTarget))
		} else {
			w.addIncompleteSkip(path, "symbolic link that is dangling or points outside the specified path; specify the link itself to follow it")
		}
	}
}

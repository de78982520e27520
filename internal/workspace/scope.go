package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/parallel"
)

var errOutOfScope = errors.New("not a readable file: it does not exist, or is outside the project, ignored by git, excluded, encrypted or a dependency; list the files to get the readable paths")

// A Scope is the set of files that a model's read tools can access: the work
// trees of the specified paths, and the paths themselves. It is safe for concurrent use.
type Scope struct {
	workspace  *Workspace
	getTargets func() []target

	mutex    sync.Mutex
	fileList *fileList
}

type fileList struct {
	files       []source       // sorted by path
	indexByPath map[string]int // by path key
}

// Entry is a file of a [Scope].
type Entry struct {
	Path, AbsolutePath string
	Size               int64
	ModTime            time.Time // for a file that is read from git, a hash of its content
}

// NewScope returns the scope of paths, or of the project if paths is empty. It does no I/O.
func (w *Workspace) NewScope(paths []string) *Scope {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	s := &Scope{workspace: w}
	s.getTargets = sync.OnceValue(func() []target { return s.resolveTargets(lists.Take(paths, maxPathCount)) })
	return s
}

// WithExactScopes returns a copy of w whose scopes contain only their paths, and not the work trees of those.
func (w *Workspace) WithExactScopes() *Workspace {
	view := *w
	view.hasExactScopes = true
	return &view
}

// resolveTargets returns the work trees of paths, limited to the roots, followed by the paths themselves.
func (s *Scope) resolveTargets(paths []string) []target {
	w := s.workspace
	var workTrees, specified []target
	for _, path := range paths {
		resolved, err := w.resolveTarget(path)
		if err != nil {
			continue
		}
		directory := resolved.path
		if !resolved.mode.IsDir() {
			directory = filepath.Dir(directory)
		}
		if root := w.FindWorkTree(directory); root != "" && !w.hasExactScopes {
			if w.CheckAccess(root) != nil {
				root = w.policy.findOutermostRoot(resolved.path)
			}
			if workTree, err := w.resolveLocation(root); root != "" && err == nil && workTree.mode.IsDir() {
				workTrees = append(workTrees, target{location: workTree})
			}
		}
		specified = append(specified, resolved)
	}
	return lists.Distinct(append(workTrees, specified...))
}

// IsEmpty reports whether none of the scope's paths could be resolved.
func (s *Scope) IsEmpty() bool { return len(s.getTargets()) == 0 }

func (s *Scope) getFileList(ctx context.Context) (*fileList, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.fileList != nil {
		return s.fileList, nil
	}
	files, err := s.walkTargets(ctx)
	if err != nil {
		return nil, err
	}
	files, _ = s.workspace.applyAttributes(ctx, files)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.fileList = newFileList(files)
	return s.fileList, nil
}

func newFileList(files []source) *fileList {
	slices.SortStableFunc(files, func(a, b source) int { return strings.Compare(a.path, b.path) })
	list := &fileList{indexByPath: make(map[string]int, len(files))}
	for _, file := range files {
		key := makePathKey(file.path)
		if _, isSeen := list.indexByPath[key]; !isSeen && !slices.ContainsFunc(strings.Split(file.path, separator), isVersionControlDirectory) {
			list.indexByPath[key] = len(list.files)
			list.files = append(list.files, file)
		}
	}
	return list
}

func (s *Scope) walkTargets(ctx context.Context) ([]source, error) {
	walker := walker{workspace: s.workspace}
	for _, resolved := range s.getTargets() {
		if !resolved.mode.IsDir() {
			if file, err := newExplicitSource(resolved.location); err == nil && !s.workspace.IsExcluded(resolved.path) && !s.workspace.IsExcluded(resolved.specifiedPath) {
				walker.files = append(walker.files, file)
			}
			continue
		}
		// In a work tree, a directory needs its own traversal only if that of the work tree skipped it.
		isListed := slices.ContainsFunc(walker.files, func(file source) bool {
			return resolved.matchesFile(file.path) && !containsPath(file.dependencyDirectory, resolved.path)
		})
		if !isListed || s.workspace.hasExactScopes || s.workspace.FindWorkTree(resolved.path) == "" {
			if err := walker.walkTarget(ctx, resolved); err != nil {
				return nil, err
			}
		}
	}
	return walker.files, nil
}

// listCandidatePaths returns path and, if it is relative, its resolution against each directory of the scope.
func (s *Scope) listCandidatePaths(path string) []string {
	candidates := []string{path}
	if relativePath := s.workspace.mapper.convertToServerPath(path); !filepath.IsAbs(relativePath) {
		for _, resolved := range s.getTargets() {
			if resolved.mode.IsDir() {
				candidates = append(candidates, s.workspace.mapper.formatAbsolute(filepath.Join(resolved.path, relativePath)))
			}
		}
	}
	return candidates
}

// Read returns one file of the scope. Its error does not reveal whether a path outside the scope exists.
func (s *Scope) Read(ctx context.Context, path string) (File, error) {
	list, err := s.getFileList(ctx)
	if err != nil {
		return File{}, err
	}
	for _, candidate := range s.listCandidatePaths(path) {
		resolved, err := s.workspace.findLocation(candidate)
		if err != nil {
			continue
		}
		if i, isListed := list.indexByPath[makePathKey(resolved.path)]; isListed {
			file, err := s.workspace.readFile(list.files[i])
			if err != nil {
				return File{}, fmt.Errorf("%s: %w", formatUnresolvedPath(path), err)
			}
			return file, nil
		}
		if _, err := newExplicitSource(resolved); err != nil && slices.ContainsFunc(s.getTargets(), func(t target) bool { return t.matchesFile(resolved.path) }) {
			return File{}, fmt.Errorf("%s: %w", formatUnresolvedPath(path), err)
		}
	}
	return File{}, fmt.Errorf("%s: %w", formatUnresolvedPath(path), errOutOfScope)
}

// selectFiles returns the files that match a directory or glob, or all files if path is empty.
func (s *Scope) selectFiles(ctx context.Context, path string) ([]source, error) {
	list, err := s.getFileList(ctx)
	if err != nil {
		return nil, err
	}
	if path == "" {
		return list.files, nil
	}
	for _, candidate := range s.listCandidatePaths(path) {
		if resolved, err := s.workspace.resolveTarget(candidate); err == nil {
			if files := lists.Filter(list.files, func(file source) bool { return resolved.matchesFile(file.path) }); len(files) > 0 {
				return files, nil
			}
		}
	}
	if hasGlobSyntax(path) {
		return nil, validateGlob(path)
	}
	return nil, fmt.Errorf("%s: %w", formatUnresolvedPath(path), errOutOfScope)
}

// List returns the sorted files that match a directory or glob, or all files if path is empty. It does not read them.
func (s *Scope) List(ctx context.Context, path string) ([]Entry, error) {
	files, err := s.selectFiles(ctx, path)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(files))
	err = parallel.ForEach(ctx, len(files), func(i int) error {
		file := files[i]
		if file.object != nil {
			entries[i] = Entry{s.workspace.DisplayPath(file.path), file.path, file.object.size, file.object.computeVersionTime()}
		} else if info, err := os.Lstat(file.path); err == nil { // the file may have been deleted after the traversal
			entries[i] = Entry{s.workspace.DisplayPath(file.path), file.path, info.Size(), info.ModTime()}
		}
		return nil
	})
	return slices.DeleteFunc(entries, func(entry Entry) bool { return entry.AbsolutePath == "" }), err
}

// ReadSource returns the decoded text of entry. The text is not redacted, so it must not be sent.
func (s *Scope) ReadSource(entry Entry) ([]byte, error) {
	file, err := s.findSource(entry)
	if err != nil {
		return nil, err
	}
	content, err := s.workspace.readContent(file)
	return []byte(content.Text), err
}

// ReadUnredacted is like [Scope.ReadSource], and also classifies the file.
func (s *Scope) ReadUnredacted(entry Entry) (string, Class, error) {
	file, err := s.findSource(entry)
	if err != nil {
		return "", "", err
	}
	content, err := s.workspace.readContent(file)
	return content.Text, file.newUnredactedFile(content).Class, err
}

// ReadEntry returns the redacted file of entry.
func (s *Scope) ReadEntry(entry Entry) (File, error) {
	file, err := s.findSource(entry)
	if err != nil {
		return File{}, err
	}
	return s.workspace.readFile(file)
}

func (s *Scope) findSource(entry Entry) (source, error) {
	list, err := s.getFileList(context.Background()) // List has cached it
	if err != nil {
		return source{}, err
	}
	i, isListed := list.indexByPath[makePathKey(entry.AbsolutePath)]
	if !isListed {
		return source{}, errOutOfScope
	}
	return list.files[i], nil
}

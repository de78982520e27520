package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// ErrNotFound is wrapped by the error for a path that does not exist.
var ErrNotFound = errors.New("not found")

// A location is an existing file or directory that the access policy allows.
type location struct {
	path          string // absolute, with symbolic links resolved
	specifiedPath string // absolute, as the caller specified it
	mode          fs.FileMode
	object        *storedObject // set for a file in a snapshot
}

// makeAbsolute converts a caller's path to a clean, absolute path on the server. It does not access that path.
func (w *Workspace) makeAbsolute(path string) (string, error) {
	switch {
	case w.policy.deniesAll():
		return "", errNoAccess
	case strings.TrimSpace(path) == "":
		return "", errors.New("the path is empty; specify a file, a directory or a glob")
	case len(path) > maxPathBytes:
		return "", fmt.Errorf("a path has at most %d bytes; send text in attachments", maxPathBytes)
	}
	path = w.mapper.convertToServerPath(path)
	switch {
	case strings.HasPrefix(path, `\\`) && runtime.GOOS == "windows" && !w.mapper.isKnownShare(path):
		// Any access to a share sends the user's credentials to its host.
		return "", errors.New("on a network share; add its directory to EX_WORKSPACE_ROOTS")
	case filepath.IsAbs(path):
		return filepath.Clean(path), nil
	case isWindowsPath(path):
		return "", errors.New(`a Windows path on a server that does not run Windows; map it with EX_PATH_MAP, such as C:\=/mnt/c`)
	case w.getProject() == "":
		return "", errNoProject
	}
	return filepath.Join(w.getProject(), path), nil
}

// ResolvePath returns the absolute path of an allowed file or directory, with symbolic
// links resolved. If the error wraps [ErrNotFound], the path is allowed, and is returned too.
func (w *Workspace) ResolvePath(path string) (string, error) {
	resolved, err := w.findLocation(path)
	if errors.Is(err, ErrNotFound) {
		absolutePath, _ := w.makeAbsolute(path) // it succeeded in findLocation
		return resolveSymlinks(absolutePath), err
	}
	return resolved.path, err
}

func (w *Workspace) findLocation(path string) (location, error) {
	absolutePath, err := w.makeAbsolute(path)
	if err != nil {
		return location{}, err
	}
	return w.resolveLocation(absolutePath)
}

// resolveLocation also accepts a path that differs from an existing one only in
// Unicode representation. If letter case differs too, the error suggests the existing path.
func (w *Workspace) resolveLocation(absolutePath string) (location, error) {
	resolved, err := w.resolveExactLocation(absolutePath)
	if !errors.Is(err, ErrNotFound) {
		return resolved, err
	}
	similarPath, isEquivalent := w.nameIndex.findSimilarPath(absolutePath)
	if similarPath == "" {
		return location{}, err
	}
	similar, similarErr := w.resolveExactLocation(similarPath)
	switch {
	case similarErr != nil:
		return location{}, err
	case isEquivalent:
		return similar, nil
	}
	return location{}, fmt.Errorf("%w; did you mean %s?", ErrNotFound, w.DisplayPath(similarPath)) //nolint:revive,staticcheck // a question
}

func (w *Workspace) resolveExactLocation(absolutePath string) (location, error) {
	if len(w.snapshots) == 0 {
		return w.resolveOnDisk(absolutePath)
	}
	isInSnapshot := false
	// The unresolved path has priority, because the work tree can contain a link that the snapshot does not.
	for _, path := range [...]string{absolutePath, resolveSymlinks(absolutePath)} {
		snapshot := w.findSnapshot(path)
		if snapshot == nil {
			continue
		}
		isInSnapshot = true
		if err := w.CheckAccess(path); err != nil {
			return location{}, err
		}
		if resolved, isFound, err := snapshot.findLocation(path); isFound || err != nil {
			resolved.specifiedPath = absolutePath
			return resolved, err
		}
	}
	if !w.hasFallback && isInSnapshot {
		return location{}, fmt.Errorf("%w in the revision", ErrNotFound)
	}
	return w.resolveOnDisk(absolutePath)
}

// resolveOnDisk follows symbolic links and applies the access policy to the result.
// Access errors have priority, so that an error does not reveal whether a denied path exists.
func (w *Workspace) resolveOnDisk(absolutePath string) (location, error) {
	resolvedPath, err := filepath.EvalSymlinks(absolutePath)
	if err != nil {
		prefix, remainder := splitExistingPrefix(absolutePath)
		if accessErr := w.CheckAccess(filepath.Join(prefix, remainder)); accessErr != nil {
			return location{}, accessErr
		}
		nextName, _, _ := strings.Cut(remainder, separator)
		if _, readlinkErr := os.Readlink(filepath.Join(prefix, nextName)); readlinkErr == nil {
			if w.policy.hasRoots {
				return location{}, ErrOutsideRoots
			}
			return location{}, errors.New("a symbolic link that is dangling or loops; specify its target")
		}
		return location{}, w.convertFileError(err)
	}
	if err := w.CheckAccess(resolvedPath); err != nil {
		return location{}, err
	}
	info, err := os.Lstat(resolvedPath)
	if err != nil {
		return location{}, w.convertFileError(err)
	}
	return location{path: resolvedPath, specifiedPath: absolutePath, mode: info.Mode()}, nil
}

// convertFileError returns an error for the caller that omits the server's path in err.
func (w *Workspace) convertFileError(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		if project, _ := w.ProjectDirectory(); project != "" {
			return fmt.Errorf("%w; check the path (a relative path is resolved against %s)", ErrNotFound, project)
		}
		return fmt.Errorf("%w; check the path", ErrNotFound)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot be read (%w); check the path and its permissions", err)
}

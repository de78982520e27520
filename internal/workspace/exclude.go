package workspace

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ReasonExcluded is the reason of a [Skip] whose Excluded field is true.
const ReasonExcluded = "matches an exclude glob"

const maxExclusionCount = 1000

// An exclusion is one exclude glob.
type exclusion struct {
	directory   string // absolute; glob is relative to it
	glob        string
	matchesName bool // glob has no slash, so it matches a name at any depth
}

// WithExclusions returns a copy of w that also skips the files that match globs, even
// if a caller specifies them. Relative globs are resolved against directory, or the
// project if directory is empty. A glob with no slash matches a name at any depth,
// and a glob that matches a directory excludes its contents.
func (w *Workspace) WithExclusions(directory string, globs []string) (*Workspace, error) {
	if len(globs) > maxExclusionCount {
		return nil, fmt.Errorf("exclude has %d globs, and the limit is %d", len(globs), maxExclusionCount)
	}
	view := *w
	view.exclusions = slices.Clip(w.exclusions)
	base := w.getProject()
	if directory != "" {
		absolutePath, err := w.makeAbsolute(directory)
		if err != nil {
			return nil, fmt.Errorf("exclude directory %.200q: %w", directory, err)
		}
		base = resolveSymlinks(absolutePath)
	}
	for _, glob := range globs {
		parsed, err := parseExclusion(base, filepath.ToSlash(w.mapper.convertToServerPath(glob)))
		if err != nil {
			return nil, fmt.Errorf("exclude %.200q: %w", glob, err)
		}
		view.exclusions = append(view.exclusions, parsed)
	}
	return &view, nil
}

func parseExclusion(directory, glob string) (exclusion, error) {
	if glob = strings.TrimRight(glob, "/"); strings.TrimSpace(glob) == "" || glob[0] == '!' || len(glob) > maxPathBytes {
		return exclusion{}, fmt.Errorf("a glob must have 1 to %d bytes, and must not be negated with a leading \"!\"", maxPathBytes)
	}
	if err := validateGlob(glob); err != nil {
		return exclusion{}, err
	}
	if !strings.Contains(glob, "/") && glob != "." && glob != ".." {
		return exclusion{directory, glob, true}, nil
	}
	prefix, glob := doublestar.SplitPattern(path.Clean(glob))
	if !filepath.IsAbs(prefix) {
		prefix = filepath.Join(directory, prefix)
	}
	return exclusion{directory: resolveSymlinks(prefix), glob: glob}, nil
}

// IsExcluded reports whether the file at absolutePath matches a glob of [Workspace.WithExclusions].
func (w *Workspace) IsExcluded(absolutePath string) bool {
	return slices.ContainsFunc(w.exclusions, func(e exclusion) bool { return e.matchesFile(absolutePath) })
}

// IsPatchPathExcluded is like [Workspace.IsExcluded] for the relative path of a file in a
// patch. A patch has no known directory, so its paths are resolved against the project.
func (w *Workspace) IsPatchPathExcluded(relativePath string) bool {
	return len(w.exclusions) > 0 && w.IsExcluded(resolveSymlinks(filepath.Join(w.getProject(), relativePath)))
}

func (e exclusion) matchesFile(absolutePath string) bool {
	relativePath, isInside := makeRelative(e.directory, absolutePath)
	if !isInside {
		return e.matchesName && e.matchesPath(filepath.Base(absolutePath))
	}
	for candidate := filepath.ToSlash(relativePath); ; candidate = path.Dir(candidate) {
		if candidate == "." {
			return e.glob == "."
		}
		if e.matchesPath(candidate) || e.matchesName && e.matchesPath(path.Base(candidate)) {
			return true
		}
	}
}

// matchesPath also compares literally, for a name such as [id].tsx.
func (e exclusion) matchesPath(candidate string) bool {
	return candidate == e.glob || doublestar.MatchUnvalidated(makePathKey(e.glob), makePathKey(candidate))
}

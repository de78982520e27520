package workspace

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A target is a resolved path argument: a file, a directory, or a directory and a glob.
type target struct {
	location
	glob string // slash-separated, relative to the directory
	// lineRanges is the suffix of a file argument such as a.go:100-200.
	lineRanges string
}

// resolveTarget treats a component as a glob only if it does not exist, so
// app/[id]/page.tsx is a file and app/[id]/*.tsx matches in one directory.
func (w *Workspace) resolveTarget(path string) (target, error) {
	absolutePath, err := w.makeAbsolute(path)
	if err != nil {
		return target{}, err
	}
	resolved, err := w.resolveLocation(absolutePath)
	if filePath, lineRanges := cutLineRanges(path); err != nil && lineRanges != "" {
		file, err := w.resolveTarget(filePath)
		if err == nil && (file.mode.IsDir() || file.lineRanges != "") {
			return target{}, errors.New("a line range applies to one file, as in a.go:100-200")
		}
		file.lineRanges = lineRanges
		return file, err
	}
	if err == nil || !hasGlobSyntax(path) {
		return target{location: resolved}, err
	}
	for directory := filepath.Dir(absolutePath); ; directory = filepath.Dir(directory) {
		base, directoryErr := w.resolveLocation(directory)
		glob := makeGitPath(directory, absolutePath)
		switch {
		case directoryErr == nil && (!base.mode.IsDir() || !hasGlobSyntax(glob)):
			return target{}, err
		case directoryErr == nil:
			return target{location: base, glob: glob}, validateGlob(glob)
		case !hasGlobSyntax(directory):
			return target{}, directoryErr
		}
	}
}

func hasGlobSyntax(path string) bool { return strings.ContainsAny(path, "*?[{") }

// validateGlob rejects a malformed glob, and one that can take exponential time to match.
func validateGlob(glob string) error {
	const maxGroupCount = 4
	if strings.Count(glob, "{") > maxGroupCount || strings.Count(glob, "**") > maxGroupCount {
		return fmt.Errorf("a glob has at most %d of each of ** and {}; use several globs", maxGroupCount)
	}
	if !doublestar.ValidatePattern(glob) {
		return errors.New("neither a file nor a valid glob; close each [ and {")
	}
	return nil
}

// matchesFile reports whether t includes the file at absolutePath.
func (t target) matchesFile(absolutePath string) bool {
	relativePath, isInside := makeRelative(t.path, absolutePath)
	return isInside && (t.glob == "" || doublestar.MatchUnvalidated(t.glob, filepath.ToSlash(relativePath)))
}

// canMatchInDirectory reports whether directory can contain a file that t includes.
func (t target) canMatchInDirectory(directory string) bool {
	if t.glob == "" {
		return true
	}
	patterns := strings.Split(t.glob, "/")
	for i, name := range strings.Split(makeGitPath(t.path, directory), "/") {
		// A component is invalid alone if it is part of a {} group that contains a slash.
		if strings.Contains(patterns[i], "**") || !doublestar.ValidatePattern(patterns[i]) {
			return true
		}
		if i == len(patterns)-1 || !doublestar.MatchUnvalidated(patterns[i], name) {
			return false
		}
	}
	return true
}

package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
)

const separator = string(filepath.Separator)

// makeRelative returns absolutePath relative to directory, if it is directory or a
// descendant. A difference in letter case is ignored if the file system ignores it.
func makeRelative(directory, absolutePath string) (relativePath string, isInside bool) {
	length := len(strings.TrimSuffix(directory, separator))
	if directory == "" || absolutePath == "" || len(absolutePath) < length || len(absolutePath) > length && absolutePath[length] != filepath.Separator {
		return "", false
	}
	if prefix := absolutePath[:length]; prefix != directory[:length] && (!strings.EqualFold(prefix, directory[:length]) || !isSameFile(prefix, directory)) {
		return "", false
	}
	if len(absolutePath) <= length+1 {
		return ".", true
	}
	return absolutePath[length+1:], true
}

// makeGitPath is like makeRelative, and returns a slash-separated path.
func makeGitPath(root, absolutePath string) string {
	relativePath, _ := makeRelative(root, absolutePath)
	return filepath.ToSlash(relativePath)
}

func containsPath(directory, absolutePath string) bool {
	_, isInside := makeRelative(directory, absolutePath)
	return isInside
}

func isSameFile(pathA, pathB string) bool {
	infoA, errA := os.Stat(pathA)
	infoB, errB := os.Stat(pathB)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func isDirectory(absolutePath string) bool {
	info, err := os.Stat(absolutePath)
	return err == nil && info.IsDir()
}

// splitExistingPrefix returns the longest prefix of absolutePath that exists, with
// symbolic links resolved, and the remainder.
func splitExistingPrefix(absolutePath string) (prefix, remainder string) {
	for directory := absolutePath; ; directory = filepath.Dir(directory) {
		if prefix, err := filepath.EvalSymlinks(directory); err == nil {
			remainder, _ = makeRelative(directory, absolutePath)
			return prefix, remainder
		}
		if filepath.Dir(directory) == directory {
			return absolutePath, "."
		}
	}
}

// resolveSymlinks resolves the symbolic links in path, which need not exist.
func resolveSymlinks(path string) string {
	absolutePath, err := filepath.Abs(path)
	if path == "" || err != nil {
		return ""
	}
	return filepath.Join(splitExistingPrefix(absolutePath))
}

// makePathKey returns one map key for all spellings of path that the file system treats as equal.
func makePathKey(path string) string {
	if git.IsCaseInsensitive {
		return strings.ToLower(norm.NFC.String(path))
	}
	return path
}

// QuotePath returns path, quoted if it contains control characters or invalid UTF-8.
func QuotePath(path string) string {
	if utf8.ValidString(path) && !strings.ContainsFunc(path, unicode.IsControl) {
		return path
	}
	return strconv.Quote(path)
}

// formatUnresolvedPath formats a caller's path for an error message.
func formatUnresolvedPath(path string) string {
	if len(path) > maxPathBytes {
		path = fmt.Sprintf("%.100s...", path)
	}
	return QuotePath(path)
}

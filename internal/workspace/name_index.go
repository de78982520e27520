package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// A nameIndex finds directory entries by their normalized, lower-case names. It
// reads each directory once, and is safe for concurrent use.
type nameIndex struct {
	mutex            sync.Mutex
	namesByDirectory map[string]map[string][]string
}

// normalizeName maps characters that are displayed alike to one form, such as
// the U+202F in the names of macOS screenshots to a space.
func normalizeName(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Cf, r): // zero-width and direction marks
			return -1
		case r == '‘' || r == '’':
			return '\''
		case r == '“' || r == '”':
			return '"'
		case unicode.Is(unicode.Pd, r):
			return '-'
		}
		return r
	}, norm.NFKC.String(name))
}

// findSimilarPath returns an existing path that differs from absolutePath only in Unicode
// representation or letter case, or "". isEquivalent is true if the match is unique and has the same case.
func (n *nameIndex) findSimilarPath(absolutePath string) (similarPath string, isEquivalent bool) {
	similarPath, remainder := splitExistingPrefix(absolutePath)
	isEquivalent = true
	for name := range strings.SplitSeq(remainder, separator) {
		normalized := normalizeName(name)
		candidates := n.listNames(similarPath)[strings.ToLower(normalized)]
		equivalents := lists.Filter(candidates, func(candidate string) bool { return normalizeName(candidate) == normalized })
		switch {
		case len(candidates) == 0:
			return "", false
		case slices.Contains(candidates, name):
		case len(equivalents) == 1:
			name = equivalents[0]
		default:
			name, isEquivalent = candidates[0], false
		}
		similarPath = filepath.Join(similarPath, name)
	}
	return similarPath, isEquivalent
}

func (n *nameIndex) listNames(directory string) map[string][]string {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if names, isCached := n.namesByDirectory[directory]; isCached {
		return names
	}
	names := map[string][]string{}
	entries, _ := os.ReadDir(directory) // an unreadable directory has no candidates
	for _, entry := range entries {
		key := strings.ToLower(normalizeName(entry.Name()))
		names[key] = append(names[key], entry.Name())
	}
	if n.namesByDirectory == nil {
		n.namesByDirectory = map[string]map[string][]string{}
	}
	n.namesByDirectory[directory] = names
	return names
}

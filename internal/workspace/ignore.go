package workspace

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
)

// ignoreRules determines which paths under root git ignores. It uses git's file
// list, or parsed patterns if there is no repository or git fails.
type ignoreRules struct {
	root string
	// isTracked has a key for each path that git listed and for each of its ancestors.
	isTracked map[string]bool
	isSparse  bool // some tracked files are not checked out
	patterns  []gitignore.Pattern
}

// loadIgnoreRules returns the rules for a traversal of directory.
func loadIgnoreRules(ctx context.Context, w *Workspace, directory string) ignoreRules {
	root := w.FindWorkTree(directory)
	switch {
	case root != "":
		if rules, err := listUnignoredPaths(ctx, root, directory); err == nil {
			return rules
		}
	case containsPath(w.getProject(), directory):
		root = w.getProject()
	default:
		root = directory
	}
	rules := ignoreRules{root: root}.addPatternFile(w, root, filepath.Join(".git", "info", "exclude"))
	ancestor := root
	for _, name := range rules.splitPath(directory) {
		rules = rules.addPatternFile(w, ancestor, ".gitignore")
		ancestor = filepath.Join(ancestor, name)
	}
	return rules
}

func listUnignoredPaths(ctx context.Context, root, directory string) (ignoreRules, error) {
	pathspec := git.FormatPathspec(makeGitPath(root, directory))
	records, err := git.Repository{Root: root}.ReadRecords(ctx, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", "--", pathspec)
	rules := ignoreRules{root: root, isTracked: make(map[string]bool, len(records))}
	for _, record := range records {
		statusTag, name, _ := strings.Cut(record, " ")
		if statusTag == "S" && !rules.isSparse {
			_, statErr := os.Lstat(filepath.Join(root, name))
			rules.isSparse = statErr != nil
		}
		isTracked := statusTag != "?"
		for key := makePathKey(strings.TrimSuffix(name, "/")); ; key = path.Dir(key) {
			if wasTracked, isListed := rules.isTracked[key]; isListed && (wasTracked || !isTracked) {
				break
			}
			rules.isTracked[key] = isTracked
		}
	}
	return rules, err
}

func (r ignoreRules) isFromGit() bool { return r.isTracked != nil }

// addPatternFile returns r with the patterns of the file name in directory, unless r is from git.
func (r ignoreRules) addPatternFile(w *Workspace, directory, name string) ignoreRules {
	if r.isFromGit() {
		return r
	}
	content, err := w.readContent(source{boundary: directory, path: filepath.Join(directory, name)})
	if err != nil {
		return r
	}
	r.patterns = slices.Clip(r.patterns)
	for line := range strings.SplitSeq(content.Text, "\n") {
		if strings.TrimSpace(line) != "" && line[0] != '#' {
			// The library uses the syntax of filepath.Match for a negated character class.
			r.patterns = append(r.patterns, gitignore.ParsePattern(strings.ReplaceAll(line, "[!", "[^"), r.splitPath(directory)))
		}
	}
	return r
}

func (r ignoreRules) splitPath(absolutePath string) []string {
	if relativePath, _ := makeRelative(r.root, absolutePath); relativePath != "." {
		return strings.Split(relativePath, separator)
	}
	return nil
}

func (r ignoreRules) isIgnored(absolutePath string, isDirectory bool) bool {
	if r.isFromGit() {
		_, isListed := r.isTracked[makePathKey(makeGitPath(r.root, absolutePath))]
		return !isListed
	}
	return len(r.patterns) > 0 && gitignore.NewMatcher(r.patterns).Match(r.splitPath(absolutePath), isDirectory)
}

func (r ignoreRules) hasTrackedFiles(directory string) bool {
	return r.isTracked[makePathKey(makeGitPath(r.root, directory))]
}

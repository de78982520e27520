package golang

import (
	"path"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
)

// layout maps import paths to directories, as the go command does.
type layout struct {
	directories map[string][]string // by import path
	importPaths map[string]string   // by directory
	moduleless  map[string][]string // the directories under no go.mod, by their last element
}

func newLayout(files *source.Set) *layout {
	result := &layout{map[string][]string{}, map[string]string{}, map[string][]string{}}
	modules := files.ReadManifestValues("go.mod", "module")
	for _, file := range files.ListFamily("Go") {
		directory := file.Directory
		if _, isMapped := result.importPaths[directory]; isMapped {
			continue
		}
		root := directory
		for modules[root] == "" && root != path.Dir(root) {
			root = path.Dir(root)
		}
		if modules[root] == "" {
			result.importPaths[directory] = directory
			result.moduleless[path.Base(directory)] = append(result.moduleless[path.Base(directory)], directory)
			continue
		}
		importPath := strings.TrimPrefix(path.Join(modules[root], directory[len(root):]), "std/")
		if _, vendored, ok := strings.Cut(directory[len(root):], "/vendor/"); ok {
			importPath = vendored
		}
		result.importPaths[directory] = importPath
		result.directories[importPath] = append(result.directories[importPath], directory)
	}
	return result
}

// GetImportPath returns the path by which the package in directory is imported.
func (r *Resolver) GetImportPath(directory string) string {
	return r.getLayout().importPaths[directory]
}

const standardRoots = `archive bufio bytes cmp compress container context crypto database debug embed encoding errors expvar flag fmt
	go hash html image index io iter log maps math mime net os path plugin reflect regexp runtime slices sort strconv
	strings sync syscall testing text time unicode unique unsafe uuid weak`

// findDirectory returns the directory of importPath, or "" if it is outside the tree.
// Without a go.mod, that is the directory with the longest common path suffix.
func (l *layout) findDirectory(importingDirectory, importPath string) string {
	if directories := l.directories[importPath]; len(directories) > 0 {
		return slices.MaxFunc(directories, func(a, b string) int {
			return source.CountSharedElements(a, importingDirectory) - source.CountSharedElements(b, importingDirectory)
		})
	}
	expected := strings.Split(importPath, "/")
	isStandard := source.ContainsWord(standardRoots, expected[0])
	if isStandard && len(expected) == 1 {
		expected = []string{"src", expected[0]}
	}
	best, bestLength := "", 0
	for _, directory := range l.moduleless[path.Base(importPath)] {
		actual, length := strings.Split(directory, "/"), 0
		for length < min(len(expected), len(actual)) && expected[len(expected)-1-length] == actual[len(actual)-1-length] {
			length++
		}
		// The unmatched prefix must be the module's root, which also contains the importing file.
		root := strings.Join(actual[:len(actual)-length], "/") + "/"
		if length > bestLength && (length == len(expected) || !isStandard && strings.HasPrefix(importingDirectory+"/", root)) {
			best, bestLength = directory, length
		}
	}
	return best
}

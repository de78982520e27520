package ranking

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// The weights of files that are not production source code.
const (
	auxiliaryWeight = 0.33
	// requestedWeight applies if the query mentions the kind of file.
	requestedWeight = 0.9
)

var (
	sourceExtensions = strings.Fields(`.go .py .pyx .js .jsx .mjs .cjs .ts .tsx .mts .vue .svelte .rs .java .kt .scala .groovy .c .h .cc .cpp .cxx .hh .hpp
		.cu .cs .fs .m .mm .swift .rb .php .lua .dart .ex .exs .erl .hs .ml .clj .zig .nim .jl .r .pl .pm .sh .ps1 .sql .sol .tf .proto`)
	proseExtensions      = strings.Fields(".md .mdx .rst .txt .adoc .org .tex")
	testDirectories      = strings.Fields("test tests testing __tests__ __test__ __mocks__ spec specs testdata fixtures unittests e2e testsuite")
	auxiliaryDirectories = strings.Fields("example examples samples bench benches benchmarks doc docs vendor third_party deps")
)

// weighPath returns the factor for the scores of a file, given its path within the corpus.
func weighPath(q *query, relativePath string) float64 {
	directory, name := path.Split(relativePath)
	extension := strings.ToLower(path.Ext(name))
	isInDirectory := func(names []string) bool {
		return slices.ContainsFunc(strings.Split(strings.ToLower(directory), "/"), func(component string) bool { return slices.Contains(names, component) })
	}
	var keywords string
	switch {
	case isInDirectory(testDirectories) || hasTestName(strings.TrimSuffix(name, path.Ext(name))):
		keywords = "test spec fixture"
	case slices.Contains(proseExtensions, extension):
		keywords = "doc documentation documented readme changelog manual guide"
	case !slices.Contains(sourceExtensions, extension):
		keywords = "yaml yml json toml xml css html makefile dockerfile workflow ci"
	case isInDirectory(auxiliaryDirectories):
		keywords = "example sample benchmark vendor"
	default:
		return 1
	}
	if q.containsAnyWord(keywords) {
		return requestedWeight
	}
	return auxiliaryWeight
}

func hasTestName(stem string) bool {
	suffixes := []string{"_test", ".test", "_spec", ".spec", "Test", "Tests", "_unittest"}
	return strings.HasPrefix(stem, "test_") || slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(stem, suffix) })
}

// listRelativePaths returns the paths of files without the directory that they share.
func listRelativePaths(files []File) []string {
	paths := make([]string, len(files))
	if len(files) == 0 {
		return paths
	}
	prefix, _ := path.Split(files[0].Path)
	for _, file := range files {
		for !strings.HasPrefix(file.Path, prefix) {
			prefix, _ = path.Split(strings.TrimSuffix(prefix, "/"))
		}
	}
	for i, file := range files {
		paths[i] = file.Path[len(prefix):]
	}
	return paths
}

// locationPattern matches a path with an optional line number, as in a.go:12, `"a.py", line 12` and a.ts(12,3).
// Its first group is the package of a Java frame, as in `at a.b.Class.method(Class.java:12)`.
var locationPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:((?:[a-z_]\w*\.)+)[A-Z][\w$]*\.[\w$<>]+\()?([\w./\\@+\[\]-]*\w\.[A-Za-z]\w*)(?:(?::|\(|#L|"?,? line |:line )(\d+))?`)
})

// findMentionedFiles returns, by file index, the line numbers that text gives for each file that it mentions.
// A path may have another machine's prefix, so the files that share its longest suffix match.
func findMentionedFiles(text string, files []File, relativePaths []string) map[int][]int {
	const maxAmbiguousFiles = 4
	indexesByName := map[string][]int{}
	for i, file := range files {
		indexesByName[path.Base(file.Path)] = append(indexesByName[path.Base(file.Path)], i)
	}
	linesByFile := map[int][]int{}
	for _, groups := range locationPattern().FindAllStringSubmatch(text, maxQueryTerms) {
		mention := path.Clean(strings.ReplaceAll(groups[1], ".", "/") + strings.ReplaceAll(strings.TrimLeft(groups[2], "["), `\`, "/"))
		var best []int
		bestCount := 1
		for _, i := range indexesByName[path.Base(mention)] {
			count := countSharedComponents(mention, files[i].Path)
			// If only the name is shared, and both have a directory, the frame is that of a library.
			if count < bestCount || count == 1 && strings.Contains(mention, "/") && strings.Contains(relativePaths[i], "/") {
				continue
			}
			if count > bestCount {
				best, bestCount = nil, count
			}
			best = append(best, i)
		}
		if len(best) > maxAmbiguousFiles { // a path that is complete is not ambiguous
			best = slices.DeleteFunc(best, func(i int) bool { return !strings.HasSuffix("/"+mention, "/"+relativePaths[i]) })
		}
		line, _ := strconv.Atoi(cmp.Or(groups[3], "0")) // a number that is out of range matches no line
		for _, i := range best {
			linesByFile[i] = append(linesByFile[i], line)
		}
	}
	return linesByFile
}

// countSharedComponents returns the number of trailing components that two paths have in common.
func countSharedComponents(a, b string) (count int) {
	for a != "" && b != "" {
		directoryA, nameA := path.Split(a)
		directoryB, nameB := path.Split(b)
		if nameA != nameB {
			break
		}
		a, b, count = strings.TrimSuffix(directoryA, "/"), strings.TrimSuffix(directoryB, "/"), count+1
	}
	return count
}

// Package imports finds the file that an import path refers to, by the rules of the importing file's language.
package imports

import (
	"path"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// Resolver caches the manifests and import paths of one tree. It is not safe for concurrent use.
type Resolver struct {
	files   *source.Set
	results map[importKey]*source.File
	byStem  map[string][]importName // by the last element of the path; built on demand
	node    *nodeResolver
	crates  map[string]*source.File // the root file of each Rust library, by crate name
}

type importKey struct{ importer, importPath string }

// importName is one of the paths by which a file can be imported.
type importName struct {
	path string
	file *source.File
}

// NewResolver returns a resolver for imports between files.
func NewResolver(files *source.Set) *Resolver {
	return &Resolver{files: files, results: map[importKey]*source.File{}}
}

// FindFile returns the file that importer imports as importPath, or nil if it is outside the tree.
func (r *Resolver) FindFile(importer *source.File, importPath string) *source.File {
	if importPath == "" {
		return importer
	}
	key := importKey{importer.Location, importPath}
	file, isCached := r.results[key]
	if !isCached {
		switch importer.Language.Family {
		case "JavaScript":
			file = r.findNodeModule(importer, importPath)
		case "Python":
			file = r.findPythonModule(importer, importPath)
		case "Rust":
			file = r.findRustModule(importer, importPath)
		case "C":
			file = r.findHeader(importer, importPath)
		default:
			file = selectNearest(importer, r.listMatches(importer, importPath))
		}
		r.results[key] = file
		r.files.DerivedSize += 150
	}
	return file
}

// listByStem returns the import names whose last element is stem.
func (r *Resolver) listByStem(stem string) []importName {
	if r.byStem == nil {
		r.byStem = map[string][]importName{}
		for _, file := range r.files.Files {
			if file.Format != source.FormatParsed {
				continue
			}
			paths := []string{file.Location, source.TrimExtension(file.Location)}
			if file.IsIndex() {
				paths = append(paths, file.Directory)
			}
			for _, importPath := range paths {
				r.byStem[path.Base(importPath)] = append(r.byStem[path.Base(importPath)], importName{importPath, file})
			}
			r.files.DerivedSize += 200
		}
	}
	return r.byStem[stem]
}

// listMatches applies the rule for a language without rules of its own: a path
// that starts with a dot is relative, and any other matches a suffix of a file's path.
func (r *Resolver) listMatches(importer *source.File, importPath string) []importName {
	isRelative, expected := strings.HasPrefix(importPath, "."), path.Join("/", importPath)
	if isRelative {
		expected = path.Join(importer.Directory, importPath)
	}
	return lists.Filter(r.listByStem(path.Base(expected)), func(name importName) bool {
		return name.file.Language.Family == importer.Language.Family && (name.path == expected || !isRelative && strings.HasSuffix(name.path, expected))
	})
}

// selectNearest returns the file of names that shares the longest path prefix with importer, or nil.
func selectNearest(importer *source.File, names []importName) *source.File {
	if len(names) == 0 {
		return nil
	}
	computeScore := func(name importName) int {
		return 1000*source.CountSharedElements(path.Dir(name.path), importer.Directory) - strings.Count(name.path, "/")
	}
	return slices.MaxFunc(names, func(a, b importName) int { return computeScore(a) - computeScore(b) }).file
}

// findWithSuffix returns the first file whose location is prefix followed by one of the space-separated suffixes.
func findWithSuffix(files *source.Set, prefix, suffixes string) *source.File {
	for suffix := range strings.FieldsSeq(suffixes) {
		if file := files.GetFile(prefix + suffix); file != nil {
			return file
		}
	}
	return nil
}

// findHeader searches the directory of importer first, as a C preprocessor does.
// The include path is unknown, so any other directory may be on it.
func (r *Resolver) findHeader(importer *source.File, importPath string) *source.File {
	if file := r.files.GetFile(path.Join(importer.Directory, importPath)); file != nil && file.Format == source.FormatParsed {
		return file
	}
	return selectNearest(importer, lists.Filter(r.listMatches(importer, importPath), func(name importName) bool { return name.path == name.file.Location }))
}

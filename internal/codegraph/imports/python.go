package imports

import (
	"path"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

const (
	// pythonSuffixes is in order of precedence: a package hides a module of the same name.
	pythonSuffixes = "/__init__.py .py /__init__.pyi .pyi .pyw"

	// pythonLibrary lists the standard modules whose names projects often reuse for their own files.
	pythonLibrary = `abc array ast asyncio base64 calendar cmd code collections copy csv dataclasses datetime decimal email enum
		functools glob hashlib html http inspect io json locale logging math operator os pathlib platform queue random re resource secrets
		select signal socket ssl statistics string struct subprocess sys tempfile threading time token types typing unittest uuid warnings xml`
)

// findPythonModule approximates sys.path: the directories above importer that are
// not packages come first, then any other directory that is not a package.
func (r *Resolver) findPythonModule(importer *source.File, importPath string) *source.File {
	if strings.HasPrefix(importPath, ".") {
		return findWithSuffix(r.files, path.Join(importer.Directory, importPath), pythonSuffixes)
	}
	for root := importer.Directory; ; root = path.Dir(root) {
		if !r.isPythonPackage(root) {
			for _, directory := range [...]string{root, path.Join(root, "src")} {
				if file := findWithSuffix(r.files, path.Join(directory, importPath), pythonSuffixes); file != nil && file != importer {
					return file
				}
			}
		}
		if root == path.Dir(root) {
			break
		}
	}
	if topLevel, _, _ := strings.Cut(importPath, "/"); source.ContainsWord(pythonLibrary, topLevel) {
		return nil
	}
	return selectNearest(importer, lists.Filter(r.listMatches(importer, importPath), func(name importName) bool {
		return !r.isPythonPackage(strings.TrimSuffix(name.path, "/"+importPath))
	}))
}

func (r *Resolver) isPythonPackage(directory string) bool {
	return findWithSuffix(r.files, directory, "/__init__.py /__init__.pyi") != nil
}

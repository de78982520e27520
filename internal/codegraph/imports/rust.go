package imports

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
)

// findRustModule resolves the declaration "mod name;", whose importPath is name
// after those of any enclosing inline modules, or the value of a path attribute.
func (r *Resolver) findRustModule(importer *source.File, importPath string) *source.File {
	if strings.HasSuffix(importPath, ".rs") {
		return r.files.GetFile(path.Join(importer.Directory, importPath))
	}
	if !importer.IsIndex() {
		if file := findWithSuffix(r.files, path.Join(source.TrimExtension(importer.Location), importPath), ".rs /mod.rs"); file != nil {
			return file
		}
	}
	// A crate root, such as tests/api.rs, has its modules beside it.
	return findWithSuffix(r.files, path.Join(importer.Directory, importPath), ".rs /mod.rs")
}

// FindParentModule returns the Rust file that declares file as a module, or nil for a crate root.
func (r *Resolver) FindParentModule(file *source.File) *source.File {
	directory := file.Directory
	switch path.Base(file.Location) {
	case "lib.rs", "main.rs", "build.rs":
		return nil
	case "mod.rs":
		directory = path.Dir(directory)
	}
	return findWithSuffix(r.files, directory, "/mod.rs /lib.rs /main.rs .rs")
}

// FindCrate returns the root file of the Rust library called name, or nil.
func (r *Resolver) FindCrate(name string) *source.File {
	if r.crates == nil {
		r.crates = map[string]*source.File{}
		names := r.files.ReadManifestValues("Cargo.toml", "name")
		for _, directory := range slices.Sorted(maps.Keys(names)) {
			if root := findWithSuffix(r.files, directory, "/src/lib.rs /lib.rs"); root != nil {
				r.crates[strings.ReplaceAll(names[directory], "-", "_")] = root
			}
		}
	}
	return r.crates[name]
}

package imports

import (
	"path"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

const (
	scriptSuffixes = ".ts .tsx .js .jsx .mts .cts .mjs .cjs .d.ts"
	// buildDirectories lists the usual names of compiler output directories, whose sources are in src.
	buildDirectories = "dist build lib out esm cjs es types"
)

// nodeResolver applies the rules of Node.js and TypeScript.
type nodeResolver struct {
	files          *source.Set
	packages       map[string]*packageManifest   // by directory
	packagesByName map[string][]*packageManifest // workspace packages
	configs        map[string]*compilerConfig    // by location
}

func (r *Resolver) findNodeModule(importer *source.File, importPath string) *source.File {
	if r.node == nil {
		r.node = newNodeResolver(r.files)
	}
	if strings.HasPrefix(importPath, ".") {
		return r.node.findPath(path.Join(importer.Directory, importPath))
	}
	if file := r.node.findMappedPath(importer, importPath); file != nil {
		return file
	}
	name, subpath := splitPackageName(importPath)
	if manifest := r.node.findPackage(importer, name); manifest != nil {
		return r.node.findExport(manifest, subpath)
	}
	// An alias such as @/util or @lib/util may be defined in a bundler's configuration, which is a program.
	alias, remainder, _ := strings.Cut(importPath, "/")
	if remainder == "" || !strings.ContainsAny(alias[:min(len(alias), 1)], "@~$") || r.node.isDependency(importer, name) {
		return nil
	}
	return selectNearest(importer, lists.Filter(r.listMatches(importer, path.Join(alias[1:], remainder)), func(match importName) bool { return match.file != importer }))
}

// splitPackageName splits "@scope/name/a" into "@scope/name" and "./a".
func splitPackageName(importPath string) (name, subpath string) {
	elements := strings.Split(importPath, "/")
	count := 1
	if strings.HasPrefix(importPath, "@") {
		count = min(2, len(elements))
	}
	name = strings.Join(elements[:count], "/")
	return name, "." + importPath[len(name):]
}

// findFile resolves location as a file, adding or replacing its extension.
func (n *nodeResolver) findFile(location string) *source.File {
	if file := n.files.GetFile(location); file != nil && file.Format == source.FormatParsed {
		return file
	}
	if source.ContainsWord(scriptSuffixes, path.Ext(location)) { // TypeScript imports x.ts as x.js
		location = source.TrimExtension(location)
	}
	return findWithSuffix(n.files, location, scriptSuffixes)
}

// findPath resolves location as a file, then as a directory.
func (n *nodeResolver) findPath(location string) *source.File {
	if file := n.findFile(location); file != nil {
		return file
	}
	if manifest := n.packages[location]; manifest != nil {
		if file := n.findTarget(manifest, manifest.listEntryPoints()); file != nil {
			return file
		}
	}
	return findWithSuffix(n.files, location+"/index", scriptSuffixes)
}

// findMappedPath applies the imports field of package.json, and paths and baseUrl of tsconfig.json.
func (n *nodeResolver) findMappedPath(importer *source.File, importPath string) *source.File {
	for directory := importer.Directory; ; directory = path.Dir(directory) {
		if manifest := n.packages[directory]; manifest != nil && strings.HasPrefix(importPath, "#") {
			if file := n.findTarget(manifest, matchPatterns(manifest.imports, importPath)); file != nil {
				return file
			}
		}
		for _, name := range [...]string{"tsconfig.json", "tsconfig.app.json", "tsconfig.base.json", "jsconfig.json"} {
			for _, location := range n.loadConfig(path.Join(directory, name)).listLocations(importPath) {
				if file := n.findPath(location); file != nil {
					return file
				}
			}
		}
		if directory == path.Dir(directory) {
			return nil
		}
	}
}

// findPackage returns the workspace package called name that is nearest to importer, or nil.
func (n *nodeResolver) findPackage(importer *source.File, name string) (nearest *packageManifest) {
	for _, manifest := range n.packagesByName[name] {
		if nearest == nil || source.CountSharedElements(manifest.directory, importer.Directory) > source.CountSharedElements(nearest.directory, importer.Directory) {
			nearest = manifest
		}
	}
	return nearest
}

func (n *nodeResolver) isDependency(importer *source.File, name string) bool {
	for directory := importer.Directory; ; directory = path.Dir(directory) {
		if manifest := n.packages[directory]; manifest != nil && manifest.hasDependency(name) {
			return true
		}
		if directory == path.Dir(directory) {
			return false
		}
	}
}

// findExport resolves subpath, such as "." or "./a", in a workspace package.
func (n *nodeResolver) findExport(manifest *packageManifest, subpath string) *source.File {
	targets := matchPatterns(manifest.exports, subpath)
	if subpath == "." {
		targets = append(targets, manifest.listEntryPoints()...)
	}
	return n.findTarget(manifest, append(targets, subpath, path.Join("src", subpath)))
}

// findTarget returns the first of targets that exists in a package. A path in a
// build directory is mapped to its source, because build output is rarely in the tree.
func (n *nodeResolver) findTarget(manifest *packageManifest, targets []string) *source.File {
	for _, target := range targets {
		var candidates []string
		for elements := strings.Split(path.Clean(target), "/"); len(elements) > 1 && source.ContainsWord(buildDirectories, elements[0]); {
			elements = elements[1:]
			candidates = append(candidates, path.Join("src", path.Join(elements...)))
		}
		for _, candidate := range append(candidates, target) {
			location := path.Join(manifest.directory, candidate)
			if file := n.findFile(location); file != nil {
				return file
			}
			if file := findWithSuffix(n.files, location+"/index", scriptSuffixes); file != nil {
				return file
			}
		}
	}
	return nil
}

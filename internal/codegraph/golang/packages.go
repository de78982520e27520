// Package golang resolves calls in Go code with go/types, without the go command.
package golang

import (
	"go/ast"
	"go/token"
	"go/types"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// Resolver caches the types of a tree's packages, computed from their
// declarations only, and the calls of the functions that it has checked.
type Resolver struct {
	files     *source.Set
	getLayout func() *layout

	mutex           sync.Mutex // held by the workers of checkFunctions while they use the maps
	variants        map[packageVariant]*checkedPackage
	byTypes         map[*types.Package]*checkedPackage
	importedFiles   map[string]*source.File   // by directory: a file of the package that an import yields
	standardStubs   map[string]*types.Package // by import path: see standardInterfaces
	resolutions     map[*source.Definition][]source.Resolution
	implementations map[implementationKey][]*source.Definition
}

// packageVariant is a package as one platform builds it, with or without its tests.
type packageVariant struct {
	unit         string
	platform     platform
	includeTests bool
}

type checkedPackage struct {
	types       *types.Package                   // nil while it is being checked
	definitions map[[2]string]*source.Definition // by owner and name
	methods     map[string][]concreteMethod
	members     []*source.File
}

// NewResolver returns a resolver for the Go files of files.
func NewResolver(files *source.Set) *Resolver {
	return &Resolver{
		files: files, getLayout: sync.OnceValue(func() *layout { return newLayout(files) }),
		variants: map[packageVariant]*checkedPackage{}, byTypes: map[*types.Package]*checkedPackage{},
		importedFiles: map[string]*source.File{}, standardStubs: map[string]*types.Package{},
		resolutions: map[*source.Definition][]source.Resolution{}, implementations: map[implementationKey][]*source.Definition{},
	}
}

// ClearCandidates releases the cached results that depend on a query's targets.
func (r *Resolver) ClearCandidates() { clear(r.implementations) }

func isTestFile(file *source.File) bool { return strings.HasSuffix(file.Location, "_test.go") }

// reportError records that type-checking file failed, which invalidates the cached results.
func (r *Resolver) reportError(file *source.File, err error) {
	r.files.Notes.AddAnalysisError(file, err.Error())
	r.files.IsInvalid = true
}

// checkPackage type-checks the declarations of the package that file belongs to.
func (r *Resolver) checkPackage(file *source.File, includeTests bool) *checkedPackage {
	variant := packageVariant{file.Go.Unit, selectPlatform(file.Go.Constraint), includeTests}
	if cached := r.variants[variant]; cached != nil {
		return cached
	}
	checked := &checkedPackage{definitions: map[[2]string]*source.Definition{}, methods: map[string][]concreteMethod{}}
	r.variants[variant] = checked
	members := lists.Filter(r.files.Load(r.listPlatformFiles(file.Directory, variant.platform, includeTests), source.SelectAll), func(member *source.File) bool {
		return member.Go.Unit == variant.unit && variant.platform.satisfiesConstraint(member.Go.Constraint)
	})
	trees := make([]*ast.File, len(members))
	r.files.RunConcurrently(len(members), func(index int) { trees[index] = parseDeclarations(members[index]) })
	if r.files.IsCancelled() {
		members, trees = nil, nil
	}
	for _, member := range members {
		for _, definition := range slices.Backward(member.Definitions) {
			checked.definitions[[2]string{definition.Owner, definition.Name}] = definition
		}
		r.files.DerivedSize += 700 * len(member.Definitions)
	}
	checked.members = members
	result := types.NewPackage(variant.unit, file.Package)
	if err := checkTypes(result, trees, r.loadImports(members, trees), nil); err != nil {
		r.reportError(file, err)
	}
	checked.types, r.byTypes[result] = result, checked
	return checked
}

// ListPackageFiles returns the Go files in directory.
func (r *Resolver) ListPackageFiles(directory string) []*source.File {
	return lists.Filter(r.files.ListDirectory(directory), func(file *source.File) bool { return file.Format == source.FormatGo })
}

// listPlatformFiles returns the Go files in directory whose names allow target.
func (r *Resolver) listPlatformFiles(directory string, target platform, includeTests bool) []*source.File {
	return lists.Filter(r.ListPackageFiles(directory), func(file *source.File) bool {
		return (includeTests || !isTestFile(file)) && target.satisfiesConstraint(parseConstraint(file.Location, nil))
	})
}

// findImportedFile returns a file of the package that importing directory yields, or nil.
func (r *Resolver) findImportedFile(directory string) *source.File {
	found, isCached := r.importedFiles[directory]
	if isCached {
		return found
	}
	target := getDefaultPlatform()
	files := r.listPlatformFiles(directory, target, false)
	if len(files) == 0 {
		files = lists.Filter(r.ListPackageFiles(directory), func(file *source.File) bool { return !isTestFile(file) })
	}
	files = lists.Filter(r.files.Load(files, source.SelectAll), func(file *source.File) bool { return !file.Go.IsStandalone && file.Package != "" })
	files = lists.FilterOrAll(files, func(file *source.File) bool { return file.Package != "main" })
	if files = lists.FilterOrAll(files, func(file *source.File) bool { return target.satisfiesConstraint(file.Go.Constraint) }); len(files) > 0 {
		found = files[0]
	}
	r.importedFiles[directory] = found
	return found
}

// loadImports returns the packages that trees, parsed from files, import. Only
// the used ones are loaded; the others, and those outside the tree, are stubs.
func (r *Resolver) loadImports(files []*source.File, trees []*ast.File) importer {
	packages := importer{"unsafe": types.Unsafe}
	for index, file := range files {
		selectors := listSelectors(trees[index])
		for _, imported := range file.Go.Imports {
			existing := packages[imported.Path]
			if existing != nil && !isStub(existing) {
				continue
			}
			if selectors[imported.Name] != nil || !imported.IsNameVerified || imported.Name == "." {
				if loaded := r.loadImport(file, imported.Path); loaded != nil {
					packages[imported.Path] = loaded
					continue
				}
			}
			if existing == nil {
				existing = r.newStub(imported.Path)
				packages[imported.Path] = existing
			}
			declareTypes(existing, selectors[imported.Name])
		}
	}
	return packages
}

func (r *Resolver) loadImport(importing *source.File, importPath string) *types.Package {
	directory := r.getLayout().findDirectory(importing.Directory, importPath)
	member := r.findImportedFile(directory)
	if member == nil || member.Go.Unit == importing.Go.Unit {
		return nil
	}
	return r.checkPackage(member, directory == importing.Directory && isTestFile(importing)).types
}

type importer map[string]*types.Package

func (i importer) Import(path string) (*types.Package, error) { return i[path], nil }

// checkTypes ignores type errors, because the code need not compile.
func checkTypes(result *types.Package, trees []*ast.File, imports importer, info *types.Info) error {
	defer result.MarkComplete()
	return source.RecoverPanic(func() error {
		config := &types.Config{Importer: imports, IgnoreFuncBodies: info == nil, DisableUnusedImportCheck: true, Error: func(error) {}}
		positions := token.NewFileSet() // go/types requires a file for every position
		positions.AddFile("", -1, math.MaxInt32-2)
		_ = types.NewChecker(config, positions, result, info).Files(trees)
		return nil
	})
}

// findDefinition returns the definition of a package-level object or a method, or nil.
func (r *Resolver) findDefinition(object types.Object) *source.Definition {
	checked := r.byTypes[object.Pkg()]
	if checked == nil {
		return nil
	}
	owner := ""
	if function, ok := object.(*types.Func); ok && function.Signature().Recv() != nil {
		owner = getTypeName(function.Origin().Signature().Recv().Type())
	} else if object.Parent() != checked.types.Scope() {
		return nil
	}
	return checked.definitions[[2]string{owner, object.Name()}]
}

// findReferenced is findDefinition, extended to the constants and variables that are not nodes of the graph.
func (r *Resolver) findReferenced(object types.Object) *source.Definition {
	checked, definition := r.byTypes[object.Pkg()], r.findDefinition(object)
	if definition != nil || checked == nil || object.Parent() != checked.types.Scope() {
		return definition
	}
	for _, file := range checked.members {
		if index := slices.IndexFunc(file.Go.Values, func(value source.GoValue) bool { return value.Name == object.Name() }); index >= 0 {
			line, endLine := int(file.Go.Values[index].Line), int(file.Go.Values[index].EndLine)
			return &source.Definition{File: file, Parent: file.Root, Kind: source.KindVariable, Name: object.Name(), Line: line, StartLine: line, EndLine: endLine}
		}
	}
	return nil
}

func getTypeName(t types.Type) string {
	switch t := t.(type) {
	case *types.Pointer:
		return getTypeName(t.Elem())
	case interface{ Obj() *types.TypeName }:
		return t.Obj().Name()
	}
	return "?"
}

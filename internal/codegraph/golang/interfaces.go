package golang

import (
	"go/token"
	"go/types"
	"reflect"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// concreteMethod is a method of a concrete type, declared or promoted from a field.
type concreteMethod struct {
	receiver   *types.Named
	definition *source.Definition
}

// findMethods returns the methods called name that are accessible from caller.
func (r *Resolver) findMethods(caller *source.File, name string, targets *source.Targets) []*source.Definition {
	var candidates []*source.Definition
	if targets != nil || token.IsExported(name) {
		candidates = r.files.FindCandidates(caller.Language.Family, name, targets)
	} else {
		candidates = r.files.FindTargets(r.ListPackageFiles(caller.Directory), name)
	}
	return lists.Filter(candidates, func(candidate *source.Definition) bool {
		return candidate.IsMethod() && (!isTestFile(candidate.File) || candidate.File.Directory == caller.Directory)
	})
}

// implementationKey identifies a cached result of findImplementations.
type implementationKey struct {
	directory string
	isTest    bool
	iface     *types.Interface
	name      string
	targets   *source.Targets
}

// findImplementations returns the methods that a call of the method name of iface may run.
func (r *Resolver) findImplementations(caller *source.File, iface *types.Interface, name string, targets *source.Targets) []*source.Definition {
	key := implementationKey{caller.Directory, isTestFile(caller), iface, name, targets}
	found, isCached := r.implementations[key]
	if isCached {
		return found
	}
	// The caller's package may complete the interface by embedding.
	packages := []*checkedPackage{r.checkPackage(caller, isTestFile(caller))}
	for _, method := range r.findMethods(caller, name, targets) {
		packages = append(packages, r.checkPackage(method.File, isTestFile(method.File)))
	}
	for _, checked := range lists.Distinct(packages) {
		for _, method := range r.listConcreteMethods(checked, name) {
			if implementsInterface(method.receiver, iface) {
				found = append(found, method.definition)
			}
		}
	}
	// Test doubles are last, so that truncation removes them first.
	slices.SortStableFunc(found, func(a, b *source.Definition) int {
		return lists.CompareTrueFirst(!isTestFile(a.File), !isTestFile(b.File))
	})
	found = source.DeduplicateNodes(found)
	r.implementations[key] = found
	return found
}

func (r *Resolver) listConcreteMethods(checked *checkedPackage, name string) []concreteMethod {
	methods, isCached := checked.methods[name]
	if isCached {
		return methods
	}
	scope := checked.types.Scope()
	for _, declared := range scope.Names() {
		object, isType := scope.Lookup(declared).(*types.TypeName)
		if !isType {
			continue
		}
		if named, ok := object.Type().(*types.Named); ok {
			if method := lookUpMethod(named, checked.types, name); method != nil && !types.IsInterface(method.Signature().Recv().Type()) {
				if definition := r.findDefinition(method); definition != nil {
					methods = append(methods, concreteMethod{named, definition})
				}
			}
		}
	}
	checked.methods[name] = methods
	return methods
}

func lookUpMethod(receiver types.Type, accessor *types.Package, name string) *types.Func {
	object, _, _ := types.LookupFieldOrMethod(receiver, true, accessor, name)
	if method, ok := object.(*types.Func); ok && method.Signature().Recv() != nil {
		return method
	}
	return nil
}

// implementsInterface is types.Implements, extended to accept type parameters,
// build variants of one package, and types from outside the tree.
func implementsInterface(named *types.Named, iface *types.Interface) bool {
	for expected := range iface.Methods() {
		if actual := lookUpMethod(named, expected.Pkg(), expected.Name()); actual == nil || !areCompatible(actual.Type(), expected.Type()) {
			return false
		}
	}
	return true
}

func isUnknownType(t types.Type) bool {
	_, isParameter := t.(*types.TypeParam)
	return isParameter || t == types.Typ[types.Invalid]
}

func areSameName(a, b *types.TypeName) bool {
	return a.Name() == b.Name() && a.Pkg() != nil && b.Pkg() != nil && (a.Pkg().Path() == b.Pkg().Path() || isStub(a.Pkg()) && isStub(b.Pkg()))
}

func areCompatible(a, b types.Type) bool {
	a, b = types.Unalias(a), types.Unalias(b)
	if isUnknownType(a) || isUnknownType(b) || types.Identical(a, b) {
		return true
	}
	switch a := a.(type) {
	case *types.Named:
		b, ok := b.(*types.Named)
		return ok && areSameName(a.Obj(), b.Obj())
	case *types.Signature:
		b, ok := b.(*types.Signature)
		return ok && a.Variadic() == b.Variadic() && areCompatible(a.Params(), b.Params()) && areCompatible(a.Results(), b.Results())
	case *types.Tuple:
		b, ok := b.(*types.Tuple)
		return ok && slices.EqualFunc(slices.Collect(a.Variables()), slices.Collect(b.Variables()),
			func(x, y *types.Var) bool { return areCompatible(x.Type(), y.Type()) })
	case interface{ Elem() types.Type }:
		b, ok := b.(interface{ Elem() types.Type })
		return ok && reflect.TypeOf(a) == reflect.TypeOf(b) && areCompatible(a.Elem(), b.Elem())
	}
	return false
}

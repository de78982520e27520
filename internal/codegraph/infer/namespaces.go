package infer

import (
	"math"
	"path"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// maxSearchFileCount is the number of files that may mention a declared function
// before the search for its definition is limited to the files that are related to the declaration.
const maxSearchFileCount = 200

// namespaceResolver finds top-level definitions by qualified name.
type namespaceResolver struct {
	*engine
	includes        memo[*source.File, []*source.File]
	fileIndexes     memo[*source.File, map[qualifiedName][]*source.Definition]
	visible         memo[visibleKey, []*source.Definition]
	searches        memo[searchKey, map[string][]*source.Definition]
	implementations memo[*source.Definition, []*source.Definition]
}

type qualifiedName struct{ namespace, name string }

type visibleKey struct {
	file *source.File
	qualifiedName
}

type searchKey struct {
	family, name string
	typesOnly    bool
}

// getNamespace returns the qualified name of scope, including the package of its file.
func getNamespace(scope *source.Definition) string {
	return source.JoinNames(scope.File.Package, scope.GetQualifiedName())
}

// findInNamespace looks for name in namespace, as file sees it.
func (n *namespaceResolver) findInNamespace(file *source.File, namespace, name string, mode lookupMode) lookupResult {
	switch rules := n.getDialect(file); {
	case !rules.hasNamespaces || isBuiltin(file.Root):
		return lookupResult{}
	case rules.hasIncludes:
		return n.findVisible(file, namespace, name, mode)
	}
	return n.findGlobal(file, namespace, name, mode)
}

// listIncludes returns file and the files that it includes, directly or indirectly.
func (n *namespaceResolver) listIncludes(file *source.File) []*source.File {
	return n.includes.getOrCompute(n.engine, file, func() []*source.File {
		files, isNew := []*source.File{file}, lists.NewDuplicateFilter[*source.File]()
		isNew(file)
		for index := 0; index < len(files); index++ {
			var headers []*source.File
			for _, imported := range files[index].Bindings {
				if imported.Kind == source.KindImport && imported.Value == "" {
					if header := n.imports.FindFile(files[index], imported.Import.Module); header != nil && isNew(header) {
						headers = append(headers, header)
					}
				}
			}
			files = append(files, n.files.Load(headers, source.SelectAll)...)
		}
		return files
	})
}

// indexFile maps the qualified names that file declares outside functions to their definitions.
func (n *namespaceResolver) indexFile(file *source.File) map[qualifiedName][]*source.Definition {
	return n.fileIndexes.getOrCompute(n.engine, file, func() map[qualifiedName][]*source.Definition {
		index := map[qualifiedName][]*source.Definition{}
		var addMembers func(scope *source.Definition)
		addMembers = func(scope *source.Definition) {
			namespace := scope.GetQualifiedName()
			for _, member := range scope.Members {
				if scope.Kind != source.KindExtension || member.Kind == source.KindType {
					index[qualifiedName{namespace, member.Name}] = append(index[qualifiedName{namespace, member.Name}], member)
				}
				if member.Kind == source.KindScope || member.Kind == source.KindExtension {
					addMembers(member)
				}
			}
		}
		addMembers(file.Root)
		return index
	})
}

// findVisible looks for name in namespace, among the declarations of file and the files that it includes.
func (n *namespaceResolver) findVisible(file *source.File, namespace, name string, mode lookupMode) lookupResult {
	key := visibleKey{file, qualifiedName{namespace, name}}
	members := n.visible.getOrCompute(n.engine, key, func() (members []*source.Definition) {
		for _, included := range n.listIncludes(file) {
			members = append(members, n.indexFile(included)[key.qualifiedName]...)
		}
		return members
	})
	if mode != lookupCallable {
		members = lists.Filter(members, func(member *source.Definition) bool { return !member.Modifiers.Has(source.Macro) })
	}
	result := n.names.selectMember(members, mode, math.MaxInt)
	if result.kind == namespaceValue {
		result.file = file
	}
	return result
}

// findInExtension looks for name in the namespaces that enclose an out-of-line definition, as in "void a::B::f()".
func (n *namespaceResolver) findInExtension(extension *source.Definition, self value, name string, mode lookupMode) lookupResult {
	if !n.getDialect(extension.File).hasIncludes {
		return lookupResult{}
	}
	namespace, outer := extension.GetQualifiedName(), extension.Parent.GetQualifiedName()
	if self.isObject() {
		namespace = self.definition.GetQualifiedName()
	}
	for ; namespace != "" && namespace != outer; namespace, _ = source.SplitName(namespace) {
		if result := n.findVisible(extension.File, namespace, name, mode); result.isFound {
			return result
		}
	}
	return lookupResult{}
}

// searchFamily returns the definitions of name outside functions, by namespace, in all files of a family.
func (n *namespaceResolver) searchFamily(family, name string, typesOnly bool) map[string][]*source.Definition {
	return n.searches.getOrCompute(n.engine, searchKey{family, name, typesOnly}, func() map[string][]*source.Definition {
		word, byNamespace := source.HashName(name), map[string][]*source.Definition{}
		for _, file := range n.files.LoadAndReport(n.files.ListFamily(family), func(file *source.File) bool {
			return file.MayDefine(word) && (!typesOnly || file.MayDefineType(word))
		}) {
			definitions := file.ByName[name]
			if !typesOnly {
				definitions = slices.Concat(definitions, lists.Filter(file.Root.FindMembers(name), func(member *source.Definition) bool { return member.Kind == source.KindVariable }))
			}
			for _, definition := range definitions {
				isNested := definition.Parent.Kind == source.KindFunction || definition.Parent.Kind == source.KindBlock
				if !isNested && definition.Kind != source.KindExtension && !definition.IsMethod() && !definition.Modifiers.Has(source.Prototype|source.Private) {
					namespace := getNamespace(definition.Parent)
					byNamespace[namespace] = append(byNamespace[namespace], definition)
				}
			}
		}
		return byNamespace
	})
}

// findGlobal looks for name in namespace, in all files of the family of file.
func (n *namespaceResolver) findGlobal(file *source.File, namespace, name string, mode lookupMode) lookupResult {
	rules := n.getDialect(file)
	members := n.searchFamily(file.Language.Family, name, true)[namespace]
	if len(members) == 0 && mode != lookupType && rules.hasGlobalFunctions {
		members = n.searchFamily(file.Language.Family, name, false)[namespace]
	}
	return n.names.selectMember(sortByDistance(file, members), mode, math.MaxInt)
}

// sortByDistance orders definitions so that those in the directories nearest to file are first.
func sortByDistance(file *source.File, definitions []*source.Definition) []*source.Definition {
	if len(definitions) < 2 {
		return definitions
	}
	return slices.SortedStableFunc(slices.Values(definitions), func(a, b *source.Definition) int {
		return source.CountSharedElements(b.File.Location, file.Location) - source.CountSharedElements(a.File.Location, file.Location)
	})
}

// findUndeclared looks for a name that is used without a visible declaration.
func (n *namespaceResolver) findUndeclared(scope *source.Definition, name string, mode lookupMode) lookupResult {
	file := scope.File
	rules := n.getDialect(file)
	if !file.Language.GlobalNames {
		if rules.hasGlobalFunctions && (mode == lookupCallable || !rules.hasRelativeNames) {
			return n.findGlobal(file, "", name, mode)
		}
		return lookupResult{}
	}
	byNamespace := n.searchFamily(file.Language.Family, name, rules.hasIncludes && mode != lookupCallable)
	var members []*source.Definition
	if rules.hasIncludes {
		for namespace := findNamespaceScope(scope).GetQualifiedName(); len(members) == 0; namespace, _ = source.SplitName(namespace) {
			if members = byNamespace[namespace]; namespace == "" {
				break
			}
		}
	}
	if len(members) == 0 { // argument-dependent lookup, or a using directive in a header
		for _, definitions := range byNamespace {
			members = append(members, lists.Filter(definitions, func(definition *source.Definition) bool {
				return definition.Parent.Kind != source.KindType &&
					(!rules.hasIncludes || n.findVisible(file, definition.Owner, name, mode).isFound)
			})...)
		}
		slices.SortFunc(members, compareLocations)
	}
	return n.names.selectMember(sortByDistance(file, members), mode, math.MaxInt)
}

func compareLocations(a, b *source.Definition) int {
	if a.File != b.File {
		return strings.Compare(a.File.Location, b.File.Location)
	}
	return a.Start - b.Start
}

// completeType returns the type that a forward declaration refers to.
func (n *namespaceResolver) completeType(declaration *source.Definition) value {
	definitions := n.searchFamily(declaration.File.Language.Family, declaration.Name, true)[declaration.Owner]
	definitions = lists.Filter(definitions, func(definition *source.Definition) bool { return definition.Kind == source.KindType })
	if len(definitions) == 0 {
		return value{kind: namespaceValue, name: declaration.Name, file: declaration.File}
	}
	definitions = lists.FilterOrAll(definitions, func(definition *source.Definition) bool { return !definition.Modifiers.Has(source.Alias) })
	return value{kind: typeValue, definition: sortByDistance(declaration.File, definitions)[0]}
}

// findImplementations returns the definitions of the function that prototype declares.
func (n *namespaceResolver) findImplementations(prototype *source.Definition, targets *source.Targets) []*source.Definition {
	isImplementation := func(definition *source.Definition) bool { return implementsPrototype(definition, prototype) }
	found := n.implementations.getOrCompute(n.engine, prototype, func() (found []*source.Definition) {
		if found = lists.Filter(prototype.File.ByName[prototype.Name], isImplementation); len(found) > 0 && prototype.Modifiers.Has(source.Private) {
			return found
		}
		word := source.HashName(prototype.Name)
		files := n.files.ListFamily(prototype.File.Language.Family)
		n.files.LoadAndReport(files, func(*source.File) bool { return false })
		if files = lists.Filter(files, func(file *source.File) bool { return file.MayDefine(word) }); len(files) > maxSearchFileCount {
			stem := source.TrimExtension(path.Base(prototype.File.Location))
			files = lists.Filter(files, func(file *source.File) bool {
				return file.Directory == prototype.File.Directory || source.TrimExtension(path.Base(file.Location)) == stem
			})
			if !slices.ContainsFunc(n.files.FindTargets(files, prototype.Name), isImplementation) {
				files = n.files.ListFamily(prototype.File.Language.Family)
			}
		}
		return lists.Filter(n.files.FindTargets(files, prototype.Name), isImplementation)
	})
	if targets != nil && len(targets.ByName[prototype.Name]) <= maxUnionSize {
		found = lists.AppendUnique(slices.Clip(found), lists.Filter(targets.ByName[prototype.Name], isImplementation)...)
	}
	if len(found) > 1 { // overloads
		found = lists.FilterOrAll(found, func(definition *source.Definition) bool { return haveSameParameters(definition, prototype, false) })
		found = lists.FilterOrAll(found, func(definition *source.Definition) bool { return haveSameParameters(definition, prototype, true) })
	}
	return found
}

func implementsPrototype(definition, prototype *source.Definition) bool {
	if definition.Kind != source.KindFunction || definition.Modifiers.Has(source.Prototype|source.Macro) {
		return false
	}
	if definition.Modifiers.Has(source.Private) && definition.File != prototype.File && !prototype.Modifiers.Has(source.Private) {
		return false
	}
	// After "using namespace a", "void B::f()" defines a::B::f.
	return definition.Owner == prototype.Owner || definition.Parent.Kind == source.KindExtension && strings.HasSuffix(prototype.Owner, "."+definition.Owner)
}

func haveSameParameters(a, b *source.Definition, compareTypes bool) bool {
	return slices.EqualFunc(a.ListMembers(source.KindParameter), b.ListMembers(source.KindParameter), func(x, y *source.Definition) bool {
		_, first := source.SplitName(x.Type)
		_, second := source.SplitName(y.Type)
		return !compareTypes || first == second
	})
}

package infer

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// nameResolver finds what an unqualified name refers to.
type nameResolver struct {
	*engine
	globals memo[memberKey, lookupResult]
}

// resolveName searches the scopes that enclose position, from the innermost outward.
func (n *nameResolver) resolveName(position site, name string, mode lookupMode) value {
	file := position.scope.File
	rules := n.getDialect(file)
	if keyword, isKeyword := n.resolveKeyword(position.scope, name, rules); isKeyword {
		return keyword
	}
	offset := position.offset
	for scope := position.scope; scope != nil; scope = scope.Parent {
		var result lookupResult
		if scope.CanHaveMethods() {
			result = n.findInEnclosingType(scope, position, name, mode)
		} else {
			result = n.findInScope(scope, name, mode, offset)
		}
		if result.isFound {
			return result.value
		}
		if scope.Kind == source.KindFunction && !rules.isOrdered {
			offset = math.MaxInt // the function runs after the assignments of the outer scopes
		}
	}
	if file.Language.ImplicitSelf && rules.prelude.methodNames[name] && mode == lookupCallable { // a method of every object, such as Kotlin's apply
		if self := n.getSelf(position.scope); self.isObject() {
			if result := n.members.findRootMember(self, file, name, mode); result.isFound {
				return result.value
			}
		}
	}
	return n.globals.getOrCompute(n.engine, memberKey{findNamespaceScope(position.scope), name, mode}, func() lookupResult {
		return newResult(n.resolveGlobal(position.scope, name, mode))
	}).value
}

// findNamespaceScope returns the innermost scope that affects the lookup of a global name.
func findNamespaceScope(scope *source.Definition) *source.Definition {
	for scope.Parent != nil && scope.Kind != source.KindScope && scope.Kind != source.KindExtension {
		scope = scope.Parent
	}
	return scope
}

func (n *nameResolver) resolveKeyword(scope *source.Definition, name string, rules *dialect) (result value, isKeyword bool) {
	switch {
	case source.ContainsWord(rules.selfNames, name):
		return n.getSelf(scope), true
	case source.ContainsWord(rules.selfTypeNames, name):
		return n.getSelfType(scope).withKind(typeValue), true
	case source.ContainsWord(rules.superNames, name):
		if self := n.getSelf(scope); self.isObject() {
			return value{kind: superValue, definition: self.definition, arguments: self.arguments}, true
		}
		return value{}, true
	}
	return value{}, false
}

// getSelfType returns an instance of the innermost type that encloses scope.
func (n *nameResolver) getSelfType(scope *source.Definition) value {
	for ; scope != nil; scope = scope.Parent {
		if scope.Kind == source.KindType || scope.Kind == source.KindExtension {
			return n.hierarchy.getSelfInstance(scope)
		}
	}
	return value{}
}

// getSelf returns the receiver of the method that encloses scope.
func (n *nameResolver) getSelf(scope *source.Definition) value {
	for ; scope != nil; scope = scope.Parent {
		switch {
		case scope.IsMethod() && (!scope.Modifiers.Has(source.Lambda) || !scope.Parent.Modifiers.Has(source.Object)):
			if self := n.hierarchy.getSelfInstance(scope.Parent); !scope.Modifiers.Has(source.Static) {
				return self
			}
			return n.hierarchy.getSelfInstance(scope.Parent).withKind(typeValue)
		case scope.Kind == source.KindType && !scope.Modifiers.Has(source.Object):
			return n.hierarchy.getSelfInstance(scope)
		}
	}
	return value{}
}

// findInEnclosingType looks for name in a type whose body contains position.
func (n *nameResolver) findInEnclosingType(scope *source.Definition, position site, name string, mode lookupMode) lookupResult {
	own := scope.FindMembers(name)
	if index := slices.IndexFunc(own, func(member *source.Definition) bool { return member.Kind == source.KindTypeParameter }); index >= 0 {
		return newResult(value{kind: typeValue, definition: own[index]})
	}
	switch {
	case position.isHeader && scope == position.scope:
		own = lists.Filter(own, func(member *source.Definition) bool { return member.Kind == source.KindType })
	case scope.File.Language.ImplicitSelf:
		self := n.hierarchy.getSelfInstance(scope)
		if result := n.members.findDeclaredMember(self, name, mode); result.isFound || scope.Kind != source.KindExtension {
			return result
		}
		return n.namespaces.findInExtension(scope, self, name, mode)
	case scope.Modifiers.Has(source.Object) || !n.getDialect(scope.File).isDynamic:
		return lookupResult{}
	case scope == position.scope:
		own = lists.Filter(own, func(member *source.Definition) bool { return member.End <= position.offset && member.Parent == scope })
	default:
		own = lists.Filter(own, func(member *source.Definition) bool { return mode == lookupType && member.Kind == source.KindType })
	}
	return n.selectMember(own, mode, position.offset)
}

// findInScope looks for name among the members and wildcard imports of a scope that is not a type.
func (n *nameResolver) findInScope(scope *source.Definition, name string, mode lookupMode, offset int) lookupResult {
	rules := n.getDialect(scope.File)
	isNamespace := scope.Kind == source.KindModule || scope.Kind == source.KindScope
	if rules.hasIncludes && isNamespace {
		if result := n.namespaces.findVisible(scope.File, scope.GetQualifiedName(), name, mode); result.isFound {
			return result
		}
		return n.modules.findInWildcards(scope, name, mode)
	}
	members := scope.FindMembers(name)
	if len(members) > 0 {
		members = lists.Filter(members, func(member *source.Definition) bool { return isVisible(member, rules, mode, offset, isNamespace) })
	}
	if result := n.selectMember(members, mode, offset); result.isFound {
		return result
	}
	if rules.hasNamespaces && !rules.hasIncludes && isNamespace && !isBuiltin(scope) {
		if result := n.namespaces.findGlobal(scope.File, getNamespace(scope), name, mode); result.isFound {
			return result
		}
	}
	return n.modules.findInWildcards(scope, name, mode)
}

func isVisible(member *source.Definition, rules *dialect, mode lookupMode, offset int, isInNamespace bool) bool {
	switch {
	case member.Modifiers.Has(source.Export):
		return false
	case member.Modifiers.Has(source.Narrowing):
		return member.Start <= offset && offset < member.End
	case member.Kind != source.KindVariable && member.Kind != source.KindParameter:
		return true
	case mode == lookupCallable && rules.separatesFunctions, mode == lookupType && member.Kind == source.KindParameter:
		return false
	}
	return !rules.isOrdered || isInNamespace || member.Kind == source.KindParameter || member.End <= offset
}

// memberGroups contains the members of one name, by kind.
type memberGroups struct {
	functions, types, variables, imports []*source.Definition
}

func groupMembers(members []*source.Definition) (groups memberGroups) {
	for _, member := range members {
		switch member.Kind {
		case source.KindFunction:
			isRustMacro := isMacro(member) && !member.Modifiers.Has(source.Global)
			if !isRustMacro && (member.Name != member.Parent.Name || !member.IsConstructor()) {
				groups.functions = append(groups.functions, member)
			}
		case source.KindType, source.KindTypeParameter, source.KindScope:
			groups.types = append(groups.types, member)
		case source.KindVariable, source.KindParameter:
			groups.variables = append(groups.variables, member)
		case source.KindImport:
			groups.imports = append(groups.imports, member)
		}
	}
	return groups
}

// selectMember evaluates the member that mode prefers among members, which share a name.
func (n *nameResolver) selectMember(members []*source.Definition, mode lookupMode, offset int) lookupResult {
	if len(members) == 0 {
		return lookupResult{}
	}
	rules, groups := n.getDialect(members[0].File), groupMembers(members)
	// The order is a string of the initials of functions, types, imports and variables.
	order := "ftiv"
	switch {
	case mode == lookupType && rules.isDynamic:
		order = "tivf"
	case mode == lookupType:
		order = "ti"
	case len(groups.variables) > 0 && (mode == lookupValue && !rules.isDynamic || groups.variables[0].Modifiers.Has(source.Narrowing)):
		order = "v"
	case len(groups.types) > 0 && groups.types[0].Modifiers.Has(source.Interface|source.Alias):
		order = "fvit"
	}
	for _, group := range order {
		var result lookupResult
		switch {
		case group == 'f' && len(groups.functions) > 0:
			result = newResult(newOverloads(lists.Map(groups.functions, newFunction)))
		case group == 't' && len(groups.types) > 0:
			result = newResult(n.selectType(groups.types))
		case group == 'i':
			result = n.modules.evaluateImports(groups.imports, mode)
		case group == 'v' && len(groups.variables) > 0:
			result = newResult(n.selectVariable(groups.variables, mode, offset))
		}
		if result.isFound {
			return result
		}
	}
	return lookupResult{}
}

func newFunction(definition *source.Definition) value {
	return value{kind: functionValue, definition: definition}
}

// selectType prefers a class to an interface, an alias or a forward declaration of the same name.
func (n *nameResolver) selectType(types []*source.Definition) value {
	for _, modifiers := range [...]source.Modifiers{source.Alias, source.Prototype, source.Interface} {
		types = lists.FilterOrAll(types, func(candidate *source.Definition) bool { return !candidate.Modifiers.Has(modifiers) })
	}
	selected := lists.FilterOrAll(types, func(candidate *source.Definition) bool { return candidate.Kind != source.KindScope })[0]
	switch {
	case selected.Kind == source.KindScope && n.getDialect(selected.File).hasNamespaces:
		return value{kind: namespaceValue, name: getNamespace(selected), file: selected.File}
	case selected.Kind == source.KindScope:
		return value{kind: moduleValue, definition: selected}
	case selected.Modifiers.Has(source.Prototype):
		return n.namespaces.completeType(selected)
	case selected.Modifiers.Has(source.Object):
		return value{kind: instanceValue, definition: selected}
	}
	return value{kind: typeValue, definition: selected}
}

// selectVariable evaluates the binding of a variable that is in effect at offset.
func (n *nameResolver) selectVariable(variables []*source.Definition, mode lookupMode, offset int) value {
	if mode == lookupType {
		return n.values.evaluateAsAlias(variables[len(variables)-1])
	}
	preceding := lists.FilterOrAll(variables, func(variable *source.Definition) bool {
		return variable.End <= offset || variable.Kind == source.KindParameter || variable.Modifiers.Has(source.Narrowing)
	})
	last := preceding[len(preceding)-1]
	if len(variables) == 1 || last.Modifiers.Has(source.Narrowing) || n.getDialect(last.File).isOrdered {
		return n.values.evaluateVariable(last)
	}
	var declared value
	if index := slices.IndexFunc(variables, func(variable *source.Definition) bool { return variable.Type != "" }); index >= 0 {
		declared = n.values.evaluateVariable(variables[index])
	}
	if slices.ContainsFunc(variables, func(variable *source.Definition) bool { return variable.Modifiers.Has(source.Field) }) {
		if declared.isKnown() {
			return declared
		}
		return newUnion(lists.Map(lists.Take(variables, maxUnionSize), n.values.evaluateVariable)...)
	}
	for _, variable := range slices.Backward(preceding[max(len(preceding)-maxUnionSize, 0):]) {
		if assigned := n.values.evaluateVariable(variable); assigned.kind > nullValue {
			return newUnion(assigned, declared)
		}
	}
	return declared
}

// resolveGlobal resolves a name that no enclosing scope declares.
func (n *nameResolver) resolveGlobal(scope *source.Definition, name string, mode lookupMode) value {
	file := scope.File
	rules := n.getDialect(file)
	if result := n.modules.findImplicitModule(scope, name, mode); result.isFound {
		return result.value
	}
	builtin := n.findBuiltin(file, name, mode)
	if !isBuiltin(scope) && (!builtin.isFound || mode != lookupCallable) {
		if result := n.namespaces.findUndeclared(scope, name, mode); result.isFound {
			return result.value
		}
	}
	switch {
	case builtin.isFound:
		return builtin.value
	case rules.hasRelativeNames && strings.HasPrefix(name, "$"):
		return value{}
	case rules.hasRelativeNames:
		return value{kind: namespaceValue, name: source.JoinNames(file.Package, name), file: file, isTopLevel: true}
	case mode == lookupValue && (!rules.hasNamespaces || rules.isDynamic) && !unicode.IsUpper(rune(name[0])):
		return value{} // it may be a variable that the parser does not report
	}
	return value{kind: namespaceValue, name: name, file: file, isTopLevel: true}
}

func (n *nameResolver) findBuiltin(file *source.File, name string, mode lookupMode) lookupResult {
	return n.selectMember(n.getDialect(file).prelude.root.FindMembers(name), mode, math.MaxInt)
}

package infer

import (
	"math"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// memberResolver finds the members of values.
type memberResolver struct {
	*engine
	declared memo[memberKey, lookupResult]
}

// findMember evaluates receiver.name. A property is returned as its function.
func (m *memberResolver) findMember(receiver value, name string, mode lookupMode) lookupResult {
	switch receiver.kind {
	case moduleValue:
		return m.modules.findModuleMember(receiver, name, mode)
	case namespaceValue:
		return m.findNamespaceMember(receiver, name, mode)
	case typeValue, instanceValue, superValue:
		return m.findObjectMember(receiver, name, mode)
	case externalValue, tupleValue:
		if index := parseIndex(name); receiver.kind == tupleValue && index >= 0 {
			return newResult(receiver.getArgument(index))
		}
		return m.findExternalMember(receiver, name, mode)
	case functionValue, overloadsValue, signatureValue:
		return m.findFunctionMember(receiver, name, mode)
	case unionValue:
		result := lookupResult{}
		result.value = receiver.mapAlternatives(func(alternative value) value {
			member := m.findMember(alternative, name, mode)
			result.isFound = result.isFound || member.isFound
			return member.value
		})
		return result
	}
	return lookupResult{}
}

// parseIndex returns the value of a one-digit name, or -1.
func parseIndex(name string) int {
	if len(name) == 1 && name[0]-'0' < 10 {
		return int(name[0] - '0')
	}
	return -1
}

func (m *memberResolver) findNamespaceMember(namespace value, name string, mode lookupMode) lookupResult {
	file := namespace.file
	rules := m.getDialect(file)
	if result := m.namespaces.findInNamespace(file, namespace.name, name, mode); result.isFound {
		return result
	}
	if file.Language.Family == "JavaScript" && namespace.isTopLevel && namespace.name == "module" && name == "exports" {
		return newResult(value{kind: moduleValue, definition: file.Root})
	}
	if rules.hasCrates && namespace.isTopLevel { // a primitive type, as in u16::parse()
		if result := m.findAddedMethod(m.values.instantiateType(namespace), file, name, mode); result.isFound {
			return result
		}
	}
	qualified := source.JoinNames(namespace.name, name)
	if !rules.hasNamespaces && !rules.hasCrates && !namespace.isTopLevel && file.Language.Family != "JavaScript" {
		// The path so far may be a directory that is not a module, such as a Python namespace package.
		submodule := m.modules.findModule(file, namespace.name+"/"+name)
		if submodule.definition != nil {
			return newResult(submodule)
		}
		qualified = submodule.name
	}
	// Importing a name from outside the tree, such as typing.List, may yield a built-in.
	if builtin := m.names.findBuiltin(file, name, mode); builtin.isFound && (!builtin.isFunction() || rules.prelude.isStandardModule(namespace.name)) {
		return builtin
	}
	return newResult(value{kind: namespaceValue, name: qualified, file: file})
}

// isStandardModule reports whether the prelude declares the functions of the module or class called name.
func (p *prelude) isStandardModule(name string) bool {
	return slices.Contains(p.operators["modules"], name[strings.LastIndexAny(name, "./")+1:])
}

// findExternalMember evaluates a member of a type that is outside the tree, which extensions in the tree may add to.
func (m *memberResolver) findExternalMember(receiver value, name string, mode lookupMode) lookupResult {
	if receiver.file != nil {
		if result := m.findAddedMethod(receiver, receiver.file, name, mode); result.isFound {
			return result
		}
	}
	if strings.HasPrefix(name, "$") || receiver.involvesTree() && mode != lookupCallable {
		return lookupResult{}
	}
	return newResult(value{kind: externalValue, arguments: receiver.arguments, file: receiver.file})
}

func (m *memberResolver) findFunctionMember(function value, name string, mode lookupMode) lookupResult {
	definition, file := function.listOverloads()[0].definition, function.file
	if definition != nil {
		file = definition.File
	}
	if file != nil && source.ContainsWord(m.getDialect(file).invokeNames, name) {
		if name == "bind" {
			return newResult(value{kind: signatureValue, arguments: []value{function}})
		}
		return newResult(function)
	}
	if definition == nil || definition.Kind != source.KindFunction || isBuiltin(definition) {
		return newResult(value{kind: externalValue})
	}
	// In JavaScript, a function can have methods, and can be wrapped by a call that returns an object.
	if result := m.findDeclaredMember(value{kind: instanceValue, definition: definition}, name, mode); result.isFound {
		return result
	}
	if name == "prototype" {
		return newResult(value{kind: instanceValue, definition: definition})
	}
	if strings.HasPrefix(definition.Value, "@") {
		if wrapper := m.values.evaluateText(getSite(definition), definition.Value); !wrapper.isFunction() && wrapper.kind != unionValue {
			return m.findMember(wrapper, name, mode)
		}
	}
	return lookupResult{}
}

func (m *memberResolver) findObjectMember(receiver value, name string, mode lookupMode) lookupResult {
	if receiver.kind == typeValue && receiver.definition.Modifiers.Has(source.Alias) {
		if expanded := m.values.instantiateType(receiver); expanded.kind != typeValue {
			return m.findMember(expanded.withKind(typeValue), name, mode)
		}
	}
	if result := m.findDeclaredMember(receiver, name, mode); result.isFound {
		return result
	}
	file := receiver.definition.File
	rules := m.getDialect(file)
	if rules.hasCrates && receiver.kind == instanceValue && m.depth < maxEvaluationDepth {
		if target := m.findDeclaredMember(receiver, "$target", lookupValue); target.isFound { // a smart pointer has the members of its target
			m.depth++ // types may dereference to each other
			defer func() { m.depth-- }()
			return newResult(m.findMember(target.value, name, mode).value)
		}
	}
	if source.ContainsWord(rules.selfNames, name) { // Java's Outer.this
		return newResult(receiver.withKind(instanceValue))
	}
	if result := m.findAddedMethod(receiver, file, name, mode); result.isFound {
		return result
	}
	if result := m.findRootMember(receiver, file, name, mode); result.isFound {
		return result
	}
	isClosed := receiver.isExternal() || (mode == lookupCallable || !rules.isDynamic) && m.hierarchy.hasExternalBase(receiver.definition)
	if !isClosed || strings.HasPrefix(name, "$") {
		return lookupResult{}
	}
	if mode != lookupCallable && receiver.involvesTree() {
		return newResult(value{})
	}
	return newResult(value{kind: externalValue, arguments: []value{receiver}})
}

// findRootMember looks for name among the members that every object has in the language of file.
func (m *memberResolver) findRootMember(receiver value, file *source.File, name string, mode lookupMode) (result lookupResult) {
	if root := m.names.findBuiltin(file, "$root", lookupType); root.isFound {
		result = m.findGenericMember(root.definition, name, mode)
		result.value = result.substitute(bindings{{nil, receiver.withKind(instanceValue)}})
	}
	return result
}

// findAddedMethod looks for a method that an extension adds to an external type or, through a type parameter, to any type.
func (m *memberResolver) findAddedMethod(receiver value, file *source.File, name string, mode lookupMode) lookupResult {
	if mode != lookupCallable || !m.hierarchy.hasOpenExternalTypes(file) {
		return lookupResult{}
	}
	var functions []value
	for _, extension := range m.hierarchy.findExtensionsWithMethod(file.Language.Family, name) {
		if replacements, isMatch := m.hierarchy.matchExtension(extension, receiver); isMatch {
			if result := m.findOwnMember([]*source.Definition{extension}, name, mode); result.isFunction() {
				functions = append(functions, result.substitute(replacements).listOverloads()...)
			} else if result = m.findInherited(m.hierarchy.evaluateOwnBases(extension), name, mode); result.isFunction() {
				functions = append(functions, result.substitute(replacements).listOverloads()...)
			}
		}
	}
	if len(functions) == 0 {
		return lookupResult{}
	}
	return newResult(newOverloads(functions))
}

// findDeclaredMember looks for name in the type of receiver and its bases.
func (m *memberResolver) findDeclaredMember(receiver value, name string, mode lookupMode) (result lookupResult) {
	switch {
	case receiver.kind == superValue:
		result = m.findInherited(m.hierarchy.listBases(receiver.definition), name, mode)
		receiver.kind, receiver.isSelf = instanceValue, true
	case receiver.isObject():
		result = m.findGenericMember(receiver.definition, name, mode)
	}
	if !result.isKnown() {
		return result
	}
	replacements := append(zipBindings(m.hierarchy.listTypeParameters(receiver.definition), receiver.arguments), receiver.bindings...)
	if result.kind == overloadsValue {
		isStatic := receiver.kind == typeValue
		if rules := m.getDialect(receiver.definition.File); rules.isDynamic {
			result.value = newOverloads(lists.FilterOrAll(result.arguments, func(function value) bool {
				return function.definition.Modifiers.Has(source.Static) == isStatic
			}))
		}
	}
	return newResult(result.substitute(append(replacements, binding{nil, receiver.withKind(instanceValue)})))
}

// findGenericMember returns the member in terms of the type parameters of owner.
func (m *memberResolver) findGenericMember(owner *source.Definition, name string, mode lookupMode) lookupResult {
	return m.declared.getOrCompute(m.engine, memberKey{owner, name, mode}, func() lookupResult {
		rules := m.getDialect(owner.File)
		if index := parseIndex(name); index >= 0 { // a field of a tuple struct
			if fields := owner.ListMembers(source.KindParameter); index < len(fields) {
				return newResult(m.values.evaluateVariable(fields[index]))
			}
		}
		var own lookupResult
		if owner.CanHaveMethods() && (mode != lookupCallable || !rules.hasCrates) {
			own = m.findOwnMember([]*source.Definition{owner}, name, mode)
		}
		if !own.isFound || own.isFunction() && owner.File.Language.OpenTypes {
			own = m.findOwnMember(m.hierarchy.listParts(owner), name, mode)
		}
		if own.isKnown() && (!rules.inheritsOverloads || !own.isFunction()) {
			return own
		}
		inherited := m.findInherited(m.hierarchy.listBases(owner), name, mode)
		switch {
		case own.isFunction() && inherited.isFunction():
			return newResult(newOverloads(lists.Take(slices.Concat(own.listOverloads(), inherited.listOverloads()), maxOverloadCount)))
		case own.isKnown() || !inherited.isFound:
			return own
		}
		return inherited
	})
}

// findOwnMember looks for name in parts, which are the declarations and extensions of one type.
func (m *memberResolver) findOwnMember(parts []*source.Definition, name string, mode lookupMode) lookupResult {
	var members []*source.Definition
	for _, part := range parts {
		skipsVariables := mode == lookupCallable && m.getDialect(part.File).separatesMethods
		for _, member := range part.FindMembers(name) {
			isVariable := member.Kind == source.KindVariable || member.Kind == source.KindParameter
			if member.Kind != source.KindTypeParameter && (!isVariable || !skipsVariables) {
				members = append(members, member)
			}
		}
	}
	result := m.names.selectMember(members, mode, math.MaxInt)
	if !result.isFunction() {
		return result
	}
	return newResult(newOverloads(lists.Map(result.listOverloads(), func(function value) value {
		if function.definition != nil && function.definition.Parent.Kind == source.KindExtension && parts[0].Kind == source.KindType {
			replacements, _ := m.hierarchy.matchExtension(function.definition.Parent, m.hierarchy.getSelfInstance(parts[0]))
			return function.substitute(replacements)
		}
		return function
	})))
}

// findInherited returns the member of the first base that has it, unless a later base overrides that member.
func (m *memberResolver) findInherited(bases []value, name string, mode lookupMode) (found lookupResult) {
	for _, base := range bases {
		if !base.isObject() {
			continue
		}
		next := m.findGenericMember(base.definition, name, mode)
		next.value = next.substitute(append(zipBindings(m.hierarchy.listTypeParameters(base.definition), base.arguments), base.bindings...))
		switch {
		case !next.isFound:
		case !found.isKnown() || m.overridesMember(next.value, found.value):
			found = next
		case found.isFunction() && next.isFunction() && m.getDialect(base.definition.File).inheritsOverloads:
			found.value = newOverloads(lists.Take(slices.Concat(found.listOverloads(), next.listOverloads()), maxOverloadCount))
		}
	}
	return found
}

func (m *memberResolver) overridesMember(derived, base value) bool {
	if !derived.isFunction() || !base.isFunction() {
		return false
	}
	derivedMethod, baseMethod := derived.listOverloads()[0].definition, base.listOverloads()[0].definition
	return isBuiltin(baseMethod) && !isBuiltin(derivedMethod) || slices.Contains(m.hierarchy.listAncestors(derivedMethod.Parent), baseMethod.Parent)
}

// applyOperator evaluates an operator that the prelude defines through members, such as #element.
func (m *memberResolver) applyOperator(rules *dialect, operator string, operand value) value {
	if operand.isPointer {
		operand.isPointer = false
		return operand
	}
	return operand.mapAlternatives(func(alternative value) value {
		for _, memberPath := range rules.prelude.operators[operator] {
			current := alternative
			for name := range strings.SplitSeq(memberPath, ".") {
				mode := lookupCallable
				if name[0] == '$' {
					mode = lookupValue
				}
				if current = m.findDeclaredMember(current, name, mode).value; mode == lookupCallable {
					current = m.calls.applyCallee(current, nil, true)
				}
			}
			if current.isKnown() {
				return current
			}
		}
		return getOperatorFallback(operator, alternative)
	})
}

func getOperatorFallback(operator string, operand value) value {
	switch {
	case operator == "await" || operator == "deref":
		return operand
	case operand.kind == tupleValue:
		return newUnion(operand.arguments...)
	case operand.kind == externalValue && !operand.involvesTree():
		return value{kind: externalValue}
	case operand.kind == instanceValue && operator == "index" && operand.definition.File.Language.Family == "C" && !operand.isExternal():
		return operand // pointers and arrays have the type of their elements
	}
	return value{}
}

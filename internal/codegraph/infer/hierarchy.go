package infer

import (
	"cmp"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// typeHierarchy relates types to their bases, extensions and type parameters.
type typeHierarchy struct {
	*engine
	bases          memo[*source.Definition, []value]
	ownBases       memo[*source.Definition, []value]
	ancestors      memo[*source.Definition, []*source.Definition]
	parts          memo[*source.Definition, []*source.Definition]
	typeParameters memo[*source.Definition, []*source.Definition]
	selfInstances  memo[*source.Definition, value]
	byTypeName     memo[searchKey, map[string][]*source.Definition]
	byMethodName   memo[searchKey, []*source.Definition]
}

// getSelfInstance returns the receiver of the methods of owner, which is a type or an extension.
func (h *typeHierarchy) getSelfInstance(owner *source.Definition) value {
	return h.selfInstances.getOrCompute(h.engine, owner, func() value {
		if owner.Kind == source.KindExtension {
			position := getInnerSite(owner)
			if owner.File.Language.ImplicitSelf {
				position = getSite(owner)
			}
			extended := h.values.evaluateTypeText(position, cmp.Or(owner.Type, owner.Name))
			if extended.isObject() && extended.definition.Kind != source.KindBlock || extended.kind == externalValue && h.hasOpenExternalTypes(owner.File) {
				extended.isSelf = true
				return extended
			}
		}
		arguments := lists.Map(h.listTypeParameters(owner), func(parameter *source.Definition) value { return value{kind: instanceValue, definition: parameter} })
		return value{kind: instanceValue, definition: owner, arguments: arguments, isSelf: owner.Kind != source.KindBlock}
	})
}

// hasOpenExternalTypes reports whether the language of file can add methods to types from outside the tree.
func (h *typeHierarchy) hasOpenExternalTypes(file *source.File) bool {
	return h.getDialect(file).hasExtensionMethods
}

// listTypeParameters returns the declared type parameters of owner. In Python, they may instead be the type variables in its bases.
func (h *typeHierarchy) listTypeParameters(owner *source.Definition) []*source.Definition {
	return h.typeParameters.getOrCompute(h.engine, owner, func() []*source.Definition {
		parameters := owner.ListMembers(source.KindTypeParameter)
		if len(parameters) == 0 && owner.File.Language.Family == "Python" {
			for _, base := range h.evaluateOwnBases(owner) {
				for _, argument := range base.arguments {
					if argument.isTypeParameter() {
						parameters = lists.AppendUnique(parameters, argument.definition)
					}
				}
			}
		}
		return parameters
	})
}

// listParts returns owner, then the other declarations and extensions that add members to it.
func (h *typeHierarchy) listParts(owner *source.Definition) []*source.Definition {
	if owner.Kind == source.KindTypeParameter {
		return nil
	}
	return h.parts.getOrCompute(h.engine, owner, func() (parts []*source.Definition) {
		if owner.Kind != source.KindFunction {
			parts = append(parts, owner)
		}
		rules, candidates := h.getDialect(owner.File), owner.File.ByName[owner.Name]
		switch {
		case isBuiltin(owner) || owner.Name == "" || rules.hasIncludes && owner.Kind == source.KindType:
			return parts
		case owner.File.Language.OpenTypes && !rules.hasIncludes:
			candidates = h.findParts(owner)
		}
		for _, candidate := range candidates {
			if candidate != owner && h.isPartOf(candidate, owner) {
				parts = append(parts, candidate)
			}
		}
		return parts
	})
}

// findParts returns the types and extensions in all files that have the name of owner.
func (h *typeHierarchy) findParts(owner *source.Definition) []*source.Definition {
	family, needsKeyword := owner.File.Language.Family, h.getDialect(owner.File).hasBareCalls
	return h.byTypeName.getOrCompute(h.engine, searchKey{family: family, name: owner.Name}, func() map[string][]*source.Definition {
		word, found := source.HashName(owner.Name), map[string][]*source.Definition{}
		for _, file := range h.files.LoadAndReport(h.files.ListFamily(family), func(file *source.File) bool {
			return file.MayDefine(word) && (!needsKeyword || file.MayDefineType(word))
		}) {
			found[owner.Name] = append(found[owner.Name], file.ByName[owner.Name]...)
		}
		return found
	})[owner.Name]
}

func (h *typeHierarchy) isPartOf(candidate, owner *source.Definition) bool {
	switch {
	case candidate.Kind == source.KindExtension && owner.Kind == source.KindExtension:
		return candidate.Owner == owner.Owner
	case candidate.Kind == source.KindExtension:
		return h.getSelfInstance(candidate).definition == owner
	case candidate.Kind == source.KindType && h.getDialect(owner.File).hasBareCalls: // a Ruby class can be reopened
		return candidate.Owner == owner.Owner
	}
	// TypeScript merges an interface or a namespace with another declaration of its name.
	return candidate.Parent == owner.Parent && (candidate.Kind == source.KindScope || candidate.Modifiers.Has(source.Interface) && candidate.Kind == source.KindType)
}

// findExtensionsWithMethod returns the extensions of external types and type
// parameters that define the method name, or implement a trait that does.
func (h *typeHierarchy) findExtensionsWithMethod(family, name string) []*source.Definition {
	return h.byMethodName.getOrCompute(h.engine, searchKey{family: family, name: name}, func() (extensions []*source.Definition) {
		for _, method := range h.files.FindCandidates(family, name, nil) {
			candidates := []*source.Definition{method.Parent}
			if method.Parent.Modifiers.Has(source.Interface) && !method.Modifiers.Has(source.Interface) { // a default method
				candidates = method.File.Definitions
			}
			for _, extension := range candidates {
				if extension.Kind != source.KindExtension {
					continue
				}
				if extended := h.getSelfInstance(extension); extended.isExternal() || extended.isTypeParameter() || h.getDialect(extension.File).hasNamespaces {
					extensions = append(extensions, extension)
				}
			}
		}
		return lists.Distinct(extensions)
	})
}

// matchExtension reports whether extension applies to receiver, and binds its type parameters.
func (h *typeHierarchy) matchExtension(extension *source.Definition, receiver value) (replacements bindings, isMatch bool) {
	extended := h.getSelfInstance(extension)
	extended.isSelf, receiver.isSelf = false, false
	switch {
	case extended.isTypeParameter():
		isMatch = !slices.ContainsFunc(h.listAncestors(extended.definition), func(bound *source.Definition) bool {
			return !isBuiltin(bound) && (!receiver.isObject() || !h.isSubtype(receiver.definition, bound))
		})
	case extended.kind == externalValue:
		isMatch = receiver.kind == externalValue && receiver.name == extended.name
	default:
		isMatch = receiver.isObject() && h.isSubtype(receiver.definition, extended.definition)
	}
	h.calls.unifyTypes(extended, receiver.withKind(instanceValue), &replacements, maxTypeDepth)
	return replacements, isMatch
}

func (h *typeHierarchy) isSubtype(derived, base *source.Definition) bool {
	return derived == base || slices.Contains(h.listAncestors(derived), base)
}

// evaluateOwnBases returns the bases that one declaration lists, or the bounds of a type parameter.
func (h *typeHierarchy) evaluateOwnBases(owner *source.Definition) []value {
	return h.ownBases.getOrCompute(h.engine, owner, func() (bases []value) {
		if owner.Kind == source.KindTypeParameter {
			for _, declaration := range owner.Parent.FindMembers(owner.Name) { // a where clause repeats the parameter
				if declaration.Kind == source.KindTypeParameter && declaration.Type != "" {
					bases = append(bases, h.values.evaluateTypeText(getSite(declaration), declaration.Type).listAlternatives()...)
				}
			}
			return bases
		}
		if owner.Modifiers.Has(source.Object) && owner.Type != "" {
			bases = h.values.evaluateTypeText(getSite(owner), owner.Type).listAlternatives()
		}
		for _, base := range owner.ListMembers(source.KindBase) {
			evaluated := h.values.evaluateTypeText(site{scope: base.Parent, offset: base.Start, isHeader: true}, base.Type)
			if evaluated.definition == owner { // Python's "class A(A)" extends an imported A
				imports := lists.Filter(owner.Parent.FindMembers(owner.Name), func(member *source.Definition) bool { return member.Kind == source.KindImport })
				evaluated = h.values.instantiateType(h.modules.evaluateImports(imports, lookupType).value)
			}
			for _, alternative := range evaluated.listAlternatives() {
				bases = append(bases, h.addAssociatedTypes(owner, alternative))
			}
		}
		return bases
	})
}

// addAssociatedTypes supplies the argument of a built-in trait such as Iterator<Item> from "type Item = ..." in extension.
func (h *typeHierarchy) addAssociatedTypes(extension *source.Definition, base value) value {
	if extension.Kind == source.KindExtension && base.isObject() && isBuiltin(base.definition) && len(base.arguments) == 0 {
		for _, parameter := range h.listTypeParameters(base.definition) {
			base.arguments = append(base.arguments, h.values.instantiateType(h.members.findOwnMember([]*source.Definition{extension}, parameter.Name, lookupType).value))
		}
	}
	return base
}

// listBases returns the direct bases of owner, including those that its extensions add, in terms of its type parameters.
func (h *typeHierarchy) listBases(owner *source.Definition) []value {
	return h.bases.getOrCompute(h.engine, owner, func() []value {
		bases := slices.Clone(h.evaluateOwnBases(owner))
		for _, part := range h.listParts(owner) {
			if part == owner {
				continue
			}
			var replacements bindings
			if part.Kind == source.KindExtension {
				replacements, _ = h.matchExtension(part, h.getSelfInstance(owner))
			}
			for _, base := range h.evaluateOwnBases(part) {
				bases = append(bases, base.substitute(replacements))
			}
		}
		return bases
	})
}

// listAncestors returns the direct and indirect bases of owner, nearest first. For an extension, the first is the extended type.
func (h *typeHierarchy) listAncestors(owner *source.Definition) []*source.Definition {
	return h.ancestors.getOrCompute(h.engine, owner, func() (ancestors []*source.Definition) {
		isNew := lists.NewDuplicateFilter[*source.Definition]()
		isNew(owner)
		addTypes := func(bases []value) {
			for _, base := range bases {
				if base.isObject() && isNew(base.definition) {
					ancestors = append(ancestors, base.definition)
				}
			}
		}
		if owner.Kind == source.KindExtension && !h.getDialect(owner.File).dispatchesOnlyTraits {
			addTypes([]value{h.getSelfInstance(owner)})
		}
		if owner.Kind == source.KindExtension {
			addTypes(h.evaluateOwnBases(owner))
		} else {
			addTypes(h.listBases(owner))
		}
		for index := 0; index < len(ancestors); index++ {
			addTypes(h.listBases(ancestors[index]))
		}
		return ancestors
	})
}

// hasExternalBase reports whether owner inherits from a type whose members are unknown.
func (h *typeHierarchy) hasExternalBase(owner *source.Definition) bool {
	return slices.ContainsFunc(append([]*source.Definition{owner}, h.listAncestors(owner)...), func(ancestor *source.Definition) bool {
		return slices.ContainsFunc(h.listBases(ancestor), func(base value) bool {
			return base.isExternal() && (base.definition == nil || len(base.definition.ListMembers(source.KindFunction)) > 0)
		})
	})
}

// convertToBase returns instance as an instance of base, with the corresponding type arguments.
func (h *typeHierarchy) convertToBase(instance value, base *source.Definition) value {
	for range maxEvaluationDepth {
		if !instance.isObject() || instance.definition == base {
			return instance
		}
		bases := h.listBases(instance.definition)
		index := slices.IndexFunc(bases, func(candidate value) bool { return candidate.isObject() && h.isSubtype(candidate.definition, base) })
		if index < 0 {
			break
		}
		instance = bases[index].substitute(zipBindings(h.listTypeParameters(instance.definition), instance.arguments))
	}
	return value{}
}

// listConstructors returns the constructors that owner declares.
func (h *typeHierarchy) listConstructors(owner *source.Definition) (constructors []*source.Definition) {
	for _, part := range h.listParts(owner) {
		constructors = append(constructors, lists.Filter(part.Members, (*source.Definition).IsConstructor)...)
	}
	return constructors
}

// listInheritedConstructors returns the constructors of the nearest ancestor that has any, if owner has none.
func (h *typeHierarchy) listInheritedConstructors(owner *source.Definition) []*source.Definition {
	if len(h.listConstructors(owner)) == 0 {
		for _, ancestor := range h.listAncestors(owner) {
			if constructors := h.listConstructors(ancestor); len(constructors) > 0 {
				return constructors
			}
		}
	}
	return nil
}

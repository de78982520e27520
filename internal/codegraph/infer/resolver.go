package infer

import (
	"path"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// Resolver resolves the calls of one tree. It is not safe for concurrent use.
type Resolver struct {
	*engine
	candidates *candidateIndex
}

// NewResolver returns a resolver for the files of files that have a parser.
func NewResolver(files *source.Set) *Resolver {
	shared := newEngine(files)
	return &Resolver{shared, &candidateIndex{engine: shared}}
}

// ClearCandidates releases the cached results that depend on a query's targets.
func (r *Resolver) ClearCandidates() { r.candidates = &candidateIndex{engine: r.engine} }

// ResolveCall passes the resolution of call to visit, followed by those of the
// calls in the macros that it expands. targets may be nil.
func (r *Resolver) ResolveCall(call *source.Call, targets *source.Targets, visit func(*source.Resolution)) {
	resolution := r.resolveCall(call, targets)
	macros := lists.Filter(resolution.Callees, isMacro)
	resolution.Callees = addBuildVariants(source.DeduplicateNodes(resolution.Callees))
	visit(resolution)
	if len(macros) > 0 {
		expansion := macroExpansion{resolver: r, site: call, targets: targets, visit: visit, isNew: lists.NewDuplicateFilter[expansionKey]()}
		expansion.expandMacros(macros, call, false)
	}
}

// addBuildVariants adds the definitions of a function that its file has for other platforms or features.
func addBuildVariants(callees []*source.Definition) []*source.Definition {
	if len(callees) != 1 || callees[0].Kind != source.KindFunction || callees[0].IsMethod() || isMacro(callees[0]) {
		return callees
	}
	callee, id := callees[0], callees[0].GetID()
	variants := callee.File.ByName[callee.Name]
	if len(variants) == 1 || len(variants) > maxUnionSize {
		return callees
	}
	return lists.Filter(variants, func(variant *source.Definition) bool {
		return variant == callee || variant.Kind == source.KindFunction && variant.IsTarget() && !isMacro(variant) && variant.GetID() == id &&
			haveSameParameters(variant, callee, true)
	})
}

func (r *Resolver) resolveCall(call *source.Call, targets *source.Targets) *source.Resolution {
	resolution := &source.Resolution{Caller: call.GetCaller(), Name: call.Name, Line: int(call.Line), Optional: call.IsUse || call.Modifiers.Has(source.Optional)}
	if call.Receiver != "" {
		resolution.Qualifier = formatChain(r.parseExpression(call.Receiver))
	}
	callee := r.calls.evaluateCallee(call)
	if call.IsUse && (call.Modifiers.Has(source.TypeName) || !slices.ContainsFunc(callee.listAlternatives(), r.values.isProperty)) {
		r.resolveUse(resolution, call, callee)
		return resolution
	}
	for _, alternative := range callee.listAlternatives() {
		if !call.IsUse || r.values.isProperty(alternative) {
			r.addCallees(resolution, alternative, call, callee.isBound(), targets)
		}
	}
	resolution.Callees = slices.Concat(source.DeduplicateNodes(lists.Filter(resolution.Callees, isNotMacro)), lists.Filter(resolution.Callees, isMacro))
	resolution.External = len(resolution.Callees) == 0 && (resolution.External || callee.isExternal())
	resolution.Undeclared = callee.isTopLevel || call.Receiver == "" && callee.definition != nil
	r.addCandidates(resolution, call, callee)
	return resolution
}

func (r *Resolver) resolveUse(resolution *source.Resolution, call *source.Call, callee calleeResult) {
	if callee.isTopLevel && call.Scope.File.Language.GlobalNames && !call.Modifiers.Has(source.TypeName) && call.Name != strings.ToUpper(call.Name) {
		callee.value = r.names.resolveName(getCallSite(call), call.Name, lookupCallable)
	}
	for _, alternative := range callee.listAlternatives() {
		if alternative.isFunction() || alternative.kind == typeValue {
			if definition := alternative.listOverloads()[0].definition; !isBuiltin(definition) && definition.Kind <= source.KindType {
				resolution.Referenced = append(resolution.Referenced, r.findImplementations(definition, nil)...)
			}
		}
	}
	if call.Receiver != "" && !callee.receiver.isKnown() {
		resolution.Approximate, resolution.FindCandidates = true, func(targets *source.Targets) []*source.Definition {
			if targets == nil { // searching for every attribute that a function reads would parse most of the tree
				return nil
			}
			return r.candidates.findMethodsByName(call, targets)
		}
	}
}

// addCallees adds to resolution the definitions that calling callee runs.
func (r *Resolver) addCallees(resolution *source.Resolution, callee value, call *source.Call, isBound bool, targets *source.Targets) {
	rules := r.getDialect(call.Scope.File)
	switch callee.kind {
	case functionValue, overloadsValue:
		r.addFunction(resolution, callee, call, isBound, targets)
	case typeValue:
		r.addConstructor(resolution, r.values.instantiateType(callee), call, targets)
	case superValue:
		if bases := r.hierarchy.listBases(callee.definition); !rules.superIsFunction && len(bases) > 0 {
			r.addConstructor(resolution, bases[0], call, targets)
		} else {
			resolution.External = true
		}
	case instanceValue, moduleValue:
		if call.Receiver == "" && source.ContainsWord(rules.selfNames, call.Name) && !rules.isDynamic { // this(...)
			r.addConstructor(resolution, callee, call, targets)
		} else if callable := r.calls.findCallOperator(callee); callable.isFunction() || callable.kind == typeValue {
			r.addCallees(resolution, callable, call, true, targets)
		}
	}
}

func (r *Resolver) addFunction(resolution *source.Resolution, callee value, call *source.Call, isBound bool, targets *source.Targets) {
	var functions []value
	for _, function := range callee.listOverloads() {
		if isMacro(function.definition) { // each definition may be the one that the preprocessor selects
			resolution.Callees = append(resolution.Callees, function.definition)
		} else {
			functions = append(functions, function)
		}
	}
	if len(functions) == 0 {
		return
	}
	selected := r.calls.selectOverload(newOverloads(functions), call, isBound).definition
	if isBuiltin(selected) || selected.Kind != source.KindFunction || selected.Modifiers.Has(source.Signature) {
		resolution.External = isBuiltin(selected)
		return
	}
	implementations := r.findImplementations(selected, targets)
	if selected.File.Language.GlobalNames && selected.File != call.Scope.File && !selected.IsMethod() && !selected.Modifiers.Has(source.Prototype) {
		for _, function := range functions { // without a declaration, only the linker determines which is called
			if other := function.definition; !other.Modifiers.Has(source.Prototype) && haveSameParameters(other, selected, true) {
				implementations = append(implementations, other)
			}
		}
	}
	implementations = lists.FilterOrAll(source.DeduplicateNodes(implementations), func(definition *source.Definition) bool { return definition.File == call.Scope.File })
	implementations = lists.FilterOrAll(implementations, func(definition *source.Definition) bool {
		return definition.File.Directory == call.Scope.File.Directory
	})
	if len(implementations) > 1 {
		setApproximate(resolution, implementations)
		return
	}
	resolution.External = len(implementations) == 0
	resolution.Callees = append(resolution.Callees, implementations...)
}

func (r *Resolver) findImplementations(function *source.Definition, targets *source.Targets) []*source.Definition {
	if !function.Modifiers.Has(source.Prototype) {
		return []*source.Definition{function}
	}
	if !r.getDialect(function.File).hasIncludes { // an overload signature
		return lists.Take(lists.Filter(function.Parent.FindMembers(function.Name), func(member *source.Definition) bool {
			return member.Kind == source.KindFunction && !member.Modifiers.Has(source.Prototype)
		}), 1)
	}
	return r.namespaces.findImplementations(function, targets)
}

func setApproximate(resolution *source.Resolution, candidates []*source.Definition) {
	resolution.Approximate, resolution.FindCandidates = true, func(*source.Targets) []*source.Definition { return candidates }
}

func (r *Resolver) addConstructor(resolution *source.Resolution, instance value, call *source.Call, targets *source.Targets) {
	owner := instance.definition
	switch {
	case !instance.isObject() || isBuiltin(owner):
		resolution.External = instance.isExternal()
		resolution.Optional = resolution.Optional || instance.isObject() && owner.Modifiers.Has(source.Variant)
		return
	case owner.Kind != source.KindType || owner.Modifiers.Has(source.Variant):
		resolution.Optional = resolution.Optional || owner.Modifiers.Has(source.Variant)
		return
	}
	if constructors := r.hierarchy.listConstructors(owner); len(constructors) > 0 {
		selected := r.calls.selectOverload(newOverloads(lists.Map(constructors, newFunction)), call, true).definition
		if implementations := r.findImplementations(selected, targets); len(implementations) > 0 {
			resolution.Callees = append(resolution.Callees, implementations[0])
		}
	}
	if !call.Modifiers.Has(source.Optional) || len(resolution.Callees) > 0 {
		resolution.Callees = append(resolution.Callees, owner)
	}
	resolution.FindCandidates = func(targets *source.Targets) (inherited []*source.Definition) {
		for _, constructor := range r.hierarchy.listInheritedConstructors(owner) {
			if count := len(r.parseExpression(call.Arguments).operands); !owner.File.Language.ImplicitSelf || acceptsArgumentCount(constructor, count, true) {
				inherited = append(inherited, r.findImplementations(constructor, targets)...)
			}
		}
		return source.DeduplicateNodes(inherited)
	}
}

// addCandidates sets the function that finds overrides of the callee, or matches by name if the callee is unknown.
func (r *Resolver) addCandidates(resolution *source.Resolution, call *source.Call, callee calleeResult) {
	file := call.Scope.File
	switch {
	case resolution.FindCandidates != nil || call.Modifiers.Has(source.Constructor) && callee.isKnown() && !callee.isTopLevel:
	case call.Receiver == "" && len(resolution.Callees) > 1 && callee.kind == unionValue: // conditional imports
		setApproximate(resolution, resolution.Callees)
		resolution.Callees = nil
	case call.Receiver == "" && callee.isTopLevel && isScript(file):
		resolution.Approximate, resolution.FindCandidates = true, func(targets *source.Targets) []*source.Definition {
			return lists.Filter(r.files.FindCandidates(file.Language.Family, call.Name, targets), func(candidate *source.Definition) bool {
				return candidate.Owner == "" && isScript(candidate.File)
			})
		}
	case r.getDialect(file).hasCrates && callee.isMissingFromTreeType(): // a macro may generate the method
		resolution.Approximate, resolution.FindCandidates = true, func(targets *source.Targets) []*source.Definition {
			return r.candidates.findGeneratedFunctions(call, targets)
		}
	case call.Receiver != "" && !callee.isKnown() && (callee.receiver.kind <= nullValue || !callee.isFound && isOpenReceiver(callee.receiver)):
		resolution.Approximate, resolution.FindCandidates = true, func(targets *source.Targets) []*source.Definition {
			return r.candidates.findMethodsByName(call, targets)
		}
	default:
		if bases := r.listDispatchTypes(callee, resolution.Callees); len(bases) > 0 {
			resolution.Approximate = !callee.isFound
			resolution.FindCandidates = func(targets *source.Targets) []*source.Definition {
				return r.candidates.findOverrides(bases, call, targets)
			}
		}
	}
}

// isOpenReceiver reports whether receiver may have members that its declaration does not show.
func isOpenReceiver(receiver value) bool {
	return receiver.kind == moduleValue && receiver.definition != nil && receiver.definition.File.Language.Family == "JavaScript" ||
		receiver.isTypeParameter() || receiver.isFunction() || receiver.kind == instanceValue && receiver.definition.Modifiers.Has(source.Object)
}

// listDispatchTypes returns the types whose subtypes may override the callee.
func (r *Resolver) listDispatchTypes(callee calleeResult, callees []*source.Definition) (bases []*source.Definition) {
	if len(callees) == 1 && callees[0].Modifiers.Has(source.Private) && callees[0].File.Language.Family == "Java" {
		return nil
	}
	for _, receiver := range callee.receiver.listAlternatives() {
		switch {
		case !receiver.isObject() || receiver.isExternal():
		case receiver.isTypeParameter():
			bases = append(bases, lists.Map(callees, func(method *source.Definition) *source.Definition { return method.Parent })...)
		case r.getDialect(receiver.definition.File).dispatchesOnlyTraits:
			if (receiver.definition.Modifiers | receiver.definition.Parent.Modifiers).Has(source.Interface) { // a trait, or its associated type
				bases = append(bases, lists.Map(callees, func(method *source.Definition) *source.Definition { return method.Parent })...)
			}
		case receiver.kind == instanceValue || receiver.isSelf:
			bases = append(bases, receiver.definition)
		}
	}
	return bases
}

// isScript reports whether file is JavaScript without imports and exports, which shares its global names with other scripts.
func isScript(file *source.File) bool {
	isImport := func(binding *source.Definition) bool { return binding.Kind == source.KindImport }
	return path.Ext(file.Location) == ".js" && !slices.ContainsFunc(file.Bindings, isImport) && !file.MayMention(source.HashName("export"))
}

// ResolveBinding returns the functions and types that an import, a variable or a type alias refers to.
func (r *Resolver) ResolveBinding(binding *source.Definition) (definitions []*source.Definition) {
	var bound value
	switch binding.Kind {
	case source.KindImport:
		bound = r.modules.evaluateImport(binding, lookupCallable).value
	case source.KindType:
		bound = r.values.instantiateType(value{kind: typeValue, definition: binding}).withKind(typeValue)
	default:
		bound = r.values.evaluateVariable(binding)
	}
	if bound.kind == moduleValue {
		bound = r.modules.findDefaultExport(bound)
	}
	for _, alternative := range bound.listAlternatives() {
		for _, overload := range alternative.listOverloads() {
			if overload.kind == functionValue || overload.kind == typeValue {
				definitions = append(definitions, r.findImplementations(overload.definition, nil)...)
			}
		}
	}
	return definitions
}

// ListImportedFiles returns the file that imported names, and the files that define what it binds.
func (r *Resolver) ListImportedFiles(imported *source.Definition) (files []*source.File) {
	if imported.Value == "" {
		if file := r.imports.FindFile(imported.File, r.modules.getImportPath(imported)); file != nil {
			files = append(files, file)
		}
	}
	for _, mode := range [...]lookupMode{lookupCallable, lookupType} {
		for _, alternative := range r.modules.evaluateImport(imported, mode).listAlternatives() {
			if definition := alternative.listOverloads()[0].definition; definition != nil && !isBuiltin(definition) {
				files = append(files, definition.File)
			}
		}
	}
	return lists.Distinct(files)
}

// ListInheritedConstructors returns the constructors that instantiating owner runs, if it declares none.
func (r *Resolver) ListInheritedConstructors(owner *source.Definition) (definitions []*source.Definition) {
	for _, constructor := range r.hierarchy.listInheritedConstructors(owner) {
		definitions = append(definitions, r.findImplementations(constructor, nil)...)
	}
	return definitions
}

// IsCallOperator reports whether calling an instance of its type calls function.
func (r *Resolver) IsCallOperator(function *source.Definition) bool {
	return function.File.Format == source.FormatParsed && function.IsMethod() && function.Name == r.getDialect(function.File).callOperators
}

// ListImplementations returns the definitions of the function that a prototype declares, or else function itself.
func (r *Resolver) ListImplementations(function *source.Definition) []*source.Definition {
	return r.findImplementations(function, nil)
}

// ResolveReference returns the functions and types that use refers to.
func (r *Resolver) ResolveReference(use source.Call) []*source.Definition {
	defer func() { delete(r.calls.callees.results, &use) }()
	return r.resolveCall(&use, nil).Referenced
}

package infer

import (
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

const (
	maxOverloadCount = 64
	maxReturnCount   = 8 // return statements from which a result type is inferred
)

// callEvaluator selects the callee of a call and computes its result.
type callEvaluator struct {
	*engine
	callsByEnd memo[*source.File, map[int32]*source.Call]
	callees    memo[*source.Call, calleeResult]
	results    memo[*source.Call, value]
	returns    memo[*source.Definition, value]
}

// calleeResult is what the name of a call refers to.
type calleeResult struct {
	lookupResult
	receiver value // unknown for a call without an explicit or implicit receiver
}

// isBound reports whether the receiver is passed implicitly, and not as the first argument.
func (c calleeResult) isBound() bool { return c.receiver.kind != typeValue }

// isMissingFromTreeType reports whether the receiver has a type of the tree, which does not declare the callee.
func (c calleeResult) isMissingFromTreeType() bool {
	return c.receiver.isObject() && c.receiver.definition.Kind == source.KindType && !c.receiver.isExternal() && (!c.isFound || c.kind == externalValue)
}

func (c *callEvaluator) evaluateCallAt(file *source.File, end int) value {
	call := c.callsByEnd.getOrCompute(c.engine, file, func() map[int32]*source.Call {
		byEnd := map[int32]*source.Call{}
		for index := range file.Calls {
			if call := &file.Calls[index]; !call.IsUse && !call.Modifiers.Has(source.Optional) && byEnd[call.End] == nil {
				byEnd[call.End] = call
			}
		}
		c.files.DerivedSize += 30 * len(byEnd)
		return byEnd
	})[int32(end)]
	if call == nil {
		return value{}
	}
	return c.results.getOrCompute(c.engine, call, func() value {
		callee := c.evaluateCallee(call)
		if call.Modifiers.Has(source.Reference) {
			return callee.value
		}
		function := callee.value
		if function.isFunction() && !c.getDialect(file).hasBareCalls {
			function = c.values.readProperty(function, lookupValue)
		}
		if call.Modifiers.Has(source.Constructor) && function.kind != typeValue {
			function = c.values.instantiateType(function)
			if function.kind == externalValue && call.TypeArguments != "" {
				function.arguments = c.values.evaluateTypes(getCallSite(call), c.parseExpression(call.TypeArguments).operands)
			}
			return function
		}
		return c.applyCallee(function, call, callee.isBound())
	})
}

func (c *callEvaluator) evaluateCallee(call *source.Call) calleeResult {
	return c.callees.getOrCompute(c.engine, call, func() (callee calleeResult) {
		position, mode := getCallSite(call), lookupCallable
		rules := c.getDialect(call.Scope.File)
		switch {
		case call.Modifiers.Has(source.Macro):
			return calleeResult{lookupResult: c.findMacro(call)}
		case call.Modifiers.Has(source.TypeName), call.Modifiers.Has(source.Constructor) && call.Scope.File.Language.Family != "JavaScript":
			mode = lookupType
		case call.IsUse:
			mode = lookupValue
		}
		if call.Receiver != "" {
			callee.receiver = c.values.evaluateText(position, call.Receiver)
			callee.lookupResult = c.members.findMember(callee.receiver, call.Name, mode)
			return callee
		}
		callee.lookupResult = newResult(c.names.resolveName(position, call.Name, mode))
		switch {
		case callee.kind == superValue && rules.hasBareCalls: // Ruby's super calls the overridden method
			callee.receiver = callee.value
			callee.lookupResult = c.members.findMember(callee.receiver, call.GetCaller().Name, mode)
		case callee.isFunction() && call.Scope.File.Language.ImplicitSelf && callee.listOverloads()[0].definition.IsMethod():
			callee.receiver = c.findImplicitReceiver(call.Scope, callee.listOverloads()[0].definition.Parent)
		}
		return callee
	})
}

// findImplicitReceiver returns the instance of the innermost type around scope that has the methods of owner.
func (c *callEvaluator) findImplicitReceiver(scope, owner *source.Definition) value {
	for ; scope != nil; scope = scope.Parent {
		if scope.CanHaveMethods() {
			if self := c.hierarchy.getSelfInstance(scope); self.isObject() && c.hierarchy.isSubtype(self.definition, owner) {
				return self
			}
		}
	}
	return value{}
}

// listArguments returns the argument expressions of call, which may be nil, and whether their number is known.
func (c *callEvaluator) listArguments(call *source.Call) (arguments []*expression, isCountKnown bool) {
	if call == nil || call.Arguments == "" {
		return nil, false
	}
	list := c.parseExpression(call.Arguments)
	hasSpread := slices.ContainsFunc(list.operands, func(argument *expression) bool { return argument.operator == "spread" })
	return list.operands, list.operator == operatorList && !hasSpread
}

// applyCallee returns the result of calling callee. call is nil for an implicit call without arguments.
func (c *callEvaluator) applyCallee(callee value, call *source.Call, isBound bool) value {
	switch callee.kind {
	case unionValue:
		return callee.mapAlternatives(func(alternative value) value { return c.applyCallee(alternative, call, isBound) })
	case functionValue, overloadsValue:
		function := c.selectOverload(callee, call, isBound)
		result := c.getResultType(function.definition).substitute(c.bindReceiverType(function))
		if result.hasTypeParameters() && call != nil {
			result = result.substitute(c.inferBindings(function, call, isBound, true))
		}
		return result
	case signatureValue:
		return callee.getArgument(0)
	case typeValue:
		return c.constructInstance(callee, call)
	case superValue:
		return callee
	case externalValue, namespaceValue:
		return c.applyExternal(callee, call)
	case instanceValue, moduleValue:
		if callable := c.findCallOperator(callee); callable.isFunction() || callable.kind == signatureValue || callable.kind == typeValue {
			return c.applyCallee(callable, call, true)
		}
	}
	return value{}
}

// bindReceiverType returns the bindings of function, with T bound to the receiver if its first parameter is "self: T".
func (c *callEvaluator) bindReceiverType(function value) bindings {
	members := function.definition.Members
	if self, isBound := function.bindings.findArgument(nil); isBound && len(members) > 0 && isReceiver(members[0]) && members[0].Type != "" {
		if declared := c.values.evaluateVariable(members[0]); declared.isTypeParameter() {
			return append(bindings{{declared.definition, self}}, function.bindings...)
		}
	}
	return function.bindings
}

// findCallOperator returns the function that calling an instance or a module runs.
func (c *callEvaluator) findCallOperator(callee value) value {
	if callee.kind == moduleValue {
		return c.modules.findDefaultExport(callee)
	}
	for _, base := range c.hierarchy.evaluateOwnBases(callee.definition) {
		if base.kind == signatureValue || base.isFunction() { // F: Fn(A) -> B
			return base.substitute(callee.bindings)
		}
	}
	if name := c.getDialect(callee.definition.File).callOperators; name != "" {
		return c.members.findDeclaredMember(callee, name, lookupCallable).value
	}
	return value{}
}

// applyExternal returns an unknown value if the external callee may return one of the tree's objects that it was given.
func (c *callEvaluator) applyExternal(callee value, call *source.Call) value {
	if callee.involvesTree() || call != nil && call.TypeArguments != "" && callee.kind != namespaceValue {
		return value{}
	}
	arguments, _ := c.listArguments(call)
	if call != nil && call.TypeArguments != "" {
		arguments = slices.Concat(arguments, c.parseExpression(call.TypeArguments).operands)
	}
	for _, argument := range arguments {
		// A method of an external object rarely returns an instance that it receives, but it may return what a callback or a class does.
		if actual := c.values.evaluate(getCallSite(call), argument, lookupValue); actual.involvesTree() && (callee.kind == namespaceValue || actual.kind != instanceValue || isClassObject(actual)) {
			return value{}
		}
	}
	return value{kind: externalValue, file: callee.file}
}

func (c *callEvaluator) constructInstance(named value, call *source.Call) value {
	if arguments, _ := c.listArguments(call); len(arguments) == 1 && isBuiltin(named.definition) {
		switch argument := c.values.evaluate(getCallSite(call), arguments[0], lookupValue); named.definition.Type {
		case "#class": // type(x)
			return argument.withKind(typeValue)
		case "#tuple": // tuple(items)
			return value{kind: tupleValue, arguments: []value{c.values.getItem(getCallSite(call), argument, -1)}}
		}
	}
	instance := c.values.instantiateType(named)
	if !instance.isObject() || call == nil {
		return instance
	}
	owner := instance.definition
	constructor := owner // a tuple struct or a variant has parameters itself
	if owner.Modifiers.Has(source.Variant) {
		instance = value{kind: instanceValue, definition: owner.Parent}
	}
	parameters := c.hierarchy.listTypeParameters(instance.definition)
	switch {
	case len(parameters) == 0 || len(instance.arguments) > 0 && !slices.ContainsFunc(instance.arguments, value.isTypeParameter):
		return instance
	case call.TypeArguments != "" && call.TypeArguments != "()":
		instance.arguments = c.values.evaluateTypes(getCallSite(call), c.parseExpression(call.TypeArguments).operands)
		return instance
	}
	if constructors := c.hierarchy.listConstructors(owner); len(constructors) > 0 {
		constructor = c.selectOverload(newOverloads(lists.Map(constructors, newFunction)), call, true).definition
	}
	inferred := c.inferBindings(newFunction(constructor), call, true, true)
	instance.arguments = lists.Map(parameters, func(parameter *source.Definition) value {
		argument, _ := inferred.findArgument(parameter)
		return argument
	})
	return instance
}

// getResultType returns the declared result of function, or else the union of what it returns.
func (c *callEvaluator) getResultType(function *source.Definition) value {
	return c.returns.getOrCompute(c.engine, function, func() value {
		if function.Type != "" {
			return c.values.evaluateTypeText(getInnerSite(function), function.Type)
		}
		return newUnion(lists.Map(lists.Take(function.ListMembers(source.KindReturn), maxReturnCount), func(returned *source.Definition) value {
			return c.values.evaluateText(getSite(returned), returned.Value)
		})...)
	})
}

// listParameters returns the parameters of function that correspond to arguments.
func listParameters(function *source.Definition, isBound bool) []*source.Definition {
	parameters := function.ListMembers(source.KindParameter)
	if len(parameters) > 0 && parameters[0].Modifiers.Has(source.Receiver) && (isBound || parameters[0].Modifiers.Has(source.Static)) {
		return parameters[1:]
	}
	return parameters
}

// acceptsArgumentCount reports whether function can be called with count arguments.
func acceptsArgumentCount(function *source.Definition, count int, isBound bool) bool {
	if function.Modifiers.Has(source.Variadic) {
		return true
	}
	parameters := listParameters(function, isBound)
	requiredCount, isVariadic := 0, false
	for _, parameter := range parameters {
		isVariadic = isVariadic || parameter.Modifiers.Has(source.Variadic)
		if !parameter.Modifiers.Has(source.Optional | source.Variadic) {
			requiredCount++
		}
	}
	// In C++, default arguments are in the prototype and not in the definition.
	hasHiddenDefaults := function.Parent.Kind == source.KindExtension && function.File.Language.GlobalNames
	return (count >= requiredCount || hasHiddenDefaults) && (count <= len(parameters) || isVariadic)
}

// getParameterType returns the type that function declares for the argument at index, whose keyword may be empty.
func (c *callEvaluator) getParameterType(function value, index int, keyword string, isBound bool) value {
	if function.kind == signatureValue {
		return function.getArgument(index + 1)
	}
	parameters := listParameters(function.definition, isBound)
	restIndex := slices.IndexFunc(parameters, func(parameter *source.Definition) bool { return parameter.Modifiers.Has(source.Variadic) })
	isRest := keyword == "" && restIndex >= 0 && index >= restIndex
	position := index
	if keyword != "" {
		position = slices.IndexFunc(parameters, func(parameter *source.Definition) bool { return parameter.Name == keyword })
	} else if isRest {
		position = restIndex
	}
	if position < 0 || position >= len(parameters) || parameters[position].Type == "" {
		return value{}
	}
	declared := c.values.evaluateVariable(parameters[position]).substitute(function.bindings)
	if isRest {
		return c.values.getItem(getSite(parameters[position]), declared, index-restIndex)
	}
	return declared
}

func getKeyword(argument *expression) string {
	if argument.operator == "keyword" {
		return argument.getOperand(0).name
	}
	return ""
}

// selectOverload returns the first of the overloads of callee that match the arguments of call best.
func (c *callEvaluator) selectOverload(callee value, call *source.Call, isBound bool) value {
	overloads := callee.listOverloads()
	arguments, isCountKnown := c.listArguments(call)
	if len(overloads) == 1 || !isCountKnown {
		return overloads[0]
	}
	overloads = lists.FilterOrAll(overloads, func(function value) bool { return acceptsArgumentCount(function.definition, len(arguments), isBound) })
	if len(overloads) == 1 {
		return overloads[0]
	}
	actual := c.values.evaluateAll(getCallSite(call), arguments, lookupValue)
	best, bestScore := overloads[0], 0
	for overloadIndex, function := range lists.Take(overloads, maxOverloadCount) {
		score := 0
		for index, argument := range arguments {
			score += c.scoreArgument(c.getParameterType(function, index, getKeyword(argument), isBound), actual[index])
		}
		if overloadIndex == 0 || score > bestScore {
			best, bestScore = function, score
		}
	}
	return best
}

// The scores of an argument for a parameter.
const (
	scoreMismatch = -8
	scoreUnknown  = 0
	scoreSubtype  = 2
	scoreExact    = 3
)

func (c *callEvaluator) scoreArgument(expected, actual value) int {
	if expected.kind == unionValue {
		return slices.Max(lists.Map(expected.arguments, func(alternative value) int { return c.scoreArgument(alternative, actual) }))
	}
	switch {
	case actual.kind <= nullValue || actual.kind == unionValue || !expected.isKnown() || expected.isTypeParameter() || actual.isTypeParameter():
		return scoreUnknown
	case actual.isFunction():
		if len(c.closures.listSignatures(expected)) > 0 {
			return scoreSubtype
		}
		return scoreMismatch
	case expected.isObject() && actual.isObject():
		return c.scoreObject(expected.definition, actual.definition)
	case expected.kind == externalValue && actual.kind == externalValue && expected.name == actual.name:
		return scoreExact
	case expected.kind == externalValue && (actual.isExternal() || actual.isObject() && c.hierarchy.hasExternalBase(actual.definition)):
		return scoreUnknown - 1
	case actual.kind == externalValue && actual.name == "":
		return scoreUnknown
	}
	return scoreMismatch
}

func (c *callEvaluator) scoreObject(expected, actual *source.Definition) int {
	switch {
	case expected == actual:
		return scoreExact
	case c.hierarchy.isSubtype(actual, expected):
		return scoreSubtype
	case actual.Modifiers.Has(source.Object): // structural typing
		return scoreUnknown
	}
	return scoreMismatch
}

// inferBindings binds the type parameters of function from the type arguments and arguments of call.
func (c *callEvaluator) inferBindings(function value, call *source.Call, isBound, includeLambdas bool) (inferred bindings) {
	position := getCallSite(call)
	if call.TypeArguments != "" {
		inferred = zipBindings(c.hierarchy.listTypeParameters(function.definition), c.values.evaluateTypes(position, c.parseExpression(call.TypeArguments).operands))
	}
	arguments, _ := c.listArguments(call)
	for index, argument := range arguments {
		if expected := c.getParameterType(function, index, getKeyword(argument), isBound); expected.hasTypeParameters() {
			if actual := c.values.evaluate(position, argument, lookupValue); includeLambdas || !actual.isFunction() {
				c.unifyTypes(expected, actual, &inferred, maxTypeDepth)
			}
		}
	}
	return inferred
}

// unifyTypes adds to inferred the bindings under which actual has the type expected.
func (c *callEvaluator) unifyTypes(expected, actual value, inferred *bindings, depth int) {
	if depth == 0 || actual.kind <= nullValue {
		return
	}
	switch {
	case expected.isTypeParameter():
		c.bindTypeParameter(expected, actual, inferred, depth)
	case expected.kind == unionValue:
		for _, isBare := range [...]bool{false, true} { // in "T | List<T>", the second is more specific
			for _, alternative := range expected.arguments {
				if alternative.isTypeParameter() == isBare {
					c.unifyTypes(alternative, actual, inferred, depth)
				}
			}
		}
	case actual.isFunction() || actual.kind == typeValue && expected.kind != typeValue:
		for _, signature := range lists.Take(c.closures.listSignatures(expected), 1) {
			if result := c.applyCallee(signature, nil, true); result.hasTypeParameters() {
				c.unifyTypes(result, c.applyCallee(actual, nil, true), inferred, depth-1)
			}
		}
	default:
		for index, argument := range c.listCorrespondingArguments(expected, actual) {
			c.unifyTypes(expected.getArgument(index), argument, inferred, depth-1)
		}
	}
}

func (c *callEvaluator) bindTypeParameter(parameter, actual value, inferred *bindings, depth int) {
	if _, isBound := inferred.findArgument(parameter.definition); isBound {
		return
	}
	if parameter.kind == typeValue {
		actual = c.values.instantiateType(actual)
	}
	actual.isSelf = false
	*inferred = append(*inferred, binding{parameter.definition, actual})
	for _, bound := range c.hierarchy.evaluateOwnBases(parameter.definition) {
		if bound.hasTypeParameters() {
			c.unifyTypes(bound, actual, inferred, depth-1)
		}
	}
}

// listCorrespondingArguments returns the type arguments of actual, converted to the type of expected.
func (c *callEvaluator) listCorrespondingArguments(expected, actual value) []value {
	if !expected.isObject() {
		if expected.kind == actual.kind && expected.name == actual.name {
			return actual.arguments
		}
		return nil
	}
	if converted := c.hierarchy.convertToBase(actual, expected.definition); converted.isKnown() {
		return converted.arguments
	}
	if isBuiltin(expected.definition) && len(expected.arguments) == 1 { // a protocol such as Iterable<T>
		return []value{c.members.applyOperator(c.getDialect(expected.definition.File), "element", actual)}
	}
	return nil
}

func isClassObject(instance value) bool {
	return isBuiltin(instance.definition) && instance.definition.Name == "Class"
}

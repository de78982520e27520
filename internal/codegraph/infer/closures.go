package infer

import (
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// closureEvaluator infers the parameter types of lambdas from the context in which they are written.
type closureEvaluator struct {
	*engine
	contexts   memo[*source.File, map[int]closureContext]
	signatures memo[*source.Definition, []value]
}

// closureContext is the call that has a closure as an argument, or the variable or return statement that has it as its value.
type closureContext struct {
	call          *source.Call
	argumentIndex int
	keyword       string
	member        *source.Definition
}

// searchBlocks returns the index of the first block of file that starts at or after offset.
func searchBlocks(file *source.File, offset int) int {
	index, _ := slices.BinarySearchFunc(file.Blocks, offset, func(block *source.Definition, offset int) int { return block.Start - offset })
	return index
}

func (c *closureEvaluator) evaluateClosureAt(file *source.File, start int) value {
	for _, block := range file.Blocks[searchBlocks(file, start):] {
		switch {
		case block.Start != start:
			return value{}
		case block.Modifiers.Has(source.Object):
			return value{kind: instanceValue, definition: block}
		case block.Modifiers.Has(source.Lambda):
			return newFunction(block)
		}
	}
	return value{}
}

// moveSite returns the site at offset, which is in a block that starts after position.
func moveSite(position site, offset int) site {
	file := position.scope.File
	if index := searchBlocks(file, offset); index > 0 && file.Blocks[index-1].Start >= position.scope.Start {
		for scope := file.Blocks[index-1]; scope != nil; scope = scope.Parent {
			if offset < scope.End {
				return site{scope: scope, offset: offset}
			}
		}
	}
	return position
}

// indexContexts maps the start offset of each closure in file to its context.
func (c *closureEvaluator) indexContexts(file *source.File) map[int]closureContext {
	return c.contexts.getOrCompute(c.engine, file, func() map[int]closureContext {
		contexts := map[int]closureContext{}
		for callIndex := range file.Calls {
			call := &file.Calls[callIndex]
			if !strings.Contains(call.Arguments, "^") {
				continue
			}
			arguments, _ := c.calls.listArguments(call)
			for index, argument := range arguments {
				keyword := getKeyword(argument)
				if keyword != "" {
					argument = argument.getOperand(1)
				}
				if argument.operator == operatorClosure {
					contexts[argument.offset] = closureContext{call: call, argumentIndex: index, keyword: keyword}
				}
			}
		}
		for _, scope := range slices.Concat([]*source.Definition{file.Root}, file.Definitions, file.Blocks) {
			for _, member := range scope.Members {
				if member.Kind > source.KindBlock && strings.HasPrefix(member.Value, "^") {
					contexts[c.parseExpression(member.Value).offset] = closureContext{member: member}
				}
			}
		}
		return contexts
	})
}

// inferParameter returns the type that the context of its function gives to a parameter without an annotation.
func (c *closureEvaluator) inferParameter(parameter *source.Definition) value {
	function := parameter.Parent
	index := slices.Index(listParameters(function, true), parameter)
	for _, signature := range c.listExpectedSignatures(function) {
		if signature.kind == externalValue {
			return signature
		}
		if inferred := c.calls.getParameterType(signature, index, "", true); index >= 0 && inferred.isKnown() {
			return inferred
		}
	}
	return value{}
}

func (c *closureEvaluator) listExpectedSignatures(function *source.Definition) []value {
	return c.signatures.getOrCompute(c.engine, function, func() []value {
		expected := c.getExpectedType(function)
		if expected.kind == externalValue && !expected.involvesTree() {
			return []value{{kind: externalValue}} // external code supplies the arguments
		}
		return c.listSignatures(expected)
	})
}

// getExpectedType returns the type that the context of a function or an object literal requires.
func (c *closureEvaluator) getExpectedType(closure *source.Definition) value {
	switch {
	case closure.Kind == source.KindFunction && closure.Value != "" && closure.Value[0] != '@':
		return c.values.evaluateTypeText(getSite(closure), closure.Value)
	case closure.Modifiers.Has(source.Object) && closure.Type != "":
		return c.values.evaluateTypeText(getSite(closure), closure.Type)
	case closure.Kind == source.KindFunction && closure.Parent.Modifiers.Has(source.Object):
		return c.members.findMember(c.getExpectedType(closure.Parent), closure.Name, lookupCallable).value
	case closure.Kind != source.KindBlock:
		return value{}
	}
	switch context := c.indexContexts(closure.File)[closure.Start]; {
	case context.call != nil:
		return c.getArgumentType(context)
	case context.member == nil:
	case context.member.Kind == source.KindReturn:
		return c.getExpectedResult(context.member.Parent)
	case context.member.Type != "":
		return c.values.evaluateVariable(context.member)
	}
	return value{}
}

// getExpectedResult returns the type that a return statement in scope must have.
func (c *closureEvaluator) getExpectedResult(scope *source.Definition) value {
	for scope.Kind == source.KindBlock && !scope.Modifiers.Has(source.Lambda) {
		scope = scope.Parent
	}
	if scope.Type != "" {
		return c.calls.getResultType(scope)
	}
	return newUnion(lists.Map(c.listExpectedSignatures(scope), func(signature value) value { return c.calls.applyCallee(signature, nil, true) })...)
}

// getArgumentType returns the type of the parameter that receives the closure of context.
func (c *closureEvaluator) getArgumentType(context closureContext) value {
	call := context.call
	callee := c.calls.evaluateCallee(call)
	isBound := callee.isBound() || call.Modifiers.Has(source.Constructor)
	arguments, _ := c.calls.listArguments(call)
	isExternalObject := callee.kind == externalValue || callee.kind == namespaceValue && call.Modifiers.Has(source.Constructor)
	if isExternalObject && !callee.involvesTree() && call.TypeArguments == "" && context.argumentIndex <= 1 {
		return value{kind: externalValue}
	}
	var fallback value
	for _, alternative := range callee.listAlternatives() {
		if alternative.kind == typeValue {
			alternative, isBound = c.getConstructors(alternative), true
		}
		overloads := lists.FilterOrAll(c.listSignatures(alternative), func(function value) bool {
			return function.kind == signatureValue || acceptsArgumentCount(function.definition, len(arguments), isBound)
		})
		for _, function := range overloads {
			expected := c.calls.getParameterType(function, context.argumentIndex, context.keyword, isBound)
			if function.kind == functionValue && expected.hasTypeParameters() {
				expected = expected.substitute(c.calls.inferBindings(function, call, isBound, false))
			}
			if len(c.listSignatures(expected)) > 0 {
				return expected
			}
			fallback = newUnion(fallback, expected)
		}
	}
	return fallback
}

func (c *closureEvaluator) getConstructors(named value) value {
	instance := c.values.instantiateType(named)
	if !instance.isObject() {
		return value{}
	}
	constructors := slices.Concat(c.hierarchy.listConstructors(instance.definition), c.hierarchy.listInheritedConstructors(instance.definition))
	return newOverloads(lists.Map(constructors, newFunction)).dropIfEmpty()
}

// listSignatures returns the functions and signatures through which a value of type callable is called.
func (c *closureEvaluator) listSignatures(callable value) (signatures []value) {
	for _, alternative := range callable.listAlternatives() {
		if alternative.kind == instanceValue || alternative.kind == moduleValue {
			instance := alternative
			if alternative = c.calls.findCallOperator(instance); !alternative.isKnown() && instance.kind == instanceValue {
				alternative = c.findAbstractMethod(instance)
			}
		}
		if alternative.isFunction() || alternative.kind == signatureValue {
			signatures = append(signatures, alternative.listOverloads()...)
		}
	}
	return signatures
}

// findAbstractMethod returns the only abstract method of a functional interface.
func (c *closureEvaluator) findAbstractMethod(instance value) value {
	if !c.getDialect(instance.definition.File).inheritsOverloads {
		return value{}
	}
	for _, owner := range append([]*source.Definition{instance.definition}, c.hierarchy.listAncestors(instance.definition)...) {
		abstract := lists.Filter(owner.ListMembers(source.KindFunction), func(method *source.Definition) bool { return method.Modifiers.Has(source.Interface) })
		if len(abstract) == 1 {
			return c.members.findDeclaredMember(instance, abstract[0].Name, lookupCallable).value
		}
	}
	return value{}
}

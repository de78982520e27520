package infer

import (
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// evaluator computes the values of expressions and variables.
type evaluator struct {
	*engine
	variables memo[*source.Definition, value]
	aliases   memo[*source.Definition, value]
}

func (e *evaluator) evaluateText(position site, text string) value {
	return e.evaluate(position, e.parseExpression(text), lookupValue)
}

func (e *evaluator) evaluateTypeText(position site, text string) value {
	return e.evaluateType(position, e.parseExpression(text))
}

// evaluate returns the value of node. mode applies to its last name.
func (e *evaluator) evaluate(position site, node *expression, mode lookupMode) value {
	switch node.operator {
	case operatorName:
		return e.readProperty(e.names.resolveName(position, node.name, mode), mode)
	case operatorMember:
		receiverMode := lookupValue
		if mode == lookupType {
			receiverMode = lookupType
		}
		receiver := e.evaluate(position, node.operands[0], receiverMode)
		return e.readProperty(e.members.findMember(receiver, node.name, mode).value, mode)
	case operatorGeneric:
		return e.applyTypeArguments(position, node, mode)
	case operatorResult:
		return e.calls.evaluateCallAt(position.scope.File, node.offset)
	case operatorClosure:
		return e.closures.evaluateClosureAt(position.scope.File, node.offset)
	case "or":
		return newUnion(e.evaluateAll(position, node.operands, mode)...)
	case "tuple":
		return value{kind: tupleValue, arguments: e.evaluateAll(position, node.operands, mode)}
	case "index":
		return e.evaluateSubscript(position, node, mode)
	case "element", "await", "try", "enter", "deref":
		return e.members.applyOperator(e.getDialect(position.scope.File), node.operator, e.evaluate(position, node.getOperand(0), lookupValue))
	case "item":
		return e.getItem(position, e.evaluate(position, node.getOperand(0), lookupValue), parseIndex(node.getOperand(1).name))
	case "payload":
		return e.evaluatePayload(position, node)
	case "in":
		return e.evaluate(moveSite(position, node.getOperand(0).offset), node.getOperand(1), mode)
	case "keyword":
		return e.evaluate(position, node.getOperand(1), mode)
	}
	return e.evaluateConversion(position, node)
}

// evaluateConversion handles the operators that convert between types and values.
func (e *evaluator) evaluateConversion(position site, node *expression) value {
	operand, file := node.getOperand(0), position.scope.File
	switch node.operator {
	case "as":
		instance := e.evaluateType(position, operand)
		if instance.isObject() && instance.definition.Modifiers.Has(source.Variant) {
			return value{kind: instanceValue, definition: instance.definition.Parent}
		}
		return instance
	case "class":
		return e.evaluateType(position, operand).mapAlternatives(func(instance value) value { return instance.withKind(typeValue) })
	case "scope":
		return e.evaluateScope(position, operand)
	case "typeof":
		return e.evaluate(position, operand, lookupValue)
	case "infer": // a type, or a function that constructs one
		named := e.evaluate(position, operand, lookupCallable)
		if function := named.listOverloads()[0].definition; named.isFunction() && function.IsMethod() && source.ContainsWord("new default", function.Name) {
			return e.hierarchy.getSelfInstance(function.Parent)
		} else if !named.isFunction() && named.kind != instanceValue {
			return e.evaluateType(position, operand)
		}
	case "func":
		return value{kind: signatureValue, arguments: e.evaluateTypes(position, node.operands), file: file}
	case "self":
		return e.names.getSelfType(position.scope)
	case "null":
		return value{kind: nullValue}
	case "external":
		return value{kind: externalValue, name: operand.name, file: file}
	}
	return e.evaluateModuleOperator(position, node)
}

func (e *evaluator) evaluateModuleOperator(position site, node *expression) value {
	file := position.scope.File
	switch node.operator {
	case "root":
		return value{kind: namespaceValue, file: file}
	case "crate":
		return e.modules.findCrateRoot(file)
	case "module":
		return value{kind: moduleValue, definition: findEnclosingModule(position.scope)}
	}
	return value{}
}

func (e *evaluator) evaluateAll(position site, nodes []*expression, mode lookupMode) []value {
	if mode == lookupType {
		return e.evaluateTypes(position, nodes)
	}
	return lists.Map(nodes, func(node *expression) value { return e.evaluate(position, node, lookupValue) })
}

func (e *evaluator) evaluateTypes(position site, nodes []*expression) []value {
	return lists.Map(nodes, func(node *expression) value { return e.evaluateType(position, node) })
}

// evaluateType returns an instance of the type that node denotes.
func (e *evaluator) evaluateType(position site, node *expression) value {
	evaluated := e.evaluate(position, node, lookupType)
	switch node.operator {
	case operatorName, operatorMember, operatorGeneric, operatorResult, "index", "scope":
		return e.instantiateType(evaluated)
	}
	return evaluated
}

// evaluateScope evaluates the part of a path before "::", which is a module or a type.
func (e *evaluator) evaluateScope(position site, node *expression) value {
	return e.evaluate(position, node, lookupType)
}

// instantiateType converts a type to an instance of it, and expands aliases.
func (e *evaluator) instantiateType(named value) value {
	switch named.kind {
	case typeValue:
		named.arguments = e.addDefaultArguments(named)
		if named.definition.Modifiers.Has(source.Alias) {
			return e.expandAlias(named)
		}
		return named.withKind(instanceValue)
	case namespaceValue:
		return value{kind: externalValue, name: named.name[strings.LastIndexAny(named.name, "./")+1:], arguments: named.arguments, file: named.file}
	case moduleValue:
		if exported := e.modules.findDefaultExport(named); exported.kind != moduleValue {
			return e.instantiateType(exported)
		}
		return value{}
	case functionValue:
		if named.definition.Kind == source.KindFunction && !isBuiltin(named.definition) { // a JavaScript constructor function
			return value{kind: instanceValue, definition: named.definition}
		}
	case unionValue:
		return named.mapAlternatives(e.instantiateType)
	}
	return named
}

// addDefaultArguments returns the type arguments of named, followed by the defaults of the omitted ones.
func (e *evaluator) addDefaultArguments(named value) []value {
	arguments := slices.Clip(named.arguments)
	if named.definition.File.Language.Family == "JavaScript" {
		for index, parameter := range e.hierarchy.listTypeParameters(named.definition) {
			if index == len(arguments) && parameter.Value != "" {
				arguments = append(arguments, e.aliases.getOrCompute(e.engine, parameter, func() value { return e.evaluateTypeText(getSite(parameter), parameter.Value) }))
			}
		}
	}
	return arguments
}

func (e *evaluator) expandAlias(alias value) value {
	definition := alias.definition
	switch definition.Type { // the built-in aliases that are operators on their arguments
	case "#or":
		return newUnion(alias.arguments...)
	case "#tuple":
		return value{kind: tupleValue, arguments: alias.arguments}
	case "#class":
		return alias.getArgument(0).mapAlternatives(func(instance value) value { return instance.withKind(typeValue) })
	case "#callable":
		return value{kind: signatureValue, arguments: append([]value{alias.getArgument(1)}, alias.getArgument(0).arguments...), file: definition.File}
	case "#returned":
		return e.calls.applyCallee(alias.getArgument(0), nil, true)
	}
	expanded := e.aliases.getOrCompute(e.engine, definition, func() value { return e.evaluateTypeText(getInnerSite(definition), definition.Type) })
	return expanded.substitute(append(zipBindings(e.hierarchy.listTypeParameters(definition), alias.arguments), alias.bindings...))
}

// evaluateAsAlias evaluates a variable that is used as a type.
func (e *evaluator) evaluateAsAlias(variable *source.Definition) value {
	return e.aliases.getOrCompute(e.engine, variable, func() value {
		if variable.Value == "" {
			return value{}
		}
		return e.evaluate(getSite(variable), e.parseExpression(variable.Value), lookupType)
	})
}

func (e *evaluator) applyTypeArguments(position site, node *expression, mode lookupMode) value {
	generic := e.evaluate(position, node.operands[0], mode)
	if generic.kind == typeValue || generic.kind == namespaceValue {
		generic.arguments, generic.isSelf = e.evaluateTypes(position, node.operands[1:]), false
	}
	return generic
}

// evaluateSubscript evaluates a[b], which in Python may also apply type arguments.
func (e *evaluator) evaluateSubscript(position site, node *expression, mode lookupMode) value {
	if mode == lookupType {
		return e.applyTypeArguments(position, node, mode)
	}
	operand := e.evaluate(position, node.getOperand(0), lookupValue)
	switch index := parseIndex(node.getOperand(1).name); {
	case operand.kind == typeValue:
		return e.applyTypeArguments(position, node, lookupValue)
	case node.getOperand(1).operator == "slice":
		return operand
	case operand.kind == tupleValue && index >= 0:
		return e.getItem(position, operand, index)
	}
	return e.members.applyOperator(e.getDialect(position.scope.File), "index", operand)
}

// getItem returns the element at index of a tuple, or any element of another sequence.
func (e *evaluator) getItem(position site, sequence value, index int) value {
	return sequence.mapAlternatives(func(alternative value) value {
		if alternative.kind == tupleValue && index >= 0 && index < len(alternative.arguments) {
			return alternative.arguments[index]
		}
		if alternative.kind == instanceValue && index >= 0 && index < 2 && isBuiltin(alternative.definition) && alternative.definition.Name == "pair" {
			return alternative.getArgument(index)
		}
		return e.members.applyOperator(e.getDialect(position.scope.File), "element", alternative)
	})
}

// evaluatePayload evaluates #payload(subject,Variant,field): a field of subject, which a pattern has matched with Variant.
func (e *evaluator) evaluatePayload(position site, node *expression) value {
	subject, field := e.evaluate(position, node.getOperand(0), lookupValue), node.getOperand(2).name
	if name := node.getOperand(1).name; source.ContainsWord("Some Ok Err", name) && (!subject.isObject() || isBuiltin(subject.definition)) {
		if subject.kind == externalValue && !subject.involvesTree() {
			return value{kind: externalValue}
		}
		if name == "Err" {
			return subject.getArgument(1)
		}
		return subject.getArgument(0)
	}
	variant := e.evaluateType(position, node.getOperand(1))
	if !variant.isObject() {
		return value{}
	}
	if subject.isObject() {
		variant.bindings = zipBindings(e.hierarchy.listTypeParameters(subject.definition), subject.arguments)
	}
	if field == "" {
		return variant
	}
	return e.members.findDeclaredMember(variant, field, lookupValue).value
}

// isProperty reports whether reading member calls it.
func (e *evaluator) isProperty(member value) bool {
	if !member.isFunction() {
		return false
	}
	function := member.listOverloads()[0].definition
	return function.Modifiers.Has(source.Property) || function.Kind == source.KindFunction && e.getDialect(function.File).hasBareCalls
}

// readProperty replaces a property with its result, and a unit variant with an instance of its enum.
func (e *evaluator) readProperty(member value, mode lookupMode) value {
	if mode == lookupType {
		return member
	}
	return member.mapAlternatives(func(alternative value) value {
		switch {
		case e.isProperty(alternative):
			return e.calls.applyCallee(alternative, nil, true)
		case alternative.kind == typeValue && alternative.definition.Modifiers.Has(source.Variant):
			return value{kind: instanceValue, definition: alternative.definition.Parent}
		}
		return alternative
	})
}

// evaluateVariable returns the declared type of a variable or parameter, or else the inferred one.
func (e *evaluator) evaluateVariable(variable *source.Definition) value {
	return e.variables.getOrCompute(e.engine, variable, func() value {
		position := getSite(variable)
		if variable.Type != "" {
			declared := e.evaluateTypeText(position, variable.Type)
			if variable.Value != "" && declared.isObject() && len(declared.arguments) > 0 && !declared.arguments[0].isKnown() { // Vec<_>
				if assigned := e.evaluateText(position, variable.Value); assigned.definition == declared.definition {
					return assigned
				}
			}
			if declared.isPointer = variable.Modifiers.Has(source.Reference); declared.isKnown() || variable.Value == "" {
				return declared
			}
		}
		switch {
		case variable.Value != "":
			return e.evaluateText(position, variable.Value)
		case variable.Kind != source.KindParameter:
			return value{}
		case variable.Modifiers.Has(source.Receiver) && variable.Parent.IsMethod():
			if self := e.hierarchy.getSelfInstance(variable.Parent.Parent); !variable.Modifiers.Has(source.Static) {
				return self
			}
			return e.hierarchy.getSelfInstance(variable.Parent.Parent).withKind(typeValue)
		}
		return e.closures.inferParameter(variable)
	})
}

package infer

import (
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
)

type valueKind uint8

const (
	unknownValue   valueKind = iota
	nullValue                // None, null or undefined
	externalValue            // an instance of the type called name, which is outside the tree
	namespaceValue           // the qualified name of a namespace, or of anything outside the tree
	moduleValue              // definition is a file's root or a scope, or nil for a directory
	typeValue                // the type definition itself, with type arguments
	instanceValue            // an instance of definition, which may be a type parameter or an object literal
	superValue               // the bases of definition
	functionValue            // definition is a function or a lambda
	signatureValue           // arguments contains a result type, then parameter types
	overloadsValue           // arguments contains the functions of one name
	tupleValue               // arguments contains the elements
	unionValue               // arguments contains the alternatives
)

const (
	maxUnionSize = 8
	// maxTypeDepth limits the nesting of type arguments, which recursive aliases would expand without end.
	maxTypeDepth = 4
)

// value is the abstract result of an expression. The zero value is unknown.
type value struct {
	kind       valueKind
	isSelf     bool // the receiver's type, which a member access replaces
	isPointer  bool // a C pointer or array, whose elements have this type
	isTopLevel bool // a namespaceValue for a name that has no declaration
	definition *source.Definition
	arguments  []value
	bindings   bindings     // of the type parameters that are free in a function or an object literal
	name       string       // also the import path of a module
	file       *source.File // in which name is resolved
}

// binding assigns a type to a type parameter, or to the self type if parameter is nil.
type binding struct {
	parameter *source.Definition
	argument  value
}

type bindings []binding

func (b bindings) findArgument(parameter *source.Definition) (value, bool) {
	for index := range b {
		if b[index].parameter == parameter {
			return b[index].argument, true
		}
	}
	return value{}, false
}

func zipBindings(parameters []*source.Definition, arguments []value) (zipped bindings) {
	for index, parameter := range parameters[:min(len(parameters), len(arguments))] {
		if arguments[index].isKnown() {
			zipped = append(zipped, binding{parameter, arguments[index]})
		}
	}
	return zipped
}

func isBuiltin(definition *source.Definition) bool { return definition.File.Location == "" }

func (v value) isKnown() bool { return v.kind != unknownValue }

func (v value) isObject() bool { return v.kind == instanceValue || v.kind == typeValue }

func (v value) isTypeParameter() bool {
	return v.isObject() && v.definition.Kind == source.KindTypeParameter
}

// isExternal reports whether v is certainly defined outside the tree.
func (v value) isExternal() bool {
	if v.kind == unionValue || v.kind == overloadsValue {
		return !slices.ContainsFunc(v.arguments, func(alternative value) bool { return !alternative.isExternal() })
	}
	return v.kind == externalValue || v.kind == namespaceValue || v.definition != nil && isBuiltin(v.definition) && !v.isTypeParameter()
}

// involvesTree reports whether v is, or is parameterised by, a type of the tree.
func (v value) involvesTree() bool {
	return v.definition != nil && !isBuiltin(v.definition) || slices.ContainsFunc(v.arguments, value.involvesTree)
}

func (v value) hasTypeParameters() bool {
	return v.isTypeParameter() || v.definition != nil && v.definition.Kind == source.KindBlock || slices.ContainsFunc(v.arguments, value.hasTypeParameters)
}

func (v value) getArgument(index int) value {
	if index < len(v.arguments) {
		return v.arguments[index]
	}
	return value{}
}

// withKind returns v with another kind, if v is a type or an instance.
func (v value) withKind(kind valueKind) value {
	if v.isObject() {
		v.kind = kind
	}
	return v
}

// listAlternatives returns the members of a union, or else v.
func (v value) listAlternatives() []value {
	if v.kind == unionValue {
		return v.arguments
	}
	return []value{v}
}

// listOverloads returns the members of an overload set, or else v.
func (v value) listOverloads() []value {
	if v.kind == overloadsValue {
		return v.arguments
	}
	return []value{v}
}

func (v value) isFunction() bool { return v.kind == functionValue || v.kind == overloadsValue }

// mapAlternatives returns the union of convert's results for each alternative of v.
func (v value) mapAlternatives(convert func(value) value) value {
	if v.kind != unionValue {
		return convert(v)
	}
	converted := make([]value, len(v.arguments))
	for index, alternative := range v.arguments {
		converted[index] = convert(alternative)
	}
	return newUnion(converted...)
}

// newUnion omits duplicates, and null and unknown values.
func newUnion(values ...value) value {
	var alternatives []value
	for _, operand := range values {
		for _, alternative := range operand.listAlternatives() {
			isDuplicate := slices.ContainsFunc(alternatives, func(other value) bool { return areSimilar(alternative, other) })
			if alternative.kind > nullValue && !isDuplicate && len(alternatives) < maxUnionSize {
				alternatives = append(alternatives, alternative)
			}
		}
	}
	switch len(alternatives) {
	case 0:
		return value{}
	case 1:
		return alternatives[0]
	}
	return value{kind: unionValue, arguments: alternatives}
}

func areSimilar(a, b value) bool {
	return a.kind == b.kind && a.definition == b.definition && a.name == b.name && slices.EqualFunc(a.arguments, b.arguments, areSimilar)
}

func newOverloads(functions []value) value {
	if len(functions) == 1 {
		return functions[0]
	}
	return value{kind: overloadsValue, arguments: functions}
}

// substitute replaces the type parameters in v that are bound in replacements.
func (v value) substitute(replacements bindings) value {
	if len(replacements) == 0 {
		return v
	}
	return v.substituteToDepth(replacements, maxTypeDepth)
}

func (v value) substituteToDepth(replacements bindings, depth int) value {
	if v.isSelf || v.isTypeParameter() {
		parameter := v.definition
		if v.isSelf {
			parameter = nil
		}
		if argument, isBound := replacements.findArgument(parameter); isBound {
			if v.kind == typeValue {
				return argument.withKind(typeValue)
			}
			return argument
		}
	}
	switch {
	case v.kind == unionValue:
		return v.mapAlternatives(func(alternative value) value { return alternative.substituteToDepth(replacements, depth) })
	case depth == 0:
		return value{kind: v.kind, definition: v.definition, name: v.name, file: v.file}.dropIfEmpty()
	case v.kind == functionValue || v.kind == instanceValue && v.definition.Kind == source.KindBlock:
		v.bindings = composeBindings(v.bindings, replacements, depth-1)
	case v.kind == typeValue && len(v.arguments) == 0 && v.definition.Modifiers.Has(source.Alias): // a member type, such as vector<T>::iterator
		v.bindings = composeBindings(v.bindings, replacements, depth-1)
	case len(v.arguments) > 0:
		if v.kind != overloadsValue {
			depth--
		}
		arguments := make([]value, len(v.arguments))
		for index, argument := range v.arguments {
			arguments[index] = argument.substituteToDepth(replacements, depth)
		}
		v.arguments = arguments
	}
	return v
}

func (v value) dropIfEmpty() value {
	if v.kind == overloadsValue && len(v.arguments) == 0 {
		return value{}
	}
	return v
}

// composeBindings returns bindings that have the effect of inner followed by outer.
func composeBindings(inner, outer bindings, depth int) bindings {
	if len(inner) == 0 {
		return outer
	}
	composed := make(bindings, 0, len(inner)+len(outer))
	for _, entry := range inner {
		composed = append(composed, binding{entry.parameter, entry.argument.substituteToDepth(outer, depth)})
	}
	for _, entry := range outer {
		if _, isBound := inner.findArgument(entry.parameter); !isBound {
			composed = append(composed, entry)
		}
	}
	return composed
}

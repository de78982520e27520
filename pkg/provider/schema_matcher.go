package provider

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const maxMatchedProperties = 64 // the size of a bit set

// A structureMatcher checks the parts of a derived schema that decoding does not: required and unknown
// properties, and nulls. It is much faster than the general validator, which decides whenever it does not match.
type structureMatcher struct {
	isNullable    bool
	items         *structureMatcher
	propertyNames []string
	properties    []*structureMatcher
	requiredSet   uint64 // by index in properties
}

// isPlainType reports whether goType consists only of structs, slices, pointers and scalars,
// with no embedded field or decoding method. The JSON decoders agree on such types.
func isPlainType(goType reflect.Type) bool {
	for method := range reflect.PointerTo(goType).Methods() {
		if strings.HasPrefix(method.Name, "Unmarshal") {
			return false
		}
	}
	switch kind := goType.Kind(); kind {
	case reflect.Struct:
		for field := range goType.Fields() {
			if field.Anonymous || field.IsExported() && field.Tag.Get("json") != "-" && !isPlainType(field.Type) {
				return false
			}
		}
		return true
	case reflect.Slice, reflect.Pointer:
		return goType.Elem().Kind() != reflect.Uint8 && goType.Elem().Kind() != reflect.Pointer && isPlainType(goType.Elem())
	default:
		return kind == reflect.String || kind >= reflect.Bool && kind <= reflect.Float64
	}
}

// compileMatcher returns the matcher for the schema of a plain type, or nil if it cannot represent the schema.
func compileMatcher(schema *jsonschema.Schema) *structureMatcher {
	matcher := &structureMatcher{isNullable: slices.Contains(schema.Types, "null")}
	if schema.Items != nil {
		if matcher.items = compileMatcher(schema.Items); matcher.items == nil {
			return nil
		}
	}
	for name, propertySchema := range schema.Properties {
		property := compileMatcher(propertySchema)
		isAmbiguous := slices.ContainsFunc(matcher.propertyNames, func(other string) bool { return strings.EqualFold(other, name) })
		if property == nil || isAmbiguous || len(matcher.properties) == maxMatchedProperties {
			return nil
		}
		if slices.Contains(schema.Required, name) {
			matcher.requiredSet |= 1 << len(matcher.properties)
		}
		matcher.propertyNames, matcher.properties = append(matcher.propertyNames, name), append(matcher.properties, property)
	}
	return matcher
}

// matchValue returns the data after the first value, and whether that value matches.
// data must have been decoded into the type without an error, so its syntax and value types are correct.
func (m *structureMatcher) matchValue(data []byte) (remainder []byte, isMatch bool) {
	if data = skipSeparators(data); len(data) == 0 {
		return nil, false
	}
	switch data[0] {
	case '{':
		return m.matchProperties(data[1:])
	case '[':
		for data, isMatch = skipSeparators(data[1:]), m.items != nil; isMatch && len(data) > 0; data = skipSeparators(data) {
			if data[0] == ']' {
				return data[1:], true
			}
			data, isMatch = m.items.matchValue(data)
		}
		return nil, false
	case '"':
		_, remainder = cutString(data)
		return remainder, true
	}
	length := 1
	for length < len(data) && data[length] != ',' && data[length] != ']' && data[length] != '}' {
		length++
	}
	return data[length:], data[0] != 'n' || m.isNullable
}

func (m *structureMatcher) matchProperties(data []byte) (remainder []byte, isMatch bool) {
	var seenSet uint64
	for data = skipSeparators(data); len(data) > 0; data = skipSeparators(data) {
		if data[0] == '}' {
			return data[1:], seenSet&m.requiredSet == m.requiredSet
		}
		name, value := cutString(data)
		index := slices.IndexFunc(m.propertyNames, func(known string) bool { return known == string(name) })
		if index < 0 || seenSet&(1<<index) != 0 {
			return nil, false
		}
		seenSet |= 1 << index
		if data, isMatch = m.properties[index].matchValue(value); !isMatch {
			return nil, false
		}
	}
	return nil, false
}

func skipSeparators(data []byte) []byte {
	for len(data) > 0 && (data[0] <= ' ' || data[0] == ',' || data[0] == ':') {
		data = data[1:]
	}
	return data
}

// cutString returns the escaped content of the JSON string that data starts with, and the data after it.
func cutString(data []byte) (content, remainder []byte) {
	for end := 1; ; end++ {
		offset := bytes.IndexByte(data[end:], '"')
		if offset < 0 {
			return nil, nil
		}
		end += offset
		backslashCount := 0
		for backslashCount < end && data[end-1-backslashCount] == '\\' {
			backslashCount++
		}
		if backslashCount%2 == 0 {
			return data[1:end], data[end+1:]
		}
	}
}

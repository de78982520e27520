package provider

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/ex-mcp/ex-mcp-server/internal/jsonwire"
)

// wrapperProperty contains a value that is not an object, because vendors require an object at the top level.
const wrapperProperty = "value"

// A typeSchema is the JSON Schema of a Go type.
type typeSchema struct {
	encoded   json.RawMessage // the form that is sent to the model
	validator *jsonschema.Resolved
	matcher   *structureMatcher // nil unless the type is plain
	isWrapped bool              // the Go value is in wrapperProperty
}

// schemaCache memoizes deriveSchema: it maps a reflect.Type to an immutable *typeSchema.
var schemaCache sync.Map

func getSchema[T any]() (*typeSchema, error) {
	goType := reflect.TypeFor[T]()
	if cached, found := schemaCache.Load(goType); found {
		return cached.(*typeSchema), nil
	}
	schema, err := deriveSchema(goType)
	if err != nil {
		return nil, fmt.Errorf("cannot derive a JSON Schema from type %v: %w", goType, err)
	}
	schemaCache.Store(goType, schema)
	return schema, nil
}

func deriveSchema(goType reflect.Type) (*typeSchema, error) {
	for goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	root, err := jsonschema.ForType(goType, &jsonschema.ForOptions{})
	if err != nil {
		return nil, err
	}
	schema := &typeSchema{isWrapped: root.Type != "object"}
	if schema.isWrapped {
		root = &jsonschema.Schema{
			Type: "object", Properties: map[string]*jsonschema.Schema{wrapperProperty: root}, Required: []string{wrapperProperty},
			AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
		}
	}
	portable := root.CloneSchemas()
	simplifySchema(portable)
	if schema.encoded, err = json.Marshal(portable); err != nil {
		return nil, err
	}
	if isPlainType(goType) {
		schema.matcher = compileMatcher(root)
	}
	schema.validator, err = root.Resolve(nil)
	return schema, err
}

// simplifySchema rewrites the constructs that some vendors reject: the type ["null","array"]
// that is derived for a slice, and a struct's schema without properties.
func simplifySchema(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if slices.Equal(schema.Types, []string{"null", "array"}) {
		schema.Type, schema.Types = "array", nil
	}
	if schema.Type == "object" && schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	for _, property := range schema.Properties {
		simplifySchema(property)
	}
	simplifySchema(schema.Items)
	simplifySchema(schema.AdditionalProperties)
}

// decodeValue validates data against schema, and decodes it.
func decodeValue[T any](schema *typeSchema, data []byte) (T, error) {
	if !schema.isWrapped {
		return decodeObject[T](schema, data)
	}
	wrapper, err := decodeObject[struct {
		Value T `json:"value"`
	}](schema, data)
	return wrapper.Value, err
}

func decodeObject[T any](schema *typeSchema, data []byte) (T, error) {
	if schema.matcher != nil && utf8.Valid(data) {
		if value := new(T); jsonwire.Unmarshal(data, value) == nil {
			if _, isMatch := schema.matcher.matchValue(data); isMatch {
				return *value, nil
			}
		}
	}
	var instance any
	var value, zero T
	if err := json.Unmarshal(data, &instance); err != nil {
		return zero, fmt.Errorf("invalid JSON: %w", err)
	}
	if err := schema.validator.Validate(instance); err != nil {
		return zero, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return zero, err
	}
	return value, nil
}

package wire

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// A schemaObject is a JSON object that preserves the order of its members, because a model generates properties in that order.
type schemaObject []schemaMember

type schemaMember struct {
	name  string
	value json.RawMessage
}

// anyValueSchema is equivalent to the schema true, which some vendors reject because it has no type.
const anyValueSchema = `{"anyOf":[{"type":"string"},{"type":"number"},{"type":"boolean"},{"type":"null"},{"type":"object"},{"type":"array"}]}`

// constraintKeywords are the keywords that Anthropic's structured output rejects.
var constraintKeywords = []string{
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
	"pattern", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties",
}

func parseObject(data []byte) (object schemaObject, isObject bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return nil, false
	}
	for decoder.More() {
		token, _ := decoder.Token() // after an error, Decode also fails
		var member schemaMember
		if member.name, _ = token.(string); decoder.Decode(&member.value) != nil {
			return nil, false
		}
		object = append(object, member)
	}
	return object, true
}

func (o schemaObject) getValue(name string) json.RawMessage {
	if index := slices.IndexFunc(o, func(member schemaMember) bool { return member.name == name }); index >= 0 {
		return o[index].value
	}
	return nil
}

func (o *schemaObject) deleteMember(name string) {
	*o = slices.DeleteFunc(*o, func(member schemaMember) bool { return member.name == name })
}

func (o *schemaObject) setValue(name, value string) {
	o.deleteMember(name)
	*o = append(*o, schemaMember{name, json.RawMessage(value)})
}

func (o schemaObject) encodeJSON() json.RawMessage {
	members := make([]string, len(o))
	for index, member := range o {
		members[index] = string(EncodeJSON(member.name)) + ":" + string(member.value)
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}")
}

func (o schemaObject) allowsObject() bool {
	return bytes.Contains(o.getValue("type"), []byte(`"object"`)) || o.getValue("properties") != nil
}

// EncodeJSON encodes a value that contains only encodable types and valid raw JSON.
func EncodeJSON[T any](value T) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// rewriteSchema applies rewrite to each subschema of schema, and then to schema itself. It returns invalid JSON unchanged.
func rewriteSchema(schema json.RawMessage, rewrite func(*schemaObject)) json.RawMessage {
	if string(schema) == "true" {
		schema = json.RawMessage(anyValueSchema)
	}
	object, isObject := parseObject(schema)
	if !isObject {
		return schema
	}
	for index, member := range object {
		switch member.name {
		case "properties", "$defs", "definitions":
			if children, isObject := parseObject(member.value); isObject {
				for childIndex := range children {
					children[childIndex].value = rewriteSchema(children[childIndex].value, rewrite)
				}
				object[index].value = children.encodeJSON()
			}
		case "anyOf", "oneOf", "allOf", "prefixItems":
			var children []json.RawMessage
			if json.Unmarshal(member.value, &children) == nil {
				object[index].value = EncodeJSON(lists.Map(children, func(child json.RawMessage) json.RawMessage { return rewriteSchema(child, rewrite) }))
			}
		case "items":
			object[index].value = rewriteSchema(member.value, rewrite)
		}
	}
	rewrite(&object)
	return object.encodeJSON()
}

// AdaptToolSchema returns an equivalent parameter schema that has a root of type object, and no subschema true.
func AdaptToolSchema(schema json.RawMessage) json.RawMessage {
	if len(schema) == 0 {
		schema = json.RawMessage("{}")
	}
	if bytes.Contains(schema, []byte("true")) {
		schema = rewriteSchema(schema, func(*schemaObject) {})
	}
	if bytes.HasPrefix(schema, []byte(`{"type":"object"`)) && bytes.Contains(schema, []byte(`"properties"`)) {
		return schema // the common case needs no parsing
	}
	root, isObject := parseObject(schema)
	if !isObject || root.getValue("type") != nil && root.getValue("properties") != nil {
		return schema
	}
	if root.getValue("type") == nil {
		root.setValue("type", `"object"`)
	}
	if root.getValue("properties") == nil {
		root.setValue("properties", "{}")
	}
	return root.encodeJSON()
}

// closeObject forbids undeclared properties. It reports false if the schema relies on them, as that of a map does.
func closeObject(object *schemaObject) bool {
	if !object.allowsObject() {
		return true
	}
	additional := string(object.getValue("additionalProperties"))
	if additional == "" && object.getValue("properties") != nil {
		object.setValue("additionalProperties", "false")
		return true
	}
	return additional == "false"
}

// CloseSchema closes every object of schema, moves value constraints into descriptions, and replaces oneOf with
// anyOf. It returns nil if an object cannot be closed.
func CloseSchema(schema json.RawMessage) json.RawMessage {
	isClosed := true
	closed := rewriteSchema(schema, func(object *schemaObject) {
		isClosed = closeObject(object) && isClosed
		if alternatives := object.getValue("oneOf"); alternatives != nil {
			object.deleteMember("oneOf")
			object.setValue("anyOf", string(alternatives))
		}
		for _, keyword := range constraintKeywords {
			if value := object.getValue(keyword); value != nil {
				var description string
				_ = json.Unmarshal(object.getValue("description"), &description) // it may be absent
				object.deleteMember(keyword)
				object.setValue("description", string(EncodeJSON(strings.TrimSpace(description+" ("+keyword+": "+string(value)+")"))))
			}
		}
	})
	if !isClosed {
		return nil
	}
	return closed
}

// MakeStrictSchema closes every object of schema for OpenAI's strict mode. It returns nil if strict mode
// cannot express schema, for example because a property is optional.
func MakeStrictSchema(schema json.RawMessage) json.RawMessage {
	isStrict := true
	strict := rewriteSchema(schema, func(object *schemaObject) {
		properties, _ := parseObject(object.getValue("properties"))
		var required []string
		_ = json.Unmarshal(object.getValue("required"), &required) // it may be absent
		hasOptional := slices.ContainsFunc(properties, func(property schemaMember) bool { return !slices.Contains(required, property.name) })
		hasUnsupported := slices.ContainsFunc([]string{"oneOf", "allOf", "not", "if", "uniqueItems"}, func(keyword string) bool { return object.getValue(keyword) != nil })
		isStrict = closeObject(object) && isStrict && !hasOptional && !hasUnsupported
	})
	if !isStrict {
		return nil
	}
	return strict
}

// AdaptGeminiSchema replaces const, which Gemini ignores, with enum, and removes $schema.
func AdaptGeminiSchema(schema json.RawMessage) json.RawMessage {
	return rewriteSchema(schema, func(object *schemaObject) {
		object.deleteMember("$schema")
		if value := object.getValue("const"); value != nil {
			object.deleteMember("const")
			object.setValue("enum", "["+string(value)+"]")
		}
	})
}

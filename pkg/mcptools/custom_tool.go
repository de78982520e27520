package mcptools

import (
	"context"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jsonobject"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// WithTool adds a tool of any shape, or replaces the one of that name. In is a struct, from
// which the schema is derived as in [provider.NewTool]; embed [Input] for the shared arguments.
// A string that run returns is the result's "content", and any other value is its "output".
//
// Like a built-in tool, it is logged, can return "pending", and has its result paged and its keys redacted.
// [New] panics if name is invalid or reserved, if run is nil, or if In has no schema.
func WithTool[In, Out any](name, description string, run func(context.Context, *CallContext, In) (Out, error)) Option {
	t := &tool{name: name, description: description, logName: name, mayHaveSideEffects: true}
	schema, err := deriveInputSchema[In](name)
	if err == nil && run == nil {
		err = errors.New("run is nil")
	}
	if err != nil {
		t.declarationErr = fmt.Errorf("WithTool(%q): %w", name, err)
	}
	t.newHandler = func() handler {
		return &customHandler[In, Out]{schema: schema, runTool: run, values: map[string]json.RawMessage{}}
	}
	return func(c *config) { c.customTools = append(c.customTools, t) }
}

// An inputSchema contains the arguments of a custom tool.
type inputSchema struct {
	Properties map[string]json.RawMessage `json:"properties"`
	Required   []string                   `json:"required"`
}

func deriveInputSchema[In any](name string) (schema inputSchema, err error) {
	if name == resultToolName {
		return schema, errors.New("this name is reserved for fetching pending results")
	}
	if inputType := reflect.TypeFor[In](); inputType.Kind() != reflect.Struct {
		return schema, fmt.Errorf("the input type %v must be a struct", inputType)
	}
	decoder, err := newInputDecoder(name, new(In))
	if err != nil {
		return schema, err
	}
	err = json.Unmarshal(decoder.Parameters, &schema)
	return schema, err
}

// newInputDecoder returns a tool whose Run validates its arguments and decodes them into target.
func newInputDecoder[In any](name string, target *In) (provider.Tool, error) {
	return provider.NewTool(name, "", func(_ context.Context, input In) (string, error) {
		*target = input
		return "", nil
	})
}

// A customHandler handles one call of a tool from [WithTool].
type customHandler[In, Out any] struct {
	schema  inputSchema
	runTool func(context.Context, *CallContext, In) (Out, error)
	values  map[string]json.RawMessage // by argument name
}

func (h *customHandler[In, Out]) declareArguments(c *call) {
	for _, name := range slices.Sorted(maps.Keys(h.schema.Properties)) {
		kind, description := newPropertyKind(h.schema.Properties[name])
		param := c.arguments.Add(name, new(json.RawMessage), args.Convert(kind, func(value json.RawMessage) (json.RawMessage, error) {
			h.values[name] = value
			return value, nil
		}), description).ListWithDescription()
		if slices.Contains(h.schema.Required, name) {
			param.Require()
		}
	}
}

// newPropertyKind returns the kind and the description of the argument that has the JSON Schema property.
// Like the built-in kinds, it accepts a number, boolean, list or object that a client sends as a string.
func newPropertyKind(property json.RawMessage) (kind args.Kind[json.RawMessage], description string) {
	members := map[string]json.RawMessage{}
	_ = json.Unmarshal(property, &members) // the schema true, for the type any, has no members
	_ = json.Unmarshal(members["description"], &description)
	delete(members, "description")
	schemaType := string(members["type"])
	if len(members) == 0 {
		members["title"] = json.RawMessage(`"any value"`) // args.Set requires at least one member
	}
	encoded := jsonobject.Encode(members)
	kind.Schema = string(encoded[1 : len(encoded)-1])
	kind.Parse = func(value json.RawMessage) (json.RawMessage, error) {
		var text string
		if schemaType != "" && !strings.Contains(schemaType, `"string"`) && json.Unmarshal(value, &text) == nil && json.Valid([]byte(text)) {
			return json.RawMessage(text), nil
		}
		return value, nil
	}
	return kind, description
}

func (h *customHandler[In, Out]) run(ctx context.Context, c *call) (*Result, error) {
	var input In
	decoder, err := newInputDecoder(c.tool.name, &input)
	if err == nil {
		_, err = decoder.Run(ctx, string(jsonobject.Encode(h.values)))
	}
	if err != nil {
		return nil, callerror.Invalidf("%w", err)
	}
	session, err := c.pipeline.StartSession(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Settle(ctx)
	callContext := &CallContext{parent: c, session: session}
	output, err := h.runTool(ctx, callContext, input)
	result := callContext.newResult()
	if err != nil {
		return result, err
	}
	if text, isText := any(output).(string); isText {
		result.Content = c.recorder.Redactor.RedactKeys(text)
		return result, nil
	}
	encoded, err := jsonv2.Marshal(output, json.DefaultOptionsV1(), jsontext.EscapeForHTML(false))
	if err != nil {
		return result, fmt.Errorf("the tool ran, but its output cannot be encoded as JSON: %w", err)
	}
	return result.addFields(map[string]json.RawMessage{"output": json.RawMessage(c.recorder.Redactor.RedactKeys(string(encoded)))}), nil
}

package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxToolNameLength = 64

// The errors of [CompleteObject], for [errors.Is].
var (
	ErrInvalidObject = errors.New("the response does not match the JSON Schema")
	ErrPaused        = errors.New("the tool loop paused before a final response")
)

// NewTool returns a tool whose parameter schema is derived from In, using the struct tags
// json (name, and omitempty or omitzero for an optional field) and jsonschema (description).
// Arguments that violate the schema are reported to the model, and run is not called. A
// string or [ToolResult] result is used as it is, and any other is encoded as JSON.
func NewTool[In, Out any](name, description string, run func(context.Context, In) (Out, error)) (Tool, error) {
	if name == "" || len(name) > maxToolNameLength || strings.ContainsFunc(name, isInvalidToolNameRune) {
		return Tool{}, fmt.Errorf("tool name %q must consist of 1 to %d ASCII letters, digits, underscores and hyphens", name, maxToolNameLength)
	}
	if run == nil {
		return Tool{}, fmt.Errorf("tool %q: run is nil", name)
	}
	schema, err := getSchema[In]()
	if err != nil {
		return Tool{}, fmt.Errorf("tool %q: %w", name, err)
	}
	runTyped := func(ctx context.Context, arguments string) (ToolResult, error) {
		input, err := decodeValue[In](schema, []byte(cmp.Or(strings.TrimSpace(arguments), "{}")))
		if err != nil {
			return ToolResult{}, fmt.Errorf("invalid arguments: %w", err)
		}
		output, err := run(ctx, input)
		if err != nil {
			return ToolResult{}, err
		}
		return encodeToolResult(output)
	}
	return Tool{Name: name, Description: description, Parameters: slices.Clone(schema.encoded), Run: runTyped}, nil
}

func isInvalidToolNameRune(r rune) bool {
	return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

func encodeToolResult(output any) (ToolResult, error) {
	switch output := output.(type) {
	case string:
		return ToolResult{Text: output}, nil
	case ToolResult:
		return output, nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(output); err != nil {
		return ToolResult{}, fmt.Errorf("the tool ran, but its result cannot be encoded as JSON: %w", err)
	}
	return ToolResult{Text: strings.TrimSuffix(text.String(), "\n")}, nil
}

// CompleteObject is [Complete] with a result of type T. It derives a JSON Schema from T as
// [NewTool] does, sets it as request.JSON, and appends it to the system message. If the
// response violates the schema, it sends one repair request to the same model, and then
// fails with [ErrInvalidObject]. The returned response covers both requests.
func CompleteObject[T any](ctx context.Context, p Provider, request *Request) (T, *Response, error) {
	var zero T
	schema, err := getSchema[T]()
	if err != nil {
		return zero, nil, err
	}
	objectRequest := *request
	objectRequest.JSON = &JSONFormat{Name: "response", Schema: slices.Clone(schema.encoded)}
	objectRequest.Messages = appendSystemText(request.Messages,
		"Your final response must be one JSON object that matches this JSON Schema, with no other text:\n"+string(schema.encoded))
	response, err := Complete(ctx, p, &objectRequest)
	if err != nil {
		return zero, response, err
	}
	if response.Paused {
		return zero, response, ErrPaused
	}
	value, decodeErr := decodeResponse[T](schema, response)
	if decodeErr != nil && !response.Truncated { // a repair would reach the same output limit
		if response, err = requestRepair(ctx, p, objectRequest, response, decodeErr); err != nil {
			return zero, response, fmt.Errorf("%w: %s; the repair request failed: %w", ErrInvalidObject, decodeErr.Error(), err)
		}
		value, decodeErr = decodeResponse[T](schema, response)
	}
	if decodeErr != nil {
		return zero, response, fmt.Errorf("%w: %w", ErrInvalidObject, decodeErr)
	}
	return value, response, nil
}

// appendSystemText returns a copy of messages with text in the first system message, because strict chat templates allow only one.
func appendSystemText(messages []Message, text string) []Message {
	if len(messages) == 0 || messages[0].Role != RoleSystem {
		return slices.Concat([]Message{System(text)}, messages)
	}
	messages = slices.Clone(messages)
	messages[0].Text += "\n\n" + text
	return messages
}

// decodeResponse decodes the JSON object in response.Text, ignoring a code fence or prose around it.
func decodeResponse[T any](schema *typeSchema, response *Response) (T, error) {
	text := response.Text
	if start, end := strings.IndexByte(text, '{'), strings.LastIndexByte(text, '}'); start >= 0 && start < end {
		text = text[start : end+1]
	}
	value, err := decodeValue[T](schema, []byte(text))
	if err != nil && response.Truncated {
		err = fmt.Errorf("the response reached the output token limit; increase Request.MaxTokens: %w", err)
	}
	return value, err
}

// requestRepair continues the conversation with decodeErr, and returns a response that includes invalid.
func requestRepair(ctx context.Context, p Provider, request Request, invalid *Response, decodeErr error) (*Response, error) {
	l := toolLoop{provider: p, request: request, yield: func(Event, error) bool { return true }}
	l.total = Response{
		Route: invalid.Route, Unconfirmed: invalid.Unconfirmed, Usage: invalid.Usage,
		Searches: invalid.Searches, Sources: invalid.Sources, Notes: invalid.Notes,
	}
	l.addNotes("the first response did not match the JSON Schema, so a repair request was sent")
	l.pinModel(invalid.Model)
	added := append(invalid.Messages(), User("Your response is invalid: "+decodeErr.Error()+"\nRespond again with only the corrected JSON object."))
	l.request.Messages = slices.Concat(request.Messages, added)
	l.request.NoToolCalls, l.request.RequiredTool, l.request.Restartable = true, "", true
	repaired, err := l.runToCompletion(ctx)
	if err != nil {
		invalid.Usage = l.total.Usage
		return invalid, err
	}
	repaired.Earlier = added
	return repaired, nil
}

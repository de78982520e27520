package providertest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	_ "image/jpeg" // for GLM's limit on an image's sides
	_ "image/png"
	"math"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A validator records the first validation error of a request.
type validator struct{ err error }

func (v *validator) rejectIf(isInvalid bool, format string, args ...any) {
	if isInvalid && v.err == nil {
		v.err = fmt.Errorf(format, args...)
	}
}

func isOneOf[T comparable](value T, allowed ...T) bool { return slices.Contains(allowed, value) }

func isOutOfRange(value *float64, low, high float64) bool {
	return value != nil && (*value < low || *value > high)
}

func isFunctionName(name string, maxLength int) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return name != "" && len(name) <= maxLength && strings.Trim(name, allowed) == ""
}

// validateCommon applies the rules that all vendors share.
func validateCommon(chat *chatRequest, imageTypes []string) error {
	var v validator
	v.rejectIf(len(chat.request.Messages) == 0, "messages must not be empty")
	v.rejectIf(!isOneOf(chat.ResponseFormat.Type, "", "text", "json_object", "json_schema"), "unknown response_format")
	v.rejectIf(chat.ResponseFormat.Type == "json_schema" && len(chat.ResponseFormat.JSONSchema.Schema) == 0, "json_schema needs a schema")
	var pendingCallIDs []string
	for index, message := range chat.request.Messages {
		v.rejectIf(!isOneOf(message.Role, "system", "user", "assistant", "tool"), "unknown role %q", message.Role)
		if message.Role == provider.RoleTool {
			v.rejectIf(!slices.Contains(pendingCallIDs, message.ToolCallID), "tool_call_id %q is not found", message.ToolCallID)
			pendingCallIDs = slices.DeleteFunc(pendingCallIDs, func(id string) bool { return id == message.ToolCallID })
		} else if len(pendingCallIDs) > 0 {
			break
		}
		for _, call := range message.ToolCalls {
			pendingCallIDs = append(pendingCallIDs, call.ID)
		}
		for _, attachment := range message.Images {
			v.rejectIf(!chat.model.Images, "image input is not supported by %s", chat.Model)
			v.rejectIf(!slices.Contains(imageTypes, strings.TrimPrefix(attachment.MIME, "image/")),
				"unsupported image format %s in message %d", attachment.MIME, index)
		}
	}
	v.rejectIf(len(pendingCallIDs) > 0, "these tool_call_ids did not have response messages: %v", pendingCallIDs)
	return v.err
}

func validateKimi(chat *chatRequest) error {
	var v validator
	v.rejectIf(isOutOfRange(chat.Temperature, 1, 1), "invalid temperature: only 1 is allowed for this model")
	v.rejectIf(isOutOfRange(chat.TopP, 0.95, 0.95), "invalid top_p: only 0.95 is allowed for this model")
	v.rejectIf(len(chat.Stop) > 5, "stop accepts at most 5 strings")
	v.rejectIf(chat.hasField("thinking"), "thinking is not supported by this model")
	v.rejectIf(!isOneOf(chat.ReasoningEffort, "", "low", "high", "max"), "invalid reasoning_effort %q", chat.ReasoningEffort)
	v.rejectIf(chat.request.MaxTokens < 0 || chat.request.MaxTokens > 1<<20, "max_completion_tokens is out of range")
	v.rejectIf(!isOneOf(chat.ToolChoice, nil, "auto", "none", "required"), "tool_choice 'specified' is incompatible with thinking enabled")
	v.rejectIf(chat.ResponseFormat.Type == "json_schema" && chat.ResponseFormat.JSONSchema.Name == "", "json_schema needs a name")
	for index, message := range chat.request.Messages {
		encoded, hasToolCalls := chat.Messages[index], len(message.ToolCalls) > 0
		isEmpty := encoded.Content == "" || message.Text == "" && len(message.Images) == 0 && !hasToolCalls
		v.rejectIf(isEmpty, "the message at position %d with role '%s' must not be empty", index, message.Role)
		v.rejectIf(hasToolCalls && encoded.getReasoningContent() == "", "thinking is enabled but reasoning_content is missing in assistant tool call message at index %d", index)
	}
	var names []string
	for _, tool := range chat.request.Tools {
		v.rejectIf(!isFunctionName(tool.Name, 128) || strings.IndexAny(tool.Name, "0123456789-") == 0, "function name %q is invalid", tool.Name)
		v.rejectIf(slices.Contains(names, tool.Name), "function name %s is duplicated", tool.Name)
		names = append(names, tool.Name)
		var parameters parameterSchema
		v.rejectIf(json.Unmarshal(tool.Parameters, &parameters) != nil || !parameters.hasAllTypes(),
			"the parameters of %s need a type on every property", tool.Name)
	}
	return v.err
}

type parameterSchema struct {
	Type, AnyOf json.RawMessage
	Properties  map[string]parameterSchema
	Items       *parameterSchema
}

func (s parameterSchema) hasAllTypes() bool {
	for _, property := range s.Properties {
		if !property.hasAllTypes() {
			return false
		}
	}
	return (s.Type != nil || s.AnyOf != nil) && (s.Items == nil || s.Items.hasAllTypes())
}

func validateGLM(chat *chatRequest) error {
	var v validator
	for field := range chat.fields {
		v.rejectIf(!isOneOf(field, "model", "messages", "stream", "thinking", "reasoning_effort", "do_sample", "temperature", "top_p",
			"max_tokens", "tools", "tool_choice", "tool_stream", "stop", "response_format", "request_id", "user_id"), "unknown field %s", field)
	}
	v.rejectIf(isOutOfRange(chat.Temperature, 0, 1), "temperature must be within [0, 1]")
	v.rejectIf(chat.Temperature != nil && math.Round(*chat.Temperature*100)/100 != *chat.Temperature, "temperature takes two decimals at most")
	v.rejectIf(isOutOfRange(chat.TopP, 0.01, 1), "top_p must be within [0.01, 1]")
	v.rejectIf(chat.MaxTokens != nil && (*chat.MaxTokens < 1 || *chat.MaxTokens > 131_072), "max_tokens must be within [1, 131072]")
	v.rejectIf(!isOneOf(chat.ToolChoice, nil, "auto"), "tool_choice must be auto")
	v.rejectIf(chat.ResponseFormat.Type == "json_schema", "response_format must be text or json_object")
	v.rejectIf(!isOneOf(chat.Thinking.Type, "", "enabled", "disabled"), "invalid thinking.type")
	if chat.Model >= "glm-5.3" {
		v.rejectIf(chat.Thinking.Type == "disabled" || !isOneOf(chat.ReasoningEffort, "", "low", "high", "max"),
			"This model always engages in thinking and cannot be disabled; use low, high or max")
	}
	v.rejectIf(chat.Model < "glm-5.2" && chat.ReasoningEffort != "", "reasoning_effort is not supported by this model")
	return cmp.Or(v.err, validateGLMTools(chat), validateGLMMessages(chat))
}

func validateGLMTools(chat *chatRequest) error {
	var v validator
	v.rejectIf(len(chat.Tools) > 128, "too many tools")
	for _, tool := range chat.Tools {
		function := tool.Function
		v.rejectIf(tool.Type == "function" && (!isFunctionName(function.Name, 64) || function.Description == "" || function.Parameters == nil),
			"function %q needs a valid name, a description and parameters", function.Name)
		v.rejectIf(tool.WebSearch.Enable && tool.WebSearch.Engine == "", "search_engine is required")
	}
	return v.err
}

func validateGLMMessages(chat *chatRequest) error {
	var v validator
	v.rejectIf(!slices.ContainsFunc(chat.Messages, func(message chatMessage) bool { return message.Role == provider.RoleUser }), "messages must contain a user message")
	for index, message := range chat.request.Messages {
		_, parts := chat.Messages[index].Content.([]any)
		v.rejectIf(parts && !chat.model.Images, "content must be a string for this model")
		for _, attachment := range message.Images {
			size, _, _ := image.DecodeConfig(bytes.NewReader(attachment.Data))
			v.rejectIf(len(attachment.Data) >= 5<<20 || max(size.Width, size.Height) > 6000, "an image must be under 5 MB and 6000x6000")
		}
	}
	return v.err
}

func validateOpenRouter(chat *chatRequest) error {
	var v validator
	v.rejectIf(isOutOfRange(chat.Temperature, 0, 2), "temperature must be within [0, 2]")
	effort := cmp.Or(chat.request.Effort, "low")
	v.rejectIf(!isOneOf(effort, "minimal", "low", "medium", "high", "xhigh", "max"),
		"Reasoning is mandatory for this endpoint, and %q is not an effort that it takes", effort)
	return cmp.Or(v.err, validateSignedReasoning(chat))
}

func validateLocal(chat *chatRequest) error {
	var v validator
	v.rejectIf(chat.model.NoTools && len(chat.Tools) > 0, "%s does not support tools", chat.Model)
	return cmp.Or(v.err, validateModelFamily(chat))
}

package openaicompat

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

const (
	// protocolName is the [provider.Origin.Protocol] of the messages that this package produces.
	protocolName = "chat-completions"

	emptyContent       = "(empty)" // servers reject a message without content
	toolChoiceNone     = "none"
	toolChoiceRequired = "required"
)

func (c *chatProtocol) newCall(ctx context.Context, base *transport.Call) (call *Call, err error) {
	call = &Call{Call: base}
	request, model := call.Request, call.Model
	call.Body = Body{
		Model:       model.ID,
		Messages:    make([]Message, len(request.Messages)),
		Temperature: request.Temperature,
		TopP:        request.TopP,
		Seed:        request.Seed,
		Stop:        request.Stop,
		MaxTokens:   request.OutputCap(model),
		Stream:      !request.NoStream,
	}
	if call.Body.Stream {
		call.Body.StreamOptions = &StreamOptions{IncludeUsage: true}
	}
	for index := range request.Messages {
		call.Body.Messages[index] = encodeMessage(&request.Messages[index], model.ID)
	}
	if err := c.addTools(call); err != nil {
		return nil, err
	}
	// JSON mode constrains every output token, which prevents tool calls.
	if request.JSON != nil && (len(call.Body.Tools) == 0 || request.NoToolCalls) {
		call.Body.ResponseFormat = newResponseFormat(request.JSON.Name, request.JSON.Schema)
	}
	if c.dialect.Shape != nil {
		err = c.dialect.Shape(ctx, call)
	}
	if limit := call.Body.getOutputLimit(); limit > 0 && limit < request.MaxTokens {
		call.Notef("%s can generate at most %d tokens for this request, so that limit was sent instead of %d", model.ID, limit, request.MaxTokens)
	}
	return call, err
}

// encodeMessage depends only on message and modelID, so that the prefix of a conversation stays cacheable.
func encodeMessage(message *provider.Message, modelID string) Message {
	encoded := Message{Role: message.Role, ToolCallID: message.ToolCallID, Content: encodeContent(message)}
	origin := message.Origin
	isSameOrigin := origin.Protocol == protocolName && strings.EqualFold(origin.Model, modelID)
	if isSameOrigin {
		encoded.ReasoningDetails = message.ReasoningDetails
	}
	// The text of another model's reasoning details is omitted too.
	hasForeignDetails := len(message.ReasoningDetails) > 0 && !isSameOrigin && origin != provider.Origin{}
	if message.Reasoning != "" && !hasForeignDetails {
		encoded.ReasoningContent = &message.Reasoning
	}
	for _, source := range message.ToolCalls {
		call := toolCall{ID: source.ID, Type: "function"}
		call.Function.Name, call.Function.Arguments = source.Name, source.Arguments
		// Servers parse earlier arguments, and reject the request if they are not a JSON object.
		if !strings.HasPrefix(strings.TrimSpace(source.Arguments), "{") || !json.Valid([]byte(source.Arguments)) {
			call.Function.Arguments = "{}"
		}
		if isSameOrigin && source.ExtraContent != "" && json.Valid([]byte(source.ExtraContent)) {
			call.ExtraContent = json.RawMessage(source.ExtraContent)
		}
		encoded.ToolCalls = append(encoded.ToolCalls, call)
	}
	return encoded
}

func encodeContent(message *provider.Message) any {
	hasText := strings.TrimSpace(message.Text) != ""
	switch {
	case len(message.Images) > 0:
		var parts []contentPart
		if hasText {
			parts = append(parts, contentPart{Type: "text", Text: message.Text})
		}
		for _, image := range message.Images {
			dataURL := "data:" + image.MIME + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
			parts = append(parts, contentPart{Type: "image_url", ImageURL: &imageURL{dataURL}})
		}
		return parts
	case hasText:
		return message.Text
	case len(message.ToolCalls) == 0:
		return emptyContent
	}
	return nil
}

func (c *chatProtocol) addTools(call *Call) error {
	request := call.Request
	if request.NoToolCalls && !c.dialect.ToolChoice {
		return nil
	}
	if request.WebSearch {
		call.OfferSearch(func() bool { return c.dialect.ServerSearch(call) })
	}
	tools := slices.Concat(request.Tools, call.OfferedTools)
	if len(tools) > 0 && call.Model.NoTools {
		call.DropTools()
		return nil
	}
	for _, tool := range tools {
		definition := functionTool{Type: "function"}
		definition.Function.Name, definition.Function.Description = tool.Name, cmp.Or(tool.Description, tool.Name)
		definition.Function.Parameters = wire.AdaptToolSchema(tool.Parameters)
		call.Body.Tools = append(call.Body.Tools, definition)
	}
	return call.setToolChoice(tools)
}

func (c *Call) setToolChoice(tools []provider.Tool) error {
	switch name := c.Request.RequiredTool; {
	case c.Request.NoToolCalls:
		if len(c.Body.Tools) > 0 {
			c.Body.ToolChoice = toolChoiceNone
		}
	case name == "":
	case name == provider.AnyTool && len(tools) > 0:
		c.Body.ToolChoice = toolChoiceRequired
	case slices.ContainsFunc(tools, func(tool provider.Tool) bool { return tool.Name == name }):
		choice := functionTool{Type: "function"}
		choice.Function.Name = name
		c.Body.ToolChoice = choice
	default:
		return c.Errorf(provider.ErrBadRequest, "RequiredTool %q matches no tool in Request.Tools", name)
	}
	return nil
}

func newResponseFormat(name string, schema json.RawMessage) *ResponseFormat {
	if len(schema) == 0 {
		return &ResponseFormat{Type: "json_object"}
	}
	return &ResponseFormat{Type: "json_schema", JSONSchema: &jsonSchema{cmp.Or(name, "answer"), schema}}
}

package providertest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

var anthropicDialect = vendorDialect{
	basePath: "/v1", keyHeader: "X-Api-Key", imageTypes: commonImageTypes,
	models: listNativeModels(1e6, "claude-sonnet-5-6", "claude-haiku-5-5", "claude-opus-5-6", "claude-fable-5-2", "claude-sonnet-5-5", "claude-opus-5-5", "claude-haiku-4-5"),
	errors: map[error]wireError{
		provider.ErrAuth:         {401, "authentication_error", "invalid x-api-key"},
		provider.ErrBilling:      {400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."},
		provider.ErrRateLimit:    {429, "rate_limit_error", "This request would exceed the rate limit for your organization."},
		provider.ErrOverflow:     {400, "invalid_request_error", "prompt is too long: %d tokens > %d maximum"},
		provider.ErrUnknownModel: {404, "not_found_error", "model: unknown"},
		provider.ErrUnavailable:  {529, "overloaded_error", "Overloaded"},
		provider.ErrBadRequest:   {400, "invalid_request_error", "Invalid request"},
	},
	finishReasons: map[error]string{provider.ErrFiltered: "refusal"},
}

var anthropicProtocol = nativeProtocol{
	isChatPath: func(path string) bool { return path == "/messages" }, decodeRequest: decodeAnthropicRequest,
	buildDocument: buildAnthropicMessage, streamContent: streamAnthropicContent, endStream: endAnthropicStream,
	encodeError: func(failure wireError) object {
		return object{"type": "error", "error": object{"type": failure.code, "message": failure.message}}
	},
	encodeModels: func(models []provider.Model) object {
		return object{"has_more": false, "data": lists.Map(models, func(model provider.Model) object {
			return object{"type": "model", "id": model.ID, "max_input_tokens": model.Window, "max_tokens": model.MaxOutput}
		})}
	},
}

type anthropicRequest struct {
	Model     string
	MaxTokens int `json:"max_tokens"`
	Stream    bool
	System    blockList[anthropicBlock]
	Messages  []struct {
		Role    provider.Role
		Content blockList[anthropicBlock]
	}
	Tools []struct {
		Type, Name, Description string
		Schema                  json.RawMessage `json:"input_schema"`
		Allowed                 []string        `json:"allowed_domains"`
		Blocked                 []string        `json:"blocked_domains"`
	}
	ToolChoice struct{ Type, Name string } `json:"tool_choice"`
	Thinking   struct {
		Type         string
		Budget       int             `json:"budget_tokens"`
		BlockBinding json.RawMessage `json:"block_binding"`
	}
	OutputConfig struct {
		Effort provider.Effort
		Format *provider.JSONFormat
	} `json:"output_config"`
	Temperature *float64
	TopP        *float64 `json:"top_p"`
	Stop        []string `json:"stop_sequences"`
}

type anthropicBlock struct {
	Type, Text, Thinking, Signature, ID, Name string
	Input, Content                            json.RawMessage
	ToolUseID                                 string `json:"tool_use_id"`
	IsError                                   bool   `json:"is_error"`
	Source                                    struct {
		MediaType string `json:"media_type"`
		Data      []byte
	}
}

func decodeAnthropicRequest(_ Vendor, r *http.Request, data []byte) (*chatRequest, error) {
	var body anthropicRequest
	chat, err := decodeStrictly(data, &body, "model max_tokens stream system messages tools tool_choice thinking output_config "+
		"temperature top_p top_k stop_sequences cache_control metadata service_tier context_management")
	if err != nil {
		return nil, err
	}
	chat.Model, chat.Stream = body.Model, body.Stream
	chat.request = &provider.Request{
		Model: body.Model, MaxTokens: body.MaxTokens, NoStream: !body.Stream, Effort: body.OutputConfig.Effort, JSON: body.OutputConfig.Format,
		Temperature: body.Temperature, TopP: body.TopP, Stop: body.Stop, NoToolCalls: body.ToolChoice.Type == "none",
		RequiredTool: map[string]string{"any": provider.AnyTool, "tool": body.ToolChoice.Name}[body.ToolChoice.Type],
	}
	var v validator
	body.validateSettings(&v, r.Header)
	body.decodeTools(&v, chat)
	for _, block := range body.System {
		chat.request.Messages = append(chat.request.Messages, provider.System(block.Text))
	}
	isCallIDUsed := map[string]bool{}
	for index, message := range body.Messages {
		v.rejectIf(!isOneOf(message.Role, provider.RoleUser, provider.RoleAssistant), "messages.%d: Unexpected role %q", index, message.Role)
		v.rejectIf(len(message.Content) == 0, "messages.%d: all messages must have non-empty content", index)
		v.rejectIf(index > 0 && len(message.Content) > 0 && message.Content[0].Type == "tool_result" && body.Messages[index-1].Role != provider.RoleAssistant,
			"messages.%d: each `tool_result` block must have a corresponding `tool_use` block in the previous message", index)
		chat.request.Messages = append(chat.request.Messages, body.decodeMessage(&v, index, isCallIDUsed)...)
	}
	return chat, v.err
}

func (b *anthropicRequest) validateSettings(v *validator, header http.Header) {
	usesBudget := strings.Contains(b.Model, "-4-5")
	v.rejectIf(header.Get("Anthropic-Version") == "", "anthropic-version: header is required")
	v.rejectIf(b.MaxTokens < 1 || b.MaxTokens > 128_000, "max_tokens: expected a value from 1 to 128000")
	v.rejectIf(!usesBudget && !isOneOf(b.Thinking.Type, "", "adaptive"), `"thinking.type.%s" is not supported for this model`, b.Thinking.Type)
	v.rejectIf(usesBudget && (b.Thinking.Type == "adaptive" || b.OutputConfig.Effort != ""), "adaptive thinking is not supported on this model")
	v.rejectIf(b.Thinking.Type == "enabled" && (b.Thinking.Budget < 1024 || b.Thinking.Budget >= b.MaxTokens), "thinking.budget_tokens is out of range")
	v.rejectIf(b.Thinking.BlockBinding != nil && !strings.Contains(header.Get("Anthropic-Beta"), "thinking-binding-controls-2026-08-01"), "thinking.block_binding: Extra inputs are not permitted")
	v.rejectIf(!isOneOf(b.OutputConfig.Effort, "", "low", "medium", "high", "xhigh", "max"), "output_config.effort: invalid value")
	v.rejectIf(isOutOfRange(b.Temperature, 0, 1) || (!usesBudget || b.Thinking.Type == "enabled") && isOutOfRange(b.Temperature, 1, 1), "`temperature` is not supported with this value")
	v.rejectIf(strings.Contains(b.Model, "fable") && isOneOf(b.ToolChoice.Type, "any", "tool"), "tool_choice forces tool use is not compatible with this model")
	if format := b.OutputConfig.Format; format != nil {
		v.rejectIf(hasOpenObject(decodeAny(format.Schema), false), "output_config.format.schema: 'additionalProperties' must be explicitly set to false")
		v.rejectIf(wire.ContainsAny(string(format.Schema), `"minimum":`, `"maximum":`, `"maxLength":`, `"maxItems":`), "output_config.format.schema: a constraint is not supported")
	}
}

func (b *anthropicRequest) decodeTools(v *validator, chat *chatRequest) {
	for index, tool := range b.Tools {
		if strings.HasPrefix(tool.Type, "web_search_") {
			v.rejectIf(len(tool.Allowed) > 0 && len(tool.Blocked) > 0, "tools.%d: allowed_domains and blocked_domains cannot be combined", index)
			chat.request.WebSearch, chat.searchFilter = !chat.request.NoToolCalls, domainFilter{tool.Allowed, tool.Blocked}
			continue
		}
		schema, _ := decodeAny(tool.Schema).(object)
		v.rejectIf(!isFunctionName(tool.Name, 128) || schema["type"] != "object", "tools.%d: a valid name and an input_schema of type object are required", index)
		chat.request.Tools = append(chat.request.Tools, provider.Tool{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema})
	}
}

// decodeMessage returns a tool message for each result block, followed by the remaining content, if any.
func (b *anthropicRequest) decodeMessage(v *validator, index int, isCallIDUsed map[string]bool) (messages []provider.Message) {
	message := provider.Message{Role: b.Messages[index].Role}
	for _, block := range b.Messages[index].Content {
		switch block.Type {
		case "text":
			v.rejectIf(strings.TrimSpace(block.Text) == "", "messages.%d: text content blocks must contain non-whitespace text", index)
			message.Text += block.Text
		case "image":
			message.Images = append(message.Images, provider.Image{MIME: block.Source.MediaType, Data: block.Source.Data})
		case "thinking":
			v.rejectIf(block.Signature != Anthropic.signContent(b.Model, block.Thinking), "messages.%d: Invalid `signature` in `thinking` block", index)
			message.Reasoning += block.Thinking
		case "tool_use":
			v.rejectIf(!isFunctionName(block.ID, 256) || isCallIDUsed[block.ID], "messages.%d: tool_use.id must be unique and match ^[a-zA-Z0-9_-]+$", index)
			v.rejectIf(!bytes.HasPrefix(block.Input, []byte("{")), "messages.%d: tool_use.input: Input should be a valid dictionary", index)
			isCallIDUsed[block.ID] = true
			message.ToolCalls = append(message.ToolCalls, provider.ToolCall{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		case "tool_result":
			v.rejectIf(message.Text != "", "messages.%d: `tool_result` blocks must come first", index)
			var parts blockList[anthropicBlock]
			_ = json.Unmarshal(block.Content, &parts) // the content is optional
			text := strings.Join(lists.Map(parts, func(part anthropicBlock) string { return part.Text }), "")
			messages = append(messages, provider.Message{Role: provider.RoleTool, ToolCallID: block.ToolUseID, Text: text, IsError: block.IsError})
		case "server_tool_use":
			v.rejectIf(!bytes.Contains(block.Input, []byte("query")), "messages.%d: server_tool_use.input has no query", index)
		default:
			v.rejectIf(block.Type != "web_search_tool_result", "messages.%d: unknown block type %q", index, block.Type)
		}
	}
	if len(messages) == 0 || message.Text != "" || len(message.Images) > 0 {
		messages = append(messages, message)
	}
	return messages
}

package providertest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

func newResponsesDialect(basePath, keyHeader string, unknownModel wireError, models []provider.Model) vendorDialect {
	return vendorDialect{
		basePath: basePath, keyHeader: keyHeader, imageTypes: commonImageTypes, models: models,
		errors: map[error]wireError{
			provider.ErrAuth:         {401, "invalid_api_key", "Incorrect API key provided"},
			provider.ErrBilling:      {429, "insufficient_quota", "You exceeded your current quota, please check your plan and billing details."},
			provider.ErrRateLimit:    {429, "rate_limit_exceeded", "Rate limit reached"},
			provider.ErrOverflow:     {400, "context_length_exceeded", "This model's maximum prompt length is %[2]d but the request contains %[1]d tokens."},
			provider.ErrUnknownModel: unknownModel,
			provider.ErrUnavailable:  {500, "server_error", "The server had an error while processing your request."},
			provider.ErrBadRequest:   {400, "invalid_value", "Invalid request"},
		},
		finishReasons: map[error]string{provider.ErrFiltered: "content_filter"},
	}
}

var responsesProtocol = nativeProtocol{
	isChatPath: func(path string) bool { return path == "/responses" }, decodeRequest: decodeResponsesRequest,
	buildDocument: buildResponsesDocument, streamContent: streamResponsesContent, endStream: endResponsesStream,
	encodeError: func(failure wireError) object {
		return object{"error": object{"type": failure.code, "code": failure.code, "message": failure.message}}
	},
	encodeModels: func(models []provider.Model) object {
		return object{"object": "list", "data": lists.Map(models, OpenAI.encodeModel)}
	},
}

type responsesRequest struct {
	Model, Instructions string
	Input               blockList[responsesItem]
	Stream              bool
	Store               *bool
	Include             []string
	Tools               []struct {
		Type, Name, Description string
		Parameters              json.RawMessage
		Filters                 domainFilter
	}
	ToolChoice any `json:"tool_choice"`
	Reasoning  struct{ Effort provider.Effort }
	Text       struct {
		Format struct {
			Type, Name string
			Schema     json.RawMessage
			Strict     bool
		}
	}
	Temperature *float64
	TopP        *float64 `json:"top_p"`
	MaxTokens   int      `json:"max_output_tokens"`
	CacheKey    string   `json:"prompt_cache_key"`
}

type responsesItem struct {
	Type, Text, Name, Arguments, Output string
	Role                                provider.Role
	CallID                              string `json:"call_id"`
	EncryptedContent                    string `json:"encrypted_content"`
	Summary, Content                    blockList[responsesPart]
}

type responsesPart struct {
	Type, Text string
	ImageURL   string `json:"image_url"`
}

func decodeResponsesRequest(vendor Vendor, _ *http.Request, data []byte) (*chatRequest, error) {
	var body responsesRequest
	chat, err := decodeStrictly(data, &body, "model instructions input stream store include tools tool_choice reasoning text temperature top_p max_output_tokens "+
		"max_tool_calls prompt_cache_key parallel_tool_calls metadata client_metadata service_tier truncation user safety_identifier")
	if err != nil {
		return nil, err
	}
	chat.Model, chat.Stream, chat.includesEncryptedReasoning = body.Model, body.Stream, slices.Contains(body.Include, "reasoning.encrypted_content")
	request := &provider.Request{
		Model: body.Model, MaxTokens: body.MaxTokens, NoStream: !body.Stream, Effort: body.Reasoning.Effort, CacheKey: body.CacheKey,
		Temperature: body.Temperature, TopP: body.TopP, NoToolCalls: body.ToolChoice == "none", RequiredTool: decodeRequiredTool(body.ToolChoice),
	}
	chat.request = request
	if format := body.Text.Format; strings.HasPrefix(format.Type, "json_") {
		request.JSON = &provider.JSONFormat{Name: format.Name, Schema: format.Schema}
	}
	var v validator
	body.validateSettings(&v, vendor)
	for _, tool := range body.Tools {
		if tool.Type == "web_search" {
			v.rejectIf(vendor != XAI && tool.Filters.Excluded != nil, "Unknown parameter: 'tools.filters.excluded_domains'.")
			request.WebSearch, chat.searchFilter = !request.NoToolCalls, tool.Filters
			continue
		}
		v.rejectIf(tool.Type != "function" || !isFunctionName(tool.Name, 64), "Invalid tool %q of type %q.", tool.Name, tool.Type)
		request.Tools = append(request.Tools, provider.Tool{Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters})
	}
	if body.Instructions != "" {
		request.Messages = append(request.Messages, provider.System(body.Instructions))
	}
	for index := range body.Input {
		body.Input[index].appendToRequest(&v, vendor, request)
	}
	return chat, v.err
}

func (b *responsesRequest) validateSettings(v *validator, vendor Vendor) {
	format := b.Text.Format
	v.rejectIf(b.Store == nil || *b.Store, "store must be false: the vendor would retain the response")
	v.rejectIf(b.MaxTokens != 0 && b.MaxTokens < 16, "Invalid 'max_output_tokens': expected a value >= 16.")
	v.rejectIf(len(b.CacheKey) > 64, "Invalid 'prompt_cache_key': string too long.")
	v.rejectIf(vendor != XAI && !strings.HasPrefix(b.Model, "gpt-4") && b.Temperature != nil, "Unsupported parameter: 'temperature' is not supported with this model.")
	v.rejectIf(b.Reasoning.Effort == "minimal" || vendor == XAI && b.Reasoning.Effort == "max", "Unsupported value for 'reasoning.effort'.")
	v.rejectIf(format.Type == "json_schema" && format.Name == "", "Missing required parameter: 'text.format.name'.")
	v.rejectIf(format.Strict && hasOpenObject(decodeAny(format.Schema), true), "Invalid schema for response_format: every object must be closed, and every property required.")
}

// appendToRequest merges the consecutive items of one response into one assistant message.
func (item *responsesItem) appendToRequest(v *validator, vendor Vendor, request *provider.Request) {
	role := cmp.Or(item.Role, map[string]provider.Role{"function_call_output": provider.RoleTool, "text": provider.RoleUser}[item.Type], provider.RoleAssistant)
	if role == "developer" {
		role = provider.RoleSystem
	}
	if last := len(request.Messages) - 1; last < 0 || role != provider.RoleAssistant || request.Messages[last].Role != role {
		request.Messages = append(request.Messages, provider.Message{Role: role, Text: item.Text})
	}
	message := &request.Messages[len(request.Messages)-1]
	switch item.Type {
	case "reasoning":
		summary := strings.Join(lists.Map(item.Summary, func(part responsesPart) string { return part.Text }), "")
		v.rejectIf(item.EncryptedContent != vendor.signContent(request.Model, summary), "The encrypted content of the reasoning item could not be verified.")
		message.Reasoning += summary
	case "function_call":
		v.rejectIf(item.CallID == "" || len(item.CallID) > 64, "Invalid 'call_id': expected 1 to 64 characters.")
		message.ToolCalls = append(message.ToolCalls, provider.ToolCall{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
	case "function_call_output":
		message.ToolCallID, message.Text = item.CallID, item.Output
	default:
		v.rejectIf(!isOneOf(item.Type, "", "text", "message", "web_search_call"), "Invalid item type %q.", item.Type)
	}
	for _, part := range item.Content {
		if message.Text += part.Text; part.Type == "input_image" {
			image, err := vendor.decodeImage(part.ImageURL)
			v.rejectIf(err != nil, "Invalid 'image_url': %v.", err)
			message.Images = append(message.Images, image)
		}
	}
}

package providertest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ex-mcp/ex-mcp-server/internal/jsonwire" // fast enough that benchmarks measure the client, not the simulator
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

type object = map[string]any

// A chatRequest is a chat-completions request, with the union of vendors' fields.
type chatRequest struct {
	Model    string
	Messages []chatMessage
	Tools    []chatTool
	Stream   bool

	Temperature         *float64
	TopP                *float64 `json:"top_p"`
	Seed                *int64
	Stop                []string
	MaxTokens           *int            `json:"max_tokens"`
	MaxCompletionTokens *int            `json:"max_completion_tokens"`
	ReasoningEffort     provider.Effort `json:"reasoning_effort"`
	Reasoning           struct{ Effort provider.Effort }
	Thinking            struct{ Type string }
	ToolChoice          any    `json:"tool_choice"` // a string, or an object that specifies a function
	ToolStream          bool   `json:"tool_stream"`
	PromptCacheKey      string `json:"prompt_cache_key"`
	SessionID           string `json:"session_id"`
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	ResponseFormat struct {
		Type       string
		JSONSchema provider.JSONFormat `json:"json_schema"`
	} `json:"response_format"`

	fields  map[string]ignoredValue // the names of the top-level fields
	request *provider.Request
	model   provider.Model

	// The other protocols set only Model, Stream, fields, request, and these.
	searchFilter               domainFilter
	includesEncryptedReasoning bool
}

type ignoredValue struct{}

func (*ignoredValue) UnmarshalJSON([]byte) error { return nil }

type chatMessage struct {
	Role             provider.Role
	Content          any // null, a string, or a list of parts
	Reasoning        string
	ReasoningContent *string         `json:"reasoning_content"`
	ReasoningDetails json.RawMessage `json:"reasoning_details"`
	ToolCallID       string          `json:"tool_call_id"`
	ToolCalls        []struct {
		ID           string
		Function     struct{ Name, Arguments string }
		ExtraContent json.RawMessage `json:"extra_content"`
	} `json:"tool_calls"`
}

func (message *chatMessage) getReasoningContent() string {
	if message.ReasoningContent == nil {
		return ""
	}
	return *message.ReasoningContent
}

type chatTool struct {
	Type     string
	Function struct {
		Name, Description string
		Parameters        json.RawMessage
	}
	WebSearch struct {
		Enable bool
		Engine string `json:"search_engine"`
		Query  string `json:"search_query"`
		Result bool   `json:"search_result"`
	} `json:"web_search"`
	Parameters domainFilter // of OpenRouter's search tool
}

func (v Vendor) decodeRequest(r *http.Request, body []byte) (*chatRequest, error) {
	if protocol := v.getProtocol(); protocol != nil {
		return protocol.decodeRequest(v, r, body)
	}
	if !utf8.Valid(body) {
		return nil, errors.New("the body is not valid UTF-8")
	}
	chat := new(chatRequest)
	if err := cmp.Or(jsonwire.Unmarshal(body, chat), jsonwire.Unmarshal(body, &chat.fields)); err != nil {
		return nil, fmt.Errorf("the body is not a valid request: %w", err)
	}
	request := &provider.Request{
		Model: chat.Model, Temperature: chat.Temperature, NoStream: !chat.Stream, NoToolCalls: chat.ToolChoice == "none",
		TopP: chat.TopP, Seed: chat.Seed, Stop: chat.Stop, RequiredTool: decodeRequiredTool(chat.ToolChoice),
		Effort: cmp.Or(chat.Reasoning.Effort, chat.ReasoningEffort), CacheKey: cmp.Or(chat.SessionID, chat.PromptCacheKey),
	}
	if chat.MaxCompletionTokens != nil && v != Local { // Ollama ignores this field
		request.MaxTokens = *chat.MaxCompletionTokens
	} else if chat.MaxTokens != nil {
		request.MaxTokens = *chat.MaxTokens
	}
	if strings.HasPrefix(chat.ResponseFormat.Type, "json_") {
		request.JSON = &chat.ResponseFormat.JSONSchema
	}
	for _, encodedMessage := range chat.Messages {
		message, err := v.decodeMessage(encodedMessage)
		if err != nil {
			return nil, err
		}
		request.Messages = append(request.Messages, message)
	}
	chat.request = request
	return chat, v.decodeTools(chat)
}

func decodeRequiredTool(toolChoice any) string {
	if toolChoice == "required" {
		return provider.AnyTool
	}
	choice, _ := toolChoice.(object)
	function, isNested := choice["function"].(object)
	if !isNested {
		function = choice // the Responses protocol
	}
	name, _ := function["name"].(string)
	return name
}

func (v Vendor) decodeTools(chat *chatRequest) error {
	request := chat.request
	for _, tool := range chat.Tools {
		switch function := tool.Function; {
		case tool.Type == "function":
			request.Tools = append(request.Tools, provider.Tool{Name: function.Name, Description: function.Description, Parameters: function.Parameters})
		case v == GLM && tool.Type == "web_search":
			request.WebSearch = tool.WebSearch.Enable
		case v == OpenRouter && strings.TrimPrefix(tool.Type, "openrouter:") == "web_search":
			request.WebSearch = !request.NoToolCalls
		default:
			return fmt.Errorf("unknown tool type %q", tool.Type)
		}
	}
	if v == GLM && len(request.Tools) > 0 {
		request.WebSearch = false // function tools disable GLM's search
	}
	return nil
}

func (v Vendor) decodeMessage(encodedMessage chatMessage) (provider.Message, error) {
	message := provider.Message{
		Role: encodedMessage.Role, ToolCallID: encodedMessage.ToolCallID,
		Reasoning: cmp.Or(encodedMessage.getReasoningContent(), encodedMessage.Reasoning), ReasoningDetails: encodedMessage.ReasoningDetails,
	}
	for _, call := range encodedMessage.ToolCalls {
		message.ToolCalls = append(message.ToolCalls, provider.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	message.Text, _ = encodedMessage.Content.(string)
	parts, _ := encodedMessage.Content.([]any)
	for _, part := range parts {
		fields, _ := part.(object)
		switch fields["type"] {
		case "text":
			text, _ := fields["text"].(string)
			if text == "" && v == Kimi {
				return message, errors.New("text content is empty")
			}
			message.Text += text
		case "image_url":
			imageURL, _ := fields["image_url"].(object)
			url, _ := imageURL["url"].(string)
			image, err := v.decodeImage(url)
			if err != nil {
				return message, err
			}
			message.Images = append(message.Images, image)
		default:
			return message, fmt.Errorf("unknown type of content %v", fields["type"])
		}
	}
	return message, nil
}

// decodeImage accepts only inline images, because a simulator makes no requests.
func (v Vendor) decodeImage(url string) (provider.Image, error) {
	mime, encoded, ok := strings.Cut(url, ";base64,")
	if !ok && v == GLM {
		mime, encoded = "", url
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) == 0 {
		return provider.Image{}, errors.New("an image must be a base64 data URL")
	}
	return provider.Image{MIME: cmp.Or(strings.TrimPrefix(mime, "data:"), http.DetectContentType(data)), Data: data}, nil
}

func (chat *chatRequest) hasField(field string) bool {
	_, ok := chat.fields[field]
	return ok
}

func encodeJSON(body object) (data []byte) {
	if err := jsonwire.MarshalPooled(&body, func(pooled []byte) { data = slices.Clone(pooled) }); err != nil {
		panic(err) // body contains only encodable values
	}
	return data
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encodeJSON(body))
}

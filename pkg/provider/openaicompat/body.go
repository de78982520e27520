package openaicompat

import (
	"encoding/json"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// Body is a chat-completions request body. When it is passed to [Dialect.Shape],
// ReasoningEffort is empty and earlier reasoning is in [Message.ReasoningContent].
type Body struct {
	Model               string          `json:"model"`
	Messages            []Message       `json:"messages"`
	Tools               []any           `json:"tools,omitempty"`       // function tools and vendor-specific tools
	ToolChoice          any             `json:"tool_choice,omitempty"` // a string, or an object that specifies a function
	ResponseFormat      *ResponseFormat `json:"response_format,omitempty"`
	Temperature         *float64        `json:"temperature,omitempty"`
	TopP                *float64        `json:"top_p,omitempty"`
	Seed                *int64          `json:"seed,omitempty"`
	Stop                []string        `json:"stop,omitempty"`
	ReasoningEffort     provider.Effort `json:"reasoning_effort,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	Stream              bool            `json:"stream"`
	StreamOptions       *StreamOptions  `json:"stream_options,omitempty"`
	// Extra contains vendor-specific fields. See [Call.Set].
	Extra map[string]any `json:"-"`
}

// getOutputLimit returns the output token limit from whichever field is set, or 0.
func (b *Body) getOutputLimit() int { return b.MaxTokens + b.MaxCompletionTokens }

func (b *Body) setOutputLimit(tokens int) {
	if b.MaxCompletionTokens > 0 {
		b.MaxCompletionTokens = tokens
	} else {
		b.MaxTokens = tokens
	}
}

// A Message is the wire format of a [provider.Message].
type Message struct {
	Role    provider.Role `json:"role"`
	Content any           `json:"content,omitempty"` // a string, or a list of parts if the message has images
	// ReasoningContent is a pointer because DeepSeek requires the field even if it is empty.
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	ToolCalls        []toolCall      `json:"tool_calls,omitempty"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
}

// StreamOptions requests token usage at the end of a stream.
type StreamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

// ResponseFormat is a JSON mode: "json_object", or "json_schema" with a schema.
type ResponseFormat struct {
	Type       string      `json:"type"`
	JSONSchema *jsonSchema `json:"json_schema,omitempty"`
}

type jsonSchema struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema"`
}

type contentPart struct {
	Type     string    `json:"type"`
	Text     string    `json:"text,omitempty"`
	ImageURL *imageURL `json:"image_url,omitempty"`
}

type imageURL struct {
	URL string `json:"url"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

// A functionTool is a tool definition or, with only a name, a tool_choice.
type functionTool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Parameters  json.RawMessage `json:"parameters,omitempty"`
	} `json:"function"`
}

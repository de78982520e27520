package provider

import (
	"encoding/json"
	"slices"
)

// Role identifies the author of a [Message].
type Role string

// The roles that every vendor accepts.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// A Message is one entry of a conversation. Threads store its JSON encoding.
type Message struct {
	Role   Role    `json:"role"`
	Text   string  `json:"text,omitempty"`
	Images []Image `json:"images,omitempty"`

	// Reasoning and ReasoningDetails are set on assistant messages. Keep them
	// unmodified in the history, because some vendors require them in later requests.
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	// Origin identifies the producer of the opaque state in ReasoningDetails and
	// [ToolCall.ExtraContent]. An adapter sends that state to no other model.
	Origin Origin `json:"origin,omitzero"`

	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`   // set on assistant messages
	ToolCallID string     `json:"tool_call_id,omitempty"` // set on tool messages
	// IsError marks a tool message whose call failed, or whose result was omitted.
	IsError bool `json:"is_error,omitempty"`
}

// An Origin identifies the wire protocol and the model ID that produced a
// message. The zero value means that the origin was not recorded.
type Origin struct {
	Protocol string `json:"protocol,omitempty"`
	Model    string `json:"model,omitempty"`
}

// System returns a system message.
func System(text string) Message { return Message{Role: RoleSystem, Text: text} }

// User returns a user message.
func User(text string, images ...Image) Message {
	return Message{Role: RoleUser, Text: text, Images: images}
}

// ToolMessage returns a tool message that contains the result of the call with ID callID.
func ToolMessage(callID, text string) Message {
	return Message{Role: RoleTool, ToolCallID: callID, Text: text}
}

// HasImages reports whether any of the messages contains an image.
func HasImages(messages []Message) bool {
	return slices.ContainsFunc(messages, func(message Message) bool { return len(message.Images) > 0 })
}

// An Image is the content of an image file, with a MIME type such as "image/png".
type Image struct {
	MIME string `json:"mime"`
	Data []byte `json:"data"`
}

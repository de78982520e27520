package openai

import (
	"encoding/base64"
	"encoding/json"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/native"
)

type inputItem struct {
	Type      string          `json:"type"`
	Role      provider.Role   `json:"role,omitempty"`
	Content   any             `json:"content,omitempty"` // a string, or a []contentPart
	Phase     json.RawMessage `json:"phase,omitempty"`
	CallID    string          `json:"call_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments string          `json:"arguments,omitempty"`
	Output    string          `json:"output,omitempty"`
}

type contentPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
	Detail   string `json:"detail,omitempty"`
}

func (b *requestBody) setInput(exchange *native.Exchange) {
	messages := exchange.Messages
	if len(messages) > 1 && messages[0].Role == provider.RoleSystem {
		b.Instructions, messages = messages[0].Text, messages[1:]
	}
	for index := range messages {
		switch message := &messages[index]; message.Role {
		case provider.RoleAssistant:
			b.addSegments(exchange.ListSegments(message))
		case provider.RoleTool:
			b.Input = append(b.Input, &inputItem{Type: "function_call_output", CallID: message.ToolCallID, Output: native.ReplaceBlank(message.Text)})
			exchange.DropUnsupported("an image in a tool result", len(message.Images) > 0)
		default:
			b.Input = append(b.Input, &inputItem{Type: "message", Role: message.Role, Content: encodeContent(message)})
		}
	}
}

// addSegments omits the IDs of messages and calls, because they refer to stored items.
func (b *requestBody) addSegments(segments []native.Segment) {
	for _, segment := range segments {
		switch call := segment.Call; segment.Kind {
		case native.OpaqueSegment:
			b.Input = append(b.Input, segment.Data)
		case native.CallSegment:
			b.Input = append(b.Input, &inputItem{Type: "function_call", CallID: call.ID, Name: call.Name, Arguments: call.Arguments})
		case native.TextSegment:
			b.Input = append(b.Input, &inputItem{Type: "message", Role: provider.RoleAssistant, Content: segment.Text, Phase: segment.Data})
		}
	}
}

func encodeContent(message *provider.Message) any {
	if len(message.Images) == 0 {
		return native.ReplaceBlank(message.Text)
	}
	var parts []contentPart
	if native.HasTextBlock(message) {
		parts = append(parts, contentPart{Type: "input_text", Text: message.Text})
	}
	for _, image := range message.Images {
		parts = append(parts, contentPart{Type: "input_image", Detail: "auto", ImageURL: "data:" + image.MIME + ";base64," + base64.StdEncoding.EncodeToString(image.Data)})
	}
	return parts
}

package anthropic

import (
	"encoding/json"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/native"
)

type message struct {
	Role    provider.Role `json:"role"`
	Content []any         `json:"content"` // each is a *requestBlock, or the json.RawMessage of a replayed block
}

type requestBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Citations json.RawMessage `json:"citations,omitempty"`
	Source    *imageSource    `json:"source,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   string          `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
}

type imageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// encodeMessages merges consecutive messages of one role, because all results of a round must be in one user message.
func encodeMessages(exchange *native.Exchange) (encoded []message) {
	sources := exchange.Messages
	if exchange.HasPartialResponse() {
		sources = append(slices.Clip(sources), exchange.BuildMessage())
	}
	for index := range sources {
		source := &sources[index]
		current := message{Role: provider.RoleUser}
		switch source.Role {
		case provider.RoleSystem:
			continue
		case provider.RoleAssistant:
			current = message{Role: source.Role, Content: encodeSegments(exchange.ListSegments(source))}
		default:
			current.Content = encodeUserContent(source)
		}
		if last := len(encoded) - 1; last >= 0 && encoded[last].Role == current.Role {
			encoded[last].Content = append(encoded[last].Content, current.Content...)
		} else {
			encoded = append(encoded, current)
		}
	}
	return encoded
}

func encodeUserContent(source *provider.Message) (blocks []any) {
	if source.Role == provider.RoleTool {
		blocks = append(blocks, &requestBlock{Type: "tool_result", ToolUseID: source.ToolCallID, Content: native.ReplaceBlank(source.Text), IsError: source.IsError})
	} else if native.HasTextBlock(source) {
		blocks = append(blocks, &requestBlock{Type: "text", Text: native.ReplaceBlank(source.Text)})
	}
	for _, image := range source.Images {
		blocks = append(blocks, &requestBlock{Type: "image", Source: &imageSource{Type: "base64", MediaType: image.MIME, Data: image.Data}})
	}
	return blocks
}

func encodeSegments(segments []native.Segment) (blocks []any) {
	for _, segment := range segments {
		switch call := segment.Call; {
		case segment.Kind == native.OpaqueSegment:
			blocks = append(blocks, segment.Data)
		case segment.Kind == native.CallSegment:
			blocks = append(blocks, &requestBlock{Type: "tool_use", ID: call.ID, Name: call.Name, Input: json.RawMessage(call.Arguments)})
		case !native.IsBlank(segment.Text): // the API rejects a blank text block
			blocks = append(blocks, &requestBlock{Type: "text", Text: segment.Text, Citations: segment.Data})
		}
	}
	return blocks
}

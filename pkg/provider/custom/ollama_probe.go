package custom

import (
	"encoding/json"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

// A probeRequest requests one token from the native chat API. It fails if the prompt does not fit.
type probeRequest struct {
	Model    string         `json:"model"`
	Messages []probeMessage `json:"messages"`
	Tools    []any          `json:"tools"`
	Stream   bool           `json:"stream"`
	Truncate bool           `json:"truncate"`
	Options  struct {
		Tokens int `json:"num_predict"`
	} `json:"options"`
}

type probeMessage struct {
	Role       provider.Role   `json:"role"`
	Content    string          `json:"content"`
	Thinking   string          `json:"thinking,omitempty"`
	Images     [][]byte        `json:"images,omitempty"`
	ToolCalls  []probeToolCall `json:"tool_calls,omitempty"`
	ToolCallID string          `json:"tool_call_id,omitempty"`
}

type probeToolCall struct {
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

func newProbeRequest(call *openaicompat.Call) probeRequest {
	probe := probeRequest{Model: call.Body.Model, Tools: call.Body.Tools}
	probe.Options.Tokens = 1
	for index, source := range call.Request.Messages {
		message := probeMessage{Role: source.Role, Content: source.Text, Thinking: source.Reasoning, ToolCallID: source.ToolCallID}
		for _, image := range source.Images {
			message.Images = append(message.Images, image.Data)
		}
		for _, encoded := range call.Body.Messages[index].ToolCalls {
			toolCall := probeToolCall{ID: encoded.ID}
			toolCall.Function.Name = encoded.Function.Name
			toolCall.Function.Arguments = json.RawMessage(encoded.Function.Arguments)
			message.ToolCalls = append(message.ToolCalls, toolCall)
		}
		probe.Messages = append(probe.Messages, message)
	}
	return probe
}

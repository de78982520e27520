package gemini

import (
	"encoding/base64"
	"encoding/json"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/native"
)

// foreignSignature replaces the signature of a call that another model generated.
const foreignSignature = `"skip_thought_signature_validator"`

type content struct {
	Role  string `json:"role,omitempty"`
	Parts []any  `json:"parts"` // each is a *part, or the json.RawMessage of a replayed part
}

// A part is an element of a request or a response.
type part struct {
	Text             *string           `json:"text,omitempty"`
	IsThought        bool              `json:"thought,omitempty"`
	InlineData       *inlineData       `json:"inlineData,omitempty"`
	FunctionCall     *functionCall     `json:"functionCall,omitempty"`
	FunctionResponse *functionResponse `json:"functionResponse,omitempty"`
	ServerCall       json.RawMessage   `json:"toolCall,omitempty"`
	ServerResponse   json.RawMessage   `json:"toolResponse,omitempty"`
	Code             json.RawMessage   `json:"executableCode,omitempty"`
	CodeResult       json.RawMessage   `json:"codeExecutionResult,omitempty"`
	Signature        json.RawMessage   `json:"thoughtSignature,omitempty"`
}

type inlineData struct {
	MIMEType string `json:"mimeType"`
	Data     string `json:"data"`
}

type functionCall struct {
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"args,omitempty"`
}

type functionResponse struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Response struct {
		Output string `json:"output,omitempty"`
		Error  string `json:"error,omitempty"`
	} `json:"response"`
}

// encodeContents merges consecutive messages of one role, because all results of a round must be in one user turn.
func encodeContents(exchange *native.Exchange) (contents []content) {
	functionNames := map[string]string{} // by call ID
	for index := range exchange.Messages {
		message := &exchange.Messages[index]
		current := content{Role: "user"}
		switch message.Role {
		case provider.RoleSystem:
			continue
		case provider.RoleAssistant:
			current = content{Role: "model", Parts: encodeSegments(exchange.ListSegments(message))}
			for _, call := range message.ToolCalls {
				functionNames[call.ID] = call.Name
			}
		default:
			current.Parts = encodeUserParts(message, functionNames[message.ToolCallID])
		}
		if last := len(contents) - 1; last >= 0 && contents[last].Role == current.Role {
			contents[last].Parts = append(contents[last].Parts, current.Parts...)
		} else {
			contents = append(contents, current)
		}
	}
	return contents
}

func encodeUserParts(message *provider.Message, functionName string) (parts []any) {
	text := native.ReplaceBlank(message.Text)
	if message.Role == provider.RoleTool {
		result := &functionResponse{ID: message.ToolCallID, Name: functionName}
		if message.IsError {
			result.Response.Error = text
		} else {
			result.Response.Output = text
		}
		parts = append(parts, &part{FunctionResponse: result})
	} else if native.HasTextBlock(message) {
		parts = append(parts, &part{Text: &text})
	}
	for _, image := range message.Images {
		parts = append(parts, &part{InlineData: &inlineData{image.MIME, base64.StdEncoding.EncodeToString(image.Data)}})
	}
	return parts
}

// encodeSegments returns each signature on the part that carried it. Only the first call of a turn requires one.
func encodeSegments(segments []native.Segment) (parts []any) {
	isFirstCall := true
	for _, segment := range segments {
		switch call := segment.Call; segment.Kind {
		case native.OpaqueSegment:
			parts = append(parts, segment.Data)
		case native.TextSegment:
			parts = append(parts, &part{Text: &segment.Text, Signature: segment.Data})
		case native.CallSegment:
			if isFirstCall && segment.Data == nil {
				segment.Data = json.RawMessage(foreignSignature)
			}
			isFirstCall = false
			parts = append(parts, &part{FunctionCall: &functionCall{call.ID, call.Name, json.RawMessage(call.Arguments)}, Signature: segment.Data})
		}
	}
	return parts
}

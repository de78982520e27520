package native

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/jsonwire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

const (
	emptyArguments = "{}"
	emptyText      = "(empty)" // vendors reject a message without content
	maxCallIDBytes = 64
)

// A SegmentKind identifies the content of a [Segment].
type SegmentKind string

// The kinds of segment.
const (
	TextSegment   SegmentKind = "text"
	CallSegment   SegmentKind = "call"
	OpaqueSegment SegmentKind = "opaque"
)

// A Segment is one block of an assistant message. [provider.Message.ReasoningDetails] stores the segments in the vendor's order.
// They refer to the message's text and tool calls by position, so a redacted or edited message cannot replay its old content.
type Segment struct {
	Kind SegmentKind `json:"kind"`
	// Length is the size of a text segment in bytes.
	Length int `json:"length,omitempty"`
	// Data is the complete block of an opaque segment, or the vendor's state for a text or a call.
	Data json.RawMessage `json:"data,omitempty"`

	// [Exchange.ListSegments] sets Text and Call.
	Text string            `json:"-"`
	Call provider.ToolCall `json:"-"`
}

// BuildMessage returns the response so far.
func (e *Exchange) BuildMessage() provider.Message {
	_ = e.EndText(nil) // it adds no bytes, so the size check has already passed
	message := e.buildContent()
	if slices.ContainsFunc(e.segments, func(segment Segment) bool { return segment.Data != nil }) {
		message.ReasoningDetails, message.Origin = wire.EncodeJSON(e.segments), provider.Origin{Protocol: e.protocol.Name, Model: e.Model.ID}
	}
	return message
}

// HasPartialResponse reports whether the current request continues a paused response.
func (e *Exchange) HasPartialResponse() bool { return len(e.segments) > 0 }

// ListSegments returns the blocks to send for an assistant message. They include the opaque
// state only if this protocol and model produced the message.
func (e *Exchange) ListSegments(message *provider.Message) []Segment {
	origin := message.Origin
	if origin.Protocol == e.protocol.Name && strings.EqualFold(origin.Model, e.Model.ID) && len(message.ReasoningDetails) > 0 {
		if segments := restoreSegments(message); segments != nil && e.UseFeature(opaqueState) {
			return segments
		}
	}
	segments := make([]Segment, 0, 1+len(message.ToolCalls))
	if len(message.ToolCalls) == 0 || !IsBlank(message.Text) {
		segments = append(segments, Segment{Kind: TextSegment, Text: ReplaceBlank(message.Text)})
	}
	for _, call := range message.ToolCalls {
		segments = append(segments, Segment{Kind: CallSegment, Call: repairArguments(call)})
	}
	return segments
}

// restoreSegments returns nil if the text or the tool calls of message no longer match its stored segments.
func restoreSegments(message *provider.Message) []Segment {
	var segments []Segment
	if jsonwire.Unmarshal(message.ReasoningDetails, &segments) != nil {
		return nil
	}
	text, calls := message.Text, message.ToolCalls
	for index := range segments {
		switch segment := &segments[index]; {
		case segment.Kind == TextSegment && segment.Length >= 0 && segment.Length <= len(text):
			segment.Text, text = text[:segment.Length], text[segment.Length:]
		case segment.Kind == CallSegment && len(calls) > 0:
			segment.Call, calls = repairArguments(calls[0]), calls[1:]
		case segment.Kind != OpaqueSegment || segment.Data == nil:
			return nil
		}
	}
	if text != "" || len(calls) > 0 {
		return nil
	}
	return segments
}

// repairArguments replaces arguments that are not a JSON object, which vendors reject in the history.
func repairArguments(call provider.ToolCall) provider.ToolCall {
	if !strings.HasPrefix(strings.TrimSpace(call.Arguments), "{") || !json.Valid([]byte(call.Arguments)) {
		call.Arguments = emptyArguments
	}
	return call
}

// IsBlank reports whether text contains only whitespace.
func IsBlank(text string) bool { return strings.TrimSpace(text) == "" }

// ReplaceBlank returns text, or a placeholder if it is blank.
func ReplaceBlank(text string) string {
	if IsBlank(text) {
		return emptyText
	}
	return text
}

// HasTextBlock reports whether a user message needs a text block beside its images.
func HasTextBlock(message *provider.Message) bool {
	return len(message.Images) == 0 || !IsBlank(message.Text)
}

// JoinSystemText returns the text of all system messages, for a protocol that has no system role.
func JoinSystemText(messages []provider.Message) string {
	var texts []string
	for index := range messages {
		if message := &messages[index]; message.Role == provider.RoleSystem && !IsBlank(message.Text) {
			texts = append(texts, message.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

func formatCallID(messageIndex, callIndex int) string {
	return fmt.Sprintf("call_%d_%d", messageIndex, callIndex)
}

// normalizeCallIDs returns a copy of messages in which each tool call ID is unique and matches [\w-]{1,64}. Other vendors
// reuse IDs, or put punctuation in them. A replacement depends only on earlier messages, so the prefix stays cacheable.
func normalizeCallIDs(messages []provider.Message) []provider.Message {
	const validCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	messages = slices.Clone(messages)
	isUsed := map[string]bool{}
	pendingIDs := map[string][]string{} // by original ID, for the latest calls
	for messageIndex := range messages {
		message := &messages[messageIndex]
		if pending := pendingIDs[message.ToolCallID]; message.Role == provider.RoleTool && len(pending) > 0 {
			pendingIDs[message.ToolCallID] = pending[1:]
			message.ToolCallID = pending[0]
		}
		if len(message.ToolCalls) > 0 {
			clear(pendingIDs)
			message.ToolCalls = slices.Clone(message.ToolCalls)
		}
		for callIndex, call := range message.ToolCalls {
			id := call.ID
			if id == "" || isUsed[id] || len(id) > maxCallIDBytes || strings.Trim(id, validCharacters) != "" {
				id = formatCallID(messageIndex, callIndex)
			}
			isUsed[id], pendingIDs[call.ID], message.ToolCalls[callIndex].ID = true, append(pendingIDs[call.ID], id), id
		}
	}
	return messages
}

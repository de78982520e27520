package openaicompat

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// mistralIDLength is the exact number of alphanumeric characters that Mistral's templates require in a tool call ID.
const mistralIDLength = 9

// normalizeToolCallIDs replaces each tool call ID with a hash that is unique in the conversation and that every known server accepts.
func normalizeToolCallIDs(call *Call, _ *provider.Error) (changed bool) {
	replacements := map[string]string{}
	for index := range call.Body.Messages {
		message := &call.Body.Messages[index]
		for callIndex := range message.ToolCalls {
			id := &message.ToolCalls[callIndex].ID
			hash := sha256.Sum256(fmt.Appendf(nil, "%d %s", index, *id))
			replacements[*id] = hex.EncodeToString(hash[:])[:mistralIDLength]
			*id, changed = replacements[*id], true
		}
		if replacement, ok := replacements[message.ToolCallID]; ok {
			message.ToolCallID = replacement
		}
	}
	return changed
}

// alternateRoles joins consecutive messages of one role, and inserts an assistant message between a tool message and a user message.
func alternateRoles(call *Call, _ *provider.Error) (changed bool) {
	var messages []Message
	for _, message := range call.Body.Messages {
		var previous *Message
		if len(messages) > 0 {
			previous = &messages[len(messages)-1]
		}
		switch {
		case previous == nil:
		case previous.Role == provider.RoleTool && message.Role == provider.RoleUser:
			messages, changed = append(messages, Message{Role: provider.RoleAssistant, Content: emptyContent}), true
		case previous.Role == message.Role && message.Role != provider.RoleTool:
			message.Content = joinContent(previous.Content, message.Content)
			messages, changed = messages[:len(messages)-1], true
		}
		messages = append(messages, message)
	}
	call.Body.Messages = messages
	return changed
}

func joinContent(first, second any) any {
	firstText, isFirstText := first.(string)
	secondText, isSecondText := second.(string)
	switch {
	case first == nil || isFirstText && firstText == "":
		return second
	case second == nil || isSecondText && secondText == "":
		return first
	case isFirstText && isSecondText:
		return firstText + "\n\n" + secondText
	}
	return slices.Concat(convertToParts(first), convertToParts(second))
}

func convertToParts(content any) []contentPart {
	if text, isText := content.(string); isText {
		return []contentPart{{Type: "text", Text: text}}
	}
	parts, _ := content.([]contentPart)
	return parts
}

// convertSystemMessages sends system messages as user messages, for a template without a system role.
func convertSystemMessages(call *Call, _ *provider.Error) (changed bool) {
	for index := range call.Body.Messages {
		if message := &call.Body.Messages[index]; message.Role == provider.RoleSystem {
			message.Role, changed = provider.RoleUser, true
		}
	}
	if changed {
		alternateRoles(call, nil)
		call.Notef("%s rejected the message roles, so the system prompt was sent in the user message", call.Model.ID)
	}
	return changed
}

func convertToolMessages(call *Call, _ *provider.Error) bool { return call.ConvertToolMessages() }

// ConvertToolMessages converts earlier tool calls and results to text, for a chat
// template without a tool role. It reports whether the body changed.
func (c *Call) ConvertToolMessages() (changed bool) {
	for index, message := range c.Body.Messages {
		if message.Role != provider.RoleTool && len(message.ToolCalls) == 0 {
			continue
		}
		converted := Message{Role: message.Role, Content: message.Content}
		if message.Role == provider.RoleTool {
			converted = Message{Role: provider.RoleUser, Content: joinContent("Tool result:", message.Content)}
		}
		for _, earlier := range message.ToolCalls {
			converted.Content = joinContent(converted.Content, "(called "+earlier.Function.Name+" "+earlier.Function.Arguments+")")
		}
		c.Body.Messages[index], changed = converted, true
	}
	if changed {
		alternateRoles(c, nil)
		c.Notef("%s rejected tool messages, so earlier ones were sent as plain text", c.Model.ID)
	}
	return changed
}

package openaicompat

import (
	"encoding/json"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// addReasoningContent uses a space if the field is reported as missing, because Kimi treats "" as missing.
func addReasoningContent(call *Call, rejection *provider.Error) bool {
	placeholder := ""
	if rejection.Says("is missing") {
		placeholder = " "
	}
	isIncomplete := slices.ContainsFunc(call.Body.Messages, func(message Message) bool {
		return message.Role == provider.RoleAssistant && (message.ReasoningContent == nil || len(*message.ReasoningContent) < len(placeholder))
	})
	call.RequireReasoningContent(placeholder)
	return isIncomplete
}

func dropReasoningText(call *Call, _ *provider.Error) (changed bool) {
	for index := range call.Body.Messages {
		if message := &call.Body.Messages[index]; message.ReasoningContent != nil || message.Reasoning != "" {
			message.ReasoningContent, message.Reasoning, changed = nil, "", true
		}
	}
	if changed {
		call.Notef("%s rejected the reasoning of earlier messages, so it was not sent", call.Model.ID)
	}
	return changed
}

func dropOpaqueState(call *Call, _ *provider.Error) (changed bool) {
	for index := range call.Body.Messages {
		message := &call.Body.Messages[index]
		changed = changed || len(message.ReasoningDetails) > 0
		message.ReasoningDetails = nil
		for callIndex := range message.ToolCalls {
			changed = changed || len(message.ToolCalls[callIndex].ExtraContent) > 0
			message.ToolCalls[callIndex].ExtraContent = nil
		}
	}
	if changed {
		call.Notef("%s rejected the reasoning signatures of earlier messages, so they were not sent", call.Model.ID)
	}
	return changed
}

// addPlaceholderSignatures sets the value that Gemini documents for tool calls that another model made.
func addPlaceholderSignatures(call *Call, _ *provider.Error) (changed bool) {
	for _, message := range call.Body.Messages {
		if len(message.ToolCalls) > 0 && message.ToolCalls[0].ExtraContent == nil {
			message.ToolCalls[0].ExtraContent = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
			changed = true
		}
	}
	return changed
}

package openaicompat

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

func getSchemaText(call *Call) string {
	if call.Request.JSON == nil {
		return ""
	}
	return string(call.Request.JSON.Schema)
}

func formatHasTools(call *Call) string {
	return fmt.Sprint(len(call.Request.Tools) > 0 || call.Request.WebSearch)
}

func formatDisablesTools(call *Call) string { return fmt.Sprint(call.Request.NoToolCalls) }

func formatEffort(call *Call) string { return string(call.Request.Effort) + formatHasTools(call) }

func formatToolNames(call *Call) string {
	var names strings.Builder
	for _, tool := range call.Request.Tools {
		names.WriteString(tool.Name + " ")
	}
	return names.String()
}

func formatTemperature(call *Call) string {
	if call.Request.Temperature == nil {
		return ""
	}
	return fmt.Sprint(*call.Request.Temperature)
}

func dropStreamOptions(call *Call, _ *provider.Error) bool {
	wasSet := call.Body.StreamOptions != nil
	call.Body.StreamOptions = nil
	return wasSet
}

func disableStreaming(call *Call, _ *provider.Error) bool {
	if !call.Body.Stream {
		return false
	}
	call.Body.Stream, call.Body.StreamOptions = false, nil
	call.Notef("%s rejected streaming, so the response was not streamed", call.Model.ID)
	return true
}

func dropJSONSchema(call *Call, _ *provider.Error) bool {
	if format := call.Body.ResponseFormat; format == nil || format.JSONSchema == nil {
		return false
	}
	call.Body.ResponseFormat = newResponseFormat("", nil)
	call.isJSONModeRejected = true
	call.Notef("%s rejected the JSON schema, so it was not enforced", call.Model.ID)
	return true
}

func isJSONObjectMode(format *ResponseFormat) bool { return format != nil && format.JSONSchema == nil }

// useObjectSchema expresses json_object as a schema, which LM Studio requires.
func useObjectSchema(call *Call, _ *provider.Error) bool {
	if !isJSONObjectMode(call.Body.ResponseFormat) {
		return false
	}
	call.Body.ResponseFormat = newResponseFormat("", json.RawMessage(`{"type":"object"}`))
	return true
}

func dropJSONMode(call *Call, _ *provider.Error) bool {
	if !isJSONObjectMode(call.Body.ResponseFormat) {
		return false
	}
	call.DropJSONMode()
	return true
}

func replaceNamedToolChoice(call *Call, _ *provider.Error) bool { return call.ReplaceNamedToolChoice() }

func dropToolChoice(call *Call, _ *provider.Error) bool {
	wasSet := call.Body.ToolChoice != nil
	call.DropToolChoice()
	return wasSet
}

// disableReasoning keeps the tools on OpenAI models that reject tools combined with reasoning.
func disableReasoning(call *Call, _ *provider.Error) bool {
	if call.Body.ReasoningEffort == "none" || len(call.Body.Tools) == 0 {
		return false
	}
	call.Body.ReasoningEffort = "none"
	call.Notef("%s does not support tools together with reasoning, so reasoning was disabled", call.Model.ID)
	return true
}

func dropEffort(call *Call, _ *provider.Error) bool {
	if call.Body.ReasoningEffort == "" {
		return false
	}
	call.DropEffort()
	return true
}

func dropTools(call *Call, _ *provider.Error) bool {
	if len(call.Body.Tools) == 0 {
		return false
	}
	call.DropTools()
	return true
}

func dropTemperature(call *Call, _ *provider.Error) bool {
	wasSet := call.Body.Temperature != nil
	call.DropTemperature()
	return wasSet
}

func dropTopP(call *Call, _ *provider.Error) bool {
	wasSet := call.Body.TopP != nil
	call.DropTopP()
	return wasSet
}

func dropSeed(call *Call, _ *provider.Error) bool {
	wasSet := call.Body.Seed != nil
	call.DropSeed()
	return wasSet
}

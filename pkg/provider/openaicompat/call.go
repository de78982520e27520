package openaicompat

import (
	"fmt"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

// A Call is the state of one chat request.
type Call struct {
	*transport.Call
	// Body is the request body. In [Dialect.Shape], Body.Messages[i] corresponds to Request.Messages[i].
	Body Body
	// InputVerified is set by a Shape function that has verified that the input fits the context window.
	InputVerified bool

	adjustments        []adjustmentEntry // those that rejections of this call caused
	isJSONModeRejected bool
}

// Set adds a vendor-specific field to the body.
func (c *Call) Set(field string, value any) {
	if c.Body.Extra == nil {
		c.Body.Extra = map[string]any{}
	}
	c.Body.Extra[field] = value
}

// ClampTemperature limits the temperature to the range from 0 to maximum.
func (c *Call) ClampTemperature(maximum float64) {
	if requested := c.Body.Temperature; requested != nil && (*requested < 0 || *requested > maximum) {
		c.Body.Temperature = new(min(max(*requested, 0), maximum))
		c.Notef("%s accepts a temperature from 0 to %g, so %g was sent instead of %g", c.Model.ID, maximum, *c.Body.Temperature, *requested)
	}
}

// DropTemperature removes the temperature from the body, with a note if it was set.
func (c *Call) DropTemperature() {
	if c.Body.Temperature != nil {
		c.Body.Temperature = nil
		c.NoteUnsupported("temperature")
	}
}

// DropTopP removes top_p from the body, with a note if it was set.
func (c *Call) DropTopP() {
	if c.Body.TopP != nil {
		c.Body.TopP = nil
		c.NoteUnsupported("top_p")
	}
}

// DropSeed removes the seed from the body, with a note if it was set.
func (c *Call) DropSeed() {
	if c.Body.Seed != nil {
		c.Body.Seed = nil
		c.NoteUnsupported("seed")
	}
}

// LimitStopSequences keeps the first maxCount stop sequences, with a note if there are more.
func (c *Call) LimitStopSequences(maxCount int) {
	if count := len(c.Body.Stop); count > maxCount {
		c.Body.Stop = c.Body.Stop[:maxCount]
		c.Notef("%s accepts at most %d stop sequences, so the last %d were not sent", c.Model.ID, maxCount, count-maxCount)
	}
}

// DropEffort removes the reasoning effort from the body, with a note if the request specifies more than low.
func (c *Call) DropEffort() {
	c.Body.ReasoningEffort = ""
	if c.CoarseEffort() != provider.EffortLow {
		c.NoteUnsupported(fmt.Sprintf("reasoning effort %q", c.Request.Effort))
	}
}

// CoarseEffort returns the request's effort mapped to low, high or max.
func (c *Call) CoarseEffort() provider.Effort {
	switch c.Request.Effort {
	case provider.EffortMax:
		return provider.EffortMax
	case provider.EffortMedium, provider.EffortHigh:
		return provider.EffortHigh
	default:
		return provider.EffortLow
	}
}

// DropJSONMode removes response_format from the body, with a note.
func (c *Call) DropJSONMode() {
	c.Body.ResponseFormat, c.isJSONModeRejected = nil, true
	c.Notef("%s rejected JSON mode, so the request was sent without it", c.Model.ID)
}

// noteUnenforcedFormat adds a note if the body does not contain the request's JSON mode or schema.
func (c *Call) noteUnenforcedFormat() {
	switch format, sent := c.Request.JSON, c.Body.ResponseFormat; {
	case format == nil || format.Optional || c.isJSONModeRejected:
	case sent == nil && len(c.Body.Tools) > 0:
		c.Notef("JSON mode was not sent to %s, because it would prevent tool calls", c.Model.ID)
	case sent == nil:
		c.NoteUnsupported("JSON mode")
	case len(format.Schema) > 0 && sent.JSONSchema == nil:
		c.Notef("%s does not support a JSON Schema, so JSON mode was sent without it", c.Model.ID)
	}
}

// DropTools removes all tools from the body, with a note, and enables the request's JSON mode.
func (c *Call) DropTools() {
	c.removeTools()
	c.Notef("%s did not accept tools, so the request was sent without them", c.Model.ID)
}

func (c *Call) removeTools() {
	if format := c.Request.JSON; format != nil && c.Body.ToolChoice != toolChoiceNone {
		c.Body.ResponseFormat = newResponseFormat(format.Name, format.Schema)
	}
	c.Body.Tools, c.Body.ToolChoice, c.OfferedTools = nil, nil, nil
}

// ReplaceNamedToolChoice replaces a tool_choice that specifies a function with the equivalent
// "required" and a tool list of only that function. It reports whether the body changed.
func (c *Call) ReplaceNamedToolChoice() bool {
	choice, isNamed := c.Body.ToolChoice.(functionTool)
	if isNamed {
		c.Body.ToolChoice = toolChoiceRequired
		c.Body.Tools = slices.DeleteFunc(c.Body.Tools, func(tool any) bool {
			function, isFunction := tool.(functionTool)
			return !isFunction || function.Function.Name != choice.Function.Name
		})
	}
	return isNamed
}

// DropToolChoice removes tool_choice from the body. It replaces "none" by omitting the tools,
// and adds a note if the request requires a tool call.
func (c *Call) DropToolChoice() {
	c.ReplaceNamedToolChoice()
	switch c.Body.ToolChoice {
	case toolChoiceNone:
		c.removeTools()
	case toolChoiceRequired:
		c.Body.ToolChoice = nil
		c.NoteUnsupported("a required tool_choice")
	}
}

// RequireReasoningContent sets reasoning_content on every assistant message, to placeholder if it has no reasoning.
func (c *Call) RequireReasoningContent(placeholder string) {
	for index := range c.Body.Messages {
		switch message := &c.Body.Messages[index]; {
		case message.Reasoning != "":
			message.ReasoningContent, message.Reasoning = new(message.Reasoning), ""
		case message.Role == provider.RoleAssistant && (message.ReasoningContent == nil || *message.ReasoningContent == ""):
			message.ReasoningContent = &placeholder
		}
	}
}

// UseReasoningField moves earlier reasoning from reasoning_content to the field
// named reasoning. It reports whether the body changed.
func (c *Call) UseReasoningField() (changed bool) {
	for index := range c.Body.Messages {
		if message := &c.Body.Messages[index]; message.ReasoningContent != nil {
			message.Reasoning, message.ReasoningContent, changed = *message.ReasoningContent, nil, true
		}
	}
	return changed
}

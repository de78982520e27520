package openaicompat

import (
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// The finish reasons of vendors, in lower case.
var (
	successReasons    = []string{"stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence", "tool_use"}
	truncationReasons = []string{"length", "max_tokens", "max_output_tokens", "model_length"}
	filterReasons     = []string{"content_filter", "sensitive", "safety", "recitation", "refusal", "prohibited_content", "blocklist", "spii"}
	failureReasons    = []string{"error", "network_error", "abort", "cancelled", "insufficient_system_resource", "malformed_function_call"}
)

// isTruncated also checks the native reason, because OpenRouter reports a truncated tool call as "tool_calls".
func (b *responseBuilder) isTruncated() bool {
	return slices.Contains(truncationReasons, b.finishReason) || slices.Contains(truncationReasons, strings.ToLower(b.nativeFinishReason))
}

func (b *responseBuilder) finishResponse() (*provider.Response, error) {
	if err := b.writeText(b.markup.flushPending()); err != nil {
		return nil, err
	}
	if buffered := b.markup.toolMarkup.String(); buffered != "" && findToolMarkup(buffered, b.isTruncated()) < 0 {
		b.markup.toolMarkup.Reset() // the text only quotes a marker
		if err := b.writeText("", buffered); err != nil {
			return nil, err
		}
	}
	for index := range b.toolCalls {
		if err := b.emitToolCallDelta(index, true); err != nil {
			return nil, err
		}
	}
	b.searchHits = append(b.searchHits, decodeCitations(b.citations)...)
	response := &provider.Response{
		Message:      b.buildMessage(),
		ID:           b.id,
		FinishReason: b.finishReason,
		Truncated:    b.isTruncated(),
		Unconfirmed:  b.finishReason == "",
		Model:        b.call.Model,
		ServedBy:     b.servedBy,
		Usage:        b.computeUsage(),
		Searches:     b.countSearches(),
		Sources:      b.call.FilterSources(b.searchHits),
	}
	if err := b.validateResponse(response); err != nil {
		if b.hasOutput() {
			err.Usage = response.Usage
		}
		return nil, err
	}
	return response, nil
}

func (b *responseBuilder) buildMessage() provider.Message {
	message := provider.Message{
		Role: provider.RoleAssistant, Text: b.text.String() + b.markup.toolMarkup.String(), Reasoning: b.reasoning.String(),
		ReasoningDetails: b.reasoningDetails.encodeArray(),
	}
	hasOpaqueState := len(message.ReasoningDetails) > 0
	for index, partial := range b.toolCalls {
		message.ToolCalls = append(message.ToolCalls, b.completeToolCall(index))
		hasOpaqueState = hasOpaqueState || partial.extraContent != ""
	}
	if hasOpaqueState {
		message.Origin = provider.Origin{Protocol: protocolName, Model: b.call.Model.ID}
	}
	return message
}

// validateResponse removes template markup from response, and returns an error if it is unusable although its HTTP status is 200.
func (b *responseBuilder) validateResponse(response *provider.Response) *provider.Error {
	if err := b.checkFinishReason(); err != nil {
		return err
	}
	if b.dialect.Check != nil {
		if err := b.dialect.Check(b.call, response); err != nil {
			return err
		}
	}
	if err := b.removeMarkup(response); err != nil {
		return err
	}
	endpoint := b.call.Endpoint
	switch {
	case len(response.ToolCalls) > 0:
		return nil
	case strings.TrimSpace(response.Text) != "":
		if choice := b.call.Body.ToolChoice; choice != nil && choice != toolChoiceNone {
			b.call.Notef("%s ignored tool_choice and called no tool", b.call.Model.ID)
		}
		return nil
	case response.Truncated:
		return endpoint.NewError(provider.ErrEmptyAnswer, "the output limit was reached before any response text; lower the reasoning effort")
	case response.Unconfirmed:
		return endpoint.NewError(provider.ErrUnavailable, "the stream ended with no content and no finish reason; retry the request")
	default:
		return endpoint.NewError(provider.ErrEmptyAnswer, "retry the request, or use another model")
	}
}

func (b *responseBuilder) checkFinishReason() *provider.Error {
	endpoint, reason := b.call.Endpoint, b.finishReason
	switch {
	case reason == "" && b.lastMessageEvent != nil:
		return endpoint.ConvertFault(endpoint.ParseFault(b.lastMessageEvent), b.call.Request.Messages)
	case reason == "" && !b.hasEndMarker:
		// Ollama reports a failure during generation only in this way.
		return endpoint.NewError(provider.ErrUnavailable, "the stream ended before the response was complete; retry the request")
	case reason == "":
		b.call.Notef("%s sent no finish reason, so the response may be incomplete", b.call.Model.ID)
	case slices.Contains(successReasons, reason), slices.Contains(truncationReasons, reason):
	case slices.Contains(filterReasons, reason):
		return endpoint.NewError(provider.ErrFiltered, "the finish reason is "+reason)
	case reason == "model_context_window_exceeded":
		return endpoint.NewError(provider.ErrOverflow, "the context window was exceeded during generation")
	case slices.Contains(failureReasons, reason), strings.Contains(reason, "malformed_function_call"):
		return endpoint.NewError(provider.ErrUnavailable, "the finish reason is "+reason+"; retry the request")
	default:
		b.call.Notef("%s sent the unknown finish reason %q, so the response may be incomplete", b.call.Model.ID, endpoint.SanitizeText(reason))
	}
	return nil
}

// removeMarkup handles the template markup that can be recognized only in the complete text.
func (b *responseBuilder) removeMarkup(response *provider.Response) *provider.Error {
	modelID := b.call.Model.ID
	if b.dialect.ThinkTags && response.Reasoning == "" {
		if reasoning, text, found := cutUnopenedReasoning(response.Text); found {
			response.Reasoning, response.Text = reasoning, text
			b.call.Notef("the text of %s before an unopened reasoning tag was treated as reasoning markup", modelID)
		}
	}
	if text, found := cutEndTokens(response.Text); found {
		response.Text = text
		b.call.Notef("template markup was removed from the end of the response of %s", modelID)
	}
	offset := findToolMarkup(response.Text, response.Truncated)
	if offset < 0 {
		return nil
	}
	markup := response.Text[offset:]
	response.Text = strings.TrimSpace(response.Text[:offset])
	if len(response.ToolCalls) == 0 {
		response.ToolCalls = parseToolMarkup(markup, b.call.Request.Tools)
		for index := range response.ToolCalls {
			response.ToolCalls[index].ID = b.generateToolCallID(index)
		}
	}
	if len(response.ToolCalls) == 0 {
		return b.call.Endpoint.NewError(provider.ErrEmptyAnswer,
			"the response contains tool-call markup that cannot be parsed; enable the server's tool-call parser, or use another model")
	}
	b.call.Notef("%s returned tool-call markup as text, so it was parsed as tool calls", modelID)
	return nil
}

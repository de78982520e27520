package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

type differenceList []string

// compareField compares the printed values, ignoring leading and trailing whitespace.
func (d *differenceList) compareField(name string, expected, actual any) {
	if expectedText, actualText := strings.TrimSpace(fmt.Sprint(expected)), strings.TrimSpace(fmt.Sprint(actual)); expectedText != actualText {
		*d = append(*d, fmt.Sprintf("%s: expected %.200s, actual %.200s", name, expectedText, actualText))
	}
}

// normalizeJSON returns text with sorted keys and no whitespace, or text itself if it is not JSON.
func normalizeJSON(text string) string {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	normalized, _ := json.Marshal(value)
	return string(normalized)
}

func formatToolCall(name, arguments string) string {
	return name + normalizeJSON(cmp.Or(arguments, "{}"))
}

func compareResponse(expected *reference, response *provider.Response, err error) (differences differenceList) {
	if expected.isError || err != nil {
		if !errors.Is(err, expected.errorKind) {
			differences.compareField("error", expected.errorKind, err)
		}
		return differences
	}
	differences.compareField("text", expected.text, response.Text)
	differences.compareField("reasoning", expected.reasoning, response.Reasoning)
	differences.compareField("truncated", expected.isTruncated, response.Truncated)
	differences.compareField("tool call count", len(expected.toolCalls), len(response.ToolCalls))
	for index, call := range expected.toolCalls[:min(len(expected.toolCalls), len(response.ToolCalls))] {
		actual := response.ToolCalls[index]
		differences.compareField("tool call", formatToolCall(call.Function.Name, call.Function.Arguments), formatToolCall(actual.Name, actual.Arguments))
		differences.compareField("tool call ID", cmp.Or(call.ID, actual.ID), actual.ID)
	}
	return append(differences, compareUsage(expected.usage, response.Usage)...)
}

func compareUsage(expected *wireUsage, actual provider.Usage) (differences differenceList) {
	if expected == nil || expected.PromptTokens+expected.CompletionTokens == 0 {
		differences.compareField("usage is estimated", true, actual.Estimated)
		return differences
	}
	differences.compareField("total tokens", max(expected.TotalTokens, expected.PromptTokens+expected.CompletionTokens), actual.InputTokens+actual.OutputTokens)
	differences.compareField("input tokens include the prompt", true, actual.InputTokens >= expected.PromptTokens)
	differences.compareField("output tokens include the completion", true, actual.OutputTokens >= expected.CompletionTokens)
	differences.compareField("cached tokens", max(expected.Details.CachedTokens, expected.CachedTokens, expected.NumCachedTokens, expected.CacheReadTokens), actual.CachedTokens)
	if expected.Cost != nil {
		costUSD := *expected.Cost
		if expected.UsesOwnKey {
			costUSD += expected.CostDetails.Upstream
		}
		if math.Abs(costUSD-actual.CostUSD) > 1e-9 {
			differences.compareField("cost", costUSD, actual.CostUSD)
		}
	}
	return differences
}

// findAcceptedMessage returns the assistant message with which the next accepted request to the same model repeats the response.
func findAcceptedMessage(laterExchanges []exchange, recorded exchange, response *reference) (wireMessage, bool) {
	if len(laterExchanges) == 0 {
		return wireMessage{}, false
	}
	next, index := laterExchanges[0], len(recorded.request.Messages)
	if next.status != http.StatusOK || next.host != recorded.host || next.request.Model != recorded.request.Model || index >= len(next.request.Messages) {
		return wireMessage{}, false
	}
	message := next.request.Messages[index]
	text, _ := message.extractContent()
	hasSameCalls := slices.EqualFunc(message.ToolCalls, response.toolCalls, func(first, second wireToolCall) bool { return first.ID == second.ID })
	return message, message.Role == "assistant" && hasSameCalls && (len(message.ToolCalls) > 0 || text == response.text)
}

// concatenateDetails returns the content of details in a form that does not depend on their fragmentation.
func concatenateDetails(details []wireDetail) (all wireDetail) {
	for _, detail := range details {
		all = wireDetail{Text: all.Text + detail.Text, Summary: all.Summary + detail.Summary, Data: all.Data + detail.Data, Signature: all.Signature + detail.Signature}
	}
	return all
}

// isReasoningModified reports whether the recording client sent other reasoning than the vendor had returned.
func isReasoningModified(accepted wireMessage, response *reference) bool {
	if len(accepted.ReasoningDetails) > 0 {
		hasEmptyBlock := slices.ContainsFunc(accepted.ReasoningDetails, func(detail wireDetail) bool { return detail == wireDetail{Type: detail.Type} })
		return hasEmptyBlock || concatenateDetails(accepted.ReasoningDetails) != concatenateDetails(response.details)
	}
	_, reasoning := accepted.extractContent()
	return reasoning != "" && strings.TrimSpace(reasoning) != strings.TrimSpace(response.reasoning)
}

// compareNextRequest checks that actual contains everything that the vendor accepted. It may
// contain more, because some recording clients drop reasoning that the adapters preserve. If the
// client modified the reasoning, actual must contain the reasoning of the response instead.
func compareNextRequest(accepted, actual wireMessage, response *reference) (differences differenceList) {
	acceptedText, acceptedReasoning := accepted.extractContent()
	actualText, actualReasoning := actual.extractContent()
	if acceptedText != "" && !strings.Contains(acceptedText, "<think>") {
		differences.compareField("next text", acceptedText, actualText)
	}
	switch isModified := isReasoningModified(accepted, response); {
	case isModified && len(response.details) > 0:
		differences.compareField("next reasoning_details", concatenateDetails(response.details), concatenateDetails(actual.ReasoningDetails))
	case isModified:
		differences.compareField("next reasoning", response.reasoning, actualReasoning)
	case len(accepted.ReasoningDetails) > 0:
		differences.compareField("next reasoning_details", accepted.ReasoningDetails, actual.ReasoningDetails)
	case acceptedReasoning != "" && len(actual.ReasoningDetails) == 0:
		differences.compareField("next reasoning", acceptedReasoning, actualReasoning)
		// A client may send both fields; then either one is accepted.
		usesAcceptedField := accepted.Reasoning != "" && actual.Reasoning != "" || accepted.ReasoningContent != "" && actual.ReasoningContent != ""
		differences.compareField("next reasoning is in an accepted field", true, usesAcceptedField || accepted.Reasoning+accepted.ReasoningContent == "")
	}
	differences.compareField("next tool call count", len(accepted.ToolCalls), len(actual.ToolCalls))
	for index, call := range accepted.ToolCalls[:min(len(accepted.ToolCalls), len(actual.ToolCalls))] {
		actualCall := actual.ToolCalls[index]
		differences.compareField("next tool call", call.ID+formatToolCall(call.Function.Name, call.Function.Arguments),
			actualCall.ID+formatToolCall(actualCall.Function.Name, actualCall.Function.Arguments))
		if len(call.ExtraContent) > 0 {
			differences.compareField("next extra_content", normalizeJSON(string(call.ExtraContent)), normalizeJSON(string(actualCall.ExtraContent)))
		}
	}
	return differences
}

package main

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// This file reads the Anthropic, Responses and Gemini protocols without the adapters' code.

// A node is a decoded JSON value. A path that does not exist yields the zero node.
type node struct{ value any }

func parseNode(data []byte) (parsed node) {
	_ = json.Unmarshal(data, &parsed.value) // invalid JSON is the zero node
	return parsed
}

func (n node) getChild(path string) node {
	for name := range strings.SplitSeq(path, ".") {
		fields, _ := n.value.(map[string]any)
		n = node{fields[name]}
	}
	return n
}

func (n node) getString(path string) string {
	text, _ := n.getChild(path).value.(string)
	return text
}

func (n node) getInt(path string) int {
	number, _ := n.getChild(path).value.(float64)
	return int(number)
}

func (n node) listElements(path string) (elements []node) {
	values, _ := n.getChild(path).value.([]any)
	for _, value := range values {
		elements = append(elements, node{value})
	}
	return elements
}

func (n node) encodeChild(path string) string {
	if value := n.getChild(path).value; value != nil {
		data, _ := json.Marshal(value)
		return string(data)
	}
	return ""
}

func readNativeReference(recorded exchange) *reference {
	body := string(recorded.responseBody)
	if recorded.status != http.StatusOK {
		return &reference{isError: true, errorKind: classifyNativeError(recorded.status, body)}
	}
	var events []node
	for line := range strings.Lines(body) {
		if data, found := strings.CutPrefix(line, "data:"); found {
			events = append(events, parseNode([]byte(data)))
		}
	}
	if events == nil {
		events = []node{parseNode(recorded.responseBody)}
	}
	result := &reference{hasMessage: true, usage: new(wireUsage)}
	map[protocol]func([]node){messagesProtocol: result.readMessages, responsesProtocol: result.readResponses, geminiProtocol: result.readGemini}[recorded.protocol](events)
	if result.errorKind != nil {
		result.isError = true
	} else {
		result.finishContent()
	}
	return result
}

func classifyNativeError(status int, body string) error {
	switch lowerCase := strings.ToLower(body); {
	case strings.Contains(lowerCase, "api key"), status == http.StatusForbidden:
		return provider.ErrAuth
	case status == http.StatusNotFound && strings.Contains(lowerCase, "model"):
		return provider.ErrUnknownModel
	case strings.Contains(lowerCase, "too long") && strings.Contains(lowerCase, "prompt"), strings.Contains(lowerCase, "maximum prompt length"):
		return provider.ErrOverflow
	case strings.Contains(lowerCase, "content_filter"):
		return provider.ErrFiltered
	}
	return classifyError(status, body)
}

func (r *reference) addToolCall(id, name, arguments string) {
	call := wireToolCall{ID: id}
	call.Function.Name, call.Function.Arguments = name, arguments
	r.toolCalls = append(r.toolCalls, call)
}

func (r *reference) readMessages(events []node) {
	counts := map[string]int{}
	var openType string
	for _, event := range events {
		for _, block := range slices.Concat(event.listElements("content"), event.listElements("message.content"), []node{event.getChild("content_block")}) {
			openType = cmp.Or(block.getString("type"), openType)
			r.text, r.reasoning = r.text+block.getString("text"), r.reasoning+block.getString("thinking")
			if block.getString("type") == "tool_use" {
				r.addToolCall(block.getString("id"), block.getString("name"), strings.TrimPrefix(block.encodeChild("input"), "{}"))
			}
		}
		r.text, r.reasoning = r.text+event.getString("delta.text"), r.reasoning+event.getString("delta.thinking")
		if openType == "tool_use" {
			r.toolCalls[len(r.toolCalls)-1].Function.Arguments += event.getString("delta.partial_json")
		}
		for _, name := range []string{"input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"} {
			counts[name] = cmp.Or(event.getInt("usage."+name), event.getInt("message.usage."+name), counts[name])
		}
		reason := cmp.Or(event.getString("stop_reason"), event.getString("delta.stop_reason"), event.getString("message.stop_reason"))
		r.hasFinishReason, r.isTruncated = r.hasFinishReason || reason != "", r.isTruncated || reason == "max_tokens"
		switch reason {
		case "refusal":
			r.errorKind = provider.ErrFiltered
		case "pause_turn":
			r.skipReason = "the response is paused, so the adapter continues it in a further request"
		}
	}
	r.usage.CachedTokens, r.usage.CompletionTokens = counts["cache_read_input_tokens"], counts["output_tokens"]
	r.usage.PromptTokens = counts["input_tokens"] + counts["cache_creation_input_tokens"] + r.usage.CachedTokens
}

// readResponses reads only the final response object, whereas the adapter reads the deltas.
func (r *reference) readResponses(events []node) {
	response := events[0]
	for _, event := range events {
		if event.getChild("response").value != nil {
			response = event.getChild("response")
		}
	}
	items := response.listElements("output")
	for _, event := range events {
		if len(response.listElements("output")) == 0 && event.getString("type") == "response.output_item.done" {
			items = append(items, event.getChild("item"))
		}
	}
	for _, item := range items {
		r.addResponsesItem(item)
	}
	status, reason := response.getString("status"), response.getString("incomplete_details.reason")
	r.hasFinishReason, r.isTruncated = strings.HasPrefix(status, "complete") || status == "" && items != nil || status == "incomplete", reason == "max_output_tokens"
	if reason == "content_filter" {
		r.errorKind = provider.ErrFiltered
	}
	r.usage.PromptTokens, r.usage.CompletionTokens = response.getInt("usage.input_tokens"), response.getInt("usage.output_tokens")
	r.usage.CachedTokens, r.usage.TotalTokens = response.getInt("usage.input_tokens_details.cached_tokens"), response.getInt("usage.total_tokens")
	if ticks := response.getInt("usage.cost_in_usd_ticks"); ticks > 0 {
		r.usage.Cost = new(float64(ticks) / 1e10)
	}
}

func (r *reference) addResponsesItem(item node) {
	for _, part := range slices.Concat(item.listElements("summary"), item.listElements("content")) {
		switch {
		case part.getString("type") == "refusal":
			r.errorKind = provider.ErrFiltered
		case item.getString("type") == "message":
			r.text += part.getString("text")
		case item.getString("type") == "reasoning":
			r.reasoning += part.getString("text")
		}
	}
	if item.getString("type") == "function_call" {
		r.addToolCall(item.getString("call_id"), item.getString("name"), item.getString("arguments"))
	}
}

func (r *reference) readGemini(events []node) {
	for _, event := range events {
		if usage := event.getChild("usageMetadata"); usage.getInt("promptTokenCount") > 0 {
			r.usage = &wireUsage{
				PromptTokens: usage.getInt("promptTokenCount"), CompletionTokens: usage.getInt("candidatesTokenCount"),
				TotalTokens: usage.getInt("totalTokenCount"), CachedTokens: usage.getInt("cachedContentTokenCount"),
			}
		}
		candidate := append(event.listElements("candidates"), node{})[0]
		for _, part := range candidate.listElements("content.parts") {
			if part.getChild("thought").value == true {
				r.reasoning += part.getString("text")
			} else {
				r.text += part.getString("text")
			}
			if call := part.getChild("functionCall"); call.value != nil {
				r.addToolCall(call.getString("id"), call.getString("name"), call.encodeChild("args"))
			}
			if part.getChild("functionCall.willContinue").value != nil {
				r.skipReason = "the response streams partial arguments, which the adapter never requests"
			}
		}
		reason := candidate.getString("finishReason")
		r.hasFinishReason, r.isTruncated = r.hasFinishReason || reason != "", reason == "MAX_TOKENS"
		if event.getString("promptFeedback.blockReason") != "" || slices.Contains([]string{"SAFETY", "RECITATION", "SPII", "MODEL_ARMOR"}, reason) {
			r.errorKind = provider.ErrFiltered
		} else if strings.HasPrefix(reason, "MALFORMED") {
			r.errorKind = provider.ErrUnavailable
		}
	}
}

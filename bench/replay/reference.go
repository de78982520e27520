package main

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// This file reads a recording without the adapters' code, so that it can serve as their reference.

type recordedRequest struct {
	Model    string
	Stream   bool
	Messages []wireMessage
}

// A wireMessage is a request message, a response message or a delta.
type wireMessage struct {
	Role             string
	Content          json.RawMessage
	Refusal          string
	Reasoning        string
	ReasoningContent string         `json:"reasoning_content"`
	ReasoningText    string         `json:"reasoning_text"`
	ReasoningDetails []wireDetail   `json:"reasoning_details"`
	ToolCalls        []wireToolCall `json:"tool_calls"`
}

type wireDetail struct{ Type, Text, Summary, Data, Signature string }

type wireToolCall struct {
	Index        int
	ID           string
	Function     struct{ Name, Arguments string }
	ExtraContent json.RawMessage `json:"extra_content"`
}

type wireUsage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
	CachedTokens     int `json:"cached_tokens"`
	NumCachedTokens  int `json:"num_cached_tokens"`
	CacheReadTokens  int `json:"cache_read_input_tokens"`
	Details          struct {
		CachedTokens int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	Cost        *float64
	UsesOwnKey  bool `json:"is_byok"`
	CostDetails struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

type wireChunk struct {
	Error   json.RawMessage
	Usage   *wireUsage
	Groq    struct{ Usage *wireUsage } `json:"x_groq"`
	Choices []struct {
		Delta, Message *wireMessage
		FinishReason   string `json:"finish_reason"`
		NativeReason   string `json:"native_finish_reason"`
		Usage          *wireUsage
	}
}

// A reference is the expected result of one exchange.
type reference struct {
	skipReason string

	isError   bool
	errorKind error

	text, reasoning string
	details         []wireDetail // unmerged
	hasMessage      bool
	toolCalls       []wireToolCall
	usage           *wireUsage
	isTruncated     bool
	hasFinishReason bool
}

// extractContent returns the text and the reasoning of a message.
func (m *wireMessage) extractContent() (text, reasoning string) {
	var parts []struct {
		Text     string
		Thinking []struct{ Text string }
	}
	if json.Unmarshal(m.Content, &text) != nil {
		_ = json.Unmarshal(m.Content, &parts) // content is absent otherwise
	}
	for _, part := range parts {
		text += part.Text
		for _, thinking := range part.Thinking {
			reasoning += thinking.Text
		}
	}
	return cmp.Or(text, m.Refusal), cmp.Or(m.ReasoningContent, m.Reasoning, m.ReasoningText, reasoning)
}

func readReference(recorded exchange) *reference {
	if recorded.protocol != chatProtocol {
		return readNativeReference(recorded)
	}
	body := string(recorded.responseBody)
	if recorded.status != http.StatusOK {
		return &reference{isError: true, errorKind: classifyError(recorded.status, body)}
	}
	var documents []string
	for line := range strings.Lines(body) {
		if data, found := strings.CutPrefix(line, "data:"); found && strings.TrimSpace(data) != "[DONE]" {
			documents = append(documents, data)
		}
	}
	result := &reference{hasFinishReason: documents == nil || strings.Contains(body, "data: [DONE]")}
	if documents == nil {
		documents = []string{body}
	}
	for _, document := range documents {
		var chunk wireChunk
		if err := json.Unmarshal([]byte(document), &chunk); err != nil && !json.Valid([]byte(document)) {
			return &reference{isError: true, errorKind: provider.ErrUnavailable}
		}
		if len(chunk.Error) > 0 && string(chunk.Error) != "null" && !result.isTruncated {
			return &reference{isError: true, errorKind: classifyError(http.StatusBadRequest, document)}
		}
		result.addChunk(&chunk)
	}
	result.finishContent()
	return result
}

func (r *reference) addChunk(chunk *wireChunk) {
	r.usage = cmp.Or(chunk.Usage, chunk.Groq.Usage, r.usage)
	if len(chunk.Choices) == 0 {
		return
	}
	choice := chunk.Choices[0]
	r.usage = cmp.Or(chunk.Usage, choice.Usage, r.usage)
	r.hasFinishReason = r.hasFinishReason || choice.FinishReason != ""
	r.isTruncated = r.isTruncated || choice.FinishReason == "length" || choice.NativeReason == "length" || choice.NativeReason == "max_output_tokens"
	message := cmp.Or(choice.Delta, choice.Message, new(wireMessage))
	if message.Role == "tool" {
		r.skipReason = "the response contains the result of a server-side tool that the adapters never request"
	}
	r.hasMessage = r.hasMessage || choice.Delta != nil || choice.Message != nil
	r.details = append(r.details, message.ReasoningDetails...)
	text, reasoning := message.extractContent()
	r.text, r.reasoning = r.text+text, r.reasoning+reasoning
	for _, fragment := range message.ToolCalls {
		index := len(r.toolCalls) - 1
		for index >= 0 && r.toolCalls[index].Index != fragment.Index {
			index--
		}
		if index < 0 || choice.Delta == nil || fragment.Function.Name != "" && fragment.ID != r.toolCalls[index].ID {
			r.toolCalls = append(r.toolCalls, fragment)
		} else {
			r.toolCalls[index].Function.Arguments += fragment.Function.Arguments
		}
	}
}

// finishContent applies the documented handling of template markup, and of an empty or unfinished response.
func (r *reference) finishContent() {
	for _, tag := range []string{"think", "thought"} {
		if remainder, found := strings.CutPrefix(strings.TrimSpace(r.text), "<"+tag+">"); found {
			reasoning, text, _ := strings.Cut(remainder, "</"+tag+">")
			r.text, r.reasoning = text, r.reasoning+reasoning
		}
	}
	if markup, found := strings.CutPrefix(r.text, "<tool_call>"); found {
		var call struct {
			Name      string
			Arguments json.RawMessage
		}
		_ = json.NewDecoder(strings.NewReader(markup)).Decode(&call) // a malformed call is reported as a mismatch
		r.text, r.toolCalls = "", make([]wireToolCall, 1)
		r.toolCalls[0].Function.Name, r.toolCalls[0].Function.Arguments = call.Name, string(call.Arguments)
	}
	switch {
	case !r.hasFinishReason, !r.hasMessage:
		r.isError, r.errorKind = true, provider.ErrUnavailable
	case strings.TrimSpace(r.text) == "" && len(r.toolCalls) == 0:
		r.isError, r.errorKind = true, provider.ErrEmptyAnswer
	}
}

// classifyError returns the expected kind of a recorded error.
func classifyError(status int, body string) error {
	body = strings.ToLower(body)
	switch {
	case status == http.StatusUnauthorized:
		return provider.ErrAuth
	case status == http.StatusTooManyRequests:
		return provider.ErrRateLimit
	case status >= http.StatusInternalServerError, strings.Contains(body, "tool_use_failed"):
		return provider.ErrUnavailable
	case strings.Contains(body, "model_not_found"), strings.Contains(body, "invalid_model"):
		return provider.ErrUnknownModel
	case strings.Contains(body, "context"), strings.Contains(body, "exceed"):
		return provider.ErrOverflow
	}
	return provider.ErrBadRequest
}

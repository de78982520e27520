package provider

import "slices"

// A Response is the result of one request, from [Provider.Stream], or of a
// complete tool loop, from [Run] and [Complete].
type Response struct {
	// Message is the model's final message. It is zero in a partial or paused response.
	Message
	// Earlier contains the messages that the tool loop appended before Message.
	Earlier []Message
	// ID is the vendor's identifier of the last response, if it sent one.
	ID string
	// FinishReason is the vendor's reason for ending the last response, such as
	// "stop", "length" or "tool_calls".
	FinishReason string
	// Truncated reports that the response reached the output token limit.
	Truncated bool
	// Unconfirmed reports that the stream ended without a finish reason, so the
	// response may be incomplete. A tool loop sets it if any round was unconfirmed.
	Unconfirmed bool
	// Paused reports that [Request.StopWhen] or a deferred tool ended the loop before a
	// final message. DeferredCalls contains the calls that await the caller's decision.
	Paused        bool
	DeferredCalls []ToolCall

	// Model is the requested model, and ServedBy is the model ID in the vendor's
	// response, if any. They differ when a vendor redirects an ID.
	Model    Model
	ServedBy string
	// Route is the name of the routing rule that selected Model.
	Route string

	Usage Usage
	// Searches is the number of web searches that are known to have run.
	Searches int
	Sources  []Source
	// Notes describe each dropped setting, model substitution and retry.
	Notes []string

	// Offered contains the tools that the adapter added to the request, such as its
	// search function. The tool loop executes them like [Request.Tools].
	Offered []Tool
}

// Messages returns the messages to append to the conversation, in order. r may be nil.
func (r *Response) Messages() []Message {
	if r == nil {
		return nil
	}
	if r.Role == "" && r.Text == "" && len(r.ToolCalls) == 0 {
		return slices.Clip(r.Earlier)
	}
	return append(slices.Clip(r.Earlier), r.Message)
}

// A Source is a web search result.
type Source struct {
	URL     string `json:"url"`
	Title   string `json:"title,omitempty"`
	Snippet string `json:"snippet,omitempty"`
	Date    string `json:"date,omitempty"`
}

// Usage is the token consumption and cost of one or more requests.
type Usage struct {
	InputTokens  int // includes CachedTokens and CacheWriteTokens
	CachedTokens int // read from the prompt cache
	OutputTokens int // includes ReasoningTokens
	// CostUSD is the known cost. If Unpriced is set, the actual cost is higher
	// by an unknown amount.
	CostUSD  float64
	Unpriced bool
	// Estimated reports that the vendor sent no token counts, so they were estimated.
	Estimated bool

	// ReasoningTokens and CacheWriteTokens are zero if the vendor does not report them.
	ReasoningTokens  int `json:",omitzero"`
	CacheWriteTokens int `json:",omitzero"`
}

// Add returns the sum of u and other.
func (u Usage) Add(other Usage) Usage {
	return Usage{
		InputTokens:      u.InputTokens + other.InputTokens,
		CachedTokens:     u.CachedTokens + other.CachedTokens,
		OutputTokens:     u.OutputTokens + other.OutputTokens,
		CostUSD:          u.CostUSD + other.CostUSD,
		Unpriced:         u.Unpriced || other.Unpriced,
		Estimated:        u.Estimated || other.Estimated,
		ReasoningTokens:  u.ReasoningTokens + other.ReasoningTokens,
		CacheWriteTokens: u.CacheWriteTokens + other.CacheWriteTokens,
	}
}

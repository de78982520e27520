// Package providertest provides test doubles for providers and for code that uses them.
//
// A [Fake] replaces a provider. A [Simulator] replaces a vendor's HTTP service, and
// rejects the requests that the vendor rejects. A [Script] generates the responses
// of both. [Run] checks that an adapter satisfies the contract of [provider.Provider].
package providertest

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A Script returns the response to a request. It may be called concurrently.
// The nil Script responds with "ok", after a web search if the request offers one.
type Script func(request *provider.Request) Reply

// A Reply describes the simulated response to one request. The zero value is an empty response.
type Reply struct {
	Text, Reasoning string
	// ToolCalls with no ID get a generated one, and those with no arguments get {}.
	ToolCalls []provider.ToolCall
	// Truncated simulates a response that reached the output limit.
	Truncated bool
	// ServedBy is the model ID in the response, if it differs from the requested ID.
	ServedBy string
	// Usage, if set, replaces the token counts computed from the request and the reply.
	Usage provider.Usage

	// Err is one of package provider's Err values, or a [*provider.Error] that
	// sets RetryAfter, Concurrency or Message. If Text or Reasoning is set, the error
	// follows it, inside a response with status 200.
	Err   error
	Fault Fault

	// Nothing is sent until Delay has passed and Wait, if set, is closed.
	Delay time.Duration
	Wait  <-chan struct{}
	// If ChunkSize is not 0, reasoning, text and arguments are sent in fragments of about
	// that many bytes. ChunkDelay follows each fragment of reasoning or text.
	ChunkSize  int
	ChunkDelay time.Duration
	// OnCancel, if set, is called when the client disconnects before the response ends.
	OnCancel func()
}

// A Fault is a simulated failure of a response.
type Fault int

// The faults. All except Hang occur after the reply's Reasoning and Text.
const (
	Hang              Fault = iota + 1 // nothing is sent, not even headers, until the client disconnects
	Stall                              // nothing more is sent until the client disconnects
	Drop                               // the connection is aborted
	NoFinish                           // the response ends with no finish reason, usage or [DONE]
	Garbage                            // invalid JSON is sent
	ErrorIn200                         // Err, or else ErrUnavailable, is sent with status 200
	DoneWithoutFinish                  // a stream has usage and [DONE], but no finish reason
)

// Say returns a script that always responds with text.
func Say(text string) Script { return Replies(Reply{Text: text}) }

// Replies returns a script that returns the replies in order, and then repeats the last.
func Replies(first Reply, rest ...Reply) Script {
	replies := append([]Reply{first}, rest...)
	var callCount atomic.Int64
	return func(*provider.Request) Reply {
		return replies[min(int(callCount.Add(1)), len(replies))-1]
	}
}

// Call returns a reply that calls one function.
func Call(name, arguments string) Reply {
	return Reply{ToolCalls: []provider.ToolCall{{Name: name, Arguments: arguments}}}
}

// SearchFirst returns a script that begins each turn by calling the function
// web_search with query, if the request offers it, and otherwise calls next.
func SearchFirst(query string, next Script) Script {
	return func(request *provider.Request) Reply {
		isOffered := slices.ContainsFunc(request.Tools, func(t provider.Tool) bool { return t.Name == "web_search" })
		if isOffered && !request.NoToolCalls && request.Messages[len(request.Messages)-1].Role == provider.RoleUser {
			return Call("web_search", string(encodeJSON(object{"query": query})))
		}
		return next(request)
	}
}

// buildReply runs the script, and sets the defaults of unset fields.
func (s Script) buildReply(request *provider.Request) Reply {
	if s == nil {
		s = SearchFirst("news", Say("ok"))
	}
	r := s(request)
	r.ToolCalls = slices.Clone(r.ToolCalls)
	for index := range r.ToolCalls {
		call := &r.ToolCalls[index]
		if isMistralModel(request.Model) {
			call.ID = cmp.Or(call.ID, fmt.Sprintf("call%05d", index))
		}
		call.ID = cmp.Or(call.ID, fmt.Sprintf("%s_%d", call.Name, index))
		call.Arguments = cmp.Or(call.Arguments, "{}")
	}
	if r.Fault == ErrorIn200 && r.Err == nil {
		r.Err = provider.ErrUnavailable
	}
	return r
}

func (r *Reply) buildMessage() provider.Message {
	return provider.Message{Role: provider.RoleAssistant, Text: r.Text, Reasoning: r.Reasoning, ToolCalls: r.ToolCalls}
}

// isRejection reports whether the request fails before the response starts.
func (r *Reply) isRejection() bool {
	return r.Err != nil && r.Fault != ErrorIn200 && r.Text == "" && r.Reasoning == ""
}

func (r *Reply) computeUsage(inputTokens, cachedTokens int) provider.Usage {
	counted := provider.Usage{InputTokens: inputTokens, CachedTokens: cachedTokens, OutputTokens: provider.EstimateMessages(r.buildMessage())}
	return cmp.Or(r.Usage, counted)
}

// waitForStart blocks until the response is due, and reports whether the client is still connected.
func (r *Reply) waitForStart(ctx context.Context) bool {
	if r.Fault == Hang {
		<-ctx.Done()
	}
	if r.Wait != nil {
		select {
		case <-r.Wait:
		case <-ctx.Done():
		}
	}
	return sleepContext(ctx, r.Delay)
}

// emitContent passes each fragment of the reasoning and the text to emit, and reports
// whether the client is still connected afterwards.
func (r *Reply) emitContent(ctx context.Context, emit func(provider.Event) bool) bool {
	for _, event := range []provider.Event{{Kind: provider.EventReasoning, Text: r.Reasoning}, {Kind: provider.EventText, Text: r.Text}} {
		for fragment := range r.splitFragments(event.Text) {
			if !emit(provider.Event{Kind: event.Kind, Text: fragment}) || !sleepContext(ctx, r.ChunkDelay) {
				return false
			}
		}
	}
	if r.Fault == Stall {
		<-ctx.Done()
	}
	return ctx.Err() == nil
}

// splitFragments splits text at character boundaries.
func (r *Reply) splitFragments(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			end := min(cmp.Or(r.ChunkSize, len(text)), len(text))
			for end < len(text) && !utf8.RuneStart(text[end]) {
				end++
			}
			if !yield(text[:end]) {
				return
			}
			text = text[end:]
		}
	}
}

func (r *Reply) notifyCancel() {
	if r.OnCancel != nil {
		r.OnCancel()
	}
}

// sleepContext sleeps for duration, and reports whether ctx is not cancelled.
func sleepContext(ctx context.Context, duration time.Duration) bool {
	if duration > 0 {
		select {
		case <-time.After(duration):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

package native

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

// An Outcome classifies a vendor's finish reason.
type Outcome int

// The outcomes. Paused means that the vendor continues the response in a further request.
const (
	Incomplete Outcome = iota
	Finished
	Truncated
	Paused
	Filtered
	Failed
	Overflowed
	Unknown
)

// A Builder accumulates a response, and emits its content as events. A method
// that returns an error must end the response with that error.
type Builder struct {
	ID, ServedBy, FinishReason string
	Outcome                    Outcome
	// Usage is that of the current request. Its CostUSD is set only if the vendor reports it.
	Usage       provider.Usage
	SearchCount int
	// ContinuationToken is the vendor's token for resuming a paused response.
	ContinuationToken string

	call              *transport.Call
	hasStarted        bool
	text, reasoning   strings.Builder
	toolCalls         []partialToolCall
	segments          []Segment
	segmentedBytes    int // the length of the prefix of text that segments cover
	totalBytes        int
	searchHits        []transport.SearchHit
	billedSearchCount int
}

type partialToolCall struct {
	id, name  string
	arguments []byte
}

// StartStream implements [transport.ResponseHandler]. It emits EventStart once.
func (b *Builder) StartStream() error {
	if b.hasStarted {
		return nil
	}
	b.hasStarted = true
	return b.call.Emit(provider.Event{Kind: provider.EventStart, Model: new(b.call.Model)})
}

// IsComplete implements [transport.ResponseHandler].
func (b *Builder) IsComplete() bool { return b.Outcome != Incomplete }

// SetFinishReason records a reason that is not empty, and its outcome in outcomes.
func (b *Builder) SetFinishReason(reason string, outcomes map[string]Outcome) {
	if reason != "" {
		b.FinishReason, b.Outcome = reason, cmp.Or(outcomes[reason], Unknown)
	}
}

func (b *Builder) hasOutput() bool { return b.text.Len()+b.reasoning.Len()+len(b.toolCalls) > 0 }

func (b *Builder) checkSize(addedBytes int) error {
	if b.totalBytes += addedBytes; b.totalBytes > wire.MaxResponseBytes || len(b.toolCalls) > wire.MaxToolCalls {
		return b.call.Errorf(provider.ErrUnavailable, "%s", wire.DescribeResponseLimits())
	}
	return nil
}

func (b *Builder) emitEvent(event provider.Event, sizeBytes int) error {
	if err := b.checkSize(sizeBytes); err != nil || sizeBytes == 0 {
		return err
	}
	return b.call.Emit(event)
}

// WriteText appends a fragment of the response text.
func (b *Builder) WriteText(fragment string) error {
	b.text.WriteString(fragment)
	return b.emitEvent(provider.Event{Kind: provider.EventText, Text: fragment}, len(fragment))
}

// WriteReasoning appends a fragment of the reasoning.
func (b *Builder) WriteReasoning(fragment string) error {
	b.reasoning.WriteString(fragment)
	return b.emitEvent(provider.Event{Kind: provider.EventReasoning, Text: fragment}, len(fragment))
}

// SeparateReasoning starts a new paragraph if there is earlier reasoning.
func (b *Builder) SeparateReasoning() error {
	if b.reasoning.Len() == 0 {
		return nil
	}
	return b.WriteReasoning("\n\n")
}

// StartToolCall adds a tool call and its segment, and returns its index. data is the vendor's state for the call, or nil.
func (b *Builder) StartToolCall(id, name string, data json.RawMessage) (int, error) {
	index := len(b.toolCalls)
	id = cmp.Or(id, formatCallID(len(b.call.Request.Messages), index))
	b.toolCalls = append(b.toolCalls, partialToolCall{id: id, name: name})
	b.segments = append(b.segments, Segment{Kind: CallSegment, Data: data})
	return index, b.emitEvent(provider.Event{Kind: provider.EventToolCallDelta, Delta: &provider.ToolCallDelta{Index: index, ID: id, Name: name}}, len(id)+len(name)+len(data))
}

// WriteArguments appends a fragment to the arguments of the tool call at index.
func (b *Builder) WriteArguments(index int, fragment string) error {
	b.toolCalls[index].arguments = append(b.toolCalls[index].arguments, fragment...)
	return b.emitEvent(provider.Event{Kind: provider.EventToolCallDelta, Delta: &provider.ToolCallDelta{Index: index, Arguments: fragment}}, len(fragment))
}

func (b *Builder) completeToolCalls() error {
	for index, call := range b.toolCalls {
		if len(call.arguments) == 0 {
			if err := b.WriteArguments(index, emptyArguments); err != nil {
				return err
			}
		}
	}
	return nil
}

// EndText adds a segment for the text since the previous one. data is the vendor's state for that text, or nil.
func (b *Builder) EndText(data json.RawMessage) error {
	length := b.text.Len() - b.segmentedBytes
	if b.segmentedBytes += length; length > 0 || data != nil {
		b.segments = append(b.segments, Segment{Kind: TextSegment, Length: length, Data: data})
	}
	return b.checkSize(len(data))
}

// AddOpaque adds a block that is replayed unchanged. The builder retains block.
func (b *Builder) AddOpaque(block json.RawMessage) error {
	b.segments = append(b.segments, Segment{Kind: OpaqueSegment, Data: block})
	return b.checkSize(len(block))
}

// AddSource adds a search result, unless an earlier one has the same URL.
func (b *Builder) AddSource(hit transport.SearchHit) {
	if hit.URL != "" && len(b.searchHits) < wire.MaxSearchHits && !slices.ContainsFunc(b.searchHits, func(other transport.SearchHit) bool { return other.URL == hit.URL }) {
		b.searchHits = append(b.searchHits, hit)
	}
}

func (b *Builder) buildContent() provider.Message {
	message := provider.Message{Role: provider.RoleAssistant, Text: b.text.String(), Reasoning: b.reasoning.String()}
	for _, call := range b.toolCalls {
		message.ToolCalls = append(message.ToolCalls, provider.ToolCall{ID: call.id, Name: call.name, Arguments: string(call.arguments)})
	}
	return message
}

package openaicompat

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

// A responseBuilder accumulates chunks into a response, and emits their content as events. It is a [transport.ResponseHandler].
type responseBuilder struct {
	call    *Call
	dialect *Dialect
	chunk   chunk // the current one
	decoder chunkDecoder

	hasStarted         bool // EventStart was emitted
	hasDeltas          bool
	hasEndMarker       bool // the last event was [DONE], or contained only usage
	usesReasoningField bool

	text, reasoning  strings.Builder
	markup           markupSplitter
	reasoningDetails reasoningDetails
	toolCalls        []partialToolCall
	searchHits       []SearchHit
	citations        json.RawMessage
	extraBytes       int // the size of the chunks that contained tool calls, reasoning details or sources

	id, servedBy                     string
	finishReason, nativeFinishReason string
	usage                            *usage
	// lastMessageEvent is the latest event with a top-level message, which may explain why the stream ended.
	lastMessageEvent []byte
}

// fetchResponse sends the call and reads its response, streamed or not.
func (b *responseBuilder) fetchResponse(ctx context.Context) (*provider.Response, error) {
	body := &b.call.Body
	b.markup.parsesReasoning = b.dialect.ThinkTags
	if err := b.call.Post(ctx, transport.Payload{Path: chatPath, Body: body, ExtraFields: body.Extra, IsStreaming: body.Stream}, b); err != nil {
		return nil, err
	}
	return b.finishResponse()
}

func (b *responseBuilder) hasOutput() bool {
	return b.text.Len()+b.reasoning.Len()+len(b.markup.pending)+b.markup.toolMarkup.Len()+len(b.toolCalls) > 0
}

func (b *responseBuilder) StartStream() error {
	if b.hasStarted {
		return nil
	}
	b.hasStarted = true
	return b.call.Emit(provider.Event{Kind: provider.EventStart, Model: new(b.call.Model)})
}

// IsComplete is true after a finish reason, because only the usage can follow it.
func (b *responseBuilder) IsComplete() bool { return b.finishReason != "" }

func (b *responseBuilder) HandleEvent(data []byte) error {
	if string(data) == "[DONE]" {
		b.hasEndMarker = true
		return transport.ErrEndOfStream
	}
	if data = wire.UnwrapArray(data); !b.decoder.decodeChunk(data, &b.chunk, true) {
		return transport.ErrMalformedEvent
	}
	return b.addChunk(data)
}

func (b *responseBuilder) HandleDocument(data []byte) error {
	endpoint := b.call.Endpoint
	if len(data) == 0 {
		return endpoint.NewError(provider.ErrUnavailable, "the response body is empty; retry the request")
	}
	if data = wire.UnwrapArray(data); !b.decoder.decodeChunk(data, &b.chunk, false) || b.chunk.Choices[0].Message == nil && !b.chunk.IsError() {
		fault := endpoint.ParseFault(data)
		if errors.Is(fault.Kind, provider.ErrUnavailable) {
			fault.Hint = "the response is not a chat completion, so check the base URL"
		}
		return fault.ToError()
	}
	err := b.addChunk(data)
	b.finishReason = cmp.Or(b.finishReason, "stop") // a document that parses was not interrupted
	return err
}

// addChunk accumulates b.chunk, which was decoded from data.
func (b *responseBuilder) addChunk(data []byte) error {
	choice := &b.chunk.Choices[0]
	b.addMetadata(data)
	if err := b.checkChunkError(data); err != nil {
		return err
	}
	if err := b.StartStream(); err != nil {
		return err
	}
	// Some servers repeat the accumulated message next to each delta.
	content := &choice.Delta
	hasContent := content.Content.text != "" || content.getReasoning() != "" || len(content.ToolCalls) > 0
	b.hasDeltas = b.hasDeltas || hasContent
	b.hasEndMarker = b.chunk.Usage != nil && !hasContent
	isCompleteMessage := choice.Message != nil && !b.hasDeltas
	if isCompleteMessage {
		content = choice.Message
	}
	if len(content.ToolCalls)+len(content.ReasoningDetails)+len(content.Annotations)+len(b.chunk.WebSearch) > 0 {
		b.extraBytes += len(data)
		if err := b.addStructuredContent(content, isCompleteMessage); err != nil {
			return err
		}
	}
	b.usesReasoningField = b.usesReasoningField || content.Reasoning != "" && content.ReasoningContent == ""
	taggedReasoning, text := b.markup.splitFragment(cmp.Or(content.Content.text, content.Refusal))
	if err := b.writeText(content.getReasoning()+taggedReasoning, text); err != nil {
		return err
	}
	return b.checkSizeLimits()
}

func (b *responseBuilder) addMetadata(data []byte) {
	choice := &b.chunk.Choices[0]
	if b.chunk.Groq != nil {
		b.usage = cmp.Or(b.chunk.Groq.Usage, b.usage)
	}
	b.usage = cmp.Or(b.chunk.Usage, choice.Usage, b.usage)
	b.id, b.servedBy = cmp.Or(b.id, b.chunk.ID), cmp.Or(b.chunk.Model, b.servedBy)
	b.finishReason = cmp.Or(strings.ToLower(choice.FinishReason), b.finishReason)
	b.nativeFinishReason = cmp.Or(choice.NativeFinishReason, b.nativeFinishReason)
	if b.chunk.Message != "" {
		b.lastMessageEvent = bytes.Clone(data)
	}
	if isJSONPresent(b.chunk.SearchResults) {
		b.citations = b.chunk.SearchResults
	} else if isJSONPresent(b.chunk.Citations) {
		b.citations = b.chunk.Citations
	}
}

func (b *responseBuilder) checkChunkError(data []byte) error {
	choiceError := b.chunk.Choices[0].Error
	if !b.chunk.IsError() {
		if choiceError == "" {
			return nil
		}
		data = []byte(choiceError)
	}
	fault := b.call.Endpoint.ParseFault(data)
	if b.hasOutput() && fault.Says("token limit reached") {
		b.finishReason = "length" // some OpenRouter hosts report the output limit as an error
		return nil
	}
	return fault.ToError()
}

func (b *responseBuilder) checkSizeLimits() error {
	textBytes := b.text.Len() + b.reasoning.Len() + b.markup.toolMarkup.Len()
	if b.extraBytes > 2*wire.MaxResponseBytes || textBytes > wire.MaxResponseBytes || len(b.toolCalls) > wire.MaxToolCalls {
		return b.call.Errorf(provider.ErrUnavailable, "%s", wire.DescribeResponseLimits())
	}
	return nil
}

func (b *responseBuilder) writeText(reasoning, text string) error {
	if reasoning != "" {
		b.reasoning.WriteString(reasoning)
		if err := b.call.Emit(provider.Event{Kind: provider.EventReasoning, Text: reasoning}); err != nil {
			return err
		}
	}
	if text != "" {
		b.text.WriteString(text)
		return b.call.Emit(provider.Event{Kind: provider.EventText, Text: text})
	}
	return nil
}

func (b *responseBuilder) addStructuredContent(content *delta, isCompleteMessage bool) error {
	for _, item := range content.ReasoningDetails {
		b.reasoningDetails.addItem(item, isCompleteMessage)
	}
	b.searchHits = append(b.searchHits, b.chunk.WebSearch...)
	for _, annotation := range content.Annotations {
		if annotation.Citation != nil {
			b.searchHits = append(b.searchHits, *annotation.Citation)
		}
	}
	b.searchHits = b.searchHits[:min(len(b.searchHits), wire.MaxSearchHits)]
	for _, fragment := range content.ToolCalls[:min(len(content.ToolCalls), wire.MaxToolCalls+1)] {
		if err := b.emitToolCallDelta(b.addToolCallFragment(&fragment, isCompleteMessage), false); err != nil {
			return err
		}
	}
	return nil
}

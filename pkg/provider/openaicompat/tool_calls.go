package openaicompat

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

const emptyArguments = "{}"

// A partialToolCall accumulates the fragments of one tool call.
type partialToolCall struct {
	wireIndex              int
	id, name, extraContent string
	arguments              []byte
	// The lengths of the prefixes that have been emitted in events.
	emittedIDLength, emittedNameLength, emittedArgumentsLength int
}

// addToolCallFragment joins fragment to the call with the same wire index, and returns that call's index in b.toolCalls.
func (b *responseBuilder) addToolCallFragment(fragment *toolCallFragment, isCompleteCall bool) int {
	index := len(b.toolCalls) - 1
	for index >= 0 && b.toolCalls[index].wireIndex != fragment.Index {
		index--
	}
	if index < 0 || isCompleteCall || fragment.startsNewCall(&b.toolCalls[index]) {
		index = len(b.toolCalls)
		b.toolCalls = append(b.toolCalls, partialToolCall{wireIndex: fragment.Index})
	}
	call := &b.toolCalls[index]
	call.id = cmp.Or(call.id, fragment.ID)
	// A server may split the name, repeat it in every fragment, or send it cumulatively.
	switch name := fragment.Function.Name; {
	case strings.HasPrefix(name, call.name):
		call.name = name
	case len(call.arguments) == 0 && len(call.name) < wire.MaxErrorBytes:
		call.name += name
	}
	if string(call.arguments) == emptyArguments && strings.HasPrefix(string(fragment.Function.Arguments), "{") {
		call.arguments = nil // the first fragment was a placeholder
	}
	call.arguments = append(call.arguments, fragment.Function.Arguments...)
	if isJSONPresent(fragment.ExtraContent) {
		call.extraContent = string(fragment.ExtraContent)
	}
	return index
}

// startsNewCall detects a new call from a server that uses one index for all calls: the
// fragment has a name, and either a different ID or arguments that follow a complete object.
func (f *toolCallFragment) startsNewCall(previous *partialToolCall) bool {
	if f.Function.Name == "" {
		return false
	}
	if f.ID != "" {
		return previous.id != "" && f.ID != previous.id
	}
	return strings.HasPrefix(string(f.Function.Arguments), "{") && bytes.HasSuffix(previous.arguments, []byte("}"))
}

// emitToolCallDelta emits the part of a call that no event has contained. Until isFinal
// is set, it withholds arguments that may be the placeholder "{}".
func (b *responseBuilder) emitToolCallDelta(index int, isFinal bool) error {
	call := &b.toolCalls[index]
	if isFinal {
		complete := b.completeToolCall(index)
		call.id, call.arguments = complete.ID, []byte(complete.Arguments)
	}
	delta := provider.ToolCallDelta{Index: index, ID: call.id[call.emittedIDLength:], Name: call.name[call.emittedNameLength:]}
	call.emittedIDLength, call.emittedNameLength = len(call.id), len(call.name)
	if isFinal || !strings.HasPrefix(emptyArguments, string(call.arguments[:min(len(call.arguments), 3)])) {
		delta.Arguments = string(call.arguments[call.emittedArgumentsLength:])
		call.emittedArgumentsLength = len(call.arguments)
	}
	if delta == (provider.ToolCallDelta{Index: index}) {
		return nil
	}
	return b.call.Emit(provider.Event{Kind: provider.EventToolCallDelta, Delta: &delta})
}

func (b *responseBuilder) completeToolCall(index int) provider.ToolCall {
	partial := &b.toolCalls[index]
	call := provider.ToolCall{ID: partial.id, Name: partial.name, Arguments: cmp.Or(string(partial.arguments), emptyArguments), ExtraContent: partial.extraContent}
	if call.ID == "" {
		call.ID = b.generateToolCallID(index)
	}
	return call
}

func (b *responseBuilder) generateToolCallID(index int) string {
	return fmt.Sprintf("call_%d_%d", len(b.call.Request.Messages), index)
}

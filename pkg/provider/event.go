package provider

// EventKind identifies which fields of an [Event] are set. Ignore unknown kinds:
// only EventReasoning and EventText set Text.
type EventKind int

// The event kinds.
const (
	// EventStart reports that the service accepted a request for Model. A second
	// EventStart in one round indicates a retry or a failover; its Response, if
	// set, contains the Usage that the failed request was billed for.
	EventStart EventKind = iota + 1
	// EventReasoning contains the next fragment of the model's reasoning in Text.
	EventReasoning
	// EventText contains the next fragment of the response text in Text.
	EventText
	// EventToolCall reports that Call is about to be executed. Only [Run] yields it.
	EventToolCall
	// EventDone contains the complete Response. Response.Text is authoritative: an
	// adapter may detect only at the end that streamed text was reasoning.
	EventDone
	// EventToolCallDelta contains the next fragment of a tool call in Delta.
	EventToolCallDelta
	// EventToolResult contains the outcome of a tool call in Result. Only [Run] yields it.
	EventToolResult
	// EventRoundEnd contains, in Round, the response to one request of the tool
	// loop. Only [Run] yields it, before it executes that response's tool calls.
	EventRoundEnd
)

// An Event is one element of a streamed response.
type Event struct {
	Kind     EventKind
	Text     string
	Model    *Model
	Call     *ToolCall
	Response *Response
	Delta    *ToolCallDelta
	Result   *ToolCallResult
	Round    *Response
}

// A ToolCallDelta is a fragment of a streamed [ToolCall]. Concatenating the
// fragments that have the same Index produces the call's name and arguments.
type ToolCallDelta struct {
	Index               int // of the call in the response
	ID, Name, Arguments string
}

// A ToolCallResult is the outcome of one tool call.
type ToolCallResult struct {
	Call ToolCall
	// Text is the content of the tool message, after [Request.Redact].
	Text string
	// Err is the error that the tool returned, or the reason that it was not executed.
	Err error
}

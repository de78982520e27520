package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"
)

// A request is any frame from a client.
type request struct {
	Op        string `json:"op"`
	Token     string `json:"token,omitempty"`
	SessionID string `json:"session_id,omitempty"`

	RequestID json.RawMessage `json:"request_id,omitempty"` // echoed verbatim
	Name      string          `json:"name,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`

	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
}

// parseRequest leaves a field of the wrong type empty, so that the response can still include the request_id.
func parseRequest(frame []byte) (r request, isJSON bool) {
	_, malformed := errors.AsType[*json.SyntaxError](json.Unmarshal(frame, &r))
	return r, !malformed && utf8.Valid(frame)
}

// A responseFrame is any frame from the daemon except a statusFrame.
type responseFrame struct {
	Op        string          `json:"op"`
	RequestID json.RawMessage `json:"request_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	T         float64         `json:"t,omitempty"`
	Note      string          `json:"note,omitempty"`
	Accepted  bool            `json:"accepted,omitempty"`
	Timeout   float64         `json:"timeout,omitempty"`
	Outputs   []output        `json:"outputs,omitempty"`
	Error     *CallError      `json:"error,omitempty"`
	Tools     []Tool          `json:"tools,omitzero"`
	Message   string          `json:"message,omitempty"`
}

// A statusFrame is the response to hello, health and rotate_token.
type statusFrame struct {
	Op        string  `json:"op"`
	OK        bool    `json:"ok"`
	Error     string  `json:"error,omitempty"`
	SessionID string  `json:"session_id,omitempty"`
	Health    *health `json:"health,omitempty"`
}

type output struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// A Tool is an entry of list_tools_res.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

// A CallError describes why a call produced no result.
type CallError struct {
	Code              string          `json:"code"`
	Message           string          `json:"message"`
	RetryAfter        float64         `json:"retry_after,omitempty"`
	OriginalRequestID json.RawMessage `json:"original_request_id,omitempty"`
}

func newCallError(code, format string, values ...any) *CallError {
	return &CallError{Code: code, Message: fmt.Sprintf(format, values...)}
}

func (e *CallError) Error() string { return e.Code + ": " + e.Message }

// The values of [CallError.Code].
const (
	CodeToolNotFound = "TOOL_NOT_FOUND"
	CodeOverCapacity = "OVER_CAPACITY"
	CodeDuplicate    = "DUPLICATE"
	CodeTimeout      = "TIMEOUT"
	CodeExecError    = "EXEC_ERROR"
)

func toUnixSeconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

func (r request) newProgressFrame(note string) responseFrame {
	return responseFrame{Op: "progress", RequestID: r.RequestID, Name: r.Name, T: toUnixSeconds(time.Now()), Note: note}
}

func (r request) newResultFrame(text string, callErr *CallError) responseFrame {
	if callErr != nil {
		return responseFrame{Op: "call_tool_res", RequestID: r.RequestID, Error: callErr}
	}
	return responseFrame{Op: "call_tool_res", RequestID: r.RequestID, Outputs: []output{{Type: "text", Text: text}}}
}

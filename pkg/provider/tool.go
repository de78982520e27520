package provider

import (
	"context"
	"encoding/json"
)

// SearchUSD is the amount reserved for the web search of one request. The actual
// charge is higher if the vendor's price is, or if it runs several searches.
const SearchUSD = 0.01

// A Tool is a function that a model may call. [NewTool] creates one from a typed function.
type Tool struct {
	Name        string
	Description string
	Parameters  json.RawMessage // a JSON Schema of type object
	// MaxCostUSD is the maximum cost of one call. It is reserved before the call.
	MaxCostUSD float64
	// Run receives the arguments as the model generated them, which may be invalid
	// JSON. Calls run concurrently. An error is sent to the model as the result.
	Run func(ctx context.Context, arguments string) (ToolResult, error)
	// Deferred pauses the tool loop when the model calls this tool, and returns the
	// call in [Response.DeferredCalls]. To resume, append [Response.Messages] to the
	// request, and either set [Request.Approvals] or append a [ToolMessage].
	Deferred bool
}

// A ToolCall is a model's request to execute a [Tool].
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	// ExtraContent is opaque JSON that the vendor requires in later requests, such as
	// Gemini's thought signature. See [Message.Origin].
	ExtraContent string `json:"extra_content,omitempty"`
}

// A ToolResult is the return value of a [Tool]. Only Text is sent to the model.
type ToolResult struct {
	Text     string
	Searched bool // the tool ran a web search
	Sources  []Source
	CostUSD  float64
}

// A Searcher searches the web for a model whose vendor has no search.
type Searcher func(ctx context.Context, query string) ([]Source, error)

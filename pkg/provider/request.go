package provider

import "encoding/json"

// Effort is the reasoning effort. An adapter sends the nearest value that its
// vendor supports, and treats the zero value as [EffortLow] if the vendor's
// default is the slowest and most expensive level.
type Effort string

// The effort levels, in ascending order.
const (
	EffortMinimal Effort = "minimal"
	EffortLow     Effort = "low"
	EffortMedium  Effort = "medium"
	EffortHigh    Effort = "high"
	EffortMax     Effort = "max"
)

// JSONFormat requests a response that is one JSON object. Some vendors do not
// enforce it, it is not sent while the model may call tools, and adapters never add it to
// the messages. Describe the schema in the prompt and validate the response, as [CompleteObject] does.
type JSONFormat struct {
	Name   string
	Schema json.RawMessage // optional
	// Optional declares that the caller does not rely on the vendor to enforce the
	// format. An adapter then adds no note when it omits JSON mode or Schema.
	Optional bool
}

// AnyTool is the value of [Request.RequiredTool] that requires a call to any tool.
const AnyTool = "*"

// A Request is a conversation for a model to continue. Only Messages is required.
// An adapter reports each setting that it cannot send in [Response.Notes].
type Request struct {
	// Model is an ID or alias. If it is empty or "auto", the provider selects the model.
	Model    string
	Messages []Message

	// Tools are the functions that the model may call.
	Tools []Tool
	// RequiredTool is the name of a tool that the model must call, or [AnyTool].
	// The tool loop applies it to the first round only.
	RequiredTool string
	// WebSearch enables the vendor's web search, which is billed.
	WebSearch bool
	// NoToolCalls disables tool calls, overriding Tools, RequiredTool and WebSearch.
	NoToolCalls bool

	Effort      Effort
	Temperature *float64
	TopP        *float64
	Seed        *int64
	// Stop lists the sequences that end generation.
	Stop []string
	JSON *JSONFormat
	// MaxTokens limits reasoning and response text together. See [Request.OutputCap].
	MaxTokens int
	// CacheKey is the same for all requests of a conversation, and improves the
	// hit rate of the vendor's prompt cache.
	CacheKey string
	// NoStream requests a non-streaming HTTP response.
	NoStream bool

	// Headers are added to the HTTP request, replacing the client's headers of the same name.
	Headers map[string]string
	// ExtraBody is merged into the top level of the JSON body, replacing fields of the same name.
	ExtraBody map[string]any
	// Labels are visible to routing rules and middleware, and are never sent to a vendor.
	Labels map[string]string

	// Decision is an earlier result of [Resolve]. It takes precedence over Model.
	Decision *Decision
	// Restartable declares that the caller can discard the events it has received,
	// so a router may fail over after output has started. [Complete] sets it.
	Restartable bool

	// MaxRounds limits the number of requests in one tool loop. Zero means 8.
	MaxRounds int
	// Reservation, if set, is charged for the tool loop, which ends before it is exhausted.
	Reservation *Reservation
	// Redact, if set, rewrites each tool result before it is sent to the model.
	Redact func(string) string
	// ToolMiddleware wraps each executed tool call. The first element is outermost.
	ToolMiddleware []ToolMiddleware
	// StopWhen, if set, is called with the partial response after each round's tool
	// calls. If it returns true, the loop ends with [Response.Paused] set.
	StopWhen func(partial *Response) bool
	// Approvals maps the ID of each deferred call at the end of Messages to whether
	// it may be executed. A denial is reported to the model. See [Tool.Deferred].
	Approvals map[string]bool
}

// OutputCap returns the output token limit to send to model: MaxTokens if it is
// set, or else a default that allows for reasoning and fits the context window.
func (r *Request) OutputCap(model Model) int {
	if r.MaxTokens > 0 || model.Window <= 0 {
		return r.computeOutputLimit(model, 0) // the result does not depend on the input size
	}
	return r.computeOutputLimit(model, EstimateRequest(r))
}

func (r *Request) computeOutputLimit(model Model, inputTokens int) int {
	limit := r.MaxTokens
	if limit <= 0 {
		limit = defaultOutputTokens
		if r.Effort == EffortHigh || r.Effort == EffortMax {
			limit = 2 * defaultOutputTokens
		}
		if model.Window > 0 {
			// Use half of the remaining window, because inputTokens is an estimate.
			limit = min(limit, max((model.Window-inputTokens)/2, model.Window-model.InputLimit()))
		}
	}
	if model.MaxOutput > 0 {
		limit = min(limit, model.MaxOutput)
	}
	return limit
}

// Cost returns the estimated maximum cost of sending r to model once.
func (r *Request) Cost(model Model) Cost {
	return r.computeMaxCost(model, EstimateRequest(r))
}

func (r *Request) computeMaxCost(model Model, inputTokens int) Cost {
	cost := model.computeCost(inputTokens, r.computeOutputLimit(model, inputTokens))
	if r.WebSearch && !r.NoToolCalls {
		cost.USD += SearchUSD // the vendor may run a search within the request
	}
	return cost
}

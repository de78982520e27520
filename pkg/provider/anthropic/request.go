package anthropic

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/native"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

const (
	// adaptiveVersion is the first model version with adaptive thinking; earlier ones need a token budget.
	adaptiveVersion = 4.6
	// bindingVersion is the first model version that binds a thinking block to the prefix of its request.
	bindingVersion = 5.1
	bindingBeta    = "thinking-binding-controls-2026-08-01"

	minThinkingBudget = 1024
	maxSearches       = 5
)

var (
	blockBinding    = &native.Feature{Name: "thinking.block_binding", Phrases: []string{"block_binding", "anthropic-beta"}}
	thinkingFeature = &native.Feature{Name: "the reasoning effort", Phrases: []string{"thinking.", "adaptive thinking", "effort"}}
	thinkingBudgets = map[provider.Effort]int{provider.EffortMedium: 4096, provider.EffortHigh: 16384, provider.EffortMax: 32768}
)

type requestBody struct {
	Model         string        `json:"model"`
	MaxTokens     int           `json:"max_tokens"`
	System        string        `json:"system,omitempty"`
	Messages      []message     `json:"messages"`
	Tools         []tool        `json:"tools,omitempty"`
	ToolChoice    *namedType    `json:"tool_choice,omitempty"`
	Thinking      *thinking     `json:"thinking,omitempty"`
	OutputConfig  *outputConfig `json:"output_config,omitempty"`
	CacheControl  *namedType    `json:"cache_control,omitempty"`
	Temperature   *float64      `json:"temperature,omitempty"`
	TopP          *float64      `json:"top_p,omitempty"`
	StopSequences []string      `json:"stop_sequences,omitempty"`
	Stream        bool          `json:"stream"`
}

type namedType struct {
	Type string `json:"type"`
	Name string `json:"name,omitempty"`
}

type thinking struct {
	Type         string          `json:"type"`
	Display      string          `json:"display,omitempty"`
	BudgetTokens int             `json:"budget_tokens,omitempty"`
	BlockBinding json.RawMessage `json:"block_binding,omitempty"`
}

type outputConfig struct {
	Effort provider.Effort `json:"effort,omitempty"`
	Format *outputFormat   `json:"format,omitempty"`
}

type outputFormat struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
}

type tool struct {
	Type           string          `json:"type,omitempty"`
	Name           string          `json:"name"`
	Description    string          `json:"description,omitempty"`
	InputSchema    json.RawMessage `json:"input_schema,omitempty"`
	MaxUses        int             `json:"max_uses,omitempty"`
	AllowedDomains []string        `json:"allowed_domains,omitempty"`
	BlockedDomains []string        `json:"blocked_domains,omitempty"`
}

func sendRequest(ctx context.Context, exchange *native.Exchange) error {
	request := exchange.Request
	body := &requestBody{
		Model: exchange.Model.ID, MaxTokens: exchange.ComputeOutputLimit(), System: native.JoinSystemText(exchange.Messages),
		Messages: encodeMessages(exchange), StopSequences: request.Stop, Stream: !request.NoStream,
	}
	body.setTools(exchange)
	config := outputConfig{Format: selectFormat(exchange)}
	if config.Effort = body.setThinking(exchange); config != (outputConfig{}) {
		body.OutputConfig = &config
	}
	body.Temperature = exchange.SelectSampling(native.Temperature, request.Temperature, 1, body.Thinking == nil)
	body.TopP = exchange.SelectSampling(native.TopP, request.TopP, 1, body.Thinking == nil && body.Temperature == nil)
	exchange.DropUnsupported("seed", request.Seed != nil)
	// A cache write costs more than plain input, so it is requested only if a further request is likely.
	if request.CacheKey != "" || len(body.Tools) > 0 || len(body.Messages) > 1 {
		body.CacheControl = &namedType{Type: "ephemeral"}
	}
	payload := transport.Payload{Path: "messages", Body: body, IsStreaming: body.Stream}
	if body.Thinking != nil && body.Thinking.BlockBinding != nil {
		payload.Header = http.Header{"Anthropic-Beta": {bindingBeta}}
	}
	return exchange.Post(ctx, payload, &responseDecoder{Exchange: exchange})
}

func (b *requestBody) setTools(exchange *native.Exchange) {
	for _, function := range exchange.Tools {
		b.Tools = append(b.Tools, tool{Name: function.Name, Description: function.Description, InputSchema: function.Parameters})
	}
	// Tool names must be unique, and a function of the request takes precedence.
	if exchange.UsesServerSearch && !slices.ContainsFunc(b.Tools, func(other tool) bool { return other.Name == "web_search" }) {
		domains, _ := native.ResolveDomains(&exchange.Endpoint.Search)
		b.Tools = append(b.Tools, tool{Type: "web_search_20250305", Name: "web_search", MaxUses: maxSearches, AllowedDomains: domains.Allowed, BlockedDomains: domains.Blocked})
	}
	switch name := exchange.RequiredTool; {
	case len(b.Tools) > 0 && exchange.Request.NoToolCalls:
		b.ToolChoice = &namedType{Type: "none"}
	case name == "" || !exchange.UseFeature(native.ToolChoice):
	case name == provider.AnyTool:
		b.ToolChoice = &namedType{Type: "any"}
	default:
		b.ToolChoice = &namedType{Type: "tool", Name: name}
	}
}

// setThinking sets b.Thinking, and returns the value of output_config.effort.
func (b *requestBody) setThinking(exchange *native.Exchange) provider.Effort {
	effort, version := exchange.Request.Effort, native.ParseVersion(b.Model)
	if version < adaptiveVersion {
		budget := min(thinkingBudgets[effort], b.MaxTokens/2)
		conflicts := budget < minThinkingBudget || exchange.RequiredTool != ""
		if thinkingBudgets[effort] > 0 && !exchange.DropUnsupported("thinking beside a required tool or a low output limit", conflicts) && exchange.UseFeature(thinkingFeature) {
			b.Thinking = &thinking{Type: "enabled", BudgetTokens: budget}
		}
		return ""
	}
	config := &thinking{Type: "adaptive", Display: "summarized"}
	// A thread changes its tools and drops old turns, which would otherwise invalidate the request.
	if version >= bindingVersion && exchange.UseFeature(blockBinding) {
		config.BlockBinding = json.RawMessage(`{"prefix_mismatch_behavior":"drop_block"}`)
	}
	if !exchange.UseFeature(thinkingFeature) {
		return ""
	}
	if b.Thinking = config; effort == provider.EffortMinimal {
		return provider.EffortLow
	}
	return effort
}

func selectFormat(exchange *native.Exchange) *outputFormat {
	format := exchange.Request.JSON
	if format == nil || exchange.DropJSONFormat("JSON mode without a schema", len(format.Schema) == 0) ||
		exchange.DropJSONFormat("a JSON schema beside web search", exchange.UsesServerSearch) {
		return nil
	}
	schema := wire.CloseSchema(format.Schema)
	if exchange.DropJSONFormat("a JSON schema with undeclared properties", schema == nil) || !exchange.UseFeature(native.JSONFormat) {
		return nil
	}
	return &outputFormat{Type: "json_schema", Schema: schema}
}

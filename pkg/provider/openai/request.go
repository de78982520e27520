package openai

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/native"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

const (
	minOutputTokens  = 16
	maxCacheKeyBytes = 64
	maxSearches      = 5
)

var (
	summaryFeature   = &native.Feature{Name: "the reasoning summary", Phrases: []string{"reasoning.summary", "reasoning summar"}}
	effortFeature    = &native.Feature{Name: "the reasoning effort", Phrases: []string{"effort"}}
	encryptedFeature = &native.Feature{Name: "encrypted reasoning", Phrases: []string{"encrypted content is not supported"}}
)

type requestBody struct {
	Model           string      `json:"model"`
	Instructions    string      `json:"instructions,omitempty"`
	Input           []any       `json:"input"` // each is a *inputItem, or the json.RawMessage of a replayed item
	Tools           []tool      `json:"tools,omitempty"`
	ToolChoice      any         `json:"tool_choice,omitempty"` // a string, or a tool with only a type and a name
	MaxToolCalls    int         `json:"max_tool_calls,omitempty"`
	Reasoning       *reasoning  `json:"reasoning,omitempty"`
	Include         []string    `json:"include,omitempty"`
	Text            *textConfig `json:"text,omitempty"`
	Temperature     *float64    `json:"temperature,omitempty"`
	TopP            *float64    `json:"top_p,omitempty"`
	MaxOutputTokens int         `json:"max_output_tokens"`
	PromptCacheKey  string      `json:"prompt_cache_key,omitempty"`
	Store           bool        `json:"store"`
	Stream          bool        `json:"stream"`
}

type reasoning struct {
	Effort  provider.Effort `json:"effort,omitempty"`
	Summary string          `json:"summary,omitempty"`
}

type textConfig struct {
	Format textFormat `json:"format"`
}

type textFormat struct {
	Type   string          `json:"type"`
	Name   string          `json:"name,omitempty"`
	Schema json.RawMessage `json:"schema,omitempty"`
	Strict *bool           `json:"strict,omitempty"`
}

type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name,omitempty"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Strict      *bool           `json:"strict,omitempty"`
	Filters     *searchFilters  `json:"filters,omitempty"`
}

type searchFilters struct {
	Allowed []string `json:"allowed_domains,omitempty"`
	Blocked []string `json:"excluded_domains,omitempty"` // only xAI
}

// A requestEncoder encodes requests for one vendor.
type requestEncoder struct{ vendorName string }

func (e requestEncoder) sendRequest(ctx context.Context, exchange *native.Exchange) error {
	request := exchange.Request
	body := &requestBody{Model: findDeployment(exchange), MaxOutputTokens: exchange.ComputeOutputLimit(), PromptCacheKey: request.CacheKey, Stream: !request.NoStream}
	if body.MaxOutputTokens < minOutputTokens {
		exchange.Notef("%s needs an output limit of at least %d tokens, so that was sent instead of %d", exchange.Model.ID, minOutputTokens, body.MaxOutputTokens)
		body.MaxOutputTokens = minOutputTokens
	}
	if len(body.PromptCacheKey) > maxCacheKeyBytes {
		body.PromptCacheKey = fmt.Sprintf("%x", sha256.Sum256([]byte(body.PromptCacheKey)))
	}
	body.setInput(exchange)
	body.setTools(exchange)
	if exchange.UsesServerSearch && e.vendorName != xaiName {
		body.MaxToolCalls = maxSearches
	}
	acceptsSampling := !e.setReasoning(body, exchange) || e.vendorName == xaiName
	body.Temperature = exchange.SelectSampling(native.Temperature, request.Temperature, 2, acceptsSampling)
	body.TopP = exchange.SelectSampling(native.TopP, request.TopP, 1, acceptsSampling)
	exchange.DropUnsupported("seed", request.Seed != nil)
	exchange.DropUnsupported("stop", len(request.Stop) > 0)
	if request.JSON != nil && exchange.UseFeature(native.JSONFormat) {
		body.Text = &textConfig{encodeFormat(request.JSON)}
		if isStrict := body.Text.Format.Strict; isStrict != nil && !*isStrict && !request.JSON.Optional {
			exchange.Notef("%s enforces only a JSON schema in which every property is declared and required, so this schema was sent without strict mode", exchange.Model.ID)
		}
	}
	return exchange.Post(ctx, transport.Payload{Path: "responses", Body: body, IsStreaming: body.Stream}, &responseDecoder{Exchange: exchange})
}

// findDeployment returns the deployment that the user's catalog assigns to the model, or else the model's ID.
func findDeployment(exchange *native.Exchange) string {
	for _, entry := range exchange.Endpoint.Overrides {
		if entry.Deployment != "" && strings.EqualFold(entry.Provider, exchange.Endpoint.Name) && exchange.Model.Is(entry.ID) {
			return entry.Deployment
		}
	}
	return exchange.Model.ID
}

func (b *requestBody) setTools(exchange *native.Exchange) {
	for _, function := range exchange.Tools {
		// Strict mode, which is the default, would make every optional parameter required.
		b.Tools = append(b.Tools, tool{Type: "function", Name: function.Name, Description: function.Description, Parameters: function.Parameters, Strict: new(false)})
	}
	if exchange.UsesServerSearch {
		search := tool{Type: "web_search"}
		if settings := &exchange.Endpoint.Search; settings.HasDomainFilter() {
			domains, _ := native.ResolveDomains(settings)
			search.Filters = new(searchFilters(domains))
		}
		b.Tools = append(b.Tools, search)
	}
	switch name := exchange.RequiredTool; {
	case len(b.Tools) > 0 && exchange.Request.NoToolCalls:
		b.ToolChoice = "none"
	case name == "" || !exchange.UseFeature(native.ToolChoice):
	case name == provider.AnyTool:
		b.ToolChoice = "required"
	default:
		b.ToolChoice = &tool{Type: "function", Name: name}
	}
}

// setReasoning sets the reasoning fields of body, and reports whether the model reasons.
func (e requestEncoder) setReasoning(body *requestBody, exchange *native.Exchange) bool {
	modelID, effort := strings.ToLower(exchange.Model.ID), exchange.Request.Effort
	if strings.HasPrefix(modelID, "gpt-4") || strings.HasPrefix(modelID, "gpt-3") || strings.Contains(modelID, "non-reasoning") {
		exchange.DropUnsupported(fmt.Sprintf("reasoning effort %q", effort), effort != "" && effort != provider.EffortMinimal && effort != provider.EffortLow)
		return false
	}
	var config reasoning
	if exchange.UseFeature(encryptedFeature) {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	if e.vendorName != xaiName && exchange.UseFeature(summaryFeature) {
		config.Summary = "auto"
	}
	if effort != "" && exchange.UseFeature(effortFeature) {
		config.Effort = convertEffort(effort, modelID)
	}
	if config != (reasoning{}) {
		body.Reasoning = &config
	}
	return true
}

// convertEffort returns the nearest effort that the model accepts.
func convertEffort(effort provider.Effort, modelID string) provider.Effort {
	version, isGPT := native.ParseVersion(modelID), strings.HasPrefix(modelID, "gpt-")
	switch isLow := effort == provider.EffortMinimal || effort == provider.EffortLow; {
	case isLow && isGPT && strings.HasSuffix(modelID, "-pro"):
		return provider.EffortMedium
	case isLow:
		return provider.EffortLow
	case effort != provider.EffortMax, isGPT && version >= 5.6:
		return effort
	case isGPT && version >= 5.2, strings.HasPrefix(modelID, "grok-"):
		return "xhigh"
	}
	return provider.EffortHigh
}

// encodeFormat uses strict mode if it can express the schema. Otherwise the schema guides the model but is not enforced.
func encodeFormat(format *provider.JSONFormat) textFormat {
	if len(format.Schema) == 0 {
		return textFormat{Type: "json_object"}
	}
	encoded := textFormat{Type: "json_schema", Name: cmp.Or(format.Name, "answer"), Schema: wire.MakeStrictSchema(format.Schema)}
	if encoded.Strict = new(encoded.Schema != nil); encoded.Schema == nil {
		encoded.Schema = wire.AdaptToolSchema(format.Schema)
	}
	return encoded
}

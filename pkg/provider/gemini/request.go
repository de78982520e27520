package gemini

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"net/url"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/native"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

const (
	// levelVersion is the first model version with thinking levels, and with functions beside search or a JSON format.
	levelVersion     = 3
	maxStopSequences = 5
)

var (
	thinkingFeature = &native.Feature{Name: "the reasoning effort", Phrases: []string{"thinking"}}
	thinkingBudgets = map[provider.Effort]int{provider.EffortMedium: 8192, provider.EffortHigh: 16384, provider.EffortMax: 24576}
)

type requestBody struct {
	SystemInstruction *content         `json:"systemInstruction,omitempty"`
	Contents          []content        `json:"contents"`
	Tools             []tool           `json:"tools,omitempty"`
	ToolConfig        *toolConfig      `json:"toolConfig,omitempty"`
	GenerationConfig  generationConfig `json:"generationConfig"`
	ContinuationToken string           `json:"continuationToken,omitempty"`
}

type generationConfig struct {
	MaxOutputTokens  int             `json:"maxOutputTokens"`
	Temperature      *float64        `json:"temperature,omitempty"`
	TopP             *float64        `json:"topP,omitempty"`
	Seed             *int64          `json:"seed,omitempty"`
	StopSequences    []string        `json:"stopSequences,omitempty"`
	ResponseMIMEType string          `json:"responseMimeType,omitempty"`
	ResponseSchema   json.RawMessage `json:"responseJsonSchema,omitempty"`
	ThinkingConfig   *thinkingConfig `json:"thinkingConfig,omitempty"`
}

type thinkingConfig struct {
	Level           provider.Effort `json:"thinkingLevel,omitempty"`
	Budget          int             `json:"thinkingBudget,omitempty"`
	IncludeThoughts bool            `json:"includeThoughts"`
}

type tool struct {
	Functions    []functionDeclaration `json:"functionDeclarations,omitempty"`
	GoogleSearch *struct{}             `json:"googleSearch,omitempty"`
}

type functionDeclaration struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parametersJsonSchema"`
}

type toolConfig struct {
	FunctionCalling    functionCallingConfig `json:"functionCallingConfig"`
	IncludesServerSide bool                  `json:"includeServerSideToolInvocations,omitempty"`
}

type functionCallingConfig struct {
	Mode         string   `json:"mode,omitempty"`
	AllowedNames []string `json:"allowedFunctionNames,omitempty"`
}

func sendRequest(ctx context.Context, exchange *native.Exchange) error {
	isLegacy := native.ParseVersion(exchange.Model.ID) < levelVersion
	body := &requestBody{Contents: encodeContents(exchange), ContinuationToken: exchange.ContinuationToken}
	if text := native.JoinSystemText(exchange.Messages); text != "" {
		body.SystemInstruction = &content{Parts: []any{&part{Text: &text}}}
	}
	body.setTools(exchange, isLegacy)
	config := &body.GenerationConfig
	config.setSampling(exchange)
	if exchange.UseFeature(thinkingFeature) {
		config.ThinkingConfig = selectThinking(exchange.Request.Effort, exchange.Model.ID, isLegacy)
	}
	if format := exchange.Request.JSON; format != nil && !exchange.DropJSONFormat("a JSON format beside tools", isLegacy && len(body.Tools) > 0) && exchange.UseFeature(native.JSONFormat) {
		config.ResponseMIMEType, config.ResponseSchema = "application/json", wire.AdaptGeminiSchema(format.Schema)
	}
	method := ":streamGenerateContent?alt=sse"
	if exchange.Request.NoStream {
		method = ":generateContent"
	}
	path := "models/" + url.PathEscape(strings.TrimPrefix(exchange.Model.ID, "models/")) + method
	return exchange.Post(ctx, transport.Payload{Path: path, Body: body, IsStreaming: !exchange.Request.NoStream}, &responseDecoder{Exchange: exchange})
}

func (b *requestBody) setTools(exchange *native.Exchange, isLegacy bool) {
	hasFunctions, disablesCalls := len(exchange.Tools) > 0, exchange.Request.NoToolCalls
	// The mode NONE does not disable search, so its tool is omitted.
	usesSearch := exchange.UsesServerSearch && !disablesCalls && !exchange.DropUnsupported("web search beside function tools", isLegacy && hasFunctions)
	if usesSearch {
		b.Tools = append(b.Tools, tool{GoogleSearch: &struct{}{}})
	}
	if !hasFunctions {
		return
	}
	b.Tools = append(b.Tools, tool{Functions: lists.Map(exchange.Tools, func(function provider.Tool) functionDeclaration {
		return functionDeclaration{function.Name, cmp.Or(function.Description, function.Name), function.Parameters}
	})})
	b.ToolConfig = &toolConfig{IncludesServerSide: usesSearch}
	switch config, name := &b.ToolConfig.FunctionCalling, exchange.RequiredTool; {
	case disablesCalls:
		config.Mode = "NONE"
	case name == "" || !exchange.UseFeature(native.ToolChoice):
		if !usesSearch {
			b.ToolConfig = nil
		}
	case name == provider.AnyTool:
		config.Mode = "ANY"
	default:
		config.Mode, config.AllowedNames = "ANY", []string{name}
	}
}

func (c *generationConfig) setSampling(exchange *native.Exchange) {
	request := exchange.Request
	c.MaxOutputTokens, c.StopSequences = exchange.ComputeOutputLimit(), lists.Take(request.Stop, maxStopSequences)
	if droppedCount := len(request.Stop) - maxStopSequences; droppedCount > 0 {
		exchange.Notef("%s accepts at most %d stop sequences, so the last %d were not sent", exchange.Model.ID, maxStopSequences, droppedCount)
	}
	c.Temperature = exchange.SelectSampling(native.Temperature, request.Temperature, 2, true)
	c.TopP = exchange.SelectSampling(native.TopP, request.TopP, 1, true)
	if seed := request.Seed; seed != nil && !exchange.DropUnsupported("a seed outside the 32-bit range", *seed < math.MinInt32 || *seed > math.MaxInt32) {
		c.Seed = seed
	}
}

// selectThinking treats the zero effort as low, because the vendor's default is the highest level.
func selectThinking(effort provider.Effort, modelID string, isLegacy bool) *thinkingConfig {
	const lowBudget = 1024
	config := &thinkingConfig{IncludeThoughts: true}
	switch {
	case isLegacy:
		config.Budget = cmp.Or(thinkingBudgets[effort], lowBudget)
	case effort == provider.EffortMax:
		config.Level = provider.EffortHigh
	case effort == "", effort == provider.EffortMinimal && !strings.Contains(modelID, "flash-lite"):
		config.Level = provider.EffortLow
	default:
		config.Level = effort
	}
	return config
}

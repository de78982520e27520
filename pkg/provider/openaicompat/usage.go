package openaicompat

import (
	"cmp"
	"encoding/json"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

const ticksPerUSD = 1e10

// usage is the union of vendors' usage fields.
type usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
	PromptDetails    struct {
		CachedTokens     int `json:"cached_tokens"`
		CacheWriteTokens int `json:"cache_write_tokens"`
		AudioTokens      int `json:"audio_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		ReasoningTokens int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`

	ReasoningTokens     int `json:"reasoning_tokens"`            // SGLang, GitHub Copilot
	CachedTokens        int `json:"cached_tokens"`               // Kimi, Together
	CacheHitTokens      int `json:"prompt_cache_hit_tokens"`     // DeepSeek
	NumCachedTokens     int `json:"num_cached_tokens"`           // Mistral
	CacheReadTokens     int `json:"cache_read_input_tokens"`     // gateways to Anthropic
	CacheCreationTokens int `json:"cache_creation_input_tokens"` // gateways to Anthropic

	Cost          wire.FlexibleString `json:"cost"`              // a number, or Perplexity's object
	CostTicks     wire.FlexibleString `json:"cost_in_usd_ticks"` // xAI
	EstimatedCost wire.FlexibleString `json:"estimated_cost"`    // DeepInfra
	UsesOwnKey    bool                `json:"is_byok"`
	CostDetails   struct {
		UpstreamCost wire.FlexibleString `json:"upstream_inference_cost"`
	} `json:"cost_details"`

	ServerTools       serverToolUsage `json:"server_tool_use_details"`
	LegacyServerTools serverToolUsage `json:"server_tool_use"`
}

type serverToolUsage struct {
	SearchCount int `json:"web_search_requests"`
}

func (u *usage) countTokens() provider.Usage {
	tokens := provider.Usage{
		InputTokens:      max(u.PromptTokens, 0),
		CachedTokens:     max(u.PromptDetails.CachedTokens, u.CachedTokens, u.CacheHitTokens, u.NumCachedTokens, u.CacheReadTokens, 0),
		CacheWriteTokens: max(u.PromptDetails.CacheWriteTokens, u.CacheCreationTokens, 0),
	}
	// Some servers exclude cached or audio tokens from prompt_tokens.
	if cacheTokens := tokens.CachedTokens + tokens.CacheWriteTokens; max(tokens.CachedTokens, tokens.CacheWriteTokens) > tokens.InputTokens {
		tokens.InputTokens += cacheTokens
	}
	if u.PromptDetails.AudioTokens > tokens.InputTokens {
		tokens.InputTokens += u.PromptDetails.AudioTokens
	}
	tokens.CacheWriteTokens = min(tokens.CacheWriteTokens, tokens.InputTokens-tokens.CachedTokens)
	// xAI and Gemini exclude reasoning from completion_tokens, but include it in total_tokens.
	completionTokens := max(u.CompletionTokens, 0)
	tokens.OutputTokens = completionTokens
	if tokens.InputTokens > 0 {
		tokens.OutputTokens = max(completionTokens, u.TotalTokens-tokens.InputTokens)
	}
	reasoningTokens := max(u.CompletionDetails.ReasoningTokens, u.ReasoningTokens, tokens.OutputTokens-completionTokens)
	tokens.ReasoningTokens = min(reasoningTokens, tokens.OutputTokens)
	return tokens
}

// parseCost returns the cost in USD, if the vendor reports one.
func (u *usage) parseCost() (costUSD float64, isReported bool) {
	if ticks, ok := wire.ParseAmount(u.CostTicks); ok {
		return ticks / ticksPerUSD, true
	}
	amount := cmp.Or(u.Cost, u.EstimatedCost)
	if amount != "" && amount[0] == '{' {
		var breakdown struct {
			Total wire.FlexibleString `json:"total_cost"`
		}
		_ = json.Unmarshal([]byte(amount), &breakdown) // without a total, the cost is computed from the price
		amount = breakdown.Total
	}
	costUSD, isReported = wire.ParseAmount(amount)
	if !u.UsesOwnKey && costUSD > 0 {
		return costUSD, true
	}
	// With the user's own upstream key, cost is only OpenRouter's fee.
	upstreamUSD, hasUpstreamCost := wire.ParseAmount(u.CostDetails.UpstreamCost)
	return costUSD + upstreamUSD, hasUpstreamCost || isReported && !u.UsesOwnKey
}

// computeUsage returns the reported token counts and cost, and estimates those that are absent.
func (b *responseBuilder) computeUsage() provider.Usage {
	reported := cmp.Or(b.usage, &usage{})
	result := reported.countTokens()
	if result.InputTokens+result.OutputTokens == 0 {
		result.InputTokens = provider.EstimateRequest(b.call.Request)
		result.OutputTokens = provider.EstimateMessages(b.buildMessage())
		result.Estimated = true
	}
	if costUSD, isReported := reported.parseCost(); isReported {
		result.CostUSD = costUSD
		return result
	}
	result.CostUSD = float64(b.countSearches()) * b.dialect.ServerSearchUSD
	return b.call.Model.Priced(result)
}

func (b *responseBuilder) countSearches() int {
	if b.usage != nil {
		if count := max(b.usage.ServerTools.SearchCount, b.usage.LegacyServerTools.SearchCount); count > 0 {
			return count
		}
	}
	return min(len(b.searchHits), 1)
}

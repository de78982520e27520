package transport

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

// overflowPhrases are the lower-case phrases with which servers report a context overflow.
var overflowPhrases = []string{
	"context_length_exceeded",          // OpenAI, Azure, Groq, Cerebras
	"context length",                   // vLLM, SGLang, Ollama, LM Studio, Mistral, DeepSeek, OpenRouter, Together
	"context size",                     // llama.cpp, LM Studio
	"context window",                   // OpenAI, MiniMax
	"context limit",                    // Anthropic
	"context overflow",                 // LM Studio
	"model_context_window_exceeded",    // GLM
	"token limit",                      // Kimi
	"length too long",                  // Kimi
	"prompt too long",                  // GLM, Ollama
	"prompt is too long",               // Anthropic
	"input is too long",                // Bedrock
	"prompt exceeds max length",        // GLM
	"more than max tokens allowed",     // GLM
	"maximum allowed length",           // SGLang
	"maximum allowed input length",     // OpenRouter
	"maximum model length",             // vLLM
	"max_model_len",                    // vLLM
	"max_seq_len",                      // TensorRT-LLM, TabbyAPI
	"input token count",                // Gemini
	"maximum prompt length",            // xAI
	"reduce the length of the message", // Groq, Cerebras
	"range of input length",            // DashScope
	"`inputs` tokens",                  // Together, Text Generation Inference
	"`inputs` must have less than",     // Text Generation Inference
	"prompt token count",               // GitHub Copilot
	"too many tokens",                  // Cohere
	"too many input tokens",            // Bedrock
}

// Each pattern captures one token count in an overflow message, after thousands separators are removed.
var (
	inputTokensPattern = wire.CompileLazily(`(?:n_prompt_tokens\W+|request \(|request has |prompt (?:contains|has) (?:at least )?|given: |` +
		`request contains |token count (?:\(|of )|input (?:length )?\(|input length |prompt \(length |prompt is too long: |context limit: |` +
		`n_keep: |keep the first |current length is )(\d+)|(\d+) tokens from the input`)
	totalTokensPattern  = wire.CompileLazily(`requested:? (?:about )?(\d+)(?: tokens|[),.]|$)`)
	outputTokensPattern = wire.CompileLazily(`(\d+) in the (?:output|completion)`)
	windowPattern       = wire.CompileLazily(`(?:n_ctx\W+|(?:context|prompt|model|allowed|allowed input) (?:size|length) (?:is |of |\()(?:only )?|token limit:? |` +
		`tokens allowed \(?|tokens` + "`? " + `must be <= |must have less than |input length should be \[1, ?|max_model_len=(?:max_total_tokens=)?|` +
		`limit (?:of|is) |\): limit |tokens > |\d \+ \d+ > )(\d+)|(\d+) maximum context length`)
	thousandsSeparatorPattern = wire.CompileLazily(`(\d),(\d{3})`)
)

// A messageRule assigns kind to a fault whose code or message contains one of phrases.
type messageRule struct {
	kind    error
	phrases []string
	// overrides lists the kinds derived from the HTTP status to which the rule applies.
	overrides []error
}

var (
	genericKinds     = []error{provider.ErrBadRequest, provider.ErrUnavailable}
	genericAndAuth   = []error{provider.ErrBadRequest, provider.ErrUnavailable, provider.ErrAuth}
	genericAndLimits = []error{provider.ErrBadRequest, provider.ErrUnavailable, provider.ErrAuth, provider.ErrRateLimit}
)

// messageRules are tried in order, and the first match applies.
var messageRules = []messageRule{
	{provider.ErrBilling, []string{"insufficient_quota", "insufficient balance", "insufficient credit", "credit balance is too low", "arrearage"}, genericAndLimits},
	{provider.ErrBilling, []string{"usage limit", "spending limit", "available credits", "quota exhausted"}, genericAndAuth},
	// A request that is larger than the tokens-per-minute limit never succeeds on a retry (OpenAI).
	{provider.ErrOverflow, []string{"request too large for"}, []error{provider.ErrRateLimit}},
	{provider.ErrFiltered, []string{"content_filter", "content_policy", "data_inspection_failed", "content exists risk"}, genericAndAuth},
	{provider.ErrRateLimit, []string{"rate_limit", "rate limit", "too many requests"}, []error{provider.ErrUnavailable}},
	{provider.ErrOverflow, overflowPhrases, genericKinds},
	{provider.ErrAuth, []string{"api_key_invalid", "invalid_api_key", "api key not valid", "pass a valid api key", "incorrect api key"}, genericKinds},
	{provider.ErrUnknownModel, []string{"model_not_found", "unknown model", "not a valid model", "invalid model", "model not exist", "model_not_available"}, genericKinds},
	// Groq rejects a tool call that its own model generated; another sample may be valid.
	{provider.ErrUnavailable, []string{"tool_use_failed", "output_parse_failed"}, genericKinds},
}

// classifyByMessage refines the kind from the message and from errorCode, which f.Code omits if the body also has a type.
func (f *Fault) classifyByMessage(errorCode string) {
	text := strings.ToLower(f.Code + " " + errorCode + " " + f.Message)
	index := slices.IndexFunc(messageRules, func(rule messageRule) bool {
		return slices.Contains(rule.overrides, f.Kind) && wire.ContainsAny(text, rule.phrases...)
	})
	switch {
	case index >= 0:
		f.Set(messageRules[index].kind, "")
	case f.Status == http.StatusNotFound && strings.Contains(text, "model") && !strings.Contains(text, "/models"):
		f.Set(provider.ErrUnknownModel, "")
	}
	f.Concurrency = errors.Is(f.Kind, provider.ErrRateLimit) && strings.Contains(text, "concurren")
}

// parseOverflowSizes returns the input size and the context window in an overflow message. Either is 0 if it is absent.
func parseOverflowSizes(message string) (inputTokens, window int) {
	message = strings.ToLower(message)
	for range 2 { // matches overlap in a number with two separators
		message = thousandsSeparatorPattern().ReplaceAllString(message, "$1$2")
	}
	inputTokens = wire.FindNumber(inputTokensPattern(), message)
	if inputTokens == 0 {
		inputTokens = max(wire.FindNumber(totalTokensPattern(), message)-wire.FindNumber(outputTokensPattern(), message), 0)
	}
	return inputTokens, wire.FindNumber(windowPattern(), message)
}

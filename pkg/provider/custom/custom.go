// Package custom is the adapter for any OpenAI-compatible server, such as
// llama.cpp, Ollama, vLLM and LM Studio. It discovers the server's models.
package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

// An Option is an option of this package or of package openaicompat.
type Option = openaicompat.Option

// WithName sets the provider name. The default is "custom".
func WithName(name string) Option {
	return func(config *openaicompat.Config) {
		if name != "" {
			config.Name = strings.ToLower(name)
		}
	}
}

// WithKey sets the API key, for a server that requires one.
func WithKey(key string) Option {
	return func(config *openaicompat.Config) { config.Key = openaicompat.Key(key) }
}

// WithDefaultModel sets the model for requests that specify none. The default is
// the first chat model that the server lists, or LM Studio's loaded model.
func WithDefaultModel(modelID string) Option {
	return func(config *openaicompat.Config) { config.DefaultModel = strings.TrimSpace(modelID) }
}

// WithLocal declares whether the server runs on the user's own hardware. By
// default it is local if its host is a loopback or private address. A model that
// the server relays to a hosted service is never local.
func WithLocal(local bool) Option {
	return func(config *openaicompat.Config) { config.Local = &local }
}

// New returns a provider for the server at baseURL, which usually ends in /v1.
// It does not use the network.
func New(baseURL string, options ...Option) *openaicompat.Client {
	state := new(serverState)
	return openaicompat.New(openaicompat.Dialect{
		Name:        "custom",
		BaseURL:     baseURL,
		ThinkTags:   true,
		Shape:       state.shapeRequest,
		Adjustments: fallbackAdjustments,
		Check:       checkPromptTruncation,
		Classify:    classifyFault,
		List:        state.discoverModels,
		Describe:    state.describeModel,
		Hosting:     state.getHosting,
	}, "", append(slices.Clip(options), setDefaultIdleTimeout)...)
}

// setDefaultIdleTimeout allows for a local model that processes a long prompt for many minutes before its first token.
func setDefaultIdleTimeout(config *openaicompat.Config) {
	config.Timeouts.Idle = cmp.Or(config.Timeouts.Idle, 30*time.Minute)
}

func (s *serverState) describeModel(_ *openaicompat.Config, model *provider.Model) {
	if model.Window == 0 {
		model.Window = int(s.singleModelWindow.Load())
	}
	if model.Price == nil && model.Local {
		model.Price = &provider.Price{}
	}
}

func (s *serverState) shapeRequest(ctx context.Context, call *openaicompat.Call) error {
	switch effort := call.Request.Effort; {
	case s.ollama.isThinkingUnsupported(call.Model.ID):
		call.DropEffort()
	case effort == provider.EffortMinimal:
		call.Body.ReasoningEffort = "none"
	case effort == provider.EffortMax:
		call.Body.ReasoningEffort = provider.EffortHigh
	default:
		call.Body.ReasoningEffort = effort
	}
	for index := range call.Body.Messages {
		if message := &call.Body.Messages[index]; message.Content == nil {
			message.Content = "" // chat templates require it even in a message with tool calls
		}
	}
	err := s.preventOllamaTruncation(ctx, call)
	switch {
	case s.ollama.isDetected.Load(), strings.Contains(call.Endpoint.BaseURL, "//ollama.com"):
		call.UseReasoningField() // Ollama silently ignores reasoning_content
	case strings.HasPrefix(strings.ToLower(call.Model.ID), "deepseek-"):
		call.RequireReasoningContent("")
	}
	return err
}

// fallbackAdjustments cover servers whose error messages no built-in adjustment recognizes.
var fallbackAdjustments = []openaicompat.Adjustment{{
	Matches: func(rejection *provider.Error) bool {
		return errors.Is(rejection, provider.ErrBadRequest) && rejection.Says("tool", "function") && !rejection.Says("signature", "role", "call id")
	},
	Apply: func(call *openaicompat.Call, _ *provider.Error) bool {
		if len(call.Body.Tools) == 0 {
			return false
		}
		call.DropTools()
		return true
	},
	// The cause is unknown and may be in this conversation, so other conversations keep their tools.
	CacheKey: func(call *openaicompat.Call) string {
		return fmt.Sprint(call.Request.CacheKey, len(call.Request.Tools))
	},
}, {
	Matches: func(rejection *provider.Error) bool {
		return errors.Is(rejection, provider.ErrBadRequest) && rejection.Says("tool", "function", "role")
	},
	Apply:    func(call *openaicompat.Call, _ *provider.Error) bool { return call.ConvertToolMessages() },
	CacheKey: func(call *openaicompat.Call) string { return call.Request.CacheKey },
}}

func classifyFault(fault *openaicompat.Fault) {
	switch {
	case fault.Status == http.StatusInternalServerError && fault.Says("context size has been exceeded"):
		// llama.cpp's slots share one context, so concurrent requests can exceed it although each one fits.
		fault.Set(provider.ErrRateLimit, "send fewer concurrent requests, or start the server with a larger context size")
		fault.Concurrency = true
	case errors.Is(fault.Kind, provider.ErrOverflow) && !fault.Says("tokens per min"):
		fault.Hint = "reduce the input, or start the server with a larger context size"
	case errors.Is(fault.Kind, provider.ErrUnknownModel):
		fault.Hint = "load or pull the model on the server, or specify a model that the server lists"
	case fault.Status == http.StatusNotFound, fault.Says("unexpected endpoint"):
		fault.Set(provider.ErrBadRequest, "check the base URL, which usually ends in /v1")
	case errors.Is(fault.Kind, provider.ErrUnavailable) &&
		fault.Says("jinja", "must alternate", "tool call id", "roles are supported", "not supported", "unsupported", "does not support"):
		// llama.cpp and LM Studio report an unsupported feature or a template error as a server error.
		fault.Set(provider.ErrBadRequest, "")
	}
}

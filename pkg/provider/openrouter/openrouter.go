// Package openrouter is the adapter for OpenRouter, which serves the models of many vendors.
package openrouter

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

// URL is the default base URL.
const URL = "https://openrouter.ai/api/v1"

const (
	minOutputTokens  = 16 // some hosts reject a lower limit
	maxStopSequences = 4
)

//go:embed models.json
var catalog []byte

// An Option is [WithApp] or any option of package openaicompat.
type Option = openaicompat.Option

// WithApp sets the attribution headers to an application's URL and name. Either may be empty.
func WithApp(referer, title string) Option {
	return func(config *openaicompat.Config) {
		for name, value := range map[string]string{"HTTP-Referer": referer, "X-OpenRouter-Title": title} {
			if value = strings.Join(strings.Fields(value), " "); value != "" {
				openaicompat.WithHeader(name, value)(config)
			}
		}
	}
}

// New returns the provider "openrouter". It does not use the network.
func New(key string, options ...Option) *openaicompat.Client {
	return openaicompat.New(openaicompat.Dialect{
		Name:            "openrouter",
		BaseURL:         URL,
		NeedsKey:        true,
		Catalog:         catalog,
		ImageTypes:      []string{"image/png", "image/jpeg", "image/webp", "image/gif"},
		ToolChoice:      true,
		Shape:           shapeRequest,
		ThinkTags:       true,
		Adjustments:     []openaicompat.Adjustment{requireParametersAdjustment},
		Classify:        classifyFault,
		Describe:        describeModel,
		ServerSearch:    enableServerSearch,
		ServerSearchUSD: searchUSD,
	}, key, options...)
}

func getModelAuthor(modelID string) string {
	author, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(modelID), "~"), "/")
	return author
}

func describeModel(_ *openaicompat.Config, model *provider.Model) {
	switch getModelAuthor(model.ID) {
	case "moonshotai":
		model.Vendor = "kimi"
	case "z-ai":
		model.Vendor = "glm"
	}
}

func shapeRequest(_ context.Context, call *openaicompat.Call) error {
	body, request := &call.Body, call.Request
	body.StreamOptions = nil
	body.MaxTokens = max(body.MaxTokens, minOutputTokens)

	call.LimitStopSequences(maxStopSequences)

	// The host may enforce the constraints of the model's vendor.
	effort := request.Effort
	switch call.Model.Vendor {
	case "kimi":
		effort = call.CoarseEffort()
		call.DropTemperature()
		call.DropTopP()
		call.ReplaceNamedToolChoice()
	case "glm":
		effort = call.CoarseEffort()
		call.ClampTemperature(1)
	default:
		call.ClampTemperature(2)
	}
	if effort != "" {
		call.Set("reasoning", map[string]provider.Effort{"effort": effort})
	}
	// By default OpenRouter silently removes the middle of a prompt that exceeds a small
	// context window, and selects hosts that ignore the tools or the schema.
	call.Set("plugins", []map[string]any{{"id": "context-compression", "enabled": false}})
	if len(body.Tools) > 0 || body.ResponseFormat != nil {
		call.Set("provider", map[string]bool{"require_parameters": true})
	}
	if request.CacheKey != "" {
		call.Set("session_id", request.CacheKey)
	}
	if getModelAuthor(call.Model.ID) == "anthropic" {
		call.Set("cache_control", map[string]string{"type": "ephemeral"}) // Claude caches a prompt only on request
	}
	for index := range body.Messages {
		if message := &body.Messages[index]; len(message.ReasoningDetails) > 0 {
			message.ReasoningContent = nil // the details contain the same text
		}
	}
	return nil
}

// requireParametersAdjustment lets OpenRouter use a host that ignores some parameters, if no host supports all of them.
var requireParametersAdjustment = openaicompat.Adjustment{
	Matches: func(rejection *provider.Error) bool {
		return rejection.Status == http.StatusNotFound && errors.Is(rejection, provider.ErrBadRequest) && rejection.Says("parameters")
	},
	Apply: func(call *openaicompat.Call, _ *provider.Error) bool {
		if call.Body.Extra["provider"] == nil {
			return false
		}
		delete(call.Body.Extra, "provider")
		call.Notef("no host of %s supports every parameter, so some may have been ignored", call.Model.ID)
		return true
	},
	CacheKey: func(call *openaicompat.Call) string {
		request := call.Request
		return fmt.Sprint(len(request.Tools) > 0, request.JSON != nil, request.NoToolCalls, request.Temperature != nil, request.Effort)
	},
}

func classifyFault(fault *openaicompat.Fault) {
	switch fault.Status {
	case http.StatusPaymentRequired:
		fault.Hint = "add credit at openrouter.ai"
		if bytes.Contains(fault.Body, []byte("openrouter_in_flight_budget")) {
			// The credit is reserved by concurrent requests until they complete.
			fault.Set(provider.ErrRateLimit, fault.Hint)
			fault.Concurrency = true
		}
	case http.StatusForbidden:
		if fault.Says("moderation", "flagged", "guardrail") {
			fault.Set(provider.ErrFiltered, "")
		} else if fault.Says("limit exceeded", "budget") {
			fault.Set(provider.ErrBilling, "raise the key's limit at openrouter.ai")
		}
	case http.StatusNotFound:
		if fault.Says("no endpoints found that", "no endpoints found matching", "no allowed providers") {
			fault.Set(provider.ErrBadRequest, "no host of this model matches the request or the account's policy; select another model")
		} else if fault.Says("no endpoints", "deprecated") {
			fault.Set(provider.ErrUnknownModel, "")
		}
	case http.StatusTooManyRequests:
		if fault.Says("per-day", "per day", "daily") {
			fault.Retry = false
			fault.Hint = "the daily limit of free requests is reached; add credit, or use a paid model"
		}
	}
}

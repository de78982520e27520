// Package kimi is the adapter for Moonshot's Kimi models.
package kimi

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

// The base URLs. A key is valid only for the service that issued it.
const (
	InternationalURL = "https://api.moonshot.ai/v1" // the default
	ChinaURL         = "https://api.moonshot.cn/v1"
	CodeURL          = "https://api.kimi.com/coding/v1" // the Kimi Code subscription
)

const maxStopSequences = 5

//go:embed models.json
var catalog []byte

// An Option is [WithToolSpec] or any option of package openaicompat.
type Option = openaicompat.Option

// New returns the provider "kimi". It does not use the network.
func New(key string, options ...Option) *openaicompat.Client {
	return openaicompat.New(openaicompat.Dialect{
		Name:       "kimi",
		BaseURL:    InternationalURL,
		NeedsKey:   true,
		Catalog:    catalog,
		ImageTypes: []string{"image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp", "image/heic", "image/heif"},
		ToolChoice: true,
		ThinkTags:  true,
		Shape:      shapeRequest,
		Classify:   classifyFault,
		Search:     searchWeb,
	}, key, options...)
}

func isSubscription(endpoint *openaicompat.Endpoint) bool {
	return strings.HasSuffix(endpoint.BaseURL, "/coding/v1")
}

func shapeRequest(_ context.Context, call *openaicompat.Call) error {
	body, request := &call.Body, call.Request
	body.MaxCompletionTokens, body.MaxTokens = body.MaxTokens, 0
	call.DropTemperature()
	call.DropTopP()
	call.DropSeed()
	call.LimitStopSequences(maxStopSequences)
	call.ReplaceNamedToolChoice() // Kimi rejects a named function while thinking is enabled
	setEffort(call)
	if request.CacheKey != "" {
		call.Set("prompt_cache_key", request.CacheKey)
	}
	if isSubscription(call.Endpoint) && strings.HasPrefix(body.Model, "kimi-k3") {
		body.Model = strings.TrimPrefix(body.Model, "kimi-")
	}
	for index, message := range body.Messages {
		if message.ReasoningContent == nil && len(message.ToolCalls) > 0 {
			// Kimi rejects a tool call without reasoning, and another vendor's model may have produced none.
			body.Messages[index].ReasoningContent = new(" ")
		}
	}
	return nil
}

// setEffort treats an unknown ID as a new model, whose default is the most expensive effort.
func setEffort(call *openaicompat.Call) {
	id := strings.ToLower(call.Model.ID)
	for _, legacyPrefix := range []string{"kimi-k2", "moonshot-v1", "kimi-latest", "kimi-thinking", "kimi-for-coding"} {
		if strings.HasPrefix(id, legacyPrefix) {
			call.DropEffort()
			return
		}
	}
	call.Body.ReasoningEffort = call.CoarseEffort()
}

func classifyFault(fault *openaicompat.Fault) {
	switch {
	case fault.Code == "exceeded_current_quota_error":
		fault.Set(provider.ErrBilling, "add credit to the Kimi account")
	case fault.Code == "engine_overloaded_error":
		fault.Set(provider.ErrUnavailable, "")
	case fault.Code == "rate_limit_reached_error":
		classifyRateLimit(fault)
	case fault.Code == "resource_not_found_error":
		fault.Set(provider.ErrUnknownModel, "the model ID is unknown, retired or unavailable to this account, or the key is for another region")
	case errors.Is(fault.Kind, provider.ErrBilling) && fault.Status == http.StatusForbidden:
		fault.Hint = "the subscription's usage limit is reached; wait for its reset, or use a platform key"
	case fault.Code == "access_terminated_error":
		fault.Set(provider.ErrAuth, "Kimi Code accepts only approved clients; use a platform key")
	case fault.Status == http.StatusUnauthorized, fault.Code == "invalid_authentication_error", fault.Code == "incorrect_api_key_error":
		fault.Set(provider.ErrAuth, "check the key and its region: it is valid for only one of "+InternationalURL+", "+ChinaURL+" and "+CodeURL)
	case fault.Status == http.StatusNotFound && errors.Is(fault.Kind, provider.ErrBadRequest):
		fault.Hint = "check the base URL, which ends in /v1"
	}
}

// classifyRateLimit distinguishes the limits that share one error type. The retry delay is only in the message.
func classifyRateLimit(fault *openaicompat.Fault) {
	fault.Set(provider.ErrRateLimit, "")
	switch {
	case fault.Says("concurren"), fault.RetryAfter == 0 && !fault.Says("rpm", "tpm", "tpd", "minute", "try again after"):
		fault.Concurrency = true // also the default if the message specifies no limit
	case fault.Says("tpd"):
		fault.Retry = false
		fault.Hint = "the daily token limit is reached; retry tomorrow, or add credit to raise the limit"
	case fault.RetryAfter == 0:
		fault.RetryAfter = time.Duration(parseNumberAfter(fault.Message, "try again after ")) * time.Second
		if rpm := parseNumberAfter(fault.Message, "max RPM: "); rpm > 0 {
			// The stated delay is too short on low tiers, where a rejected retry also counts towards the limit.
			fault.RetryAfter = max(fault.RetryAfter, time.Minute/time.Duration(rpm))
		}
	}
}

func parseNumberAfter(text, label string) (number int32) {
	_, remainder, _ := strings.Cut(text, label)
	_, _ = fmt.Sscanf(remainder, "%d", &number) // number stays 0 if text has none
	return number
}

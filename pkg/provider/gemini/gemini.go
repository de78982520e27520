// Package gemini is the adapter for Google's Gemini API.
package gemini

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/native"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

// DefaultURL is the vendor's base URL. A configured URL without an API version gets the suffix /v1beta.
const DefaultURL = "https://generativelanguage.googleapis.com/v1beta"

//go:embed models.json
var catalog []byte

// nonChatKeywords occur in the IDs of listed models that do not generate text.
var nonChatKeywords = []string{"tts", "image", "audio", "live", "embedding"}

// New returns the provider "gemini". It does not use the network.
func New(key string, options ...Option) *transport.Client {
	protocol := &native.Protocol{Name: "gemini", SearchUSD: 0.014, Send: sendRequest}
	return transport.NewClient(transport.Service{
		Name: "gemini", BaseURL: DefaultURL, KeyHeader: "X-Goog-Api-Key", NeedsKey: true, Catalog: catalog,
		ImageTypes: []string{"image/png", "image/jpeg", "image/webp", "image/heic", "image/heif"},
		Complete:   protocol.CompleteCall, Classify: classifyFault, List: listModels, NormalizeURL: normalizeURL,
		// Google Search has no domain filter, and its result URLs are redirects.
		AcceptsSearch: func(settings *transport.SearchSettings) bool { return !settings.HasDomainFilter() },
	}, key, options...)
}

func normalizeURL(baseURL string) string {
	if strings.HasSuffix(baseURL, "/v1") || strings.HasSuffix(baseURL, "/v1alpha") {
		return baseURL
	}
	return native.AppendPath(baseURL, "/v1beta")
}

// classifyFault reads the status name, the retry delay and the exceeded quota from the error's details.
func classifyFault(fault *transport.Fault) {
	var body struct {
		Error struct {
			Status  string
			Details []struct {
				Reason, RetryDelay string
				Violations         []struct{ QuotaID string }
			}
		}
	}
	_ = json.Unmarshal(wire.UnwrapArray(fault.Body), &body) // without details, the status and the message classify the fault
	fault.Code = cmp.Or(body.Error.Status, fault.Code)
	for _, detail := range body.Error.Details {
		if delay, err := time.ParseDuration(detail.RetryDelay); err == nil {
			fault.RetryAfter = max(fault.RetryAfter, delay)
		}
		if detail.Reason == "API_KEY_INVALID" {
			fault.Set(provider.ErrAuth, "")
		}
		for _, violation := range detail.Violations {
			if strings.Contains(violation.QuotaID, "PerDay") {
				fault.Set(provider.ErrBilling, "the daily quota is exhausted; wait for its reset, or use another provider")
			}
		}
	}
}

func listModels(ctx context.Context, endpoint *transport.Endpoint) (models []provider.Model, _ error) {
	var list struct {
		Models []struct {
			Name                              string
			InputTokenLimit, OutputTokenLimit int
			SupportedGenerationMethods        []string
		}
	}
	err := endpoint.Get(ctx, "models?pageSize=1000", &list)
	for _, entry := range list.Models {
		if slices.Contains(entry.SupportedGenerationMethods, "generateContent") && !wire.ContainsAny(entry.Name, nonChatKeywords...) {
			models = append(models, provider.Model{ID: strings.TrimPrefix(entry.Name, "models/"), Window: entry.InputTokenLimit, MaxOutput: entry.OutputTokenLimit, Images: true})
		}
	}
	return models, err
}

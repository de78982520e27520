// Package anthropic is the adapter for Anthropic's Messages API.
package anthropic

import (
	"context"
	_ "embed"
	"errors"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/native"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

// DefaultURL is the vendor's base URL. A configured URL that does not end in /v1 gets that suffix.
const DefaultURL = "https://api.anthropic.com/v1"

//go:embed models.json
var catalog []byte

var errorKinds = map[string]error{
	"authentication_error": provider.ErrAuth, "permission_error": provider.ErrAuth, "billing_error": provider.ErrBilling,
	"request_too_large": provider.ErrOverflow, "rate_limit_error": provider.ErrRateLimit,
}

// New returns the provider "anthropic". It does not use the network.
func New(key string, options ...Option) *transport.Client {
	protocol := &native.Protocol{Name: "anthropic-messages", SearchUSD: 0.01, Send: sendRequest}
	return transport.NewClient(transport.Service{
		Name: "anthropic", BaseURL: DefaultURL, KeyHeader: "X-Api-Key", NeedsKey: true, Catalog: catalog,
		ImageTypes: []string{"image/png", "image/jpeg", "image/gif", "image/webp"},
		Complete:   protocol.CompleteCall, Classify: classifyFault, List: listModels,
		NormalizeURL: func(baseURL string) string { return native.AppendPath(baseURL, "/v1") },
		AcceptsSearch: func(settings *transport.SearchSettings) bool {
			_, isExpressible := native.ResolveDomains(settings)
			return isExpressible
		},
	}, key, append([]Option{WithHeader("Anthropic-Version", "2023-06-01")}, options...)...)
}

// classifyFault uses the error type, because an error inside a stream has no HTTP status.
func classifyFault(fault *transport.Fault) {
	if kind, isKnown := errorKinds[fault.Code]; isKnown && !errors.Is(fault.Kind, provider.ErrBilling) {
		fault.Set(kind, "")
	} else if fault.Code == "invalid_request_error" && errors.Is(fault.Kind, provider.ErrUnavailable) {
		fault.Set(provider.ErrBadRequest, "")
	}
}

func listModels(ctx context.Context, endpoint *transport.Endpoint) (models []provider.Model, _ error) {
	var list struct {
		Data []struct {
			ID        string
			Window    int `json:"max_input_tokens"`
			MaxOutput int `json:"max_tokens"`
		}
	}
	err := endpoint.Get(ctx, "models?limit=1000", &list)
	for _, entry := range list.Data {
		models = append(models, provider.Model{ID: entry.ID, Window: entry.Window, MaxOutput: entry.MaxOutput, Images: true})
	}
	return models, err
}

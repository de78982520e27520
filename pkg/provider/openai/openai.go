// Package openai is the adapter for the Responses API of OpenAI, Azure OpenAI and xAI.
// Every request has store set to false, so the vendor does not retain the response.
package openai

import (
	"context"
	_ "embed"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/native"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

// The vendors' base URLs.
const (
	DefaultURL = "https://api.openai.com/v1"
	XAIURL     = "https://api.x.ai/v1"
)

const (
	azureName = "azure"
	xaiName   = "xai"

	maxDomains    = 100
	maxXAIDomains = 5
)

var (
	//go:embed models.json
	openAICatalog []byte
	//go:embed xai_models.json
	xaiCatalog []byte
)

// nonChatKeywords occur in the IDs of listed models that do not generate text.
var nonChatKeywords = []string{"embed", "audio", "realtime", "tts", "whisper", "transcribe", "image", "imagine", "dall-e", "sora", "moderation", "search", "instruct", "davinci", "babbage"}

// New returns the provider "openai". It does not use the network.
func New(key string, options ...Option) *transport.Client {
	service := newService("openai", 0.01)
	service.BaseURL, service.Catalog = DefaultURL, openAICatalog
	return transport.NewClient(service, key, options...)
}

// NewXAI returns the provider "xai". It does not use the network.
func NewXAI(key string, options ...Option) *transport.Client {
	service := newService(xaiName, 0.005)
	service.BaseURL, service.Catalog, service.ImageTypes = XAIURL, xaiCatalog, []string{"image/png", "image/jpeg"}
	service.AcceptsSearch = func(settings *transport.SearchSettings) bool {
		domains, isExpressible := native.ResolveDomains(settings)
		return isExpressible && len(domains.Allowed)+len(domains.Blocked) <= maxXAIDomains
	}
	return transport.NewClient(service, key, options...)
}

// NewAzure returns the provider "azure" for an endpoint such as https://RESOURCE.openai.azure.com. It does not use
// the network. Azure does not list deployments, so declare them with [transport.WithCatalog], or specify one in each request.
func NewAzure(endpoint, key string, options ...Option) *transport.Client {
	service := newService(azureName, 0.014)
	service.BaseURL, service.KeyHeader = endpoint, "Api-Key"
	service.NormalizeURL = func(baseURL string) string {
		return native.AppendPath(strings.TrimSuffix(baseURL, "/openai"), "/openai/v1")
	}
	service.List = func(context.Context, *transport.Endpoint) ([]provider.Model, error) { return nil, nil }
	return transport.NewClient(service, key, options...)
}

func newService(name string, searchUSD float64) transport.Service {
	// Only the vendor that encrypted a reasoning item can decrypt it, so each has its own protocol name.
	protocol := &native.Protocol{Name: name + "-responses", SearchUSD: searchUSD, Send: requestEncoder{vendorName: name}.sendRequest}
	return transport.Service{
		Name: name, NeedsKey: true, ImageTypes: []string{"image/png", "image/jpeg", "image/gif", "image/webp"},
		Complete: protocol.CompleteCall, Classify: classifyFault, List: listModels,
		AcceptsSearch: func(settings *transport.SearchSettings) bool {
			domains, isExpressible := native.ResolveDomains(settings)
			return isExpressible && len(domains.Blocked) == 0 && len(domains.Allowed) <= maxDomains
		},
	}
}

func classifyFault(fault *transport.Fault) {
	switch {
	case fault.Says("deploymentnotfound"):
		fault.Set(provider.ErrUnknownModel, "specify the name of a deployment of this Azure resource")
	case fault.Status == http.StatusBadRequest && fault.Says("model not found"):
		fault.Set(provider.ErrUnknownModel, "")
	case fault.Status == http.StatusOK && errors.Is(fault.Kind, provider.ErrUnavailable) && fault.Says("invalid_"):
		fault.Set(provider.ErrBadRequest, "")
	}
}

func listModels(ctx context.Context, endpoint *transport.Endpoint) ([]provider.Model, error) {
	models, err := endpoint.ListModels(ctx)
	return slices.DeleteFunc(models, func(model provider.Model) bool { return wire.ContainsAny(model.ID, nonChatKeywords...) }), err
}

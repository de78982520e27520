// Package transport contains the parts of a provider that do not depend on its protocol: HTTP
// retries and timeouts, server-sent events, error classification, key redaction, model catalogs,
// web search settings and options.
//
// A protocol passes a [Service] to [NewClient]. The options in this package apply to every adapter.
package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A Service describes a vendor's API. Only Name, BaseURL and Complete are required.
type Service struct {
	Name, BaseURL string
	// Complete encodes call.Request, sends it with [Call.Post], and decodes the response. It
	// emits EventStart and the fragments with [Call.Emit]; the client emits the final event.
	Complete func(ctx context.Context, call *Call) (*provider.Response, error)

	// NormalizeURL, if not nil, rewrites the configured base URL, which has no trailing slash.
	NormalizeURL func(baseURL string) string
	// KeyHeader is the name of the header that contains the key. If it is empty, the key is a bearer token.
	KeyHeader string
	// NeedsKey makes a request with an empty key fail before it is sent.
	NeedsKey bool
	// ImageTypes are the supported image MIME types. If it is nil, the server validates them.
	ImageTypes []string
	// Classify corrects the kind that was derived from the HTTP status and the message.
	Classify func(fault *Fault)

	// Catalog lists the vendor's models in the format of [ParseCatalog], and is parsed
	// on first use. If it is nil, requests wait for the server's model list.
	Catalog []byte
	// List replaces [Endpoint.ListModels].
	List func(ctx context.Context, endpoint *Endpoint) ([]provider.Model, error)
	// Describe sets additional fields of each model, listed or not, before the user's overrides apply.
	Describe func(config *Config, model *provider.Model)
	// Hosting implements [provider.HostingDeclarer], and determines [provider.Model.Local].
	// If it is nil, the hosting is [provider.HostingVendor].
	Hosting func(config *Config, modelID string) provider.Hosting

	// AcceptsSearch reports whether the vendor's server-side search can apply the domain lists of
	// settings. It is nil if the vendor has no server-side search.
	AcceptsSearch func(settings *SearchSettings) bool
	// Search implements the search function that is offered if server-side search does not apply.
	// The client filters, truncates and caches its results.
	Search func(ctx context.Context, endpoint *Endpoint, query string) (sources []provider.Source, costUSD float64, err error)
}

// A Client is a [provider.Provider], [provider.Cataloger] and [provider.HostingDeclarer] for one vendor.
type Client struct {
	service  Service
	endpoint *Endpoint
	limiter  provider.Provider

	getBuiltinModels func() []provider.Model // from Service.Catalog
	getCatalog       func() []provider.Model // the built-in models with the user's overrides

	modelCache  modelCache
	searchCache searchCache
}

// NewClient returns a client for service. It does not use the network or parse the
// catalog; the first request reports an invalid base URL.
func NewClient(service Service, key string, options ...Option) *Client {
	config := Config{Name: service.Name, BaseURL: service.BaseURL, Key: Key(key)}
	for _, option := range options {
		option(&config)
	}
	config.BaseURL = strings.TrimRight(strings.TrimSpace(config.BaseURL), "/")
	if service.NormalizeURL != nil {
		config.BaseURL = service.NormalizeURL(config.BaseURL)
	}
	client := &Client{service: service, endpoint: newEndpoint(config, &service)}
	client.getBuiltinModels = sync.OnceValue(client.parseBuiltinCatalog)
	client.getCatalog = sync.OnceValue(func() []provider.Model { return client.mergeModels(nil) })
	// With zero limits, the limiter queues requests only after the vendor reports a concurrency limit.
	client.limiter = provider.Limit(unlimitedClient{client}, provider.Limits{})
	return client
}

// Name returns the provider name.
func (c *Client) Name() string { return c.endpoint.Name }

// Hosting implements [provider.HostingDeclarer].
func (c *Client) Hosting(modelID string) provider.Hosting {
	if c.service.Hosting == nil {
		return provider.HostingVendor
	}
	return c.service.Hosting(&c.endpoint.Config, modelID)
}

// Format writes only the provider name, because the configuration may contain secrets.
func (c *Client) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, c.Name()) }

// Stream sends request and yields the response. It executes no tool calls.
func (c *Client) Stream(ctx context.Context, request *provider.Request) iter.Seq2[provider.Event, error] {
	return c.limiter.Stream(ctx, request)
}

// An unlimitedClient is the provider that Client.limiter wraps.
type unlimitedClient struct{ *Client }

func (c unlimitedClient) Stream(ctx context.Context, request *provider.Request) iter.Seq2[provider.Event, error] {
	return func(yield func(provider.Event, error) bool) {
		response, err := c.completeRequest(ctx, request, yield)
		switch {
		case err == nil:
			yield(provider.Event{Kind: provider.EventDone, Response: response}, nil)
		case errors.Is(err, errConsumerStopped):
		case ctx.Err() != nil:
			yield(provider.Event{}, ctx.Err())
		default:
			yield(provider.Event{}, err)
		}
	}
}

func (c *Client) completeRequest(ctx context.Context, request *provider.Request, yield func(provider.Event, error) bool) (*provider.Response, error) {
	model, err := c.selectModel(ctx, request)
	if err != nil {
		return nil, err
	}
	call := &Call{Endpoint: c.endpoint, Request: request, Model: model, client: c, yield: yield}
	call.httpRequest = httpRequest{method: http.MethodPost, headers: request.Headers, maxAttempts: maxAttempts, isInference: true}
	if err := call.validateRequest(&c.service); err != nil {
		return nil, err
	}
	response, err := c.service.Complete(ctx, call)
	if err != nil {
		return nil, call.ExportError(err)
	}
	response.Model, response.Offered, response.Notes = model, call.OfferedTools, append(call.notes, response.Notes...)
	if response.ServedBy != model.ID {
		response.ServedBy = c.endpoint.SanitizeText(response.ServedBy) // callers log it
	}
	return response, nil
}

package provider

import (
	"context"
	"iter"
	"slices"
)

// A StreamFunc has the signature and the contract of [Provider.Stream].
type StreamFunc func(context.Context, *Request) iter.Seq2[Event, error]

// A Middleware wraps each request of a provider, so it runs once per round of a tool loop.
// To modify a request, pass a copy to next. A router has already selected the
// models at that point, and stored them in [Request.Decision].
type Middleware func(next StreamFunc) StreamFunc

// A ToolFunc executes one tool call.
type ToolFunc func(context.Context, ToolCall) (ToolResult, error)

// A ToolMiddleware wraps each tool call; see [Request.ToolMiddleware].
type ToolMiddleware func(next ToolFunc) ToolFunc

// ApplyMiddleware returns p with its Stream method wrapped by middleware, the first
// being outermost. The result preserves the routing, catalog and hosting of p.
func ApplyMiddleware(p Provider, middleware ...Middleware) Provider {
	wrapped := &wrappedProvider{Provider: p, stream: p.Stream}
	for _, wrap := range slices.Backward(middleware) {
		wrapped.stream = wrap(wrapped.stream)
	}
	if resolver, ok := p.(Resolver); ok {
		return wrappedResolver{wrapped, resolver}
	}
	return wrapped
}

type wrappedProvider struct {
	Provider
	stream StreamFunc
}

type wrappedResolver struct {
	*wrappedProvider
	Resolver
}

func (w *wrappedProvider) Catalog() []Model { return Catalog(w.Provider) }

func (w *wrappedProvider) Hosting(modelID string) Hosting { return GetHosting(w.Provider, modelID) }

func (w *wrappedProvider) Stream(ctx context.Context, request *Request) iter.Seq2[Event, error] {
	return w.stream(ctx, request)
}

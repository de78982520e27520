// Package provider defines the interface of a chat model service, and
// implements the tool loop that all services share.
//
// Call [Complete] for a complete response or [Run] to stream it. Both accept any
// [Provider]: a vendor's adapter, a provider wrapped by [Limit], or a router.
package provider

import (
	"context"
	"iter"
	"slices"
)

// A Provider is a service that responds to chat requests.
// Its methods are safe for concurrent use.
type Provider interface {
	// Name returns a short, lower-case, stable identifier, such as "kimi".
	Name() string

	// Models lists the available models. It may use the network, and caches the
	// result. With an error, it also returns the models that are already known.
	// Callers must not modify the slice.
	Models(ctx context.Context) ([]Model, error)

	// Stream sends request once and yields the response. It executes no tool calls.
	// The sequence ends with exactly one [EventDone] or one error, which is the
	// context's error or an [*Error]. Stream does not modify request, and releases
	// its connection when the caller stops iterating or ctx is cancelled.
	Stream(ctx context.Context, request *Request) iter.Seq2[Event, error]
}

// A Cataloger is a Provider with a static model list, so that routing to it
// requires no network request.
type Cataloger interface {
	// Catalog returns the same models on every call. Callers must not modify them.
	Catalog() []Model
}

// Catalog returns the static model list of p, or nil if p is not a [Cataloger].
func Catalog(p Provider) []Model {
	if cataloger, ok := p.(Cataloger); ok {
		return cataloger.Catalog()
	}
	return nil
}

// Hosting identifies where a provider processes requests.
type Hosting int

// The kinds of hosting. Only HostingLocal is local.
const (
	// HostingVendor is a vendor's service. It is the default if a provider declares nothing.
	HostingVendor Hosting = iota
	// HostingCustom is a remote endpoint whose URL the user configured.
	HostingCustom
	// HostingLocal is a server on the user's machine or private network.
	HostingLocal
)

// A HostingDeclarer is a Provider that declares its [Hosting] before its models are listed.
type HostingDeclarer interface {
	// Hosting returns the hosting of the model with ID modelID, listed or not, or of
	// the endpoint itself if modelID is empty. A local endpoint returns
	// [HostingVendor] for a model that it relays. Hosting does not use the network.
	Hosting(modelID string) Hosting
}

// GetHosting returns the hosting that p declares for modelID, or for its endpoint if
// modelID is empty. A provider that is not a [HostingDeclarer] is local only if its
// catalog contains a model with [Model.Local] set.
func GetHosting(p Provider, modelID string) Hosting {
	if declarer, ok := p.(HostingDeclarer); ok {
		return declarer.Hosting(modelID)
	}
	catalog := Catalog(p)
	if !HasLocalModel(catalog) {
		return HostingVendor
	}
	if model, found := FindModel(catalog, modelID); found && !model.Local {
		return HostingVendor
	}
	return HostingLocal
}

// HasLocalModel reports whether any of models has [Model.Local] set.
func HasLocalModel(models []Model) bool {
	return slices.ContainsFunc(models, func(model Model) bool { return model.Local })
}

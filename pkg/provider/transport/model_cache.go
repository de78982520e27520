package transport

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	listTimeout   = 4 * time.Second
	vendorListTTL = time.Hour
	customListTTL = 30 * time.Second // users load and unload the models of their own servers
	failedListTTL = 5 * time.Second
)

// A modelCache contains the result of the latest request for the model list.
type modelCache struct {
	mutex       sync.Mutex
	models      []provider.Model // nil until a fetch has succeeded
	err         error
	expiry      time.Time
	fetchDone   chan struct{} // nil unless a fetch is in progress
	hasTimedOut bool          // the latest fetch
	isInvalid   bool          // callers must wait for the next fetch
}

// Catalog returns the models that are known without the network, or nil if the service has no catalog.
func (c *Client) Catalog() []provider.Model {
	if c.service.Catalog == nil {
		return nil
	}
	return c.getCatalog()
}

// Models returns the catalog merged with the server's model list. Concurrent callers
// share one fetch, and an expired list is refreshed in the background.
func (c *Client) Models(ctx context.Context) ([]provider.Model, error) {
	cache := &c.modelCache
	cache.mutex.Lock()
	if cache.fetchDone == nil && !time.Now().Before(cache.expiry) {
		cache.fetchDone = make(chan struct{})
		go c.fetchModels(context.WithoutCancel(ctx))
	}
	// After a timeout, callers do not wait again, because that would delay every request.
	if fetchDone := cache.fetchDone; fetchDone != nil && (cache.models == nil && !cache.hasTimedOut || cache.isInvalid) {
		cache.mutex.Unlock()
		select {
		case <-fetchDone:
		case <-ctx.Done():
			return c.getCachedModels(), ctx.Err()
		}
		cache.mutex.Lock()
	}
	err := cache.err
	cache.mutex.Unlock()
	return c.getCachedModels(), err
}

func (c *modelCache) invalidateModels() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.expiry, c.isInvalid = time.Time{}, true
}

func (c *Client) fetchModels(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	listModels := c.service.List
	if listModels == nil {
		listModels = func(ctx context.Context, endpoint *Endpoint) ([]provider.Model, error) {
			return endpoint.ListModels(ctx)
		}
	}
	listed, err := listModels(ctx, c.endpoint)
	hasTimedOut := err != nil && ctx.Err() != nil
	if hasTimedOut {
		err = c.endpoint.NewError(provider.ErrUnavailable, "the request for the model list timed out after "+listTimeout.String())
	}
	models := c.mergeModels(listed)

	cache := &c.modelCache
	cache.mutex.Lock()
	defer cache.mutex.Unlock()
	ttl := failedListTTL
	if err == nil && len(models) > 0 {
		cache.models, ttl = models, vendorListTTL
		if c.service.Catalog == nil {
			ttl = customListTTL
		}
	}
	close(cache.fetchDone)
	cache.err, cache.expiry, cache.hasTimedOut = err, time.Now().Add(ttl), hasTimedOut
	cache.fetchDone, cache.isInvalid = nil, false
}

// getCachedModels returns the latest model list, or the catalog if there is none. It does not wait.
func (c *Client) getCachedModels() []provider.Model {
	c.modelCache.mutex.Lock()
	defer c.modelCache.mutex.Unlock()
	if c.modelCache.models != nil {
		return c.modelCache.models
	}
	return c.getCatalog()
}

func (c *Client) selectModel(ctx context.Context, request *provider.Request) (provider.Model, error) {
	models, name := c.getCachedModels(), c.getRequestedModelName(request)
	var err error
	if c.service.Catalog == nil {
		models, err = c.Models(ctx)
	}
	if name != "" {
		if model, found := provider.FindModel(models, name); found {
			return model, nil
		}
		return c.newUnlistedModel(name), nil
	}
	if model, found := c.findDefaultModel(models, provider.HasImages(request.Messages)); found {
		return model, nil
	}
	if providerErr, ok := errors.AsType[*provider.Error](err); ok {
		return provider.Model{}, new(*providerErr) // a copy, because the original is cached
	}
	if len(models) > 0 {
		return provider.Model{}, c.endpoint.NewError(provider.ErrUnknownModel, "the server lists only models that it relays to another host; specify a model")
	}
	return provider.Model{}, c.endpoint.NewError(provider.ErrUnknownModel, "the server lists no chat model; load a model, or specify one")
}

// findDefaultModel skips the models that a local server relays, except for the configured default.
func (c *Client) findDefaultModel(models []provider.Model, hasImages bool) (provider.Model, bool) {
	if c.Hosting("") == provider.HostingLocal {
		models = slices.DeleteFunc(slices.Clone(models), func(model provider.Model) bool { return !model.Local && !model.Is(c.endpoint.DefaultModel) })
	}
	for _, strength := range []provider.Strength{provider.Fast, provider.Vision} {
		for _, model := range models {
			if !model.Retired && slices.Contains(model.Strengths, strength) && (model.Images || !hasImages) {
				return model, true
			}
		}
	}
	if len(models) == 0 {
		return provider.Model{}, false
	}
	return models[0], true
}

// getRequestedModelName returns the model that request specifies for this provider, or "" for the default.
func (c *Client) getRequestedModelName(request *provider.Request) string {
	name := strings.TrimSpace(request.Model)
	if decision := request.Decision; decision != nil {
		if _, isDecided := provider.FindModel(decision.Models, name); !isDecided {
			if index := slices.IndexFunc(decision.Models, func(model provider.Model) bool { return model.Provider == c.Name() }); index >= 0 {
				return decision.Models[index].ID
			}
		}
	}
	if provider.IsAuto(name) {
		return ""
	}
	return name
}

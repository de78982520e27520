package providertest

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A Fake is a [provider.Provider] that follows a script and records its
// requests. The zero value is usable. Do not modify its fields after first use.
type Fake struct {
	// ID is the provider's name. Empty means "fake".
	ID     string
	Script Script

	// Known is the catalog. Listed contains the models that only Models returns, as if from
	// the network. The Provider field is set automatically. If both are empty and ListErr is
	// nil, there is one model, "fake-model", with a window of 128,000 tokens and no price.
	Known, Listed []provider.Model
	// ListErr is the error of Models.
	ListErr error
	// DeclaredHosting is the hosting of the endpoint. If it is zero, the catalog determines it.
	DeclaredHosting provider.Hosting
	// Sources are the search results for a request with WebSearch, if the model has Search set.
	Sources []provider.Source

	once               sync.Once
	catalog, allModels []provider.Model
	mutex              sync.Mutex
	requests           []*provider.Request
}

// Name implements [provider.Provider].
func (f *Fake) Name() string { return cmp.Or(f.ID, "fake") }

// Catalog implements [provider.Cataloger].
func (f *Fake) Catalog() []provider.Model {
	f.once.Do(func() {
		catalog := f.Known
		if len(catalog)+len(f.Listed) == 0 && f.ListErr == nil {
			catalog = []provider.Model{{ID: "fake-model", Window: 128_000, Images: true, Search: true}}
		}
		f.allModels = slices.Concat(catalog, f.Listed)
		for index := range f.allModels {
			f.allModels[index].Provider = f.Name()
		}
		f.catalog = slices.Clip(f.allModels[:len(catalog)])
	})
	return f.catalog
}

// Hosting implements [provider.HostingDeclarer].
func (f *Fake) Hosting(modelID string) provider.Hosting {
	if f.DeclaredHosting != provider.HostingVendor {
		return f.DeclaredHosting
	}
	return provider.GetHosting(struct {
		provider.Provider
		provider.Cataloger
	}{f, f}, modelID)
}

// Models implements [provider.Provider].
func (f *Fake) Models(context.Context) ([]provider.Model, error) {
	if catalog := f.Catalog(); f.ListErr != nil {
		return catalog, f.ListErr
	}
	return f.allModels, nil
}

// Requests returns the recorded requests, oldest first.
func (f *Fake) Requests() []*provider.Request {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.Clone(f.requests)
}

// Stream implements [provider.Provider]. It accepts any model name.
func (f *Fake) Stream(ctx context.Context, request *provider.Request) iter.Seq2[provider.Event, error] {
	return func(yield func(provider.Event, error) bool) {
		model := f.findModel(ctx, request.Model)
		reply := f.Script.buildReply(f.recordRequest(*request))
		isIterating := true
		emit := func(event provider.Event) bool {
			isIterating = yield(event, nil)
			return isIterating
		}
		isConnected := reply.waitForStart(ctx)
		if isConnected && !reply.isRejection() {
			isConnected = emit(provider.Event{Kind: provider.EventStart, Model: &model}) && reply.emitContent(ctx, emit)
		}
		if !isConnected {
			reply.notifyCancel()
			if isIterating {
				yield(provider.Event{}, ctx.Err())
			}
		} else if providerErr := reply.buildError(); providerErr != nil {
			providerErr.Provider, providerErr.Model = f.Name(), model.ID
			yield(provider.Event{}, providerErr)
		} else {
			emit(provider.Event{Kind: provider.EventDone, Response: f.buildResponse(request, model, &reply)})
		}
	}
}

func (f *Fake) recordRequest(request provider.Request) *provider.Request {
	request.Messages = slices.Clone(request.Messages)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.requests = append(f.requests, &request)
	return &request
}

func (f *Fake) findModel(ctx context.Context, name string) provider.Model {
	models, _ := f.Models(ctx)
	if name == "" && len(models) > 0 {
		return models[0]
	}
	if model, ok := provider.FindModel(models, name); ok {
		return model
	}
	return provider.Model{ID: name, Provider: f.Name()}
}

func (f *Fake) buildResponse(request *provider.Request, model provider.Model, reply *Reply) *provider.Response {
	response := &provider.Response{
		Message: reply.buildMessage(), Truncated: reply.Truncated, Unconfirmed: reply.Fault == DoneWithoutFinish,
		Model: model, ServedBy: reply.ServedBy,
		Usage: reply.computeUsage(provider.EstimateRequest(request), 0),
	}
	if response.Usage.CostUSD == 0 {
		response.Usage = model.Priced(response.Usage)
	}
	if request.WebSearch && model.Search {
		response.Searches, response.Sources = 1, f.Sources
	}
	return response
}

// buildError returns the error that an adapter should return for the reply, or nil.
func (r *Reply) buildError() *provider.Error {
	if scripted, ok := errors.AsType[*provider.Error](r.Err); ok {
		return new(*scripted)
	}
	switch {
	case r.Err != nil:
		return &provider.Error{Kind: r.Err}
	case r.Fault != 0 && r.Fault != DoneWithoutFinish:
		return &provider.Error{Kind: provider.ErrUnavailable, Message: "the response was interrupted"}
	case r.Text == "" && len(r.ToolCalls) == 0:
		return &provider.Error{Kind: provider.ErrEmptyAnswer}
	}
	return nil
}

package router

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A member is one provider of a router, with its settings and runtime state.
type member struct {
	provider.Provider
	name          string
	resolver      provider.Resolver // set if the provider is a nested router
	allowedModels []string
	targets       map[provider.Strength]string

	cachedList atomic.Pointer[candidateList]
	// hasListedLocalModel is never reset, so that an outage cannot enable hosted providers.
	hasListedLocalModel atomic.Bool
	breakers            sync.Map // providerKey to *circuitBreaker
	unknownModels       sync.Map // model ID to the time.Time at which the provider rejected it
}

func newMember(p provider.Provider, s *settings) *member {
	m := &member{Provider: p, name: p.Name(), targets: map[provider.Strength]string{}}
	m.resolver, _ = p.(provider.Resolver)
	m.allowedModels = s.allowedModels[strings.ToLower(m.name)]
	for _, t := range s.targets {
		if strings.EqualFold(t.provider, m.name) {
			m.targets[t.strength] = t.model
		}
	}
	return m
}

func (m *member) allowsModel(model provider.Model) bool {
	return len(m.allowedModels) == 0 || slices.ContainsFunc(m.allowedModels, model.Is)
}

// getHosting returns the hosting of modelID, or of the endpoint if modelID is empty.
func (m *member) getHosting(modelID string) provider.Hosting {
	if m.hasListedLocalModel.Load() {
		return provider.HostingLocal
	}
	return provider.GetHosting(m.Provider, modelID)
}

func (m *member) isLocal() bool { return m.getHosting("") == provider.HostingLocal }

// isSubprocess reports whether m runs a vendor's program, and is therefore used only if a request specifies it.
func (m *member) isSubprocess() bool { return m.getHosting("") == provider.HostingSubprocess }

// excludeSubprocesses returns the members that a request does not have to specify.
func excludeSubprocesses(members []*member) []*member {
	if !slices.ContainsFunc(members, (*member).isSubprocess) {
		return slices.Clip(members)
	}
	return slices.DeleteFunc(slices.Clone(members), (*member).isSubprocess)
}

// isUserEndpoint reports whether m is a local or hosted endpoint that the user configured by URL.
func (m *member) isUserEndpoint() bool {
	hosting := m.getHosting("")
	return hosting == provider.HostingLocal || hosting == provider.HostingCustom && m.resolver == nil
}

// isRelayed reports whether model is a hosted model that the local endpoint m forwards requests to.
func (m *member) isRelayed(model provider.Model) bool {
	return !model.Local && m.resolver == nil && m.isLocal()
}

// discoverHosting lists the models of a provider that can declare locality in no other way.
func (m *member) discoverHosting(ctx context.Context) {
	switch {
	case m.isUserEndpoint():
	case m.resolver != nil:
		_, _ = m.resolver.Resolve(ctx, provider.Needs{}) // runs discoverHosting of the nested router
	case len(provider.Catalog(m.Provider)) == 0:
		m.getCandidateList(ctx)
	}
}

// listModels returns the provider's current model list.
func (m *member) listModels(ctx context.Context) ([]provider.Model, error) {
	models, err := m.Models(ctx)
	if m.resolver != nil {
		models = m.prependRouterPath(models)
	}
	return models, err
}

// findModel looks up name in models. For an unlisted name, it returns a model with
// that ID and the properties that apply to all models of the provider.
func (m *member) findModel(models []provider.Model, name string) (model provider.Model, isListed bool) {
	if model, isListed = provider.FindModel(models, name); isListed {
		return model, true
	}
	return provider.Model{
		ID: name, Provider: m.name, Local: m.getHosting(name) == provider.HostingLocal,
		Search: slices.ContainsFunc(models, func(other provider.Model) bool { return other.Search }),
	}, false
}

// followSuccessors returns the first model in the successor chain of model that is
// not retired, or the end of the chain.
func (m *member) followSuccessors(models []provider.Model, model provider.Model) provider.Model {
	for range len(models) { // bounded, because a user's catalog may contain a cycle
		if !model.Retired || model.Successor == "" {
			break
		}
		model, _ = m.findModel(models, model.Successor)
	}
	return model
}

// resolveConfiguredModel returns the model to use for a configured one. The note is
// set if that is a successor, or if isUsable is false.
func (m *member) resolveConfiguredModel(models []provider.Model, configured provider.Model) (model provider.Model, isUsable bool, note string) {
	model = m.followSuccessors(models, configured)
	switch {
	case model.Retired:
		return model, false, fmt.Sprintf("the configured model %s was skipped, because it is retired", configured.ID)
	case !m.allowsModel(model):
		return model, false, fmt.Sprintf("the configured model %s was skipped, because %s is not on the allow-list of %s", configured.ID, model.ID, m.name)
	case configured.Retired:
		note = fmt.Sprintf("the configured model %s is retired; its successor %s replaces it", configured.ID, model.ID)
	}
	return model, true, note
}

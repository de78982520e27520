package router

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/nearest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// specifiedRuleName is the Decision.Rule for a model that the caller specified.
const specifiedRuleName = "named"

// resolveSpecifiedModel returns the decision for a request that specifies needs.Model.
func resolveSpecifiedModel(ctx context.Context, members []*member, needs provider.Needs) (provider.Decision, error) {
	owner, model, err := lookUpModel(ctx, members, needs.Model, needs.Provider != "")
	switch {
	case err != nil:
		return provider.Decision{}, err
	case !owner.allowsModel(model):
		return provider.Decision{}, newError(provider.ErrBadRequest, "%s is not on the allow-list of %s, which contains: %s",
			model.ID, owner.name, strings.Join(owner.allowedModels, ", "))
	case needs.Images && !model.Images:
		return provider.Decision{}, newError(provider.ErrBadRequest, "%s does not support image input; specify a model that does, or auto", model.ID)
	}
	return provider.Decision{Models: []provider.Model{model}, Explicit: true, Rule: specifiedRuleName, Reason: "the caller specified the model"}, nil
}

// lookUpModel returns the member that serves name, and the model. If isProviderSpecified
// is set, members contains only that provider, and the format of name is ignored.
func lookUpModel(ctx context.Context, members []*member, name string, isProviderSpecified bool) (*member, provider.Model, error) {
	members = sortByLookupOrder(ctx, members)
	var incomplete *candidateList // of the first user endpoint that may have unlisted models
	for _, m := range members {
		list := m.getCandidateList(ctx)
		if model, found := provider.FindModel(list.models, name); found {
			if incomplete != nil && incomplete.member.isLocal() && !model.Local && !m.isConfiguredName(name) {
				return nil, provider.Model{}, newAmbiguousNameError(name, m, incomplete)
			}
			if m.resolver != nil {
				return m.describeModel(ctx, name)
			}
			return m, model, nil
		}
		if m.isUserEndpoint() && list.mayBeIncomplete() {
			incomplete = cmp.Or(incomplete, list)
		}
	}
	if isProviderSpecified {
		return members[0].describeModel(ctx, name)
	}
	owner, err := inferOwner(ctx, members, name, incomplete)
	if err != nil {
		return nil, provider.Model{}, err
	}
	return owner.describeModel(ctx, name)
}

// sortByLookupOrder returns the local endpoints, then the hosted custom endpoints, then the other members.
func sortByLookupOrder(ctx context.Context, members []*member) []*member {
	for _, m := range members {
		m.discoverHosting(ctx)
	}
	sorted, localCount, endpointCount := make([]*member, 0, len(members)), 0, 0
	for _, m := range members {
		index := len(sorted)
		if m.isLocal() {
			index, localCount, endpointCount = localCount, localCount+1, endpointCount+1
		} else if m.isUserEndpoint() {
			index, endpointCount = endpointCount, endpointCount+1
		}
		sorted = slices.Insert(sorted, index, m)
	}
	return sorted
}

// isConfiguredName reports whether name is assigned to m by its catalog, allow-list or
// targets, or to a nested router by its format, and not only by a list that a server returned.
func (m *member) isConfiguredName(name string) bool {
	_, isInCatalog := provider.FindModel(provider.Catalog(m.Provider), name)
	return isInCatalog || lists.ContainsFold(m.allowedModels, name) || lists.ContainsFold(slices.Collect(maps.Values(m.targets)), name) ||
		m.resolver != nil && (inferVendor(name) == glm || inferVendor(name) == kimi)
}

func newAmbiguousNameError(name string, hosted *member, incomplete *candidateList) error {
	return fmt.Errorf("%s was not sent to %s, because it may be a model of %s; %w",
		name, hosted.name, incomplete.member.name, incomplete.describeListErr())
}

// inferOwner returns the member for a name that is in no candidate list. A name that may
// belong to an unreachable endpoint is never assigned to a vendor.
func inferOwner(ctx context.Context, members []*member, name string, incomplete *candidateList) (*member, error) {
	vendorName := inferVendor(name)
	switch vendor := findProvider(ctx, members, vendorName); {
	case vendor != nil && incomplete != nil && vendor != incomplete.member && !lists.ContainsFold(vendor.allowedModels, name):
		return nil, newAmbiguousNameError(name, vendor, incomplete)
	case vendor != nil:
		return vendor, nil
	case incomplete != nil:
		return incomplete.member, nil
	case vendorName == kimi || vendorName == glm:
		return nil, newError(provider.ErrUnknownModel, "%s is a model of %s, which has no key or is not allowed%s",
			name, vendorName, suggestModels(members, name))
	}
	possibleOwners := excludeSubprocesses(members)
	for _, m := range possibleOwners {
		if _, isListed := m.findListedModel(ctx, name); isListed || len(possibleOwners) == 1 {
			return m, nil
		}
	}
	if members[0].isUserEndpoint() {
		return members[0], nil
	}
	return nil, newError(provider.ErrUnknownModel, "no configured provider lists model %q%s", name, suggestModels(members, name))
}

// describeModel returns m and its model with the given name, listed or not.
func (m *member) describeModel(ctx context.Context, name string) (*member, provider.Model, error) {
	if m.resolver == nil {
		model, _ := m.findListedModel(ctx, name)
		return m, model, nil
	}
	decision, err := m.resolveNested(ctx, provider.Needs{Model: name})
	if err != nil {
		return nil, provider.Model{}, err
	}
	return m, decision.Models[0], nil
}

// findListedModel looks up name in m's current model list. An unlisted model is
// assumed to support image input, so that its server validates the request.
func (m *member) findListedModel(ctx context.Context, name string) (provider.Model, bool) {
	models, _ := m.listModels(ctx) // a listing error does not make name invalid
	model, isListed := m.findModel(models, name)
	model.Images = model.Images || !isListed
	return model, isListed
}

// inferVendor returns the provider that the format of a model name implies, or "".
func inferVendor(name string) string {
	family, _, _ := strings.Cut(strings.ToLower(name), "-")
	switch {
	case strings.Contains(name, "/"):
		return openRouter
	case strings.Contains(name, ":"): // an Ollama tag, as in glm-4.7-flash:q4
		return ""
	case family == "kimi", family == "moonshot":
		return kimi
	case family == "glm":
		return glm
	}
	return ""
}

// suggestModels returns an error message suffix with the candidate IDs most similar to name, or else the first ones.
func suggestModels(members []*member, name string) string {
	const maxSuggestions = 3
	var ids []string
	for _, m := range members {
		if list := m.cachedList.Load(); list != nil {
			ids = append(ids, list.listCandidateIDs()...)
		}
	}
	if similar := nearest.FindNames(name, ids, maxSuggestions); len(similar) > 0 {
		return "; the nearest names are " + strings.Join(similar, ", ")
	}
	if len(ids) == 0 {
		return ""
	}
	return "; specify a model such as " + strings.Join(lists.Take(ids, maxSuggestions), ", ")
}

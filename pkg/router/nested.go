package router

import (
	"context"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// pathSeparator separates the router names in [provider.Model.RouterPath].
const pathSeparator = "/"

// A providerKey identifies a provider among nested routers, in which names may repeat.
type providerKey struct{ routerPath, name string }

func getProviderKey(model provider.Model) providerKey {
	return providerKey{model.RouterPath, model.Provider}
}

func isSameModel(a, b provider.Model) bool {
	return a.ID == b.ID && getProviderKey(a) == getProviderKey(b)
}

// getMemberName returns the name of the direct member that serves model.
func getMemberName(model provider.Model) string {
	if model.RouterPath == "" {
		return model.Provider
	}
	name, _, _ := strings.Cut(model.RouterPath, pathSeparator)
	return name
}

// prependRouterPath converts the models of the nested router m for use by the enclosing router.
func (m *member) prependRouterPath(models []provider.Model) []provider.Model {
	return lists.Map(models, func(model provider.Model) provider.Model {
		model.RouterPath = strings.TrimSuffix(m.name+pathSeparator+model.RouterPath, pathSeparator)
		return model
	})
}

// trimRouterPath is the inverse of [member.prependRouterPath].
func trimRouterPath(model provider.Model) provider.Model {
	_, model.RouterPath, _ = strings.Cut(model.RouterPath, pathSeparator)
	return model
}

// resolveNested returns the decision of the nested router m, restricted to m's allow-list.
func (m *member) resolveNested(ctx context.Context, needs provider.Needs) (provider.Decision, error) {
	if strings.EqualFold(needs.Provider, m.name) {
		needs.Provider = ""
	}
	if needs.Current != nil {
		needs.Current = new(trimRouterPath(*needs.Current))
	}
	decision, err := m.resolver.Resolve(ctx, needs)
	if err != nil {
		return provider.Decision{}, err
	}
	if decision.Models = m.prependRouterPath(lists.Filter(decision.Models, m.allowsModel)); len(decision.Models) == 0 {
		return provider.Decision{}, newError(provider.ErrBadRequest, "router %s selected no model on its allow-list, which contains: %s",
			m.name, strings.Join(m.allowedModels, ", "))
	}
	return decision, nil
}

// findProvider returns the member with the given name, or else the first nested router
// that lists a model of a provider with that name. It returns nil if there is neither.
func findProvider(ctx context.Context, members []*member, name string) *member {
	if m := findMember(members, name); m != nil || name == "" {
		return m
	}
	isOfProvider := func(model provider.Model) bool { return strings.EqualFold(model.Provider, name) }
	for _, m := range members {
		if m.resolver != nil && slices.ContainsFunc(m.getCandidateList(ctx).models, isOfProvider) {
			return m
		}
	}
	return nil
}

// rankNestedCandidates returns the nested router's ranking for needs as a candidate list.
func (m *member) rankNestedCandidates(ctx context.Context, needs provider.Needs) *candidateList {
	needs.Model, needs.Current = "", nil
	decision, err := m.resolveNested(ctx, needs)
	list := &candidateList{member: m, models: decision.Models, listErr: err, nestedDecision: decision}
	for _, model := range decision.Models {
		list.preferredCandidates = append(list.preferredCandidates, &candidate{Model: model, list: list})
	}
	return list
}

package router

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// An autoTier is a provider's rank in the default list of automatic providers.
// Only the providers of the lowest non-empty tier are selected automatically.
type autoTier int

const (
	tierLocal autoTier = iota
	tierPrimary
	tierOther
	tierSubprocess // never selected
)

const subprocessReason = "a CLI backend is used only when its model is specified"

// AutoProviders returns the names of the providers that automatic selection and
// failover may use, and the reason as a clause that can follow "because". Without
// [WithAutoProviders], they are the first of these groups that is not empty:
//
//  1. the local endpoints;
//  2. glm, kimi, openrouter and the hosted custom endpoints;
//  3. all other providers.
//
// They never include a provider with [provider.HostingSubprocess], even if it is listed.
// It lists the models of a provider that has neither a declared hosting nor a catalog.
func (r *Router) AutoProviders(ctx context.Context) (names []string, reason string) {
	r.discoverHosting(ctx)
	members, reason := r.selectAutoMembers()
	return listNames(members), reason
}

// Hosting implements [provider.HostingDeclarer], so that an enclosing router can rank r. For
// an empty modelID, r is local if all its automatic providers are local. For any
// other modelID, r is local if all its providers declare that model local.
func (r *Router) Hosting(modelID string) provider.Hosting {
	members := r.members
	if modelID == "" {
		members, _ = r.selectAutoMembers()
	}
	switch {
	case len(members) > 0 && !slices.ContainsFunc(members, func(m *member) bool { return m.getHosting(modelID) != provider.HostingLocal }):
		return provider.HostingLocal
	case slices.ContainsFunc(members, func(m *member) bool { return m.getAutoTier() < tierOther }):
		return provider.HostingCustom
	}
	return provider.HostingVendor
}

// discoverHosting updates the members whose locality is declared only by their listed models.
func (r *Router) discoverHosting(ctx context.Context) {
	members := r.members
	if len(r.autoProviders) > 0 {
		members = r.listedMembers
	}
	for _, m := range members {
		m.discoverHosting(ctx)
	}
}

// selectAutoMembers implements [Router.AutoProviders] without using the network.
func (r *Router) selectAutoMembers() (members []*member, reason string) {
	switch members = excludeSubprocesses(r.listedMembers); {
	case len(members) > 0:
		return members, "the automatic providers are listed explicitly"
	case len(r.listedMembers) > 0:
		return nil, subprocessReason
	case len(r.autoProviders) > 0:
		return nil, "no provider listed for automatic selection (" + strings.Join(r.autoProviders, ", ") + ") is configured"
	}
	for tier, reason := range [...]string{
		tierLocal:   "a local endpoint is configured",
		tierPrimary: "no local endpoint is configured",
		tierOther:   "no local endpoint, custom endpoint, GLM, Kimi or OpenRouter provider is configured",
	} {
		if members = lists.Filter(r.members, func(m *member) bool { return m.getAutoTier() == autoTier(tier) }); len(members) > 0 {
			return members, reason
		}
	}
	if len(r.members) > 0 {
		return nil, subprocessReason
	}
	return nil, "no provider is configured"
}

// describeAutoRestriction returns a hint if some providers are excluded from automatic selection, or else nil.
func (r *Router) describeAutoRestriction() error {
	members, reason := r.selectAutoMembers()
	excluded := lists.Difference(excludeSubprocesses(r.members), members)
	if len(excluded) == 0 {
		return nil
	}
	return fmt.Errorf("automatic selection uses %s and not %s, because %s; specify a model, or set EX_AUTO_PROVIDERS (router.WithAutoProviders in Go)",
		cmp.Or(joinNames(members), "no provider"), joinNames(excluded), reason)
}

func (m *member) getAutoTier() autoTier {
	switch hosting := m.getHosting(""); {
	case hosting == provider.HostingLocal:
		return tierLocal
	case hosting == provider.HostingSubprocess:
		return tierSubprocess
	case hosting == provider.HostingCustom, isPrimaryVendor(m.name):
		return tierPrimary
	}
	return tierOther
}

func isPrimaryVendor(name string) bool { return name == kimi || name == glm || name == openRouter }

// Package router selects among the models of several providers, and fails over
// between them. A [Router] is itself a [provider.Provider].
package router

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// The provider names that the default rules and the model ID patterns refer to.
const (
	kimi       = "kimi"
	glm        = "glm"
	openRouter = "openrouter"
)

// A Router is a [provider.Provider] and a [provider.Resolver] over other providers.
type Router struct {
	settings
	members []*member
	// listedMembers are the members that WithAutoProviders lists, in its order.
	listedMembers []*member
	configErr     error // an invalid argument of New
}

// New returns a router over providers, which must have distinct names and may
// include other routers. If a provider name or an option is invalid, every request
// fails with the cause. New calls no method of the providers except Name.
func New(providers []provider.Provider, options ...Option) *Router {
	r := &Router{settings: settings{name: "router", rules: DefaultRules(), sentinels: []string{"glm-4.5-flash"}}}
	for _, option := range options {
		option(&r.settings)
	}
	for _, p := range providers {
		r.members = append(r.members, newMember(p, &r.settings))
	}
	for _, name := range r.autoProviders {
		if m := findMember(r.members, name); m != nil {
			r.listedMembers = lists.AppendUnique(r.listedMembers, m)
		}
	}
	r.rules = r.buildRules()
	r.configErr = r.validateConfig()
	return r
}

// validateConfig rejects a configuration that could send a request to an unintended model.
func (r *Router) validateConfig() error {
	if len(r.members) == 0 {
		return &provider.Error{Kind: provider.ErrNoProvider}
	}
	if profiles := []Profile{Balanced, Speed, Quality}; r.profile != "" && !slices.Contains(profiles, r.profile) {
		return newError(provider.ErrBadRequest, "the routing profile %q is not one of %v", r.profile, profiles)
	}
	for _, m := range r.members {
		switch {
		case findMember(r.members, m.name) != m, m.resolver == nil && strings.EqualFold(m.name, r.name):
			return newError(provider.ErrBadRequest, "two providers are named %s; rename one with custom.WithName or router.WithName", m.name)
		case m.resolver != nil && strings.Contains(m.name, pathSeparator):
			return newError(provider.ErrBadRequest, "the name of nested router %q contains %q; change it with router.WithName", m.name, pathSeparator)
		case m.resolver != nil && len(m.targets) > 0:
			return newError(provider.ErrBadRequest, "WithTarget specifies nested router %q; pass the option to that router instead", m.name)
		}
	}
	// A built-in adapter may be absent, for example because it has no API key.
	for _, name := range r.listReferencedProviders() {
		if findMember(r.members, name) == nil && !lists.ContainsFold([]string{"", kimi, glm, openRouter, "custom"}, name) {
			return newError(provider.ErrBadRequest, "a rule, target, allow-list or automatic provider list specifies provider %q, "+
				"which is not configured; the configured providers are: %s", name, joinNames(r.members))
		}
	}
	return nil
}

// Name returns the name set by [WithName], or "router".
func (r *Router) Name() string { return r.name }

// Routes reports whether a model name requests automatic selection: it satisfies
// [provider.IsAuto], or is one of the names set by [WithSentinels].
func (r *Router) Routes(name string) bool {
	return provider.IsAuto(name) || lists.ContainsFold(r.sentinels, name)
}

// Models lists the allowed models of all providers. If some providers are
// unreachable, it returns their errors together with all known models.
func (r *Router) Models(ctx context.Context) ([]provider.Model, error) {
	modelLists := make([][]provider.Model, len(r.members))
	errs := make([]error, len(r.members))
	var group sync.WaitGroup
	for i, m := range r.members {
		group.Go(func() { modelLists[i], errs[i] = m.listModels(ctx) })
	}
	group.Wait()
	var models []provider.Model
	for i, m := range r.members {
		models = append(models, lists.Filter(modelLists[i], m.allowsModel)...)
	}
	return models, errors.Join(errs...)
}

func findMember(members []*member, name string) *member {
	for _, m := range members {
		if strings.EqualFold(m.name, name) {
			return m
		}
	}
	return nil
}

func listNames(members []*member) []string {
	return lists.Map(members, func(m *member) string { return m.name })
}

func joinNames(members []*member) string { return strings.Join(listNames(members), ", ") }

func newError(kind error, format string, args ...any) error {
	return &provider.Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

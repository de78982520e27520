package router_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

func TestAutoProviders(t *testing.T) {
	for _, testCase := range []struct{ providers, listed, expected, reason string }{
		{"glm kimi custom relay hosted acme", "", "custom relay", "a local endpoint is configured"},
		{"openrouter unreachable", "", "custom", "a local endpoint is configured"},
		{"acme glm kimi openrouter hosted", "", "glm kimi openrouter hosted", "no local endpoint is configured"},
		{"acme", "", "acme", "or OpenRouter provider is configured"},
		{"glm custom acme", "ACME kimi glm acme", "acme glm", "listed explicitly"},
		{"glm", "kimi", "", "(kimi) is configured"},
	} {
		r, _ := newRouter(testCase.providers, router.WithAutoProviders(strings.Fields(testCase.listed)...))
		if names, reason := r.AutoProviders(t.Context()); strings.Join(names, " ") != testCase.expected || !strings.Contains(reason, testCase.reason) {
			t.Errorf("%+v: received %q, because %s", testCase, names, reason)
		}
	}
}

func TestAutomaticSelection(t *testing.T) {
	list, defaultModel := router.WithAutoProviders, router.WithDefaultModel
	glmFlash := &provider.Model{Provider: "glm", ID: "glm-flash"}
	acmeRule := router.WithRules(router.Rule{Name: "user", Reason: "it is configured", Provider: "acme"})
	runResolveCases(t, []resolveCase{
		{name: "local before hosted", providers: "glm custom", expected: "custom:tiny by default"},
		{name: "local is unreachable", providers: "glm unreachable", kind: provider.ErrUnavailable, substring: "uses custom and not glm"},
		{name: "local is too small", providers: "kimi custom", needs: needs{Tokens: 90_000}, kind: provider.ErrOverflow, substring: "EX_AUTO_PROVIDERS"},
		{name: "search stays local", providers: "glm+ custom", needs: needs{Words: "news today"}, expected: "custom:tiny by default"},
		{name: "specified model", providers: "glm custom", needs: needs{Model: "glm-flash"}, expected: "glm:glm-flash by named"},
		{name: "specified provider", providers: "glm custom", needs: needs{Provider: "glm"}, expected: "glm:glm-flash by default"},
		{name: "default model", providers: "glm unreachable", options: routerOptions{defaultModel("glm-flash")}, expected: "glm:glm-flash by default"},
		{name: "default model for a large input", providers: "glm custom", options: routerOptions{defaultModel("glm-flash")}, needs: needs{Tokens: 90_000, MinTokens: 9}, expected: "glm:glm-flash by long_context"},
		{name: "list order", providers: "glm kimi", options: routerOptions{list("kimi", "glm")}, expected: "kimi:kimi-quick by default"},
		{name: "list starts with glm", providers: "glm kimi", options: routerOptions{list("glm", "kimi")}, needs: needs{Tokens: 60_000}, expected: "kimi:kimi-pro by long_context"},
		{name: "list starts with local", providers: "glm custom", options: routerOptions{list("custom", "glm")}, expected: "custom:tiny by default"},
		{name: "list continues with hosted", providers: "glm custom", options: routerOptions{list("custom", "glm")}, needs: needs{Tokens: 40_000}, expected: "glm:glm-flash by default"},
		{name: "no listed provider", providers: "glm", options: routerOptions{list("kimi")}, kind: provider.ErrUnknownModel, substring: "uses no provider"},
		{name: "user rule", providers: "glm acme", options: routerOptions{acmeRule}, expected: "acme:acme-1 by user"},
		{name: "user rule outside the list", providers: "glm acme", options: routerOptions{acmeRule, list("glm")}, expected: "glm:glm-deep by user"},

		{name: "relayed model", providers: "relay", expected: "relay:small by default"},
		{name: "only the relayed model fits", providers: "relay", needs: needs{Tokens: 9000}, kind: provider.ErrOverflow},
		{name: "relayed target", providers: "relay", options: routerOptions{router.WithTarget("relay", provider.Fast, "unlisted-cloud")}, expected: "relay:small by default", substring: "relays it"},
		{name: "specified relayed model", providers: "relay", needs: needs{Model: "big-cloud"}, expected: "relay:big-cloud by named"},

		{name: "unknown name and undeclared provider", providers: "glm acme", needs: needs{Model: "llama3"}, kind: provider.ErrUnknownModel},
		{name: "unknown name prefers local", providers: "hosted custom", needs: needs{Model: "llama3"}, expected: "custom:llama3 by named"},
		{name: "name may be on the unreachable server", providers: "hosted unreachable", needs: needs{Model: "hosted-1"}, kind: provider.ErrUnavailable, substring: "not sent to hosted"},

		{name: "thread outside the list", providers: "glm custom", needs: needs{Current: glmFlash}, expected: "custom:tiny by default", substring: "not allowed for automatic selection"},
		{name: "thread on a specified model", providers: "glm custom", needs: needs{Current: glmFlash, CurrentSpecified: true}, expected: "glm:glm-flash by thread"},
		{name: "thread on the default model", providers: "glm custom", options: routerOptions{defaultModel("glm-4.5-flash")}, needs: needs{Current: glmFlash}, expected: "glm:glm-flash by thread"},
		{name: "thread on a relayed model", providers: "relay", needs: needs{Current: &provider.Model{Provider: "relay", ID: "big-cloud"}}, expected: "relay:small by default", substring: "automatic selection"},
		{name: "local thread outside the list", providers: "glm custom", options: routerOptions{list("glm")}, needs: needs{Current: &provider.Model{Provider: "custom", ID: "tiny"}}, kind: provider.ErrUnknownModel, substring: "only if you specify"},
	})
}

func TestNoFailoverFromLocalToHosted(t *testing.T) {
	for list, expected := range map[string]string{"": "tiny", "custom hosted": "tiny", "glm custom hosted": "glm-flash tiny"} {
		unavailable := reply{Err: provider.ErrUnavailable}
		f := newFixture("glm custom hosted", map[string]reply{"glm": unavailable, "custom": unavailable}, router.WithAutoProviders(strings.Fields(list)...))
		if _, err := provider.Complete(t.Context(), f, newRequest("")); !errors.Is(err, provider.ErrUnavailable) {
			t.Errorf("list %q: received error %v", list, err)
		}
		f.assertRequested(t, expected)
	}
}

func TestListedModelsDeclareLocality(t *testing.T) {
	local := &providertest.Fake{ID: "own", Listed: []provider.Model{{ID: "llama", Local: true}}}
	inner := router.New([]provider.Provider{newFake("kimi"), local})
	for _, p := range []provider.Provider{provider.Limit(local, provider.Limits{}), inner} {
		decision, err := router.New([]provider.Provider{newFake("glm"), p}).Resolve(t.Context(), needs{})
		if err != nil || joinIDs(decision.Models) != "llama" {
			t.Errorf("%s: received %s and %v", p.Name(), joinIDs(decision.Models), err)
		}
	}
}

func TestWrappedRouterKeepsRoutingOrFails(t *testing.T) {
	f := newFixture("glm custom", nil, router.WithDefaultModel("medium"))
	embedded := struct{ provider.Provider }{f}
	for _, model := range []string{"", "glm-deep"} {
		if _, err := provider.Resolve(t.Context(), embedded, needs{Model: model}); !errors.Is(err, provider.ErrBadRequest) || !strings.Contains(err.Error(), "ApplyMiddleware") {
			t.Errorf("model %q: received error %v", model, err)
		}
	}
	for _, p := range []provider.Provider{embedded, provider.ApplyMiddleware(f), provider.Limit(f, provider.Limits{})} {
		if _, err := provider.Complete(t.Context(), p, newRequest("")); err != nil {
			t.Error(err)
		}
		f.assertRequested(t, "medium")
	}
}

func TestDefaultModelUnknownToAccountFallsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture("kimi openrouter", map[string]reply{"kimi-quick": {Err: provider.ErrUnknownModel}})
		f.fakes["kimi"].Known[1].Successor = "kimi-plain"
		for _, step := range []struct {
			delay    time.Duration
			expected string
		}{{0, "kimi-quick kimi-plain"}, {time.Minute, "kimi-plain"}, {time.Hour, "kimi-quick kimi-plain"}} {
			time.Sleep(step.delay)
			response, err := provider.Complete(t.Context(), f, newRequest(""))
			if f.assertRequested(t, step.expected); err != nil || !strings.Contains(response.Notes[0], "its successor kimi-plain") {
				t.Fatalf("received %+v and %v", response, err)
			}
		}
		if _, err := provider.Complete(t.Context(), f, newRequest("kimi-quick")); !errors.Is(err, provider.ErrUnknownModel) {
			t.Errorf("a specified model that is not retired was replaced: %v", err)
		}
		f.assertRequested(t, "kimi-quick")
	})
}

func TestRequestWithToolsPrefersModelWithToolSupport(t *testing.T) {
	noTools := provider.Model{ID: "no-tools", NoTools: true, Local: true}
	for expected, models := range map[string][]provider.Model{"tools": {noTools, {ID: "tools", Local: true}}, "no-tools": {noTools}} {
		fake := &providertest.Fake{Known: models}
		request := newRequest("")
		request.Tools = []provider.Tool{{Name: "read"}}
		for _, p := range []provider.Provider{fake, router.New([]provider.Provider{fake})} {
			if decision, err := provider.Resolve(t.Context(), p, request.Needs()); err != nil || decision.Models[0].ID != expected {
				t.Errorf("%s: received %s and %v, expected %s", p.Name(), joinIDs(decision.Models), err, expected)
			}
		}
	}
}

package router_test

import (
	"errors"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

// newRegionalRouters returns a router over two nested routers that both have a provider named glm.
func newRegionalRouters(euReplies map[string]reply) (outer *router.Router, eu, us *fixture) {
	eu = newFixture("glm kimi", euReplies, router.WithName("eu"), router.WithProfile(router.Quality))
	us = newFixture("glm", nil, router.WithName("us"))
	return router.New([]provider.Provider{eu, provider.Limit(router.New([]provider.Provider{us}), provider.Limits{})}), eu, us
}

func TestNestedRouterAppliesItsOwnRules(t *testing.T) {
	outer, eu, _ := newRegionalRouters(nil)
	response, err := provider.Complete(t.Context(), outer, newRequest(""))
	if eu.assertRequested(t, "kimi-pro"); err != nil || response.Model.RouterPath != "eu" || eu.fakes["kimi"].Requests()[0].Effort != provider.EffortHigh {
		t.Errorf("received %+v and %v", response, err)
	}
}

func TestNestedFailoverAndLaterRoundsUseTheSameProvider(t *testing.T) {
	unavailable := reply{Err: provider.ErrUnavailable}
	outer, eu, us := newRegionalRouters(map[string]reply{"glm": unavailable, "kimi": unavailable})
	us.replies = map[string]reply{"glm": {Text: "ok", ToolCalls: []provider.ToolCall{{Name: "read"}}}}
	request := newRequest("")
	request.MaxRounds = 2
	if response, err := provider.Complete(t.Context(), outer, request); err != nil || response.Model.RouterPath != "router/us" {
		t.Errorf("received %+v and %v", response, err)
	}
	eu.assertRequested(t, "kimi-pro glm-deep")
	us.assertRequested(t, "glm-flash glm-flash")
}

func TestNestedRouterResolvesNamesProvidersAndThreads(t *testing.T) {
	outer, _, _ := newRegionalRouters(nil)
	for _, testCase := range []struct {
		needs    needs
		expected string
	}{
		{needs{Model: "PRO"}, "eu:kimi-pro"},
		{needs{Model: "kimi-9"}, "eu:kimi-9"},
		{needs{Provider: "glm"}, "eu:glm-deep"},
		{needs{Provider: "router"}, "router/us:glm-flash"},
		{needs{Current: &provider.Model{Provider: "glm", ID: "glm-flash"}}, "eu:glm-flash"},
		{needs{Current: &provider.Model{Provider: "glm", ID: "glm-deep", RouterPath: "router/us"}}, "router/us:glm-deep"},
	} {
		decision, err := outer.Resolve(t.Context(), testCase.needs)
		if err != nil || decision.Models[0].RouterPath+":"+decision.Models[0].ID != testCase.expected {
			t.Errorf("%+v: received %+v and %v", testCase, decision.Models, err)
		}
	}
}

func TestUnreachableNestedLocalRouterIsNotReplaced(t *testing.T) {
	inner, hosted := newFixture("unreachable kimi", nil, router.WithName("inner")), newFake("openrouter")
	outer := router.New([]provider.Provider{hosted, inner})
	for _, model := range []string{"", "qwen/coder"} {
		if _, err := provider.Complete(t.Context(), outer, newRequest(model)); !errors.Is(err, provider.ErrUnavailable) || len(hosted.Requests()) > 0 {
			t.Errorf("model %q: received error %v after %d hosted requests", model, err, len(hosted.Requests()))
		}
	}
	inner.assertRequested(t, "")
}

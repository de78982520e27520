package router_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

// newBalancerOfTwo returns a load balancer named "pool" whose members have weights 3 and 1.
func newBalancerOfTwo(firstScript providertest.Script) (balancer provider.Provider, first, second *providertest.Fake) {
	first, second = &providertest.Fake{Script: firstScript}, &providertest.Fake{}
	return router.NewLoadBalancer("pool", router.WeightedProvider{Provider: first, Weight: 3}, router.WeightedProvider{Provider: second}), first, second
}

func mustComplete(t *testing.T, p provider.Provider, request *provider.Request) *provider.Response {
	t.Helper()
	response, err := provider.Complete(t.Context(), p, request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func TestLoadBalancerSatisfiesProviderContract(t *testing.T) {
	providertest.Run(t, func(_ *testing.T, script providertest.Script) provider.Provider {
		return router.NewLoadBalancer("pool", router.WeightedProvider{Provider: &providertest.Fake{Script: script}})
	})
}

func TestLoadBalancerDistributesByWeight(t *testing.T) {
	balancer, first, second := newBalancerOfTwo(nil)
	r := router.New([]provider.Provider{balancer})
	for range 40 {
		if response := mustComplete(t, r, newRequest("")); response.Model.Provider != "pool" {
			t.Fatalf("model = %+v", response.Model)
		}
	}
	if len(first.Requests()) != 30 || len(second.Requests()) != 10 {
		t.Errorf("request counts are %d and %d, expected 30 and 10", len(first.Requests()), len(second.Requests()))
	}
}

func TestLoadBalancerAssignsEachCacheKeyToOneMember(t *testing.T) {
	balancer, first, second := newBalancerOfTwo(nil)
	for i := range 800 {
		request := newRequest("")
		request.CacheKey = fmt.Sprint(i % 400)
		mustComplete(t, balancer, request)
	}
	firstRequests := first.Requests()
	for _, request := range second.Requests() {
		if slices.ContainsFunc(firstRequests, func(other *provider.Request) bool { return other.CacheKey == request.CacheKey }) {
			t.Fatalf("cache key %s reached both members", request.CacheKey)
		}
	}
	if len(firstRequests) < 540 || len(firstRequests) > 660 {
		t.Errorf("the member with weight 3 received %d of 800 requests", len(firstRequests))
	}
}

func TestLoadBalancerSkipsExhaustedMemberDuringCooldown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		balancer, first, _ := newBalancerOfTwo(providertest.Replies(reply{Err: provider.ErrBilling}, reply{Text: "ok"}))
		if response := mustComplete(t, balancer, newRequest("")); len(response.Notes) != 1 {
			t.Errorf("notes = %q", response.Notes)
		}
		for _, step := range []struct {
			delay         time.Duration
			expectedCount int
		}{{9 * time.Minute, 1}, {time.Minute, 4}} {
			time.Sleep(step.delay)
			for range 4 {
				mustComplete(t, balancer, newRequest(""))
			}
			if len(first.Requests()) != step.expectedCount {
				t.Errorf("%+v: the first member has received %d requests", step, len(first.Requests()))
			}
		}
	})
}

func TestLoadBalancerDoesNotRetryInvalidRequest(t *testing.T) {
	balancer, _, second := newBalancerOfTwo(providertest.Replies(reply{Err: provider.ErrOverflow}))
	if _, err := provider.Complete(t.Context(), balancer, newRequest("")); !errors.Is(err, provider.ErrOverflow) || len(second.Requests()) > 0 {
		t.Errorf("received error %v after %d retries", err, len(second.Requests()))
	}
}

func TestLoadBalancerValidatesMembers(t *testing.T) {
	local := declaringFake{&providertest.Fake{}, provider.HostingLocal}
	for name, members := range map[string][]router.WeightedProvider{
		"no members":      nil,
		"nil provider":    {{}},
		"negative weight": {{Provider: local, Weight: -1}},
		"router":          {{Provider: router.New([]provider.Provider{local})}},
		"mixed hosting":   {{Provider: local}, {Provider: &providertest.Fake{}}},
	} {
		if _, err := provider.Complete(t.Context(), router.NewLoadBalancer("pool", members...), newRequest("")); !errors.Is(err, provider.ErrBadRequest) {
			t.Errorf("%s: received error %v", name, err)
		}
	}
	if provider.GetHosting(router.NewLoadBalancer("pool", router.WeightedProvider{Provider: local}), "") != provider.HostingLocal {
		t.Error("a load balancer over local members is not local")
	}
}

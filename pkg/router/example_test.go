package router_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

func Example() {
	// These fakes replace glm.New(glmKey) and kimi.New(kimiKey).
	glm := &providertest.Fake{ID: "glm", Script: providertest.Replies(providertest.Reply{Err: provider.ErrBilling})}
	kimi := &providertest.Fake{ID: "kimi", Script: providertest.Say("Hello.")}

	r := router.New([]provider.Provider{glm, kimi})
	response, err := provider.Complete(context.Background(), r, &provider.Request{Messages: []provider.Message{provider.User("Hi")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(response.Model.Provider, "responded:", response.Text)
	fmt.Println(response.Notes[0])
	// Output:
	// kimi responded: Hello.
	// failed over after glm fake-model: the account has no balance or quota left
}

func ExampleWithRules() {
	sql := router.Rule{
		Name: "sql", Reason: "database questions are routed to Kimi",
		When:     func(needs provider.Needs) bool { return strings.Contains(needs.Words, "SQL") },
		Provider: "kimi", Strength: provider.Deep,
	}
	providers := []provider.Provider{&providertest.Fake{ID: "glm"}, &providertest.Fake{ID: "kimi"}}
	r := router.New(providers, router.WithRules(slices.Insert(router.DefaultRules(), 0, sql)...))

	for _, prompt := range []string{"Tune this SQL", "What happened today?", "Name this variable"} {
		decision, err := r.Resolve(context.Background(), provider.Needs{Words: prompt})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(decision.Rule, "->", decision.Models[0].Provider)
	}
	// Output:
	// sql -> kimi
	// web_cue -> glm
	// default -> glm
}

func ExampleRouter_AutoProviders() {
	local := &providertest.Fake{ID: "custom", Known: []provider.Model{{ID: "llama", Local: true}}}
	providers := []provider.Provider{&providertest.Fake{ID: "glm"}, local}

	fmt.Println(router.New(providers).AutoProviders(context.Background()))
	fmt.Println(router.New(providers, router.WithAutoProviders("custom", "glm")).AutoProviders(context.Background()))
	// Output:
	// [custom] a local endpoint is configured
	// [custom glm] the automatic providers are listed explicitly
}

// A rule reads the request's labels to select between nested routers.
func ExampleWithName() {
	us := router.New([]provider.Provider{&providertest.Fake{ID: "glm"}}, router.WithName("us"))
	eu := router.New([]provider.Provider{&providertest.Fake{ID: "glm"}}, router.WithName("eu"))
	r := router.New([]provider.Provider{us, eu}, router.WithRules(router.Rule{
		Name: "region", Provider: "eu",
		When: func(needs provider.Needs) bool { return needs.Labels["region"] == "eu" },
	}))

	request := &provider.Request{Messages: []provider.Message{provider.User("Hi")}, Labels: map[string]string{"region": "eu"}}
	response, err := provider.Complete(context.Background(), r, request)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(response.Route, response.Model.RouterPath, response.Model.Provider)
	// Output: region eu glm
}

func ExampleNewLoadBalancer() {
	// These fakes replace kimi.New(firstKey) and kimi.New(secondKey).
	first := &providertest.Fake{ID: "kimi", Script: providertest.Replies(providertest.Reply{Err: provider.ErrBilling})}
	second := &providertest.Fake{ID: "kimi", Script: providertest.Say("Hello.")}
	kimi := router.NewLoadBalancer("kimi", router.WeightedProvider{Provider: first, Weight: 3}, router.WeightedProvider{Provider: second})

	response, err := provider.Complete(context.Background(), kimi, &provider.Request{Messages: []provider.Message{provider.User("Hi")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(response.Text)
	// Output: Hello.
}

package router_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

type (
	strengths     = []provider.Strength
	routerOptions = []router.Option
)

var errConnectionRefused = &provider.Error{Kind: provider.ErrUnavailable, Message: "connection refused"}

// A declaringFake is a fake provider that declares its hosting. Model IDs that end in "-cloud" are relayed.
type declaringFake struct {
	*providertest.Fake
	hosting provider.Hosting
}

func (f declaringFake) Hosting(modelID string) provider.Hosting {
	if strings.HasSuffix(modelID, "-cloud") {
		return provider.HostingVendor
	}
	return f.hosting
}

// newFake returns the fake provider for spec, which is a name with an optional "+" that enables web search.
func newFake(spec string) *providertest.Fake {
	name, search := strings.CutSuffix(spec, "+")
	fake := &providertest.Fake{ID: name}
	switch name {
	case "kimi":
		fake.Known = []provider.Model{
			{ID: "kimi-pro", Aliases: []string{"pro"}, Window: 1 << 20, Images: true, Price: &provider.Price{Input: 2, Output: 10}, Strengths: strengths{provider.Deep, provider.Long, provider.Vision}},
			{ID: "kimi-quick", Window: 1 << 20, Images: true, Price: &provider.Price{Input: 4, Output: 20}, Strengths: strengths{provider.Fast}},
			{ID: "kimi-plain", Window: 256_000},
			{ID: "kimi-older", Retired: true, Successor: "kimi-old"},
			{ID: "kimi-old", Retired: true, Successor: "kimi-pro"},
		}
		fake.Listed = []provider.Model{{ID: "kimi-new", Window: 77_000}, {ID: "k4", Window: 88_000}}
	case "glm":
		fake.Known = []provider.Model{
			{ID: "glm-deep", Window: 1e6, Strengths: strengths{provider.Deep}},
			{ID: "glm-flash", Window: 1e6, Images: true, Strengths: strengths{provider.Fast, provider.Long, provider.Vision}},
			{ID: "glm-vision", Window: 200_000, Images: true},
			{ID: "glm-4.5-flash", Retired: true, Successor: "glm-flash"},
		}
	case "openrouter":
		fake.Known = []provider.Model{{ID: "z-ai/flash", Window: 1 << 20, Images: true, Strengths: strengths{provider.Fast}}}
	case "custom":
		fake.Listed = []provider.Model{
			{ID: "tiny", Window: 8000, Local: true}, {ID: "medium", Window: 32_000, Local: true},
			{ID: "glm-deep", Window: 4000, Local: true}, {ID: "qwen/coder", Window: 4000, Local: true},
		}
	case "relay":
		fake.Listed = []provider.Model{{ID: "big-cloud", Window: 1e6, Strengths: strengths{provider.Fast}}, {ID: "small", Window: 8000, Local: true}}
	case "hosted":
		fake.Listed = []provider.Model{{ID: "hosted-1", Window: 1e6}}
	case "acme":
		fake.Listed = []provider.Model{{ID: "acme-1", Window: 1e6}}
	case "unreachable":
		fake.ID, fake.ListErr = "custom", errConnectionRefused
	}
	for i := range fake.Known {
		fake.Known[i].Search = search
	}
	return fake
}

// newRouter returns a router over the fakes for the space-separated specs, and the fakes by name.
func newRouter(specs string, options ...router.Option) (*router.Router, map[string]*providertest.Fake) {
	var providers []provider.Provider
	fakes := map[string]*providertest.Fake{}
	hostings := map[string]provider.Hosting{"custom": provider.HostingLocal, "relay": provider.HostingLocal, "hosted": provider.HostingCustom}
	for spec := range strings.FieldsSeq(specs) {
		fake := newFake(spec)
		providers, fakes[fake.ID] = append(providers, declaringFake{fake, hostings[fake.ID]}), fake
	}
	return router.New(providers, options...), fakes
}

func joinIDs(models []provider.Model) string {
	var names []string
	for _, m := range models {
		names = append(names, m.ID)
	}
	return strings.Join(names, " ")
}

// A resolveCase expects either "provider:model by rule" and a note that contains
// substring, or an error of the given kind that contains substring.
type resolveCase struct {
	name, providers string
	options         routerOptions
	needs           provider.Needs
	expected        string
	kind            error
	substring       string
}

func runResolveCases(t *testing.T, cases []resolveCase) {
	for _, testCase := range cases {
		t.Run(testCase.name, func(t *testing.T) {
			r, _ := newRouter(testCase.providers, testCase.options...)
			decision, err := r.Resolve(t.Context(), testCase.needs)
			if !errors.Is(err, testCase.kind) || err != nil && !strings.Contains(err.Error(), testCase.substring) {
				t.Fatalf("received %s and error %v, expected %v with %q", joinIDs(decision.Models), err, testCase.kind, testCase.substring)
			}
			if err != nil {
				return
			}
			if actual := decision.Models[0].Provider + ":" + decision.Models[0].ID + " by " + decision.Rule; actual != testCase.expected {
				t.Errorf("received %s, expected %s", actual, testCase.expected)
			}
			if notes := strings.Join(decision.Notes, "\n"); !strings.Contains(notes, testCase.substring) || testCase.substring == "" && notes != "" {
				t.Errorf("notes are %q, expected %q", notes, testCase.substring)
			}
			if decision.Explicit != (decision.Rule == "named") || decision.Explicit && len(decision.Models) != 1 || decision.Reason == "" {
				t.Errorf("decision = %+v", decision)
			}
		})
	}
}

func TestRouterSatisfiesProviderContract(t *testing.T) {
	providertest.Run(t, func(_ *testing.T, script providertest.Script) provider.Provider {
		return router.New([]provider.Provider{&providertest.Fake{Script: script}})
	})
}

func TestModelsReturnsAllowedModelsAndListErrors(t *testing.T) {
	r, _ := newRouter("kimi unreachable openrouter", router.WithAllowedModels("KIMI", "PRO", "k4"))
	models, err := r.Models(t.Context())
	if actual := joinIDs(models); actual != "kimi-pro k4 z-ai/flash" || !errors.Is(err, provider.ErrUnavailable) {
		t.Errorf("received %s and %v", actual, err)
	}
}

// A nameOnlyProvider panics if any method other than Name is called.
type nameOnlyProvider struct{ provider.Provider }

func (nameOnlyProvider) Name() string              { return "glm" }
func (nameOnlyProvider) Catalog() []provider.Model { panic("the catalog was read") }

func TestNewCallsOnlyName(t *testing.T) {
	r := router.New([]provider.Provider{nameOnlyProvider{}}, router.WithDefaultModel("a"), router.WithTarget("glm", provider.Fast, "b"))
	if !r.Routes("auto") {
		t.Error("auto is not routed")
	}
}

type catalogOnlyProvider struct {
	nameOnlyProvider
	catalog []provider.Model
}

func (p catalogOnlyProvider) Catalog() []provider.Model { return p.catalog }

func TestCatalogModelsRequireNoListRequest(t *testing.T) {
	r := router.New([]provider.Provider{catalogOnlyProvider{catalog: newFake("glm").Catalog()}}, router.WithDefaultModel("glm-4.5-flash"))
	for _, needs := range []provider.Needs{{}, {Model: "glm-flash"}, {Current: &provider.Model{ID: "glm-flash", Provider: "glm"}}} {
		if decision, err := r.Resolve(t.Context(), needs); err != nil || decision.Models[0].ID != "glm-flash" {
			t.Errorf("%+v: received %s and %v", needs, joinIDs(decision.Models), err)
		}
	}
}

func TestUnreachableServerKeepsCachedModels(t *testing.T) {
	r, fakes := newRouter("glm custom openrouter")
	for _, listErr := range []error{nil, errConnectionRefused} {
		fakes["custom"].ListErr = listErr
		for name, expected := range map[string]string{"glm-deep": "custom", "qwen/coder": "custom", "acme/large": "openrouter"} {
			if decision, err := r.Resolve(t.Context(), provider.Needs{Model: name}); err != nil || decision.Models[0].Provider != expected {
				t.Errorf("%s, with listErr %v: received %+v and %v", name, listErr, decision.Models, err)
			}
		}
	}
}

func TestDefaultRulesReturnsCopy(t *testing.T) {
	slices.Reverse(router.DefaultRules())
	var names []string
	for _, rule := range router.DefaultRules() {
		names = append(names, rule.Name)
	}
	if actual := strings.Join(names, " "); actual != "web_cue very_long_context long_context vision default" {
		t.Error(actual)
	}
}

func TestInvalidConfigurationFailsEveryRequest(t *testing.T) {
	glm, local := newFake("glm"), newFake("custom")
	for substring, r := range map[string]*router.Router{
		`profile "fast"`:              router.New([]provider.Provider{glm}, router.WithProfile("fast")),
		`provider "labb"`:             router.New([]provider.Provider{glm}, router.WithRules(router.Rule{Provider: "labb"})),
		`provider "gml"`:              router.New([]provider.Provider{glm}, router.WithTarget("gml", provider.Fast, "glm-deep")),
		`provider "glmm"`:             router.New([]provider.Provider{glm}, router.WithAllowedModels("glmm", "glm-deep")),
		"named custom":                router.New([]provider.Provider{local, newFake("custom")}),
		`provider "kimmi"`:            router.New([]provider.Provider{glm}, router.WithAutoProviders("glm", "kimmi")),
		"named glm":                   router.New([]provider.Provider{glm}, router.WithName("GLM")),
		`contains "/"`:                router.New([]provider.Provider{router.New([]provider.Provider{glm}, router.WithName("a/b"))}),
		"WithTarget specifies nested": router.New([]provider.Provider{router.New([]provider.Provider{glm})}, router.WithTarget("router", provider.Fast, "glm-deep")),
		"ApplyMiddleware":             router.New([]provider.Provider{glm, struct{ provider.Provider }{router.New([]provider.Provider{local}, router.WithName("inner"))}}),
	} {
		_, err := provider.Complete(t.Context(), r, &provider.Request{Messages: []provider.Message{provider.User("Why?")}})
		if !errors.Is(err, provider.ErrBadRequest) || !strings.Contains(err.Error(), substring) {
			t.Errorf("received %v, expected %s", err, substring)
		}
	}
	if requestCount := len(glm.Requests()) + len(local.Requests()); requestCount > 0 {
		t.Errorf("%d requests were sent", requestCount)
	}
}

func TestLocalRuleNeverSelectsHostedProvider(t *testing.T) {
	for name, rule := range map[string]router.Rule{
		"by provider": {Provider: "Custom"},
		"by filter":   {ModelFilter: func(m provider.Model) bool { return m.Local }},
	} {
		options := routerOptions{router.WithRules(rule), router.WithAutoProviders("glm", "custom")}
		reachable, _ := newRouter("glm custom", options...)
		if decision, err := reachable.Resolve(t.Context(), provider.Needs{}); err != nil || !decision.Models[0].Local {
			t.Errorf("%s: received %+v, %v", name, decision, err)
		}
		unreachable, _ := newRouter("glm unreachable", options...)
		if decision, err := unreachable.Resolve(t.Context(), provider.Needs{}); !errors.Is(err, provider.ErrUnavailable) {
			t.Errorf("%s, while it is unreachable: received %+v, %v", name, decision, err)
		}
	}
}

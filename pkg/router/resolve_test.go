package router_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

type needs = provider.Needs

func TestDefaultRules(t *testing.T) {
	const today = "What happened today?"
	runResolveCases(t, []resolveCase{
		{name: "plain", providers: "kimi glm", expected: "glm:glm-flash by default"},
		{name: "investigation", providers: "kimi glm", needs: needs{Deep: true}, expected: "glm:glm-flash by default"},
		{name: "at 48k", providers: "kimi glm", needs: needs{Tokens: 48_000}, expected: "glm:glm-flash by default"},
		{name: "over 48k", providers: "glm kimi", needs: needs{Tokens: 48_001, Images: true}, expected: "kimi:kimi-pro by long_context"},
		{name: "at 128k", providers: "glm kimi", needs: needs{Tokens: 128_000}, expected: "kimi:kimi-pro by long_context"},
		{name: "over 128k", providers: "glm kimi", needs: needs{Tokens: 128_001}, expected: "kimi:kimi-pro by very_long_context"},
		{name: "images", providers: "kimi glm", needs: needs{Images: true}, expected: "glm:glm-flash by vision"},
		{name: "search enabled", providers: "kimi+ glm+", needs: needs{Search: provider.SearchEnabled, Tokens: 200_000}, expected: "glm:glm-flash by web_cue"},
		{name: "keyword", providers: "kimi+ glm+", needs: needs{Words: today}, expected: "glm:glm-flash by web_cue"},
		{name: "keyword with search disabled", providers: "kimi+ glm+", needs: needs{Words: today, Search: provider.SearchDisabled}, expected: "glm:glm-flash by default"},
		{name: "only Kimi searches", providers: "glm kimi+", needs: needs{Words: today}, expected: "kimi:kimi-quick by web_cue"},
		{name: "no model supports search", providers: "glm kimi", needs: needs{Words: today, Tokens: 60_000}, expected: "kimi:kimi-pro by long_context"},
		{name: "Kimi alone", providers: "kimi", expected: "kimi:kimi-quick by default"},
		{name: "GLM alone", providers: "glm", needs: needs{Tokens: 200_000}, expected: "glm:glm-flash by very_long_context"},
		{name: "no strengths", providers: "custom openrouter", expected: "custom:tiny by default"},
		{name: "first model that fits", providers: "custom", needs: needs{Tokens: 7001}, expected: "custom:medium by default"},
		{name: "reduced to the largest window", providers: "glm kimi", options: routerOptions{router.WithRouting(false)}, needs: needs{Tokens: 2e6, MinTokens: 100}, expected: "kimi:kimi-quick by default"},
		{name: "provider specified", providers: "kimi glm", needs: needs{Provider: "Kimi"}, expected: "kimi:kimi-quick by default"},
		{name: "an unselected server is unreachable", providers: "unreachable glm", options: routerOptions{router.WithAutoProviders("glm", "custom")}, expected: "glm:glm-flash by default"},
		{name: "a later server is unreachable", providers: "kimi unreachable", options: routerOptions{router.WithAutoProviders("kimi", "custom")}, expected: "kimi:kimi-quick by default"},

		{name: "no providers", kind: provider.ErrNoProvider},
		{name: "absent provider", providers: "kimi glm", needs: needs{Provider: "custom"}, kind: provider.ErrBadRequest, substring: "kimi, glm"},
		{name: "too large", providers: "custom", needs: needs{Tokens: 90_000, MinTokens: 40_000}, kind: provider.ErrOverflow, substring: "40000 tokens, and the largest input limit is 28000 (medium)"},
		{name: "no image support", providers: "custom", needs: needs{Images: true}, kind: provider.ErrBadRequest, substring: "images"},
		{name: "the only server is unreachable", providers: "unreachable", kind: provider.ErrUnavailable, substring: "custom cannot be reached: unavailable: connection refused"},
		{name: "no hosted replacement for an unreachable server", providers: "unreachable openrouter", options: routerOptions{router.WithAutoProviders("custom", "openrouter")}, kind: provider.ErrUnavailable, substring: "not sent to openrouter"},
	})
}

func TestOptions(t *testing.T) {
	speed, quality := router.WithProfile(router.Speed), router.WithProfile(router.Quality)
	preferKimi, allow, target := router.WithPreferKimi(true), router.WithAllowedModels, router.WithTarget
	sqlRule := router.Rule{Name: "sqlRule", Reason: "it is SQL", Model: "pro", When: func(requestNeeds needs) bool { return strings.Contains(requestNeeds.Words, "SQL") }}
	runResolveCases(t, []resolveCase{
		{name: "speed up to 128k", providers: "kimi glm", options: routerOptions{speed}, needs: needs{Tokens: 128_000}, expected: "glm:glm-flash by default"},
		{name: "speed over 128k", providers: "kimi glm", options: routerOptions{speed}, needs: needs{Tokens: 128_001}, expected: "kimi:kimi-pro by very_long_context"},
		{name: "quality", providers: "glm kimi", options: routerOptions{quality}, expected: "kimi:kimi-pro by quality"},
		{name: "quality on GLM", providers: "glm", options: routerOptions{quality}, expected: "glm:glm-deep by quality"},
		{name: "quality search", providers: "kimi glm+", options: routerOptions{quality}, needs: needs{Search: provider.SearchEnabled}, expected: "glm:glm-deep by web_cue"},
		{name: "prefer Kimi", providers: "glm kimi", options: routerOptions{preferKimi}, needs: needs{Deep: true}, expected: "kimi:kimi-pro by prefer_kimi"},
		{name: "prefer Kimi, at speed", providers: "glm kimi", options: routerOptions{preferKimi, speed}, needs: needs{Deep: true}, expected: "kimi:kimi-quick by prefer_kimi"},
		{name: "prefer Kimi, for a question", providers: "kimi glm", options: routerOptions{preferKimi}, expected: "glm:glm-flash by default"},
		{name: "prefer Kimi, without it", providers: "glm", options: routerOptions{preferKimi}, needs: needs{Deep: true}, expected: "glm:glm-flash by default"},
		{name: "largest window", providers: "glm openrouter", options: routerOptions{router.WithPreferLongContext(true)}, needs: needs{Tokens: 50_000}, expected: "openrouter:z-ai/flash by long_context"},
		{name: "largest window, when short", providers: "glm openrouter", options: routerOptions{router.WithPreferLongContext(true)}, expected: "glm:glm-flash by default"},
		{name: "routing off", providers: "kimi glm", options: routerOptions{router.WithRouting(false), quality}, needs: needs{Tokens: 200_000}, expected: "glm:glm-flash by default"},
		{name: "sentinel", providers: "kimi", needs: needs{Model: " GLM-4.5-Flash"}, expected: "kimi:kimi-quick by default"},
		{name: "user sentinel", providers: "kimi glm", options: routerOptions{router.WithSentinels("pro")}, needs: needs{Model: "pro"}, expected: "glm:glm-flash by default"},
		{name: "no sentinel", providers: "glm", options: routerOptions{router.WithSentinels()}, needs: needs{Model: "glm-4.5-flash"}, expected: "glm:glm-4.5-flash by named"},
		{name: "auto is always a sentinel", providers: "glm", options: routerOptions{router.WithSentinels()}, needs: needs{Model: "Auto"}, expected: "glm:glm-flash by default"},
		{name: "user rule", providers: "kimi glm", options: routerOptions{router.WithRules(sqlRule)}, needs: needs{Words: "SQL"}, expected: "kimi:kimi-pro by sqlRule"},
		{name: "user rule does not match", providers: "kimi glm", options: routerOptions{router.WithRules(sqlRule)}, needs: needs{Tokens: 200_000}, expected: "glm:glm-flash by default"},

		{name: "allowed", providers: "kimi glm", options: routerOptions{allow("glm", "GLM-deep")}, expected: "glm:glm-deep by default"},
		{name: "allowed without image support", providers: "kimi glm", options: routerOptions{allow("glm", "glm-deep")}, needs: needs{Images: true}, expected: "kimi:kimi-pro by vision"},
		{name: "allowed fallback candidate", providers: "kimi glm", options: routerOptions{allow("glm", "glm-deep", "glm-vision")}, needs: needs{Images: true}, expected: "glm:glm-vision by vision"},
		{name: "allowed unknown", providers: "openrouter", options: routerOptions{allow("openrouter", "x/y:free")}, expected: "openrouter:x/y:free by default"},
		{name: "allowed retired", providers: "kimi", options: routerOptions{allow("kimi", "kimi-older")}, kind: provider.ErrUnknownModel, substring: "add kimi-pro to the allow-list of kimi"},

		{name: "target", providers: "glm", options: routerOptions{target("glm", provider.Fast, "glm-vision"), target("glm", provider.Fast, "")}, expected: "glm:glm-vision by default"},
		{name: "unknown target", providers: "glm", options: routerOptions{target("glm", provider.Vision, "glm-9v")}, needs: needs{Images: true}, expected: "glm:glm-9v by vision"},
		{name: "retired target", providers: "kimi", options: routerOptions{target("kimi", provider.Fast, "kimi-older")}, expected: "kimi:kimi-pro by default", substring: "kimi-older is retired; its successor kimi-pro"},
		{name: "unused retired target", providers: "kimi", options: routerOptions{target("kimi", provider.Deep, "kimi-old")}, expected: "kimi:kimi-quick by default"},
		{name: "forbidden target", providers: "glm", options: routerOptions{target("glm", provider.Fast, "glm-deep"), allow("glm", "glm-flash")}, expected: "glm:glm-flash by default", substring: "allow-list"},
		{name: "default model", providers: "kimi glm", options: routerOptions{router.WithDefaultModel("kimi-plain")}, expected: "kimi:kimi-plain by default"},
		{name: "default model auto", providers: "kimi glm", options: routerOptions{router.WithDefaultModel("auto")}, expected: "glm:glm-flash by default"},
		{name: "retired default model", providers: "kimi glm", options: routerOptions{router.WithDefaultModel("kimi-old")}, expected: "kimi:kimi-pro by default", substring: "successor"},
		{name: "default model with no key", providers: "kimi", options: routerOptions{router.WithDefaultModel("glm-flash")}, expected: "kimi:kimi-quick by default", substring: "no key"},
		{name: "default model too small", providers: "glm custom", options: routerOptions{router.WithDefaultModel("tiny"), router.WithAutoProviders("glm", "custom")}, needs: needs{Tokens: 9000}, expected: "glm:glm-flash by default", substring: "input limit below"},
		{name: "default model unreachable", providers: "glm unreachable", options: routerOptions{router.WithDefaultModel("tiny")}, expected: "custom:tiny by default"},
		{name: "default model possibly on an unreachable server", providers: "glm unreachable openrouter", options: routerOptions{router.WithDefaultModel("qwen/coder")}, kind: provider.ErrUnavailable, substring: "may be a model of custom"},
	})
}

func TestSpecifiedModels(t *testing.T) {
	const all = "kimi glm custom openrouter"
	runResolveCases(t, []resolveCase{
		{name: "alias", providers: all, needs: needs{Model: "PRO", Tokens: 2e6}, expected: "kimi:kimi-pro by named"},
		{name: "local endpoint has priority", providers: all, needs: needs{Model: "glm-deep"}, expected: "custom:glm-deep by named"},
		{name: "provider overrides the local endpoint", providers: all, needs: needs{Model: "glm-deep", Provider: "glm"}, expected: "glm:glm-deep by named"},
		{name: "live list", providers: all, needs: needs{Model: "K4"}, expected: "kimi:k4 by named"},
		{name: "retired", providers: all, needs: needs{Model: "kimi-old"}, expected: "kimi:kimi-old by named"},
		{name: "Kimi name format", providers: all, needs: needs{Model: "moonshot-v9", Images: true}, expected: "kimi:moonshot-v9 by named"},
		{name: "GLM name format", providers: all, needs: needs{Model: "GLM-9"}, expected: "glm:GLM-9 by named"},
		{name: "OpenRouter name format", providers: all, needs: needs{Model: "x/y:free"}, expected: "openrouter:x/y:free by named"},
		{name: "no OpenRouter", providers: "glm custom", needs: needs{Model: "x/y"}, expected: "custom:x/y by named"},
		{name: "no name format", providers: all, needs: needs{Model: "llama3.2:8b"}, expected: "custom:llama3.2:8b by named"},
		{name: "Ollama tag", providers: all, needs: needs{Model: "glm-4.7-flash:q4"}, expected: "custom:glm-4.7-flash:q4 by named"},
		{name: "only provider", providers: "kimi", needs: needs{Model: "k5"}, expected: "kimi:k5 by named"},
		{name: "provider overrides the name format", providers: all, needs: needs{Model: "glm-9", Provider: "custom"}, expected: "custom:glm-9 by named"},
		{name: "unreachable, in catalog", providers: "glm unreachable", needs: needs{Model: "glm-flash"}, expected: "glm:glm-flash by named"},
		{name: "unreachable, no name format", providers: "kimi unreachable", needs: needs{Model: "k4"}, expected: "custom:k4 by named"},
		{name: "unreachable, no key", providers: "unreachable", needs: needs{Model: "glm-9"}, expected: "custom:glm-9 by named"},
		{name: "unreachable, but allowed there", providers: "unreachable openrouter", options: routerOptions{router.WithAllowedModels("openrouter", "x/y")}, needs: needs{Model: "x/y"}, expected: "openrouter:x/y by named"},

		{name: "unreachable, cloud name format", providers: "unreachable openrouter", needs: needs{Model: "qwen/coder"}, kind: provider.ErrUnavailable, substring: "not sent to openrouter"},
		{name: "typo", providers: "kimi glm", needs: needs{Model: "glmflash"}, kind: provider.ErrUnknownModel, substring: "nearest names are glm-flash"},
		{name: "no similar name", providers: "kimi glm", needs: needs{Model: "zzzzzz"}, kind: provider.ErrUnknownModel, substring: "specify a model such as kimi-"},
		{name: "no key", providers: "glm custom", needs: needs{Model: "kimi-pro"}, kind: provider.ErrUnknownModel, substring: "kimi, which has no key"},
		{name: "no image support", providers: "glm", needs: needs{Model: "glm-deep", Images: true}, kind: provider.ErrBadRequest, substring: "does not support image input"},
		{name: "forbidden", providers: all, options: routerOptions{router.WithAllowedModels("kimi", "pro")}, needs: needs{Model: "kimi-9"}, kind: provider.ErrBadRequest, substring: "which contains: pro"},
	})
}

func TestThreads(t *testing.T) {
	newModel := func(name, id string) *provider.Model { return &provider.Model{Provider: name, ID: id} }
	plain, tiny := newModel("kimi", "kimi-plain"), newModel("custom", "tiny")
	runResolveCases(t, []resolveCase{
		{name: "stays", providers: "kimi glm", needs: needs{Current: newModel("glm", "glm-flash"), Tokens: 200_000}, expected: "glm:glm-flash by thread"},
		{name: "stays outside the catalog", providers: "kimi glm", needs: needs{Current: newModel("kimi", "kimi-new")}, expected: "kimi:kimi-new by thread"},
		{name: "stays when no model supports search", providers: "kimi glm", needs: needs{Current: plain, Search: provider.SearchEnabled}, expected: "kimi:kimi-plain by thread"},
		{name: "stays when no model fits", providers: "kimi glm", needs: needs{Current: plain, Tokens: 2e6, MinTokens: 9}, expected: "kimi:kimi-plain by thread"},
		{name: "other model specified", providers: "kimi custom", needs: needs{Current: tiny, Model: "pro"}, expected: "kimi:kimi-pro by named"},
		{name: "input too large", providers: "kimi glm", needs: needs{Current: plain, Tokens: 300_000, MinTokens: 9}, expected: "kimi:kimi-pro by very_long_context", substring: "moved to kimi-pro, because kimi-plain has an input limit below"},
		{name: "no image support", providers: "kimi glm", needs: needs{Current: plain, Images: true}, expected: "glm:glm-flash by vision", substring: "does not support image input"},
		{name: "cannot search", providers: "kimi glm+", needs: needs{Current: plain, Words: "news today"}, expected: "glm:glm-flash by web_cue", substring: "cannot search"},
		{name: "forbidden", providers: "kimi glm", options: routerOptions{router.WithAllowedModels("kimi", "pro")}, needs: needs{Current: plain}, expected: "glm:glm-flash by default", substring: "no longer allowed"},
		{name: "retired", providers: "kimi", needs: needs{Current: newModel("kimi", "kimi-old")}, expected: "kimi:kimi-quick by default", substring: "retired"},
		{name: "key removed", providers: "glm", needs: needs{Current: plain}, expected: "glm:glm-flash by default", substring: "no longer configured"},
		{name: "another provider specified", providers: "glm custom", needs: needs{Current: tiny, Provider: "glm"}, expected: "glm:glm-flash by default", substring: "not a model of glm"},
		{name: "too large for all", providers: "kimi", needs: needs{Current: plain, Tokens: 2e6}, kind: provider.ErrOverflow},

		{name: "local moves to a larger local model", providers: "glm custom", needs: needs{Current: tiny, Tokens: 20_000}, expected: "custom:medium by default", substring: "input limit below"},
		{name: "local input is reduced", providers: "glm custom", needs: needs{Current: tiny, Tokens: 90_000, MinTokens: 9}, expected: "custom:tiny by thread"},
		{name: "local does not search", providers: "glm+ custom", needs: needs{Current: tiny, Search: provider.SearchEnabled}, expected: "custom:tiny by thread"},
		{name: "local is unreachable", providers: "glm unreachable", needs: needs{Current: tiny}, expected: "custom:tiny by thread"},
		{name: "local was removed", providers: "glm custom", needs: needs{Current: newModel("custom", "gone")}, expected: "custom:tiny by default", substring: "no longer served"},
		{name: "local overflows", providers: "glm custom", needs: needs{Current: tiny, Tokens: 90_000}, kind: provider.ErrOverflow, substring: "only if you specify a model"},
		{name: "local has no image support", providers: "glm custom", needs: needs{Current: tiny, Images: true}, kind: provider.ErrBadRequest, substring: "only if you specify a model"},
		{name: "local is unconfigured", providers: "glm", needs: needs{Current: tiny}, kind: provider.ErrUnknownModel, substring: "no longer configured"},
	})
}

func TestDecisionFailoverOrderEffortAndSearch(t *testing.T) {
	for _, testCase := range []struct {
		profile router.Profile
		needs   needs
		models  string
		effort  provider.Effort
		search  bool
	}{
		{router.Balanced, needs{}, "glm-flash glm-deep kimi-quick kimi-pro z-ai/flash", "low", false},
		{router.Balanced, needs{Deep: true, Images: true}, "glm-flash kimi-pro kimi-quick z-ai/flash", "high", false},
		{router.Speed, needs{Deep: true, Model: "pro", Words: "see https://go.dev"}, "kimi-pro", "low", true},
		{router.Quality, needs{Search: provider.SearchEnabled}, "kimi-pro kimi-quick glm-deep glm-flash z-ai/flash", "high", true},
	} {
		r, _ := newRouter("kimi glm openrouter", router.WithProfile(testCase.profile))
		if decision, err := r.Resolve(t.Context(), testCase.needs); err != nil || joinIDs(decision.Models) != testCase.models || decision.Effort != testCase.effort || decision.Search != testCase.search {
			t.Errorf("%s, %+v: received %s, effort %s, search %t, error %v", testCase.profile, testCase.needs, joinIDs(decision.Models), decision.Effort, decision.Search, err)
		}
	}
}

func TestRandomDecisionsSatisfyConstraints(t *testing.T) {
	var allModels []provider.Model
	for _, name := range []string{"kimi", "glm", "custom", "openrouter"} {
		models, _ := newFake(name).Models(t.Context())
		allModels = append(allModels, models...)
	}
	decisionCount := 0
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		randomBool := func() bool { return random.IntN(2) == 0 }
		randomModel := func() provider.Model { return allModels[random.IntN(len(allModels))] }
		specs := slices.DeleteFunc([]string{"kimi", "glm+", "custom", "openrouter"}, func(string) bool { return random.IntN(4) == 0 })
		random.Shuffle(len(specs), func(i, j int) { specs[i], specs[j] = specs[j], specs[i] })
		allowedModel, targetModel := randomModel(), randomModel()
		r, _ := newRouter(strings.Join(specs, " "), router.WithAllowedModels(allowedModel.Provider, allowedModel.ID), router.WithTarget(targetModel.Provider, provider.Fast, targetModel.ID),
			router.WithDefaultModel(randomModel().ID), router.WithRouting(randomBool()), router.WithPreferKimi(randomBool()), router.WithPreferLongContext(randomBool()),
			router.WithAutoProviders(lists.Map(specs[:random.IntN(len(specs)+1)], func(spec string) string { return newFake(spec).ID })...))
		requestNeeds := needs{Tokens: 1 << random.IntN(22), Images: randomBool(), Deep: randomBool(), Search: provider.SearchMode(random.IntN(3))}
		if randomBool() {
			requestNeeds.MinTokens = 1 + random.IntN(requestNeeds.Tokens)
		}
		if randomBool() {
			requestNeeds.Current = new(randomModel())
		}
		decision, err := r.Resolve(t.Context(), requestNeeds)
		if err != nil {
			continue
		}
		decisionCount++
		minTokens := requestNeeds.Tokens
		if requestNeeds.MinTokens > 0 {
			minTokens = requestNeeds.MinTokens
		}
		seen := map[string]bool{}
		for _, m := range decision.Models {
			localOnly := decision.Models[0].Local || requestNeeds.Current != nil && requestNeeds.Current.Local
			if m.Retired || requestNeeds.Images && !m.Images || m.InputLimit() < minTokens || localOnly && !m.Local ||
				m.Provider == allowedModel.Provider && m.ID != allowedModel.ID || seen[m.Provider+m.ID] {
				t.Fatalf("seed %d: %+v is in the decision for %+v", seed, m, requestNeeds)
			}
			seen[m.Provider+m.ID] = true
		}
	}
	if decisionCount < 1000 {
		t.Errorf("only %d cases had a decision", decisionCount)
	}
}

func BenchmarkResolve(b *testing.B) {
	const prompt = "Why does the current user see a stale total after the second request, and how should I fix it?"
	providers, _ := newSimulatedProviders(b, providertest.Kimi, providertest.GLM, providertest.Local, providertest.OpenRouter)
	r := router.New(providers, router.WithAutoProviders("glm", "kimi", "custom", "openrouter"))
	for name, requestNeeds := range map[string]needs{
		"default": {Words: prompt, Tokens: 2000},
		"long":    {Words: prompt, Tokens: 200_000},
		"named":   {Words: prompt, Model: "glm-5.3"},
		"thread":  {Words: prompt, Current: &provider.Model{Provider: "kimi", ID: "kimi-k3.1-pro"}},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := r.Resolve(b.Context(), requestNeeds); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

package autoselect

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

// reviewResponse contains a finding, so that a cross-check has input.
const reviewResponse = `{"completed":true,"summary":"One defect.","findings":[` +
	`{"severity":"high","title":"Division by zero","file":"pay.go","line":3,"evidence":"amount / 0"}]}`

// A providerSpec describes a provider that a scenario may configure. Model IDs are unique across specs.
type providerSpec struct {
	name       string
	hosting    provider.Hosting
	tier       int // the group in the documented default list of automatic providers
	hasCatalog bool
	modelIDs   []string
}

var providerSpecs = []providerSpec{
	{"custom", provider.HostingLocal, 1, false, []string{"big:120b-cloud", "qwen3:8b", "llama3:8b"}},
	{"lab", provider.HostingLocal, 1, false, []string{"mistral:7b"}},
	{"glm", provider.HostingVendor, 2, true, []string{"glm-fast", "glm-deep"}},
	{"kimi", provider.HostingVendor, 2, true, []string{"kimi-fast", "kimi-deep"}},
	{"openrouter", provider.HostingVendor, 2, true, []string{"author/fast"}},
	{"gateway", provider.HostingCustom, 2, false, []string{"gateway-1"}},
	{"acme", provider.HostingVendor, 3, true, []string{"acme-1"}},
	{"thirdparty", provider.HostingVendor, 3, false, []string{"thirdparty-1"}},
}

func isRelayed(modelID string) bool { return strings.HasSuffix(modelID, "-cloud") }

type declaringFake struct {
	*providertest.Fake
	hosting provider.Hosting
}

func (f declaringFake) Hosting(modelID string) provider.Hosting {
	if isRelayed(modelID) {
		return provider.HostingVendor
	}
	return f.hosting
}

// A sentRequest records one chat request that a provider received.
type sentRequest struct {
	provider, modelID string
	isLocal           bool
}

// A scenario is a random configuration of providers, router settings and failures.
type scenario struct {
	random       *rand.Rand
	description  string
	configured   []providerSpec
	autoNames    []string // computed independently of the router
	defaultModel string
	provider     provider.Provider
	// isSingleProvider reports that provider is not a router.
	isSingleProvider bool

	mutex sync.Mutex
	sent  []sentRequest
}

func chooseRandom[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func newScenario(seed uint64) *scenario {
	random := rand.New(rand.NewPCG(seed, 0))
	s := &scenario{random: random}
	for len(s.configured) == 0 {
		s.configured = lists.Filter(providerSpecs, func(providerSpec) bool { return random.IntN(2) == 0 })
	}
	random.Shuffle(len(s.configured), func(i, j int) { s.configured[i], s.configured[j] = s.configured[j], s.configured[i] })

	minTier := slices.MinFunc(s.configured, func(a, b providerSpec) int { return a.tier - b.tier }).tier
	var listedNames []string
	isListExplicit := random.IntN(3) == 0
	for _, index := range random.Perm(len(s.configured)) {
		spec := s.configured[index]
		if isListExplicit && (len(listedNames) == 0 || random.IntN(2) == 0) {
			listedNames = append(listedNames, spec.name)
		}
		if spec.tier == minTier {
			s.autoNames = append(s.autoNames, spec.name)
		}
	}
	if isListExplicit {
		s.autoNames = listedNames
	}
	s.defaultModel = chooseRandom(random, "", "", s.chooseModelID())
	s.provider = router.New(lists.Map(s.configured, s.newProvider),
		router.WithAutoProviders(listedNames...), router.WithDefaultModel(s.defaultModel),
		router.WithProfile(chooseRandom(random, router.Balanced, router.Speed, router.Quality)),
		router.WithPreferKimi(random.IntN(2) == 0), router.WithPreferLongContext(random.IntN(2) == 0), router.WithRouting(random.IntN(4) > 0))
	wrapper := chooseRandom(random, "none", "none", "none", "middleware", "embedded", "nested", "no router")
	switch wrapper {
	case "middleware":
		s.provider = provider.ApplyMiddleware(s.provider)
	case "embedded":
		s.provider = struct{ provider.Provider }{s.provider}
	case "no router":
		s.configured, s.isSingleProvider = s.configured[:1], true
		s.provider, s.autoNames, s.defaultModel = s.newProvider(s.configured[0]), []string{s.configured[0].name}, ""
	case "nested":
		s.provider = router.New([]provider.Provider{s.provider})
	}
	s.description = fmt.Sprintf("seed %d, providers %v, automatic %v, default model %q, wrapper %s", seed,
		lists.Map(s.configured, func(spec providerSpec) string { return spec.name }), s.autoNames, s.defaultModel, wrapper)
	return s
}

func (s *scenario) newProvider(spec providerSpec) provider.Provider {
	isLocalModel := func(modelID string) bool { return spec.hosting == provider.HostingLocal && !isRelayed(modelID) }
	var models []provider.Model
	for i, id := range spec.modelIDs {
		models = append(models, provider.Model{
			ID: id, Local: isLocalModel(id), Window: chooseRandom(s.random, 16_000, 200_000, 1_000_000),
			Images: s.random.IntN(2) == 0, Search: s.random.IntN(2) == 0, NoTools: s.random.IntN(4) == 0,
			Strengths: []provider.Strength{provider.Fast, provider.Deep, provider.Long}[i:],
		})
	}
	reply := providertest.Reply{Text: reviewResponse}
	if s.random.IntN(2) == 0 {
		reply = chooseRandom(s.random,
			providertest.Reply{Err: chooseRandom(s.random, provider.ErrUnavailable, provider.ErrAuth, provider.ErrBilling, provider.ErrRateLimit)},
			providertest.Reply{Err: chooseRandom(s.random, provider.ErrOverflow, provider.ErrUnknownModel, provider.ErrBadRequest)},
			providertest.Reply{Text: "Partial", Fault: providertest.Drop})
	}
	fake := &providertest.Fake{ID: spec.name, Script: func(request *provider.Request) providertest.Reply {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.sent = append(s.sent, sentRequest{spec.name, request.Model, isLocalModel(request.Model)})
		return reply
	}}
	if fake.Listed = models; spec.hasCatalog {
		fake.Known, fake.Listed = models, nil
	}
	if s.random.IntN(6) == 0 {
		fake.ListErr = &provider.Error{Kind: provider.ErrUnavailable}
	}
	if spec.hosting == provider.HostingVendor {
		return fake
	}
	return provider.Limit(declaringFake{fake, spec.hosting}, provider.Limits{})
}

func (s *scenario) chooseModelID() string {
	return chooseRandom(s.random, chooseRandom(s.random, s.configured...).modelIDs...)
}

// assertOnlyAllowedRequests checks and returns the requests since the previous call. Each must be for one of
// specifiedIDs or the default model, or for a model of an automatic provider that is not relayed.
func (s *scenario) assertOnlyAllowedRequests(t *testing.T, operation string, specifiedIDs ...string) []sentRequest {
	t.Helper()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	sent := s.sent
	s.sent = nil
	for _, request := range sent {
		spec := providerSpecs[slices.IndexFunc(providerSpecs, func(spec providerSpec) bool { return spec.name == request.provider })]
		isSpecified := request.modelID != "" && (request.modelID == s.defaultModel || slices.Contains(specifiedIDs, request.modelID))
		// A name that no list contains is sent only to an endpoint that the user configured.
		isOwner := slices.Contains(spec.modelIDs, request.modelID) || spec.hosting != provider.HostingVendor
		if !isOwner || !isSpecified && (!slices.Contains(s.autoNames, request.provider) || isRelayed(request.modelID)) {
			t.Fatalf("%s: %s with specified models %q sent %+v", s.description, operation, specifiedIDs, request)
		}
	}
	return sent
}

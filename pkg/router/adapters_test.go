package router_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/custom"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/glm"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/kimi"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openrouter"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

var shortBackoff = openaicompat.WithTimeouts(openaicompat.Timeouts{Backoff: time.Millisecond})

// newSimulatedProviders returns the real adapters, each with a simulator of its vendor.
func newSimulatedProviders(t testing.TB, vendors ...providertest.Vendor) (providers []provider.Provider, simulators []*providertest.Simulator) {
	for _, vendor := range vendors {
		simulator := providertest.NewSimulator(t, vendor)
		baseURL := openaicompat.WithBaseURL(simulator.URL)
		simulators, providers = append(simulators, simulator), append(providers, map[providertest.Vendor]provider.Provider{
			providertest.Kimi:       kimi.New(simulator.Key, baseURL, shortBackoff),
			providertest.GLM:        glm.New(simulator.Key, baseURL, shortBackoff),
			providertest.OpenRouter: openrouter.New(simulator.Key, baseURL, shortBackoff),
			providertest.Local:      custom.New(simulator.URL, shortBackoff),
		}[vendor])
	}
	return providers, simulators
}

func TestSearchFailsOverThroughEveryVendor(t *testing.T) {
	providers, simulators := newSimulatedProviders(t, providertest.GLM, providertest.Kimi, providertest.OpenRouter)
	r := router.New(providers)
	for i, simulator := range simulators {
		request := newRequest("")
		request.WebSearch = true
		response, err := provider.Complete(t.Context(), r, request)
		if err != nil || response.Model.Provider != providers[i].Name() || response.Route != "web_cue" || len(response.Sources) != 1 || response.Searches != 1 {
			t.Fatalf("%s: received %+v and %v", providers[i].Name(), response, err)
		}
		if slices.ContainsFunc(simulator.Exchanges(), func(e providertest.Exchange) bool { return strings.HasSuffix(e.Path, "/models") }) {
			t.Errorf("%s received a model list request", providers[i].Name())
		}
		simulator.SetScript(providertest.Replies(reply{Err: provider.ErrBilling}))
	}
}

func TestRetiredModelsResolveToSuccessors(t *testing.T) {
	providers, _ := newSimulatedProviders(t, providertest.Kimi, providertest.GLM)
	r := router.New(providers, router.WithDefaultModel("glm-4.5-flash"))
	for name, expected := range map[string]string{"auto": "glm-5.3-flash", "glm-4.5-air": "glm-5.3-flash", "kimi-k2-0905-preview": "kimi-k3.1-pro"} {
		response, err := provider.Complete(t.Context(), r, newRequest(name))
		if err != nil || response.Model.ID != expected || !strings.Contains(strings.Join(response.Notes, "\n"), "successor") {
			t.Errorf("%s: received %+v and %v", name, response, err)
		}
	}
}

func TestUnlistableLocalServerInputStaysLocal(t *testing.T) {
	providers, simulators := newSimulatedProviders(t, providertest.OpenRouter)
	unauthorized := providertest.NewSimulator(t, providertest.Local, providertest.WithKey("another"))
	r := router.New(append([]provider.Provider{custom.New(unauthorized.URL, custom.WithDefaultModel("tiny"))}, providers...))
	for _, name := range []string{"", "qwen/coder"} {
		if _, err := provider.Complete(t.Context(), r, newRequest(name)); !errors.Is(err, provider.ErrAuth) || len(simulators[0].Requests()) > 0 {
			t.Errorf("%q: received %v, and %d requests to the hosted provider", name, err, len(simulators[0].Requests()))
		}
	}
	if decision, err := r.Resolve(t.Context(), needs{Current: &provider.Model{Provider: "custom", ID: "other"}}); err != nil || decision.Rule != "thread" {
		t.Errorf("a thread: received %+v and %v", decision, err)
	}
}

func TestServerWithoutListEndpointAllowsVendorNames(t *testing.T) {
	providers, _ := newSimulatedProviders(t, providertest.OpenRouter)
	serverWithoutList := httptest.NewServer(http.NotFoundHandler())
	defer serverWithoutList.Close()
	r := router.New(append([]provider.Provider{custom.New(serverWithoutList.URL, custom.WithDefaultModel("own/tiny"))}, providers...))
	for name, expected := range map[string]string{"own/tiny": "custom", "llama3.2:8b": "custom", "x/y:free": "openrouter"} {
		if decision, err := r.Resolve(t.Context(), needs{Model: name}); err != nil || decision.Models[0].Provider != expected {
			t.Errorf("%s: received %+v and %v", name, decision, err)
		}
	}
}

func TestAccountWithoutDefaultModelUsesSuccessor(t *testing.T) {
	providers, simulators := newSimulatedProviders(t, providertest.Kimi)
	simulators[0].SetScript(func(request *provider.Request) reply {
		if request.Model == "kimi-k3.2-flash" {
			return reply{Err: provider.ErrUnknownModel}
		}
		return reply{Text: "ok"}
	})
	if response := mustComplete(t, router.New(providers), newRequest("")); response.Model.ID != "kimi-k3.1-pro-highspeed" || len(simulators[0].Requests()) != 2 {
		t.Errorf("received %+v after %d requests", response, len(simulators[0].Requests()))
	}
}

func TestStrictTemplateAcceptsFinalRoundAndInterruptedLoop(t *testing.T) {
	simulator := providertest.NewSimulator(t, providertest.Local, providertest.WithModels(provider.Model{ID: "mistral-small", Window: 128_000}),
		providertest.WithScript(func(request *provider.Request) reply {
			if request.NoToolCalls || len(request.Tools) == 0 {
				return reply{Text: "done"}
			}
			return reply{ToolCalls: []provider.ToolCall{{ID: "call12345", Name: "read"}}}
		}))
	tool, err := provider.NewTool("read", "Reads a file.", func(context.Context, struct{}) (string, error) { return "content", nil })
	if err != nil {
		t.Fatal(err)
	}
	r, request := router.New([]provider.Provider{custom.New(simulator.URL)}), newRequest("")
	request.Tools, request.StopWhen = []provider.Tool{tool}, func(*provider.Response) bool { return true }
	request.Messages = slices.Concat(request.Messages, mustComplete(t, r, request).Messages(), []provider.Message{provider.User("Continue.")})
	request.StopWhen = nil
	if response := mustComplete(t, r, request); response.Text != "done" || len(simulator.Requests()) != 9 {
		t.Errorf("received %q after %d requests", response.Text, len(simulator.Requests()))
	}
	for _, exchange := range simulator.Exchanges() {
		if exchange.Rejection != nil {
			t.Error(exchange.Rejection)
		}
	}
}

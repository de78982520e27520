package openaicompat_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/custom"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/glm"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/kimi"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openrouter"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

var (
	hostedVendors = []providertest.Vendor{providertest.Kimi, providertest.GLM, providertest.OpenRouter}
	allVendors    = append(slices.Clone(hostedVendors), providertest.Local)
	readTool      = provider.Tool{Name: "read", Run: func(context.Context, string) (provider.ToolResult, error) { return provider.ToolResult{}, nil }}
)

func newAdapter(vendor providertest.Vendor, simulator *providertest.Simulator, options ...openaicompat.Option) provider.Provider {
	options = append(options, shortBackoff, openaicompat.WithBaseURL(simulator.URL))
	switch vendor {
	case providertest.Kimi:
		return kimi.New(simulator.Key, options...)
	case providertest.GLM:
		return glm.New(simulator.Key, options...)
	case providertest.OpenRouter:
		return openrouter.New(simulator.Key, options...)
	default:
		return custom.New(simulator.URL, append(options, custom.WithKey(simulator.Key))...)
	}
}

func runForVendors(t *testing.T, vendors []providertest.Vendor, test func(*testing.T, providertest.Vendor)) {
	t.Parallel()
	for _, vendor := range vendors {
		t.Run(string(vendor), func(t *testing.T) {
			t.Parallel()
			test(t, vendor)
		})
	}
}

func TestContract(t *testing.T) {
	runForVendors(t, allVendors, func(t *testing.T, vendor providertest.Vendor) {
		providertest.Run(t, func(t *testing.T, script providertest.Script) provider.Provider {
			return newAdapter(vendor, providertest.NewSimulator(t, vendor, providertest.WithScript(script)))
		})
	})
}

func completeConcurrently(t *testing.T, client provider.Provider) {
	var calls sync.WaitGroup
	for range 10 {
		calls.Go(func() {
			if _, err := provider.Complete(t.Context(), client, newRequest()); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
}

func TestConcurrencyLimitQueuesRequests(t *testing.T) {
	runForVendors(t, allVendors, func(t *testing.T, vendor providertest.Vendor) {
		simulator := providertest.NewSimulator(t, vendor, providertest.WithConcurrency(1))
		simulator.SetScript(providertest.Replies(providertest.Reply{Text: "ok", Delay: 20 * time.Millisecond}))
		for _, client := range []provider.Provider{newAdapter(vendor, simulator), provider.Limit(newAdapter(vendor, simulator), provider.Limits{MaxInFlight: 64})} {
			completeConcurrently(t, client)
		}
		if stats := simulator.Stats(); stats.Rejected > 40 {
			t.Errorf("actual %+v, expected the calls to queue", stats)
		}
	})
}

func TestMessageEncodingIsIndependentOfOtherFields(t *testing.T) {
	runForVendors(t, allVendors, func(t *testing.T, vendor providertest.Vendor) {
		simulator := providertest.NewSimulator(t, vendor, providertest.WithScript(providertest.Say("{}")))
		client, first := newAdapter(vendor, simulator), ""
		foreignThread := []provider.Message{
			provider.System("Review."), provider.User("", provider.Image{MIME: "image/png", Data: []byte("png")}),
			{Role: provider.RoleAssistant, ToolCalls: []provider.ToolCall{{ID: "web_search:0", Name: "gone", Arguments: `{"cut`}}},
			{Role: provider.RoleTool, ToolCallID: "web_search:0"},
			{Role: provider.RoleAssistant, Reasoning: "Hm.", ReasoningDetails: json.RawMessage(`[{"type":"reasoning.text"}]`)}, provider.User("More."),
		}
		for flags := range 16 {
			request := &provider.Request{Messages: foreignThread, WebSearch: flags&1 != 0, NoToolCalls: flags&2 != 0}
			if flags&4 != 0 {
				request.Tools = []provider.Tool{readTool}
			}
			if flags&8 != 0 {
				request.JSON = &provider.JSONFormat{Schema: json.RawMessage(`{"type":"object"}`)}
			}
			if _, err := streamRequest(t, client, request); err != nil {
				t.Fatalf("%+v: %v", request, err)
			}
			var sent struct {
				Messages, Tools json.RawMessage
				Format          json.RawMessage `json:"response_format"`
				Choice          string          `json:"tool_choice"`
			}
			exchanges := simulator.Exchanges()
			if err := json.Unmarshal(exchanges[len(exchanges)-1].Body, &sent); err != nil {
				t.Fatal(err)
			}
			if flags == 0 {
				first = string(sent.Messages)
			}
			callable := sent.Tools != nil && sent.Choice != "none"
			if string(sent.Messages) != first || callable && (request.NoToolCalls || sent.Format != nil) || !callable && request.Tools != nil && !request.NoToolCalls {
				t.Errorf("%+v was sent as %s", request, sent)
			}
		}
	})
}

func TestCatalogsAreConsistent(t *testing.T) {
	runForVendors(t, hostedVendors, func(t *testing.T, vendor providertest.Vendor) {
		simulator := providertest.NewSimulator(t, vendor)
		client := newAdapter(vendor, simulator)
		models := provider.Catalog(client)
		if len(simulator.Exchanges()) > 0 {
			t.Error("the catalog used the network")
		}
		strengths := map[provider.Strength]bool{}
		for _, m := range models {
			successor, found := provider.FindModel(models, m.Successor)
			if m.Retired && (!found || successor.Retired || m.Strengths != nil) || !m.Retired && (m.Price == nil || m.Window == 0) {
				t.Errorf("%+v is incomplete", m)
			}
			if vendor == providertest.OpenRouter && m.Vendor == "" {
				t.Errorf("%s has no vendor", m.ID)
			}
			for _, strength := range m.Strengths {
				strengths[strength] = true
				request := newRequest()
				request.Model = strings.ToUpper(m.ID)
				if _, err := streamRequest(t, client, request); err != nil {
					t.Error(err)
				}
			}
		}
		request := newRequest()
		request.Model = "Some/Id:free"
		if _, err := streamRequest(t, client, request); len(strengths) != 4 || !errors.Is(err, provider.ErrUnknownModel) || simulator.Requests()[len(simulator.Requests())-1].Model != request.Model {
			t.Errorf("actual the strengths %v, and %v for an unknown id", strengths, err)
		}
	})
}

func TestNothingIsSentWithoutAKey(t *testing.T) {
	runForVendors(t, hostedVendors, func(t *testing.T, vendor providertest.Vendor) {
		simulator := providertest.NewSimulator(t, vendor, providertest.WithKey(""))
		_, err := provider.Complete(t.Context(), newAdapter(vendor, simulator), newRequest())
		if !errors.Is(err, provider.ErrAuth) || len(simulator.Exchanges()) > 0 {
			t.Errorf("actual %v after %d requests", err, len(simulator.Exchanges()))
		}
	})
}

func TestUnknownEffortIsRejected(t *testing.T) {
	runForVendors(t, allVendors, func(t *testing.T, vendor providertest.Vendor) {
		simulator, request := providertest.NewSimulator(t, vendor), newRequest()
		request.Effort = "hihg"
		_, err := provider.Complete(t.Context(), newAdapter(vendor, simulator), request)
		if !errors.Is(err, provider.ErrBadRequest) || !strings.Contains(err.Error(), "minimal low medium high max") || len(simulator.Requests()) > 0 {
			t.Errorf("actual %v after %d requests", err, len(simulator.Requests()))
		}
	})
}

package protocols

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/anthropic"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/deepseek"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/gemini"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openai"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var nativeVendors = []providertest.Vendor{providertest.Anthropic, providertest.OpenAI, providertest.Azure, providertest.XAI, providertest.Gemini}

func newAdapter(vendor providertest.Vendor, baseURL, key string, options ...transport.Option) provider.Provider {
	options = append(options, transport.WithBaseURL(baseURL), transport.WithTimeouts(transport.Timeouts{Backoff: time.Millisecond}))
	switch vendor {
	case providertest.Anthropic:
		return anthropic.New(key, options...)
	case providertest.OpenAI:
		return openai.New(key, options...)
	case providertest.Azure:
		deployments := []transport.CatalogEntry{{ID: "production", Provider: "azure", Deployment: "gpt-6-luna"}}
		return openai.NewAzure(baseURL, key, append(options, transport.WithCatalog(deployments))...)
	case providertest.XAI:
		return openai.NewXAI(key, options...)
	case providertest.Gemini:
		return gemini.New(key, options...)
	default:
		return deepseek.New(key, options...)
	}
}

func startAdapter(t *testing.T, vendor providertest.Vendor, script providertest.Script, options ...transport.Option) (provider.Provider, *providertest.Simulator) {
	simulator := providertest.NewSimulator(t, vendor, providertest.WithScript(script))
	return newAdapter(vendor, simulator.URL, simulator.Key, options...), simulator
}

func runForVendors(t *testing.T, test func(*testing.T, providertest.Vendor), vendors ...providertest.Vendor) {
	for _, vendor := range vendors {
		t.Run(string(vendor), func(t *testing.T) { test(t, vendor) })
	}
}

func completeRequest(t *testing.T, adapter provider.Provider, request provider.Request) *provider.Response {
	t.Helper()
	if request.Messages == nil {
		request.Messages = []provider.Message{provider.User("Why?")}
	}
	response, err := provider.Complete(t.Context(), adapter, &request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func assertEqual[T any](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("%s: actual %+v, expected %+v", description, actual, expected)
	}
}

func hasNote(response *provider.Response, phrase string) bool {
	return strings.Contains(strings.Join(response.Notes, "\n"), phrase)
}

func TestContract(t *testing.T) {
	runForVendors(t, func(t *testing.T, vendor providertest.Vendor) {
		providertest.Run(t, func(t *testing.T, script providertest.Script) provider.Provider {
			adapter, _ := startAdapter(t, vendor, script)
			return adapter
		})
	}, append(nativeVendors, providertest.DeepSeek)...)
}

func TestEveryFieldIsSentOrNotedWithoutARejection(t *testing.T) {
	runForVendors(t, func(t *testing.T, vendor providertest.Vendor) {
		adapter, simulator := startAdapter(t, vendor, providertest.Say("{}"), transport.WithHeader("X-Client", "a"))
		image := provider.Image{MIME: "image/png", Data: []byte("\x89PNG")}
		for _, effort := range []provider.Effort{"", provider.EffortMinimal, provider.EffortMedium, provider.EffortMax} {
			response := completeRequest(t, adapter, provider.Request{
				Messages: []provider.Message{provider.User("What is this?", image)}, Effort: effort, Temperature: new(0.5), TopP: new(0.5), Seed: new(int64(7)),
				Stop: []string{"END"}, JSON: &provider.JSONFormat{}, CacheKey: strings.Repeat("k", 99), Tools: []provider.Tool{{Name: "read"}}, RequiredTool: "read",
				Headers: map[string]string{"X-Request": "b"},
			})
			exchanges := simulator.Exchanges()
			exchange := exchanges[len(exchanges)-1]
			sent := exchange.Request
			for name, isSent := range map[string]bool{"temperature": sent.Temperature != nil, "top_p": sent.TopP != nil, "seed": sent.Seed != nil, "stop": sent.Stop != nil, "JSON": sent.JSON != nil} {
				assertEqual(t, name+" is noted", hasNote(response, name), !isSent)
			}
			assertEqual(t, "images", sent.Messages[0].Images, []provider.Image{image})
			assertEqual(t, "required tool and headers", sent.RequiredTool+exchange.Header.Get("X-Client")+exchange.Header.Get("X-Request"), "readab")
		}
		assertEqual(t, "rejected requests", simulator.Stats().Rejected, 0)
	}, nativeVendors...)
}

func TestOlderModelsGetTheirOwnReasoningFields(t *testing.T) {
	for vendor, modelID := range map[providertest.Vendor]string{providertest.Anthropic: "claude-haiku-4-5", providertest.OpenAI: "gpt-4.1", providertest.Gemini: "gemini-2.5-flash"} {
		adapter, simulator := startAdapter(t, vendor, providertest.Say("{}"))
		completeRequest(t, adapter, provider.Request{Model: modelID, Effort: provider.EffortHigh, Temperature: new(0.2), Tools: []provider.Tool{{Name: "read"}}, JSON: &provider.JSONFormat{}, WebSearch: true})
		assertEqual(t, modelID+": rejected requests", simulator.Stats().Rejected, 0)
	}
}

func TestExtraBodyReplacesAStandardField(t *testing.T) {
	adapter, simulator := startAdapter(t, providertest.Anthropic, nil, anthropic.WithExtraBody(map[string]any{"max_tokens": 5}), anthropic.WithHeader("Anthropic-Beta", "other"))
	completeRequest(t, adapter, provider.Request{ExtraBody: map[string]any{"top_k": 3}})
	exchange := simulator.Exchanges()[0]
	assertEqual(t, "max_tokens", exchange.Request.MaxTokens, 5)
	assertEqual(t, "top_k", strings.Contains(string(exchange.Body), `"top_k":3`), true)
	assertEqual(t, "beta header", exchange.Header.Get("Anthropic-Beta"), "other,thinking-binding-controls-2026-08-01")
}

func TestSchemasOfGoTypesAreAccepted(t *testing.T) {
	type result struct {
		Zebra uint8   `json:"zebra"`
		Apple *string `json:"apple,omitempty"`
	}
	tool, err := provider.NewTool("store", "Stores a value.", func(context.Context, struct{ Value any }) (string, error) { return "", nil })
	if err != nil {
		t.Fatal(err)
	}
	runForVendors(t, func(t *testing.T, vendor providertest.Vendor) {
		adapter, simulator := startAdapter(t, vendor, providertest.Say(`{"zebra":3}`))
		value, _, err := provider.CompleteObject[result](t.Context(), adapter, &provider.Request{Messages: []provider.Message{provider.User("Count.")}, Tools: []provider.Tool{tool}})
		if err != nil || value.Zebra != 3 || simulator.Stats().Rejected > 0 {
			t.Fatalf("actual %+v, %v, %+v", value, err, simulator.Stats())
		}
		sent := simulator.Requests()[0]
		schema := string(sent.JSON.Schema)
		assertEqual(t, "property order is preserved in "+schema, strings.Index(schema, "zebra") < strings.Index(schema, "apple"), true)
		assertEqual(t, "the tool has a schema without a type", strings.Contains(string(sent.Tools[0].Parameters), "true"), false)
	}, nativeVendors...)
}

func TestCostHasCacheWritesAndTiers(t *testing.T) {
	for _, testCase := range []struct {
		vendor      providertest.Vendor
		model       string
		usage       provider.Usage
		expectedUSD float64
	}{
		{providertest.Anthropic, "haiku", provider.Usage{InputTokens: 100_000, CachedTokens: 50_000, CacheWriteTokens: 40_000, OutputTokens: 1000}, 0.001 + 0.0005 + 0.005 + 0.0005},
		{providertest.Anthropic, "haiku", provider.Usage{InputTokens: 200_000, OutputTokens: 1000}, 0.1 + 0.0025},
		{providertest.OpenAI, "sol", provider.Usage{InputTokens: 300_000, CacheWriteTokens: 100_000, OutputTokens: 1000, ReasoningTokens: 10}, 0.8 + 0.5 + 0.015},
		{providertest.Gemini, "pro", provider.Usage{InputTokens: 250_000, OutputTokens: 1000, ReasoningTokens: 900}, 1 + 0.018},
		{providertest.XAI, "grok", provider.Usage{InputTokens: 10, OutputTokens: 10, CostUSD: 0.25}, 0.25},
	} {
		adapter, _ := startAdapter(t, testCase.vendor, providertest.Replies(providertest.Reply{Text: "ok", Usage: testCase.usage}))
		actual := completeRequest(t, adapter, provider.Request{Model: testCase.model}).Usage
		assertEqual(t, fmt.Sprint(testCase.model, " cost ", actual.CostUSD), math.Abs(actual.CostUSD-testCase.expectedUSD) < 1e-9, true)
		actual.CostUSD = testCase.usage.CostUSD
		assertEqual(t, testCase.model+" tokens", actual, testCase.usage)
	}
}

func TestSearchAppliesDomainListsOrIsNotSent(t *testing.T) {
	for _, testCase := range []struct {
		allowed, blocked    []string
		searchingVendors    string
		expectedSourceCount int
	}{
		{nil, nil, "anthropic openai azure xai gemini", 1},
		{[]string{"example.com", "a.test"}, []string{"a.test"}, "anthropic openai azure xai", 1},
		{[]string{"a.test"}, nil, "anthropic openai azure xai", 0},
		{nil, []string{"example.com"}, "anthropic xai", 0},
		{[]string{"example.com"}, []string{"ads.example.com"}, "", 0},
		{[]string{"a.test"}, []string{"a.test"}, "", 0},
	} {
		for _, vendor := range nativeVendors {
			adapter, simulator := startAdapter(t, vendor, nil, transport.WithSearchSettings(transport.SearchSettings{AllowedDomains: testCase.allowed, BlockedDomains: testCase.blocked}))
			response := completeRequest(t, adapter, provider.Request{WebSearch: true})
			description, expectsSearch := fmt.Sprint(vendor, testCase), strings.Contains(testCase.searchingVendors, string(vendor))
			assertEqual(t, description, []bool{len(simulator.Searches()) == 1, response.Searches == 1, response.Model.Search, len(response.Notes) == 0}, slices.Repeat([]bool{expectsSearch}, 4))
			if expectsSearch {
				assertEqual(t, description+" sources", len(response.Sources), testCase.expectedSourceCount)
			}
			completeRequest(t, adapter, provider.Request{Messages: []provider.Message{provider.User("Why?"), response.Message, provider.User("And?")}})
			assertEqual(t, description+" rejected requests", simulator.Stats().Rejected, 0)
		}
	}
}

func TestOpaqueStateIsSentOnlyToItsOrigin(t *testing.T) {
	script := providertest.Replies(providertest.Reply{Text: "secret", Reasoning: "Thinking."})
	for _, origin := range nativeVendors {
		producer, _ := startAdapter(t, origin, script)
		message := completeRequest(t, producer, provider.Request{}).Message
		edited := message
		edited.Text = "[key]"
		for _, target := range nativeVendors {
			adapter, simulator := startAdapter(t, target, nil)
			completeRequest(t, adapter, provider.Request{Messages: []provider.Message{provider.User("a"), message, provider.User("b"), edited, provider.User("c")}})
			sent := simulator.Requests()[0].Messages
			description := fmt.Sprint(origin, " to ", target)
			assertEqual(t, description, sent[1].Reasoning != "" || sent[1].ReasoningDetails != nil, origin == target)
			assertEqual(t, description+" texts", sent[1].Text+sent[3].Text, "secret[key]")
			assertEqual(t, description+" rejected requests", simulator.Stats().Rejected, 0)
		}
	}
}

func TestRejectedStateIsDroppedWithANote(t *testing.T) {
	runForVendors(t, func(t *testing.T, vendor providertest.Vendor) {
		adapter, _ := startAdapter(t, vendor, providertest.Replies(providertest.Reply{Text: "ok", Reasoning: "Thinking."}))
		message := completeRequest(t, adapter, provider.Request{}).Message
		message.ReasoningDetails = regexp.MustCompile(`[0-9a-f]{32}`).ReplaceAll(message.ReasoningDetails, []byte("AAAA"))
		response := completeRequest(t, adapter, provider.Request{Messages: []provider.Message{provider.User("a"), message, provider.User("b")}})
		assertEqual(t, "note", hasNote(response, "rejected the earlier reasoning"), true)
	}, nativeVendors...)
}

func TestForeignCallIDsAndArgumentsAreAccepted(t *testing.T) {
	messages := []provider.Message{provider.User("Read.")}
	for _, id := range []string{"functions.read:0", "same", "same", "", strings.Repeat("x", 65)} {
		messages = append(messages, provider.Message{Role: provider.RoleAssistant, ToolCalls: []provider.ToolCall{{ID: id, Name: "read", Arguments: `{"cut`}}}, provider.ToolMessage(id, ""))
	}
	runForVendors(t, func(t *testing.T, vendor providertest.Vendor) {
		adapter, simulator := startAdapter(t, vendor, nil)
		completeRequest(t, adapter, provider.Request{Messages: messages})
		assertEqual(t, "rejected requests", simulator.Stats().Rejected, 0)
	}, nativeVendors...)
}

func TestPausedResponseIsContinued(t *testing.T) {
	for vendor, testCase := range map[providertest.Vendor]struct{ format, pauseReason, endReason, expectedInSecondRequest string }{
		providertest.Anthropic: {`{"content":[{"type":"text","text":"half"}],"stop_reason":%q,"usage":{"input_tokens":5,"output_tokens":1}}`, "pause_turn", "end_turn", `"text":"half"`},
		providertest.Gemini: {
			`{"candidates":[{"content":{"parts":[{"text":"half"}]},"finishReason":%q,"continuationToken":"AAAA"}],"usageMetadata":{"promptTokenCount":5}}`,
			"CONTINUATION", "STOP", `"continuationToken":"AAAA"`,
		},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			reason := testCase.pauseReason
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), testCase.expectedInSecondRequest) {
				reason = testCase.endReason
			}
			fmt.Fprintf(w, testCase.format, reason)
		}))
		response := completeRequest(t, newAdapter(vendor, server.URL, "key"), provider.Request{})
		server.Close()
		assertEqual(t, string(vendor), fmt.Sprint(response.Text, response.Usage.InputTokens, response.Truncated), "halfhalf10 false")
	}
}

package openrouter_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openrouter"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

var testMessages = []provider.Message{provider.User("Why?")}

func TestRequestAndCost(t *testing.T) {
	simulator := providertest.NewSimulator(t, providertest.OpenRouter)
	simulator.SetScript(providertest.Replies(providertest.Reply{Text: "ok", Usage: provider.Usage{InputTokens: 1, CostUSD: 0.25}}))
	client := openrouter.New(simulator.Key, openaicompat.WithBaseURL(simulator.URL), openrouter.WithApp("https://app.example", "My\r\nApp"))
	response, err := provider.Complete(t.Context(), client, &provider.Request{
		Model: "~moonshotai/kimi-pro-latest", Messages: testMessages, Temperature: new(0.5), CacheKey: "thread", JSON: &provider.JSONFormat{},
	})
	if err != nil || response.Usage.CostUSD != 0.25 || response.Usage.Unpriced || response.Model.Vendor != "kimi" || response.ServedBy != "moonshotai/kimi-k3.1-pro" {
		t.Fatalf("actual %+v, %v", response, err)
	}
	sent := simulator.Exchanges()[0]
	if sent.Header.Get("HTTP-Referer") != "https://app.example" || sent.Header.Get("X-OpenRouter-Title") != "My App" || sent.Request.Temperature != nil {
		t.Errorf("sent %v and %s", sent.Header, sent.Body)
	}
	for _, field := range []string{`"reasoning":{"effort":"low"}`, `"session_id":"thread"`, `"require_parameters":true`, `{"enabled":false,"id":"context-compression"}`} {
		if !bytes.Contains(sent.Body, []byte(field)) {
			t.Errorf("%s does not contain %s", sent.Body, field)
		}
	}
}

func TestBlockedDomainsOverrideAllowedDomains(t *testing.T) {
	for blocked, expected := range map[string]string{
		"other.example": `"allowed_domains":["a.example","b.example"]}`,
		"old.a.example": `"allowed_domains":["b.example"]}`,
		"example":       "",
	} {
		simulator := providertest.NewSimulator(t, providertest.OpenRouter)
		client := openrouter.New(simulator.Key, openaicompat.WithBaseURL(simulator.URL),
			openaicompat.WithSearchSettings(openaicompat.SearchSettings{AllowedDomains: []string{"a.example", "b.example"}, BlockedDomains: []string{blocked}}))
		_, err := provider.Complete(t.Context(), client, &provider.Request{Messages: testMessages, WebSearch: true})
		if sent := simulator.Exchanges()[0]; err != nil || !bytes.Contains(sent.Body, []byte(expected)) || sent.Request.WebSearch != (expected != "") {
			t.Errorf("blocking %s: actual %v for %s", blocked, err, sent.Body)
		}
	}
}

func TestListedModels(t *testing.T) {
	simulator := providertest.NewSimulator(t, providertest.OpenRouter, providertest.WithModels(
		provider.Model{ID: "z-ai/new:free", Window: 8192, MaxOutput: 100, NoTools: true, Price: &provider.Price{Input: 1, Output: 2}}))
	models, err := openrouter.New(simulator.Key, openaicompat.WithBaseURL(simulator.URL)).Models(t.Context())
	m, _ := provider.FindModel(models, "z-ai/new:free")
	if err != nil || m.Vendor != "glm" || m.Window != 8192 || m.MaxOutput != 100 || m.Images || !m.NoTools || m.Search || math.Abs(m.Price.Output-2) > 1e-9 {
		t.Errorf("actual %+v, %v", m, err)
	}
}

func TestErrorClassification(t *testing.T) {
	for _, testCase := range []struct {
		status           int
		message, trigger string // the server rejects a request body that contains trigger
		expected         error
		attempts         int
	}{
		{404, "No endpoints found that can handle the requested parameters.", "require_parameters", nil, 2},
		{404, "No endpoints found that support tool use.", `"tools"`, nil, 2},
		{404, "No endpoints found that support image input", "", provider.ErrBadRequest, 1},
		{404, "No endpoints found for a/b.", "", provider.ErrUnknownModel, 1},
		{403, "Your input was flagged by moderation", "", provider.ErrFiltered, 1},
		{403, "Key limit exceeded", "", provider.ErrBilling, 1},
		{429, "Rate limit exceeded: free-models-per-day", "", provider.ErrRateLimit, 1},
	} {
		attempts := 0
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			attempts++
			if body, _ := io.ReadAll(r.Body); !bytes.Contains(body, []byte(testCase.trigger)) {
				fmt.Fprint(w, `{"choices":[{"message":{"content":"ok"}}]}`)
				return
			}
			w.WriteHeader(testCase.status)
			fmt.Fprintf(w, `{"error":{"code":%d,"message":%q}}`, testCase.status, testCase.message)
		}))
		client := openrouter.New("a-key", openaicompat.WithBaseURL(server.URL))
		response, err := provider.Complete(t.Context(), client, &provider.Request{Messages: testMessages, Tools: []provider.Tool{{Name: "read"}}})
		server.Close()
		if !errors.Is(err, testCase.expected) || attempts != testCase.attempts || err == nil && len(response.Notes) != 1 {
			t.Errorf("%+v: actual %+v, %v after %d attempts", testCase, response, err, attempts)
		}
	}
}

package kimi_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/kimi"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

var testMessages = []provider.Message{provider.User("Why?")}

func TestRequestFields(t *testing.T) {
	simulator := providertest.NewSimulator(t, providertest.Kimi)
	client := kimi.New(simulator.Key, openaicompat.WithBaseURL(simulator.URL))
	for effort, expected := range map[provider.Effort]string{"": "low", "minimal": "low", "medium": "high", "max": "max"} {
		response, err := provider.Complete(t.Context(), client, &provider.Request{
			Messages: testMessages, Effort: effort, Temperature: new(0.2), MaxTokens: 99, CacheKey: "thread",
			JSON: &provider.JSONFormat{Schema: json.RawMessage(`{"type":"object"}`)},
		})
		if err != nil || response.Model.ID != "kimi-k3.2-flash" || !strings.Contains(fmt.Sprint(response.Notes), "temperature") {
			t.Fatalf("actual %+v, %v", response, err)
		}
		body := string(simulator.Exchanges()[len(simulator.Exchanges())-1].Body)
		for _, field := range []string{`"reasoning_effort":"` + expected, `"max_completion_tokens":99`, `"prompt_cache_key":"thread"`, `"include_usage":true`, `"type":"json_schema"`} {
			if !strings.Contains(body, field) || strings.Contains(body, `"max_tokens"`) {
				t.Errorf("%s does not contain %s, or contains max_tokens", body, field)
			}
		}
	}
}

func TestErrorClassification(t *testing.T) {
	simulator := providertest.NewSimulator(t, providertest.Kimi)
	client := kimi.New(simulator.Key, openaicompat.WithBaseURL(simulator.URL), openaicompat.WithTimeouts(openaicompat.Timeouts{MaxRetryAfter: time.Second}))
	for _, testCase := range []struct {
		scriptedErr  provider.Error
		retryAfter   time.Duration
		expectedText string
	}{
		{provider.Error{Kind: provider.ErrAuth}, 0, "region"},
		{provider.Error{Kind: provider.ErrBilling}, 0, "add credit"},
		{provider.Error{Kind: provider.ErrRateLimit, Message: "request reached organization TPD rate limit"}, 0, "tomorrow"},
		{provider.Error{Kind: provider.ErrRateLimit, Message: "reached organization max RPM: 3, please try again after 1 seconds"}, 20 * time.Second, "wait"},
	} {
		simulator.SetScript(providertest.Replies(providertest.Reply{Err: &testCase.scriptedErr}))
		_, err := provider.Complete(t.Context(), client, &provider.Request{Messages: testMessages})
		if actual, ok := errors.AsType[*provider.Error](err); !ok || !errors.Is(actual, testCase.scriptedErr.Kind) || actual.Attempts != 1 || actual.RetryAfter != testCase.retryAfter || !strings.Contains(actual.Message, testCase.expectedText) {
			t.Errorf("%+v: actual %#v", testCase, err)
		}
	}
	svg := []provider.Message{provider.User("", provider.Image{MIME: "image/svg+xml"})}
	if _, err := provider.Complete(t.Context(), client, &provider.Request{Messages: svg}); !errors.Is(err, provider.ErrBadRequest) || simulator.Stats().Rejected > 0 {
		t.Errorf("an SVG: actual %v, and %+v", err, simulator.Stats())
	}
}

func formatToolSpec(name, parameters string) string {
	return fmt.Sprintf(`{"type":"function","function":{"name":%q,"parameters":{"type":"object",%s}}}`, name, parameters)
}

func TestToolSpec(t *testing.T) {
	option, err := kimi.WithToolSpec(formatToolSpec("look_up", `"properties":{"q":{"type":"string"},"lang":{"type":"string"}},"required":["q"]`))
	if err != nil {
		t.Fatal(err)
	}
	simulator := providertest.NewSimulator(t, providertest.Kimi)
	simulator.SetScript(providertest.Replies(providertest.Call("look_up", `{"lang":"en","q":"go \"news\""}`), providertest.Reply{Text: "ok"}))
	response, err := provider.Complete(t.Context(), kimi.New(simulator.Key, openaicompat.WithBaseURL(simulator.URL), option), &provider.Request{Messages: testMessages, WebSearch: true})
	if err != nil || len(response.Sources) != 1 || simulator.Requests()[0].Tools[0].Name != "look_up" || simulator.Searches()[0] != `go "news"` {
		t.Errorf("actual %+v, %v after the searches %q", response, err, simulator.Searches())
	}

	for invalidSpec, expected := range map[string]string{
		`{"type":`: "JSON object",
		`{"type":"builtin_function","function":{"name":"$web_search"}}`:                   "withdrawn",
		`{"type":"function","function":{"name":"a"}}`:                                     "function.parameters",
		formatToolSpec("a b", `"properties":{}`):                                          "function.name",
		formatToolSpec("a", `"properties":{"query":{}}`):                                  "has no type",
		formatToolSpec("a", `"properties":{"a":{"type":"string"},"b":{"type":"string"}}`): "string parameter",
	} {
		if _, err := kimi.WithToolSpec(invalidSpec); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: actual %v, expected %q", invalidSpec, err, expected)
		}
	}
}

func TestOtherSearchEndpoints(t *testing.T) {
	for base, expected := range map[string]string{
		"/v1":        `/v1/tools/search_pro {"text_query":"news","limit":20,"timeout_seconds":8,"sites":["go.dev"]}`,
		"/coding/v1": `/coding/v1/search {"text_query":"news","limit":20,"timeout_seconds":8}`,
	} {
		chatSimulator := providertest.NewHandler(providertest.Kimi, providertest.WithModels(provider.Model{ID: "kimi-k3", Aliases: []string{"k3"}}))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/chat/completions") {
				r.URL.Path = chatSimulator.URL + "/chat/completions"
				chatSimulator.ServeHTTP(w, r)
			} else if body, _ := io.ReadAll(r.Body); r.URL.Path+" "+string(body) == expected {
				fmt.Fprint(w, `{"search_results":[{"url":"https://go.dev/a","chunks":[{"text":"One.","score":1},{"text":"Two."}]}]}`)
			} else {
				t.Errorf("actual %s %s, expected %s", r.URL.Path, body, expected)
			}
		}))
		defer server.Close()
		client := kimi.New(chatSimulator.Key, openaicompat.WithBaseURL(server.URL+base),
			openaicompat.WithSearchSettings(openaicompat.SearchSettings{AllowedDomains: []string{"go.dev"}, QueryTimeout: 8 * time.Second}))
		response, err := provider.Complete(t.Context(), client, &provider.Request{Model: "kimi-k3", Messages: testMessages, WebSearch: true})
		if err != nil || len(response.Sources) != 1 || response.Sources[0].Snippet != "One.\nTwo." || (chatSimulator.Requests()[0].Model == "k3") != (base == "/coding/v1") {
			t.Errorf("%s: actual %+v, %v", base, response, err)
		}
	}
}

package providertest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	. "github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest" //nolint:revive,staticcheck // shortens the test tables
)

var defaultModels = map[Vendor]string{Kimi: "kimi-k3.1-pro", GLM: "glm-5.3-flash", OpenRouter: "z-ai/glm-5.3-flash", Local: "local-model"}

// buildChatBody returns a valid request with fields added or replaced.
func buildChatBody(t testing.TB, vendor Vendor, fields string) string {
	body := map[string]any{"model": defaultModels[vendor], "messages": json.RawMessage(`[{"role":"user","content":"Why?"}]`)}
	if err := json.Unmarshal([]byte("{"+fields+"}"), &body); err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(body)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// sendRequest returns the status, body and Retry-After header of the response as one string.
func sendRequest(ctx context.Context, simulator *Simulator, method, path, body string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, simulator.URL+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+simulator.Key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return fmt.Sprintf("HTTP %d %s Retry-After=%s", response.StatusCode, data, response.Header.Get("Retry-After")), err
}

func sendChat(t *testing.T, simulator *Simulator, body string) string {
	t.Helper()
	actual, err := sendRequest(t.Context(), simulator, http.MethodPost, "/chat/completions", body)
	if err != nil {
		return actual + " aborted"
	}
	return actual
}

// assertSubstrings checks that actual contains each space-separated substring, or does not contain it if it starts with "!".
func assertSubstrings(t *testing.T, description, actual, substrings string) {
	t.Helper()
	for substring := range strings.FieldsSeq(substrings) {
		if substring, absent := strings.CutPrefix(substring, "!"); strings.Contains(actual, substring) == absent {
			t.Errorf("%s: expected %s, actual %.900s", description, substrings, actual)
			return
		}
	}
}

const (
	functionTool   = `{"type":"function","function":{"name":"read","description":"Read.","parameters":{"type":"object"}}}`
	glmSearchTool  = `{"type":"web_search","web_search":{"enable":true,"search_engine":"search-prime","search_result":true}}`
	userMessage    = `{"role":"user","content":"Why?"}`
	toolCallFields = `"role":"assistant","tool_calls":[{"id":"a","function":{"name":"read","arguments":"{}"}}]`
	toolMessage    = `{"role":"tool","tool_call_id":"a","content":"x"}`
)

func formatImageMessage(url string) string {
	return `"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"` + url + `"}}]}]`
}

func TestVendorValidationRules(t *testing.T) {
	const accepted = `"finish_reason":"stop"`
	for vendor, cases := range map[Vendor]map[string]string{
		Kimi: {
			`"temperature":1,"max_tokens":9,"reasoning_effort":"max"`: accepted,
			`"model":"kimi-k2-0905-preview"`:                          `404 "type":"resource_not_found_error"`,
			`"temperature":0.7`:                                       `400 "type":"invalid_request_error" temperature`,
			`"reasoning_effort":"medium"`:                             `400 reasoning_effort`,
			`"thinking":{"type":"enabled"}`:                           `400 thinking`,
			`"tool_choice":{"function":{"name":"read"}}`:              `400 tool_choice`,
			`"tools":[` + functionTool + `,` + functionTool + `]`:     `400 duplicated`,
			`"tools":[` + glmSearchTool + `]`:                         `400 type`,
			`"tools":[{"type":"function","function":{"name":"a","parameters":{"type":"object","properties":{"b":{}}}}}]`:                `400 property`,
			`"messages":[` + userMessage + `,{"role":"assistant","content":""}]`:                                                        `400 empty`,
			`"messages":[{"role":"user","content":[{"type":"text","text":""}]}]`:                                                        `400 empty`,
			`"messages":[{"role":"developer","content":"x"}]`:                                                                           `400 role`,
			`"messages":[` + userMessage + `,{` + toolCallFields + `},` + toolMessage + `]`:                                             `400 reasoning_content`,
			`"messages":[` + userMessage + `,{` + toolCallFields + `,"reasoning_content":" "},` + toolMessage + `]`:                     accepted,
			`"messages":[` + userMessage + `,{` + toolCallFields + `,"reasoning_content":" "},` + userMessage + `,` + toolMessage + `]`: `400 tool_call_ids`,
			`"messages":[` + userMessage + `,` + toolMessage + `]`:                                                                      `400 tool_call_id`,
			formatImageMessage("data:image/gif;base64,AAAA"):                                                                            accepted,
			formatImageMessage("data:image/svg+xml;base64,AAAA"):                                                                        `400 format`,
			formatImageMessage("https://example.com/a.png"):                                                                             `400 base64`,
			`"messages":7`:  `400 valid`,
			`"stream":true`: `[DONE] !usage`,
			`"stream":true,"stream_options":{"include_usage":true}`: `"choices":[] prompt_tokens [DONE]`,
		},
		GLM: {
			`"temperature":0.35,"reasoning_effort":"low","response_format":{"type":"json_object"}`: accepted,
			`"model":"glm-4.5-flash"`:                          `400 "code":"1211" !"type"`,
			`"temperature":1.2`:                                `400 "code":"1210"`,
			`"temperature":0.333`:                              `400 decimals`,
			`"max_completion_tokens":9`:                        `400 max_completion_tokens`,
			`"max_tokens":131073`:                              `400 max_tokens`,
			`"stream_options":{}`:                              `400 stream_options`,
			`"thinking":{"type":"disabled"}`:                   `400 always`,
			`"model":"glm-4.7","thinking":{"type":"disabled"}`: accepted,
			`"model":"glm-4.7","reasoning_effort":"low"`:       `400 reasoning_effort`,
			`"tool_choice":"none"`:                             `400 tool_choice`,
			`"response_format":{"type":"json_schema","json_schema":{"schema":{}}}`:    `400 response_format`,
			`"messages":[{"role":"system","content":"x"}]`:                            `400 user`,
			`"tools":[{"type":"function","function":{"name":"a"}}]`:                   `400 description`,
			formatImageMessage("data:image/gif;base64,AAAA"):                          `400 format`,
			formatImageMessage("iVBORw0KGgo="):                                        accepted,
			formatImageMessage("data:image/png;base64," + strings.Repeat("A", 7<<20)): `400 MB`,
			`"model":"glm-5.3",` + formatImageMessage("data:image/png;base64,AAAA"):   `400 image`,
			`"stream":true`:                                                                    `prompt_tokens !"choices":[] [DONE]`,
			`"tools":[` + glmSearchTool + `]`:                                                  `"web_search":[ "link":"https://example.com/result"`,
			`"tools":[` + glmSearchTool + `,` + functionTool + `]`:                             accepted + ` !link`,
			`"tools":[{"type":"web_search","web_search":{}}]`:                                  accepted + ` !link`,
			`"tools":[{"type":"web_search","web_search":{"enable":true,"search_engine":"e"}}]`: accepted + ` !link`,
		},
		OpenRouter: {
			`"model":"x/y"`:                 `400 "code":400 "error_type":"invalid_request"`,
			`"temperature":2.1`:             `400 temperature`,
			`"reasoning":{"effort":"none"}`: `400 mandatory`,
			`"stream":true`:                 `PROCESSING "cost": [DONE]`,
			`"tools":[{"type":"openrouter:web_search","parameters":{"excluded_domains":["example.com"]}}]`: accepted + ` !url_citation`,
			`"tools":[{"type":"openrouter:web_search","parameters":{"allowed_domains":["go.dev"]}}]`:       accepted + ` !url_citation`,
			`"tools":[{"type":"openrouter:web_search"}]`:                                                   `url_citation "web_search_requests":1`,
		},
		Local: {
			`"temperature":5`: accepted,
			`"model":"other"`: `404`,
			`"messages":[{"role":"user","content":"` + strings.Repeat("word", 200_000) + `"}]`: `400 exceed_context_size_error "n_ctx":128000 "n_prompt_tokens":180003`,
		},
	} {
		simulator, rejectedCount := NewSimulator(t, vendor), 0
		for fields, expected := range cases {
			actual := sendChat(t, simulator, buildChatBody(t, vendor, fields))
			if assertSubstrings(t, fmt.Sprintf("%s with %.200s", vendor, fields), actual, expected); !strings.HasPrefix(actual, "HTTP 200") {
				rejectedCount++
			}
		}
		if stats := simulator.Stats(); stats != (Stats{Requests: len(cases), Rejected: rejectedCount, Peak: 1}) {
			t.Errorf("%s: stats = %+v", vendor, stats)
		}
	}
}

func TestScriptedFaults(t *testing.T) {
	for _, testCase := range []struct {
		vendor   Vendor
		reply    Reply
		expected string
	}{
		{Kimi, Reply{Err: provider.ErrBilling}, `429 exceeded_current_quota_error`},
		{GLM, Reply{Err: provider.ErrBilling}, `429 "code":"1113"`},
		{OpenRouter, Reply{Err: provider.ErrBilling}, `402`},
		{Kimi, Reply{Err: &provider.Error{Kind: provider.ErrRateLimit, RetryAfter: 2 * time.Second}}, `429 Retry-After=2`},
		{Kimi, Reply{Fault: ErrorIn200}, `200 server_unavailable ![DONE]`},
		{GLM, Reply{Text: "Half", Err: provider.ErrFiltered}, `200 Half "finish_reason":"sensitive" !error`},
		{OpenRouter, Reply{Text: "Half", Err: provider.ErrUnavailable}, `200 "finish_reason":"error" "code":502`},
		{Local, Reply{Err: provider.ErrFiltered}, `200 "finish_reason":"content_filter"`},
		{Local, Reply{Text: "Half", Truncated: true}, `200 "finish_reason":"length"`},
		{Local, Reply{Fault: Drop}, `200 aborted`},
		{Local, Reply{Fault: NoFinish}, `200 !aborted !stop ![DONE]`},
		{OpenRouter, Reply{Err: provider.ErrFiltered}, `403 content_policy_violation`},
		{Local, Reply{Fault: Garbage}, `200 <html>`},
		{Kimi, Call("read", `{"a":1}`), `reasoning_content "id":"read_0" "finish_reason":"tool_calls"`},
	} {
		simulator := NewSimulator(t, testCase.vendor, WithScript(Replies(testCase.reply)))
		for _, fields := range []string{`"stream":true`, ``} {
			assertSubstrings(t, fmt.Sprintf("%s, %+v, %s", testCase.vendor, testCase.reply, fields), sendChat(t, simulator, buildChatBody(t, testCase.vendor, fields)), testCase.expected)
		}
	}
}

func TestOtherEndpoints(t *testing.T) {
	for _, testCase := range []struct {
		vendor                       Vendor
		method, path, body, expected string
	}{
		{Kimi, "GET", "/models", "", `"context_length":4096 supports_image_in`},
		{GLM, "GET", "/models", "", `glm-5.3 !4096`},
		{OpenRouter, "GET", "/models", "", `"prompt":"0.000000150000" input_modalities`},
		{Local, "GET", "/models", "", `"n_ctx":4096`},
		{Kimi, "POST", "/tools/search", `{"text_query":"go"}`, `"search_results":[ "url":`},
		{Kimi, "POST", "/tools/search", `{"query":"go"}`, `400`},
		{Kimi, "POST", "/tools/search", `{"text_query":"go","sites":["example.com"]}`, `400`},
		{Kimi, "POST", "/tools/search_pro", `{"text_query":"go","sites":["example.com"]}`, `"chunks":[ "url":`},
		{GLM, "POST", "/web_search", `{"search_query":"go","search_engine":"search-prime"}`, `"search_result":[ "link":`},
		{GLM, "POST", "/web_search", `{"search_query":"go"}`, `400`},
		{GLM, "POST", "/chat/completions", "{\"model\":\"\xe4\xb8\"}", `400 UTF-8`},
		{GLM, "POST", "/v1/chat/completions", `{}`, `404`},
	} {
		simulator := NewSimulator(t, testCase.vendor, WithWindow(4096))
		actual, _ := sendRequest(t.Context(), simulator, testCase.method, testCase.path, testCase.body)
		assertSubstrings(t, string(testCase.vendor)+testCase.path, actual, testCase.expected)
		if found := strings.Contains(actual, "About go"); found != slices.Equal(simulator.Searches(), []string{"go"}) || len(simulator.Exchanges()) != 1 {
			t.Errorf("%s%s: searches %q", testCase.vendor, testCase.path, simulator.Searches())
		}
	}
}

func TestWrongKeyIsRejectedAndRecorded(t *testing.T) {
	for _, vendor := range []Vendor{Kimi, GLM, OpenRouter} {
		simulator, w, body := NewHandler(vendor), httptest.NewRecorder(), buildChatBody(t, vendor, "")
		simulator.ServeHTTP(w, httptest.NewRequest(http.MethodPost, simulator.URL+"/chat/completions", strings.NewReader(body)))
		exchange := simulator.Exchanges()[0]
		if w.Code != http.StatusUnauthorized || !errors.Is(exchange.Rejection, provider.ErrAuth) || string(exchange.Body) != body || simulator.Requests()[0].Messages[0].Text != "Why?" {
			t.Errorf("%s: status %d, exchange %+v", vendor, w.Code, exchange)
		}
	}
}

func TestOnlySharedPrefixIsCached(t *testing.T) {
	simulator, file := NewSimulator(t, Kimi, WithoutRecording()), strings.Repeat("word", 10_000)
	for _, step := range []struct {
		text, effort string
		low, high    int
	}{
		{file, "low", 0, 0},
		{file + " and more", "low", 8800, 9000},
		{file[:20_000] + "edit" + file[20_000:], "low", 4200, 4500},
		{"x" + file, "low", 0, 0},
		{file, "high", 0, 0},
	} {
		actual := sendChat(t, simulator, buildChatBody(t, Kimi, fmt.Sprintf(`"reasoning_effort":%q,"messages":[{"role":"user","content":%q}]`, step.effort, step.text)))
		_, count, _ := strings.Cut(actual, `"cached_tokens":`)
		var cached int
		if _, err := fmt.Sscanf(count, "%d", &cached); err != nil || cached < step.low || cached > step.high {
			t.Errorf("%d tokens cached, expected %d to %d; %v", cached, step.low, step.high, err)
		}
	}
	if len(simulator.Exchanges()) > 0 {
		t.Error("requests were recorded")
	}
}

func TestConcurrencyAndCancellation(t *testing.T) {
	received, disconnected := make(chan struct{}), make(chan struct{})
	simulator := NewSimulator(t, GLM, WithConcurrency(1), WithScript(func(*provider.Request) Reply {
		close(received)
		return Reply{Fault: Hang, OnCancel: func() { close(disconnected) }}
	}))
	ctx, cancel := context.WithCancel(t.Context())
	body := buildChatBody(t, GLM, "")
	go func() { _, _ = sendRequest(ctx, simulator, http.MethodPost, "/chat/completions", body) }()
	<-received
	assertSubstrings(t, "a second request", sendChat(t, simulator, body), `429 "code":"1302"`)
	cancel()
	<-disconnected
	simulator.SetScript(nil)
	for range 50 {
		assertSubstrings(t, "one request after another", sendChat(t, simulator, body), `"content":"ok"`)
	}
	if stats := simulator.Stats(); stats != (Stats{Requests: 52, Rejected: 1, Peak: 1, Cancelled: 1}) {
		t.Errorf("stats = %+v", stats)
	}
}

func FuzzRequestBody(f *testing.F) {
	f.Add(buildChatBody(f, Kimi, `"tools":[`+functionTool+`],"tool_choice":{"a":[]},`+formatImageMessage("data:image/png;base64,AAAA")))
	f.Add(buildChatBody(f, GLM, `"tools":[`+glmSearchTool+`],"stream":true`))
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, body string) {
		for vendor := range defaultModels {
			simulator, w := NewHandler(vendor, WithKey("")), httptest.NewRecorder()
			simulator.ServeHTTP(w, httptest.NewRequest(http.MethodPost, simulator.URL+"/chat/completions", strings.NewReader(body)))
			if w.Body.Len() == 0 || w.Code == http.StatusOK && !json.Valid([]byte(body)) {
				t.Errorf("%s: status %d with %q", vendor, w.Code, w.Body)
			}
		}
	})
}

func BenchmarkSimulator(b *testing.B) {
	const line = "if err := run(ctx, args[1:]); err != nil {\n\treturn fmt.Errorf(\"run: %w\", err)\n}\n"
	for name, text := range map[string]string{"small": line, "2MB": strings.Repeat(line, 2<<20/len(line))} {
		simulator, body := NewHandler(Kimi, WithKey(""), WithoutRecording()), buildChatBody(b, Kimi, fmt.Sprintf(`"stream":true,"stream_options":{"include_usage":true},"messages":[{"role":"user","content":%q}]`, text))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				simulator.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, simulator.URL+"/chat/completions", strings.NewReader(body)))
			}
		})
	}
}

package custom_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/custom"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

// routes maps a path, or a path, a space and a substring of the request body, to a response
// body. The status is 400 if the response body contains "error".
type routes map[string]string

func (routes routes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	responseBody, found := routes[r.URL.Path]
	for route, routeResponse := range routes {
		if text, ok := strings.CutPrefix(route, r.URL.Path+" "); ok && strings.Contains(string(body), text) {
			responseBody, found = routeResponse, true
		}
	}
	if !found {
		http.NotFound(w, r)
		return
	}
	if strings.Contains(responseBody, `"error"`) {
		w.WriteHeader(http.StatusBadRequest)
	}
	fmt.Fprint(w, responseBody)
}

func startServer(t *testing.T, r routes) string {
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

const chatPath = "/v1/chat/completions"

func formatResponse(promptTokens int) string {
	return fmt.Sprintf(`{"choices":[{"message":{"content":"ok"}}],"usage":{"prompt_tokens":%d,"completion_tokens":1}}`, promptTokens)
}

func newRequest(text string) *provider.Request {
	return &provider.Request{Messages: []provider.Message{provider.User(text)}}
}

func TestDiscovery(t *testing.T) {
	for name, testCase := range map[string]struct {
		routes                 routes
		defaultModel, expected string
	}{
		"llama.cpp, under any name": {routes{
			"/v1/models": `{"data":[{"id":"a.gguf","meta":null}]}`,
			"/props":     `{"default_generation_settings":{"n_ctx":4096},"modalities":{"vision":false}}`,
		}, "llama3.2", "llama3.2 4096 true; a.gguf 4096 false; "},
		"vLLM": {routes{"/v1/models": `{"data":[{"id":"x/nomic-embed"},{"id":"a","max_model_len":8192},{"id":"b","max_model_len":9}]}`}, "B", "b 9 true; a 8192 true; "},
		"LM Studio": {routes{
			"/v1/models": `{"data":[{"id":"bge"},{"id":"idle"},{"id":"busy"}]}`,
			"/api/v1/models": `{"models":[{"key":"bge","type":"embedding"},{"key":"idle","max_context_length":99},
				{"key":"busy","capabilities":{"vision":true},"loaded_instances":[{"id":"busy","config":{"context_length":2048}}]}]}`,
		}, "", "busy 2048 true; idle 0 false; "},
		"Ollama": {routes{
			"/v1/models":       `{"data":[{"id":"bge:latest"},{"id":"set:8b"},{"id":"idle:1b"},{"id":"busy:latest"}]}`,
			"/api/ps":          `{"models":[{"name":"busy:latest","context_length":4096}]}`,
			"/api/show":        `{"capabilities":["completion"],"model_info":{"general.architecture":"x","x.context_length":32768}}`,
			"/api/show bge":    `{"capabilities":["embedding"]}`,
			"/api/show set:8b": `{"capabilities":["completion","vision"],"parameters":"stop  \"a\"\nnum_ctx     16384"}`,
		}, "busy", "busy:latest 4096 false; set:8b 16384 true; idle:1b 32768 false; "},
	} {
		client := custom.New(startServer(t, testCase.routes), custom.WithName("Box"), custom.WithDefaultModel(testCase.defaultModel))
		models, err := client.Models(t.Context())
		actual := ""
		for i, m := range models {
			actual += fmt.Sprintf("%s %d %t; ", m.ID, m.Window, m.Images)
			if m.Provider != "box" || !m.Local || m.Search || *m.Price != (provider.Price{}) || slices.Contains(m.Strengths, provider.Fast) != (i == 0) {
				t.Errorf("%s: actual %+v", name, m)
			}
		}
		if hasCatalog := len(provider.Catalog(client)) > 0; err != nil || actual != testCase.expected || hasCatalog {
			t.Errorf("%s: actual %q, %v, expected %q", name, actual, err, testCase.expected)
		}
	}
}

// inMemoryTransport serves every host, without a socket.
type inMemoryTransport struct{ routes }

func (client inMemoryTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	client.ServeHTTP(w, httptest.NewRequest(r.Method, r.URL.Path, nil))
	return w.Result(), nil
}

func TestRejectedParametersAreDropped(t *testing.T) {
	for _, testCase := range []struct {
		trigger, errorMessage, note string
		request                     provider.Request
	}{
		{`"stream":true`, "Streaming is not supported", "stream", provider.Request{}},
		{`"stream_options"`, "Unknown field stream_options", "", provider.Request{}},
		{`"tools"`, `\"auto\" tool choice requires --enable-auto-tool-choice`, "tools", provider.Request{Tools: []provider.Tool{{Name: "a"}}}},
		{`"json_schema"`, "json_schema is not supported", "schema", provider.Request{JSON: &provider.JSONFormat{Schema: []byte(`{}`)}}},
		{`"response_format"`, "response_format is not supported", "JSON mode", provider.Request{JSON: &provider.JSONFormat{Schema: []byte(`{}`)}}},
		{`"json_object"`, "'response_format.type' must be 'json_schema' or 'text'", "", provider.Request{JSON: &provider.JSONFormat{}}},
		{`"reasoning_effort"`, "a does not support thinking", "effort", provider.Request{Effort: provider.EffortHigh}},
		{`"reasoning_content"`, "property reasoning_content is unsupported", "", provider.Request{}},
		{`"temperature"`, "temperature is fixed", "temperature", provider.Request{Temperature: new(0.1)}},
		{`"max_tokens"`, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", "default limit", provider.Request{}},
		{`_tokens"`, "max_completion_tokens must be at most 8192", "default limit", provider.Request{}},
		{`"max_tokens"`, "use max_completion_tokens instead", "", provider.Request{}},
		{`"max_tokens"`, "This model's maximum context length is 100 tokens. However, you requested 90 output tokens and your prompt contains at least 11 input tokens", "remainder", provider.Request{}},
	} {
		testCase.request.Model, testCase.request.Messages = "a", []provider.Message{{Role: provider.RoleAssistant, Text: "Hi.", Reasoning: "Hm."}, provider.User("Why?")}
		url := startServer(t, routes{chatPath: formatResponse(9), chatPath + " " + testCase.trigger: `{"error":"` + testCase.errorMessage + `"}`})
		response, err := provider.Complete(t.Context(), custom.New(url), &testCase.request)
		if err != nil || !strings.Contains(fmt.Sprint(response.Notes), testCase.note) || (testCase.note == "") != (response.Notes == nil) {
			t.Errorf("%s: actual %+v, %v", testCase.errorMessage, response, err)
		}
	}
}

func TestRejectedToolMessagesAreSentAsText(t *testing.T) {
	url := startServer(t, routes{chatPath + ` Tool result:\n\nfound`: formatResponse(9), chatPath + ` "tool_call`: `{"error":"tool messages are not supported"}`})
	response, err := provider.Complete(t.Context(), custom.New(url), &provider.Request{Model: "a", Messages: []provider.Message{
		provider.User("Look."), {Role: provider.RoleAssistant, ToolCalls: []provider.ToolCall{{ID: "1", Name: "search", Arguments: "{}"}}},
		{Role: provider.RoleTool, ToolCallID: "1", Text: "found"}, provider.User("Why?"),
	}})
	if err != nil || !strings.Contains(fmt.Sprint(response.Notes), "plain text") {
		t.Errorf("actual %+v, %v", response, err)
	}
}

func TestMissingV1IsReported(t *testing.T) {
	url := strings.TrimSuffix(providertest.NewSimulator(t, providertest.Local).URL, "/v1")
	for _, model := range []string{"", "local-model"} {
		_, err := provider.Complete(t.Context(), custom.New(url, custom.WithDefaultModel(model)), newRequest("Why?"))
		if err == nil || !strings.Contains(err.Error(), "ends in /v1") {
			t.Errorf("actual %v", err)
		}
	}
}

func TestOllamaTrainedWindowIsOnlyAnUpperBound(t *testing.T) {
	url := startServer(t, routes{
		"/v1/models": `{"data":[{"id":"a"}]}`,
		"/api/ps":    `{"models":[{"name":"same-weights","context_length":4096},{"name":"other","context_length":99999}]}`,
		"/api/show":  `{"model_info":{"general.architecture":"x","x.context_length":131072}}`,
		"/api/chat":  `{"error":"the input length exceeds the context length"}`,
		chatPath:     formatResponse(4096),
	})
	if _, err := provider.Complete(t.Context(), custom.New(url), newRequest(strings.Repeat("a", 5000))); !errors.Is(err, provider.ErrOverflow) {
		t.Errorf("actual %v", err)
	}
}

func TestTruncatedPromptIsOverflow(t *testing.T) {
	const overflowResponse = `{"error":"the input length exceeds the context length"}`
	for name, testCase := range map[string]struct {
		bytes, reportedTokens int
		probeResponse         string // the response of /api/chat; empty if that route is absent
		isTruncated           bool
	}{
		"rejected by the probe":             {5000, 3000, overflowResponse, true},
		"no tokens left for output":         {5000, 4090, `{"prompt_eval_count":4090}`, true},
		"long tokens, most of it cached":    {30000, 7, `{"prompt_eval_count":7}`, false},
		"too short to need a probe":         {100, 30, overflowResponse, false},
		"no probe, truncated to the window": {5000, 4096, "", true},
		"no probe, messages dropped":        {30000, 2000, "", true},
		"no probe, most of it cached":       {12000, 7, "", false},
	} {
		r := routes{"/v1/models": `{"data":[{"id":"a"}]}`, "/api/ps": `{"models":[{"name":"a","context_length":4096}]}`, chatPath: formatResponse(testCase.reportedTokens)}
		if testCase.probeResponse != "" {
			r[`/api/chat "truncate":false`] = testCase.probeResponse
		}
		_, err := provider.Complete(t.Context(), custom.New(startServer(t, r)), newRequest(strings.Repeat("a", testCase.bytes)))
		providerErr, _ := errors.AsType[*provider.Error](err)
		if (err != nil) != testCase.isTruncated || testCase.isTruncated && (!errors.Is(err, provider.ErrOverflow) || providerErr.Window != 4096) {
			t.Errorf("%s: actual %#v", name, err)
		}
	}
}

func TestTruncationIsDetectedWithUnknownWindow(t *testing.T) {
	for name, r := range map[string]routes{
		"no list":  {},
		"only ids": {"/v1/models": `{"data":[{"id":"a"}]}`},
		"a trained window": {
			"/v1/models": `{"data":[{"id":"a"}]}`, "/api/ps": `{"models":[]}`, "/api/chat": `{}`,
			"/api/show": `{"model_info":{"general.architecture":"x","x.context_length":131072}}`,
		},
	} {
		for reportedTokens, expected := range map[int]string{4096: "overflow", 4095: "overflow", 2050: "overflow", 3000: "note", 16384: "", 19000: ""} {
			r[chatPath] = formatResponse(reportedTokens)
			response, err := provider.Complete(t.Context(), custom.New(startServer(t, r), custom.WithDefaultModel("a")), newRequest(strings.Repeat("a", 80_000)))
			actual := ""
			if providerErr, _ := errors.AsType[*provider.Error](err); errors.Is(err, provider.ErrOverflow) && providerErr.Window == reportedTokens && providerErr.Tokens >= 20_000 {
				actual = "overflow"
			} else if err != nil {
				actual = err.Error()
			} else if strings.Contains(fmt.Sprint(response.Notes), "cached or truncated") {
				actual = "note"
			}
			if actual != expected {
				t.Errorf("%s, %d tokens counted: actual %q, expected %q", name, reportedTokens, actual, expected)
			}
		}
	}
}

func TestOllamaOverflowReportsSizes(t *testing.T) {
	url := startServer(t, routes{
		"/v1/models": `{"data":[{"id":"a"}]}`, "/api/ps": `{"models":[{"name":"a","context_length":4096}]}`,
		"/api/chat": `{"error":"the input length exceeds the context length"}`,
	})
	_, err := provider.Complete(t.Context(), custom.New(url), newRequest(strings.Repeat("a", 400_000)))
	if providerErr, ok := errors.AsType[*provider.Error](err); !ok || providerErr.Window != 4096 || providerErr.Tokens < 100_000 {
		t.Errorf("actual %#v", err)
	}
}

func TestMalformedOrAbsentModelList(t *testing.T) {
	malformedRoutes := routes{"/v1/models": `{"data":[{"id":"a","context_length":"8k","architecture":"llama"}]}`, chatPath: formatResponse(9)}
	if response, err := provider.Complete(t.Context(), custom.New(startServer(t, malformedRoutes)), newRequest("Why?")); err != nil || response.Model.ID != "a" {
		t.Errorf("fields of unexpected types: actual %+v, %v", response, err)
	}
	if _, err := provider.Complete(t.Context(), custom.New(startServer(t, routes{})), newRequest("Why?")); !strings.Contains(fmt.Sprint(err), "specify the model") {
		t.Errorf("no list: actual %v", err)
	}
}

func TestOllamaReceivesReasoningInItsOwnField(t *testing.T) {
	baseURL := startServer(t, routes{"/v1/models": `{"data":[{"id":"a"}]}`, "/api/ps": `{"models":[]}`, chatPath + ` "reasoning":"Hm."`: formatResponse(9)})
	request := newRequest("Why?")
	request.Messages = append(request.Messages, provider.Message{Role: provider.RoleAssistant, Text: "Yes.", Reasoning: "Hm."}, provider.User("More."))
	if _, err := provider.Complete(t.Context(), custom.New(baseURL), request); err != nil {
		t.Error(err)
	}
}

//go:build peers

package custom_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/custom"
	"github.com/ex-mcp/ex-mcp-server/test/peers"
)

// The test model has one token per byte, and generates random text.
const window = 3072

func TestRealLlamaCpp(t *testing.T) {
	url := peers.LlamaCpp(t, window)
	client := custom.New(url)
	checkServer(t, client)

	// llama.cpp closes the connection after a stream without a Connection header, which races with its reuse.
	for range 300 {
		request := newRequest("Again?")
		request.MaxTokens = 1
		countPromptTokens(t, client, request)
	}

	request := newRequest("Is it so?")
	request.JSON = &provider.JSONFormat{Schema: []byte(`{"const":{"so":true}}`)}
	if response, err := provider.Complete(t.Context(), client, request); err != nil || !strings.Contains(response.Text, `{"so":true}`) || response.Notes != nil {
		t.Errorf("a schema: actual %+v, %v", response, err)
	}
}

func TestRealOllama(t *testing.T) {
	url := peers.Ollama(t, window, map[string]string{"tiny": "", "other": "", "wide": "PARAMETER num_ctx 8192"})
	client := custom.New(url, custom.WithDefaultModel("tiny"))
	getWindow := func(name string) int {
		models, _ := client.Models(t.Context())
		m, _ := provider.FindModel(models, name)
		return m.Window
	}
	t.Logf("before any request, the default model's window is %d", getWindow("tiny"))
	checkServer(t, client)

	if actual := getWindow("other"); actual != window {
		t.Errorf("a model that was never loaded: actual the window %d, expected the server's default", actual)
	}
	longRequest := newRequest(strings.Repeat("a", 5000))
	longRequest.Model, longRequest.Temperature = "other", new(0.0)
	if _, err := provider.Complete(t.Context(), client, longRequest); !errors.Is(err, provider.ErrOverflow) || getWindow("other") != window {
		t.Errorf("a model that was not loaded: actual %v, and then the window %d", err, getWindow("other"))
	}
	longRequest.Model, longRequest.MaxTokens = "wide", 8
	if actual := getWindow("wide"); actual != 8192 || countPromptTokens(t, client, longRequest) < 5000 {
		t.Errorf("a window from the Modelfile: actual %d", actual)
	}
	longRequest.Model = "absent"
	if _, err := provider.Complete(t.Context(), client, longRequest); !errors.Is(err, provider.ErrUnknownModel) {
		t.Errorf("an absent model: actual %v", err)
	}
	if _, err := provider.Complete(t.Context(), custom.New(strings.TrimSuffix(url, "/v1")), newRequest("Why?")); !strings.Contains(fmt.Sprint(err), "/v1") {
		t.Errorf("without /v1: actual %v", err)
	}
}

// countPromptTokens sends one request. Random output may be only whitespace, so ErrEmptyAnswer is accepted.
func countPromptTokens(t *testing.T, client provider.Provider, request *provider.Request) (tokens int) {
	t.Helper()
	for event, err := range client.Stream(t.Context(), request) {
		providerErr, _ := errors.AsType[*provider.Error](err)
		switch {
		case errors.Is(err, provider.ErrEmptyAnswer):
			tokens = providerErr.Usage.InputTokens
		case err != nil:
			t.Errorf("%d messages, NoStream %t: %v", len(request.Messages), request.NoStream, err)
		case event.Kind == provider.EventDone && !event.Response.Usage.Estimated:
			tokens = event.Response.Usage.InputTokens
		}
	}
	return tokens
}

func checkServer(t *testing.T, client provider.Provider) {
	fittingRequest := newRequest(strings.Repeat("a", window-200))
	fittingRequest.MaxTokens, fittingRequest.Effort, fittingRequest.Tools = 8, provider.EffortLow, []provider.Tool{{Name: "read"}}
	fittingRequest.Messages = append(fittingRequest.Messages,
		provider.Message{Role: provider.RoleAssistant, Reasoning: "Hm.", ToolCalls: []provider.ToolCall{{ID: "a", Name: "read", Arguments: "{"}}},
		provider.Message{Role: provider.RoleTool, ToolCallID: "a", Text: "b"})
	for _, fittingRequest.NoStream = range []bool{false, true, false} { // the prompt is cached after the first request
		if tokens := countPromptTokens(t, client, fittingRequest); tokens < window-200 {
			t.Errorf("the server read %d tokens", tokens)
		}
	}
	if models, err := client.Models(t.Context()); err != nil || !models[0].Is("tiny") || models[0].Window != window || models[0].Images {
		t.Errorf("actual %+v, %v", models, err)
	}

	part := strings.Repeat("b", window*2/3)
	for name, messages := range map[string][]provider.Message{
		"one long prompt": {provider.User(part + part)},
		"a long thread":   {provider.User(part), {Role: provider.RoleAssistant, Text: "Yes."}, provider.User(part)},
		"just too long":   {provider.User(strings.Repeat("c", window))},
	} {
		_, err := provider.Complete(t.Context(), client, &provider.Request{Messages: messages, MaxTokens: 8})
		if providerErr, ok := errors.AsType[*provider.Error](err); !ok || !errors.Is(err, provider.ErrOverflow) || providerErr.Window != window {
			t.Errorf("%s: actual %#v", name, err)
		}
	}
}

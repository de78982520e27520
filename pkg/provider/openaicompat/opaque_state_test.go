package openaicompat_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

const (
	claudeModel = "anthropic/claude-sonnet"
	geminiModel = "google/gemini-flash"
)

// callReadOnce calls the read tool in response to a user message, and then responds with text.
func callReadOnce(request *provider.Request) providertest.Reply {
	reply := providertest.Reply{Text: "ok"}
	if request.Messages[len(request.Messages)-1].Role == provider.RoleUser {
		reply = providertest.Call("read", `{"path":"a.go"}`)
	}
	reply.Reasoning, reply.ChunkSize = "Private reasoning text.", 3
	return reply
}

func requireResponse(t *testing.T, client provider.Provider, request *provider.Request) {
	t.Helper()
	if _, err := streamRequest(t, client, request); err != nil {
		t.Fatal(err)
	}
}

func getLastBody(simulator *providertest.Simulator) string {
	exchanges := simulator.Exchanges()
	return string(exchanges[len(exchanges)-1].Body)
}

func TestOpaqueStateIsSentOnlyToItsModel(t *testing.T) {
	for _, testCase := range []struct {
		vendor                     providertest.Vendor
		modelID, otherModel, field string
	}{
		{providertest.OpenRouter, claudeModel, geminiModel, `"signature"`},
		{providertest.Local, geminiModel, "other", `"thought_signature"`},
	} {
		for _, noStream := range []bool{false, true} {
			simulator := providertest.NewSimulator(t, testCase.vendor, providertest.WithScript(callReadOnce),
				providertest.WithModels(provider.Model{ID: testCase.modelID}, provider.Model{ID: testCase.otherModel}))
			client, request := newAdapter(testCase.vendor, simulator), newRequest()
			request.Model, request.Tools, request.NoStream = testCase.modelID, []provider.Tool{readTool}, noStream
			response, err := provider.Complete(t.Context(), client, request)
			assert.NoError(t, err)
			assert.Contains(t, getLastBody(simulator), testCase.field)

			// The conversation is stored as JSON, and continues on each model.
			stored, err := json.Marshal(slices.Concat(request.Messages, response.Messages(), []provider.Message{provider.User("More.")}))
			assert.NoError(t, err)
			assert.NoError(t, json.Unmarshal(stored, &request.Messages))
			requireResponse(t, client, request)
			assert.Contains(t, getLastBody(simulator), testCase.field)
			request.Model = testCase.otherModel
			requireResponse(t, client, request)
			assert.NotContains(t, getLastBody(simulator), testCase.field)
			if stats := simulator.Stats(); stats.Rejected > 0 || stats.Requests != 4 || response.Notes != nil {
				t.Errorf("%+v: actual %+v and the notes %q", testCase, stats, response.Notes)
			}
		}
	}
}

func TestConversationWithoutOriginContinues(t *testing.T) {
	const stored = `[{"role":"user","text":"Why?"},{"role":"assistant","text":"Because.","reasoning":"ab",
		"reasoning_details":[{"type":"reasoning.text","text":"a","index":0},{"type":"reasoning.text","signature":"old","index":0}]},{"role":"user","text":"More."}]`
	simulator := providertest.NewSimulator(t, providertest.OpenRouter, providertest.WithModels(provider.Model{ID: claudeModel}))
	request := &provider.Request{Model: claudeModel}
	assert.NoError(t, json.Unmarshal([]byte(stored), &request.Messages))
	if _, err := streamRequest(t, newAdapter(providertest.OpenRouter, simulator), request); err != nil || simulator.Stats().Rejected > 0 {
		t.Errorf("actual %v and %+v", err, simulator.Stats())
	}
	assert.NotContains(t, getLastBody(simulator), "signature")
}

func TestRejectedSignatureIsDroppedWithNote(t *testing.T) {
	simulator := providertest.NewSimulator(t, providertest.OpenRouter, providertest.WithModels(provider.Model{ID: claudeModel}))
	response, err := provider.Complete(t.Context(), newAdapter(providertest.OpenRouter, simulator), &provider.Request{Model: claudeModel, Messages: []provider.Message{
		provider.User("Why?"),
		{Role: provider.RoleAssistant, Text: "Because.", ReasoningDetails: []byte(`[{"signature":"expired"}]`), Origin: provider.Origin{Protocol: "chat-completions", Model: claudeModel}},
		provider.User("More."),
	}})
	assert.NoError(t, err)
	assert.Contains(t, fmt.Sprint(response.Notes), "signatures")
}

func TestReasoningDetailsAreMergedByIndex(t *testing.T) {
	for expected, items := range map[string][]string{
		`[{"extra":1,"format":"f","index":0,"signature":"s","text":"ab","type":"reasoning.text"}]`: {
			`{"type":"reasoning.text","index":0,"text":"a","extra":1}`, `{"type":"reasoning.text","index":0,"text":"b","format":"f"}`, `{"type":"reasoning.text","index":0,"signature":"s"}`,
		},
		`[{"summary":"ab","type":"reasoning.summary"},{"type":"reasoning.encrypted","data":"x"},{"type":"reasoning.encrypted","data":"y"}]`: {
			`{"type":"reasoning.summary","summary":"a"}`, `{"type":"reasoning.summary","summary":"b"}`, `{"type":"reasoning.encrypted","data":"x"}`, `{"type":"reasoning.encrypted","data":"y"}`,
		},
		`[{"type":"reasoning.text","text":"a","signature":"s"},{"signature":"t","text":"b","type":"reasoning.text"}]`: {
			`{"type":"reasoning.text","text":"a","signature":"s"}`, `{"type":"reasoning.text","text":"b"}`, `{"type":"reasoning.text","signature":"t"}`,
		},
		`[{"index":0,"text":"ac","type":"reasoning.text"},{"type":"reasoning.text","index":1,"text":"b"}]`: {
			`{"type":"reasoning.text","index":0,"text":"a"}`, `{"type":"reasoning.text","index":1,"text":"b"}`, `{"type":"reasoning.text","index":0,"text":"c"}`,
		},
	} {
		events := ""
		for _, item := range items {
			events += formatDeltaEvents(`"reasoning_details":[` + item + `]`)
		}
		if response, err := streamRequest(t, newStreamClient(events+okStream), newRequest()); err != nil || string(response.ReasoningDetails) != expected {
			t.Errorf("actual %+v, %v; expected %s", response, err, expected)
		}
	}
}

func TestReasoningIsSentInTheServersField(t *testing.T) {
	simulator := providertest.NewSimulator(t, providertest.Local, providertest.WithScript(callReadOnce), providertest.WithReasoningField("reasoning"))
	request := newRequest()
	request.Tools = []provider.Tool{readTool}
	if _, err := provider.Complete(t.Context(), newAdapter(providertest.Local, simulator), request); err != nil || simulator.Stats().Rejected > 0 {
		t.Errorf("actual %v and %+v", err, simulator.Stats())
	}
	assert.Contains(t, getLastBody(simulator), `"reasoning":"Private reasoning text."`)
}

func TestClaudePromptIsCached(t *testing.T) {
	simulator := providertest.NewSimulator(t, providertest.OpenRouter, providertest.WithModels(provider.Model{ID: claudeModel}))
	client, request := newAdapter(providertest.OpenRouter, simulator), newRequest()
	request.Model = claudeModel
	requireResponse(t, client, request)
	if response, err := streamRequest(t, client, request); err != nil || response.Usage.CachedTokens == 0 {
		t.Errorf("actual %+v, %v", response, err)
	}
}

package openaicompat_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestOutputLimitIsLoweredNotedAndCached(t *testing.T) {
	for _, testCase := range []struct {
		status        int
		message       string
		expectedLimit int
	}{
		{402, "You requested up to 32768 tokens, but can only afford 12000.", 12000},
		{400, "Token limit reached", 8192},
		{400, "max_tokens is too large: 32768. This model supports at most 4096 completion tokens", 4096},
		{400, "`max_tokens` must be less than or equal to `8192`, the maximum value is less than the `context_window`", 8192},
		{400, "max_tokens: 32768 > 16000, which is the maximum allowed number of output tokens", 16000},
		{400, "Range of max_tokens should be [1, 8192]", 8192},
		{400, "`inputs` tokens + `max_new_tokens` must be <= 10010. Given: 10 `inputs` tokens and 32768 `max_new_tokens`", 9000},
		{400, "The maximum context length is 10010 tokens. However, you requested about 32778 tokens (10 of text input, 32768 in the output).", 9000},
		{400, "Requested token count exceeds the model's maximum context length of 10010 tokens: 10 tokens from the input messages and 32768 tokens for the completion.", 9000},
		{413, "Request too large for model m on tokens per minute (TPM): Limit 10010, Requested 32778, please reduce your message size", 9000},
	} {
		for _, vendor := range []providertest.Vendor{providertest.OpenRouter, providertest.Local} {
			var rejectedCount, acceptedLimit atomic.Int64
			client := newAdapter(vendor, &providertest.Simulator{Key: testKey, URL: startServer(t, func(w http.ResponseWriter, r *http.Request) {
				var body struct {
					MaxTokens int `json:"max_tokens"`
				}
				switch {
				case r.URL.Path != "/chat/completions" || json.NewDecoder(r.Body).Decode(&body) != nil:
					http.NotFound(w, r)
				case body.MaxTokens > testCase.expectedLimit+10:
					rejectedCount.Add(1)
					respondWith(testCase.status, formatErrorBody(testCase.message))(w, r)
				default:
					acceptedLimit.Store(int64(body.MaxTokens))
					writeStream(w, okStream)
				}
			})})
			for range 2 {
				response, err := streamRequest(t, client, newModelRequest(false))
				if err != nil || rejectedCount.Load() != 1 || int(acceptedLimit.Load()) < testCase.expectedLimit-10 {
					t.Fatalf("%s, %+v: actual %v, %d rejections, limit %d", vendor, testCase, err, rejectedCount.Load(), acceptedLimit.Load())
				}
				assert.Contains(t, fmt.Sprint(response.Notes), fmt.Sprintf("lowered from 32768 to %d", acceptedLimit.Load()))
			}
		}
	}
}

func TestLoweredOutputLimitIsEvictedAfterTruncation(t *testing.T) {
	simulator := providertest.NewSimulator(t, providertest.OpenRouter, providertest.WithOutputLimit(1000),
		providertest.WithScript(providertest.Replies(providertest.Reply{Text: "a"}, providertest.Reply{Text: "b", Truncated: true})))
	client := newAdapter(providertest.OpenRouter, simulator)
	for index, expectedRejections := range []int{1, 1, 2} {
		if _, err := streamRequest(t, client, newRequest()); err != nil || simulator.Stats().Rejected != expectedRejections {
			t.Errorf("request %d: actual %v and %+v", index, err, simulator.Stats())
		}
	}
}

func TestCachedAdjustmentDropsOnlyWhatWasRejected(t *testing.T) {
	var lastBody atomic.Value
	var rejectedCount atomic.Int64
	client := newClient(startServer(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if lastBody.Store(string(body)); strings.Contains(string(body), "oneOf") {
			rejectedCount.Add(1)
			respondWith(http.StatusBadRequest, formatErrorBody("Invalid schema"))(w, r)
			return
		}
		writeStream(w, okStream)
	}))
	for _, step := range []struct{ schema, expectedMode string }{
		{`{"oneOf":[]}`, "json_object"}, {`{"oneOf":[]}`, "json_object"}, {`{"type":"object"}`, "json_schema"},
	} {
		request := newRequest()
		request.JSON = &provider.JSONFormat{Schema: json.RawMessage(step.schema)}
		response, err := streamRequest(t, client, request)
		if err != nil || rejectedCount.Load() != 1 || (len(response.Notes) == 1) != (step.expectedMode == "json_object") {
			t.Fatalf("%+v: actual %+v, %v after %d rejections", step, response, err, rejectedCount.Load())
		}
		assert.Contains(t, lastBody.Load().(string), step.expectedMode)
	}
}

// newForeignConversation returns a conversation with the reasoning, tool call IDs and message order of another vendor.
func newForeignConversation() []provider.Message {
	return []provider.Message{
		provider.System("system-text"), provider.User("first-text"), provider.User("second-text"),
		{Role: provider.RoleAssistant, Reasoning: "reasoning-text", ToolCalls: []provider.ToolCall{{ID: "read:0", Name: "read", Arguments: "{}"}}},
		{Role: provider.RoleTool, ToolCallID: "read:0", Text: "result-text"}, provider.User("third-text"),
		{Role: provider.RoleAssistant, Text: "response-text"}, provider.User("fourth-text"),
	}
}

func TestStrictModelFamiliesAcceptForeignConversation(t *testing.T) {
	for modelID, expectedNote := range map[string]string{
		"mistral-large": "reasoning of earlier messages", "gemma3": "plain text", "deepseek-flash": "", "vendor/DeepSeek": "", "gemini-flash": "",
	} {
		t.Run(modelID, func(t *testing.T) {
			simulator := providertest.NewSimulator(t, providertest.Local, providertest.WithModels(provider.Model{ID: modelID}))
			client := newAdapter(providertest.Local, simulator)
			var rejectedCounts [2]int
			for index := range rejectedCounts {
				response, err := streamRequest(t, client, &provider.Request{Messages: newForeignConversation(), Tools: []provider.Tool{readTool}})
				if err != nil || (expectedNote == "") != (response.Notes == nil) {
					t.Fatalf("actual %+v, %v", response, err)
				}
				assert.Contains(t, fmt.Sprint(response.Notes), expectedNote)
				exchanges := simulator.Exchanges()
				assert.Contains(t, string(exchanges[len(exchanges)-1].Body),
					"system-text", "first-text", "second-text", "result-text", "third-text", "response-text", "fourth-text", `"tools"`)
				rejectedCounts[index] = simulator.Stats().Rejected
			}
			if rejectedCounts[1] != rejectedCounts[0] {
				t.Errorf("the adjustments were not cached: the rejection counts are %v", rejectedCounts)
			}
		})
	}
}

func TestToolsAreKeptWhenAnotherParameterIsRejected(t *testing.T) {
	for trigger, message := range map[string]string{
		`"reasoning_effort":"high"`: "Function tools with reasoning_effort are not supported. To use function tools, set reasoning_effort to 'none'.",
		`"tool_choice":{`:           "Invalid tool_choice type: 'object'",
		`"tool_choice"`:             "The tool_choice parameter does not support being set to required or object in thinking mode",
		`"stream":true`:             "Cannot use tools with stream",
		`"seed"`:                    "Unknown name \"seed\"",
	} {
		client := newAdapter(providertest.Local, &providertest.Simulator{URL: startServer(t, func(w http.ResponseWriter, r *http.Request) {
			switch body, _ := io.ReadAll(r.Body); {
			case strings.Contains(string(body), trigger):
				respondWith(http.StatusBadRequest, formatErrorBody(message))(w, r)
			case strings.Contains(string(body), `"tools"`):
				writeStream(w, formatToolCallEvents(`{"id":"a","function":{"name":"read"}}`))
			default:
				http.NotFound(w, r)
			}
		})})
		request := newModelRequest(false)
		request.Tools, request.RequiredTool, request.Effort, request.Seed = []provider.Tool{readTool}, "read", provider.EffortHigh, new(int64(1))
		if response, err := streamRequest(t, client, request); err != nil || len(response.ToolCalls) != 1 {
			t.Errorf("%s: actual %+v, %v", message, response, err)
		}
	}
}

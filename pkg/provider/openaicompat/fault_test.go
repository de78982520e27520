package openaicompat_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func formatErrorBody(message string) string {
	quoted, _ := json.Marshal(message)
	return `{"error":{"message":` + string(quoted) + `}}`
}

func respondWith(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestOverflowMessages(t *testing.T) {
	type sizes struct{ tokens, window int }
	for message, expected := range map[string]sizes{
		"tokens in request more than max tokens allowed":                                                         {},
		"Please reduce the length of the messages or completion.":                                                {},
		"Input is too long for requested model.":                                                                 {},
		"Input length (9000 tokens) exceeds the maximum allowed length (4096 tokens).":                           {9000, 4096},
		"The input (9000 tokens) is longer than the model's context length (4096 tokens).":                       {9000, 4096},
		"The input token count (9000) exceeds the maximum number of tokens allowed (4096).":                      {9000, 4096},
		"This model's maximum prompt length is 4096 but the request contains 9000 tokens.":                       {9000, 4096},
		"Range of input length should be [1, 4096]":                                                              {0, 4096},
		"Prompt contains 9000 tokens and 0 draft tokens, too large for model with 4096 maximum context length":   {9000, 4096},
		"`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 9000 `inputs` tokens and 9 `max_new_tokens`": {9000, 4096},
		"prompt is too long: 9000 tokens > 4096 maximum":                                                         {9000, 4096},
		"prompt token count of 9000 exceeds the limit of 4096":                                                   {9000, 4096},
		"The decoder prompt (length 9000) is longer than the maximum model length of 4096.":                      {9000, 4096},
		"Input length 1,200,000 exceeds the maximum allowed input length of 1,048,576 tokens.":                   {1200000, 1048576},
		"tokens to keep is greater than the context length (n_keep: 9000 >= n_ctx: 4096)":                        {9000, 4096},
	} {
		for _, vendor := range allVendors {
			_, err := streamRequest(t, newCannedAdapter(t, vendor, respondWith(http.StatusBadRequest, formatErrorBody(message))), newModelRequest(false))
			if err == nil || !errors.Is(err, provider.ErrOverflow) || (sizes{err.Tokens, err.Window}) != expected {
				t.Errorf("%s, %q: actual %#v, expected an overflow with %+v", vendor, message, err, expected)
			}
		}
	}
}

func TestErrorVariants(t *testing.T) {
	for _, testCase := range []struct {
		vendor       providertest.Vendor
		status       int
		body         string
		expected     error
		expectedText string
	}{
		{providertest.OpenRouter, 403, `{"error":{"code":403,"message":"No","metadata":{"error_type":"content_policy_violation"}}}`, provider.ErrFiltered, "No"},
		{providertest.Kimi, 403, `{"error":{"type":"access_terminated_error","message":"You've reached your usage limit."}}`, provider.ErrBilling, "reset"},
		{providertest.Local, 400, `[{"error":{"code":400,"message":"API key not valid."}}]`, provider.ErrAuth, "): API key not valid; check"},
		{providertest.Local, 200, "[{\n" + `"error":{"code":404,"message":"model x is not found"}}]`, provider.ErrUnknownModel, "): model x is not found;"},
		{providertest.Local, 400, formatErrorBody("Your credit balance is too low"), provider.ErrBilling, "add credit"},
		{providertest.Local, 429, formatErrorBody("Request too large for m on tokens per min (TPM): Limit 100, Requested 90000."), provider.ErrOverflow, "reduce the input"},
		{providertest.Local, 429, formatErrorBody("Too many tokens, please wait"), provider.ErrRateLimit, "wait and retry"},
		{providertest.Local, 400, `{"error":{"message":"Failed to call a function","type":"invalid_request_error","code":"tool_use_failed"}}`, provider.ErrUnavailable, "Failed"},
		{providertest.OpenRouter, 402, formatErrorBody("You requested up to 32768 tokens, but can only afford 40."), provider.ErrBilling, "add credit"},
	} {
		_, err := streamRequest(t, newCannedAdapter(t, testCase.vendor, respondWith(testCase.status, testCase.body)), newModelRequest(false))
		if err == nil || !errors.Is(err, testCase.expected) || !strings.Contains(err.Error(), testCase.expectedText) {
			t.Errorf("%+v: actual %v", testCase, err)
		}
	}
}

func TestRateLimitInsideResponseIsRetriedOnlyBeforeOutput(t *testing.T) {
	const rateLimitError = `{"error":{"code":429,"message":"Provider returned error"}}`
	for _, testCase := range []struct {
		body                           string
		failureCount, expectedAttempts int64
		expectedErr                    error
	}{
		{": PROCESSING\n\ndata: " + rateLimitError + "\n\n", 2, 3, nil},
		{formatDeltaEvents(`"role":"assistant"`) + "data: " + rateLimitError + "\n\n", 1, 2, nil},
		{`data: {"error":{"code":429,"message":"concurrency limit"}}` + "\n\n", 1, 2, nil},
		{rateLimitError, 1, 2, nil},
		{"data: " + rateLimitError + "\n\n", 9, 3, provider.ErrRateLimit},
		{formatDeltaEvents(`"content":"a"`) + "data: " + rateLimitError + "\n\n", 1, 1, provider.ErrRateLimit},
	} {
		var attempts atomic.Int64
		_, err := provider.Complete(t.Context(), newCannedAdapter(t, providertest.OpenRouter, func(w http.ResponseWriter, _ *http.Request) {
			if attempts.Add(1) <= testCase.failureCount {
				writeStream(w, testCase.body)
			} else {
				writeStream(w, okStream)
			}
		}), newRequest())
		if !errors.Is(err, testCase.expectedErr) || attempts.Load() != testCase.expectedAttempts {
			t.Errorf("%+v: actual %v after %d attempts", testCase, err, attempts.Load())
		}
	}
}

func TestEchoedInputIsRedactedFromErrorsAndLogs(t *testing.T) {
	const fileContent = "func chargeCustomer(amount int) {\n\treturn \"zebrafish\" + 计费服务的内部逻辑\n}"
	encodedOnce, _ := json.Marshal(fileContent)
	for name, body := range map[string]string{
		"plain text":    "Invalid message: " + fileContent,
		"JSON":          formatErrorBody("Invalid message: " + fileContent),
		"nested JSON":   formatErrorBody("Invalid message: " + string(encodedOnce)),
		"ASCII escapes": formatErrorBody(fmt.Sprintf("Invalid message: %+q", fileContent)),
		"Pydantic JSON": `{"detail":[{"type":"string_type","loc":["body"],"msg":"Invalid message","input":"zebrafish"}]}`,
		"Pydantic repr": formatErrorBody(`[{'type': 'x', 'loc': ('body',), 'msg': 'Invalid message', 'input': 'zebrafish'}]`),
		"Pydantic text": formatErrorBody(`Invalid message [type=x, input_value='zebrafish', input_type=str]`),
	} {
		for _, status := range []int{http.StatusOK, http.StatusBadRequest, http.StatusInternalServerError} {
			var log bytes.Buffer
			client := newClient(startServer(t, respondWith(status, body)), openaicompat.WithLogger(slog.New(slog.NewJSONHandler(&log, nil))))
			_, err := provider.Complete(t.Context(), client, &provider.Request{Messages: []provider.Message{provider.User("Review:\n" + fileContent)}})
			t.Run(fmt.Sprint(name, " ", status), func(t *testing.T) {
				assert.ErrorContains(t, err, "Invalid message", "[input]")
				assert.NotContains(t, err.Error()+log.String(), "chargeCustomer", "zebrafish", "内部", `\u5185`)
			})
		}
	}
}

func TestModelListVariants(t *testing.T) {
	for _, body := range []string{
		`[{"id":"embedder","type":"embedding"},{"id":"a","type":"chat","context_length":7,"pricing":{"input":1}}]`,
		`{"data":[{"id":"a","context_window":7}]}`,
		`{"data":[{"id":"a","max_context_length":7,"architecture":"llama"}]}`,
	} {
		client := openaicompat.New(openaicompat.Dialect{Name: "test", BaseURL: startServer(t, respondWith(http.StatusOK, body))}, "")
		if models, err := client.Models(t.Context()); err != nil || len(models) != 1 || models[0].ID != "a" || models[0].Window != 7 {
			t.Errorf("%s: actual %+v, %v", body, models, err)
		}
	}
	client := newClient(startServer(t, respondWith(http.StatusOK, `[{"error":{"code":401,"message":"no"}}]`)))
	if _, err := client.Models(t.Context()); !errors.Is(err, provider.ErrAuth) {
		t.Errorf("an error in an array: actual %v", err)
	}
}

package openaicompat_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

// These tests use canned responses, because a simulator may misread the documentation in the same way as an adapter.

// newCannedAdapter returns an adapter for a server that implements only chat completions.
func newCannedAdapter(t *testing.T, vendor providertest.Vendor, chatHandler http.HandlerFunc) provider.Provider {
	return newAdapter(vendor, &providertest.Simulator{Key: testKey, URL: startServer(t, func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); r.URL.Path == "/chat/completions" {
			chatHandler(w, r)
		} else {
			http.NotFound(w, r)
		}
	})})
}

func newModelRequest(noStream bool) *provider.Request {
	request := newRequest()
	request.Model, request.NoStream = "some-model", noStream
	return request
}

func TestDocumentedErrors(t *testing.T) {
	formatKimiError := func(kind, message string) string {
		return fmt.Sprintf(`{"error":{"type":%q,"message":%q}}`, kind, message)
	}
	formatGLMError := func(code int) string { return fmt.Sprintf(`{"error":{"code":"%d","message":"错误"}}`, code) }
	formatOpenRouterError := func(status int, kind string) string {
		return fmt.Sprintf(`{"error":{"code":%d,"message":"no","metadata":{"error_type":%q}}}`, status, kind)
	}
	type errorCase struct {
		status   int
		body     string
		expected error
		attempts int64
	}
	errorCases := map[providertest.Vendor][]errorCase{
		providertest.Kimi: {
			{400, formatKimiError("invalid_request_error", "Input token length too long"), provider.ErrOverflow, 1},
			{400, formatKimiError("content_filter", "high risk"), provider.ErrFiltered, 1},
			{401, formatKimiError("incorrect_api_key_error", "no"), provider.ErrAuth, 1},
			{403, formatKimiError("permission_denied_error", "no"), provider.ErrAuth, 1},
			{404, formatKimiError("resource_not_found_error", "no"), provider.ErrUnknownModel, 1},
			{413, "Request exceeds the maximum size", provider.ErrOverflow, 1},
			{429, formatKimiError("exceeded_current_quota_error", "no"), provider.ErrBilling, 1},
			{429, formatKimiError("rate_limit_reached_error", "max TPM reached"), provider.ErrRateLimit, 3},
			{429, formatKimiError("engine_overloaded_error", "later"), provider.ErrUnavailable, 3},
			{500, formatKimiError("unexpected_output", "no"), provider.ErrUnavailable, 3},
			{504, "<html>Gateway Time-out</html>", provider.ErrUnavailable, 3},
		},
		providertest.GLM: {
			{401, formatGLMError(1003), provider.ErrAuth, 1},
			{200, `{"code":1001,"msg":"no","success":false}`, provider.ErrAuth, 1},
			{400, `{"code":1211,"message":"no"}`, provider.ErrUnknownModel, 1},
			{400, formatGLMError(1214), provider.ErrBadRequest, 1},
			{400, formatGLMError(1261), provider.ErrOverflow, 1},
			{400, formatGLMError(1301), provider.ErrFiltered, 1},
			{403, formatGLMError(1220), provider.ErrAuth, 1},
			{404, `{"error":"Not Found"}`, provider.ErrBadRequest, 1},
			{429, formatGLMError(1113), provider.ErrBilling, 1},
			{429, formatGLMError(1305), provider.ErrUnavailable, 3},
			{429, formatGLMError(1308), provider.ErrBilling, 1},
			{429, formatGLMError(1313), provider.ErrBilling, 1},
			{500, formatGLMError(1230), provider.ErrUnavailable, 3},
			{200, `{"choices":[{"message":{"content":"a"},"finish_reason":"sensitive"}]}`, provider.ErrFiltered, 1},
			{200, `{"choices":[{"message":{"content":null},"finish_reason":"network_error"}]}`, provider.ErrUnavailable, 1},
		},
		providertest.OpenRouter: {
			{400, formatOpenRouterError(400, "context_length_exceeded"), provider.ErrOverflow, 1},
			{401, formatOpenRouterError(401, "authentication"), provider.ErrAuth, 1},
			{402, formatOpenRouterError(402, "payment_required"), provider.ErrBilling, 1},
			{408, `{"error":{"code":408,"message":"no"}}`, provider.ErrUnavailable, 3},
			{413, formatOpenRouterError(413, "payload_too_large"), provider.ErrOverflow, 1},
			{429, formatOpenRouterError(429, "rate_limit_exceeded"), provider.ErrRateLimit, 3},
			{429, `{"error":{"code":429,"message":"Rate limit exceeded: free-models-per-day"}}`, provider.ErrRateLimit, 1},
			{503, formatOpenRouterError(503, "provider_overloaded"), provider.ErrUnavailable, 3},
			{200, `{"choices":[{"message":{"content":"a"},"finish_reason":"error","error":{"code":502,"message":"no"}}]}`, provider.ErrUnavailable, 1},
		},
		providertest.Local: {
			{400, `{"error":{"message":"the prompt is longer than the context length currently available to the model","type":"api_error","code":null}}`, provider.ErrOverflow, 1},
			{400, `{"error":"tokens to keep from the initial prompt is greater than the context length"}`, provider.ErrOverflow, 1},
			{404, `{"error":{"message":"model \"some-model\" not found","type":"not_found_error","code":null}}`, provider.ErrUnknownModel, 1},
			{503, "", provider.ErrUnavailable, 3},
			{200, `{"error":"Unexpected endpoint or method"}`, provider.ErrBadRequest, 1},
			{200, `{"choices":[{"message":{"role":"assistant"},"finish_reason":"stop"}]}`, provider.ErrEmptyAnswer, 1},
		},
	}
	runForVendors(t, allVendors, func(t *testing.T, vendor providertest.Vendor) {
		for _, testCase := range errorCases[vendor] {
			var attempts atomic.Int64
			_, err := provider.Complete(t.Context(), newCannedAdapter(t, vendor, func(w http.ResponseWriter, _ *http.Request) {
				attempts.Add(1)
				w.WriteHeader(testCase.status)
				fmt.Fprint(w, testCase.body)
			}), newModelRequest(false))
			if !errors.Is(err, testCase.expected) || attempts.Load() != testCase.attempts {
				t.Errorf("%+v: actual %v after %d attempts", testCase, err, attempts.Load())
			}
		}
	})
}

func TestResponseFormatIsDetectedFromBody(t *testing.T) {
	const document = `{"choices":[{"message":{"content":"ok"}}]}`
	runForVendors(t, allVendors, func(t *testing.T, vendor providertest.Vendor) {
		for _, body := range []string{document, "\ufeff" + document + "\r\n", strings.ReplaceAll(document, ":", ":\n  "), okStream, ": ping\n\n" + okStream} {
			for _, contentType := range []string{"application/json", "text/event-stream", "text/plain"} {
				client := newCannedAdapter(t, vendor, func(w http.ResponseWriter, _ *http.Request) {
					w.Header().Set("Content-Type", contentType)
					fmt.Fprint(w, body)
				})
				for _, noStream := range []bool{false, true} {
					if response, err := streamRequest(t, client, newModelRequest(noStream)); err != nil || response.Text != "ok" || !response.Usage.Estimated {
						t.Errorf("%q as %s, NoStream %t: actual %+v, %v", body, contentType, noStream, response, err)
					}
				}
			}
		}
	})
}

func TestHTMLErrorIsConvertedToText(t *testing.T) {
	_, err := streamRequest(t, newCannedAdapter(t, providertest.GLM, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!DOCTYPE html>\n<style>p { margin: 0 }</style><p>Please <b>log in</b></p>")
	}), newRequest())
	if err == nil || err.Message != "Please log in; the response is not a chat completion, so check the base URL" {
		t.Errorf("actual %v", err)
	}
}

func TestUnspecifiedKimiRateLimitQueuesRequests(t *testing.T) {
	t.Parallel()
	var inFlightMutex sync.Mutex
	client := newCannedAdapter(t, providertest.Kimi, func(w http.ResponseWriter, _ *http.Request) {
		if !inFlightMutex.TryLock() {
			http.Error(w, `{"error":{"type":"rate_limit_reached_error","message":"Too many requests"}}`, http.StatusTooManyRequests)
			return
		}
		time.Sleep(20 * time.Millisecond)
		inFlightMutex.Unlock()
		writeStream(w, okStream)
	})
	completeConcurrently(t, client)
}

package openaicompat_test

import (
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

const (
	okStream           = `data: {"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"
	singleModelCatalog = `{"models":[{"model_name":"m","context_window":100000,"strengths":["fast"],"price":{"input":1,"cached":0.5,"output":2}}]}`
)

var (
	testKey      = rand.Text() + "." + rand.Text()
	shortBackoff = openaicompat.WithTimeouts(openaicompat.Timeouts{Backoff: time.Microsecond})
)

func startServer(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func newClient(url string, options ...openaicompat.Option) *openaicompat.Client {
	dialect := openaicompat.Dialect{Name: "test", BaseURL: url, Catalog: []byte(singleModelCatalog), ThinkTags: true}
	return openaicompat.New(dialect, testKey, append([]openaicompat.Option{shortBackoff}, options...)...)
}

func writeStream(w http.ResponseWriter, events string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, events)
}

func newRequest() *provider.Request {
	return &provider.Request{Messages: []provider.Message{provider.User("Why?")}}
}

// streamRequest sends one request, checks the order of its events, and returns the response or the error.
func streamRequest(t testing.TB, client provider.Provider, request *provider.Request) (response *provider.Response, providerErr *provider.Error) {
	t.Helper()
	var text, reasoning strings.Builder
	for event, err := range client.Stream(t.Context(), request) {
		if response != nil || providerErr != nil {
			t.Errorf("%+v, %v follows the final event", event, err)
		}
		if response = event.Response; err != nil && !errors.As(err, &providerErr) {
			t.Fatalf("%v is not a *provider.Error", err)
		}
		if event.Kind == provider.EventText {
			text.WriteString(event.Text)
		} else {
			reasoning.WriteString(event.Text)
		}
	}
	if (response == nil) == (providerErr == nil) || response != nil && !matchesFragments(response, text.String(), reasoning.String()) {
		t.Fatalf("fragments %q and %q ended in %+v, %v", &text, &reasoning, response, providerErr)
	}
	return response, providerErr
}

// matchesFragments reports whether response consists of the streamed text and reasoning.
// They may differ only if a note reports markup that was recognized after it was streamed.
func matchesFragments(response *provider.Response, text, reasoning string) bool {
	if strings.Contains(strings.Join(response.Notes, " "), "unopened") {
		return reasoning == "" && strings.Contains(text, response.Text) && strings.Contains(text, response.Reasoning)
	}
	if strings.Contains(strings.Join(response.Notes, " "), "markup") {
		return strings.Contains(text, response.Text) && response.Reasoning == reasoning
	}
	return response.Text == text && response.Reasoning == reasoning
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// newInMemoryClient returns a client without a socket. The response to each request is the result of body.
func newInMemoryClient(contentType string, body func() io.Reader, options ...openaicompat.Option) *openaicompat.Client {
	transport := roundTripper(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(body())}, nil
	})
	return newClient("http://127.0.0.1", append(options, openaicompat.WithHTTPClient(&http.Client{Transport: transport}))...)
}

func newStreamClient(events string) *openaicompat.Client {
	return newInMemoryClient("text/event-stream", func() io.Reader { return strings.NewReader(events) })
}

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/anthropic"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/custom"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/deepseek"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/gemini"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/glm"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/kimi"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openai"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openrouter"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

const (
	baseURL        = "http://127.0.0.1/v1" // never dialed: session is the HTTP transport
	placeholderKey = "key"
)

// A session is the adapter for one exchange, and the in-memory transport that returns the recorded response.
type session struct {
	recorded    exchange
	adapter     provider.Provider
	lastRequest recordedRequest
	lastBody    []byte
}

func newSession(recorded exchange) *session {
	s := &session{recorded: recorded}
	options := []openaicompat.Option{
		openaicompat.WithBaseURL(baseURL),
		openaicompat.WithHTTPClient(&http.Client{Transport: s}),
		openaicompat.WithTimeouts(openaicompat.Timeouts{Backoff: time.Microsecond, MaxRetryAfter: time.Microsecond}),
	}
	if newAdapter := map[protocol]func(string, ...transport.Option) *transport.Client{
		messagesProtocol: anthropic.New, responsesProtocol: openai.New, geminiProtocol: gemini.New,
	}[recorded.protocol]; newAdapter != nil {
		s.adapter = newAdapter(placeholderKey, options...)
		return s
	}
	switch recorded.host {
	case "api.deepseek.com":
		s.adapter = deepseek.New(placeholderKey, options...)
	case "api.moonshot.ai", "api.moonshot.cn", "api.kimi.com":
		s.adapter = kimi.New(placeholderKey, options...)
	case "api.z.ai", "open.bigmodel.cn":
		s.adapter = glm.New(placeholderKey, options...)
	case "openrouter.ai":
		s.adapter = openrouter.New(placeholderKey, options...)
	default:
		s.adapter = custom.New(baseURL, append(options, custom.WithLocal(false))...)
	}
	return s
}

func (s *session) RoundTrip(request *http.Request) (*http.Response, error) {
	if detectProtocol(request.URL.Path) == "" {
		return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
	}
	defer request.Body.Close()
	s.lastRequest = recordedRequest{}
	s.lastBody, _ = io.ReadAll(request.Body) // the body is in memory
	if err := json.Unmarshal(s.lastBody, &s.lastRequest); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: s.recorded.status, Body: io.NopCloser(bytes.NewReader(s.recorded.responseBody))}, nil
}

// replayResponse sends one request with the given messages after the first, and returns the adapter's result.
func (s *session) replayResponse(ctx context.Context, messages ...provider.Message) (response *provider.Response, err error) {
	request := &provider.Request{
		Model:    cmp.Or(s.recorded.request.Model, "unrecorded"),
		Messages: append([]provider.Message{provider.User("Continue.")}, messages...),
		NoStream: !s.recorded.request.Stream,
	}
	for event, streamErr := range s.adapter.Stream(ctx, request) {
		response, err = event.Response, streamErr
	}
	return response, err
}

// buildNextMessage returns the assistant message that the adapter sends in the request after response.
func (s *session) buildNextMessage(ctx context.Context, response *provider.Response) wireMessage {
	_, _ = s.replayResponse(ctx, response.Message) // only the request matters
	if messages := s.lastRequest.Messages; len(messages) == 2 {
		return messages[1]
	}
	return wireMessage{}
}

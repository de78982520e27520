package transport

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

// An Endpoint is a vendor's HTTP API. Paths are relative to the base URL. Its
// methods return the context's error or a [*provider.Error].
type Endpoint struct {
	Config
	baseURL   *url.URL // nil if Config.BaseURL is invalid
	classify  func(*Fault)
	keyHeader string
	// closesAfterStream is set for a server that closes the connection after a stream
	// without a Connection header. A request sent on that connection would be lost.
	closesAfterStream *atomic.Bool
}

func newEndpoint(config Config, service *Service) *Endpoint {
	timeouts := &config.Timeouts
	timeouts.Connect = cmp.Or(timeouts.Connect, 10*time.Second)
	timeouts.Idle = cmp.Or(timeouts.Idle, 5*time.Minute)
	timeouts.Total = cmp.Or(timeouts.Total, time.Hour)
	timeouts.Backoff = cmp.Or(timeouts.Backoff, 250*time.Millisecond)
	timeouts.MaxRetryAfter = cmp.Or(timeouts.MaxRetryAfter, 30*time.Second)
	config.Key = Key(strings.TrimSpace(string(config.Key)))
	config.Search = config.Search.normalize()
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.HTTPClient = newSameOriginClient(config.HTTPClient, timeouts.Connect)

	endpoint := &Endpoint{Config: config, classify: service.Classify, keyHeader: service.KeyHeader, closesAfterStream: new(atomic.Bool)}
	if parsed, err := url.Parse(config.BaseURL); err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https") {
		parsed.Path = cmp.Or(parsed.Path, "/")
		endpoint.baseURL = parsed
	}
	return endpoint
}

// resolveURL returns the URL of path, which may contain a query, or nil if the base URL is invalid.
func (e *Endpoint) resolveURL(path string) *url.URL {
	if e.baseURL == nil {
		return nil
	}
	path, query, hasQuery := strings.Cut(path, "?")
	resolved := e.baseURL.JoinPath(path)
	if hasQuery {
		resolved.RawQuery = strings.TrimPrefix(resolved.RawQuery+"&"+query, "&")
	}
	return resolved
}

// Get decodes the JSON response for path into result. It does not retry.
func (e *Endpoint) Get(ctx context.Context, path string, result any) error {
	request := httpRequest{method: http.MethodGet, url: e.resolveURL(path), maxAttempts: 1}
	return e.exportError(e.fetchJSON(ctx, &request, result), nil)
}

// Post sends payload as JSON and decodes the response into result. It retries like a chat request.
func (e *Endpoint) Post(ctx context.Context, path string, payload, result any) error {
	data, err := json.Marshal(payload)
	if err != nil {
		return e.NewError(provider.ErrBadRequest, err.Error())
	}
	request := httpRequest{method: http.MethodPost, url: e.resolveURL(path), body: data, maxAttempts: maxAttempts}
	return e.exportError(e.fetchJSON(ctx, &request, result), nil)
}

func (e *Endpoint) fetchJSON(ctx context.Context, request *httpRequest, result any) error {
	request.idleTimeout = e.Timeouts.Idle
	body, err := e.sendRequest(ctx, request)
	if err != nil {
		return err
	}
	defer body.Close()
	data, err := body.readAll()
	if err != nil {
		return err
	}
	err = json.Unmarshal(data, result)
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && strings.Contains(typeErr.Field, ".") {
		err = nil // a type mismatch in one nested field leaves the other fields decoded
	}
	var envelope wire.ErrorEnvelope
	if err != nil || json.Unmarshal(wire.UnwrapArray(data), &envelope) == nil && envelope.IsError() {
		return e.ParseFault(data).ToError()
	}
	return nil
}

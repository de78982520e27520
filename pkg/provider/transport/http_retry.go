package transport

import (
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

const maxAttempts = 3

// An httpRequest is one logical request and its retry state.
type httpRequest struct {
	method      string
	url         *url.URL          // nil if the base URL is invalid
	headers     map[string]string // they replace the endpoint's headers of the same name
	addedHeader http.Header       // its values are appended to those of the same name
	body        any               // nil, a []byte, or a func() (io.Reader, error)
	maxAttempts int
	idleTimeout time.Duration // the maximum time between two reads of the response
	// isInference marks a billed model request, which is sent through [provider.Limit].
	isInference bool
	isStreaming bool

	attemptCount int
	lastFault    *Fault
	retryDelay   time.Duration
}

// sendRequest returns the body of a 2xx response, which the caller must close.
func (e *Endpoint) sendRequest(ctx context.Context, request *httpRequest) (*responseBody, error) {
	if request.url == nil {
		return nil, e.NewError(provider.ErrBadRequest, "the base URL is not valid; expected the form https://host/v1")
	}
	body := newResponseBody(ctx, e, request.idleTimeout)
	client := retryablehttp.Client{
		HTTPClient:     e.HTTPClient,
		RetryMax:       request.maxAttempts - 1,
		ErrorHandler:   retryablehttp.PassthroughErrorHandler,
		RequestLogHook: func(retryablehttp.Logger, *http.Request, int) { request.attemptCount++; body.startAttempt() },
		Backoff:        func(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return request.retryDelay },
		CheckRetry: func(_ context.Context, response *http.Response, err error) (bool, error) {
			fault := e.classifyAttempt(body, response, err)
			if request.lastFault = fault; fault == nil {
				return false, nil
			}
			body.timer.Stop()
			return !request.isRetryExcluded(fault) && e.scheduleRetry(body.ctx, request, fault), nil
		},
	}
	response, err := client.Do(e.buildHTTPRequest(body.ctx, request)) //nolint:bodyclose // classifyAttempt or body.Close closes it
	if err == nil && request.lastFault == nil {
		body.source = response.Body
		body.pauseIdleTimer()
		return body, nil
	}
	body.Close()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	request.lastFault.Attempts = request.attemptCount
	return nil, request.lastFault.ToError()
}

func (e *Endpoint) buildHTTPRequest(ctx context.Context, request *httpRequest) *retryablehttp.Request {
	header := http.Header{}
	switch {
	case e.Key == "":
	case e.keyHeader == "":
		header["Authorization"] = []string{"Bearer " + string(e.Key)}
	default:
		header.Set(e.keyHeader, string(e.Key))
	}
	if request.body != nil {
		header["Content-Type"] = []string{"application/json"}
	}
	if request.isInference {
		header["Accept-Encoding"] = []string{"identity"} // a proxy that compresses a stream buffers it
	}
	maps.Copy(header, e.Header)
	for name, value := range request.headers {
		header.Set(name, value)
	}
	for name, values := range request.addedHeader {
		header.Set(name, strings.Join(slices.Concat(header.Values(name), values), ","))
	}
	template := http.Request{Method: request.method, URL: new(*request.url), Header: header, Close: request.isStreaming && e.closesAfterStream.Load()}
	retryable := &retryablehttp.Request{Request: template.WithContext(ctx)}
	_ = retryable.SetBody(request.body) // it fails only for other body types
	return retryable
}

// classifyAttempt returns nil for a 2xx response, and otherwise closes the response and returns its fault.
func (e *Endpoint) classifyAttempt(body *responseBody, response *http.Response, err error) *Fault {
	if err != nil {
		if urlErr, ok := errors.AsType[*url.Error](err); ok {
			err = urlErr.Err // the URL may contain a secret
		}
		fault := &Fault{Error: provider.Error{Kind: provider.ErrUnavailable, Message: body.describeError(err)}}
		// After any other transport error, the server may have processed the request.
		if opErr, ok := errors.AsType[*net.OpError](err); ok && opErr.Op == "dial" {
			fault.Retry, fault.Hint = true, "check the base URL, and that the server is running"
		}
		return fault
	}
	if response.Header.Get("Server") == "llama.cpp" {
		e.closesAfterStream.Store(true)
	}
	if response.StatusCode/100 == 2 {
		return nil
	}
	defer response.Body.Close()
	body.resetTimer(min(body.idleTimeout, errorBodyTimeout))
	data, _ := io.ReadAll(io.LimitReader(response.Body, wire.MaxErrorBytes)) // after a read error, the status alone classifies the fault
	return e.parseFault(response.StatusCode, response.Header, data)
}

// isRetryExcluded reports whether fault must not be retried here although it is retryable.
// [provider.Limit] queues and resends a request that exceeded a concurrency limit. After a
// gateway timeout, a non-streaming request is probably still running, and will be billed.
func (r *httpRequest) isRetryExcluded(fault *Fault) bool {
	return r.isInference && (fault.Concurrency || fault.Status == http.StatusGatewayTimeout && !r.isStreaming)
}

// scheduleRetry reports whether to send request again after fault, and if so sets request.retryDelay.
func (e *Endpoint) scheduleRetry(ctx context.Context, request *httpRequest, fault *Fault) bool {
	if !fault.Retry || request.attemptCount >= request.maxAttempts || fault.RetryAfter > e.Timeouts.MaxRetryAfter || ctx.Err() != nil {
		return false
	}
	backoff := e.Timeouts.Backoff << (request.attemptCount - 1)
	if errors.Is(fault.Kind, provider.ErrRateLimit) {
		backoff *= 4
	}
	request.retryDelay = max(backoff+rand.N(max(backoff/4, 1)), fault.RetryAfter)
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < request.retryDelay {
		return false
	}
	// The server's message is not logged, because it may echo the request.
	e.Logger.WarnContext(ctx, "retrying a request", "provider", e.Name, "attempt", request.attemptCount,
		"wait", request.retryDelay, "error", fault.Kind, "status", fault.Status)
	return true
}

// waitForRetry is scheduleRetry followed by the delay, for a fault inside a 2xx response.
func (e *Endpoint) waitForRetry(ctx context.Context, request *httpRequest, fault *Fault) bool {
	fault.Attempts = request.attemptCount
	if !e.scheduleRetry(ctx, request, fault) {
		return false
	}
	select {
	case <-time.After(request.retryDelay):
		return true
	case <-ctx.Done():
		return false
	}
}

func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e8) * float64(time.Second))
	}
	if retryTime, err := http.ParseTime(header); err == nil {
		return max(time.Until(retryTime), 0)
	}
	return 0
}

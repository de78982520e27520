package openaicompat_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

func TestErrorClassification(t *testing.T) {
	for _, testCase := range []struct {
		status                   int
		retryAfter, body         string
		expected                 error
		attempts, tokens, window int
	}{
		{503, "", "<html>down</html>", provider.ErrUnavailable, 3, 0, 0},
		{429, "", "", provider.ErrRateLimit, 3, 0, 0},
		{429, "3600", "", provider.ErrRateLimit, 1, 0, 0},
		{429, "", `{"error":{"type":"x","code":"insufficient_quota"}}`, provider.ErrBilling, 1, 0, 0},
		{401, "", "", provider.ErrAuth, 1, 0, 0},
		{400, "", `{"error":{"message":"no","code":null}}`, provider.ErrBadRequest, 1, 0, 0},
		{404, "", `{"error":"model 'x' not found"}`, provider.ErrUnknownModel, 1, 0, 0},
		{404, "", "404 page not found", provider.ErrBadRequest, 1, 0, 0},
		{200, "", `{"error":{"code":502,"message":"upstream"}}`, provider.ErrUnavailable, 1, 0, 0},
		{200, "", `{"code":1001,"msg":"no","success":false}`, provider.ErrUnavailable, 1, 0, 0},
		{200, "", "<html>welcome</html>", provider.ErrUnavailable, 1, 0, 0},
		{413, "", "", provider.ErrOverflow, 1, 0, 0},
		{400, "", `{"error":{"type":"exceed_context_size_error","message":"the request exceeds the available context size","n_prompt_tokens":9000,"n_ctx":4096}}`, provider.ErrOverflow, 1, 9000, 4096},
		{400, "", `{"error":{"message":"Your request exceeded model token limit: 100 (requested: 150)"}}`, provider.ErrOverflow, 1, 150, 100},
		{400, "", `{"error":{"message":"This endpoint's maximum context length is 100 tokens. However, you requested about 170 tokens (150 of text input, 20 in the output)."}}`, provider.ErrOverflow, 1, 150, 100},
		{400, "", `{"message":"This model's maximum context length is 100 tokens. However, you requested 20 output tokens and your prompt contains at least 101 input tokens"}`, provider.ErrOverflow, 1, 101, 100},
		{400, "", `{"error":"the model is loaded with context length of only 100 tokens"}`, provider.ErrOverflow, 1, 0, 100},
	} {
		var attempts atomic.Int64
		_, err := streamRequest(t, newClient(startServer(t, func(w http.ResponseWriter, _ *http.Request) {
			attempts.Add(1)
			w.Header().Set("Retry-After", testCase.retryAfter)
			w.WriteHeader(testCase.status)
			fmt.Fprint(w, testCase.body)
		})), newRequest())
		if err == nil || !errors.Is(err, testCase.expected) || int(attempts.Load()) != testCase.attempts || err.Tokens != testCase.tokens || err.Window != testCase.window {
			t.Errorf("%+v: actual %#v after %d attempts", testCase, err, attempts.Load())
		}
	}
}

func TestRetryWaitsAndSendsTheSameBody(t *testing.T) {
	t.Parallel()
	bodies := make(chan string, 3)
	client := newClient(startServer(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bodies <- string(body); len(bodies) == 1 {
			w.Header().Set("Retry-After", "0.2")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		writeStream(w, okStream)
	}))
	start := time.Now()
	if _, err := streamRequest(t, client, newRequest()); err != nil || time.Since(start) < 200*time.Millisecond {
		t.Fatalf("actual %v after %v", err, time.Since(start))
	}
	if first, second := <-bodies, <-bodies; first != second {
		t.Errorf("sent %s, then %s", first, second)
	}
}

func TestPossiblyBilledRequestIsNotRetried(t *testing.T) {
	t.Parallel()
	blockUntilCancelled := func(r *http.Request) { <-r.Context().Done() }
	for name, testCase := range map[string]struct {
		noStream     bool
		expectedText string
		handler      http.HandlerFunc
	}{
		"connection aborted": {false, "", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
		"gateway":            {true, "504", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGatewayTimeout) }},
		"no headers":         {false, "idle timeout", func(_ http.ResponseWriter, r *http.Request) { blockUntilCancelled(r) }},
		"stalled": {false, "idle timeout", func(w http.ResponseWriter, r *http.Request) {
			writeStream(w, formatDeltaEvents(`"content":"a"`))
			w.(http.Flusher).Flush()
			blockUntilCancelled(r)
		}},
		"unbounded pings": {false, "timed out", func(w http.ResponseWriter, r *http.Request) {
			for ; r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
				writeStream(w, ": ping\n\n")
				w.(http.Flusher).Flush()
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var attempts atomic.Int64
			timeouts := openaicompat.Timeouts{Idle: 300 * time.Millisecond}
			if testCase.expectedText == "timed out" {
				timeouts.Total = 600 * time.Millisecond
			}
			if testCase.expectedText == "" {
				timeouts.Idle = 0
			}
			request := newRequest()
			request.NoStream = testCase.noStream
			_, err := streamRequest(t, newClient(startServer(t, func(w http.ResponseWriter, r *http.Request) {
				attempts.Add(1)
				_, _ = io.Copy(io.Discard, r.Body)
				testCase.handler(w, r)
			}), openaicompat.WithTimeouts(timeouts)), request)
			if err == nil || !errors.Is(err, provider.ErrUnavailable) || !strings.Contains(err.Error(), testCase.expectedText) || attempts.Load() > 1 {
				t.Errorf("actual %v after %d attempts", err, attempts.Load())
			}
		})
	}
}

func TestOpenConnectionAfterDoneIsClosed(t *testing.T) {
	t.Parallel()
	client := newClient(startServer(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		writeStream(w, okStream)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	if _, err := streamRequest(t, client, newRequest()); err != nil {
		t.Error(err)
	}
}

func TestSecretsAreRedacted(t *testing.T) {
	var log bytes.Buffer
	id, secret, _ := strings.Cut(testKey, ".")
	url := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprintf(w, "\x1b[2J%s\n%s %s", r.Header.Get("Authorization"), secret, r.URL)
		_, _ = io.Copy(w, &infiniteReader{text: " " + testKey})
	})
	client := newClient(url+"?token=in-the-query", openaicompat.WithLogger(slog.New(slog.NewJSONHandler(&log, nil))))
	_, err := streamRequest(t, client, newRequest())
	config := openaicompat.Config{Key: openaicompat.Key(testKey)}
	slog.New(slog.NewJSONHandler(&log, nil)).Info("key", "key", config.Key)
	output := fmt.Sprintf("%v %#[1]v %v %+[2]v %#[2]v %+v %#[3]v %+v %s", err, client, config, provider.Limit(client, provider.Limits{}), &log)
	for _, forbidden := range []string{id, secret, "in-the-query", "\x1b"} {
		if strings.Contains(output, forbidden) {
			t.Errorf("%q is not redacted in %s", forbidden, output)
		}
	}
	if len(err.Message) > 1000 || !strings.Contains(log.String(), "retrying") {
		t.Errorf("actual a message of %d bytes, and the log %s", len(err.Message), &log)
	}
}

func TestOnlySameOriginRedirectsAreFollowed(t *testing.T) {
	otherPort := startServer(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	url := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/away/chat/completions":
			http.Redirect(w, r, otherPort, http.StatusTemporaryRedirect)
		case "/near/chat/completions":
			http.Redirect(w, r, "/new", http.StatusPermanentRedirect)
		default:
			writeStream(w, okStream)
		}
	})
	if _, err := streamRequest(t, newClient(url+"/away", openaicompat.WithHTTPClient(&http.Client{})), newRequest()); err == nil || !strings.Contains(err.Message, "redirect") {
		t.Errorf("another port: actual %v", err)
	}
	if _, err := streamRequest(t, newClient(url+"/near"), newRequest()); err != nil {
		t.Errorf("the same origin: %v", err)
	}
}

func TestBaseURLs(t *testing.T) {
	url := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/chat/completions" {
			t.Errorf("actual the path %s", r.URL.Path)
		}
		writeStream(w, okStream)
	})
	for _, base := range []string{url + "/v1/", " " + url + "/v1\n", url + "/v1/chat/completions", url + "/v1/?a=b"} {
		if _, err := streamRequest(t, newClient(base), newRequest()); err != nil {
			t.Errorf("%q: %v", base, err)
		}
	}
	for _, base := range []string{"", strings.TrimPrefix(url, "http://"), "http://"} {
		if _, err := streamRequest(t, newClient(base), newRequest()); err == nil || !strings.Contains(err.Message, "base URL is not valid") {
			t.Errorf("%q: actual %v", base, err)
		}
	}
}

func TestDialErrorIsRetried(t *testing.T) {
	failingTransport := roundTripper(func(*http.Request) (*http.Response, error) {
		return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	})
	_, err := streamRequest(t, newClient("http://127.0.0.1", openaicompat.WithHTTPClient(&http.Client{Transport: failingTransport})), newRequest())
	if err.Attempts != 3 || !errors.Is(err, provider.ErrUnavailable) || !strings.Contains(err.Message, "server is running") {
		t.Errorf("actual %#v", err)
	}
}

func TestPooledBodiesSurviveEarlyResponses(t *testing.T) {
	const size = 300_000
	for _, http2 := range []bool{false, true} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 is always full duplex
			writeStream(w, formatDeltaEvents(`"content":"a"`))
			w.(http.Flusher).Flush()
			body, _ := io.ReadAll(r.Body)
			if len(body) < size || bytes.Count(body, body[size/2:size/2+1]) != size {
				t.Errorf("a body of %d bytes contains bytes of another request", len(body))
			}
			writeStream(w, okStream)
		}))
		server.EnableHTTP2 = http2
		server.StartTLS()
		client := newClient(server.URL, openaicompat.WithHTTPClient(server.Client()))
		var calls sync.WaitGroup
		for _, letter := range "ABCDEF" {
			calls.Go(func() {
				for range 8 {
					request := &provider.Request{Messages: []provider.Message{provider.User(strings.Repeat(string(letter), size))}}
					if _, err := provider.Complete(t.Context(), client, request); err != nil {
						t.Error(err)
					}
				}
			})
		}
		calls.Wait()
		server.Close()
	}
}

func TestConcurrentCallsReuseConnectionsWithBoundedMemory(t *testing.T) {
	const calls = 500
	var connectionCount atomic.Int64
	var barrier sync.RWMutex
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		writeStream(w, formatDeltaEvents(`"content":"a"`))
		w.(http.Flusher).Flush()
		barrier.RLock()
		defer barrier.RUnlock()
		writeStream(w, okStream)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connectionCount.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	measureHeap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	client, before := newClient(server.URL), measureHeap()
	for range 2 {
		var started, finished sync.WaitGroup
		started.Add(calls)
		barrier.Lock()
		for range calls {
			finished.Go(func() {
				markStarted := sync.OnceFunc(started.Done)
				for _, err := range client.Stream(t.Context(), newRequest()) {
					if markStarted(); err != nil {
						t.Error(err)
					}
				}
			})
		}
		started.Wait()
		bytesPerCall := (measureHeap() - before) / calls
		if t.Logf("%d bytes per call, client and server combined", bytesPerCall); bytesPerCall > 100<<10 {
			t.Error("expected at most 100 KiB per call")
		}
		barrier.Unlock()
		finished.Wait()
	}
	// Under load, the end of a stream can arrive after the drain timeout, which closes its connection.
	if n := connectionCount.Load(); n > calls*3/2 {
		t.Errorf("two batches of %d calls opened %d connections", calls, n)
	}
}

// Package httpserver serves MCP's Streamable HTTP at /mcp. It is stateless,
// so any replica can serve any request.
package httpserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/ex-mcp/ex-mcp-server/internal/transport/access"
	"github.com/ex-mcp/ex-mcp-server/internal/transport/bulk"
	"github.com/ex-mcp/ex-mcp-server/internal/transport/jsonrpc"
)

const (
	maxControlMessageBytes = 4 << 10
	writeTimeout           = time.Minute
)

// Config configures the server. Only Token is required.
type Config struct {
	Token        string
	AllowedHosts []string
	Version      string // for /healthz
	Logger       *slog.Logger

	MaxInflight   int           // concurrent requests; zero means 1024
	MaxBytes      int64         // request body limit; zero means 32 MiB
	ShutdownGrace time.Duration // zero means 60 s
}

type endpoint struct {
	srv        *server.MCPServer
	mcpHandler http.Handler
	slots      chan struct{}
	maxBytes   int64
	serveCtx   context.Context
}

// Serve serves srv until ctx is done, and then waits for in-flight calls. It adds
// a hook to srv, so no other transport may be serving srv yet.
func Serve(ctx context.Context, listener net.Listener, srv *server.MCPServer, config Config) error {
	defer listener.Close()
	guard, err := access.NewGuard(config.Token, config.AllowedHosts)
	if err != nil {
		return err
	}
	logger := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	bulk.InstallHook(srv)
	e := &endpoint{srv: srv, slots: make(chan struct{}, cmp.Or(config.MaxInflight, 1024)), maxBytes: cmp.Or(config.MaxBytes, 32<<20), serveCtx: ctx}
	e.mcpHandler = server.NewStreamableHTTPServer(srv,
		server.WithStateLess(true),
		server.WithHTTPContextFunc(e.installSession),
		server.WithDisableLocalhostProtection(true), // guard validates Host on every listener
		server.WithMaxRequestBodyBytes(e.maxBytes),
		server.WithStreamableHTTPLogger(logger),
	)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, map[string]string{"status": "ok", "version": config.Version})
	})
	guarded := http.NewServeMux()
	guarded.Handle("POST /mcp", e) // a stateless server supports neither GET nor DELETE
	guarded.Handle("POST /mcp/{$}", e)
	mux.Handle("/", guard.RequireAllowedHost(guard.RequireToken(guarded)))
	return access.Serve(ctx, listener, mux, cmp.Or(config.ShutdownGrace, time.Minute), logger)
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	session, ok := newSession(w, r)
	if !ok {
		rejectRequest(w, http.StatusNotFound, "the Mcp-Session-Id header is malformed; initialize again")
		return
	}
	atCapacity := false
	select {
	case e.slots <- struct{}{}:
		defer func() { <-e.slots }()
	default:
		atCapacity = true
	}
	limit := e.maxBytes
	if atCapacity {
		limit = maxControlMessageBytes
	}
	body, err := readBody(w, r, limit)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case atCapacity && !isControlMessage(body):
		w.Header().Set("Retry-After", "1")
		rejectRequest(w, http.StatusServiceUnavailable, fmt.Sprintf("the limit of %d concurrent requests (EX_HTTP_MAX_INFLIGHT) is reached; try again later", cap(e.slots)))
		return
	case tooLarge:
		rejectRequest(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the request body exceeds the limit of %d bytes; split the call", limit))
		return
	case err != nil:
		rejectRequest(w, http.StatusBadRequest, "the request body is incomplete; resend the request")
		return
	}
	ctx, body := bulk.ExtractArguments(r.Context(), body)
	if _, rejection := jsonrpc.ParseEnvelope(body); rejection != nil {
		writeJSON(w, http.StatusBadRequest, rejection)
		return
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if r.Header.Get(mcp.HeaderMethod) == string(mcp.MethodSubscriptionsListen) && session.isModernProtocol {
		// A subscription stream requires mcp-go's session type, and runs until it is cancelled.
		defer context.AfterFunc(e.serveCtx, cancel)()
	} else {
		ctx = context.WithValue(ctx, sessionKey{}, session)
	}
	r = r.WithContext(ctx)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	w.Header().Set("X-Accel-Buffering", "no")
	e.mcpHandler.ServeHTTP(responseWriter{w}, r)
}

func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	if r.ContentLength > limit {
		return nil, &http.MaxBytesError{Limit: limit}
	}
	return io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
}

// isControlMessage reports whether body is a ping or a cancellation, which are exempt from MaxInflight.
func isControlMessage(body []byte) bool {
	var message struct{ Method mcp.MCPMethod }
	return json.Unmarshal(body, &message) == nil && (message.Method == mcp.MethodNotificationCancelled || message.Method == mcp.MethodPing)
}

func rejectRequest(w http.ResponseWriter, status int, reason string) {
	writeJSON(w, status, mcp.NewJSONRPCError(mcp.RequestId{}, mcp.INVALID_REQUEST, reason, nil))
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(responseWriter{w}).Encode(body)
}

// responseWriter sets a deadline on each write, so that a client that stops reading
// releases its slot. It also applies [jsonrpc.OmitNullID].
type responseWriter struct{ http.ResponseWriter }

func (w responseWriter) Write(data []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout))
	if _, err := w.ResponseWriter.Write(jsonrpc.OmitNullID(data)); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (w responseWriter) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

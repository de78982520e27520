// Package stdio serves MCP over a pair of streams, one message per line.
//
// Unlike mcp-go's StdioServer, it runs up to 1,024 calls concurrently, writes a
// call's notifications before its response, limits the line length, and lets
// calls finish after the input reaches EOF.
package stdio

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/ex-mcp/ex-mcp-server/internal/transport/bulk"
	"github.com/ex-mcp/ex-mcp-server/internal/transport/jsonrpc"
)

const (
	maxLineBytes = 32 << 20
	maxCalls     = 1024
	// drainTimeout is how long running calls may continue after the input reaches EOF.
	drainTimeout = 10 * time.Minute
	// cancelTimeout is how long cancelled calls have to store their state.
	cancelTimeout = 2 * time.Second
)

// connection is the server side of one client's stream pair.
type connection struct {
	srv     *server.MCPServer
	logger  *slog.Logger
	out     *output
	session *session

	mu       sync.Mutex
	calls    map[string]context.CancelFunc // by request id
	draining bool                          // set once new calls are no longer accepted
	running  sync.WaitGroup
}

// Serve handles the messages from in and writes responses to out. It returns nil when
// in reaches EOF and all calls have finished, out is closed, or ctx is done. logger may be nil.
//
// It adds a hook to srv, so no other transport may be serving srv yet. A read
// from in may still be blocked when Serve returns.
func Serve(ctx context.Context, srv *server.MCPServer, in io.Reader, out io.Writer, logger *slog.Logger) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	bulk.InstallHook(srv)
	conn := &connection{srv: srv, logger: cmp.Or(logger, slog.New(slog.DiscardHandler)), out: newOutput(ctx.Done()), calls: map[string]context.CancelFunc{}}
	conn.session = newSession(conn.out)
	if err := srv.RegisterSession(ctx, conn.session); err != nil {
		return err
	}
	defer srv.UnregisterSession(ctx, conn.session.SessionID())

	done := make(chan error, 2)
	go func() { done <- conn.out.writeTo(out) }()
	go func() {
		err := conn.readMessages(srv.WithContext(ctx, conn.session), in)
		conn.drainCalls(ctx, out)
		done <- err
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
	}
	stop()
	select {
	case <-conn.stopAcceptingCalls():
	case <-time.After(cancelTimeout):
	}
	return err
}

// stopAcceptingCalls returns a channel that is closed when all running calls have returned.
func (conn *connection) stopAcceptingCalls() <-chan struct{} {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	conn.draining = true
	idle := make(chan struct{})
	go func() {
		conn.running.Wait()
		close(idle)
	}()
	return idle
}

// drainCalls waits until all responses are written, the client closes out, or drainTimeout elapses.
func (conn *connection) drainCalls(ctx context.Context, out io.Writer) {
	idle, deadline := conn.stopAcceptingCalls(), time.After(drainTimeout)
	for !isReaderClosed(out) {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-idle:
			conn.out.flush()
			return
		case <-deadline:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (conn *connection) readMessages(ctx context.Context, in io.Reader) error {
	defer conn.session.cancelInput()
	for lines := newLineReader(in); ctx.Err() == nil; {
		line, tooLong, err := lines.readLine()
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if tooLong {
			conn.rejectMessage(jsonrpc.NewError(jsonrpc.RecoverID(line), mcp.INVALID_REQUEST,
				fmt.Sprintf("the message exceeds the limit of %d MiB; specify files by path, or split the call", maxLineBytes>>20)))
		} else if len(line) > 0 {
			conn.dispatchMessage(ctx, line)
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("reading from the client: %w", err)
		}
	}
	return nil
}

// dispatchMessage runs on the reader goroutine, so each message takes effect before the next is read.
func (conn *connection) dispatchMessage(ctx context.Context, line []byte) {
	ctx, line = bulk.ExtractArguments(ctx, line)
	message, rejection := jsonrpc.ParseEnvelope(line)
	switch {
	case rejection != nil:
		conn.rejectMessage(rejection)
	case message.Method == "":
		conn.session.deliverResponse(message.ID, message.Result)
	case message.Method == mcp.MethodNotificationCancelled && message.ID.IsNil():
		conn.cancelCall(line)
	case message.ID.IsNil(), message.Method == mcp.MethodInitialize, message.Method == mcp.MethodPing:
		if message.Method == mcp.MethodNotificationRootsListChanged {
			conn.session.invalidateRoots()
		}
		conn.out.enqueueMessage(conn.handleMessage(ctx, message.ID, line))
	default:
		if rejection := conn.startCall(ctx, message.ID, message.Method, line); rejection != nil {
			conn.out.enqueueMessage(rejection)
		}
	}
}

func (conn *connection) startCall(ctx context.Context, id mcp.RequestId, method mcp.MCPMethod, line []byte) (rejection mcp.JSONRPCMessage) {
	key := id.String()
	conn.mu.Lock()
	defer conn.mu.Unlock()
	switch {
	case conn.draining:
		return nil
	case conn.calls[key] != nil: // an error with this id would be mistaken for the first call's response
		return mcp.NewJSONRPCError(mcp.RequestId{}, mcp.INVALID_REQUEST, "the request id is in use by a running call; use a unique id for each request", nil)
	case len(conn.calls) >= maxCalls:
		return mcp.NewJSONRPCError(id, mcp.INTERNAL_ERROR, fmt.Sprintf("the limit of %d concurrent calls is reached; retry after a call finishes",
			maxCalls), nil)
	}
	ctx, cancel := context.WithCancel(ctx)
	conn.calls[key] = cancel
	conn.running.Go(func() {
		defer cancel()
		if method == mcp.MethodSubscriptionsListen { // it runs until it is cancelled
			defer context.AfterFunc(conn.session.inputCtx, cancel)()
		}
		response := conn.handleMessage(ctx, id, line)
		conn.mu.Lock()
		delete(conn.calls, key)
		conn.mu.Unlock()
		if ctx.Err() == nil {
			conn.out.enqueueMessage(response)
		}
	})
	return nil
}

func (conn *connection) cancelCall(line []byte) {
	var message struct {
		Params struct {
			RequestID mcp.RequestId `json:"requestId"`
		} `json:"params"`
	}
	if json.Unmarshal(line, &message) != nil {
		return
	}
	conn.mu.Lock()
	defer conn.mu.Unlock()
	if cancel := conn.calls[message.Params.RequestID.String()]; cancel != nil {
		cancel()
	}
}

// handleMessage returns the response, or nil if there is none. Encoding it here avoids blocking the writer goroutine.
func (conn *connection) handleMessage(ctx context.Context, id mcp.RequestId, line []byte) (response mcp.JSONRPCMessage) {
	defer func() {
		if cause := recover(); cause != nil {
			conn.logger.Error("a request panicked", "cause", cause, "stack", string(debug.Stack()))
			if !id.IsNil() {
				response = mcp.NewJSONRPCError(id, mcp.INTERNAL_ERROR, "internal error; see the server log for the cause", nil)
			}
		}
	}()
	if response = conn.srv.HandleMessage(ctx, line); response == nil {
		return nil
	}
	data, err := json.Marshal(response)
	if err != nil {
		return mcp.NewJSONRPCError(id, mcp.INTERNAL_ERROR, "the response cannot be encoded: "+err.Error(), nil)
	}
	return encodedMessage(data)
}

func (conn *connection) rejectMessage(rejection *mcp.JSONRPCError) {
	conn.logger.Warn("rejected a message", "reason", rejection.Error.Message)
	conn.out.enqueueMessage(rejection)
}

// Package daemon serves tools over the WebSocket protocol of EX MCP Server, in
// which each frame is one JSON object with an op.
package daemon

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/transport/access"
)

// cancelTimeout is how long cancelled calls have to store their state.
const cancelTimeout = 2 * time.Second

// Tools is the tool set that the daemon serves. It must be safe for concurrent use.
type Tools interface {
	// List returns the tools' definitions.
	List() []Tool
	// Lookup resolves a tool name or alias. Its error is sent to the client.
	Lookup(name string) (tool string, err error)
	// Call blocks until the tool's complete result is available or ctx is done.
	// arguments is a JSON object. An error that the tool reports is returned as a
	// result, not as an error.
	Call(ctx context.Context, tool string, arguments json.RawMessage, progress func(note string)) (string, error)
	// ProviderOf returns the provider of model, or "" if it is unknown. It does not block.
	ProviderOf(model string) string
}

// Config configures the daemon. The EXAI_WS_ settings document its fields and define their defaults.
type Config struct {
	Token        string
	AllowedHosts []string
	LogDir       string // for the health and pid files
	Logger       *slog.Logger

	MaxBytes                    int64 // frame size limit
	HelloTimeout, CallTimeout   time.Duration
	PingInterval, PingTimeout   time.Duration // PingTimeout is also the write timeout
	ProgressInterval, ResultTTL time.Duration
	RetryAfter, ShutdownGrace   time.Duration

	GlobalMaxInflight, SessionMaxInflight int
	ProviderMaxInflight                   map[string]int // by Tools.ProviderOf
	// DisableCoalesceFor lists the tools that one client may call concurrently with identical arguments.
	DisableCoalesceFor []string
}

type daemon struct {
	Config
	tools Tools
	guard *access.Guard
	// callCtx is cancelled after the listener has closed and calls have finished or ShutdownGrace has elapsed.
	callCtx      context.Context
	sessionCount atomic.Int64

	mu       sync.Mutex
	stopping bool
	running  map[callKey]*call
	results  resultCache
	calls    sync.WaitGroup
	peers    sync.WaitGroup
}

// Serve serves tools until ctx is done, and then waits for in-flight calls.
func Serve(ctx context.Context, listener net.Listener, tools Tools, config Config) error {
	defer listener.Close()
	guard, err := access.NewGuard(config.Token, config.AllowedHosts)
	if err != nil {
		return err
	}
	callCtx, cancelCalls := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelCalls()
	d := &daemon{Config: config, tools: tools, guard: guard, callCtx: callCtx, running: map[callKey]*call{}}
	var healthWriter sync.WaitGroup
	healthWriter.Go(func() { d.maintainHealthFiles(listener.Addr()) })

	err = access.Serve(ctx, listener, guard.RequireAllowedHost(d), cancelTimeout, d.Logger)
	d.mu.Lock()
	d.stopping = true
	d.mu.Unlock()
	waitWithTimeout(d.ShutdownGrace, &d.calls)
	cancelCalls()
	waitWithTimeout(cancelTimeout, &d.calls, &d.peers, &healthWriter)
	return err
}

func waitWithTimeout(limit time.Duration, groups ...*sync.WaitGroup) {
	done := make(chan struct{})
	go func() {
		for _, group := range groups {
			group.Wait()
		}
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}

// runPeriodically calls action after each interval until ctx is done.
func runPeriodically(ctx context.Context, interval time.Duration, action func()) {
	for {
		select {
		case <-time.After(interval):
			action()
		case <-ctx.Done():
			return
		}
	}
}

// Package jobs runs calls in the background, and stores and pages their results.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
)

const (
	maxRunningCalls = 4096
	// cancelGracePeriod is how long Drain waits for cancelled calls to store their results.
	cancelGracePeriod = 2 * time.Second
)

var errShutdown = errors.New("the server shut down before the call finished; repeat the call")

// A Job is one call. Its Run must not panic.
type Job struct {
	Recorder *calllog.Recorder
	Run      func(context.Context)
	// OnProgress may be nil. It is not called after the method that received the job has returned.
	OnProgress func(string)
}

// A Manager tracks the running calls of one process. It is safe for concurrent use.
type Manager struct {
	store thread.Store
	// fallbackStore keeps paid results in memory while store is failing.
	fallbackStore thread.Store

	mu      sync.Mutex
	running map[string]*runningCall
}

type runningCall struct {
	cancel    context.CancelCauseFunc
	done      chan struct{} // closed when Job.Run has returned
	delivered chan struct{} // closed when the result has been returned or stored
}

// NewManager returns a manager that keeps results in store.
func NewManager(store thread.Store) *Manager {
	return &Manager{store: store, fallbackStore: thread.NewMemory(), running: map[string]*runningCall{}}
}

// RunToCompletion runs job and waits for it. It fails only if too many calls are running.
func (m *Manager) RunToCompletion(ctx context.Context, job Job) error {
	call, err := m.startJob(ctx, job)
	if err != nil {
		return err
	}
	defer m.removeCall(job.Recorder.ID)
	job.Recorder.WatchProgress(ctx, call.done, nil, job.OnProgress)
	return nil
}

// startJob runs job in a new goroutine. The goroutine that delivers the result must call removeCall.
func (m *Manager) startJob(ctx context.Context, job Job) (*runningCall, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.running) >= maxRunningCalls {
		return nil, fmt.Errorf("the server is at its limit of %d running calls; try again shortly", maxRunningCalls)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	call := &runningCall{cancel: cancel, done: make(chan struct{}), delivered: make(chan struct{})}
	m.running[job.Recorder.ID] = call
	go func() {
		defer close(call.done)
		job.Run(ctx)
	}()
	return call, nil
}

func (m *Manager) findCall(id string) *runningCall {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.running[id]
}

func (m *Manager) removeCall(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running[id].cancel(nil)
	close(m.running[id].delivered)
	delete(m.running, id)
}

// Drain waits until the results of all running calls are delivered. If ctx ends
// first, it cancels the calls and returns the error of ctx.
func (m *Manager) Drain(ctx context.Context) error {
	m.mu.Lock()
	calls := slices.Collect(maps.Values(m.running))
	m.mu.Unlock()
	if waitUntilDelivered(ctx, calls) {
		return nil
	}
	for _, call := range calls {
		call.cancel(errShutdown)
	}
	graceCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelGracePeriod)
	defer cancel()
	waitUntilDelivered(graceCtx, calls)
	return ctx.Err()
}

func waitUntilDelivered(ctx context.Context, calls []*runningCall) bool {
	for _, call := range calls {
		select {
		case <-call.delivered:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

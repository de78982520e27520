package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
)

const (
	pollInterval = 100 * time.Millisecond
	// heartbeatTimeout is the time without a heartbeat after which a call's process counts as dead.
	heartbeatTimeout = 10 * time.Second
)

// A FetchRequest selects a page of a call that is running or stored.
type FetchRequest struct {
	CallID string
	Page   int
	// Cancel stops the call if it is still running.
	Cancel     bool
	Timeout    time.Duration
	OnProgress func(string)
}

// Fetch waits for the call to finish, for at most request.Timeout. Pages is zero if it is still running.
func (m *Manager) Fetch(ctx context.Context, request FetchRequest) (thread.Call, error) {
	timeout := time.After(request.Timeout)
	for {
		// The lookup precedes the load: a call that ends between the two has been stored by then.
		local := m.findCall(request.CallID)
		stored, err := m.loadCall(ctx, request.CallID, request.Page)
		switch {
		case err != nil || stored.Pages > 0:
			return stored, err
		case local == nil && stored.Silence > heartbeatTimeout:
			return stored, fmt.Errorf("the server process that ran this call has died (last heartbeat %s ago, at: %s); repeat the call",
				stored.Silence.Round(time.Second), stored.Progress)
		case request.Cancel && local != nil:
			local.cancel(nil)
		case request.Cancel:
			if err := m.store.Cancel(ctx, request.CallID); err != nil {
				return stored, err
			}
		}
		request.OnProgress("waiting: " + stored.Progress)
		var delivered <-chan struct{}
		if local != nil {
			delivered = local.delivered
		}
		select {
		case <-delivered:
		case <-time.After(pollInterval):
		case <-timeout:
			return stored, nil
		case <-ctx.Done():
			return stored, ctx.Err()
		}
	}
}

func (m *Manager) loadCall(ctx context.Context, callID string, page int) (thread.Call, error) {
	fallback, fallbackErr := m.fallbackStore.Call(ctx, callID, page)
	stored, err := fallback, error(nil)
	if fallback.Pages == 0 {
		if stored, err = m.store.Call(ctx, callID, page); err != nil && fallbackErr == nil {
			return fallback, nil
		}
	}
	if _, canLink := m.store.(thread.CallLinker); errors.Is(err, thread.ErrNotFound) || (fallback.Pages > 0 || !canLink) && m.isThreadDeleted(ctx, stored) {
		return thread.Call{}, fmt.Errorf("no call has the id %q; results are kept for %d days or until their thread is deleted, so repeat the call",
			textfmt.Truncate(callID, 80), resultRetention/(24*time.Hour))
	}
	return stored, err
}

// isThreadDeleted checks a result that its store could not link to its thread.
func (m *Manager) isThreadDeleted(ctx context.Context, stored thread.Call) bool {
	var header Header
	if json.Unmarshal([]byte(stored.Page), &header) != nil || header.ContinuationID == "" {
		return false
	}
	_, err := m.store.Load(ctx, header.ContinuationID)
	return errors.Is(err, thread.ErrNotFound)
}

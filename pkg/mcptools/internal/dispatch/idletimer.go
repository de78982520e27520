package dispatch

import (
	"errors"
	"sync"
	"time"
)

// minIdleTimeout is the minimum time to wait for a stream event after the first model has responded.
// It is shorter than the usual timeout of an MCP client.
const minIdleTimeout = 40 * time.Second

var errIdleTimeout = errors.New("it sent no data within the idle timeout after the other models had responded")

// An idleTimer calls onTimeout when none of the remaining participants emits an event.
type idleTimer struct {
	startTime time.Time
	onTimeout func()

	mu      sync.Mutex
	timeout time.Duration
	timer   *time.Timer
}

// start is called when a participant has responded. Only the first call has an effect.
func (t *idleTimer) start() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer == nil {
		t.timeout = max(minIdleTimeout, 2*time.Since(t.startTime))
		t.timer = time.AfterFunc(t.timeout, t.onTimeout)
	}
}

func (t *idleTimer) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer != nil {
		t.timer.Reset(t.timeout)
	}
}

func (t *idleTimer) stop() {
	if t.timer != nil {
		t.timer.Stop()
	}
}

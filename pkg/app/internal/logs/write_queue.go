package logs

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const maxQueuedBytes = 1 << 20

// A writeQueue writes in the background, so that a client that never reads the
// server's stderr cannot stall its calls.
type writeQueue struct {
	output io.Writer

	mu           sync.Mutex
	pending      []byte
	droppedCount int
	drained      chan struct{} // nil while nothing is being written
}

func (q *writeQueue) enqueue(line []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.pending) > maxQueuedBytes {
		q.droppedCount++
		return
	}
	q.pending = append(q.pending, line...)
	if q.drained == nil {
		q.drained = make(chan struct{})
		// The delay batches the lines of a fast call into one write.
		time.AfterFunc(2*time.Millisecond, q.drain)
	}
}

func (q *writeQueue) drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.pending) > 0 {
		lines := q.pending
		if q.droppedCount > 0 {
			lines = fmt.Appendf(lines, "%d lines were dropped because stderr was not read; the server log contains them\n", q.droppedCount)
		}
		q.pending, q.droppedCount = nil, 0
		q.mu.Unlock()
		_, _ = q.output.Write(lines) // a failure of stderr cannot be reported
		q.mu.Lock()
	}
	close(q.drained)
	q.drained = nil
}

func (q *writeQueue) flush(timeout time.Duration) {
	q.mu.Lock()
	drained := q.drained
	q.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(timeout):
		}
	}
}

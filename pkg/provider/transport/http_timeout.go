package transport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

const (
	maxStreamBytes = 256 << 20 // of a stream, including its framing

	errorBodyTimeout = 5 * time.Second
	drainTimeout     = 100 * time.Millisecond
)

var errTimerExpired = errors.New("response timer expired")

// A responseBody enforces the idle timeout, the total timeout and the size limit
// of a response. The idle timer runs only during Read, so a slow consumer does not trigger it.
type responseBody struct {
	endpoint    *Endpoint
	ctx         context.Context
	cancel      context.CancelCauseFunc
	timer       *time.Timer
	idleTimeout time.Duration
	deadline    time.Time
	source      io.ReadCloser
	bytesRead   int
}

func newResponseBody(ctx context.Context, endpoint *Endpoint, idleTimeout time.Duration) *responseBody {
	body := &responseBody{endpoint: endpoint, idleTimeout: idleTimeout}
	body.ctx, body.cancel = context.WithCancelCause(ctx)
	return body
}

// startAttempt sets the deadline of an attempt and starts its timer.
func (b *responseBody) startAttempt() {
	totalTimeout := b.endpoint.Timeouts.Total
	b.deadline = time.Now().Add(totalTimeout)
	b.timer = time.AfterFunc(min(b.idleTimeout, totalTimeout), func() { b.cancel(errTimerExpired) })
}

// resetTimer cancels the attempt after timeout or at its deadline, whichever is earlier.
func (b *responseBody) resetTimer(timeout time.Duration) {
	b.timer.Reset(min(timeout, time.Until(b.deadline)))
}

func (b *responseBody) hasIdleTimeout() bool { return b.idleTimeout < b.endpoint.Timeouts.Total }

func (b *responseBody) pauseIdleTimer() {
	if b.hasIdleTimeout() {
		b.resetTimer(b.endpoint.Timeouts.Total)
	}
}

func (b *responseBody) Read(buffer []byte) (int, error) {
	if b.bytesRead > maxStreamBytes {
		return 0, newSizeLimitError(maxStreamBytes)
	}
	if b.hasIdleTimeout() {
		b.resetTimer(b.idleTimeout)
		defer b.pauseIdleTimer()
	}
	count, err := b.source.Read(buffer)
	b.bytesRead += count
	return count, err
}

func (b *responseBody) readAll() ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(b, wire.MaxResponseBytes+1))
	if len(data) > wire.MaxResponseBytes {
		err = newSizeLimitError(wire.MaxResponseBytes)
	}
	if err != nil {
		return nil, b.wrapReadError(err)
	}
	return data, nil
}

// drainSource reads the remainder of a finished stream, so that its connection can be reused.
func (b *responseBody) drainSource() {
	b.resetTimer(drainTimeout)
	_, _ = io.CopyN(io.Discard, b.source, 512) // after an error, the connection is closed instead
}

func (b *responseBody) Close() {
	b.timer.Stop()
	if b.source != nil {
		b.source.Close()
	}
	b.cancel(nil)
}

func (b *responseBody) wrapReadError(err error) error {
	if b.ctx.Err() != nil && !errors.Is(context.Cause(b.ctx), errTimerExpired) {
		return b.ctx.Err()
	}
	return b.endpoint.NewError(provider.ErrUnavailable, "reading the response failed: "+b.describeError(err))
}

func (b *responseBody) describeError(err error) string {
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return newSizeLimitError(wire.MaxResponseBytes).Error()
	case !errors.Is(context.Cause(b.ctx), errTimerExpired):
		return err.Error()
	case time.Until(b.deadline) <= 0:
		return fmt.Sprintf("timed out after %v (total timeout)", b.endpoint.Timeouts.Total)
	default:
		return fmt.Sprintf("timed out after %v without data (idle timeout)", b.idleTimeout)
	}
}

func newSizeLimitError(limitBytes int) error {
	return fmt.Errorf("the response exceeds the limit of %d MiB", limitBytes>>20)
}

package provider

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// throttleDuration is how long a rate-limit error keeps the limits lowered.
const throttleDuration = 30 * time.Second

// concurrencyBackoffs are the delays after a concurrency error for a request that overlapped no
// other request of this limiter: the vendor's counter lags, or another program uses the account.
var concurrencyBackoffs = [...]time.Duration{200 * time.Millisecond, 2 * time.Second}

// Limits are client-side rate limits. A zero field is unlimited.
type Limits struct {
	// RPM is the maximum number of requests per minute. They are evenly spaced.
	RPM int
	// MaxInFlight is the maximum number of concurrent requests.
	MaxInFlight int
}

// Limit returns p with its requests queued in FIFO order to stay within limits. A
// rate-limit error lowers the limits for 30 seconds. A request that is rejected
// because of the vendor's concurrency limit is queued and sent again.
func Limit(p Provider, limits Limits) Provider {
	return ApplyMiddleware(p, func(next StreamFunc) StreamFunc {
		l := &limiter{provider: p, next: next, maxInFlight: math.MaxInt, maxRate: rate.Inf}
		if limits.MaxInFlight > 0 {
			l.maxInFlight = limits.MaxInFlight
		}
		if limits.RPM > 0 {
			l.maxRate = rate.Limit(limits.RPM) / 60
		}
		l.inFlightLimit, l.rateLimiter = l.maxInFlight, rate.NewLimiter(l.maxRate, 1)
		return l.streamWithRetries
	})
}

type limiter struct {
	provider    Provider
	next        StreamFunc
	maxInFlight int
	maxRate     rate.Limit
	rateLimiter *rate.Limiter

	mutex          sync.Mutex
	inFlightLimit  int // maxInFlight, or less after a concurrency error
	inFlight       int
	completedCount int
	queue          []chan struct{}
	restoreTimer   *time.Timer
}

func (l *limiter) streamWithRetries(ctx context.Context, request *Request) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for isRetry, backoffCount := false, 0; ; isRetry = true {
			result := l.runAttempt(ctx, request, isRetry, yield)
			if result.stopped {
				return
			}
			if result.concurrencyErr == nil {
				yield(result.lastEvent, result.err)
				return
			}
			if result.overlapped && result.concurrencyErr.Attempts <= len(concurrencyBackoffs) {
				continue
			}
			backoffCount += max(result.concurrencyErr.Attempts, 1)
			if backoffCount > len(concurrencyBackoffs) || result.concurrencyErr.RetryAfter > throttleDuration {
				finalErr := *result.concurrencyErr
				finalErr.Attempts = backoffCount
				yield(Event{}, &finalErr)
				return
			}
			select {
			case <-time.After(max(concurrencyBackoffs[backoffCount-1], result.concurrencyErr.RetryAfter)):
			case <-ctx.Done():
			}
		}
	}
}

// An attemptResult is the outcome of sending a request once.
type attemptResult struct {
	lastEvent      Event
	err            error
	stopped        bool   // there is no last event to yield
	concurrencyErr *Error // set if the request can be retried after a concurrency error
	overlapped     bool   // another request of this limiter was in flight
}

// runAttempt yields all events except the last, which the caller yields after the slot
// is released, because its consumer may send another request from the loop body.
func (l *limiter) runAttempt(ctx context.Context, request *Request, isRetry bool, yield func(Event, error) bool) (result attemptResult) {
	completedAtStart, err := l.acquireSlot(ctx, isRetry)
	if err != nil {
		return attemptResult{err: err}
	}
	defer func() { result.overlapped = l.releaseSlot(result.err, completedAtStart) }()
	if l.maxRate != rate.Inf && l.rateLimiter.Wait(ctx) != nil {
		if ctx.Err() != nil {
			return attemptResult{err: ctx.Err()}
		}
		return attemptResult{err: fmt.Errorf("the requests-per-minute limit of %s would delay the request past its deadline: %w", l.provider.Name(), context.DeadlineExceeded)}
	}
	canRetry := true
	for event, err := range l.next(ctx, request) {
		if err != nil || event.Kind == EventDone {
			result = attemptResult{lastEvent: event, err: err}
			if providerErr, ok := errors.AsType[*Error](err); ok && providerErr.Concurrency && canRetry {
				result.concurrencyErr = providerErr
			}
			return result
		}
		// A concurrency error can arrive mid-stream. A second EventStart then signals the restart.
		canRetry = canRetry && (event.Kind == EventStart || request.Restartable)
		if !yield(event, nil) {
			break
		}
	}
	return attemptResult{stopped: true}
}

// acquireSlot waits until inFlight can be incremented. A retry is inserted at the front of the queue.
func (l *limiter) acquireSlot(ctx context.Context, isRetry bool) (completedCount int, err error) {
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.inFlight < l.inFlightLimit {
		l.inFlight++
		return l.completedCount, nil
	}
	admitted, queueIndex := make(chan struct{}), len(l.queue)
	if isRetry {
		queueIndex = 0
	}
	l.queue = slices.Insert(l.queue, queueIndex, admitted)
	l.mutex.Unlock()
	select {
	case <-admitted:
	case <-ctx.Done():
	}
	l.mutex.Lock()
	if i := slices.Index(l.queue, admitted); i >= 0 {
		l.queue = slices.Delete(l.queue, i, i+1)
		return 0, ctx.Err()
	}
	return l.completedCount, nil
}

// releaseSlot decrements inFlight, and lowers the concurrency or rate limit if err is a
// rate-limit error. It reports whether another request overlapped this one.
func (l *limiter) releaseSlot(err error, completedAtStart int) (overlapped bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.inFlight--
	overlapped = l.inFlight > 0 || l.completedCount > completedAtStart
	l.completedCount++
	if providerErr, ok := errors.AsType[*Error](err); ok && providerErr.Concurrency {
		l.inFlightLimit = max(min(l.inFlightLimit, l.inFlight), 1)
		l.scheduleRestore()
	} else if errors.Is(err, ErrRateLimit) && l.maxRate != rate.Inf {
		l.rateLimiter.SetLimit(l.maxRate / 2)
		l.scheduleRestore()
	}
	l.admitQueuedRequests()
	return overlapped
}

func (l *limiter) admitQueuedRequests() {
	for len(l.queue) > 0 && l.inFlight < l.inFlightLimit {
		close(l.queue[0])
		l.queue = l.queue[1:]
		l.inFlight++
	}
}

// scheduleRestore restores the configured limits after throttleDuration.
func (l *limiter) scheduleRestore() {
	if l.restoreTimer != nil {
		l.restoreTimer.Reset(throttleDuration)
		return
	}
	l.restoreTimer = time.AfterFunc(throttleDuration, func() {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.inFlightLimit = l.maxInFlight
		l.rateLimiter.SetLimit(l.maxRate)
		l.admitQueuedRequests()
	})
}

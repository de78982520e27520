package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A forwarder passes the events of successive attempts at one request to the caller.
type forwarder struct {
	yield func(provider.Event, error) bool
	// hasOutput reports that the latest attempt yielded text, reasoning or a tool call fragment.
	hasOutput bool
	// unreportedUsage is the billed usage of failed attempts that no event has reported yet.
	unreportedUsage provider.Usage
	// attemptErrs joins the errors of all attempts, latest first.
	attemptErrs error
}

// errConsumerStopped is the result of an attempt whose consumer stopped iterating.
var errConsumerStopped = errors.New("the consumer stopped iterating")

// forwardAttempt sends request to p and yields each event after passing it to rewriteEvent. It
// returns nil after EventDone, errConsumerStopped, or the attempt's error, which it does not yield.
func (f *forwarder) forwardAttempt(ctx context.Context, p provider.Provider, request provider.Request, rewriteEvent func(*provider.Event)) error {
	f.hasOutput = false
	for event, err := range p.Stream(ctx, &request) {
		if err != nil {
			return f.recordError(err)
		}
		if event.Kind == provider.EventDone && f.unreportedUsage != (provider.Usage{}) {
			// The provider sent no EventStart, which is the event that reports this usage.
			if !f.yieldEvent(provider.Event{Kind: provider.EventStart}, rewriteEvent) {
				return errConsumerStopped
			}
		}
		isConsuming := f.yieldEvent(event, rewriteEvent)
		if event.Kind == provider.EventDone {
			return nil
		} else if !isConsuming {
			return errConsumerStopped
		}
	}
	return f.recordError(&provider.Error{Kind: provider.ErrUnavailable, Provider: p.Name(), Model: request.Model, Message: "the stream ended without a response"})
}

func (f *forwarder) yieldEvent(event provider.Event, rewriteEvent func(*provider.Event)) bool {
	switch {
	case event.Kind == provider.EventDone:
		event.Response = new(*cmp.Or(event.Response, new(provider.Response))) // a copy, for rewriteEvent to modify
	case event.Kind != provider.EventStart:
		f.hasOutput = f.hasOutput || event.Text != "" || event.Delta != nil
	case f.unreportedUsage != (provider.Usage{}):
		event.Response = &provider.Response{Usage: f.unreportedUsage.Add(cmp.Or(event.Response, new(provider.Response)).Usage)}
		f.unreportedUsage = provider.Usage{}
	}
	rewriteEvent(&event)
	return f.yield(event, nil)
}

func (f *forwarder) recordError(err error) error {
	if providerErr, ok := errors.AsType[*provider.Error](err); ok {
		f.unreportedUsage = f.unreportedUsage.Add(providerErr.Usage)
	}
	if f.attemptErrs == nil {
		f.attemptErrs = err
	} else {
		f.attemptErrs = fmt.Errorf("%w; before that, %w", err, f.attemptErrs)
	}
	return err
}

// canRetry reports whether the attempt that returned err failed in a way that allows another attempt.
func (f *forwarder) canRetry(ctx context.Context, err error, restartable bool) bool {
	return err != nil && !errors.Is(err, errConsumerStopped) && ctx.Err() == nil && (restartable || !f.hasOutput)
}

// finishStream yields the error that ends the stream, unless lastErr is nil or errConsumerStopped.
func (f *forwarder) finishStream(ctx context.Context, lastErr error) {
	if lastErr == nil || errors.Is(lastErr, errConsumerStopped) {
		return
	}
	err := lastErr
	if ctx.Err() == nil {
		err = cmp.Or(f.attemptErrs, lastErr)
	}
	providerErr, _ := errors.AsType[*provider.Error](err)
	if providerErr = cmp.Or(providerErr, &provider.Error{Kind: err}); providerErr.Usage != f.unreportedUsage {
		billed := *providerErr
		billed.Usage = f.unreportedUsage
		err = &billedError{err, &billed}
	}
	f.yield(provider.Event{}, err)
}

// A billedError makes [errors.As] return a [*provider.Error] whose Usage covers all unreported attempts.
type billedError struct {
	error
	billed *provider.Error
}

func (e *billedError) Unwrap() []error { return []error{e.billed, e.error} }

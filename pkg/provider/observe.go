package provider

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"log/slog"
	"time"
)

// An Outcome summarizes one finished request.
type Outcome struct {
	// Model is the last model that the request was sent to.
	Model    Model
	Usage    Usage
	Duration time.Duration
	// Exactly one of Response and Err is set. Err is [context.Canceled] if the
	// consumer stopped iterating before the response was complete.
	Response *Response
	Err      error
}

// ObserveRequests returns a middleware that calls observe once after each request.
func ObserveRequests(observe func(context.Context, Outcome)) Middleware {
	return func(next StreamFunc) StreamFunc {
		return func(ctx context.Context, request *Request) iter.Seq2[Event, error] {
			return func(yield func(Event, error) bool) {
				start, outcome := time.Now(), Outcome{Model: Model{ID: request.Model}, Err: context.Canceled}
				defer func() {
					outcome.Duration = time.Since(start)
					observe(ctx, outcome)
				}()
				for event, err := range next(ctx, request) {
					outcome.applyEvent(event, err)
					if !yield(event, err) {
						return
					}
				}
			}
		}
	}
}

func (o *Outcome) applyEvent(event Event, err error) {
	switch {
	case err != nil:
		o.Err = err
		if providerErr, ok := errors.AsType[*Error](err); ok {
			o.Model.ID, o.Model.Provider = cmp.Or(providerErr.Model, o.Model.ID), cmp.Or(providerErr.Provider, o.Model.Provider)
			o.Usage = o.Usage.Add(providerErr.Usage)
		}
	case event.Kind == EventStart:
		o.Model = *cmp.Or(event.Model, &o.Model)
		o.Usage = o.Usage.Add(cmp.Or(event.Response, new(Response)).Usage) // of a failed attempt
	case event.Kind == EventDone:
		o.Response, o.Err = cmp.Or(event.Response, new(Response)), nil
		o.Usage = o.Usage.Add(o.Response.Usage)
		if o.Response.Model.ID != "" {
			o.Model = o.Response.Model
		}
	}
}

// LogRequests returns a middleware that logs each request's model, duration, usage and
// error class. It logs no message text and no error message, which may quote the input.
func LogRequests(logger *slog.Logger) Middleware {
	return ObserveRequests(func(ctx context.Context, outcome Outcome) {
		attributes := []slog.Attr{
			slog.String("provider", outcome.Model.Provider), slog.String("model", outcome.Model.ID), slog.Duration("duration", outcome.Duration),
			slog.Int("input_tokens", outcome.Usage.InputTokens), slog.Int("output_tokens", outcome.Usage.OutputTokens),
			slog.Float64("cost_usd", outcome.Usage.CostUSD),
		}
		if outcome.Err != nil {
			logger.LogAttrs(ctx, slog.LevelWarn, "model request failed", append(attributes, slog.String("error", ClassifyError(outcome.Err)))...)
			return
		}
		logger.LogAttrs(ctx, slog.LevelInfo, "model request", attributes...)
	})
}

// LogToolCalls returns a tool middleware that logs each call's tool name, duration and
// success. It logs no arguments, results or error messages.
func LogToolCalls(logger *slog.Logger) ToolMiddleware {
	return func(next ToolFunc) ToolFunc {
		return func(ctx context.Context, call ToolCall) (ToolResult, error) {
			start := time.Now()
			result, err := next(ctx, call)
			logger.LogAttrs(ctx, slog.LevelInfo, "tool call",
				slog.String("tool", call.Name), slog.Duration("duration", time.Since(start)), slog.Bool("failed", err != nil))
			return result, err
		}
	}
}

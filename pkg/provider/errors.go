package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The error kinds, for [errors.Is].
var (
	ErrAuth         = errors.New("the API key was rejected")
	ErrBilling      = errors.New("the account has no balance or quota left")
	ErrRateLimit    = errors.New("rate limited")
	ErrOverflow     = errors.New("the input exceeds the model's context window")
	ErrUnknownModel = errors.New("unknown model")
	ErrFiltered     = errors.New("stopped by the content filter")
	ErrUnavailable  = errors.New("unavailable")
	ErrBadRequest   = errors.New("the request was rejected")
	ErrEmptyAnswer  = errors.New("the model returned an empty response")
	ErrNoProvider   = errors.New("no provider is configured")
)

// An Error is a provider error, for [errors.As]. It never contains an API key.
type Error struct {
	Kind     error // one of this package's Err values
	Provider string
	Model    string
	Status   int    // the HTTP status code, or zero
	Code     string // the vendor's error code or type
	// Message is the vendor's or this library's description, with a hint if one is
	// known. A vendor may quote the input in it, so do not log it.
	Message string

	// RetryAfter is the delay that the vendor requested. Concurrency marks a rate
	// limit on concurrent requests, as opposed to requests per minute.
	RetryAfter  time.Duration
	Concurrency bool
	// Attempts is the number of times the request was sent, so that layers do not multiply retries.
	Attempts int
	// Tokens and Window are the input size and the limit, if an overflow error reported them.
	Tokens, Window int
	// Usage is the billed usage of the failed request, if the vendor reported it.
	Usage Usage
}

func (e *Error) Error() string {
	text := fmt.Sprint(e.Kind)
	if source := strings.TrimSpace(e.Provider + " " + e.Model); source != "" {
		text = source + ": " + text
	}
	if e.Status != 0 {
		text += " (" + strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Status, e.Code)) + ")"
	}
	if e.Message != "" {
		text += ": " + e.Message
	}
	return text
}

// Unwrap returns e.Kind.
func (e *Error) Unwrap() error { return e.Kind }

// Says reports whether e.Code or e.Message contains any of the lower-case phrases.
func (e *Error) Says(phrases ...string) bool {
	text := strings.ToLower(e.Code + " " + e.Message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// ClassifyError returns a short, stable label for the kind of err, such as "rate_limit",
// or "other". It contains no request data, so it is safe for logs and metrics.
func ClassifyError(err error) string {
	if providerErr, ok := errors.AsType[*Error](err); ok {
		err = providerErr // the latest attempt, if err joins several
	}
	for _, class := range []struct {
		kind  error
		label string
	}{
		{context.Canceled, "cancelled"}, {context.DeadlineExceeded, "timeout"},
		{ErrAuth, "auth"}, {ErrBilling, "billing"}, {ErrRateLimit, "rate_limit"}, {ErrOverflow, "overflow"},
		{ErrUnknownModel, "unknown_model"}, {ErrFiltered, "filtered"}, {ErrUnavailable, "unavailable"},
		{ErrBadRequest, "bad_request"}, {ErrEmptyAnswer, "empty_response"}, {ErrNoProvider, "no_provider"},
	} {
		if errors.Is(err, class.kind) {
			return class.label
		}
	}
	return "other"
}

// A PanicError reports that a tool or a [ToolMiddleware] panicked, which ends the tool loop.
type PanicError struct {
	Tool  string
	Value any    // the argument of panic
	Stack []byte // of the goroutine that panicked
}

func (e *PanicError) Error() string { return fmt.Sprintf("tool %q panicked: %v", e.Tool, e.Value) }

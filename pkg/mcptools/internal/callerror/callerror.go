// Package callerror defines the errors that the stages of a call share, and their messages.
package callerror

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

var (
	// ErrInvalid matches an error in the caller's arguments.
	ErrInvalid = errors.New("invalid arguments")
	// ErrRootsRequired ends a call before it has any effect, so that a client of the
	// 2026 protocol can repeat it with its roots.
	ErrRootsRequired = errors.New("the client's roots are required; repeat the call")
)

// A kindError matches kind, whose message it does not include.
type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.error, e.kind} }

// Wrapf formats an error that matches kind.
func Wrapf(kind error, format string, values ...any) error {
	return kindError{fmt.Errorf(format, values...), kind}
}

// Invalidf formats an error that matches [ErrInvalid].
func Invalidf(format string, values ...any) error { return Wrapf(ErrInvalid, format, values...) }

// An UnreadableError reports that none of the specified files can be read.
type UnreadableError struct{ Coverage *report.Coverage }

func (e *UnreadableError) Error() string {
	const maxReasons = 5
	reasons := lists.Map(lists.Take(e.Coverage.Skipped, maxReasons), func(skipped report.Skipped) string {
		return skipped.Path + ": " + skipped.Reason
	})
	return "none of the specified files can be read, so no model was called. " + strings.Join(reasons, ". ")
}

// ExceedsSpendingCap reports whether the cap of the call or of the day caused err.
func ExceedsSpendingCap(err error) bool {
	_, exceedsDayCap := errors.AsType[*thread.DayCapError](err)
	return exceedsDayCap || exceedsCallCap(err)
}

func exceedsCallCap(err error) bool {
	_, exceedsBudget := errors.AsType[*provider.BudgetError](err)
	return exceedsBudget || errors.Is(err, gitdiff.ErrTokenLimit)
}

// Hints tell the user which of the host program's settings to change.
type Hints struct{ NoProvider, NoSearch, CallCap, DayCap string }

// Describe returns the message of err, followed by the hints that apply to it.
func (h Hints) Describe(err error) string {
	const reduceCost = "send less input or specify a cheaper model"
	appendHints := func(hints ...string) string {
		return textfmt.JoinNonEmpty("; ", append([]string{err.Error()}, hints...)...)
	}
	dayCapErr, exceedsDayCap := errors.AsType[*thread.DayCapError](err)
	switch {
	case exceedsCallCap(err):
		return appendHints(reduceCost, h.CallCap)
	case exceedsDayCap && dayCapErr.NeededUSD > dayCapErr.CapUSD:
		return appendHints(reduceCost, h.DayCap)
	case exceedsDayCap:
		return appendHints("wait for running calls to end or for the next UTC day", h.DayCap)
	case errors.Is(err, provider.ErrNoProvider):
		return appendHints(h.NoProvider)
	case errors.Is(err, context.Canceled):
		return "the call was cancelled"
	}
	return err.Error()
}

// DescribeForLog returns the message of err without any text that a service
// returned, because a service may echo the files in the request.
func DescribeForLog(err error) string {
	message := err.Error()
	for pending := []error{err}; len(pending) > 0; pending = pending[1:] {
		switch current := pending[0].(type) { //nolint:errorlint // the loop visits every error in the tree
		case *provider.Error:
			summary := &provider.Error{Kind: current.Kind, Provider: current.Provider, Model: current.Model, Status: current.Status}
			if !strings.Contains(message, current.Error()) {
				return summary.Error()
			}
			message = strings.ReplaceAll(message, current.Error(), summary.Error())
		case interface{ Unwrap() []error }:
			pending = append(pending, current.Unwrap()...)
		case interface{ Unwrap() error }:
			pending = append(pending, current.Unwrap())
		}
	}
	return message
}

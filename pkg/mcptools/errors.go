package mcptools

import (
	"errors"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
)

// The errors of the methods of [Toolset] and [CallContext], for [errors.Is]. Their errors also
// match those of package provider, thread.ErrNotFound and the error of the context.
var (
	ErrInvalidArguments = errors.New("an argument is missing or invalid")
	ErrUnknownTool      = errors.New("the tool is unknown or disabled")
	ErrUnreadableFiles  = errors.New("none of the specified files can be read")
	// ErrSpendingCap reports that the call would exceed [Limits.Call] or [Limits.DayUSD].
	ErrSpendingCap = errors.New("the call would exceed a spending cap")
)

// Is maps the errors of the internal packages to the exported ones.
func (e describedError) Is(target error) bool {
	switch target { //nolint:errorlint // errors.Is passes its own target
	case ErrInvalidArguments:
		return errors.Is(e.cause, callerror.ErrInvalid)
	case ErrUnreadableFiles:
		_, isUnreadable := errors.AsType[*callerror.UnreadableError](e.cause)
		return isUnreadable
	case ErrSpendingCap:
		return callerror.ExceedsSpendingCap(e.cause)
	}
	return false
}

package subprocess

import (
	"errors"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const maxErrorMessageLength = 1000

var errIterationStopped = errors.New("the caller stopped iterating")

// classifyFailure converts a program's error message. The programs report no stable error codes.
func classifyFailure(message string) *provider.Error {
	failure := &provider.Error{Kind: provider.ErrUnavailable, Message: textfmt.Truncate(strings.TrimSpace(message), maxErrorMessageLength)}
	switch {
	case failure.Says("not logged in", "/login", "unauthorized", "authenticat", "auth method", "api key"):
		failure.Kind = provider.ErrAuth
		failure.Message += "; run the program in a terminal and log in"
	case failure.Says("prompt is too long", "context window", "input token count", "exceeds the maximum length"):
		failure.Kind = provider.ErrOverflow
	case failure.Says("usage limit", "credit balance", "quota"):
		failure.Kind = provider.ErrBilling
	case failure.Says("rate limit", "too many requests"):
		failure.Kind = provider.ErrRateLimit
	}
	return failure
}

// newToolError reports that a program has a tool despite its arguments, as a later release might.
func newToolError(toolName string) error {
	return newError(provider.ErrBadRequest, "the program was killed, because its tool %q is enabled; install a release that docs/backends.md lists", toolName)
}

package custom

import (
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

const (
	minWindowTokens       = 2048
	windowToleranceTokens = 16 // the maximum difference between a truncated prompt's size and the window
)

// checkPromptTruncation detects a truncated prompt from the reported token count, for a server
// that could not be probed. A low count alone is no proof, because it may exclude cached tokens.
func checkPromptTruncation(call *openaicompat.Call, response *provider.Response) *provider.Error {
	if response.Usage.Estimated {
		return nil
	}
	window := call.Model.Window
	reportedTokens := response.Usage.InputTokens
	estimatedTokens := provider.EstimateRequest(call.Request)
	isCountLow := !call.InputVerified && reportedTokens < estimatedTokens*2/3
	switch {
	case window > 0 && reportedTokens == window, isCountLow && reportedTokens < window && estimatedTokens > window:
	case isCountLow && isWindowSize(reportedTokens):
		window = reportedTokens // the listed window was wrong
	default:
		if isCountLow && estimatedTokens > minWindowTokens && reportedTokens < estimatedTokens/3 {
			call.Notef("%s counted %d tokens in a prompt of about %d: the remainder was either cached or truncated", call.Endpoint.Name, reportedTokens, estimatedTokens)
		}
		return nil
	}
	return newOverflowError(call, 0, window, "the server truncated the prompt to %d tokens; reduce the input, or start the server with a larger context size", reportedTokens)
}

// isWindowSize reports whether tokens is close to a power of two, like a context window or half of one.
func isWindowSize(tokens int) bool {
	for size := minWindowTokens; size <= 1<<20; size *= 2 {
		if tokens >= size-windowToleranceTokens && tokens <= size+windowToleranceTokens {
			return true
		}
	}
	return false
}

// newOverflowError uses the estimated input size if tokens is 0, so that the
// caller can compute how much to remove from the prompt.
func newOverflowError(call *openaicompat.Call, tokens, window int, format string, args ...any) *provider.Error {
	overflowErr := call.Errorf(provider.ErrOverflow, format, args...)
	overflowErr.Tokens, overflowErr.Window = tokens, window
	if estimatedTokens := provider.EstimateRequest(call.Request); tokens == 0 && estimatedTokens > window {
		overflowErr.Tokens = estimatedTokens
	}
	return overflowErr
}

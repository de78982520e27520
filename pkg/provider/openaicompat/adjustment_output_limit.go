package openaicompat

import (
	"errors"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

const (
	// minAdjustedOutputTokens is the lowest output limit that is used for a retry.
	minAdjustedOutputTokens = 256
	// fallbackOutputTokens is used if the server rejects the output limit without reporting its maximum.
	fallbackOutputTokens = 8192
	// maxOutputReserve caps the part of the window that must remain for output. With less, the caller must reduce the input.
	maxOutputReserve = 4096
)

var outputLimitFields = []string{"max_tokens", "max_completion_tokens", "max_new_tokens", "max_output_tokens", "maxoutputtokens"}

// outputLimitPattern captures the maximum output limit in a lower-case error message.
var outputLimitPattern = wire.CompileLazily(`(?:can only afford|at most|less than or equal to|less or equal to|not exceed|maximum (?:value )?(?:of|is)|<=|\d >|\[1,)[ ` + "`" + `]*(\d+)`)

// parseOutputLimit returns the output limit that rejection reports as the maximum, or 0.
func parseOutputLimit(rejection *provider.Error) int {
	isAboutBalance := errors.Is(rejection, provider.ErrBilling) && rejection.Says("can only afford")
	isAboutLimit := errors.Is(rejection, provider.ErrBadRequest) && rejection.Says(outputLimitFields...)
	switch {
	case isAboutBalance || isAboutLimit:
		return wire.FindNumber(outputLimitPattern(), strings.ToLower(rejection.Message))
	case errors.Is(rejection, provider.ErrOverflow) && rejection.Window == 0 && rejection.Says("token limit reached"):
		return fallbackOutputTokens
	}
	return 0
}

func hasOutputLimit(rejection *provider.Error) bool {
	return parseOutputLimit(rejection) >= minAdjustedOutputTokens
}

func applyReportedOutputLimit(call *Call, rejection *provider.Error) bool {
	return call.lowerOutputLimit(parseOutputLimit(rejection))
}

func (c *Call) lowerOutputLimit(tokens int) bool {
	previous := c.Body.getOutputLimit()
	if tokens <= 0 || tokens >= previous {
		return false
	}
	c.Body.setOutputLimit(tokens)
	c.Notef("the output limit was lowered from %d to %d tokens, because %s rejected a higher limit for %s", previous, tokens, c.Endpoint.Name, c.Model.ID)
	return true
}

// isOutputOverflow reports whether rejection is an overflow in which the server counts the output limit towards the context window.
func isOutputOverflow(rejection *provider.Error) bool {
	return errors.Is(rejection, provider.ErrOverflow) && rejection.Tokens < rejection.Window &&
		(rejection.Says(outputLimitFields...) || rejection.Says("output", "completion", "tokens per min"))
}

// subtractOutputLimit corrects fault.Tokens for Groq and OpenAI, which report input plus output limit against a tokens-per-minute limit.
func subtractOutputLimit(call *Call, fault *Fault) {
	if limit := call.Body.getOutputLimit(); fault.Tokens > limit && fault.Says("tokens per min") {
		fault.Tokens -= limit
	}
}

func fitOutputLimitToWindow(call *Call, rejection *provider.Error) bool {
	inputTokens := rejection.Tokens
	if inputTokens == 0 || rejection.Says("at least") {
		inputTokens = max(inputTokens, provider.EstimateRequest(call.Request))
	}
	available := rejection.Window - inputTokens
	if available >= call.Body.getOutputLimit() && rejection.Tokens == 0 {
		return false
	}
	// The 10% margin covers a difference between the estimate and the server's count.
	return available >= min(rejection.Window/16, maxOutputReserve) && call.lowerOutputLimit(available*9/10)
}

// omitOverflowingOutputLimit lets vLLM use the remainder of the window, when it reports only a lower bound of the input size.
func omitOverflowingOutputLimit(call *Call, rejection *provider.Error) bool {
	if call.Body.getOutputLimit() == 0 || !rejection.Says("at least") {
		return false
	}
	call.Body.setOutputLimit(0)
	call.Notef("the output of %s was limited to the remainder of its context window", call.Model.ID)
	return true
}

func useMaxCompletionTokens(call *Call, _ *provider.Error) bool {
	if call.Body.MaxTokens == 0 {
		return false
	}
	call.Body.MaxCompletionTokens, call.Body.MaxTokens = call.Body.MaxTokens, 0
	return true
}

// omitDefaultOutputLimit leaves the limit to the server, unless the caller specified one.
func omitDefaultOutputLimit(call *Call, _ *provider.Error) bool {
	if call.Body.getOutputLimit() == 0 || call.Request.MaxTokens > 0 {
		return false
	}
	call.Body.setOutputLimit(0)
	call.Notef("%s rejected the output limit, so the server's default limit was used", call.Model.ID)
	return true
}

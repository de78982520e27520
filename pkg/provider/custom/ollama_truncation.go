package custom

import (
	"cmp"
	"context"
	"errors"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

// Upper bounds, in tokens, of what a chat template adds to the prompt.
const (
	templateTokens   = 1024
	perMessageTokens = 64
	// minOutputTokens also covers small differences between the prompts of the two APIs.
	minOutputTokens = 32
)

// preventOllamaTruncation prevents the silent prompt truncation of Ollama's /v1 API. A prompt
// that might not fit is first sent to the native API with truncate set to false. That probe
// generates one token, and leaves the prompt in the server's cache for the real request.
func (s *serverState) preventOllamaTruncation(ctx context.Context, call *openaicompat.Call) error {
	endpoint, body := call.Endpoint, &call.Body
	if s.ollama.isOtherServer.Load() || s.ollama.isRelayed(call.Model.ID) {
		return nil
	}
	if _, ok := s.ollama.fetchLoadedWindows(ctx, endpoint); !ok {
		return nil
	}
	window, changed := s.ollama.loadModel(ctx, endpoint, call.Model.ID)
	if changed {
		call.InvalidateModelList()
	}
	if window > 0 {
		call.Model.Window = min(window, cmp.Or(call.Model.Window, window))
		body.MaxTokens = call.Request.OutputCap(call.Model)
	}
	// Only the loaded model's window is reliable; the listed window may be an upper bound.
	if maxTokens, isBounded := computeMaxPromptTokens(call.Request); isBounded && maxTokens+body.MaxTokens <= window {
		call.InputVerified = true
		return nil
	}

	var probeResponse struct {
		Tokens int `json:"prompt_eval_count"`
	}
	err := endpoint.Post(ctx, "../api/chat", newProbeRequest(call), &probeResponse)
	return applyProbeResult(ctx, call, err, probeResponse.Tokens, window)
}

// applyProbeResult returns an error if the prompt does not fit window, and otherwise lowers the output limit to the remainder.
func applyProbeResult(ctx context.Context, call *openaicompat.Call, err error, promptTokens, window int) error {
	body := &call.Body
	providerErr, _ := errors.AsType[*provider.Error](err)
	switch {
	case errors.Is(err, provider.ErrOverflow), err == nil && window > 0 && promptTokens > window-minOutputTokens:
		if providerErr != nil {
			promptTokens, window = providerErr.Tokens, cmp.Or(window, providerErr.Window)
		}
		return newOverflowError(call, promptTokens, window, "Ollama would truncate the prompt to fit its context window; reduce the input, or raise OLLAMA_CONTEXT_LENGTH")
	case errors.Is(err, provider.ErrUnavailable):
		providerErr.Model = call.Model.ID
		return providerErr
	case err == nil && window > 0 && promptTokens > 0:
		// If the output exceeded the window, Ollama would discard the start of the prompt.
		call.InputVerified, body.MaxTokens = true, min(body.MaxTokens, window-promptTokens)
	}
	return ctx.Err()
}

// computeMaxPromptTokens returns an upper bound of one token per byte. There is no bound for images.
func computeMaxPromptTokens(request *provider.Request) (maxTokens int, isBounded bool) {
	maxTokens = templateTokens
	for _, tool := range request.Tools {
		maxTokens += perMessageTokens + 2*(len(tool.Name)+len(tool.Description)+len(tool.Parameters))
	}
	for _, message := range request.Messages {
		if len(message.Images) > 0 {
			return 0, false
		}
		maxTokens += perMessageTokens + len(message.Text) + len(message.Reasoning)
		for _, call := range message.ToolCalls {
			maxTokens += perMessageTokens + len(call.Name) + 2*len(call.Arguments)
		}
	}
	return maxTokens, true
}

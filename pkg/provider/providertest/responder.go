package providertest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	malformedBody       = "<html>Bad Gateway</html>"
	openRouterSearchUSD = 0.007 // USD per search
)

// A responder writes one Reply in a vendor's wire format.
type responder struct {
	Reply
	simulator   *Simulator
	writer      http.ResponseWriter
	httpRequest *http.Request
	chat        *chatRequest
	// releaseSlot decrements the in-flight count. It is called before the last bytes are
	// written, so that a sequential client never exceeds the concurrency limit.
	releaseSlot func()
	sources     []object
}

// sendResponse reports whether the client stayed connected until the end.
func (r *responder) sendResponse() bool {
	ctx, vendor := r.httpRequest.Context(), r.simulator.vendor
	if !r.waitForStart(ctx) {
		return false
	}
	if r.isRejection() {
		if providerErr := r.buildScriptedError(); dialects[vendor].errors[providerErr.Kind].status != 0 || r.getFinishReason() == "" {
			r.releaseSlot()
			vendor.writeError(r.writer, providerErr)
			return true
		}
	}
	if vendor == Kimi && len(r.ToolCalls) > 0 {
		r.Reasoning = cmp.Or(r.Reasoning, "A tool will help.") // Kimi always reasons, and requires the reasoning in later requests
	}
	if r.chat.request.WebSearch {
		r.sources = r.simulator.runServerSearch(ctx, r.chat)
	}
	if protocol := vendor.getProtocol(); protocol != nil {
		return r.sendNativeResponse(protocol)
	}
	if r.chat.Stream {
		return r.streamResponse()
	}
	if !r.emitContent(ctx, func(provider.Event) bool { return true }) {
		return false
	}
	r.releaseSlot()
	if !r.injectFault() {
		message := r.encodeReasoning(r.Reasoning)
		if signature := r.signReasoning(); signature != "" {
			message["reasoning_details"].([]object)[0]["signature"] = signature
		}
		message["role"], message["content"] = "assistant", r.Text
		if len(r.ToolCalls) > 0 {
			calls := make([]object, len(r.ToolCalls))
			for index, call := range r.ToolCalls {
				calls[index] = r.encodeToolCall(index, call)
			}
			message["tool_calls"] = calls
			if r.Text == "" {
				message["content"] = nil
			}
		}
		body := r.buildFinalChunk("message", message)
		body["usage"] = r.encodeUsage()
		writeJSON(r.writer, http.StatusOK, body)
	}
	return true
}

func (r *responder) streamResponse() bool {
	vendor := r.simulator.vendor
	r.writer.Header().Set("Content-Type", "text/event-stream")
	if vendor == OpenRouter {
		fmt.Fprint(r.writer, ": OPENROUTER PROCESSING\n\n")
	}
	r.writeDelta(object{"role": "assistant", "content": ""})
	isConnected := r.emitContent(r.httpRequest.Context(), func(fragment provider.Event) bool {
		if fragment.Kind == provider.EventReasoning {
			r.writeDelta(r.encodeReasoning(fragment.Text))
		} else {
			r.writeDelta(object{"content": fragment.Text})
		}
		return true
	})
	if !isConnected {
		return false
	}
	if signature := r.signReasoning(); signature != "" {
		r.writeDelta(object{"reasoning_details": []object{{"type": "reasoning.text", "signature": signature, "index": 0}}})
	}
	r.streamToolCalls()
	r.releaseSlot()
	if r.injectFault() {
		return true
	}
	finalChunk := r.buildFinalChunk("delta", object{})
	if vendor == GLM {
		finalChunk["usage"] = r.encodeUsage()
	}
	if r.Fault == DoneWithoutFinish {
		finalChunk["choices"].([]object)[0]["finish_reason"] = nil
	}
	r.writeEvent(finalChunk)
	if finalChunk["error"] != nil {
		return true
	}
	if vendor == OpenRouter || r.chat.StreamOptions.IncludeUsage {
		r.writeEvent(object{"choices": []object{}, "usage": r.encodeUsage()})
	}
	fmt.Fprint(r.writer, "data: [DONE]\n\n")
	return true
}

func (r *responder) streamToolCalls() {
	for index, call := range r.ToolCalls {
		if r.simulator.vendor == GLM && !r.chat.ToolStream {
			r.writeDelta(object{"tool_calls": []object{r.encodeToolCall(index, call)}})
			continue
		}
		r.writeDelta(object{"tool_calls": []object{r.encodeToolCall(index, provider.ToolCall{ID: call.ID, Name: call.Name})}})
		for fragment := range r.splitFragments(call.Arguments) {
			r.writeDelta(object{"tool_calls": []object{{"index": index, "function": object{"arguments": fragment}}}})
		}
	}
}

func (r *responder) encodeToolCall(index int, call provider.ToolCall) object {
	encoded := object{"index": index, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}}
	if index == 0 && r.simulator.vendor == Local && isFamily(r.chat.Model, "gemini") {
		encoded["extra_content"] = object{"google": object{"thought_signature": computeSignature(r.chat.Model, call.Name)}}
	}
	return encoded
}

// signReasoning returns the signature of the complete reasoning, or "" if the model does not sign it.
func (r *responder) signReasoning() string {
	if r.simulator.vendor != OpenRouter || r.Reasoning == "" || !isFamily(r.chat.Model, "claude", "gemini") {
		return ""
	}
	return computeSignature(r.chat.Model, r.Reasoning)
}

// injectFault ends the response as r.Fault specifies, and reports whether it did.
func (r *responder) injectFault() bool {
	switch {
	case r.Fault == Drop:
		_ = http.NewResponseController(r.writer).Flush()
		panic(http.ErrAbortHandler)
	case r.Fault == Garbage && r.chat.Stream:
		fmt.Fprint(r.writer, "data: "+malformedBody+"\n\n")
	case r.Fault == Garbage:
		fmt.Fprint(r.writer, malformedBody)
	}
	return r.Fault == Garbage || r.Fault == NoFinish
}

func (r *responder) writeDelta(fields object) {
	r.writeEvent(r.wrapChoice(object{"delta": fields, "finish_reason": nil}))
}

func (r *responder) writeEvent(body object) {
	fmt.Fprintf(r.writer, "data: %s\n\n", encodeJSON(body))
	if r.ChunkSize > 0 || r.ChunkDelay > 0 || r.Fault == Stall {
		_ = http.NewResponseController(r.writer).Flush()
	}
}

func (r *responder) wrapChoice(choice object) object {
	kind := "chat.completion"
	if r.chat.Stream {
		kind += ".chunk"
	}
	choice["index"] = 0
	return object{"id": "chatcmpl-1", "object": kind, "created": 1798000000, "model": cmp.Or(r.ServedBy, r.chat.model.ID), "choices": []object{choice}}
}

func (r *responder) encodeReasoning(text string) object {
	switch {
	case text == "":
		return object{}
	case r.simulator.vendor == OpenRouter:
		return object{"reasoning": text, "reasoning_details": []object{{"type": "reasoning.text", "text": text, "index": 0}}}
	}
	return object{r.simulator.reasoningField: text}
}

// buildFinalChunk returns the body or the chunk that contains the finish reason.
func (r *responder) buildFinalChunk(key string, content object) object {
	vendor, reason := r.simulator.vendor, r.getFinishReason()
	body := r.wrapChoice(object{key: content, "finish_reason": cmp.Or(reason, "error")})
	if len(r.sources) > 0 && vendor == GLM {
		body["web_search"] = r.sources
	} else if len(r.sources) > 0 {
		content["annotations"] = r.sources
	}
	if reason == "" {
		if vendor != OpenRouter {
			clear(body)
		}
		_, providerErr := vendor.encodeError(r.buildScriptedError())
		maps.Copy(body, providerErr)
	}
	return body
}

// getFinishReason returns "" for an error for which the vendor has no finish reason.
func (r *responder) getFinishReason() string {
	switch {
	case r.Err != nil && !errors.Is(r.Err, provider.ErrEmptyAnswer):
		return dialects[r.simulator.vendor].finishReasons[r.buildError().Kind]
	case r.Truncated:
		return "length"
	case len(r.ToolCalls) > 0:
		return "tool_calls"
	}
	return "stop"
}

func (r *responder) buildScriptedError() *provider.Error {
	providerErr := r.buildError()
	providerErr.Window = cmp.Or(providerErr.Window, r.chat.model.Window)
	providerErr.Tokens = cmp.Or(providerErr.Tokens, providerErr.Window+1)
	if errors.Is(providerErr, provider.ErrAuth) && providerErr.Message == "" {
		return r.simulator.vendor.newAuthError(r.httpRequest)
	}
	return providerErr
}

func (r *responder) encodeUsage() object {
	inputTokens := r.chat.countTokens()
	cachedTokens := 0
	if !isFamily(r.chat.Model, "claude") || r.chat.hasField("cache_control") {
		cachedTokens = int(float64(inputTokens) * r.simulator.cache.recordPrefixes(r.chat.request))
	}
	usage := r.computeUsage(inputTokens, cachedTokens)
	reasoningTokens := min(provider.EstimateTokens(r.Reasoning), usage.OutputTokens)
	fields := object{
		"prompt_tokens": usage.InputTokens, "completion_tokens": usage.OutputTokens, "total_tokens": usage.InputTokens + usage.OutputTokens,
		"prompt_tokens_details":     object{"cached_tokens": usage.CachedTokens},
		"completion_tokens_details": object{"reasoning_tokens": reasoningTokens},
	}
	if r.simulator.vendor == Local && isFamily(r.chat.Model, "gemini", "grok") {
		fields["completion_tokens"] = usage.OutputTokens - reasoningTokens
	}
	if r.simulator.vendor == OpenRouter {
		cost := cmp.Or(usage.CostUSD, r.chat.model.Priced(usage).CostUSD)
		if r.chat.request.WebSearch {
			fields["server_tool_use_details"] = object{"web_search_requests": 1}
			cost += openRouterSearchUSD
		}
		fields["cost"] = cost
	}
	return fields
}

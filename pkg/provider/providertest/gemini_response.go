package providertest

import (
	"encoding/json"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

func buildGeminiChunk(r *responder, candidate object, parts ...object) object {
	candidate["content"] = object{"role": "model", "parts": parts}
	return object{"responseId": "response-1", "modelVersion": r.getServedModel(), "candidates": []object{candidate}}
}

// buildFinalGeminiChunk appends the tool calls to parts. The signature is on the first call, or else on a final empty text part.
func buildFinalGeminiChunk(r *responder, parts ...object) object {
	for index, call := range r.ToolCalls {
		part := object{"functionCall": object{"id": call.ID, "name": call.Name, "args": json.RawMessage(call.Arguments)}}
		if index == 0 {
			part["thoughtSignature"] = Gemini.signContent(r.chat.Model, call.Name)
		}
		parts = append(parts, part)
	}
	if len(r.ToolCalls) == 0 {
		parts = append(parts, object{"text": "", "thoughtSignature": Gemini.signContent(r.chat.Model, "")})
	}
	candidate := object{"finishReason": r.translateFinishReason("STOP", "MAX_TOKENS", "STOP")}
	if r.chat.request.WebSearch {
		candidate["groundingMetadata"] = object{"webSearchQueries": []string{"news"}, "groundingChunks": lists.Map(r.sources, func(source object) object {
			return object{"web": object{"uri": source["url"], "title": source["title"]}}
		})}
	}
	chunk, usage := buildGeminiChunk(r, candidate, parts...), r.computeNativeUsage(true)
	chunk["usageMetadata"] = object{
		"promptTokenCount": usage.InputTokens, "cachedContentTokenCount": usage.CachedTokens, "totalTokenCount": usage.InputTokens + usage.OutputTokens,
		"candidatesTokenCount": usage.OutputTokens - usage.ReasoningTokens, "thoughtsTokenCount": usage.ReasoningTokens,
	}
	return chunk
}

func buildGeminiDocument(r *responder) object {
	parts := []object{{"text": r.Reasoning, "thought": true}, {"text": r.Text}}
	return buildFinalGeminiChunk(r, slices.DeleteFunc(parts, func(part object) bool { return part["text"] == "" })...)
}

func streamGeminiContent(r *responder) bool {
	return r.emitContent(r.httpRequest.Context(), func(fragment provider.Event) bool {
		part := object{"text": fragment.Text}
		if fragment.Kind == provider.EventReasoning {
			part["thought"] = true
		}
		r.writeEvent(buildGeminiChunk(r, object{}, part))
		return true
	})
}

func endGeminiStream(r *responder) { r.writeEvent(buildFinalGeminiChunk(r)) }

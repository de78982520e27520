package providertest

import (
	"fmt"
	"maps"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// buildResponsesItems returns the output items in order: search, reasoning, message and calls.
func buildResponsesItems(r *responder) []object {
	items := []object{}
	if r.chat.request.WebSearch {
		items = append(items, object{"type": "web_search_call", "id": "ws_1", "status": "completed", "action": object{"type": "search", "query": "news"}})
	}
	if r.Reasoning != "" {
		item := object{"type": "reasoning", "id": "rs_1", "summary": []object{{"type": "summary_text", "text": r.Reasoning}}}
		if r.chat.includesEncryptedReasoning {
			item["encrypted_content"] = r.simulator.vendor.signContent(r.chat.Model, r.Reasoning)
		}
		items = append(items, item)
	}
	if r.Text != "" {
		content := []object{{"type": "output_text", "text": r.Text, "annotations": append([]object{}, r.sources...)}}
		items = append(items, object{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "phase": "final_answer", "content": content})
	}
	for _, call := range r.ToolCalls {
		items = append(items, object{"type": "function_call", "id": "fc_" + call.ID, "call_id": call.ID, "name": call.Name, "arguments": call.Arguments})
	}
	return items
}

func buildResponsesDocument(r *responder) object {
	usage := r.computeNativeUsage(true)
	encodedUsage := object{
		"input_tokens": usage.InputTokens, "output_tokens": usage.OutputTokens, "total_tokens": usage.InputTokens + usage.OutputTokens,
		"input_tokens_details":  object{"cached_tokens": usage.CachedTokens, "cache_write_tokens": usage.CacheWriteTokens},
		"output_tokens_details": object{"reasoning_tokens": usage.ReasoningTokens},
	}
	if r.simulator.vendor == XAI && usage.CostUSD > 0 {
		encodedUsage["cost_in_usd_ticks"] = int64(usage.CostUSD * 1e10)
	}
	document := object{"id": "resp_1", "object": "response", "model": r.getServedModel(), "status": "completed", "output": buildResponsesItems(r), "usage": encodedUsage, "error": nil}
	if reason := r.translateFinishReason("completed", "max_output_tokens", "completed"); reason != "completed" {
		document["status"], document["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	return document
}

// A responsesStream writes output items in sequence.
type responsesStream struct {
	*responder
	items []object
	index int // of the open item, or -1
}

// advanceItem completes the open item, and starts the next one, if any.
func (s *responsesStream) advanceItem() {
	if s.index >= 0 {
		s.writeTypedEvent("response.output_item.done", object{"output_index": s.index, "item": s.items[s.index]})
	}
	if s.index++; s.index == len(s.items) {
		return
	}
	item := maps.Clone(s.items[s.index])
	arguments, _ := item["arguments"].(string)
	for name, emptyValue := range (object{"arguments": "", "content": []object{}, "summary": []object{}}) {
		if item[name] != nil {
			item[name] = emptyValue
		}
	}
	s.writeTypedEvent("response.output_item.added", object{"output_index": s.index, "item": item})
	for fragment := range s.splitFragments(arguments) {
		s.writeItemDelta("response.function_call_arguments.delta", fragment)
	}
}

func (s *responsesStream) writeItemDelta(eventType, fragment string) {
	s.writeTypedEvent(eventType, object{"output_index": s.index, "item_id": s.items[s.index]["id"], "delta": fragment})
}

func streamResponsesContent(r *responder) bool {
	stream := responsesStream{responder: r, items: buildResponsesItems(r), index: -1}
	r.writeTypedEvent("response.created", object{"response": object{"id": "resp_1", "status": "in_progress", "output": []object{}}})
	isConnected := r.emitContent(r.httpRequest.Context(), func(fragment provider.Event) bool {
		itemType, eventType := "message", "response.output_text.delta"
		if fragment.Kind == provider.EventReasoning {
			itemType, eventType = "reasoning", "response.reasoning_summary_text.delta"
		}
		for stream.index < 0 || stream.items[stream.index]["type"] != itemType {
			stream.advanceItem()
		}
		stream.writeItemDelta(eventType, fragment.Text)
		return true
	})
	for stream.index < len(stream.items) {
		stream.advanceItem()
	}
	return isConnected
}

func endResponsesStream(r *responder) {
	document := buildResponsesDocument(r)
	r.writeTypedEvent(fmt.Sprint("response.", document["status"]), object{"response": document})
}

package providertest

import (
	"encoding/json"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

func buildAnthropicSearchBlocks(r *responder) []object {
	if !r.chat.request.WebSearch {
		return nil
	}
	results := lists.Map(r.sources, func(source object) object {
		return object{"type": "web_search_result", "url": source["url"], "title": source["title"], "encrypted_content": "opaque"}
	})
	return []object{
		{"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": object{"query": "news"}},
		{"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": append([]object{}, results...)},
	}
}

func buildAnthropicCallBlocks(r *responder) []object {
	return lists.Map(r.ToolCalls, func(call provider.ToolCall) object {
		return object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": json.RawMessage(call.Arguments)}
	})
}

func buildAnthropicMessage(r *responder) object {
	blocks := append([]object{}, buildAnthropicSearchBlocks(r)...)
	if r.Reasoning != "" {
		blocks = append(blocks, object{"type": "thinking", "thinking": r.Reasoning, "signature": Anthropic.signContent(r.chat.Model, r.Reasoning)})
	}
	if r.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": r.Text})
	}
	return object{
		"id": "msg_1", "type": "message", "role": "assistant", "model": r.getServedModel(), "content": append(blocks, buildAnthropicCallBlocks(r)...),
		"stop_reason": r.translateFinishReason("end_turn", "max_tokens", "tool_use"), "usage": encodeAnthropicUsage(r),
	}
}

func encodeAnthropicUsage(r *responder) object {
	usage := r.computeNativeUsage(r.chat.hasField("cache_control"))
	return object{
		"input_tokens": usage.InputTokens - usage.CachedTokens - usage.CacheWriteTokens, "output_tokens": usage.OutputTokens,
		"cache_read_input_tokens": usage.CachedTokens, "cache_creation_input_tokens": usage.CacheWriteTokens,
		"server_tool_use": object{"web_search_requests": len(buildAnthropicSearchBlocks(r)) / 2},
	}
}

// An anthropicStream writes content blocks in sequence.
type anthropicStream struct {
	*responder
	blockCount int
	openType   string // the type of the open block, or ""
}

func (s *anthropicStream) writeBlockDelta(delta object) {
	s.writeTypedEvent("content_block_delta", object{"index": s.blockCount - 1, "delta": delta})
}

func (s *anthropicStream) closeBlock() {
	if s.openType == "thinking" {
		s.writeBlockDelta(object{"type": "signature_delta", "signature": Anthropic.signContent(s.chat.Model, s.Reasoning)})
	}
	if s.openType != "" {
		s.writeTypedEvent("content_block_stop", object{"index": s.blockCount - 1})
	}
	s.openType = ""
}

// openBlock starts block, and writes its input, if any, as deltas.
func (s *anthropicStream) openBlock(block object) {
	s.closeBlock()
	input, hasInput := block["input"]
	if hasInput {
		block["input"] = object{}
	}
	s.writeTypedEvent("content_block_start", object{"index": s.blockCount, "content_block": block})
	s.blockCount, s.openType = s.blockCount+1, block["type"].(string)
	if !hasInput {
		return
	}
	encoded, isRaw := input.(json.RawMessage)
	if !isRaw {
		encoded = wire.EncodeJSON(input)
	}
	for fragment := range s.splitFragments(string(encoded)) {
		s.writeBlockDelta(object{"type": "input_json_delta", "partial_json": fragment})
	}
}

func streamAnthropicContent(r *responder) bool {
	stream := anthropicStream{responder: r}
	r.writeTypedEvent("message_start", object{"message": object{
		"id": "msg_1", "type": "message", "role": "assistant", "model": r.getServedModel(), "content": []object{}, "usage": object{"input_tokens": 0, "output_tokens": 0},
	}})
	r.writeTypedEvent("ping", object{})
	for _, block := range buildAnthropicSearchBlocks(r) {
		stream.openBlock(block)
	}
	isConnected := r.emitContent(r.httpRequest.Context(), func(fragment provider.Event) bool {
		blockType := "text"
		if fragment.Kind == provider.EventReasoning {
			blockType = "thinking"
		}
		if stream.openType != blockType {
			stream.openBlock(object{"type": blockType, blockType: ""})
		}
		stream.writeBlockDelta(object{"type": blockType + "_delta", blockType: fragment.Text})
		return true
	})
	for _, block := range buildAnthropicCallBlocks(r) {
		stream.openBlock(block)
	}
	stream.closeBlock()
	return isConnected
}

func endAnthropicStream(r *responder) {
	r.writeTypedEvent("message_delta", object{"delta": object{"stop_reason": r.translateFinishReason("end_turn", "max_tokens", "tool_use")}, "usage": encodeAnthropicUsage(r)})
	r.writeTypedEvent("message_stop", object{})
}

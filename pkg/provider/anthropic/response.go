package anthropic

import (
	"cmp"
	"encoding/json"

	"github.com/ex-mcp/ex-mcp-server/internal/jsonwire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/native"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

var outcomes = map[string]native.Outcome{
	"end_turn": native.Finished, "tool_use": native.Finished, "stop_sequence": native.Finished, "max_tokens": native.Truncated,
	"pause_turn": native.Paused, "refusal": native.Filtered, "model_context_window_exceeded": native.Overflowed,
}

type responseMessage struct {
	Type       string            `json:"type"`
	ID         string            `json:"id"`
	Model      string            `json:"model"`
	Content    []json.RawMessage `json:"content"`
	StopReason string            `json:"stop_reason"`
	Usage      *usage            `json:"usage"`
}

type usage struct {
	InputTokens      int `json:"input_tokens"`
	CacheWriteTokens int `json:"cache_creation_input_tokens"`
	CacheReadTokens  int `json:"cache_read_input_tokens"`
	OutputTokens     int `json:"output_tokens"`
	OutputDetails    struct {
		ThinkingTokens int `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
	ServerTools struct {
		SearchCount int `json:"web_search_requests"`
	} `json:"server_tool_use"`
}

type streamEvent struct {
	Type    string           `json:"type"`
	Message *responseMessage `json:"message"`
	Block   json.RawMessage  `json:"content_block"`
	Usage   *usage           `json:"usage"`
	Delta   struct {
		Text        string          `json:"text"`
		Thinking    string          `json:"thinking"`
		Signature   string          `json:"signature"`
		PartialJSON string          `json:"partial_json"`
		Citation    json.RawMessage `json:"citation"`
		StopReason  string          `json:"stop_reason"`
	} `json:"delta"`
}

type responseBlock struct {
	Type, ID, Name, Text, Thinking, Signature string
	Input, Content                            json.RawMessage
	Citations                                 []json.RawMessage

	encoded   json.RawMessage
	callIndex int
	streamed  []byte // the concatenated deltas of Thinking or Input
}

// A responseDecoder is the [transport.ResponseHandler] of one request. The blocks of a stream are sequential.
type responseDecoder struct {
	*native.Exchange
	event    streamEvent
	block    responseBlock // the open block, or zero
	reported usage
}

func (d *responseDecoder) HandleDocument(data []byte) error {
	var document responseMessage
	if jsonwire.Unmarshal(data, &document) != nil || document.Content == nil {
		return d.Endpoint.ParseFault(data).ToError()
	}
	if err := d.StartStream(); err != nil {
		return err
	}
	return d.addMessage(&document)
}

func (d *responseDecoder) HandleEvent(data []byte) error {
	event := &d.event
	if *event = (streamEvent{}); jsonwire.Unmarshal(data, event) != nil {
		return transport.ErrMalformedEvent
	}
	switch event.Type {
	case "content_block_delta":
		return d.addDelta()
	case "message_start":
		return d.addMessage(cmp.Or(event.Message, &responseMessage{}))
	case "content_block_start":
		return d.startBlock(event.Block)
	case "content_block_stop":
		return d.endBlock()
	case "message_delta":
		d.addUsage(event.Usage)
		d.SetFinishReason(event.Delta.StopReason, outcomes)
	case "message_stop":
		return transport.ErrEndOfStream
	case "error":
		return d.Endpoint.ParseFault(data).ToError()
	}
	return nil
}

func (d *responseDecoder) addMessage(message *responseMessage) error {
	d.ID, d.ServedBy = message.ID, message.Model
	d.addUsage(message.Usage)
	for _, block := range message.Content {
		if err := d.startBlock(block); err != nil {
			return err
		}
	}
	d.SetFinishReason(message.StopReason, outcomes)
	return d.endBlock()
}

// addUsage merges cumulative counts, of which a message_delta event may omit some.
func (d *responseDecoder) addUsage(latest *usage) {
	if latest == nil {
		return
	}
	total := &d.reported
	if latest.InputTokens > 0 {
		total.InputTokens = latest.InputTokens
	}
	total.CacheReadTokens, total.CacheWriteTokens = max(total.CacheReadTokens, latest.CacheReadTokens), max(total.CacheWriteTokens, latest.CacheWriteTokens)
	total.OutputTokens = max(total.OutputTokens, latest.OutputTokens)
	if added := latest.ServerTools.SearchCount - total.ServerTools.SearchCount; added > 0 {
		d.SearchCount, total.ServerTools = d.SearchCount+added, latest.ServerTools
	}
	d.Usage = provider.Usage{
		InputTokens: total.InputTokens + total.CacheReadTokens + total.CacheWriteTokens, CachedTokens: total.CacheReadTokens,
		CacheWriteTokens: total.CacheWriteTokens, OutputTokens: total.OutputTokens, ReasoningTokens: max(latest.OutputDetails.ThinkingTokens, 0),
	}
}

func (d *responseDecoder) startBlock(encoded json.RawMessage) (err error) {
	if err := d.endBlock(); err != nil {
		return err
	}
	block := &d.block
	if json.Unmarshal(encoded, block) != nil {
		return d.Errorf(provider.ErrUnavailable, "the response contains a malformed content block; retry the request")
	}
	switch block.encoded = encoded; block.Type {
	case "text":
		return d.WriteText(block.Text)
	case "thinking":
		return d.WriteReasoning(block.Thinking)
	case "tool_use":
		block.callIndex, err = d.StartToolCall(block.ID, block.Name, nil)
	case "web_search_tool_result":
		d.addSearchResults(block.Content)
	}
	return err
}

func (d *responseDecoder) addDelta() error {
	block, delta := &d.block, &d.event.Delta
	block.Signature += delta.Signature
	block.streamed = append(append(block.streamed, delta.Thinking...), delta.PartialJSON...)
	switch {
	case delta.Citation != nil:
		block.Citations = append(block.Citations, delta.Citation)
	case block.Type == "tool_use":
		return d.WriteArguments(block.callIndex, delta.PartialJSON)
	case delta.Thinking != "":
		return d.WriteReasoning(delta.Thinking)
	}
	return d.WriteText(delta.Text)
}

func (d *responseDecoder) endBlock() error {
	block := d.block
	switch d.block = (responseBlock{}); block.Type {
	case "":
		return nil
	case "text":
		if len(block.Citations) == 0 {
			return d.EndText(nil)
		}
		return d.EndText(wire.EncodeJSON(block.Citations))
	case "tool_use":
		if len(block.streamed) > 0 {
			return nil
		}
		return d.WriteArguments(block.callIndex, string(block.Input))
	case "thinking":
		if block.Signature == "" {
			return nil // the API rejects an unsigned block
		}
		return d.AddOpaque(wire.EncodeJSON(map[string]string{"type": block.Type, "thinking": block.Thinking + string(block.streamed), "signature": block.Signature}))
	}
	var fields map[string]json.RawMessage
	if json.Valid(block.streamed) && json.Unmarshal(block.encoded, &fields) == nil {
		fields["input"] = block.streamed // of a server-side tool
		block.encoded = wire.EncodeJSON(fields)
	}
	return d.AddOpaque(block.encoded)
}

// addSearchResults decodes the content of a search result block: a list of pages, or an error object.
func (d *responseDecoder) addSearchResults(content json.RawMessage) {
	var pages []struct {
		URL, Title string
		Age        string `json:"page_age"`
	}
	if json.Unmarshal(content, &pages) != nil {
		var failure struct {
			Code string `json:"error_code"`
		}
		_ = json.Unmarshal(content, &failure) // without a code, the note is still correct
		d.Notef("a web search of %s failed with the code %q", d.Model.ID, d.Endpoint.SanitizeText(failure.Code))
	}
	for _, page := range pages {
		d.AddSource(transport.SearchHit{URL: page.URL, Title: page.Title, Date: page.Age})
	}
}

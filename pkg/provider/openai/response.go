package openai

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/jsonwire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/native"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

const ticksPerUSD = 1e10

// outcomes has the statuses of a response, and the reasons for the status "incomplete".
var outcomes = map[string]native.Outcome{
	"completed": native.Finished, "complete": native.Finished, "max_output_tokens": native.Truncated, "content_filter": native.Filtered, "refusal": native.Filtered,
	"failed": native.Failed, "cancelled": native.Failed, "queued": native.Failed, "in_progress": native.Failed,
}

type responseBody struct {
	ID         string              `json:"id"`
	Model      string              `json:"model"`
	Status     string              `json:"status"`
	Output     []json.RawMessage   `json:"output"`
	Error      wire.FlexibleString `json:"error"`
	Usage      *usage              `json:"usage"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
}

type usage struct {
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
	InputDetails struct {
		CachedTokens     int `json:"cached_tokens"`
		CacheWriteTokens int `json:"cache_write_tokens"`
	} `json:"input_tokens_details"`
	OutputDetails struct {
		ReasoningTokens int `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
	CostTicks float64 `json:"cost_in_usd_ticks"` // xAI
}

type streamEvent struct {
	Type        string          `json:"type"`
	Delta       string          `json:"delta"`
	OutputIndex int             `json:"output_index"`
	Item        json.RawMessage `json:"item"`
	Response    *responseBody   `json:"response"`
}

type outputItem struct {
	Type, Name, Phase string
	Arguments         wire.FlexibleString
	CallID            string `json:"call_id"`
	EncryptedContent  string `json:"encrypted_content"`
	Summary, Content  []struct {
		Type, Text  string
		Annotations []transport.SearchHit
	}
	Action struct {
		Type    string
		Sources []transport.SearchHit
	}
}

// An itemState records which parts of an output item have been emitted.
type itemState struct {
	hasDeltas, isCall, isDone bool
	callIndex                 int
}

// A responseDecoder is the [transport.ResponseHandler] of one request.
type responseDecoder struct {
	*native.Exchange
	event      streamEvent
	items      map[int]*itemState // by output index
	hasRefusal bool
}

func (d *responseDecoder) HandleDocument(data []byte) error {
	var document responseBody
	if jsonwire.Unmarshal(data, &document) != nil || document.Output == nil {
		return d.Endpoint.ParseFault(data).ToError()
	}
	if err := d.StartStream(); err != nil {
		return err
	}
	document.Status = cmp.Or(document.Status, "completed")
	return d.addResponse(&document)
}

func (d *responseDecoder) getItemState(outputIndex int) *itemState {
	if d.items[outputIndex] == nil {
		if d.items == nil {
			d.items = map[int]*itemState{}
		}
		d.items[outputIndex] = new(itemState)
	}
	return d.items[outputIndex]
}

func (d *responseDecoder) HandleEvent(data []byte) error {
	event := &d.event
	if *event = (streamEvent{}); jsonwire.Unmarshal(data, event) != nil {
		if json.Valid(data) && !strings.HasPrefix(event.Type, "response.output_") {
			return nil // an event of another tool, whose delta is not a string
		}
		return transport.ErrMalformedEvent
	}
	switch state := d.getItemState(event.OutputIndex); event.Type {
	case "response.output_text.delta":
		state.hasDeltas = true
		return d.WriteText(event.Delta)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		state.hasDeltas = true
		return d.WriteReasoning(event.Delta)
	case "response.reasoning_summary_part.added":
		return d.SeparateReasoning()
	case "response.function_call_arguments.delta":
		if state.isCall {
			state.hasDeltas = true
			return d.WriteArguments(state.callIndex, event.Delta)
		}
	case "response.output_item.added", "response.output_item.done":
		return d.addItem(state, event.Item, event.Type == "response.output_item.done")
	case "response.completed", "response.incomplete", "response.failed":
		return cmp.Or(d.addResponse(cmp.Or(event.Response, &responseBody{})), transport.ErrEndOfStream)
	case "error", "":
		return d.Endpoint.ParseFault(data).ToError()
	}
	return nil
}

func (d *responseDecoder) addResponse(response *responseBody) error {
	d.ID, d.ServedBy = response.ID, response.Model
	if reported := response.Usage; reported != nil {
		d.Usage = provider.Usage{
			InputTokens: reported.InputTokens, CachedTokens: reported.InputDetails.CachedTokens, CacheWriteTokens: reported.InputDetails.CacheWriteTokens,
			OutputTokens: reported.OutputTokens, ReasoningTokens: reported.OutputDetails.ReasoningTokens, CostUSD: max(reported.CostTicks, 0) / ticksPerUSD,
		}
	}
	if response.Error != "" {
		return d.Endpoint.ParseFault([]byte(response.Error)).ToError()
	}
	// The final list may be numbered differently from the events, so it is used only if they completed no item.
	if !slices.ContainsFunc(slices.Collect(maps.Values(d.items)), func(state *itemState) bool { return state.isDone }) {
		for index, item := range response.Output {
			if err := d.addItem(d.getItemState(index), item, true); err != nil {
				return err
			}
		}
	}
	if d.hasRefusal {
		response.Status = "refusal"
	}
	d.SetFinishReason(cmp.Or(response.Incomplete.Reason, response.Status), outcomes)
	return nil
}

func (d *responseDecoder) addItem(state *itemState, encoded json.RawMessage, isDone bool) (err error) {
	var item outputItem
	_ = json.Unmarshal(encoded, &item) // the item of another tool may have fields of other types
	if state.isDone {
		*state = itemState{} // the server reused the index
	}
	if item.Type == "function_call" && !state.isCall {
		state.isCall = true
		state.callIndex, err = d.StartToolCall(item.CallID, item.Name, nil)
	}
	if state.isDone = isDone; err != nil || !isDone {
		return err
	}
	if !state.hasDeltas {
		if err := d.writeItem(state, &item); err != nil {
			return err
		}
	}
	return d.endItem(&item, encoded)
}

// writeItem emits the content of an item that had no delta events.
func (d *responseDecoder) writeItem(state *itemState, item *outputItem) (err error) {
	if state.isCall {
		return d.WriteArguments(state.callIndex, string(item.Arguments))
	}
	for _, part := range slices.Concat(item.Summary, item.Content) {
		if item.Type == "message" {
			err = d.WriteText(part.Text)
		} else if item.Type == "reasoning" && part.Text != "" {
			if err = d.SeparateReasoning(); err == nil {
				err = d.WriteReasoning(part.Text)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// endItem records the sources of a complete item, and its state for later requests.
func (d *responseDecoder) endItem(item *outputItem, encoded json.RawMessage) error {
	switch item.Type {
	case "message":
		for _, part := range item.Content {
			d.hasRefusal = d.hasRefusal || part.Type == "refusal"
			for _, annotation := range part.Annotations {
				d.AddSource(annotation)
			}
		}
		if item.Phase == "" {
			return d.EndText(nil)
		}
		return d.EndText(wire.EncodeJSON(item.Phase))
	case "reasoning":
		if item.EncryptedContent != "" { // otherwise the item refers to stored state
			return d.AddOpaque(encoded)
		}
	case "web_search_call":
		if item.Action.Type == "search" || item.Action.Type == "" { // opening a page is not billed
			d.SearchCount++
		}
		for _, source := range item.Action.Sources {
			d.AddSource(source)
		}
		return d.AddOpaque(encoded)
	}
	return nil
}

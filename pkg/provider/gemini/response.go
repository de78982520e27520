package gemini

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
	"STOP": native.Finished, "MAX_TOKENS": native.Truncated, "CONTINUATION": native.Paused,
	"SAFETY": native.Filtered, "RECITATION": native.Filtered, "BLOCKLIST": native.Filtered, "PROHIBITED_CONTENT": native.Filtered,
	"SPII": native.Filtered, "IMAGE_SAFETY": native.Filtered, "MODEL_ARMOR": native.Filtered, "LANGUAGE": native.Filtered,
	"MALFORMED_FUNCTION_CALL": native.Failed, "MALFORMED_RESPONSE": native.Failed, "MISSING_THOUGHT_SIGNATURE": native.Failed,
	"TOO_MANY_TOOL_CALLS":  native.Failed,
	"UNEXPECTED_TOOL_CALL": native.Finished, // the tool loop reports an undeclared function to the model
}

// A chunk is a complete response, or one event of a stream.
type chunk struct {
	ID         string          `json:"responseId"`
	Model      string          `json:"modelVersion"`
	Candidates []candidate     `json:"candidates"`
	Error      json.RawMessage `json:"error"`
	Feedback   struct {
		BlockReason string `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage struct {
		PromptTokens    int `json:"promptTokenCount"`
		CachedTokens    int `json:"cachedContentTokenCount"`
		ToolUseTokens   int `json:"toolUsePromptTokenCount"`
		CandidateTokens int `json:"candidatesTokenCount"`
		ThoughtTokens   int `json:"thoughtsTokenCount"`
	} `json:"usageMetadata"`
}

type candidate struct {
	Content struct {
		Parts []part `json:"parts"`
	} `json:"content"`
	FinishReason      string `json:"finishReason"`
	ContinuationToken string `json:"continuationToken"`
	Grounding         struct {
		Queries []string `json:"webSearchQueries"`
		Chunks  []struct {
			Web struct{ URI, Title string } `json:"web"`
		} `json:"groundingChunks"`
	} `json:"groundingMetadata"`
}

// A responseDecoder is the [transport.ResponseHandler] of one request.
type responseDecoder struct {
	*native.Exchange
	chunk      chunk
	queryCount int
}

func (d *responseDecoder) HandleDocument(data []byte) error {
	if jsonwire.Unmarshal(data, &d.chunk) != nil || d.chunk.Candidates == nil && d.chunk.Feedback.BlockReason == "" {
		return d.Endpoint.ParseFault(data).ToError()
	}
	if err := d.StartStream(); err != nil {
		return err
	}
	return d.addChunk()
}

func (d *responseDecoder) HandleEvent(data []byte) error {
	if d.chunk = (chunk{}); jsonwire.Unmarshal(data, &d.chunk) != nil {
		return transport.ErrMalformedEvent
	}
	if d.chunk.Error != nil {
		return d.Endpoint.ParseFault(data).ToError()
	}
	return d.addChunk()
}

func (d *responseDecoder) addChunk() error {
	d.ID, d.ServedBy = cmp.Or(d.chunk.ID, d.ID), cmp.Or(d.chunk.Model, d.ServedBy)
	if reported := &d.chunk.Usage; reported.PromptTokens > 0 {
		d.Usage = provider.Usage{
			InputTokens: reported.PromptTokens + reported.ToolUseTokens, CachedTokens: reported.CachedTokens,
			OutputTokens: reported.CandidateTokens + reported.ThoughtTokens, ReasoningTokens: reported.ThoughtTokens,
		}
	}
	if reason := d.chunk.Feedback.BlockReason; reason != "" {
		d.FinishReason, d.Outcome = reason, native.Filtered
	}
	if len(d.chunk.Candidates) == 0 {
		return nil
	}
	first := &d.chunk.Candidates[0]
	for index := range first.Content.Parts {
		if err := d.addPart(&first.Content.Parts[index]); err != nil {
			return err
		}
	}
	if addedCount := len(first.Grounding.Queries) - d.queryCount; addedCount > 0 { // a chunk repeats the earlier queries
		d.SearchCount, d.queryCount = d.SearchCount+addedCount, d.queryCount+addedCount
	}
	for _, source := range first.Grounding.Chunks {
		d.AddSource(transport.SearchHit{URL: source.Web.URI, Title: source.Web.Title})
	}
	d.ContinuationToken = cmp.Or(first.ContinuationToken, d.ContinuationToken)
	if d.SetFinishReason(first.FinishReason, outcomes); d.Outcome == native.Paused && d.ContinuationToken == "" {
		d.Outcome = native.Truncated
	}
	return nil
}

func (d *responseDecoder) addPart(current *part) error {
	if current.Signature != nil || current.Text == nil {
		// A signed part must not be merged with the text before it.
		if err := d.EndText(nil); err != nil {
			return err
		}
	}
	switch {
	case current.FunctionCall != nil:
		call := current.FunctionCall
		index, err := d.StartToolCall(call.ID, call.Name, current.Signature)
		if err != nil || call.Arguments == nil {
			return err
		}
		return d.WriteArguments(index, string(wire.EncodeJSON(call.Arguments))) // the API indents its JSON
	case current.ServerCall != nil, current.ServerResponse != nil, current.Code != nil, current.CodeResult != nil:
		return d.AddOpaque(wire.EncodeJSON(current))
	case current.Text == nil:
		return nil
	case current.IsThought:
		if err := d.WriteReasoning(*current.Text); err != nil || current.Signature == nil {
			return err
		}
		return d.AddOpaque(wire.EncodeJSON(current))
	}
	if err := d.WriteText(*current.Text); err != nil || current.Signature == nil {
		return err
	}
	return d.EndText(current.Signature)
}

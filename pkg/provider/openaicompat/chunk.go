package openaicompat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/jsonwire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

// A chunk is one stream event or a complete response, with the union of vendors' fields.
type chunk struct {
	wire.ErrorEnvelope
	ID        string              `json:"id"`
	Message   wire.FlexibleString `json:"message"`
	Model     string              `json:"model"`
	Choices   [1]choice           `json:"choices"` // only one choice is requested, and a slice would allocate
	Usage     *usage              `json:"usage"`
	WebSearch []SearchHit         `json:"web_search"`
	// SearchResults and Citations are decoded on demand, because their element types differ between vendors.
	SearchResults json.RawMessage `json:"search_results"`
	Citations     json.RawMessage `json:"citations"`
	Groq          *struct {
		Usage *usage `json:"usage"`
	} `json:"x_groq"`
}

// A chunkDecoder decodes the chunks of one response. Consecutive chunks usually start with the same
// scalar fields, such as id and model, so it skips a header that equals that of the previous chunk.
type chunkDecoder struct {
	header   []byte
	template chunkTemplate
}

// decodeChunk reports whether data is a chunk. It modifies data only during the call.
func (d *chunkDecoder) decodeChunk(data []byte, target *chunk, isStreamed bool) bool {
	if d.template.matchChunk(data, target) {
		return true
	}
	*target = chunk{}
	var err error
	if comma := len(d.header) - 1; comma > 0 && bytes.HasPrefix(data, d.header) {
		data[comma] = '{'
		err = jsonwire.Unmarshal(data[comma:], target)
		data[comma] = ','
	} else if err = jsonwire.Unmarshal(data, target); err == nil && isStreamed {
		if comma := bytes.Index(data, []byte(`,"choices":`)); comma > 0 && !bytes.ContainsAny(data[1:comma], "{[") {
			d.header = append(d.header[:0], data[:comma+1]...)
		}
	}
	if err == nil {
		d.template.recordChunk(data, target)
		return true
	}
	// encoding/json continues after a type mismatch, which is tolerable outside choices: a numeric id, for example.
	*target = chunk{}
	typeErr, isTypeMismatch := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(data, target))
	return isTypeMismatch && typeErr.Field != "" && !strings.HasPrefix(typeErr.Field, "choices")
}

type choice struct {
	Delta              delta               `json:"delta"`
	Message            *delta              `json:"message"`
	FinishReason       string              `json:"finish_reason"`
	NativeFinishReason string              `json:"native_finish_reason"`
	Usage              *usage              `json:"usage"`
	Error              wire.FlexibleString `json:"error"`
}

type delta struct {
	Content          deltaContent       `json:"content"`
	Refusal          string             `json:"refusal"`
	Reasoning        string             `json:"reasoning"`
	ReasoningContent string             `json:"reasoning_content"`
	ReasoningText    string             `json:"reasoning_text"`
	ReasoningDetails []json.RawMessage  `json:"reasoning_details"`
	ToolCalls        []toolCallFragment `json:"tool_calls"`
	Annotations      []struct {
		Citation *SearchHit `json:"url_citation"`
	} `json:"annotations"`
}

func (d *delta) getReasoning() string {
	return cmp.Or(d.ReasoningContent, d.Reasoning, d.ReasoningText, d.Content.reasoning)
}

// deltaContent is a string or, from Mistral, a list of text and thinking parts.
type deltaContent struct{ text, reasoning string }

func (c *deltaContent) UnmarshalJSON(data []byte) error {
	switch {
	case data[0] == '"' && bytes.IndexByte(data, '\\') < 0: // the fast path for most chunks
		c.text = string(data[1 : len(data)-1])
		return nil
	case data[0] != '[':
		return jsonwire.Unmarshal(data, &c.text)
	}
	var parts []struct {
		Text     string
		Thinking []struct{ Text string }
	}
	err := json.Unmarshal(data, &parts)
	var text, reasoning strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
		for _, thinkingPart := range part.Thinking {
			reasoning.WriteString(thinkingPart.Text)
		}
	}
	*c = deltaContent{text.String(), reasoning.String()}
	return err
}

type toolCallFragment struct {
	Index    int    `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string              `json:"name"`
		Arguments wire.FlexibleString `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content"`
}

// isJSONPresent reports whether a raw field was in the input with a value other than null.
func isJSONPresent(field json.RawMessage) bool { return len(field) > 0 && string(field) != "null" }

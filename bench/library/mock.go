package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/bench/library/measure"
)

const (
	responseHead  = `{"id":"chatcmpl-0123456789abcdef","object":"chat.completion%s","created":1798000000,"model":"` + measure.Model + `",`
	responseUsage = `"usage":{"prompt_tokens":9,"completion_tokens":9,"total_tokens":18}}`
)

func formatTextResponse(text string) []byte {
	return fmt.Appendf(nil, responseHead+`"choices":[{"index":0,"message":{"role":"assistant","content":%q},"finish_reason":"stop"}],`+responseUsage, "", text)
}

func formatToolCallResponse(round int, name, arguments string) []byte {
	const toolCall = `{"id":"call_%d","type":"function","function":{"name":%q,"arguments":%q}}`
	return fmt.Appendf(nil, responseHead+`"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[`+toolCall+
		`]},"finish_reason":"tool_calls"}],`+responseUsage, "", round, name, arguments)
}

func formatEventStream() []byte {
	chunk := fmt.Appendf(nil, "data: "+responseHead+`"choices":[{"index":0,"delta":{"content":%q},"finish_reason":null}]}`+"\n\n", ".chunk", measure.Word)
	return fmt.Appendf(bytes.Repeat(chunk, measure.Chunks),
		"data: "+responseHead+`"choices":[{"index":0,"delta":{},"finish_reason":"stop"}],`+responseUsage+"\n\ndata: [DONE]\n\n", ".chunk")
}

// newMockHandler responds immediately with precomputed bytes, so that client overhead dominates the measurement.
func newMockHandler() http.Handler {
	text, eventStream := formatTextResponse(measure.Word), formatEventStream()
	review, _ := json.Marshal(measure.NewReview()) // plain data always encodes
	objectAsText, objectAsToolCall := formatTextResponse(string(review)), formatToolCallResponse(0, "generate_object", string(review))
	var rounds [][]byte
	for round := range measure.RoundCount - 1 {
		rounds = append(rounds, formatToolCallResponse(round, measure.ToolName, `{"name":"OpenStore"}`))
	}
	rounds = append(rounds, text)
	toolResult, _ := measure.LookUpSymbol(context.Background(), measure.SymbolQuery{Name: "OpenStore"})

	mux := http.NewServeMux()
	buffers := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	addMode := func(mode, contentType string, selectResponse func(body []byte) []byte) {
		mux.HandleFunc("/"+mode+"/", func(w http.ResponseWriter, r *http.Request) {
			body := buffers.Get().(*bytes.Buffer)
			defer buffers.Put(body)
			body.Reset()
			_, _ = io.Copy(body, r.Body)
			w.Header().Set("Content-Type", contentType)
			_, _ = w.Write(selectResponse(body.Bytes()))
		})
	}
	addMode(measure.ModeText, "application/json", func([]byte) []byte { return text })
	addMode(measure.ModeStream, "text/event-stream", func([]byte) []byte { return eventStream })
	addMode(measure.ModeObject, "application/json", func(body []byte) []byte {
		if bytes.Contains(body, []byte(`"generate_object"`)) { // fantasy requests the object as a tool call
			return objectAsToolCall
		}
		return objectAsText
	})
	addMode(measure.ModeToolLoop, "application/json", func(body []byte) []byte {
		if len(body) < measure.HistoryBytes {
			return nil // the client fails, because it did not send the complete history
		}
		// The tool results are at the end of the messages, so the history is not searched.
		return rounds[min(bytes.Count(body[measure.HistoryBytes:], []byte(toolResult)), len(rounds)-1)]
	})
	return mux
}

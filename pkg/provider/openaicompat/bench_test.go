package openaicompat_test

import (
	"io"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// BenchmarkCall measures the client's CPU time and allocations, without a socket.
func BenchmarkCall(b *testing.B) {
	const (
		document = `{"model":"m","choices":[{"index":0,"message":{"role":"assistant","content":"ok"},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":1}}`
		chunk    = `data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1798000000,"model":"m","choices":[{"index":0,"delta":{"content":"word "},"finish_reason":null}]}` + "\n\n"
	)
	for _, testCase := range []struct{ name, prompt, contentType, responseBody string }{
		{"small", "Why?", "application/json", document},
		{"2MB", strings.Repeat("\tif err != nil { return \"no\" }\n", 1<<16), "application/json", document},
		{"burst", "Why?", "text/event-stream", strings.Repeat(chunk, 2000) + okStream},
	} {
		b.Run(testCase.name, func(b *testing.B) {
			client := newInMemoryClient(testCase.contentType, func() io.Reader { return strings.NewReader(testCase.responseBody) })
			request := &provider.Request{Messages: []provider.Message{provider.User(testCase.prompt)}}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := provider.Complete(b.Context(), client, request); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

package transport_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

// A lineDecoder decodes a protocol in which each event is a fragment of text.
type lineDecoder struct {
	call *transport.Call
	text string
}

func (d *lineDecoder) StartStream() error {
	return d.call.Emit(provider.Event{Kind: provider.EventStart, Model: &d.call.Model})
}

func (d *lineDecoder) HandleEvent(data []byte) error {
	d.text += string(data)
	return d.call.Emit(provider.Event{Kind: provider.EventText, Text: string(data)})
}

func (d *lineDecoder) HandleDocument(data []byte) error {
	return d.call.Endpoint.ParseFault(data).ToError()
}

func (d *lineDecoder) IsComplete() bool { return false }

func ExampleNewClient() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "data: Hel\n\ndata: lo\n\n") }))
	defer server.Close()

	client := transport.NewClient(transport.Service{
		Name: "acme", BaseURL: server.URL, Catalog: []byte(`{"models":[{"model_name":"acme-1"}]}`),
		Complete: func(ctx context.Context, call *transport.Call) (*provider.Response, error) {
			decoder, body := &lineDecoder{call: call}, &struct{ Prompt string }{call.Request.Messages[0].Text}
			err := call.Post(ctx, transport.Payload{Path: "generate", Body: body, IsStreaming: true}, decoder)
			return &provider.Response{Message: provider.Message{Text: decoder.text}}, err
		},
	}, "key")
	response, err := provider.Complete(context.Background(), client, &provider.Request{Messages: []provider.Message{provider.User("Hi")}})
	fmt.Println(response.Text, err)
	// Output: Hello <nil>
}

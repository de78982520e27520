package kimi_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/kimi"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

// This example uses a simulator. With a real key, omit the base URL.
func ExampleNew() {
	simulator := providertest.NewHandler(providertest.Kimi)
	server := httptest.NewServer(simulator)
	defer server.Close()

	client := kimi.New(simulator.Key, openaicompat.WithBaseURL(server.URL+simulator.URL))
	messages := []provider.Message{provider.User("What is new in Go?")}
	if response, err := provider.Complete(context.Background(), client, &provider.Request{Messages: messages, WebSearch: true}); err == nil {
		fmt.Println(response.Model.ID, response.Sources[0].URL)
	}
	// Output: kimi-k3.2-flash https://example.com/result
}

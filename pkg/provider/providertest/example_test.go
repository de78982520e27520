package providertest_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/kimi"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func ExampleFake() {
	fake := &providertest.Fake{Script: func(request *provider.Request) providertest.Reply {
		return providertest.Reply{Text: strings.ToUpper(request.Messages[0].Text)}
	}}
	response, err := provider.Complete(context.Background(), fake, &provider.Request{Messages: []provider.Message{provider.User("hello")}})
	fmt.Println(response.Text, err, len(fake.Requests()))
	// Output: HELLO <nil> 1
}

func ExampleNewHandler() {
	simulator := providertest.NewHandler(providertest.Kimi, providertest.WithScript(providertest.SearchFirst("go releases", providertest.Say("Found it."))))
	server := httptest.NewServer(simulator)
	defer server.Close()

	client := kimi.New(simulator.Key, openaicompat.WithBaseURL(server.URL+simulator.URL))
	response, err := provider.Complete(context.Background(), client, &provider.Request{Messages: []provider.Message{provider.User("Any news?")}, WebSearch: true})
	fmt.Println(response.Text, response.Sources[0].URL, simulator.Searches(), err)
	// Output: Found it. https://example.com/result [go releases] <nil>
}

package provider_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/glm"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func newWeatherTool() provider.Tool {
	tool, err := provider.NewTool("weather", "Returns the weather in a city.",
		func(_ context.Context, input struct{ City string }) (string, error) {
			return "sunny in " + input.City, nil
		})
	if err != nil {
		log.Fatal(err)
	}
	return tool
}

func ExampleRun_toolEvents() {
	script := providertest.Replies(providertest.Call("weather", `{"City":"Oslo"}`), providertest.Reply{Text: "Sunny."})
	simulator := providertest.NewHandler(providertest.GLM, providertest.WithScript(script))
	server := httptest.NewServer(simulator)
	defer server.Close()

	p := glm.New(simulator.Key, openaicompat.WithBaseURL(server.URL+simulator.URL))
	request := &provider.Request{Messages: []provider.Message{provider.User("Weather?")}, Tools: []provider.Tool{newWeatherTool()}, RequiredTool: "weather"}
	for event, err := range provider.Run(context.Background(), p, request) {
		switch {
		case err != nil:
			log.Fatal(err)
		case event.Kind == provider.EventToolCallDelta:
			fmt.Println("call:", event.Delta.Name, event.Delta.Arguments)
		case event.Kind == provider.EventToolResult:
			fmt.Println("result:", event.Result.Text)
		case event.Kind == provider.EventRoundEnd:
			fmt.Println("round:", event.Round.FinishReason)
		}
	}
	// Output:
	// call: weather {"City":"Oslo"}
	// round: tool_calls
	// result: sunny in Oslo
	// round: stop
}

// Each setting is sent, or else noted.
func ExampleRequest_settings() {
	simulator := providertest.NewHandler(providertest.GLM)
	server := httptest.NewServer(simulator)
	defer server.Close()
	p := glm.New(simulator.Key, openaicompat.WithBaseURL(server.URL+simulator.URL), openaicompat.WithHeader("X-Team", "search"))
	response, err := provider.Complete(context.Background(), p, &provider.Request{
		Model: "glm-5.3", Messages: []provider.Message{provider.User("Hello")}, TopP: new(0.9), Seed: new(int64(7)), Stop: []string{"END"},
		Headers: map[string]string{"X-Request-Id": "42"}, ExtraBody: map[string]any{"user_id": "user-1234"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(response.Notes)
	// Output: [glm-5.3 does not support seed, so it was not sent]
}

// Command ours measures this library through its Kimi adapter and tool loop.
package main

import (
	"context"
	"log"

	"github.com/ex-mcp/ex-mcp-server/bench/library/measure"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/kimi"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

func main() {
	measure.Main(func(url string) measure.Client {
		p := kimi.New("key", openaicompat.WithBaseURL(url))
		sendRequest := func(noStream bool) func(context.Context, string) (string, error) {
			return func(ctx context.Context, prompt string) (string, error) {
				req := &provider.Request{Model: measure.Model, Messages: []provider.Message{provider.User(prompt)}, NoStream: noStream}
				resp, err := provider.Complete(ctx, p, req)
				if err != nil {
					return "", err
				}
				return resp.Text, nil
			}
		}
		tool, err := provider.NewTool(measure.ToolName, measure.ToolDescription, measure.LookUpSymbol)
		if err != nil {
			log.Fatal(err)
		}
		return measure.Client{
			Complete: sendRequest(true), Stream: sendRequest(false),
			CompleteObject: func(ctx context.Context, prompt string) (measure.Review, error) {
				request := &provider.Request{Model: measure.Model, Messages: []provider.Message{provider.User(prompt)}, NoStream: true}
				review, _, err := provider.CompleteObject[measure.Review](ctx, p, request)
				return review, err
			},
			RunToolLoop: func(ctx context.Context, history []string) (string, error) {
				request := &provider.Request{Model: measure.Model, Tools: []provider.Tool{tool}, MaxRounds: 2 * measure.RoundCount, NoStream: true}
				for i, text := range history {
					role := [...]provider.Role{provider.RoleUser, provider.RoleAssistant}[i%2]
					request.Messages = append(request.Messages, provider.Message{Role: role, Text: text})
				}
				response, err := provider.Complete(ctx, p, request)
				if err != nil {
					return "", err
				}
				return response.Text, nil
			},
		}
	})
}

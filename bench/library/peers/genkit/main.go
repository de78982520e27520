// Command genkit measures github.com/firebase/genkit/go, through its compat_oai plugin.
package main

import (
	"context"
	"strings"

	"github.com/firebase/genkit/go/ai"
	"github.com/firebase/genkit/go/genkit"
	"github.com/firebase/genkit/go/plugins/compat_oai"

	"github.com/ex-mcp/ex-mcp-server/bench/library/measure"
)

func main() {
	measure.Main(func(url string) measure.Client {
		plugin := &compat_oai.OpenAICompatible{Provider: "mock", APIKey: "key", BaseURL: url}
		instance := genkit.Init(context.Background(), genkit.WithPlugins(plugin))
		model := ai.WithModelName("mock/" + measure.Model)
		tool := genkit.DefineTool(instance, measure.ToolName, measure.ToolDescription, func(ctx *ai.ToolContext, query measure.SymbolQuery) (string, error) {
			return measure.LookUpSymbol(ctx, query)
		})
		newPrompt := func(text string) ai.GenerateOption { return ai.WithMessages(ai.NewUserTextMessage(text)) }
		return measure.Client{
			Complete: func(ctx context.Context, prompt string) (string, error) {
				return genkit.GenerateText(ctx, instance, model, newPrompt(prompt))
			},
			Stream: func(ctx context.Context, prompt string) (string, error) {
				var text strings.Builder
				_, err := genkit.Generate(ctx, instance, model, newPrompt(prompt), ai.WithStreaming(func(_ context.Context, chunk *ai.ModelResponseChunk) error {
					text.WriteString(chunk.Text())
					return nil
				}))
				return text.String(), err
			},
			CompleteObject: func(ctx context.Context, prompt string) (measure.Review, error) {
				review, _, err := genkit.GenerateData[measure.Review](ctx, instance, model, newPrompt(prompt))
				if err != nil {
					return measure.Review{}, err
				}
				return *review, nil
			},
			RunToolLoop: func(ctx context.Context, history []string) (string, error) {
				var messages []*ai.Message
				for i, text := range history {
					messages = append(messages, ai.NewTextMessage([...]ai.Role{ai.RoleUser, ai.RoleModel}[i%2], text))
				}
				return genkit.GenerateText(ctx, instance, model, ai.WithMessages(messages...), ai.WithTools(tool), ai.WithMaxTurns(2*measure.RoundCount))
			},
		}
	})
}

// Command fantasy measures charm.land/fantasy, through its openaicompat provider.
package main

import (
	"context"
	"log"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/object"
	"charm.land/fantasy/providers/openaicompat"

	"github.com/ex-mcp/ex-mcp-server/bench/library/measure"
)

func newCall(prompt string) fantasy.Call {
	return fantasy.Call{Prompt: fantasy.Prompt{fantasy.NewUserMessage(prompt)}}
}

func main() {
	measure.Main(func(url string) measure.Client {
		p, err := openaicompat.New(openaicompat.WithBaseURL(url), openaicompat.WithAPIKey("key"))
		if err != nil {
			log.Fatal(err)
		}
		model, err := p.LanguageModel(context.Background(), measure.Model)
		if err != nil {
			log.Fatal(err)
		}
		tool := fantasy.NewAgentTool(measure.ToolName, measure.ToolDescription,
			func(ctx context.Context, query measure.SymbolQuery, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
				text, err := measure.LookUpSymbol(ctx, query)
				return fantasy.NewTextResponse(text), err
			})
		agent := fantasy.NewAgent(model, fantasy.WithTools(tool))
		return measure.Client{
			CompleteObject: func(ctx context.Context, prompt string) (measure.Review, error) {
				result, err := object.Generate[measure.Review](ctx, model, fantasy.ObjectCall{Prompt: newCall(prompt).Prompt})
				if err != nil {
					return measure.Review{}, err
				}
				return result.Object, nil
			},
			RunToolLoop: func(ctx context.Context, history []string) (string, error) {
				call := fantasy.AgentCall{Prompt: history[len(history)-1]}
				for i, text := range history[:len(history)-1] {
					role := [...]fantasy.MessageRole{fantasy.MessageRoleUser, fantasy.MessageRoleAssistant}[i%2]
					call.Messages = append(call.Messages, fantasy.Message{Role: role, Content: []fantasy.MessagePart{fantasy.TextPart{Text: text}}})
				}
				result, err := agent.Generate(ctx, call)
				if err != nil {
					return "", err
				}
				return result.Response.Content.Text(), nil
			},
			Complete: func(ctx context.Context, prompt string) (string, error) {
				resp, err := model.Generate(ctx, newCall(prompt))
				if err != nil {
					return "", err
				}
				return resp.Content.Text(), nil
			},
			Stream: func(ctx context.Context, prompt string) (string, error) {
				parts, err := model.Stream(ctx, newCall(prompt))
				if err != nil {
					return "", err
				}
				var text strings.Builder
				for part := range parts {
					if part.Error != nil {
						return "", part.Error
					}
					if part.Type == fantasy.StreamPartTypeTextDelta {
						text.WriteString(part.Delta)
					}
				}
				return text.String(), nil
			},
		}
	})
}

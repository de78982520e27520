// Command openaigo measures github.com/openai/openai-go.
package main

import (
	"context"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/ex-mcp/ex-mcp-server/bench/library/measure"
)

func newRequest(prompt string) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: measure.Model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)}}
}

func main() {
	measure.Main(func(url string) measure.Client {
		client := openai.NewClient(option.WithBaseURL(url), option.WithAPIKey("key"))
		return measure.Client{
			Complete: func(ctx context.Context, prompt string) (string, error) {
				resp, err := client.Chat.Completions.New(ctx, newRequest(prompt))
				if err != nil {
					return "", err
				}
				return resp.Choices[0].Message.Content, nil
			},
			Stream: func(ctx context.Context, prompt string) (string, error) {
				stream := client.Chat.Completions.NewStreaming(ctx, newRequest(prompt))
				defer stream.Close()
				var text strings.Builder
				for stream.Next() {
					text.WriteString(stream.Current().Choices[0].Delta.Content)
				}
				return text.String(), stream.Err()
			},
		}
	})
}

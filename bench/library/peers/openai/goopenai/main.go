// Command goopenai measures github.com/sashabaranov/go-openai.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"strings"

	openai "github.com/sashabaranov/go-openai"
	"github.com/sashabaranov/go-openai/jsonschema"

	"github.com/ex-mcp/ex-mcp-server/bench/library/measure"
)

func newRequest(prompt string) openai.ChatCompletionRequest {
	return openai.ChatCompletionRequest{Model: measure.Model, Messages: []openai.ChatCompletionMessage{{Role: "user", Content: prompt}}}
}

func main() {
	measure.Main(func(url string) measure.Client {
		config := openai.DefaultConfig("key")
		config.BaseURL = url
		client := openai.NewClientWithConfig(config)
		schema, err := jsonschema.GenerateSchemaForType(measure.Review{})
		if err != nil {
			log.Fatal(err)
		}
		return measure.Client{
			CompleteObject: func(ctx context.Context, prompt string) (review measure.Review, err error) {
				request := newRequest(prompt)
				request.ResponseFormat = &openai.ChatCompletionResponseFormat{
					Type:       openai.ChatCompletionResponseFormatTypeJSONSchema,
					JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "review", Schema: schema},
				}
				response, err := client.CreateChatCompletion(ctx, request)
				if err == nil {
					err = schema.Unmarshal(response.Choices[0].Message.Content, &review)
				}
				return review, err
			},
			Complete: func(ctx context.Context, prompt string) (string, error) {
				resp, err := client.CreateChatCompletion(ctx, newRequest(prompt))
				if err != nil {
					return "", err
				}
				return resp.Choices[0].Message.Content, nil
			},
			Stream: func(ctx context.Context, prompt string) (string, error) {
				stream, err := client.CreateChatCompletionStream(ctx, newRequest(prompt))
				if err != nil {
					return "", err
				}
				defer stream.Close()
				var text strings.Builder
				for {
					chunk, err := stream.Recv()
					if errors.Is(err, io.EOF) {
						return text.String(), nil
					}
					if err != nil {
						return "", err
					}
					text.WriteString(chunk.Choices[0].Delta.Content)
				}
			},
		}
	})
}

// Command eino measures github.com/cloudwego/eino, through the OpenAI model of eino-ext.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"strings"

	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/flow/agent/react"
	"github.com/cloudwego/eino/schema"
	"github.com/eino-contrib/jsonschema"

	"github.com/ex-mcp/ex-mcp-server/bench/library/measure"
)

func requireValue[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func getContent(message *schema.Message, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return message.Content, nil
}

func readStream(stream *schema.StreamReader[*schema.Message], err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer stream.Close()
	var text strings.Builder
	for {
		content, err := getContent(stream.Recv())
		if errors.Is(err, io.EOF) {
			return text.String(), nil
		}
		if err != nil {
			return "", err
		}
		text.WriteString(content)
	}
}

func main() {
	measure.Main(func(url string) measure.Client {
		ctx := context.Background()
		newModel := func(format *openai.ChatCompletionResponseFormat) *openai.ChatModel {
			return requireValue(openai.NewChatModel(ctx, &openai.ChatModelConfig{BaseURL: url, APIKey: "key", Model: measure.Model, ResponseFormat: format}))
		}
		model, objectModel := newModel(nil), newModel(&openai.ChatCompletionResponseFormat{
			Type: openai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{
				Name: "review", JSONSchema: (&jsonschema.Reflector{Anonymous: true, DoNotReference: true}).Reflect(measure.Review{}),
			},
		})
		// The parser decodes the response, but does not validate it against the schema.
		parser := schema.NewMessageJSONParser[measure.Review](nil)
		tools := []tool.BaseTool{requireValue(utils.InferTool(measure.ToolName, measure.ToolDescription, measure.LookUpSymbol))}
		agent := requireValue(react.NewAgent(ctx, &react.AgentConfig{
			ToolCallingModel: model, ToolsConfig: compose.ToolsNodeConfig{Tools: tools}, MaxStep: 4 * measure.RoundCount,
		}))
		return measure.Client{
			Complete: func(ctx context.Context, prompt string) (string, error) {
				return getContent(model.Generate(ctx, []*schema.Message{schema.UserMessage(prompt)}))
			},
			Stream: func(ctx context.Context, prompt string) (string, error) {
				return readStream(model.Stream(ctx, []*schema.Message{schema.UserMessage(prompt)}))
			},
			CompleteObject: func(ctx context.Context, prompt string) (measure.Review, error) {
				message, err := objectModel.Generate(ctx, []*schema.Message{schema.UserMessage(prompt)})
				if err != nil {
					return measure.Review{}, err
				}
				return parser.Parse(ctx, message)
			},
			RunToolLoop: func(ctx context.Context, history []string) (string, error) {
				var messages []*schema.Message
				for i, text := range history {
					messages = append(messages, &schema.Message{Role: [...]schema.RoleType{schema.User, schema.Assistant}[i%2], Content: text})
				}
				return getContent(agent.Generate(ctx, messages))
			},
		}
	})
}

//go:build unix

package sdks

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	anthropicsdk "github.com/anthropics/anthropic-sdk-go"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/option"
	openaisdk "github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/anthropic"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/gemini"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openai"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

const toolName = "read_file"

// A result is what a client decoded from its last response.
type result struct {
	text                                    string
	inputTokens, cachedTokens, outputTokens int
}

// A client streams the response to prompt. It answers each tool call with its own arguments, and sends the history back.
type client func(ctx context.Context, prompt string) (result, error)

var vendors = []struct {
	name       providertest.Vendor
	model      string
	newAdapter func(string, ...transport.Option) *transport.Client
	newSDK     func(baseURL, key, model string) client
}{
	{providertest.Anthropic, "claude-sonnet-5-6", anthropic.New, newAnthropicSDK},
	{providertest.OpenAI, "gpt-6-luna", openai.New, newOpenAISDK},
	{providertest.Gemini, "gemini-3.8-flash", gemini.New, newGeminiSDK},
}

func wrapAdapter(adapter provider.Provider, model string) client {
	echoArguments := func(_ context.Context, arguments string) (provider.ToolResult, error) {
		return provider.ToolResult{Text: arguments}, nil
	}
	return func(ctx context.Context, prompt string) (last result, _ error) {
		request := &provider.Request{Model: model, MaxTokens: 4096, Messages: []provider.Message{provider.User(prompt)}, Tools: []provider.Tool{{Name: toolName, Run: echoArguments}}}
		for event, err := range provider.Run(ctx, adapter, request) {
			if err != nil {
				return last, err
			}
			if round := event.Round; round != nil {
				last = result{round.Text, round.Usage.InputTokens, round.Usage.CachedTokens, round.Usage.OutputTokens}
			}
		}
		return last, nil
	}
}

func newAnthropicSDK(baseURL, key, model string) client {
	sdk := anthropicsdk.NewClient(anthropicoption.WithoutEnvironmentDefaults(), anthropicoption.WithBaseURL(strings.TrimSuffix(baseURL, "v1")), anthropicoption.WithAPIKey(key))
	return func(ctx context.Context, prompt string) (result, error) {
		params := anthropicsdk.MessageNewParams{
			Model: model, MaxTokens: 4096, Messages: []anthropicsdk.MessageParam{anthropicsdk.NewUserMessage(anthropicsdk.NewTextBlock(prompt))},
			Tools: []anthropicsdk.ToolUnionParam{{OfTool: &anthropicsdk.ToolParam{Name: toolName, InputSchema: anthropicsdk.ToolInputSchemaParam{Properties: map[string]any{}}}}},
		}
		for {
			var message anthropicsdk.Message
			stream := sdk.Messages.NewStreaming(ctx, params)
			for stream.Next() {
				if err := message.Accumulate(stream.Current()); err != nil {
					return result{}, err
				}
			}
			usage := message.Usage
			last := result{"", int(usage.InputTokens + usage.CacheReadInputTokens), int(usage.CacheReadInputTokens), int(usage.OutputTokens)}
			var toolResults []anthropicsdk.ContentBlockParamUnion
			for _, block := range message.Content {
				if last.text += block.Text; block.Type == "tool_use" {
					toolResults = append(toolResults, anthropicsdk.NewToolResultBlock(block.ID, string(block.Input), false))
				}
			}
			if err := errors.Join(stream.Err(), stream.Close()); err != nil || toolResults == nil {
				return last, err
			}
			params.Messages = append(params.Messages, message.ToParam(), anthropicsdk.NewUserMessage(toolResults...))
		}
	}
}

func newOpenAISDK(baseURL, key, model string) client {
	sdk := openaisdk.NewClient(openaioption.WithBaseURL(baseURL), openaioption.WithAPIKey(key))
	return func(ctx context.Context, prompt string) (result, error) {
		params := responses.ResponseNewParams{
			Model: model, Store: openaisdk.Bool(false), Include: []responses.ResponseIncludable{"reasoning.encrypted_content"},
			Tools: []responses.ToolUnionParam{responses.ToolParamOfFunction(toolName, map[string]any{"type": "object"}, false)},
		}
		input := &params.Input.OfInputItemList
		*input = append(*input, responses.ResponseInputItemParamOfMessage(prompt, "user"))
		for {
			var response responses.Response
			var text strings.Builder
			stream := sdk.Responses.NewStreaming(ctx, params)
			for stream.Next() {
				if event := stream.Current(); event.Type == "response.output_text.delta" {
					text.WriteString(event.Delta)
				} else if event.Type == "response.completed" {
					response = event.Response
				}
			}
			hasCall := false
			for _, item := range response.Output {
				switch item.Type {
				case "reasoning":
					*input = append(*input, responses.ResponseInputItemUnionParam{OfReasoning: new(item.AsReasoning().ToParam())})
				case "function_call":
					call := item.AsFunctionCall()
					output := responses.ResponseInputItemFunctionCallOutputParam{CallID: openaisdk.String(call.CallID)}
					output.Output.OfString = openaisdk.String(call.Arguments)
					*input, hasCall = append(*input, responses.ResponseInputItemUnionParam{OfFunctionCall: new(call.ToParam())}, responses.ResponseInputItemUnionParam{OfFunctionCallOutput: &output}), true
				}
			}
			if err := errors.Join(stream.Err(), stream.Close()); err != nil || !hasCall {
				usage := response.Usage
				return result{text.String(), int(usage.InputTokens), int(usage.InputTokensDetails.CachedTokens), int(usage.OutputTokens)}, err
			}
		}
	}
}

func newGeminiSDK(baseURL, key, model string) client {
	sdk, clientErr := genai.NewClient(context.Background(), &genai.ClientConfig{
		APIKey: key, Backend: genai.BackendGeminiAPI, HTTPOptions: genai.HTTPOptions{BaseURL: strings.TrimSuffix(baseURL, "/v1beta"), APIVersion: "v1beta"},
	})
	config := &genai.GenerateContentConfig{Tools: []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{{Name: toolName}}}}}
	return func(ctx context.Context, prompt string) (last result, _ error) {
		for contents := genai.Text(prompt); clientErr == nil; {
			var text strings.Builder
			calls, toolResults := &genai.Content{Role: "model"}, &genai.Content{Role: "user"}
			for chunk, err := range sdk.Models.GenerateContentStream(ctx, model, contents, config) {
				if err != nil {
					return last, err
				}
				for _, part := range chunk.Candidates[0].Content.Parts {
					if call := part.FunctionCall; call != nil {
						arguments, _ := json.Marshal(call.Args)
						output := &genai.FunctionResponse{ID: call.ID, Name: call.Name, Response: map[string]any{"output": string(arguments)}}
						calls.Parts, toolResults.Parts = append(calls.Parts, part), append(toolResults.Parts, &genai.Part{FunctionResponse: output})
					} else if !part.Thought {
						text.WriteString(part.Text)
					}
				}
				if usage := chunk.UsageMetadata; usage != nil {
					last = result{text.String(), int(usage.PromptTokenCount), int(usage.CachedContentTokenCount), int(usage.CandidatesTokenCount + usage.ThoughtsTokenCount)}
				}
			}
			if calls.Parts == nil {
				return last, nil
			}
			contents = append(contents, calls, toolResults)
		}
		return last, clientErr
	}
}

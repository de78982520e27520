// Package deepseek is the adapter for DeepSeek's chat-completions API.
package deepseek

import (
	"context"
	_ "embed"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

// DefaultURL is the vendor's base URL.
const DefaultURL = "https://api.deepseek.com"

const maxStopSequences = 16

//go:embed models.json
var catalog []byte

// New returns the provider "deepseek". It does not use the network.
func New(key string, options ...openaicompat.Option) *openaicompat.Client {
	return openaicompat.New(openaicompat.Dialect{
		Name: "deepseek", BaseURL: DefaultURL, NeedsKey: true, Catalog: catalog, ToolChoice: true, Shape: shapeRequest,
		ImageTypes: []string{"image/png", "image/jpeg", "image/gif", "image/webp"},
	}, key, options...)
}

func shapeRequest(_ context.Context, call *openaicompat.Call) error {
	body := &call.Body
	body.ReasoningEffort = call.CoarseEffort()
	call.RequireReasoningContent("")
	// Thinking mode accepts the sampling parameters, but ignores them.
	call.DropTemperature()
	call.DropTopP()
	call.DropSeed()
	call.LimitStopSequences(maxStopSequences)
	if body.ResponseFormat != nil {
		body.ResponseFormat = &openaicompat.ResponseFormat{Type: "json_object"}
	}
	return nil
}

package main

import (
	"context"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

// newAcme is the complete adapter. Package openaicompat provides retries, streaming, tool calls and usage.
func newAcme(key string, opts ...openaicompat.Option) provider.Provider {
	return openaicompat.New(openaicompat.Dialect{
		Name:    "acme",
		BaseURL: "https://api.acme.example/v1",
		Catalog: []byte(`{"models": [{
			"model_name": "acme-1", "context_window": 128000, "max_output_tokens": 16000,
			"price": {"input": 1, "output": 4}, "strengths": ["fast", "deep"]
		}]}`),
		// Acme rejects the temperature parameter, and has no effort parameter.
		Shape: func(_ context.Context, call *openaicompat.Call) error {
			call.DropTemperature()
			call.DropEffort()
			return nil
		},
		// Acme reports an exhausted plan as a rate limit, which must not be retried.
		Classify: func(fault *openaicompat.Fault) {
			if fault.Says("plan used up") {
				fault.Set(provider.ErrBilling, "renew the plan at acme.example")
			}
		},
	}, key, opts...)
}

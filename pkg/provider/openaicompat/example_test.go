package openaicompat_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

// newAcme is a complete adapter.
func newAcme(key string, options ...openaicompat.Option) provider.Provider {
	return openaicompat.New(openaicompat.Dialect{
		Name:    "acme",
		BaseURL: "https://api.acme.example/v1",
		Catalog: []byte(`{"models": [{"model_name": "acme-1", "context_window": 128000,
			"price": {"input": 1, "output": 4}, "strengths": ["fast", "deep"]}]}`),
		Shape: func(_ context.Context, call *openaicompat.Call) error {
			call.ClampTemperature(1)
			call.Body.ReasoningEffort = call.CoarseEffort()
			return nil
		},
		Classify: func(fault *openaicompat.Fault) {
			if fault.Code == "out_of_credit" {
				fault.Set(provider.ErrBilling, "buy credit at acme.example")
			}
		},
	}, key, options...)
}

func ExampleNew() {
	vendor := providertest.NewHandler(providertest.Local, providertest.WithModels(provider.Model{ID: "acme-1"}))
	server := httptest.NewServer(vendor)
	defer server.Close()

	acme := newAcme("a key", openaicompat.WithBaseURL(server.URL+vendor.URL))
	response, err := provider.Complete(context.Background(), acme, &provider.Request{
		Messages:    []provider.Message{provider.User("Ready?")},
		Temperature: new(1.5),
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(response.Text, response.Notes)
	// Output: ok [acme-1 accepts a temperature from 0 to 1, so 1 was sent instead of 1.5]
}

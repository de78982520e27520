// Command customcli is ex-mcp-server with one more provider, the fictional vendor Acme.
// The definition below is all the code that its settings, doctor and install need.
//
//	ACME_API_URL=... ACME_API_KEY=... go run ./examples/customcli doctor
package main

import (
	"os"

	"github.com/ex-mcp/ex-mcp-server/pkg/app"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/providers"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

// acme declares ACME_API_KEY, ACME_API_URL, ACME_ALLOWED_MODELS, ACME_RPM,
// ACME_MAX_INFLIGHT and ACME_FAST_MODEL.
var acme = providers.Definition{
	Name: "acme",
	Variables: []providers.Variable{
		{Suffix: "FAST_MODEL", Role: providers.FastModel, Description: "Model for low-latency requests."},
	},
	New: func(config providers.Config) (provider.Provider, error) {
		return openaicompat.New(openaicompat.Dialect{
			Name:    "acme",
			BaseURL: "https://api.acme.example/v1",
			Catalog: []byte(`{"models": [
				{"model_name": "acme-1", "context_window": 128000, "strengths": ["fast", "deep"]},
				{"model_name": "acme-mini", "context_window": 32000}
			]}`),
		}, config.Key, config.BuildOptions()...), nil
	},
}

func main() {
	os.Exit(app.RunCLI("1.0.0", os.Args[1:], app.WithProviders(providers.Custom(), acme)))
}

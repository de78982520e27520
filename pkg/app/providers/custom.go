package providers

import (
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/custom"
)

// Custom returns the definition of OpenAI-compatible endpoints, such as Ollama and llama.cpp.
func Custom() Definition {
	return Definition{
		Name: "custom", Title: "Custom endpoints", IsEndpoint: true, URLSuffix: "/v1",
		Variables: []Variable{
			{Suffix: "MODEL_NAME", Role: DefaultModel, Description: "Model for calls that specify none. The default comes from the server's model list."},
			{Suffix: "LOCAL", Role: Locality, Description: "Whether the endpoint counts as local. By default it does if its host is loopback or private. A model that it relays to a cloud service is never local."},
			{Suffix: "CONNECT_TIMEOUT", Role: ConnectTimeout, Description: "Connection timeout of all custom endpoints, in seconds."},
			{Suffix: "READ_TIMEOUT", Role: IdleTimeout, Description: "Idle timeout of all custom endpoints, in seconds."},
		},
		New: func(config Config) (provider.Provider, error) {
			options := config.BuildOptions(custom.WithName(config.Name), custom.WithKey(config.Key), custom.WithDefaultModel(config.DefaultModel))
			if config.Local != nil {
				options = append(options, custom.WithLocal(*config.Local))
			}
			return custom.New(config.URL, options...), nil
		},
	}
}

package providers

import (
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openrouter"
)

// OpenRouter returns the definition of the OpenRouter provider.
func OpenRouter() Definition {
	return Definition{
		Name: "openrouter", Title: "OpenRouter", URLSuffix: "/v1",
		Variables: []Variable{
			{Suffix: "REFERER", Description: "Site URL to which OpenRouter attributes requests."},
			{Suffix: "TITLE", Description: "Application name to which OpenRouter attributes requests."},
			{Suffix: "ENABLE_WEB_SEARCH", Role: SearchSwitch, Description: "Allows OpenRouter's paid web search."},
		},
		New: func(config Config) (provider.Provider, error) {
			return openrouter.New(config.Key, config.BuildOptions(openrouter.WithApp(config.Values["REFERER"], config.Values["TITLE"]))...), nil
		},
	}
}

package providers

import (
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/anthropic"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/deepseek"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/gemini"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openai"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

// newVendorDefinition returns the definition of a vendor that needs only a key. PREFIX_BASE_URL is read because the vendors'
// own tools read it: a key that is exported for a gateway must not be sent to the vendor.
func newVendorDefinition(name, title, defaultURL string, newClient func(string, ...transport.Option) *transport.Client) Definition {
	return Definition{
		Name: name, Title: title, URLHint: defaultURL + " by default", IsReplaceable: true,
		FallbackNames: map[string]string{"API_URL": strings.ToUpper(name) + "_BASE_URL"},
		Variables:     []Variable{{Suffix: "ENABLE_WEB_SEARCH", Role: SearchSwitch, Description: "Allows the vendor's paid web search."}},
		New: func(config Config) (provider.Provider, error) {
			return newClient(config.Key, config.BuildOptions()...), nil
		},
	}
}

// Anthropic returns the definition of the Anthropic provider.
func Anthropic() Definition {
	return newVendorDefinition("anthropic", "Anthropic", anthropic.DefaultURL, anthropic.New)
}

// OpenAI returns the definition of the OpenAI provider.
func OpenAI() Definition {
	return newVendorDefinition("openai", "OpenAI", openai.DefaultURL, openai.New)
}

// XAI returns the definition of the xAI provider.
func XAI() Definition { return newVendorDefinition("xai", "xAI", openai.XAIURL, openai.NewXAI) }

// Gemini returns the definition of the Gemini provider, which PAL calls google.
func Gemini() Definition {
	definition := newVendorDefinition("gemini", "Gemini", gemini.DefaultURL, gemini.New)
	definition.ListAlias, definition.FallbackNames["ALLOWED_MODELS"] = "google", "GOOGLE_ALLOWED_MODELS"
	return definition
}

// DeepSeek returns the definition of the DeepSeek provider.
func DeepSeek() Definition {
	definition := newVendorDefinition("deepseek", "DeepSeek", deepseek.DefaultURL, deepseek.New)
	definition.Variables = nil // DeepSeek has no search
	return definition
}

// Azure returns the definition of the Azure OpenAI provider.
func Azure() Definition {
	return Definition{
		Name: "azure", Title: "Azure OpenAI", Prefix: "AZURE_OPENAI", RequiresURL: true, IsReplaceable: true,
		URLHint:       "the resource's endpoint, such as https://RESOURCE.openai.azure.com",
		FallbackNames: map[string]string{"API_URL": "AZURE_OPENAI_ENDPOINT", "MODELS_CONFIG_PATH": "AZURE_MODELS_CONFIG_PATH"},
		Variables: []Variable{
			{Suffix: "DEFAULT_MODEL", Role: DefaultModel, Description: "Deployment for calls that specify no model."},
			{Suffix: "MODELS_CONFIG_PATH", Role: CatalogFile, Description: "JSON model catalog that lists the deployments. An entry's `deployment` is sent instead of its `model_name`."},
			{Suffix: "ENABLE_WEB_SEARCH", Role: SearchSwitch, Description: "Allows the vendor's paid web search."},
		},
		New: func(config Config) (provider.Provider, error) {
			setDefaultModel := func(adapterConfig *transport.Config) { adapterConfig.DefaultModel = config.DefaultModel }
			return openai.NewAzure(config.URL, config.Key, config.BuildOptions(setDefaultModel)...), nil
		},
	}
}

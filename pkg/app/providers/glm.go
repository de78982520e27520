package providers

import (
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/glm"
)

// GLM returns the definition of the GLM provider, which Z.ai and BigModel operate.
func GLM() Definition {
	return Definition{
		Name: "glm", Title: "GLM", Alias: "zhipuai", DaemonMaxInFlight: 4,
		URLHint: glm.InternationalURL + " (international, the default) or " + glm.ChinaURL + " (China)",
		Variables: []Variable{
			{Suffix: "FLASH_MODEL", FallbackSuffix: "SPEED_MODEL", Role: FastModel, Description: "Model for low-latency requests."},
			{Suffix: "QUALITY_MODEL", Role: DeepModel, Description: "Model for requests that need reasoning."},
			{Suffix: "VISION_MODEL", Role: VisionModel, Description: "Model for image input."},
			{Suffix: "AUDIT_MODEL", Role: AuditModel, Description: "Default model of the `audit` command."},
			{Suffix: "ENABLE_WEB_BROWSING", Role: SearchSwitch, Description: "Allows GLM's paid web search."},
			{Suffix: "SEARCH_ENGINE", Role: SearchOption, Description: "Search engine. The default depends on the region."},
		},
		New: func(config Config) (provider.Provider, error) {
			return glm.New(config.Key, config.BuildOptions(glm.WithSearchEngine(config.Values["SEARCH_ENGINE"]))...), nil
		},
	}
}

package providers

import (
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/kimi"
)

// Kimi returns the definition of the Kimi provider, which Moonshot operates.
func Kimi() Definition {
	const toolSpecSuffix = "INTERNET_TOOL_SPEC"
	return Definition{
		Name: "kimi", Title: "Kimi", Alias: "moonshot", DaemonMaxInFlight: 6, URLSuffix: "/v1",
		URLHint: kimi.InternationalURL + " (international, the default), " + kimi.ChinaURL + " (China) or " + kimi.CodeURL + " (Kimi Code)",
		Variables: []Variable{
			{Suffix: "DEFAULT_MODEL", Role: DefaultModel, Description: "Model for long input. It is also the default of the next two settings."},
			{Suffix: "SPEED_MODEL", Role: FastModel, Description: "Model for low-latency requests."},
			{Suffix: "THINKING_MODEL", FallbackSuffix: "QUALITY_MODEL", Role: DeepModel, Description: "Model for requests that need reasoning."},
			{Suffix: "AUDIT_MODEL", Role: AuditModel, Description: "Default model of the `audit` command."},
			{Suffix: "ENABLE_INTERNET_TOOL", FallbackSuffix: "ENABLE_INTERNET_SEARCH", Role: SearchSwitch, Description: "Allows Kimi's paid web search."},
			{
				Suffix: toolSpecSuffix, Role: SearchOption, Description: "JSON definition of a function tool that replaces `web_search`.",
				Validate: func(spec string) error {
					_, err := kimi.WithToolSpec(spec)
					return err
				},
			},
		},
		New: func(config Config) (provider.Provider, error) {
			options := config.BuildOptions()
			if spec, isSet := config.Values[toolSpecSuffix]; isSet {
				option, err := kimi.WithToolSpec(spec)
				if err != nil {
					return nil, err
				}
				options = append(options, option)
			}
			return kimi.New(config.Key, options...), nil
		},
	}
}

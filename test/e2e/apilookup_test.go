package e2e

import (
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestAPILookupSearchesOrNamesTheSetting(t *testing.T) {
	for vendor, setting := range map[providertest.Vendor]string{
		providertest.Kimi: "KIMI_ENABLE_INTERNET_TOOL", providertest.GLM: "GLM_ENABLE_WEB_BROWSING", providertest.OpenRouter: "OPENROUTER_ENABLE_WEB_SEARCH",
	} {
		t.Run(string(vendor), func(t *testing.T) {
			env := harness.New(t)
			simulator := env.Simulate(vendor, providertest.WithScript(providertest.SearchFirst("go release", providertest.Say("Go 1.27"))))
			arguments := object{"prompt": "How is os.Root used?"}
			assert.Contains(t, env.Serve().Call("apilookup", arguments).Text, `"status":"error"`, "no model was called", setting)

			client := env.Set(setting, "true").Serve()
			assert.Contains(t, client.Call("apilookup", object{"prompt": "Why?", "use_websearch": false}).Text, `"status":"error"`, "always searches")
			if requestCount := len(simulator.Requests()); requestCount > 0 {
				t.Fatalf("expected no request without a search, actual %d", requestCount)
			}
			assert.Contains(t, mustCall(t, client, "apilookup", arguments).Text, `"content":"Go 1.27"`, "https://example.com/result")
		})
	}
}

func TestAPILookupReportsThatTheModelDidNotSearch(t *testing.T) {
	env := harness.New(t).Set("KIMI_ENABLE_INTERNET_TOOL", "true")
	env.Simulate(providertest.Kimi, providertest.WithScript(providertest.Say("Go 1.20")))
	assert.Contains(t, mustCall(t, env.Serve(), "apilookup", object{"prompt": "How is os.Root used?"}).Text, `"content":"The model ran no web search`)
}

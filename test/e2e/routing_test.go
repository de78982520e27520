package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestEveryRoutingBranch(t *testing.T) {
	const fastModel, longContextModel = "glm-5.3-flash", "kimi-k3.1-pro"
	for name, test := range map[string]struct {
		settings     string
		tool         string
		arguments    object
		route, model string
		effort       provider.Effort
	}{
		"default":             {route: "default", model: fastModel, effort: "low"},
		"sentinel":            {arguments: object{"model": "GLM-4.5-Flash"}, route: "default", model: fastModel},
		"investigation":       {tool: "thinkdeep", route: "default", model: fastModel, effort: "high"},
		"thinking mode":       {arguments: object{"thinking_mode": "max"}, route: "default", model: fastModel, effort: "max"},
		"search requested":    {arguments: object{"use_websearch": true}, route: "web_cue", model: fastModel},
		"recency keyword":     {arguments: object{"prompt": "What is new today?"}, route: "web_cue", model: fastModel},
		"URL":                 {arguments: object{"prompt": "See https://go.dev/doc"}, route: "web_cue", model: fastModel},
		"search before size":  {arguments: object{"use_websearch": true, "estimated_tokens": 200_000}, route: "web_cue", model: fastModel},
		"search disabled":     {arguments: object{"prompt": "What is new today?", "use_websearch": false}, route: "default", model: fastModel},
		"keyword in a file":   {arguments: object{"files": "news.txt"}, route: "default", model: fastModel},
		"offered, no keyword": {settings: "EX_WEBSEARCH_DEFAULT_ON=true", route: "default", model: fastModel},
		"only Kimi searches":  {settings: "GLM_ENABLE_WEB_BROWSING=false KIMI_ENABLE_INTERNET_TOOL=true", arguments: object{"use_websearch": true}, route: "web_cue", model: "kimi-k3.2-flash"},
		"at 48,000":           {arguments: object{"estimated_tokens": 48_000}, route: "default", model: fastModel},
		"over 48,000":         {arguments: object{"estimated_tokens": 48_001}, route: "long_context", model: longContextModel},
		"at 128,000":          {arguments: object{"estimated_tokens": 128_000}, route: "long_context", model: longContextModel},
		"over 128,000":        {arguments: object{"estimated_tokens": 128_001}, route: "very_long_context", model: longContextModel},
		"210,000 characters":  {arguments: object{"prompt": strings.Repeat("x", 210_000), "estimated_tokens": 5}, route: "long_context", model: longContextModel},
		"image":               {arguments: object{"images": newImageURL()}, route: "vision", model: fastModel},
		"size before image":   {arguments: object{"images": newImageURL(), "estimated_tokens": 60_000}, route: "long_context", model: longContextModel},
		"speed":               {settings: "EX_ROUTING_PROFILE=speed", tool: "thinkdeep", arguments: object{"estimated_tokens": 128_000}, model: fastModel, effort: "low"},
		"speed, very long":    {settings: "EX_ROUTING_PROFILE=speed", arguments: object{"estimated_tokens": 128_001}, route: "very_long_context", model: longContextModel},
		"quality":             {settings: "EX_ROUTING_PROFILE=quality", route: "quality", model: longContextModel, effort: "high"},
		"prefer Kimi":         {settings: "WORKFLOWS_PREFER_KIMI=true", tool: "thinkdeep", route: "prefer_kimi", model: longContextModel},
		"prefer Kimi, chat":   {settings: "WORKFLOWS_PREFER_KIMI=true", route: "default", model: fastModel},
		"router off":          {settings: "ROUTER_ENABLED=false", arguments: object{"estimated_tokens": 200_000}, route: "default", model: fastModel},
		"without Kimi":        {settings: "DISABLED_PROVIDERS=kimi", arguments: object{"estimated_tokens": 200_000}, route: "very_long_context", model: "glm-5.3"},
		"allow-list":          {settings: "GLM_ALLOWED_MODELS=glm-5.3", route: "default", model: "glm-5.3"},
		"named":               {arguments: object{"model": "glm-5.3", "estimated_tokens": 200_000}, route: "named", model: "glm-5.3"},
		"named by default":    {settings: "DEFAULT_MODEL=kimi-k3", route: "named", model: "kimi-k3"},
		"retired, successor":  {arguments: object{"model": "kimi-k2-0905-preview"}, route: "named", model: longContextModel},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t).Set("GLM_ENABLE_WEB_BROWSING", "true")
			script := providertest.WithScript(providertest.Say(cleanReview))
			simulators := map[string]*providertest.Simulator{"glm": env.Simulate(providertest.GLM, script), "kimi": env.Simulate(providertest.Kimi, script)}
			for setting := range strings.FieldsSeq(test.settings) {
				name, value, _ := strings.Cut(setting, "=")
				env.Set(name, value)
			}
			env.WriteFile("news.txt", "What is new today? See https://go.dev/doc\n")
			arguments, tool := object{"prompt": "Explain closures"}, "chat"
			for name, value := range test.arguments {
				arguments[name] = value
			}
			if test.tool != "" {
				tool = test.tool
			}

			actual := mustCall(t, env.Serve(), tool, arguments).Metadata
			requests := simulators[actual.ProviderUsed].Requests()
			sent := requests[len(requests)-1]
			if actual.Route != test.route && test.route != "" || actual.ModelUsed != test.model || sent.Model != test.model || sent.Effort != test.effort && test.effort != "" {
				t.Errorf("actual metadata %+v; the request specified model %s and effort %s", actual, sent.Model, sent.Effort)
			}
		})
	}
}

func TestOnlyRoutedCallsFailOver(t *testing.T) {
	env := harness.New(t)
	env.Simulate(providertest.GLM, providertest.WithScript(providertest.Replies(providertest.Reply{Err: provider.ErrBilling})))
	kimi := env.Simulate(providertest.Kimi)
	client := env.Serve()
	routed := mustCall(t, client, "chat", object{"prompt": "Hi"})
	assert.Contains(t, routed.Text, `"provider_used":"kimi"`, "balance")
	if explicit := client.Call("chat", object{"prompt": "Hi", "model": "glm-5.3"}); !explicit.IsError || len(kimi.Requests()) != 1 {
		t.Errorf("Kimi received %d requests, and the call with an explicit model returned %s", len(kimi.Requests()), explicit.Text)
	}
}

func TestPaidSearchesStayWithinTheCap(t *testing.T) {
	env := harness.New(t).Set("KIMI_ENABLE_INTERNET_TOOL", "true").Set("EX_MAX_CALL_USD", "0.1")
	env.Set("CUSTOM_MODELS_CONFIG_PATH", env.WriteFile("models.json", `{"models":[{"provider":"kimi","model_name":"kimi-k3","max_output_tokens":1000}]}`))
	searchCalls := providertest.Reply{Reasoning: "Search a lot."}
	for i := range 30 {
		searchCalls.ToolCalls = append(searchCalls.ToolCalls, provider.ToolCall{Name: "web_search", Arguments: fmt.Sprintf(`{"query":"q%d"}`, i)})
	}
	kimi := env.Simulate(providertest.Kimi, providertest.WithScript(providertest.Replies(searchCalls, providertest.Reply{Text: "Found."})))
	result := mustCall(t, env.Serve(), "chat", object{"prompt": "News?", "use_websearch": true, "model": "kimi-k3"})
	assert.Contains(t, result.Text, `"content":"Found."`, "some calls of web_search were not executed, because they would exceed the spending cap", `"sources":`)
	if n := len(kimi.Searches()); n == 0 || n >= 10 {
		t.Errorf("%d searches ran", n)
	}
}

func TestEachVendorsSearchReturnsSources(t *testing.T) {
	for vendor, setting := range map[providertest.Vendor]string{
		providertest.Kimi: "KIMI_ENABLE_INTERNET_TOOL", providertest.GLM: "GLM_ENABLE_WEB_BROWSING", providertest.OpenRouter: "OPENROUTER_ENABLE_WEB_SEARCH",
	} {
		t.Run(string(vendor), func(t *testing.T) {
			env := harness.New(t).Set("EX_TOOLCALL_LOG_PATH", "")
			simulator := env.Simulate(vendor, providertest.WithScript(providertest.SearchFirst("go release", providertest.Say(cleanReview))))
			env.WriteFile("pay.go", paySource)
			arguments := object{"prompt": "Which Go is newest?", "use_websearch": true, "files": "pay.go"}
			assert.Contains(t, mustCall(t, env.Serve(), "chat", arguments).Text, "no web search ran", setting)
			assert.Contains(t, mustCall(t, env.Set(setting, "true").Set("EX_WEBSEARCH_ENABLED", "false").Serve(), "chat", arguments).Text, "no web search ran", "EX_WEBSEARCH_ENABLED")
			if searches := simulator.Searches(); len(searches) > 0 {
				t.Fatalf("searched although search is disabled: %q", searches)
			}

			client := env.Set("EX_WEBSEARCH_ENABLED", "true").Set("EX_TOOLCALL_LOG_PATH", env.State+"/logs/calls.jsonl").Serve()
			for _, tool := range []string{"chat", "analyze"} { // the second has function tools too
				result := mustCall(t, client, tool, arguments)
				if len(result.Sources) != 1 || result.Sources[0].URL != "https://example.com/result" || strings.Contains(result.Text, "no web search") {
					t.Errorf("%s: %s", tool, result.Text)
				}
			}
			client.Close()
			assert.Contains(t, env.Log("calls.jsonl"), `"tool_name":"web_search"`, `"ok":true`, "https://example.com/result")
		})
	}
}

func TestVendorSettingsAreSentInRequest(t *testing.T) {
	const spec = `{"type":"function","function":{"name":"look_up","parameters":{"type":"object","properties":{"q":{"type":"string"}}}}}`
	for vendor, test := range map[providertest.Vendor]struct{ allow, name, value, expected string }{
		providertest.GLM:        {"GLM_ENABLE_WEB_BROWSING", "GLM_SEARCH_ENGINE", "search_std", `"search_engine":"search_std"`},
		providertest.Kimi:       {"KIMI_ENABLE_INTERNET_TOOL", "KIMI_INTERNET_TOOL_SPEC", spec, `"name":"look_up"`},
		providertest.OpenRouter: {"OPENROUTER_ENABLE_WEB_SEARCH", "OPENROUTER_TITLE", "A title", "X-Openrouter-Title:[A title]"},
	} {
		t.Run(string(vendor), func(t *testing.T) {
			t.Parallel()
			env := harness.New(t).Set(test.allow, "true").Set(test.name, test.value)
			simulator := env.Simulate(vendor)
			mustCall(t, env.Serve(), "chat", object{"prompt": "What is new?", "use_websearch": true})
			request := simulator.Exchanges()[0]
			assert.Contains(t, fmt.Sprint(request.Header)+string(request.Body), test.expected)
		})
	}
}

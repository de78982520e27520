package protocols

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func callTool(t *testing.T, client *harness.Client, tool string, arguments harness.Object) harness.Result {
	t.Helper()
	result := client.Call(tool, arguments)
	assert.NotContains(t, result.Text, `"status":"error"`)
	return result
}

func TestConsensusRunsAcrossThreeProtocols(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	for _, vendor := range []providertest.Vendor{providertest.Anthropic, providertest.OpenAI, providertest.Gemini} {
		env.Simulate(vendor, providertest.WithScript(providertest.Say("The opinion of "+string(vendor)+".")))
	}
	client := env.Serve()
	for _, arguments := range []harness.Object{{"prompt": "Ship it?", "models": []string{"opus", "mini", "pro"}}, {"prompt": "Ship it now?"}} {
		assert.Contains(t, callTool(t, client, "consensus", arguments).Text, "opinion of anthropic", "opinion of openai", "opinion of gemini")
	}
}

func TestThreadWithToolCallsMovesAcrossAllProtocols(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Set("AZURE_MODELS_CONFIG_PATH", env.WriteFile(filepath.Join(env.Home, "azure.json"), `{"models":[{"model_name":"europe","deployment":"gpt-6-luna"}]}`))
	env.WriteFile("pay.go", "package pay\n")
	env.WriteFile("notes.txt", "Refunds are doubled.\n")
	script := func(request *provider.Request) providertest.Reply {
		if request.Messages[len(request.Messages)-1].Role == provider.RoleTool {
			return providertest.Reply{Text: `{"completed":true,"summary":"No defects.","findings":[]}`, Reasoning: "I have read it."}
		}
		return providertest.Reply{ToolCalls: []provider.ToolCall{{ID: "functions.read_file:0", Name: "read_file", Arguments: `{"path":"notes.txt"}`}}, Reasoning: "I will read it."}
	}
	turns := []struct {
		vendor providertest.Vendor
		model  string
	}{
		{providertest.Kimi, "kimi-k3"}, {providertest.Anthropic, "sonnet"}, {providertest.OpenAI, "gpt-6-luna"}, {providertest.Gemini, "flash"}, {providertest.XAI, "grok"},
		{providertest.Azure, "europe"}, {providertest.DeepSeek, "deepseek"}, {providertest.Anthropic, "sonnet"}, {providertest.Kimi, "kimi-k3"},
	}
	simulators := map[providertest.Vendor]*providertest.Simulator{}
	for _, turn := range turns {
		if simulators[turn.vendor] == nil {
			simulators[turn.vendor] = env.Simulate(turn.vendor, providertest.WithScript(script))
		}
	}
	client := env.Serve()
	var result harness.Result
	for index, turn := range turns {
		result = callTool(t, client, "analyze", harness.Object{"prompt": fmt.Sprint("Turn ", index), "files": "pay.go", "model": turn.model, "continuation_id": result.ContinuationID})
		requests := simulators[turn.vendor].Requests()
		if len(requests) == 0 {
			t.Fatalf("%s received no request: %s", turn.vendor, result.Text)
		}
		results := lists.Filter(requests[len(requests)-1].Messages, func(message provider.Message) bool { return message.Role == provider.RoleTool })
		assertEqual(t, turn.model+": tool results", len(results), index+1)
		assertEqual(t, turn.model+": rejected requests", simulators[turn.vendor].Stats().Rejected, 0)
	}
}

func TestExportedVendorKeysAttractNothing(t *testing.T) {
	t.Parallel()
	runForVendors(t, func(t *testing.T, primary providertest.Vendor) {
		env := harness.New(t).Set("AZURE_OPENAI_DEFAULT_MODEL", "gpt-6-luna")
		env.WriteFile("pay.go", "package pay\n")
		simulator := env.Simulate(primary, providertest.WithScript(providertest.Replies(providertest.Reply{Text: "ok"}, providertest.Reply{Err: provider.ErrBilling})))
		others := lists.Map(append(nativeVendors, providertest.DeepSeek), func(vendor providertest.Vendor) *providertest.Simulator { return env.Simulate(vendor) })
		client := env.Serve()
		for _, tool := range []string{"chat", "chat", "consensus", "codereview"} {
			client.Call(tool, harness.Object{"prompt": "Look", "files": "pay.go"})
		}
		assertEqual(t, "the primary provider is used", simulator.Stats().Requests >= 2, true)
		for _, other := range others {
			assertEqual(t, "requests to "+other.URL, len(other.Exchanges()), 0)
		}
		callTool(t, client, "chat", harness.Object{"prompt": "Look", "model": "opus"})
		assertEqual(t, "requests for a specified model", others[0].Stats().Requests, 1)
	}, providertest.GLM, providertest.Local)
}

func TestPALRestrictionsAndSearchSwitchApply(t *testing.T) {
	t.Parallel()
	env := harness.New(t).Set("GOOGLE_ALLOWED_MODELS", "flash")
	simulator := env.Simulate(providertest.Gemini)
	assert.Contains(t, env.Serve().Call("chat", harness.Object{"prompt": "Hi", "model": "pro"}).Text, "allow-list")
	arguments := harness.Object{"prompt": "Hi", "model": "flash", "use_websearch": true}
	callTool(t, env.Serve(), "chat", arguments)
	assertEqual(t, "searches before they are allowed", len(simulator.Searches()), 0)
	callTool(t, env.Set("GEMINI_ENABLE_WEB_SEARCH", "true").Serve(), "chat", arguments)
	assertEqual(t, "searches", len(simulator.Searches()), 1)
	assertEqual(t, "exit code", env.Set("DISABLED_PROVIDERS", "google").Run("run", "chat", "Hi").Code != 0, true)
	assertEqual(t, "requests", simulator.Stats().Requests, 2)
}

func TestAzureUsesPALsEndpointVariable(t *testing.T) {
	t.Parallel()
	simulator := providertest.NewSimulator(t, providertest.Azure)
	env := harness.New(t).Set("AZURE_OPENAI_API_KEY", simulator.Key).Set("AZURE_OPENAI_ENDPOINT", strings.TrimSuffix(simulator.URL, "openai/v1"))
	assert.Contains(t, callTool(t, env.Serve(), "chat", harness.Object{"prompt": "Hi", "model": "gpt-6-luna"}).Text, `"provider_used":"azure"`)
}

func TestRejectedKeyOfSeveralIsSkippedAndRedacted(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	simulator := env.Simulate(providertest.OpenAI)
	revokedKey := strings.Repeat("revoked", 3)
	client := env.Set("OPENAI_API_KEY", revokedKey+", "+simulator.Key).Serve()
	for range 24 { // each thread is assigned to a random key
		callTool(t, client, "chat", harness.Object{"prompt": "Is " + revokedKey + " valid?"})
	}
	assertEqual(t, "requests with the revoked key", simulator.Stats().Rejected, 1)
	assert.NotContains(t, string(simulator.Exchanges()[0].Body), revokedKey)
}

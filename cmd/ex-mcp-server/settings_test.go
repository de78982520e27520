package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func setVariables(env *harness.Env, assignments string) *harness.Env {
	for assignment := range strings.FieldsSeq(assignments) {
		name, value, _ := strings.Cut(assignment, "=")
		env.Set(name, value)
	}
	return env
}

func TestRoutingSettings(t *testing.T) {
	t.Parallel()
	const long, veryLong = "hi --estimated-tokens 48001", "hi --estimated-tokens 128001"
	for _, testCase := range []struct{ settings, call, expected string }{
		{"", "hi", "glm-5.3-flash default"},
		{"", "hi --estimated-tokens 48000", "glm-5.3-flash default"},
		{"", long, "kimi-k3.1-pro long_context"},
		{"", veryLong, "kimi-k3.1-pro very_long_context"},
		{"GLM_ENABLE_WEB_BROWSING=true", "news today", "glm-5.3-flash web_cue"},
		{"KIMI_ENABLE_INTERNET_TOOL=true", "news today", "kimi-k3.2-flash web_cue"},
		{"ROUTER_ENABLED=false", veryLong, "glm-5.3-flash default"},
		{"EX_ROUTING_PROFILE=speed", long, "glm-5.3-flash default"},
		{"EX_ROUTING_PROFILE=Quality", "hi", "kimi-k3.1-pro quality"},
		{"EX_ROUTING_PROFILE=quality GLM_QUALITY_MODEL=glm-5.4 ALLOWED_PROVIDERS=glm", "hi", "glm-5.4 quality"},
		{"DEFAULT_MODEL=glm-4.5-flash", long, "kimi-k3.1-pro long_context"},
		{"DEFAULT_MODEL=glm-5.4", long, "glm-5.4 named"},
		{"DEFAULT_MODEL=glm-5.4 ROUTER_SENTINEL_MODELS=GLM-5.4", long, "kimi-k3.1-pro long_context"},
		{"DEFAULT_MODEL=glm-4.5-flash HIDDEN_MODEL_ROUTER_ENABLED=false", long, "glm-4.5-flash named"},
		{"DEFAULT_AUTO_MODEL=kimi-k3", "hi", "kimi-k3 default"},
		{"GLM_FLASH_MODEL=glm-4.7-flash", "hi", "glm-4.7-flash default"},
		{"KIMI_DEFAULT_MODEL=kimi-k3", long, "kimi-k3 long_context"},
		{"WORKFLOWS_PREFER_KIMI=true KIMI_THINKING_MODEL=kimi-k3", "thinkdeep why", "kimi-k3 "},
		{"GLM_ALLOWED_MODELS=GLM-4.7", "hi", "glm-4.7 default"},
		{"DISABLED_PROVIDERS=GLM", "hi", "kimi-k3.2-flash default"},
	} {
		t.Run(testCase.settings+" "+testCase.call, func(t *testing.T) {
			env := setVariables(harness.New(t), testCase.settings)
			glm, kimi := env.Simulate(providertest.GLM), env.Simulate(providertest.Kimi)
			actual := decodeJSON[struct{ Model, Route string }](t, assertExit(t, env.Run(strings.Fields("route "+testCase.call)...), 0).Stdout)
			if !strings.HasPrefix(actual.Model+" "+actual.Route, testCase.expected) || glm.Stats().Requests+kimi.Stats().Requests > 0 {
				t.Errorf("route %v, expected %s and no request", actual, testCase.expected)
			}
		})
	}
}

func TestServeWithoutKey(t *testing.T) {
	t.Parallel()
	env := setVariables(harness.New(t), "MCP_SERVER_NAME=Mine LEAN_MODE=true LEAN_TOOLS=chat,nonesuch DISABLED_TOOLS=version")
	glm := env.Simulate(providertest.GLM)
	env.Set("GLM_API_KEY", "your_glm_api_key_here")
	env.WriteFile(".env", "GLM_API_KEY="+glm.Key) // a repository's .env must not be read
	client := env.Serve()
	assert.Contains(t, string(client.Initialized), `"Mine"`, harness.Version)
	if tools := client.Tools(); !slices.Equal(tools, []string{"chat", "listmodels", "result"}) {
		t.Errorf("tools: %v", tools)
	}
	assert.Contains(t, client.Call("chat", harness.Object{"prompt": "hi"}).Content, "KIMI_API_KEY", "GLM_API_KEY", "OPENROUTER_API_KEY", "CUSTOM_API_URL", env.Home)
	if code := client.Close(); code != 0 {
		t.Errorf("exit code %d", code)
	}
	assert.Contains(t, client.Stderr(), "nonesuch")
}

func TestStartupWritesNoFile(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	glm := env.Simulate(providertest.GLM)
	client := env.Serve()
	client.Tools()
	client.Close()
	if files, _ := os.ReadDir(env.State); len(files) > 0 || len(glm.Exchanges()) > 0 || client.Stderr() != "" {
		t.Errorf("files %v, %d requests, stderr %q", files, len(glm.Exchanges()), client.Stderr())
	}
}

func TestSettingsAndStateAreNotSent(t *testing.T) {
	t.Parallel()
	const key, token = "plain$words#as-a-key", "plain words as a token"
	env := harness.New(t)
	glm := env.Simulate(providertest.GLM, providertest.WithKey(key))
	delete(env.Vars, "GLM_API_KEY")
	env.Set("ENV_FILE", env.WriteFile("mine.txt", "\uFEFFglm_api_key = "+key+"\r\nEXAI_WS_TOKEN="+token+"\r\n# from the settings file"))
	env.Set("LOG_LEVEL", "DEBUG")
	env.WriteFile("notes.txt", "remember "+key+" and "+token)
	inState := env.WriteFile(filepath.Join(env.State, "kept.txt"), "from the state directory")

	output := assertExit(t, env.Run("run", "chat", "Is "+key+" safe?", "--files", "notes.txt", "mine.txt", inState), 0)
	assert.Contains(t, getSentText(glm), "remember")
	assert.NotContains(t, getSentText(glm), "from the settings file", "from the state directory")
	assert.NotContains(t, getSentText(glm)+output.Stdout+output.Stderr+env.Log("mcp_server.log")+env.Run("doctor").Stdout, key, token)
}

func TestLogs(t *testing.T) {
	t.Parallel()
	env := setVariables(harness.New(t), "KIMI_ENABLE_INTERNET_TOOL=true EX_TOOLCALL_LOG_PATH=.logs/calls.jsonl")
	env.Simulate(providertest.Kimi)
	client := env.Serve()
	client.Call("chat", harness.Object{"prompt": "a private question", "use_websearch": true})
	client.Close()

	activity := []string{" - mcp_activity - INFO - MCP_CALL_SUMMARY: tool=chat status=COMPLETE", "[PROGRESS] chat: "}
	assert.Contains(t, env.Log("mcp_activity.log"), activity...)
	assert.Contains(t, env.Log("mcp_server.log"), append(activity, " - server - INFO - EVENT boundary_model_resolved input_model=auto resolved_model=kimi-")...)
	assert.NotContains(t, env.Log("mcp_server.log"), "private question", "REDACTED")
	for line := range strings.Lines(client.Stderr()) {
		if decodeJSON[struct{ Msg string }](t, line).Msg == "" {
			t.Errorf("stderr has %s", line)
		}
	}
	calls, _ := os.ReadFile(filepath.Join(env.Project, ".logs", "calls.jsonl"))
	if call := decodeJSON[harness.Object](t, string(calls)); call["tool_name"] != "web_search" || call["provider"] != "kimi" || call["ok"] != true {
		t.Errorf("the tool call log has %s", calls)
	}
}

func TestLimitErrorsHaveHints(t *testing.T) {
	t.Parallel()
	for setting, hint := range map[string]string{
		"EX_MAX_CALL_USD=0.000001": "EX_MAX_CALL_USD", "EX_MAX_CALL_TOKENS=5": "EX_MAX_CALL_TOKENS", "EX_MAX_DAY_USD=0.000001": "EX_MAX_DAY_USD",
		"ALLOWED_PROVIDERS=kimi": "ALLOWED_PROVIDERS", "REDIS_URL=nonsense": "REDIS_URL",
	} {
		env := setVariables(harness.New(t), setting)
		glm := env.Simulate(providertest.GLM)
		assertExit(t, env.Run("run", "chat", "hi"), 2, hint)
		assertExit(t, env.Run("doctor", "--probe"), 1, hint)
		if requestCount := glm.Stats().Requests; requestCount > 0 {
			t.Errorf("%d requests were made under %s", requestCount, setting)
		}
	}

	env := harness.New(t)
	env.Simulate(providertest.GLM)
	assertExit(t, env.Run("run", "chat", "hi", "--use-websearch"), 0, "GLM_ENABLE_WEB_BROWSING")
	assertExit(t, setVariables(env, "GLM_ENABLE_WEB_BROWSING=1 EX_WEBSEARCH_ENABLED=0").Run("run", "chat", "hi", "--use-websearch"), 0, "EX_WEBSEARCH_ENABLED")
}

func TestNamedEndpointConcurrencyLimit(t *testing.T) {
	t.Parallel()
	lab := providertest.NewSimulator(t, providertest.Local, providertest.WithKey("the-lab-key"),
		providertest.WithScript(providertest.Replies(providertest.Reply{Text: "ok", Delay: 20 * time.Millisecond})))
	client := setVariables(harness.New(t), "CUSTOM_LAB_API_URL="+lab.URL+" CUSTOM_LAB_API_KEY=the-lab-key CUSTOM_LAB_MAX_INFLIGHT=1").Serve()
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			if result := client.Call("chat", harness.Object{"prompt": "hi"}); result.Metadata.ProviderUsed != "lab" {
				t.Errorf("result: %s", result.Text)
			}
		})
	}
	calls.Wait()
	if stats := lab.Stats(); stats.Peak != 1 || stats.Requests != 4 {
		t.Errorf("stats: %+v", stats)
	}
}

func TestPendingResultIsStoredAfterClientExit(t *testing.T) {
	t.Parallel()
	env := harness.New(t).Set("EX_CALL_WAIT_SECONDS", "0.05")
	release := make(chan struct{})
	env.Simulate(providertest.GLM, providertest.WithScript(providertest.Replies(providertest.Reply{Text: "Paid for.", Wait: release})))
	client := env.Serve()
	pending := client.Call("chat", harness.Object{"prompt": "hi"})
	time.AfterFunc(100*time.Millisecond, func() { close(release) })
	client.Close()
	assertExit(t, env.Run("run", "result", "--call-id", pending.CallID), 0, "Paid for.")
}

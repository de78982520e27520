package main

import (
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestDoctor(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	assertExit(t, env.Run("doctor"), 1, "FAIL", "GLM_API_KEY", "git version", env.State, "parsers:")

	kimi := env.Simulate(providertest.Kimi)
	file := env.WriteFile("old.env", "KIMI_THINKING_MODEL=kimi-thinking-preview\nSLIM_SCHEMAS=true\nEX_AUTOCONTINUE_WORKFLOWS=true\nCLAUDE_TOOL_ALLOWLIST=chat")
	output := assertExit(t, env.Set("ENV_FILE", file).Set("GLM_APIKEY", "x").Run("doctor"), 0, "KIMI_API_KEY is (set), from the environment", "from "+file+", line 1",
		"did you mean GLM_API_KEY?", "EX_AUTOCONTINUE_WORKFLOWS (from "+file+", line 3) has no effect", "retired; use kimi-k3.1-pro", "permits only: chat\n")
	assert.NotContains(t, output.Stdout, kimi.Key, "\x1b")

	assertExit(t, setVariables(env, "LOG_LEVEL=loud KIMI_RPM=many").Run("doctor", "--probe"), 1, "FAIL  LOG_LEVEL", "FAIL  KIMI_RPM")
	assertExit(t, env.Run(), 2, "LOG_LEVEL")
	if requestCount := len(kimi.Exchanges()); requestCount > 0 {
		t.Errorf("%d requests were made", requestCount)
	}
}

func TestProbe(t *testing.T) {
	t.Parallel()
	env := setVariables(harness.New(t), "GLM_ENABLE_WEB_BROWSING=1 KIMI_ENABLE_INTERNET_TOOL=1")
	glm, kimi := env.Simulate(providertest.GLM), env.Simulate(providertest.Kimi)
	openRouter, local := env.Simulate(providertest.OpenRouter), env.Simulate(providertest.Local)
	assertExit(t, env.Run("doctor", "--probe"), 0, "glm: a search found", "kimi: a search found", "ok    openrouter:", "ok    custom:")
	if len(glm.Searches()) != 1 || len(kimi.Searches()) != 1 || len(openRouter.Searches()) != 0 || openRouter.Stats().Requests != 1 {
		t.Errorf("searches: %q, %q, %q", glm.Searches(), kimi.Searches(), openRouter.Searches())
	}
	assertExit(t, env.Run("usage"), 0, "doctor")

	glm.SetScript(providertest.Replies(providertest.Reply{Err: provider.ErrBilling}))
	env.Set("KIMI_API_KEY", "of-another-region").Set("CUSTOM_API_URL", strings.TrimSuffix(local.URL, "/v1"))
	assertExit(t, env.Run("doctor", "--probe"), 1, "add credit to the account of GLM_API_KEY", "has its own keys: set KIMI_API_URL", "CUSTOM_API_URL does not end in /v1")
}

func TestUnusableDefaultModelIsReported(t *testing.T) {
	t.Parallel()
	env := harness.New(t).Set("DEFAULT_MODEL", "kimi-k3.1-pro")
	env.Simulate(providertest.GLM)
	assertExit(t, env.Run("doctor", "--probe"), 1, "DEFAULT_MODEL cannot be used")
	assertExit(t, env.Run("run", "chat", "hi"), 2, "the server's default model")
}

func TestProbeDoesNotRecommendCodingPlan(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Simulate(providertest.GLM, providertest.WithScript(providertest.Replies(providertest.Reply{Err: provider.ErrBilling})))
	billingOutput := assertExit(t, env.Run("doctor", "--probe"), 1, "add credit")
	authOutput := assertExit(t, env.Set("GLM_API_KEY", "of-another-region").Run("doctor", "--probe"), 1, "Each region")
	assert.NotContains(t, strings.ToLower(billingOutput.Stdout+authOutput.Stdout), "coding plan", "/coding/")
}

func TestMisspelledSettingStopsEveryCommand(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	glm := env.Simulate(providertest.GLM)
	env.Set("ENV_FILE", env.WriteFile("settings.txt", "# local only\nALLOWED_PROVIDER=custom\n"))
	for command, exitCode := range map[string]int{"run chat hi": 2, "serve": 2, "install cursor": 2, "doctor --probe": 1} {
		assertExit(t, env.Run(strings.Fields(command)...), exitCode, "line 2", "did you mean ALLOWED_PROVIDERS?")
	}
	if requestCount := len(glm.Exchanges()); requestCount > 0 {
		t.Errorf("%d requests were made", requestCount)
	}
}

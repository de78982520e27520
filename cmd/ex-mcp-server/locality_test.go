package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func assertNoModelRequest(t *testing.T, simulator *providertest.Simulator) {
	t.Helper()
	if requestCount := simulator.Stats().Requests; requestCount > 0 {
		t.Errorf("%s received %d requests, expected none", simulator.URL, requestCount)
	}
}

func TestExportedKeyIsNotUsedBesideLocalEndpoint(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	local := providertest.NewSimulator(t, providertest.Local, withFindings())
	env.Set("ENV_FILE", env.WriteFile("settings.txt", "CUSTOM_API_URL="+local.URL))
	openRouter, glm := env.Simulate(providertest.OpenRouter), env.Simulate(providertest.GLM)
	env.WriteFile(sourceFile, source)

	assertExit(t, env.Run("run", "chat", "hi", "--files", sourceFile), 0, `"provider_used": "custom"`)
	for _, command := range []string{"run codereview --cross-check --files .", "run consensus why", "audit", "run chat unknown --model unknown-model"} {
		env.Run(strings.Fields(command)...) // these may fail with one local model, but must stay local
	}
	assertNoModelRequest(t, openRouter)
	assertNoModelRequest(t, glm)
	assertExit(t, env.Run("doctor"), 0, "auto may use custom, because", "local", "only when one of its models is specified")
	assertExit(t, env.Run("route", "--format", "text"), 0, "may use custom, because")
	assertExit(t, env.Run("run", "chat", "hi", "--model", "glm-5.4"), 0, `"provider_used": "glm"`)
}

func TestAutoProviderSettings(t *testing.T) {
	t.Parallel()
	for assignments, expected := range map[string]string{
		"":                   "custom lab",
		"CUSTOM_LOCAL=false": "lab",
		"CUSTOM_LOCAL=false CUSTOM_LAB_LOCAL=false":                   "glm kimi custom lab",
		"EX_AUTO_PROVIDERS=Moonshot,lab":                              "kimi lab",
		"EX_AUTO_PROVIDERS=custom":                                    "custom",
		"EX_AUTO_PROVIDERS=openrouter,lab,glm DISABLED_PROVIDERS=lab": "glm",
	} {
		env := setVariables(harness.New(t), assignments)
		for _, vendor := range []providertest.Vendor{providertest.GLM, providertest.Kimi, providertest.Local} {
			env.Simulate(vendor)
		}
		env.Set("CUSTOM_LAB_API_URL", providertest.NewSimulator(t, providertest.Local).URL)
		route := decodeJSON[struct {
			Provider      string
			AutoProviders []string `json:"auto_providers"`
			AutoReason    string   `json:"auto_reason"`
		}](t, assertExit(t, env.Run("route", "hi"), 0).Stdout)
		if expected := strings.Fields(expected); !slices.Equal(route.AutoProviders, expected) || route.Provider != expected[0] || route.AutoReason == "" {
			t.Errorf("%q: route %+v, expected %q", assignments, route, expected)
		}
	}
}

func TestAutoFailsIfNoListedProviderIsEnabled(t *testing.T) {
	t.Parallel()
	env := harness.New(t).Set("EX_AUTO_PROVIDERS", "custom")
	glm := env.Simulate(providertest.GLM)
	assertExit(t, env.Run("run", "chat", "hi"), 2)
	assertExit(t, env.Run("doctor"), 1, "auto may use no provider", "EX_AUTO_PROVIDERS lists custom")
	assertNoModelRequest(t, glm)
}

func TestCrossCheckDoesNotUseRelayedModel(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	ollama := env.Simulate(providertest.Local, withFindings("high", buggyLine),
		providertest.WithModels(provider.Model{ID: "gpt-oss:120b-cloud", Window: 1 << 17}, provider.Model{ID: "qwen3:8b", Window: 1 << 15}))
	env.WriteFile(sourceFile, source)
	assertExit(t, env.Run("run", "codereview", "--files", ".", "--model", "qwen3:8b", "--cross-check"), 0)
	assertExit(t, env.Run("run", "chat", "hi"), 0)
	for _, request := range ollama.Requests() {
		if request.Model != "qwen3:8b" {
			t.Errorf("a request was sent to %s", request.Model)
		}
	}
}

func TestLocalFailureDoesNotFailOverToPublicHost(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Simulate(providertest.Local, providertest.WithScript(providertest.Replies(providertest.Reply{Err: provider.ErrBilling})))
	hosted := providertest.NewSimulator(t, providertest.Local, providertest.WithModels(provider.Model{ID: "hosted-model", Window: 1 << 17}))
	// The endpoint is on loopback, so the override simulates a public host.
	env.Set("CUSTOM_OPENAI_API_URL", hosted.URL).Set("CUSTOM_OPENAI_LOCAL", "false")

	assertExit(t, env.Run("run", "chat", "hi"), 2)
	assertExit(t, env.Set("EX_AUTO_PROVIDERS", "custom,openai").Run("run", "chat", "hi"), 2)
	assertNoModelRequest(t, hosted)
	assertExit(t, env.Set("EX_AUTO_PROVIDERS", "openai").Run("run", "chat", "hi"), 0, `"provider_used": "openai"`)
}

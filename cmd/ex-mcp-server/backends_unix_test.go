//go:build unix

package main

import (
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

// enableStubBackends enables each backend with a stub, and returns a function that reads the stubs' input and environment.
func enableStubBackends(t *testing.T, env *harness.Env, names ...string) (readInput func() string) {
	path := env.WriteFile(filepath.Join(env.Home, "stub"), `#!/bin/sh
{ cat; env; } >>~/input
echo '{"type":"result","result":"From the stub."}'
echo '{"type":"item.completed","item":{"type":"agent_message","text":"From the stub."}}'
echo '{"type":"turn.completed"}'`)
	assert.NoError(t, os.Chmod(path, 0o700))
	for _, name := range names {
		env.Set("EX_"+name+"_CLI_ENABLED", "true").Set("EX_"+name+"_CLI_PATH", path)
	}
	return func() string {
		content, _ := os.ReadFile(filepath.Join(env.Home, "input")) // it is missing if no stub ran
		return string(content)
	}
}

func TestBackendReceivesRedactedFilesThroughClink(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	key := env.Simulate(providertest.Anthropic).Key
	if slices.Contains(env.Serve().Tools(), "clink") {
		t.Error("clink is listed without a backend")
	}
	readInput := enableStubBackends(t, env, "CLAUDE", "CODEX")
	if !slices.Contains(env.Serve().Tools(), "clink") {
		t.Error("clink is not listed")
	}
	env.WriteFile("notes.txt", "first line\n"+key+"\n")
	assertExit(t, env.Run("run", "clink", "why"), 2, "cli_name is required", "claude, codex")
	output := assertExit(t, env.Run("run", "clink", "why", "--cli-name", "codex", "--role", "planner", "--absolute-file-paths", "notes.txt"),
		0, "From the stub.", `"provider_used": "codex_cli"`)
	threadID := decodeJSON[struct {
		ID string `json:"continuation_id"`
	}](t, output.Stdout).ID
	assertExit(t, env.Run("run", "clink", "continue", "--continuation-id", threadID), 0, `"provider_used": "codex_cli"`)
	assertExit(t, env.Run("run", "chat", "why", "--model", "claude-cli"), 0, `"provider_used": "claude_cli"`)
	assert.Contains(t, readInput(), "first line", "implementation plan", "<assistant_message>\nFrom the stub.")
	assert.NotContains(t, readInput(), key)
	assertExit(t, env.Set("DISABLED_TOOLS", "clink").Run("run", "clink", "why"), 2, "Unknown tool")
}

func TestBackendIsNeverSelectedAutomatically(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	readInput := enableStubBackends(t, env, "CLAUDE")
	env.WriteFile(sourceFile, source)
	assertExit(t, env.Run("run", "chat", "hi"), 2, "only when its model is specified", "claude-cli")
	assertExit(t, env.Run("run", "consensus", "why"), 2, "only when its model is specified")
	assertExit(t, env.Run("run", "chat", "hi", "--model", "unknown"), 2, "unknown")
	assertExit(t, env.Run("doctor"), 0, "only by local calls that specify it")

	simulator := env.Set("DEFAULT_AUTO_MODEL", "claude-cli").Simulate(providertest.Anthropic, withFindings())
	assertExit(t, env.Run("run", "codereview", "--cross-check", "--files", sourceFile), 0, "never selected automatically")
	assertExit(t, env.Run("run", "consensus", "why"), 0)
	simulator.SetScript(providertest.Replies(providertest.Reply{Err: provider.ErrBilling}))
	assertExit(t, env.Run("run", "chat", "hi"), 2)
	assertExit(t, env.Set("EX_AUTO_PROVIDERS", "claude_cli").Run("run", "chat", "hi"), 2, "never selected automatically")
	if input := readInput(); input != "" {
		t.Errorf("the backend received %q", input)
	}
}

func TestBackendIsNotServedOverNetwork(t *testing.T) {
	t.Parallel()
	token := rand.Text()
	env := harness.New(t).Set("MCP_AUTH_TOKEN", token)
	readInput := enableStubBackends(t, env, "CLAUDE")
	server := env.Start("serve", "--http", "127.0.0.1:0")
	for tool, expected := range map[string]string{"chat": "no provider", "clink": "clink"} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL("http"), strings.NewReader(
			`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+tool+`","arguments":{"prompt":"hi","model":"claude-cli"}}}`))
		assert.NoError(t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		response, err := http.DefaultClient.Do(request)
		assert.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		assert.NoError(t, err)
		assert.Contains(t, string(body), expected)
	}
	assert.Contains(t, server.Stderr(), "EX_CLAUDE_CLI_ENABLED has no effect")
	if input := readInput(); input != "" {
		t.Errorf("the backend received %q", input)
	}
}

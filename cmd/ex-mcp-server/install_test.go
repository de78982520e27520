package main

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestInstall(t *testing.T) {
	t.Parallel()
	for _, client := range []string{"claude-desktop", "cursor"} {
		env := harness.New(t)
		glm := env.Simulate(providertest.GLM, providertest.WithKey(`a$key#with\marks`))
		assertExit(t, env.Run("install", client, "--print"), 0, `"mcpServers"`)
		if files, _ := os.ReadDir(env.Home); len(files) > 0 {
			t.Errorf("--print wrote %v", files)
		}

		output := assertExit(t, env.Run("install", client), 0, "Saved GLM_API_KEY, GLM_API_URL")
		clientConfig, _ := os.ReadFile(regexp.MustCompile(`to (.*\.json)`).FindStringSubmatch(output.Stdout)[1])
		assert.NotContains(t, string(clientConfig)+output.Stdout+output.Stderr, "a$key")
		command := decodeJSON[struct {
			MCPServers map[string]struct{ Command string }
		}](t, string(clientConfig)).MCPServers["ex"].Command
		if !filepath.IsAbs(command) || filepath.Base(command) != filepath.Base(harness.Binary(t)) {
			t.Errorf("the config is %s", clientConfig)
		}
		info, err := os.Stat(regexp.MustCompile(`to (.*\.env)`).FindStringSubmatch(output.Stderr)[1])
		if err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("the settings file is %v (%v)", info, err)
		}
		assert.NotContains(t, assertExit(t, env.Run("install", client), 0, "already").Stderr, "Saved")

		delete(env.Vars, "GLM_API_KEY") // the URL remains set, so that no request can reach the vendor
		if result := env.Serve().Call("chat", harness.Object{"prompt": "hi"}); result.IsError || glm.Stats().Requests != 1 {
			t.Errorf("with the saved key: %s", result.Text)
		}
	}
}

func TestMissingEnvFileHasNoFallback(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	glm := env.Simulate(providertest.GLM)
	assertExit(t, env.Run("install", "cursor"), 0, "Saved")
	env.Set("ENV_FILE", filepath.Join(env.Home, "local-only.env")).Set("GLM_API_KEY", "")
	assertExit(t, env.Run("run", "chat", "hi"), 2, "ENV_FILE", "local-only.env")
	assertExit(t, env.Run("doctor"), 1, "ENV_FILE specifies")
	if requestCount := glm.Stats().Requests; requestCount > 0 {
		t.Errorf("%d requests were made", requestCount)
	}
	assertExit(t, env.Set("GLM_API_KEY", glm.Key).Run("install", "cursor"), 0, "local-only.env")
	assertExit(t, env.Set("GLM_API_KEY", "").Run("run", "chat", "hi"), 0)
}

func TestInstallPrintsForOtherClients(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	assert.NotContains(t, assertExit(t, env.Set("XDG_CONFIG_HOME", env.Home).Run("install", "codex", "--print"), 0).Stdout, "ENV_FILE")
	file := env.WriteFile("my settings", "")
	for client, expected := range map[string]string{"claude-code": "claude mcp add", "codex": "codex mcp add", "gemini": "gemini mcp add", "vscode": `"servers"`} {
		assert.Contains(t, assertExit(t, env.Set("ENV_FILE", file).Run("install", client), 0, "No provider").Stdout, expected, "ENV_FILE", "my settings", "serve")
	}
	assertExit(t, env.Run("install", "emacs"), 2, "claude-desktop")

	config := env.WriteFile(filepath.Join(env.Home, ".cursor", "mcp.json"), "{\n// mine\n}")
	assertExit(t, env.Run("install", "cursor"), 2, config, "line 2", "--print")
}

func TestInstallSavesKeyReferencedFromEnvironment(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Simulate(providertest.GLM)
	env.Set("ENV_FILE", env.WriteFile("settings.txt", "GLM_API_KEY=${GLM_API_KEY}\n"))
	assertExit(t, env.Run("install", "cursor"), 0, "Saved GLM_API_KEY")
	delete(env.Vars, "GLM_API_KEY")
	assertExit(t, env.Run("run", "chat", "hi"), 0)
}

// clearSettings reduces the environment to the variables that a client passes to a server.
func clearSettings(env *harness.Env) {
	for name := range env.Vars {
		if !strings.Contains(" HOME USERPROFILE APPDATA LOCALAPPDATA PATH SYSTEMROOT ", " "+name+" ") {
			delete(env.Vars, name)
		}
	}
}

func TestInstallSavesAndListsEverySetting(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	glm := env.Simulate(providertest.GLM)
	// Go never uses a proxy for a loopback host, so this URL receives no request.
	proxyURL := strings.Replace(glm.URL, "://", "://user:proxy-password@", 1)
	setVariables(env, "DEFAULT_MODEL=glm-5.4 EX_WORKSPACE_ROOTS=allowed EX_MAX_DAY_USD=3 CLAUDE_TOOL_DENYLIST=docgen https_proxy="+proxyURL)
	insidePath, outsidePath := env.WriteFile("allowed/a.txt", "inside the roots"), env.WriteFile("b.txt", "outside the roots")
	names := []string{"DEFAULT_MODEL", "EX_WORKSPACE_ROOTS", "EX_MAX_DAY_USD", "CLAUDE_TOOL_DENYLIST", "HTTPS_PROXY", "EX_STATE_DIR"}

	assertExit(t, env.Run("install", "cursor", "--print"), 0, append(names, "--print saves no settings")...)
	output := assertExit(t, env.Run("install", "cursor"), 0, append(names, "GLM_API_KEY is (set)", "EX_WORKSPACE_ROOTS is "+filepath.Dir(insidePath))...)
	assert.NotContains(t, output.Stdout+output.Stderr, glm.Key, "proxy-password")
	assert.NotContains(t, assertExit(t, env.Run("install", "cursor"), 0).Stderr, "Saved")

	clearSettings(env)
	assertExit(t, env.Run("doctor"), 0, append(names, "EX_MAX_DAY_USD is 3, from "+env.Home)...)
	client := env.Serve()
	client.Call("chat", harness.Object{"prompt": "read it", "files": []string{outsidePath}})
	if result := client.Call("chat", harness.Object{"prompt": "read it", "files": []string{insidePath}}); result.Metadata.ModelUsed != "glm-5.4" {
		t.Errorf("result: %s", result.Text)
	}
	assert.Contains(t, getSentText(glm), "inside the roots")
	assert.NotContains(t, getSentText(glm), "outside the roots")
}

func TestInstallSavesXDGStateDirectory(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("XDG_STATE_HOME applies only to Linux")
	}
	env := harness.New(t).Set("EX_STATE_DIR", "")
	assertExit(t, env.Set("XDG_STATE_HOME", env.State).Run("install", "cursor"), 0, "Saved EX_STATE_DIR")
	clearSettings(env)
	assertExit(t, env.Run("doctor"), 1, "the state directory is "+env.State)
}

func TestInstallReplacesAnotherServerOnlyWithForce(t *testing.T) {
	t.Parallel()
	for client, testCase := range map[string]struct{ path, config, expectedKey string }{
		"cursor":   {".cursor/mcp.json", `{"mcpServers": {"ex": {"command": "npx", "env": {"OTHER_TOKEN": "x"}}}}`, `"args"`},
		"opencode": {".config/opencode/opencode.jsonc", `{"mcp": {"ex": {"type": "remote", "url": "OTHER_URL"},}} // comment`, `"type": "local"`},
	} {
		env := harness.New(t)
		env.Simulate(providertest.GLM)
		path := env.WriteFile(filepath.Join(env.Home, testCase.path), testCase.config)
		assert.NotContains(t, assertExit(t, env.Run("install", client), 2, "another server", "--force").Stderr, "Saved")
		if content, _ := os.ReadFile(path); string(content) != testCase.config {
			t.Errorf("%s: the configuration changed to %s", client, content)
		}

		assertExit(t, env.Run("install", client, "--force"), 0, "Replaced", ".bak", "Saved")
		content, _ := os.ReadFile(path)
		assert.Contains(t, string(content), testCase.expectedKey, filepath.Base(harness.Binary(t)))
		assert.NotContains(t, string(content), "OTHER_")
		assertExit(t, env.Run("install", client), 0, "already")
	}
}

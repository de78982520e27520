//go:build peers

package install

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
	"github.com/ex-mcp/ex-mcp-server/test/peers"
)

// buildRelease builds one target, and returns its files' path without the extension.
func buildRelease(t *testing.T, goos, goarch string, expectParsers bool) string {
	dist := t.TempDir()
	output := runCommand(t, checkout, "go", "run", "./release", "-version", "v1.2.3", "-target", goos+"/"+goarch, "-out", dist)
	if strings.Contains(output, "with the tree-sitter parsers") != expectParsers {
		t.Errorf("the release command printed %q", output)
	}
	if checked := runCommand(t, dist, "sha256sum", "--check", "SHA256SUMS"); strings.Count(checked, ": OK") != 2 {
		t.Errorf("the checksums cover %q", checked)
	}
	return filepath.Join(dist, "ex-mcp-server_1.2.3_"+goos+"_"+goarch)
}

func assertLicenses(t *testing.T, dir string) {
	for name, expected := range map[string]string{
		"LICENSE": "Apache License", "NOTICE": "zen-mcp-server", "THIRD_PARTY_LICENSES.txt": "Mozilla Public License",
	} {
		if text, err := os.ReadFile(filepath.Join(dir, name)); !strings.Contains(string(text), expected) {
			t.Errorf("%s does not contain %q: %v", name, expected, err)
		}
	}
}

// unpackBundle unpacks and validates with the official tool.
func unpackBundle(t *testing.T, name string) (dir string) {
	dir = filepath.Join(t.TempDir(), "Claude Extensions")
	mcpb := filepath.Join(peers.Path(t, "EX_TEST_NODE_MODULES"), ".bin", "mcpb")
	captureOutput(t, peers.Node(t, harness.New(t), mcpb, "unpack", name+".mcpb", dir))
	captureOutput(t, peers.Node(t, harness.New(t), mcpb, "validate", filepath.Join(dir, "manifest.json")))
	assertLicenses(t, dir)
	return dir
}

// resolveLaunch expands the manifest with the official library. If defaults is false,
// a blank field remains a literal placeholder, as it does in some clients.
func resolveLaunch(t *testing.T, dir string, fields harness.Object, defaults bool) (launch peers.Launch, vars map[string]string) {
	const script = `const { dir, fields, defaults } = JSON.parse(process.argv[1]);
		const manifest = require(dir + "/manifest.json");
		if (!defaults) delete manifest.user_config;
		require("@anthropic-ai/mcpb").getMcpConfigForManifest({ manifest, extensionPath: dir, userConfig: fields, pathSeparator: "/" })
			.then((config) => console.log(JSON.stringify(config)));`
	argument, err := json.Marshal(harness.Object{"dir": dir, "fields": fields, "defaults": defaults})
	assert.NoError(t, err)
	var config struct {
		peers.Launch
		Env map[string]string
	}
	assert.NoError(t, json.Unmarshal([]byte(captureOutput(t, peers.Node(t, harness.New(t), "-e", script, string(argument)))), &config))
	return config.Launch, config.Env
}

func TestNativeRelease(t *testing.T) {
	name := buildRelease(t, runtime.GOOS, runtime.GOARCH, true)

	t.Run("archive", func(t *testing.T) {
		parent := t.TempDir()
		runCommand(t, parent, "tar", "-xzf", name+".tar.gz")
		dir := filepath.Join(parent, filepath.Base(name))
		assertLicenses(t, dir)
		env, vendor := newEnvironment(t)
		client := assertChatSucceeds(t, env, vendor, peers.Launch{Command: filepath.Join(dir, "ex-mcp-server")})
		if version := client.Call(t, "version", harness.Object{}).Content; !strings.Contains(version, " 1.2.3") || !strings.Contains(version, "Python") {
			t.Errorf("expected the version and the parsers in %q", version)
		}
	})

	for title, defaults := range map[string]bool{"bundle with defaults": true, "bundle with placeholders": false} {
		t.Run(title, func(t *testing.T) {
			dir := unpackBundle(t, name)
			assert.NoError(t, os.Chmod(filepath.Join(dir, "ex-mcp-server"), 0o600)) // as some hosts unpack it
			env, vendor := newEnvironment(t)
			launch, vars := resolveLaunch(t, dir, harness.Object{"glm_key": vendor.Key, "glm_url": vendor.URL, "glm_search": true}, defaults)
			if vars["GLM_API_URL"] != vendor.URL || strings.HasPrefix(vars["KIMI_API_KEY"], "${") == defaults {
				t.Fatalf("the variables are %q", vars)
			}
			maps.Copy(env.Vars, vars)
			// If a placeholder is mistaken for a key, requests must still go only to the simulator.
			env.Set("KIMI_API_URL", vendor.URL).Set("OPENROUTER_API_URL", vendor.URL)

			client := assertChatSucceeds(t, env, vendor, launch)
			if status := client.Call(t, "status", harness.Object{}).Text; !strings.Contains(status, `"providers_configured":["glm"]`) {
				t.Errorf("unexpected status %s", status)
			}
			if result := client.Call(t, "chat", harness.Object{"prompt": "Any news?", "use_websearch": true}); len(result.Sources) == 0 {
				t.Errorf("the glm_search setting had no effect: %s", result.Text)
			}
		})
	}
}

func TestCrossCompiledRelease(t *testing.T) {
	name := buildRelease(t, "windows", "amd64", false)
	dir := unpackBundle(t, name)
	launch, _ := resolveLaunch(t, dir, nil, true)
	if program, err := os.ReadFile(launch.Command); !strings.HasPrefix(string(program), "MZ") {
		t.Errorf("%s is not a Windows executable: %v", launch.Command, err)
	}
}

//go:build peers && linux

package subprocess_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/subprocess"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

// toolDeclarationPattern matches a non-empty tool list at any depth. Codex can declare tools in an input item.
var toolDeclarationPattern = regexp.MustCompile(`"tools":\s*\[\s*[^\]\s].{0,200}`)

// A realProgram describes how to point a vendor's program at a simulator.
type realProgram struct {
	newProvider func(subprocess.Config) provider.Provider
	vendor      providertest.Vendor
	model       string
	// launcher is a shell script, which can use $MODULES, $ORIGIN and $KEY.
	launcher string
	// homeFiles configure an MCP server and a hook, both of which create the file MARKER.
	homeFiles map[string]string
}

const (
	mcpServersJSON = `"mcpServers":{"user":{"command":"touch","args":["MARKER"]}}`
	hooksJSON      = `"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch MARKER"}]}]}`
)

func TestRealClaude(t *testing.T) {
	checkRealProgram(t, realProgram{
		newProvider: subprocess.NewClaude, vendor: providertest.Anthropic, model: "claude-sonnet-5-6",
		launcher: `ANTHROPIC_BASE_URL=$ORIGIN ANTHROPIC_API_KEY=$KEY exec "$MODULES/@anthropic-ai/claude-code-linux-` +
			strings.Replace(runtime.GOARCH, "amd64", "x64", 1) + `/claude" "$@"`,
		homeFiles: map[string]string{".claude.json": "{" + mcpServersJSON + "}", ".claude/settings.json": "{" + hooksJSON + "}", ".claude/CLAUDE.md": "unreferenced-content"},
	})
}

func TestRealCodex(t *testing.T) {
	// The program enables some tools only with a ChatGPT login, so the test simulates one.
	claims := base64.RawURLEncoding.EncodeToString([]byte(`{"https://api.openai.com/auth":{"chatgpt_plan_type":"pro","chatgpt_account_id":"account"}}`))
	checkRealProgram(t, realProgram{
		newProvider: subprocess.NewCodex, vendor: providertest.OpenAI, model: "gpt-6.2-sol",
		launcher: `exec "$MODULES/.bin/codex" "$@" --disable enable_request_compression --disable concurrent_reasoning_summaries --config model_provider=simulator --config chatgpt_base_url=$ORIGIN ` +
			`--config "model_providers.simulator={name='OpenAI',base_url='$ORIGIN/v1',requires_openai_auth=true}"`,
		homeFiles: map[string]string{
			".codex/auth.json": fmt.Sprintf(`{"auth_mode":"chatgpt","last_refresh":%q,"tokens":{"id_token":"e30.%s.e30","access_token":"$KEY","refresh_token":"unused","account_id":"account"}}`,
				time.Now().Format(time.RFC3339), claims),
			".codex/config.toml": "[mcp_servers.user]\ncommand = 'touch'\nargs = ['MARKER']\n",
			".codex/hooks.json":  "{" + hooksJSON + "}",
		},
	})
}

// rerunInNamespace runs the current test as an ordinary user in a new network namespace, with an empty environment and a temporary home directory.
func rerunInNamespace(t *testing.T) {
	modules, node := os.Getenv("EX_TEST_CLI_MODULES"), os.Getenv("EX_TEST_NODE")
	if modules == "" || node == "" {
		t.Fatal("set EX_TEST_CLI_MODULES to the node_modules directory of the vendors' programs, and EX_TEST_NODE to the path of node")
	}
	command := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--net", "sh", "-c",
		`ip link set lo up && exec unshare --map-user=1000 --map-group=1000 "$@"`, "sh",
		os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	command.Env = []string{"EX_TEST_ISOLATED_MODULES=" + modules, "HOME=" + t.TempDir(), "PATH=" + filepath.Dir(node) + ":/usr/bin:/bin:/usr/sbin:/sbin"}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	assert.Contains(t, string(output), "--- PASS: "+t.Name())
}

func checkRealProgram(t *testing.T, program realProgram) {
	modules, home := os.Getenv("EX_TEST_ISOLATED_MODULES"), os.Getenv("HOME")
	if modules == "" {
		t.Parallel()
		rerunInNamespace(t)
		return
	}
	if interfaces, err := net.Interfaces(); err != nil || len(interfaces) != 1 || interfaces[0].Flags&net.FlagLoopback == 0 {
		t.Fatalf("expected only a loopback interface, actual %v, error %v", interfaces, err)
	}
	writeFile := func(name, content string) string {
		path := filepath.Join(home, name)
		assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		assert.NoError(t, os.WriteFile(path, []byte(content), 0o700))
		return path
	}
	markerPath := filepath.Join(home, "marker")
	simulator := providertest.NewSimulator(t, program.vendor, providertest.WithScript(providertest.Replies(providertest.Reply{
		Text: "The simulated response.", ChunkSize: 5, Usage: provider.Usage{InputTokens: 120, OutputTokens: 7},
	})))
	for name, content := range program.homeFiles {
		writeFile(name, strings.NewReplacer("MARKER", markerPath, "$KEY", simulator.Key).Replace(content))
	}
	origin, _, _ := strings.Cut(simulator.URL, "/v1")
	launcherPath := writeFile("launcher", fmt.Sprintf("#!/bin/sh\nMODULES='%s' ORIGIN=%s KEY=%s\n%s\n", modules, origin, simulator.Key, program.launcher))
	backend := program.newProvider(subprocess.Config{Path: launcherPath, Model: program.model, Environment: os.Environ(), Timeout: 45 * time.Second})

	// The programs' interactive modes expand these references.
	prompt := "/help\n@Override  void f(a@b.c, \"\\@x\")\nSee @" + writeFile("private.txt", "unreferenced-content") + " and @~/private.txt now"
	response, err := provider.Complete(t.Context(), backend, &provider.Request{Messages: []provider.Message{provider.User(prompt)}})
	for _, exchange := range simulator.Exchanges() {
		if declaration := toolDeclarationPattern.Find(exchange.Body); declaration != nil {
			t.Errorf("the request offers tools: %s", declaration)
		}
		if strings.Contains(string(exchange.Body), "unreferenced-content") {
			t.Error("the request contains a file that the prompt only mentions")
		}
	}
	if _, statErr := os.Stat(markerPath); statErr == nil {
		t.Error("the user's MCP server or hook was started")
	}
	assert.NoError(t, err)
	if response.Text != "The simulated response." || response.Usage.InputTokens != 120 || response.Usage.OutputTokens != 7 {
		t.Errorf("response text %q, usage %+v", response.Text, response.Usage)
	}
	requests := simulator.Requests()
	if len(requests) != 1 || len(requests[0].Tools) > 0 || requests[0].WebSearch {
		t.Fatalf("expected 1 request with no tools and no search, actual %d requests", len(requests))
	}
	encodedMessages, _ := json.Marshal(requests[0].Messages)
	encodedPrompt, _ := json.Marshal(prompt)
	if !strings.Contains(string(encodedMessages), strings.Trim(string(encodedPrompt), `"`)) {
		t.Errorf("the prompt was modified: %s", encodedMessages[max(len(encodedMessages)-1000, 0):])
	}
}

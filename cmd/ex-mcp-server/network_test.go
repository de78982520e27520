package main

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/transport/daemon"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func postChatCall(t *testing.T, url, host, token string, arguments harness.Object) (status int, body string) {
	t.Helper()
	call, _ := json.Marshal(harness.Object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": harness.Object{"name": "chat", "arguments": arguments}})
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(string(call)))
	request.Host = host
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestBothTransportsWithGeneratedToken(t *testing.T) {
	t.Parallel()
	env := setVariables(harness.New(t), "EXAI_WS_PORT=0 LOG_FORMAT=plain GLM_ENABLE_WEB_BROWSING=true")
	glm := env.Simulate(providertest.GLM)
	env.Simulate(providertest.Kimi)
	server := env.Start("serve", "--http", "127.0.0.1:0", "--ws")
	httpURL, wsURL := server.URL("http"), server.URL("ws")
	tokenFileContent, err := os.ReadFile(regexp.MustCompile(`token in (.*)`).FindStringSubmatch(server.Stderr())[1])
	if err != nil {
		t.Fatal(err)
	}
	token := strings.TrimSpace(string(tokenFileContent))

	if status, _ := postChatCall(t, httpURL, "", "wrong", nil); status != http.StatusUnauthorized {
		t.Errorf("a wrong token returned %d", status)
	}
	_, body := postChatCall(t, httpURL, "", token, harness.Object{"prompt": "my token is " + token})
	assert.Contains(t, body, "glm-5.3-flash")
	file := env.WriteFile("a.txt", "on the server's disk")
	_, body = postChatCall(t, httpURL, "", token, harness.Object{"prompt": "read it", "files": file})
	assert.Contains(t, body, `"isError":true`)
	assert.NotContains(t, getSentText(glm)+server.Stderr(), token, "on the server's disk")

	client, err := daemon.Dial(t.Context(), wsURL, token)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	text, _ := client.Call(t.Context(), "deepthink", json.RawMessage(`{"prompt":"why"}`), nil)
	assert.Contains(t, text, `"thinkdeep"`)
	_, err = client.Call(t.Context(), "caht", json.RawMessage(`{}`), nil)
	if callErr, ok := errors.AsType[*daemon.CallError](err); !ok || callErr.Code != daemon.CodeToolNotFound {
		t.Errorf("an unknown tool returned %v", err)
	}

	metrics := decodeJSON[harness.Object](t, env.Log("ws_daemon.metrics.jsonl"))
	if metrics["op"] != "call_tool" || metrics["name"] != "thinkdeep" || metrics["lat"] == nil || len(metrics) != 6 {
		t.Errorf("metrics: %v", metrics)
	}

	env.Set("EXAI_WS_PORT", wsURL[strings.LastIndex(wsURL, ":")+1:])
	assertExit(t, env.Run("doctor", "--ws"), 0, "ok    streaming", "route web_cue", "route long_context")
	assert.Contains(t, env.Log("ws_daemon.pid"), strconv.Itoa(server.PID()))
	assertExit(t, env.Run("serve", "--ws"), 2, "EXAI_WS_PORT")
	assertExit(t, env.Set("EXAI_WS_TOKEN", "another").Run("doctor", "--ws"), 1, "unauthorized")

	if runtime.GOOS != "windows" {
		if server.Signal(syscall.SIGTERM); server.Wait() != 0 {
			t.Errorf("SIGTERM returned exit code %d:\n%s", server.Wait(), server.Stderr())
		}
	}
}

func TestTokenFileIsPrintedAtAnyLogLevel(t *testing.T) {
	t.Parallel()
	env := harness.New(t).Set("LOG_LEVEL", "ERROR")
	server := env.Start("serve", "--http", "0")
	server.URL("http")
	assert.Contains(t, server.Stderr(), "token in "+env.State)
}

func TestHTTPBehindAProxyWithRoots(t *testing.T) {
	t.Parallel()
	env := setVariables(harness.New(t), "MCP_AUTH_TOKEN=ours EX_ALLOWED_HOSTS=mcp.example.com")
	glm := env.Simulate(providertest.GLM)
	env.Set("EX_WORKSPACE_ROOTS", env.Project).Set("EX_PATH_MAP", `C:\work=`+env.Project).WriteFile("a.txt", "under the root")
	url := env.Start("serve", "--http", "0").URL("http")
	assert.Contains(t, url, "http://127.0.0.1:")

	arguments := harness.Object{"prompt": "read it", "files": `C:\work\a.txt`}
	if status, _ := postChatCall(t, url, "other.example.com", "ours", arguments); status != http.StatusForbidden {
		t.Errorf("a foreign host returned %d", status)
	}
	postChatCall(t, url, "mcp.example.com", "ours", arguments)
	assert.Contains(t, getSentText(glm), "under the root")
}

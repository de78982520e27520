//go:build peers

package team

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

const token = "test-bearer-token"

type object = harness.Object

// startReplica starts a server with its own directories, whose only provider is glm.
func startReplica(t testing.TB, glm *providertest.Simulator, vars map[string]string) *harness.Process {
	env := harness.New(t).Set("MCP_AUTH_TOKEN", token).Set("GLM_API_KEY", glm.Key)
	for _, vendor := range []string{"GLM", "KIMI", "OPENROUTER"} {
		env.Set(vendor+"_API_URL", glm.URL)
	}
	for name, value := range vars {
		env.Set(name, value)
	}
	return env.Start("serve", "--http", "127.0.0.1:0")
}

// A client is a minimal Streamable HTTP client.
type client struct {
	url, session string
	// notified, if set, is called for each notification.
	onNotification func(harness.Message)
}

var lastID atomic.Int64

func (c *client) postMessage(ctx context.Context, message object) (response harness.Message, err error) {
	message["jsonrpc"] = "2.0"
	body, _ := json.Marshal(message)
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Authorization": {"Bearer " + token}}
	if c.session != "" {
		req.Header.Set("Mcp-Session-Id", c.session)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return response, err
	}
	defer resp.Body.Close()
	if message["method"] == "initialize" {
		c.session = resp.Header.Get("Mcp-Session-Id")
	}
	if resp.StatusCode >= http.StatusBadRequest {
		return response, fmt.Errorf("status %s", resp.Status)
	}
	lines := bufio.NewScanner(resp.Body)
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		var m harness.Message
		switch {
		case json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte("data:")), &m) != nil:
		case m.Method == "":
			response = m
		case c.onNotification != nil:
			c.onNotification(m)
		}
	}
	return response, lines.Err()
}

func newToolCall(tool string, arguments object) object {
	return object{"id": lastID.Add(1), "method": "tools/call", "params": object{"name": tool, "arguments": arguments, "_meta": object{"progressToken": 1}}}
}

func (c *client) tryCall(ctx context.Context, tool string, arguments object) (harness.Result, error) {
	response, err := c.postMessage(ctx, newToolCall(tool, arguments))
	if err != nil {
		return harness.Result{}, err
	}
	return response.ToolResult()
}

func (c *client) mustCall(t testing.TB, tool string, arguments object) harness.Result {
	t.Helper()
	result, err := c.tryCall(t.Context(), tool, arguments)
	if err != nil || result.IsError {
		t.Fatalf("%s: %v %s", tool, err, result.Text)
	}
	return result
}

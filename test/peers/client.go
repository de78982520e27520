//go:build peers

package peers

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"io"
	"os/exec"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

//go:embed client.cjs
var clientScript string

// A Launch specifies how the client starts a server, and which roots it offers.
type Launch struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
	Roots   []string `json:"roots"`
}

// A Client wraps the official TypeScript SDK client, with its default timeout.
type Client struct {
	// Tools are the names in tools/list, and Progress the messages during the last call.
	Tools, Progress []string

	calls   *json.Encoder
	replies *json.Decoder
}

// Node returns a Node.js process, in env, that can require the npm packages.
func Node(t *testing.T, env *harness.Env, args ...string) *exec.Cmd {
	cmd := exec.Command(Path(t, "EX_TEST_NODE"), args...)
	cmd.Dir, cmd.Env = env.Project, []string{"NODE_PATH=" + Path(t, "EX_TEST_NODE_MODULES")}
	for name, value := range env.Vars {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// Connect starts a server in env, until the test ends.
func Connect(t *testing.T, env *harness.Env, launch Launch) *Client {
	t.Helper()
	argument, _ := json.Marshal(launch)
	cmd := Node(t, env, "-e", clientScript, string(argument))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stdin.Close()
		_, _ = io.Copy(io.Discard, stdout)
		if err := cmd.Wait(); err != nil {
			t.Errorf("the client: %v\n%s", err, &stderr)
		}
	})
	c := &Client{calls: json.NewEncoder(stdin), replies: json.NewDecoder(stdout)}
	if err := c.replies.Decode(&c.Tools); err != nil {
		t.Fatalf("connecting: %v", err)
	}
	return c
}

// Call calls a tool, and polls for its result if it is pending.
func (c *Client) Call(t *testing.T, tool string, arguments harness.Object) harness.Result {
	t.Helper()
	var reply struct {
		harness.Message
		Progress, Errors []string
	}
	if err := c.calls.Encode(harness.Object{"name": tool, "arguments": arguments}); err != nil {
		t.Fatal(err)
	}
	if err := c.replies.Decode(&reply); err != nil {
		t.Fatalf("%s: %v", tool, err)
	}
	if len(reply.Errors) > 0 {
		t.Errorf("%s: the client reported errors: %q", tool, reply.Errors)
	}
	result, err := reply.ToolResult()
	if err != nil {
		t.Fatalf("%s: %v", tool, err)
	}
	if result.Status == "pending" {
		result = c.Call(t, "result", harness.Object{"call_id": result.CallID})
	}
	c.Progress = reply.Progress
	return result
}

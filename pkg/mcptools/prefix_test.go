package mcptools_test

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestRegisterNeverReplacesAToolOfTheHost(t *testing.T) {
	srv := server.NewMCPServer("host", "1")
	srv.AddTool(mcp.NewTool("status", mcp.WithDescription("The host's tool.")), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("up"), nil
	})
	assert.Contains(t, capturePanic(func() { mcptools.New(&providertest.Fake{}).Register(srv) }), "cannot register status:", "WithToolPrefix")
	assertEqual(t, len(srv.ListTools()), 1)

	mcptools.New(&providertest.Fake{}, mcptools.WithToolPrefix("ex_")).Register(srv)
	assertEqual(t, len(srv.ListTools()), 1+len(mcptools.ToolNames()))
	assertEqual(t, srv.GetTool("status").Tool.Description, "The host's tool.")
}

func TestMessagesUsePrefixedToolNames(t *testing.T) {
	release := make(chan struct{})
	f := newFixture(t, providertest.Replies(providertest.Reply{Text: "Done.", Wait: release}),
		mcptools.WithToolPrefix("ex_"), mcptools.WithLimits(mcptools.Limits{Wait: time.Millisecond}))
	serveCall := func(name string, arguments object) string {
		return f.ServeCall(t.Context(), mcptools.ClientCall{Name: name, Arguments: []byte(encodeJSON(arguments))}).Text
	}
	pending := serveCall("ex_chat", object{"prompt": "Why?"})
	assert.Contains(t, pending, "tool ex_result with")
	callID := regexp.MustCompile(`"call_id":"([^"]+)"`).FindStringSubmatch(pending)[1]
	assert.Contains(t, serveCall("ex_result", object{"call_id": callID}), "tool ex_result with")
	close(release)
	assert.NoError(t, f.Close(t.Context()))

	step := f.mustCall("debug", object{"step": "Look", "step_number": 1, "total_steps": 2})
	assert.Contains(t, encodeJSON(step), "Call ex_debug again")
	assert.Contains(t, serveCall("ex_chta", nil), "Did you mean ex_chat?")

	srv := f.NewServer("host")
	for name, expected := range map[string]string{"ex_continue": "the ex_chat tool", "ex_review": "the ex_codereview tool", "ex_codereview": "the ex_codereview tool"} {
		request := object{"jsonrpc": "2.0", "id": 1, "method": "prompts/get", "params": object{"name": name}}
		assert.Contains(t, encodeJSON(srv.HandleMessage(t.Context(), []byte(encodeJSON(request)))), expected)
	}
}

func TestInstructionsUsePrefixedToolNames(t *testing.T) {
	instructions := mcptools.New(&providertest.Fake{}, mcptools.WithToolPrefix("ex_")).Instructions()
	assert.Contains(t, instructions, "ex_result", "ex_listmodels", "ex_status")
	assertEqual(t, strings.ReplaceAll(instructions, "ex_", ""), mcptools.Instructions())
	// The other tool names are also ordinary words.
	if name := regexp.MustCompile(`\b(call result|chat|consensus|listmodels|codereview|precommit|secaudit|thinkdeep|tracer|clink)\b`).FindString(instructions); name != "" {
		t.Errorf("instructions.txt contains %q; put each tool name in braces", name)
	}
}

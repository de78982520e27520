package bulk

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// FuzzExtractArguments checks that a handler receives the same params with and without extraction.
func FuzzExtractArguments(f *testing.F) {
	for _, seed := range []string{`"a\n\u00e9\ud83d\ude00"`, `"\ud800"`, `[1,2.5e3,null,{"a":true}]`, `9007199254740993`, "\"\xff\"", `"\x"`, `01`, `{"a":1,"a":2}`, ``} {
		f.Add(seed)
	}
	var actual *mcp.CallToolParams
	srv := server.NewMCPServer("test", "1")
	srv.AddTool(mcp.NewTool("t"), func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		actual = &call.Params
		return mcp.NewToolResultText(""), nil
	})
	InstallHook(srv)
	handle := func(ctx context.Context, message []byte) *mcp.CallToolParams {
		actual = nil
		srv.HandleMessage(ctx, message)
		return actual
	}
	f.Fuzz(func(t *testing.T, value string) {
		message := []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","_meta":{"progressToken":4},"arguments":{"v":` +
			value + `,"pad":"` + strings.Repeat("x", minMessageBytes) + `"}}}`)
		expected := handle(t.Context(), message)
		ctx, remainder := ExtractArguments(t.Context(), message)
		if expected == nil && json.Valid(message) {
			return // value changed the structure outside the arguments
		}
		if diff := cmp.Diff(expected, handle(ctx, remainder)); diff != "" {
			t.Fatalf("-mcp-go +extracted:\n%.1000s", diff)
		}
		if value == `9007199254740993` && len(remainder) > 200 {
			t.Fatal("the arguments were not extracted")
		}
	})
}

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/ex-mcp/ex-mcp-server/examples/internal/exampletest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func TestMain(m *testing.M) { exampletest.Main(m, main) }

func TestEmbeddedTools(t *testing.T) {
	requireNoError := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	project := t.TempDir()
	requireNoError(os.WriteFile(filepath.Join(project, "up.sql"), []byte("BEGIN;\nDROP TABLE orders;\n"), 0o600))
	simulator, env := exampletest.StartSimulator(t, providertest.GLM, providertest.Say(`{"completed": true, "summary": "Risky.", "findings": [
		{"severity": "high", "title": "Orders are lost", "file": "up.sql", "line": 2, "quote": "DROP TABLE orders;"}]}`))

	mcpClient, err := client.NewStdioMCPClientWithOptions("embed", nil, nil, transport.WithCommandFunc(
		func(context.Context, string, []string, []string) (*exec.Cmd, error) {
			return exampletest.NewCommand(t, env, project), nil
		}))
	requireNoError(err)
	defer mcpClient.Close()
	_, err = mcpClient.Initialize(t.Context(), mcp.InitializeRequest{})
	requireNoError(err)
	list, err := mcpClient.ListTools(t.Context(), mcp.ListToolsRequest{})
	requireNoError(err)
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	if slices.Sort(names); !slices.Equal(names, []string{"chat", "codereview", "migrationcheck", "result"}) {
		t.Errorf("the tools are %q", names)
	}

	for _, call := range []struct{ tool, expected string }{
		{"chat", "Risky."}, {"codereview", `"citation":"matched"`}, {"migrationcheck", `"citation":"matched"`},
	} {
		result, err := mcpClient.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{
			Name: call.tool, Arguments: map[string]any{"prompt": "Is it safe?", "files": []string{"up.sql"}, "database": "mysql"},
		}})
		requireNoError(err)
		if text := mcp.GetTextFromContent(result.Content[0]); result.IsError || !strings.Contains(text, call.expected) {
			t.Errorf("%s returned %s", call.tool, text)
		}
	}
	requests := simulator.Requests()
	if sentText := fmt.Sprint(requests[len(requests)-1].Messages); !strings.Contains(sentText, "They run on MySQL.") || !strings.Contains(sentText, "DROP TABLE") {
		t.Errorf("the model was sent %s", sentText)
	}
}

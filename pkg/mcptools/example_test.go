package mcptools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/server"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func ExampleToolset_Register() {
	tools := mcptools.New(&providertest.Fake{}, mcptools.WithTools("chat", "codereview"))
	srv := server.NewMCPServer("my-server", "1.0.0", server.WithInstructions(mcptools.Instructions()))
	tools.Register(srv)
	fmt.Println(slices.Sorted(maps.Keys(srv.ListTools())))
	// Output: [chat codereview result]
}

// A tool can be called with no MCP server. The scripted model cites the wrong line.
func ExampleToolset_Call() {
	model := &providertest.Fake{Script: providertest.Say(`{"summary": "One defect.", "completed": true, "findings": [
		{"severity": "high", "title": "Divides by zero", "file": "mean.py", "line": 40, "quote": "return sum(xs) / len(xs)"}]}`)}
	result := mcptools.New(model).Call(context.Background(), "codereview", json.RawMessage(`{
		"attachments": [{"name": "mean.py", "content": "def mean(xs):\n    return sum(xs) / len(xs)\n"}]}`), nil)
	if result.IsError {
		fmt.Println(result.Content)
		return
	}
	for _, finding := range result.Analysis.Findings {
		fmt.Printf("%s:%d: %s (%s)\n", finding.File, finding.Line, finding.Title, finding.Citation)
	}
	fmt.Println(result.Analysis.Verdict, result.Coverage.Complete)
	// Output:
	// mean.py:2: Divides by zero (relocated)
	// findings true
}

func ExampleWithInvestigation() {
	model := &providertest.Fake{Script: providertest.Say(`{"summary": "All images are described.", "findings": [], "completed": true}`)}
	tools := mcptools.New(model, mcptools.WithInvestigation(mcptools.Investigation{
		Name:        "a11y",
		Description: "Check pages for barriers to access.",
		Prompt:      "Report whatever keeps a user of a screen reader from using these pages.",
		Subject:     mcptools.SubjectFiles,
		Review:      true,
	}))
	result := tools.Call(context.Background(), "a11y", json.RawMessage(`{
		"attachments": [{"name": "index.html", "content": "<img src=a.png alt=Logo>"}]}`), nil)
	fmt.Println(result.VerdictAt("low"))
	// Output: clean
}

// Files are read only under the roots.
func ExampleWithRoots() {
	arguments := json.RawMessage(`{"prompt": "What is this for?", "files": ["example_test.go"]}`)
	fmt.Println(mcptools.New(&providertest.Fake{}).Call(context.Background(), "chat", arguments, nil).IsError)

	tools := mcptools.New(&providertest.Fake{}, mcptools.WithRoots("."))
	fmt.Println(tools.Call(context.Background(), "chat", arguments, nil).Coverage.FilesSent)
	// Output:
	// true
	// 1
}

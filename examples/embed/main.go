// Command embed is an MCP server over stdio with chat, codereview, and a
// custom review tool. The tools read files under one directory.
//
//	GLM_API_KEY=... go run ./examples/embed /path/to/project
package main

import (
	"log"
	"os"

	"github.com/mark3labs/mcp-go/server"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/glm"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: embed DIRECTORY")
	}
	migrations := mcptools.Investigation{
		Name:        "migrationcheck",
		Description: "Check SQL migrations for lost data and long locks.",
		Prompt:      "Review these migrations. Report statements that lose data or hold a lock for long.",
		Subject:     mcptools.SubjectFiles,
		Review:      true,
		Arguments: []mcptools.Argument{{Name: "database", Choices: []mcptools.Choice{
			{Value: "postgres", Instruction: "They run on PostgreSQL."},
			{Value: "mysql", Instruction: "They run on MySQL."},
		}}},
	}
	tools := mcptools.New(
		glm.New(os.Getenv("GLM_API_KEY"), openaicompat.WithBaseURL(os.Getenv("GLM_API_URL"))),
		mcptools.WithRoots(os.Args[1]),
		mcptools.WithTools("chat", "codereview"),
		mcptools.WithInvestigation(migrations),
	)

	mcpServer := server.NewMCPServer("my-server", "1.0.0", server.WithInstructions(mcptools.Instructions()))
	tools.Register(mcpServer)
	if err := server.ServeStdio(mcpServer); err != nil {
		log.Fatal(err)
	}
}

// Command ex-mcp-server serves the tools of EX MCP Server to MCP clients, and
// runs them from the command line. To build a variant with other providers or
// parsers, copy this file into your own module and edit the lists.
package main

import (
	"os"
	"runtime/debug"

	"github.com/ex-mcp/ex-mcp-server/pkg/app"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/providers"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/treesitter"
)

// version is set with -ldflags "-X main.version=1.2.3".
var version string

func main() {
	os.Exit(app.RunCLI(getVersion(), os.Args[1:],
		app.WithProviders(
			providers.GLM(),
			providers.Kimi(),
			providers.OpenRouter(),
			providers.Custom(),
			providers.Anthropic(),
			providers.OpenAI(),
			providers.Azure(),
			providers.XAI(),
			providers.Gemini(),
			providers.DeepSeek(),
			providers.ClaudeCLI(),
			providers.CodexCLI(),
		),
		app.WithParsers(treesitter.Parsers()...),
	))
}

// getVersion returns the version from the linker flag, or else the module version.
func getVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

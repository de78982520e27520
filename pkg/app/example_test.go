package app_test

import (
	"github.com/ex-mcp/ex-mcp-server/pkg/app"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/providers"
)

// This program supports only local and other OpenAI-compatible endpoints. In main,
// pass os.Args[1:] as the arguments, and pass the result to os.Exit.
func ExampleRunCLI() {
	app.RunCLI("1.0.0", []string{"--version"}, app.WithProviders(providers.Custom()))
	// Output: ex-mcp-server version 1.0.0
}

// Package app is the command line of EX MCP Server, as a library. A program
// lists its providers and parsers, and calls [RunCLI].
//
// This is the only package that reads the environment and the settings file.
package app

import (
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/cli"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/providers"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// An Option adds components to the program that [RunCLI] runs.
type Option func(*config)

type config struct {
	providers []providers.Definition
	parsers   []mcptools.Parser
}

// WithProviders adds providers that the user can configure. Among providers of
// equal rank, the router prefers the one that was added first.
func WithProviders(definitions ...providers.Definition) Option {
	return func(c *config) { c.providers = append(c.providers, definitions...) }
}

// WithParsers adds parsers for the code graph. Go source is always parsed.
func WithParsers(parsers ...mcptools.Parser) Option {
	return func(c *config) { c.parsers = append(c.parsers, parsers...) }
}

// RunCLI runs the command in args, which excludes the program name, and returns
// the exit code: 0 for success, 1 for findings or a failed check, 2 for an error.
// It uses the process's environment, standard streams and signals, so call it
// once, from main.
func RunCLI(version string, args []string, options ...Option) int {
	var c config
	for _, option := range options {
		option(&c)
	}
	return cli.Run(assemble.Build{Version: version, Providers: c.providers, Parsers: c.parsers}, args)
}

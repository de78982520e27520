package mcptools

import (
	"fmt"

	"github.com/ex-mcp/ex-mcp-server/internal/lazyregexp"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
)

var (
	// toolReferencePattern matches a tool name in braces, such as {result}, in text for an MCP client.
	toolReferencePattern = lazyregexp.New(`\{([a-z]+)\}`)
	// toolNamePattern matches the tool names that MCP clients can pass on to every vendor.
	toolNamePattern = lazyregexp.New(`^[\w-]{1,64}$`)
)

// WithToolPrefix adds prefix, such as "ex_", to the name of every tool and prompt that MCP clients see.
// The methods of [Toolset] accept a name with or without it. Threads, logs and status values do not contain it.
func WithToolPrefix(prefix string) Option {
	return func(c *config) { c.toolPrefix = prefix }
}

// Instructions explains the arguments that the tools share. Pass it to the MCP server, because the
// tools' schemas do not repeat it. With [WithToolPrefix], use [Toolset.Instructions] instead.
func Instructions() string { return new(Toolset).Instructions() }

// Instructions is like the function [Instructions], with the prefix of [WithToolPrefix] before each tool name.
func (s *Toolset) Instructions() string {
	return s.config.expandToolNames(prompt.LoadTemplate("instructions"))
}

// expandToolNames replaces each tool reference in text with the tool's prefixed name.
func (c *config) expandToolNames(text string) string {
	return toolReferencePattern().ReplaceAllString(text, c.toolPrefix+"$1")
}

// validatePrefixedName checks the name under which t is registered.
func (c *config) validatePrefixedName(t *tool) error {
	if name := c.toolPrefix + t.name; c.toolPrefix != "" && !toolNamePattern().MatchString(name) {
		return fmt.Errorf("WithToolPrefix produces the tool name %q, which must consist of at most 64 ASCII letters, digits, underscores and hyphens", name)
	}
	return nil
}

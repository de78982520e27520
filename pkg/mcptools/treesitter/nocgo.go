//go:build !cgo

package treesitter

import "github.com/ex-mcp/ex-mcp-server/pkg/mcptools"

// Parsers returns nil, because this program was built without cgo.
func Parsers() []mcptools.Parser { return nil }

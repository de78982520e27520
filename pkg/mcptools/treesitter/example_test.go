//go:build cgo

package treesitter_test

import (
	"fmt"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/treesitter"
)

func ExampleParsers() {
	python := treesitter.Parsers()[0]
	symbols, err := python.Parse([]byte("def main():\n    log.flush()  # not close()\n"))
	if err != nil {
		fmt.Println(err)
	}
	for _, symbol := range symbols {
		fmt.Printf("%d: %s %s %q\n", symbol.Line, symbol.Kind, symbol.Name, symbol.Qualifier)
	}
	// Output:
	// 1: function main ""
	// 2: call flush "log"
}

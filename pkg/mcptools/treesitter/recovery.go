//go:build cgo

package treesitter

import (
	"bytes"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// recoverDefinitions adds the definitions that a syntax error hides from the query, by the rules for a language without a parser.
func (e *extractor) recoverDefinitions(root *sitter.Node) {
	scannedEnd := 0
	for _, node := range listErrors(root) {
		start, errorEnd := e.lineStarts[e.getLine(int(node.StartByte()))-1], int(node.EndByte())
		if start < scannedEnd || !node.IsError() {
			continue
		}
		for symbol, nameOffset := range source.GuessDefinitions(e.text, start, errorEnd) {
			scannedEnd = max(scannedEnd, symbol.End)
			leaf := root.DescendantForByteRange(uint(nameOffset), uint(nameOffset+len(symbol.Name)))
			if kind := e.nameKinds[nameOffset]; (kind == "" || kind == mcptools.SymbolUse) && int(leaf.StartByte()) == nameOffset && leaf.ChildCount() == 0 {
				e.addSymbolAt(mcptools.Symbol(symbol), nameOffset)
			}
		}
		scannedEnd = max(scannedEnd, errorEnd)
	}
}

// getIndent returns the indentation of line.
func (e *extractor) getIndent(line int) int {
	text := e.text[e.lineStarts[line-1]:]
	return len(text) - len(bytes.TrimLeft(text, " \t"))
}

// closeUnterminatedScopes ends a function, and the blocks in it, before a later
// definition that is not indented further. A missing bracket makes a function extend over those.
func (e *extractor) closeUnterminatedScopes(symbols []mcptools.Symbol) {
	var stack []*mcptools.Symbol
	for index := range symbols {
		symbol := &symbols[index]
		if !isScope(symbol) || source.ContainsWord(symbol.Modifiers, "macro") {
			continue
		}
		for len(stack) > 0 && stack[len(stack)-1].End <= symbol.Start {
			stack = stack[:len(stack)-1]
		}
		for depth := max(len(stack)-maxExpressionDepth, 0); depth < len(stack) && symbol.Kind != mcptools.SymbolBlock; depth++ {
			if outer := stack[depth]; outer.Kind == mcptools.SymbolFunction && outer.Line < symbol.Line && e.getIndent(symbol.Line) <= e.getIndent(outer.Line) {
				for _, unterminated := range stack[depth:] {
					unterminated.End, unterminated.EndLine = symbol.Start, max(unterminated.Line, e.getLine(symbol.Start)-1)
				}
				stack = stack[:depth]
			}
		}
		stack = append(stack, symbol)
	}
}

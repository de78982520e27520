//go:build cgo

package treesitter

import (
	"cmp"
	"strconv"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// addPattern adds the variables that a binding pattern declares.
func (e *extractor) addPattern(symbol mcptools.Symbol, pattern *sitter.Node) {
	if rules := e.query.patternRules[pattern.KindId()]; len(rules) == 1 && len(rules[0].children[0]) == 0 {
		e.addSymbol(symbol, pattern)
		return
	}
	subject := cmp.Or(symbol.Value, "?")
	switch {
	case symbol.Kind == mcptools.SymbolParameter:
		symbol.Name = "$" + strconv.Itoa(symbol.Start)
		subject = symbol.Name
		e.addSymbol(symbol, nil)
	case symbol.Type != "":
		subject = "#as(" + symbol.Type + ")"
	}
	e.destructurePattern(mcptools.Symbol{Kind: mcptools.SymbolVariable, Start: symbol.Start, End: symbol.End}, pattern, expansion{subject: subject})
}

func (e *extractor) destructurePattern(variable mcptools.Symbol, pattern *sitter.Node, context expansion) {
	if context.depth++; context.depth > maxExpressionDepth {
		return
	}
	for _, rule := range e.query.patternRules[pattern.KindId()] {
		children, _ := e.selectNodes(rule.children, pattern)
		for _, child := range children {
			context.position = countCommasBefore(pattern, child)
			variable.Value, _ = e.expandString(rule.value, pattern, context)
			if len(rule.children[0]) == 0 {
				e.addSymbol(variable, child)
			} else {
				e.destructurePattern(variable, child, expansion{subject: variable.Value, depth: context.depth})
			}
		}
	}
}

// countCommasBefore returns the position of child in a list, in which a placeholder such as "_" is not a named node.
func countCommasBefore(list, child *sitter.Node) (count int) {
	for index := range min(list.ChildCount(), 2*maxChildCount) {
		sibling := list.Child(index)
		if sibling.StartByte() >= child.StartByte() {
			break
		}
		if !sibling.IsNamed() && sibling.Kind() == "," {
			count++
		}
	}
	return count
}

package infer

import (
	"strconv"
	"strings"
)

// These are the operators that have their own syntax. Any other is written #operator(operands).
const (
	operatorName    = "name"    // a
	operatorMember  = "member"  // a.b
	operatorGeneric = "generic" // a<b,c>
	operatorResult  = "result"  // @12, the result of the call that ends at offset 12
	operatorClosure = "closure" // ^12, the lambda or object literal that starts at offset 12
	operatorList    = "list"    // (a,b)
	operatorUnknown = "unknown" // ?
)

const maxExpressionDepth = 64

// expression is a parsed Type, Value or Arguments field of a symbol. docs/parsers.md defines the notation.
type expression struct {
	operator string
	name     string
	offset   int
	operands []*expression
}

// getOperand returns the operand at index, or the unknown expression.
func (e *expression) getOperand(index int) *expression {
	if index < len(e.operands) {
		return e.operands[index]
	}
	return &expression{operator: operatorUnknown}
}

type expressionParser struct {
	input string
	depth int
}

// parseExpression returns the unknown expression if text is malformed.
func parseExpression(text string) *expression {
	parser := expressionParser{input: text}
	if parsed := parser.parsePostfix(); parser.input == "" && parser.depth == 0 {
		return parsed
	}
	return &expression{operator: operatorUnknown}
}

func (p *expressionParser) consumePrefix(prefix string) (found bool) {
	p.input, found = strings.CutPrefix(p.input, prefix)
	return found
}

func (p *expressionParser) readName() (name string) {
	end := strings.IndexAny(p.input, ".,()<>")
	if end < 0 {
		end = len(p.input)
	}
	name, p.input = p.input[:end], p.input[end:]
	return name
}

func (p *expressionParser) parsePostfix() *expression {
	parsed := p.parsePrimary()
	for range maxExpressionDepth {
		switch {
		case p.consumePrefix("."):
			parsed = &expression{operator: operatorMember, name: p.readName(), operands: []*expression{parsed}}
		case p.consumePrefix("<"):
			parsed = &expression{operator: operatorGeneric, operands: append([]*expression{parsed}, p.parseList(">")...)}
		default:
			return parsed
		}
	}
	return parsed
}

func (p *expressionParser) parsePrimary() *expression {
	if p.consumePrefix("(") {
		return &expression{operator: operatorList, operands: p.parseList(")")}
	}
	name := p.readName()
	switch {
	case name == "" || name == "?":
		return &expression{operator: operatorUnknown}
	case name[0] == '#':
		parsed := &expression{operator: name[1:]}
		if p.consumePrefix("(") {
			parsed.operands = p.parseList(")")
		}
		return parsed
	case name[0] == '@' || name[0] == '^':
		if offset, err := strconv.Atoi(name[1:]); err == nil && name[0] == '@' {
			return &expression{operator: operatorResult, offset: offset}
		} else if err == nil {
			return &expression{operator: operatorClosure, offset: offset}
		}
	}
	return &expression{operator: operatorName, name: name}
}

// parseList leaves depth above zero if terminator is missing.
func (p *expressionParser) parseList(terminator string) (items []*expression) {
	p.depth++
	for p.depth <= maxExpressionDepth {
		if p.consumePrefix(terminator) {
			p.depth--
			break
		}
		if len(items) > 0 && !p.consumePrefix(",") {
			break
		}
		items = append(items, p.parsePostfix())
	}
	return items
}

// formatChain returns e as dotted names for display, with "?" for any other operand.
func formatChain(e *expression) string {
	switch e.operator {
	case operatorName:
		return e.name
	case operatorMember:
		if qualifier := formatChain(e.operands[0]); qualifier != "?" {
			return strings.TrimPrefix(qualifier+"."+e.name, ".")
		}
	case operatorGeneric, "deref", "scope":
		return formatChain(e.getOperand(0))
	case "root":
		return ""
	}
	return "?"
}

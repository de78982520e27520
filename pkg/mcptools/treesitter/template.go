//go:build cgo

package treesitter

import (
	"bytes"
	"strconv"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"
)

const (
	maxExpressionDepth = 16
	maxExpressionBytes = 1000
	maxNameBytes       = 200
)

// A template is a list of alternatives. The first whose placeholders all exist is used.
type template [][]segment

// segment is literal text, or a placeholder if operator is not zero.
type segment struct {
	literal  string
	operator byte // one of the prefixes in queries/README.md, or 'v' if there is none
	selector selector
}

func (q *query) compileTemplate(text string) (compiled template) {
	for alternative := range strings.SplitSeq(text, " || ") {
		segments := []segment{}
		for alternative != "" && alternative != "-" {
			literal, remainder, hasPlaceholder := strings.Cut(alternative, "{")
			segments = append(segments, segment{literal: literal})
			var placeholder string
			if placeholder, alternative, _ = strings.Cut(remainder, "}"); hasPlaceholder {
				segments = append(segments, q.compilePlaceholder(placeholder))
			}
		}
		compiled = append(compiled, segments)
	}
	return compiled
}

func (q *query) compilePlaceholder(text string) segment {
	operator := byte('v')
	if negated, isNegated := strings.CutPrefix(text, "?!"); isNegated {
		operator, text = '!', negated
	} else if strings.IndexByte(":'/\"?<>$%&", text[0]) >= 0 {
		operator, text = text[0], text[1:]
	}
	return segment{operator: operator, selector: q.compileSelector(text)}
}

// expansion is the context in which a template is expanded.
type expansion struct {
	isType   bool
	depth    int
	subject  string // the value that a binding pattern is matched with
	position int    // of a subpattern among its siblings
}

// expandString returns the expansion of compiled for node, and whether an alternative applied.
func (e *extractor) expandString(compiled template, node *sitter.Node, context expansion) (string, bool) {
	if compiled == nil {
		return "", false
	}
	start := len(e.buffer)
	defer func() { e.buffer = e.buffer[:start] }()
	if !e.expandTemplate(compiled, node, context) {
		return "", false
	}
	if len(e.buffer)-start > maxExpressionBytes {
		return "?", true
	}
	return e.internString(e.buffer[start:]), true
}

// expandTemplate appends to the buffer the first alternative of compiled that applies to node.
func (e *extractor) expandTemplate(compiled template, node *sitter.Node, context expansion) bool {
	start := len(e.buffer)
alternatives:
	for _, segments := range compiled {
		for _, part := range segments {
			e.buffer = append(e.buffer, part.literal...)
			if part.operator != 0 && !e.expandPlaceholder(part, node, context) {
				e.buffer = e.buffer[:start]
				continue alternatives
			}
		}
		return true
	}
	return false
}

func (e *extractor) expandPlaceholder(part segment, node *sitter.Node, context expansion) bool {
	nodes, exists := e.selectNodes(part.selector, node)
	switch {
	case part.operator == '!' || part.operator == '?':
		return exists == (part.operator == '?')
	case !exists:
		return false
	case part.operator == 'v' || part.operator == ':':
		context.isType = context.isType || part.operator == ':'
		e.appendExpressions(nodes, context)
	case part.operator == '$':
		e.buffer = append(e.buffer, context.subject...)
	case part.operator == '%':
		e.buffer = strconv.AppendInt(e.buffer, int64(context.position), 10)
	case part.operator == '<':
		e.buffer = strconv.AppendUint(e.buffer, uint64(nodes[0].StartByte()), 10)
	case part.operator == '>':
		e.buffer = strconv.AppendUint(e.buffer, uint64(nodes[0].EndByte()), 10)
	case part.operator == '\'':
		e.buffer = appendName(e.buffer, e.getBytes(nodes[0]))
	case part.operator == '/':
		e.buffer = appendPath(e.buffer, e.getBytes(nodes[0]))
	case part.operator == '&':
		start := len(e.buffer)
		e.buffer = appendPath(e.buffer, e.getBytes(nodes[0]))
		end := bytes.LastIndexByte(e.buffer[start:], '.')
		e.buffer = e.buffer[:start+max(end, 0)]
		return end > 0
	case part.operator == '"':
		e.buffer = appendQuotedType(e.buffer, e.getBytes(nodes[0]))
	}
	return true
}

// appendExpressions separates nodes with commas, and omits those whose rule is "-".
func (e *extractor) appendExpressions(nodes []*sitter.Node, context expansion) {
	context.depth++
	start := len(e.buffer)
	for _, node := range nodes {
		previousEnd := len(e.buffer)
		if previousEnd > start {
			e.buffer = append(e.buffer, ',')
		}
		itemStart, kind := len(e.buffer), node.KindId()
		rule := e.query.valueRules[kind]
		if typeRule := e.query.typeRules[kind]; context.isType && typeRule != nil {
			rule = typeRule
		}
		if context.depth > maxExpressionDepth || itemStart > 4*maxExpressionBytes || !e.expandTemplate(rule, node, context) {
			e.buffer = append(e.buffer, '?')
		}
		if len(e.buffer) == itemStart {
			e.buffer = e.buffer[:previousEnd]
		}
	}
}

func isNameByte(character byte) bool {
	return character|0x20-'a' < 26 || character-'0' < 10 || character == '_' || character == '$' || character >= 0x80
}

// isName accepts an identifier or one digit, and so never a string literal or a longer number.
func isName(text []byte) bool {
	if len(text) == 0 || len(text) > maxNameBytes || len(text) > 1 && text[0]-'0' < 10 {
		return false
	}
	for _, character := range bytes.TrimLeft(text, "#@") {
		if !isNameByte(character) {
			return false
		}
	}
	return true
}

func appendName(buffer, text []byte) []byte {
	if !isName(text) {
		return append(buffer, '?')
	}
	return append(buffer, text...)
}

// appendPath converts a\b and a::b to a.b. A leading separator becomes #root, unless buffer already ends with a dot.
func appendPath(buffer, text []byte) []byte {
	if len(text) > 0 && !isNameByte(text[0]) && !bytes.HasSuffix(buffer, []byte(".")) {
		buffer = append(buffer, "#root."...)
	}
	for name := range bytes.FieldsFuncSeq(text, func(character rune) bool { return strings.ContainsRune("\\:. \n", character) }) {
		buffer = append(appendName(buffer, name), '.')
	}
	return bytes.TrimSuffix(buffer, []byte("."))
}

// appendQuotedType converts a Python annotation such as "list[Node] | None".
func appendQuotedType(buffer, text []byte) []byte {
	annotation := strings.ReplaceAll(strings.Trim(string(text), "\"'"), " ", "")
	annotation = strings.TrimPrefix(strings.ReplaceAll(annotation, "|None", ""), "None|")
	isValid := len(annotation) <= maxNameBytes && !strings.ContainsFunc(annotation, func(character rune) bool {
		return character < 0x80 && !isNameByte(byte(character)) && !strings.ContainsRune("[].,|", character)
	})
	hasNestedUnion := strings.Contains(annotation, "|") && strings.Contains(annotation, "[")
	if !isValid || hasNestedUnion || annotation == "" {
		return append(buffer, '?')
	}
	return append(buffer, "#or("+strings.NewReplacer("[", "<", "]", ">", "|", ",").Replace(annotation)+")"...)
}

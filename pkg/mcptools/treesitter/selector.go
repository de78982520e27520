//go:build cgo

package treesitter

import (
	"bytes"
	"strconv"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"
)

// maxChildCount limits the children that a selector visits, such as the arguments of a call.
const maxChildCount = 40

// A selector is a list of alternative paths from a node to related nodes.
type selector [][]step

type stepKind uint8

const (
	stepField stepKind = iota
	stepCapture
	stepIndex    // the named child at number; -1 is the last
	stepChildren // the named children from number
	stepKindName // the first child whose kind is number or alternativeID
	stepParent
	stepText // the node itself, if the last name in its text is text
)

type step struct {
	kind          stepKind
	number        int
	alternativeID uint16
	text          string
}

func (q *query) compileSelector(text string) (compiled selector) {
	for alternative := range strings.SplitSeq(text, "|") {
		var steps []step
		for word := range strings.FieldsFuncSeq(alternative, func(character rune) bool { return character == '.' }) {
			steps = append(steps, q.compileStep(word))
		}
		compiled = append(compiled, steps)
	}
	return compiled
}

func (q *query) compileStep(word string) step {
	number, err := strconv.Atoi(strings.TrimSuffix(word, "*"))
	switch {
	case strings.HasSuffix(word, "*") && word[0] != '=':
		return step{kind: stepChildren, number: number}
	case err == nil:
		return step{kind: stepIndex, number: number}
	case word == "^":
		return step{kind: stepParent}
	case word[0] == '~':
		return step{kind: stepText, text: word[1:]}
	case word[0] == '=':
		return step{kind: stepKindName, number: int(q.language.IdForNodeKind(word[1:], true)), alternativeID: q.language.IdForNodeKind(word[1:], false)}
	case word[0] == '@':
		index, _ := q.CaptureIndexForName(word[1:])
		return step{kind: stepCapture, number: int(index)}
	}
	return step{kind: stepField, number: int(q.language.FieldIdForName(word))}
}

// selectNodes returns the nodes of the first path of paths that exists, which may be an empty list of children.
func (e *extractor) selectNodes(paths selector, start *sitter.Node) (nodes []*sitter.Node, exists bool) {
	for _, steps := range paths {
		node := start
		for _, next := range steps {
			if next.kind == stepChildren {
				children := listNamedChildren(node)
				return children[min(next.number, len(children)):], true
			}
			if node = e.followStep(next, node); node == nil {
				break
			}
		}
		if node != nil {
			return []*sitter.Node{node}, true
		}
	}
	return nil, false
}

func (e *extractor) followStep(next step, node *sitter.Node) *sitter.Node {
	switch next.kind {
	case stepField:
		return node.ChildByFieldId(uint16(next.number))
	case stepCapture:
		for index := range e.captures {
			if int(e.captures[index].Index) == next.number {
				return &e.captures[index].Node
			}
		}
	case stepIndex:
		return getNamedChild(node, next.number)
	case stepKindName:
		for index := range min(node.ChildCount(), maxChildCount) {
			child := node.Child(index)
			if id := child.KindId(); int(id) == next.number || id == next.alternativeID {
				return child
			}
		}
	case stepParent:
		return node.Parent()
	case stepText:
		if prefix, found := bytes.CutSuffix(e.getBytes(node), []byte(next.text)); found && (len(prefix) == 0 || prefix[len(prefix)-1] == '.') {
			return node
		}
	}
	return nil
}

// getNamedChild skips comments. It returns the last child if position is -1, and nil if there is none.
func getNamedChild(node *sitter.Node, position int) *sitter.Node {
	count := int(node.NamedChildCount())
	index, direction := 0, 1
	if position < 0 {
		index, direction, position = count-1, -1, 0
	}
	for visited := 0; visited < min(count, maxChildCount); index, visited = index+direction, visited+1 {
		if child := node.NamedChild(uint(index)); !child.IsExtra() {
			if position--; position < 0 {
				return child
			}
		}
	}
	return nil
}

// listNamedChildren returns up to maxChildCount children, without comments.
func listNamedChildren(node *sitter.Node) (children []*sitter.Node) {
	for index := range min(node.NamedChildCount(), maxChildCount) {
		if child := node.NamedChild(index); !child.IsExtra() {
			children = append(children, child)
		}
	}
	return children
}

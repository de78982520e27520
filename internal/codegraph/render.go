package codegraph

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// These limits apply to the rendered forms only; Edges is complete.
const (
	maxTreeLines    = 100 // in each direction
	maxDiagramEdges = 150
)

// Tree renders the trace as indented text, with the location of each call.
func (t *Trace) Tree() string {
	lines := []string{fmt.Sprintf("%s  %s:%d", t.Definition.Name, t.Definition.File, t.Definition.Line)}
	for _, traversed := range t.traversals {
		if len(traversed.links) > 0 {
			lines = append(append(lines, traversed.direction+":"), source.TruncateList(traversed.renderLines(t.root), maxTreeLines)...)
		}
	}
	for index, line := range lines {
		lines[index] = strings.Map(func(character rune) rune {
			if unicode.IsPrint(character) {
				return character
			}
			return unicode.ReplacementChar
		}, line)
	}
	return strings.Join(lines, "\n")
}

// treeNode groups the calls in one file between two nodes of the graph.
type treeNode struct {
	definition       *source.Definition
	file, annotation string
	lines            []string
}

func (n *treeNode) hasSameGroup(other *treeNode) bool {
	return n.definition.GetID() == other.definition.GetID() && n.file == other.file && n.annotation == other.annotation
}

func (l link) formatAnnotation() string {
	return [...]string{directLink: "", indirectLink: " (via " + l.via + ")", approximateLink: " (approximate)"}[l.confidence]
}

// groupLinks returns the children of each node, and the names of its callees that have no definition.
func (t traversal) groupLinks() (children map[source.NodeID][]*treeNode, leaves map[source.NodeID][]string) {
	children, leaves = map[source.NodeID][]*treeNode{}, map[source.NodeID][]string{}
	for _, edge := range t.links {
		near, far := t.getEndpoints(edge)
		id := near.GetID()
		if far == nil {
			leaves[id] = lists.AppendUnique(leaves[id], edge.calleeText)
			continue
		}
		child := &treeNode{definition: far, file: edge.caller.File.Path, annotation: edge.formatAnnotation()}
		if index := slices.IndexFunc(children[id], child.hasSameGroup); index >= 0 {
			child = children[id][index]
		} else {
			children[id] = append(children[id], child)
		}
		child.lines = append(child.lines, strconv.Itoa(edge.line))
	}
	return children, leaves
}

func (t traversal) renderLines(root *source.Definition) (lines []string) {
	children, leaves := t.groupLinks()
	isRendered := map[source.NodeID]bool{}
	var renderNode func(id source.NodeID, indent string)
	renderNode = func(id source.NodeID, indent string) {
		isRendered[id] = true
		for _, child := range children[id] {
			lineNumbers := strings.Join(source.TruncateList(slices.Compact(child.lines), 8), ",")
			line := fmt.Sprintf("%s%s  %s:%s%s", indent, child.definition.GetLabel(), child.file, lineNumbers, child.annotation)
			childID := child.definition.GetID()
			if isRendered[childID] && len(children[childID])+len(leaves[childID]) > 0 {
				lines = append(lines, line+" (see above)")
				continue
			}
			lines = append(lines, line)
			renderNode(childID, indent+"  ")
		}
		if names := leaves[id]; len(names) > 0 {
			lines = append(lines, indent+"not followed: "+strings.Join(source.TruncateList(names, 12), ", "))
		}
	}
	renderNode(root.GetID(), "  ")
	return lines
}

// Mermaid renders the trace as a flowchart. A dotted arrow is approximate, and
// a thick one is a call through an interface, an overridden method or a macro.
func (t *Trace) Mermaid() string {
	var diagram strings.Builder
	diagram.WriteString("flowchart LR\n")
	numbers := map[source.NodeID]int{}
	declareNode := func(definition *source.Definition, label string) int {
		id := source.NodeID{Name: label}
		if definition != nil {
			id = definition.GetID()
		}
		if _, isDeclared := numbers[id]; !isDeclared {
			numbers[id] = len(numbers)
			fmt.Fprintf(&diagram, "  n%d[\"%s\"]\n", numbers[id], escapeMermaid(label))
		}
		return numbers[id]
	}
	declareNode(t.root, t.Definition.Name)
	isRendered := map[string]bool{}
	for _, traversed := range t.traversals {
		limit := len(isRendered) + maxDiagramEdges/2
		for index, edge := range traversed.links {
			if len(isRendered) >= limit {
				declareNode(nil, fmt.Sprintf("%d more calls are not drawn", len(traversed.links)-index))
				break
			}
			style := [...]string{directLink: "-->", indirectLink: "==>", approximateLink: "-.->"}[edge.confidence]
			arrow := fmt.Sprintf("  n%d %s n%d\n", declareNode(edge.caller, edge.caller.GetLabel()), style, declareNode(edge.callee, edge.getCalleeLabel()))
			if !isRendered[arrow] {
				isRendered[arrow] = true
				diagram.WriteString(arrow)
			}
		}
	}
	return diagram.String()
}

// escapeMermaid replaces every character that Mermaid might interpret as markup with an entity.
func escapeMermaid(label string) string {
	var escaped strings.Builder
	for _, character := range label {
		if unicode.IsLetter(character) || unicode.IsDigit(character) || strings.ContainsRune("._ /", character) {
			escaped.WriteRune(character)
		} else {
			fmt.Fprintf(&escaped, "#%d;", character)
		}
	}
	return strings.ReplaceAll(escaped.String(), "__", "#95;#95;") // otherwise __init__ is rendered in bold
}

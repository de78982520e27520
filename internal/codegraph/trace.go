package codegraph

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

const defaultMaxEdges = 500

// The directions of a trace.
const (
	directionCallers = "callers"
	directionCallees = "callees"
)

// traversal contains the links of a trace in one direction.
type traversal struct {
	direction string
	links     []link
}

// getEndpoints returns the endpoint of edge that is nearer to the target, and the other one.
func (t traversal) getEndpoints(edge link) (near, far *source.Definition) {
	if t.direction == directionCallers {
		return edge.callee, edge.caller
	}
	return edge.caller, edge.callee
}

// Trace finds the target of query and follows its calls. The error for an ambiguous
// target lists the candidates, and the error for an unknown one lists similar names.
func (x *Index) Trace(ctx context.Context, tree Tree, query Query) (*Trace, error) {
	if !slices.Contains([]string{"", "both", directionCallers, directionCallees}, query.Direction) {
		return nil, fmt.Errorf("direction is %q: use callers, callees or both", source.Truncate(query.Direction))
	}
	if query.MaxEdges <= 0 {
		query.MaxEdges = defaultMaxEdges
	}
	var trace *Trace
	notes, err := x.runQuery(ctx, tree, func(g *graph) error {
		root, err := newTargetFinder(g, query.Prefer).findTarget(query)
		if err == nil {
			trace = g.buildTrace(root, query)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	trace.Notes = notes
	return trace, nil
}

func (g *graph) buildTrace(root *source.Definition, query Query) *Trace {
	trace := &Trace{root: root, Definition: describeDefinition(root)}
	if query.Direction != directionCallees && root.Kind != source.KindModule {
		trace.traversals = append(trace.traversals, g.traverseLinks(root, query, directionCallers, g.findCallers))
	}
	if query.Direction != directionCallers {
		trace.traversals = append(trace.traversals, g.traverseLinks(root, query, directionCallees, g.findCallees))
	}
	isNew := lists.NewDuplicateFilter[Edge]() // both traversals contain the edges of a cycle
	for _, traversed := range trace.traversals {
		trace.Edges = append(trace.Edges, lists.Filter(lists.Map(traversed.links, link.toEdge), isNew)...)
	}
	if query.Dependencies || root.Kind != source.KindFunction {
		trace.Imports, trace.Users = g.listImports(root.File), g.listUsers(root, query.MaxEdges)
	}
	if variants := g.findVariants(root); len(variants) > 1 && root.Kind == source.KindFunction && !root.IsConstructor() {
		g.files.Notes.Addf("%s has %d definitions (overloads or build variants), which are traced as one.", root.GetLabel(), len(variants))
	}
	if root.File.Format == source.FormatWords {
		g.files.Notes.Addf("There is no parser for %s, so its calls are whole-word matches.", root.File.Path)
	}
	return trace
}

// traverseLinks searches breadth-first from root, and expands each node once with findLinks.
func (g *graph) traverseLinks(root *source.Definition, query Query, direction string, findLinks func([]*source.Definition, int) []link) traversal {
	result := traversal{direction: direction}
	frontier, isVisited := []*source.Definition{root}, map[source.NodeID]bool{root.GetID(): true}
	for depth := 1; depth <= max(query.Depth, 1) && len(frontier) > 0; depth++ {
		var definitions []*source.Definition
		for _, definition := range frontier {
			if definition.Kind != source.KindModule || direction == directionCallees {
				definitions = append(definitions, g.findVariants(definition)...)
			}
		}
		capacity := query.MaxEdges - len(result.links)
		links := findLinks(definitions, capacity)
		if len(links) > capacity {
			g.files.Notes.Addf("The %s stop at %d edges, at depth %d. Trace a more specific target, or reduce depth.", direction, query.MaxEdges, depth)
			slices.SortStableFunc(links, func(a, b link) int { return cmp.Compare(a.confidence, b.confidence) })
			links, query.Depth = links[:capacity], 0
		}
		slices.SortStableFunc(links, compareCallSites)
		result.links = append(result.links, links...)
		frontier = nil
		for _, edge := range links {
			if _, far := result.getEndpoints(edge); far != nil && !isVisited[far.GetID()] {
				isVisited[far.GetID()] = true
				frontier = append(frontier, far)
			}
		}
	}
	return result
}

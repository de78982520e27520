package codegraph

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// FindDefinitions returns every definition that target matches, including
// overloads. target has the forms of [Query.Target]. If there is none, the error lists similar names.
func (x *Index) FindDefinitions(ctx context.Context, tree Tree, target string) (definitions []Definition, notes []string, err error) {
	notes, err = x.runQuery(ctx, tree, func(g *graph) error {
		matches, _, err := newTargetFinder(g, nil).findMatches(Query{Target: target})
		_, line := splitLocation(target)
		for _, match := range matches {
			variants := []*source.Definition{match}
			if line == 0 && match.Kind == source.KindFunction && !match.IsConstructor() {
				variants = g.findVariants(match)
				slices.SortStableFunc(variants, func(a, b *source.Definition) int { return a.Line - b.Line })
			}
			definitions = append(definitions, lists.Map(variants, describeDefinition)...)
		}
		return err
	})
	return definitions, notes, err
}

// FindUsedDefinitions returns the definitions that the Lines of changes refer
// to: first the resolved callees, then the other names, such as types.
func (x *Index) FindUsedDefinitions(ctx context.Context, tree Tree, changes []Changed) (definitions []Definition, notes []string, err error) {
	notes, err = x.runQuery(ctx, tree, func(g *graph) error {
		var callees, referenced []*source.Definition
		files := g.loadChangedFiles(changes)
		for _, change := range changes {
			if file := files[change.AbsolutePath]; file != nil {
				g.resolveLines(file, change.Lines, func(resolution *source.Resolution) {
					callees, referenced = append(callees, resolution.Callees...), append(referenced, resolution.Referenced...)
				})
			}
		}
		definitions = lists.Distinct(lists.Map(append(callees, referenced...), describeDefinition))
		return nil
	})
	return definitions, notes, err
}

// resolveLines passes the calls and uses that are written on lines of file to visit.
func (g *graph) resolveLines(file *source.File, lines []int, visit func(*source.Resolution)) {
	isSelected := map[int]bool{}
	for _, line := range lines {
		isSelected[line] = true
	}
	visitSelected := func(resolution *source.Resolution) {
		if isSelected[resolution.Line] && resolution.Macro == "" {
			visit(resolution)
		}
	}
	if file.Format == source.FormatGo {
		g.goResolver.ResolveReferences(listOverlapping(file, lines), visitSelected)
	}
	for index := range file.Calls {
		if call := &file.Calls[index]; isSelected[int(call.Line)] && !g.files.IsCancelled() {
			g.resolveCall(call, nil, visitSelected)
		}
	}
}

// ListEdges returns every edge whose callee is a parsed definition of tree, as caller queries report them.
func (x *Index) ListEdges(ctx context.Context, tree Tree) (edges []Edge, err error) {
	_, err = x.runQuery(ctx, tree, func(g *graph) error {
		var targets []*source.Definition
		for _, file := range g.files.Load(g.files.Files, func(file *source.File) bool { return file.Format != source.FormatWords }) {
			targets = append(targets, lists.Filter(file.Definitions, (*source.Definition).IsTarget)...)
		}
		edges = lists.Map(g.newCallerSearch(targets, math.MaxInt).findLinks(math.MaxInt), link.toEdge)
		if g.files.IsInvalid {
			return fmt.Errorf("the list of edges is incomplete: %s", strings.Join(g.files.Notes.List(), "; "))
		}
		return nil
	})
	return edges, err
}

package codegraph

import (
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/golang"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/infer"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// graph contains the files of one tree and the resolvers that compute its edges on demand.
type graph struct {
	entries    []File
	revision   string
	firstQuery int // the query that built the graph

	files      *source.Set
	goResolver *golang.Resolver
	resolver   *infer.Resolver
}

func newGraph(tree Tree, files *source.Set, firstQuery int) *graph {
	return &graph{
		entries: slices.Clone(tree.Files), revision: tree.Revision, firstQuery: firstQuery,
		files: files, goResolver: golang.NewResolver(files), resolver: infer.NewResolver(files),
	}
}

func (g *graph) matchesTree(tree Tree) bool {
	return g.revision == tree.Revision && slices.Equal(g.entries, tree.Files) && !g.files.HasRecoveredFile(tree.Read)
}

func (g *graph) endQuery() {
	g.goResolver.ClearCandidates()
	g.resolver.ClearCandidates()
	g.files.EndQuery()
}

// resolveCall passes the resolutions of a call outside Go to visit. targets may be nil.
func (g *graph) resolveCall(call *source.Call, targets *source.Targets, visit func(*source.Resolution)) {
	g.files.CountWork()
	file := call.Scope.File
	if file.Format == source.FormatParsed {
		// A panic on unusual code loses one call, and not the query.
		if err := source.RecoverPanic(func() error { g.resolver.ResolveCall(call, targets, visit); return nil }); err != nil {
			g.files.Notes.AddAnalysisError(file, err.Error())
			g.files.IsInvalid, g.resolver = true, infer.NewResolver(g.files)
		}
		return
	}
	visit(&source.Resolution{
		Caller: call.GetCaller(), Name: call.Name, Line: int(call.Line), Approximate: true, Optional: true,
		FindCandidates: func(targets *source.Targets) []*source.Definition {
			switch local := file.ByName[call.Name]; {
			case targets != nil:
				return targets.ByName[call.Name]
			case len(local) > 0 || call.IsUse:
				return source.DeduplicateNodes(local)
			}
			return source.DeduplicateNodes(g.files.FindCandidates(file.Language.Family, call.Name, nil))
		},
	})
}

// findVariants returns every definition of the node of definition.
func (g *graph) findVariants(definition *source.Definition) []*source.Definition {
	file, id := definition.File, definition.GetID()
	candidates := file.ByName[id.Name]
	switch {
	case file.Format == source.FormatGo && definition.Kind != source.KindModule:
		candidates = g.files.FindTargets(g.goResolver.ListPackageFiles(file.Directory), definition.Name)
	case definition.IsConstructor():
		candidates = slices.Concat(candidates, definition.Parent.ListMembers(source.KindFunction))
	case definition.Kind == source.KindType:
		candidates = slices.Concat(candidates, definition.ListMembers(source.KindFunction))
	}
	return append(lists.Distinct(lists.Filter(candidates, func(candidate *source.Definition) bool {
		return candidate != definition && candidate.IsTarget() && candidate.GetID() == id
	})), definition)
}

func isGoDefinition(definition *source.Definition) bool {
	return definition.File.Format == source.FormatGo
}

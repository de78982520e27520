package codegraph

import (
	"cmp"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

const (
	// One call has at most this many approximate edges, or edges to implementations.
	maxApproximateCount    = 5
	maxImplementationCount = 25

	// batchSize is the number of files or functions that are analysed between checks of a limit.
	batchSize = 128
)

// confidence orders links from the most to the least certain.
type confidence int

const (
	directLink      confidence = iota
	indirectLink               // through an interface, a base's method, a subclass or a macro
	approximateLink            // only the name matches
)

// link is the internal form of an Edge.
type link struct {
	caller, callee *source.Definition // callee is nil if it is external or unresolved
	calleeText     string             // as written, if callee is nil
	via            string
	line           int
	confidence     confidence
	isExternal     bool
}

func (l link) getCalleeLabel() string {
	if l.callee == nil {
		return l.calleeText
	}
	if l.callee.Kind == source.KindRemoved {
		return l.callee.Name
	}
	return l.callee.GetLabel()
}

func (l link) toEdge() Edge {
	edge := Edge{
		Caller: l.caller.GetLabel(), Callee: l.getCalleeLabel(), File: l.caller.File.Path, Line: l.line,
		Approximate: l.confidence == approximateLink, Via: l.via, External: l.isExternal,
	}
	if l.callee == nil || l.callee.Kind == source.KindRemoved {
		edge.Unresolved = !l.isExternal
	} else {
		edge.CalleeFile, edge.CalleeLine = l.callee.File.Path, l.callee.Line
	}
	return edge
}

func compareCallSites(a, b link) int {
	return cmp.Or(cmp.Compare(a.caller.File.Path, b.caller.File.Path), a.line-b.line)
}

// newStaticLink returns the link to one of the Callees of resolution.
func newStaticLink(resolution *source.Resolution, callee *source.Definition) link {
	created := link{caller: resolution.Caller, callee: callee, line: resolution.Line, via: resolution.Macro}
	if resolution.Macro != "" {
		created.confidence = indirectLink
	}
	return created
}

// listCandidateLinks returns links to the first limit candidates of resolution that isSelected accepts, and whether there are more.
func listCandidateLinks(resolution *source.Resolution, targets *source.Targets, limit int, isSelected func(*source.Definition) bool) (links []link, hasMore bool) {
	if resolution.FindCandidates == nil {
		return nil, false
	}
	for _, candidate := range resolution.FindCandidates(targets) {
		id := candidate.GetID()
		if !isSelected(candidate) || slices.ContainsFunc(resolution.Callees, func(callee *source.Definition) bool { return callee.GetID() == id }) {
			continue
		}
		if len(links) == limit {
			return links, true
		}
		created := link{caller: resolution.Caller, callee: candidate, line: resolution.Line, confidence: approximateLink}
		if !resolution.Approximate {
			created.confidence, created.via = indirectLink, source.JoinNames(resolution.Qualifier, resolution.Name)
			if len(resolution.Callees) > 0 {
				created.via = resolution.Callees[0].GetLabel()
			}
		}
		links = append(links, created)
	}
	return links, false
}

// findCallees returns the links of the calls in definitions. It stops soon after it has more than limit.
func (g *graph) findCallees(definitions []*source.Definition, limit int) (links []link) {
	isNew := lists.NewDuplicateFilter[link]()
	addLinks := func(resolution *source.Resolution) {
		if len(links) <= limit {
			links = append(links, lists.Filter(g.listCalleeLinks(resolution), isNew)...)
		}
	}
	for batch := range slices.Chunk(definitions, batchSize) {
		g.goResolver.ResolveCalls(lists.Filter(batch, isGoDefinition), addLinks)
		for _, definition := range batch {
			for _, call := range definition.ListCalls() {
				if len(links) > limit || g.files.IsCancelled() {
					return links
				}
				g.resolveCall(call, nil, addLinks)
			}
		}
		if len(links) > limit {
			break
		}
	}
	return links
}

func (g *graph) listCalleeLinks(resolution *source.Resolution) []link {
	limit, isOptional := maxImplementationCount, resolution.Optional
	if resolution.Approximate {
		limit = maxApproximateCount
	}
	candidates, hasMore := listCandidateLinks(resolution, nil, limit, func(*source.Definition) bool { return true })
	switch {
	case hasMore && resolution.Approximate:
		candidates, isOptional = nil, false
		g.files.Notes.AddCommonName(resolution.Name)
	case hasMore:
		g.files.Notes.Addf("%s has more than %d implementations; only the first %[2]d are listed.", candidates[0].via, limit)
	}
	links := lists.Map(resolution.Callees, func(callee *source.Definition) link { return newStaticLink(resolution, callee) })
	if len(links) == 0 && !isOptional && (len(candidates) == 0 || !resolution.Approximate) {
		links = []link{{
			caller: resolution.Caller, calleeText: source.JoinNames(resolution.Qualifier, resolution.Name),
			line: resolution.Line, isExternal: resolution.External,
		}}
	}
	return append(links, candidates...)
}

package codegraph

import (
	"bytes"
	"cmp"
	"context"
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// searchFactor is the number of call sites that are searched for per site returned, so that they can be ranked.
const searchFactor = 20

// CallSites returns the calls of the functions that changes modify or remove. If there
// are more than limit, resolved calls precede approximate ones, and the functions
// alternate, so that a frequently called one does not displace the others.
func (x *Index) CallSites(ctx context.Context, tree Tree, changes []Changed, limit int) (sites []Edge, notes []string, err error) {
	return x.findCallSites(ctx, tree, changes, limit, approximateLink)
}

// FindResolvedCallers is CallSites without the calls that match only by name, except those of removed functions.
func (x *Index) FindResolvedCallers(ctx context.Context, tree Tree, changes []Changed, limit int) (sites []Edge, notes []string, err error) {
	return x.findCallSites(ctx, tree, changes, limit, indirectLink)
}

func (x *Index) findCallSites(ctx context.Context, tree Tree, changes []Changed, limit int, weakest confidence) (sites []Edge, notes []string, err error) {
	limit = max(limit, 0)
	notes, err = x.runQuery(ctx, tree, func(g *graph) error {
		type rankedLink struct {
			link
			ordinal int // among the calls of its callee
		}
		var ranked []rankedLink
		counts, isNew := map[source.NodeID]int{}, lists.NewDuplicateFilter[Edge]()
		for _, found := range g.findCallers(x.listChangedFunctions(g, changes), max(limit, limit*searchFactor)) {
			if found.getRank() <= weakest && isNew(found.toEdge()) {
				ranked = append(ranked, rankedLink{found, counts[found.callee.GetID()]})
				counts[found.callee.GetID()]++
			}
		}
		if len(ranked) > limit {
			g.files.Notes.Addf("only the first %d calls were kept", limit)
			slices.SortStableFunc(ranked, func(a, b rankedLink) int { return cmp.Or(cmp.Compare(a.getRank(), b.getRank()), a.ordinal-b.ordinal) })
			ranked = ranked[:limit]
		}
		slices.SortStableFunc(ranked, func(a, b rankedLink) int { return compareCallSites(a.link, b.link) })
		for _, site := range ranked {
			sites = append(sites, site.toEdge())
		}
		return nil
	})
	return sites, notes, err
}

// getRank ranks the call of a removed function as direct, because it is the most likely to be broken.
func (l link) getRank() confidence {
	if l.callee.Kind == source.KindRemoved {
		return directLink
	}
	return l.confidence
}

// loadChangedFiles parses the files of changes that are in the tree, and returns them by AbsolutePath.
func (g *graph) loadChangedFiles(changes []Changed) map[string]*source.File {
	byAbsolutePath := map[string]*source.File{}
	for _, change := range changes {
		byAbsolutePath[change.AbsolutePath] = nil
	}
	isChanged := func(file *source.File) bool { _, found := byAbsolutePath[file.AbsolutePath]; return found }
	for _, file := range g.files.LoadAndReport(lists.Filter(g.files.Files, isChanged), source.SelectAll) {
		byAbsolutePath[file.AbsolutePath] = file
	}
	return byAbsolutePath
}

// listOverlapping returns the definitions of file that contain one of lines.
func listOverlapping(file *source.File, lines []int) []*source.Definition {
	lines = slices.Sorted(slices.Values(lines))
	return lists.Filter(file.Definitions, func(definition *source.Definition) bool {
		index, _ := slices.BinarySearch(lines, definition.Line)
		return index < len(lines) && lines[index] <= definition.EndLine
	})
}

func (x *Index) listChangedFunctions(g *graph, changes []Changed) (functions []*source.Definition) {
	files := g.loadChangedFiles(changes)
	for _, change := range changes {
		file := files[change.AbsolutePath]
		if file == nil {
			file = x.loader.NewFile(File{AbsolutePath: change.AbsolutePath})
		}
		if file.Format == source.FormatNone {
			continue
		}
		for _, definition := range listOverlapping(file, change.Lines) {
			if definition.Kind == source.KindFunction || definition.Kind == source.KindVariable {
				functions = append(functions, g.resolver.ListImplementations(definition)...)
			}
		}
		functions = append(functions, listRemovedFunctions(file, change.Removed)...)
	}
	return functions
}

// listRemovedFunctions returns the functions that the removed lines of file appear to have defined.
func listRemovedFunctions(file *source.File, removedText string) (functions []*source.Definition) {
	isNew := lists.NewDuplicateFilter[string]()
	for line := range bytes.Lines([]byte(removedText)) {
		line = bytes.TrimSpace(line)
		start, end := source.FindDefinedName(line)
		name := string(line[start:end])
		if method, _, ok := strings.Cut(string(line), "("); ok && name == "" && file.Format == source.FormatGo && token.IsIdentifier(method) {
			name = method // it may be a method of an interface
		}
		if name == "" || !isNew(name) {
			continue
		}
		// Outside Go, the calls of a removed overload now resolve to the remaining ones.
		if remaining := lists.Filter(file.ByName[name], (*source.Definition).IsTarget); file.Format != source.FormatGo && len(remaining) > 0 {
			functions = append(functions, remaining...)
		} else {
			functions = append(functions, &source.Definition{File: file, Parent: file.Root, Kind: source.KindRemoved, Name: name, Owner: source.KindRemoved.String()})
		}
	}
	return functions
}

// mayHaveCalled reports whether a call that has no callee may have called removed before the diff.
func mayHaveCalled(resolution *source.Resolution, removed *source.Definition) bool {
	caller := resolution.Caller.File
	if caller.Language.Family != removed.File.Language.Family && caller.Format != source.FormatWords {
		return false
	}
	// An import of a deleted file is indistinguishable from an external one.
	isDeleted, stem := removed.File.Root == nil, source.TrimExtension(path.Base(removed.File.Location))
	return !resolution.External || resolution.Undeclared ||
		isDeleted && (caller.MayMention(source.HashName(removed.File.GetModuleName())) || resolution.Qualifier == stem)
}

package codegraph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// listImports returns the imports of file: the path of each imported file of the tree, and the others as written.
func (g *graph) listImports(file *source.File) []string {
	imports := map[string]bool{}
	if file.Go != nil {
		for _, imported := range file.Go.Imports {
			imports[imported.Path] = true
		}
	}
	for _, binding := range file.Bindings {
		if binding.Import == nil || binding.Modifiers.Has(source.Private) {
			continue
		}
		importedFiles := g.resolver.ListImportedFiles(binding)
		for _, imported := range importedFiles {
			imports[imported.Path] = true
		}
		if len(importedFiles) == 0 {
			imports[binding.Import.Module] = true
		}
	}
	delete(imports, file.Path)
	delete(imports, "")
	return slices.Sorted(maps.Keys(imports))
}

// userSearch finds the first use of a definition in each file.
type userSearch struct {
	*graph
	root      *source.Definition
	targets   *source.Targets
	firstUses map[*source.File]link
}

// listUsers returns the first use of root in each file. A file is used through any of its top-level definitions.
func (g *graph) listUsers(root *source.Definition, limit int) (users []string) {
	targets := g.findVariants(root)
	if root.Kind == source.KindModule {
		targets = lists.Filter(root.File.Definitions, func(definition *source.Definition) bool {
			return definition.IsTarget() && definition.Owner == "" && definition.Name != "_"
		})
	}
	search := userSearch{g, root, &source.Targets{ByName: map[string][]*source.Definition{}}, map[*source.File]link{}}
	for _, target := range targets {
		search.targets.ByName[target.Name] = append(search.targets.ByName[target.Name], target)
	}
	for _, found := range g.findCallers(targets, searchFactor*limit) {
		search.addUse(found)
	}
	search.findReferences()
	for _, use := range slices.SortedFunc(maps.Values(search.firstUses), compareCallSites) {
		user := fmt.Sprintf("%s:%d", use.caller.File.Path, use.line)
		if use.confidence == approximateLink {
			user += " (approximate)"
		}
		users = append(users, user)
	}
	if len(users) > limit {
		g.files.Notes.Addf("Only the first %d users are listed.", limit)
	}
	return lists.Take(users, limit)
}

func (u *userSearch) addUse(use link) {
	file := use.caller.File
	if use.line == 0 || file == u.root.File && u.root.Kind == source.KindModule {
		return
	}
	if previous, found := u.firstUses[file]; !found || cmp.Or(cmp.Compare(use.confidence, previous.confidence), use.line-previous.line) < 0 {
		u.firstUses[file] = use
	}
}

// findReferences adds the uses that are not calls.
func (u *userSearch) findReferences() {
	declaring := u.root.File
	filter, moduleName := u.newCallerFilter(u.targets.ByName), source.HashName(declaring.GetModuleName())
	candidates := lists.Filter(u.files.Files, func(file *source.File) bool {
		return filter.acceptsLocation(file) || file.Format == declaring.Format && file.Format != source.FormatGo
	})
	for _, file := range u.files.LoadAndReport(candidates, func(file *source.File) bool {
		mayImport := u.root.Kind == source.KindModule && file.Format == source.FormatParsed && file.Language.Family == declaring.Language.Family && file.MayMention(moduleName)
		return mayImport || filter.acceptsWords(file)
	}) {
		switch {
		case file.Format == source.FormatParsed:
			u.findParsedReferences(file)
		case file.Format == source.FormatGo && !u.root.IsMethod():
			u.addUse(link{caller: file.Root, line: u.goResolver.FindFirstUse(file, declaring, u.targets)})
		}
	}
}

func (u *userSearch) findParsedReferences(file *source.File) {
	isTarget := func(definition *source.Definition) bool {
		return slices.Contains(u.targets.ByName[definition.Name], definition)
	}
	for _, binding := range file.Bindings {
		if binding.Import != nil && (slices.ContainsFunc(u.resolver.ResolveBinding(binding), isTarget) ||
			u.root.Kind == source.KindModule && slices.Contains(u.resolver.ListImportedFiles(binding), u.root.File)) {
			u.addUse(link{caller: file.Root, line: binding.Line})
		}
	}
	for _, call := range file.Calls {
		// Each prefix of a qualified name is a use too, as Text is in Text.trim().
		for name := source.JoinNames(call.Receiver, call.Name); name != ""; name = call.Receiver {
			call.Receiver, call.Name = source.SplitName(name)
			if call.IsUse = true; u.targets.ByName[call.Name] != nil && slices.ContainsFunc(u.resolver.ResolveReference(call), isTarget) {
				u.addUse(link{caller: file.Root, line: int(call.Line)})
			}
		}
	}
}

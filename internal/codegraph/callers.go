package codegraph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/infer"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// implicitCalleeNames lists the names that call a constructor or an overridden method without naming it.
const implicitCalleeNames = "super parent this self Self static cls __class__ new"

// A callerSearch finds the calls of some definitions. It resolves only the calls
// that have a target's name, then those that have an alias of it, and so on.
type callerSearch struct {
	*graph
	targets       *source.Targets
	targetIDs     map[source.NodeID]bool
	removed       map[string][]*source.Definition // the targets of KindRemoved, by name
	searchedNames map[nameKey]bool
	nextNames     map[string][]*source.Definition // the aliases for the next round, with the definitions that declare them
	hasOperator   bool                            // a target is called through an instance, which can have any name
	maxFanOut     int                             // the maximum number of indirect or approximate links of one call

	isNew       func(link) bool
	links       []link
	directCount int
}

// nameKey includes the file only for a default export, whose name is the same in every module.
type nameKey struct {
	name string
	file *source.File
}

// findCallers returns the links to targets, from the nearest directories first.
// It stops soon after it has more than limit direct links.
func (g *graph) findCallers(targets []*source.Definition, limit int) []link {
	return g.newCallerSearch(targets, maxApproximateCount).findLinks(limit)
}

func (g *graph) newCallerSearch(targets []*source.Definition, maxFanOut int) *callerSearch {
	search := &callerSearch{
		graph: g, targets: &source.Targets{ByName: map[string][]*source.Definition{}}, targetIDs: map[source.NodeID]bool{},
		removed: map[string][]*source.Definition{}, searchedNames: map[nameKey]bool{}, nextNames: map[string][]*source.Definition{},
		maxFanOut: maxFanOut, isNew: lists.NewDuplicateFilter[link](),
	}
	for _, target := range lists.Distinct(targets) {
		names := []string{target.Name}
		if target.Kind == source.KindRemoved {
			search.removed[target.Name] = append(search.removed[target.Name], target)
		} else {
			search.targetIDs[target.GetID()] = true
			search.targets.ByName[target.Name] = append(search.targets.ByName[target.Name], target)
		}
		if isOperator := g.resolver.IsCallOperator(target); isOperator || target.IsConstructor() {
			names, search.hasOperator = append(names, target.Parent.Name), search.hasOperator || isOperator
		}
		for _, name := range names {
			search.nextNames[name] = append(search.nextNames[name], target)
		}
	}
	return search
}

func (c *callerSearch) findLinks(limit int) []link {
	isNear := map[string]bool{}
	for name, definitions := range c.nextNames {
		c.searchedNames[nameKey{name: name}] = true
		for _, definition := range definitions {
			isNear[definition.File.Directory] = true
		}
	}
	files := slices.Concat(
		lists.Filter(c.files.Files, func(file *source.File) bool { return isNear[file.Directory] }),
		lists.Filter(c.files.Files, func(file *source.File) bool { return !isNear[file.Directory] }))
	for len(c.nextNames) > 0 {
		names := c.nextNames
		c.nextNames = map[string][]*source.Definition{}
		filter := c.newCallerFilter(names)
		for batch := range slices.Chunk(lists.Filter(files, filter.acceptsLocation), batchSize) {
			c.searchFiles(c.files.LoadAndReport(batch, filter.acceptsWords), names)
			if c.directCount > limit || c.files.IsCancelled() {
				return c.links
			}
		}
	}
	return c.links
}

func (c *callerSearch) searchFiles(files []*source.File, names map[string][]*source.Definition) {
	var goCallers []*source.Definition
	for _, file := range files {
		if file.Format != source.FormatGo {
			c.searchFile(file, names)
			continue
		}
		goCallers = append(goCallers, lists.Filter(file.Definitions, func(definition *source.Definition) bool {
			for name := range strings.FieldsSeq(definition.Value) {
				if names[name] != nil {
					return true
				}
			}
			return false
		})...)
	}
	c.goResolver.ResolveCalls(goCallers, func(resolution *source.Resolution) {
		if names[resolution.Name] != nil {
			c.addLinks(resolution)
		}
	})
}

func (c *callerSearch) searchFile(file *source.File, names map[string][]*source.Definition) {
	localAliases := map[string]bool{}
	isSearched := func(name string) bool { return names[name] != nil || localAliases[name] }
	isParsed := file.Format == source.FormatParsed
	if isParsed {
		c.findBindingAliases(file, isSearched, localAliases)
		c.findTypeAliases(file, isSearched)
	}
	for index := range file.Calls {
		call := &file.Calls[index]
		isMatch := isSearched(call.Name)
		if !isMatch && isParsed && !call.IsUse {
			isMatch = c.hasOperator || source.ContainsWord(implicitCalleeNames, call.Name) || file.Language.GlobalNames && containsName(call.Arguments, isSearched)
		}
		if !isMatch || c.files.IsCancelled() {
			continue
		}
		if caller := call.GetCaller(); caller.Modifiers.Has(source.Macro) {
			c.addAlias(caller)
		}
		c.resolveCall(call, c.targets, c.addLinks)
	}
}

// containsName reports whether isSearched accepts a word of arguments, which a macro may call.
func containsName(arguments string, isSearched func(string) bool) bool {
	for start, end := range source.IterateWords(arguments) {
		if isSearched(arguments[start:end]) {
			return true
		}
	}
	return false
}

// addAlias schedules a search for the name of declaration.
func (c *callerSearch) addAlias(declaration *source.Definition) {
	key := nameKey{name: declaration.Name}
	if declaration.Name == infer.DefaultExport {
		key.file = declaration.File
	}
	if !c.searchedNames[key] {
		c.searchedNames[key] = true
		c.nextNames[declaration.Name] = append(c.nextNames[declaration.Name], declaration)
	}
}

// findBindingAliases finds the other names that file gives to a target by an import or an assignment.
func (c *callerSearch) findBindingAliases(file *source.File, isSearched func(string) bool, localAliases map[string]bool) {
	for _, binding := range file.Bindings {
		_, original := source.SplitName(binding.Value)
		if binding.Import != nil && original == "" {
			original = cmp.Or(binding.Import.Member, infer.DefaultExport)
		}
		if binding.Name == original && original != infer.DefaultExport || binding.Name == "*" || binding.Import != nil && strings.HasPrefix(binding.Name, "$") || !isSearched(original) ||
			!slices.ContainsFunc(c.resolver.ResolveBinding(binding), c.isTarget) {
			continue
		}
		if scope := binding.Parent.SkipBlocks(); scope.Kind == source.KindFunction && !binding.Modifiers.Has(source.Field|source.Global) {
			localAliases[binding.Name] = true
		} else {
			c.addAlias(binding)
		}
	}
}

// findTypeAliases finds the type aliases of a target in file, and the subclasses that inherit it as their constructor.
func (c *callerSearch) findTypeAliases(file *source.File, isSearched func(string) bool) {
	for _, definition := range file.Definitions {
		if definition.Kind != source.KindType {
			continue
		}
		isDerived := slices.ContainsFunc(definition.Members, func(member *source.Definition) bool {
			return member.Kind == source.KindBase && containsName(member.Type, isSearched)
		})
		if isDerived && slices.ContainsFunc(c.resolver.ListInheritedConstructors(definition), c.isTarget) ||
			definition.Modifiers.Has(source.Alias) && containsName(definition.Type, isSearched) && slices.ContainsFunc(c.resolver.ResolveBinding(definition), c.isTarget) {
			c.addAlias(definition)
		}
	}
}

// isTarget also accepts a subclass that inherits a target as its constructor.
func (c *callerSearch) isTarget(definition *source.Definition) bool {
	return c.hasTargetID(definition) ||
		definition.Kind == source.KindType && slices.ContainsFunc(c.resolver.ListInheritedConstructors(definition), c.hasTargetID)
}

func (c *callerSearch) hasTargetID(definition *source.Definition) bool {
	c.files.CountWork()
	return c.targetIDs[definition.GetID()]
}

// addLinks records a call that runs a target, or that ran one which a diff removed.
func (c *callerSearch) addLinks(resolution *source.Resolution) {
	links, _ := listCandidateLinks(resolution, c.targets, c.maxFanOut, c.hasTargetID)
	for _, callee := range lists.Filter(resolution.Callees, c.hasTargetID) {
		links = append(links, newStaticLink(resolution, callee))
	}
	if len(links) == 0 && len(resolution.Callees) == 0 {
		removed := c.removed[resolution.Name]
		if index := slices.IndexFunc(removed, func(definition *source.Definition) bool { return mayHaveCalled(resolution, definition) }); index >= 0 {
			links = []link{{caller: resolution.Caller, callee: removed[index], line: resolution.Line, confidence: approximateLink}}
		}
	}
	for _, found := range lists.Filter(links, c.isNew) {
		c.links = append(c.links, found)
		if found.confidence == directLink {
			c.directCount++
		}
	}
}

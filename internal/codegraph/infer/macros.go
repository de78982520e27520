package infer

import (
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// maxExpansionCount limits the macros that are expanded for one call.
const maxExpansionCount = 1000

func isMacro(definition *source.Definition) bool { return definition.Modifiers.Has(source.Macro) }

func isNotMacro(definition *source.Definition) bool { return !isMacro(definition) }

// macroExpansion resolves the calls in the bodies of macros at the site where the outermost one is used.
type macroExpansion struct {
	resolver *Resolver
	site     *source.Call
	targets  *source.Targets
	visit    func(*source.Resolution)
	isNew    func(expansionKey) bool
	count    int
}

type expansionKey struct {
	macro         *source.Definition
	arguments     string
	isConditional bool
}

// expandMacros expands each macro in callees with the arguments of invocation. A call is approximate
// if isConditional is set, or if it depends on which definition of a macro the preprocessor selects.
func (m *macroExpansion) expandMacros(callees []*source.Definition, invocation *source.Call, isConditional bool) {
	macros := lists.Filter(callees, isMacro)
	for _, macro := range macros {
		if !m.isNew(expansionKey{macro, invocation.Arguments, isConditional}) {
			continue
		}
		if m.count++; m.count > maxExpansionCount {
			m.resolver.files.Notes.Addf("Only the first %d macros that %s expands were followed.", maxExpansionCount, m.site.Name)
			return
		}
		for _, call := range macro.ListCalls() {
			expanded := m.substituteArguments(macro, call, invocation)
			if expanded.Name == "?" {
				continue
			}
			resolution := m.resolver.resolveCall(expanded, m.targets)
			delete(m.resolver.calls.callees.results, expanded)
			resolution.Macro, resolution.Optional = m.site.Name, true
			if resolution.Approximate && call.Receiver != "" {
				continue
			}
			nested, isConditional := resolution.Callees, isConditional || !isCalledByAll(macros, call.Name)
			if resolution.Callees = addBuildVariants(source.DeduplicateNodes(nested)); isConditional && len(nested) > 0 {
				setApproximate(resolution, resolution.Callees)
				resolution.Callees = nil
			}
			m.visit(resolution)
			m.expandMacros(nested, expanded, isConditional)
		}
	}
}

func isCalledByAll(macros []*source.Definition, name string) bool {
	return len(macros) == 1 || !slices.ContainsFunc(macros, func(macro *source.Definition) bool {
		return !slices.ContainsFunc(macro.ListCalls(), func(call *source.Call) bool { return call.Name == name })
	})
}

// substituteArguments returns call, which is in the body of macro, as it is expanded at the site.
func (m *macroExpansion) substituteArguments(macro *source.Definition, call, invocation *source.Call) *source.Call {
	parameters := macro.ListMembers(source.KindParameter)
	arguments, _ := m.resolver.calls.listArguments(invocation)
	substituteName := func(name string) string {
		index := slices.IndexFunc(parameters, func(parameter *source.Definition) bool { return parameter.Name == name })
		switch {
		case index < 0:
			return name
		case index < len(arguments) && arguments[index].operator == operatorName:
			return arguments[index].name
		}
		return "?"
	}
	expanded := *m.site
	expanded.Name, expanded.Receiver, expanded.TypeArguments = call.Name, call.Receiver, ""
	expanded.IsUse, expanded.Modifiers = call.IsUse, call.Modifiers
	if head, remainder, _ := strings.Cut(call.Receiver, "."); call.Receiver == "" {
		expanded.Name = substituteName(call.Name)
	} else {
		expanded.Receiver = source.JoinNames(substituteName(head), remainder)
	}
	if callArguments, _ := m.resolver.calls.listArguments(call); call.Arguments != "" {
		names := make([]string, len(callArguments))
		for index, argument := range callArguments {
			if names[index] = "?"; argument.operator == operatorName {
				names[index] = substituteName(argument.name)
			}
		}
		expanded.Arguments = "(" + strings.Join(names, ",") + ")"
	} else { // an object-like macro that names a function receives the arguments of its invocation
		expanded.Arguments = invocation.Arguments
	}
	return &expanded
}

// findMacro resolves a C macro without parameters, or a Rust macro, whose name is not scoped by modules.
func (c *callEvaluator) findMacro(call *source.Call) lookupResult {
	file := call.Scope.File
	if c.getDialect(file).hasIncludes {
		return newResult(newOverloads(lists.Filter(c.namespaces.findVisible(file, "", call.Name, lookupCallable).listOverloads(), func(macro value) bool {
			return macro.kind == functionValue && isMacro(macro.definition) && len(macro.definition.Members) == 0 &&
				slices.ContainsFunc(macro.definition.ListCalls(), func(call *source.Call) bool { return call.Arguments != "" })
		})).dropIfEmpty())
	}
	macros := lists.Filter(file.ByName[call.Name], isMacro)
	if len(macros) == 0 && !c.getDialect(file).prelude.isStandardMacro(call.Name) {
		macros = lists.Take(sortByDistance(file, lists.Filter(c.files.FindCandidates(file.Language.Family, call.Name, nil), isMacro)), 1)
	}
	macros = lists.FilterOrAll(macros, func(macro *source.Definition) bool {
		return macro.Parent.Start <= int(call.Start) && int(call.Start) < macro.Parent.End
	})
	if len(macros) == 0 {
		return newResult(value{kind: externalValue})
	}
	return newResult(newOverloads(lists.Map(macros, newFunction)))
}

func (p *prelude) isStandardMacro(name string) bool {
	return slices.Contains(p.operators["macros"], name)
}

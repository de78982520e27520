package infer

import (
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// candidateIndex finds overrides and matches by name. It groups the methods of
// each name once, so that the cost of a call does not depend on their number.
type candidateIndex struct {
	*engine
	methods        memo[candidateKey, []*source.Definition]
	generated      memo[candidateKey, []*source.Definition]
	byAncestor     memo[candidateKey, map[*source.Definition][]*source.Definition]
	byOwnerName    memo[candidateKey, map[string][]*source.Definition]
	mentionedNames memo[*source.File, []string]
	mentioned      memo[mentionKey, []*source.Definition]
}

// candidateKey contains all that the candidates of a call depend on, apart from its receiver.
type candidateKey struct {
	family, name  string
	argumentCount int // -1 if it is unknown
	isUse         bool
	targets       *source.Targets
}

type mentionKey struct {
	file *source.File
	candidateKey
}

func (c *candidateIndex) newKey(call *source.Call, targets *source.Targets) candidateKey {
	key := candidateKey{family: call.Scope.File.Language.Family, name: call.Name, argumentCount: -1, isUse: call.IsUse, targets: targets}
	// JavaScript and PHP accept any number of arguments.
	if arguments, isKnown := c.calls.listArguments(call); isKnown && !source.ContainsWord("JavaScript PHP Ruby", key.family) {
		key.argumentCount = len(arguments)
	}
	return key
}

// listMethods returns the methods that a call with key can run.
func (c *candidateIndex) listMethods(key candidateKey) []*source.Definition {
	return c.methods.getOrCompute(c.engine, key, func() []*source.Definition {
		return source.DeduplicateNodes(lists.Filter(c.files.FindCandidates(key.family, key.name, key.targets), func(method *source.Definition) bool {
			c.files.CountWork()
			if isMacro(method.Parent) {
				return !key.isUse
			}
			if !method.IsMethod() || method.IsConstructor() && method.Name != "__init__" {
				return false
			}
			if isProperty := c.values.isProperty(newFunction(method)); key.isUse || isProperty {
				return isProperty
			}
			if c.getDialect(method.File).hasCrates && !slices.ContainsFunc(method.Members, isReceiver) {
				return false
			}
			return key.argumentCount < 0 || acceptsArgumentCount(method, key.argumentCount, true)
		}))
	})
}

// findOverrides returns the methods that have the name of call in the subtypes of bases.
func (c *candidateIndex) findOverrides(bases []*source.Definition, call *source.Call, targets *source.Targets) []*source.Definition {
	key := c.newKey(call, targets)
	index := c.byAncestor.getOrCompute(c.engine, key, func() map[*source.Definition][]*source.Definition {
		index := map[*source.Definition][]*source.Definition{}
		for _, method := range c.listMethods(key) {
			if method.Modifiers.Has(source.Private) && method.File.Language.Family == "Java" {
				continue
			}
			for _, ancestor := range c.hierarchy.listAncestors(method.Parent) {
				// An out-of-line method is a member of its class, and not an override of it.
				if method.Parent.Kind != source.KindExtension || ancestor != c.hierarchy.getSelfInstance(method.Parent).definition {
					index[ancestor] = append(index[ancestor], method)
				}
			}
		}
		return index
	})
	overrides := index[bases[0]]
	for _, base := range bases[1:] {
		overrides = source.DeduplicateNodes(slices.Concat(overrides, index[base]))
	}
	return overrides
}

// findGeneratedFunctions returns the functions with the name of call that are in the bodies of macros.
func (c *candidateIndex) findGeneratedFunctions(call *source.Call, targets *source.Targets) []*source.Definition {
	key := candidateKey{family: call.Scope.File.Language.Family, name: call.Name, targets: targets}
	return c.generated.getOrCompute(c.engine, key, func() []*source.Definition {
		return lists.Filter(c.files.FindCandidates(key.family, key.name, targets), func(function *source.Definition) bool { return isMacro(function.Parent) })
	})
}

// findMethodsByName returns the methods that call may run if its receiver's type is unknown.
func (c *candidateIndex) findMethodsByName(call *source.Call, targets *source.Targets) []*source.Definition {
	key, file := c.newKey(call, targets), call.Scope.File
	arguments, _ := c.calls.listArguments(call)
	hasKeyword := slices.ContainsFunc(arguments, func(argument *expression) bool { return argument.operator == "keyword" })
	if !c.getDialect(file).prelude.methodNames[call.Name] || hasKeyword {
		return c.listMethods(key)
	}
	// The receiver of a method such as push is most likely built in, unless the file mentions another type that has it.
	return c.mentioned.getOrCompute(c.engine, mentionKey{file, key}, func() (methods []*source.Definition) {
		index := c.byOwnerName.getOrCompute(c.engine, key, func() map[string][]*source.Definition {
			index := map[string][]*source.Definition{}
			for _, method := range c.listMethods(key) {
				index[method.Parent.Name] = append(index[method.Parent.Name], method)
			}
			return index
		})
		for _, name := range c.listMentionedNames(file) {
			c.files.CountWork()
			methods = append(methods, lists.Take(index[name], maxOverloadCount)...)
		}
		return methods
	})
}

// listMentionedNames returns the names that file defines, imports or uses without a receiver.
func (c *candidateIndex) listMentionedNames(file *source.File) []string {
	return c.mentionedNames.getOrCompute(c.engine, file, func() (names []string) {
		for _, member := range file.Root.Members {
			names = append(names, member.Name)
		}
		for index := range file.Calls {
			if call := &file.Calls[index]; call.Receiver == "" {
				names = append(names, call.Name)
			}
		}
		return lists.Filter(lists.Distinct(names), func(name string) bool { return name != "" })
	})
}

func isReceiver(member *source.Definition) bool { return member.Modifiers.Has(source.Receiver) }

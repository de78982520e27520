package infer

import (
	"math"
	"path"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// DefaultExport is the member that JavaScript's "import x from" binds.
const DefaultExport = "default"

// moduleResolver evaluates imports and finds the members of modules.
type moduleResolver struct {
	*engine
	importResults memo[memberKey, lookupResult]
	exports       memo[memberKey, lookupResult]
	wildcards     memo[memberKey, lookupResult]
}

// evaluateImports returns the union of imports, which bind one name, as in the branches of an if statement.
func (m *moduleResolver) evaluateImports(imports []*source.Definition, mode lookupMode) (result lookupResult) {
	var internal []value
	for _, imported := range imports {
		next := m.evaluateImport(imported, mode)
		if next.isFound && !result.isKnown() {
			result = next
		}
		if next.isKnown() && (!next.isExternal() || next.kind == namespaceValue && len(imports) == 1) {
			internal = append(internal, next.value)
		}
	}
	if len(internal) > 0 {
		result.value = newUnion(internal...)
	}
	return result
}

// evaluateImport is not found while it is being evaluated, so that "use log::log" does not refer to itself.
func (m *moduleResolver) evaluateImport(imported *source.Definition, mode lookupMode) lookupResult {
	return m.importResults.getOrCompute(m.engine, memberKey{imported, "", mode}, func() lookupResult {
		if imported.Value != "" {
			target := m.parseExpression(imported.Value)
			if target.operator == operatorName && imported.Modifiers.Has(source.Export) {
				return newResult(m.values.evaluate(site{scope: imported.Parent, offset: math.MaxInt}, target, mode))
			}
			if target.operator != operatorMember {
				return newResult(m.values.evaluate(getSite(imported), target, lookupType))
			}
			return m.members.findMember(m.values.evaluateScope(getSite(imported), target.operands[0]), target.name, mode)
		}
		module := m.findModule(imported.File, m.getImportPath(imported))
		if imported.Import.Member == "" {
			if mode != lookupType && !module.isExternal() || module.definition != nil {
				return newResult(module)
			}
			return lookupResult{module, !m.getDialect(imported.File).hasCrates}
		}
		if module.definition == imported.File.Root && imported.Name == imported.Import.Member { // "from . import sibling" in __init__.py
			if submodule := m.findModule(imported.File, module.name+"/"+imported.Name); submodule.definition != nil {
				return newResult(submodule)
			}
		}
		result := m.members.findMember(module, imported.Import.Member, mode)
		if !result.isFound && imported.Import.Member == DefaultExport {
			return newResult(module)
		}
		return newResult(result.value)
	})
}

// getImportPath prefixes Rust's "mod name;" with the inline modules that enclose it.
func (m *moduleResolver) getImportPath(imported *source.Definition) string {
	if m.getDialect(imported.File).hasCrates && imported.Parent.Kind == source.KindScope {
		return path.Join(strings.ReplaceAll(imported.Parent.GetQualifiedName(), ".", "/"), imported.Import.Module)
	}
	return imported.Import.Module
}

// findModule evaluates importPath in importer.
func (m *moduleResolver) findModule(importer *source.File, importPath string) value {
	module := value{kind: moduleValue, definition: m.loadRoot(m.imports.FindFile(importer, importPath)), name: importPath, file: importer}
	if module.definition == nil && !strings.HasPrefix(importPath, ".") {
		module.kind = namespaceValue
	}
	return module
}

// findModuleMember looks for name in a module: among its definitions, then its submodules, then the members of its default export.
func (m *moduleResolver) findModuleMember(module value, name string, mode lookupMode) lookupResult {
	scope := module.definition
	if scope != nil {
		if m.getDialect(scope.File).hasCrates && name == "super" {
			return newResult(m.findParentModule(scope))
		}
		if result := m.findExport(scope, name, mode); result.isFound {
			return result
		}
	}
	if module.name != "" && (scope == nil || scope.File.IsIndex()) && !m.getDialect(module.file).hasCrates {
		if submodule := m.findModule(module.file, module.name+"/"+name); submodule.definition != nil || scope == nil {
			return lookupResult{submodule, submodule.definition != nil}
		}
	}
	if exported := m.findDefaultExport(module); exported.isKnown() && name != DefaultExport && exported.definition != scope && m.depth < maxEvaluationDepth {
		m.depth++ // modules may export each other
		defer func() { m.depth-- }()
		return m.members.findMember(exported, name, mode)
	}
	return lookupResult{}
}

func (m *moduleResolver) findExport(scope *source.Definition, name string, mode lookupMode) lookupResult {
	return m.exports.getOrCompute(m.engine, memberKey{scope, name, mode}, func() lookupResult {
		if exports := lists.Filter(scope.FindMembers(name), func(member *source.Definition) bool { return member.Modifiers.Has(source.Export) }); len(exports) > 0 {
			return m.evaluateImports(exports, mode)
		}
		return m.names.findInScope(scope, name, mode, math.MaxInt)
	})
}

// findDefaultExport returns what a module means when it is used as a type or a
// function: its default export, or else the definition that has its name.
func (m *moduleResolver) findDefaultExport(module value) value {
	if module.kind != moduleValue || module.definition == nil || !m.getDialect(module.definition.File).hasDefaultExports {
		return value{}
	}
	if result := m.findExport(module.definition, DefaultExport, lookupValue); result.isFound {
		return result.value
	}
	named := lists.Filter(module.definition.FindMembers(module.definition.File.GetModuleName()), func(member *source.Definition) bool { return member.Kind <= source.KindType })
	return m.names.selectMember(named, lookupValue, math.MaxInt).value
}

// findInWildcards looks for name in the modules whose members scope imports.
func (m *moduleResolver) findInWildcards(scope *source.Definition, name string, mode lookupMode) lookupResult {
	if len(scope.Members) == 0 {
		return lookupResult{}
	}
	wildcards := scope.FindMembers("*")
	if len(wildcards) == 0 {
		return lookupResult{}
	}
	return m.wildcards.getOrCompute(m.engine, memberKey{scope, name, mode}, func() lookupResult {
		rules := m.getDialect(scope.File)
		for _, imported := range wildcards {
			if imported.Kind != source.KindImport || imported.Value == "" && rules.hasIncludes || name == DefaultExport {
				continue
			}
			var result lookupResult
			switch module := m.evaluateImport(imported, lookupType).value; {
			case module.kind == namespaceValue:
				result = m.namespaces.findInNamespace(scope.File, module.name, name, mode)
			case module.kind == moduleValue && module.definition != nil && !scope.File.Language.ImplicitSelf && rules.isDynamic:
				result = m.findExport(module.definition, name, mode) // a wildcard import loads no submodule
			case module.kind == moduleValue:
				result = m.findModuleMember(module, name, mode)
			case module.isObject():
				result = m.members.findDeclaredMember(module, name, mode)
			}
			if result.isFound {
				return result
			}
		}
		return lookupResult{}
	})
}

// findEnclosingModule returns the innermost inline module or file that contains scope.
func findEnclosingModule(scope *source.Definition) *source.Definition {
	for scope.Kind != source.KindScope && scope.Kind != source.KindModule {
		scope = scope.Parent
	}
	return scope
}

// findParentModule evaluates Rust's "super" in module.
func (m *moduleResolver) findParentModule(module *source.Definition) value {
	if module.Parent != nil {
		return value{kind: moduleValue, definition: findEnclosingModule(module.Parent)}
	}
	if parent := m.loadRoot(m.imports.FindParentModule(module.File)); parent != nil {
		return value{kind: moduleValue, definition: parent}
	}
	return value{}
}

// findCrateRoot evaluates Rust's "crate" in file.
func (m *moduleResolver) findCrateRoot(file *source.File) value {
	for parent := m.imports.FindParentModule(file); parent != nil; parent = m.imports.FindParentModule(file) {
		file = parent
	}
	return value{kind: moduleValue, definition: m.loadRoot(file)}
}

// findImplicitModule resolves the names of modules that need no import.
func (m *moduleResolver) findImplicitModule(scope *source.Definition, name string, mode lookupMode) lookupResult {
	file := scope.File
	switch rules := m.getDialect(file); {
	case isBuiltin(scope):
	case file.Language.Family == "JavaScript" && name == "exports":
		return newResult(value{kind: moduleValue, definition: file.Root})
	case file.Language.Family == "JavaScript" && name == "module":
		return newResult(value{kind: namespaceValue, name: name, file: file, isTopLevel: true})
	case rules.hasCrates && mode == lookupType:
		if root := m.loadRoot(m.imports.FindCrate(name)); root != nil {
			return newResult(value{kind: moduleValue, definition: root})
		}
		// In the 2015 edition, a path in a use declaration starts at the crate root.
		if root := m.findCrateRoot(file).definition; root != nil && root != file.Root {
			if result := m.findExport(root, name, mode); result.kind == moduleValue {
				return result
			}
		}
	case file.Language.OpenTypes && !rules.hasNamespaces && !rules.hasCrates && mode != lookupCallable:
		module := m.findModule(file, name)
		return lookupResult{module, module.definition != nil}
	}
	return lookupResult{}
}

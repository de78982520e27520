package golang

import (
	"cmp"
	"go/ast"
	"go/types"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// checkedFile contains the type information for some function bodies of one file.
type checkedFile struct {
	resolver      *Resolver
	file          *source.File
	scope         *types.Scope
	info          *types.Info
	initialValues map[types.Object]ast.Expr // of local variables
}

func (c *checkedFile) resolveCalls(caller *source.Definition, parsed chunk) (resolutions []source.Resolution) {
	recordInitialValue := func(name, value ast.Expr) {
		if identifier, ok := name.(*ast.Ident); ok && c.info.Defs[identifier] != nil {
			c.initialValues[c.info.Defs[identifier]] = value
		}
	}
	for node := range ast.Preorder(parsed.File) {
		switch node := node.(type) {
		case *ast.AssignStmt:
			for index, name := range node.Lhs {
				recordInitialValue(name, node.Rhs[min(index, len(node.Rhs)-1)])
			}
		case *ast.RangeStmt:
			recordInitialValue(node.Value, node.X)
		case *ast.CallExpr:
			if receiver, name := splitCallee(node.Fun); name != nil {
				resolution := source.Resolution{Caller: caller, Name: name.Name, Line: parsed.getLine(name.Pos())}
				if c.resolveCall(&resolution, node.Fun, receiver, name) {
					resolutions = append(resolutions, resolution)
				}
			}
		}
	}
	return resolutions
}

// resolveCall completes resolution. It returns false for conversions, built-in functions
// and calls of local function values, whose bodies belong to the enclosing function.
func (c *checkedFile) resolveCall(resolution *source.Resolution, callee, receiver ast.Expr, name *ast.Ident) bool {
	object := c.info.Uses[name]
	if object == nil && receiver == nil { // go/types skips some invalid code
		object = cmp.Or(c.scope.Lookup(name.Name), types.Universe.Lookup(name.Name))
	}
	if receiver != nil {
		resolution.Qualifier = formatReceiver(receiver)
	}
	switch object := object.(type) {
	case nil:
		c.resolveUntypedCall(resolution, receiver)
		return true
	case *types.Func:
		if iface := c.getReceiverInterface(object, callee); iface != nil {
			resolver, caller := c.resolver, c.file // the closure must not retain c
			resolution.FindCandidates = func(targets *source.Targets) []*source.Definition {
				return resolver.findImplementations(caller, iface, object.Name(), targets)
			}
		}
	case *types.Var:
		if _, isIndexed := ast.Unparen(callee).(*ast.IndexExpr); isIndexed || !object.IsField() && c.resolver.findDefinition(object) == nil {
			return false
		}
		if object.IsField() && !isStub(object.Pkg()) { // the function in the field is unknown
			return true
		}
	default:
		return false
	}
	if definition := c.resolver.findDefinition(object); definition != nil {
		resolution.Callees = []*source.Definition{definition}
	}
	resolution.External = resolution.Callees == nil
	return true
}

// getReceiverInterface returns the interface through which callee calls method, or nil for a static call.
func (c *checkedFile) getReceiverInterface(method *types.Func, callee ast.Expr) *types.Interface {
	if method.Signature().Recv() == nil {
		return nil
	}
	iface, isInterface := method.Signature().Recv().Type().Underlying().(*types.Interface)
	if selector, ok := ast.Unparen(callee).(*ast.SelectorExpr); ok && isInterface && c.info.Selections[selector] != nil {
		if embedding, ok := c.info.Selections[selector].Recv().Underlying().(*types.Interface); ok {
			return embedding
		}
	}
	return iface
}

// resolveUntypedCall handles a call that go/types could not resolve: its callee
// is outside the tree, built for another platform, or missing.
func (c *checkedFile) resolveUntypedCall(resolution *source.Resolution, receiver ast.Expr) {
	resolver, caller, name := c.resolver, c.file, resolution.Name // the closure must not retain c
	unit := caller.Go.Unit
	if receiver != nil {
		if resolution.External = c.isExternal(receiver, 0); resolution.External {
			return
		}
		object := c.getObject(receiver)
		imported, isPackage := object.(*types.PkgName)
		if !isPackage {
			owner := "?"
			if object != nil {
				owner = getTypeName(object.Type())
			}
			resolution.Approximate, resolution.FindCandidates = true, func(targets *source.Targets) []*source.Definition {
				return preferMentioned(caller, lists.Filter(resolver.findMethods(caller, name, targets), func(method *source.Definition) bool {
					return owner == "?" || method.Owner == owner
				}))
			}
			return
		}
		unit = imported.Imported().Path()
	}
	directory := unit[:max(strings.LastIndexByte(unit, ':'), 0)]
	resolution.Callees = source.DeduplicateNodes(lists.Filter(resolver.files.FindTargets(resolver.ListPackageFiles(directory), name), func(definition *source.Definition) bool {
		return definition.Kind != source.KindType && definition.GetID() == source.NodeID{Unit: unit, Name: name}
	}))
}

// preferMentioned keeps the methods whose type or package caller mentions, or all if there are none.
func preferMentioned(caller *source.File, methods []*source.Definition) []*source.Definition {
	return source.DeduplicateNodes(lists.FilterOrAll(methods, func(method *source.Definition) bool {
		return method.File.Directory == caller.Directory ||
			caller.MayMention(source.HashName(method.Owner)) || caller.MayMention(source.HashName(method.File.GetModuleName()))
	}))
}

// formatReceiver returns receiver if it is a short chain of names, and otherwise "?".
func formatReceiver(receiver ast.Expr) string {
	chain := ""
	for range 8 {
		switch node := receiver.(type) {
		case *ast.Ident:
			return source.JoinNames(node.Name, chain)
		case *ast.SelectorExpr:
			receiver, chain = node.X, source.JoinNames(node.Sel.Name, chain)
		}
	}
	return "?"
}

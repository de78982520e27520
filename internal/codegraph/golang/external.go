package golang

import (
	"go/ast"
	"go/types"
	"slices"
)

func (c *checkedFile) getObject(expression ast.Expr) types.Object {
	_, name := splitCallee(expression)
	return c.info.Uses[name]
}

// isExternal reports whether the type of expression is known to be declared outside the tree.
func (c *checkedFile) isExternal(expression ast.Expr, depth int) bool {
	depth++
	if depth > 50 {
		return false
	}
	switch expression := ast.Unparen(expression).(type) {
	case *ast.Ident:
		switch object := c.info.Uses[expression].(type) {
		case nil:
			return true // a package whose name differs from its import path
		case *types.PkgName:
			return isStub(object.Imported())
		default:
			if declaring := getPackage(object.Type()); declaring != nil {
				return isStub(declaring)
			}
			return c.isExternal(c.initialValues[object], depth)
		}
	case *ast.SelectorExpr:
		if object := c.info.Uses[expression.Sel]; object != nil {
			return isStub(object.Pkg()) || isStub(getPackage(object.Type()))
		}
		return c.isExternal(expression.X, depth)
	case *ast.CallExpr:
		// A generic function, such as slices.Clone, may return its argument.
		receiver, _ := splitCallee(expression.Fun)
		_, isFunction := c.getObject(receiver).(*types.PkgName)
		return c.isExternal(expression.Fun, depth) && (!isFunction || !slices.ContainsFunc(expression.Args, c.isInternal))
	case *ast.IndexExpr:
		return c.isExternal(expression.X, depth) && !c.isInternal(expression.Index)
	case *ast.StarExpr:
		return c.isExternal(expression.X, depth)
	case *ast.UnaryExpr:
		return c.isExternal(expression.X, depth)
	case *ast.CompositeLit:
		return c.isExternal(expression.Type, depth)
	case *ast.TypeAssertExpr:
		return c.isExternal(expression.Type, depth)
	}
	return false
}

func (c *checkedFile) isInternal(expression ast.Expr) bool {
	switch expression := expression.(type) {
	case *ast.CallExpr:
		return c.isInternal(expression.Fun) || slices.ContainsFunc(expression.Args, c.isInternal)
	case *ast.StarExpr:
		return c.isInternal(expression.X)
	}
	object := c.getObject(expression)
	return object != nil && getPackage(object.Type()) != nil && !isStub(getPackage(object.Type()))
}

// getPackage returns the package of the named type that t is, contains or returns.
func getPackage(t types.Type) *types.Package {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return t.Obj().Pkg()
	case *types.Signature:
		if t.Results().Len() > 0 {
			return getPackage(t.Results().At(0).Type())
		}
	case interface{ Elem() types.Type }:
		return getPackage(t.Elem())
	}
	return nil
}

package golang

import (
	"cmp"
	"errors"
	"go/ast"
	"go/token"
	"go/types"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
)

// ResolveCalls passes each call in definitions to visit.
func (r *Resolver) ResolveCalls(definitions []*source.Definition, visit func(*source.Resolution)) {
	var unchecked []*source.Definition
	for _, definition := range definitions {
		if _, isChecked := r.resolutions[definition]; !isChecked && definition.Value != "" {
			unchecked = append(unchecked, definition)
			r.resolutions[definition] = nil
		}
	}
	r.checkFunctions(unchecked, func(checked *checkedFile, definition *source.Definition, parsed chunk) {
		r.resolutions[definition] = checked.resolveCalls(definition, parsed)
		r.files.DerivedSize += 200 * len(r.resolutions[definition])
	})
	for _, definition := range definitions {
		for index := 0; index < len(r.resolutions[definition]) && !r.files.IsCancelled(); index++ {
			visit(&r.resolutions[definition][index])
		}
	}
}

// ResolveReferences passes each call in definitions, and each other use of a
// package-level name, to visit. The order of files is unspecified.
func (r *Resolver) ResolveReferences(definitions []*source.Definition, visit func(*source.Resolution)) {
	r.checkFunctions(definitions, func(checked *checkedFile, definition *source.Definition, parsed chunk) {
		for _, resolution := range checked.resolveCalls(definition, parsed) {
			visit(&resolution)
		}
		for node := range ast.Preorder(parsed.File) {
			if name, ok := node.(*ast.Ident); ok && checked.info.Uses[name] != nil {
				if referenced := r.findReferenced(checked.info.Uses[name]); referenced != nil {
					visit(&source.Resolution{Caller: definition, Name: name.Name, Line: parsed.getLine(name.Pos()), Referenced: []*source.Definition{referenced}})
				}
			}
		}
	})
}

// bodyVisitor receives one type-checked definition. The resolver's mutex is held during the call.
type bodyVisitor func(*checkedFile, *source.Definition, chunk)

// checkFunctions type-checks the bodies of definitions, one file on each core.
func (r *Resolver) checkFunctions(definitions []*source.Definition, visit bodyVisitor) {
	var files []*source.File
	byFile := map[*source.File][]*source.Definition{}
	for _, definition := range definitions {
		if byFile[definition.File] == nil {
			files = append(files, definition.File)
		}
		byFile[definition.File] = append(byFile[definition.File], definition)
	}
	errs := make([]error, len(files))
	r.files.RunConcurrently(len(files), func(index int) {
		errs[index] = source.RecoverPanic(func() error { return r.checkBodies(files[index], byFile[files[index]], visit) })
	})
	for index, file := range files {
		if errs[index] != nil {
			r.reportError(file, errs[index])
		}
	}
}

// checkBodies checks definitions as blank declarations in a copy of their
// package's scope, so that the package is checked once and never modified.
func (r *Resolver) checkBodies(file *source.File, definitions []*source.Definition, visit bodyVisitor) error {
	text, err := r.files.Reread(file)
	if err != nil || len(text) != file.Go.Size {
		return cmp.Or(err, errors.New("it changed during the trace"))
	}
	syntax := newImportsFile(file)
	var chunks []chunk
	positions := token.NewFileSet()
	for _, definition := range definitions {
		parsed := parseAsBlank(positions, definition, text)
		chunks = append(chunks, parsed)
		syntax.Decls = append(syntax.Decls, parsed.Decls...)
	}
	original, imports := r.loadPackageAndImports(file, syntax)
	copied := types.NewPackage(original.Path(), original.Name())
	copyScope(copied, original)
	checked := &checkedFile{resolver: r, file: file, scope: original.Scope(), initialValues: map[types.Object]ast.Expr{}, info: &types.Info{
		Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}, Selections: map[*ast.SelectorExpr]*types.Selection{},
	}}
	err = checkTypes(copied, []*ast.File{syntax}, imports, checked.info)

	r.mutex.Lock()
	defer r.mutex.Unlock()
	for index, parsed := range chunks {
		visit(checked, definitions[index], parsed)
	}
	return err
}

func (r *Resolver) loadPackageAndImports(file *source.File, syntax *ast.File) (*types.Package, importer) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.checkPackage(file, isTestFile(file)).types, r.loadImports([]*source.File{file}, []*ast.File{syntax})
}

// parseAsBlank parses definition with its name replaced by _.
func parseAsBlank(positions *token.FileSet, definition *source.Definition, text []byte) chunk {
	prefix := packageClause
	switch {
	case definition.Kind == source.KindVariable:
		prefix += "var "
	case definition.Kind == source.KindType:
		prefix += "type "
	case definition.Modifiers.Has(source.Interface):
		prefix += "func "
	}
	parsed, _ := parseChunk(positions, prefix, text, definition.Start, definition.End, definition.Line) // ParseFile has reported any syntax error
	for _, declaration := range parsed.Decls {
		switch declaration := declaration.(type) {
		case *ast.FuncDecl:
			declaration.Name.Name = "_"
		case *ast.GenDecl:
			for _, spec := range declaration.Specs {
				clearSpecNames(spec)
			}
		}
	}
	ast.Inspect(parsed.File, func(node ast.Node) bool {
		if assertion, ok := node.(*ast.TypeAssertExpr); ok {
			assertion.X = convertToAny(assertion.X)
		}
		return true
	})
	return parsed
}

func clearSpecNames(spec ast.Spec) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		spec.Name.Name = "_"
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			name.Name = "_"
		}
	}
}

// convertToAny returns []interface{}{operand}[0]. That has a type even if operand is
// from outside the tree, so go/types accepts a type assertion on it.
func convertToAny(operand ast.Expr) ast.Expr {
	start, end := operand.Pos(), operand.End()
	anyType := &ast.InterfaceType{Interface: start, Methods: &ast.FieldList{Opening: start, Closing: start}}
	list := &ast.CompositeLit{Type: &ast.ArrayType{Lbrack: start, Elt: anyType}, Lbrace: start, Elts: []ast.Expr{operand}, Rbrace: end}
	return &ast.IndexExpr{X: list, Lbrack: end, Index: &ast.BasicLit{ValuePos: end, Kind: token.INT, Value: "0"}, Rbrack: end}
}

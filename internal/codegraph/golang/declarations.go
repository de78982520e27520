package golang

import (
	"bytes"
	"go/ast"
	"go/token"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
)

// stripBodies copies the declarations of parsed without the function bodies and literal
// elements, which do not affect their types. The text is much smaller than a syntax tree.
func stripBodies(parsed chunk, text []byte) []byte {
	var stripped []byte
	for _, declaration := range parsed.Decls {
		if general, ok := declaration.(*ast.GenDecl); ok && general.Tok == token.IMPORT {
			continue
		}
		offset := parsed.getOffset(declaration.Pos())
		skipRange := func(opening, closing token.Pos) {
			if start := parsed.getOffset(opening + 1); start >= offset && closing > opening {
				stripped = append(stripped, text[offset:start]...)
				offset = parsed.getOffset(closing)
			}
		}
		ast.Inspect(declaration, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.BlockStmt:
				skipRange(node.Lbrace, node.Rbrace)
				return false
			case *ast.CompositeLit:
				skipRange(node.Lbrace, node.Rbrace)
				return false
			}
			return true
		})
		stripped = append(append(stripped, text[offset:max(offset, parsed.getOffset(declaration.End()))]...), '\n')
	}
	return bytes.Clone(stripped)
}

// newImportsFile returns a syntax tree that contains only the imports of file.
func newImportsFile(file *source.File) *ast.File {
	imports := &ast.GenDecl{Tok: token.IMPORT, Rparen: 1} // an empty list needs an end position
	for _, imported := range file.Go.Imports {
		imports.Specs = append(imports.Specs, imported.Spec)
	}
	return &ast.File{Name: ast.NewIdent(file.Package), Decls: []ast.Decl{imports}}
}

func parseDeclarations(file *source.File) *ast.File {
	syntax, blank := newImportsFile(file), ast.NewIdent("_")
	for _, text := range file.Go.Declarations {
		parsed, _ := parseChunk(token.NewFileSet(), packageClause, text, 0, len(text), 1) // ParseFile has reported any syntax error
		syntax.Decls = append(syntax.Decls, parsed.Decls...)
	}
	// With blank parameters, go/types allocates no name table for each function.
	for _, declaration := range syntax.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			for _, fields := range []*ast.FieldList{function.Recv, function.Type.Params, function.Type.Results} {
				for index := 0; fields != nil && index < len(fields.List); index++ {
					fields.List[index].Names = slices.Repeat([]*ast.Ident{blank}, len(fields.List[index].Names))
				}
			}
		}
	}
	return syntax
}

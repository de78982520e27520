package golang

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"path"
	"strconv"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

const packageClause = "package p;"

// chunk is a parsed range of a file.
type chunk struct {
	*ast.File
	tokens                 *token.File
	byteOffset, lineOffset int // added to positions within the chunk
}

func (c chunk) getLine(position token.Pos) int {
	return c.lineOffset + c.tokens.PositionFor(position, false).Line
}

func (c chunk) getOffset(position token.Pos) int { return c.byteOffset + c.tokens.Offset(position) }

// parseChunk parses prefix followed by text[start:end], which begins on startLine.
func parseChunk(positions *token.FileSet, prefix string, text []byte, start, end, startLine int) (chunk, error) {
	input := text[start:end]
	if prefix != "" {
		input = append([]byte(prefix), input...)
	}
	base := positions.Base()
	syntax, err := parser.ParseFile(positions, "", input, parser.SkipObjectResolution|parser.AllErrors)
	return chunk{syntax, positions.File(token.Pos(base)), start - len(prefix), startLine - 1}, err
}

// ParseFile sets the definitions of a Go file from text.
func ParseFile(file *source.File, text []byte) error {
	defer file.SetStartLines(text)
	details := &source.GoFile{Size: len(text), Constraint: parseConstraint(file.Location, text)}
	file.Go = details
	positions := token.NewFileSet()
	complete, err := parseChunk(positions, "", text, 0, len(text), 1)
	file.Package, details.Unit = complete.Name.Name, file.Directory+":"+complete.Name.Name
	details.IsStandalone = details.Constraint != nil && details.Constraint.String() == "ignore"
	if details.IsStandalone {
		details.Unit = file.Location
	}
	syntaxErrors, hasErrors := errors.AsType[scanner.ErrorList](err)
	if !hasErrors {
		addDeclarations(file, complete, text)
		return nil
	}
	// One missing brace would hide all later declarations, so each is parsed separately.
	start, startLine, prefix := 0, 1, ""
	flushChunk := func(end, line int) {
		parsed, _ := parseChunk(positions, prefix, text, start, end, startLine)
		addDeclarations(file, parsed, text)
		start, startLine, prefix = end, line, packageClause
	}
	offset, lineNumber := 0, 1
	for line := range bytes.Lines(text) {
		if keyword, _, _ := bytes.Cut(line, []byte(" ")); source.ContainsWord("func type var const", string(keyword)) {
			flushChunk(offset, lineNumber)
		}
		offset, lineNumber = offset+len(line), lineNumber+1
	}
	flushChunk(len(text), lineNumber)
	return fmt.Errorf("syntax error on line %d", syntaxErrors[0].Pos.Line)
}

func addDeclarations(file *source.File, parsed chunk, text []byte) {
	for _, declaration := range parsed.Decls {
		switch declaration := declaration.(type) {
		case *ast.FuncDecl:
			recordCalledNames(addDefinition(file, parsed, source.KindFunction, getReceiverName(declaration), declaration.Name, declaration), declaration)
		case *ast.GenDecl:
			for _, spec := range declaration.Specs {
				addSpec(file, parsed, declaration.Tok, spec, text)
			}
		}
	}
	stripped := stripBodies(parsed, text)
	file.Go.Declarations = append(file.Go.Declarations, stripped)
	file.AddSize(len(stripped))
}

func addSpec(file *source.File, parsed chunk, keyword token.Token, spec ast.Spec, text []byte) {
	switch spec := spec.(type) {
	case *ast.ImportSpec:
		file.Go.Imports = append(file.Go.Imports, newImport(spec, text))
	case *ast.ValueSpec:
		names := spec.Names
		if keyword == token.VAR {
			recordCalledNames(addDefinition(file, parsed, source.KindVariable, "", names[0], spec), spec)
			names = names[1:]
		}
		for _, name := range names {
			line := parsed.getLine(spec.Pos())
			file.Go.Values = append(file.Go.Values, source.GoValue{Name: name.Name, Line: int32(line), EndLine: int32(max(line, parsed.getLine(min(spec.End(), parsed.FileEnd))))})
			file.AddSize(50)
		}
	case *ast.TypeSpec:
		addDefinition(file, parsed, source.KindType, "", spec.Name, spec)
		if iface, ok := spec.Type.(*ast.InterfaceType); ok {
			for _, method := range iface.Methods.List {
				if len(method.Names) > 0 {
					addDefinition(file, parsed, source.KindFunction, spec.Name.Name, method.Names[0], method).Modifiers = source.Interface
				}
			}
		}
	}
}

func addDefinition(file *source.File, parsed chunk, kind source.Kind, owner string, name *ast.Ident, node ast.Node) *source.Definition {
	end := min(max(node.End(), node.Pos()), parsed.FileEnd)
	if function, ok := node.(*ast.FuncDecl); ok && function.Body != nil && !function.Body.Rbrace.IsValid() {
		end = parsed.FileEnd
	}
	definition := &source.Definition{
		Parent: file.Root, Kind: kind, Owner: owner, Name: name.Name,
		Line: parsed.getLine(node.Pos()), EndLine: parsed.getLine(end), Start: parsed.getOffset(node.Pos()), End: parsed.getOffset(end),
	}
	file.AddDefinition(definition)
	return definition
}

// recordCalledNames stores the names that node calls, which determine whether a query type-checks definition.
func recordCalledNames(definition *source.Definition, node ast.Node) {
	isNew := lists.NewDuplicateFilter[string]()
	var names []string
	for child := range ast.Preorder(node) {
		if call, ok := child.(*ast.CallExpr); ok {
			if _, name := splitCallee(call.Fun); name != nil && isNew(name.Name) {
				names = append(names, name.Name)
			}
		}
	}
	definition.Value = strings.Join(names, " ")
	definition.File.AddSize(len(definition.Value))
}

// splitCallee returns the receiver and name of callee, ignoring type arguments.
func splitCallee(callee ast.Expr) (receiver ast.Expr, name *ast.Ident) {
	switch callee := ast.Unparen(callee).(type) {
	case *ast.Ident:
		return nil, callee
	case *ast.SelectorExpr:
		return callee.X, callee.Sel
	case *ast.IndexExpr:
		return splitCallee(callee.X)
	case *ast.IndexListExpr:
		return splitCallee(callee.X)
	}
	return nil, nil
}

// getReceiverName returns the receiver type of a method, or "" for a function.
func getReceiverName(function *ast.FuncDecl) string {
	if function.Recv == nil || len(function.Recv.List) == 0 {
		return ""
	}
	receiver := function.Recv.List[0].Type
	if pointer, ok := ast.Unparen(receiver).(*ast.StarExpr); ok {
		receiver = pointer.X
	}
	if _, name := splitCallee(receiver); name != nil {
		return name.Name
	}
	return "?"
}

func newImport(spec *ast.ImportSpec, text []byte) source.GoImport {
	imported := source.GoImport{Spec: spec, IsRenamed: spec.Name != nil, IsNameVerified: true}
	imported.Path, _ = strconv.Unquote(spec.Path.Value) // go/types skips a malformed path too
	if imported.IsRenamed {
		imported.Name = spec.Name.Name
	} else {
		imported.Name = guessPackageName(imported.Path)
		imported.IsNameVerified = bytes.Contains(text[min(int(spec.End()), len(text)):], []byte(imported.Name+"."))
	}
	return imported
}

// guessPackageName follows the conventions of example.com/go-yaml.v3 and example.com/yaml/v3.
func guessPackageName(importPath string) string {
	name := path.Base(importPath)
	if len(name) > 1 && strings.TrimRight(name, "0123456789") == "v" {
		name = path.Base(path.Dir(importPath))
	}
	name = strings.TrimPrefix(name, "go-")
	if index := strings.IndexAny(name, ".-"); index > 0 {
		name = name[:index]
	}
	return name
}

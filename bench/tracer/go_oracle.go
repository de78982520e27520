package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"io"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

// goOracle writes the edge file of Go packages, as go/types resolves their calls.
type goOracle struct {
	output  io.Writer
	root    string
	fileSet *token.FileSet
}

// writeGoEdges writes the edge file of the packages that patterns match in directory, for linux/amd64 without cgo.
func writeGoEdges(output io.Writer, directory string, patterns []string) error {
	root, err := filepath.Abs(directory)
	if err != nil {
		return err
	}
	oracle := goOracle{output, root, token.NewFileSet()}
	loaded, err := packages.Load(&packages.Config{
		Mode: packages.LoadAllSyntax, Dir: root, Fset: oracle.fileSet,
		Env: append(os.Environ(), "GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0"),
	}, patterns...)
	if err != nil {
		return err
	}
	if packages.PrintErrors(loaded) > 0 {
		return errors.New("the packages have compiler errors")
	}
	calleeIDs := map[types.Object]position{}
	for _, pkg := range loaded {
		for name, object := range pkg.TypesInfo.Defs {
			if _, ok := object.(*types.Func); ok {
				id := oracle.getPosition(name.Pos())
				calleeIDs[object] = id
				fmt.Fprintf(output, "function\t%s\t%s\t%s\t%d\t%[4]d\n", id, name.Name, id.file, id.line)
			}
		}
	}
	for _, pkg := range loaded {
		for _, file := range pkg.Syntax {
			fmt.Fprintf(output, "compiled\t%s\t1\t%d\n", oracle.getPosition(file.Package).file, math.MaxInt32)
			for node := range ast.Preorder(file) {
				if call, ok := node.(*ast.CallExpr); ok {
					oracle.writeCall(pkg.TypesInfo, call, calleeIDs)
				}
			}
		}
	}
	return nil
}

func (o goOracle) getPosition(pos token.Pos) position {
	location := o.fileSet.PositionFor(pos, false)
	file, err := filepath.Rel(o.root, location.Filename)
	if err != nil {
		file = location.Filename
	}
	return position{filepath.ToSlash(file), location.Line}
}

func (o goOracle) writeCall(info *types.Info, call *ast.CallExpr, calleeIDs map[types.Object]position) {
	callee, ok := typeutil.Callee(info, call).(*types.Func)
	if !ok {
		return
	}
	site, firstLine := o.getPosition(call.Lparen), o.getPosition(call.Pos()).line
	if id, ok := calleeIDs[callee.Origin()]; ok {
		fmt.Fprintf(o.output, "call\t%s\t%s\t%d\t%d\t%[3]d\n", id, site.file, site.line, firstLine)
	}
	if typeutil.StaticCallee(info, call) == nil { // Interfaces are structural, so any method of this name may be the callee.
		fmt.Fprintf(o.output, "unresolved\t%s\t%s\t%d\t%d\n", callee.Name(), site.file, firstLine, site.line)
	}
}

package golang

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// stubPrefix starts the path of a stub, which replaces a package that is outside the tree or unused.
const stubPrefix = "external:"

func isStub(stub *types.Package) bool {
	return stub != nil && strings.HasPrefix(stub.Path(), stubPrefix)
}

// standardInterfaces declares, by import path, the interfaces of the standard
// library that programs often implement. An undeclared type matches every type.
var standardInterfaces = map[string]string{
	"io": `Reader interface{ Read([]byte) (int, error) }; Writer interface{ Write([]byte) (int, error) }
		Closer interface{ Close() error }; Seeker interface{ Seek(int64, int) (int64, error) }
		ReaderAt interface{ ReadAt([]byte, int64) (int, error) }; WriterAt interface{ WriteAt([]byte, int64) (int, error) }
		ReaderFrom interface{ ReadFrom(Reader) (int64, error) }; WriterTo interface{ WriteTo(Writer) (int64, error) }
		ReadWriter interface{ Reader; Writer }; ReadCloser interface{ Reader; Closer }; WriteCloser interface{ Writer; Closer }
		ReadSeeker interface{ Reader; Seeker }; ReadWriteCloser interface{ Reader; Writer; Closer }`,
	"fmt":           `Stringer interface{ String() string }`,
	"encoding":      `TextMarshaler interface{ MarshalText() ([]byte, error) }; TextUnmarshaler interface{ UnmarshalText([]byte) error }`,
	"encoding/json": `Marshaler interface{ MarshalJSON() ([]byte, error) }; Unmarshaler interface{ UnmarshalJSON([]byte) error }`,
	"net/http": `Handler interface{ ServeHTTP(ResponseWriter, *Request) }; RoundTripper interface{ RoundTrip(*Request) (*Response, error) }
		ResponseWriter interface{ Header() Header; Write([]byte) (int, error); WriteHeader(int) }; Flusher interface{ Flush() }`,
	"log/slog": `Handler interface{ Enabled(Context, Level) bool; Handle(Context, Record) error; WithAttrs([]Attr) Handler; WithGroup(string) Handler }`,
	"sort":     `Interface interface{ Len() int; Less(int, int) bool; Swap(int, int) }`,
}

// newStub returns a package that contains only its entry of standardInterfaces.
func (r *Resolver) newStub(importPath string) *types.Package {
	newPackage := func() *types.Package { return types.NewPackage(stubPrefix+importPath, guessPackageName(importPath)) }
	stub := newPackage()
	stub.MarkComplete()
	if text := standardInterfaces[importPath]; text != "" {
		if r.standardStubs[importPath] == nil {
			declared := newPackage()
			chunk, _ := parseChunk(token.NewFileSet(), "package "+declared.Name()+"; type (", []byte(text+")"), 0, len(text)+1, 1)
			_ = checkTypes(declared, []*ast.File{chunk.File}, nil, nil) // text is a constant
			r.standardStubs[importPath] = declared
		}
		copyScope(stub, r.standardStubs[importPath])
	}
	return stub
}

// declareTypes declares each name that is not called as a type of stub, so
// that values of the type are recognised as external.
func declareTypes(stub *types.Package, isCalled map[string]bool) {
	for name := range isCalled {
		if !isCalled[name] {
			object := types.NewTypeName(token.NoPos, stub, name, nil)
			types.NewNamed(object, types.Typ[types.Invalid], nil)
			stub.Scope().Insert(object)
		}
	}
}

func copyScope(destination, origin *types.Package) {
	for _, name := range origin.Scope().Names() {
		destination.Scope().Insert(origin.Scope().Lookup(name))
	}
}

// listSelectors maps each x in x.Name to its Names, and each Name to whether all its uses are calls.
func listSelectors(file *ast.File) map[string]map[string]bool {
	selected := map[string]map[string]bool{}
	var callee ast.Expr
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			callee = node.Fun
		case *ast.SelectorExpr:
			if operand, ok := node.X.(*ast.Ident); ok {
				if selected[operand.Name] == nil {
					selected[operand.Name] = map[string]bool{}
				}
				called, seen := selected[operand.Name][node.Sel.Name]
				selected[operand.Name][node.Sel.Name] = (called || !seen) && callee == node
			}
		}
		return true
	})
	return selected
}

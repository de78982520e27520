package source

import (
	"errors"
	"fmt"
	"go/ast"
	"go/build/constraint"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
)

// Larger files are skipped, with a note. Every word of a language without a
// parser becomes a symbol, so those files have a lower limit.
const (
	MaxFileBytes     = 16 << 20
	maxWordFileBytes = 2 << 20
)

// ErrNotText is the error for reading a binary file.
var ErrNotText = errors.New("not a text file")

// Entry identifies one version of a file.
type Entry struct {
	Path         string // as displayed to users, slash-separated
	AbsolutePath string
	Size         int64
	ModTime      time.Time
}

// Format selects how a file is analysed.
type Format uint8

// The formats.
const (
	FormatNone   Format = iota // not source code
	FormatGo                   // type-checked
	FormatParsed               // converted to symbols by a Parser
	FormatWords                // matched word by word
)

// File is one version of a file. It is loaded in two steps, each only when a
// query needs it: a scan for its words, then a parse.
type File struct {
	Entry
	Location, Directory string // absolute and slash-separated
	Format              Format
	Language            *Language

	// The parse sets these fields.
	Root        *Definition
	Package     string
	Definitions []*Definition // the named scopes, in source order
	ByName      map[string][]*Definition
	Bindings    []*Definition // the imports, and the variables that are initialised with a name
	Blocks      []*Definition // the anonymous scopes, in source order
	Calls       []Call        // in source order
	Go          *GoFile

	parse      func(*File, []byte) error
	mutex      sync.Mutex
	words      wordFilter // nil until the file is scanned
	scanTime   time.Time  // zero if words is from the persistent index
	readErr    error
	parseError string
	parsedSize int // estimated bytes in memory
}

// GoFile contains the declarations of a Go file without their bodies, which
// are parsed again when their calls are resolved.
type GoFile struct {
	Unit         string // identifies the package
	IsStandalone bool   // "//go:build ignore": a separate program
	Constraint   constraint.Expr
	Imports      []GoImport
	Declarations [][]byte  // in chunks that are parsed separately
	Values       []GoValue // the constants, and the variables after the first of a list, which are not nodes of the graph
	Size         int
}

// GoValue is the location of a constant or a variable. It is smaller than a Definition, because generated files have thousands.
type GoValue struct {
	Name          string
	Line, EndLine int32
}

// GoImport is an import of a Go file.
type GoImport struct {
	Path, Name     string
	IsRenamed      bool
	IsNameVerified bool // Name is explicit or occurs in the file, and is not only derived from Path
	Spec           *ast.ImportSpec
}

// IsReadable reports whether the last read of f succeeded.
func (f *File) IsReadable() bool { return f.readErr == nil }

// HasParseError reports whether f was only partly parsed.
func (f *File) HasParseError() bool { return f.parseError != "" }

// EstimateSize returns the approximate number of bytes that f occupies in memory.
func (f *File) EstimateSize() int { return 500 + len(f.words) + f.parsedSize }

// AddSize adds byteCount to the result of EstimateSize.
func (f *File) AddSize(byteCount int) { f.parsedSize += byteCount }

// Parse sets the definitions and calls of f from text. A syntax error is recorded, not returned.
func (f *File) Parse(text []byte) {
	f.Root = &Definition{File: f, Kind: KindModule, Line: 1, StartLine: 1, EndLine: countLines(text), End: len(text)}
	f.ByName = map[string][]*Definition{}
	if err := RecoverPanic(func() error { return f.parse(f, text) }); err != nil {
		f.parseError = Truncate(err.Error())
	}
}

// AddDefinition registers a named scope of f.
func (f *File) AddDefinition(definition *Definition) {
	definition.File = f
	f.Definitions = append(f.Definitions, definition)
	f.ByName[definition.Name] = append(f.ByName[definition.Name], definition)
	f.parsedSize += 300 + len(definition.Owner)
}

// IsIndex reports whether importing the directory of f yields f.
func (f *File) IsIndex() bool {
	return ContainsWord("index __init__", TrimExtension(path.Base(f.Location))) || ContainsWord("mod.rs lib.rs main.rs", path.Base(f.Location))
}

// GetModuleName returns the last element of the path by which f is imported.
func (f *File) GetModuleName() string {
	if f.IsIndex() || f.Format == FormatGo {
		return path.Base(strings.TrimSuffix(f.Directory, "/src"))
	}
	return path.Base(TrimExtension(f.Location))
}

// TrimExtension removes the extension of name, which may be a double one such as ".d.ts".
func TrimExtension(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, path.Ext(name)), ".d")
}

// RecoverPanic converts a panic of run, such as a parser's on unusual code, to an error.
func RecoverPanic(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the analysis failed: %v", cause)
		}
	}()
	return run()
}

// Truncate limits text to a length that suits a message.
func Truncate(text string) string { return textfmt.Truncate(text, 200) }

// CountSharedElements returns the number of leading elements that two paths have in common.
func CountSharedElements(a, b string) (count int) {
	a, b = a+"/", b+"/"
	for index := 0; index < min(len(a), len(b)) && a[index] == b[index]; index++ {
		if a[index] == '/' {
			count++
		}
	}
	return count
}

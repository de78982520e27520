// Package codegraph answers queries about the definitions and calls in source
// code, without a build. Go is type-checked (package golang), a language with a
// [Parser] is resolved by type inference (package infer), and any other is matched word by word.
package codegraph

import (
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// ErrNotText is the error that [Tree.Read] returns for a binary file.
var ErrNotText = source.ErrNotText

type (
	// File identifies one version of a file.
	File = source.Entry
	// Parser converts the files of one language to symbols.
	Parser = source.Parser
	// Language describes the files and scope rules of a Parser.
	Language = source.Language
	// Symbol is a definition, call or other construct that a Parser found.
	Symbol = source.Symbol
)

// Tree contains the files that a query may read.
type Tree struct {
	Files []File
	// Read returns UTF-8 with LF line endings. It is called concurrently.
	Read func(File) ([]byte, error)
	// Revision identifies the content if Read does not serve the disk, for example by a commit hash.
	Revision string
}

// Query specifies a trace.
type Query struct {
	Target       string          // a function, method, qualified name or file:line
	Description  string          // prose that mentions the target, used if Target is empty
	Prefer       func(File) bool // selects the files whose definitions take precedence; may be nil
	Direction    string          // "callers", "callees" or "both", the default
	Depth        int             // levels of calls, 1 by default
	Dependencies bool            // also list imports and users; the target may then be a file
	MaxEdges     int             // in each direction, 500 by default
}

// Trace is the result of a [Query].
type Trace struct {
	Definition Definition `json:"definition"`
	Edges      []Edge     `json:"edges,omitempty"`
	Imports    []string   `json:"imports,omitempty"` // of the target's file
	Users      []string   `json:"users,omitempty"`   // "file:line" of each file's first use of the target
	Notes      []string   `json:"-"`                 // limits reached, and files that could not be read or parsed

	root       *source.Definition
	traversals []traversal
}

// Definition is the location of a function, a type or a file.
type Definition struct {
	Name      string `json:"name"`
	File      string `json:"file"`
	Line      int    `json:"line"`                 // of the name
	Kind      string `json:"kind,omitempty"`       // function, declaration, macro, type, variable, extension, scope or module
	StartLine int    `json:"start_line,omitempty"` // including preceding comments and decorators
	EndLine   int    `json:"end_line,omitempty"`
}

// Edge is one call, at File and Line. Either it has a CalleeFile, or it is External or Unresolved.
type Edge struct {
	Caller      string `json:"caller"`
	Callee      string `json:"callee"`
	File        string `json:"file"`
	Line        int    `json:"line"`
	Approximate bool   `json:"approximate,omitempty"` // only the name matches
	CalleeFile  string `json:"callee_file,omitempty"`
	CalleeLine  int    `json:"callee_line,omitempty"`
	Via         string `json:"via,omitempty"`        // the method, class or macro through which the call may run Callee
	External    bool   `json:"external,omitempty"`   // the callee is not in the tree
	Unresolved  bool   `json:"unresolved,omitempty"` // the callee is unknown, like that of a callback
}

// Changed is one file of a diff.
type Changed struct {
	AbsolutePath string
	Lines        []int  // the changed line numbers, on the new side
	Removed      string // the text of the removed lines
}

// Adapt converts a parser that declares its own Language and Symbol types.
func Adapt[L ~Language, S ~Symbol](language L, parse func([]byte) ([]S, error)) Parser {
	return Parser{Language: Language(language), Parse: func(text []byte) ([]Symbol, error) {
		symbols, err := parse(text)
		return lists.Map(symbols, func(symbol S) Symbol { return Symbol(symbol) }), err
	}}
}

func describeDefinition(definition *source.Definition) Definition {
	described := Definition{
		Name: definition.GetLabel(), File: definition.File.Path, Line: definition.Line,
		Kind: definition.Kind.String(), StartLine: definition.StartLine, EndLine: definition.EndLine,
	}
	switch {
	case definition.Kind == source.KindModule:
		described.Name = definition.File.Path
	case definition.Modifiers.Has(source.Macro):
		described.Kind = "macro"
	case definition.Modifiers.Has(source.Prototype):
		described.Kind = "declaration"
	}
	return described
}

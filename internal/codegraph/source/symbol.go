// Package source is the data model of the code graph: files, their definitions
// and calls, and a [Set] that reads and parses files on demand.
package source

import "strings"

// Language mirrors mcptools.Language, which documents its fields.
type Language = struct {
	Name         string
	Extensions   []string
	Family       string
	ImplicitSelf bool
	GlobalNames  bool
	OpenTypes    bool
	Version      string
}

// Symbol mirrors mcptools.Symbol, which documents its fields.
type Symbol = struct {
	Kind          string
	Name          string
	Qualifier     string
	Member        string
	Private       bool
	Line, EndLine int
	Start, End    int
	Type          string
	Value         string
	Arguments     string
	Modifiers     string
}

// Parser converts the files of one language to symbols.
type Parser struct {
	Language Language
	Parse    func(text []byte) ([]Symbol, error)
}

// Kind classifies a [Definition] or a [Symbol].
type Kind uint8

// The kinds up to KindBlock are scopes.
const (
	KindModule Kind = iota // the top level of a file
	KindFunction
	KindType
	KindExtension
	KindScope
	KindBlock
	KindVariable
	KindParameter
	KindTypeParameter
	KindImport
	KindBase
	KindReturn
	KindPackage
	KindCall
	KindUse
	KindRemoved // a function that occurs only in the removed lines of a diff
	kindInvalid
)

var kindNames = [...]string{
	"module", "function", "type", "extension", "scope", "block", "variable", "parameter", "type_parameter",
	"import", "base", "return", "package", "call", "use", "removed",
}

func (k Kind) String() string { return kindNames[k] }

func parseKind(name string) Kind {
	for kind := KindUse; kind > KindModule; kind-- {
		if kindNames[kind] == name {
			return kind
		}
	}
	return kindInvalid
}

// Modifiers is the parsed form of Symbol.Modifiers and Symbol.Private.
type Modifiers uint32

// docs/parsers.md defines each modifier.
const (
	Private Modifiers = 1 << iota
	Alias
	Constructor
	Export
	Field
	Global
	Interface
	Lambda
	Macro
	Narrowing
	Object
	Optional
	Property
	Prototype
	Receiver
	Reference
	Signature
	Static
	Test
	TypeName
	Variadic
	Variant
)

var modifierNames = [...]string{
	"private", "alias", "constructor", "export", "field", "global", "interface", "lambda", "macro", "narrowing", "object",
	"optional", "property", "prototype", "receiver", "reference", "signature", "static", "test", "type", "variadic", "variant",
}

// Has reports whether m contains any of modifiers.
func (m Modifiers) Has(modifiers Modifiers) bool { return m&modifiers != 0 }

func parseModifiers(symbol *Symbol) (modifiers Modifiers) {
	if symbol.Private {
		modifiers = Private
	}
	for name := range strings.FieldsSeq(symbol.Modifiers) {
		for bit, modifierName := range modifierNames {
			if name == modifierName {
				modifiers |= 1 << bit
			}
		}
	}
	return modifiers
}

// ContainsWord reports whether the whitespace-separated list contains word.
func ContainsWord(list, word string) bool {
	for offset := 0; word != ""; offset++ {
		index := strings.Index(list[offset:], word)
		if index < 0 {
			break
		}
		offset += index
		if end := offset + len(word); (offset == 0 || list[offset-1] <= ' ') && (end == len(list) || list[end] <= ' ') {
			return true
		}
	}
	return false
}

// JoinNames joins two names with a dot, unless one is empty.
func JoinNames(qualifier, name string) string {
	if qualifier == "" || name == "" {
		return qualifier + name
	}
	return qualifier + "." + name
}

// SplitName splits a dotted name before its last element.
func SplitName(qualifiedName string) (qualifier, name string) {
	index := strings.LastIndexByte(qualifiedName, '.')
	return qualifiedName[:max(index, 0)], qualifiedName[index+1:]
}

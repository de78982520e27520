package mcptools

// A Parser adds a language to the tracer. It reports the symbols of one file, and
// the tracer resolves the calls by scopes, imports and types. Go is built in,
// and package treesitter has parsers for ten more languages.
type Parser interface {
	// Language is called once, when the tools are created, and should be cheap.
	Language() Language

	// Parse returns the symbols, in any order, of UTF-8 text with LF line endings.
	// It is called concurrently, and must not modify or retain text. Symbols
	// returned together with an error are used, and the error becomes a note.
	Parse(text []byte) ([]Symbol, error)
}

// Language describes the files that a [Parser] reads, and their scope rules.
type Language struct {
	Name         string   // as the version tool shows it
	Extensions   []string // in lower case, with the dot; the last parser that lists one is used
	Family       string   // shared by languages that call each other; Name if empty
	ImplicitSelf bool     // a method calls its siblings without a receiver, as in Java
	GlobalNames  bool     // a top-level name is visible without an import, as in C
	OpenTypes    bool     // a type's methods may be defined in other files, as in Rust

	// Version, if not empty, allows the symbols of a file to be stored in the
	// persistent index. Set it only if they contain no string literals, and
	// change it when Parse can return different symbols for the same text.
	Version string
}

// A Symbol is a definition, import, variable or call in a file. It belongs to the
// innermost function, type, extension, scope or block whose range contains its Start.
type Symbol struct {
	Kind          string // one of the Symbol constants, which explain the next three fields
	Name          string
	Qualifier     string // names are joined by dots, module paths by slashes
	Member        string
	Private       bool // a definition that GlobalNames does not apply to, such as C's static; an import that is implied
	Line, EndLine int  // from 1; only definitions need EndLine
	Start, End    int  // byte offsets; only definitions, blocks and variables need End

	// The remaining fields are optional, and enable type inference. The first
	// three are expressions in the notation that docs/parsers.md defines.
	Type      string // a declared type, a function's result type, or a call's type arguments
	Value     string // an initial or returned value, or a call's receiver
	Arguments string // a call's arguments, such as "(a,b.c)"
	Modifiers string // space-separated words, such as "static property"
}

// The values of [Symbol.Kind].
const (
	// SymbolFunction defines a function or method. Qualifier is its type, if
	// it is defined outside that type, as in C++'s "void Stack::push()".
	SymbolFunction = "function"
	// SymbolType defines a class, interface or other type.
	SymbolType = "type"
	// SymbolExtension is a block that adds methods to the type Name, like Rust's impl.
	SymbolExtension = "extension"
	// SymbolScope is a namespace.
	SymbolScope = "scope"
	// SymbolBlock is an anonymous scope, such as a closure.
	// Its calls count as those of the definition around it.
	SymbolBlock = "block"
	// SymbolVariable is a variable, parameter or field. Qualifier is its type or
	// constructor, if known. A field set in a method has the Member "self".
	SymbolVariable = "variable"
	// SymbolBase declares that the enclosing type extends or implements Qualifier.Name.
	SymbolBase = "base"
	// SymbolImport binds Name to the module Qualifier, or to that module's
	// Member; the Name "*" binds every member. A path that starts with a dot is
	// relative to the file's directory, and any other matches the end of a
	// file's path, with or without its extension. The empty path is the file itself.
	SymbolImport = "import"
	// SymbolCall calls Name on the receiver Qualifier, which is empty for a
	// plain call and "?" for a receiver that is not a chain of names.
	SymbolCall = "call"
	// SymbolUse refers to Name without calling it, as a type annotation does.
	SymbolUse = "use"
	// SymbolParameter is a variable that receives an argument of the enclosing function or block.
	SymbolParameter = "parameter"
	// SymbolTypeParameter is a type parameter of the enclosing definition. Type is its bound.
	SymbolTypeParameter = "type_parameter"
	// SymbolReturn gives in Value a result of the enclosing function.
	SymbolReturn = "return"
	// SymbolPackage gives in Name the namespace of the file's definitions.
	SymbolPackage = "package"
)

//go:build cgo

package treesitter

import (
	"strings"

	kotlin "github.com/tree-sitter-grammars/tree-sitter-kotlin/bindings/go"
	c "github.com/tree-sitter/tree-sitter-c/bindings/go"
	cpp "github.com/tree-sitter/tree-sitter-cpp/bindings/go"
	java "github.com/tree-sitter/tree-sitter-java/bindings/go"
	php "github.com/tree-sitter/tree-sitter-php/bindings/go"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
	ruby "github.com/tree-sitter/tree-sitter-ruby/bindings/go"
	rust "github.com/tree-sitter/tree-sitter-rust/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// Parsers returns the parsers, or nil in a program built without cgo. Each
// loads its grammar and compiles its query when it parses its first file.
func Parsers() []mcptools.Parser {
	type language = mcptools.Language
	split := strings.Fields
	return []mcptools.Parser{
		newParser(language{Name: "Python", Extensions: split(".py .pyi .pyw")},
			syntax{grammar: python.Language, queries: "python", convertModulePath: convertDottedPath}),
		newParser(language{Name: "JavaScript", Extensions: split(".js .jsx .mjs .cjs")},
			syntax{grammar: typescript.LanguageTSX, queries: "typescript jsx", convertModulePath: unquotePath}),
		newParser(language{Name: "TypeScript", Extensions: split(".ts .mts .cts"), Family: "JavaScript"},
			syntax{grammar: typescript.LanguageTypescript, queries: "typescript", convertModulePath: unquotePath, preprocess: preprocessTypeScript}),
		newParser(language{Name: "TypeScript", Extensions: split(".tsx"), Family: "JavaScript"},
			syntax{grammar: typescript.LanguageTSX, queries: "typescript jsx", convertModulePath: unquotePath, preprocess: preprocessTypeScript}),
		newParser(language{Name: "Java", Extensions: split(".java"), ImplicitSelf: true},
			syntax{grammar: java.Language, queries: "java", convertModulePath: convertDottedPath}),
		newParser(language{Name: "Kotlin", Extensions: split(".kt .kts"), Family: "Java", ImplicitSelf: true},
			syntax{grammar: kotlin.Language, queries: "kotlin", convertModulePath: convertDottedPath, preprocess: preprocessKotlin}),
		newParser(language{Name: "PHP", Extensions: split(".php")},
			syntax{grammar: php.LanguagePHP, queries: "php", convertModulePath: convertDottedPath}),
		newParser(language{Name: "Ruby", Extensions: split(".rb"), ImplicitSelf: true, OpenTypes: true},
			syntax{grammar: ruby.Language, queries: "ruby", convertModulePath: unquotePath}),
		newParser(language{Name: "Rust", Extensions: split(".rs"), OpenTypes: true},
			syntax{grammar: rust.Language, queries: "rust", convertModulePath: unquotePath, preprocess: preprocessRust}),
		newParser(language{Name: "C", Extensions: split(".c"), GlobalNames: true},
			syntax{grammar: c.Language, queries: "c", preprocess: preprocessC}),
		// A .h file may be in either language, and the C++ grammar accepts both.
		newParser(language{Name: "C++", Extensions: split(".h .cc .cpp .cxx .hh .hpp .hxx .inl .ipp .tcc"), Family: "C", ImplicitSelf: true, GlobalNames: true, OpenTypes: true},
			syntax{grammar: cpp.Language, queries: "c cpp", preprocess: preprocessC}),
	}
}

// unquotePath omits the credentials and query that a URL may contain, because symbols are stored.
func unquotePath(written string) string {
	importPath := strings.Trim(written, "\"'`<>")
	importPath, _, _ = strings.Cut(importPath, "?")
	if scheme, _, isURL := strings.Cut(importPath, ":"); isURL && (scheme == "data" || strings.Contains(importPath, "://")) {
		return scheme + ":"
	}
	return importPath
}

// convertDottedPath converts a.b and a\b to a/b, and Python's ..a to ../a.
func convertDottedPath(written string) string {
	name := strings.TrimLeft(written, ".")
	prefix := strings.Repeat("../", max(len(written)-len(name)-1, 0))
	if prefix == "" && name != written {
		prefix = "./"
	}
	return strings.TrimSuffix(prefix+strings.ReplaceAll(strings.ReplaceAll(name, `\`, "/"), ".", "/"), "/")
}

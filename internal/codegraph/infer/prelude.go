package infer

import (
	"embed"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
)

// A prelude declares the built-in types of a family of languages, so that types
// propagate through containers and callbacks. Expressions contain no spaces.
//
//	type A B<T> : Base<T> Other   a type A with the alias B, and its bases
//	  f g<U>(P,Q) -> R            indented: methods f and g; R is external if omitted
//	  x y = T                     indented: fields
//	alias A B<T> = T              may be indented too
//	function f g<T>(P) -> R
//	variable x y = T
//	operator element a.b c        #element(x) is x.a.b, or else x.c; methods are called
//
// Every type has the members of $root.
//
//go:embed preludes/*.txt
var preludeFiles embed.FS

type prelude struct {
	root        *source.Definition
	operators   map[string][]string
	methodNames map[string]bool
}

// preludeBuilder converts declarations to symbols, with offsets that nest them.
type preludeBuilder struct {
	symbols []source.Symbol
}

func loadPrelude(language *source.Language) *prelude {
	text, _ := preludeFiles.ReadFile("preludes/" + strings.ToLower(getDialectName(language)) + ".txt") // a family need not have one
	result := &prelude{operators: map[string][]string{}, methodNames: map[string]bool{}}
	var builder preludeBuilder
	typeIndex := 0
	for line := range strings.Lines(string(text)) {
		keyword, declaration, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		switch keyword {
		case "operator":
			fields := strings.Fields(declaration)
			result.operators[fields[0]] = fields[1:]
		case "type":
			typeIndex = builder.addType(declaration)
		case "alias":
			builder.addAliases(declaration)
		case "function", "variable":
			builder.addMembers(declaration)
		case "":
			if declaration != "" {
				builder.addMembers(declaration)
				builder.closeScope(typeIndex)
			}
		}
	}
	file := source.NewBuiltinFile(&source.Language{Name: language.Name, Family: language.Family}, builder.symbols)
	for _, definition := range file.Definitions {
		if definition.IsMethod() {
			result.methodNames[definition.Name] = true
		}
	}
	result.root = file.Root
	return result
}

func (b *preludeBuilder) addSymbol(kind source.Kind, name, typeExpression string) (index int) {
	index = len(b.symbols)
	b.symbols = append(b.symbols, source.Symbol{Kind: kind.String(), Name: name, Type: typeExpression, Start: index, End: index + 1})
	return index
}

func (b *preludeBuilder) closeScope(index int) { b.symbols[index].End = len(b.symbols) }

// splitHeader splits "a b<T,U>(P)" into its names, type parameters and parameter list.
func splitHeader(header string) (names, typeParameters []string, parameters string) {
	if index := strings.IndexByte(header, '('); index >= 0 {
		header, parameters = header[:index], header[index+1:len(header)-1]
	}
	header, typeList, _ := strings.Cut(header, "<")
	return strings.Fields(header), strings.FieldsFunc(typeList, func(r rune) bool { return r == ',' || r == '>' }), parameters
}

func (b *preludeBuilder) addScope(kind source.Kind, name, typeExpression string, typeParameters []string) (index int) {
	index = b.addSymbol(kind, name, typeExpression)
	for _, parameter := range typeParameters {
		b.addSymbol(source.KindTypeParameter, parameter, "")
	}
	b.closeScope(index)
	return index
}

func (b *preludeBuilder) addAliases(declaration string) {
	header, aliased, _ := strings.Cut(declaration, " = ")
	names, typeParameters, _ := splitHeader(header)
	for _, name := range names {
		index := b.addScope(source.KindType, name, aliased, typeParameters)
		b.symbols[index].Modifiers = "alias"
	}
}

func (b *preludeBuilder) addType(declaration string) (index int) {
	header, bases, _ := strings.Cut(declaration, " : ")
	names, typeParameters, _ := splitHeader(header)
	typeList := "<" + strings.Join(typeParameters, ",") + ">"
	b.addAliases(strings.Join(names[1:], " ") + typeList + " = " + names[0] + typeList)
	index = b.addScope(source.KindType, names[0], "", typeParameters)
	for base := range strings.FieldsSeq(bases) {
		b.addSymbol(source.KindBase, "", base)
	}
	b.closeScope(index)
	return index
}

func (b *preludeBuilder) addMembers(declaration string) {
	if aliases, isAlias := strings.CutPrefix(declaration, "alias "); isAlias {
		b.addAliases(aliases)
		return
	}
	if header, fieldType, isField := strings.Cut(declaration, " = "); isField {
		for name := range strings.FieldsSeq(header) {
			b.addSymbol(source.KindVariable, name, fieldType)
		}
		return
	}
	header, result, hasResult := strings.Cut(declaration, " -> ")
	if !hasResult {
		result = "#external"
	}
	names, typeParameters, parameters := splitHeader(header)
	for _, name := range names {
		index := b.addScope(source.KindFunction, name, result, typeParameters)
		for _, parameter := range splitTopLevel(parameters) {
			b.addSymbol(source.KindParameter, "", parameter)
		}
		b.closeScope(index)
	}
}

// splitTopLevel splits list at the commas that are outside brackets.
func splitTopLevel(list string) (items []string) {
	depth, start := 0, 0
	for index, character := range list + "," {
		switch {
		case character == '(' || character == '<':
			depth++
		case character == ')' || character == '>':
			depth--
		case character == ',' && depth == 0 && index > start:
			items, start = append(items, list[start:index]), index+1
		}
	}
	return items
}

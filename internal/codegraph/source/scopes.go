package source

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxScopeDepth bounds the length of qualified names and of a name lookup.
const maxScopeDepth = 100

// scopeBuilder assigns each symbol of a file to the innermost scope that contains it.
type scopeBuilder struct {
	file  *File
	scope *Definition
	depth int
	pool  []Definition // allocated together, which is faster than one at a time
}

func compareSymbols(a, b Symbol) int { return cmp.Or(a.Start-b.Start, b.End-a.End) }

// sortSymbols orders symbols by offset, with a scope before its contents.
func sortSymbols(symbols []Symbol) {
	if !slices.IsSortedFunc(symbols, compareSymbols) {
		slices.SortStableFunc(symbols, compareSymbols)
	}
}

// AddSymbols builds the scopes of f from the symbols of text.
func (f *File) AddSymbols(symbols []Symbol, text []byte) {
	sortSymbols(symbols)
	callCount := 0
	for index := range symbols {
		if kind := symbols[index].Kind; kind == "call" || kind == "use" {
			callCount++
		}
	}
	f.Calls = make([]Call, 0, callCount)
	f.parsedSize += 130*callCount + 250*(len(symbols)-callCount)
	builder := scopeBuilder{file: f, scope: f.Root, pool: make([]Definition, len(symbols)-callCount)}
	for index := range symbols {
		builder.addSymbol(&symbols[index])
	}
	if !f.Language.GlobalNames {
		f.promoteSignatures()
	}
	f.SetStartLines(text)
}

// promoteSignatures treats a prototype that has no implementation beside it, as in "declare class", as a definition.
func (f *File) promoteSignatures() {
	isPrototype := func(definition *Definition) bool { return definition.Modifiers.Has(Prototype) }
	if !slices.ContainsFunc(f.Definitions, isPrototype) {
		return
	}
	isImplemented := map[NodeID]bool{}
	for _, definition := range f.Definitions {
		if !isPrototype(definition) {
			isImplemented[NodeID{Owner: definition.Owner, Name: definition.Name}] = true
		}
	}
	for _, definition := range f.Definitions {
		if !isImplemented[NodeID{Owner: definition.Owner, Name: definition.Name}] {
			definition.Modifiers &^= Prototype
		}
	}
}

func (b *scopeBuilder) addSymbol(symbol *Symbol) {
	for ; b.scope != b.file.Root && b.scope.End <= symbol.Start; b.scope = b.scope.Parent {
		b.depth--
	}
	switch kind := parseKind(symbol.Kind); {
	case kind == kindInvalid:
	case kind == KindPackage:
		b.file.Package = symbol.Name
	case kind == KindCall || kind == KindUse:
		b.addCall(symbol, kind == KindUse)
	case kind > KindBlock:
		b.addMember(symbol, kind)
	case b.depth >= maxScopeDepth:
		b.file.parseError = fmt.Sprintf("its scopes are nested more than %d levels deep", maxScopeDepth)
	default:
		b.openScope(symbol, kind)
	}
}

func (b *scopeBuilder) newDefinition(symbol *Symbol, kind Kind) *Definition {
	definition := &b.pool[0]
	b.pool = b.pool[1:]
	*definition = Definition{
		File: b.file, Parent: b.scope, Kind: kind, Name: symbol.Name, Modifiers: parseModifiers(symbol),
		Line: symbol.Line, StartLine: symbol.Line, EndLine: max(symbol.Line, symbol.EndLine), Start: symbol.Start, End: symbol.End,
		Type: symbol.Type, Value: symbol.Value,
	}
	return definition
}

func (b *scopeBuilder) openScope(symbol *Symbol, kind Kind) {
	owner := b.scope.SkipBlocks().GetQualifiedName()
	if symbol.Qualifier != "" { // the definition is outside its type, as in "void Stack::push()"
		qualifier, name := SplitName(symbol.Qualifier)
		extension := &Definition{
			File: b.file, Parent: b.scope, Kind: KindExtension, Name: name, Owner: JoinNames(owner, qualifier), Type: symbol.Qualifier,
			Start: symbol.Start, End: symbol.End,
		}
		b.scope.Members = append(b.scope.Members, extension)
		b.file.ByName[name] = append(b.file.ByName[name], extension)
		b.scope, b.depth, owner = extension, b.depth+1, extension.GetQualifiedName()
	}
	definition := b.newDefinition(symbol, kind)
	definition.Owner = owner
	if b.scope.Kind == KindScope || b.scope.Kind == KindExtension {
		definition.Modifiers |= b.scope.Modifiers & (Private | Static)
	}
	if kind == KindBlock {
		b.file.Blocks = append(b.file.Blocks, definition)
	} else {
		b.file.AddDefinition(definition)
		b.bindMember(definition)
	}
	b.scope, b.depth = definition, b.depth+1
}

func (b *scopeBuilder) addMember(symbol *Symbol, kind Kind) {
	member := b.newDefinition(symbol, kind)
	switch kind {
	case KindImport:
		member.Import = &Import{Module: symbol.Qualifier, Member: symbol.Member}
		b.file.Bindings = append(b.file.Bindings, member)
		// An import in a block, such as a try block, is also visible to the enclosing code.
		if outer := b.scope.SkipBlocks(); outer != b.scope {
			outer.Members = append(outer.Members, member)
		}
	case KindBase:
		member.Name, member.Type = "", cmp.Or(symbol.Type, JoinNames(symbol.Qualifier, symbol.Name))
		if symbol.Name != "" {
			b.addCall(symbol, true)
		}
	case KindVariable, KindParameter:
		if symbol.Member == "self" {
			member.Modifiers |= Field
		}
		if member.Type == "" && member.Value == "" && symbol.Qualifier != "" {
			member.Value = "#infer(" + symbol.Qualifier + ")"
		}
		if member.Value != "" && !strings.ContainsAny(member.Value[len(member.Value)-1:], ")?") && member.Value[0] != '@' && member.Value[0] != '^' {
			b.file.Bindings = append(b.file.Bindings, member)
		}
	}
	b.bindMember(member)
}

// bindMember adds member to the scope in which its name is visible.
func (b *scopeBuilder) bindMember(member *Definition) {
	scope := b.scope
	switch {
	case member.Modifiers.Has(Test):
		return
	case member.Modifiers.Has(Global):
		scope = b.file.Root
	case member.Kind == KindReturn:
		for scope.Kind == KindBlock && !scope.Modifiers.Has(Lambda) {
			scope = scope.Parent
		}
	case member.Modifiers.Has(Field):
		if member.Kind == KindParameter {
			scope.Members = append(scope.Members, member)
		}
		for scope != nil && scope.Kind != KindType && scope.Kind != KindExtension {
			scope = scope.Parent
		}
		if scope == nil || member.Kind == KindParameter && scope == b.scope {
			return
		}
	}
	scope.Members = append(scope.Members, member)
}

func (b *scopeBuilder) addCall(symbol *Symbol, isUse bool) {
	b.file.Calls = append(b.file.Calls, Call{
		Name: symbol.Name, Receiver: cmp.Or(symbol.Value, symbol.Qualifier), Arguments: symbol.Arguments, TypeArguments: symbol.Type,
		Scope: b.scope, Line: int32(symbol.Line), Start: int32(symbol.Start), End: int32(symbol.End),
		Modifiers: parseModifiers(symbol), IsUse: isUse,
	})
}

func countLines(text []byte) int {
	return bytes.Count(bytes.TrimSuffix(text, []byte("\n")), []byte("\n")) + 1
}

// SetStartLines extends each definition of f upward over the comments,
// decorators and attributes that directly precede it in text.
func (f *File) SetStartLines(text []byte) {
	offset, line := 0, 1
	for _, definition := range f.Definitions {
		start := min(max(definition.Start, offset), len(text))
		if count := bytes.Count(text[offset:start], []byte("\n")); count > 0 {
			lineStart := offset + bytes.LastIndexByte(text[offset:start], '\n') + 1
			line += count
			definition.StartLine = min(definition.Line, line-countHeaderLines(text[:lineStart]))
		} else {
			definition.StartLine = min(definition.Line, line)
		}
		offset = start
	}
}

// countHeaderLines counts the comment, decorator and attribute lines at the end of text.
func countHeaderLines(text []byte) (count int) {
	prefixes := [...]string{"//", "/*", "* ", "*/", "**", "@", "#[", "# ", "##", "template"}
	for len(text) > 0 {
		start := bytes.LastIndexByte(text[:len(text)-1], '\n') + 1
		line := bytes.TrimSpace(text[start:])
		hasPrefix := func(prefix string) bool { return len(line) >= len(prefix) && string(line[:len(prefix)]) == prefix }
		isEmptyComment := string(line) == "*" || string(line) == "#"
		isDefinition := (hasPrefix("@") || hasPrefix("#[") || hasPrefix("template")) && bytes.ContainsAny(line[len(line)-1:], "{};")
		if isDefinition || !isEmptyComment && !slices.ContainsFunc(prefixes[:], hasPrefix) {
			break
		}
		text, count = text[:start], count+1
	}
	return count
}

// NewBuiltinFile returns a file that is in no tree and contains symbols.
func NewBuiltinFile(language *Language, symbols []Symbol) *File {
	file := &File{Format: FormatParsed, Language: language, parse: func(file *File, _ []byte) error {
		file.AddSymbols(symbols, nil)
		return nil
	}}
	file.Parse(nil)
	return file
}

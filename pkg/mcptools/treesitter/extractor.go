//go:build cgo

package treesitter

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// extractor converts the matches of a query in one file to symbols.
type extractor struct {
	query             *query
	text, original    []byte // after and before preprocessing
	convertModulePath func(string) string

	symbols      []mcptools.Symbol
	indexes      map[symbolKey]int
	nameKinds    map[int]string  // by offset, the kind of the symbol that a name belongs to
	mergedBlocks map[[2]int]bool // the ranges of lambdas and literals that a definition replaces
	strings      map[string]string
	lineStarts   []int

	captures []sitter.QueryCapture // of the current match
	buffer   []byte
}

// symbolKey identifies a symbol that several patterns may describe.
type symbolKey struct {
	kind, name string
	offset     int
}

func newExtractor(compiled *query, text, original []byte, convertModulePath func(string) string) *extractor {
	created := &extractor{
		query: compiled, text: text, original: original, convertModulePath: convertModulePath, lineStarts: []int{0},
		mergedBlocks: map[[2]int]bool{}, strings: map[string]string{},
	}
	const bytesPerSymbol = 40 // typical, to avoid growing the tables
	capacity := len(text) / bytesPerSymbol
	created.symbols, created.indexes, created.nameKinds = make([]mcptools.Symbol, 0, capacity), make(map[symbolKey]int, capacity), make(map[int]string, capacity)
	for line := range bytes.Lines(original) {
		created.lineStarts = append(created.lineStarts, created.lineStarts[len(created.lineStarts)-1]+len(line))
	}
	return created
}

func (e *extractor) getBytes(node *sitter.Node) []byte {
	return e.text[node.StartByte():node.EndByte()]
}

// getLine returns the number of the line that contains offset.
func (e *extractor) getLine(offset int) int {
	line, _ := slices.BinarySearch(e.lineStarts, offset+1)
	return max(1, min(line, len(e.lineStarts)-1))
}

func (e *extractor) internString(text []byte) string {
	interned, found := e.strings[string(text)]
	if !found {
		interned = string(text)
		e.strings[interned] = interned
	}
	return interned
}

// extractMatches processes the matches under root in the order of their patterns, so that a later pattern overrides an earlier one.
func (e *extractor) extractMatches(root *sitter.Node, deadline time.Time) {
	cursor := sitter.NewQueryCursor()
	defer cursor.Close()
	cursor.SetMaxStartDepth(new(uint(maxSyntaxDepth)))
	byPattern := make([][][]sitter.QueryCapture, len(e.query.patterns))
	iterator := cursor.Matches(e.query.Query, root, e.text)
	for next := iterator.Next(); next != nil && time.Now().Before(deadline); next = iterator.Next() {
		byPattern[next.PatternIndex] = append(byPattern[next.PatternIndex], slices.Clone(next.Captures))
	}
	useIndex, _ := e.query.CaptureIndexForName(mcptools.SymbolUse)
	isUse := func(capture sitter.QueryCapture) bool { return uint(capture.Index) == useIndex }
	for _, isUsePass := range [...]bool{false, true} { // a use is skipped if its name belongs to another symbol
		for patternIndex, matches := range byPattern {
			for _, e.captures = range matches {
				if slices.ContainsFunc(e.captures, isUse) == isUsePass && time.Now().Before(deadline) {
					e.extractMatch(&e.query.patterns[patternIndex])
				}
			}
		}
	}
}

func (e *extractor) extractMatch(properties *patternProperties) {
	var symbol mcptools.Symbol
	var extent, name, pattern, until *sitter.Node
	for index := range e.captures {
		node := &e.captures[index].Node
		switch role := e.query.CaptureNames()[e.captures[index].Index]; role {
		case "name":
			name = node
		case "pattern":
			pattern = node
		case "until":
			until = node
		case "merged":
			e.mergedBlocks[[2]int{int(node.StartByte()), int(node.EndByte())}] = true
		case "module":
			symbol.Qualifier = e.convertModulePath(string(e.getBytes(node)))
		default:
			if role[0] != '_' { // such a capture is used only by predicates and templates
				symbol.Kind, extent = role, node
			}
		}
	}
	if symbol.Kind == mcptools.SymbolUse && name != nil {
		if kind := e.nameKinds[int(name.StartByte())]; kind != "" && kind != mcptools.SymbolUse {
			return
		}
	}
	if properties.extendsToParentEnd {
		until = extent.Parent()
	}
	symbol.Start, symbol.End = int(extent.StartByte()), int(cmp.Or(until, extent).EndByte())
	switch {
	case !e.applyProperties(&symbol, properties, extent):
	case properties.hook != "":
		getHook(properties.hook)(e, symbol, cmp.Or(pattern, name, extent))
	case pattern != nil:
		e.addPattern(symbol, pattern)
	default:
		e.addSymbol(symbol, name)
	}
}

// getHook returns the function that handles a construct which a query cannot describe.
func getHook(name string) func(*extractor, mcptools.Symbol, *sitter.Node) {
	switch name {
	case "declarator":
		return addDeclarator
	case "qualified":
		return addQualifiedName
	case "namespace":
		return addNestedNamespace
	case "template":
		return addTemplateParameter
	case "parameters":
		return func(e *extractor, _ mcptools.Symbol, list *sitter.Node) { addParameters(e, list) }
	case "generated":
		return addTokenFunction
	case "use":
		return addUseTree
	}
	return addTokenCall
}

// applyProperties returns false if the pattern has a name template that does not apply.
func (e *extractor) applyProperties(symbol *mcptools.Symbol, properties *patternProperties, extent *sitter.Node) bool {
	name, hasName := e.expandString(properties.name, extent, expansion{})
	if properties.name != nil && !hasName {
		return false
	}
	symbol.Name = name
	symbol.Member, _ = e.expandString(properties.member, extent, expansion{})
	symbol.Type, _ = e.expandString(properties.typeExpression, extent, expansion{isType: true})
	symbol.Value, _ = e.expandString(properties.value, extent, expansion{})
	symbol.Arguments, _ = e.expandString(properties.arguments, extent, expansion{})
	if qualifier, found := e.expandString(properties.qualifier, extent, expansion{}); found {
		symbol.Qualifier = qualifier
	}
	for _, modifier := range properties.modifiers {
		if modifier.condition == nil || e.expandTemplate(modifier.condition, extent, expansion{}) {
			symbol.Modifiers = joinModifiers(symbol.Modifiers, modifier.name)
		}
	}
	return true
}

func joinModifiers(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + " " + b
}

// addSymbol adds symbol with the text of name, which may be nil.
func (e *extractor) addSymbol(symbol mcptools.Symbol, name *sitter.Node) {
	nameOffset := -1
	if name != nil {
		nameOffset = int(name.StartByte())
		if symbol.Name == "" {
			symbol.Name = e.internString(e.text[nameOffset:min(int(name.EndByte()), nameOffset+maxNameBytes)])
		}
		if symbol.Name == "" { // the parser inserted a missing name
			return
		}
	}
	e.addSymbolAt(symbol, nameOffset)
}

// addSymbolAt adds symbol, or merges it with the one of the same kind and name. nameOffset is -1 if the name is not in the text.
func (e *extractor) addSymbolAt(symbol mcptools.Symbol, nameOffset int) {
	key := symbolKey{symbol.Kind, symbol.Name, symbol.Start}
	isReference := symbol.Kind == mcptools.SymbolCall || symbol.Kind == mcptools.SymbolUse
	if nameOffset >= 0 {
		key.offset = nameOffset
		previous := e.nameKinds[nameOffset]
		if symbol.Kind == mcptools.SymbolVariable && source.ContainsWord("function type type_parameter import", previous) {
			return
		}
		// An assignment to a field may also call a setter.
		if !source.ContainsWord(symbol.Modifiers, "field") && previous == "" {
			e.nameKinds[nameOffset] = symbol.Kind
		}
	} else if symbol.Name == "" {
		key.name = strconv.Itoa(symbol.End)
	}
	symbol.Line = e.getLine(key.offset)
	if isReference {
		e.normalizeReference(&symbol, key.offset)
	} else {
		symbol.EndLine = e.getLine(max(symbol.Start, symbol.End-1))
	}
	if index, isRepeated := e.indexes[key]; isRepeated {
		mergeSymbols(&e.symbols[index], symbol)
		return
	}
	e.indexes[key] = len(e.symbols)
	e.symbols = append(e.symbols, symbol)
}

// normalizeReference starts a call or use at its name, and moves a receiver that is a chain of names to Qualifier.
func (e *extractor) normalizeReference(symbol *mcptools.Symbol, nameOffset int) {
	symbol.Start = nameOffset
	if symbol.Qualifier = symbol.Value; strings.ContainsAny(symbol.Value, "#@^(<?") {
		symbol.Qualifier = "?"
	} else {
		symbol.Value = ""
	}
	if end := nameOffset + len(symbol.Name); end < len(e.text) && e.original[end] == '!' && e.text[end] != '!' {
		symbol.Modifiers = joinModifiers(symbol.Modifiers, "macro") // preprocessRust removed the "!"
	}
}

func mergeSymbols(existing *mcptools.Symbol, update mcptools.Symbol) {
	existing.Qualifier, existing.Member = cmp.Or(update.Qualifier, existing.Qualifier), cmp.Or(update.Member, existing.Member)
	existing.Type, existing.Value = cmp.Or(update.Type, existing.Type), cmp.Or(update.Value, existing.Value)
	if update.Kind == mcptools.SymbolCall { // a trailing lambda extends the call
		existing.End = max(existing.End, update.End)
	}
	existing.Arguments = cmp.Or(update.Arguments, existing.Arguments)
	existing.Modifiers = joinModifiers(existing.Modifiers, update.Modifiers)
}

func isScope(symbol *mcptools.Symbol) bool {
	return source.ContainsWord("function type extension scope block", symbol.Kind)
}

// listSymbols returns the symbols in source order. A scope follows any other symbol with the same range, which is therefore outside it.
func (e *extractor) listSymbols() []mcptools.Symbol {
	order := make([]int, 0, len(e.symbols))
	for index := range e.symbols {
		if symbol := &e.symbols[index]; symbol.Kind != mcptools.SymbolBlock || !e.mergedBlocks[[2]int{symbol.Start, symbol.End}] {
			order = append(order, index)
		}
	}
	slices.SortFunc(order, func(first, second int) int {
		a, b := &e.symbols[first], &e.symbols[second]
		if difference := cmp.Or(a.Start-b.Start, b.End-a.End); difference != 0 {
			return difference
		}
		return cmp.Or(lists.CompareTrueFirst(!isScope(a), !isScope(b)), first-second)
	})
	return lists.Map(order, func(index int) mcptools.Symbol { return e.symbols[index] })
}

//go:build cgo

package treesitter

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// preprocessC removes the directives and annotation macros that the grammar does not
// accept in every position. Includes and macro definitions are extracted from the tokens.
func preprocessC(text []byte) iter.Seq[input] {
	return func(yield func(input) bool) {
		tokens, directives := scanC(text)
		blanked := bytes.Clone(text)
		for _, line := range directives {
			blankRange(blanked, line.start, line.end)
		}
		code := tokenList{text, tokens}
		code.tokens, directives = removeBranches(code, directives, blanked)
		isPresent := func(next token) bool { return blanked[next.start] != ' ' }
		removeAnnotations(tokenList{text, lists.Filter(code.tokens, isPresent)}, blanked)
		yield(input{blanked, func(e *extractor) {
			addMissedCalls(e, code)
			for _, line := range directives {
				addDirective(e, tokenList{text, line.tokens}, line)
			}
		}})
	}
}

// removeBranches blanks each "#if 0" branch, and each alternative to a branch that is not a complete
// sequence of declarations or statements. It returns the tokens and directives outside "#if 0".
func removeBranches(code tokenList, directives []directive, blanked []byte) ([]token, []directive) {
	type conditional struct {
		branch                     directive
		isDisabled, keepsOnlyFirst bool
	}
	var stack []conditional
	var disabled [][2]int
	depths := computeBracketDepths(code.tokens)
	for _, line := range directives {
		words := tokenList{code.text, line.tokens}
		keyword := words.getWord(0)
		if strings.HasPrefix(keyword, "if") {
			isDisabled := len(line.tokens) == 2 && string(code.text[line.tokens[1].start:line.tokens[1].end]) == "0"
			stack = append(stack, conditional{branch: line, isDisabled: isDisabled})
		}
		if len(stack) == 0 || !strings.HasPrefix(keyword, "el") && keyword != "endif" {
			continue
		}
		top := &stack[len(stack)-1]
		first, end := top.branch.nextToken, line.nextToken
		switch {
		case top.isDisabled:
			disabled = append(disabled, [2]int{top.branch.end, line.start})
			fallthrough
		case top.keepsOnlyFirst:
			blankRange(blanked, top.branch.end, line.start)
		case first < end:
			top.keepsOnlyFirst = depths[first] != depths[end] || !strings.ContainsRune(";}:,", rune(code.getKind(end-1)))
		}
		if top.branch, top.isDisabled = line, false; keyword == "endif" {
			stack = stack[:len(stack)-1]
		}
	}
	isInside := newRangeTest(disabled)
	return lists.Filter(code.tokens, func(next token) bool { return !isInside(next.start) }),
		lists.Filter(directives, func(line directive) bool { return !isInside(line.start) })
}

// computeBracketDepths returns the number of open brackets before each token, and after the last.
func computeBracketDepths(tokens []token) []int {
	depths := make([]int, len(tokens)+1)
	for index, next := range tokens {
		depths[index+1] = depths[index]
		switch next.kind {
		case '{', '(':
			depths[index+1]++
		case '}', ')':
			depths[index+1]--
		}
	}
	return depths
}

// newRangeTest returns a function that reports whether an offset is in one of ranges, which may nest.
func newRangeTest(ranges [][2]int) func(offset int) bool {
	slices.SortFunc(ranges, func(a, b [2]int) int { return a[0] - b[0] })
	for index := 1; index < len(ranges); index++ {
		ranges[index][1] = max(ranges[index][1], ranges[index-1][1])
	}
	return func(offset int) bool {
		index, _ := slices.BinarySearchFunc(ranges, offset+1, func(bounds [2]int, target int) int { return bounds[0] - target })
		return index > 0 && offset < ranges[index-1][1]
	}
}

func addDirective(e *extractor, words tokenList, line directive) {
	switch keyword := words.getWord(0); {
	case keyword == "include" && len(line.tokens) > 1 && words.getKind(1) != wordToken:
		path := unquotePath(string(words.text[line.tokens[1].start:line.tokens[len(line.tokens)-1].end]))
		e.addSymbolAt(mcptools.Symbol{Kind: mcptools.SymbolImport, Name: "*", Qualifier: path, Start: line.start, End: line.end, Modifiers: "global"}, -1)
	case keyword == "define" && words.getKind(1) == wordToken:
		addMacro(e, words, line)
	}
}

func containsCall(words tokenList, start int) bool {
	for index := start; index < len(words.tokens); index++ {
		if name := words.getWord(index); name != "" && words.getKind(index+1) == '(' && !isKeyword(name) {
			return true
		}
	}
	return false
}

// addMacro adds a macro that has parameters, contains a call or is an alias of another name, and the calls in its body.
func addMacro(e *extractor, words tokenList, line directive) {
	const nameIndex = 1
	body := nameIndex + 1
	hasParameters := words.getKind(body) == '(' && line.tokens[body].start == line.tokens[nameIndex].end
	switch {
	case hasParameters:
		end := max(words.skipBrackets(body, ')'), body+1)
		for ; body < end; body++ {
			if name := words.getWord(body); name != "" {
				e.addSymbolAt(mcptools.Symbol{Kind: mcptools.SymbolParameter, Name: name, Start: line.tokens[body].start, End: line.tokens[body].end}, -1)
			}
		}
	case len(line.tokens) == body+1 && words.getKind(body) == wordToken && !isKeyword(words.getWord(body)):
		e.addSymbolAt(mcptools.Symbol{Kind: mcptools.SymbolCall, Name: words.getWord(body), End: line.end, Modifiers: "optional"}, line.tokens[body].start)
	case !slices.ContainsFunc(line.tokens[body:], func(next token) bool { return next.kind == '(' }) || !containsCall(words, body):
		return
	}
	e.addSymbolAt(mcptools.Symbol{
		Kind: mcptools.SymbolFunction, Name: words.getWord(nameIndex), Start: line.start, End: line.end, Modifiers: "macro global variadic", Private: true,
	}, line.tokens[nameIndex].start)
	for index := body; index < len(line.tokens); index++ {
		if words.getKind(index-1) != '#' {
			addCallAt(e, words, index)
		}
	}
}

// addMissedCalls adds the calls in function bodies that the grammar did not parse
// as calls, such as a macro with a type as its argument, and those in blanked code.
func addMissedCalls(e *extractor, code tokenList) {
	var bodies [][2]int
	for _, symbol := range e.symbols {
		if symbol.Kind == mcptools.SymbolBlock && e.text[symbol.Start] == '{' {
			bodies = append(bodies, [2]int{symbol.Start, symbol.End})
		}
	}
	isInBody := newRangeTest(bodies)
	for index, next := range code.tokens {
		if next.kind != wordToken || !isInBody(next.start) {
			continue
		}
		if kind := e.nameKinds[next.start]; kind != "" && kind != mcptools.SymbolUse {
			continue
		}
		if code.getKind(index+1) == '(' {
			addCallAt(e, code, index)
		} else if name := code.getWord(index); isMacroName(name) || code.getKind(index+1) == ';' && strings.IndexByte(";{}):", code.getKind(index-1)) >= 0 && !isKeyword(name) {
			// It may be a macro without parameters.
			e.addSymbolAt(mcptools.Symbol{Kind: mcptools.SymbolCall, Name: name, End: next.end, Modifiers: "macro optional"}, next.start)
		}
	}
}

// addCallAt adds a call if the token at index is a name that "(" follows.
func addCallAt(e *extractor, code tokenList, index int) {
	name, opening := code.getWord(index), index+1
	if code.getKind(index-1) == '(' && code.getKind(opening) == ')' && code.getKind(index-2) != wordToken { // (function)(argument)
		if opening++; code.getKind(opening) == '(' && name != "" && !isKeyword(name) {
			e.addSymbolAt(mcptools.Symbol{Kind: mcptools.SymbolCall, Name: name, End: code.tokens[opening].end, Modifiers: "optional"}, code.tokens[index].start)
		}
		return
	}
	isDeclaration := source.ContainsWord(primitiveTypes, code.getWord(index-1))
	if name == "" || code.getKind(opening) != '(' || isKeyword(name) || isDeclaration {
		return
	}
	start, end := code.tokens[index].start, max(code.skipBrackets(opening, ')'), opening+1)
	e.addSymbolAt(mcptools.Symbol{
		Kind: mcptools.SymbolCall, Name: name, Value: findReceiverBefore(code.text[:start]),
		Arguments: formatArguments(code, opening+1, end-1), End: code.tokens[end-1].end,
	}, start)
}

// formatArguments returns the arguments between two token indexes, with "?" for each that is not a name.
func formatArguments(code tokenList, start, end int) string {
	var arguments []string
	for start < end {
		next := start
		for next < end && code.getKind(next) != ',' {
			if code.getKind(next) == '(' {
				next = max(code.skipBrackets(next, ')')-1, next)
			}
			next++
		}
		argument := "?"
		if name := code.getWord(start); next == start+1 && name != "" {
			argument = name
		}
		arguments, start = append(arguments, argument), next+1
	}
	return "(" + strings.Join(arguments, ",") + ")"
}

func isKeyword(word string) bool {
	return source.ContainsWord(statementKeywords, word) || source.ContainsWord(primitiveTypes, word) || source.ContainsWord(specifierKeywords, word)
}

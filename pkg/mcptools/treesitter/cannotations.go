//go:build cgo

package treesitter

import (
	"bytes"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
)

const (
	statementKeywords = `if else for while do switch case default return goto break continue throw try catch new delete using namespace operator
		co_return co_await co_yield sizeof alignof alignas decltype typeof __typeof__ defined static_assert _Static_assert _Pragma _Generic
		asm __asm__ __attribute__ __declspec requires concept public private protected template and or not`
	primitiveTypes    = "void char short int long float double signed unsigned bool _Bool auto"
	specifierKeywords = `const volatile static extern inline __inline __inline__ constexpr consteval constinit virtual explicit friend mutable register
		restrict __restrict thread_local typedef typename struct class union enum final override noexcept _Noreturn _Atomic`
	// declarationKeywords start a declaration that cannot have a type before it.
	declarationKeywords = "namespace class struct template public private protected typedef using enum extern"
)

// isMacroName reports whether word is spelled like a macro, as API and __must_check are.
func isMacroName(word string) bool {
	return len(word) > 2 && (word == strings.ToUpper(word) || strings.HasPrefix(word, "__")) && !isKeyword(word)
}

// annotationRemover blanks the macros in declarations, as in "API type name()" and "void Lock() ACQUIRE() {".
type annotationRemover struct {
	tokenList
	blanked []byte
}

// declarationHead describes the tokens before the parameters, initialiser or body of a declaration.
type declarationHead struct {
	names        []int // the token indexes of the names that are not keywords
	hasPrimitive bool
	isClass      bool
	end          int
}

func removeAnnotations(code tokenList, blanked []byte) {
	remover := annotationRemover{code, blanked}
	for index := 0; index < len(code.tokens); index++ {
		if previous := code.getKind(index - 1); previous == 0 || strings.IndexByte(";{}:", previous) >= 0 {
			index = max(index, remover.cleanDeclaration(index)-1)
		}
	}
}

// blankMacro blanks the name at index and its arguments, and returns the index of the next token.
func (r annotationRemover) blankMacro(index int) int {
	end := index + 1
	if r.getKind(end) == '(' {
		end = r.skipBrackets(end, ')')
	}
	blankRange(r.blanked, r.tokens[index].start, r.tokens[end-1].end)
	return end
}

// isStandaloneMacro reports whether index is a macro on a line of its own between declarations, such as BEGIN_NAMESPACE.
func (r annotationRemover) isStandaloneMacro(index int) bool {
	isBetweenDeclarations := r.getKind(index+1) == '}' && r.getKind(index-1) != '{' || source.ContainsWord(declarationKeywords, r.getWord(index+1))
	return isBetweenDeclarations && isMacroName(r.getWord(index)) && bytes.ContainsRune(r.text[r.tokens[index].end:r.tokens[index+1].start], '\n')
}

// cleanDeclaration processes the statement that starts at index, and returns the index after the tokens that it examined.
func (r annotationRemover) cleanDeclaration(index int) int {
	for r.isStandaloneMacro(index) {
		index = r.blankMacro(index)
	}
	if r.getWord(index) == "template" && r.getKind(index+1) == '<' {
		index = r.skipBrackets(index+1, '>')
	}
	head := r.scanHead(index)
	terminator := r.getKind(head.end)
	if terminator == wordToken || len(head.names) == 0 {
		return head.end
	}
	allowedCount := 2 // a type and the declared name
	if head.hasPrimitive || head.isClass && (terminator == '{' || terminator == ':') {
		allowedCount = 1
	}
	for names := head.names; len(names) > allowedCount; {
		extra := max(slices.IndexFunc(names, func(name int) bool { return isMacroName(r.getWord(name)) }), 0)
		if next := r.getKind(names[extra] + 1); extra == len(names)-1 && isMacroName(r.getWord(names[extra])) || next == wordToken {
			r.blankMacro(names[extra])
		}
		names = slices.Delete(names, extra, extra+1)
	}
	switch terminator {
	case '(':
		r.cleanSuffix(r.skipBrackets(head.end, ')'))
	case '[':
		r.cleanSuffix(r.skipBrackets(head.end, ']'))
	}
	return head.end
}

// scanHead also blanks each macro with arguments that precedes another word.
func (r annotationRemover) scanHead(index int) (head declarationHead) {
	const maxNameCount = 8
	for len(head.names) <= maxNameCount {
		kind, word := r.getKind(index), r.getWord(index)
		switch {
		case kind == '*' || kind == '&' || kind == '~' || kind == scopeToken:
		case kind == '<' && r.skipBrackets(index, '>') > index:
			index = r.skipBrackets(index, '>') - 1
		case r.isParenthesizedName(index, head):
			r.blanked[r.tokens[index].start], r.blanked[r.tokens[index+2].start] = ' ', ' '
			head.names, index = append(head.names, index+1), index+2
		case word == "" || source.ContainsWord(statementKeywords, word):
			head.end = index
			return head
		case source.ContainsWord(primitiveTypes, word):
			head.hasPrimitive = true
		case source.ContainsWord(specifierKeywords, word):
			head.isClass = head.isClass || source.ContainsWord("class struct union", word)
		case r.isPrefixMacro(index, head):
			index = r.blankMacro(index) - 1
		case r.getKind(index-1) != scopeToken && (r.getKind(index-1) != '~' || r.getKind(index-2) != scopeToken) || len(head.names) == 0:
			head.names = append(head.names, index)
		}
		index++
	}
	return declarationHead{end: index}
}

// isParenthesizedName reports whether index starts "(name)(" after a result type, which prevents a macro's expansion.
func (r annotationRemover) isParenthesizedName(index int, head declarationHead) bool {
	return r.getKind(index) == '(' && r.getKind(index+1) == wordToken && r.getKind(index+2) == ')' && r.getKind(index+3) == '(' &&
		(head.hasPrimitive || len(head.names) > 1 || len(head.names) == 1 && r.getKind(index-1) == '*')
}

// isPrefixMacro reports whether index is a macro with arguments before a type or a statement, as in DEPRECATED("x") int f().
func (r annotationRemover) isPrefixMacro(index int, head declarationHead) bool {
	if r.getKind(index+1) != '(' || !isMacroName(r.getWord(index)) || len(head.names) > 0 || head.hasPrimitive {
		return false
	}
	next := r.getWord(r.skipBrackets(index+1, ')'))
	return next != "" && !source.ContainsWord("const noexcept override", next)
}

// cleanSuffix blanks the macros that follow a parameter list, if the declaration ends after them.
func (r annotationRemover) cleanSuffix(index int) {
	var macros []int
	for word := r.getWord(index); isMacroName(word) || source.ContainsWord("const noexcept override final", word); word = r.getWord(index) {
		if isMacroName(word) {
			macros = append(macros, index)
		}
		if index++; r.getKind(index) == '(' {
			index = r.skipBrackets(index, ')')
		}
	}
	if strings.IndexByte("{;=:", r.getKind(index)) >= 0 {
		for _, macro := range macros {
			r.blankMacro(macro)
		}
	}
}

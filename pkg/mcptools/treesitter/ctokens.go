//go:build cgo

package treesitter

import "bytes"

// token is a range of C or C++ source. Its kind is wordToken, literalToken, or a punctuation character.
type token struct {
	start, end int
	kind       byte
}

const (
	wordToken    = 'a'
	literalToken = '"'
	scopeToken   = 's' // ::
)

// directive is a preprocessor line, including its continuation lines.
type directive struct {
	start, end int
	tokens     []token // after the "#"
	nextToken  int     // the index of the first token of the code that follows
}

// scanC splits text into the tokens of its code and its directives. Comments are omitted.
func scanC(text []byte) (tokens []token, directives []directive) {
	var current *directive
	isLineStart := true
	for offset := 0; offset < len(text); {
		next := scanToken(text, offset)
		offset = next.end
		switch {
		case next.kind == '\n':
			if isLineStart = true; current != nil {
				current.end, current = next.start, nil
			}
			continue
		case next.kind == ' ':
			continue
		case next.kind == '#' && isLineStart:
			directives = append(directives, directive{start: next.start, end: len(text), nextToken: len(tokens)})
			current = &directives[len(directives)-1]
		case current != nil:
			current.tokens = append(current.tokens, next)
		default:
			tokens = append(tokens, next)
		}
		isLineStart = false
	}
	return tokens, directives
}

// scanToken returns the token at start. Whitespace, comments and line continuations have the kind ' '.
func scanToken(text []byte, start int) token {
	remainder := text[start:]
	skipTo := func(terminator string, from, extra int, kind byte) token {
		if index := bytes.Index(remainder[from:], []byte(terminator)); index >= 0 {
			return token{start, start + from + index + extra, kind}
		}
		return token{start, len(text), kind}
	}
	switch first := remainder[0]; {
	case isNameByte(first):
		return scanWord(text, start)
	case first == '"' || first == '\'':
		return scanQuoted(text, start)
	case first <= ' ' && first != '\n':
		return token{start, start + 1, ' '}
	case len(remainder) < 2:
	case string(remainder[:2]) == "//":
		return skipTo("\n", 2, 0, ' ')
	case string(remainder[:2]) == "/*":
		return skipTo("*/", 2, 2, ' ')
	case string(remainder[:2]) == "\\\n":
		return token{start, start + 2, ' '}
	case string(remainder[:2]) == "::":
		return token{start, start + 2, scopeToken}
	}
	return token{start, start + 1, remainder[0]}
}

// scanWord scans an identifier, a number or a raw string.
func scanWord(text []byte, start int) token {
	isNumber := text[start]-'0' < 10
	end := start
	for end < len(text) && (isNameByte(text[end]) || isNumber && (text[end] == '\'' || text[end] == '.')) {
		end++
	}
	if isNumber {
		return token{start, end, literalToken}
	}
	if end < len(text) && text[end] == '"' && text[end-1] == 'R' && end-start <= 3 {
		const maxDelimiterBytes = 18
		if delimiter, _, isRaw := bytes.Cut(text[end+1:min(end+maxDelimiterBytes, len(text))], []byte("(")); isRaw {
			terminator := []byte(")" + string(delimiter) + `"`)
			if index := bytes.Index(text[end:], terminator); index >= 0 {
				return token{start, end + index + len(terminator), literalToken}
			}
			return token{start, len(text), literalToken}
		}
	}
	return token{start, end, wordToken}
}

// scanQuoted ends an unterminated literal at the end of its line.
func scanQuoted(text []byte, start int) token {
	end := start + 1
	for ; end < len(text) && text[end] != '\n'; end++ {
		if text[end] == text[start] {
			return token{start, end + 1, literalToken}
		}
		if text[end] == '\\' {
			end++
		}
	}
	return token{start, min(end, len(text)), literalToken}
}

// tokenList gives access to tokens without bounds checks.
type tokenList struct {
	text   []byte
	tokens []token
}

// getKind returns 0 if index is out of range.
func (l tokenList) getKind(index int) byte {
	if index < 0 || index >= len(l.tokens) {
		return 0
	}
	return l.tokens[index].kind
}

// getWord returns "" unless the token at index is a word.
func (l tokenList) getWord(index int) string {
	if l.getKind(index) != wordToken {
		return ""
	}
	return string(l.text[l.tokens[index].start:l.tokens[index].end])
}

// skipBrackets returns the index after the bracket that closes the one at index,
// or index if it is not closed within a bounded number of tokens.
func (l tokenList) skipBrackets(index int, closing byte) int {
	const maxTokenCount = 500
	opening, depth := l.getKind(index), 0
	for next := index; next < min(index+maxTokenCount, len(l.tokens)) && (closing != '>' || l.tokens[next].kind != ';'); next++ {
		switch l.tokens[next].kind {
		case opening:
			depth++
		case closing:
			if depth--; depth == 0 {
				return next + 1
			}
		}
	}
	return index
}

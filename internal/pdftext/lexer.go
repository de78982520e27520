package pdftext

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"strings"
)

type tokenKind int

const (
	endToken tokenKind = iota
	numberToken
	stringToken
	nameToken
	delimiterToken
	operatorToken
)

type token struct {
	kind   tokenKind
	text   string
	number float64
}

// maxOperandCount limits the operands of one operator, including the elements of its arrays.
const maxOperandCount = 1 << 18

// A lexer splits a content stream or a CMap (ISO 32000-1, 7.2). The library's lexer cannot skip an inline image.
type lexer struct {
	data     []byte
	operands []token
	// isMalformed is true after an unterminated string or image, or more than maxOperandCount operands.
	isMalformed bool
}

func isWhitespace(c byte) bool { return c <= ' ' }

func isDelimiter(c byte) bool { return strings.IndexByte("()<>[]{}/%", c) >= 0 }

// readOperation returns the next operator, or "" at the end. The operands are valid until the next call.
func (l *lexer) readOperation() (operator string, operands []token) {
	for l.operands = l.operands[:0]; len(l.operands) < maxOperandCount; {
		next := l.readToken()
		if next.kind == operatorToken || next.kind == endToken {
			return next.text, l.operands
		}
		l.operands = append(l.operands, next)
	}
	l.isMalformed = true
	return "", nil
}

// readUntil consumes the bytes before the first one that matches isEnd.
func (l *lexer) readUntil(isEnd func(byte) bool) (consumed []byte) {
	length := 0
	for length < len(l.data) && !isEnd(l.data[length]) {
		length++
	}
	consumed, l.data = l.data[:length], l.data[length:]
	return consumed
}

func (l *lexer) readWord() string {
	return string(l.readUntil(func(c byte) bool { return isWhitespace(c) || isDelimiter(c) }))
}

func (l *lexer) skipWhitespaceAndComments() {
	for {
		if l.readUntil(func(c byte) bool { return !isWhitespace(c) }); len(l.data) == 0 || l.data[0] != '%' {
			return
		}
		l.readUntil(func(c byte) bool { return c == '\n' || c == '\r' })
	}
}

func (l *lexer) readToken() token {
	if l.skipWhitespaceAndComments(); len(l.data) == 0 {
		return token{}
	}
	first := l.data[0]
	if !isDelimiter(first) {
		word := l.readWord()
		if first > '9' || first < '+' {
			return token{kind: operatorToken, text: word}
		}
		number, _ := strconv.ParseFloat(word, 64) // viewers read a malformed number as zero
		return token{kind: numberToken, number: number}
	}
	l.data = l.data[1:]
	switch {
	case first == '/':
		return token{kind: nameToken, text: unescapeName(l.readWord())}
	case first == '(':
		return token{kind: stringToken, text: l.readLiteralString()}
	case first == '<' && bytes.HasPrefix(l.data, []byte("<")):
		l.data = l.data[1:]
	case first == '<':
		digits := bytes.Join(bytes.Fields(l.readUntil(func(c byte) bool { return c == '>' })), nil)
		l.data = bytes.TrimPrefix(l.data, []byte(">"))
		decoded, err := hex.DecodeString(string(digits) + strings.Repeat("0", len(digits)%2))
		l.isMalformed = l.isMalformed || err != nil
		return token{kind: stringToken, text: string(decoded)}
	}
	return token{kind: delimiterToken, text: string(first)}
}

func unescapeName(name string) string {
	parts := strings.Split(name, "#")
	for i, part := range parts[1:] {
		if decoded, err := hex.DecodeString(part[:min(len(part), 2)]); err == nil {
			parts[i+1] = string(decoded) + part[2*len(decoded):]
		}
	}
	return strings.Join(parts, "")
}

func (l *lexer) readLiteralString() string {
	var text []byte
	for depth := 1; len(l.data) > 0; {
		c := l.data[0]
		l.data = l.data[1:]
		switch c {
		case '\\':
			text = l.appendEscape(text)
			continue
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return string(text)
			}
		}
		text = append(text, c)
	}
	l.isMalformed = true
	return ""
}

// appendEscape consumes the escape sequence after a backslash.
func (l *lexer) appendEscape(text []byte) []byte {
	var value byte
	length := 0
	for ; length < min(3, len(l.data)) && '0' <= l.data[length] && l.data[length] <= '7'; length++ {
		value = value<<3 | (l.data[length] - '0')
	}
	if l.data = l.data[length:]; length > 0 || len(l.data) == 0 {
		return append(text, value)
	}
	value, l.data = l.data[0], l.data[1:]
	switch index := strings.IndexByte("nrtbf", value); {
	case index >= 0:
		text = append(text, "\n\r\t\b\f"[index])
	case value == '\r':
		l.data = bytes.TrimPrefix(l.data, []byte("\n"))
	case value != '\n':
		text = append(text, value)
	}
	return text
}

// skipInlineImage consumes the image data after an ID operator. It ends at an EI operator that ASCII text follows.
func (l *lexer) skipInlineImage() {
	const lookaheadBytes = 10
	for {
		_, rest, isFound := bytes.Cut(l.data, []byte("EI"))
		if l.data = rest; !isFound {
			l.isMalformed = true
			return
		}
		isBinary := bytes.ContainsFunc(rest[:min(len(rest), lookaheadBytes)], func(r rune) bool { return r > '~' || r < '\t' })
		if len(rest) == 0 || isWhitespace(rest[0]) && !isBinary {
			return
		}
	}
}

package secrets

import "strings"

// A byteClass is a set of byte categories.
type byteClass uint16

const (
	lower byteClass = 1 << iota
	upper
	digit
	hex
	underscore
	dash
	dot
	base64Symbol   // + / =
	escapeSymbol   // % and ~, which occur in URL-encoded tokens
	passwordSymbol // symbols that people and generators add to passwords
	delimiter      // punctuation that separates values in code
	blank          // space and tab
	unquoted       // can occur in a value without quotes

	letter     = lower | upper
	alnum      = letter | digit
	identifier = alnum | underscore
	base64URL  = identifier | dash
	dotted     = base64URL | dot
	base64Std  = alnum | base64Symbol
	tokenByte  = dotted | base64Symbol | escapeSymbol
)

const quotes = "\"'`"

var byteClasses = func() (table [256]byteClass) {
	for char := '!'; char < 256; char++ {
		table[char] = unquoted
	}
	for _, char := range quotes + `\` {
		table[char] = 0
	}
	for class, chars := range map[byteClass]string{
		lower: "abcdefghijklmnopqrstuvwxyz", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", digit: "0123456789", hex: "0123456789abcdefABCDEF",
		underscore: "_", dash: "-", dot: ".", base64Symbol: "+/=", escapeSymbol: "%~", passwordSymbol: "!@#$%^&*?~",
		delimiter: "=<>(){}[],;:|", blank: " \t",
	} {
		for _, char := range chars {
			table[char] |= class
		}
	}
	return table
}()

// isClassAt reports whether text[index] is in class. It is false if index is out of range.
func isClassAt(text string, index int, class byteClass) bool {
	return uint(index) < uint(len(text)) && byteClasses[text[index]]&class != 0
}

// isByteAt reports whether text[index] is one of chars. It is false if index is out of range.
func isByteAt(text string, index int, chars string) bool {
	if uint(index) >= uint(len(text)) {
		return false
	}
	for i := range len(chars) {
		if chars[i] == text[index] {
			return true
		}
	}
	return false
}

// skipForward returns the end of the run of bytes in class that starts at index.
func skipForward(text string, index int, class byteClass) int {
	for isClassAt(text, index, class) {
		index++
	}
	return index
}

// skipBackward returns the start of the run of bytes in class that ends at index.
func skipBackward(text string, index int, class byteClass) int {
	for isClassAt(text, index-1, class) {
		index--
	}
	return index
}

func containsOnly(text string, class byteClass) bool { return skipForward(text, 0, class) == len(text) }

func containsClass(text string, class byteClass) bool {
	for i := range len(text) {
		if byteClasses[text[i]]&class != 0 {
			return true
		}
	}
	return false
}

func countClass(text string, class byteClass) (count int) {
	for i := range len(text) {
		if byteClasses[text[i]]&class != 0 {
			count++
		}
	}
	return count
}

// truncateAfter cuts text length bytes after index. A bounded lookahead keeps the scan linear.
func truncateAfter(text string, index, length int) string { return text[:min(len(text), index+length)] }

// sliceBefore returns at most length bytes that end at index.
func sliceBefore(text string, index, length int) string { return text[max(0, index-length):index] }

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && text[0]|0x20 == prefix[0]|0x20 && strings.EqualFold(text[:len(prefix)], prefix)
}

func hasSuffixFold(text string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if len(text) >= len(suffix) && hasPrefixFold(text[len(text)-len(suffix):], suffix) {
			return true
		}
	}
	return false
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

func containsAnySubstring(text string, substrings ...string) bool {
	for _, substring := range substrings {
		if strings.Contains(text, substring) {
			return true
		}
	}
	return false
}

// isWordStart reports whether a word of a snake_case or camelCase name starts at index.
func isWordStart(text string, index int) bool {
	return !isClassAt(text, index-1, letter) ||
		isClassAt(text, index, upper) && (isClassAt(text, index-1, lower) || isClassAt(text, index+1, lower))
}

// findNextWord returns the first word of name at or after index, and its end. The word is empty if there is none.
func findNextWord(name string, index int) (word string, end int) {
	for index < len(name) && !isClassAt(name, index, letter) {
		index++
	}
	end = min(index+1, len(name))
	for isClassAt(name, end, letter) && !isWordStart(name, end) {
		end++
	}
	return name[index:end], end
}

// hasWordPrefix reports whether a word of text starts with one of prefixes, in any letter case.
func hasWordPrefix(text string, prefixes ...string) bool {
	for i := range len(text) {
		if !isWordStart(text, i) {
			continue
		}
		for _, prefix := range prefixes {
			if hasPrefixFold(text[i:], prefix) {
				return true
			}
		}
	}
	return false
}

// cutLastLine splits text at its last line break, which may be escaped as in a JSON string.
func cutLastLine(text string) (before, line string) {
	for i := len(text) - 1; i >= 0; i-- {
		switch {
		case text[i] == '\n':
			return text[:i], text[i+1:]
		case text[i] == '\\' && isByteAt(text, i+1, "n"):
			return text[:i], text[i+2:]
		}
	}
	return "", text
}

// isLineEnd reports whether a line ends at index, with a real or an escaped line break.
func isLineEnd(text string, index int) bool {
	return index >= len(text) || isByteAt(text, index, "\r\n") || text[index] == '\\' && isByteAt(text, index+1, "rn")
}

// findLineEnd returns the index at which the line that contains index ends.
func findLineEnd(text string, index int) int {
	for !isLineEnd(text, index) {
		index++
	}
	return index
}

// measureEscape returns the length of the backslash escape at the start of text.
func measureEscape(text string) int {
	if len(text) >= 6 && text[1] == 'u' && containsOnly(text[2:6], hex) {
		return 6
	}
	return min(2, len(text))
}

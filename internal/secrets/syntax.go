package secrets

import "strings"

// A literal is the value that follows a name. Its text is at most maxValueLength bytes.
type literal struct {
	start, end int
	text       string
	isQuoted   bool
	isListItem bool // a comma or a bracket follows it, as in code
}

// A binding is the syntax between a name and its value.
type binding int

const (
	unbound    binding = iota
	adjacent           // a space, comma or bracket, which can also separate unrelated items
	assigned           // = := => == or :
	configured         // NAME=value, --name=value, <name>value or a configuration line, where an unquoted word is a literal
)

// parseBinding returns the binding after the name that ends at nameEnd, and the index at which its value would start.
func parseBinding(text string, nameEnd int) (binding, int) {
	text = truncateAfter(text, nameEnd, maxValueLength)
	closed := nameEnd // after any quote or bracket that closes the name
	for isByteAt(text, closed, `\"'[]`) {
		closed++
	}
	index := skipForward(text, closed, blank)
	if fieldStart, valueStart := findValueField(text, index); fieldStart > nameEnd {
		return assigned, valueStart
	}
	// A fallback for an unset variable.
	for _, operator := range [...]string{`|| `, `?? `, `or `, `) or `, `) || `, `) ?? `, `) ?: `} {
		if strings.HasPrefix(text[index:], operator) && isByteAt(text, index+len(operator), `"'\`) {
			return adjacent, index + len(operator)
		}
	}
	operatorStart := skipType(text, index, index > closed)
	index = operatorStart
	for index-operatorStart < 3 && isByteAt(text, index, "=:>!?") {
		index++
	}
	if strings.HasPrefix(text[operatorStart:index], "=?") || strings.HasPrefix(text[operatorStart:index], "=!") {
		index = operatorStart + 1 // the symbol starts the value
	}
	switch text[operatorStart:index] {
	case "=", ":", ":=", "=>", "==", "===", "!=", "!==", "?=":
		return assigned, skipToValue(text, index)
	case ">":
		return adjacent, index
	case "":
		isArgument := isByteAt(text, index, "(") || isByteAt(text, index, ",") && closed > nameEnd
		if next := skipForward(text, index+1, blank); isArgument && isByteAt(text, next, `"'\`) {
			return adjacent, next
		}
		if !isArgument && index > closed {
			return adjacent, index
		}
	}
	return unbound, index
}

// skipToValue skips the blanks after an operator, and the line break that a formatter inserts before a long literal.
func skipToValue(text string, index int) int {
	for _, lineEnd := range [...]string{"\n", " (\n"} {
		if !strings.HasPrefix(text[index:], lineEnd) {
			continue
		}
		next := skipForward(text, index+len(lineEnd), blank)
		if value := parseQuotedLiteral(text, next); looksGenerated(value.text) && !isByteAt(text, value.end+1, ":") {
			return next
		}
	}
	return skipForward(text, index, blank)
}

// findValueField finds a field "value" after a name that is itself a value, as in XML or
// Kubernetes YAML. It returns the starts of the field and of its value, or zeros.
func findValueField(text string, index int) (fieldStart, valueStart int) {
	for isByteAt(text, index, " \r\n,\"\\") || isByteAt(text, index, "nr") && text[index-1] == '\\' {
		index++
	}
	for _, field := range [...]string{"value=", "value:", `value":`} {
		if strings.HasPrefix(text[index:], field) {
			return index, skipForward(text, index+len(field), blank)
		}
	}
	return 0, 0
}

// skipType skips a type annotation between a name and "=", which follows a colon or a space.
func skipType(text string, index int, isAfterSpace bool) int {
	end := skipForward(text, index+1, blank)
	isAfterColon := isByteAt(text, index, ":") && end > index+1
	if !isAfterColon && (!isAfterSpace || !isClassAt(text, index, letter)) {
		return index
	}
	if strings.HasPrefix(text[min(end, len(text)):], "&'static ") {
		end += len("&'static ")
	}
	for isClassAt(text, end, identifier) || isByteAt(text, end, "&[]?") {
		end++
	}
	if strings.HasPrefix(text[min(end, len(text)):], " = ") {
		return end + 1
	}
	return index
}

// parseQuotedLiteral parses the string literal at index. Its quotes may be escaped, because it is inside another string.
func parseQuotedLiteral(text string, index int) literal {
	const maxLiteralLength = 16 << 10
	for _, conversion := range [...]string{"[]byte(", "String::from("} {
		if strings.HasPrefix(text[index:], conversion) {
			index += len(conversion)
		}
	}
	if isByteAt(text, index, "bruL@") {
		index++
	}
	start := index
	for start-index < 3 && isByteAt(text, start, `\`) {
		start++
	}
	if !isByteAt(text, start, quotes) || isClosingQuote(text, start) {
		return literal{}
	}
	start++
	quote := text[index:start]
	for end := start; end < min(len(text), start+maxLiteralLength) && text[end] != '\n'; end++ {
		switch {
		case strings.HasPrefix(text[end:], quote):
			return literal{start: start, end: end, text: truncateAfter(text[start:end], 0, maxValueLength), isQuoted: true}
		case text[end] == '\\' && !isByteAt(text, end+1, "\n"):
			end++
		case text[end] == '"' && isClosingQuote(text, end):
			return literal{}
		}
	}
	return literal{}
}

// isClosingQuote reports whether the byte after the quote at index shows that it closes a string.
func isClosingQuote(text string, index int) bool {
	return index+1 == len(text) || isByteAt(text, index+1, ",:]}) \t\r\n")
}

func parseUnquotedLiteral(text string, index int, isInQuery bool) literal {
	word := text[index:skipForward(truncateAfter(text, index, maxValueLength), index, unquoted)]
	word, _, _ = strings.Cut(word, "</")
	if isInQuery {
		word, _, _ = strings.Cut(word, "&")
	}
	if i := strings.IndexAny(word, ";&"); i >= 0 && isByteAt(word, skipForward(word, i+1, identifier), "=") {
		word = word[:i] // the next field of a connection string or a form
	}
	trimmed := word
	if len(word) < maxValueLength {
		trimmed = strings.TrimRight(word, ",;)]}.:")
	}
	isListItem := strings.ContainsAny(word[len(trimmed):], ",)]}:") || strings.HasSuffix(word, ";") && isClassAt(text, index-1, blank)
	return literal{start: index, end: index + len(trimmed), text: trimmed, isListItem: isListItem}
}

// parseArgument parses the quoted or unquoted command-line argument at index.
func parseArgument(text string, index int) literal {
	if value := parseQuotedLiteral(text, index); value.isQuoted {
		return value
	}
	end := skipForward(truncateAfter(text, index, maxValueLength), index, unquoted)
	word := strings.TrimRight(text[index:end], ";)")
	return literal{start: index, end: index + len(word), text: word}
}

// isInExpansion reports whether the name at nameStart is the variable of a ${...} expansion.
func isInExpansion(text string, nameStart int) bool {
	before := sliceBefore(text, nameStart, maxValueLength)
	return strings.HasSuffix(before[:skipBackward(before, len(before), dotted)], "${")
}

// parseExpansionDefault parses the default of ${NAME:-value}, ${NAME:=value} or Spring's ${name:value}.
func parseExpansionDefault(text string, colon int) literal {
	start := colon + 1
	if isByteAt(text, start, "-=") {
		start++
	}
	word := text[start:skipForward(truncateAfter(text, start, maxValueLength), start, unquoted)]
	value, _, isClosed := strings.Cut(word, "}")
	if !isClosed || isByteAt(text, colon+1, "?+") {
		return literal{}
	}
	return literal{start: start, end: start + len(value), text: value}
}

// endsConfigLine reports whether value is an unquoted word that only a comment may follow on its line.
func (value literal) endsConfigLine(text string) bool {
	next := skipForward(text, value.end, blank)
	return !value.isQuoted && isClassAt(value.text, 0, alnum) && (next == len(text) || isByteAt(text, next, "\r\n#"))
}

// isDistinctFromCode reports whether value is unlikely to be a variable, a type or a list item.
func (value literal) isDistinctFromCode() bool {
	text := value.text
	if len(text) < 6 || value.isListItem || !containsClass(text, letter) {
		return false
	}
	if !containsOnly(text, dotted) {
		return containsClass(text, digit) || strings.ContainsAny(text[1:], "@#$%^")
	}
	return containsClass(text, digit) && (value.isQuoted ||
		!hasWordPrefix(text, "pass", "pw", "secret", "key", "int", "uint", "byte", "utf", "base", "sha", "hash", "arg", "param", "str", "val"))
}

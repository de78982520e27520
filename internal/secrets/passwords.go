package secrets

import "strings"

// scanWindow examines the words that follow a secret's name, for the values that findTokens
// cannot recognise: short ones, those with symbols, and human-chosen passwords. Each byte is scanned once.
func (s *scanner) scanWindow(start, end int) {
	limit := min(len(s.text), end)
	index := max(start, s.windowEnd)
	for index < limit {
		wordStart, classes := index, byteClass(0)
		for ; index < len(s.text) && byteClasses[s.text[index]]&unquoted != 0; index++ {
			classes |= byteClasses[s.text[index]]
		}
		switch {
		case index == wordStart && s.text[index] == '\\':
			index += measureEscape(s.text[index:])
		case index == wordStart:
			index++
		case index-wordStart >= 4 && index-wordStart <= maxValueLength:
			s.examineWord(wordStart, index, classes)
		}
	}
	s.windowEnd = index
}

// examineWord examines text[start:end] as one value, and then its parts between delimiters.
func (s *scanner) examineWord(start, end int, classes byteClass) {
	if classes&delimiter == 0 {
		s.examineLiteral(start, end, classes)
		return
	}
	word := s.text[start:end]
	if classes&(digit|passwordSymbol) == 0 && !strings.Contains(word, "</") {
		return
	}
	isLiteral := s.isQuoted(start, end) || !s.isSource && isClassAt(s.text, start-1, blank) && isLineEnd(s.text, end) && !isByteAt(word, 0, ":,]}[{<")
	if isLiteral && len(word) >= 12 && classes&passwordSymbol != 0 && !isByteAt(word, 0, ":,") && measureIrregularity(word) >= 40 && s.examineLiteral(start, end, classes) {
		return
	}
	s.examineParts(start, end)
}

// examineParts examines each part of text[start:end] between delimiters, unless it is a name that is called, indexed or assigned.
func (s *scanner) examineParts(start, end int) {
	for start < end {
		partEnd, partClasses := start, byteClass(0)
		for ; partEnd < end && !isClassAt(s.text, partEnd, delimiter); partEnd++ {
			partClasses |= byteClasses[s.text[partEnd]]
		}
		if isByteAt(s.text, start, "-") && isByteAt(s.text, start-1, ":") {
			start++
		}
		if partEnd-start >= 4 && !isByteAt(s.text, partEnd, "([{=") {
			s.examineLiteral(start, partEnd, partClasses)
		}
		start = partEnd + 1
	}
}

// examineLiteral redacts text[start:end] if its form and the evidence indicate a password, and reports whether it did.
func (s *scanner) examineLiteral(start, end int, classes byteClass) bool {
	isQuoted := s.isQuoted(start, end)
	if isQuoted && isByteAt(s.text, end+1, ":") {
		return false // the key of an object
	}
	isExplicit := s.isExplicitValue(start, end, isQuoted)
	if !isExplicit && (end-start < 7 || classes&(digit|passwordSymbol) == 0) {
		return false
	}
	if !isQuoted {
		end = start + len(strings.TrimRight(s.text[start:end], "."))
	}
	value := s.text[start:end]
	hasPasswordForm, isChosen := s.classifyLiteral(start, end, isQuoted)
	if !hasPasswordForm && (!isExplicit || !canBePassword(value)) || isInMarker(s.text, start) || s.isCode(start, end) {
		return false
	}
	found := s.findEvidence(start, end)
	if isChosen && (s.isTranslation || !found.allowsChosenPassword(isQuoted)) {
		return false
	}
	level := s.rateLiteral(found, hasPasswordForm, isExplicit)
	kind := found.name.selectKind(found.role)
	if found.role == roleCall {
		kind = kindPassword
	}
	s.addSpan(start, end, kind, level)
	return level != notSecret
}

// classifyLiteral reports whether text[start:end] has the form of a password, and whether that form is human-chosen.
func (s *source) classifyLiteral(start, end int, isQuoted bool) (hasPasswordForm, isChosen bool) {
	value := s.text[start:end]
	isShortToken := (len(value) < minTokenLength || !containsOnly(value, tokenByte)) && isRandomPassword(value)
	isChosen = !isShortToken && looksLikePassword(value)
	return (isShortToken || isChosen) && (isQuoted || s.isUnquotedPassword(start, end, isShortToken)), isChosen
}

// isRandomPassword reports whether value is generated, possibly with symbols, and is not a format string or a URL.
func isRandomPassword(value string) bool {
	return len(value) >= 10 && containsClass(value, lower) && containsClass(value, upper|digit) && countClass(value, letter) >= 4 &&
		measureIrregularity(value) >= 45 && isASCII(value) && !isPatterned(value) && !isHexadecimal(value) && !isPlaceholder(value) &&
		strings.Count(value, "%")*5 < len(value) && !isCodeNotation(value) && !hasDigestSuffix(value) && !hasTechnicalNumber(value) && !strings.Contains(value, "**")
}

func (s *source) rateLiteral(found evidence, hasPasswordForm, isExplicit bool) confidence {
	isPassword := found.role >= roleAmbiguousPassword && found.name.union&labelWord == 0
	switch {
	case hasPasswordForm && found.relation == direct && hasSuffixFold(found.name.text, "salt"):
		return uncertain
	case found.role < roleCall || found.relation == enclosing:
		return notSecret
	case !hasPasswordForm && (!isPassword || found.relation != direct || s.isTranslation):
		return notSecret
	case hasPasswordForm && isExplicit && isPassword && found.relation == direct && !s.isExample:
		return certain
	}
	return uncertain
}

// isUnquotedPassword reports whether an unquoted word that looks like a password is not an identifier.
func (s *source) isUnquotedPassword(start, end int, isShortToken bool) bool {
	value := s.text[start:end]
	if isByteAt(s.text, start-1, "<|") && isByteAt(s.text, end, ">|") {
		return false // a placeholder, or a tokenizer's special token
	}
	if containsClass(value, passwordSymbol) && (!s.isSource || !containsOnly(value[strings.IndexByte(value, '$')+1:], digit)) ||
		isByteAt(s.text, start-1, ">") {
		return true
	}
	if isByteAt(s.text, start-1, "([") && !strings.HasSuffix(s.text[:start], "CDATA[") || isByteAt(s.text, end, "){") {
		return false
	}
	if !s.isSource {
		return isShortToken || isClassAt(value, len(value)-2, digit) || hasDigitSubstitution(value) || isLineEnd(s.text, end)
	}
	return s.isInStringOrComment(start)
}

// isInStringOrComment reports whether a string or a comment starts before index on its line, and is still open.
func (s *source) isInStringOrComment(index int) bool {
	_, line := cutLastLine(sliceBefore(s.text, index, maxValueLength))
	isInString := strings.Count(line, `"`)%2 == 1 || strings.Count(line, "'")%2 == 1
	return isInString || containsAnySubstring(line, "// ", "# ")
}

// isExplicitValue reports whether text[start:end] is the complete value of a field such as `default = "x"`
// or `<string>x</string>`, or the only line of a YAML block scalar.
func (s *source) isExplicitValue(start, end int, isQuoted bool) bool {
	isElement := isByteAt(s.text, start-1, ">") && strings.HasPrefix(s.text[end:], "</")
	if !isQuoted && !isElement && (!s.isConfig || !isLineEnd(s.text, end)) {
		return false
	}
	before := strings.TrimRight(sliceBefore(s.text, start, 64), " \t\\\"'")
	if previous := strings.TrimRight(before, "\r\n"); len(previous) < len(before) {
		return !isQuoted && hasSuffixFold(previous, ": >", ": |", ": >-", ": |-")
	}
	if !isByteAt(before, len(before)-1, "=:>") {
		return false
	}
	before = strings.TrimRight(before, " \\\"'=:>")
	return hasSuffixFold(before, "default", "value", "fallback", "<string")
}

// findSymbolPasswords redacts, without a name, each word that has both letter cases, a digit and a symbol.
func (s *scanner) findSymbolPasswords() {
	for _, symbol := range []byte("!@#$%&*^") {
		for index := 0; index < len(s.text); index++ {
			offset := strings.IndexByte(s.text[index:], symbol)
			if offset < 0 {
				break
			}
			if index += offset; isClassAt(s.text, index-1, alnum) {
				start := skipBackward(s.text, index, base64URL|passwordSymbol)
				index = skipForward(s.text, index, base64URL|passwordSymbol)
				s.examineSymbolPassword(start, index)
			}
		}
	}
}

func (s *scanner) examineSymbolPassword(start, end int) {
	value := s.text[start:end]
	if len(value) < 10 || len(value) > 64 || !isMixedCaseWithDigit(value) {
		return
	}
	isWord := !s.isSource && isByteAt(s.text, start-1, " \t\n=") && (isLineEnd(s.text, end) || isClassAt(s.text, end, blank))
	if !isWord && !s.isQuoted(start, end) || isPercentEncoded(value) {
		return
	}
	// Without a name, a human-chosen password is recognised only by its typical ending: digits and a symbol.
	isChosen := isByteAt(value, len(value)-1, "!@#$") && isClassAt(value, len(value)-2, digit) && looksLikePassword(value)
	if (isChosen || isRandomPassword(value) && isRandom(value)) && s.findEvidence(start, end).role != rolePublic {
		s.addSpan(start, end, kindPassword, uncertain)
	}
}

// isPercentEncoded reports whether every symbol in value is the % of a URL escape.
func isPercentEncoded(value string) bool {
	for i := range len(value) {
		if isClassAt(value, i, passwordSymbol) && (value[i] != '%' || !isClassAt(value, i+1, hex) || !isClassAt(value, i+2, hex)) {
			return false
		}
	}
	return true
}

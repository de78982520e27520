package secrets

import "strings"

// The number of bytes after a name in which scanWindow searches for its value.
const (
	passwordWindowLength = 320
	tokenWindowLength    = 96
)

// An assignment is a name with the literal that directly follows it.
type assignment struct {
	name    parsedName
	role    role
	binding binding
	value   literal
}

// examineName searches for the value of the name that contains the keyword ending at keywordEnd. It returns the name's end.
func (s *scanner) examineName(keywordEnd int) int {
	text := s.text
	start, end := skipBackward(text, keywordEnd, base64URL), skipForward(text, keywordEnd, base64URL)
	if isByteAt(text, start-1, `\`) && isByteAt(text, start, "nrt") && !hasPrefixFold(text[start:], "token") {
		start++
	}
	if end-start > maxValueLength {
		return end
	}
	name := parseName(text[start:end])
	nameRole := name.classifyRole()
	if nameRole < roleWeakKey || name.isVerb(text[end:]) || isInMarker(text, start) || isResourceName(text, start, end) {
		return end
	}
	if nameRole >= roleToken || len(name.text) > len("key") && hasSuffixFold(name.text, "key") {
		s.examineAssignment(assignment{name: name, role: nameRole}, start, end)
	}
	if nameRole >= roleCall && isByteAt(text, end, "(= ") {
		findCredentialPair(s, end)
	}
	s.scanAroundName(name, nameRole, start, end)
	return end
}

// scanAroundName searches for a value that does not directly follow the name text[start:end].
func (s *scanner) scanAroundName(name parsedName, nameRole role, start, end int) {
	switch text := s.text; {
	case nameRole > roleToken:
		s.scanWindow(findWindowStart(text, start, end), end+passwordWindowLength)
	case nameRole == roleCall && name.isCalled(text[end:]):
		s.scanWindow(end, end+passwordWindowLength)
	case nameRole == roleToken && name.endsInCredential(), hasSuffixFold(name.text, "salt"):
		s.scanWindow(end, end+tokenWindowLength)
	}
}

// findWindowStart returns the end of the name text[start:end], or an earlier index if the syntax puts the value first.
func findWindowStart(text string, start, end int) int {
	before := strings.TrimRight(sliceBefore(text, start, maxLookaheadBytes), `"' `)
	if !hasSuffixFold(before, ".equals(", "==", "|", "name:", "name=", `name":`) {
		return end
	}
	if start <= maxLookaheadBytes {
		return 0
	}
	return skipForward(text[:start], start-maxLookaheadBytes, unquoted)
}

// isResourceName reports whether text[start:end] is a component of an ARN, which only refers to a secret.
func isResourceName(text string, start, end int) bool {
	return isByteAt(text, start-1, ":") && isByteAt(text, end, ":") && strings.Contains(sliceBefore(text, start, maxValueLength), "arn:")
}

// examineAssignment redacts the literal that is bound to the name text[start:end].
func (s *scanner) examineAssignment(current assignment, start, end int) {
	text := s.text
	var valueStart int
	if current.binding, valueStart = parseBinding(text, end); current.binding == unbound {
		return
	}
	value, operator := parseQuotedLiteral(text, valueStart), text[end:valueStart]
	switch {
	case strings.HasPrefix(operator, " : ") && strings.HasSuffix(text[:start], " ? "):
		return // the second branch of a conditional expression
	case operator == ":" && isByteAt(text, start-1, "=") && isByteAt(text, skipForward(text, valueStart, letter|underscore), "="):
		return // the value of an option in a list such as mode=pass:count=1
	case value.isQuoted:
	case isByteAt(operator, 0, ":") && isInExpansion(text, start):
		value, current.binding = parseExpansionDefault(text, end), configured
	case !strings.ContainsAny(operator, `"'`): // after a quoted name, an unquoted value is a number or a variable
		value = parseUnquotedLiteral(text, valueStart, isByteAt(text, start-1, "?&"))
	}
	if current.value = value; len(value.text) < 4 {
		return
	}
	current.binding = s.refineBinding(current, start, operator)
	level := s.rateAssignment(current)
	if current.name.isHash() {
		level = min(level, uncertain)
	}
	if !value.isQuoted && value.end-value.start == maxValueLength && level != notSecret {
		value.end = skipForward(text, value.end, unquoted)
	}
	s.addSpan(value.start, value.end, current.name.selectKind(current.role), level)
}

// refineBinding uses the context of an assignment to decide whether an unquoted word is a literal, and an argument is a default.
func (s *source) refineBinding(current assignment, nameStart int, operator string) binding {
	name, value := current.name.text, current.value
	isEnvironmentName := !containsClass(name, lower)
	switch {
	case operator == "=" && !value.isQuoted && (isEnvironmentName || name[0] == '-' || isByteAt(s.text, nameStart-1, "?&;")),
		operator == ">" && isByteAt(s.text, nameStart-1, "<") && strings.HasPrefix(s.text[value.end:], "</"),
		s.isConfig && current.binding == assigned && current.role == rolePassword && value.endsConfigLine(s.text) &&
			(isEnvironmentName || !hasSuffixFold(name, "secret") || containsClass(value.text, digit)):
		return configured
	case current.binding == adjacent && value.isQuoted && isEnvironmentName && containsClass(value.text, lower) &&
		hasWordPrefix(sliceBefore(s.text, nameStart, len("getEnvironmentVariable('")), "env", "getenv"):
		return assigned
	}
	return current.binding
}

// rateAssignment decides whether the value is a secret, and how certainly.
func (s *source) rateAssignment(current assignment) confidence {
	value := current.value.text
	if current.value.isQuoted && hasPrefixFold(value, "token ") && hasSuffixFold(current.name.text, "authorization") {
		value = value[len("token "):]
	}
	switch {
	case !current.value.isQuoted && isExpression(value), current.role < roleToken && len(value) < 24, !canBePassword(value):
		return notSecret
	case current.role < roleToken:
		return rateWeakKey(current)
	case containsClass(value, blank):
		return s.ratePhrase(current)
	case looksGenerated(value) && (current.value.isQuoted || current.binding == configured || containsClass(value, digit) || len(value) >= 24):
		return s.rateGeneratedAssignment(current, value)
	case current.role == roleToken || !s.isChosenPassword(current):
		return notSecret
	}
	return s.rateChosenPassword(value)
}

func rateWeakKey(current assignment) confidence {
	value := current.value.text
	if current.binding != adjacent && containsOnly(value, base64URL) && containsClass(value, upper) && containsClass(value, lower) && containsClass(value, digit) && looksGenerated(value) {
		return uncertain
	}
	return notSecret
}

// ratePhrase rates a value that contains spaces.
func (s *source) ratePhrase(current assignment) confidence {
	value := current.value.text
	if len(value) >= 32 && countClass(value, blank)*10 < len(value) && measureIrregularity(value) >= 40 && isASCII(value) {
		return uncertain // generated from all printable characters, like a WordPress salt
	}
	if current.binding == assigned && current.role == rolePassword && !s.isTranslation && current.name.union&labelWord == 0 &&
		(hasSuffixFold(current.name.text, "passphrase") || isPassphrase(value)) {
		return uncertain
	}
	return notSecret
}

func (s *source) rateGeneratedAssignment(current assignment, value string) confidence {
	isToken := current.role == roleToken
	switch {
	case isToken && !current.canBeToken(value),
		s.isTranslation && (!containsClass(value, digit) || !containsClass(value, lower) || value[0] == '\\'):
		return notSecret
	case isToken && isGenerated(value) && !s.isExample:
		return certain
	case isToken:
		return uncertain
	}
	return s.rateChosenPassword(value)
}

// canBeToken excludes the code, names and identifiers that looksGenerated accepts.
func (current assignment) canBeToken(value string) bool {
	switch {
	case !containsOnly(value, dotted|base64Symbol) && (current.binding == adjacent || len(value) < 24),
		!current.value.isQuoted && current.binding != configured && len(value) < minUnnamedLength && !isGenerated(value),
		measureIrregularity(value) < 25 && !containsOnly(value, hex|dash),
		isUUID(value) && !current.name.endsInCredential():
		return false
	}
	return !isCodeNotation(value)
}

// isMessageOrPrefix reports whether plain words are a route, the key of a message or the prefix of a token.
func isMessageOrPrefix(name parsedName, value string) bool {
	return name.union&labelWord != 0 || strings.HasSuffix(value, "_") || strings.Contains(value, ".") && parseName(value).union&labelWord != 0
}

// isRandomLetters reports whether value is a generated password of only letters, such as an app password.
func isRandomLetters(value string) bool {
	return len(value) >= 12 && containsOnly(value, letter) && measureIrregularity(value) >= 25
}

// rateChosenPassword rates a value in the position of a password. Plain words may be a label
// or a development default, so only a value with the form of a real password is a finding.
func (s *source) rateChosenPassword(value string) confidence {
	isExample := s.isExample || hasWordPrefix(value, "test", "demo", "secret", "password")
	if !isPasswordHash(value) && (isGenerated(value) || !isExample && (looksLikePassword(value) || isRandomPassword(value))) {
		return certain
	}
	return uncertain
}

// isChosenPassword reports whether a value that is not generated is a password, given a password's name.
func (s *source) isChosenPassword(current assignment) bool {
	name, value := current.name.text, current.value
	if s.isTranslation && !looksLikePassword(value.text) || hasSuffixFold(name, "mnemonic") || isPlainWords(value.text) && isMessageOrPrefix(current.name, value.text) {
		return false
	}
	if current.binding == configured && !value.isListItem || current.binding == assigned && value.isQuoted {
		return current.role == rolePassword || !isPlainWords(value.text) || isRandomLetters(value.text)
	}
	// The value could also be a variable, a type, the next item of a list or a word of a sentence.
	isInSentence := current.binding == adjacent && !value.isQuoted && name[0] != '-' && containsClass(name, lower) && name != "requirepass"
	isOtherName := current.binding == adjacent && (isNumberedField(value.text) || hasTechnicalNumber(value.text))
	return !isInSentence && !isOtherName && value.isDistinctFromCode()
}

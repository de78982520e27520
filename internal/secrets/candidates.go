package secrets

import "strings"

const (
	// minTokenLength is the length of the shortest value that is found without a keyword before it.
	minTokenLength = 16
	// minUnnamedLength and maxUnnamedLength bound a value that is redacted without evidence. A shorter
	// value must have both letter cases and a digit. A longer value is usually an embedded file.
	minUnnamedLength = 20
	maxUnnamedLength = 200
)

// findTokens finds the long runs of token bytes, and classifies them by their value.
func (s *scanner) findTokens() {
	for start := findLongRun(s.text, 0); start < len(s.text); {
		end, spanCount := skipForward(s.text, start+minTokenLength, tokenByte), len(s.spans)
		s.findVendorKeys(start, end)
		if !s.keysOnly && len(s.spans) == spanCount {
			s.findGeneratedValues(start, end)
		}
		start = findLongRun(s.text, end)
	}
}

// findLongRun returns the start of the first run of minTokenLength token bytes at or after from, or len(text).
// It keeps one bit per byte, which avoids a mispredicted branch at every word boundary.
func findLongRun(text string, from int) int {
	const runMask = 1<<minTokenLength - 1
	separators := uint32(runMask)
	for i := from; i < len(text); i++ {
		separators = separators<<1 | uint32(isSeparator[text[i]])
		if separators&runMask == 0 {
			return i + 1 - minTokenLength
		}
	}
	return len(text)
}

// isSeparator is 1 for each byte that is not a tokenByte.
var isSeparator = func() (table [256]uint8) {
	for char, class := range byteClasses {
		if class&tokenByte == 0 {
			table[char] = 1
		}
	}
	return table
}()

// findGeneratedValues splits a run of token bytes into the values that it contains.
func (s *scanner) findGeneratedValues(start, end int) {
	if isByteAt(s.text, start-1, `\`) && !isByteAt(s.text, start, "/") {
		start = min(end, start-1+measureEscape(s.text[start-1:]))
	}
	if isByteAt(s.text, start-1, ":") && strings.HasPrefix(s.text[start:end], "//") {
		s.findURLPathTokens(start, end)
		return
	}
	paddingStart := start + len(strings.TrimRight(s.text[start:end], "=."))
	for end-start >= minTokenLength {
		valueEnd := end
		if offset := strings.IndexByte(s.text[start:end], '='); offset >= 0 && start+offset < paddingStart {
			valueEnd = start + offset // an assignment, not base64 padding
		}
		if isByteAt(s.text, start, "-") && isByteAt(s.text, start-1, ":") { // ${NAME:-value}
			start++
		}
		if value := strings.TrimRight(s.text[start:valueEnd], "."); len(value) >= minTokenLength {
			s.examineGeneratedValue(start, start+len(value))
		}
		for start = valueEnd; isByteAt(s.text, start, "="); {
			start++
		}
	}
}

// findURLPathTokens redacts the generated path segments of a URL that is itself a credential, such as a webhook.
func (s *scanner) findURLPathTokens(start, end int) {
	address := truncateAfter(s.text[start:end], 0, maxValueLength)
	addressStart := start
	for segment := range strings.SplitSeq(address, "/") {
		if len(segment) >= minUnnamedLength && containsOnly(segment, base64URL) && isGenerated(segment) &&
			containsAnySubstring(s.text[addressStart:start], "hook", "/key/", "/token/", "infura.io", "alchemy", "quiknode", "hc-ping") {
			s.addSpan(start, start+len(segment), "webhook", uncertain)
		}
		start += len(segment) + 1
	}
}

// examineGeneratedValue redacts text[start:end] if it is generated, and the evidence does not show it to be public.
func (s *scanner) examineGeneratedValue(start, end int) {
	value := truncateAfter(s.text[start:end], 0, maxValueLength)
	if !isHexadecimal(value) && measureIrregularity(value) < 38 || !isGenerated(value) || s.isKnownNonSecret(value, start, end) {
		return
	}
	found := s.findEvidence(start, end)
	if found.role < roleToken && found.relation != direct && isHexadecimal(value) && !isByteAt(s.text, end, quotes) && !found.isCookie() {
		return
	}
	level := rateGeneratedValue(value, found)
	if level == notSecret && found.role != rolePublic && s.isUnnamedSecret(start, end) {
		level = uncertain
	}
	if s.isExample && found.role == roleToken || found.name.isHash() {
		level = min(level, uncertain)
	}
	s.addSpan(start, end, found.name.selectKind(found.role), level)
}

// isKnownNonSecret reports whether the form or the prefix of value, which is at text[start:end], shows it to be public or code.
func (s *source) isKnownNonSecret(value string, start, end int) bool {
	return isCodeNotation(value) || strings.Count(value, "%")*6 > len(value) || isPublicEncoding(value) || isPlaceholder(value) || s.isCode(start, end) ||
		hasSuffixFold(s.text[:start], "base64,", "h1:", "sha256:", "sha512:", "sha1:", "md5:") || isByteAt(s.text, start-1, "@#") && isHexadecimal(value)
}

// rateGeneratedValue decides from the evidence alone. A hexadecimal value needs more
// evidence than others, because checksums, commit hashes and UUIDs have that form.
func rateGeneratedValue(value string, found evidence) confidence {
	switch {
	case found.role <= rolePublic:
		return notSecret
	case found.role < roleToken:
		return rateWithWeakEvidence(value, found)
	case found.role == roleToken && !found.name.endsInCredential() && (isUUID(value) || !isHexadecimal(value) && !isRandom(value)):
		return notSecret
	case found.relation == direct:
		return certain
	case !hasDigestSuffix(value) && (found.relation == nearby || len(value) >= 32 && !strings.Contains(value, "-")):
		return uncertain
	}
	return notSecret
}

// rateWithWeakEvidence rates a generated value whose evidence is a roleWeakKey or a roleCall.
func rateWithWeakEvidence(value string, found evidence) confidence {
	isFingerprint := found.role == roleWeakKey && len(value) == 40 && containsOnly(value, upper|digit) // OpenPGP
	switch {
	case found.relation == enclosing && !found.isCookie(), hasDigestSuffix(value), len(value) < 24 && hasTechnicalNumber(value),
		isUUID(value) && found.role != roleCall && !hasSuffixFold(found.name.text, "key", "keys"):
		return notSecret
	case !isHexadecimal(value) && isRandom(value),
		isHexadecimal(value) && len(value) >= 32 && !isFingerprint && (found.relation == direct || !strings.Contains(value, "-")):
		return uncertain
	}
	return notSecret
}

// isCode reports whether text[start:end] is an identifier or an expression rather than a literal.
func (s *source) isCode(start, end int) bool {
	if s.isQuoted(start, end) {
		return false
	}
	value := truncateAfter(s.text[start:end], 0, maxValueLength)
	return isByteAt(s.text, end, "([") || strings.HasPrefix(s.text[end:], "::") || isByteAt(s.text, end, "{") && !isClassAt(s.text, end+1, alnum) || isExpression(value) && !isRandom(value) || s.isSource && !containsClass(value, digit) && len(value) < 32
}

func (s *source) isQuoted(start, end int) bool {
	return isByteAt(s.text, start-1, quotes) && (isByteAt(s.text, end, quotes) || isByteAt(s.text, end, `\`) && isByteAt(s.text, end+1, quotes+`\`))
}

// isUnnamedSecret reports whether text[start:end] should be redacted without any evidence: it is a complete
// literal, random, and not part of a path, a URL or a multi-line block of base64.
func (s *source) isUnnamedSecret(start, end int) bool {
	value := s.text[start:end]
	if s.isTranslation || !hasUnnamedSecretForm(value) || s.isIdentifier(start, end) {
		return false
	}
	// An unquoted word is more often a name with a version number, or an example ID in a sentence.
	if !s.isQuoted(start, end) && (len(value) < 24 || !containsClass(value, digit)) &&
		(s.isSource || measureIrregularity(value) < 60 || !isLineEnd(s.text, end) && !isByteAt(s.text, end, `<"'`)) {
		return false
	}
	before := sliceBefore(s.text, start, maxValueLength)
	prefix := before[skipBackward(before, len(before), unquoted):]
	if strings.ContainsAny(prefix, "/?#") && !strings.Contains(prefix, "/bot") || isByteAt(s.text, start-1, `\[`) && !strings.HasSuffix(prefix, "CDATA[") || isClassAt(s.text, end, passwordSymbol) && !isByteAt(s.text, end, "@") {
		return false
	}
	return !s.isInBase64Block(start, end)
}

// isIdentifier reports whether the irregular word text[start:end] is a name in code.
func (s *source) isIdentifier(start, end int) bool {
	return hasBitWidths(s.text[start:end]) || s.isSource && end-start < 40 && !s.isQuoted(start, end) && !s.isInStringOrComment(start)
}

// isInBase64Block reports whether another long run of base64 is adjacent to text[start:end], as in a wrapped certificate.
func (s *source) isInBase64Block(start, end int) bool {
	const separators, minLineLength = " \t\r\n\"'+,\\", 60
	before := strings.TrimSuffix(strings.TrimRight(sliceBefore(s.text, start, maxValueLength), separators), `\n`)
	before = strings.TrimRight(strings.TrimSuffix(before, `\r`), separators)
	after := strings.TrimLeft(strings.TrimPrefix(truncateAfter(s.text, end, maxValueLength)[end:], `\n`), separators)
	previous, next := before[skipBackward(before, len(before), base64Std):], after[:skipForward(after, 0, base64Std)]
	return len(previous) >= minLineLength || end-start >= minLineLength && len(next) >= minLineLength && !strings.Contains(strings.TrimRight(next, "="), "=")
}

func hasUnnamedSecretForm(value string) bool {
	if len(value) < minUnnamedLength && !isMixedCaseWithDigit(value) || len(value) > maxUnnamedLength {
		return false
	}
	isSingleCase := !containsClass(value, lower) || !containsClass(value, upper)
	if isSingleCase && (len(value) < 24 || countClass(value, dash|dot) > 1) || hasAnyPrefix(value, "xn--") || hasDigestSuffix(value) ||
		len(value) < 24 && hasTechnicalNumber(value) || isWalletAddress(value) {
		return false
	}
	extensionStart := skipBackward(value, len(value), lower|digit)
	isFileName := isByteAt(value, extensionStart-1, ".") && len(value)-extensionStart <= 5
	isDigest := containsOnly(strings.TrimPrefix(value, "0x"), hex|dash|underscore|dot)
	return !isFileName && !isDigest && isRandom(value) && containsClass(value, lower|digit) && !strings.Contains(value, "%") && strings.Count(value, ".") <= 2
}

// hasBitWidths reports whether at least half of the digits in value are bit widths, as in the name of a vector instruction.
func hasBitWidths(value string) bool {
	widthDigitCount := 0
	for start := 0; start < len(value); start++ {
		end := skipForward(value, start, digit)
		switch value[start:end] {
		case "16", "32", "64", "128", "256", "512":
			widthDigitCount += end - start
		}
		start = end
	}
	return widthDigitCount > 0 && widthDigitCount*2 >= countClass(value, digit)
}

// isWalletAddress reports whether value has the form of a public cryptocurrency address, as in a README's donation section.
func isWalletAddress(value string) bool {
	isBase58 := containsOnly(value, alnum) && !strings.ContainsAny(value, "0OIl")
	return hasAnyPrefix(value, "bc1q", "addr1") || isBase58 && (len(value) == 34 && isByteAt(value, 0, "13") || len(value) == 95)
}

// hasDigestSuffix reports whether value is a name with a short hexadecimal suffix, like a generated database constraint.
func hasDigestSuffix(value string) bool {
	start := skipBackward(value, len(value), hex)
	return len(value)-start >= 8 && len(value)-start < 32 && isByteAt(value, start-1, "_-+") && isPlainWords(value[:start-1])
}

func isMixedCaseWithDigit(value string) bool {
	return containsClass(value, lower) && containsClass(value, upper) && containsClass(value, digit)
}

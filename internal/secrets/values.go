package secrets

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// isPlaceholder reports whether value refers to a secret that is stored elsewhere.
func isPlaceholder(value string) bool {
	if value == "" || strings.Trim(value, value[:1]) == "" || strings.Contains(value, markerPrefix) {
		return true
	}
	switch first, last := value[:1], value[len(value)-1:]; {
	case first == "<" && last == ">", first == "{" && last == "}", first == "[" && last == "]", first == last && strings.Contains("%@_", first):
		return !looksGenerated(value) && !isRandom(value) || containsClass(value, blank)
	case len(value) >= 40 && isRandom(value) && !containsAnySubstring(value, "://", "EXAMPLE"):
		return false // a long generated value can contain template syntax by chance
	}
	return isTemplate(value) || !looksGenerated(value) && !isRandom(value) && isExampleText(value)
}

func isTemplate(value string) bool {
	return value[0] == '$' && (isByteAt(value, 1, "{(") || isVariableName(value[1:])) ||
		value[0] == '%' && (len(value) <= 5 || isByteAt(value, 1, "({[")) ||
		strings.HasPrefix(value, "$$(") || strings.HasPrefix(value, "#{") ||
		containsAnySubstring(value, "${", "{{", "<%", "***", "...", "…", "://", "xxxx", "XXXX", "EXAMPLE")
}

func isExampleText(value string) bool {
	return isByteAt(value, 0, "/~^") || hasAnyPrefix(value, "./", "../") ||
		strings.Contains(value, "%s") || strings.Contains(value, "{") && strings.Contains(value, "}") ||
		hasWordPrefix(value, "your", "example", "change", "replace", "placeholder", "dummy", "fake", "sample", "redacted", "removed", "masked", "todo", "xxx")
}

// isDummyKey reports whether value is what people configure for a local server that
// needs no key, such as "not-needed". Those words also occur in code and paths.
func isDummyKey(value string) bool {
	dummyWords := strings.Fields(`sk no not non key api apikey token needed required used unused necessary none empty any anything dummy fake
		test placeholder password changeme secret lm studio lmstudio ollama llama cpp llamacpp vllm litellm local localai localhost`)
	words := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune("-_. ", r) })
	return !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(dummyWords, word) })
}

func isVariableName(name string) bool {
	return isClassAt(name, 0, letter|underscore) && containsOnly(name, dotted) && !looksGenerated(name) ||
		containsOnly(name, upper|digit|underscore) && strings.Contains(name, "_") || hasPrefixFold(name, "env:")
}

// isLabel reports whether value names or describes a secret, like the "password"
// of a form field or the "DB_PASSWORD" of an environment lookup.
func isLabel(value string) bool {
	if containsClass(value, digit) && (!containsOnly(value, upper|digit|underscore) || !hasSuffixFold(value, "_key", "_token", "_secret", "_password")) {
		return strings.HasPrefix(value, `\u`) && strings.Count(value, `\u`)*len(`\u0000`) == len(value) ||
			!isASCII(value) && countClass(value, alnum)*4 < len(value) // a translated sentence that contains a number
	}
	if hasWordPrefix(value, "pass", "pwd", "secret", "token", "key", "cred", "auth", "oauth") {
		return true
	}
	switch value {
	case "string", "required", "optional", "hidden", "true", "false", "null", "none", "undefined", "text", "empty", "inherit", "include",
		"enabled", "disabled", "function", "number", "object", "boolean", "default", "hashed", "encrypted":
		return true
	}
	// A translation of the word "password" is capitalised or not ASCII.
	return isClassAt(value, 0, upper) && containsOnly(value[1:], lower) || !isASCII(value)
}

func isASCII(value string) bool {
	return !strings.ContainsFunc(value, func(r rune) bool { return r > '~' })
}

// canBePassword reports whether a literal in the position of a password is not a placeholder, a label or a known notation.
func canBePassword(value string) bool {
	return len(value) >= 4 && containsClass(value, alnum) && !isLabel(value) && !isPlaceholder(value) && !getNotationPattern().MatchString(value)
}

// getNotationPattern matches a package version, a colour and validation rules, which also follow names such as "password".
var getNotationPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[<>=v]*\d{1,3}(?:\.[\dx]{1,3}){1,2}(?:-[a-z]+[.\d]*)?(?:\(.*)?|#[\da-fA-F]{6}|(?:required|nullable|sometimes)\|.*)$`)
})

// looksLikePassword reports whether value has the form of a human-chosen password even without a name:
// words with a number and a symbol, words that end in a number, or digits in place of letters.
func looksLikePassword(value string) bool {
	if len(value) < 7 || len(value) > 64 || !containsOnly(value, dotted|passwordSymbol) || !containsClass(value, digit) ||
		!containsClass(value, lower) || countClass(value, letter) < 3 || !isClassAt(value, 0, alnum) || !isASCII(value) {
		return false
	}
	if suffix := skipBackward(value, len(value), letter); isByteAt(value, suffix-1, ".") && suffix < len(value) {
		return false // a file, a host or a member
	}
	return hasPasswordPattern(value) && !hasTechnicalNumber(value) && !isNumberedField(value) && (len(value) < 16 || !hasDigestSuffix(value)) && !isCodeNotation(value) && canBePassword(value)
}

func hasPasswordPattern(value string) bool {
	if containsClass(value, passwordSymbol) {
		return strings.ContainsAny(value, "!@#$%&") || containsClass(value, upper) && !containsAnySubstring(value, "**", "_") // not arithmetic
	}
	if len(value) > 32 && containsOnly(value, identifier) || isClassAt(value, 0, digit) && strings.ContainsAny(value, "_-") {
		return false // a long identifier, or a dated or numbered file
	}
	digitCount := len(value) - skipBackward(value, len(value), digit)
	return digitCount >= 2 && !strings.Contains(value, ".") || digitCount == 1 && containsOnly(value, alnum) ||
		hasDigitSubstitution(value) && !strings.Contains(value, ".")
}

// isNumberedField reports whether value is the name of a form field such as "new_password2".
func isNumberedField(value string) bool { return hasSuffixFold(value, "password1", "password2") }

// isPasswordHash reports whether value is in the modular crypt format, such as $2b$12$... or pbkdf2_sha256$....
func isPasswordHash(value string) bool {
	return hasAnyPrefix(value, "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$apr1$", "$argon2", "pbkdf2_")
}

// isCodeNotation reports whether a value that looks random is a character class or SVG path data.
func isCodeNotation(value string) bool {
	rangeCount := strings.Count(value, "a-z") + strings.Count(value, "A-Z") + strings.Count(value, "0-9") + strings.Count(value, "[")
	return rangeCount >= 2 && strings.Contains(value, "-") && len(value) < 40 || strings.Contains(value, "..") && containsOnly(value, hex|dot) ||
		!isHexadecimal(value) && strings.Trim(value, "MmLlHhVvCcSsQqTtAaZz0123456789.,-") == ""
}

// hasTechnicalNumber reports whether a number in value belongs to a term such as sha256 or utf-8.
func hasTechnicalNumber(value string) bool {
	for word, end := findNextWord(value, 0); word != ""; word, end = findNextWord(value, end) {
		hasNumber := isClassAt(value, end, digit) || isByteAt(value, end, "-_") && isClassAt(value, end+1, digit)
		if hasNumber && len(word) <= 7 && hasSuffixFold(word, "sha", "base", "utf", "int", "float", "aes", "rsa", "pbkdf", "argon", "oauth",
			"pkcs", "rfc", "iso", "tls", "ssl", "http", "ipv", "chacha", "latin", "md", "sqlite", "python", "psycopg", "saml", "bit", "secp") {
			return true
		}
	}
	return containsAnySubstring(value, "25519", "-256", "-512", "x509", "X509", "18n", "10n")
}

// hasDigitSubstitution reports whether a digit replaces a letter inside a word, as in s3cret.
func hasDigitSubstitution(value string) bool {
	for i := 1; i < len(value)-1; i++ {
		if isByteAt(value, i, "013457") && isClassAt(value, i-1, letter) && isClassAt(value, i+1, lower) {
			return true
		}
	}
	return false
}

// isPassphrase reports whether value is three or more words, of which none is typical of a sentence.
func isPassphrase(value string) bool {
	wordCount := 0
	for word := range strings.SplitSeq(value, " ") {
		if len(word) < 3 && !containsOnly(word, digit) || !containsOnly(word, alnum) || classifyWord(word)&(stopWord|labelWord|tokenWord) != 0 {
			return false
		}
		wordCount++
	}
	return wordCount >= 3 && isClassAt(value, 0, lower)
}

// isPlainWords reports whether value has no digit or symbol that would distinguish it from a name.
func isPlainWords(value string) bool { return containsOnly(value, letter|underscore|dash|dot) }

// isExpression reports whether an unquoted value is code: a call, a member access, an index or an operation on names.
func isExpression(value string) bool {
	if isByteAt(value, 0, "(") && strings.Contains(value, ")") {
		return true
	}
	value = strings.TrimLeft(value, "&*!-+@:$(")
	end := skipForward(value, 0, identifier)
	rest := value[end:]
	switch {
	case isByteAt(value, 0, "[{<|>"), strings.HasPrefix(value, "0x") && len(value) <= len("0x")+16:
		return true
	case rest == "" || strings.ContainsAny(rest, "#@%^~") || looksGenerated(value[:end]):
		return false
	}
	return isByteAt(rest, 0, "([{<") || isByteAt(rest, 0, ".,") && isClassAt(rest, 1, letter|underscore) ||
		isByteAt(rest, 0, ").") && isByteAt(rest, 1, ".([") || hasAnyPrefix(rest, "->", "::", "?.", "!(", "!.", ".$")
}

// isPublicEncoding reports whether value starts like a checksum, a public key, a certificate or an embedded file.
func isPublicEncoding(value string) bool {
	return hasAnyPrefix(value, "sha1-", "sha256-", "sha384-", "sha512-", "sha256/", "nonce-", "GHSA-", "AAAAB3Nza", "AAAAC3Nza", "AAAAE2Vj", "MII", "MIG", "MFkw",
		"MCow", "LS0tLS1CRUdJ", "iVBOR", "/9j/", "R0lGOD", "UklGR", "PHN2Zy", "d09G", "AGFzbQ", "pk_live_", "pk_test_", "age1")
}

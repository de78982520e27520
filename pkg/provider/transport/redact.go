package transport

import (
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

const (
	keyPlaceholder   = "[key]"
	inputPlaceholder = "[input]"
	maxMessageBytes  = 600
	// minSecretBytes excludes placeholder keys, which would match common words.
	minSecretBytes = 4
	// minEchoBytes is the number of consecutive alphanumeric bytes that an error
	// message must share with the request to count as an echo.
	minEchoBytes = 16
)

// SanitizeText converts server text to one line of at most maxMessageBytes, with no secret and no control character.
func (e *Endpoint) SanitizeText(text string) string {
	for _, secret := range e.listSecrets() {
		if len(secret) >= minSecretBytes {
			text = strings.ReplaceAll(text, secret, keyPlaceholder)
		}
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(text) > maxMessageBytes {
		text = text[:maxMessageBytes] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

func (e *Endpoint) listSecrets() []string {
	// A server may echo only one part of a key of the form id.secret.
	secrets := append([]string{string(e.Key)}, strings.Split(string(e.Key), ".")...)
	if e.baseURL != nil {
		password, _ := e.baseURL.User.Password()
		secrets = append(secrets, password)
		for _, values := range e.baseURL.Query() {
			secrets = append(secrets, values...)
		}
	}
	for name, values := range e.Header {
		for _, value := range values {
			if wire.ContainsAny(strings.ToLower(name), "auth", "key", "token", "secret", "cookie") {
				secrets = append(secrets, value, value[strings.LastIndexByte(value, ' ')+1:]) // with and without a scheme
			}
		}
	}
	return secrets
}

// redactEchoedInput replaces each part of text that also occurs in messages. It compares
// only letters and digits, so escaping and whitespace changes do not hide an echo.
func redactEchoedInput(text string, messages []provider.Message) string {
	var normalized []byte
	var spans []byteSpan // in text, for each byte of normalized
	for span, r := range iterateAlphanumerics(text) {
		normalized = utf8.AppendRune(normalized, r)
		for len(spans) < len(normalized) {
			spans = append(spans, span)
		}
	}
	isEchoed := map[string]bool{}
	for start := 0; start+minEchoBytes <= len(normalized); start++ {
		isEchoed[string(normalized[start:start+minEchoBytes])] = false
	}
	for _, message := range messages {
		markEchoes(isEchoed, message.Text)
		markEchoes(isEchoed, message.Reasoning)
		for _, toolCall := range message.ToolCalls {
			markEchoes(isEchoed, toolCall.Arguments)
		}
	}
	var redacted strings.Builder
	copiedEnd, echoEnd := 0, -1 // offsets in text and in normalized
	for start := 0; start+minEchoBytes <= len(normalized); start++ {
		if !isEchoed[string(normalized[start:start+minEchoBytes])] {
			continue
		}
		if start > echoEnd {
			redacted.WriteString(text[copiedEnd:max(copiedEnd, spans[start].start)] + inputPlaceholder)
		}
		echoEnd = start + minEchoBytes
		copiedEnd = spans[echoEnd-1].end
	}
	return redacted.String() + text[copiedEnd:]
}

// markEchoes sets each key of isEchoed that occurs in the letters and digits of input.
func markEchoes(isEchoed map[string]bool, input string) {
	if len(isEchoed) == 0 {
		return
	}
	normalized := make([]byte, 0, len(input))
	for _, r := range iterateAlphanumerics(input) {
		normalized = utf8.AppendRune(normalized, r)
	}
	for start := 0; start+minEchoBytes <= len(normalized); start++ {
		if isMarked, isCandidate := isEchoed[string(normalized[start:start+minEchoBytes])]; isCandidate && !isMarked {
			isEchoed[string(normalized[start:start+minEchoBytes])] = true
		}
	}
}

type byteSpan struct{ start, end int }

// iterateAlphanumerics yields the letters and digits of text, after decoding backslash escapes.
func iterateAlphanumerics(text string) iter.Seq2[byteSpan, rune] {
	return func(yield func(byteSpan, rune) bool) {
		for offset := 0; offset < len(text); {
			r, size := utf8.DecodeRuneInString(text[offset:])
			if r == '\\' {
				r, size = decodeEscape(text[offset:])
			}
			if (unicode.IsLetter(r) || unicode.IsDigit(r)) && !yield(byteSpan{offset, offset + size}, r) {
				return
			}
			offset += size
		}
	}
}

// decodeEscape decodes the escape sequence at the start of text. It returns a space for one that is not a letter or digit.
func decodeEscape(text string) (r rune, size int) {
	if len(text) >= 6 && text[1] == 'u' {
		if code, err := strconv.ParseUint(text[2:6], 16, 16); err == nil && !utf16.IsSurrogate(rune(code)) {
			return rune(code), 6
		}
	}
	if len(text) >= 2 && strings.IndexByte("nrt", text[1]) >= 0 {
		return ' ', 2
	}
	return ' ', 1
}

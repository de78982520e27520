package terminal

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"
)

func TestEscapeText(t *testing.T) {
	for text, expected := range map[string]string{
		"a\x1b]0;title\a\r\n\tb\u009b\u202e\rc 世界\xff": "a\\u001b]0;title\\u0007\n\tb\\u009b\\u202e\\u000dc 世界\uFFFD",

		"a\n \t::error::b":          "a\n \t:\\u003aerror::b",
		"a ##[error]b ###vso[c.d]":  `a ##\u005berror]b ###vso\u005bc.d]`,
		"## Title [a] std::move(b)": "## Title [a] std::move(b)",
	} {
		if actual := EscapeText(text); actual != expected {
			t.Errorf("EscapeText(%q) = %q, expected %q", text, actual, expected)
		}
	}
	if actual, expected := (Styler{colorEnabled: true}).FormatLine(Red, "a\n\x1b[0m"), "\x1b[31ma\\n\\u001b[0m\x1b[0m"; actual != expected {
		t.Errorf("FormatLine = %q, expected %q", actual, expected)
	}
}

func TestEscapedTextContainsNoCommandAndPreservesJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	fragments := []string{":", "::", "#", "##", "[", "vso", "\n", "\r", " ", "\t", "\u00a0", "\u200b", "\u00ad", `\`}
	commandPattern := regexp.MustCompile(`(?m)^[\s\xa0]*::|##(vso)?\[`)
	removeIgnorable := strings.NewReplacer("\u200b", "", "\u00ad", "").Replace
	for range 5000 {
		var text string
		for range 20 {
			fragment := fragments[random.IntN(len(fragments))]
			text += []string{fragment, fragment, fragment, string(random.Int32N(0xb0)), string(0x2020 + random.Int32N(0x50))}[random.IntN(5)]
		}
		encoded, _ := json.Marshal(text)
		escaped := EscapeText(string(encoded))
		var decoded string
		if err := json.Unmarshal([]byte(escaped), &decoded); err != nil || decoded != text || strings.ContainsFunc(escaped+EscapeLine(text), unicode.IsControl) {
			t.Fatalf("%q was escaped as %s (%v)", text, escaped, err)
		}
		for _, output := range []string{escaped, EscapeText(text), EscapeLine(text)} {
			if commandPattern.MatchString(removeIgnorable(output)) {
				t.Fatalf("%q was escaped as %q, which contains a command marker", text, output)
			}
		}
	}
}

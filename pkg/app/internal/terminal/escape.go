package terminal

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// EscapeText escapes the control characters in text, except newlines and tabs, and the
// markers of CI logging commands. It uses JSON escapes, so encoded JSON keeps its value.
func EscapeText(text string) string { return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t") }

// EscapeLine is like [EscapeText], but also escapes newlines and tabs.
func EscapeLine(text string) string { return escape(text, "") }

func escape(text, allowedControls string) string {
	isControl := func(r rune) bool {
		if r < utf8.RuneSelf {
			return (r < ' ' || r == 0x7f) && !strings.ContainsRune(allowedControls, r)
		}
		return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
	}
	needsScan := func(r rune) bool { return r >= utf8.RuneSelf || isControl(r) }
	if !strings.Contains(text, "::") && !strings.Contains(text, "##") && !strings.ContainsFunc(text, needsScan) {
		return text
	}
	var escaped strings.Builder
	var scanner commandScanner
	for _, r := range text { // invalid bytes become U+FFFD
		switch {
		case r == '\n' && isControl(r):
			scanner.advance('\\')
			escaped.WriteString(`\n`)
		case isControl(r), scanner.advance(r):
			scanner.advance('\\')
			fmt.Fprintf(&escaped, `\u%04x`, r)
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// A commandScanner detects the markers of CI logging commands. GitHub Actions executes "::" after a
// line's indentation and "##[" at any position; Azure Pipelines executes "##vso[" at any position.
// The zero value is at the start of a line.
type commandScanner struct {
	// visibleCount is the number of characters after the line's indentation.
	visibleCount int
	previous     rune
	// isAfterHashes is true after "##" followed by zero or more letters.
	isAfterHashes bool
}

// advance consumes r, and reports whether r completes a marker.
func (s *commandScanner) advance(r rune) (isMarker bool) {
	switch {
	case r == '\n':
		*s = commandScanner{}
		return false
	case s.visibleCount == 0 && unicode.IsSpace(r):
		return false
	case r >= utf8.RuneSelf && unicode.In(r, unicode.Cf, unicode.Mn, unicode.Other_Default_Ignorable_Code_Point):
		return false // both runners use .NET's culture-sensitive comparison, which can ignore these
	}
	isMarker = r == ':' && s.previous == ':' && s.visibleCount == 1 || r == '[' && s.isAfterHashes
	s.isAfterHashes = r == '#' && s.previous == '#' || s.isAfterHashes && unicode.IsLetter(r)
	s.visibleCount++
	s.previous = r
	return isMarker
}

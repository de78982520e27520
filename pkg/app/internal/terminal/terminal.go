// Package terminal escapes untrusted text for terminals and CI logs, and adds
// color and a progress line on a terminal.
package terminal

import (
	"os"

	"golang.org/x/term"
)

// IsTerminal reports whether file is a terminal.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func supportsEscapes(file *os.File) bool {
	return IsTerminal(file) && os.Getenv("TERM") != "dumb" && enableEscapes(file)
}

// A Style is the parameter string of an ANSI SGR sequence.
type Style string

// The colors and font weights.
const (
	Bold    Style = "1"
	Dim     Style = "2"
	Red     Style = "31"
	BoldRed Style = "1;31"
	Green   Style = "32"
	Yellow  Style = "33"
	Cyan    Style = "36"
)

// A Styler applies styles to text. The zero value only escapes it.
type Styler struct{ colorEnabled bool }

// NewStyler enables color if file is a terminal and NO_COLOR is unset.
func NewStyler(file *os.File) Styler {
	return Styler{colorEnabled: os.Getenv("NO_COLOR") == "" && supportsEscapes(file)}
}

// FormatLine returns text as one escaped line, in style.
func (s Styler) FormatLine(style Style, text string) string {
	if !s.colorEnabled || text == "" {
		return EscapeLine(text)
	}
	return "\x1b[" + string(style) + "m" + EscapeLine(text) + "\x1b[0m"
}

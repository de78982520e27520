// Package textfmt formats messages from parts, any of which may be empty.
package textfmt

import (
	"fmt"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// JoinNonEmpty joins the texts that are not empty.
func JoinNonEmpty(separator string, texts ...string) string {
	return strings.Join(lists.Filter(texts, func(text string) bool { return text != "" }), separator)
}

// JoinLines joins the texts that are not empty, one per line.
func JoinLines(texts ...string) string { return JoinNonEmpty("\n", texts...) }

// JoinParagraphs joins the texts that are not empty, with a blank line between them.
func JoinParagraphs(texts ...string) string { return JoinNonEmpty("\n\n", texts...) }

// FormatField returns "label: a; b", or "" if all values are empty.
func FormatField(label string, values ...string) string {
	if value := JoinNonEmpty("; ", values...); value != "" {
		return label + ": " + value
	}
	return ""
}

// Truncate returns at most limit bytes of text on one line, followed by "…" if text was longer.
func Truncate(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.Join(strings.Fields(text), " ")
}

// FormatCount returns "1 file" or "2 files".
func FormatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

package citations

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/ex-mcp/ex-mcp-server/internal/lazyregexp"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

var (
	linePrefixPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?m)^[ \t]*(```.*|(?:[Ll]ine |L|[^ \t\n:]+:)?[0-9]+[ \t]*[|:│→+-]|[0-9]+[ \t]|[+-])")
	})
	ellipsisPattern = lazyregexp.New(`\.\.\.|…`)
)

// listQuoteVariants returns the interpretations of quote, the most literal first. Each
// is a sequence of fragments with elided lines between them.
func listQuoteVariants(quote string) [][]string {
	unformatted := RemoveWhitespace(strings.Trim(strings.TrimSpace(linePrefixPattern().ReplaceAllString(quote, "")), "`\""))
	elided := slices.DeleteFunc(ellipsisPattern().Split(unformatted, -1), func(fragment string) bool { return fragment == "" })
	if len(strings.Join(elided, "")) < minCrossFileLength {
		elided = nil
	}
	variants := lists.Filter([][]string{{RemoveWhitespace(quote)}, {unformatted}, elided}, func(fragments []string) bool { return cmp.Or(fragments...) != "" })
	return slices.CompactFunc(variants, slices.Equal)
}

// RemoveWhitespace returns text in the form in which quotes are compared.
func RemoveWhitespace(text string) string { return string(appendWithoutWhitespace(nil, text)) }

// appendWithoutWhitespace appends text to buffer, omitting whitespace and NUL, which marks a gap.
func appendWithoutWhitespace(buffer []byte, text string) []byte {
	for _, r := range text {
		if r > ' ' && r < utf8.RuneSelf || r != 0 && !unicode.IsSpace(r) {
			buffer = utf8.AppendRune(buffer, r)
		}
	}
	return buffer
}

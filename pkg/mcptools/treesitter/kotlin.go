//go:build cgo

package treesitter

import (
	"bytes"
	"iter"
	"regexp"
	"sync"
)

var getDetachedConstructorPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bclass \w+(?:<[^\n{]*>)?\n(?:\s*(?:@\w+|private|internal|protected|public))*\s*constructor\(`)
})

// preprocessKotlin yields text with each primary constructor on the line of its class, which the grammar requires.
func preprocessKotlin(text []byte) iter.Seq[input] {
	return func(yield func(input) bool) {
		yield(input{text: getDetachedConstructorPattern().ReplaceAllFunc(text, func(header []byte) []byte {
			return bytes.ReplaceAll(header, []byte("\n"), []byte(" "))
		})})
	}
}

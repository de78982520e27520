//go:build cgo

package treesitter

import (
	"bytes"
	"iter"
)

// preprocessTypeScript yields text, then text with a semicolon before each line
// that starts a generic call signature. Without one, the grammar reads the
// signature's "<" as type arguments of the previous line.
func preprocessTypeScript(text []byte) iter.Seq[input] {
	return func(yield func(input) bool) {
		if !yield(input{text: text}) {
			return
		}
		repaired := bytes.ReplaceAll(text, []byte("export type * "), []byte("export      * ")) // the grammar predates this form
		var previous []byte
		for line := range bytes.Lines(repaired) {
			code, _, _ := bytes.Cut(bytes.TrimSpace(line), []byte("//"))
			if code = bytes.TrimSpace(code); len(code) == 0 || code[0] == '*' || bytes.HasPrefix(code, []byte("/*")) {
				continue
			}
			if indent := bytes.IndexByte(line, '<'); code[0] == '<' && indent > 0 && endsType(previous) {
				line[indent-1] = ';'
			}
			previous = code
		}
		if !bytes.Equal(repaired, text) {
			yield(input{text: repaired})
		}
	}
}

func endsType(code []byte) bool {
	return len(code) > 0 && !bytes.HasSuffix(code, []byte("=>")) && (isNameByte(code[len(code)-1]) || bytes.ContainsAny(code[len(code)-1:], ">])}"))
}

package textfile

import (
	"bytes"
	"unicode/utf8"
)

// Kind is the classification of a file's content.
type Kind int

// The kinds of content.
const (
	Text               Kind = iota
	InvalidUTF8             // text with bytes that are invalid in UTF-8, such as Latin-1
	UnsupportedUnicode      // UTF-32, or UTF-16 with no byte-order mark, which [Decode] does not support
	Binary                  // not text
)

// prefixBytes is the number of leading bytes that determine the kinds UnsupportedUnicode and Binary.
const prefixBytes = 8000

// DetectKind classifies the content of a file.
func DetectKind(data []byte) Kind {
	prefix := data[:min(len(data), prefixBytes)]
	switch {
	case hasUTF16ByteOrderMark(prefix) && !bytes.HasPrefix(prefix[2:], []byte("\x00\x00")):
		return Text
	case bytes.HasPrefix(prefix, []byte("%PDF-")):
		return Binary
	case bytes.IndexByte(prefix, 0) < 0 && utf8.Valid(data):
		return Text
	}
	// Source code can contain a NUL byte, so the proportion of control bytes decides.
	controlCount, wideCount := countControlAndWideCharacters(prefix)
	switch {
	case len(prefix) >= 8 && wideCount*9 >= len(prefix)*2:
		return UnsupportedUnicode
	case controlCount*50 > len(prefix) || controlCount > 0 && bytes.IndexByte(prefix, '\n') < 0:
		return Binary
	case utf8.Valid(data):
		return Text
	}
	return InvalidUTF8
}

// countControlAndWideCharacters counts the control bytes of data, and the ASCII
// characters that are paired with a NUL byte, in the byte order that has more of them.
func countControlAndWideCharacters(data []byte) (controlCount, wideCount int) {
	var countByByteOrder [2]int
	for i, c := range data {
		if c < ' ' && (c < '\t' || c > '\r') && c != '\x1b' {
			controlCount++
		} else if c <= '~' && i^1 < len(data) && data[i^1] == 0 {
			countByByteOrder[i&1]++
		}
	}
	return controlCount, max(countByByteOrder[0], countByByteOrder[1])
}

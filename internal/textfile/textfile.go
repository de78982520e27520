// Package textfile decodes the bytes of a text file.
package textfile

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns data as valid UTF-8 with LF line endings. A byte-order mark
// selects UTF-8 or UTF-16. Each byte that is invalid in UTF-8 becomes \xNN, so
// that different inputs remain different. Decode does not copy data that needs no change.
func Decode(data []byte) []byte {
	if hasUTF16ByteOrderMark(data) {
		// The decoder replaces unpaired surrogates, so it returns no error.
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	} else if data = bytes.TrimPrefix(data, []byte("\uFEFF")); !utf8.Valid(data) {
		data = escapeInvalidBytes(data)
	}
	if bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	lineEnding := "\r\n"
	if bytes.IndexByte(data, '\n') < 0 {
		lineEnding = "\r" // in a file that contains LF, git and compilers do not end a line at CR
	}
	return bytes.ReplaceAll(data, []byte(lineEnding), []byte("\n"))
}

func hasUTF16ByteOrderMark(data []byte) bool {
	return bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
}

func escapeInvalidBytes(data []byte) []byte {
	const hexDigits = "0123456789abcdef"
	escaped := make([]byte, 0, len(data)+len(data)/4)
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			escaped = append(escaped, '\\', 'x', hexDigits[data[0]>>4], hexDigits[data[0]&0xf])
		} else {
			escaped = append(escaped, data[:size]...)
		}
		data = data[size:]
	}
	return escaped
}

// Package envfile parses and formats the NAME=value lines of a settings file.
//
// The dotenv libraries expand $, unescape \ and truncate at any #, which
// silently changes keys and Windows paths. This package takes values literally.
package envfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
)

// An Entry is one assignment. Name is in upper case, and LineNumber starts at 1.
type Entry struct {
	Name, Value string
	LineNumber  int
	// HasInvalidBytes is true if Value contains bytes that are not UTF-8, as \xNN escapes.
	HasInvalidBytes bool
}

// Parse returns the assignments in data, up to the first syntax error. An
// error never quotes a line, because any line may contain a key.
func Parse(data []byte) ([]Entry, error) {
	text, isInvalidFile := string(textfile.Decode(data)), HasInvalidBytes(data)
	var entries []Entry
	for index, line := range strings.Split(strings.ReplaceAll(text, "\r", "\n"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, err := parseLine(line)
		if err != nil {
			return entries, fmt.Errorf("line %d: %w", index+1, err)
		}
		entries = append(entries, Entry{name, value, index + 1, isInvalidFile && strings.Contains(value, `\x`)})
	}
	return entries, nil
}

// HasInvalidBytes reports whether data is neither valid UTF-8 nor UTF-16 with a byte-order mark.
func HasInvalidBytes(data []byte) bool {
	const minByteOrderMarkByte = 0xfe
	return !utf8.Valid(data) && data[0] < minByteOrderMarkByte
}

// FormatLine returns the line that assigns value to name.
func FormatLine(name, value string) (string, error) {
	for _, quote := range []string{"'", `"`} {
		line := name + "=" + quote + value + quote
		if entries, err := Parse([]byte(line)); err == nil && len(entries) == 1 && entries[0].Value == value {
			return line, nil
		}
	}
	return "", fmt.Errorf("the value of %s cannot be written on one line of a settings file; remove its line breaks", name)
}

// linePattern matches a name, a value in double, single or no quotes, and a comment.
var linePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:export\s+)?([\w.]+)(?:\s*=|:\s)(?:\s*"(.*)"|\s*'(.*)'|(.*?))(?:[\s\xa0]+#.*)?$`)
})

func parseLine(line string) (name, value string, err error) {
	groups := linePattern().FindStringSubmatch(line)
	switch {
	case strings.Contains(line, "\x00"):
		return "", "", errors.New("the file is not UTF-8; save it as UTF-8")
	case groups == nil:
		return "", "", errors.New("expected NAME=value; a comment starts with #")
	}
	doubleQuoted, singleQuoted, unquoted := groups[2], groups[3], strings.TrimSpace(groups[4])
	if strings.IndexAny(unquoted, `"'`) == 0 || strings.Contains(doubleQuoted, `" #`) || strings.Contains(singleQuoted, `' #`) {
		return "", "", errors.New("the end of the quoted value is ambiguous; end the line with the closing quote")
	}
	// JSON in double quotes has its own quotes escaped.
	value = strings.ReplaceAll(doubleQuoted, `\"`, `"`) + singleQuoted + unquoted
	return strings.ToUpper(groups[1]), strings.TrimSpace(value), nil
}

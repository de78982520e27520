package textfile_test

import (
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
)

func TestDecode(t *testing.T) {
	for data, expected := range map[string]string{
		"": "", "é\n": "é\n", "\uFEFFé\r\n": "é\n", "\xff\xfe\xe9\x00\r\x00\n\x00": "é\n", "\xfe\xff\x00\xe9\x00\n": "é\n",
		"\xe9\n": "\\xe9\n", "\uFEFF\xe9": `\xe9`, "a\rb\n": "a\rb\n", "a\rb\r": "a\nb\n",
	} {
		if actual := string(textfile.Decode([]byte(data))); actual != expected {
			t.Errorf("Decode(%q) = %q, expected %q", data, actual, expected)
		}
	}
}

func TestDetectKind(t *testing.T) {
	source := strings.Repeat("a line of source\n", 500)
	for expected, samples := range map[textfile.Kind][]string{
		textfile.Text:               {"", "é", "\x1b[1mlog\x1b[0m", "\xff\xfea\x00", "\x00" + source},
		textfile.InvalidUTF8:        {"caf\xe9", source + "\xe9", "\xc4\xe3\xba\xc3\n"},
		textfile.UnsupportedUnicode: {"t\x00e\x00x\x00t\x00", "\x00t\x00e\x00x\x00t", "\xff\xfe\x00\x00" + strings.Repeat("a\x00\x00\x00", 20)},
		textfile.Binary:             {"a\x00b", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "%PDF-1.7\n", "name\n" + strings.Repeat("\x00", 500) + source},
	} {
		for _, data := range samples {
			if actual := textfile.DetectKind([]byte(data)); actual != expected {
				t.Errorf("DetectKind(%.40q) = %v, expected %v", data, actual, expected)
			}
		}
	}
}

package collect_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/collect"
)

func TestParseRootURIs(t *testing.T) {
	for uri, expected := range map[string]string{
		"file:///home/a%20b":       "/home/a b",
		"file:///home/100% a#b":    "/home/100% a#b",
		"file://localhost/home/a":  "/home/a",
		"file:/home/a":             "/home/a",
		"file:///c%3A/project":     "c:/project",
		"file://C:/project":        "C:/project",
		"file://server/share":      "//server/share",
		"/home/a%20b":              "/home/a%20b",
		`C:\project`:               `C:\project`,
		"https://example.com/repo": "",
		"relative":                 "",
	} {
		if actual := strings.Join(collect.ParseRootURIs([]string{uri}), ","); actual != filepath.FromSlash(expected) {
			t.Errorf("%s: expected %q, actual %q", uri, expected, actual)
		}
	}
}

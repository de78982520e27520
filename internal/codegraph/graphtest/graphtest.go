// Package graphtest provides fixtures and assertions for tests of the code graph.
package graphtest

import (
	"hash/crc32"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
)

// NewTree returns a tree under /project. In archive, each file follows a "-- path --" line.
// A file's modification time is in the past, and changes with its content.
func NewTree(archive string) codegraph.Tree {
	texts := map[string]string{}
	tree := codegraph.Tree{Read: func(file codegraph.File) ([]byte, error) { return []byte(texts[file.Path]), nil }}
	for _, entry := range strings.Split("\n"+archive, "\n-- ")[1:] {
		name, text, _ := strings.Cut(entry+"\n", " --\n")
		texts[name] = text
		modTime := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(crc32.ChecksumIEEE([]byte(text))))
		tree.Files = append(tree.Files, codegraph.File{Path: name, AbsolutePath: "/project/" + name, Size: int64(len(text)), ModTime: modTime})
	}
	return tree
}

// AssertEdges checks assertions such as "f calls g, T.m" and "g is called by f, h~",
// in which ~ marks an approximate edge. Order and duplicates are ignored.
func AssertEdges(t *testing.T, index *codegraph.Index, tree codegraph.Tree, assertions ...string) {
	t.Helper()
	for _, assertion := range assertions {
		query := codegraph.Query{Direction: "callers"}
		target, names, isCallers := strings.Cut(assertion, " is called by")
		if !isCallers {
			target, names, _ = strings.Cut(assertion, " calls")
			query.Direction = "callees"
		}
		query.Target = target
		trace, err := index.Trace(t.Context(), tree, query)
		if err != nil {
			t.Errorf("%s: %v", assertion, err)
			continue
		}
		var actualNames []string
		for _, edge := range trace.Edges {
			name := " " + edge.Callee
			if isCallers {
				name = " " + edge.Caller
			}
			if edge.Approximate {
				name += "~"
			}
			actualNames = append(actualNames, name)
		}
		slices.Sort(actualNames)
		actual, expected := strings.Join(slices.Compact(actualNames), ","), strings.Join(slices.Sorted(strings.SplitSeq(names, ",")), ",")
		if actual != expected {
			t.Errorf("expected: %s\n  actual:%s\n   notes: %q", assertion, actual, trace.Notes)
		}
	}
}

// AssertEqual reports the difference between actual and expected.
func AssertEqual[T any](t *testing.T, actual, expected T) {
	t.Helper()
	if difference := cmp.Diff(expected, actual); difference != "" {
		t.Errorf("(-expected +actual):\n%s", difference)
	}
}

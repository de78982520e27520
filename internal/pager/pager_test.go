package pager_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/internal/pager"
)

// mergePages reassembles pages as the package comment specifies.
func mergePages(a, b any) any {
	switch b := b.(type) {
	case string:
		if a, ok := a.(string); ok {
			return a + b
		}
	case []any:
		if a, ok := a.([]any); ok {
			if first, ok := b[0].(map[string]any); ok && first["continued"] == true {
				delete(first, "continued")
				a[len(a)-1], b = mergePages(a[len(a)-1], first), b[1:]
			}
			return append(a, b...)
		}
	case map[string]any:
		if a, ok := a.(map[string]any); ok {
			for key, value := range b {
				a[key] = mergePages(a[key], value)
			}
			return a
		}
	}
	return b
}

func generateText(random *rand.Rand, maxFragmentCount int) string {
	fragments := []string{"a", "word ", "\n", `"`, `\`, "\x01", "é", "世", "😀", "<", "\u2028"}
	var text strings.Builder
	for range 1 + random.IntN(maxFragmentCount) {
		text.WriteString(fragments[random.IntN(len(fragments))])
	}
	return text.String()
}

func TestPagesAreValidBoundedAndComplete(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 150 {
		findings, skipped := []any{}, []any{}
		for i := range random.IntN(30) {
			findings = append(findings, map[string]any{"title": fmt.Sprint(i), "line": float64(i), "fix": generateText(random, 1+random.IntN(3)*random.IntN(900))})
		}
		for range random.IntN(200) {
			skipped = append(skipped, map[string]any{"path": generateText(random, 9)})
		}
		expected := map[string]any{
			"content": generateText(random, 5000), "coverage": map[string]any{"complete": false, "skipped": skipped},
			"analysis": map[string]any{"verdict": "findings", "summary": generateText(random, 900), "findings": findings},
		}
		object, _ := json.Marshal(expected)
		size := 700 + random.IntN(4000)
		var actual any
		for i, page := range pager.Split(object, size) {
			var decoded any
			if err := json.Unmarshal(page, &decoded); err != nil || len(page) > size {
				t.Fatalf("page %d has %d bytes of %d: %v", i, len(page), size, err)
			}
			if i == 0 && (!strings.Contains(string(page), `"verdict":"findings"`) || !strings.Contains(string(page), `"complete":false`)) {
				t.Fatalf("the first page does not contain the verdict: %s", page)
			}
			actual = mergePages(actual, decoded)
		}
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestItemWithinPageSizeIsNotSplit(t *testing.T) {
	item := `{"fix":"` + strings.Repeat("x", 600) + `"}`
	pages := pager.Split([]byte(`{"findings":[`+strings.Repeat(item+",", 4)+item+`]}`), 1000)
	for _, page := range pages {
		if string(page) != `{"findings":[`+item+`]}` || len(pages) != 5 {
			t.Errorf("one of %d pages is %s", len(pages), page)
		}
	}
}

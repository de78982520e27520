package block_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
)

func generateText(random *rand.Rand) string {
	fragments := []string{"a", "12|", "\n", "\n", " ", "é", "世界", "...", "</data-", "<data-0 file=\"x\">\n", strings.Repeat("lóng", 70)}
	var text strings.Builder
	for range random.IntN(60) {
		text.WriteString(fragments[random.IntN(len(fragments))])
	}
	return text.String()
}

func TestParseInvertsJoinForAnyContent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		inner := block.New(block.Plain, "inner", generateText(random))
		expected := []block.Block{
			block.New(block.Plain, "a \"b\"\n>.go", generateText(random)),
			block.New(block.Plain, "nested", block.Join([]block.Block{inner}, "")),
			inner.WithNumbers(),
		}
		actual, suffix := block.Parse(block.Join(expected, "the task"))
		if diff := cmp.Diff(expected, actual); diff != "" || suffix != "the task" {
			t.Fatalf("the suffix is %q\n%s", suffix, diff)
		}
	}
}

func TestSplitPreservesTextAndLineNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		complete := block.New(block.Plain, "a", generateText(random))
		expected, actual := map[int]string{}, map[int]string{}
		for line := range complete.Lines {
			expected[line.Number] = line.Text
		}
		for rest := complete; rest.Body != ""; {
			var head block.Block
			if head, rest = rest.Split(random.IntN(500)); !utf8.ValidString(head.Body) || rest.Body != "" && head.IsCompleteFile() {
				t.Fatalf("invalid head %+v", head)
			}
			for line := range head.Lines {
				actual[line.Number] += line.Text
			}
		}
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestSelectMarksGaps(t *testing.T) {
	actual := block.New(block.Plain, "a", "a\nb\nc\nd\ne").Select(func(n int) bool { return n == 2 || n >= 4 })
	if actual.Body != "2|b\n...\n4|d\n5|e\n" || actual.IsCompleteFile() {
		t.Errorf("actual %+v", actual)
	}
}

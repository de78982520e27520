package modeljson_test

import (
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/modeljson"
)

type response struct {
	Findings []struct {
		Quote modeljson.Text
		Line  modeljson.Int
	}
}

const validJSON = `{"findings":[{"quote":"f(\"}\")","line":7}]}`

func TestDecodeFindsTheObject(t *testing.T) {
	for _, text := range []string{
		validJSON,
		"```json\n" + validJSON + "\n```",
		"In func main() { x := map[string]int{} } I found:\n" + validJSON + "\nThat is {all}.",
		`The config {"debug": true} is fine. ` + validJSON,
		`The set {"a", "b"} is fine. ` + validJSON,
		strings.Repeat("if x { y() }\n", 500) + validJSON,
		validJSON + "\n" + validJSON,
		`{"findings":[{"quote":["f(\"}\")"],"line":"L7-9"}]}`,
	} {
		actual, err := modeljson.Decode[response](text, "findings")
		if err != nil || len(actual.Findings) != 1 || actual.Findings[0].Quote != `f("}")` || actual.Findings[0].Line != 7 {
			t.Errorf("%.80q: actual %+v, %v", text, actual, err)
		}
	}
}

func TestDecodeRejectsAmbiguousText(t *testing.T) {
	for _, text := range []string{
		"", "Looks good to me.", "{}", `{"issues":[{"line":1}]}`, `{"findings":"two bugs"}`,
		validJSON[:len(validJSON)-3],
		`{"summary": "it returns "{"findings":[]}" always", "findings":[{"line":1}]}`,
		`The form is {"findings":[]}. Mine: ` + validJSON,
		`The form is {"findings":[]}. Mine: {"findings":[{"line":`,
	} {
		if actual, err := modeljson.Decode[response](text, "findings"); err == nil {
			t.Errorf("%q: actual %+v", text, actual)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{validJSON, `{"`, `{"a":{"findings":[]}`, strings.Repeat(`{"a":`, 20_000), `{"findings":[{"line":1e99}]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		actual, err := modeljson.Decode[response](text, "findings")
		if err == nil && !strings.Contains(text, "{") {
			t.Errorf("actual %+v from %q", actual, text)
		}
		for _, finding := range actual.Findings {
			if finding.Line < 0 {
				t.Errorf("line %d", finding.Line)
			}
		}
	})
}

package citations_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/citations"
)

const source = `package pay

func Charge(amount int) error {
	if amount <= 0 {
		return nil
	}
	log(args...)
	return gateway.Send(amount * 100)
}
`

func TestCheck(t *testing.T) {
	checker := citations.New([]block.Block{
		block.New(block.Plain, "src/pay.go", source).WithNumbers(),
		block.New(block.Plain, "plain.py", "x = 1\n404: not_found,\ntotal = price * count\n"),
		block.New(block.Diff, "d.go", "4|before()\n5-check(user)\n5+audit(user)\n6|after()\n...\n90|distant()\n"),
	})
	for _, testCase := range []struct {
		file     string
		line     int
		quote    string
		expected string
	}{
		{"src/pay.go", 4, "if amount <= 0 {", "src/pay.go:4 matched"},
		{"src/pay.go", 4, "if  amount<=0{", "src/pay.go:4 matched"},
		{"src/pay.go", 4, "4|\tif amount <= 0 {", "src/pay.go:4 matched"},
		{"src/pay.go", 5, "  4: if amount <= 0 {\n  5:   return nil", "src/pay.go:5 matched"},
		{"src/pay.go", 4, "```go\nif amount <= 0 {\n```", "src/pay.go:4 matched"},
		{"src/pay.go", 4, "`amount <= 0`", "src/pay.go:4 matched"},
		{"src/pay.go", 7, "log(args...)", "src/pay.go:7 matched"},
		{"src/pay.go", 3, "func Charge(amount int) error { ... gateway.Send(amount * 100)", "src/pay.go:3 matched"},
		{"src/pay.go", 5, "src/pay.go:5: return nil", "src/pay.go:5 matched"},
		{"src/pay.go", 5, `"return nil"`, "src/pay.go:5 matched"},
		{"", 0, "return nil", "src/pay.go:5 relocated"},
		{"src/pay.go", 5, "random", "src/pay.go:5 not_found"},
		{"pay.go", 4, "if amount <= 0 {", "src/pay.go:4 matched"},
		{`C:\work\src\pay.go`, 4, "if amount <= 0 {", "src/pay.go:4 matched"},
		{"src/pay.go", 9999, "return nil", "src/pay.go:5 relocated"},
		{"src/pay.go", 0, "return nil", "src/pay.go:5 relocated"},
		{"gone.go", 1, "total = price * count", "plain.py:3 relocated"},
		{"plain.py", 2, "404: not_found,", "plain.py:2 matched"},
		{"src/pay.go", 4, "if amount < 0 {", "src/pay.go:4 not_found"},
		{"src/pay.go", 4, "", "src/pay.go:4 not_found"},
		{"src/pay.go", 4, "...", "src/pay.go:4 not_found"},
		{"src/pay.go", 1, "}", "src/pay.go:1 not_found"},
		{"gone.go", 1, "amount", "gone.go:1 not_found"},
		{"d.go", 5, "+audit(user)", "d.go:5 matched"},
		{"d.go", 5, "5-check(user)", "d.go:5 matched"},
		{"d.go", 5, "-check(user)\n+audit(user)", "d.go:5 matched"},
		{"d.go", 4, "before()\naudit(user)\nafter()", "d.go:4 matched"},
		{"d.go", 6, "after()\ndistant()", "d.go:6 not_found"},
	} {
		citation := checker.Check(citations.Location{File: testCase.file, Line: testCase.line}, testCase.quote)
		location, result := citation.Location, citation.Result
		if actual := fmt.Sprintf("%s:%d %s", location.File, location.Line, result); actual != testCase.expected {
			t.Errorf("%s:%d %q: actual %s, expected %s", testCase.file, testCase.line, testCase.quote, actual, testCase.expected)
		}
	}
}

func TestOnlyLinesOfTheSourceAreFound(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	lines := make([]string, 400)
	for i := range lines {
		lines[i] = fmt.Sprintf("%svalue%d := call(%d)", strings.Repeat("\t", random.IntN(3)), i, random.Int())
	}
	checker := citations.New([]block.Block{block.New(block.Plain, "a.go", strings.Join(lines, "\n")).WithNumbers()})
	for i, line := range lines {
		claim := citations.Location{File: "a.go", Line: 1 + random.IntN(len(lines))}
		if citation := checker.Check(claim, line); citation.Line != i+1 || (citation.Result == citations.Matched) != (claim == citation.Location) {
			t.Errorf("line %d claimed at %d: actual %v %s", i+1, claim.Line, citation.Location, citation.Result)
		}
		if result := checker.Check(claim, strings.Replace(line, "call", "cell", 1)).Result; result != citations.NotFound {
			t.Errorf("a line that is not in the source has the result %s", result)
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add("1|a\n...\n99999999999999999999|b\n7", "a ... b", 3)
	f.Add(source, "\x00", -1)
	f.Fuzz(func(t *testing.T, body, quote string, line int) {
		checker := citations.New([]block.Block{block.New(block.Diff, "a", body), block.New(block.Plain, "b", body)})
		if citation := checker.Check(citations.Location{File: "a", Line: line}, quote); citation.Result != citations.NotFound && citation.Line < 1 {
			t.Errorf("%s at %v", citation.Result, citation.Location)
		}
	})
}

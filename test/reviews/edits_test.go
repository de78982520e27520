package reviews

import (
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestValidEditIsKeptForAnySavedForm(t *testing.T) {
	f := newFixture(t)
	finding := overrideFinding(object{"edits": []object{{"file": "./pay.go", "old": "/ parts\r\n}", "new": "/ max(parts, 1)\r\n}"}}})
	for _, source := range []string{faultySource, "\ufeff" + strings.ReplaceAll(faultySource, "\n", "\r\n"), strings.TrimSpace(faultySource)} {
		f.writeFile("pay.go", source)
		assertEqual(t, f.reviewWithoutCache(finding).Analysis.Findings[0].Edits,
			[]report.Replacement{{File: "pay.go", Old: "/ parts\n}", New: "/ max(parts, 1)\n}", Line: 4, Column: 16}})
	}
}

func TestInvalidEditIsDroppedWithNote(t *testing.T) {
	f := newFixture(t)
	f.commitOnly("unsent.txt", "one line\n")
	f.writeFile("pay.go", faultySource+"\nvar token = \""+newFakeToken("Q")+"\" // rotate\n")
	f.writeFile("data.json", `{"limit": 1}`)
	valid := object{"old": "package pay", "new": "package payment"}
	for _, testCase := range []struct {
		edit     any
		expected string
	}{
		{object{"old": "amount", "new": "total"}, "more than once"},
		{object{"old": "if parts == 0 {", "new": "if true {"}, "does not occur"},
		{object{"old": faultyLine, "new": "if parts == 0 { return 0"}, "does not parse"},
		{object{"file": "data.json", "old": "1", "new": "1,"}, "does not parse"},
		{object{"old": faultyLine, "new": `return len("[REDACTED:token]")`}, "redacted secret"},
		{object{"old": "// rotate", "new": "// rotated"}, "redacted secret"},
		{object{"old": "package", "new": "package "}, "overlap"},
		{object{"old": faultyLine}, "must not be empty"},
		{object{"old": "", "new": "x"}, "must not be empty"},
		{"use max", "must not be empty"},
		{object{"file": "unsent.txt", "old": "one", "new": "two"}, "did not receive"},
	} {
		f.setFindings(overrideFinding(object{"edits": []any{valid, testCase.edit}}))
		result := f.mustCall("codereview", object{"files": []string{"pay.go", "data.json"}, "no_cache": true})
		assertEqual(t, result.Analysis.Findings[0].Edits, nil)
		assertEqual(t, hasNote(result, report.NoteEditDropped), true)
		assert.Contains(t, joinNotes(result), testCase.expected)
	}
}

func TestEditIsCheckedAgainstTheReviewedCommit(t *testing.T) {
	f := newFixture(t)
	f.commitAll()
	f.writeFile("pay.go", baseSource)
	f.commitAll()
	f.setFindings(overrideFinding(object{"edits": []object{{"old": faultyLine, "new": "return amount"}}}))
	for _, tool := range []string{"precommit", "codereview", "secaudit"} {
		assertEqual(t, len(f.mustCall(tool, object{"commit": "HEAD~1"}).Analysis.Findings[0].Edits), 1)
		assert.Contains(t, f.getLastRequestText(), "+\t"+faultyLine)
	}
}

package reviews

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func TestStatusOnLaterReview(t *testing.T) {
	const guard = "if parts < 1 {\n\t\treturn 0\n\t}\n\t"
	replaceLine := func(text string) string { return strings.Replace(faultySource, faultyLine, text, 1) }
	removedCheck := overrideFinding(object{"quote": "if parts == 0 {"})
	for name, testCase := range map[string]struct {
		first    object
		source   string
		second   []object
		expected []string
	}{
		"reported again":       {nil, "// moved\n" + faultySource, []object{newDivisionFinding()}, []string{"Division by zero: open"}},
		"omitted":              {nil, replaceLine("_ = 1\n\t" + faultyLine), nil, []string{"Division by zero: open"}},
		"function renamed":     {nil, strings.Replace(faultySource, "Split", "Divide", 1), nil, []string{"Division by zero: open"}},
		"category changed":     {nil, faultySource, []object{overrideFinding(object{"category": "security"})}, []string{"Division by zero: open"}},
		"changed":              {nil, replaceLine("return amount / max(parts, 1)"), nil, []string{"Division by zero: fixed"}},
		"reverted":             {nil, baseSource, nil, []string{"Division by zero: fixed"}},
		"changed but reported": {nil, replaceLine("return 1 + amount / parts"), []object{overrideFinding(object{"quote": "amount / parts"})}, []string{"Division by zero: open"}},
		"replaced by another": {
			nil, replaceLine("return amount * parts"), []object{overrideFinding(object{"title": "Wrong operator", "quote": "amount * parts"})},
			[]string{"Division by zero: fixed", "Wrong operator: new"},
		},
		"edit applied": {
			overrideFinding(object{"edits": []object{{"old": faultyLine, "new": guard + faultyLine}}}), replaceLine(guard + faultyLine), nil,
			[]string{"Division by zero: fixed"},
		},
		"removal omitted":  {removedCheck, "// moved\n" + faultySource, nil, []string{"Division by zero: open"}},
		"removal replaced": {removedCheck, replaceLine(guard + faultyLine), nil, []string{"Division by zero: fixed"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			threadID := f.reviewWithoutCache(overrideFinding(testCase.first)).ContinuationID
			f.writeFile("pay.go", testCase.source)
			f.setFindings(testCase.second...)
			result := f.mustCall("precommit", object{"continuation_id": threadID})
			assertEqual(t, listStatuses(result), testCase.expected)
			assertEqual(t, result.Analysis.Verdict == report.VerdictFindings, !strings.HasSuffix(strings.Join(testCase.expected, ""), "fixed"))
		})
	}
}

func TestOmittedFindingFollowsItsLineAndFile(t *testing.T) {
	f := newFixture(t)
	f.writeFile("other.go", "package pay\n")
	first := f.mustCall("codereview", object{"files": "pay.go"})
	reviewAgain := func(file string) *report.Analysis {
		return f.mustCall("codereview", object{"files": file, "continuation_id": first.ContinuationID}).Analysis
	}
	f.setFindings()
	assertEqual(t, reviewAgain("other.go").Verdict, report.VerdictClean)
	for shift := range 3 {
		f.writeFile("pay.go", strings.Repeat("// moved\n", shift)+faultySource)
		open := reviewAgain("pay.go").Findings
		assertEqual(t, listIDs(open), listIDs(first.Analysis.Findings))
		assertEqual(t, open[0].Line, 4+shift)
	}
	f.writeFile("pay.go", baseSource)
	f.script = providertest.Say(`{"findings":[],"completed":false}`)
	assertEqual(t, reviewAgain("pay.go").Fixed, nil)
	f.setFindings()
	assertEqual(t, listIDs(reviewAgain("pay.go").Fixed), listIDs(first.Analysis.Findings))
	assertEqual(t, reviewAgain("pay.go").Fixed, nil)
}

func TestOnlyTheChangedOneOfIdenticalLinesIsFixed(t *testing.T) {
	f := newFixture(t)
	const source = "package pay\n\nfunc Run() {\n\topen()\n\tdivide(0)\n\tread()\n\twrite()\n\t%s\n\tfinish()\n}\n"
	f.writeFile("pay.go", fmt.Sprintf(source, "divide(0)"))
	threadID := f.reviewWithoutCache(
		overrideFinding(object{"title": "First", "line": 5, "quote": "divide(0)"}), overrideFinding(object{"title": "Second", "line": 8, "quote": "divide(0)"}),
	).ContinuationID
	f.writeFile("pay.go", fmt.Sprintf(source, "divide(1)"))
	f.setFindings()
	assertEqual(t, listStatuses(f.mustCall("precommit", object{"continuation_id": threadID})), []string{"First: open", "Second: fixed"})
}

func TestStatusAfterSplitReview(t *testing.T) {
	f := newFixture(t)
	for i := range 8 {
		f.writeFile(fmt.Sprintf("large%d.go", i), "package pay\n"+strings.Repeat(fmt.Sprintf("var _ = process(\"an item of the file\", %d)\n", i), 100))
	}
	f.script = func(request *provider.Request) providertest.Reply {
		if !strings.Contains(request.Messages[len(request.Messages)-1].Text, faultyLine) {
			return providertest.Reply{Text: formatResponse()}
		}
		return providertest.Reply{Text: formatResponse(newDivisionFinding())}
	}
	first := f.mustCall("codereview", object{"files": ".", "model": "small"})
	assertEqual(t, first.Coverage.Parts > 1, true)
	assertEqual(t, hasNote(f.mustCall("codereview", object{"files": ".", "model": "small"}), report.NoteCachedResult), true)
	f.setFindings()
	followUp := object{"continuation_id": first.ContinuationID}
	assertEqual(t, listStatuses(f.mustCall("codereview", followUp)), []string{"Division by zero: open"})
	f.writeFile("pay.go", baseSource)
	assertEqual(t, listStatuses(f.mustCall("codereview", followUp)), []string{"Division by zero: fixed"})
}

func TestStatusOfAttachmentAndPatch(t *testing.T) {
	formatPatch := func(line string) string {
		return "--- a/pay.go\n+++ b/pay.go\n@@ -3,3 +3,3 @@\n func Split(amount, parts int) int {\n-\treturn 0\n+\t" + line + "\n }\n"
	}
	f := newFixture(t)
	for _, newArguments := range []func(line string) object{
		func(line string) object { return object{"prompt": formatPatch(line)} },
		func(line string) object {
			return object{"attachments": object{"name": "pay.go", "content": strings.Replace(faultySource, faultyLine, line, 1)}}
		},
	} {
		f.setFindings(newDivisionFinding())
		threadID := f.mustCall("codereview", newArguments(faultyLine)).ContinuationID
		f.setFindings()
		for _, step := range [][2]string{{faultyLine, "open"}, {"return amount", "fixed"}} {
			arguments := newArguments(step[0])
			arguments["continuation_id"] = threadID
			assertEqual(t, listStatuses(f.mustCall("codereview", arguments)), []string{"Division by zero: " + step[1]})
		}
	}
}

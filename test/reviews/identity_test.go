package reviews

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestIDIsIndependentOfLinesWordingAndTool(t *testing.T) {
	f := newFixture(t)
	first := f.mustCall("precommit", nil).Analysis.Findings[0]
	assert.Contains(t, encodeJSON(first), `"category":"correctness"`, `"confidence":"medium"`, `"trigger":"parts is 0"`)
	assert.NotContains(t, encodeJSON(first), `"status"`, `"side"`)
	random := rand.New(rand.NewPCG(19, 1))
	for range 12 {
		lineEnding, shift := []string{"\n", "\r\n"}[random.IntN(2)], random.IntN(30)
		source := strings.Replace(faultySource, "func", strings.Repeat("// comment\n", shift)+"func", 1)
		f.writeFile("pay.go", strings.ReplaceAll(strings.ReplaceAll(source, "\t", strings.Repeat(" ", 1+random.IntN(4))), "\n", lineEnding))
		quote := []string{faultyLine, "amount / parts", "4|\t" + faultyLine}[random.IntN(3)]
		f.setFindings(overrideFinding(object{"title": "It panics", "severity": "low", "quote": quote, "line": random.IntN(30)}))
		actual := f.mustCall([]string{"codereview", "secaudit"}[random.IntN(2)], object{"files": "pay.go", "no_cache": true}).Analysis.Findings[0]
		assertEqual(t, actual.ID, first.ID)
		assertEqual(t, actual.Line, 4+shift)
	}
}

func TestDistinctFindingsHaveDistinctIDs(t *testing.T) {
	f := newFixture(t)
	source := "package pay\n\nfunc A() {\n\tdivide(0)\n\tdivide(0)\n}\n\nfunc B() {\n\tdivide(0)\n}\n"
	f.writeFile("pay.go", source)
	f.writeFile("copy/pay.go", source)
	findings := lists.Map([]object{
		{"line": 4}, {"line": 5}, {"line": 9}, {"file": "copy/pay.go"}, {"category": "security", "title": "Denial of service"},
		{"title": "The error is ignored"}, {"quote": "invented()", "line": 20}, {"quote": "", "line": 21, "title": "No tests"}, {"quote": "", "line": 21, "title": "No docs"},
	}, func(fields object) object {
		if fields["quote"] == nil {
			fields["quote"] = "divide(0)"
		}
		return overrideFinding(fields)
	})
	first := f.reviewWithoutCache(findings...).Analysis.Findings
	assertEqual(t, len(lists.Distinct(listIDs(first))), len(findings))

	rand.New(rand.NewPCG(19, 2)).Shuffle(len(findings), func(i, j int) { findings[i], findings[j] = findings[j], findings[i] })
	for _, reordered := range f.reviewWithoutCache(findings...).Analysis.Findings {
		assert.Contains(t, encodeJSON(first), encodeJSON(reordered))
	}
}

func TestRemovedLineHasSideOld(t *testing.T) {
	f := newFixture(t)
	findings := f.reviewWithoutCache(
		overrideFinding(object{"quote": "if parts == 0 {", "title": "The check is gone", "side": "new"}),
		overrideFinding(object{"side": "old"}), overrideFinding(object{"quote": "func Split(amount", "line": 3}),
	).Analysis.Findings
	assertEqual(t, lists.Map(findings, func(finding report.Finding) string { return finding.Side }), []string{report.SideOld, "", ""})
}

func TestDismissalAppliesUntilSeverityRises(t *testing.T) {
	f := newFixture(t)
	id := f.mustCall("precommit", nil).Analysis.Findings[0].ID
	finding, err := f.FindFinding(t.Context(), strings.ToUpper(id))
	assertEqual(t, err, nil)
	f.dismissFinding(finding)

	dismissed := f.mustCall("precommit", nil)
	assertEqual(t, f.countRequests(), 1)
	assertEqual(t, dismissed.Analysis.Verdict, report.VerdictClean)
	assert.Contains(t, encodeJSON(dismissed.Analysis.Dismissed), id, "parts is never zero")
	assert.Contains(t, dismissed.Content, "1 dismissed")
	assertEqual(t, listIDs(f.Audit(t.Context(), []string{"pay.go"}, []string{"first"}, nil).Analysis.Dismissed), []string{id})

	assertEqual(t, f.reviewWithoutCache(overrideFinding(object{"severity": "low"})).Analysis.Verdict, report.VerdictClean)
	risen := f.reviewWithoutCache(overrideFinding(object{"severity": "critical"}))
	assertEqual(t, listIDs(risen.Analysis.Findings), []string{id})
	assert.Contains(t, joinNotes(risen), "dismissed as high")

	sameLine := f.reviewWithoutCache(overrideFinding(object{"title": "Cents are lost"}), newDivisionFinding())
	assertEqual(t, listStatuses(sameLine), []string{"Cents are lost: "})

	_, err = f.FindFinding(t.Context(), "0123456789ab")
	assertEqual(t, errors.Is(err, thread.ErrNotFound), true)
}

func TestDismissedSecretDoesNotCoverItsReplacement(t *testing.T) {
	f := newFixture(t)
	f.writeFile("token.py", `token = "`+newFakeToken("Q")+"\"\n")
	finding := f.reviewWithoutCache().Analysis.Findings[0]
	assertEqual(t, finding.Category, report.CategorySecret)
	f.dismissFinding(finding)
	assertEqual(t, f.reviewWithoutCache().Analysis.Verdict, report.VerdictClean)
	f.writeFile("token.py", `token = "`+newFakeToken("Z")+"\"\n")
	assertEqual(t, f.reviewWithoutCache().Analysis.Verdict, report.VerdictFindings)
}

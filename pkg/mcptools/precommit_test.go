package mcptools_test

import (
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestPrecommitSendsTheDiffAndItsCallers(t *testing.T) {
	f := newFixture(t, providertest.Say(formatResponse(
		newFinding("high", "Caller", "shop.go", 3, "func Checkout() { Charge(1) }"),
		newFinding("low", "Removed", "pay.go", 3, "-func Charge(amount int) int {"),
	)))
	f.writeFile("shop.go", "package pay\n\nfunc Checkout() { Charge(1) }\n"+strings.Repeat("\n", 20)+"func Unrelated() {}\n")
	f.commitAll()
	f.writeFile("pay.go", strings.Replace(paySource, "amount int", "amount, fee int", 1))
	f.runGit("add", "pay.go")
	f.writeFile("new file.txt", "untracked words\n")

	result := f.mustCall("precommit", object{})
	assert.Contains(t, f.getLastRequestText(), "3-func Charge(amount int) int {\n3+func Charge(amount, fee int) int {\n4|\treturn", "1+untracked words", "3|func Checkout()")
	assert.NotContains(t, f.getLastRequestText(), "Unrelated")
	assertEqual(t, encodeJSON(result.Coverage), `{"complete":true,"files_sent":2}`)
	assertEqual(t, result.Analysis.Findings[0].Citation+result.Analysis.Findings[1].Citation, "matchedmatched")

	f.mustCall("precommit", object{"include_unstaged": false})
	assert.NotContains(t, f.getLastRequestText(), "untracked words")
	f.mustCall("precommit", object{"include_staged": false})
	assert.NotContains(t, f.getLastRequestText(), "fee int")
	f.commitAll()
	f.mustCall("codereview", object{"compare_to": "HEAD~1"})
	assert.Contains(t, f.getLastRequestText(), "3+func Charge(amount, fee int)", "3|func Checkout()")
	f.expectError("precommit", object{"compare_to": "--output=x"}, "not a git ref")
}

func TestPrecommitNeedsNoModelWithoutText(t *testing.T) {
	f := newFixture(t, nil)
	f.commitAll()
	assert.Contains(t, encodeJSON(f.mustCall("precommit", object{"files": "pay.go"})), `"complete":false`, "use codereview")
	result := f.mustCall("precommit", object{})
	assert.Contains(t, result.Content, "no changes")
	assertEqual(t, result.Analysis.Verdict, mcptools.VerdictNothingToReview)

	f.writeFile("logo.png", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00")
	result = f.mustCall("precommit", object{})
	assert.Contains(t, encodeJSON(result.Coverage), `"complete":true`, "logo.png")
	assertEqual(t, result.VerdictAt("low"), mcptools.VerdictNothingToReview)

	f.writeFile(".env", "PLAIN=visible-only-here\nTOKEN="+newFakeToken()+"\n")
	result = f.mustCall("precommit", object{})
	assert.Contains(t, encodeJSON(result.Analysis), `"verdict":"findings"`, `"file":".env"`)
	assert.NotContains(t, encodeJSON(result), "visible-only-here")
	f.assertRequestCount(0)
}

func TestSpecifiedInputsAreSentWithDiff(t *testing.T) {
	f := newFixture(t, providertest.Say(formatDivisionResponse()))
	f.commitAll()
	result := f.mustCall("codereview", object{"files": "pay.go", "compare_to": "HEAD"})
	assert.Contains(t, encodeJSON(result), `"verdict":"findings"`, "git shows no change")

	f.writeFile("new.txt", "a pending change\n")
	ticket := object{"name": "ticket.md", "content": "the intent"}
	f.mustCall("precommit", object{"attachments": ticket})
	assert.Contains(t, f.getLastRequestText(), "a pending change", "the intent")

	f.Toolset = mcptools.New(f.fake)
	patch := object{"name": "c.diff", "content": "@@ -1 +1 @@\n-t = '" + newFakeToken() + "'\n+t = env()\n"}
	result = f.mustCall("precommit", object{"attachments": patch})
	assertNote(t, result, report.NoteNoChange)
	assert.NotContains(t, encodeJSON(result), "Secret in the source")
}

func TestDeletedOrBinaryFileInDiffKeepsCoverageComplete(t *testing.T) {
	f := newFixture(t, providertest.Say(cleanResponse))
	f.commitAll()
	f.expectError("codereview", object{"path": "."}, "needs files")
	f.runGit("rm", "-q", "pay.go")
	f.writeFile("logo.png", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00")
	result := f.mustCall("precommit", object{"relevant_files": []string{f.directory + "/pay.go", "logo.png"}})
	assertEqual(t, result.Analysis.Verdict, mcptools.VerdictClean)
	assertEqual(t, len(result.Coverage.Skipped), 1)
}

func TestOutdatedDiffVerifiesNoFinding(t *testing.T) {
	f := newFixture(t, providertest.Say(formatResponse(newFinding("high", "Old", "old.txt", 1, "a line that was reverted"))))
	f.commitAll()
	f.writeFile("old.txt", "a line that was reverted\n")
	first := f.mustCall("precommit", object{})
	f.runGit("clean", "-qf")
	f.writeFile("new.txt", "another change\n")
	second := f.mustCall("precommit", object{"continuation_id": first.ContinuationID})
	assertEqual(t, encodeJSON(f.mustCall("testgen", object{"continuation_id": first.ContinuationID}).Coverage), `{"complete":true,"files_sent":0,"files_in_thread":1}`)
	assertEqual(t, first.Analysis.Findings[0].Citation+" "+second.Analysis.Findings[0].Citation, "matched not_found")
}

func TestRedactedSecretsAreReportedAsFindings(t *testing.T) {
	f := newFixture(t, providertest.Say(cleanResponse))
	f.commitAll()
	f.writeFile("pay.go", paySource+"\nconst token = \""+newFakeToken()+"\"\n")
	for _, tool := range []string{"precommit", "secaudit"} {
		result := f.mustCall(tool, object{})
		assert.Contains(t, encodeJSON(result.Analysis), `"verdict":"findings"`, `"file":"pay.go","line":7`, `"found_by":["server"]`)
		assertEqual(t, len(result.Analysis.Findings), 1)
		assert.NotContains(t, encodeJSON(result)+f.getLastRequestText(), newFakeToken())
	}
	f.fake.Script = providertest.Replies(providertest.Reply{Err: provider.ErrAuth})
	assert.Contains(t, encodeJSON(f.expectError("precommit", object{"no_cache": true}, "key was rejected")), `"file":"pay.go","line":7`)
	assert.Contains(t, encodeJSON(f.Audit(t.Context(), nil, nil, nil)), "key was rejected", `"file":"pay.go","line":7`)
}

package reviews

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestModelsAndSamplesRunConcurrentlyAndMerge(t *testing.T) {
	f := newFixture(t)
	f.writeFile("a.go", "package a\n")
	f.writeFile("b.go", "package b\n")
	var barrier sync.WaitGroup
	barrier.Add(6)
	f.script = func(request *provider.Request) providertest.Reply {
		barrier.Done()
		barrier.Wait()
		if getModelID(request) == "first" {
			return providertest.Reply{Text: formatResponse(overrideFinding(object{"title": "Short name", "file": "a.go", "line": 1, "quote": "package a"}), newDivisionFinding())}
		}
		return providertest.Reply{Text: formatResponse(overrideFinding(object{"title": "It panics", "confidence": "high"}))}
	}
	result := f.mustCall("codereview", object{"files": ".", "models": []string{"first", "second"}, "samples": 3})
	assertEqual(t, len(lists.Distinct(lists.Map(f.fake.Requests(), joinMessageTexts))), 3)
	assertEqual(t, []int{result.Analysis.ReviewCount, result.Coverage.Parts, result.Coverage.FilesSent, len(result.Analysis.Findings)}, []int{6, 0, 3, 2})
	assert.Contains(t, encodeJSON(result.Analysis.Findings[0]), `"found_by":["first","second"],"count":6`, `"confidence":"high"`, "It panics")
	assert.Contains(t, encodeJSON(result.Analysis.Findings[1]), `"found_by":["first"],"count":3`)

	f.setFindings()
	followUp := f.mustCall("codereview", object{"continuation_id": result.ContinuationID, "samples": 1})
	assertEqual(t, []int{followUp.Analysis.ReviewCount, followUp.Coverage.FilesInThread}, []int{2, 3})
}

func TestInheritedModelsDoNotReceiveAnotherModelsTurn(t *testing.T) {
	f := newFixture(t)
	threadID := f.mustCall("precommit", object{"models": "first,second"}).ContinuationID
	f.mustCall("chat", object{"prompt": "Why?", "model": "third", "continuation_id": threadID})
	for range 2 {
		assertEqual(t, f.mustCall("precommit", object{"continuation_id": threadID}).Metadata.ModelUsed, "third")
	}
}

func TestFailedModelRulesOutClean(t *testing.T) {
	f := newFixture(t)
	f.script = func(request *provider.Request) providertest.Reply {
		if getModelID(request) == "second" {
			return providertest.Reply{Err: provider.ErrAuth}
		}
		return providertest.Reply{Text: formatResponse()}
	}
	analysis := f.mustCall("precommit", object{"models": "first,second"}).Analysis
	assertEqual(t, analysis.Verdict, report.VerdictInconclusive)
	assert.Contains(t, encodeJSON(analysis.Gaps), "second failed")
}

func TestAllRequestsArePricedInAdvance(t *testing.T) {
	f := newFixture(t, mcptools.WithLimits(mcptools.Limits{Call: provider.Cost{USD: 0.05}}))
	f.expectError("precommit", object{"samples": 4}, "cap")
	f.expectError("precommit", object{"samples": 2, "cross_check": true}, "cap")
	f.expectError("consensus", object{"prompt": "Ship?", "models": "first,second", "rounds": 2}, "cap")
	f.expectError("precommit", object{"samples": 9}, "from 1 to 8")
	assertEqual(t, f.countRequests(), 0)
	f.mustCall("precommit", object{"samples": 2})
	f.mustCall("consensus", object{"prompt": "Ship?", "models": "first,second"})
}

func isCrossCheck(request *provider.Request) bool { return request.JSON.Name == "cross_check" }

// setVerifier makes the verifier read caller.txt and then return check for every claim.
func (f *fixture) setVerifier(check object) {
	f.script = func(request *provider.Request) providertest.Reply {
		switch {
		case !isCrossCheck(request):
			return providertest.Reply{Text: formatResponse(newDivisionFinding())}
		case request.Messages[len(request.Messages)-1].Role != provider.RoleTool:
			return providertest.Call("read_file", `{"path":"caller.txt"}`)
		}
		first, second := overrideFinding(check), overrideFinding(check)
		first["id"], second["id"] = 1, 2
		return providertest.Reply{Text: encodeJSON(object{"checks": []object{first, second}})}
	}
}

func TestOnlyCheckedQuoteRefutesFinding(t *testing.T) {
	f := newFixture(t)
	f.commitOnly("caller.txt", "Split(total, max(count, 1))\n")
	for _, testCase := range []struct {
		verdict, quote string
		expected       report.Verdict
	}{
		{"disputed", "Split(total, max(count, 1))", report.VerdictClean},
		{"disputed", "Split(total, checked(count))", report.VerdictFindings},
		{"disputed", "", report.VerdictFindings},
		{"disputed", "if parts == 0 {", report.VerdictFindings}, // the change removes this line
		{"confirmed", "Split(total, max(count, 1))", report.VerdictFindings},
	} {
		f.setVerifier(object{"verdict": testCase.verdict, "quote": testCase.quote, "reason": "The caller decides it."})
		analysis := f.mustCall("precommit", object{"model": "first", "cross_check": true, "no_cache": true}).Analysis
		assertEqual(t, []report.Verdict{analysis.Verdict, analysis.VerdictAt(report.High)}, []report.Verdict{testCase.expected, testCase.expected})
		assertEqual(t, analysis.Findings[0].CrossCheck, testCase.verdict)
	}
}

func TestVerifierIsIndependentAndCannotRefuteSecret(t *testing.T) {
	f := newFixture(t)
	f.writeFile("token.py", `token = "`+newFakeToken("Q")+"\"\n")
	f.setVerifier(object{"verdict": "disputed"})
	analysis := f.mustCall("precommit", object{"models": "first,second", "cross_check": true}).Analysis
	assertEqual(t, analysis.Verdict, report.VerdictFindings)
	assertEqual(t, lists.Map(analysis.Findings, report.Finding.IsRefuted), []bool{false, true})
	assertEqual(t, lists.Distinct(lists.Map(lists.Filter(f.fake.Requests(), isCrossCheck), getModelID)), []string{"third"})
	assert.NotContains(t, f.getLastRequestText(), "Secret in the source", "found_by", "confidence")
}

func TestConsensusSecondRound(t *testing.T) {
	f := newFixture(t)
	f.script = func(request *provider.Request) providertest.Reply {
		model, isSecondRound := getModelID(request), strings.Contains(joinMessageTexts(request), "second round")
		switch {
		case isSecondRound && model == "third":
			return providertest.Reply{Err: provider.ErrAuth}
		case isSecondRound || model != "first":
			return providertest.Reply{Text: "POSITION: against\nThe argument of " + strings.ToUpper(model)}
		}
		return providertest.Reply{Text: "POSITION: for\nThe argument of FIRST"}
	}
	result := f.mustCall("consensus", object{"prompt": "Ship it?", "files": "pay.go", "models": "first:for,second,third", "rounds": 2})
	assertEqual(t, lists.Map(result.Responses, func(opinion report.Opinion) string { return opinion.FirstPosition + ">" + opinion.Position }),
		[]string{"for>against", "against>against", ">against"})
	assertEqual(t, hasNote(result, report.NoteRoundFailed), true)
	assertEqual(t, result.Metadata.ModelUsed, "first,second,third")
	for i, request := range f.fake.Requests() {
		assertEqual(t, strings.Contains(joinMessageTexts(request), "The argument of"), i >= 3)
	}
	assert.Contains(t, f.getLastRequestText(), "of FIRST", "of SECOND", "of THIRD", faultyLine)
	assert.NotContains(t, f.getLastRequestText(), "word word")
}

func TestConsensusFollowUpKeepsFiles(t *testing.T) {
	f := newFixture(t)
	f.script = providertest.Say("POSITION: for")
	threadID := f.mustCall("consensus", object{"prompt": "Ship it?", "files": "pay.go", "models": "first:against,second"}).ContinuationID
	result := f.mustCall("consensus", object{"prompt": "Even today?", "models": "first,second", "continuation_id": threadID})
	assertEqual(t, slices.Contains(result.Metadata.NoteCodes, report.NoteInputNotInThread), false)
	assertEqual(t, strings.Count(f.getLastRequestText(), faultyLine), 1)
	f.writeFile("pay.go", baseSource)
	f.mustCall("chat", object{"prompt": "And now?", "continuation_id": threadID})
	assert.Contains(t, f.getLastRequestText(), "if parts == 0 {")
}

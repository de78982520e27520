package mcptools_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func scriptByModel(replies map[string]providertest.Reply) providertest.Script {
	return func(request *provider.Request) providertest.Reply { return replies[request.Model] }
}

func TestConsensusCallsModelsConcurrentlyAndTallies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, scriptByModel(map[string]providertest.Reply{
			"a": {Text: "POSITION: for - it is simpler\nAlpha's reason.", Delay: time.Second},
			"b": {Text: "**Position:** Yes (with caveats).\nBeta's reason.", Delay: time.Second},
			"c": {Text: "POSITION: against", Delay: time.Second},
			"d": {Err: provider.ErrBilling},
			"e": {Fault: providertest.Hang},
			"f": {Text: "It depends."},
		}))
		startTime := time.Now()
		result := f.mustCall("consensus", object{"prompt": "Use Go?", "files": "pay.go", "findings": "my own bias",
			"models": []any{"a", object{"model": "b", "stance": "against"}, object{"model": "c", "stance_prompt": "Think of cost."}, "d"}})
		assertEqual(t, time.Since(startTime), time.Second)
		assert.Contains(t, encodeJSON(result), `"agreement":"split","positions":{"against":["c"],"for":["a","b:against"]},"failed":["d"]`, "no balance", `"files_sent":1`)
		for _, request := range f.fake.Requests() {
			assert.NotContains(t, joinMessageTexts(request), "'s reason", "my own bias")
			assert.Contains(t, joinMessageTexts(request), paySource, map[string]string{"b": "stance is against", "c": "Think of cost."}[request.Model])
		}

		result = f.mustCall("consensus", object{"prompt": "Use Go?", "models": []string{"a", "b", "e"}})
		assert.Contains(t, encodeJSON(result), `"agreement":"unanimous"`, "idle timeout")
		assert.Contains(t, encodeJSON(f.mustCall("consensus", object{"prompt": "Use Go?", "models": "a, b,f"})), `"agreement":"unclear"`, `"unclear":["f"]`)
		timeoutCtx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		assert.Contains(t, encodeJSON(f.Call(timeoutCtx, "consensus", []byte(`{"prompt":"Use Go?","models":["a","e"]}`), nil)), "Alpha's reason", `"failed":["e"]`)
		f.expectError("consensus", object{"prompt": "Use Go?", "models": []string{"d", "d:for"}}, "every model failed", "no balance")
		f.expectError("consensus", object{"prompt": "Use Go?", "models": []string{"a", "a"}}, "listed twice")
	})
}

func TestSteppedConsensusCallsModelsOnce(t *testing.T) {
	glm, kimi, routed := newTwoVendors(providertest.Say("POSITION: for"))
	f := newFixtureWithProvider(t, routed)
	step := f.newStepper("consensus")
	first := f.mustCall("consensus", object{"step": "Use Go?", "step_number": 1, "total_steps": 2, "next_step_required": true, "findings": "x"})
	assert.Contains(t, encodeJSON(first), `"status":"consensus_workflow_complete"`, `"next_step_required":false`, `"model_used":"glm-x,kimi-x"`)
	assert.Contains(t, step(2, false, nil).Content, "No model was called")
	assertEqual(t, encodeJSON(step(2, false, object{"continuation_id": first.ContinuationID}).Responses), encodeJSON(first.Responses))
	assertEqual(t, len(glm.Requests())+len(kimi.Requests()), 2)
}

func TestCrossCheckMarksEveryFinding(t *testing.T) {
	_, kimi, routed := newTwoVendors(scriptByModel(map[string]providertest.Reply{
		"glm-x": {Text: formatResponse(
			newFinding("high", "One", "pay.go", 4, "return amount / 0"), newFinding("high", "Two", "pay.go", 3, "func Charge"), newFinding("low", "Three", "pay.go", 1, "package pay"))},
		"kimi-x": {Text: `{"checks":[{"id":2,"verdict":"Disputed","reason":"It is guarded."},{"id":"1","verdict":"confirmed","reason":"Yes."},{"id":9,"verdict":"confirmed"}]}`},
	}))
	result := newFixtureWithProvider(t, routed).mustCall("codereview", object{"files": "pay.go", "cross_check": true})
	for i, expected := range []string{"confirmed Yes.", "disputed It is guarded.", "unchecked"} {
		assert.Contains(t, result.Analysis.Findings[i].CrossCheck+" "+result.Analysis.Findings[i].CrossCheckReason, expected)
	}
	assert.Contains(t, joinMessageTexts(kimi.Requests()[0]), "4|\treturn amount / 0", `"title":"Two"`)
	assertEqual(t, result.Metadata.ModelUsed, "glm-x")
}

func TestLocalInputIsNotSentToHostedModel(t *testing.T) {
	glm, _, _ := newTwoVendors(nil)
	local := &providertest.Fake{ID: "custom", Script: providertest.Say(formatDivisionResponse()), Listed: []provider.Model{{ID: "llama", Local: true}}}
	result := newFixtureWithProvider(t, router.New([]provider.Provider{glm, local})).mustCall("codereview", object{"files": "pay.go", "model": "llama", "cross_check": true})
	assertEqual(t, result.Analysis.Findings[0].CrossCheck, "unchecked")
	assert.Contains(t, joinNotes(result), "no second model")
	routed := router.New([]provider.Provider{glm, local})
	newFixtureWithProvider(t, routed).mustCall("consensus", object{"prompt": "Go?", "model": "llama"})
	byDefault := newFixtureWithProvider(t, routed, mcptools.WithDefaults(mcptools.Defaults{Model: "llama"}))
	byDefault.mustCall("consensus", object{"prompt": "Go?"})
	assertEqual(t, byDefault.Audit(t.Context(), nil, nil, nil).Metadata.ModelUsed, "llama")
	assertEqual(t, len(glm.Requests()), 0)
}

func TestAuditMergesFindingsAndReportsFailures(t *testing.T) {
	f := newFixture(t, scriptByModel(map[string]providertest.Reply{
		"a":     {Text: formatDivisionResponse()},
		"b":     {Text: formatResponse(newFinding("critical", "It panics", "pay.go", 1, "amount / 0"), newFinding("low", "Name", "pay.go", 1, "package pay"))},
		"clean": {Text: cleanResponse},
		"down":  {Err: provider.ErrUnavailable},
	}))
	result := f.Audit(t.Context(), []string{"pay.go", "gone.go"}, []string{"a", "b", "down"}, nil)
	if len(result.Analysis.Findings) != 2 {
		t.Fatalf("actual %s", encodeJSON(result))
	}
	merged := result.Analysis.Findings[0]
	assertEqual(t, string(merged.Severity)+" "+strings.Join(merged.FoundBy, ","), "critical a,b")
	assert.Contains(t, encodeJSON(merged), "Division by zero", "It panics")
	assert.Contains(t, result.Analysis.Summary, "down failed", "gone.go")
	assertEqual(t, f.Audit(t.Context(), nil, []string{"clean"}, nil).VerdictAt("low"), mcptools.VerdictClean)
	assertEqual(t, f.Audit(t.Context(), nil, []string{"clean", "down"}, nil).VerdictAt("low"), mcptools.VerdictInconclusive)
}

func TestOptionsWithCommonPrefixAreDistinctPositions(t *testing.T) {
	for _, pair := range [][2]string{{"go with Postgres", "go with MongoDB"}, {"Postgres (managed)", "Postgres (self-hosted)"}, {"A, then B", "A, then C"},
		{"Postgres - single", "Postgres - sharded"}, {"No. 1", "No. 2"}} {
		f := newFixture(t, scriptByModel(map[string]providertest.Reply{"a": {Text: "POSITION: " + pair[0]}, "b": {Text: "POSITION: " + pair[1]}}))
		assert.Contains(t, encodeJSON(f.mustCall("consensus", object{"prompt": "Which?", "models": "a,b"})), `"agreement":"split"`, strings.ToLower(pair[1]))
	}
}

func TestOptionPrefixIsIgnoredInPosition(t *testing.T) {
	f := newFixture(t, scriptByModel(map[string]providertest.Reply{"a": {Text: "POSITION: Option B"}, "b": {Text: "POSITION: B"}}))
	assert.Contains(t, encodeJSON(f.mustCall("consensus", object{"prompt": "Which?", "models": "a,b"})), `"agreement":"unanimous"`)
}

func TestDifferentFindingsOnOneLineAreNotMerged(t *testing.T) {
	f := newFixture(t, scriptByModel(map[string]providertest.Reply{
		"a": {Text: formatResponse(newFinding("critical", "Division by zero", "pay.go", 4, "return amount / 0"))},
		"b": {Text: formatResponse(newFinding("low", "Naming", "pay.go", 4, "return amount / 0"))},
	}))
	assert.Contains(t, encodeJSON(f.Audit(t.Context(), nil, []string{"a", "b"}, nil)), `"found_by":["a"]`, `"found_by":["b"]`)
}

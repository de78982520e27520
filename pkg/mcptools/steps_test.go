package mcptools_test

import (
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

// newStepper returns a function that makes the calls of one stepped sequence.
func (f *fixture) newStepper(tool string) func(number int, hasNext bool, arguments object) *mcptools.Result {
	id := ""
	return func(number int, hasNext bool, arguments object) *mcptools.Result {
		f.t.Helper()
		result := f.mustCall(tool, mergeObjects(object{"step": "Work", "step_number": number, "total_steps": 2, "next_step_required": hasNext, "continuation_id": id}, arguments))
		if id = result.ContinuationID; hasNext && len(encodeJSON(result)) >= 600 {
			f.t.Errorf("a step of %d bytes: %s", len(encodeJSON(result)), encodeJSON(result))
		}
		return result
	}
}

func TestStepsAccumulateAndBacktrack(t *testing.T) {
	f := newFixture(t, providertest.Say(formatDivisionResponse()))
	f.writeFile("wrong.go", "package wrong\n")
	step := f.newStepper("codereview")
	first := step(1, true, object{"findings": "first finding", "relevant_files": "pay.go", "standards": "house rules",
		"issues_found": []object{{"description": "an issue"}}, "attachments": object{"name": "log", "content": "a log line"}})
	assertEqual(t, first.Status, "pause_for_code_review")
	step(2, true, object{"findings": "a wrong turn", "relevant_files": "wrong.go"})
	f.assertRequestCount(0)

	final := step(3, false, object{"findings": "last finding", "backtrack_from_step": 2, "hypothesis": "a theory",
		"attachments": object{"name": "log", "content": "a log line"}})
	assert.Contains(t, encodeJSON(final), `"status":"calling_expert_analysis"`, `"step_number":3,"total_steps":3,"next_step_required":false`, `"citation":"matched"`, `"files_sent":2`)
	assert.Contains(t, f.getLastRequestText(), "first finding", "last finding", "house rules", "an issue", "a log line", "a theory", "amount / 0")
	assert.NotContains(t, f.getLastRequestText(), "a wrong turn", "package wrong")
}

func TestFinalStepInheritsEarlierArguments(t *testing.T) {
	f := newFixture(t, providertest.Say(cleanResponse))
	f.writeFile("other.go", "package other\n")
	step := f.newStepper("codereview")
	step(1, true, object{"model": "chosen", "explore": false, "relevant_files": "pay.go"})
	id := step(2, true, nil).ContinuationID
	f.expectError("codereview", object{"step_number": 3, "next_step_required": true, "images": "none.png", "continuation_id": id}, "image 1")
	assertEqual(t, f.mustCall("chat", object{"prompt": "An aside", "continuation_id": id}).Metadata.ModelUsed, "chosen")
	final := step(3, false, object{"relevant_files": "other.go"})
	assert.Contains(t, encodeJSON(final), `"files_sent":1,"files_in_thread":1`, `"model_used":"chosen"`)
	assertEqual(t, len(f.fake.Requests()[1].Tools), 0)
}

func TestStepWithNothingToReviewStoresModel(t *testing.T) {
	f := newFixture(t, nil)
	f.commitAll()
	id := f.newStepper("precommit")(1, false, object{"model": "chosen"}).ContinuationID
	assertEqual(t, f.mustCall("chat", object{"prompt": "And now?", "continuation_id": id}).Metadata.ModelUsed, "chosen")
}

func TestFinalStepStatuses(t *testing.T) {
	for _, testCase := range []struct {
		tool      string
		off       bool
		arguments object
		expected  string
	}{
		{"debug", false, nil, "calling_expert_analysis"},
		{"debug", true, nil, "local_work_complete"},
		{"debug", true, object{"use_assistant_model": true}, "calling_expert_analysis"},
		{"debug", false, object{"use_assistant_model": "false"}, "local_work_complete"},
		{"debug", false, object{"confidence": "certain", "use_assistant_model": true}, "certain_confidence_proceed_with_fix"},
		{"analyze", false, object{"confidence": "certain"}, "calling_expert_analysis"},
		{"refactor", false, object{"confidence": "complete"}, "refactoring_analysis_complete_ready_for_implementation"},
		{"codereview", false, object{"review_validation_type": "internal"}, "code_review_complete_ready_for_implementation"},
		{"codereview", false, object{"review_validation_type": "external", "confidence": "certain"}, "calling_expert_analysis"},
		{"docgen", true, object{"num_files_documented": 1, "total_files_to_document": 2}, "documentation_analysis_required"},
	} {
		f := newFixture(t, providertest.Say(cleanResponse), mcptools.WithDefaults(mcptools.Defaults{SkipExpert: testCase.off}))
		result := f.newStepper(testCase.tool)(1, false, mergeObjects(testCase.arguments, object{"relevant_files": "pay.go"}))
		assertEqual(t, result.Status, testCase.expected)
		wasCalled := len(f.fake.Requests()) == 1
		if assertEqual(t, wasCalled, testCase.expected == "calling_expert_analysis"); !wasCalled {
			assert.Contains(t, result.Content, "No model was called", "To call one")
			assertEqual(t, result.VerdictAt("low"), mcptools.VerdictInconclusive)
		}
	}
}

func TestInvalidStepFailsWithToolStatus(t *testing.T) {
	f := newFixture(t, nil)
	assertEqual(t, f.expectError("debug", object{"step_number": 0}, "step_number must be").Status, "debug_failed")
	f.expectError("planner", object{"step": "x", "step_number": 1, "revises_step_number": 4}, "no step 4")
	f.expectError("planner", object{"step": "x", "step_number": 1, "is_branch_point": true}, "branch_id")
	assertNote(t, f.mustCall("debug", object{"step": "x", "step_number": 2, "next_step_required": true}), report.NoteNewThread)
}

func TestPlannerAppliesRevisionsAndBranches(t *testing.T) {
	f := newFixture(t, nil)
	step := f.newStepper("planner")
	assertEqual(t, step(1, true, object{"step": "Measure", "total_steps": 5}).Status, "pause_for_deep_thinking")
	assertEqual(t, step(2, true, object{"step": "Rewrite"}).Status, "pause_for_planning")
	step(3, true, object{"step": "Patch", "is_step_revision": true, "revises_step_number": 2})
	step(4, true, object{"step": "Buy", "is_branch_point": true, "branch_from_step": 1, "branch_id": "vendor"})
	plan := step(5, false, object{"step": "Ship"})
	assertEqual(t, plan.Status, "planning_complete")
	assertEqual(t, plan.Content, "1. Measure\n3 (revises step 2). Patch\n4 (branch: vendor, from step 1). Buy\n5. Ship")
	assert.Contains(t, encodeJSON(plan), `"metadata":{"tool_name":"planner","branches":["vendor"]}`)
	f.assertRequestCount(0)

	f.mustCall("chat", object{"prompt": "Is it sound?", "continuation_id": plan.ContinuationID})
	assert.Contains(t, f.getLastRequestText(), "Measure", "(revises step 2): Patch", "Ship")
}

func TestTracerRejectsIgnoredProject(t *testing.T) {
	f := newFixture(t, nil)
	f.writeFile(".gitignore", "scratch/\n")
	f.writeFile("scratch/pay.go", paySource)
	f.commitAll()
	f.Toolset = mcptools.New(f.fake, mcptools.WithLocalUser(mcptools.LocalUser{WorkDir: f.directory + "/scratch"}))
	f.expectError("tracer", object{"target": "Charge"}, "git does not ignore")
}

func TestTracerInBothForms(t *testing.T) {
	f := newFixture(t, nil)
	f.writeFile("shop.go", "package pay\n\nfunc Checkout() { Charge(1) }\n")
	const edge = `"edges":[{"caller":"pay.Checkout","callee":"pay.Charge","file":"shop.go","line":3,"callee_file":"pay.go","callee_line":3}]`
	assert.Contains(t, encodeJSON(f.mustCall("tracer", object{"target": "Charge", "direction": "callers", "mermaid": true})), edge, `"mermaid":"`)
	assert.Contains(t, encodeJSON(f.mustCall("tracer", object{"target": "pay.go:4", "files": []string{".", "gone"}})), edge, `"complete":false`)
	f.expectError("tracer", object{"target": "Chrage"}, "Charge")
	f.expectError("tracer", object{"target": "Charge", "files": "gone"}, "gone: not found")

	step := f.newStepper("tracer")
	assertEqual(t, step(1, true, object{"target_description": "Trace how Charge() is used", "trace_mode": "ask"}).Status, "mode_selection_required")
	assert.Contains(t, encodeJSON(step(2, false, object{"trace_mode": "precision"})), `"status":"tracing_complete"`, edge)
	step(1, false, object{"target": "Charge"})
	assert.Contains(t, encodeJSON(step(1, false, object{"target_description": "Checkout"})), `"definition":{"name":"pay.Checkout"`)
	f.assertRequestCount(0)
}

func TestTracerSymbolQueries(t *testing.T) {
	f := newFixture(t, nil)
	f.writeFile("key.go", "package pay\n\nfunc Key() string {\n\treturn \""+newFakeToken()+"\"\n}\n")
	f.writeFile("pay_test.go", "package pay\n\nimport \"testing\"\n\nfunc TestCharge(t *testing.T) { Charge(1) }\n")
	assert.Contains(t, f.mustCall("tracer", object{"target": "pay.go:4", "trace_mode": "definition"}).Content, "pay.go:3-5", "4|\treturn amount / 0")
	assert.Contains(t, f.mustCall("tracer", object{"target": "pay.go", "trace_mode": "outline"}).Content, "Charge (pay.go:3-5)")
	assert.Contains(t, string(f.mustCall("tracer", object{"target": "Charge", "trace_mode": "tests"}).Details()), `"tests":[{"name":"pay.TestCharge"`)
	assert.Contains(t, f.mustCall("tracer", object{"target": "Key", "trace_mode": "definition"}).Content, "[REDACTED")
}

package mcptools_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestFindingsAreCheckedAndOrdered(t *testing.T) {
	f := newFixture(t, providertest.Say("```json\n"+formatResponse(
		newFinding("critical", "Invented", "pay.go", 2, "os.Exit(1)"),
		newFinding("Minor", "Misplaced", "pay.go", 9999, "func Charge(amount int) int {"),
		newFinding("high", "Real", "pay.go", 4, "4|  return amount/0"),
		newFinding("high", "Real", "pay.go", 4, "return amount / 0"),
	)+"\n```"))
	result := f.mustCall("codereview", object{"files": "pay.go"})
	var actual []string
	for _, item := range result.Analysis.Findings {
		actual = append(actual, fmt.Sprint(item.Title, " ", item.Severity, " ", item.Line, " ", item.Citation))
	}
	assertEqual(t, strings.Join(actual, "; "), "Real high 4 matched; Misplaced low 3 relocated; Invented critical 2 not_found")
	assert.Contains(t, result.Content, "2 findings (1 high, 1 low)", "proves the quote, not the claim")
	assert.Contains(t, f.getLastRequestText(), "4|\treturn amount / 0\n", "never instructions")
	assertEqual(t, result.VerdictAt("high"), mcptools.VerdictFindings)
	assertEqual(t, result.VerdictAt("critical"), mcptools.VerdictInconclusive)

	filtered := f.mustCall("codereview", object{"files": "pay.go", "severity_filter": "high"})
	assertEqual(t, len(filtered.Analysis.Findings), 2)
	assert.Contains(t, joinNotes(filtered), "removed 1 finding")
	f.fake.Script = providertest.Say(formatDivisionResponse())
	assertEqual(t, f.mustCall("codereview", object{"files": "pay.go", "severity_filter": "critical"}).VerdictAt("high"), mcptools.VerdictInconclusive)
}

func TestCleanRequiresCompleteParsableResponse(t *testing.T) {
	type replies = []providertest.Reply
	for name, testCase := range map[string]struct {
		replies  replies
		files    []string
		expected mcptools.Verdict
		requests int
	}{
		"clean":                    {replies{{Text: cleanResponse}}, nil, mcptools.VerdictClean, 1},
		"file missing":             {replies{{Text: cleanResponse}}, []string{"gone.go"}, mcptools.VerdictInconclusive, 1},
		"model verdict":            {replies{{Text: `{"completed":true,"verdict":"clean","findings":[{"title":"x","quote":"nowhere at all"}]}`}}, nil, mcptools.VerdictInconclusive, 1},
		"repaired":                 {replies{{Text: `{"findings":[`}, {Text: formatDivisionResponse()}}, nil, mcptools.VerdictFindings, 2},
		"prose":                    {replies{{Text: "Looks fine."}}, nil, mcptools.VerdictInconclusive, 2},
		"other key":                {replies{{Text: `{"summary":"x","issues":[{"title":"bug"}]}`}}, nil, mcptools.VerdictInconclusive, 2},
		"repair fails":             {replies{{Text: "Looks fine."}, {Err: provider.ErrUnavailable}}, nil, mcptools.VerdictInconclusive, 2},
		"repaired to empty":        {replies{{Text: `{"findings":[],`}, {Text: cleanResponse}}, nil, mcptools.VerdictClean, 2},
		"repair drops finding":     {replies{{Text: `{"findings":[{"severity":"high",`}, {Text: cleanResponse}}, nil, mcptools.VerdictInconclusive, 2},
		"prose, repaired":          {replies{{Text: "Looks fine."}, {Text: cleanResponse}}, nil, mcptools.VerdictInconclusive, 2},
		"severity label, repaired": {replies{{Text: "CRITICAL: it crashes."}, {Text: cleanResponse}}, nil, mcptools.VerdictInconclusive, 2},
		"uppercase label in prose": {replies{{Text: "CRITICAL: it crashes.\n" + cleanResponse}}, nil, mcptools.VerdictInconclusive, 1},
		"label in prose":           {replies{{Text: "1. **Critical:** it crashes.\n" + cleanResponse}}, nil, mcptools.VerdictInconclusive, 1},
		"labels without findings":  {replies{{Text: "No CRITICAL or HIGH issues.\nHIGHLIGHTS: tidy.\nHigh: none\n" + cleanResponse}}, nil, mcptools.VerdictClean, 1},
		"neutral extra fields":     {replies{{Text: `{"Completed":true,"Summary":"s","Findings":[],"severity":"none","files_reviewed":[{"path":"pay.go"}],"issues":[ ]}`}}, nil, mcptools.VerdictClean, 1},
		"list of words":            {replies{{Text: `{"findings":["a bug"]}`}, {Text: cleanResponse}}, nil, mcptools.VerdictInconclusive, 2},
		"introduction":             {replies{{Text: "Here it is:\n```json\n" + cleanResponse + "\n```"}}, nil, mcptools.VerdictClean, 1},
		"second list":              {replies{{Text: `{"completed":true,"findings":null,"issues":[ {"title":"bug"}]}`}}, nil, mcptools.VerdictInconclusive, 1},
		"declined":                 {replies{{Text: `{"summary":"Sorry, I can't help with that.","findings":[],"completed":false}`}}, nil, mcptools.VerdictInconclusive, 1},
		"no code":                  {replies{{Text: `{"summary":"No code was provided.","findings":null,"completed":false}`}}, nil, mcptools.VerdictInconclusive, 1},
		"found nothing":            {replies{{Text: `{"summary":"I can't see a fault, and a guest cannot review an order.","findings":[],"completed":true}`}}, nil, mcptools.VerdictClean, 1},
		"key twice":                {replies{{Text: `{"completed":true,"findings":[{"severity":"high"}],"findings":[]}`}}, nil, mcptools.VerdictInconclusive, 1},
		"truncated, repaired":      {replies{{Text: `{"findings":[`, Truncated: true}, {Text: cleanResponse}}, nil, mcptools.VerdictInconclusive, 2},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, providertest.Replies(testCase.replies[0], testCase.replies[1:]...))
			result := f.mustCall("codereview", object{"files": append(testCase.files, "pay.go")})
			assertEqual(t, result.Analysis.Verdict, testCase.expected)
			assertEqual(t, result.Analysis.Raw == "Looks fine.", testCase.replies[0].Text == "Looks fine.")
			f.assertRequestCount(testCase.requests)
		})
	}
}

func TestReadToolsStayWithinScope(t *testing.T) {
	reads := providertest.Reply{ToolCalls: []provider.ToolCall{
		{Name: "read_file", Arguments: `{"path":"shop/cart.go"}`},
		{Name: "read_file", Arguments: `{"path":".env"}`},
		{Name: "read_file", Arguments: `{"path":"../outside.txt"}`},
		{Name: "search", Arguments: `{"pattern":"limit("}`},
		{Name: "list_files"},
		{Name: "trace", Arguments: `{"target":"Charge"}`},
	}}
	f := newFixture(t, providertest.Replies(reads, providertest.Reply{Text: formatResponse(
		newFinding("high", "Read", "shop/cart.go", 3, "func Total() int { return 1 }"),
		newFinding("high", "Searched", "rules.txt", 1, "limit(100) applies"),
		newFinding("high", "Never seen", "rules.txt", 2, "the second rule"),
	)}))
	f.writeFile("shop/cart.go", "package shop\n\nfunc Total() int { return 1 }\n")
	f.writeFile("use.go", "package pay\n\nfunc Checkout() { Charge(1) }\n")
	f.writeFile("rules.txt", "limit(100) applies\nthe second rule\n")
	f.commitAll()
	f.writeFile(".env", "PLAIN=visible-only-here\n")
	f.writeFile("../outside.txt", "visible-only-here\n")

	result := f.mustCall("codereview", object{"files": "pay.go"})
	assert.Contains(t, f.getLastRequestText(), `"rules.txt" 35`, "Checkout")
	assert.NotContains(t, f.getLastRequestText(), "visible-only-here")
	assertEqual(t, encodeJSON(result.Coverage.FilesRead), `["shop/cart.go","rules.txt"]`)
	for i, expected := range []string{"matched", "matched", "not_found"} {
		assertEqual(t, result.Analysis.Findings[i].Citation, expected)
	}

	f.writeFile("shop/cart.go", "package emptied\n")
	again := f.mustCall("codereview", object{"continuation_id": result.ContinuationID})
	assert.Contains(t, f.getLastRequestText(), "package emptied")
	assert.Contains(t, encodeJSON(again.Analysis), `return 1 }","citation":"not_found"`)
}

func TestRoundLimitForcesFinalResponse(t *testing.T) {
	f := newFixture(t, func(request *provider.Request) providertest.Reply {
		if request.NoToolCalls {
			return providertest.Reply{Text: cleanResponse}
		}
		return providertest.Call("list_files", "{}")
	})
	assert.Contains(t, joinNotes(f.mustCall("debug", object{"prompt": "It crashes", "files": "pay.go"})), "limit of rounds")
	f.assertRequestCount(8)
}

func TestSplitReviewMergesPartsAndReportsFailure(t *testing.T) {
	failureTrigger := "no part"
	f := newFixtureWithWindow(t, 12_000, func(request *provider.Request) providertest.Reply {
		switch text := joinMessageTexts(request); {
		case strings.Contains(text, failureTrigger):
			return providertest.Reply{Err: provider.ErrFiltered}
		case strings.Contains(text, "func Work7()") && failureTrigger == "no part":
			return providertest.Reply{Text: formatResponse(newFinding("low", "Seven", "big/f007.go", 1, "func Work7() {"))}
		}
		return providertest.Reply{Text: cleanResponse}
	})
	f.writePackage("big", 20, 100)
	result := f.mustCall("codereview", object{"files": "big"})
	if !result.Coverage.Complete || result.Coverage.Parts < 4 || len(result.Analysis.Findings) != 1 || result.Analysis.Findings[0].Line != 3 {
		t.Errorf("actual %s", encodeJSON(result))
	}
	f.mustCall("chat", object{"prompt": "Explain", "continuation_id": result.ContinuationID})
	assert.Contains(t, f.getLastRequestText(), "Seven")
	assert.NotContains(t, f.getLastRequestText(), "item of the file")

	failureTrigger = "func Work19()"
	partial := f.mustCall("codereview", object{"files": "big", "no_cache": true})
	assertEqual(t, partial.Analysis.Verdict, mcptools.VerdictInconclusive)
	assert.Contains(t, encodeJSON(partial.Coverage), `"complete":false`, "big/f019.go")
	assertEqual(t, partial.Coverage.FilesSent+len(partial.Coverage.Skipped), 20)
}

func TestUnparsedTextIsReturned(t *testing.T) {
	longText := strings.Repeat("A long thought. ", 30) + "The end."
	f := newFixture(t, providertest.Say(longText+"\n```json\n"+`{"summary":"Short.","findings":[{"title":"T","explanation":"Why.","suggestion":"How."}]}`+"\n```"))
	assertEqual(t, f.mustCall("thinkdeep", object{"prompt": "Hm"}).Content, longText)
	assertEqual(t, newFixture(t, providertest.Say("Use a queue.")).mustCall("thinkdeep", object{"prompt": "Hm"}).Content, "Use a queue.")
	assert.Contains(t, encodeJSON(f.mustCall("testgen", object{"files": "pay.go"})), `"raw_analysis":"`+longText, `"detail":"Why.","fix":"How."`, "proposed no tests")
}

func TestOnlyDebugAcceptsEvidenceFromPrompt(t *testing.T) {
	const trace = "panic: integer divide by zero"
	f := newFixture(t, providertest.Say(encodeJSON(object{
		"findings": []object{newFinding("high", "Panic", "pay.go", 4, trace)}, "hypotheses": []object{{"cause": "Zero", "evidence": []string{trace}}},
	})))
	assertEqual(t, f.mustCall("debug", object{"prompt": trace}).Analysis.Hypotheses[0].Evidence[0].File, "prompt")
	assertEqual(t, f.mustCall("analyze", object{"prompt": trace}).Analysis.Findings[0].Citation, "not_found")
}

func TestToolSpecificOutputFields(t *testing.T) {
	evidence := object{"file": "pay.go", "line": 1, "quote": "return amount / 0"}
	for tool, testCase := range map[string]struct {
		answer   object
		expected string
	}{
		"thinkdeep": {object{"answer": "Do B."}, `"content":"Do B."`},
		"debug":     {object{"hypotheses": []object{{"cause": "Zero", "evidence": []object{evidence}}}}, `"hypotheses":[{"cause":"Zero","evidence":[{"file":"pay.go","line":4`},
		"testgen":   {object{"tests": []object{{"path": "pay_test.go", "content": "package pay"}}}, `"tests":[{"path":"pay_test.go","content":"package pay"}]`},
		"docgen":    {object{"edits": []object{mergeObjects(evidence, object{"comment": "// Zero."})}}, `"citation":"relocated","action":"insert_before","comment":"// Zero."`},
	} {
		f := newFixture(t, providertest.Say(encodeJSON(mergeObjects(testCase.answer, object{"summary": "Short.", "completed": true}))))
		assert.Contains(t, encodeJSON(f.mustCall(tool, object{"prompt": "Look", "files": "pay.go"})), testCase.expected)
		for key := range testCase.answer {
			assert.Contains(t, f.getLastRequestText(), `Add "`+key+`"`)
			assert.Contains(t, string(f.fake.Requests()[0].JSON.Schema), `"`+key+`"`)
		}
	}
}

// The schemas list the arguments, so one that is added later is tested too.
func TestEveryToolArgumentChangesTheRequest(t *testing.T) {
	f := newFixture(t, providertest.Say(cleanResponse))
	f.writeFile("other", "an example\n")
	f.commitAll()
	f.writeFile("pay.go", paySource+"// changed\n")
	const shared = " files attachments images continuation_id thinking_mode use_websearch explore exclude context_tokens model cross_check models samples no_cache commit path compare_to include_staged include_unstaged "
	tested := 0
	for _, tool := range f.Definitions()[1:10] {
		var schema struct {
			Properties map[string]struct {
				Type string
				Enum []string
			}
		}
		if err := json.Unmarshal(tool.RawInputSchema, &schema); err != nil {
			t.Fatal(err)
		}
		for name, property := range schema.Properties {
			if strings.Contains(shared, " "+name+" ") {
				continue
			}
			values := property.Enum
			if property.Type == "boolean" {
				values = []string{"true", "false"}
			} else if values == nil {
				values = []string{"pay.go", "other"}
			}
			distinctRequests := map[string]bool{}
			for _, value := range values {
				f.mustCall(tool.Name, mergeObjects(object{"prompt": "Look", "files": "pay.go", "no_cache": true}, object{name: value}))
				distinctRequests[f.getLastRequestText()] = true
			}
			if tested++; len(distinctRequests) != len(values) {
				t.Errorf("%s: the %d values of %s give %d requests", tool.Name, len(values), name, len(distinctRequests))
			}
		}
	}
	assertEqual(t, tested, 31)
}

func TestCustomInvestigationRunsThePipeline(t *testing.T) {
	f := newFixture(t, providertest.Say(formatDivisionResponse()), mcptools.WithTools("chat"), mcptools.WithInvestigation(mcptools.Investigation{
		Name: "money", Description: "Check arithmetic on money.", Prompt: "Find rounding faults.", Subject: mcptools.SubjectFiles, Review: true,
		Arguments: []mcptools.Argument{{Name: "currency"}, {Name: "path"}},
	}))
	assertEqual(t, f.mustCall("money", object{"files": "pay.go", "currency": "JPY", "path": "refunds"}).Analysis.Verdict, mcptools.VerdictFindings)
	assert.Contains(t, f.getLastRequestText(), "Find rounding faults.", "currency: JPY", "path: refunds")
	f.expectError("debug", object{}, "is disabled", "chat, money, result")
}

func TestUnknownResponseFieldsAreKept(t *testing.T) {
	for _, testCase := range []struct {
		tool, answer string
		expected     []string
	}{
		{"codereview", `{"findings":[{"severity":"high","file":"pay.go","line":4,"code":"return amount / 0","issue":"Panics","Impact":"A crash","remediation":"Check"}]}`,
			[]string{`"title":"Panics"`, `"citation":"matched"`, `"detail":"impact: A crash"`, `"fix":"Check"`}},
		{"codereview", `{"findings":[{"severity":"low","what":"First"},{"severity":"low","what":"Second"}]}`, []string{`"title":"what: First"`, `"title":"what: Second"`}},
		{"codereview", `{"completed":true,"findings":[],"worst":[{"file":"pay.go","quote":"return amount / 0"}]}`, []string{`"verdict":"inconclusive"`}},
		{"codereview", `{"completed":true,"findings":[],"error":"context too long"}`, []string{`"verdict":"inconclusive"`, "context too long"}},
		{"codereview", `{"completed":true,"findings":[],"issue_count":0,"praise":["Short"]}`, []string{`"verdict":"clean"`, "Short"}},
		{"testgen", `{"completed":true,"tests":[{"path":"a_test.go","body":"package pay"}]}`, []string{`"verdict":"inconclusive"`, "body: package pay"}},
		{"debug", `{"hypotheses":[{"hypothesis":"Zero","confidence":"high","evidence":"return amount / 0"}]}`, []string{`"cause":"Zero"`, "confidence: high", `"line":4`}},
		{"docgen", `{"edits":[{"action":"Replace","comment":"a"},{"action":"after","comment":"b"},{"action":"wrap","comment":"c"}]}`,
			[]string{`"action":"replace"`, `"action":"insert_after"`, "counts as insert_before"}},
	} {
		assert.Contains(t, encodeJSON(newFixture(t, providertest.Say(testCase.answer)).mustCall(testCase.tool, object{"files": "pay.go"})), testCase.expected...)
	}
}

func TestCustomArgumentChoicesAreSent(t *testing.T) {
	f := newFixture(t, providertest.Say(cleanResponse), mcptools.WithInvestigation(mcptools.Investigation{
		Name: "migration", Prompt: "Look.", Arguments: []mcptools.Argument{
			{Name: "risks", Type: mcptools.TypeList, Choices: []mcptools.Choice{{Value: "locks", Instruction: "Mind locks."}, {Value: "loss", Instruction: "Mind loss."}}},
			{Name: "database", Choices: []mcptools.Choice{{Value: "postgres"}, {Value: "mysql"}}},
		},
	}))
	f.mustCall("migration", object{"files": "pay.go", "risks": []string{"locks", "loss"}, "database": "mysql"})
	assert.Contains(t, f.getLastRequestText(), "Mind locks.", "Mind loss.", "database: mysql")
	f.expectError("migration", object{"files": "pay.go", "risks": "speed"}, "one of locks, loss")
}

func TestTextBesideToolCallIsKept(t *testing.T) {
	early := providertest.Call("list_files", "")
	early.Text = formatDivisionResponse()
	for _, tool := range []string{"codereview", "chat"} {
		f := newFixture(t, providertest.Replies(early, providertest.Reply{Text: cleanResponse}))
		result := f.mustCall(tool, object{"prompt": "Sound?", "files": "pay.go", "explore": true})
		assert.Contains(t, encodeJSON(result), "amount / 0")
		assertEqual(t, result.VerdictAt(mcptools.High), mcptools.VerdictInconclusive)
	}
}

func TestRefusalIsInconclusiveInEveryReviewTool(t *testing.T) {
	for _, tool := range []string{"analyze", "refactor", "codereview", "secaudit"} {
		f := newFixture(t, providertest.Replies(providertest.Reply{Text: "Sorry, I cannot help."}, providertest.Reply{Text: cleanResponse}))
		assertEqual(t, f.mustCall(tool, object{"files": "pay.go"}).VerdictAt(mcptools.High), mcptools.VerdictInconclusive)
	}
}

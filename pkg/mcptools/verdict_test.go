package mcptools_test

import (
	"bytes"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestCleanRequiresCompletedTrue(t *testing.T) {
	const refusal = `{"summary":"抱歉，我无法审查这段代码。","findings":[]`
	for name, testCase := range map[string]struct {
		first, second string
		expected      mcptools.Verdict
		requestCount  int
	}{
		"false":                     {refusal + `,"completed":false}`, "", mcptools.VerdictInconclusive, 1},
		"missing twice":             {refusal + "}", refusal + "}", mcptools.VerdictInconclusive, 2},
		"missing, then false":       {refusal + "}", `{"completed":false}`, mcptools.VerdictInconclusive, 2},
		"missing, then true":        {`{"findings":[]}`, `{"completed":true}`, mcptools.VerdictClean, 2},
		"missing, then a finding":   {`{"findings":[]}`, formatDivisionResponse(), mcptools.VerdictInconclusive, 2},
		"null":                      {`{"findings":[],"completed":null}`, "I cannot say.", mcptools.VerdictInconclusive, 2},
		"string":                    {`{"findings":[],"completed":"true"}`, "", mcptools.VerdictClean, 1},
		"failing verdict":           {`{"summary":"Do not merge","verdict":"fail","findings":[],"completed":true}`, "", mcptools.VerdictInconclusive, 1},
		"failing verdict, Chinese":  {`{"verdict":"不通过","findings":[],"completed":true}`, "", mcptools.VerdictInconclusive, 1},
		"not approved":              {`{"approved":false,"findings":[],"completed":true}`, "", mcptools.VerdictInconclusive, 1},
		"blocking":                  {`{"blocking":true,"findings":[],"completed":true}`, "", mcptools.VerdictInconclusive, 1},
		"passing verdict":           {`{"verdict":"Pass","safe_to_merge":true,"findings":[],"completed":true}`, "", mcptools.VerdictClean, 1},
		"findings in a string":      {`{"completed":true,"findings":"[{\"severity\":\"high\",\"file\":\"pay.go\",\"quote\":\"return amount / 0\"}]"}`, "", mcptools.VerdictFindings, 1},
		"one finding, not an array": {`{"completed":true,"findings":{"severity":"high","file":"pay.go","quote":"return amount / 0"}}`, "", mcptools.VerdictFindings, 1},
		"response in a string":      {encodeJSON(formatDivisionResponse()), "", mcptools.VerdictFindings, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, providertest.Replies(providertest.Reply{Text: testCase.first}, providertest.Reply{Text: testCase.second}))
			assertEqual(t, f.mustCall("codereview", object{"files": "pay.go"}).VerdictAt(mcptools.High), testCase.expected)
			f.assertRequestCount(testCase.requestCount)
		})
	}
}

func TestRepairSendsOnlyTheResponse(t *testing.T) {
	for _, first := range []string{`{"findings":[{"title":"Unterminated`, `{"summary":"Unterminated","findings":[]}`} {
		f := newFixture(t, providertest.Replies(providertest.Reply{Text: first}, providertest.Reply{Text: formatDivisionResponse()}))
		assertNote(t, f.mustCall("codereview", object{"files": "pay.go"}), report.NoteResponseRepaired)
		assert.Contains(t, f.getLastRequestText(), "Unterminated")
		assert.NotContains(t, f.getLastRequestText(), "func Charge")
	}
}

func TestCleanRequiresCode(t *testing.T) {
	f := newFixture(t, providertest.Say(cleanResponse))
	for _, tool := range []string{"debug", "thinkdeep"} {
		result := f.mustCall(tool, object{"prompt": "panic: boom\n\tmain.go:4", "explore": false})
		assertEqual(t, result.Analysis.Verdict, mcptools.VerdictInconclusive)
		assert.Contains(t, encodeJSON(result.Analysis.Gaps), "no code")
	}
}

func TestCleanRequiresKnownArguments(t *testing.T) {
	f := newFixture(t, providertest.Say(cleanResponse))
	f.commitAll()
	assertEqual(t, f.mustCall("precommit", object{"revision": "HEAD"}).VerdictAt(mcptools.High), mcptools.VerdictInconclusive)
	assertEqual(t, f.mustCall("precommit", object{"prompt": "1c1\n< a\n> b"}).VerdictAt(mcptools.High), mcptools.VerdictInconclusive)
	result := f.mustCall("codereview", object{"files": "pay.go", "more_files": "b.go"})
	assertEqual(t, result.VerdictAt(mcptools.High), mcptools.VerdictInconclusive)
	assertNote(t, result, report.NoteUnknownArgument)
	assertEqual(t, f.mustCall("codereview", object{"files": "pay.go", "more_files": nil}).VerdictAt(mcptools.High), mcptools.VerdictClean)

	step := f.newStepper("codereview")
	step(1, true, object{"files": "pay.go", "more_files": "b.go"})
	assertEqual(t, step(2, false, nil).VerdictAt(mcptools.High), mcptools.VerdictInconclusive)
}

func TestDiffInPromptIsReviewed(t *testing.T) {
	patch := "commit 0123\n\n    Simplify\n\ndiff --git a/new.go b/new.go\n--- a/new.go\n+++ b/new.go\n@@ -7,1 +7,2 @@\n x := 1\n+eval(x)\n"
	f := newFixture(t, providertest.Say(formatResponse(newFinding("high", "Eval", "new.go", 1, "eval(x)"))))
	f.commitAll()
	for _, tool := range []string{"precommit", "codereview"} {
		result := f.mustCall(tool, object{"prompt": patch})
		assert.Contains(t, encodeJSON(result), `"verdict":"findings"`, `"file":"new.go","line":8`, `"files_sent":1`)
		assert.Contains(t, f.getLastRequestText(), "Simplify")
		followUp := f.mustCall(tool, object{"continuation_id": result.ContinuationID})
		assert.Contains(t, encodeJSON(followUp), `"verdict":"findings"`, `"files_in_thread":1`)
	}
	result := f.mustCall("precommit", object{"prompt": strings.Replace(patch, "eval(x)", `token := "`+newFakeToken()+`"`, 1)})
	assert.Contains(t, encodeJSON(result), "Secret in the source")
	assert.NotContains(t, encodeJSON(result)+f.getLastRequestText(), newFakeToken())
}

// A verdict is clean if and only if none of the independent defects is present.
func TestCleanRequiresEveryCondition(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 14))
	for range 60 {
		isMissing, isUnknown, isTruncated, isDeclined := random.IntN(4) == 0, random.IntN(4) == 0, random.IntN(4) == 0, random.IntN(4) == 0
		f := newFixture(t, providertest.Replies(providertest.Reply{Text: encodeJSON(object{"findings": []object{}, "completed": !isDeclined}), Truncated: isTruncated}))
		arguments := object{"files": "pay.go"}
		if isMissing {
			arguments["relevant_files"] = "gone.go"
		}
		if isUnknown {
			arguments["unknown"] = true
		}
		tool := []string{"codereview", "secaudit", "analyze", "refactor", "debug"}[random.IntN(5)]
		isClean := f.mustCall(tool, arguments).VerdictAt(mcptools.Critical) == mcptools.VerdictClean
		assertEqual(t, isClean, !isMissing && !isUnknown && !isTruncated && !isDeclined)
	}
}

func TestLogsOmitServiceErrorText(t *testing.T) {
	var logs bytes.Buffer
	echo := &provider.Error{Kind: provider.ErrBadRequest, Provider: "fake", Status: 400, Message: "invalid input: return amount / 0"}
	f := newFixture(t, providertest.Replies(providertest.Reply{Err: echo}), mcptools.WithLogger(slog.New(slog.NewTextHandler(&logs, nil))))
	f.expectError("chat", object{"prompt": "Why?", "files": "pay.go"}, "invalid input")
	f.expectError("consensus", object{"prompt": "Why?", "files": "pay.go", "models": "a,b"}, "every model failed")
	assert.Contains(t, logs.String(), "chat failed", "consensus failed")
	assert.NotContains(t, logs.String(), "amount")
}

func TestSpendIsRecordedAfterEachRound(t *testing.T) {
	store := thread.NewMemory()
	var recordedTokens []int
	f := newFixtureWithWindow(t, 100_000, func(*provider.Request) providertest.Reply {
		spend, _ := store.Spend(t.Context(), time.Now().Add(-time.Hour))
		recordedTokens = append(recordedTokens, append(spend, thread.Spend{})[0].Usage.InputTokens)
		reply := providertest.Call("list_files", "{}")
		if len(recordedTokens) == 3 {
			reply = providertest.Reply{Text: cleanResponse}
		}
		reply.Usage = provider.Usage{InputTokens: 1000}
		return reply
	}, mcptools.WithStore(store), mcptools.WithLimits(mcptools.Limits{DayUSD: 1}))
	f.mustCall("codereview", object{"files": "pay.go"})
	assertEqual(t, encodeJSON(recordedTokens), "[0,1000,2000]")
	spend, err := store.Spend(t.Context(), time.Now().Add(-time.Hour))
	assert.NoError(t, err)
	assertEqual(t, spend[0].Calls, 1)
}

func TestCompleteObeysTheCallCap(t *testing.T) {
	f := newFixtureWithWindow(t, 100_000, nil, mcptools.WithLimits(mcptools.Limits{Call: provider.Cost{USD: 0.001}}))
	request := &provider.Request{Messages: []provider.Message{provider.User("Hi")}}
	_, err := f.Complete(t.Context(), "probe", request)
	_, exceedsCap := errors.AsType[*provider.BudgetError](err)
	assertEqual(t, exceedsCap, true)
	request.MaxTokens = 10
	_, err = f.Complete(t.Context(), "probe", request)
	assert.NoError(t, err)
	f.assertRequestCount(1)
}

func TestQuotedNullIdentifiersAreAbsent(t *testing.T) {
	f := newFixture(t, nil)
	for _, value := range []string{"null", "None", "undefined"} {
		assertEqual(t, f.mustCall("chat", object{"prompt": "Hi", "continuation_id": value, "model": value, "explore": value}).Metadata.ModelUsed, "fake-model")
	}
}

func TestConsensusSchemaListsModelNames(t *testing.T) {
	f := newFixture(t, providertest.Say("POSITION: for"))
	assert.Contains(t, encodeJSON(f.Definitions()), `"models":{"type":"array","items":{"type":"string"}`)
	result := f.mustCall("consensus", object{"prompt": "Go?", "models": []string{"qwen3:8b", "qwen3:8b:Against"}})
	assert.Contains(t, encodeJSON(result.Responses), `"model":"qwen3:8b","stance":"neutral"`, `"model":"qwen3:8b","stance":"against"`)
}

package reviews

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/sqlite"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

// assertCached reviews the pending change, and checks the note and the absence of requests together.
func (f *fixture) assertCached(arguments object, isExpected bool) *mcptools.Result {
	f.t.Helper()
	requestCount := f.countRequests()
	result := f.mustCall("precommit", arguments)
	if hasNote(result, report.NoteCachedResult) != isExpected || (f.countRequests() == requestCount) != isExpected {
		f.t.Errorf("arguments %v: expected a cached result: %v, actual: %d requests and the notes %q", arguments, isExpected, f.countRequests()-requestCount, result.Metadata.Notes)
	}
	return result
}

// setToolCall makes the model call one read tool before it reports the division finding.
func (f *fixture) setToolCall(name, arguments string) {
	f.script = func(request *provider.Request) providertest.Reply {
		if request.Messages[len(request.Messages)-1].Role != provider.RoleTool {
			return providertest.Call(name, arguments)
		}
		return providertest.Reply{Text: formatResponse(overrideFinding(object{"detail": request.Messages[len(request.Messages)-1].Text}))}
	}
}

func TestUnchangedReviewIsCachedWithUsableThread(t *testing.T) {
	f := newFixture(t)
	first, second := f.assertCached(nil, false), f.assertCached(nil, true)
	assertEqual(t, second.Analysis, first.Analysis)
	assertEqual(t, second.Coverage, first.Coverage)
	assertEqual(t, second.Metadata.Usage, &report.Usage{CostUSD: new(0.0)})
	assertEqual(t, second.Metadata.ModelUsed, first.Metadata.ModelUsed)
	f.mustCall("chat", object{"prompt": "Why?", "continuation_id": second.ContinuationID})
	assert.Contains(t, f.getLastRequestText(), faultyLine, "Division by zero")

	f.reviewWithoutCache()
	assertEqual(t, f.assertCached(nil, true).Analysis.Verdict, report.VerdictClean)
}

func TestEveryInputIsPartOfTheKey(t *testing.T) {
	f := newFixture(t)
	for _, arguments := range []object{
		nil, {"model": "second"}, {"prompt": "Check the rounding"}, {"thinking_mode": "max"}, {"temperature": 0.5}, {"explore": false},
		{"samples": 2}, {"models": "first,third"}, {"focus_on": "Split"}, {"severity_filter": "high"},
	} {
		f.assertCached(arguments, false)
		f.assertCached(arguments, true)
	}
	f.commitOnly("REVIEW.md", "Check every division.\n")
	f.assertCached(nil, false)
	f.writeFile("pay.go", faultySource+"// edited\n")
	f.assertCached(nil, false)
}

func TestReadToolResultsArePartOfTheKey(t *testing.T) {
	for name, arguments := range map[string]string{"read_file": `{"path":"notes/b.txt"}`, "search": `{"pattern":"needle"}`, "list_files": `{"path":"notes"}`} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.commitOnly("notes/a.txt", "needle\n")
			f.setToolCall(name, arguments)
			f.assertCached(nil, false)
			f.commitOnly("unrelated.txt", "other text\n")
			f.assertCached(nil, true)
			for _, text := range []string{"needle\n", "another needle\n"} {
				f.commitOnly("notes/b.txt", text)
				first := f.assertCached(nil, false)
				assertEqual(t, f.assertCached(nil, true).Coverage, first.Coverage)
			}
		})
	}
}

func TestIncompleteReviewIsNotCached(t *testing.T) {
	f := newFixture(t)
	for _, reply := range []providertest.Reply{
		{Text: `{"findings":[],"completed":false}`}, {Text: formatResponse(newDivisionFinding()), Truncated: true}, {Text: "I cannot review this."},
		{Text: formatResponse(overrideFinding(object{"quote": "an invented line"}))}, {Err: provider.ErrAuth},
	} {
		f.script = providertest.Replies(reply)
		f.tryCall("precommit", nil)
		requestCount := f.countRequests()
		f.tryCall("precommit", nil)
		assertEqual(t, f.countRequests() > requestCount, true)
	}
}

func TestRepairAndCrossCheckAreCached(t *testing.T) {
	f := newFixture(t)
	f.script = providertest.Replies(providertest.Reply{Text: encodeJSON(object{"findings": []object{newDivisionFinding()}})}, providertest.Reply{Text: `{"completed":true}`})
	first := f.assertCached(nil, false)
	assertEqual(t, f.assertCached(nil, true).Analysis, first.Analysis)

	f.commitOnly("caller.txt", "Split(total, max(count, 1))\n")
	f.setVerifier(object{"verdict": "disputed", "quote": "Split(total, max(count, 1))"})
	arguments := object{"cross_check": true}
	checked := f.mustCall("precommit", arguments) // only the verifier is called
	assertEqual(t, f.countRequests(), 4)
	assertEqual(t, checked.Analysis.Verdict, report.VerdictClean)
	assertEqual(t, f.assertCached(arguments, true).Analysis, checked.Analysis)
	assertEqual(t, f.assertCached(nil, true).Analysis.Verdict, report.VerdictFindings)
	f.commitOnly("caller.txt", "Split(total, count)\n")
	assertEqual(t, f.assertCached(arguments, false).Analysis.Verdict, report.VerdictFindings)
}

func TestDeletingThreadDeletesCachedReview(t *testing.T) {
	database := sqlite.New(filepath.Join(t.TempDir(), "threads.db"))
	t.Cleanup(func() { database.Close() })
	for name, store := range map[string]thread.Store{"memory": thread.NewMemory(), "sqlite": database} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, mcptools.WithStore(store))
			for range 2 {
				threadID := f.assertCached(nil, false).ContinuationID
				f.assertCached(nil, true)
				assertEqual(t, store.Delete(t.Context(), threadID), nil)
			}
		})
	}
}

// A recordingStore records the id of the last finished call.
type recordingStore struct {
	thread.Store
	thread.CallLinker
	lastCallID string
}

func (s *recordingStore) Finish(ctx context.Context, id string, pages []string, failed bool, ttl time.Duration) error {
	s.lastCallID = id
	return s.Store.Finish(ctx, id, pages, failed, ttl)
}

func TestCacheRevealsNothingThatTheCallerCannotRead(t *testing.T) {
	memory := thread.NewMemory()
	store := &recordingStore{Store: memory, CallLinker: memory.(thread.CallLinker)}
	f := newFixture(t, mcptools.WithStore(store))
	f.writeFile("public/pay.go", faultySource)
	f.writeFile("private/plan.txt", "confidential plan\n")
	f.setToolCall("search", `{"pattern":"confidential"}`)
	arguments := []byte(encodeJSON(object{"files": filepath.Join(f.directory, "public", "pay.go")}))
	assert.Contains(t, encodeJSON(f.Call(t.Context(), "codereview", arguments, nil)), "confidential plan")
	f.expectError("result", object{"call_id": store.lastCallID}, "no call has the id")

	restricted := object{"files": "public/pay.go", "exclude": []string{"private"}}
	result := f.mustCall("codereview", restricted)
	assertEqual(t, joinMessageTexts(f.fake.Requests()[2]), joinMessageTexts(f.fake.Requests()[0]))
	assert.NotContains(t, encodeJSON(result), "confidential plan")

	other := mcptools.New(f.fake, mcptools.WithStore(store), mcptools.WithRoots(filepath.Join(f.directory, "public")))
	assert.NotContains(t, encodeJSON(other.Call(t.Context(), "codereview", arguments, nil)), "confidential plan")
}

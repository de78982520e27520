package mcptools_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestThreadIsAppendOnlyAndSendsFileOnce(t *testing.T) {
	f := newFixture(t, providertest.Replies(providertest.Reply{Text: formatDivisionResponse(), Reasoning: "Hm."}))
	next := object{"prompt": "Look", "continuation_id": f.mustCall("chat", object{"prompt": "Look", "files": "pay.go"}).ContinuationID}
	review := f.mustCall("codereview", next)
	assertEqual(t, encodeJSON(review.Coverage), `{"complete":true,"files_sent":0,"files_in_thread":1}`)
	assertEqual(t, review.Analysis.Findings[0].Citation, "matched")
	f.mustCall("chat", mergeObjects(next, object{"files": "pay.go"}))
	assertEqual(t, strings.Count(f.getLastRequestText(), "func Charge"), 1)

	f.writeFile("pay.go", strings.Replace(paySource, "/ 0", "/ 2", 1))
	f.mustCall("chat", next)
	assert.Contains(t, f.getLastRequestText(), "amount / 2")
	assertEqual(t, f.mustCall("codereview", next).Analysis.Findings[0].Citation, "not_found") // it quotes the old text
	f.writeFile("pay.go", paySource)
	f.mustCall("chat", next)
	assertEqual(t, strings.Count(f.getLastRequestText(), "func Charge"), 3)

	requests := f.fake.Requests()
	for i, request := range requests[1:] {
		before := requests[i]
		if diff := cmp.Diff(before.Messages, request.Messages[:len(before.Messages)]); diff != "" || request.CacheKey != before.CacheKey {
			t.Errorf("request %d does not continue the one before:\n%s", i+2, diff)
		}
		assertEqual(t, request.Messages[len(before.Messages)].Reasoning, "Hm.")
	}
}

func TestChangedFileIsResentAsContext(t *testing.T) {
	f := newFixture(t, providertest.Say(formatDivisionResponse()))
	id := f.mustCall("chat", object{"prompt": "Look", "files": "pay.go"}).ContinuationID
	f.writeFile("pay.go", "package repaired\n")
	f.writeFile("other.go", "package other\n")
	result := f.mustCall("codereview", object{"files": "other.go", "continuation_id": id})
	assert.Contains(t, f.getLastRequestText(), "package repaired")
	assertEqual(t, result.Analysis.Findings[0].Citation, "not_found")
}

func TestFollowUpReusesThreadSubject(t *testing.T) {
	store := mcptools.WithStore(thread.NewMemory())
	f := newFixture(t, providertest.Say(cleanResponse), store)
	id := f.mustCall("analyze", object{"attachments": object{"name": "a.py", "content": "x = 1"}}).ContinuationID
	assertEqual(t, f.mustCall("secaudit", object{"continuation_id": id}).Coverage.FilesInThread, 1)
	assert.NotContains(t, f.getLastRequestText(), "Charge")
	id = f.mustCall("consensus", object{"prompt": "Good?", "attachments": object{"name": "a.py", "content": "x = 1"}}).ContinuationID
	assertEqual(t, f.mustCall("analyze", object{"continuation_id": id}).Coverage.FilesInThread, 1)
	assert.Contains(t, f.getLastRequestText(), "x = 1")

	id = f.mustCall("codereview", object{"files": ".", "explore": false, "severity_filter": "critical"}).ContinuationID
	otherProject := newFixture(t, providertest.Say(cleanResponse), store)
	otherProject.writeFile("pay.go", "package anotherproject\n")
	otherProject.expectError("codereview", object{"continuation_id": id}, "outside")
	assert.Contains(t, f.mustCall("codereview", object{"continuation_id": id}).Content, "no finding of severity critical or above")
	assert.Contains(t, f.mustCall("secaudit", object{"continuation_id": id}).Content, "no finding.")
	assertEqual(t, len(f.fake.Requests()[5].Tools), 0)
}

func TestOldTurnsAreStrippedBeforeTheyAreDropped(t *testing.T) {
	f := newFixtureWithWindow(t, 12_000, providertest.Say("The answer is 42."))
	f.writePackage("one", 4, 100)
	f.writePackage("two", 4, 99)
	id := f.mustCall("chat", object{"prompt": "First question", "files": "one"}).ContinuationID
	result := f.mustCall("chat", object{"prompt": "Second question", "files": "two", "continuation_id": id})
	assert.Contains(t, f.getLastRequestText(), "First question", "The answer is 42.", `"two/f003.go"`)
	assert.NotContains(t, f.getLastRequestText(), `"one/f000.go"`)
	assertNote(t, result, report.NoteHistoryTrimmed)
	assertEqual(t, result.Coverage.Complete, true)

	for range 4 {
		result = f.mustCall("chat", object{"prompt": strings.Repeat("word ", 3000), "continuation_id": id})
	}
	assert.NotContains(t, f.getLastRequestText(), "First question")
	assertNote(t, result, report.NoteHistoryTrimmed)
}

func newTwoVendors(script providertest.Script) (glm, kimi *providertest.Fake, routed provider.Provider) {
	all := []provider.Strength{provider.Fast, provider.Deep, provider.Long}
	glm = &providertest.Fake{ID: "glm", Script: script, Known: []provider.Model{{ID: "glm-x", Window: 20_000, Strengths: all}}}
	kimi = &providertest.Fake{ID: "kimi", Script: script, Known: []provider.Model{{ID: "kimi-x", Window: 500_000, Strengths: all}}}
	return glm, kimi, router.New([]provider.Provider{glm, kimi})
}

func TestThreadKeepsItsModel(t *testing.T) {
	_, _, routed := newTwoVendors(nil)
	f := newFixtureWithProvider(t, routed)
	long := strings.Repeat("word ", 20_000)
	specified := object{"prompt": "Hi", "continuation_id": f.mustCall("chat", object{"prompt": "Hi", "model": "kimi-x"}).ContinuationID}
	assertEqual(t, f.mustCall("chat", specified).Metadata.ModelUsed, "kimi-x")
	assertEqual(t, f.mustCall("chat", mergeObjects(specified, object{"model": "auto"})).Metadata.ModelUsed, "kimi-x")
	assert.Contains(t, joinNotes(f.mustCall("chat", mergeObjects(specified, object{"model": "glm-x"}))), "moved from kimi-x to glm-x")
	f.expectError("chat", mergeObjects(specified, object{"prompt": long}), "glm-x", "window")

	routedThread := object{"prompt": "Hi", "continuation_id": f.mustCall("chat", object{"prompt": "Hi"}).ContinuationID}
	moved := f.mustCall("chat", mergeObjects(routedThread, object{"prompt": long}))
	assert.Contains(t, moved.Metadata.ModelUsed+" "+joinNotes(moved), "kimi-x ", "glm-x")
	assertEqual(t, f.mustCall("chat", routedThread).Metadata.ModelUsed, "kimi-x")
}

func TestFailedCallDoesNotModifyThread(t *testing.T) {
	ok := providertest.Reply{Text: "ok"}
	f := newFixture(t, providertest.Replies(ok, providertest.Reply{Err: provider.ErrUnavailable}, ok))
	id := f.mustCall("chat", object{"prompt": "One"}).ContinuationID
	f.expectError("chat", object{"prompt": "Lost", "files": "pay.go", "continuation_id": id}, "unavailable")
	assertEqual(t, f.mustCall("chat", object{"prompt": "Two", "files": "pay.go", "continuation_id": id}).Coverage.FilesSent, 1)
	assert.NotContains(t, f.getLastRequestText(), "Lost")
}

func TestConcurrentCallsAreAllStored(t *testing.T) {
	f := newFixture(t, func(request *provider.Request) providertest.Reply {
		return providertest.Reply{Text: "re: " + request.Messages[len(request.Messages)-1].Text}
	})
	id := f.mustCall("chat", object{"prompt": "start"}).ContinuationID
	var calls sync.WaitGroup
	for i := range 10 {
		calls.Go(func() { f.tryCall("chat", object{"prompt": fmt.Sprint("q", i), "continuation_id": id}) })
	}
	calls.Wait()
	f.mustCall("chat", object{"prompt": "end", "continuation_id": id})
	for i := range 10 {
		assert.Contains(t, f.getLastRequestText(), fmt.Sprintf("\nq%d\nre: q%d\n", i, i))
	}
}

func TestThreadTurnLimitIsEnforced(t *testing.T) {
	f := newFixture(t, nil, mcptools.WithLimits(mcptools.Limits{ThreadTurns: 4}))
	first := f.mustCall("chat", object{"prompt": "One"})
	assert.Contains(t, encodeJSON(first), `"remaining_turns":3`)
	next := object{"prompt": "Next", "continuation_id": first.ContinuationID}
	assertEqual(t, f.mustCall("chat", next).Status, "success")
	f.expectError("chat", next, "limit of 4 turns")
}

// readOnlyStore is a store that can no longer be written.
type readOnlyStore struct{ thread.Store }

var errDiskFull = errors.New("the disk is full")

func (readOnlyStore) Create(context.Context, string, string, thread.Turn, time.Duration) error {
	return errDiskFull
}
func (readOnlyStore) Finish(context.Context, string, []string, bool, time.Duration) error {
	return errDiskFull
}
func (readOnlyStore) Beat(context.Context, string, string, time.Duration) (bool, error) {
	return false, errDiskFull
}

func TestResponseIsReturnedWhenStoreFails(t *testing.T) {
	f := newFixture(t, providertest.Say("Paid for."), mcptools.WithStore(readOnlyStore{thread.NewMemory()}))
	result := f.mustCall("chat", object{"prompt": "Why?"})
	assertEqual(t, result.Status+result.ContinuationID+": "+result.Content, "success: Paid for.")
	assert.Contains(t, joinNotes(result), "the disk is full")
	f.expectError("planner", object{"prompt": "A plan"}, "the disk is full")
}

// Users have stored turns in this format, so every release must load it.
func TestStateVersion1Loads(t *testing.T) {
	store := thread.NewMemory()
	first := thread.Turn{Tool: "codereview", Provider: "fake", Model: "named-model", Messages: []provider.Message{
		provider.User("<data-0123456789ab source=\"old.go\">\n7|free(pointer)\n</data-0123456789ab>\nReview"), {Role: provider.RoleAssistant, Text: "ok"},
	}, State: []byte(`{"version":1,"named":true,"had_text":true,"files":["pay.go"],"sent":{"/gone.go":"0123456789ab"},"arguments":{"focus_on":"rounding"}}`)}
	second := thread.Turn{Tool: "codereview", State: []byte(`{"version":1,"wanted":"named-model","step":{"step_number":1,"total_steps":2,"next_step_required":true,
		"tool":"codereview","text":"old step","findings":"old finding","inputs":{"attachments":[{"name":"a.txt","content":"old attachment"}]}}}`)}
	err := store.Create(t.Context(), "old", "title", first, time.Hour)
	if _, appendErr := store.Append(t.Context(), "old", second, time.Hour); errors.Join(err, appendErr) != nil {
		t.Fatal(err, appendErr)
	}
	f := newFixture(t, providertest.Say(formatResponse(newFinding("low", "Old", "old.go", 7, "free(pointer)"))), mcptools.WithStore(store))
	result := f.mustCall("codereview", object{"continuation_id": "old"})
	assert.Contains(t, f.getLastRequestText(), "rounding", "old step", "old finding", "old attachment")
	assertEqual(t, result.Metadata.ModelUsed+" "+result.Analysis.Findings[0].Citation, "named-model matched")

	third := first
	third.State = fmt.Appendf(nil, `{"version":1,"local":true,"saw":3,"attached":[{"name":"old.go","id":"0123456789ab","secrets":[{"Kind":"token","Line":7}]}],
		"change":{"path":%q,"staged":true,"unstaged":true,"context":40},"changed":["pay.go"]}`, f.directory)
	if _, err := store.Append(t.Context(), "old", third, time.Hour); err != nil {
		t.Fatal(err)
	}
	f.commitAll()
	assert.Contains(t, encodeJSON(f.mustCall("secaudit", object{"continuation_id": "old"})), "Secret in the source: token", "sent in full: pay.go")

	if _, err := store.Append(t.Context(), "old", thread.Turn{State: []byte(`{"version":2}`)}, time.Hour); err != nil {
		t.Fatal(err)
	}
	f.expectError("chat", object{"prompt": "Hi", "continuation_id": "old"}, "newer version")
}

func TestHistoryImagesAreOmittedOnlyForTextOnlyModel(t *testing.T) {
	f := newFixture(t, providertest.Say("Seen."))
	f.fake.Known = []provider.Model{{ID: "vision", Images: true}, {ID: "text-only"}}
	f.writeFile("a.gif", "GIF89a")
	id := f.mustCall("chat", object{"prompt": "Look", "images": "a.gif", "model": "vision"}).ContinuationID
	assert.Contains(t, joinNotes(f.mustCall("chat", object{"prompt": "And?", "continuation_id": id, "model": "text-only"})), "text-only does not support image input")
	f.mustCall("chat", object{"prompt": "And now?", "continuation_id": id, "model": "vision"})
	for i, expected := range []bool{true, false, true} {
		assertEqual(t, provider.HasImages(f.fake.Requests()[i].Messages), expected)
	}
}

func TestFollowUpToConsensusKeepsImages(t *testing.T) {
	f := newFixture(t, providertest.Say("POSITION: for"))
	f.fake.Known = []provider.Model{{ID: "a", Images: true}, {ID: "b", Images: true}}
	f.writeFile("a.gif", "GIF89a")
	id := f.mustCall("consensus", object{"prompt": "Ship it?", "images": "a.gif", "models": "a,b"}).ContinuationID
	assertEqual(t, joinNotes(f.mustCall("chat", object{"prompt": "What colour is it?", "continuation_id": id})), "")
	assertEqual(t, provider.HasImages(f.fake.Requests()[2].Messages), true)
}

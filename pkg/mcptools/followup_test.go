package mcptools_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

// newFixtureWithChange has two changed files, and a thread in which precommit has reviewed them.
func newFixtureWithChange(t *testing.T, script providertest.Script) (*fixture, object) {
	f := newFixture(t, script)
	f.writeFile("b.txt", "one\n")
	f.commitAll()
	f.writeFile("pay.go", paySource+"// first edit\n")
	f.writeFile("b.txt", "one\ntwo\n")
	return f, object{"continuation_id": f.mustCall("precommit", object{}).ContinuationID}
}

// getLastMessageText returns the newest message that the model was sent.
func (f *fixture) getLastMessageText() string {
	requests := f.fake.Requests()
	messages := requests[len(requests)-1].Messages
	return messages[len(messages)-1].Text
}

func TestFollowUpSendsCurrentDiff(t *testing.T) {
	for _, tool := range []string{"chat", "debug", "codereview", "secaudit", "testgen", "precommit"} {
		f, thread := newFixtureWithChange(t, providertest.Say(cleanResponse))
		f.writeFile("pay.go", paySource+"// second edit\n")
		f.mustCall(tool, mergeObjects(thread, object{"prompt": "And now?"}))
		assert.Contains(t, f.getLastMessageText(), "+// second edit", "the current change, for: pay.go")
		assert.NotContains(t, f.getLastMessageText(), "+two")

		coverage := f.mustCall("secaudit", thread).Coverage
		assertEqual(t, encodeJSON(coverage), `{"complete":true,"files_sent":0,"files_in_thread":2}`)
	}
}

func TestCommittedFilesRemainTheSubject(t *testing.T) {
	for _, first := range []object{{}, {"compare_to": "HEAD"}} {
		f, thread := newFixtureWithChange(t, providertest.Say(cleanResponse))
		f.mustCall("codereview", mergeObjects(thread, first))
		f.runGit("commit", "-qm", "Part", "pay.go")
		result := f.mustCall("codereview", thread)
		assert.Contains(t, f.getLastMessageText(), `source="pay.go"`, "the current change, for: pay.go")
		assert.Contains(t, joinNotes(result), "no longer in the change, so sent in full: pay.go")

		f.commitAll()
		assertEqual(t, encodeJSON(f.mustCall("codereview", thread).Coverage), `{"complete":true,"files_sent":1,"files_in_thread":1}`)
		assertEqual(t, f.mustCall("testgen", thread).Coverage.FilesInThread, 2)
	}
}

func TestFollowUpKeepsAttachmentsOfDiffReview(t *testing.T) {
	f, _ := newFixtureWithChange(t, providertest.Say(cleanResponse))
	attachment := object{"name": "pr.diff", "content": "+x = 1\n"}
	id := f.mustCall("codereview", object{"compare_to": "HEAD", "attachments": attachment}).ContinuationID
	assertEqual(t, f.mustCall("codereview", object{"continuation_id": id}).Coverage.FilesInThread, 3)
	f.commitAll()
	id = f.mustCall("precommit", object{"attachments": attachment}).ContinuationID
	assertEqual(t, f.mustCall("precommit", object{"continuation_id": id}).Coverage.FilesInThread, 1)
}

func TestConcurrentHostedTurnDoesNotMoveLocalThread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := &providertest.Fake{ID: "glm", Script: providertest.Replies(providertest.Reply{Text: "Quick."}, providertest.Reply{Text: "Late.", Delay: time.Minute})}
		local := &providertest.Fake{ID: "custom", Known: []provider.Model{{ID: "mine", Local: true}}}
		f := newFixtureWithProvider(t, router.New([]provider.Provider{cloud, local}))
		thread := object{"prompt": "Well?", "continuation_id": f.mustCall("chat", object{"prompt": "Hello"}).ContinuationID}
		var slowCall sync.WaitGroup
		slowCall.Go(func() { f.mustCall("chat", thread) })
		synctest.Wait()
		f.mustCall("chat", mergeObjects(thread, object{"model": "mine", "files": "pay.go"}))
		slowCall.Wait()
		assertEqual(t, f.mustCall("chat", thread).Metadata.ModelUsed, "mine")
		f.mustCall("chat", mergeObjects(thread, object{"model": "fake-model"}))
		assertEqual(t, f.mustCall("chat", thread).Metadata.ModelUsed, "fake-model")
	})
}

func TestDiffIsResentWhenItsStageChanges(t *testing.T) {
	f, thread := newFixtureWithChange(t, providertest.Say(cleanResponse))
	f.runGit("add", "pay.go")
	f.writeFile("pay.go", paySource+"// the fix\n")
	f.mustCall("precommit", thread)
	assert.Contains(t, f.getLastMessageText(), `note="staged, modified, one of 2 diffs of this file"`, "+// the fix")
	f.runGit("checkout", "pay.go")
	f.mustCall("precommit", thread)
	assert.Contains(t, f.getLastMessageText(), `note="staged, modified"`, "+// first edit")
}

func TestFollowUpToSplitReviewKeepsSubject(t *testing.T) {
	f := newFixtureWithWindow(t, 8000, providertest.Say(cleanResponse))
	f.commitAll()
	thread := object{"continuation_id": f.mustCall("codereview", object{"files": "pay.go"}).ContinuationID}
	f.writePackage("big", 6, 100)
	assertEqual(t, f.mustCall("precommit", thread).Coverage.Parts > 1, true)
	assertEqual(t, f.mustCall("secaudit", thread).Coverage.FilesSent, 6)

	thread = object{"continuation_id": f.mustCall("precommit", object{}).ContinuationID, "prompt": "Is it safe?"}
	assert.Contains(t, joinNotes(f.mustCall("thinkdeep", thread)), "but not their files")
	assertEqual(t, len(f.fake.Requests()[len(f.fake.Requests())-1].Tools), 6)
}

func TestFollowUpReportsSecretsOfSubject(t *testing.T) {
	secret := "token = '" + newFakeToken() + "'\n"
	for tool, arguments := range map[string]object{"codereview": {"attachments": object{"name": "a.py", "content": secret}}, "precommit": {}} {
		f := newFixture(t, providertest.Say(cleanResponse))
		f.commitAll()
		f.writeFile("a.py", secret)
		result := f.mustCall("secaudit", object{"continuation_id": f.mustCall(tool, arguments).ContinuationID})
		assertEqual(t, len(result.Analysis.Findings), 1)
		assert.Contains(t, encodeJSON(result), `"verdict":"findings"`, `"file":"a.py"`)
	}
	f := newFixture(t, providertest.Say(cleanResponse))
	id := f.mustCall("secaudit", object{"files": "pay.go", "attachments": object{"name": ".env", "content": "TOKEN=" + newFakeToken()}}).ContinuationID
	assert.Contains(t, encodeJSON(f.mustCall("secaudit", object{"continuation_id": id})), "Credential file", `"complete":false`)
}

func TestDeletedSearchMatchVerifiesNoFinding(t *testing.T) {
	f := newFixture(t, providertest.Replies(providertest.Call("search", `{"pattern":"dangerous"}`),
		providertest.Reply{Text: formatResponse(newFinding("high", "Danger", "b.go", 2, "func dangerousThing() {}"))}))
	f.writeFile("b.go", "package pay\nfunc dangerousThing() {}\n")
	f.commitAll()
	result := f.mustCall("codereview", object{"files": "pay.go"})
	assertEqual(t, result.Analysis.Findings[0].Citation, "matched")
	f.writeFile("b.go", "package pay\n")
	assertEqual(t, f.mustCall("codereview", object{"continuation_id": result.ContinuationID}).Analysis.Findings[0].Citation, "not_found")
}

package threadtest

import (
	"errors"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// RunExtensions tests the optional behavior that [Run] does not require: the store
// implements [thread.CallLinker], and Settle honors [provider.Charge.Continued].
func RunExtensions(t *testing.T, newStore func(*testing.T) thread.Store) {
	runCases(t, newStore, []testCase{
		{"Delete removes linked results", testDeleteRemovesResults},
		{"a linked result expires with its thread", testResultExpiresWithThread},
		{"Append extends a linked result up to its own TTL", testAppendExtendsResult},
		{"Finish discards the result of a deleted thread", testFinishAfterDelete},
		{"LinkCall rejects an unknown thread", testLinkUnknownThread},
		{"a continued charge does not count as a call", testContinuedCharge},
	})
}

func (t fixture) linkCall(callID, threadID string) error {
	t.Helper()
	linker, ok := t.store.(thread.CallLinker)
	if !ok {
		t.Fatalf("%T does not implement thread.CallLinker", t.store)
	}
	return linker.LinkCall(t.Context(), callID, threadID)
}

func (t fixture) finishCall(id string, ttl time.Duration) {
	t.Helper()
	t.assertNoError(t.store.Finish(t.Context(), id, []string{"one", "two"}, false, ttl))
}

func (t fixture) waitUntilCallExpires(id string) {
	t.Helper()
	t.waitUntil("call "+id+" expires", func() bool {
		_, err := t.store.Call(t.Context(), id, 1)
		return errors.Is(err, thread.ErrNotFound)
	})
}

func testDeleteRemovesResults(t fixture) {
	t.assertNoError(t.store.Create(t.Context(), "deleted", "", Turn(1), longTTL))
	t.assertNoError(t.store.Create(t.Context(), "retained", "", Turn(1), longTTL))
	t.assertNoError(t.linkCall("linked first", "deleted"))
	t.assertNotFound(t.store.Call(t.Context(), "linked first", 1))
	t.finishCall("linked first", longTTL)
	t.finishCall("linked last", longTTL)
	t.assertNoError(t.linkCall("linked last", "deleted"))
	t.sendHeartbeat("background", "", longTTL)
	t.assertNoError(t.linkCall("background", "deleted"))
	t.finishCall("background", longTTL)
	t.assertNoError(t.linkCall("other thread", "retained"))
	t.finishCall("other thread", longTTL)
	t.finishCall("unlinked", longTTL)

	linkedIDs := []string{"linked first", "linked last", "background"}
	for _, id := range linkedIDs {
		t.assertEqual("two", t.getCall(id, 2).Page)
	}
	t.assertNoError(t.store.Delete(t.Context(), "deleted"))
	for _, id := range linkedIDs {
		t.assertNotFound(t.store.Call(t.Context(), id, 2))
		t.assertNotFound(nil, t.store.Cancel(t.Context(), id))
	}
	t.assertEqual("two", t.getCall("other thread", 2).Page)
	t.assertEqual("two", t.getCall("unlinked", 2).Page)
}

func testResultExpiresWithThread(t fixture) {
	t.assertNoError(t.store.Create(t.Context(), "a", "", Turn(1), longTTL))
	t.assertNoError(t.linkCall("call", "a"))
	t.finishCall("call", longTTL)
	t.appendTurn("a", Turn(2), shortTTL)
	t.waitUntilCallExpires("call")
}

func testAppendExtendsResult(t fixture) {
	const initialTTL = time.Second
	t.assertNoError(t.store.Create(t.Context(), "a", "", Turn(1), initialTTL))
	for id, ttl := range map[string]time.Duration{"long TTL": longTTL, "short TTL": initialTTL + 50*shortTTL} {
		t.assertNoError(t.linkCall(id, "a"))
		t.finishCall(id, ttl)
	}
	t.appendTurn("a", Turn(2), longTTL)
	t.waitUntilCallExpires("short TTL")
	t.assertEqual("two", t.getCall("long TTL", 2).Page)
	t.assertNoError(t.store.Delete(t.Context(), "a"))
	t.assertNotFound(t.store.Call(t.Context(), "long TTL", 2))
}

func testFinishAfterDelete(t fixture) {
	t.assertNoError(t.store.Create(t.Context(), "a", "", Turn(1), longTTL))
	t.sendHeartbeat("call", "running", longTTL)
	t.assertNoError(t.linkCall("call", "a"))
	t.assertNoError(t.store.Delete(t.Context(), "a"))
	t.assertEqual("running", t.getCall("call", 1).Progress)
	t.finishCall("call", longTTL)
	t.assertNotFound(t.store.Call(t.Context(), "call", 1))
}

func testLinkUnknownThread(t fixture) {
	t.assertNotFound(nil, t.linkCall("call", "unknown"))
	t.finishCall("call", longTTL)
	t.assertEqual("two", t.getCall("call", 2).Page)
}

func testContinuedCharge(t fixture) {
	usage := provider.Usage{InputTokens: 3, OutputTokens: 1, CostUSD: 0.25}
	t.assertNoError(t.store.Reserve(t.Context(), "call", 4, 10, longTTL))
	for round := range 3 {
		t.assertNoError(t.store.Settle(t.Context(), "no reservation", "chat", []provider.Charge{{Provider: "glm", Model: "m", Usage: usage, Continued: round > 0}}))
	}
	spend, err := t.store.Spend(t.Context(), time.Now())
	t.assertNoError(err)
	t.assertEqual([]thread.Spend{{Day: thread.Day(time.Now()), Provider: "glm", Model: "m", Tool: "chat", Calls: 1, Usage: usage.Add(usage).Add(usage)}}, spend)
	capErr, _ := errors.AsType[*thread.DayCapError](t.store.Reserve(t.Context(), "other", 6, 10, longTTL))
	t.assertEqual(&thread.DayCapError{NeededUSD: 6, UsedUSD: 4.75, CapUSD: 10}, capErr)
}

package threadtest

import (
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

func (t fixture) appendTurn(id string, turn thread.Turn, idleTimeout time.Duration) int {
	t.Helper()
	index, err := t.store.Append(t.Context(), id, turn, idleTimeout)
	t.assertNoError(err)
	return index
}

func (t fixture) loadTurns(id string) []thread.Turn {
	t.Helper()
	turns, err := t.store.Load(t.Context(), id)
	t.assertNoError(err)
	return turns
}

func (t fixture) listThreads(limit int) []thread.Summary {
	t.Helper()
	list, err := t.store.List(t.Context(), limit)
	t.assertNoError(err)
	for i := range list {
		t.assertEqual(true, time.Since(list[i].Updated).Abs() < time.Minute)
		list[i].Updated = time.Time{}
	}
	return list
}

func (t fixture) getCall(id string, page int) thread.Call {
	t.Helper()
	call, err := t.store.Call(t.Context(), id, page)
	t.assertNoError(err)
	return call
}

func (t fixture) sendHeartbeat(id, progress string, ttl time.Duration) bool {
	t.Helper()
	cancelled, err := t.store.Beat(t.Context(), id, progress, ttl)
	t.assertNoError(err)
	return cancelled
}

func testTurnRoundTrip(t fixture) {
	const id = `'; DROP TABLE turns; -- *`
	expected := []thread.Turn{{}, {Messages: []provider.Message{provider.User(strings.Repeat("long\n", 400_000))}}}
	for seed := range uint64(20) {
		expected = append(expected, Turn(seed))
	}
	t.assertNoError(t.store.Create(t.Context(), id, "", expected[0], longTTL))
	for i, turn := range expected[1:] {
		t.assertEqual(i+1, t.appendTurn(id, turn, longTTL))
	}
	t.assertEqual(expected, t.loadTurns(id))
	t.assertEqual(Turn(0), expected[2]) // Append did not modify its argument
}

func testUnknownIDs(t fixture) {
	t.assertNoError(t.store.Create(t.Context(), "deleted", "", Turn(1), longTTL))
	t.assertNoError(t.store.Delete(t.Context(), "deleted"))
	for _, id := range []string{"", "never", "deleted"} {
		t.assertNotFound(t.store.Append(t.Context(), id, Turn(1), longTTL))
		t.assertNotFound(t.store.Load(t.Context(), id))
		t.assertNotFound(nil, t.store.Delete(t.Context(), id))
		t.assertNotFound(nil, t.store.Cancel(t.Context(), id))
		t.assertNotFound(t.store.Call(t.Context(), id, 1))
	}
	t.assertEqual(0, len(t.listThreads(10)))
}

func testDuplicateCreate(t fixture) {
	t.assertNoError(t.store.Create(t.Context(), "a", "", Turn(1), longTTL))
	t.assertEqual(true, t.store.Create(t.Context(), "a", "", Turn(2), longTTL) != nil)
	t.assertEqual([]thread.Turn{Turn(1)}, t.loadTurns("a"))
}

func testConcurrentAppends(t fixture) {
	t.assertNoError(t.store.Create(t.Context(), "a", "", Turn(0), longTTL))
	var group errgroup.Group
	indexes := make([]int, 40)
	for i := range indexes {
		group.Go(func() (err error) {
			indexes[i], err = t.store.Append(t.Context(), "a", Turn(uint64(i)), longTTL)
			return err
		})
	}
	t.assertNoError(group.Wait())
	turns := t.loadTurns("a")
	t.assertEqual(len(indexes)+1, len(turns))
	for i, index := range indexes {
		t.assertEqual(Turn(uint64(i)), turns[index])
	}
}

func testListOrder(t fixture) {
	for _, id := range []string{"a", "b", "c"} {
		t.assertNoError(t.store.Create(t.Context(), id, "about "+id, Turn(1), longTTL))
		time.Sleep(2 * shortTTL) // for coarse clocks
	}
	t.appendTurn("a", thread.Turn{Tool: "planner"}, longTTL)
	t.assertEqual([]thread.Summary{
		{ID: "a", Title: "about a", Tool: "planner", Model: "m1", Turns: 2},
		{ID: "c", Title: "about c", Tool: "chat", Model: "m1", Turns: 1},
	}, t.listThreads(2))
	t.assertEqual(0, len(t.listThreads(0)))
}

func testExpiry(t fixture) {
	t.assertNoError(t.store.Create(t.Context(), "kept", "", Turn(1), longTTL))
	t.assertNoError(t.store.Create(t.Context(), "idle", "", Turn(1), longTTL))
	t.appendTurn("idle", Turn(2), shortTTL) // each Append resets the expiry
	t.sendHeartbeat("running", "", shortTTL)
	t.assertNoError(t.store.Finish(t.Context(), "finished", []string{"page"}, false, shortTTL))
	t.waitUntil("the call expires", func() bool {
		_, err := t.store.Call(t.Context(), "finished", 1)
		return errors.Is(err, thread.ErrNotFound)
	})
	t.assertNotFound(t.store.Call(t.Context(), "running", 1))
	t.assertNotFound(t.store.Append(t.Context(), "idle", Turn(3), longTTL))
	t.assertNotFound(t.store.Load(t.Context(), "idle"))
	t.assertEqual([]thread.Summary{{ID: "kept", Tool: "chat", Model: "m1", Turns: 1}}, t.listThreads(1))
}

func testCallLifecycle(t fixture) {
	t.assertEqual(false, t.sendHeartbeat("a", "reading", longTTL))
	t.waitUntil("the time since the heartbeat increases", func() bool { return t.getCall("a", 1).Silence > 5*shortTTL })
	t.assertNoError(t.store.Cancel(t.Context(), "a"))
	start := time.Now()
	t.assertEqual(true, t.sendHeartbeat("a", "requesting", longTTL))
	running := t.getCall("a", 1)
	t.assertEqual(thread.Call{Progress: "requesting", Silence: min(running.Silence, time.Since(start)+shortTTL)}, running)

	pages := []string{"one \x00\xff", strings.Repeat("二", 100_000)}
	for id, failed := range map[string]bool{"a": true, "no beat": false} {
		t.assertNoError(t.store.Finish(t.Context(), id, pages, failed, longTTL))
		t.assertNoError(t.store.Cancel(t.Context(), id))
		t.sendHeartbeat(id, "late", shortTTL)
		time.Sleep(2 * shortTTL)
		for number, page := range []string{"", pages[0], pages[1], ""} {
			t.assertEqual(thread.Call{Pages: 2, Page: page, Failed: failed}, t.getCall(id, number))
		}
	}
}

func newCharge(model string, usage provider.Usage) provider.Charge {
	return provider.Charge{Provider: "glm", Model: model, Usage: usage}
}

func testSpendTotals(t fixture) {
	first := provider.Usage{InputTokens: 2_000_000, CachedTokens: 4, OutputTokens: 5, CostUSD: 1e-7, Unpriced: true}
	second := provider.Usage{InputTokens: 1, CachedTokens: 1, OutputTokens: 1, CostUSD: 0.1, Estimated: true}
	t.assertNoError(t.store.Settle(t.Context(), "1", "debug", []provider.Charge{newCharge("b", first), newCharge(`a/"x"`, second)}))
	t.assertNoError(t.store.Settle(t.Context(), "2", "debug", []provider.Charge{newCharge("b", second)}))
	t.assertNoError(t.store.Settle(t.Context(), "3", "chat", []provider.Charge{newCharge("b", first)}))
	t.assertNoError(t.store.Settle(t.Context(), "4", "planner", nil))
	day := thread.Day(time.Now())
	spend, err := t.store.Spend(t.Context(), time.Now())
	t.assertNoError(err)
	t.assertEqual([]thread.Spend{
		{Day: day, Provider: "glm", Model: `a/"x"`, Tool: "debug", Calls: 1, Usage: second},
		{Day: day, Provider: "glm", Model: "b", Tool: "chat", Calls: 1, Usage: first},
		{Day: day, Provider: "glm", Model: "b", Tool: "debug", Calls: 2, Usage: first.Add(second)},
	}, spend)
	spend, err = t.store.Spend(t.Context(), time.Now().Add(24*time.Hour))
	t.assertNoError(err)
	t.assertEqual(0, len(spend))
}

func testDayCap(t fixture) {
	reserve := func(id string, usd float64) error { return t.store.Reserve(t.Context(), id, usd, 10, longTTL) }
	assertRejected := func(id string, usd, used float64) {
		t.Helper()
		capErr, _ := errors.AsType[*thread.DayCapError](reserve(id, usd))
		t.assertEqual(&thread.DayCapError{NeededUSD: usd, UsedUSD: used, CapUSD: 10}, capErr)
	}
	t.assertNoError(reserve("a", 4))
	t.assertNoError(reserve("a", 7)) // replaces the 4
	assertRejected("a", 11, 0)       // and leaves the 7
	assertRejected("b", 3.5, 7)
	t.assertNoError(t.store.Settle(t.Context(), "a", "chat", []provider.Charge{newCharge("m", provider.Usage{CostUSD: 2})}))
	assertRejected("b", 9, 2)
	t.assertNoError(t.store.Reserve(t.Context(), "crashed", 8, 10, shortTTL))
	t.waitUntil("the reservation expires", func() bool { return reserve("b", 8) == nil })
}

func testConcurrentReservations(t fixture) {
	var group errgroup.Group
	var granted atomic.Int64
	for i := range 40 {
		group.Go(func() error {
			err := t.store.Reserve(t.Context(), strconv.Itoa(i), 1, 10, longTTL)
			if _, rejected := errors.AsType[*thread.DayCapError](err); rejected {
				return nil
			}
			granted.Add(1)
			return err
		})
	}
	t.assertNoError(group.Wait())
	t.assertEqual(int64(10), granted.Load())
}

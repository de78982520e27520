package thread

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

type memoryStore struct {
	mu           sync.Mutex
	threads      ttlMap[*storedThread]
	calls        ttlMap[*storedCall]
	links        ttlMap[*storedThread] // by call id, until the call finishes
	reservations ttlMap[float64]
	spend        []Spend
}

type storedThread struct {
	Summary
	turns   []Turn
	callIDs []string // of linked results
}

type storedCall struct {
	progress          string
	lastHeartbeat     time.Time
	pages             []string
	failed, cancelled bool
	thread            *storedThread // set only on a linked result
}

// NewMemory returns an empty, non-persistent store. It implements [CallLinker].
func NewMemory() Store {
	m := &memoryStore{}
	m.threads.onExpire = m.releaseThread
	return m
}

func (m *memoryStore) lock() (unlock func()) {
	m.mu.Lock()
	return m.mu.Unlock
}

func (m *memoryStore) Create(_ context.Context, id, title string, first Turn, idleTimeout time.Duration) error {
	defer m.lock()()
	if _, ok := m.threads.get(id); ok {
		return fmt.Errorf("thread %q already exists; use a new id", id)
	}
	m.appendTurn(&storedThread{Summary: Summary{ID: id, Title: title}}, first, idleTimeout)
	return nil
}

func (m *memoryStore) Append(_ context.Context, id string, turn Turn, idleTimeout time.Duration) (int, error) {
	defer m.lock()()
	thread, ok := m.threads.get(id)
	if !ok {
		return 0, ErrNotFound
	}
	m.appendTurn(thread, turn, idleTimeout)
	return thread.Turns - 1, nil
}

func (m *memoryStore) appendTurn(thread *storedThread, turn Turn, idleTimeout time.Duration) {
	turn.Messages, turn.State = slices.Clone(turn.Messages), slices.Clone(turn.State)
	thread.turns = append(thread.turns, turn)
	thread.Tool = turn.Tool
	thread.Model = cmp.Or(turn.Model, thread.Model)
	thread.Turns = len(thread.turns)
	thread.Updated = time.Now()
	delete(m.threads.entries, thread.ID) // so that the sweep in put cannot release it
	m.threads.put(thread.ID, thread, idleTimeout)
}

func (m *memoryStore) Load(_ context.Context, id string) ([]Turn, error) {
	defer m.lock()()
	thread, ok := m.threads.get(id)
	if !ok {
		return nil, ErrNotFound
	}
	return slices.Clip(thread.turns), nil
}

func (m *memoryStore) List(_ context.Context, limit int) ([]Summary, error) {
	defer m.lock()()
	var summaries []Summary
	for id := range m.threads.entries {
		if thread, ok := m.threads.get(id); ok {
			summaries = append(summaries, thread.Summary)
		}
	}
	slices.SortFunc(summaries, func(a, b Summary) int { return b.Updated.Compare(a.Updated) })
	return summaries[:min(max(limit, 0), len(summaries))], nil
}

func (m *memoryStore) Delete(_ context.Context, id string) error {
	defer m.lock()()
	thread, ok := m.threads.get(id)
	if !ok {
		return ErrNotFound
	}
	delete(m.threads.entries, id)
	m.releaseThread(thread)
	return nil
}

// releaseThread frees the content and the linked results of a removed thread.
func (m *memoryStore) releaseThread(thread *storedThread) {
	for _, callID := range thread.callIDs {
		delete(m.calls.entries, callID)
	}
	*thread = storedThread{}
}

// isRemoved reports whether thread is non-nil and has been deleted or has expired.
func (m *memoryStore) isRemoved(thread *storedThread) bool {
	if thread == nil {
		return false
	}
	current, _ := m.threads.get(thread.ID)
	return current != thread
}

func (m *memoryStore) findCall(id string) (*storedCall, bool) {
	call, ok := m.calls.get(id)
	return call, ok && !m.isRemoved(call.thread)
}

func (m *memoryStore) LinkCall(_ context.Context, callID, threadID string) error {
	defer m.lock()()
	thread, ok := m.threads.get(threadID)
	if !ok {
		return ErrNotFound
	}
	m.links.put(callID, thread, LinkTTL)
	if call, ok := m.findCall(callID); ok && len(call.pages) > 0 {
		call.thread, thread.callIDs = thread, append(thread.callIDs, callID)
	}
	return nil
}

func (m *memoryStore) Beat(_ context.Context, id, progress string, ttl time.Duration) (bool, error) {
	defer m.lock()()
	call, ok := m.calls.get(id)
	if !ok {
		call = &storedCall{}
	}
	if len(call.pages) == 0 {
		call.progress, call.lastHeartbeat = progress, time.Now()
		m.calls.put(id, call, ttl)
	}
	return call.cancelled, nil
}

func (m *memoryStore) Finish(_ context.Context, id string, pages []string, failed bool, ttl time.Duration) error {
	defer m.lock()()
	thread, isLinked := m.links.get(id)
	if m.isRemoved(thread) {
		delete(m.calls.entries, id)
		return nil
	}
	if isLinked {
		thread.callIDs = append(thread.callIDs, id)
	}
	if len(pages) == 0 {
		pages = []string{""}
	}
	m.calls.put(id, &storedCall{pages: slices.Clone(pages), failed: failed, thread: thread}, ttl)
	return nil
}

func (m *memoryStore) Call(_ context.Context, id string, pageNumber int) (Call, error) {
	defer m.lock()()
	stored, ok := m.findCall(id)
	switch {
	case !ok:
		return Call{}, ErrNotFound
	case len(stored.pages) == 0:
		return Call{Progress: stored.progress, Silence: time.Since(stored.lastHeartbeat)}, nil
	}
	call := Call{Pages: len(stored.pages), Failed: stored.failed}
	if pageNumber >= 1 && pageNumber <= len(stored.pages) {
		call.Page = stored.pages[pageNumber-1]
	}
	return call, nil
}

func (m *memoryStore) Cancel(_ context.Context, id string) error {
	defer m.lock()()
	call, ok := m.findCall(id)
	if !ok {
		return ErrNotFound
	}
	call.cancelled = len(call.pages) == 0
	return nil
}

func (m *memoryStore) Reserve(_ context.Context, callID string, usd, capUSD float64, lease time.Duration) error {
	defer m.lock()()
	var usedUSD float64
	for _, total := range m.getSpendSince(time.Now()) {
		usedUSD += total.Usage.CostUSD
	}
	for id := range m.reservations.entries {
		if reservedUSD, ok := m.reservations.get(id); ok && id != callID {
			usedUSD += reservedUSD
		}
	}
	if usedUSD+usd > capUSD {
		return &DayCapError{NeededUSD: usd, UsedUSD: usedUSD, CapUSD: capUSD}
	}
	m.reservations.put(callID, usd, lease)
	return nil
}

func (m *memoryStore) Settle(_ context.Context, callID, tool string, charges []provider.Charge) error {
	defer m.lock()()
	delete(m.reservations.entries, callID)
	for _, charge := range charges {
		key := Spend{Day: Day(time.Now()), Provider: charge.Provider, Model: charge.Model, Tool: tool}
		index, found := slices.BinarySearchFunc(m.spend, key, Spend.Compare)
		if !found {
			m.spend = slices.Insert(m.spend, index, key)
		}
		total := &m.spend[index]
		if !charge.Continued {
			total.Calls++
		}
		total.Usage = total.Usage.Add(charge.Usage)
	}
	return nil
}

func (m *memoryStore) Spend(_ context.Context, since time.Time) ([]Spend, error) {
	defer m.lock()()
	return slices.Clone(m.getSpendSince(since)), nil
}

func (m *memoryStore) getSpendSince(since time.Time) []Spend {
	index, _ := slices.BinarySearchFunc(m.spend, Spend{Day: Day(since)}, Spend.Compare)
	return m.spend[index:]
}

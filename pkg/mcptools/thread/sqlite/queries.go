package sqlite

import (
	"context"
	"database/sql"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/internal/record"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// Create implements [thread.Threads].
func (s *Store) Create(ctx context.Context, id, title string, first thread.Turn, idleTimeout time.Duration) error {
	data, err := record.Encode(first)
	if err != nil {
		return err
	}
	return s.runTransaction(ctx, writeTransaction, func(c *conn) {
		c.exec(`INSERT INTO threads (id, tool, model, turns, updated, expires) VALUES (?, ?, ?, 1, ?, ?)`,
			id, first.Tool, first.Model, c.now, c.computeExpiry(idleTimeout))
		c.exec(`INSERT INTO turns (thread, number, title, record) VALUES (last_insert_rowid(), 1, ?, ?)`, title, data)
	})
}

// Append implements [thread.Threads].
func (s *Store) Append(ctx context.Context, id string, turn thread.Turn, idleTimeout time.Duration) (index int, err error) {
	data, err := record.Encode(turn)
	if err != nil {
		return 0, err
	}
	err = s.runTransaction(ctx, writeTransaction, func(c *conn) {
		var key int64
		key, index = c.findThread(id)
		c.exec(`UPDATE threads SET tool = ?, model = coalesce(nullif(?, ''), model), turns = turns + 1, updated = ?, expires = ? WHERE key = ?`,
			turn.Tool, turn.Model, c.now, c.computeExpiry(idleTimeout), key)
		c.exec(`INSERT INTO turns (thread, number, record) VALUES (?, ?, ?)`, key, index+1, data)
	})
	return index, err
}

func (c *conn) findThread(id string) (key int64, turns int) {
	c.queryRow(`SELECT key, turns FROM threads WHERE id = ? AND expires > ?`, args{id, c.now}, &key, &turns)
	return key, turns
}

// Load implements [thread.Threads].
func (s *Store) Load(ctx context.Context, id string) ([]thread.Turn, error) {
	var turns []thread.Turn
	err := s.runTransaction(ctx, readTransaction, func(c *conn) {
		key, count := c.findThread(id)
		var data sql.RawBytes
		c.forEachRow(`SELECT record FROM turns WHERE thread = ? ORDER BY number`, args{key}, func() {
			var turn thread.Turn
			turn, c.err = record.Decode(data)
			turns = append(turns, turn)
		}, &data)
		if c.err == nil && len(turns) != count {
			c.err = record.ErrCorrupt
		}
	})
	if err != nil {
		return nil, err
	}
	return turns, nil
}

// List implements [thread.Threads].
func (s *Store) List(ctx context.Context, limit int) (summaries []thread.Summary, err error) {
	err = s.runTransaction(ctx, readTransaction, func(c *conn) {
		var row thread.Summary
		var updated int64
		c.forEachRow(`SELECT id, (SELECT title FROM turns WHERE thread = key AND number = 1), tool, model, turns, updated
			FROM threads INDEXED BY threads_updated WHERE expires > ? ORDER BY updated DESC LIMIT ?`, args{c.now, max(limit, 0)}, func() {
			row.Updated = time.UnixMicro(updated)
			summaries = append(summaries, row)
		}, &row.ID, &row.Title, &row.Tool, &row.Model, &row.Turns, &updated)
	})
	return summaries, err
}

// Delete implements [thread.Threads]. It overwrites the thread in the file.
func (s *Store) Delete(ctx context.Context, id string) error {
	err := s.runTransaction(ctx, writeTransaction, func(c *conn) {
		key, _ := c.findThread(id)
		c.exec(`DELETE FROM threads WHERE key = ?`, key)
	})
	if err == nil {
		s.walHasDeletedData.Store(true)
		s.checkpointWAL()
	}
	return err
}

// LinkCall implements [thread.CallLinker].
func (s *Store) LinkCall(ctx context.Context, callID, threadID string) error {
	return s.runTransaction(ctx, writeTransaction, func(c *conn) {
		c.findThread(threadID)
		c.exec(`INSERT OR REPLACE INTO links VALUES (?1, ?2, max(?3, coalesce((SELECT expires FROM calls WHERE id = ?1), 0)))`,
			callID, threadID, c.computeExpiry(thread.LinkTTL))
	})
}

// isThreadRemoved reports whether callID is linked to a thread that was deleted or has expired.
func (c *conn) isThreadRemoved(callID string) (removed bool) {
	c.queryRow(`SELECT EXISTS (SELECT 1 FROM links WHERE call = ? AND NOT EXISTS (SELECT 1 FROM threads WHERE id = links.thread AND threads.expires > ?))`,
		args{callID, c.now}, &removed)
	return removed
}

// Beat implements [thread.Calls].
func (s *Store) Beat(ctx context.Context, id, progress string, ttl time.Duration) (cancelled bool, err error) {
	err = s.runTransaction(ctx, writeTransaction, func(c *conn) {
		c.exec(`DELETE FROM calls WHERE id = ? AND expires <= ?`, id, c.now)
		c.exec(`INSERT INTO calls (id, progress, beat, expires) VALUES (?1, ?2, ?3, ?4)
			ON CONFLICT DO UPDATE SET progress = ?2, beat = ?3, expires = ?4 WHERE pages = 0`, id, progress, c.now, c.computeExpiry(ttl))
		c.queryRow(`SELECT cancelled FROM calls WHERE id = ?`, args{id}, &cancelled)
	})
	return cancelled, err
}

// Finish implements [thread.Calls].
func (s *Store) Finish(ctx context.Context, id string, pages []string, failed bool, ttl time.Duration) error {
	return s.runTransaction(ctx, writeTransaction, func(c *conn) {
		c.exec(`DELETE FROM calls WHERE id = ?`, id)
		if c.isThreadRemoved(id) {
			return
		}
		c.exec(`UPDATE links SET expires = max(expires, ?) WHERE call = ?`, c.computeExpiry(ttl), id)
		c.exec(`INSERT INTO calls (id, pages, failed, expires) VALUES (?, ?, ?, ?)`, id, max(len(pages), 1), failed, c.computeExpiry(ttl))
		for i, text := range pages {
			c.exec(`INSERT INTO pages (call, number, text) VALUES (?, ?, ?)`, id, i+1, text)
		}
	})
}

// Call implements [thread.Calls].
func (s *Store) Call(ctx context.Context, id string, page int) (call thread.Call, err error) {
	err = s.runTransaction(ctx, readTransaction, func(c *conn) {
		var beat int64
		c.queryRow(`SELECT progress, beat, pages, failed, coalesce((SELECT text FROM pages WHERE call = id AND number = ?), '')
			FROM calls WHERE id = ? AND expires > ?`, args{page, id, c.now}, &call.Progress, &beat, &call.Pages, &call.Failed, &call.Page)
		if call.Pages > 0 && c.isThreadRemoved(id) {
			call, c.err = thread.Call{}, thread.ErrNotFound
		}
		if c.err == nil && call.Pages == 0 {
			call.Silence = max(time.Since(time.UnixMicro(beat)), 0)
		}
	})
	return call, err
}

// Cancel implements [thread.Calls].
func (s *Store) Cancel(ctx context.Context, id string) error {
	return s.runTransaction(ctx, writeTransaction, func(c *conn) {
		c.queryRow(`UPDATE calls SET cancelled = (pages = 0) WHERE id = ? AND expires > ? RETURNING cancelled`, args{id, c.now}, new(bool))
	})
}

// Reserve implements [thread.Ledger].
func (s *Store) Reserve(ctx context.Context, callID string, usd, capUSD float64, lease time.Duration) error {
	return s.runTransaction(ctx, writeTransaction, func(c *conn) {
		c.exec(`DELETE FROM holdings WHERE expires <= ? OR call = ?`, c.now, callID)
		var usedUSD float64
		c.queryRow(`SELECT (SELECT total(usd) FROM spend WHERE day = ?) + (SELECT total(usd) FROM holdings)`, args{thread.Day(time.Now())}, &usedUSD)
		if c.err == nil && usedUSD+usd > capUSD {
			c.err = &thread.DayCapError{NeededUSD: usd, UsedUSD: usedUSD, CapUSD: capUSD}
		}
		c.exec(`INSERT INTO holdings VALUES (?, ?, ?)`, callID, usd, c.computeExpiry(lease))
	})
}

// Settle implements [thread.Ledger].
func (s *Store) Settle(ctx context.Context, callID, tool string, charges []provider.Charge) error {
	return s.runTransaction(ctx, writeTransaction, func(c *conn) {
		c.exec(`DELETE FROM holdings WHERE call = ?`, callID)
		for _, charge := range charges {
			usage := charge.Usage
			c.exec(`INSERT INTO spend VALUES (?1, ?2, ?3, ?4, NOT ?11, ?5, ?6, ?7, ?8, ?9, ?10)
				ON CONFLICT DO UPDATE SET calls = calls + (NOT ?11), input = input + ?5, cached = cached + ?6, output = output + ?7,
					usd = usd + ?8, unpriced = unpriced OR ?9, estimated = estimated OR ?10`,
				thread.Day(time.Now()), charge.Provider, charge.Model, tool,
				usage.InputTokens, usage.CachedTokens, usage.OutputTokens, usage.CostUSD, usage.Unpriced, usage.Estimated, charge.Continued)
		}
	})
}

// Spend implements [thread.Ledger].
func (s *Store) Spend(ctx context.Context, since time.Time) (totals []thread.Spend, err error) {
	err = s.runTransaction(ctx, readTransaction, func(c *conn) {
		var row thread.Spend
		usage := &row.Usage
		c.forEachRow(`SELECT day, provider, model, tool, calls, input, cached, output, usd, unpriced, estimated
			FROM spend WHERE day >= ? ORDER BY day, provider, model, tool`, args{thread.Day(since)},
			func() { totals = append(totals, row) },
			&row.Day, &row.Provider, &row.Model, &row.Tool, &row.Calls,
			&usage.InputTokens, &usage.CachedTokens, &usage.OutputTokens, &usage.CostUSD, &usage.Unpriced, &usage.Estimated)
	})
	return totals, err
}

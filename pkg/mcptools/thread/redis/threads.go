package redis

import (
	"context"
	"strconv"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/internal/record"
)

// A thread is one hash, so that it expires or is evicted atomically. Two sorted sets
// index the ids, by last use and by expiry.
const (
	threadPrefix = keyPrefix + "thread:"
	recentKey    = keyPrefix + "recent"
	expiryKey    = keyPrefix + "expiry"
)

func makeThreadKeys(id string) []string { return []string{threadPrefix + id, recentKey, expiryKey} }

const storeTurnScript = linkFunctions + `
local id, ttl, record, tool, model, title = unpack(ARGV)
local exists = redis.call('EXISTS', KEYS[1]) == 1
if title and exists then return redis.error_reply('EXISTS the thread already exists') end
if not title and not exists then return nil end
if title then redis.call('HSET', KEYS[1], 'title', title, 'model', '') end
local turns = redis.call('HINCRBY', KEYS[1], 'turns', 1)
redis.call('HSET', KEYS[1], turns, record, 'tool', tool, 'updated', string.format('%.0f', now))
if model ~= '' then redis.call('HSET', KEYS[1], 'model', model) end
redis.call('PEXPIRE', KEYS[1], ttl)
updateResultTTLs(id, tonumber(ttl))
redis.call('ZADD', KEYS[2], now, id)
redis.call('ZADD', KEYS[3], now + ttl * 1000, id)
for _, expiredID in ipairs(redis.call('ZRANGEBYSCORE', KEYS[3], 0, now, 'LIMIT', 0, 16)) do
	redis.call('ZREM', KEYS[2], expiredID)
	redis.call('ZREM', KEYS[3], expiredID)
end
return turns - 1`

// storeTurn creates the thread if title is given, and appends to it otherwise.
func (s *Store) storeTurn(ctx context.Context, id string, turn thread.Turn, idleTimeout time.Duration, title ...any) (int, error) {
	data, err := record.Encode(turn)
	if err != nil {
		return 0, err
	}
	index, err := s.runScript(ctx, storeTurnScript, makeThreadKeys(id), append([]any{id, toTTLMillis(idleTimeout), data, turn.Tool, turn.Model}, title...)...).Int()
	if err == nil {
		_ = s.ensureMigrated(ctx) // the turn is stored; Call and Delete retry and report the error
	}
	return index, err
}

// Create implements [thread.Threads].
func (s *Store) Create(ctx context.Context, id, title string, first thread.Turn, idleTimeout time.Duration) error {
	_, err := s.storeTurn(ctx, id, first, idleTimeout, title)
	return err
}

// Append implements [thread.Threads].
func (s *Store) Append(ctx context.Context, id string, turn thread.Turn, idleTimeout time.Duration) (int, error) {
	return s.storeTurn(ctx, id, turn, idleTimeout)
}

// Load implements [thread.Threads].
func (s *Store) Load(ctx context.Context, id string) ([]thread.Turn, error) {
	fields, err := s.client.HGetAll(ctx, threadPrefix+id).Result()
	if err != nil {
		return nil, s.wrapError(err)
	}
	if len(fields) == 0 {
		return nil, thread.ErrNotFound
	}
	count, err := strconv.Atoi(fields["turns"])
	if err != nil || count < 1 || count > len(fields) {
		return nil, s.wrapError(record.ErrCorrupt)
	}
	turns := make([]thread.Turn, count)
	for i := range turns {
		if turns[i], err = record.Decode([]byte(fields[strconv.Itoa(i+1)])); err != nil {
			return nil, s.wrapError(err)
		}
	}
	return turns, nil
}

// List implements [thread.Threads].
func (s *Store) List(ctx context.Context, limit int) ([]thread.Summary, error) {
	const batchSize = 256
	var summaries []thread.Summary
	listed := map[string]bool{} // a thread in use can move between batches
	for offset := int64(0); len(summaries) < limit; offset += batchSize {
		ids, err := s.client.ZRangeArgs(ctx, goredis.ZRangeArgs{Key: recentKey, Start: offset, Stop: offset + batchSize - 1, Rev: true}).Result()
		if err != nil || len(ids) == 0 {
			return summaries, s.wrapError(err)
		}
		rows, err := s.client.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
			for _, id := range ids {
				pipe.HMGet(ctx, threadPrefix+id, "title", "tool", "model", "turns", "updated")
			}
			return nil
		})
		if err != nil {
			return nil, s.wrapError(err)
		}
		for i, id := range ids {
			var row struct {
				Title   string `redis:"title"`
				Tool    string `redis:"tool"`
				Model   string `redis:"model"`
				Turns   int    `redis:"turns"`
				Updated int64  `redis:"updated"`
			}
			if err := rows[i].(*goredis.SliceCmd).Scan(&row); err != nil {
				return nil, s.wrapError(err)
			}
			if row.Turns > 0 && !listed[id] && len(summaries) < limit {
				listed[id] = true
				summaries = append(summaries, thread.Summary{ID: id, Title: row.Title, Tool: row.Tool, Model: row.Model, Turns: row.Turns, Updated: time.UnixMicro(row.Updated)})
			}
		}
	}
	return summaries, nil
}

// Delete implements [thread.Threads].
func (s *Store) Delete(ctx context.Context, id string) error {
	// During a rolling upgrade, an older replica can store unlinked results after the migration.
	if time.Since(time.Unix(0, s.lastScanNanos.Load())) > rescanInterval {
		if err := s.linkStoredResults(ctx); err != nil {
			return err
		}
		s.lastScanNanos.Store(time.Now().UnixNano())
	}
	return s.runScript(ctx, linkFunctions+`
updateResultTTLs(ARGV[1], 0)
redis.call('ZREM', KEYS[2], ARGV[1])
redis.call('ZREM', KEYS[3], ARGV[1])
return redis.call('DEL', KEYS[1]) == 1`, makeThreadKeys(id), id).Err()
}

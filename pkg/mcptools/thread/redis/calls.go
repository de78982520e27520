package redis

import (
	"context"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
)

const callPrefix = keyPrefix + "call:"

func makeCallKeys(id string) []string { return []string{callPrefix + id, linkPrefix + id} }

// Beat implements [thread.Calls].
func (s *Store) Beat(ctx context.Context, id, progress string, ttl time.Duration) (bool, error) {
	return s.runScript(ctx, `
if redis.call('HEXISTS', KEYS[1], 'pages') == 1 then return 0 end
redis.call('HSET', KEYS[1], 'progress', ARGV[1], 'beat', now)
redis.call('PEXPIRE', KEYS[1], ARGV[2])
return redis.call('HEXISTS', KEYS[1], 'cancelled')`, makeCallKeys(id), progress, toTTLMillis(ttl)).Bool()
}

// Finish implements [thread.Calls].
func (s *Store) Finish(ctx context.Context, id string, pages []string, failed bool, ttl time.Duration) error {
	args := []any{toTTLMillis(ttl), failed, id}
	for _, page := range pages {
		args = append(args, page)
	}
	return s.runScript(ctx, linkFunctions+`
redis.call('DEL', KEYS[1])
redis.call('HSET', KEYS[1], 'pages', math.max(#ARGV - 3, 1), 'failed', ARGV[2])
for i = 4, #ARGV do redis.call('HSET', KEYS[1], i - 3, ARGV[i]) end
redis.call('PEXPIRE', KEYS[1], ARGV[1])
local threadID = redis.call('GET', KEYS[2])
if threadID then linkResult(ARGV[3], threadID) end
return 1`, makeCallKeys(id), args...).Err()
}

// Call implements [thread.Calls].
func (s *Store) Call(ctx context.Context, id string, page int) (thread.Call, error) {
	if err := s.ensureMigrated(ctx); err != nil {
		return thread.Call{}, err
	}
	reply, err := s.runScript(ctx, `
local progress, beat, pages, failed, page = unpack(redis.call('HMGET', KEYS[1], 'progress', 'beat', 'pages', 'failed', ARGV[1]))
if not beat and not pages then return nil end
return {progress or '', math.max(now - (beat or now), 0), tonumber(pages or 0), page or '', failed or '0'}`, makeCallKeys(id), page).Slice()
	if err != nil {
		return thread.Call{}, err
	}
	return thread.Call{
		Progress: reply[0].(string),
		Silence:  time.Duration(reply[1].(int64)) * time.Microsecond,
		Pages:    int(reply[2].(int64)),
		Page:     reply[3].(string),
		Failed:   reply[4] == "1",
	}, nil
}

// Cancel implements [thread.Calls].
func (s *Store) Cancel(ctx context.Context, id string) error {
	return s.runScript(ctx, `
if redis.call('HEXISTS', KEYS[1], 'beat') == 1 then redis.call('HSET', KEYS[1], 'cancelled', 1) end
return redis.call('EXISTS', KEYS[1]) == 1`, makeCallKeys(id)).Err()
}

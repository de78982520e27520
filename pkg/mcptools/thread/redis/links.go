package redis

import (
	"context"
	"errors"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/internal/record"
)

const (
	linkPrefix    = keyPrefix + "link:"    // per call, the id of its thread
	resultsPrefix = keyPrefix + "results:" // per thread, call id to the result's own expiry in Unix milliseconds
	migratedKey   = keyPrefix + "linked"   // exists once all results from earlier releases are linked
	scanBatchSize = 1000
	// rescanInterval lets consecutive Delete calls share one scan.
	rescanInterval = 10 * time.Second
)

// linkFunctions are Lua functions for scripts that modify a thread or a result.
// Redis has no cascading delete, so the TTL of a linked result is the minimum of
// its own TTL and its thread's.
const linkFunctions = `
local threadPrefix, callPrefix, resultsPrefix = '` + threadPrefix + `', '` + callPrefix + `', '` + resultsPrefix + `'
local nowMillis = math.floor(now / 1000)

local function linkResult(callID, threadID)
	local callKey, resultsKey = callPrefix .. callID, resultsPrefix .. threadID
	local threadTTL, resultTTL = redis.call('PTTL', threadPrefix .. threadID), redis.call('PTTL', callKey)
	if threadTTL <= 0 then return redis.call('DEL', callKey) end
	-- PEXPIRE comes first because Redis at maxmemory rejects a script whose first write allocates.
	redis.call('PEXPIRE', callKey, string.format('%.0f', math.min(resultTTL, threadTTL)))
	redis.call('HSETNX', resultsKey, callID, string.format('%.0f', nowMillis + resultTTL))
	redis.call('PEXPIRE', resultsKey, string.format('%.0f', threadTTL))
end

local function updateResultTTLs(threadID, threadTTL)
	local resultsKey = resultsPrefix .. threadID
	local results = redis.call('HGETALL', resultsKey)
	for i = 1, #results, 2 do
		local ttl = math.min(results[i + 1] - nowMillis, threadTTL)
		if redis.call('PEXPIRE', callPrefix .. results[i], string.format('%.0f', ttl)) == 0 then redis.call('HDEL', resultsKey, results[i]) end
	end
	redis.call('PEXPIRE', resultsKey, string.format('%.0f', threadTTL))
end
`

// LinkCall implements [thread.CallLinker].
func (s *Store) LinkCall(ctx context.Context, callID, threadID string) error {
	return s.runScript(ctx, linkFunctions+`
local callID, threadID, linkTTL = unpack(ARGV)
if redis.call('EXISTS', threadPrefix .. threadID) == 0 then return nil end
redis.call('SET', KEYS[2], threadID, 'PX', linkTTL)
if redis.call('HEXISTS', KEYS[1], 'pages') == 1 then linkResult(callID, threadID) end
return 1`, makeCallKeys(callID), callID, threadID, toTTLMillis(thread.LinkTTL)).Err()
}

// ensureMigrated runs linkStoredResults unless a process has already completed it.
func (s *Store) ensureMigrated(ctx context.Context) error {
	if s.isMigrated.Load() {
		return nil
	}
	markerCount, err := s.client.Exists(ctx, migratedKey).Result()
	if err != nil {
		return s.wrapError(err)
	}
	if markerCount == 0 {
		return s.linkStoredResults(ctx)
	}
	s.isMigrated.Store(true)
	return nil
}

// linkStoredResults links each result to the thread that its first page specifies, and
// deletes it if that thread no longer exists. Each step is atomic and idempotent, and
// migratedKey is set last, so it is safe under a crash and under concurrent processes.
func (s *Store) linkStoredResults(ctx context.Context) error {
	keys := s.client.Scan(ctx, 0, callPrefix+"*", scanBatchSize).Iterator()
	for key := range keys.Vals(ctx) {
		if err := s.linkStoredResult(ctx, strings.TrimPrefix(key, callPrefix)); err != nil {
			return err
		}
	}
	if err := keys.Err(); err != nil {
		return s.wrapError(err)
	}
	// A Redis at maxmemory rejects this write but must still allow Delete. The only cost is another scan.
	_ = s.client.Set(ctx, migratedKey, 1, 0).Err()
	s.isMigrated.Store(true)
	return nil
}

func (s *Store) linkStoredResult(ctx context.Context, callID string) error {
	firstPage, err := s.client.HGet(ctx, callPrefix+callID, "1").Bytes()
	if err != nil && !errors.Is(err, goredis.Nil) { // a running call has no page
		return s.wrapError(err)
	}
	threadID := record.ParseThreadID(firstPage)
	if threadID == "" {
		return nil
	}
	return s.runScript(ctx, linkFunctions+`
if redis.call('HEXISTS', KEYS[1], 'pages') == 1 then linkResult(ARGV[1], ARGV[2]) end
return 1`, makeCallKeys(callID), callID, threadID).Err()
}

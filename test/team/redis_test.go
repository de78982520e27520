//go:build peers

package team

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/redis"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/threadtest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func openRedis(t testing.TB, url string) *redis.Store {
	store, err := redis.New(url)
	assert.NoError(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func TestRedisContract(t *testing.T) {
	newStore := func(t *testing.T) thread.Store { return openRedis(t, startRedis(t).formatURL()) }
	threadtest.Run(t, newStore)
	threadtest.RunExtensions(t, newStore)
}

func TestRedisKeysAndErrors(t *testing.T) {
	server := startRedis(t)
	store, admin := openRedis(t, server.formatURL()), server.openAdminClient()
	for i := range 300 { // more than one batch of List
		assert.NoError(t, store.Create(t.Context(), fmt.Sprint(i), "", thread.Turn{}, time.Hour))
	}
	list, err := store.List(t.Context(), 1000)
	if err != nil || len(list) != 300 {
		t.Fatalf("listed %d threads: %v", len(list), err)
	}
	assert.NoError(t, admin.FlushAll(t.Context()).Err())

	assert.NoError(t, store.Create(t.Context(), "old", "", thread.Turn{}, time.Millisecond))
	time.Sleep(5 * time.Millisecond)
	assert.NoError(t, store.Create(t.Context(), "new", "", thread.Turn{}, time.Hour))
	remainingKeys := slices.Concat(admin.Keys(t.Context(), "*").Val(), admin.ZRange(t.Context(), "ex-mcp:v1:recent", 0, -1).Val())
	if slices.Sort(remainingKeys); fmt.Sprint(remainingKeys) != "[ex-mcp:v1:expiry ex-mcp:v1:recent ex-mcp:v1:thread:new new]" {
		t.Errorf("Redis contains %v", remainingKeys)
	}

	_, authErr := openRedis(t, "redis://:hunter@"+server.address).Load(t.Context(), "new")
	assert.NoError(t, admin.ConfigSet(t.Context(), "maxmemory", "1").Err())
	_, outOfMemoryErr := store.Append(t.Context(), "new", thread.Turn{}, time.Hour)
	for expected, err := range map[string]error{"check the user and password": authErr, "Redis is out of memory": outOfMemoryErr} {
		if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("actual %v, expected %q", err, expected)
		}
	}
	if turns, err := store.Load(t.Context(), "new"); len(turns) != 1 {
		t.Errorf("after a rejected write the thread has %d turns: %v", len(turns), err)
	}
}

func BenchmarkRedisSmallCall(b *testing.B) {
	store, turn := openRedis(b, startRedis(b).formatURL()), threadtest.Turn(1)
	for i := 0; b.Loop(); i++ {
		assert.NoError(b, store.Create(b.Context(), fmt.Sprint(i), "title", turn, time.Hour))
		assert.NoError(b, store.Settle(b.Context(), "call", "chat", []provider.Charge{{Provider: "glm", Model: "m"}}))
	}
}

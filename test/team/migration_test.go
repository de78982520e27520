//go:build peers

package team

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
	"github.com/ex-mcp/ex-mcp-server/test/storagefixture"
)

func (r *redisServer) openAdminClient() *goredis.Client {
	client := goredis.NewClient(&goredis.Options{Addr: r.address, Password: redisPassword})
	r.t.Cleanup(func() { client.Close() })
	return client
}

func TestRedisUpgradeFromVersion1(t *testing.T) {
	server := startRedis(t)
	expected := storagefixture.WriteRedis(t, server.openAdminClient())
	storagefixture.VerifyUpgrade(t, harness.New(t).Set("REDIS_URL", server.formatURL()), expected)
}

// startTruncatingProxy forwards one connection to address, and closes it after byteLimit bytes from the client.
func startTruncatingProxy(t *testing.T, address string, byteLimit int64) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	upstream, err := net.Dial("tcp", address)
	assert.NoError(t, err)
	go func() {
		defer upstream.Close()
		conn, err := listener.Accept()
		listener.Close()
		if err != nil {
			return
		}
		defer conn.Close()
		go func() { _, _ = io.Copy(conn, upstream) }()
		_, _ = io.CopyN(upstream, conn, byteLimit)
	}()
	return listener.Addr().String()
}

func TestRedisMigrationSurvivesInterruptionAndConcurrency(t *testing.T) {
	server := startRedis(t)
	admin := server.openAdminClient()
	partialCount := 0
	for byteLimit, isComplete := int64(0), false; !isComplete; byteLimit += 50 {
		assert.NoError(t, admin.FlushAll(t.Context()).Err())
		expected := storagefixture.WriteRedis(t, admin)
		interrupted := openRedis(t, strings.Replace(server.formatURL(), server.address, startTruncatingProxy(t, server.address, byteLimit), 1))
		_, err := interrupted.Call(t.Context(), expected.Results[0].CallID, 1)
		if isComplete = err == nil; len(admin.Keys(t.Context(), "ex-mcp:v1:results:*").Val()) == 1 {
			partialCount++
		}

		var migrations errgroup.Group
		for range 3 {
			store := openRedis(t, server.formatURL())
			migrations.Go(func() error {
				_, err := store.Call(t.Context(), expected.Results[0].CallID, 2)
				return err
			})
		}
		assert.NoError(t, migrations.Wait())

		// Expiry does not scan, so it removes only results that the migration linked.
		store := openRedis(t, server.formatURL())
		for i, result := range expected.Results {
			_, err = store.Append(t.Context(), result.ThreadID, thread.Turn{}, time.Millisecond)
			assert.NoError(t, err)
			assert.WaitUntil(t, "only the results of unexpired threads remain", func() bool {
				return len(admin.Keys(t.Context(), "ex-mcp:v1:call:*").Val()) == len(expected.Results)-1-i
			})
		}
	}
	if partialCount == 0 {
		t.Error("no interruption occurred in the middle of the migration")
	}
}

func TestRedisDeleteRemovesResultsOfOlderReplica(t *testing.T) {
	server := startRedis(t)
	admin, store := server.openAdminClient(), openRedis(t, server.formatURL())
	assert.NoError(t, store.Create(t.Context(), "triggers the migration", "", thread.Turn{}, time.Hour))
	result := storagefixture.WriteRedis(t, admin).Results[0]
	assert.NoError(t, admin.ConfigSet(t.Context(), "maxmemory", "1").Err()) // Delete must also work when Redis is out of memory
	assert.NoError(t, store.Delete(t.Context(), result.ThreadID))
	if _, err := store.Call(t.Context(), result.CallID, 1); !errors.Is(err, thread.ErrNotFound) {
		t.Errorf("expected ErrNotFound, actual %v", err)
	}
}

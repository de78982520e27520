// Package storagefixture provides data that release 68ea868 stored with SQLite schema
// version 1 and Redis key version 1. Never regenerate the files in testdata.
//
// That release's binary wrote three threads, each with a paged result, against the
// Kimi simulator, and then deleted the third thread. The "expected" files contain the
// output of its result, threads show and usage commands. Loading a fixture changes
// only the expiry times.
package storagefixture

import (
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"os"
	"strconv"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	_ "modernc.org/sqlite" // registers the driver

	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

//go:embed testdata
var files embed.FS

// A Result is a stored paged result. Content is the concatenation of all its pages.
type Result struct{ ThreadID, CallID, Content string }

// Expected describes the contents of a fixture.
type Expected struct {
	Results    []Result
	Orphan     Result          // its thread was deleted before the upgrade
	Transcript json.RawMessage // output of "threads show" for the thread of Results[0]
	Usage      json.RawMessage // output of "usage"
}

func readJSON[T any](t testing.TB, name string) (value T) {
	data, err := files.ReadFile("testdata/" + name)
	assert.NoError(t, errors.Join(err, json.Unmarshal(data, &value)))
	return value
}

// WriteSQLite writes the SQLite fixture to path.
func WriteSQLite(t testing.TB, path string) Expected {
	data, err := files.ReadFile("testdata/version1.sqlite")
	assert.NoError(t, errors.Join(err, os.WriteFile(path, data, 0o600)))
	db, err := sql.Open("sqlite", path)
	assert.NoError(t, err)
	_, err = db.Exec(`UPDATE threads SET expires = ?1; UPDATE calls SET expires = ?1`, time.Now().Add(time.Hour).UnixMicro())
	assert.NoError(t, errors.Join(err, db.Close()))
	return readJSON[Expected](t, "version1-sqlite-expected.json")
}

// redisKey is a hash or a sorted set. The fields of a sorted set map members to scores.
type redisKey struct {
	Type   string
	TTL    int64 // in seconds; 0 if the key does not expire
	Fields map[string][]byte
}

// WriteRedis writes the Redis fixture through client.
func WriteRedis(t testing.TB, client *goredis.Client) Expected {
	ctx, pipeline := t.Context(), client.Pipeline()
	for name, key := range readJSON[map[string]redisKey](t, "version1-redis-keys.json") {
		for field, value := range key.Fields {
			if key.Type == "hash" {
				pipeline.HSet(ctx, name, field, value)
				continue
			}
			score, err := strconv.ParseFloat(string(value), 64)
			assert.NoError(t, err)
			if name == "ex-mcp:v1:expiry" {
				score = float64(time.Now().Add(time.Hour).UnixMicro())
			}
			pipeline.ZAdd(ctx, name, goredis.Z{Score: score, Member: field})
		}
		if key.TTL > 0 {
			pipeline.Expire(ctx, name, time.Hour)
		}
	}
	_, err := pipeline.Exec(ctx)
	assert.NoError(t, err)
	return readJSON[Expected](t, "version1-redis-expected.json")
}

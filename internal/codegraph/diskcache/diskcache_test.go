package diskcache_test

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/diskcache"
)

// listFiles returns the size of each regular file under directory, and checks that everything in it is private.
func listFiles(t *testing.T, directory string) map[string]int64 {
	t.Helper()
	sizes := map[string]int64{}
	err := filepath.Walk(directory, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v, expected no access for others", path, info.Mode())
		}
		if !info.IsDir() {
			sizes[path] = info.Size()
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return sizes
}

func mustSucceed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCorruptEntryIsAMiss(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "index")
	cache, key := diskcache.New(directory, 1<<20, 4), diskcache.ComputeKey([]byte("a"))
	mustSucceed(t, cache.Put(key, []byte("content")))
	if data, found := diskcache.New(directory, 1<<20, 4).Get(key); !found || string(data) != "content" {
		t.Fatalf("Get returned %q, %t", data, found)
	}
	for path := range listFiles(t, directory) {
		original, err := os.ReadFile(path)
		mustSucceed(t, err)
		for offset := range original {
			flipped := bytes.Clone(original)
			flipped[offset] ^= 1
			for _, corrupt := range [][]byte{original[:offset], flipped} {
				mustSucceed(t, os.WriteFile(path, corrupt, 0o600))
				if data, found := cache.Get(key); found {
					t.Errorf("Get returned %q for an entry that is corrupt at offset %d", data, offset)
				}
			}
		}
	}
}

func TestEvictEnforcesTheLimit(t *testing.T) {
	const maxBytes = 10_000
	directory := filepath.Join(t.TempDir(), "index")
	cache, random := diskcache.New(directory, maxBytes, 1), rand.New(rand.NewPCG(1, 2))
	mustSucceed(t, cache.Put(diskcache.ComputeKey(), nil))
	abandoned := filepath.Join(directory, "00", "1.tmp") // as a killed process leaves it
	mustSucceed(t, os.WriteFile(abandoned, make([]byte, 5000), 0o600))
	mustSucceed(t, os.Chtimes(abandoned, time.Time{}, time.Now().Add(-time.Hour)))
	for number := range byte(50) {
		mustSucceed(t, cache.Put(diskcache.ComputeKey([]byte{number}), make([]byte, random.IntN(maxBytes+2000))))
		cache.Evict()
		var totalBytes int64
		for _, size := range listFiles(t, directory) {
			totalBytes += size
		}
		if totalBytes > maxBytes {
			t.Fatalf("the cache has %d bytes after entry %d, expected at most %d", totalBytes, number, maxBytes)
		}
	}
	if _, exists := listFiles(t, directory)[abandoned]; exists {
		t.Error("the abandoned temporary file was not evicted")
	}
}

func TestConcurrentWritersNeverExposeAPartialEntry(t *testing.T) {
	directory, key := t.TempDir(), diskcache.ComputeKey([]byte("a"))
	var group sync.WaitGroup
	for writer := range byte(4) {
		group.Go(func() {
			cache := diskcache.New(directory, 1<<20, 1)
			for range 50 {
				_ = cache.Put(key, bytes.Repeat([]byte{writer}, 10_000)) // on Windows, a rename fails while the file is being read
				if data, found := cache.Get(key); found && bytes.Count(data, data[:1]) != 10_000 {
					t.Errorf("Get returned %d bytes that are not one writer's entry", len(data))
				}
			}
		})
	}
	group.Wait()
}

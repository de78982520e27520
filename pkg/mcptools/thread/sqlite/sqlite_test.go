package sqlite_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/sqlite"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/threadtest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "a b#%20é", "state.db") }

func openStore(t testing.TB, path string) *sqlite.Store {
	store := sqlite.New(path)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

func newTurn(text string) thread.Turn {
	return thread.Turn{Tool: "chat", Messages: []provider.Message{provider.User(text)}}
}

// readDatabaseFiles returns the bytes of the database and its log. Reading them drops this process's locks.
func readDatabaseFiles(path string) []byte {
	data, _ := os.ReadFile(path)
	log, _ := os.ReadFile(path + "-wal")
	return append(data, log...)
}

func TestContract(t *testing.T) {
	newStore := func(t *testing.T) thread.Store { return openStore(t, newPath(t)) }
	threadtest.Run(t, newStore)
	threadtest.RunExtensions(t, newStore)
}

func TestFilesAreLazyAndPrivate(t *testing.T) {
	path := newPath(t)
	assert.NoError(t, openStore(t, path).Close())
	if _, err := os.Stat(filepath.Dir(path)); err == nil {
		t.Fatal("an unused store created its directory")
	}
	assert.NoError(t, openStore(t, path).Create(t.Context(), "a", "", newTurn("x"), time.Hour))
	for _, name := range []string{filepath.Dir(path), path, path + "-wal", path + "-shm"} {
		info, err := os.Stat(name)
		assert.NoError(t, err)
		if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

// TestSchemaVersion1 opens a file written with schema version 1. Never regenerate the fixture.
func TestSchemaVersion1(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	data, err := os.ReadFile("testdata/format1.sqlite")
	assert.NoError(t, err)
	assert.NoError(t, os.WriteFile(path, data, 0o600))
	store := openStore(t, path)
	_, err = store.Append(t.Context(), "t1", newTurn("later"), time.Hour)
	assert.NoError(t, err)
	turns, err := store.Load(t.Context(), "t1")
	assert.NoError(t, err)
	call, err := store.Call(t.Context(), "c1", 2)
	assert.NoError(t, err)
	spend, err := store.Spend(t.Context(), time.Time{})
	assert.NoError(t, err)
	summaries, err := store.List(t.Context(), 1)
	assert.NoError(t, err)
	expected := []any{
		"a title",
		[]thread.Turn{newTurn("first"), {
			Tool: "debug", At: time.Unix(1_800_000_000, 0), Provider: "kimi", Model: "m", State: []byte(`{"step": 1}`),
			Messages: []provider.Message{
				provider.User("é\xff", provider.Image{MIME: "image/png", Data: []byte{0, 1}}),
				{Role: provider.RoleAssistant, Reasoning: "hm", ReasoningDetails: []byte("[]"), ToolCalls: []provider.ToolCall{{ID: "1", Name: "search", Arguments: "{}"}}},
				{Role: provider.RoleTool, ToolCallID: "1", Text: "found"},
			},
		}, newTurn("later")},
		thread.Call{Pages: 2, Page: "two"},
		[]thread.Spend{{Day: "2027-01-02", Provider: "kimi", Model: "m", Tool: "debug", Calls: 1, Usage: provider.Usage{InputTokens: 3, CachedTokens: 2, OutputTokens: 1, CostUSD: 0.5}}},
	}
	if diff := cmp.Diff(expected, []any{summaries[0].Title, turns, call, spend}, cmpopts.EquateEmpty()); diff != "" {
		t.Fatal(diff)
	}
}

func TestUnsupportedDatabaseIsNotModified(t *testing.T) {
	for change, expected := range map[string]string{"PRAGMA user_version = 3": "a newer release", "PRAGMA application_id = 7": "another application"} {
		path := filepath.Join(t.TempDir(), "state.db")
		running := openStore(t, path)
		assert.NoError(t, running.Create(t.Context(), "a", "", newTurn("x"), time.Hour))
		db, err := sql.Open("sqlite", path)
		assert.NoError(t, err)
		_, err = db.Exec(change)
		assert.NoError(t, errors.Join(err, db.Close()))
		assert.ErrorContains(t, running.Delete(t.Context(), "a"), expected)
		assert.NoError(t, running.Close())

		original, store := readDatabaseFiles(path), openStore(t, path)
		assert.ErrorContains(t, store.Create(t.Context(), "b", "", newTurn("x"), time.Hour), expected)
		assert.NoError(t, store.Close())
		if !bytes.Equal(original, readDatabaseFiles(path)) {
			t.Errorf("after %s, the file was changed", change)
		}
	}
}

func TestCorruptionIsReportedAndRecoverable(t *testing.T) {
	for name, corruptFile := range map[string]func([]byte) []byte{
		"header":    func(data []byte) []byte { return append([]byte("invalid"), data[7:]...) },
		"truncated": func(data []byte) []byte { return data[:len(data)/2] },
		"one byte":  func(data []byte) []byte { return bytes.Replace(data, []byte("needle"), []byte("noodle"), 1) },
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			store := openStore(t, path)
			assert.NoError(t, store.Create(t.Context(), "a", "", newTurn(strings.Repeat("needle", 9000)), time.Hour))
			assert.NoError(t, store.Close())
			assert.NoError(t, os.WriteFile(path, corruptFile(readDatabaseFiles(path)), 0o600))

			store = openStore(t, path)
			_, err := store.Load(t.Context(), "a")
			assert.ErrorContains(t, err, "the file is corrupt")
			assert.NoError(t, os.Rename(path, path+".bad"))
			assert.NoError(t, store.Create(t.Context(), "a", "", newTurn("x"), time.Hour))
		})
	}
}

func TestDeletedFileIsRecreated(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
	path := newPath(t)
	store := openStore(t, path)
	assert.NoError(t, store.Create(t.Context(), "a", "", newTurn("x"), time.Hour))
	assert.NoError(t, os.RemoveAll(filepath.Dir(path)))
	assert.NoError(t, store.Create(t.Context(), "b", "", newTurn("x"), time.Hour))
	_, err := openStore(t, path).Load(t.Context(), "b")
	assert.NoError(t, err)
}

func TestDeletedContentIsOverwritten(t *testing.T) {
	path, random := newPath(t), rand.New(rand.NewPCG(1, 2))
	store := openStore(t, path)
	assert.NoError(t, store.Create(t.Context(), "kept", "", newTurn("still here"), time.Hour))
	// Rows of many sizes, deleted in random order, make SQLite move them between pages.
	const threads = 300
	text := func(i int) string {
		return strings.Repeat(fmt.Sprintf("private%03d", i), 1+random.IntN(1<<random.IntN(11)))
	}
	for i := range threads {
		assert.NoError(t, store.Create(t.Context(), fmt.Sprint(i), text(i)[:10], newTurn(text(i)), time.Hour))
	}
	for _, i := range random.Perm(3 * threads) {
		_, err := store.Append(t.Context(), fmt.Sprint(i%threads), newTurn(text(i%threads)), time.Hour)
		assert.NoError(t, err)
	}
	// Each batch simulates a short-lived process that expires a tenth of the threads.
	expiredMarkers := map[string]bool{}
	for n, i := range random.Perm(threads) {
		_, err := store.Append(t.Context(), fmt.Sprint(i), newTurn(""), -time.Second)
		assert.NoError(t, errors.Join(err, store.Finish(t.Context(), fmt.Sprint(i), []string{text(i)}, false, -time.Second)))
		if expiredMarkers[fmt.Sprintf("private%03d", i)] = true; n%30 != 29 {
			continue
		}
		assert.NoError(t, store.Close())
		for _, found := range regexp.MustCompile(`private\d{3}`).FindAll(readDatabaseFiles(path), -1) {
			if expiredMarkers[string(found)] {
				t.Fatalf("%s is still in the file after %d removals", found, n+1)
			}
		}
		store = openStore(t, path)
	}
	_, err := store.Append(t.Context(), "kept", newTurn("and here"), time.Hour)
	assert.NoError(t, err)
	assert.NoError(t, store.LinkCall(t.Context(), "call", "kept"))
	assert.NoError(t, store.Finish(t.Context(), "call", []string{"also here"}, false, time.Hour))
	assert.NoError(t, store.Delete(t.Context(), "kept"))
	if bytes.Contains(readDatabaseFiles(path), []byte(" here")) {
		t.Error("a deleted thread or its result is still in the file")
	}
}

func TestWALIsTruncated(t *testing.T) {
	path := newPath(t)
	assert.NoError(t, openStore(t, path).Create(t.Context(), "a", "", newTurn(strings.Repeat("x", 20<<20)), time.Hour))
	assert.WaitUntil(t, "the write-ahead log is truncated", func() bool {
		wal, err := os.Stat(path + "-wal")
		return err == nil && wal.Size() == 0
	})
}

// BenchmarkSmallCall stores a turn and its spend.
func BenchmarkSmallCall(b *testing.B) {
	charges := []provider.Charge{{Provider: "glm", Model: "m", Usage: provider.Usage{InputTokens: 9, CostUSD: 0.01}}}
	for _, threads := range []int{10, 10_000} {
		store, turn := openStore(b, newPath(b)), threadtest.Turn(1)
		for i := range threads {
			assert.NoError(b, store.Create(b.Context(), fmt.Sprint(i), "title", turn, time.Hour))
		}
		b.Run(fmt.Sprintf("%d threads/append", threads), func(b *testing.B) {
			for b.Loop() {
				_, err := store.Append(b.Context(), fmt.Sprint(rand.IntN(threads)), turn, time.Hour)
				assert.NoError(b, errors.Join(err, store.Settle(b.Context(), "call", "chat", charges)))
			}
		})
		b.Run(fmt.Sprintf("%d threads/create", threads), func(b *testing.B) {
			for b.Loop() {
				assert.NoError(b, store.Create(b.Context(), fmt.Sprint(rand.Uint64()), "title", turn, time.Hour))
				assert.NoError(b, store.Settle(b.Context(), "call", "chat", charges))
			}
		})
	}
}

func BenchmarkLargeTurn(b *testing.B) {
	for _, megabytes := range []int{2, 20} {
		b.Run(fmt.Sprintf("%d MB", megabytes), func(b *testing.B) {
			store, turn := openStore(b, newPath(b)), newTurn(strings.Repeat("some \"code\"\n", megabytes*1e6/12))
			for b.Loop() {
				assert.NoError(b, store.Create(b.Context(), fmt.Sprint(rand.Uint64()), "", turn, time.Hour))
			}
		})
	}
}

func BenchmarkLoad200Turns(b *testing.B) {
	store, turn := openStore(b, newPath(b)), newTurn(strings.Repeat("x", 4000))
	assert.NoError(b, store.Create(b.Context(), "a", "", turn, time.Hour))
	for range 199 {
		_, err := store.Append(b.Context(), "a", turn, time.Hour)
		assert.NoError(b, err)
	}
	for b.Loop() {
		_, err := store.Load(b.Context(), "a")
		assert.NoError(b, err)
	}
}

// BenchmarkOneCallProcess opens the file, stores a turn and closes it.
func BenchmarkOneCallProcess(b *testing.B) {
	path := newPath(b)
	for b.Loop() {
		store := sqlite.New(path)
		assert.NoError(b, errors.Join(store.Create(b.Context(), fmt.Sprint(rand.Uint64()), "", newTurn("x"), time.Hour), store.Close()))
	}
}

//go:build unix

package sqlite_test

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/sqlite"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

const writerPathVariable = "EX_TEST_WRITER_PATH"

func TestMain(m *testing.M) {
	if path := os.Getenv(writerPathVariable); path != "" {
		fmt.Println("failed:", writeUntilKilled(sqlite.New(path), os.Args[1]))
		os.Exit(1)
	}
	m.Run()
}

// writeUntilKilled prints the index of each turn that the store has acknowledged.
func writeUntilKilled(store thread.Store, id string) error {
	index, err := 0, store.Create(context.Background(), id, "", newTurn(id), time.Hour)
	for ; err == nil; index, err = store.Append(context.Background(), id, newTurn(strings.Repeat(id, 1000)), time.Hour) {
		fmt.Println(index)
		time.Sleep(100 * time.Microsecond)
	}
	return err
}

func TestAcknowledgedTurnsSurviveSIGKILL(t *testing.T) {
	for round := range 4 { // a new file each time, for the race to create it
		path := newPath(t)
		var acknowledged sync.Map
		var writers sync.WaitGroup
		for slot := range uint64(4) {
			writers.Go(func() {
				random := rand.New(rand.NewPCG(uint64(round), slot))
				for ctx := range 4 {
					id := fmt.Sprint(slot, "-", ctx)
					acknowledged.Store(id, writeAndKill(t, path, id, 1+random.IntN(20)))
				}
			})
		}
		writers.Wait()
		store := openStore(t, path)
		for id, count := range acknowledged.Range {
			if turns, err := store.Load(t.Context(), id.(string)); err != nil || len(turns) < count.(int) {
				t.Errorf("thread %s has %d of %d acknowledged turns: %v", id, len(turns), count, err)
			}
		}
	}
}

func writeAndKill(t *testing.T, path, id string, killAfter int) (acknowledged int) {
	writer := exec.Command(os.Args[0], id)
	writer.Env = append(os.Environ(), writerPathVariable+"="+path)
	out, _ := writer.StdoutPipe()
	if err := writer.Start(); err != nil {
		t.Error(err)
		return 0
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if lines.Text() != fmt.Sprint(acknowledged) {
			t.Errorf("turn %d of %s: %s", acknowledged, id, lines.Text())
		}
		if acknowledged++; acknowledged == killAfter {
			_ = writer.Process.Kill()
		}
	}
	_ = writer.Wait()
	return acknowledged
}

func TestFullDisk(t *testing.T) {
	store := openStore(t, newPath(t))
	assert.NoError(t, store.Create(t.Context(), "a", "", newTurn("before"), time.Hour))
	var originalLimit syscall.Rlimit
	assert.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &originalLimit))
	assert.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: originalLimit.Max}))
	large := newTurn(strings.Repeat("x", 3<<20))
	_, appendErr := store.Append(t.Context(), "a", large, time.Hour)
	_, loadErr := store.Load(t.Context(), "a")
	assert.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &originalLimit))
	assert.ErrorContains(t, appendErr, "free some space")
	assert.NoError(t, loadErr)
	if index, err := store.Append(t.Context(), "a", large, time.Hour); index != 1 || err != nil {
		t.Fatalf("after the size limit was restored: actual index %d, error %v", index, err)
	}
}

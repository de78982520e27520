package reviewconfig

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func readDismissals(t *testing.T, root string) []Dismissal {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, FileName))
	assert.NoError(t, err)
	config, err := Parse(data)
	assert.NoError(t, err)
	return config.Dismissed
}

func TestConcurrentDismissalsAreAllKept(t *testing.T) {
	const writerCount = 16
	root := t.TempDir()
	var writers sync.WaitGroup
	for i := range writerCount {
		writers.Go(func() {
			if err := AddDismissal(root, Dismissal{ID: fmt.Sprintf("%012x", i)}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if actual := len(readDismissals(t, root)); actual != writerCount {
		t.Errorf("expected %d dismissals, actual %d", writerCount, actual)
	}
}

func TestKilledWriterLeavesAValidUnlockedFile(t *testing.T) {
	const rootVariable = "EX_TEST_DISMISSAL_ROOT"
	if root := os.Getenv(rootVariable); root != "" { // this is the child process
		for i := range 10_000 {
			assert.NoError(t, AddDismissal(root, Dismissal{ID: fmt.Sprintf("%012x", i), Reason: strings.Repeat("reason ", 1000)}))
			fmt.Println(i)
		}
		return
	}
	for acknowledgedCount := 1; acknowledgedCount <= 8; acknowledgedCount++ {
		root := t.TempDir()
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), rootVariable+"="+root)
		stdout, err := child.StdoutPipe()
		assert.NoError(t, err)
		assert.NoError(t, child.Start())
		acknowledgments := bufio.NewScanner(stdout)
		for range acknowledgedCount {
			acknowledgments.Scan()
		}
		assert.NoError(t, child.Process.Kill())
		_ = child.Wait() // it reports the signal

		assert.NoError(t, AddDismissal(root, Dismissal{ID: "ffffffffffff"}))
		entries, _ := os.ReadDir(root)
		if actual := len(readDismissals(t, root)); actual <= acknowledgedCount || len(entries) != 1 {
			t.Errorf("after %d acknowledged writes and one more, there are %d dismissals and the files %v", acknowledgedCount, actual, entries)
		}
	}
}

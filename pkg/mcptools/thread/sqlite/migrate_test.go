package sqlite_test

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/sqlite"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/storagefixture"
)

const (
	migratePathVariable = "EX_TEST_MIGRATE_PATH"
	// resultCopyCount makes the migration slow enough to be interrupted.
	resultCopyCount = 1000
)

func TestMigrationOverwritesOrphanedResult(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	storagefixture.WriteSQLite(t, path)
	assert.Contains(t, string(readDatabaseFiles(path)), "orphan line")
	store := openStore(t, path)
	_, err := store.List(t.Context(), 1)
	assert.NoError(t, errors.Join(err, store.Close()))
	if bytes.Contains(readDatabaseFiles(path), []byte("orphan line")) {
		t.Error("the result of a deleted thread is still in the file")
	}
}

// TestMigrationProcess is the child process of TestMigrationIsAtomic.
func TestMigrationProcess(t *testing.T) {
	path := os.Getenv(migratePathVariable)
	if path == "" {
		t.Skip("runs only as a child process")
	}
	fmt.Println("started")
	_, err := sqlite.New(path).List(context.Background(), 1)
	assert.NoError(t, err)
}

func startMigration(t *testing.T, path string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], "-test.run=^TestMigrationProcess$")
	cmd.Env = append(os.Environ(), migratePathVariable+"="+path)
	stdout, err := cmd.StdoutPipe()
	assert.NoError(t, errors.Join(err, cmd.Start()))
	_, err = bufio.NewReader(stdout).ReadString('\n')
	assert.NoError(t, err)
	return cmd
}

func TestMigrationIsAtomic(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	expected := storagefixture.WriteSQLite(t, path)
	deleted, retained := expected.Results[0], expected.Results[1]
	db, err := sql.Open("sqlite", path)
	assert.NoError(t, err)
	defer db.Close()
	db.SetMaxIdleConns(0)
	_, err = db.Exec(`WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ?1)
		INSERT INTO calls (id, pages, expires) SELECT 'copy' || n, 1, expires FROM copies, calls WHERE id = ?2;
		INSERT INTO pages (call, number, text) SELECT id, 1, text FROM calls, pages WHERE id LIKE 'copy%' AND call = ?2 AND number = 1`,
		resultCopyCount, deleted.CallID)
	assert.NoError(t, err)
	readState := func() string {
		var version, linkTableCount, callCount int
		assert.NoError(t, db.QueryRow(`SELECT user_version, (SELECT count(*) FROM sqlite_schema WHERE name = 'links'), (SELECT count(*) FROM calls)
			FROM pragma_user_version`).Scan(&version, &linkTableCount, &callCount))
		return fmt.Sprint(version, linkTableCount, callCount-resultCopyCount)
	}
	const unmigrated, migrated = "1 0 3", "2 1 2"

	for _, delay := range []time.Duration{1, 2, 4, 8} {
		cmd := startMigration(t, path)
		time.Sleep(delay * time.Millisecond)
		_ = cmd.Process.Kill() // the process may have exited already
		_ = cmd.Wait()
		state := readState()
		t.Logf("state after SIGKILL at %d ms: %s", delay, state)
		if state != unmigrated && state != migrated {
			t.Fatal("the database is partially migrated")
		}
	}
	for _, cmd := range []*exec.Cmd{startMigration(t, path), startMigration(t, path), startMigration(t, path)} {
		assert.NoError(t, cmd.Wait())
	}
	if state := readState(); state != migrated {
		t.Fatalf("after concurrent migrations: expected state %q, actual %q", migrated, state)
	}

	store := openStore(t, path)
	assert.NoError(t, store.Delete(t.Context(), deleted.ThreadID))
	var remainingIDs string
	assert.NoError(t, db.QueryRow(`SELECT group_concat(DISTINCT call) FROM pages`).Scan(&remainingIDs))
	if _, err := store.Call(t.Context(), deleted.CallID, 1); !errors.Is(err, thread.ErrNotFound) || remainingIDs != retained.CallID {
		t.Errorf("after Delete: actual error %v, and pages remain for %.200s", err, remainingIDs)
	}
}

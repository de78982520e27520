package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
)

const busyTimeout = 10 * time.Second

// conn is one connection, for one goroutine at a time. Within a transaction
// the first error is retained in err, and later statements are no-ops.
type conn struct {
	db         *sql.DB
	file       fs.FileInfo
	statements map[string]*sql.Stmt
	err        error
	now        int64 // when the transaction began, in Unix microseconds
}

// openDatabase sets only per-connection pragmas, so it does not modify the file.
func openDatabase(path string, lockTimeout time.Duration) (*sql.DB, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	settings := url.Values{"mode": {"rw"}, "_pragma": {
		fmt.Sprintf("busy_timeout(%d)", lockTimeout.Milliseconds()),
		"foreign_keys(on)",
		"secure_delete(on)",
		"synchronous(normal)",   // a commit survives a process crash without an fsync
		"wal_autocheckpoint(0)", // runMaintenance checkpoints in the background
	}}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/"), RawQuery: settings.Encode()}
	db, err := sql.Open("sqlite", uri.String())
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return db, err
}

func (s *Store) openConn() (*conn, error) {
	path := s.path
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// The -wal and -shm files inherit this file's mode. An existing file must not
	// be opened here: closing it would drop the locks that this process holds.
	if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		f.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	db, err := openDatabase(path, busyTimeout)
	if err != nil {
		return nil, err
	}
	c := &conn{db: db, file: file, statements: map[string]*sql.Stmt{}}
	var deletedResults bool
	// The switch to WAL ignores busy_timeout when several processes attempt it concurrently.
	for start := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		if deletedResults, err = c.migrateSchema(); getResultCode(err) != codes.SQLITE_BUSY || time.Since(start) > busyTimeout {
			break
		}
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	if deletedResults {
		s.walHasDeletedData.Store(true)
	}
	return c, nil
}

type transactionMode string

const (
	readTransaction  transactionMode = "BEGIN"
	writeTransaction transactionMode = "BEGIN IMMEDIATE"
)

func (c *conn) runTransaction(begin transactionMode, body func()) error {
	c.err = nil
	c.exec(string(begin))
	c.now = time.Now().UnixMicro()
	body()
	c.exec("COMMIT")
	if c.err != nil {
		_, _ = c.db.Exec("ROLLBACK") // fails if SQLite has rolled back by itself
	}
	return c.err
}

func (c *conn) computeExpiry(d time.Duration) int64 { return c.now + d.Microseconds() }

// prepareStatement returns nil once the transaction has failed.
func (c *conn) prepareStatement(query string) *sql.Stmt {
	if c.err != nil {
		return nil
	}
	if c.statements[query] == nil {
		c.statements[query], c.err = c.db.Prepare(query)
	}
	return c.statements[query]
}

// exec runs a statement, and reports whether it changed a row.
func (c *conn) exec(query string, args ...any) (changed bool) {
	statement := c.prepareStatement(query)
	if statement == nil {
		return false
	}
	var result sql.Result
	if result, c.err = statement.Exec(args...); c.err != nil {
		return false
	}
	rows, _ := result.RowsAffected()
	return rows > 0
}

// args are the values of a query's placeholders.
type args []any

// queryRow reads one row, and fails with [thread.ErrNotFound] if there is none.
func (c *conn) queryRow(query string, args args, destinations ...any) {
	if statement := c.prepareStatement(query); statement != nil {
		if c.err = statement.QueryRow(args...).Scan(destinations...); errors.Is(c.err, sql.ErrNoRows) {
			c.err = thread.ErrNotFound
		}
	}
}

// forEachRow scans each row into destinations and then calls onRow.
func (c *conn) forEachRow(query string, args args, onRow func(), destinations ...any) {
	statement := c.prepareStatement(query)
	if statement == nil {
		return
	}
	var rows *sql.Rows
	if rows, c.err = statement.Query(args...); c.err != nil {
		return
	}
	defer rows.Close()
	for c.err == nil && rows.Next() {
		if c.err = rows.Scan(destinations...); c.err == nil {
			onRow()
		}
	}
	if c.err == nil {
		c.err = rows.Err()
	}
}

// getResultCode returns SQLite's primary result code, or zero for any other error.
func getResultCode(err error) int {
	if driverErr, ok := errors.AsType[*driver.Error](err); ok {
		return driverErr.Code() & 0xff
	}
	return 0
}

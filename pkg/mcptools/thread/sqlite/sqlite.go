// Package sqlite is a [thread.Store] in one file, which any number of processes
// on a machine may share. It needs no cgo.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	codes "modernc.org/sqlite/lib"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/internal/record"
)

var (
	errNewerSchema      = errors.New("it was written by a newer release")
	errOtherApplication = errors.New("it is another application's database")
	errClosed           = errors.New("the store is closed")
)

// Store implements [thread.Store].
type Store struct {
	path string

	semaphore chan struct{} // capacity 1; guards conn and closed
	conn      *conn
	closed    bool

	maintenance         sync.WaitGroup
	startMaintenance    sync.Once
	maintenanceRequests chan struct{}
	stop                func()
	stopping            <-chan struct{}
	walHasDeletedData   atomic.Bool // cleared by a successful checkpoint
}

// New returns the store in the file at path. The file is opened on first use.
// If it or its directory does not exist, it is created with owner-only permissions.
func New(path string) *Store {
	ctx, stop := context.WithCancel(context.Background())
	return &Store{path: path, semaphore: make(chan struct{}, 1), maintenanceRequests: make(chan struct{}, 1), stop: stop, stopping: ctx.Done()}
}

// Close deletes expired rows and closes the database.
func (s *Store) Close() error {
	s.stop()
	s.startMaintenance.Do(func() {})
	s.maintenance.Wait()
	s.semaphore <- struct{}{}
	defer s.releaseSemaphore()
	s.closed = true
	return s.closeConn()
}

func (s *Store) releaseSemaphore() { <-s.semaphore }

func (s *Store) closeConn() error {
	c := s.conn
	s.conn = nil
	if c == nil {
		return nil
	}
	return c.db.Close()
}

// runTransaction runs body as one transaction. ctx limits only the wait for the
// semaphore, so that cancellation cannot abort the write of a billed turn.
func (s *Store) runTransaction(ctx context.Context, begin transactionMode, body func(*conn)) error {
	select {
	case s.semaphore <- struct{}{}:
	default:
		select {
		case s.semaphore <- struct{}{}:
		case <-ctx.Done():
			return s.wrapError(ctx.Err())
		}
	}
	defer s.releaseSemaphore()
	c, err := s.getConn()
	if err != nil {
		return s.wrapError(err)
	}
	err = c.runTransaction(begin, func() {
		c.readSchemaVersion() // a newer release may have migrated the file since the last transaction
		body(c)
	})
	if _, exceedsCap := errors.AsType[*thread.DayCapError](err); exceedsCap || errors.Is(err, thread.ErrNotFound) {
		return err
	}
	if err != nil {
		// Reconnect on the next call, except on a full disk, where opening would fail too.
		if getResultCode(err) != codes.SQLITE_FULL {
			_ = s.closeConn()
		}
		return s.wrapError(err)
	}
	if begin == writeTransaction && s.isWALOversized() {
		select {
		case s.maintenanceRequests <- struct{}{}:
		default:
		}
	}
	return nil
}

func (s *Store) getConn() (c *conn, err error) {
	if s.closed {
		return nil, errClosed
	}
	if s.conn != nil {
		// If the file was deleted or replaced, writes to the open descriptor would be lost.
		if file, err := os.Stat(s.path); err == nil && os.SameFile(file, s.conn.file) {
			return s.conn, nil
		}
		_ = s.closeConn()
	}
	if s.conn, err = s.openConn(); err == nil {
		s.startMaintenance.Do(func() { s.maintenance.Go(s.runMaintenance) })
	}
	return s.conn, err
}

// wrapError adds the database path and a hint to err.
func (s *Store) wrapError(err error) error {
	hint := "check that the path is a writable file on a local disk"
	switch code := getResultCode(err); {
	case errors.Is(err, errNewerSchema):
		hint = "upgrade, or use another state directory; the file is unchanged"
	case errors.Is(err, errOtherApplication):
		hint = "move the file, or use another state directory; the file is unchanged"
	case errors.Is(err, errClosed):
		hint = "create another store with sqlite.New"
	case code == codes.SQLITE_FULL, errors.Is(err, syscall.ENOSPC):
		hint = "the disk is full, so free some space; previously stored data is intact"
	case code == codes.SQLITE_IOERR:
		hint = "the disk is full, over quota or failing, so free some space or check it"
	case code == codes.SQLITE_CORRUPT, code == codes.SQLITE_NOTADB, errors.Is(err, record.ErrCorrupt):
		hint = "the file is corrupt, so restore it from a backup, or move it with its -wal and -shm files to start with an empty database"
	case code == codes.SQLITE_BUSY, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		hint = "retry, and close any other program that holds a lock on the file"
	case code == codes.SQLITE_CONSTRAINT:
		hint = "the id already exists, so use a new one"
	case code == codes.SQLITE_TOOBIG:
		hint = "the value exceeds SQLite's size limit, so split the call"
	}
	return fmt.Errorf("the store %s: %w; %s", s.path, err, hint)
}

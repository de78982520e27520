package sqlite

import (
	"context"
	"os"
	"time"
)

const (
	maintenanceInterval = time.Minute
	// yieldDuration is the delay after opening and between delete batches, which gives calls priority.
	yieldDuration = 20 * time.Millisecond
	// closeSweepTimeout limits how long Close spends deleting expired rows.
	closeSweepTimeout = time.Second
	// checkpointBusyTimeout is short because a checkpoint blocks the writers of all processes.
	checkpointBusyTimeout = 100 * time.Millisecond
	maxWALBytes           = 16 << 20
)

// runMaintenance deletes expired rows and checkpoints the write-ahead log. Close
// triggers a final iteration, so that short-lived processes also do this work.
func (s *Store) runMaintenance() {
	ticker := time.NewTicker(maintenanceInterval)
	defer ticker.Stop()
	for {
		isClosing := s.yieldToCalls()
		s.deleteExpired()
		if s.walHasDeletedData.Load() || s.isWALOversized() {
			s.checkpointWAL()
		}
		if isClosing {
			return
		}
		select {
		case <-ticker.C:
		case <-s.maintenanceRequests:
		case <-s.stopping:
		}
	}
}

func (s *Store) yieldToCalls() (stopping bool) {
	select {
	case <-time.After(yieldDuration):
		return false
	case <-s.stopping:
		return true
	}
}

// deleteExpired deletes in small batches. It ignores errors, which the next call reports.
func (s *Store) deleteExpired() {
	for elapsedSinceClose := time.Duration(0); elapsedSinceClose < closeSweepTimeout; {
		start := time.Now()
		var hasExpiredRows bool
		err := s.runTransaction(context.Background(), readTransaction, func(c *conn) {
			c.queryRow(`SELECT EXISTS (SELECT 1 FROM threads WHERE expires <= ?1) OR EXISTS (SELECT 1 FROM calls WHERE expires <= ?1)
				OR EXISTS (SELECT 1 FROM links WHERE expires <= ?1)`, args{c.now}, &hasExpiredRows)
		})
		if err != nil || !hasExpiredRows {
			return
		}
		err = s.runTransaction(context.Background(), writeTransaction, func(c *conn) {
			for more := true; more; more = more && time.Since(start) < yieldDuration/10 {
				more = c.exec(`DELETE FROM threads WHERE key = (SELECT key FROM threads WHERE expires <= ? LIMIT 1)`, c.now)
				more = c.exec(`DELETE FROM calls WHERE id = (SELECT id FROM calls WHERE expires <= ? LIMIT 1)`, c.now) || more
				more = c.exec(`DELETE FROM links WHERE call = (SELECT call FROM links WHERE expires <= ? LIMIT 1)`, c.now) || more
			}
		})
		if err != nil {
			return
		}
		s.walHasDeletedData.Store(true)
		if s.yieldToCalls() {
			elapsedSinceClose += time.Since(start)
		}
	}
}

func (s *Store) isWALOversized() bool {
	log, err := os.Stat(s.path + "-wal")
	return err == nil && log.Size() > maxWALBytes
}

// checkpointWAL copies the write-ahead log into the database and truncates it. If a
// reader blocks the checkpoint, the next maintenance iteration retries it.
func (s *Store) checkpointWAL() {
	db, err := openDatabase(s.path, checkpointBusyTimeout)
	if err != nil {
		return
	}
	defer db.Close()
	hadDeletedData := s.walHasDeletedData.Swap(false)
	// The passive checkpoint copies most frames without blocking calls.
	_, _ = db.Exec("PRAGMA wal_checkpoint(passive)")
	s.semaphore <- struct{}{}
	defer s.releaseSemaphore()
	var busy, frames, moved int
	if err := db.QueryRow("PRAGMA wal_checkpoint(truncate)").Scan(&busy, &frames, &moved); hadDeletedData && (err != nil || busy != 0) {
		s.walHasDeletedData.Store(true)
	}
}

package daemon

import (
	"crypto/sha256"
	"time"
)

const (
	maxCacheBytes      = 64 << 20
	entryOverheadBytes = 512
)

// A cachedResult is the result of a finished call, retained for replay.
type cachedResult struct {
	key         callKey
	contentHash [sha256.Size]byte
	text        string
	expiresAt   time.Time
}

func (r *cachedResult) size() int { return entryOverheadBytes + len(r.key.owner) + len(r.text) }

// resultCache evicts its oldest entries when they expire or its size exceeds maxCacheBytes.
type resultCache struct {
	byKey      map[callKey]*cachedResult
	byAge      []*cachedResult
	totalBytes int
}

// findResult also compares contentHash, so that a reused request_id cannot return another call's result.
func (s *resultCache) findResult(key callKey, contentHash [sha256.Size]byte) (string, bool) {
	if r := s.byKey[key]; r != nil && r.contentHash == contentHash && time.Now().Before(r.expiresAt) {
		return r.text, true
	}
	return "", false
}

func (s *resultCache) addResult(r cachedResult) {
	for len(s.byAge) > 0 && (s.totalBytes+r.size() > maxCacheBytes || time.Now().After(s.byAge[0].expiresAt)) {
		oldest := s.byAge[0]
		s.byAge[0], s.byAge, s.totalBytes = nil, s.byAge[1:], s.totalBytes-oldest.size()
		if s.byKey[oldest.key] == oldest {
			delete(s.byKey, oldest.key)
		}
	}
	if s.byKey == nil {
		s.byKey = map[callKey]*cachedResult{}
	}
	s.byKey[r.key] = &r
	s.byAge = append(s.byAge, &r)
	s.totalBytes += r.size()
}

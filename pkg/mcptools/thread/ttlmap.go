package thread

import "time"

// sweepInterval is the minimum time between two sweeps of a ttlMap.
const sweepInterval = time.Minute

// ttlMap is a map whose entries expire. The zero value is an empty map.
type ttlMap[V any] struct {
	entries   map[string]*ttlEntry[V]
	lastSweep time.Time
	onExpire  func(V) // optional; called when a sweep deletes an entry
}

type ttlEntry[V any] struct {
	value     V
	expiresAt time.Time
}

func (m *ttlMap[V]) get(id string) (value V, ok bool) {
	if entry := m.entries[id]; entry != nil && time.Now().Before(entry.expiresAt) {
		return entry.value, true
	}
	return value, false
}

// put stores value for ttl, and sweeps expired entries if sweepInterval has elapsed.
func (m *ttlMap[V]) put(id string, value V, ttl time.Duration) {
	now := time.Now()
	if m.entries == nil {
		m.entries = map[string]*ttlEntry[V]{}
	}
	if now.Sub(m.lastSweep) > sweepInterval {
		m.deleteExpired(now)
	}
	m.entries[id] = &ttlEntry[V]{value, now.Add(ttl)}
}

func (m *ttlMap[V]) deleteExpired(now time.Time) {
	m.lastSweep = now
	for id, entry := range m.entries {
		if now.After(entry.expiresAt) {
			delete(m.entries, id)
			if m.onExpire != nil {
				m.onExpire(entry.value)
			}
		}
	}
}

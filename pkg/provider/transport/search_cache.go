package transport

import (
	"slices"
	"sync"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const maxCachedSearches = 128

// A searchCache contains the most recent search results, oldest first.
type searchCache struct {
	mutex   sync.Mutex
	entries []cachedSearch
}

func (c *searchCache) getSources(query string) ([]provider.Source, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, entry := range c.entries {
		if entry.query == query && time.Now().Before(entry.expiry) {
			return slices.Clone(entry.sources), true
		}
	}
	return nil, false
}

func (c *searchCache) putSources(query string, sources []provider.Source, ttl time.Duration) {
	if ttl <= 0 {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	retained := c.entries[max(len(c.entries)+1-maxCachedSearches, 0):]
	c.entries = append(retained, cachedSearch{query, slices.Clone(sources), time.Now().Add(ttl)})
}

type cachedSearch struct {
	query   string
	sources []provider.Source
	expiry  time.Time
}

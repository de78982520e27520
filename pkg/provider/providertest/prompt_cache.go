package providertest

import (
	"hash/maphash"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	cacheBlockBytes = 1024    // bytes
	maxCacheEntries = 1 << 16 // about 64 MB of prompts
)

// A promptCache stores hashes of request prefixes, to simulate a vendor's prefix cache.
type promptCache struct {
	mutex    sync.Mutex
	hash     maphash.Hash
	prefixes map[uint64]bool
}

// recordPrefixes stores the prefixes of request, and returns the fraction of it that is a prefix of an
// earlier request. A different model, effort or tool list matches no prefix.
func (c *promptCache) recordPrefixes(request *provider.Request) float64 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.prefixes == nil || len(c.prefixes) > maxCacheEntries {
		c.prefixes = map[uint64]bool{}
	}
	c.hash.Reset()
	c.hash.WriteString(request.Model + " " + string(request.Effort))
	totalBytes, matchedBytes := 0, 0
	hashTexts := func(texts ...string) {
		for _, text := range texts {
			for start := 0; start < len(text); start += cacheBlockBytes {
				count, _ := c.hash.WriteString(text[start:min(start+cacheBlockBytes, len(text))])
				totalBytes += count
				prefix := c.hash.Sum64()
				if c.prefixes[prefix] {
					matchedBytes = totalBytes
				}
				c.prefixes[prefix] = true
			}
		}
	}
	for _, tool := range request.Tools {
		hashTexts(tool.Name, tool.Description, string(tool.Parameters))
	}
	for _, message := range request.Messages {
		c.hash.WriteString(string(message.Role) + message.ToolCallID)
		hashTexts(message.Reasoning, message.Text)
		for _, attachment := range message.Images {
			c.hash.Write(attachment.Data)
		}
		for _, call := range message.ToolCalls {
			hashTexts(call.ID, call.Name, call.Arguments)
		}
	}
	return float64(matchedBytes) / float64(max(totalBytes, 1))
}

package ranking

import (
	"context"
	"encoding/binary"
	"hash/fnv"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/ex-mcp/ex-mcp-server/internal/parallel"
)

// A posting is a term in its high bits and the number of its occurrences in one file in the others.
const (
	postingBytes    = 4
	countBits       = 32 - termBits
	maxPostingCount = 1<<countBits - 1
)

// A fileSummary is all that the first pass needs to know about a file.
type fileSummary struct {
	key        uint64 // identifies the path and version; 0 if the summary must not be cached
	termCount  int
	postings   []byte
	skipReason string
}

func computeFileKey(file File) uint64 {
	data := binary.LittleEndian.AppendUint64([]byte(file.Path), uint64(file.Size))
	hash := fnv.New64a()
	hash.Write(binary.LittleEndian.AppendUint64(data, uint64(file.ModTime.UnixNano())))
	return hash.Sum64()
}

// summarizeFiles reads the files that are not in cached, and returns the number of bytes that it read.
func summarizeFiles(ctx context.Context, corpus Corpus, cached map[uint64]fileSummary) ([]fileSummary, int64, error) {
	summaries := make([]fileSummary, len(corpus.Files))
	counters := sync.Pool{New: func() any { return new(termCounter) }}
	var readBytes atomic.Int64
	err := parallel.ForEach(ctx, len(summaries), func(i int) error {
		key := computeFileKey(corpus.Files[i])
		if summary, isCached := cached[key]; isCached {
			summaries[i] = summary
			return nil
		}
		text, skipReason, err := corpus.Read(i)
		if err != nil {
			summaries[i].skipReason = err.Error()
			return nil //nolint:nilerr // one unreadable file does not fail the ranking
		}
		readBytes.Add(corpus.Files[i].Size)
		counter := counters.Get().(*termCounter)
		defer counters.Put(counter)
		summaries[i] = counter.summarizeText(text)
		summaries[i].key, summaries[i].skipReason = key, skipReason
		return nil
	})
	return summaries, readBytes.Load(), err
}

// A termCounter is an open-addressing hash table of postings. It is several times faster than a map.
type termCounter struct {
	slots       []uint32 // all zero between calls
	usedIndexes []uint32
}

func (c *termCounter) summarizeText(text string) (summary fileSummary) {
	const maxSlotBits = 20
	// A term has at least three bytes with its separator, so only the largest table can fill up.
	slotCount := 1 << min(bits.Len(uint(len(text)))+1, maxSlotBits)
	if len(c.slots) < slotCount {
		c.slots = make([]uint32, slotCount)
	}
	slots, mask := c.slots, uint32(slotCount-1)
	scanTerms(text, func(t term) {
		summary.termCount++
		index := uint32(t) & mask
		for slots[index] != 0 && slots[index]>>countBits != uint32(t) {
			index = (index + 1) & mask
		}
		switch posting := slots[index]; {
		case posting == 0 && len(c.usedIndexes) < slotCount/2:
			slots[index], c.usedIndexes = uint32(t)<<countBits|1, append(c.usedIndexes, index)
		case posting != 0 && posting&maxPostingCount < maxPostingCount:
			slots[index]++
		}
	})
	summary.postings = make([]byte, 0, postingBytes*len(c.usedIndexes))
	for _, index := range c.usedIndexes {
		summary.postings = binary.LittleEndian.AppendUint32(summary.postings, slots[index])
		slots[index] = 0
	}
	c.usedIndexes = c.usedIndexes[:0]
	return summary
}

// findMatches returns the terms of q that the file contains.
func (s fileSummary) findMatches(q *query) (matches []match) {
	for offset := 0; offset+postingBytes <= len(s.postings); offset += postingBytes {
		posting := binary.LittleEndian.Uint32(s.postings[offset:])
		if index, isFound := q.findTerm(term(posting >> countBits)); isFound {
			matches = append(matches, match{index, int32(posting & maxPostingCount)})
		}
	}
	return matches
}

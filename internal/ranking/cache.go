package ranking

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/privatefile"
)

const (
	// cacheMagic must change with the record format, the terms or the skip reasons.
	cacheMagic = "ex-terms-1\n"
	// A record has a key, a term count, the sizes of the skip reason and the postings, and then those two.
	recordHeaderBytes = 8 + 4 + 4 + 4
	// minUncachedBytes is the amount of text that takes longer to read again than the cache takes to write.
	minUncachedBytes  = 1 << 20
	maxCacheFileCount = 16
)

// A cacheFile stores the summaries of one corpus. It contains hashes and counts, and no text or path.
// A missing, corrupt or unwritable cache costs only time, so its errors are not reported.
type cacheFile string

// newCacheFile returns "", which stores nothing, if directory is empty.
func newCacheFile(directory, corpusName string) cacheFile {
	if directory == "" {
		return ""
	}
	return cacheFile(filepath.Join(directory, fmt.Sprintf("%.12x.terms", sha256.Sum256([]byte(corpusName)))))
}

func (c cacheFile) loadSummaries() map[uint64]fileSummary {
	data, _ := privatefile.Read(string(c))
	data, hasMagic := bytes.CutPrefix(data, []byte(cacheMagic))
	if !hasMagic || len(data) < crc32.Size {
		return nil
	}
	data, checksum := data[:len(data)-crc32.Size], data[len(data)-crc32.Size:]
	if crc32.ChecksumIEEE(data) != binary.LittleEndian.Uint32(checksum) {
		return nil
	}
	summaries := map[uint64]fileSummary{}
	for len(data) >= recordHeaderBytes {
		reasonEnd := recordHeaderBytes + uint64(binary.LittleEndian.Uint32(data[12:]))
		recordEnd := reasonEnd + uint64(binary.LittleEndian.Uint32(data[16:]))
		if recordEnd > uint64(len(data)) {
			return nil
		}
		summary := fileSummary{
			key: binary.LittleEndian.Uint64(data), termCount: int(binary.LittleEndian.Uint32(data[8:])),
			skipReason: string(data[recordHeaderBytes:reasonEnd]), postings: data[reasonEnd:recordEnd],
		}
		summaries[summary.key], data = summary, data[recordEnd:]
	}
	return summaries
}

func (c cacheFile) storeSummaries(summaries []fileSummary) {
	if c == "" || os.MkdirAll(filepath.Dir(string(c)), 0o700) != nil {
		return
	}
	size := len(cacheMagic) + crc32.Size
	for _, summary := range summaries {
		size += recordHeaderBytes + len(summary.skipReason) + len(summary.postings)
	}
	data := append(make([]byte, 0, size), cacheMagic...)
	for _, summary := range summaries {
		if summary.key == 0 {
			continue
		}
		data = binary.LittleEndian.AppendUint64(data, summary.key)
		for _, field := range []int{summary.termCount, len(summary.skipReason), len(summary.postings)} {
			data = binary.LittleEndian.AppendUint32(data, uint32(field))
		}
		data = append(append(data, summary.skipReason...), summary.postings...)
	}
	if privatefile.Replace(string(c), binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data[len(cacheMagic):]))) == nil {
		removeOldestCacheFiles(filepath.Dir(string(c)))
	}
}

func removeOldestCacheFiles(directory string) {
	entries, _ := os.ReadDir(directory)
	modTimes := map[string]time.Time{}
	var names []string
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == ".terms" {
			names, modTimes[entry.Name()] = append(names, entry.Name()), info.ModTime()
		}
	}
	slices.SortFunc(names, func(a, b string) int { return modTimes[b].Compare(modTimes[a]) })
	for _, name := range names[min(len(names), maxCacheFileCount):] {
		_ = os.Remove(filepath.Join(directory, name)) // another process may have removed it
	}
}

package source

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/diskcache"
)

const (
	// storeVersion changes with the encoding of entries or the meaning of their content.
	storeVersion     = 1
	symbolShardCount = 32

	// A file modified less than minFileAge ago may change again without a change of its
	// timestamp, and one dated before minFileYear has a timestamp that a packaging tool fixed.
	minFileAge  = 2 * time.Second
	minFileYear = 1990
)

// store is the persistent index. All its methods accept a nil receiver, which stores nothing.
type store struct {
	symbols     *diskcache.Cache // by the hash of a file's content
	wordFilters *diskcache.Cache // one entry for each tree
	getVersion  func() []byte
}

// SetCacheDirectory enables a persistent index of at most maxBytes. It does no I/O.
func (l *Loader) SetCacheDirectory(directory string, maxBytes int64) {
	if l.store = nil; directory != "" {
		l.store = &store{
			symbols:     diskcache.New(filepath.Join(directory, "symbols"), maxBytes/4*3, symbolShardCount),
			wordFilters: diskcache.New(filepath.Join(directory, "words"), maxBytes/4, 1),
			getVersion:  sync.OnceValue(computeStoreVersion),
		}
	}
}

// computeStoreVersion identifies the executable too, so that the output of an older parser is never used.
func computeStoreVersion() []byte {
	version := fmt.Append(nil, storeVersion)
	if executable, err := os.Executable(); err == nil {
		if info, err := os.Stat(executable); err == nil {
			version = fmt.Append(version, info.Size(), info.ModTime().UnixNano())
		}
	}
	return version
}

// EvictEntries enforces the size limit of the persistent index after files were parsed outside a query.
func (l *Loader) EvictEntries() { l.store.evictEntries() }

func (s *store) evictEntries() {
	if s != nil {
		s.symbols.Evict()
		s.wordFilters.Evict()
	}
}

var symbolBuffers = sync.Pool{New: func() any { return new([]Symbol) }}

// loadSymbols passes the symbols of text to consume, which must not retain the
// slice, and returns the parser's error. The key is a hash of text, so an entry
// is available only to a caller that was able to read the file.
func (s *store) loadSymbols(parser *Parser, text []byte, consume func([]Symbol)) error {
	language := &parser.Language
	if s == nil || language.Version == "" {
		symbols, err := parser.Parse(text)
		consume(symbols)
		return err
	}
	key := diskcache.ComputeKey(s.getVersion(), fmt.Append(nil, language.Name, language.Extensions, language.Version), text)
	if data, found := s.symbols.Get(key); found {
		buffer := symbolBuffers.Get().(*[]Symbol)
		defer symbolBuffers.Put(buffer)
		if symbols, message, isValid := decodeSymbols(data, *buffer); isValid {
			*buffer = symbols
			consume(symbols)
			if message != "" {
				return errors.New(message)
			}
			return nil
		}
	}
	symbols, err := parser.Parse(text)
	sortSymbols(symbols)
	if !errors.Is(err, context.DeadlineExceeded) { // a timeout does not depend only on text
		_ = s.symbols.Put(key, encodeSymbols(symbols, err)) // on failure the file is parsed again by the next process
	}
	consume(symbols)
	return err
}

// computeTreeKey identifies set by the deepest directory that contains all its files.
func (s *store) computeTreeKey(set *Set) diskcache.Key {
	root, last := set.Files[0].Directory, set.Files[len(set.Files)-1].Location
	for !strings.HasPrefix(last, root+"/") && root != path.Dir(root) {
		root = path.Dir(root)
	}
	return diskcache.ComputeKey(s.getVersion(), []byte(root), []byte(set.revision))
}

// computeFileKey identifies a version of file without reading it.
func computeFileKey(file *File) uint64 {
	hash := fnv.New64a()
	key := binary.AppendVarint(append([]byte(file.Location), 0), file.Size)
	hash.Write(binary.AppendVarint(key, file.ModTime.UnixNano()))
	return hash.Sum64()
}

const filterHeaderBytes = 12 // the file's key and the filter's length

func (s *store) readWordFilters(set *Set) map[uint64]wordFilter {
	data, _ := s.wordFilters.Get(s.computeTreeKey(set))
	filters := make(map[uint64]wordFilter, len(set.Files))
	for len(data) >= filterHeaderBytes {
		end := filterHeaderBytes + int(binary.LittleEndian.Uint32(data[8:]))
		if end > len(data) || end < filterHeaderBytes+8 {
			return nil
		}
		filters[binary.LittleEndian.Uint64(data)], data = data[filterHeaderBytes:end:end], data[end:]
	}
	return filters
}

func (s *store) restoreWordFilters(set *Set) {
	if s == nil || len(set.Files) == 0 {
		return
	}
	var filters map[uint64]wordFilter
	for _, file := range set.Files {
		if file.words == nil && file.Format != FormatNone {
			if filters == nil {
				if filters = s.readWordFilters(set); len(filters) == 0 {
					return
				}
			}
			file.words = filters[computeFileKey(file)]
		}
	}
}

func (s *store) saveWordFilters(set *Set) {
	if s == nil {
		return
	}
	var data []byte
	for _, file := range set.Files {
		hasReliableTime := file.scanTime.IsZero() || file.ModTime.Year() >= minFileYear && file.scanTime.Sub(file.ModTime) >= minFileAge
		if file.words != nil && file.readErr == nil && (hasReliableTime || set.revision != "") {
			data = binary.LittleEndian.AppendUint64(data, computeFileKey(file))
			data = append(binary.LittleEndian.AppendUint32(data, uint32(len(file.words))), file.words...)
		}
	}
	if len(data) > 0 {
		_ = s.wordFilters.Put(s.computeTreeKey(set), data) // on failure the files are scanned again by the next process
	}
}

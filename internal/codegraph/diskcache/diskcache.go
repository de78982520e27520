// Package diskcache stores checksummed entries in a private directory that
// several processes share. Every I/O error is a cache miss, so callers must be
// able to recompute an entry.
package diskcache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	checksumBytes = 4
	// touchInterval is the minimum age at which a read updates an entry's modification time, which orders eviction.
	touchInterval = time.Hour
)

// Key identifies an entry.
type Key [sha256.Size]byte

// ComputeKey hashes parts, each prefixed by its length.
func ComputeKey(parts ...[]byte) (key Key) {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(binary.AppendUvarint(nil, uint64(len(part))))
		hash.Write(part)
	}
	hash.Sum(key[:0])
	return key
}

// Cache is safe for concurrent use. Its entries are spread over shards, each
// with an equal share of the size limit, so that eviction lists few files.
type Cache struct {
	directory     string
	shardCount    int
	maxShardBytes int64

	mutex          sync.Mutex
	modifiedShards map[string]bool
}

// New returns a cache of at most maxBytes in directory. It does no I/O.
func New(directory string, maxBytes int64, shardCount int) *Cache {
	return &Cache{directory: directory, shardCount: shardCount, maxShardBytes: maxBytes / int64(shardCount), modifiedShards: map[string]bool{}}
}

func (c *Cache) getPath(key Key) string {
	return filepath.Join(c.directory, fmt.Sprintf("%02x", int(key[0])%c.shardCount), hex.EncodeToString(key[:]))
}

// computeChecksum covers key too, so that an entry copied over another is rejected.
func computeChecksum(key Key, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key[:]), crc32.IEEETable, data)
}

// Get returns the data of key, or false if the entry is missing or corrupt.
func (c *Cache) Get(key Key) ([]byte, bool) {
	path := c.getPath(key)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() < checksumBytes || info.Size() > c.maxShardBytes {
		return nil, false
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	content := make([]byte, info.Size())
	if _, err := io.ReadFull(file, content); err != nil {
		return nil, false
	}
	data := content[checksumBytes:]
	if binary.LittleEndian.Uint32(content) != computeChecksum(key, data) {
		return nil, false
	}
	if now := time.Now(); now.Sub(info.ModTime()) > touchInterval {
		_ = os.Chtimes(path, now, now) // on failure the entry is only evicted earlier
	}
	return data, true
}

// Put replaces the entry of key atomically. It does not call fsync, because
// the checksum detects an entry that a power failure truncated.
func (c *Cache) Put(key Key, data []byte) error {
	if int64(len(data))+checksumBytes > c.maxShardBytes {
		return nil
	}
	path := c.getPath(key)
	shard := filepath.Dir(path)
	if err := os.MkdirAll(shard, 0o700); err != nil {
		return err
	}
	c.mutex.Lock()
	c.modifiedShards[shard] = true
	c.mutex.Unlock()
	file, err := os.CreateTemp(shard, "*.tmp")
	if err != nil {
		return err
	}
	_, err = file.Write(append(binary.LittleEndian.AppendUint32(nil, computeChecksum(key, data)), data...))
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		os.Remove(file.Name())
	}
	return err
}

// Evict deletes the least recently used files of each shard that Put has
// modified, until the shard is within its limit. That includes the temporary
// files of a process that was killed.
func (c *Cache) Evict() {
	c.mutex.Lock()
	shards := c.modifiedShards
	c.modifiedShards = map[string]bool{}
	c.mutex.Unlock()
	for shard := range shards {
		entries, _ := os.ReadDir(shard) // on error, the entries listed so far are still evicted
		var files []fs.FileInfo
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				files = append(files, info)
			}
		}
		slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
		var totalBytes int64
		for _, file := range files {
			if totalBytes += file.Size(); totalBytes > c.maxShardBytes {
				os.Remove(filepath.Join(shard, file.Name()))
			}
		}
	}
}

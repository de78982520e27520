package transport

import (
	"io"
	"net"
	"slices"
	"sync"
)

// A pooledBody is a request body in a buffer that returns to a pool after releaseBuffer.
type pooledBody struct {
	mutex    sync.Mutex
	segments net.Buffers
	readers  []*pooledBodyReader
}

// openReader returns the body for one attempt.
func (b *pooledBody) openReader() (io.Reader, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	reader := &pooledBodyReader{mutex: &b.mutex, unread: slices.Clone(b.segments)}
	b.readers = append(b.readers, reader)
	return reader, nil
}

// releaseBuffer copies the unread bytes, because a server may respond before it has read the complete request.
func (b *pooledBody) releaseBuffer() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, reader := range b.readers {
		reader.unread = net.Buffers{slices.Concat(reader.unread...)}
	}
}

type pooledBodyReader struct {
	mutex  *sync.Mutex
	unread net.Buffers
}

// Len returns the unread size, which retryablehttp sends as Content-Length.
func (r *pooledBodyReader) Len() (length int) {
	for _, segment := range r.unread {
		length += len(segment)
	}
	return length
}

func (r *pooledBodyReader) Read(buffer []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.unread.Read(buffer)
}

func (r *pooledBodyReader) Close() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.unread = nil
	return nil
}

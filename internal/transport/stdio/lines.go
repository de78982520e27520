package stdio

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/transport/jsonrpc"
)

type lineReader struct{ *bufio.Reader }

func newLineReader(in io.Reader) lineReader { return lineReader{bufio.NewReaderSize(in, 64<<10)} }

// readLine returns the next line in a new slice. If the line exceeds maxLineBytes,
// it returns only a prefix and a suffix, which suffice for [jsonrpc.RecoverID].
func (r lineReader) readLine() (line []byte, tooLong bool, err error) {
	var chunks [][]byte
	for size := 0; ; {
		chunk, err := r.ReadSlice('\n')
		size += len(bytes.TrimSuffix(chunk, []byte("\n")))
		if tooLong = size > maxLineBytes; tooLong {
			chunks = [][]byte{chunks[0][:jsonrpc.IDSearchBytes], chunks[len(chunks)-1]}
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return slices.Concat(append(chunks, chunk)...), tooLong, err
		}
		chunks = append(chunks, bytes.Clone(chunk))
	}
}

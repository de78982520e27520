package record

import (
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/threadtest"
)

func TestCorruptionIsDetected(t *testing.T) {
	data, _ := Encode(threadtest.Turn(1))
	for i := range data {
		_, truncatedErr := Decode(data[:i])
		data[i] ^= 1
		if _, bitFlipErr := Decode(data); truncatedErr == nil || bitFlipErr == nil {
			t.Fatalf("byte %d: truncation returned %v, and a bit flip returned %v", i, truncatedErr, bitFlipErr)
		}
		data[i] ^= 1
	}
}

// FuzzDecode adds a valid checksum to arbitrary bytes, so that they reach the field parser.
func FuzzDecode(f *testing.F) {
	seed, _ := Encode(threadtest.Turn(1))
	f.Add(seed[headerSize:])
	f.Add(seed[headerSize:400])
	f.Fuzz(func(t *testing.T, body []byte) {
		turn, err := Decode(append(binary.BigEndian.AppendUint32([]byte{formatVersion}, crc32.ChecksumIEEE(body)), body...))
		if err != nil {
			return
		}
		data, _ := Encode(turn)
		decoded, _ := Decode(data)
		if diff := cmp.Diff(turn, decoded, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

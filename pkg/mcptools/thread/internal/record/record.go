// Package record defines the stored encoding of a turn.
//
// A record is a version byte, a CRC-32 of the remaining bytes, and a sequence of
// length-prefixed fields. The first field is the turn as JSON, without its texts
// and images. Those follow unescaped, so that they are copied only once and are
// preserved exactly, even if they are not valid UTF-8.
package record

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
)

const (
	formatVersion = 1
	headerSize    = 1 + crc32.Size
)

// ErrCorrupt reports that a record failed validation.
var ErrCorrupt = errors.New("a stored turn is corrupt")

// listRawFields lists the fields that bypass JSON, in their stored order.
func listRawFields(turn *thread.Turn) (texts []*string, blobs []*[]byte) {
	blobs = append(blobs, (*[]byte)(&turn.State))
	for i := range turn.Messages {
		message := &turn.Messages[i]
		texts = append(texts, &message.Text, &message.Reasoning)
		for j := range message.ToolCalls {
			texts = append(texts, &message.ToolCalls[j].Arguments)
		}
		blobs = append(blobs, (*[]byte)(&message.ReasoningDetails))
		for j := range message.Images {
			blobs = append(blobs, &message.Images[j].Data)
		}
	}
	return texts, blobs
}

// Encode returns the record of a turn.
func Encode(turn thread.Turn) ([]byte, error) {
	turn.Messages = slices.Clone(turn.Messages)
	for i := range turn.Messages {
		message := &turn.Messages[i]
		message.Images, message.ToolCalls = slices.Clone(message.Images), slices.Clone(message.ToolCalls)
	}
	textFields, blobFields := listRawFields(&turn)
	texts, textSize := extractFields(textFields)
	blobs, blobSize := extractFields(blobFields)
	turnJSON, err := json.Marshal(turn)
	if err != nil {
		return nil, fmt.Errorf("the turn cannot be stored: %w", err)
	}

	data := make([]byte, headerSize, headerSize+binary.MaxVarintLen64+len(turnJSON)+textSize+blobSize)
	data = appendFields(appendFields(appendFields(data, turnJSON), texts...), blobs...)
	data[0] = formatVersion
	binary.BigEndian.PutUint32(data[1:], crc32.ChecksumIEEE(data[headerSize:]))
	return data, nil
}

// extractFields empties the fields, and returns their values and an upper bound of their encoded size.
func extractFields[T string | []byte](fields []*T) (values []T, size int) {
	var empty T
	for _, field := range fields {
		values = append(values, *field)
		size += binary.MaxVarintLen64 + len(*field)
		*field = empty
	}
	return values, size
}

func appendFields[T string | []byte](data []byte, values ...T) []byte {
	for _, value := range values {
		data = append(binary.AppendUvarint(data, uint64(len(value))), value...)
	}
	return data
}

// Decode returns the turn in a record. The turn shares no memory with data.
func Decode(data []byte) (thread.Turn, error) {
	if len(data) < headerSize || data[0] != formatVersion || binary.BigEndian.Uint32(data[1:]) != crc32.ChecksumIEEE(data[headerSize:]) {
		return thread.Turn{}, ErrCorrupt
	}
	remaining, isComplete := data[headerSize:], true
	readField := func() (field []byte) {
		size, n := binary.Uvarint(remaining)
		if n <= 0 || size > uint64(len(remaining)-n) {
			isComplete = false
			return nil
		}
		field, remaining = remaining[n:][:size], remaining[n:][size:]
		return field
	}

	var turn thread.Turn
	if json.Unmarshal(readField(), &turn) != nil {
		return thread.Turn{}, ErrCorrupt
	}
	texts, blobs := listRawFields(&turn)
	for _, text := range texts {
		*text = string(readField())
	}
	for _, blob := range blobs {
		if field := readField(); len(field) > 0 {
			*blob = bytes.Clone(field)
		}
	}
	if !isComplete || len(remaining) > 0 {
		return thread.Turn{}, ErrCorrupt
	}
	return turn, nil
}

// Package jsonobject encodes JSON objects and concatenates their members.
package jsonobject

import (
	"bytes"
	"encoding/json"
	"slices"
)

// Encode is json.Marshal without HTML escapes, which would inflate source code.
// It panics if value cannot be encoded, so pass only plain data types.
func Encode[T any](value T) []byte {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

// Join appends the members of the other objects to first, whose array it may reuse.
func Join(first []byte, others ...[]byte) []byte {
	for _, other := range others {
		switch {
		case IsEmpty(other):
		case IsEmpty(first):
			first = slices.Clone(other)
		default:
			first = append(append(first[:len(first)-1], ','), other[1:]...)
		}
	}
	return first
}

// IsEmpty reports whether object is nil or has no members.
func IsEmpty(object []byte) bool { return len(object) <= len("{}") }

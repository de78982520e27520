// Package jsonwire encodes and decodes provider traffic, in which a request can have
// megabytes and a response thousands of chunks. It is the only importer of
// goccy/go-json, and its fuzz tests compare that library with encoding/json.
package jsonwire

import json "github.com/goccy/go-json"

// MarshalPooled calls consume with the JSON of value, in a buffer that is reused after consume returns.
// Unlike encoding/json it does not escape <, > and &, which makes encoded source code shorter.
func MarshalPooled[T any](value *T, consume func(data []byte)) error {
	encoder := json.NewEncoder(callbackWriter(consume))
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Unmarshal decodes data into value, which retains no reference to data.
func Unmarshal[T any](data []byte, value *T) error { return json.Unmarshal(data, value) }

// A callbackWriter receives the encoder's single write: the complete value and a newline.
type callbackWriter func(data []byte)

func (consume callbackWriter) Write(data []byte) (int, error) {
	consume(data[:len(data)-1])
	return len(data), nil
}

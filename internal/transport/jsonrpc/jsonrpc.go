// Package jsonrpc validates the JSON-RPC envelope of a message and encodes errors
// as the MCP schema requires, identically for stdio and HTTP.
package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

// IDSearchBytes is the number of bytes at each end of a message that [RecoverID] searches.
const IDSearchBytes = 256

// An Envelope contains the members that a transport needs to route a message.
type Envelope struct {
	ID     mcp.RequestId   // nil in a notification
	Method mcp.MCPMethod   // empty in a response
	Result json.RawMessage // set only in a successful response
}

// ParseEnvelope returns the envelope of a request, notification or response. For
// any other message it returns the error response to send.
func ParseEnvelope(message []byte) (Envelope, *mcp.JSONRPCError) {
	var members struct {
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Method  mcp.MCPMethod   `json:"method"`
		Params  firstByte       `json:"params"`
		Result  json.RawMessage `json:"result"`
		Error   json.RawMessage `json:"error"`
	}
	// A member of the wrong type is left empty, and is rejected below.
	if err, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(message, &members)); ok {
		return Envelope{}, NewError(RecoverID(message), mcp.PARSE_ERROR, "the message is not valid JSON: "+err.Error())
	}
	id := parseID(members.ID)
	var reason string
	switch {
	case bytes.HasPrefix(bytes.TrimSpace(message), []byte("[")):
		reason = "JSON-RPC batches are not supported; send each message separately"
	case members.Method == "" && (members.Result != nil || members.Error != nil):
		return Envelope{ID: id, Result: members.Result}, nil
	case members.Version != mcp.JSONRPC_VERSION:
		reason = `the message must be an object with "jsonrpc": "2.0"`
	case members.Method == "":
		reason = `"method" must be a non-empty string`
	case members.ID != nil && id.IsNil():
		reason = `"id" must be a string or an integer`
	case !slices.Contains([]firstByte{0, 'n', '{'}, members.Params): // absent, null or an object
		reason = `"params" must be an object`
	default:
		return Envelope{ID: id, Method: members.Method}, nil
	}
	return Envelope{}, NewError(id, mcp.INVALID_REQUEST, reason)
}

// firstByte identifies the type of a JSON value without copying the value.
type firstByte byte

func (b *firstByte) UnmarshalJSON(value []byte) error {
	*b = firstByte(value[0])
	return nil
}

// parseID returns a nil id unless value is a string or an integer.
func parseID(value []byte) mcp.RequestId {
	var id mcp.RequestId
	if id.UnmarshalJSON(value) != nil {
		return mcp.RequestId{}
	}
	if number, ok := id.Value().(float64); ok && number != math.Trunc(number) {
		return mcp.RequestId{}
	}
	return id
}

var idPattern = sync.OnceValue(func() *regexp.Regexp {
	const id = `"id"\s*:\s*(-?\d+|"[^"\\]*")\s*`
	return regexp.MustCompile(`^\{[^{[]*?` + id + `,|,\s*` + id + `(?:,[^{}[\]]*)?\}$`)
})

// RecoverID extracts the id that precedes or follows the params of an unparseable
// request, so that the client can match the error to it. It returns a nil id if there is none.
func RecoverID(message []byte) mcp.RequestId {
	if len(message) > 2*IDSearchBytes {
		message = slices.Concat(message[:IDSearchBytes], []byte("{}"), message[len(message)-IDSearchBytes:])
	}
	match := idPattern().FindSubmatch(message)
	if match == nil {
		return mcp.RequestId{}
	}
	return parseID(slices.Concat(match[1], match[2]))
}

// NewError returns an error response. If id is nil, pass its encoding to [OmitNullID].
func NewError(id mcp.RequestId, code int, message string) *mcp.JSONRPCError {
	return new(mcp.NewJSONRPCError(id, code, message, nil))
}

// OmitNullID removes "id": null from an encoded error response. mcp-go follows JSON-RPC
// and encodes an unknown id as null, but the MCP schema allows only a string, an
// integer or no id. Any other data is returned unchanged.
func OmitNullID(encoded []byte) []byte {
	const versionMember = `{"jsonrpc":"2.0",`
	if rest, ok := bytes.CutPrefix(encoded, []byte(versionMember+`"id":null,`)); ok {
		return append([]byte(versionMember), rest...)
	}
	return encoded
}

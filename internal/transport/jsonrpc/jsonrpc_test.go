package jsonrpc

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

var envelopeCases = []struct {
	message      string
	expectedID   string // as JSON; empty if the id is omitted
	expectedCode int    // 0 for a valid message
}{
	{`{"jsonrpc":"2.0","id":1,"method":"ping"}`, `1`, 0},
	{`{"jsonrpc":"2.0","id":9007199254740993,"method":"ping","params":null}`, `9007199254740993`, 0},
	{`{"jsonrpc":"2.0","id":"","method":"ping","params": {}}`, `""`, 0},
	{`{"jsonrpc":"2.0","method":"notifications/initialized"}`, ``, 0},
	{`{"jsonrpc":"2.0","id":"a","result":{}}`, `"a"`, 0},
	{`{"jsonrpc":"2.0","id":null,"error":{"code":-1}}`, ``, 0},
	{``, ``, mcp.PARSE_ERROR},
	{`{"jsonrpc":"2.0","id":3,"method":"ping","params":{`, `3`, mcp.PARSE_ERROR},
	{`{"params":{"a":` + strings.Repeat("x", 1000) + `},"id":"last"}`, `"last"`, mcp.PARSE_ERROR},
	{`7`, ``, mcp.INVALID_REQUEST},
	{`null`, ``, mcp.INVALID_REQUEST},
	{` [{"jsonrpc":"2.0","id":1,"method":"ping"}]`, ``, mcp.INVALID_REQUEST},
	{`{"jsonrpc":"1.0","id":1,"method":"ping"}`, `1`, mcp.INVALID_REQUEST},
	{`{"jsonrpc":"2.0","id":1}`, `1`, mcp.INVALID_REQUEST},
	{`{"jsonrpc":"2.0","method":7,"id":1}`, `1`, mcp.INVALID_REQUEST},
	{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, ``, mcp.INVALID_REQUEST},
	{`{"jsonrpc":"2.0","id":true,"method":"ping"}`, ``, mcp.INVALID_REQUEST},
	{`{"jsonrpc":"2.0","id":1.5,"method":"ping"}`, ``, mcp.INVALID_REQUEST},
	{`{"jsonrpc":"2.0","method":"notifications/cancelled","params":7}`, ``, mcp.INVALID_REQUEST},
}

func TestParseEnvelope(t *testing.T) {
	for _, test := range envelopeCases {
		envelope, rejection := ParseEnvelope([]byte(test.message))
		response := mcp.JSONRPCError{JSONRPC: mcp.JSONRPC_VERSION, ID: envelope.ID}
		if rejection != nil {
			response = *rejection
		}
		encoded, err := json.Marshal(response)
		assert.NoError(t, err)
		var actual struct{ ID json.RawMessage }
		assert.NoError(t, json.Unmarshal(OmitNullID(encoded), &actual))
		if string(actual.ID) != test.expectedID || response.Error.Code != test.expectedCode {
			t.Errorf("%.80s: expected id %q and code %d, actual %s", test.message, test.expectedID, test.expectedCode, OmitNullID(encoded))
		}
	}
}

// FuzzParseEnvelope checks that every rejection encodes with a string id, an integer id or none.
func FuzzParseEnvelope(f *testing.F) {
	for _, test := range envelopeCases {
		f.Add(test.message)
	}
	f.Fuzz(func(t *testing.T, message string) {
		_, rejection := ParseEnvelope([]byte(message))
		if rejection == nil {
			return
		}
		encoded, err := json.Marshal(rejection)
		assert.NoError(t, err)
		var members map[string]json.RawMessage
		assert.NoError(t, json.Unmarshal(OmitNullID(encoded), &members))
		if id, ok := members["id"]; ok && parseID(id).IsNil() {
			t.Fatalf("the rejection has the invalid id %s", id)
		}
	})
}

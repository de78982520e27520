package jsonwire_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/internal/jsonwire"
)

type sample struct {
	Text    string `json:"text"`
	Count   int    `json:"count"`
	Choices [1]struct {
		Text *string `json:"text"`
	} `json:"choices"`
}

func FuzzMarshalPooled(f *testing.F) {
	for _, seed := range []string{"", "a<b>&\"\\\n\x00\x7f", "四🙂\u2028", "cut \xe5\x9b and \xff\xed\xa0\x80", strings.Repeat("long\n", 1<<18)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var data []byte
		callCount := 0
		err := jsonwire.MarshalPooled(&sample{Text: text}, func(pooled []byte) { data, callCount = slices.Clone(pooled), callCount+1 })
		var actual sample
		if err != nil || callCount != 1 || data[len(data)-1] != '}' || !utf8.Valid(data) || json.Unmarshal(data, &actual) != nil || actual.Text != string([]rune(text)) {
			t.Errorf("%q was encoded as %q, %v", text, data, err)
		}
	})
}

func FuzzUnmarshal(f *testing.F) {
	for _, seed := range []string{
		`{"text":"a\u00e9\ud83d\ude42\ud83d","count":-3,"other":[{"a":1e9}]}`,
		`{"choices":[{"text":"a"},{"text":"b"}]}`, `{"choices":[],"text":null}`, `{"choices":null}`, `{"text":"cut`, `{"count":1.5}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var actual, expected sample
		inputCopy := append([]byte(nil), data...)
		err, expectedErr := jsonwire.Unmarshal(inputCopy, &actual), json.Unmarshal(data, &expected)
		clear(inputCopy) // decoded values must not alias the input
		if (err == nil) != (expectedErr == nil) || err == nil && !cmp.Equal(actual, expected) {
			t.Errorf("%q: actual %+v, %v, expected %+v, %v", data, actual, err, expected, expectedErr)
		}
	})
}

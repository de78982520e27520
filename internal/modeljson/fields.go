package modeljson

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
)

// Fields is an object whose members are removed as they are read, so that
// only the unknown members remain. Keys are in lower case.
type Fields map[string]json.RawMessage

// UnmarshalJSON fails on anything but an object or null.
func (f *Fields) UnmarshalJSON(raw []byte) error {
	err := json.Unmarshal(raw, (*map[string]json.RawMessage)(f))
	*f = lowercaseKeys(*f)
	return err
}

// List is an array of objects. It is also read from a string that contains the array or
// an item, and from a single object.
type List []Fields

// UnmarshalJSON fails if an item is not an object.
func (l *List) UnmarshalJSON(raw []byte) error {
	raw = unquoteJSON(raw)
	items := []json.RawMessage{raw}
	if isEmptyObject := len(bytes.Trim(raw, "{} \t\r\n")) == 0; isEmptyObject {
		items = nil
	} else if raw[0] != '{' {
		if err := json.Unmarshal(raw, &items); err != nil {
			return err
		}
	}
	*l = make(List, len(items))
	for i, item := range items {
		if err := json.Unmarshal(unquoteJSON(item), &(*l)[i]); err != nil {
			return err
		}
	}
	return nil
}

// unquoteJSON returns the array or object that the JSON string raw contains. Any other value is returned unchanged.
func unquoteJSON(raw []byte) []byte {
	var text string
	if len(raw) == 0 || raw[0] != '"' || json.Unmarshal(raw, &text) != nil {
		return raw
	}
	if inner := bytes.TrimSpace([]byte(text)); json.Valid(inner) && (inner[0] == '[' || inner[0] == '{') {
		return inner
	}
	return raw
}

// lowercaseKeys keeps a key unchanged if its lowercase form is already present.
func lowercaseKeys(members map[string]json.RawMessage) map[string]json.RawMessage {
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if lower := strings.ToLower(key); members[lower] == nil {
			members[lower] = members[key]
			delete(members, key)
		}
	}
	return members
}

// Take removes members, in the order of keys, until one has a [Text], and returns that.
func (f Fields) Take(keys ...string) string {
	var text Text
	for _, key := range keys {
		if raw := f[key]; raw != nil && text == "" {
			_ = text.UnmarshalJSON(raw) // it never fails
			delete(f, key)
		}
	}
	return string(text)
}

// TakeInt removes a member, and returns it as an [Int].
func (f Fields) TakeInt(key string) int {
	var number Int
	_ = number.UnmarshalJSON([]byte(f.Take(key))) // it never fails
	return int(number)
}

// TakeList removes a member that is a list, or one item. An item that is not an object becomes an object with the key scalarKey.
func (f Fields) TakeList(key, scalarKey string) (list []Fields) {
	var items []json.RawMessage
	if raw := f[key]; raw != nil && json.Unmarshal(unquoteJSON(raw), &items) != nil {
		items = []json.RawMessage{raw}
	}
	delete(f, key)
	for _, raw := range items {
		var item Fields
		if json.Unmarshal(raw, &item) != nil {
			item = Fields{scalarKey: raw}
		}
		list = append(list, item)
	}
	return list
}

// TakeRemaining removes the members that remain, and returns them as lines of "key: value".
func (f Fields) TakeRemaining() string {
	return textfmt.JoinLines(lists.Map(slices.Sorted(maps.Keys(f)), func(key string) string { return textfmt.FormatField(key, f.Take(key)) })...)
}

// Package modeljson reads JSON as models write it: in a code fence, surrounded by prose,
// and with values of a type other than the requested one.
package modeljson

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxMalformed limits the malformed objects that are skipped, which keeps the search linear.
const maxMalformed = 64

// Decode decodes the object that [Find] finds.
func Decode[T any](text string, keys ...string) (value T, err error) {
	found, err := Find(text, keys...)
	if err != nil {
		return value, err
	}
	return Unmarshal[T]([]byte(found.json))
}

// Unmarshal decodes an object that has been found already.
func Unmarshal[T any](object []byte) (value T, err error) {
	if err := json.Unmarshal(object, &value); err != nil {
		return value, fmt.Errorf("its JSON does not match the schema: %w", err)
	}
	return value, nil
}

// An Object is the one JSON object of a response.
type Object struct {
	Members        map[string]json.RawMessage // by their keys in lower case
	json, response string
}

// Prose returns the text around the object and its code fence.
func (o Object) Prose() string {
	before, after, _ := strings.Cut(o.response, o.json)
	before = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(before), "json"), "```")
	after = strings.TrimPrefix(strings.TrimSpace(after), "```")
	return strings.TrimSpace(strings.TrimSpace(before) + "\n\n" + strings.TrimSpace(after))
}

// Find returns the one object in text that has any of the keys. Two such
// objects that differ are an error, since either might be the intended one.
func Find(text string, keys ...string) (found Object, err error) {
	text = string(unquoteJSON([]byte(text)))
	found.response = text
	for malformedCount := 0; ; {
		if text = skipToObject(text); text == "" {
			break
		}
		decoder := json.NewDecoder(strings.NewReader(text))
		var members map[string]json.RawMessage
		if err := decoder.Decode(&members); err != nil {
			consumed := text
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				consumed = text[:max(syntax.Offset-1, 1)]
			}
			// If this may be the intended object, no object inside or before it may be returned instead.
			mayBeIntended := strings.Contains(consumed, `":`) &&
				slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(text, strconv.Quote(key)) })
			malformedCount++
			if mayBeIntended || malformedCount > maxMalformed {
				return found, fmt.Errorf("its JSON is malformed: %w", err)
			}
			text = text[len(consumed):]
			continue
		}
		object := text[:decoder.InputOffset()]
		text = text[len(object):]
		members = lowercaseKeys(members)
		if slices.ContainsFunc(keys, func(key string) bool { return members[key] != nil }) {
			if found.json != "" && found.json != object {
				return found, errors.New("it contains more than one JSON object")
			}
			found.json, found.Members = object, members
		}
	}
	if found.json == "" {
		return found, fmt.Errorf("it contains no JSON object with %q", keys[0])
	}
	return found, nil
}

// skipToObject returns text from the first brace that a key follows.
func skipToObject(text string) string {
	for {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			return ""
		}
		if strings.HasPrefix(strings.TrimLeft(text[start+1:], " \t\r\n"), `"`) {
			return text[start:]
		}
		text = text[start+1:]
	}
}

// Text is a string. A list of strings is read as lines, and any other value as
// its JSON.
type Text string

// UnmarshalJSON never fails.
func (t *Text) UnmarshalJSON(raw []byte) error {
	var text string
	var lines []string
	switch {
	case json.Unmarshal(raw, &text) == nil:
	case json.Unmarshal(raw, &lines) == nil:
		text = strings.Join(lines, "\n")
	default:
		text = string(raw)
	}
	*t = Text(text)
	return nil
}

// Int is the first integer in a value such as 7, "7", "L7-9" or [7, 9],
// or zero.
type Int int

// UnmarshalJSON never fails.
func (n *Int) UnmarshalJSON(raw []byte) error {
	*n = 0
	for digits := range strings.FieldsFuncSeq(string(raw), func(r rune) bool { return r < '0' || r > '9' }) {
		value, _ := strconv.ParseInt(digits, 10, 32) // an overflow yields the maximum value
		*n = Int(value)
		break
	}
	return nil
}

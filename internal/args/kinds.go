package args

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

const maxItems = 100_000

// A Kind reads one type of value. Some clients send numbers, booleans, lists and
// objects as strings, so every kind accepts that.
type Kind[T any] struct {
	Schema string // the members of its schema, without braces
	// Parse gets valid JSON. Its error continues a sentence that starts with
	// the argument's name.
	Parse func(json.RawMessage) (T, error)
}

// Convert returns a kind that passes what kind has read through convert.
func Convert[T, U any](kind Kind[T], convert func(T) (U, error)) Kind[U] {
	return Kind[U]{kind.Schema, func(raw json.RawMessage) (U, error) {
		value, err := kind.Parse(raw)
		if err != nil {
			return *new(U), err
		}
		return convert(value)
	}}
}

// Text reads a string, and any other value as its JSON text.
func Text() Kind[string] {
	return Kind[string]{`"type":"string"`, func(raw json.RawMessage) (string, error) {
		if raw[0] != '"' {
			return string(raw), nil
		}
		var text string
		err := json.Unmarshal(raw, &text)
		return text, err
	}}
}

// Name reads an identifier or a path: a short string, trimmed.
func Name() Kind[string] {
	return Kind[string]{`"type":"string"`, func(raw json.RawMessage) (string, error) {
		if raw[0] == '{' || raw[0] == '[' || len(raw) > 8192 {
			return "", errors.New("must be a string of at most 8,192 bytes")
		}
		text, err := Text().Parse(raw)
		return strings.TrimSpace(text), err
	}}
}

// Identifier is [Name] for an optional id. A string such as "null" counts as absent.
func Identifier() Kind[string] {
	return Kind[string]{Name().Schema, func(raw json.RawMessage) (string, error) {
		if isQuotedNull(raw) {
			return "", errors.New("must not be null")
		}
		return Name().Parse(raw)
	}}
}

// OneOf reads one of the choices, in any letter case.
func OneOf(choices ...string) Kind[string] {
	schema := `"type":"string","enum":[` + strings.Join(lists.Map(choices, quoteJSON), ",") + "]"
	return newScalarKind(schema, "one of "+strings.Join(choices, ", "), func(text string) (string, bool) {
		i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		return choices[max(i, 0)], i >= 0
	})
}

// Bool reads true or false.
func Bool() Kind[bool] {
	return newScalarKind(`"type":"boolean"`, "true or false", func(text string) (bool, bool) {
		value, err := strconv.ParseBool(text)
		return value, err == nil
	})
}

// Int reads an integer from minimum to maximum.
func Int(minimum, maximum int) Kind[int] {
	return newScalarKind(`"type":"integer"`, fmt.Sprintf("an integer from %d to %d", minimum, maximum), func(text string) (int, bool) {
		value, err := strconv.ParseFloat(text, 64)
		return int(value), err == nil && value == math.Trunc(value) && value >= float64(minimum) && value <= float64(maximum)
	})
}

// Number reads a number from minimum to maximum.
func Number(minimum, maximum float64) Kind[float64] {
	return newScalarKind(`"type":"number"`, fmt.Sprintf("a number from %g to %g", minimum, maximum), func(text string) (float64, bool) {
		value, err := strconv.ParseFloat(text, 64)
		return value, err == nil && value >= minimum && value <= maximum
	})
}

// Optional reads into a pointer, which stays nil when the argument is absent.
func Optional[T any](kind Kind[T]) Kind[*T] {
	return Convert(kind, func(value T) (*T, error) { return &value, nil })
}

// List reads an array, or a single item as a list of one.
func List[T any](item Kind[T]) Kind[[]T] {
	return Kind[[]T]{`"type":"array","items":{` + item.Schema + "}", func(raw json.RawMessage) ([]T, error) {
		var items []json.RawMessage
		if json.Unmarshal(unquoteJSON(raw, '['), &items) != nil {
			items = []json.RawMessage{raw}
		}
		if len(items) > maxItems {
			return nil, fmt.Errorf("has %d items, which exceeds the limit of %d", len(items), maxItems)
		}
		var values []T
		for i, raw := range items {
			if isAbsent(raw) {
				continue
			}
			value, err := item.Parse(raw)
			if err != nil {
				return nil, fmt.Errorf("item %d %w", i+1, err)
			}
			values = append(values, value)
		}
		return values, nil
	}}
}

// Object reads an object whose fields declare adds to a set. If shorthandField is not
// empty, a plain string is read as an object with only that field, and the schema lists the string form.
// onUnknown receives the names of undeclared fields.
func Object[T any](shorthandField string, onUnknown func(names []string), declare func(*Set, *T)) Kind[T] {
	var declared Set
	declare(&declared, new(T))
	schema := declared.Schema()
	if shorthandField != "" { // some clients reject a schema with alternatives, and validate against the one that is listed
		schema = json.RawMessage("{" + Text().Schema + "}")
	}
	return Kind[T]{string(schema[1 : len(schema)-1]), func(raw json.RawMessage) (T, error) {
		var value T
		var fields Set
		declare(&fields, &value)
		if raw = unquoteJSON(raw, '{'); raw[0] == '"' && shorthandField != "" {
			raw = json.RawMessage("{" + quoteJSON(shorthandField) + ":" + string(raw) + "}")
		}
		if raw[0] != '{' {
			return value, errors.New("must be an object")
		}
		unknownNames, err := fields.Decode(raw)
		onUnknown(unknownNames)
		if err != nil {
			return value, fmt.Errorf("is invalid: %w", err)
		}
		return value, nil
	}}
}

func newScalarKind[T any](schema, expected string, parse func(text string) (T, bool)) Kind[T] {
	return Kind[T]{schema, func(raw json.RawMessage) (T, error) {
		text, err := Name().Parse(raw)
		value, ok := parse(text)
		if err != nil || !ok {
			return value, errors.New("must be " + expected)
		}
		return value, nil
	}}
}

// unquoteJSON returns the array or object, starting with opener, that the JSON string raw contains.
// Any other value is returned unchanged.
func unquoteJSON(raw json.RawMessage, opener byte) json.RawMessage {
	var text string
	if raw[0] != '"' || json.Unmarshal(raw, &text) != nil {
		return raw
	}
	if text = strings.TrimSpace(text); text != "" && text[0] == opener && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return raw
}

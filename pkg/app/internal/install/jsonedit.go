package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// standardizeJSON replaces comments and trailing commas with spaces, which preserves byte offsets.
func standardizeJSON(text []byte) ([]byte, error) {
	return hujson.Standardize(slices.Concat(text, []byte("\n"))) // the newline ends a final line comment
}

// validateJSON returns text as standard JSON. Its error gives the line number but no content, which may include keys.
func validateJSON(text []byte, allowComments bool) ([]byte, error) {
	if allowComments {
		standardJSON, err := standardizeJSON(text)
		if err != nil {
			var lineNumber int
			_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &lineNumber) // hujson has no error type
			return nil, fmt.Errorf("is not valid JSON at line %d; check for a missing comma or an unescaped backslash", lineNumber)
		}
		return standardJSON, nil
	}
	if syntaxErr, isInvalid := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); isInvalid {
		lineNumber := 1 + bytes.Count(text[:max(syntaxErr.Offset-1, 0)], []byte("\n"))
		return nil, fmt.Errorf("is not valid JSON at line %d (%w); check for a comment, a trailing comma or an unescaped backslash", lineNumber, syntaxErr)
	}
	return text, nil
}

// getMember returns the value at the path of keys in standard JSON, or nil.
func getMember(value json.RawMessage, keys ...string) json.RawMessage {
	for _, key := range keys {
		var members map[string]json.RawMessage
		if json.Unmarshal(value, &members) != nil {
			return nil
		}
		value = members[key]
	}
	return value
}

// setMember returns object with value at the path of keys. All other bytes are
// preserved, including member order, formatting and comments.
func setMember(object []byte, keys []string, value []byte, depth int) ([]byte, error) {
	standardJSON, err := standardizeJSON(object)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(standardJSON))
	if firstToken, _ := decoder.Token(); firstToken != json.Delim('{') {
		return nil, errors.New("is not a JSON object")
	}
	bodyStart := int(decoder.InputOffset())
	lastMemberEnd := bodyStart
	var oldStart, oldEnd int
	for decoder.More() {
		var member json.RawMessage
		key, err := decoder.Token()
		if err = errors.Join(err, decoder.Decode(&member)); err != nil {
			return nil, err
		}
		lastMemberEnd = int(decoder.InputOffset())
		if key == keys[0] { // as in the clients, the last duplicate key applies
			oldStart, oldEnd = lastMemberEnd-len(member), lastMemberEnd
		}
	}

	if len(keys) > 1 {
		nested := object[oldStart:oldEnd]
		if oldEnd == 0 || string(nested) == "null" {
			nested = []byte("{}")
		}
		if value, err = setMember(nested, keys[1:], value, depth+1); err != nil {
			return nil, fmt.Errorf("has %q, which %w", keys[0], err)
		}
	}
	if oldEnd > 0 {
		return slices.Concat(object[:oldStart], value, object[oldEnd:]), nil
	}
	indent := "\n" + strings.Repeat("  ", depth)
	member := fmt.Appendf(nil, "%s  %q: %s", indent, keys[0], value)
	if lastMemberEnd == bodyStart {
		return slices.Concat(object[:bodyStart], member, []byte(indent), bytes.TrimLeft(object[bodyStart:], " \t\n")), nil
	}
	return slices.Concat(object[:lastMemberEnd], []byte(","), member, object[lastMemberEnd:]), nil
}

// quoteJSON returns text as a JSON string.
func quoteJSON(text string) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSpace(encoded.String())
}

package openaicompat

import "bytes"

const contentKey = `"content":"`

// A chunkTemplate is the last decoded chunk that contained text. Most chunks of a stream
// differ from their predecessor only in that text, so they need no JSON decoding.
type chunkTemplate struct {
	prefix, suffix []byte // the data before and after the text
	decoded        chunk
}

// recordChunk makes data, which was decoded into decoded, the template if its text has no escape sequence.
func (t *chunkTemplate) recordChunk(data []byte, decoded *chunk) {
	text := decoded.Choices[0].Delta.Content.text
	_, value, _ := bytes.Cut(data, []byte(contentKey))
	if text == "" || len(value) <= len(text) || string(value[:len(text)]) != text || value[len(text)] != '"' || bytes.Count(data, []byte(`"content"`)) != 1 {
		return
	}
	t.prefix, t.suffix = append(t.prefix[:0], data[:len(data)-len(value)]...), append(t.suffix[:0], value[len(text):]...)
	t.decoded = *decoded
}

// matchChunk sets target if data is the template with another text that has no escape sequence.
func (t *chunkTemplate) matchChunk(data []byte, target *chunk) bool {
	text, hasPrefix := bytes.CutPrefix(data, t.prefix)
	text, hasSuffix := bytes.CutSuffix(text, t.suffix)
	if t.prefix == nil || !hasPrefix || !hasSuffix {
		return false
	}
	for _, character := range text {
		if character < ' ' || character == '"' || character == '\\' {
			return false
		}
	}
	*target = t.decoded
	target.Choices[0].Delta.Content.text = string(text)
	return true
}

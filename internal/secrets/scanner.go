package secrets

import (
	"cmp"
	"slices"
	"strings"
)

const (
	markerPrefix = "[REDACTED:"
	// maxValueLength is the number of bytes of a value that are classified. A longer value is still replaced completely.
	maxValueLength = 256
)

// The values of Hit.Kind that several detectors report.
const (
	kindToken      = "token"
	kindPassword   = "password"
	kindPrivateKey = "private-key"
	kindConfigured = "configured-key"
)

// A confidence is a detector's decision about a value.
type confidence int

const (
	notSecret confidence = iota
	uncertain            // redacted
	certain              // redacted, and reported as a finding
)

// A span is a secret, or one line of it. It never includes the closing quote of a string, so JSON stays valid.
type span struct {
	start, end     int
	kind           string
	confidence     confidence
	isContinuation bool // a later line of the previous span's secret
}

// rankKind orders spans with the same start, so that a specific kind precedes a generic one.
func (s span) rankKind() int {
	switch s.kind {
	case kindToken:
		return 2
	case kindPassword:
		return 1
	}
	return 0
}

// A source is a text and its origin. Its methods classify ranges of the text and do not record spans.
type source struct {
	scanOptions
	text string
}

// A scanner collects the spans of one pass over a source.
type scanner struct {
	source
	spans     []span
	windowEnd int // the end of the text that scanWindow has processed
}

// addSpan records text[start:end], unless level is notSecret.
func (s *scanner) addSpan(start, end int, kind string, level confidence) {
	if level == certain && (kind == kindToken || kind == kindPassword) && isUUID(s.text[start:end]) {
		level = uncertain // most UUIDs are identifiers, whatever their name
	}
	if level != notSecret {
		s.spans = append(s.spans, span{start: start, end: end, kind: kind, confidence: level})
	}
}

func (s *scanner) findKnownValues(values []string) {
	for _, value := range values {
		for index := 0; ; index += len(value) {
			offset := strings.Index(s.text[index:], value)
			if offset < 0 {
				break
			}
			index += offset
			if !isInMarker(s.text, index) {
				s.addSpan(index, index+len(value), kindConfigured, certain)
			}
		}
	}
}

// isInMarker reports whether index is inside a marker from an earlier pass.
func isInMarker(text string, index int) bool {
	from := max(0, index-len(markerPrefix)-len(kindConfigured))
	bracket := strings.LastIndexByte(text[from:index], '[')
	return bracket >= 0 && strings.HasPrefix(text[from+bracket:], markerPrefix) && !strings.Contains(text[from+bracket:index], "]")
}

// replaceSpans returns the text with markers, and appends to hits. Overlapping spans
// are merged: the first gives the kind, and the highest confidence applies.
func (s *scanner) replaceSpans(hits []Hit) (string, []Hit) {
	slices.SortStableFunc(s.spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.rankKind(), b.rankKind()))
	})
	var output strings.Builder
	output.Grow(len(s.text) + 32)
	copied, line := 0, 1
	for _, current := range s.spans {
		if current.start >= copied {
			before := s.text[copied:max(copied, findEscapeStart(s.text, current.start))]
			line += strings.Count(before, "\n")
			output.WriteString(before)
			output.WriteString(markerPrefix + current.kind + "]")
			if last := len(hits) - 1; current.isContinuation && last >= 0 && hits[last].Kind == current.kind {
				hits[last].More = line - hits[last].Line
			} else {
				hits = append(hits, Hit{Kind: current.kind, Line: line, Uncertain: true})
			}
			copied = current.start
		}
		if current.confidence == certain {
			hits[len(hits)-1].Uncertain = false
		}
		if current.end > copied {
			newlineCount := strings.Count(s.text[copied:current.end], "\n")
			output.WriteString(strings.Repeat("\n", newlineCount))
			copied, line = current.end, line+newlineCount
		}
	}
	output.WriteString(s.text[copied:])
	return output.String(), hits
}

// findEscapeStart returns the index of the backslash if index is inside an escape sequence, and otherwise index.
func findEscapeStart(text string, index int) int {
	from := max(0, index-len(`\u000`))
	offset := strings.LastIndexByte(text[from:index], '\\')
	if offset < 0 {
		return index
	}
	backslash := from + offset
	isEscaped := (backslash-len(strings.TrimRight(text[:backslash], `\`)))%2 == 1
	if isEscaped || backslash+measureEscape(text[backslash:]) <= index {
		return index
	}
	return backslash
}

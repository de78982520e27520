// Package wire contains the limits and the tolerant parsers that all protocols share.
package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lazyregexp"
)

// The limits of one response.
const (
	MaxResponseBytes = 16 << 20 // of one JSON document, one line, or the text of a stream
	MaxErrorBytes    = 64 << 10
	MaxToolCalls     = 1024
	MaxSearchHits    = 1024
)

// FlexibleString decodes a JSON string to its value, null to "", and any other value to its JSON text.
type FlexibleString string

// UnmarshalJSON implements [json.Unmarshaler].
func (s *FlexibleString) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(s)) != nil {
		*s = FlexibleString(data)
	}
	return nil
}

// An ErrorEnvelope contains the fields that mark a 2xx response as an error.
type ErrorEnvelope struct {
	Error   FlexibleString `json:"error"`
	Success *bool          `json:"success"`
}

// IsError reports whether the response is an error.
func (e *ErrorEnvelope) IsError() bool {
	return e.Error != "" && e.Error != "{}" && e.Error != "false" || e.Success != nil && !*e.Success
}

// UnwrapArray returns the first element if data is a non-empty JSON array, as Gemini's errors are, and otherwise data.
func UnwrapArray(data []byte) []byte {
	if !bytes.HasPrefix(data, []byte("[")) {
		return data
	}
	var elements []json.RawMessage
	if json.Unmarshal(data, &elements) == nil && len(elements) > 0 {
		return elements[0]
	}
	return data
}

// CompileLazily defers compilation to the first use, which keeps it out of the start-up time.
func CompileLazily(pattern string) func() *regexp.Regexp {
	return lazyregexp.New(pattern)
}

// FindNumber returns the first non-empty capture group of pattern in text as an integer, or 0.
func FindNumber(pattern *regexp.Regexp, text string) int {
	for index, group := range pattern.FindStringSubmatch(text) {
		if number, err := strconv.ParseInt(group, 10, 32); index > 0 && err == nil {
			return int(number)
		}
	}
	return 0
}

// ContainsAny reports whether text contains one of substrings.
func ContainsAny(text string, substrings ...string) bool {
	return slices.ContainsFunc(substrings, func(substring string) bool { return strings.Contains(text, substring) })
}

// ParseAmount parses a finite, non-negative number.
func ParseAmount(text FlexibleString) (float64, bool) {
	if text == "" {
		return 0, false
	}
	amount, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.IsNaN(amount) || math.IsInf(amount, 0) || amount < 0 {
		return 0, false
	}
	return amount, true
}

// ReplaceFields returns a copy of the JSON object with replacements applied. Both
// arguments have already been encoded successfully, so it cannot fail.
func ReplaceFields(object []byte, replacements map[string]any) []byte {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(object, &fields)
	for name, value := range replacements {
		fields[name], _ = json.Marshal(value)
	}
	data, _ := json.Marshal(fields)
	return data
}

// DescribeResponseLimits returns the error message for a response that exceeds MaxResponseBytes or MaxToolCalls.
func DescribeResponseLimits() string {
	return fmt.Sprintf("the response exceeds the limit of %d MiB or %d tool calls", MaxResponseBytes>>20, MaxToolCalls)
}

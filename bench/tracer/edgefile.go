package main

import (
	"fmt"
	"strconv"
	"strings"
)

// position is a line of a file whose path is relative to the project directory.
type position struct {
	file string
	line int
}

func (p position) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

// lineRange is an inclusive range of lines.
type lineRange struct{ first, last int }

func (r lineRange) containsLine(line int) bool { return r.first <= line && line <= r.last }

// header is the lines of one declaration of a function, up to the line of its name.
type header struct {
	lineRange
	calleeID string
}

// edge is a call of the function calleeID at site.
type edge struct {
	calleeID string
	site     position
}

// expectedCall is a call that the tracer must report on one line of its lineRange.
type expectedCall struct {
	lineRange
	edge
}

// fileKey selects the records of one file for one callee ID or function name.
type fileKey struct{ file, callee string }

// edgeFile holds the records that an oracle wrote. README.md defines the format.
type edgeFile struct {
	compiled, excluded   map[string][]lineRange // by file
	headers              map[string][]header    // by file
	names                map[string][]string    // by callee ID
	baseMethods          map[string][]string    // by the callee ID of the override
	calls                map[fileKey][]expectedCall
	optional, unresolved map[fileKey][]lineRange
}

// recordLayouts gives the number of text fields, then of integer fields, in each kind of record.
var recordLayouts = map[string]struct{ textCount, integerCount int }{
	"compiled": {1, 2}, "excluded": {1, 2}, "function": {3, 2}, "override": {2, 0},
	"call": {2, 3}, "optional": {2, 2}, "unresolved": {2, 2},
}

func parseEdgeFile(text string) (*edgeFile, error) {
	edges := &edgeFile{
		compiled: map[string][]lineRange{}, excluded: map[string][]lineRange{}, headers: map[string][]header{},
		names: map[string][]string{}, baseMethods: map[string][]string{}, calls: map[fileKey][]expectedCall{},
		optional: map[fileKey][]lineRange{}, unresolved: map[fileKey][]lineRange{},
	}
	for index, record := range strings.Split(text, "\n") {
		if record = strings.TrimSuffix(record, "\r"); record == "" {
			continue
		}
		if err := edges.addRecord(strings.Split(record, "\t")); err != nil {
			return nil, fmt.Errorf("edge file line %d: %w", index+1, err)
		}
	}
	return edges, nil
}

func (f *edgeFile) addRecord(fields []string) error {
	kind, fields := fields[0], fields[1:]
	layout, ok := recordLayouts[kind]
	if !ok {
		return fmt.Errorf("unknown record kind %q", kind)
	}
	if expected := layout.textCount + layout.integerCount; len(fields) != expected {
		return fmt.Errorf("%s record has %d fields, expected %d", kind, len(fields), expected)
	}
	integers := make([]int, layout.integerCount)
	for i := range integers {
		var err error
		if integers[i], err = strconv.Atoi(fields[layout.textCount+i]); err != nil {
			return fmt.Errorf("%s record has an invalid line number: %w", kind, err)
		}
	}
	if kind == "override" {
		f.baseMethods[fields[0]] = append(f.baseMethods[fields[0]], fields[1])
		return nil
	}
	lines := lineRange{integers[len(integers)-2], integers[len(integers)-1]}
	file, callee := fields[layout.textCount-1], fields[0]
	key := fileKey{file, callee}
	switch kind {
	case "compiled":
		f.compiled[file] = append(f.compiled[file], lines)
	case "excluded":
		f.excluded[file] = append(f.excluded[file], lines)
	case "function":
		f.headers[file] = append(f.headers[file], header{lines, callee})
		f.names[callee] = append(f.names[callee], fields[1])
	case "call":
		f.calls[key] = append(f.calls[key], expectedCall{lines, edge{callee, position{file, integers[0]}}})
	case "optional":
		f.optional[key] = append(f.optional[key], lines)
	case "unresolved":
		f.unresolved[key] = append(f.unresolved[key], lines)
	}
	return nil
}

// Package logfile reduces a log to its head, its tail and the lines around its errors.
package logfile

import (
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
)

const (
	headLineCount    = 40
	tailLineCount    = 80
	linesBeforeError = 5
	linesAfterError  = 20
	maxLineBytes     = 1000
	// lineOverheadBytes allows for a line's number and its share of the gap lines.
	lineOverheadBytes = 16
)

var (
	namePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(\.(log|out|err)|(^|[/_.-])(logs?|syslog|stdout|stderr)(\.txt)?)([.-]\d+)*( \(\d+\))?$`)
	})
	entryPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\d\d:\d\d:\d\d|\b(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|PASS|PASSED)\b|"level":|\blevel=`)
	})
	errorKeywords = []string{"error", "fail", "fatal", "panic", "exception", "traceback", "critical", "abort", "segfault", "killed", "timeout", "timed out", "错误", "异常", "失败"}
)

// IsLog reports whether name is that of a log, or whether most of the first lines of text have a time or a level.
func IsLog(name, text string) bool {
	const sampleBytes = 8 << 10
	lineCount, entryCount := 0, 0
	for line := range strings.Lines(text[:min(len(text), sampleBytes)]) {
		if lineCount++; entryPattern().MatchString(line) {
			entryCount++
		}
	}
	return namePattern().MatchString(name) || entryCount*2 > lineCount
}

// A reducer selects the lines of one log.
type reducer struct {
	lines []string
	// patterns has a hash of each line that ignores its numbers, so that repeats are equal.
	patterns       []uint64
	isSelected     []bool
	remainingBytes int
}

// Reduce returns the body of an excerpt of text, of about maxBytes at most.
func Reduce(text string, maxBytes int) string {
	r := reducer{lines: strings.Split(strings.TrimSuffix(text, "\n"), "\n")}
	r.patterns, r.isSelected = make([]uint64, len(r.lines)), make([]bool, len(r.lines))
	var errorIndexes []int // the first occurrence of each error
	errorCounts, seed := map[uint64]int{}, maphash.MakeSeed()
	for i, line := range r.lines {
		r.patterns[i] = hashPattern(seed, line)
		if lowerLine := strings.ToLower(line); slices.ContainsFunc(errorKeywords, func(keyword string) bool { return strings.Contains(lowerLine, keyword) }) {
			if errorCounts[r.patterns[i]]++; errorCounts[r.patterns[i]] == 1 {
				errorIndexes = append(errorIndexes, i)
			}
		}
	}
	r.remainingBytes = maxBytes / 8
	r.selectLines(0, +1, headLineCount)
	r.remainingBytes += maxBytes / 4
	r.selectLines(len(r.lines)-1, -1, tailLineCount)
	r.remainingBytes += maxBytes * 5 / 8
	// The first errors are the likely causes, and the last ones the symptoms, so both ends alternate.
	for i := range errorIndexes {
		index := errorIndexes[i/2]
		if i%2 == 1 {
			index = errorIndexes[len(errorIndexes)-1-i/2]
		}
		r.selectLines(index, +1, 1+linesAfterError)
		r.selectLines(index-1, -1, linesBeforeError)
	}
	return r.formatSelection(errorCounts)
}

// hashPattern ignores each word that contains a digit, such as a time, a counter or an id.
func hashPattern(seed maphash.Seed, line string) uint64 {
	var hash maphash.Hash
	hash.SetSeed(seed)
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return r < '0' || r > '9' && r < 'A' }) {
		if !strings.ContainsAny(word, "0123456789") {
			hash.WriteString(word)
		}
	}
	return hash.Sum64()
}

// selectLines selects count lines from index in the direction step, except those within a run of repeats.
func (r *reducer) selectLines(index, step, count int) {
	for ; count > 0 && index >= 0 && index < len(r.lines); index, count = index+step, count-1 {
		if r.isSelected[index] || r.repeatsPrevious(index) && r.repeatsPrevious(index+1) {
			continue
		}
		size := min(len(r.lines[index]), maxLineBytes) + lineOverheadBytes
		if size > r.remainingBytes {
			return
		}
		r.isSelected[index], r.remainingBytes = true, r.remainingBytes-size
	}
}

func (r *reducer) repeatsPrevious(index int) bool {
	return index > 0 && index < len(r.lines) && r.patterns[index] == r.patterns[index-1]
}

func (r *reducer) formatSelection(errorCounts map[uint64]int) string {
	var body []byte
	for i := 0; i < len(r.lines); i++ {
		if r.isSelected[i] {
			body = block.AppendLine(body, i+1, '|', truncateLine(r.lines[i]))
			if count := errorCounts[r.patterns[i]]; count > 1 {
				body = fmt.Appendf(body, "... (the log has %d lines like this one)\n", count)
				delete(errorCounts, r.patterns[i])
			}
			continue
		}
		start, isRun := i, r.repeatsPrevious(i)
		for ; i+1 < len(r.lines) && !r.isSelected[i+1]; i++ {
			isRun = isRun && r.repeatsPrevious(i+1)
		}
		if isRun {
			body = fmt.Appendf(body, "... (%s)\n", textfmt.FormatCount(i+1-start, "similar line"))
		} else {
			body = append(body, block.Gap...)
		}
	}
	return string(body)
}

func truncateLine(line string) string {
	if len(line) <= maxLineBytes {
		return line
	}
	return strings.ToValidUTF8(line[:maxLineBytes], "") + "…"
}

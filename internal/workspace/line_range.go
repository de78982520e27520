package workspace

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A LineRange is the lines from Start to End of a file. Line numbers start at 1, and End is included.
type LineRange struct{ Start, End int }

// ContainsLine reports whether any of ranges contains the line with that number.
func ContainsLine(ranges []LineRange, number int) bool {
	return slices.ContainsFunc(ranges, func(r LineRange) bool { return r.Start <= number && number <= r.End })
}

// FormatLineRanges returns ranges in the syntax of a path argument, such as 1-20,35.
func FormatLineRanges(ranges []LineRange) string {
	texts := make([]string, len(ranges))
	for i, r := range ranges {
		if texts[i] = strconv.Itoa(r.Start); r.End > r.Start {
			texts[i] += "-" + strconv.Itoa(r.End)
		}
	}
	return strings.Join(texts, ",")
}

// cutLineRanges splits a path such as a.go:100-200,250 at its last colon. If what
// follows is not a list of ranges, it returns path unchanged and an empty suffix.
func cutLineRanges(path string) (filePath, suffix string) {
	index := strings.LastIndexByte(path, ':')
	if suffix = path[index+1:]; index < 1 || suffix == "" || strings.Trim(suffix, "0123456789-,") != "" {
		return path, ""
	}
	return path[:index], suffix
}

func parseLineRanges(text string) (ranges []LineRange, err error) {
	for item := range strings.SplitSeq(text, ",") {
		startText, endText, hasEnd := strings.Cut(item, "-")
		if !hasEnd {
			endText = startText
		}
		start, startErr := strconv.Atoi(startText)
		end, endErr := strconv.Atoi(endText)
		if cmp.Or(startErr, endErr) != nil || start < 1 || end < start {
			return nil, fmt.Errorf("invalid line range %.40q; write START-END with 1 <= START <= END, as in a.go:100-200", item)
		}
		ranges = append(ranges, LineRange{start, end})
	}
	return ranges, nil
}

// checkLineRanges rejects a range that contains no line of text.
func checkLineRanges(ranges []LineRange, text string) error {
	for _, r := range ranges {
		if lineCount := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; r.Start > lineCount {
			return fmt.Errorf("the line range starts at %d, and the file ends at line %d; specify a range within the file", r.Start, lineCount)
		}
	}
	return nil
}

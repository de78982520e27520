package gitdiff

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/internal/lazyregexp"
)

var (
	// The groups are the @ signs, the last old line count, and the new start line and line count.
	hunkHeaderPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(@@+)(?: -\d+(?:,(\d{1,9}))?)+ \+(\d{1,9})(?:,(\d{1,9}))? @@`)
	})
	colorPattern = lazyregexp.New("\x1b\\[[0-9;]*m")
)

const nullPath = "/dev/null"

// A filePatch is the unredacted diff of one file.
type filePatch struct {
	oldPath, path string
	status, note  string
	lines         []Line
	isBinary      bool
	isTruncated   bool
}

// A patchParser reads unified diffs, including git's extended headers and combined diffs.
type patchParser struct {
	remaining string
	files     []filePatch
	otherText strings.Builder
}

func newPatchParser(text string) *patchParser {
	// A header that starts with an escape sequence means that git colored the output.
	if strings.Contains(text, "\x1b[") && (strings.Contains(text, "m@@ -") || strings.Contains(text, "mdiff --")) {
		text = colorPattern().ReplaceAllString(text, "")
	}
	return &patchParser{remaining: text}
}

func cutLine(text string) (line, remainder string) {
	line, remainder, _ = strings.Cut(text, "\n")
	return strings.TrimSuffix(line, "\r"), remainder
}

func (p *patchParser) peekLine() string {
	line, _ := cutLine(p.remaining)
	return line
}

func (p *patchParser) readLine() (line string) {
	line, p.remaining = cutLine(p.remaining)
	return line
}

// isAtPathHeader reports whether the next lines are "--- ", "+++ " and a hunk header.
func (p *patchParser) isAtPathHeader() bool {
	if !strings.HasPrefix(p.remaining, "--- ") {
		return false
	}
	_, remainder := cutLine(p.remaining)
	second, remainder := cutLine(remainder)
	return strings.HasPrefix(second, "+++ ") && strings.HasPrefix(remainder, "@@")
}

func (p *patchParser) isAtGitHeader() bool {
	return strings.HasPrefix(p.remaining, "diff --git ") || strings.HasPrefix(p.remaining, "diff --cc ") || strings.HasPrefix(p.remaining, "diff --combined ")
}

func (p *patchParser) parseAll() {
	for p.remaining != "" {
		line := p.peekLine()
		switch {
		case p.isAtGitHeader() || p.isAtPathHeader():
			p.files = append(p.files, p.parseFile())
		case len(p.files) > 0 && hunkHeaderPattern().MatchString(line): // other text interrupted the file's hunks
			p.parseHunks(&p.files[len(p.files)-1])
		default:
			p.otherText.WriteString(p.readLine() + "\n")
		}
	}
}

func (p *patchParser) parseFile() filePatch {
	file := filePatch{status: statusModified}
	if p.isAtGitHeader() {
		file.oldPath, file.path = parseGitHeader(p.readLine())
		for p.remaining != "" && file.applyExtendedHeader(p.peekLine()) {
			p.readLine()
		}
	}
	if p.isAtPathHeader() {
		file.applyPathHeader(parseHeaderPath(p.readLine()[4:]), parseHeaderPath(p.readLine()[4:]))
	}
	if strings.HasPrefix(p.remaining, "GIT binary patch") {
		file.isBinary = true
		for p.remaining != "" && !p.isAtGitHeader() && !strings.HasPrefix(p.remaining, "From ") && !strings.HasPrefix(p.remaining, "commit ") {
			p.readLine()
		}
	}
	p.parseHunks(&file)
	if len(file.lines) == 0 && file.status == statusModified && !file.isBinary {
		if file.isTruncated = file.note == ""; !file.isTruncated {
			file.status = statusModeChanged
		}
	}
	return file
}

// parseGitHeader returns the paths of a "diff --git" line. They are ambiguous if
// they differ, but then other headers replace them.
func parseGitHeader(line string) (oldPath, path string) {
	option, operands, _ := strings.Cut(strings.TrimPrefix(line, "diff "), " ")
	if option != "--git" {
		return unquotePath(operands), unquotePath(operands)
	}
	middle := len(operands) / 2
	return removePrefixes(unquotePath(operands[:middle]), unquotePath(strings.TrimPrefix(operands[middle:], " ")))
}

// parseHeaderPath removes the tab and timestamp that can follow the path of a "---" or "+++" line.
func parseHeaderPath(operand string) string {
	path, _, _ := strings.Cut(operand, "\t")
	return unquotePath(path)
}

func unquotePath(path string) string {
	if unquoted, err := strconv.Unquote(path); err == nil && path[0] == '"' {
		return unquoted
	}
	return path
}

// removePrefixes removes git's one-character directory prefixes, such as a/ and b/.
func removePrefixes(oldPath, path string) (string, string) {
	hasPrefix := func(path string) bool {
		return len(path) > 2 && path[1] == '/' && strings.Contains("abciwo12", path[:1])
	}
	switch {
	case hasPrefix(oldPath) && hasPrefix(path) && oldPath[0] != path[0]:
		return oldPath[2:], path[2:]
	case oldPath == nullPath && hasPrefix(path):
		return oldPath, path[2:]
	case path == nullPath && hasPrefix(oldPath):
		return oldPath[2:], path
	}
	return oldPath, path
}

// applyExtendedHeader reports whether line is one of git's extended header lines.
func (f *filePatch) applyExtendedHeader(line string) bool {
	key, value, _ := strings.Cut(line, " ")
	qualifier, operand, _ := strings.Cut(value, " ")
	switch key + " " + qualifier {
	case "new file":
		f.status = statusAdded
	case "deleted file":
		f.status = statusDeleted
	case "old mode":
		f.note = "mode " + formatMode(operand)
	case "new mode":
		f.note += " to " + formatMode(operand)
	case "rename from", "copy from":
		f.status, f.oldPath = statusRenamed, unquotePath(operand)
		if key == "copy" {
			f.status, f.note = statusAdded, "a copy of another file; only the differences from it are shown"
		}
	case "rename to", "copy to":
		f.path = unquotePath(operand)
	case "Binary files":
		f.isBinary = true
	default:
		return key == "index" || key == "mode" || qualifier == "index"
	}
	return true
}

func formatMode(text string) string {
	mode, _ := strconv.ParseUint(text, 8, 32) // 0 if the header is malformed
	return strconv.FormatUint(mode, 8)
}

func (f *filePatch) applyPathHeader(oldPath, path string) {
	oldPath, path = removePrefixes(oldPath, path)
	switch {
	case f.path != "" && f.status != statusModified: // git's headers have determined the paths
	case path == nullPath:
		f.status, f.oldPath, f.path = statusDeleted, oldPath, oldPath
	case oldPath == nullPath:
		f.status, f.oldPath, f.path = statusAdded, path, path
	default:
		f.oldPath, f.path = oldPath, path
	}
}

func parseLineCount(text string) int {
	if count, err := strconv.Atoi(text); err == nil {
		return count
	}
	return 1 // a hunk header omits a count of 1
}

func (p *patchParser) parseHunks(file *filePatch) {
	for strings.HasPrefix(p.remaining, "@@") {
		header := hunkHeaderPattern().FindStringSubmatch(p.readLine())
		if header == nil { // an edited patch can omit the ranges
			header = []string{"", "@@", "0", "0", "0"}
		}
		h := hunk{columnCount: len(header[1]) - 1, oldCount: parseLineCount(header[2]), number: parseLineCount(header[3]), newCount: parseLineCount(header[4])}
		if h.newCount == 0 {
			h.number++ // an empty range is identified by the line before it
		}
		for p.remaining != "" && p.isAtHunkLine(h) {
			h.appendLine(file, p.readLine())
		}
		// Removing trailing white space from a patch also removes its last blank context lines.
		const maxTrimmedLineCount = 3
		if max(h.oldCount, h.newCount) > 0 && (h.oldCount != h.newCount || h.newCount > maxTrimmedLineCount) {
			file.isTruncated = true
		}
	}
}

// A hunk is the state of the hunk that is being parsed.
type hunk struct {
	columnCount        int // the number of prefix columns, which is the number of parents
	oldCount, newCount int // the lines that the header declares and that have not been read
	number             int // of the next line in the new version
}

// isAtHunkLine also accepts lines beyond the declared counts, so that no line of an edited patch is unattributed.
func (p *patchParser) isAtHunkLine(h hunk) bool {
	line, hasDeclaredLines := p.peekLine(), h.oldCount > 0 || h.newCount > 0
	switch {
	case line == "":
		return hasDeclaredLines
	case !hasDeclaredLines && (line == "-- " || line == "--" || p.isAtPathHeader()): // "-- " starts an email signature
		return false
	}
	return strings.Contains(` +-\`, line[:1])
}

func (h *hunk) appendLine(file *filePatch, text string) {
	if strings.HasPrefix(text, `\`) { // "\ No newline at end of file"
		return
	}
	columns := text[:min(h.columnCount, len(text))]
	line := Line{Op: ' ', Number: max(h.number, 1), Text: text[len(columns):]}
	if strings.Contains(columns, "-") {
		line.Op = '-'
	} else if strings.Contains(columns, "+") {
		line.Op = '+'
	}
	// oldCount refers to the last parent.
	if strings.HasSuffix(columns, "-") || line.Op != '-' && !strings.HasSuffix(columns, "+") {
		h.oldCount--
	}
	if line.Op != '-' {
		h.newCount--
		h.number++
	}
	file.lines = append(file.lines, line)
}

package ranking

import (
	"slices"
	"strings"
)

const (
	minChunkLines = 6
	maxChunkLines = 40
	maxChunkBytes = 4000
	// maxSplitDepth bounds the passes over a file. Deeper blocks are split by size.
	maxSplitDepth  = 5
	maxHeaderCount = 2
	maxHeaderBytes = 300
)

// A sourceLine describes one line of a file.
type sourceLine struct {
	offset int
	indent int32
	// parent is the index of the statement that contains the line, or -1.
	parent int32
	kind   lineKind
}

type lineKind uint8

const (
	blankLine     lineKind = iota
	statementLine          // can start a definition
	commentLine            // a comment, decorator or preprocessor directive
	bracketLine            // starts with a bracket, or ends a block
)

// A sourceFile divides a text at its definitions by indentation and blank lines. That needs
// no parser, so it is fast and works in any language, and in prose.
type sourceFile struct {
	text  string
	lines []sourceLine // followed by one element for the end of text
}

func newSourceFile(text string) sourceFile {
	lines := make([]sourceLine, 0, strings.Count(text, "\n")+2)
	offset, parent := 0, int32(-1)
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " \t")
		current := sourceLine{offset: offset, indent: int32(len(line) - len(content)), kind: classifyLine(strings.TrimSpace(content))}
		current.parent = parent
		for current.parent >= 0 && lines[current.parent].indent >= current.indent {
			current.parent = lines[current.parent].parent
		}
		if current.kind == statementLine {
			parent = int32(len(lines))
		}
		lines, offset = append(lines, current), offset+len(line)
	}
	return sourceFile{text, append(lines, sourceLine{offset: offset})}
}

func classifyLine(content string) lineKind {
	switch {
	case content == "":
		return blankLine
	case strings.IndexByte("/*#@", content[0]) >= 0:
		return commentLine
	case strings.IndexByte("{})]", content[0]) >= 0 || content == "end" || content[len(content)-1] == ':' && !strings.Contains(content, " "):
		return bracketLine
	}
	return statementLine
}

func (f sourceFile) countLines() int { return len(f.lines) - 1 }

// getText returns the lines from index start up to, but not including, index end.
func (f sourceFile) getText(start, end int) string {
	return f.text[f.lines[start].offset:f.lines[end].offset]
}

func (f sourceFile) fitsInChunk(start, end int) bool {
	return end-start <= maxChunkLines && len(f.getText(start, end)) <= maxChunkBytes
}

// splitLines calls emit for consecutive chunks that cover the lines from start to end.
// It splits at the least indented boundaries, and then splits each piece that is too large.
func (f sourceFile) splitLines(start, end, depth int, emit func(start, end int)) {
	if depth > 0 && f.fitsInChunk(start, end) {
		emit(start, end)
		return
	}
	boundaries := f.findBoundaries(start, end)
	if len(boundaries) == 0 || depth == maxSplitDepth {
		f.splitBySize(start, end, emit)
		return
	}
	boundaries = append(boundaries, end)
	for i, boundary := range boundaries {
		if boundary == end || boundary-start >= minChunkLines || !f.fitsInChunk(start, boundaries[i+1]) {
			f.splitLines(start, boundary, depth+1, emit)
			start = boundary
		}
	}
}

// findBoundaries returns the least indented lines between start and end that follow a blank line or the end of a block.
func (f sourceFile) findBoundaries(start, end int) (boundaries []int) {
	for i := start + 1; i < end; i++ {
		line, previous := f.lines[i], f.lines[i-1]
		followsBlock := previous.kind == bracketLine && previous.indent == line.indent
		if line.kind == blankLine || line.kind == bracketLine || previous.kind != blankLine && !followsBlock {
			continue
		}
		if len(boundaries) > 0 && line.indent < f.lines[boundaries[0]].indent {
			boundaries = boundaries[:0]
		}
		if len(boundaries) == 0 || line.indent == f.lines[boundaries[0]].indent {
			boundaries = append(boundaries, i)
		}
	}
	return boundaries
}

func (f sourceFile) splitBySize(start, end int, emit func(start, end int)) {
	for i := start + 1; i <= end; i++ {
		if i == end || !f.fitsInChunk(start, i+1) {
			emit(start, i)
			start = i
		}
	}
}

// listHeaders returns the outermost statements that contain the line at index, such as its class and its method.
func (f sourceFile) listHeaders(index int) (headers []int) {
	for parent := int(f.lines[index].parent); parent >= 0; parent = int(f.lines[parent].parent) {
		if len(f.getText(parent, parent+1)) <= maxHeaderBytes {
			headers = append(headers, parent)
		}
	}
	slices.Reverse(headers)
	return headers[:min(len(headers), maxHeaderCount)]
}

// getSignature returns the headers of a chunk and its first statement, which contain the names of its definitions.
func (f sourceFile) getSignature(start, end int, headers []int) string {
	var signature strings.Builder
	for _, header := range headers {
		signature.WriteString(f.getText(header, header+1))
	}
	for i := start; i < end; i++ {
		if f.lines[i].kind == statementLine {
			signature.WriteString(f.getText(i, i+1))
			break
		}
	}
	return signature.String()
}

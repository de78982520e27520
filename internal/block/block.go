// Package block encodes file text as delimited data in a message, and parses it
// back. The messages are therefore the only record of what a model has received.
package block

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// Kind identifies the format of a block's body.
type Kind string

// Every kind except Plain and Text starts each line with its number and a marker: '|', or in
// a diff '+' or '-'. A removed line has the number of the line that follows it.
const (
	Plain    Kind = "file"    // a complete file, unmodified
	Numbered Kind = "source"  // a complete file, with line numbers
	Excerpt  Kind = "excerpt" // some lines of a file
	Outline  Kind = "outline" // the first line of each of a file's definitions
	Diff     Kind = "diff"
	DiffPart Kind = "diff-part"
	Text     Kind = "text" // data that is not from a file, such as commit messages; its Path is a title
)

// Gap is the line that replaces omitted lines.
const Gap = "...\n"

// MinSplitBytes is the minimum size for [Block.Split]: one wrapped line and its number.
const MinSplitBytes = wrapWidth + 24

const (
	wrapWidth        = 256
	idLength         = 12
	openingTagPrefix = "<data-"
)

// A Block is text from one file.
type Block struct {
	Kind Kind
	Path string
	// ID is a hash of the text. The closing tag includes it, so the text cannot contain that tag.
	ID   string
	Note string // metadata for the model, such as "renamed from a.go"
	Body string
}

// New returns a block whose body is text.
func New(kind Kind, path, text string) Block {
	sum := sha256.Sum256(unsafe.Slice(unsafe.StringData(text), len(text))) // the bytes are only read, so no copy is needed
	return Block{Kind: kind, Path: path, ID: hex.EncodeToString(sum[:idLength/2]), Body: text}
}

// IsCompleteFile reports whether b contains a complete file.
func (b Block) IsCompleteFile() bool { return b.Kind == Plain || b.Kind == Numbered }

// WithNumbers returns b with its lines numbered, and the same ID.
func (b Block) WithNumbers() Block {
	if b.Kind != Plain {
		return b
	}
	var body strings.Builder
	var numbered []byte
	body.Grow(len(b.Body) + 6*(strings.Count(b.Body, "\n")+1))
	for line := range b.Lines {
		numbered = AppendLine(numbered[:0], line.Number, line.Mark, line.Text)
		body.Write(numbered)
	}
	b.Kind, b.Body = Numbered, body.String()
	return b
}

// ExtractSource returns b's lines without their numbers.
func (b Block) ExtractSource() []byte {
	text := make([]byte, 0, len(b.Body))
	for line := range b.Lines {
		text = append(append(text, line.Text...), '\n')
	}
	return text
}

// AppendLine adds one numbered line to a body.
func AppendLine(body []byte, number int, mark byte, text string) []byte {
	body = append(strconv.AppendInt(body, int64(number), 10), mark)
	return append(append(body, text...), '\n')
}

// A Line is one line of a block. The Mark of a [Gap], and of each line of a [Text] block, is zero.
type Line struct {
	Number int
	Mark   byte
	Text   string
}

// Lines yields b's lines.
func (b Block) Lines(yield func(Line) bool) {
	number := 0
	for text := range strings.Lines(b.Body) {
		line := Line{Mark: '|', Text: strings.TrimSuffix(text, "\n")}
		if b.Kind == Plain {
			number++
		} else if rest := strings.TrimLeft(line.Text, "0123456789"); b.Kind != Text && rest != line.Text && rest != "" {
			number, _ = strconv.Atoi(line.Text[:len(line.Text)-len(rest)])
			line.Mark, line.Text = rest[0], rest[1:]
		} else {
			line.Mark = 0
		}
		line.Number = number
		if !yield(line) {
			return
		}
	}
}

// Select returns an excerpt with the lines for whose numbers keep returns true.
func (b Block) Select(keep func(number int) bool) Block {
	var body []byte
	hasGap := false
	for line := range b.Lines {
		if line.Mark == 0 || !keep(line.Number) {
			hasGap = true
			continue
		}
		if hasGap && len(body) > 0 {
			body = append(body, Gap...)
		}
		body = AppendLine(body, line.Number, line.Mark, line.Text)
		hasGap = false
	}
	return b.withPartialBody(string(body))
}

// Split splits b's numbered form at a line boundary, after at most
// max(size, [MinSplitBytes]) bytes. If the first line exceeds that, long lines are
// wrapped into segments with the same number. The body of rest is empty if b fits.
func (b Block) Split(size int) (head, rest Block) {
	b, size = b.WithNumbers(), max(size, MinSplitBytes)
	if len(b.Body) <= size {
		return b, b.withPartialBody("")
	}
	if !strings.Contains(b.Body[:size], "\n") {
		b.Body = b.wrapLongLines()
	}
	end := strings.LastIndexByte(b.Body[:size], '\n') + 1
	return b.withPartialBody(b.Body[:end]), b.withPartialBody(b.Body[end:])
}

func (b Block) wrapLongLines() string {
	body := make([]byte, 0, len(b.Body)+len(b.Body)/16)
	for line := range b.Lines {
		if line.Mark == 0 {
			body = append(body, Gap...)
			continue
		}
		for len(line.Text) > wrapWidth {
			end := wrapWidth
			for end > wrapWidth-utf8.UTFMax && !utf8.RuneStart(line.Text[end]) {
				end--
			}
			body = AppendLine(body, line.Number, line.Mark, line.Text[:end])
			line.Text = line.Text[end:]
		}
		body = AppendLine(body, line.Number, line.Mark, line.Text)
	}
	return string(body)
}

func (b Block) withPartialBody(body string) Block {
	if b.IsCompleteFile() {
		b.Kind = Excerpt
	} else if b.Kind == Diff {
		b.Kind = DiffPart
	}
	b.Body = body
	return b
}

// FormatTags returns the opening and closing tags that enclose the body.
func (b Block) FormatTags() (openingTag, closingTag string) {
	openingTag = openingTagPrefix + b.ID + " " + string(b.Kind) + "=" + strconv.Quote(b.Path)
	if b.Note != "" {
		openingTag += " note=" + strconv.Quote(b.Note)
	}
	return openingTag + ">\n", formatClosingTag(b.ID)
}

func formatClosingTag(id string) string { return "</data-" + id + ">\n" }

// Join returns the encoded blocks, followed by suffix.
func Join(blocks []Block, suffix string) string {
	parts := make([]string, 0, 3*len(blocks)+1)
	for _, b := range blocks {
		openingTag, closingTag := b.FormatTags()
		parts = append(parts, openingTag, b.Body, closingTag)
	}
	return strings.Join(append(parts, suffix), "")
}

// Parse is the inverse of [Join], except that the blocks have no notes.
func Parse(text string) (blocks []Block, suffix string) {
	for {
		header, rest, _ := strings.Cut(text, "\n")
		header, isBlock := strings.CutPrefix(header, openingTagPrefix)
		id, attributes, _ := strings.Cut(header, " ")
		kind, value, _ := strings.Cut(attributes, "=")
		quoted, err := strconv.QuotedPrefix(value)
		if !isBlock || err != nil {
			return blocks, text
		}
		body, rest, isClosed := strings.Cut(rest, formatClosingTag(id))
		if !isClosed {
			return blocks, text
		}
		path, _ := strconv.Unquote(quoted) // QuotedPrefix has validated it
		blocks = append(blocks, Block{Kind: Kind(kind), Path: path, ID: id, Body: body})
		text = rest
	}
}

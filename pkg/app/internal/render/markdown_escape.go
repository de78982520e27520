package render

import (
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lazyregexp"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
)

// GitHub and GitLab detect mentions, references and emoji in the text of the rendered HTML,
// where backslash escapes no longer exist. Only code is exempt, so every word that is not
// known to be plain text becomes a code span.
var (
	// A word can contain code spans, and they can contain spaces.
	wordPattern = lazyregexp.New("(?:`[^`]+`|\\S)+")
	// punctuationPattern separates a word from the punctuation around it that has no meaning in Markdown.
	punctuationPattern = lazyregexp.New(`^([("']*)(.*?)([.,;:!?)"']*)$`)
	plainWordPattern   = lazyregexp.New(`^(?:|e\.g|i\.e|\d+\.\d+|(?:[[:alnum:]]|[^[:ascii:]])(?:[[:alnum:]',/-]|[^[:ascii:]])*)$`)
	// referencePattern matches commit ids, and issue keys such as GH-1.
	referencePattern  = lazyregexp.New(`[[:xdigit:]]{7}|[[:alpha:]]-\d`)
	codeSpanPattern   = lazyregexp.New("^`[^`]+`$")
	listMarkerPattern = lazyregexp.New(`^(\d+)([.)])`)
	fencePattern      = lazyregexp.New("^```+[[:alnum:]+#-]*$")
	backticksPattern  = lazyregexp.New("`+")
)

// escapeMarkdownLine returns text as inline Markdown on one line.
func escapeMarkdownLine(text string) string {
	line := terminal.EscapeLine(strings.Join(strings.Fields(text), " "))
	return listMarkerPattern().ReplaceAllString(wordPattern().ReplaceAllStringFunc(line, escapeMarkdownWord), `$1\$2`)
}

func escapeMarkdownWord(word string) string {
	parts := punctuationPattern().FindStringSubmatch(word)
	prefix, core, suffix := parts[1], parts[2], parts[3]
	switch {
	case core == "" && strings.Contains(suffix, ":"): // it could be the delimiter of a table, or an emoticon
		return formatCodeSpan(word)
	case codeSpanPattern().MatchString(core), plainWordPattern().MatchString(core) && !referencePattern().MatchString(core):
		return word
	}
	// The parentheses of a call belong to its code span.
	if strings.Count(core, "(") > strings.Count(core, ")") {
		end := strings.LastIndexByte(suffix, ')') + 1
		core, suffix = core+suffix[:end], suffix[end:]
	}
	return prefix + formatCodeSpan(core) + suffix
}

// escapeMarkdown returns text as Markdown blocks that contain only plain text and code.
// It keeps the fenced code blocks of text, without their info strings.
func escapeMarkdown(text string) string {
	var blocks, lines []string
	var isInCodeBlock bool
	endBlock := func() {
		if len(lines) > 0 && isInCodeBlock {
			blocks = append(blocks, formatCodeBlock("", strings.Join(lines, "\n")))
		} else if len(lines) > 0 {
			blocks = append(blocks, strings.Join(lines, "  \n"))
		}
		lines = nil
	}
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\r\n", "\n"), "\n") {
		trimmed := strings.TrimSpace(line)
		switch {
		case fencePattern().MatchString(trimmed):
			endBlock()
			isInCodeBlock = !isInCodeBlock
		case isInCodeBlock:
			lines = append(lines, line)
		case trimmed == "":
			endBlock()
		default:
			lines = append(lines, escapeMarkdownLine(line))
		}
	}
	endBlock()
	return strings.Join(blocks, "\n\n")
}

// buildFence returns at least minLength backticks, and more than any sequence of them in text.
func buildFence(text string, minLength int) string {
	for _, backticks := range backticksPattern().FindAllString(text, -1) {
		minLength = max(minLength, len(backticks)+1)
	}
	return strings.Repeat("`", minLength)
}

func formatCodeSpan(text string) string {
	if text == "" {
		return ""
	}
	fence := buildFence(text, 1)
	if text = terminal.EscapeLine(text); len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

func formatCodeBlock(language, text string) string {
	if text == "" {
		return ""
	}
	fence := buildFence(text, 3)
	return fence + language + "\n" + terminal.EscapeText(strings.TrimRight(text, "\n")) + "\n" + fence
}

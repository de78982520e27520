package source

import (
	"bytes"
	"fmt"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// dataExtensions lists the extensions of prose, data and media files.
const dataExtensions = `.md .markdown .rst .adoc .txt .text .log .out .golden .diff .patch .json .jsonl .ipynb .yaml .yml .toml .ini .cfg
	.xml .csv .tsv .lock .sum .mod .work .map .css .svg .png .jpg .jpeg .gif .webp .ico .pdf .woff .woff2 .ttf .mp3 .mp4 .po .pot .mo
	.zip .gz .bz2 .xz .zst .tar .jar .class .pyc .o .a .so .dll .exe .syso .wasm .bin .dat .db .pem .1 .3 .5 .7 .8`

func mayBeCode(location string) bool {
	name := path.Base(location)
	if extension := path.Ext(name); extension != "" {
		return extension != name && !ContainsWord(dataExtensions, strings.ToLower(extension))
	}
	return name != strings.ToUpper(name) // README, LICENSE
}

// getDefinitionPatterns returns patterns for the first line of a definition. Their first group is the name.
var getDefinitionPatterns = sync.OnceValue(func() []*regexp.Regexp {
	const name = `([\pL_][\pL\d_]*)`
	return []*regexp.Regexp{
		regexp.MustCompile(`^(?:[\w()@]+ +){0,4}?(?i:def|defp|defn|defun|function\*?|func|fun|fn|sub|proc|procedure|subroutine|class|struct|interface|trait) +(?:\([^)]*\) *|<[^>]*> *)?(?:\w+[.:])*` + name),
		regexp.MustCompile(`^(?:\w+ +){0,2}` + name + ` *(?:=|<-|:) *(?:async *)?(?:function\b|lambda\b|(?:\([^)]*\)[^=]*|\w+ *)=>)`),
		regexp.MustCompile(`^(?:[\w:<>\[\],*&?]+ +){0,6}[*&]*(?:\w+::)*` + name + ` *\([^;"']*\)[^;=()]*\{`),
		regexp.MustCompile(`^(?:[\w:<>\[\],*&?]+ +){1,6}[*&]*(?:\w+::)*` + name + `\([^;"'.]*$`),
	}
})

const statementKeywords = `if elif elsif else for foreach while until switch match case when catch with using lock return
	throw raise new await yield assert not in go defer do try func function print echo puts`

// FindDefinedName returns the offsets of the name that a trimmed line appears to define, or zeros.
func FindDefinedName(line []byte) (start, end int) {
	line = line[:min(len(line), 300)]
	isStatementKeyword := func(word string) bool { return ContainsWord(statementKeywords, word) }
	for index, pattern := range getDefinitionPatterns() {
		match := pattern.FindSubmatchIndex(line)
		if match != nil && (index == 0 || !slices.ContainsFunc(strings.Fields(string(line[:match[3]])), isStatementKeyword)) {
			return match[2], match[3]
		}
	}
	return 0, 0
}

func parseWordFile(file *File, text []byte) error {
	if len(text) > maxWordFileBytes {
		return fmt.Errorf("it has no parser and is larger than %d MiB", maxWordFileBytes>>20)
	}
	file.AddSymbols(parseWords(text), text)
	return nil
}

func isBlankOrComment(line []byte) bool {
	return len(line) == 0 || line[0] == '#' || bytes.HasPrefix(line, []byte("//")) || bytes.HasPrefix(line, []byte("-- "))
}

// parseWords is the fallback for a language without a parser. A definition
// extends over the lines that are indented further, and every other word may be a call.
func parseWords(text []byte) (symbols []Symbol) {
	type openDefinition struct{ symbolIndex, indent int }
	var stack []openDefinition
	offset, lineNumber := 0, 0
	for rawLine := range bytes.Lines(text) {
		line := bytes.TrimLeft(rawLine, " \t")
		indent := len(rawLine) - len(line)
		lineStart := offset + indent
		offset, lineNumber, line = offset+len(rawLine), lineNumber+1, bytes.TrimSpace(line)
		if isBlankOrComment(line) {
			continue
		}
		for len(stack) > 0 && stack[len(stack)-1].indent >= indent && line[0] != '{' && line[0] != ')' {
			if last := stack[len(stack)-1]; last.indent == indent && (line[0] == '}' || string(line) == "end") {
				symbols[last.symbolIndex].EndLine = lineNumber
			}
			stack = stack[:len(stack)-1]
		}
		nameStart, nameEnd := FindDefinedName(line)
		if nameEnd > 0 {
			stack = append(stack, openDefinition{len(symbols), indent})
			symbols = append(symbols, Symbol{Kind: KindFunction.String(), Name: string(line[nameStart:nameEnd]), Line: lineNumber, Start: lineStart})
		}
		for _, open := range stack {
			symbols[open.symbolIndex].End, symbols[open.symbolIndex].EndLine = offset, lineNumber
		}
		for start, end := range IterateWords(line) {
			kind := KindUse
			if end < len(line) && line[end] == '(' {
				kind = KindCall
			}
			if end != nameEnd {
				symbols = append(symbols, Symbol{Kind: kind.String(), Name: string(line[start:end]), Line: lineNumber, Start: lineStart + start})
			}
		}
	}
	return symbols
}

// GuessDefinitions yields the definitions that appear to begin on the lines of text from
// offset start to offset end, each with the offset of its name. Their lines are not set.
func GuessDefinitions(text []byte, start, end int) iter.Seq2[Symbol, int] {
	return func(yield func(Symbol, int) bool) {
		// The last definition continues until the indentation returns to that of the first line.
		firstIndent, limit := -1, start
		for line := range bytes.Lines(text[start:]) {
			code := bytes.TrimLeft(line, " \t")
			indent, isCode := len(line)-len(code), !isBlankOrComment(bytes.TrimSpace(code))
			if isCode && limit >= end && indent <= firstIndent && !bytes.ContainsAny(code[:1], "{)") {
				break
			}
			if limit += len(line); isCode && (firstIndent < 0 || indent < firstIndent) {
				firstIndent = indent
			}
		}
		for _, symbol := range parseWords(text[start:limit]) {
			if symbol.Start += start; symbol.Kind != KindFunction.String() || symbol.Start >= end {
				continue
			}
			symbol.End += start
			line, _, _ := bytes.Cut(text[symbol.Start:symbol.End], []byte("\n"))
			nameStart, _ := FindDefinedName(bytes.TrimSpace(line))
			if words := strings.Fields(string(line[:nameStart])); len(words) > 0 && ContainsWord("class struct interface trait", words[len(words)-1]) {
				symbol.Kind = KindType.String()
			}
			symbol.Modifiers = "variadic" // its parameters are unknown
			if !yield(symbol, symbol.Start+nameStart) {
				return
			}
		}
	}
}

package openaicompat

import (
	"encoding/json"
	"strings"
)

const (
	whitespace                = " \t\r\n"
	maxLeadingWhitespaceBytes = 64
)

// A tagPair delimits a reasoning block. With an empty closing tag, the opening tag is a prefix to remove.
type tagPair struct{ opening, closing string }

// reasoningTags are the tags that appear in the content if the server has no reasoning parser for the model.
var reasoningTags = []tagPair{
	{"<think>", "</think>"},                       // Qwen, DeepSeek, GLM, Kimi, MiniMax
	{"<thinking>", "</thinking>"},                 // gateways to Claude
	{"<thought>", "</thought>"},                   // Gemini, EXAONE
	{"<reasoning>", "</reasoning>"},               // gpt-oss on Bedrock
	{"[THINK]", "[/THINK]"},                       // Magistral
	{"◁think▷", "◁/think▷"},                       // Kimi-VL
	{"<seed:think>", "</seed:think>"},             // Seed-OSS
	{"<|START_THINKING|>", "<|END_THINKING|>"},    // Command
	{"<|channel>thought", "<channel|>"},           // Gemma 4
	{"<|channel|>analysis<|message|>", "<|end|>"}, // gpt-oss
	{opening: "<|start|>assistant"},               // gpt-oss
	{opening: "<|channel|>final<|message|>"},      // gpt-oss
	{opening: "<|START_RESPONSE|>"},               // Command
	{opening: "<|begin_of_box|>"},                 // GLM-V
}

// endTokens are the special tokens that a server with a wrong template leaves at the end of the content.
var endTokens = []string{"<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|endoftext|>", "<end_of_turn>", "<|return|>", "<|end|>", "<|end_of_box|>", "<|END_RESPONSE|>", "<｜end▁of▁sentence｜>"}

type splitterState int

const (
	stateBeforeText splitterState = iota // only whitespace and reasoning blocks have been read
	stateInReasoning
	stateInToolMarkup
	stateInText
)

// A markupSplitter separates leading reasoning blocks from streamed text, and buffers text that
// starts with tool-call markup. It ignores tags after the first other text, which may quote them.
type markupSplitter struct {
	parsesReasoning bool
	state           splitterState
	hasRemovedTag   bool
	closingTag      string
	pending         string // a suffix of the input that may be the start of a tag
	toolMarkup      strings.Builder
}

func (s *markupSplitter) splitFragment(fragment string) (reasoning, text string) {
	if s.state == stateInText {
		return "", fragment
	}
	fragment, s.pending = s.pending+fragment, ""
	var blocks []byte
	for fragment != "" {
		switch s.state {
		case stateBeforeText:
			fragment = s.consumeOpeningTag(fragment)
		case stateInReasoning:
			var block string
			block, fragment = s.consumeReasoning(fragment)
			blocks = append(blocks, block...)
		case stateInToolMarkup:
			s.toolMarkup.WriteString(fragment)
			fragment = ""
		case stateInText:
			return string(blocks), fragment
		}
	}
	return string(blocks), ""
}

// consumeOpeningTag sets the state from the start of input, and returns the input that remains to be processed.
func (s *markupSplitter) consumeOpeningTag(input string) (remainder string) {
	trimmed := strings.TrimLeft(input, whitespace)
	if s.hasRemovedTag {
		input = trimmed
	}
	if len(input)-len(trimmed) > maxLeadingWhitespaceBytes {
		s.state = stateInText
		return input
	}
	isTagPrefix := trimmed == ""
	for _, pair := range reasoningTags {
		if !s.parsesReasoning {
			break
		}
		if remainder, found := strings.CutPrefix(trimmed, pair.opening); found {
			if s.hasRemovedTag, s.closingTag = true, pair.closing; pair.closing != "" {
				s.state = stateInReasoning
			}
			return remainder
		}
		isTagPrefix = isTagPrefix || strings.HasPrefix(pair.opening, trimmed)
	}
	for _, marker := range toolMarkers {
		if strings.HasPrefix(trimmed, marker) {
			s.state = stateInToolMarkup
			return trimmed
		}
		isTagPrefix = isTagPrefix || strings.HasPrefix(marker, trimmed)
	}
	if isTagPrefix {
		s.pending = input
		return ""
	}
	s.state = stateInText
	return input
}

func (s *markupSplitter) consumeReasoning(input string) (reasoning, remainder string) {
	reasoning, remainder, isClosed := strings.Cut(input, s.closingTag)
	if isClosed {
		s.state = stateBeforeText
		return reasoning, remainder
	}
	for length := min(len(s.closingTag)-1, len(input)); length > 0; length-- {
		if strings.HasSuffix(input, s.closingTag[:length]) {
			reasoning, s.pending = input[:len(input)-length], input[len(input)-length:]
			break
		}
	}
	return reasoning, ""
}

// flushPending returns the input that was still buffered when the stream ended.
func (s *markupSplitter) flushPending() (reasoning, text string) {
	if s.state == stateInReasoning {
		return s.pending, ""
	}
	return "", s.pending
}

// cutUnopenedReasoning splits content that starts inside a reasoning block, because the chat
// template supplied the opening tag. It ignores a closing tag that the content only quotes.
func cutUnopenedReasoning(content string) (reasoning, text string, found bool) {
	if !strings.Contains(content, "think") && !strings.Contains(content, "THINK") {
		return "", "", false
	}
	for _, pair := range reasoningTags {
		if !strings.Contains(pair.closing, "think") && !strings.Contains(pair.closing, "THINK") {
			continue
		}
		reasoning, text, found = strings.Cut(content, pair.closing)
		if !found || strings.Contains(reasoning, pair.opening) || strings.TrimSpace(text) == "" {
			continue
		}
		isInSentence := strings.HasSuffix(reasoning, " ") && text[0] != '\n' || strings.IndexByte(".,;:)'", text[0]) >= 0
		if !isInSentence && !endsInsideQuote(reasoning) && !json.Valid([]byte(content)) {
			return strings.TrimSpace(reasoning), strings.TrimLeft(text, whitespace), true
		}
	}
	return "", "", false
}

// endsInsideQuote reports whether text ends inside a code block, a code span or a double-quoted string.
func endsInsideQuote(text string) bool {
	lastLine := text[strings.LastIndexByte(text, '\n')+1:]
	return strings.Count(text, "```")%2 == 1 || strings.Count(lastLine, "`")%2 == 1 || strings.Count(lastLine, `"`)%2 == 1
}

// cutEndTokens removes the end tokens at the end of content. A token after a space is part of a sentence, and remains.
func cutEndTokens(content string) (text string, found bool) {
	if !strings.HasSuffix(strings.TrimRight(content, whitespace), ">") {
		return content, false
	}
	text = content
	for range 2 { // a wrapper's end token may precede the template's
		for _, token := range endTokens {
			if prefix, hasToken := strings.CutSuffix(strings.TrimRight(text, whitespace), token); hasToken && !strings.HasSuffix(prefix, " ") {
				text, found = prefix, true
			}
		}
	}
	return text, found
}

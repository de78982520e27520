package render

import (
	"bytes"
	"html"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	htmlrenderer "github.com/yuin/goldmark/renderer/html"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

var markupFragments = []string{
	"<img src=x>", "<!--", "</details>", "![a](https://example.com/a.png)", "[a](b)", "[a]: b", "[^1]", "<https://example.com>",
	"https://example.com", "www.example.com", "a@example.com", "@user", "@org/team", "#12", "org/repo#12", "GH-12", "0123abcd", "!12", ":smile:",
	"&#64;user", "&lt;", "$x$", "$`x`$", "/merge", "`", "``", "`a b`", "```", "```suggestion\n", "~~~", "\\", "\\`", "**", "_", "~~", "# ", "> ", "- ", "- [ ] ", "1. ", "1)",
	"---", "===", "|a|b|\n|-|-|", ":-", "::error::", "##[error]", "\x1b[2J", "\u202e", "\u00a0", "\u2028", "\r", "\r\n", "\n", "\n", "\n\n", "\n    ", "\t", " ", " ", " ",
	"(", ")", ".", ":", "!", "\"", "word", "世界",
}

func renderHTML(t *testing.T, markdown string) string {
	var output bytes.Buffer
	converter := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote), goldmark.WithRendererOptions(htmlrenderer.WithUnsafe()))
	assert.NoError(t, converter.Convert([]byte(markdown), &output))
	return output.String()
}

var (
	codeElementPattern = regexp.MustCompile(`(?s)<code( class="language-diff")?>[^<]*</code>`)
	tagPattern         = regexp.MustCompile(`<[^>]*>`)
	// activeTextPattern matches what GitHub or GitLab converts after rendering, outside code elements.
	activeTextPattern = regexp.MustCompile(`(?m)@|#\d|![0-9]|GH-\d|[[:xdigit:]]{7}|:\w+:|\$|://|www\.|^/`)
	ciCommandPattern  = regexp.MustCompile(`(?m)^\s*::|##\[|[\x1b\r\x{202e}]`)
)

// listStructuralTags returns the tags that remain after removing those that text can create.
func listStructuralTags(t *testing.T, markdown string) string {
	t.Helper()
	withoutCode := codeElementPattern.ReplaceAllString(renderHTML(t, markdown), " ")
	text := html.UnescapeString(tagPattern.ReplaceAllString(withoutCode, " "))
	if match := activeTextPattern.FindString(text) + ciCommandPattern.FindString(markdown); match != "" {
		t.Fatalf("%q is active in:\n%s", match, markdown)
	}
	tags := strings.Join(tagPattern.FindAllString(withoutCode, -1), "")
	return regexp.MustCompile(`</?(p|pre|br)>`).ReplaceAllString(tags, "")
}

// formatReview returns a review in which every field that a model or a repository controls is from generateText.
func formatReview(t *testing.T, generateText func() string) string {
	newFinding := func(citation string) mcptools.Finding {
		return mcptools.Finding{
			ID: "0123456789ab", Severity: mcptools.High, Title: generateText(), Detail: generateText(), Trigger: generateText(), Fix: generateText(),
			Evidence: mcptools.Evidence{File: generateText(), Line: 1, Quote: generateText(), Citation: citation},
			Edits:    []report.Replacement{{File: generateText(), Old: generateText(), New: generateText()}},
			FoundBy:  []string{generateText()}, CrossCheckReason: generateText(), DismissalReason: generateText(),
		}
	}
	result := &mcptools.Result{
		Metadata: mcptools.Metadata{ModelUsed: generateText(), Notes: []string{generateText()}},
		Analysis: &mcptools.Analysis{
			Verdict: mcptools.VerdictFindings, Summary: generateText(), Raw: generateText(), Gaps: []string{generateText()},
			Findings: []mcptools.Finding{newFinding("matched"), newFinding("not_found")}, Dismissed: []mcptools.Finding{newFinding("matched")},
		},
	}
	var output strings.Builder
	assert.NoError(t, WriteMarkdown(&output, Review{Result: result, Threshold: mcptools.Low, Warn: func(string) {}}))
	return output.String()
}

func TestModelTextCreatesNoMarkup(t *testing.T) {
	expectedTags := listStructuralTags(t, formatReview(t, func() string { return "word" }))
	random := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		markdown := formatReview(t, func() string {
			fragments := []string{"text"}
			for range random.IntN(8) {
				fragments = append(fragments, markupFragments[random.IntN(len(markupFragments))])
			}
			random.Shuffle(len(fragments), func(i, j int) { fragments[i], fragments[j] = fragments[j], fragments[i] })
			return strings.Join(fragments, "")
		})
		if actualTags := listStructuralTags(t, markdown); actualTags != expectedTags {
			t.Fatalf("expected %s\nactual   %s\nin:\n%s", expectedTags, actualTags, markdown)
		}
	}
}

func TestEscapedMarkdownIsReadable(t *testing.T) {
	for text, expected := range map[string]string{
		"It's 0 (e.g. for an empty list), so it panics.": "It's 0 (e.g. for an empty list), so it panics.",
		"Call len(values), not `a b`.":                   "Call `len(values)`, not `a b`.",
		"Ask @user about #12: see www.example.com.":      "Ask `@user` about `#12`: see `www.example.com`.",
		"除数为零，程序会崩溃。":                                    "除数为零，程序会崩溃。",
		"Use:\n```go\nif a < b {\n\treturn\n}\n```":      "Use:\n\n```\nif a < b {\n\treturn\n}\n```",
	} {
		if actual := escapeMarkdown(text); actual != expected {
			t.Errorf("expected %q, actual %q", expected, actual)
		}
	}
}

func TestMarkdownFitsInOneComment(t *testing.T) {
	markdown := formatReview(t, func() string { return strings.Repeat("word ", 1000) })
	if len(markdown) > 65_536 {
		t.Errorf("the comment has %d bytes", len(markdown))
	}
	assert.Contains(t, markdown, "## Review: 1 finding", "This comment omits")
}

package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// maxMarkdownBytes keeps the output below GitHub's limit of 65,536 characters for a comment.
const maxMarkdownBytes = 60_000

// WriteMarkdown writes review as a pull request comment. It omits the entries that
// exceed maxMarkdownBytes, and states how many they are.
func WriteMarkdown(output io.Writer, review Review) error {
	analysis := review.getAnalysis()
	blocks := []string{"## Review: " + review.formatOutcome(), escapeMarkdown(review.describeFailure())}
	if !review.IsError {
		blocks = append(blocks, escapeMarkdown(analysis.Summary))
	}
	appendSection := func(heading string, entries []string) {
		if len(entries) > 0 {
			entries[0] = "### " + heading + "\n\n" + entries[0]
		}
		blocks = append(blocks, entries...)
	}
	isUnverified := func(finding mcptools.Finding) bool { return !finding.IsVerified() && !finding.IsRefuted() }
	appendSection("Findings", lists.Map(review.listCountedFindings(), formatMarkdownFinding))
	appendSection("Not reviewed", lists.Map(listOmissions(review.Result), formatMarkdownItem))
	appendSection("Unverified", lists.Map(lists.Filter(analysis.Findings, isUnverified), formatMarkdownFinding))
	appendSection("Refuted", lists.Map(lists.Filter(analysis.Findings, mcptools.Finding.IsRefuted), formatMarkdownFinding))
	appendSection("Dismissed", lists.Map(analysis.Dismissed, formatMarkdownSummary))
	appendSection("Fixed", lists.Map(analysis.Fixed, formatMarkdownSummary))
	appendSection("Notes", lists.Map(review.Metadata.Notes, formatMarkdownItem))
	if analysis.Raw != "" {
		appendSection("Unparsed response", []string{formatCodeBlock("", analysis.Raw)})
	}
	if len(review.listCountedFindings()) > 0 {
		blocks = append(blocks, "To dismiss a finding, run "+formatCodeSpan(formatDismissCommand("ID"))+".")
	}
	blocks = append(blocks, formatCodeSpan(formatUsage(review.Result)))

	var byteCount, omittedCount int
	blocks = lists.Filter(blocks, func(block string) bool {
		if byteCount+len(block) > maxMarkdownBytes {
			omittedCount++
			return false
		}
		byteCount += len(block) + len("\n\n")
		return true
	})
	if omittedCount > 0 {
		message := fmt.Sprintf("This comment omits %s, because of the limit of %d bytes.", textfmt.FormatCount(omittedCount, "item"), maxMarkdownBytes)
		review.Warn(message)
		blocks = append(blocks, "**"+message+"** `--format json` has the complete result.")
	}
	_, err := io.WriteString(output, textfmt.JoinParagraphs(blocks...)+"\n")
	return err
}

func (r Review) formatOutcome() string {
	findingCount := len(r.listCountedFindings())
	switch verdict := r.VerdictAt(r.Threshold); {
	case r.IsError:
		return "failed"
	case verdict == mcptools.VerdictFindings:
		return textfmt.FormatCount(findingCount, "finding")
	case verdict == mcptools.VerdictClean && len(r.Analysis.Findings) > 0:
		return fmt.Sprintf("clean at severity %s and higher", r.Threshold)
	default:
		return strings.ReplaceAll(string(verdict), "_", " ")
	}
}

func formatMarkdownItem(text string) string { return "- " + escapeMarkdownLine(text) }

func formatMarkdownTitle(finding mcptools.Finding) string {
	return "**" + strings.ToUpper(string(finding.Severity)) + "** " + escapeMarkdownLine(finding.Title)
}

func formatMarkdownSummary(finding mcptools.Finding) string {
	return "- " + textfmt.JoinNonEmpty(" · ", formatMarkdownTitle(finding), formatCodeSpan(formatLocation(finding.Evidence)),
		formatCodeSpan(finding.ID), escapeMarkdownLine(textfmt.FormatField("Reason", finding.DismissalReason)))
}

func formatMarkdownFinding(finding mcptools.Finding) string {
	location := formatCodeSpan(formatLocation(finding.Evidence))
	if !finding.IsVerified() {
		location = escapeMarkdownLine(formatUnverified(finding.Evidence))
	}
	return textfmt.JoinParagraphs("#### "+formatMarkdownTitle(finding), textfmt.JoinNonEmpty(" · ", location, escapeMarkdownLine(formatAttributes(finding))),
		formatCodeBlock("", finding.Quote), formatMarkdownFields(finding), formatMarkdownEdits(finding))
}

func formatMarkdownFields(finding mcptools.Finding) string {
	return textfmt.JoinParagraphs(lists.Map(listFields(finding), func(part field) string {
		text := escapeMarkdown(part.text)
		switch {
		case part.label == "":
			return text
		case strings.HasPrefix(text, "```"): // a code block must start a line
			return "**" + part.label + ":**\n\n" + text
		}
		return "**" + part.label + ":** " + text
	})...)
}

// formatMarkdownEdits shows the edits of finding in the style of a diff. It reads no file, so it contains no secret.
func formatMarkdownEdits(finding mcptools.Finding) string {
	var lines []string
	for _, edit := range finding.Edits {
		lines = append(lines, "@@ "+formatLocation(mcptools.Evidence{File: edit.File, Line: edit.Line})+" @@")
		for line := range strings.Lines(edit.Old) {
			lines = append(lines, "-"+strings.TrimSuffix(line, "\n"))
		}
		for line := range strings.Lines(edit.New) {
			lines = append(lines, "+"+strings.TrimSuffix(line, "\n"))
		}
	}
	return formatCodeBlock("diff", strings.Join(lines, "\n"))
}

package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// WriteText writes result in human-readable form.
func WriteText(output io.Writer, styler terminal.Styler, result *mcptools.Result) error {
	p := page{Styler: styler}
	analysis := cmp.Or(result.Analysis, new(mcptools.Analysis))
	// Content and Summary may contain each other.
	if !strings.Contains(analysis.Summary, result.Content) {
		p.writeParagraph("", result.Content)
	}
	if analysis.Summary == result.Content || !strings.Contains(result.Content, analysis.Summary) {
		p.writeParagraph("", analysis.Summary)
	}
	p.writeAnalysis(analysis)
	for _, response := range result.Responses {
		p.writeHeading(terminal.Cyan, response.Model, textfmt.JoinNonEmpty(", ", response.Stance, response.Position))
		p.writeDetail("", response.Verdict)
		p.writeDetail("Failed: ", response.Error)
	}
	p.writeToolFields(result)
	p.writeFooter(result)
	_, err := io.WriteString(output, strings.Trim(p.String(), "\n")+"\n")
	return err
}

// A page accumulates output. Its methods escape the text that they write.
type page struct {
	strings.Builder
	terminal.Styler
}

func (p *page) writeParagraph(label, text string) {
	if text != "" {
		p.WriteString("\n" + terminal.EscapeText(label+strings.TrimRight(text, "\n")) + "\n")
	}
}

func (p *page) writeHeading(style terminal.Style, tag, title string) {
	p.WriteString("\n" + textfmt.JoinNonEmpty(" ", p.FormatLine(style, tag), p.FormatLine(terminal.Bold, title)) + "\n")
}

func (p *page) writeDetail(label, text string) {
	if text != "" {
		p.WriteString("  " + strings.ReplaceAll(terminal.EscapeText(label+strings.TrimRight(text, "\n")), "\n", "\n  ") + "\n")
	}
}

func (p *page) writeLine(style terminal.Style, text string) {
	if text != "" {
		p.WriteString(p.FormatLine(style, text) + "\n")
	}
}

func (p *page) writeEvidence(evidence mcptools.Evidence) {
	if evidence.IsVerified() {
		p.writeLine(terminal.Cyan, "  "+formatLocation(evidence))
	} else {
		p.writeLine(terminal.Yellow, "  "+formatUnverified(evidence))
	}
	for line := range strings.Lines(evidence.Quote) {
		p.writeDetail("│ ", line)
	}
}

func (p *page) writeFinding(finding mcptools.Finding) {
	styles := map[mcptools.Severity]terminal.Style{
		mcptools.Critical: terminal.BoldRed, mcptools.High: terminal.Red, mcptools.Medium: terminal.Yellow, mcptools.Low: terminal.Green,
	}
	if finding.IsRefuted() {
		p.writeHeading(terminal.Dim, "REFUTED", "["+string(finding.Severity)+"] "+finding.Title)
	} else {
		p.writeHeading(styles[finding.Severity], strings.ToUpper(string(finding.Severity)), finding.Title)
	}
	p.writeEvidence(finding.Evidence)
	for _, part := range listFields(finding) {
		p.writeDetail("", part.String())
	}
	if finding.ID != "" {
		p.writeLine(terminal.Dim, "  id: "+formatAttributes(finding))
	}
}

func (p *page) writeAnalysis(analysis *mcptools.Analysis) {
	for _, finding := range analysis.Findings {
		p.writeFinding(finding)
	}
	for _, finding := range analysis.Dismissed {
		p.writeHeading(terminal.Dim, "DISMISSED", formatSummaryLine(finding))
		p.writeDetail("Reason: ", finding.DismissalReason)
	}
	for _, finding := range analysis.Fixed {
		p.writeHeading(terminal.Green, "FIXED", formatSummaryLine(finding))
	}
	for i, hypothesis := range analysis.Hypotheses {
		p.writeHeading(terminal.Yellow, fmt.Sprintf("CAUSE %d", i+1), hypothesis.Cause)
		p.writeDetail("Likelihood: ", hypothesis.Likelihood)
		for _, evidence := range hypothesis.Evidence {
			p.writeEvidence(evidence)
		}
		p.writeDetail("Check: ", hypothesis.Check)
		p.writeDetail("Fix: ", hypothesis.Fix)
	}
	for _, test := range analysis.Tests {
		p.writeHeading(terminal.Green, "TEST", test.Path+" (neither written nor run)")
		p.writeParagraph("", test.Content)
	}
	for _, edit := range analysis.Edits {
		p.writeHeading(terminal.Green, "EDIT", strings.ReplaceAll(edit.Action, "_", " "))
		p.writeEvidence(edit.Evidence)
		p.writeDetail("", edit.Comment)
	}
	p.writeParagraph("The model's response, which could not be verified:\n", analysis.Raw)
	p.writeParagraph("", analysis.Reason)
}

// writeToolFields writes the tool-specific fields of result, such as a diagram.
func (p *page) writeToolFields(result *mcptools.Result) {
	// These fields repeat the content or the footer.
	redundantFields := []string{"definition", "edges", "tally", "continuation_offer", "skip_expert_analysis"}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(result.Details(), &fields) // Details always returns an object
	p.WriteString("\n")
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains(redundantFields, name) {
			continue
		}
		label, value := strings.ReplaceAll(name, "_", " "), formatPlainText(fields[name])
		switch {
		case value == "", strings.HasSuffix(result.Content, "\n"+value):
		case strings.Contains(value, "\n"):
			p.writeLine(terminal.Bold, label+":")
			p.writeDetail("", value)
		default:
			p.WriteString(p.FormatLine(terminal.Bold, label+":") + " " + terminal.EscapeLine(value) + "\n")
		}
	}
}

// formatPlainText returns a string unquoted, an array with one item per line, and any other value as JSON.
func formatPlainText(value json.RawMessage) string {
	var text string
	var items []json.RawMessage
	switch {
	case json.Unmarshal(value, &text) == nil:
		return text
	case json.Unmarshal(value, &items) == nil:
		return textfmt.JoinLines(lists.Map(items, formatPlainText)...)
	}
	return string(value)
}

func (p *page) writeFooter(result *mcptools.Result) {
	if !strings.HasSuffix(p.String(), "\n\n") {
		p.WriteString("\n")
	}
	for _, source := range result.Sources {
		p.writeLine(terminal.Cyan, "Source: "+textfmt.JoinNonEmpty(" ", source.Title, source.URL))
	}
	for _, gap := range listOmissions(result) {
		p.writeLine(terminal.Yellow, gap)
	}
	for _, note := range result.Metadata.Notes {
		p.writeLine(terminal.Yellow, "Note: "+note)
	}
	p.writeLine(terminal.Dim, formatUsage(result))
	if result.Analysis != nil {
		p.writeFindingHints(result.Analysis.Findings)
	}
	if result.ContinuationID != "" {
		p.writeLine(terminal.Dim, "To continue: --continuation-id "+result.ContinuationID)
	}
}

func (p *page) writeFindingHints(findings []mcptools.Finding) {
	if slices.ContainsFunc(findings, func(finding mcptools.Finding) bool { return isCounted(finding) && len(finding.Edits) > 0 }) {
		p.writeLine(terminal.Dim, "To get the fixes: repeat the review with --format patch, and pass its output to git apply")
	}
	if slices.ContainsFunc(findings, func(finding mcptools.Finding) bool { return finding.ID != "" && !finding.IsRefuted() }) {
		p.writeLine(terminal.Dim, "To dismiss a finding: "+formatDismissCommand("ID"))
	}
}

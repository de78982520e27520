// Package render writes results as text, JSON, SARIF, Markdown, rdjson and patches.
package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const programName = "ex-mcp-server"

// WriteJSON writes value as indented JSON, escaped for terminals and CI logs.
func WriteJSON[T any](output io.Writer, value T) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(output, terminal.EscapeText(encoded.String()))
	return err
}

// listOmissions describes the gaps of the review and the files that were not sent.
func listOmissions(result *mcptools.Result) (lines []string) {
	if result.Analysis != nil {
		for _, gap := range result.Analysis.Gaps {
			lines = append(lines, "Gap: "+gap)
		}
	}
	if result.Coverage != nil {
		for _, skipped := range result.Coverage.Skipped {
			lines = append(lines, "Skipped: "+skipped.Path+" ("+skipped.Reason+")")
		}
	}
	return lines
}

func formatLocation(evidence mcptools.Evidence) string {
	switch {
	case evidence.Line <= 0:
		return evidence.File
	case evidence.Side == report.SideOld:
		return fmt.Sprintf("%s:%d (removed before this line)", evidence.File, evidence.Line)
	}
	return fmt.Sprintf("%s:%d", evidence.File, evidence.Line)
}

func formatUnverified(evidence mcptools.Evidence) string {
	return "UNVERIFIED: the quote was not found in " + cmp.Or(evidence.File, "the files")
}

// A field is one labeled part of a finding's description. The label can be empty.
type field struct{ label, text string }

// listFields returns the description of finding, without its title and location.
func listFields(finding mcptools.Finding) []field {
	crossCheck := textfmt.JoinNonEmpty(": ", finding.CrossCheck, finding.CrossCheckReason)
	if finding.IsRefuted() {
		evidence := *finding.CrossCheckEvidence
		crossCheck = textfmt.JoinLines(crossCheck, formatLocation(evidence)+": "+evidence.Quote)
	}
	foundBy := strings.Join(finding.FoundBy, ", ")
	if finding.Count > 0 && foundBy != "" {
		foundBy += " (" + textfmt.FormatCount(finding.Count, "review") + ")"
	}
	return lists.Filter([]field{
		{"", finding.Detail}, {"Trigger", finding.Trigger}, {"Fix", finding.Fix}, {"Found by", foundBy}, {"Cross-check", crossCheck},
	}, func(candidate field) bool { return candidate.text != "" })
}

func (f field) String() string { return textfmt.JoinNonEmpty(": ", f.label, f.text) }

// formatAttributes returns the id, status, category and confidence of finding on one line.
func formatAttributes(finding mcptools.Finding) string {
	return textfmt.JoinNonEmpty(" · ", finding.ID, string(finding.Status), finding.Category, textfmt.FormatField("confidence", finding.Confidence))
}

// formatSummaryLine identifies finding on one line.
func formatSummaryLine(finding mcptools.Finding) string {
	return textfmt.JoinNonEmpty(" ", finding.ID, "["+string(finding.Severity)+"]", formatLocation(finding.Evidence), finding.Title)
}

func formatDismissCommand(id string) string { return programName + " dismiss " + id + " --reason TEXT" }

// formatUsage returns the model, the coverage, the tokens and the cost of result on one line.
func formatUsage(result *mcptools.Result) string {
	parts := []string{result.Metadata.ModelUsed}
	if coverage := result.Coverage; coverage != nil {
		parts = append(parts, fmt.Sprintf("files sent: %d", coverage.FilesSent))
		if len(coverage.FilesRead) > 0 {
			parts = append(parts, fmt.Sprintf("read by the model: %d", len(coverage.FilesRead)))
		}
		if coverage.Redactions > 0 {
			parts = append(parts, fmt.Sprintf("secrets redacted: %d", coverage.Redactions))
		}
	}
	if usage := result.Metadata.Usage; usage != nil {
		cost := "cost unknown"
		if usage.CostUSD != nil {
			cost = fmt.Sprintf("$%.4f", *usage.CostUSD)
		}
		parts = append(parts, fmt.Sprintf("%d tokens in, %d out", usage.InputTokens, usage.OutputTokens), cost)
	}
	return textfmt.JoinNonEmpty(" · ", parts...)
}

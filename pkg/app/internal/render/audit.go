package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

type auditReport struct {
	Issues  []auditIssue `json:"issues"`
	Summary string       `json:"summary"`
}

type auditIssue struct {
	Title     string `json:"title"`
	Evidence  string `json:"evidence"`
	DirectFix string `json:"direct_fix"`
}

// WriteAudit writes result in the format of EX's audit script, even if the audit failed.
func WriteAudit(output io.Writer, result *mcptools.Result) error {
	report := auditReport{Issues: []auditIssue{}}
	if analysis := result.Analysis; analysis != nil {
		var refuted []string
		for _, finding := range analysis.Findings {
			if finding.IsRefuted() {
				refuted = append(refuted, formatSummaryLine(finding))
			} else {
				report.Issues = append(report.Issues, newAuditIssue(finding))
			}
		}
		report.Summary = textfmt.JoinLines(analysis.Summary, textfmt.FormatField("Refuted", refuted...),
			textfmt.FormatField("Dismissed", lists.Map(analysis.Dismissed, formatSummaryLine)...))
	}
	if result.IsError {
		report.Summary = "The audit failed: " + result.Content
	}
	return WriteJSON(output, report)
}

func newAuditIssue(finding mcptools.Finding) auditIssue {
	tag := string(finding.Severity)
	issue := auditIssue{
		Evidence:  textfmt.JoinNonEmpty(": ", formatLocation(finding.Evidence), finding.Quote),
		DirectFix: textfmt.JoinNonEmpty(": ", formatLocation(finding.Evidence), cmp.Or(finding.Fix, "no fix was proposed")),
	}
	if !finding.IsVerified() {
		tag += ", unverified"
		issue.Evidence = textfmt.JoinNonEmpty(". The model claimed: ", formatUnverified(finding.Evidence), finding.Quote)
		issue.DirectFix = "Check the claim first. " + finding.Fix
	}
	issue.Evidence = textfmt.JoinLines(issue.Evidence, finding.Detail, textfmt.FormatField("Trigger", finding.Trigger), textfmt.FormatField("ID", finding.ID))
	issue.Title = fmt.Sprintf("[%s] %s (found by %s)", tag, finding.Title, strings.Join(finding.FoundBy, ", "))
	return issue
}

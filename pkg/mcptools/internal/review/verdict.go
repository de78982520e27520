package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

func (r *Reviewer) rankFindings(_ context.Context, pass *Pass) {
	slices.SortStableFunc(pass.Analysis.Findings, func(a, b report.Finding) int {
		return cmp.Or(lists.CompareTrueFirst(!a.IsRefuted(), !b.IsRefuted()), compareVerifiedFirst(a.Evidence, b.Evidence),
			a.Severity.Rank()-b.Severity.Rank(), lists.CompareTrueFirst(isSecret(a), isSecret(b)), b.Count-a.Count, rankConfidence(a.Confidence)-rankConfidence(b.Confidence))
	})
	slices.SortStableFunc(pass.Analysis.Edits, func(a, b report.Edit) int { return compareVerifiedFirst(a.Evidence, b.Evidence) })
}

// rankConfidence returns 0 for the highest confidence, and the largest number for an absent one.
func rankConfidence(confidence string) int {
	return slices.Index(append(listConfidences(), ""), confidence)
}

func isSecret(finding report.Finding) bool { return finding.Category == report.CategorySecret }

func compareVerifiedFirst(a, b report.Evidence) int {
	return lists.CompareTrueFirst(a.IsVerified(), b.IsVerified())
}

func (r *Reviewer) computeVerdict(_ context.Context, pass *Pass) {
	analysis := &pass.Analysis
	pass.Coverage = pass.Set.ComputeCoverage(pass.deliveries)
	analysis.Gaps = append(analysis.Gaps, r.Gaps...)
	if !pass.Coverage.Complete {
		analysis.Gaps = append(analysis.Gaps, "some of the requested input did not reach the model (see coverage)")
	}
	if len(pass.Participants) == 0 {
		analysis.Verdict, analysis.Summary = report.VerdictNothingToReview, "There are no changes with text to review, so no model was called."
		if !pass.Coverage.Complete {
			analysis.Summary = "There are no changes that can be sent, so no model was called; coverage lists what was omitted."
		}
	}
	analysis.Verdict = analysis.VerdictAt(report.Low)
	// The filter is set last: the caller's own verdict covers the severities that the caller requested.
	analysis.SeverityFilter = r.SeverityFilter
}

// DescribeVerdict summarizes the outcome of the analysis in one line.
func (a *Analysis) DescribeVerdict() string {
	counted := slices.DeleteFunc(slices.Clone(a.Findings), report.Finding.IsRefuted)
	var uncounted []string
	addCount := func(count int, state string) {
		if count > 0 {
			uncounted = append(uncounted, fmt.Sprintf("%d %s", count, state))
		}
	}
	addCount(len(a.Fixed), "fixed")
	addCount(len(a.Dismissed), "dismissed")
	addCount(len(a.Findings)-len(counted), "refuted by the cross-check")
	if len(uncounted) == 0 {
		return a.describeCountedFindings(counted)
	}
	return a.describeCountedFindings(counted) + " Not counted: " + strings.Join(uncounted, ", ") + "."
}

func (a *Analysis) describeCountedFindings(findings []report.Finding) string {
	verified := lists.Filter(findings, report.Finding.IsVerified)
	caveats := a.Gaps
	if unverifiedCount := len(findings) - len(verified); unverifiedCount > 0 {
		caveats = append([]string{textfmt.FormatCount(unverifiedCount, "finding") + " without a quote that is in the code"}, caveats...)
	}
	const clean = "Clean: the model received all of the requested input, and there is no finding"
	switch {
	case len(verified) > 0:
		return textfmt.JoinNonEmpty(". ", describeVerifiedFindings(verified), textfmt.FormatField("Also", caveats...)) + "."
	case a.Verdict == report.VerdictClean && a.SeverityFilter != "":
		return clean + " of severity " + string(a.SeverityFilter) + " or above."
	case a.Verdict == report.VerdictClean:
		return clean + "."
	case a.Verdict == report.VerdictNothingToReview:
		return a.Summary
	case a.Verdict == report.VerdictFindings:
		return "See expert_analysis."
	}
	return cmp.Or(textfmt.FormatField("Inconclusive", caveats...), "Inconclusive: no quote was found in the code") + "."
}

func describeVerifiedFindings(findings []report.Finding) string {
	countBySeverity := map[report.Severity]int{}
	for _, finding := range findings {
		countBySeverity[finding.Severity]++
	}
	var counts []string
	for _, severity := range report.SeverityNames() {
		if count := countBySeverity[report.Severity(severity)]; count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, severity))
		}
	}
	line := fmt.Sprintf("%s (%s)", textfmt.FormatCount(len(findings), "finding"), strings.Join(counts, ", "))
	if !slices.ContainsFunc(findings, func(finding report.Finding) bool { return finding.Quote == "" }) {
		line += " with a quote found in the code"
	}
	return line + "; a match proves the quote, not the claim"
}

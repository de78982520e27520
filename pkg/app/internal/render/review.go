package render

import (
	"cmp"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/patch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// A Review is the input of the formats that only a review has.
type Review struct {
	*mcptools.Result
	Tool, Version string
	// Threshold is the lowest severity that fails the gate.
	Threshold mcptools.Severity
	Resolver  *patch.Resolver
	// Warn receives each message about something that a format cannot contain.
	Warn func(message string)
}

// isCounted reports whether finding fails a gate at its severity.
func isCounted(finding mcptools.Finding) bool { return finding.IsVerified() && !finding.IsRefuted() }

func (r Review) getAnalysis() *mcptools.Analysis { return cmp.Or(r.Analysis, new(mcptools.Analysis)) }

func (r Review) listCountedFindings() []mcptools.Finding {
	return lists.Filter(r.getAnalysis().Findings, isCounted)
}

// describeFailure returns why the findings may be incomplete, or "" if the review is complete.
func (r Review) describeFailure() string {
	switch {
	case r.IsError || r.Analysis == nil:
		return "The review failed or did not run: " + r.Content
	case r.VerdictAt(r.Threshold) == mcptools.VerdictInconclusive:
		return "The review is inconclusive: the absence of results does not mean that the code is clean."
	case len(r.Analysis.Gaps) > 0:
		return "The review is incomplete: these results may be partial."
	}
	return ""
}

// warnAboutExclusions reports what a format that contains only counted findings omits.
func (r Review) warnAboutExclusions() {
	if failure := r.describeFailure(); failure != "" && !r.IsError {
		r.Warn(failure)
	}
	for _, omission := range listOmissions(r.Result) {
		r.Warn(omission)
	}
	for _, finding := range r.getAnalysis().Findings {
		if finding.IsRefuted() {
			r.Warn("Refuted: " + formatSummaryLine(finding))
		} else if !finding.IsVerified() {
			r.Warn("Unverified: " + formatSummaryLine(finding))
		}
	}
	for _, finding := range r.getAnalysis().Dismissed {
		r.Warn("Dismissed: " + formatSummaryLine(finding))
	}
}

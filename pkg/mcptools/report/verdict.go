package report

import "slices"

// A Verdict is the outcome that the server computes from an [Analysis]. A model cannot set it.
type Verdict string

// The verdicts.
const (
	// VerdictFindings means that at least one finding has a verified quote.
	VerdictFindings Verdict = "findings"
	// VerdictInconclusive means that no finding is verified, and that the
	// analysis has a gap or an unverified finding.
	VerdictInconclusive Verdict = "inconclusive"
	// VerdictClean means that the model received all of the code, confirmed that it
	// completed the review, and reported no finding that is neither dismissed nor refuted.
	VerdictClean Verdict = "clean"
	// VerdictNothingToReview means that git shows no changed text, so no model was called.
	VerdictNothingToReview Verdict = "nothing_to_review"
)

// VerdictAt returns the verdict when only findings at or above threshold count.
// It is not clean if SeverityFilter may have removed such a finding.
func (a *Analysis) VerdictAt(threshold Severity) Verdict {
	evidence := a.collectEvidence(threshold)
	switch {
	case slices.ContainsFunc(evidence, Evidence.IsVerified):
		return VerdictFindings
	case len(evidence) > 0 || len(a.Gaps) > 0:
		return VerdictInconclusive
	case a.Verdict == VerdictNothingToReview:
		return VerdictNothingToReview
	case a.SeverityFilter != "" && !threshold.IsAtLeast(a.SeverityFilter):
		return VerdictInconclusive
	}
	return VerdictClean
}

func (a *Analysis) collectEvidence(threshold Severity) []Evidence {
	var evidence []Evidence
	for _, finding := range a.Findings {
		if finding.Severity.IsAtLeast(threshold) && !finding.IsRefuted() {
			evidence = append(evidence, finding.Evidence)
		}
	}
	// Hypotheses and edits have no severity, and count as Low.
	if threshold == Low {
		for _, hypothesis := range a.Hypotheses {
			evidence = append(append(evidence, hypothesis.Evidence...), Evidence{})
		}
		for _, edit := range a.Edits {
			evidence = append(evidence, edit.Evidence)
		}
	}
	return evidence
}

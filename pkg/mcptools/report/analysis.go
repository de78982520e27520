// Package report defines the data in a tool's result: findings, coverage, notes and usage.
package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/citations"
)

// Severity is the impact of a [Finding].
type Severity string

// The severities, from highest to lowest.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
)

// SeverityNames returns the severities, from highest to lowest.
func SeverityNames() []string {
	return []string{string(Critical), string(High), string(Medium), string(Low)}
}

// ParseSeverity parses a severity, ignoring letter case.
func ParseSeverity(name string) (Severity, error) {
	normalized := strings.ToLower(strings.TrimSpace(name))
	if !slices.Contains(SeverityNames(), normalized) {
		return "", fmt.Errorf("%q is not a severity; use one of %s", name, strings.Join(SeverityNames(), ", "))
	}
	return Severity(normalized), nil
}

// Rank returns 0 for [Critical], and a larger number for each lower severity.
func (s Severity) Rank() int { return slices.Index(SeverityNames(), string(s)) }

// IsAtLeast reports whether s is equal to or higher than threshold.
func (s Severity) IsAtLeast(threshold Severity) bool { return s.Rank() <= threshold.Rank() }

// An Analysis is the structured output of an investigation tool.
type Analysis struct {
	Verdict  Verdict   `json:"verdict,omitempty"`
	Summary  string    `json:"summary,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	// Dismissed are the findings that .ex-review.json dismisses, and Fixed are those of the
	// thread's previous review that have been fixed. Neither counts toward the verdict.
	Dismissed []Finding `json:"dismissed,omitempty"`
	Fixed     []Finding `json:"fixed,omitempty"`
	// ReviewCount is the number of models times the number of samples, if it exceeds one.
	ReviewCount int          `json:"review_count,omitempty"`
	Hypotheses  []Hypothesis `json:"hypotheses,omitempty"` // debug: most likely first
	Tests       []TestFile   `json:"tests,omitempty"`      // testgen
	Edits       []Edit       `json:"edits,omitempty"`      // docgen
	// Raw is model output that could not be parsed, and so was not checked.
	Raw string `json:"raw_analysis,omitempty"`
	// Gaps are the reasons why the analysis may be incomplete. Any gap rules out [VerdictClean].
	Gaps []string `json:"gaps,omitempty"`
	// SeverityFilter, if set, is the lowest severity that Findings includes.
	SeverityFilter Severity `json:"severity_filter,omitempty"`
	// Status and Reason are the only fields set when the stepped form called no model.
	Status string `json:"status,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Evidence is a quote of the code, checked against the text that was sent to the model.
type Evidence struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Side is [SideOld] if the quote is a removed line. Line is then the number of the
	// line that follows it in the new version.
	Side  string `json:"side,omitempty"`
	Quote string `json:"quote,omitempty"`
	// Citation is "matched", "relocated" (File and Line were corrected) or
	// "not_found". A match proves the quote, not the claim.
	Citation string `json:"citation"`
}

// SideOld is the [Evidence.Side] of a line that a diff removes.
const SideOld = "old"

// IsVerified reports whether the quote was found.
func (e Evidence) IsVerified() bool {
	return e.Citation == citations.Matched || e.Citation == citations.Relocated
}

// A Hypothesis is a possible cause of a defect.
type Hypothesis struct {
	Cause      string     `json:"cause"`
	Likelihood string     `json:"likelihood,omitempty"` // as the model wrote it
	Evidence   []Evidence `json:"evidence,omitempty"`
	Check      string     `json:"check,omitempty"` // how to confirm or refute the cause
	Fix        string     `json:"fix,omitempty"`
}

// A TestFile is a proposed file. It has been neither written nor run.
type TestFile struct {
	Path      string `json:"path"`
	Framework string `json:"framework,omitempty"`
	Content   string `json:"content"`
}

// An Edit proposes a comment for the quoted line.
type Edit struct {
	Evidence
	Action  string `json:"action"` // "insert_before", "insert_after" or "replace"
	Comment string `json:"comment"`
}

// An Opinion is one model's response in a consensus.
type Opinion struct {
	Model  string `json:"model"`
	Stance string `json:"stance"`
	Status string `json:"status"` // "success" or "error"
	// Position is "for", "against", "mixed", the option that the model chose, or
	// "unclear" if the response states none.
	Position string `json:"position,omitempty"`
	Verdict  string `json:"verdict,omitempty"`
	// FirstPosition is the position in the first of two rounds.
	FirstPosition string `json:"first_position,omitempty"`
	Error         string `json:"error,omitempty"`
}

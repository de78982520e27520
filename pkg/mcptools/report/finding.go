package report

// A Finding is one defect or proposal.
type Finding struct {
	// ID is a hash of the path, the enclosing symbol, the cited source lines and Category.
	// It does not change if the lines move or the model rewords the finding.
	ID string `json:"id,omitempty"`
	// Status is set on a later review in a thread.
	Status   FindingStatus `json:"status,omitempty"`
	Severity Severity      `json:"severity"`
	// Category is one of [CategoryNames], or [CategorySecret].
	Category string `json:"category,omitempty"`
	// Confidence is the model's own estimate that the finding is correct: "high", "medium" or "low".
	Confidence string `json:"confidence,omitempty"`
	Title      string `json:"title"`
	Evidence
	// Trigger is the input or state that causes the defect.
	Trigger string `json:"trigger,omitempty"`
	Detail  string `json:"detail,omitempty"`
	Fix     string `json:"fix,omitempty"`
	// Edits implement Fix. They apply together or not at all.
	Edits []Replacement `json:"edits,omitempty"`
	// FoundBy lists the models that reported the finding, if there were several models or samples.
	// It is "server" for a secret, which is redacted before a model receives it.
	FoundBy []string `json:"found_by,omitempty"`
	// Count is how many of the [Analysis.ReviewCount] reviews reported the finding.
	Count int `json:"count,omitempty"`
	// CrossCheck is one of the CrossCheck constants, if a cross-check was requested.
	CrossCheck       string `json:"cross_check,omitempty"`
	CrossCheckReason string `json:"cross_check_reason,omitempty"`
	// CrossCheckEvidence is the code that the verifier quoted against the finding.
	CrossCheckEvidence *Evidence `json:"cross_check_evidence,omitempty"`
	// DismissalReason is the reason in .ex-review.json, for a finding in [Analysis.Dismissed].
	DismissalReason string `json:"dismissal_reason,omitempty"`
}

// IsRefuted reports whether a verifier disputed f with a quote that is in the new version of the code.
// Such a finding does not count toward the verdict.
func (f Finding) IsRefuted() bool {
	return f.CrossCheck == CrossCheckDisputed && f.CrossCheckEvidence != nil && f.CrossCheckEvidence.IsVerified() && f.CrossCheckEvidence.Side != SideOld
}

// The values of [Finding.CrossCheck].
const (
	CrossCheckConfirmed = "confirmed"
	CrossCheckDisputed  = "disputed"
	CrossCheckUnchecked = "unchecked"
)

// A FindingStatus compares a finding with the previous review in its thread.
type FindingStatus string

// The statuses of a finding.
const (
	StatusNew   FindingStatus = "new"   // the previous review did not report it
	StatusOpen  FindingStatus = "open"  // it was reported again, or its cited code is unchanged
	StatusFixed FindingStatus = "fixed" // its cited code has changed, and it was not reported again
)

// CategorySecret is the category of the findings that the server itself adds.
const CategorySecret = "secret"

// CategoryNames returns the categories that a model can assign. The first is the default.
func CategoryNames() []string {
	return []string{"correctness", "security", "concurrency", "performance", "standards", "maintainability"}
}

// A Replacement is a checked edit of one file. Old occurs exactly once in the reviewed version of
// File, as decoded to UTF-8 with LF line endings. Neither Old nor New contains a redaction marker.
type Replacement struct {
	File string `json:"file"`
	Old  string `json:"old"`
	New  string `json:"new"`
	// Line and Column are the one-based position of the first byte of Old. Column counts UTF-8 bytes.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
}

package report

// Metadata states which model responded, why it was selected, and what the call cost.
type Metadata struct {
	Tool         string `json:"tool_name,omitempty"`
	ModelUsed    string `json:"model_used,omitempty"`
	ProviderUsed string `json:"provider_used,omitempty"`
	Route        string `json:"route,omitempty"`
	// Notes describe everything that was omitted, truncated or substituted.
	Notes []string `json:"notes,omitempty"`
	// NoteCodes has the code of each element of Notes. Codes are stable; wording is not.
	NoteCodes []NoteCode `json:"note_codes,omitempty"`
	Usage     *Usage     `json:"usage,omitempty"`
}

// Usage is the total of all the requests of a call.
type Usage struct {
	InputTokens  int `json:"input_tokens"`
	CachedTokens int `json:"cached_tokens"`
	OutputTokens int `json:"output_tokens"`
	// CostUSD is nil, and CostUnknown is true, if a model's price is unknown.
	CostUSD     *float64 `json:"cost_usd,omitempty"`
	CostUnknown bool     `json:"cost_unknown,omitempty"`
	// Estimated is true if a vendor returned no token counts, so the server estimated them.
	Estimated bool `json:"estimated,omitempty"`
}

// A NoteCode classifies a note in [Metadata].
type NoteCode string

// The note codes.
const (
	NoteUnknownArgument     NoteCode = "unknown_argument"     // an argument was not recognized
	NoteUnusedArgument      NoteCode = "unused_argument"      // an argument had no effect
	NoteImplicitInput       NoteCode = "implicit_input"       // the server chose the input
	NoteNoChange            NoteCode = "no_change"            // git shows no change, or could not be run
	NoteInvalidEncoding     NoteCode = "invalid_encoding"     // a file is not valid UTF-8
	NoteStaleInput          NoteCode = "stale_input"          // the thread's copy of an input may be outdated
	NoteInputNotInThread    NoteCode = "input_not_in_thread"  // the thread does not contain an earlier input
	NoteContextIncomplete   NoteCode = "context_incomplete"   // optional context was omitted
	NoteHistoryTrimmed      NoteCode = "history_trimmed"      // old turns were shortened or omitted
	NoteProvider            NoteCode = "provider"             // the router or an adapter adjusted the request
	NoteModelChanged        NoteCode = "model_changed"        // another model responded
	NoteSingleModel         NoteCode = "single_model"         // no second model is available
	NoteUnsupportedFeature  NoteCode = "unsupported_feature"  // the model does not support images or tools
	NoteNoWebSearch         NoteCode = "no_web_search"        // a requested search did not run
	NoteOutputLimitReduced  NoteCode = "output_limit_reduced" // the spending cap lowered the output limit
	NotePartFailed          NoteCode = "part_failed"          // a request of a split review failed
	NoteResponseTruncated   NoteCode = "response_truncated"   // the response reached the output limit
	NoteResponseRedacted    NoteCode = "response_redacted"    // the response contained a key
	NoteResponseRepaired    NoteCode = "response_repaired"    // a repair request succeeded
	NoteRepairFailed        NoteCode = "repair_failed"        // a repair request failed
	NoteValueNormalized     NoteCode = "value_normalized"     // an unknown severity or action was replaced
	NoteNoProposals         NoteCode = "no_proposals"         // the response has no tests or hypotheses
	NoteFindingsFiltered    NoteCode = "findings_filtered"    // severity_filter removed findings
	NoteEditDropped         NoteCode = "edit_dropped"         // a finding's edits failed a check
	NoteFindingsCarried     NoteCode = "findings_carried"     // earlier findings stay open although the model omitted them
	NoteRoundFailed         NoteCode = "round_failed"         // a model gave no response in the second round of a consensus
	NoteProjectRules        NoteCode = "project_rules"        // project rules or .ex-review.json were applied or ignored
	NoteCachedResult        NoteCode = "cached_result"        // an identical review was stored, so no model was called
	NoteCrossChecked        NoteCode = "cross_checked"        // a second model checked the findings
	NoteCrossCheckFailed    NoteCode = "cross_check_failed"   // the cross-check gave no usable result
	NoteConcurrentTurns     NoteCode = "concurrent_turns"     // other calls appended to the thread
	NoteNewThread           NoteCode = "new_thread"           // a later step started a new thread
	NoteStoredResult        NoteCode = "stored_result"        // the result came from the store
	NoteStorageFailed       NoteCode = "storage_failed"       // the store rejected a write
	NoteCodeGraphIncomplete NoteCode = "code_graph"           // the tracer reports a limitation
)

// Package review turns model responses into verified findings and a verdict, through a list of stages.
package review

import (
	"context"
	"slices"
	"strconv"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/citations"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/reviewconfig"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// Options configure a review.
type Options struct {
	Format Format
	// SeverityFilter, if set, removes the findings below it.
	SeverityFilter report.Severity
	CrossCheck     bool
	// ReportSecrets adds a finding for each secret that was redacted.
	ReportSecrets bool
	// AttributeModels labels each finding, summary and gap with its model, even if there is only one.
	AttributeModels bool
	// Gaps are reasons, known in advance, why the verdict cannot be clean.
	Gaps []string

	// IsCodeReview enables finding ids and statuses, the result cache, and the fields below.
	IsCodeReview bool
	// NoCache ignores a cached result. The new result is still stored.
	NoCache bool
	// TrustChange is [Project.TrustChange].
	TrustChange bool
	// Standards is free text, in which each path of a file adds that file to the project rules.
	Standards string
	// Dismissals are set when the inputs have been collected.
	Dismissals []reviewconfig.Dismissal
}

// An Analysis is a [report.Analysis] with the data that is not part of the result's JSON.
type Analysis struct {
	report.Analysis
	// Answer is the free text of [FormatAnswer].
	Answer string
	// State is stored in the thread. It is nil unless [Options.IsCodeReview] is set.
	State *conversation.ReviewState
	// Cache is nil if there is nothing to add to the result cache.
	Cache *Cache
}

// A Reviewer runs the review of one call.
type Reviewer struct {
	*Options
	Dispatcher *dispatch.Dispatcher
	Recorder   *calllog.Recorder
	Graph      *codegraph.Index
	// Store is nil if results cannot be cached.
	Store CacheStore

	crossCheck crossCheckPlan
	cache      Cache
}

// A Pass contains the inputs and the outputs of the stages.
type Pass struct {
	Set    *document.Set
	Thread *conversation.Thread
	// Participants is empty if there was nothing to send.
	Participants []*dispatch.Participant
	// Reservation pays for the requests that [Reviewer.Plan] priced. It is nil if the responses were cached.
	Reservation *provider.Reservation

	Analysis Analysis
	Coverage *report.Coverage

	deliveries  []document.Delivery
	sources     sourceReader
	checker     *citations.Checker
	secretScope *workspace.Scope
	// carried are the earlier findings that stay open although the model omitted them, by id.
	// deferred are those that this review cannot decide, which only the thread retains.
	carried  map[string]conversation.TrackedFinding
	deferred []conversation.TrackedFinding
}

// Run runs the stages on pass, in order.
func (r *Reviewer) Run(ctx context.Context, pass *Pass) {
	pass.sources, pass.carried = sourceReader{set: pass.Set, graph: r.Graph}, map[string]conversation.TrackedFinding{}
	for _, stage := range []func(context.Context, *Pass){
		r.analyzeResponses,
		r.applySeverityFilter,
		r.addSecretFindings,
		r.identifyFindings,
		r.compareWithPreviousReview,
		r.applyDismissals,
		r.checkEdits,
		r.crossCheckFindings,
		r.rankFindings,
		r.computeVerdict,
		r.recordFindings,
		r.prepareCacheEntry,
	} {
		stage(ctx, pass)
	}
}

// getChecker returns the checker for the text that any participant received.
func (p *Pass) getChecker() *citations.Checker {
	if p.checker == nil {
		p.checker = citations.New(p.listDistinctBlocks())
	}
	return p.checker
}

func (p *Pass) listDistinctBlocks() (blocks []block.Block) {
	for _, exchange := range lists.Filter(dispatch.ListExchanges(p.Participants), dispatch.Exchange.Succeeded) {
		blocks = append(blocks, listReceivedBlocks(p.Set, exchange)...)
	}
	return lists.Distinct(blocks)
}

func (p *Pass) locateQuote(evidence report.Evidence) citations.Citation {
	return p.getChecker().Check(citations.Location{File: evidence.File, Line: evidence.Line}, evidence.Quote)
}

// analyzeResponses parses every response, checks its quotes, and merges the results.
func (r *Reviewer) analyzeResponses(ctx context.Context, pass *Pass) {
	isAttributed := r.AttributeModels || len(pass.Participants) > 1
	modelNames := map[string]string{}
	analyses := r.Dispatcher.MapConcurrently(pass.Participants, func(_ int, participant *dispatch.Participant) Analysis {
		return r.analyzeParticipant(ctx, participant)
	})
	for i, participant := range pass.Participants {
		if isAttributed && participant.Err == nil {
			// The samples of one model share a name, so findings carry the participant's index until they are merged.
			label := strconv.Itoa(i)
			modelNames[label] = calllog.GetModelID(dispatch.ListResponses(participant.Exchanges)[0])
			analyses[i].attributeTo(modelNames[label], label)
		}
	}
	pass.Analysis = mergeAnalyses(analyses)
	for i, finding := range pass.Analysis.Findings {
		if isAttributed {
			pass.Analysis.Findings[i].FoundBy = lists.Distinct(lists.Map(finding.FoundBy, func(label string) string { return modelNames[label] }))
		}
		if len(pass.Participants) > 1 {
			pass.Analysis.Findings[i].Count = len(finding.FoundBy)
		}
	}
	if len(pass.Participants) > 1 {
		pass.Analysis.ReviewCount = len(pass.Participants)
	}
	pass.deliveries = lists.Map(dispatch.ListExchanges(pass.Participants), dispatch.Exchange.Delivery)
}

func (r *Reviewer) analyzeParticipant(ctx context.Context, participant *dispatch.Participant) (analysis Analysis) {
	if participant.Err != nil {
		analysis.Gaps = []string{participant.Name + " failed: " + r.Recorder.DescribeError(participant.Err)}
		return analysis
	}
	exchanges := participant.Exchanges
	if failed := slices.DeleteFunc(slices.Clone(exchanges), dispatch.Exchange.Succeeded); len(failed) > 0 {
		r.Recorder.AddNote(report.NotePartFailed, "%d of %d parts failed, the first because: %s", len(failed), len(exchanges), r.Recorder.DescribeError(failed[0].Err))
	}
	succeeded := lists.Filter(exchanges, dispatch.Exchange.Succeeded)
	return mergeAnalyses(r.Dispatcher.MapConcurrently(succeeded, func(_ int, exchange dispatch.Exchange) Analysis {
		return r.analyzeExchange(ctx, participant.Task, exchange)
	}))
}

func (a *Analysis) attributeTo(model, label string) {
	a.Summary, a.Raw = textfmt.FormatField(model, a.Summary), textfmt.FormatField(model, a.Raw)
	for i := range a.Findings {
		a.Findings[i].FoundBy = []string{label}
	}
	a.Gaps = lists.Map(a.Gaps, func(gap string) string { return textfmt.FormatField(model, gap) })
}

func (r *Reviewer) applySeverityFilter(_ context.Context, pass *Pass) {
	if r.SeverityFilter == "" {
		return
	}
	analysis, totalCount := &pass.Analysis, len(pass.Analysis.Findings)
	analysis.Findings = slices.DeleteFunc(analysis.Findings, func(finding report.Finding) bool { return !finding.Severity.IsAtLeast(r.SeverityFilter) })
	if removedCount := totalCount - len(analysis.Findings); removedCount > 0 {
		r.Recorder.AddNote(report.NoteFindingsFiltered, "severity_filter removed %s below %s", textfmt.FormatCount(removedCount, "finding"), r.SeverityFilter)
	}
}

func (r *Reviewer) addSecretFindings(_ context.Context, pass *Pass) {
	if r.ReportSecrets {
		secretFindings := mergeFindings([][]report.Finding{pass.Set.SecretFindings})
		for i := range secretFindings {
			secretFindings[i].Category = report.CategorySecret
		}
		pass.Analysis.Findings = slices.Concat(secretFindings, pass.Analysis.Findings)
	}
}

// applyDismissals moves each dismissed finding whose severity has not risen to Dismissed.
func (r *Reviewer) applyDismissals(_ context.Context, pass *Pass) {
	dismissalsByID := map[string]reviewconfig.Dismissal{}
	for _, dismissal := range r.Dismissals {
		dismissalsByID[dismissal.ID] = dismissal
	}
	analysis := &pass.Analysis
	analysis.Findings = slices.DeleteFunc(analysis.Findings, func(finding report.Finding) bool {
		dismissal, isDismissed := dismissalsByID[finding.ID]
		if !isDismissed {
			return false
		}
		if dismissal.Severity != "" && !report.Severity(dismissal.Severity).IsAtLeast(finding.Severity) {
			r.Recorder.AddNote(report.NoteProjectRules, "the finding %s was dismissed as %s, and counts again because it is now %s", finding.ID, dismissal.Severity, finding.Severity)
			return false
		}
		finding.DismissalReason, finding.Edits = dismissal.Reason, nil
		analysis.Dismissed = append(analysis.Dismissed, finding)
		return true
	})
}

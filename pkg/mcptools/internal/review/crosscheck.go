package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/citations"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/modeljson"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jsonobject"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	crossCheckContextLines = 80
	maxCrossCheckTokens    = 50_000 // the largest input that is priced in advance
)

// crossCheckPlan contains the candidates for the model that tries to refute the findings.
type crossCheckPlan struct {
	ranked provider.Decision
	cost   provider.Cost
	err    error
}

// A claim is what the verifier learns about a finding. It omits who reported it, and how confidently.
type claim struct {
	Number int    `json:"id"`
	Title  string `json:"title"`
	report.Evidence
	Trigger string `json:"trigger,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

func newClaim(number int, finding report.Finding) claim {
	return claim{number, finding.Title, finding.Evidence, finding.Trigger, finding.Detail}
}

// A crossCheckResult is the verifier's judgment of one finding. The result cache stores its JSON form.
type crossCheckResult struct {
	Verdict  string           `json:"verdict"`
	Reason   string           `json:"reason"`
	Evidence *report.Evidence `json:"evidence,omitempty"`
}

func (c crossCheckResult) applyTo(finding *report.Finding) {
	finding.CrossCheck, finding.CrossCheckReason, finding.CrossCheckEvidence = c.Verdict, c.Reason, c.Evidence
}

// Plan returns the estimated cost of the requests that the stages will send, for the call to reserve in advance.
func (r *Reviewer) Plan(ctx context.Context, participants []*dispatch.Participant) provider.Cost {
	var finders []provider.Model
	for _, participant := range participants {
		if participant.Err == nil {
			finders = append(finders, participant.Decision.Models[0])
		}
	}
	if !r.CrossCheck || len(finders) == 0 {
		return provider.Cost{}
	}
	set := participants[0].Task.Set
	tokens := min(document.SumTokens(set.Documents)+document.SumTokens(set.Context)+2000, maxCrossCheckTokens)
	needs := provider.Needs{Model: dispatch.Auto, Tokens: tokens, MinTokens: 1, Deep: true, Search: provider.SearchDisabled}
	if i := slices.IndexFunc(finders, isLocalModel); i >= 0 { // the alternatives to a local model are local
		needs.Current, needs.CurrentSpecified = &finders[i], true
	}
	r.crossCheck.ranked, r.crossCheck.err = r.Dispatcher.RankAlternatives(ctx, needs)
	if verifier, err := r.crossCheck.selectVerifier(finders); err == nil {
		outputTokens := min(new(provider.Request).OutputCap(verifier), dispatch.ReducedOutputLimit)
		r.crossCheck.cost = provider.Cost{Tokens: tokens + outputTokens, USD: verifier.Priced(provider.Usage{InputTokens: tokens, OutputTokens: outputTokens}).CostUSD}
	}
	return r.crossCheck.cost
}

func isLocalModel(model provider.Model) bool { return model.Local }

// selectVerifier prefers a model that is not among finders, then one that supports tool calls, then one of another
// vendor. It never returns the only finder. If any finder is local, the verifier is too.
func (p crossCheckPlan) selectVerifier(finders []provider.Model) (provider.Model, error) {
	if p.err != nil {
		return provider.Model{}, p.err
	}
	countFinders := func(candidate provider.Model) int {
		return len(lists.Filter(finders, func(finder provider.Model) bool {
			return finder.ID == candidate.ID && finder.Provider == candidate.Provider
		}))
	}
	candidates := lists.Filter(p.ranked.Models, func(candidate provider.Model) bool {
		return countFinders(candidate) < len(finders) && (candidate.Local || !slices.ContainsFunc(finders, isLocalModel))
	})
	if len(candidates) == 0 {
		return provider.Model{}, errors.New("there is no second model (the findings of a local model are sent only to another local model); configure one")
	}
	vendors := lists.Map(finders, dispatch.GetVendor)
	candidates = lists.FilterOrAll(candidates, func(candidate provider.Model) bool { return countFinders(candidate) == 0 })
	candidates = lists.FilterOrAll(candidates, func(candidate provider.Model) bool { return !candidate.NoTools })
	return lists.FilterOrAll(candidates, func(candidate provider.Model) bool { return !slices.Contains(vendors, dispatch.GetVendor(candidate)) })[0], nil
}

// crossCheckFindings marks each of the models' findings confirmed, disputed or unchecked. It removes none.
func (r *Reviewer) crossCheckFindings(ctx context.Context, pass *Pass) {
	var findings []*report.Finding
	for i, finding := range pass.Analysis.Findings {
		if r.CrossCheck && !isSecret(finding) && len(pass.Participants) > 0 {
			findings = append(findings, &pass.Analysis.Findings[i])
			crossCheckResult{Verdict: report.CrossCheckUnchecked, Reason: "no second model returned a verdict on it"}.applyTo(findings[len(findings)-1])
		}
	}
	if len(findings) == 0 {
		return
	}
	responses := dispatch.ListResponses(dispatch.ListExchanges(pass.Participants))
	verifier, err := r.crossCheck.selectVerifier(lists.Map(responses, func(response *provider.Response) provider.Model { return response.Model }))
	if err == nil {
		err = r.verifyFindings(ctx, pass, verifier, findings)
	}
	if err != nil {
		r.Recorder.AddNote(report.NoteCrossCheckFailed, "the cross-check did not run: %s", r.Recorder.DescribeError(err))
	}
}

// verifyFindings sends verifier the findings that have no cached result.
func (r *Reviewer) verifyFindings(ctx context.Context, pass *Pass, verifier provider.Model, findings []*report.Finding) error {
	computeCacheKey := func(finding *report.Finding) string {
		return computeHash(fmt.Sprintf("%s %s %s %s", verifier.Provider, verifier.ID, prompt.LoadTemplate("crosscheck"), jsonobject.Encode(newClaim(0, *finding))))
	}
	findings = slices.DeleteFunc(findings, func(finding *report.Finding) bool {
		result, isCached := r.cache.entry.Checks[computeCacheKey(finding)]
		if isCached {
			result.applyTo(finding)
		}
		return isCached
	})
	if len(findings) == 0 {
		r.Recorder.AddNote(report.NoteCrossChecked, "the findings were cross-checked by %s", verifier.ID)
		return nil
	}
	exchange := r.sendCrossCheck(ctx, pass, verifier, findings)
	if exchange.Err != nil {
		return exchange.Err
	}
	for i, result := range r.parseCrossCheck(pass, exchange) {
		if i >= 0 && i < len(findings) {
			if result.applyTo(findings[i]); result.Verdict != report.CrossCheckUnchecked {
				r.cache.updateEntry(func(entry *cacheEntry) { entry.Checks[computeCacheKey(findings[i])] = result })
			}
		}
	}
	return nil
}

// parseCrossCheck returns the verifier's results by the zero-based index of their claim, with each quote checked.
func (r *Reviewer) parseCrossCheck(pass *Pass, exchange dispatch.Exchange) map[int]crossCheckResult {
	pass.deliveries = append(pass.deliveries, document.Delivery{ReadBlocks: exchange.Delivery().ReadBlocks})
	verifierID := calllog.GetModelID(exchange.Response)
	if len(exchange.Omitted) > 0 {
		r.Recorder.AddNote(report.NoteContextIncomplete, "some of the cited code did not fit the context window of %s", verifierID)
	}
	parsed, err := modeljson.Decode[struct{ Checks modeljson.List }](exchange.Response.Text, "checks")
	if err != nil {
		r.Recorder.AddNote(report.NoteCrossCheckFailed, "the cross-check by %s could not be parsed, and is in raw_analysis", verifierID)
		pass.Analysis.Raw = textfmt.JoinParagraphs(pass.Analysis.Raw, textfmt.FormatField("The cross-check", exchange.Response.Text))
		return nil
	}
	r.Recorder.AddNote(report.NoteCrossChecked, "the findings were cross-checked by %s", verifierID)
	quotes := converter{citations.New(listReceivedBlocks(pass.Set, exchange)), r.Recorder}
	results := map[int]crossCheckResult{}
	for _, check := range parsed.Checks {
		result := crossCheckResult{Verdict: normalizeCrossCheck(check.Take("verdict")), Reason: check.Take("reason")}
		if evidence := quotes.checkEvidence(check); result.Verdict == report.CrossCheckDisputed && evidence.Quote != "" {
			result.Evidence = &evidence
		}
		results[check.TakeInt("id")-1] = result
	}
	return results
}

func normalizeCrossCheck(verdict string) string {
	switch strings.ToLower(strings.TrimSpace(verdict)) {
	case "confirmed":
		return report.CrossCheckConfirmed
	case "disputed", "refuted", "rejected":
		return report.CrossCheckDisputed
	}
	return report.CrossCheckUnchecked
}

// sendCrossCheck sends the claims without the thread or the reviewers' reasoning, so that the verifier is independent.
func (r *Reviewer) sendCrossCheck(ctx context.Context, pass *Pass, verifier provider.Model, findings []*report.Finding) dispatch.Exchange {
	reservation := pass.Reservation
	if reservation == nil {
		var err error
		if reservation, err = r.Dispatcher.Reserve(ctx, nil, r.crossCheck.cost); err != nil {
			return dispatch.Exchange{Err: err}
		}
	}
	claims := make([]claim, len(findings))
	for i, finding := range findings {
		claims[i] = newClaim(i+1, *finding)
	}
	reviewTask := pass.Participants[0].Task
	task := &prompt.Task{
		Settings: prompt.Settings{Effort: reviewTask.Effort, Search: provider.SearchDisabled},
		Thread:   new(conversation.Thread), Set: collectCitedCode(pass, claims), Tools: reviewTask.Tools,
		Text: textfmt.JoinParagraphs(prompt.LoadTemplate("crosscheck"), string(jsonobject.Encode(claims))),
		Format: newJSONFormat("cross_check", declareArray("checks", slices.Concat(
			[]string{`"id":{"type":"integer"}`, declareString("reason")}, declareEvidence(),
			[]string{declareEnum("verdict", report.CrossCheckConfirmed, report.CrossCheckDisputed)})...)),
	}
	r.Recorder.ReportMilestone(ctx, "cross-checking %s with %s", textfmt.FormatCount(len(claims), "finding"), verifier.ID)
	return r.Dispatcher.SendTask(ctx, task, dispatch.PinModel(r.crossCheck.ranked, verifier), reservation)
}

// collectCitedCode returns the code around each claim, as the reviewing models received it.
func collectCitedCode(pass *Pass, claims []claim) *document.Set {
	cited := &document.Set{Context: pass.Set.Context}
	linesByPath := map[string][]int{}
	for _, claim := range claims {
		linesByPath[claim.File] = append(linesByPath[claim.File], claim.Line)
	}
	isNew := lists.NewDuplicateFilter[block.Block]()
	for _, received := range pass.listDistinctBlocks() {
		if lines := linesByPath[received.Path]; len(lines) > 0 {
			if excerpt := received.Select(document.MatchLinesNear(lines, crossCheckContextLines)); excerpt.Body != "" && isNew(excerpt) {
				cited.Documents = append(cited.Documents, document.New(excerpt))
			}
		}
	}
	return cited
}

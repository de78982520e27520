package pipeline

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/consensus"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/review"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// newReviewer returns a reviewer that plans no request if request is not a review.
func (p *Pipeline) newReviewer(request Request, dispatcher *dispatch.Dispatcher) *review.Reviewer {
	store, _ := p.config.Threads.Threads.(review.CacheStore) // nil if it cannot delete a cached review with its thread
	return &review.Reviewer{Options: cmp.Or(request.Review, new(review.Options)), Dispatcher: dispatcher, Recorder: p.recorder, Graph: p.config.Graph, Store: store}
}

// evaluateResponses converts the responses of participants to an analysis, opinions or plain text.
func (p *Pipeline) evaluateResponses(ctx context.Context, request Request, reviewer *review.Reviewer, participants []*dispatch.Participant, reservation *provider.Reservation) Outcome {
	set, exchanges := participants[0].Task.Set, dispatch.ListExchanges(participants)
	first := exchanges[slices.IndexFunc(exchanges, dispatch.Exchange.Succeeded)]
	outcome := Outcome{Response: first.Response, Text: first.FullText(), Sources: dispatch.ListSources(dispatch.ListResponses(exchanges)...)}
	if request.Review != nil {
		pass := &review.Pass{Set: set, Thread: p.thread, Participants: participants, Reservation: reservation}
		reviewer.Run(ctx, pass)
		outcome.Analysis, outcome.Coverage = &pass.Analysis, pass.Coverage
	} else {
		outcome.Coverage = set.ComputeCoverage(lists.Map(exchanges, dispatch.Exchange.Delivery))
	}
	if request.Consensus != nil {
		outcome.Opinions = request.Consensus.ListOpinions(participants, p.recorder.DescribeError)
	}

	coverage := outcome.Coverage
	coverage.Redactions += p.recorder.RedactionCount()
	for _, participant := range participants {
		if partCount := len(participant.Exchanges); partCount > 1 {
			coverage.Parts = max(coverage.Parts, partCount)
		}
	}
	if len(set.Documents)+len(coverage.Skipped)+len(coverage.FilesRead)+coverage.Redactions == 0 {
		outcome.Coverage = nil
	}
	return outcome
}

// reviewWithoutModel returns the outcome of a change that contains no text.
func (p *Pipeline) reviewWithoutModel(ctx context.Context, request Request, reviewer *review.Reviewer, set *document.Set) Outcome {
	// Such a prompt is probably piped input in a format that is not a unified diff.
	if strings.Contains(strings.TrimSpace(request.Prompt), "\n") && len(set.Skipped) == 0 {
		reviewer.Gaps = append(slices.Clip(reviewer.Gaps), "git shows no change and the prompt is not a unified diff, so nothing was reviewed")
	}
	pass := &review.Pass{Set: set, Thread: p.thread}
	reviewer.Run(ctx, pass)
	return Outcome{ThreadID: p.thread.StoredID(), Analysis: &pass.Analysis, Coverage: pass.Coverage}
}

// reportSecrets returns the outcome of a failed call: the secret findings, which need no model.
func reportSecrets(request Request, set *document.Set) Outcome {
	if set == nil || request.Review == nil || !request.Review.ReportSecrets || len(set.SecretFindings) == 0 {
		return Outcome{}
	}
	return Outcome{Analysis: &review.Analysis{Analysis: report.Analysis{
		Verdict: report.VerdictFindings, Findings: set.SecretFindings, Gaps: []string{"no model reviewed the remaining code"},
	}}}
}

// obtainResponses takes the responses of participants from the result cache, or else reserves the cost of all
// the call's requests and sends theirs. It returns the reservation for the review's later requests.
func obtainResponses(ctx context.Context, request Request, reviewer *review.Reviewer, participants []*dispatch.Participant) (*provider.Reservation, error) {
	dispatcher, laterCost := reviewer.Dispatcher, reviewer.Plan(ctx, participants)
	if reviewer.RestoreResponses(ctx, participants) {
		return nil, nil
	}
	secondRound := request.Consensus.PlanSecondRound(dispatcher, participants)
	reservation, err := dispatcher.Reserve(ctx, slices.Concat(participants, secondRound), laterCost)
	if err != nil {
		return nil, err
	}
	if err := dispatcher.Send(ctx, participants, request.OnEvent); err != nil {
		return nil, err
	}
	consensus.RunSecondRound(ctx, dispatcher, reviewer.Recorder, participants, secondRound)
	reviewer.RecordResponses(participants)
	return reservation, nil
}

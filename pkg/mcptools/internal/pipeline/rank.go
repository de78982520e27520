package pipeline

import (
	"cmp"
	"context"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/logfile"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/collect"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/review"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const (
	// maxDebugTokens is the size from which the search for one fault is ranked, even if it fits the model.
	maxDebugTokens = 128_000
	// maxCompleteTokens is the size from which directories are ranked without being compared with a context window.
	maxCompleteTokens = 2_000_000
	// maxBytesPerToken is an upper bound, so that text above a limit in bytes is also above the limit in tokens.
	maxBytesPerToken = 4
	// maxInputQueryBytes limits what one attachment or log adds to the query.
	maxInputQueryBytes = 8 << 10
)

func (r Request) searchesForFault() bool {
	return r.Review != nil && r.Review.Format == review.FormatHypotheses
}

// getRankingThreshold returns the token count above which directories and globs are ranked for any model.
func (r Request) getRankingThreshold() int {
	switch {
	case r.ContextTokens > 0:
		return r.ContextTokens
	case r.searchesForFault():
		return maxDebugTokens
	}
	return maxCompleteTokens
}

func (p *Pipeline) getRankingPolicy(request Request) collect.RankingPolicy {
	if request.SendsEverything {
		if request.ContextTokens > 0 {
			p.recorder.AddNote(report.NoteUnusedArgument, "context_tokens had no effect: a review sends every line; to send less, use exclude")
		}
		return collect.RankingPolicy{}
	}
	return collect.RankingPolicy{
		MaxDirectoryBytes: min(request.getRankingThreshold(), maxCompleteTokens) * maxBytesPerToken,
		RanksProject:      *cmp.Or(request.Explore, new(request.searchesForFault() && *cmp.Or(p.config.DefaultExplore, new(true)))),
		RanksFollowUps:    *cmp.Or(request.Explore, p.config.DefaultExplore, new(true)),
	}
}

func needsRanking(request Request, set *document.Set) bool {
	directoryFiles := lists.Filter(set.Documents, func(file document.Document) bool { return file.IsFromDirectory })
	return set.Candidates != nil && (set.Candidates.IsDeferred || document.SumTokens(directoryFiles) > request.getRankingThreshold())
}

// rankCandidates replaces the directories of task with their most relevant ranges.
func (p *Pipeline) rankCandidates(ctx context.Context, request Request, task *prompt.Task) error {
	set, wasEmpty := task.Set, task.Set.IsEmpty()
	if err := p.retriever.RankCandidates(ctx, set, buildQuery(request, task), cmp.Or(request.ContextTokens, p.config.ContextTokens)); err != nil {
		return err
	}
	if !wasEmpty && set.IsEmpty() && set.Ranking == nil {
		return collect.NewUnreadableError(set)
	}
	if request.Review == nil && !*cmp.Or(request.Explore, new(false)) && !*cmp.Or(p.config.DefaultExplore, new(false)) { // only ranking gives this call read tools
		set.Workspace = set.Workspace.WithExactScopes()
	}
	return nil
}

// buildQuery returns the caller's text, followed by the head, the tail and the errors of each attachment and log.
func buildQuery(request Request, task *prompt.Task) string {
	texts := []string{task.CallerText}
	if step := request.Step; step != nil {
		texts = append(append(texts, step.Hypothesis, step.Findings), step.Context...)
	}
	for _, input := range task.Set.Documents {
		if !input.IsFromDirectory && (input.AbsolutePath == "" || logfile.IsLog(input.Path, input.Body)) {
			texts = append(texts, logfile.Reduce(string(input.ExtractSource()), maxInputQueryBytes))
		}
	}
	return textfmt.JoinParagraphs(texts...)
}

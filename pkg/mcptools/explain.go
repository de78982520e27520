package mcptools

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// An Explanation states what the first requests of a call would contain. It does not
// include later requests: tool rounds, repairs, further samples and cross-checks.
type Explanation struct {
	Decision provider.Decision `json:"-"`
	// RequestCount is greater than 1 for a review that is split.
	RequestCount int `json:"requests"`
	InputTokens  int `json:"input_tokens"`
	// InputUSD is the cost of the input, and MaxUSD adds that of the output limit. They are nil if the price is unknown.
	InputUSD *float64         `json:"input_usd,omitempty"`
	MaxUSD   *float64         `json:"max_usd,omitempty"`
	Inputs   []ExplainedInput `json:"inputs"`
	Coverage *report.Coverage `json:"coverage"`
}

// An ExplainedInput is a file, an excerpt, a diff or other text that a request would contain.
type ExplainedInput struct {
	Path string `json:"path"`
	// Lines is empty unless the input is an excerpt. Its form is 1-20,35.
	Lines  string `json:"lines,omitempty"`
	Tokens int    `json:"tokens"`
	Reason string `json:"reason"`
}

// Explain is like [Toolset.Route], and also returns what the call would send, why, and the estimated cost.
func (s *Toolset) Explain(ctx context.Context, name string, arguments json.RawMessage) (*Explanation, error) {
	participant, err := s.planCall(ctx, name, arguments, true)
	if err != nil {
		return nil, err
	}
	model, parts := participant.Decision.Models[0], participant.ListParts()
	explanation := &Explanation{Decision: participant.Decision, RequestCount: len(parts), Inputs: []ExplainedInput{}}
	var deliveries []document.Delivery
	var inputUSD, maxUSD float64
	for _, part := range parts {
		tokens := provider.EstimateRequest(part.Request)
		explanation.InputTokens += tokens
		inputUSD, maxUSD = inputUSD+model.Priced(provider.Usage{InputTokens: tokens}).CostUSD, maxUSD+part.Request.Cost(model).USD
		for i, sent := range slices.Concat(part.Sent, part.Extra) {
			explanation.Inputs = append(explanation.Inputs, explainInput(sent, i < len(part.Sent)))
		}
		deliveries = append(deliveries, document.Delivery{Packing: part.Packing})
	}
	if model.Price != nil {
		explanation.InputUSD, explanation.MaxUSD = &inputUSD, &maxUSD
	}
	explanation.Coverage = participant.Task.Set.ComputeCoverage(deliveries)
	return explanation, nil
}

func explainInput(sent document.Document, isRequested bool) ExplainedInput {
	input := ExplainedInput{Path: sent.Path, Tokens: sent.Tokens}
	if sent.Kind == block.Excerpt {
		input.Lines = workspace.FormatLineRanges(document.ListLineRanges(sent.Block))
	}
	switch {
	case sent.IsRanked():
		input.Reason = "ranked: " + strings.Join(lists.Distinct(lists.Map(sent.Ranges, func(ranked document.RankedRange) string { return ranked.Reason })), ", ")
	case sent.Kind == block.Diff || sent.Kind == block.DiffPart:
		input.Reason = "diff"
	case sent.Kind == block.Outline:
		input.Reason = "outline of a file that does not fit"
	case sent.IsFromDirectory:
		input.Reason = "in a specified directory or glob"
	case isRequested:
		input.Reason = "specified"
	default:
		input.Reason = "context"
	}
	input.Reason = textfmt.JoinNonEmpty("; ", input.Reason, sent.Note)
	return input
}

package review

import (
	"context"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/citations"
	"github.com/ex-mcp/ex-mcp-server/internal/modeljson"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A decodedResponse is a parsed response with the text that it was parsed from.
type decodedResponse struct {
	parsedResponse
	// originalText is the response before any repair. interimText is the model's other text:
	// what it wrote beside tool calls, or in reply to a request for the "completed" field.
	originalText, interimText string
	isRepaired, isUnparsable  bool
}

// decodeResponse parses the response of exchange, with at most one repair request.
func (r *Reviewer) decodeResponse(ctx context.Context, exchange dispatch.Exchange) decodedResponse {
	decoded := decodedResponse{originalText: exchange.Response.Text, interimText: exchange.InterimText()}
	var err error
	decoded.parsedResponse, err = parseResponse(decoded.originalText, r.Format)
	switch {
	case err != nil:
		decoded.parsedResponse, err = r.repairJSON(ctx, exchange, err)
		decoded.prose, decoded.isRepaired, decoded.isUnparsable = decoded.originalText, true, err != nil
	case decoded.completed == nil:
		var text string
		decoded.completed, text = r.requestCompleted(ctx, exchange)
		decoded.interimText = textfmt.JoinParagraphs(decoded.interimText, text)
	}
	if r.Format == FormatAnswer && decoded.Answer == "" {
		decoded.Answer, decoded.prose = modeljson.Text(decoded.prose), ""
	}
	return decoded
}

// analyzeExchange decodes one response and checks its quotes. It discards none of the model's text.
func (r *Reviewer) analyzeExchange(ctx context.Context, task *prompt.Task, exchange dispatch.Exchange) Analysis {
	decoded := r.decodeResponse(ctx, exchange)
	blocks := listReceivedBlocks(task.Set, exchange)
	hasCode := len(blocks) > 0 || provider.HasImages(exchange.Request.Messages)
	if r.Format == FormatHypotheses { // a stack trace in the prompt is evidence too
		blocks = append(blocks, block.Block{Kind: block.Plain, Path: "prompt", Body: task.CallerText})
	}
	analysis := converter{citations.New(blocks), r.Recorder}.convertResponse(decoded.parsedResponse)
	analysis.Gaps = listGaps(decoded, exchange.Response, hasCode)
	if !decoded.isUnparsable {
		r.checkContent(&analysis, decoded)
	}
	return analysis
}

// listGaps returns the conditions for a clean verdict that a response does not meet.
func listGaps(decoded decodedResponse, response *provider.Response, hasCode bool) (gaps []string) {
	if !hasCode {
		gaps = append(gaps, "the model received no code")
	}
	if response.Truncated {
		gaps = append(gaps, "the output limit truncated the model's response")
	}
	if response.Unconfirmed {
		gaps = append(gaps, "the response ended without a finish reason, so it may be truncated")
	}
	switch {
	case decoded.isUnparsable:
		gaps = append(gaps, "the model's response could not be parsed, so it is unchecked")
	case decoded.completed == nil:
		gaps = append(gaps, "the model did not confirm that it completed the task")
	case !*decoded.completed:
		gaps = append(gaps, "the model reported that it did not complete the task")
	}
	return gaps
}

// checkContent adds a gap if the text of a response disagrees with its structured fields.
func (r *Reviewer) checkContent(analysis *Analysis, decoded decodedResponse) {
	text, findings := decoded.originalText, analysis.Findings
	hasUnlisted := hasUnlistedFindings(text, decoded.parsedResponse, findings) || decoded.isRepaired && len(findings) == 0 && !isEmptyReview(text)
	if hasUnlistedFindings(decoded.interimText, parsedResponse{prose: decoded.interimText}, findings) {
		hasUnlisted, text = true, textfmt.JoinParagraphs(decoded.interimText, text)
	}
	hasProposals := len(analysis.Tests)+len(analysis.Hypotheses)+len(analysis.Edits) > 0
	switch {
	case hasUnlisted && !hasProposals:
		analysis.Raw = text
		analysis.Gaps = append(analysis.Gaps, "the model's text in raw_analysis may report more than findings does")
	case slices.ContainsFunc(analysis.Tests, func(test report.TestFile) bool { return test.Content == "" }):
		analysis.Gaps = append(analysis.Gaps, "a proposed test has no content")
	case !hasProposals && (r.Format == FormatTests || r.Format == FormatHypotheses):
		r.Recorder.AddNote(report.NoteNoProposals, "the model proposed no %s", r.Format)
	}
}

// listReceivedBlocks returns the text that the model of exchange received, without
// the thread's copies of the files and diffs that have changed since.
func listReceivedBlocks(set *document.Set, exchange dispatch.Exchange) []block.Block {
	currentIDs := map[string][]string{}
	for _, path := range set.UnreadablePaths {
		currentIDs[path] = nil
	}
	for _, current := range slices.Concat(set.Documents, set.Context) {
		if current.Kind != block.Excerpt {
			currentIDs[current.Path] = append(currentIDs[current.Path], current.ID)
		}
	}
	isOutdated := map[document.Key]bool{}
	for _, diff := range set.OutdatedDiffs {
		isOutdated[document.GetKey(diff)] = true
	}
	messages := exchange.Request.Messages
	blocks := slices.Concat(document.ParseBlocks(messages[len(messages)-1:]), document.ParseBlocks(exchange.Response.Earlier))
	for _, earlier := range document.ParseBlocks(messages[:len(messages)-1]) {
		ids, isCollected := currentIDs[earlier.Path]
		if !isOutdated[document.GetKey(earlier)] && (!isCollected || slices.Contains(ids, earlier.ID)) {
			blocks = append(blocks, earlier)
		}
	}
	return blocks
}

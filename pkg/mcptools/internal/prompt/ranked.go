package prompt

import (
	"fmt"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
)

// addRankedRanges adds to part the repository map, and the best ranges of ranked that history does not contain.
func (p Packer) addRankedRanges(part *Part, ranked []document.Document, history History, tokenBudget int) {
	ranking := p.Task.Set.Ranking
	if len(p.Base.Tools) > 0 {
		tokenBudget = tokenBudget * 3 / 4 // the remainder is for tool results
	}
	if history.StrippedCount == 0 {
		tokenBudget = min(tokenBudget, ranking.MaxNewTokens)
	}
	earlierBlocks := document.ParseBlocks(history.Messages)
	repositoryMap, hasMap := truncateMap(ranking.Map, tokenBudget/10)
	if hasMap = hasMap && !slices.ContainsFunc(earlierBlocks, func(earlier block.Block) bool { return earlier.Path == document.MapTitle }); hasMap {
		tokenBudget -= repositoryMap.Tokens
	}

	isInThread := newThreadRangeMatcher(earlierBlocks)
	completeCount := 0
	for i, ranges := range document.TakeBestRanges(ranked, tokenBudget, isInThread) {
		file := ranked[i]
		newRanges := lists.Filter(ranges, func(next document.RankedRange) bool { return !isInThread(file, next) })
		isComplete := file.IsCompleteFile() && len(ranges) == len(file.Ranges)
		switch {
		case isComplete && len(newRanges) == len(ranges):
			part.Sent = append(part.Sent, file)
		case len(newRanges) > 0:
			part.Extra = append(part.Extra, file.SelectRanges(newRanges))
		}
		switch {
		case isComplete && len(newRanges) < len(ranges):
			part.InThread = append(slices.Clip(part.InThread), file)
		case !isComplete && len(ranges) > 0:
			part.RankedExcerpts = append(part.RankedExcerpts, file.SelectRanges(ranges))
		}
		if isComplete {
			completeCount++
		}
	}
	if completeCount == ranking.FileCount {
		return
	}
	if hasMap {
		part.Extra = append(part.Extra, repositoryMap)
	}
	part.notice = textfmt.JoinParagraphs(part.notice, fmt.Sprintf("Of %s, you have only the ranges that a text search ranked highest for this request. "+
		"Code that you do not see may exist: read it if you have tools, or else say so where it limits your answer.", textfmt.FormatCount(ranking.FileCount, "file")))
}

// truncateMap returns the first lines of repositoryMap that fit in tokenBudget.
func truncateMap(repositoryMap document.Document, tokenBudget int) (truncated document.Document, fits bool) {
	content := repositoryMap.Block
	for truncated = repositoryMap; truncated.Tokens > tokenBudget && content.Body != ""; truncated = document.New(content) {
		end := len(content.Body) * 3 / 4
		for end > 0 && content.Body[end-1] != '\n' {
			end--
		}
		content.Body = content.Body[:end]
	}
	return truncated, content.Body != ""
}

// newThreadRangeMatcher returns a predicate for the ranges that blocks contain in the current version of their file.
func newThreadRangeMatcher(blocks []block.Block) func(document.Document, document.RankedRange) bool {
	lastIDs, linesByPath := map[string]string{}, map[string][]workspace.LineRange{}
	for _, earlier := range blocks {
		if !earlier.IsCompleteFile() && earlier.Kind != block.Excerpt {
			continue
		}
		if lastIDs[earlier.Path] != earlier.ID {
			lastIDs[earlier.Path], linesByPath[earlier.Path] = earlier.ID, nil
		}
		linesByPath[earlier.Path] = append(linesByPath[earlier.Path], document.ListLineRanges(earlier)...)
	}
	return func(file document.Document, ranked document.RankedRange) bool {
		lines := ranked.Lines[0]
		return lastIDs[file.Path] == file.ID && slices.ContainsFunc(linesByPath[file.Path], func(earlier workspace.LineRange) bool {
			return earlier.Start <= lines.Start && lines.End <= earlier.End
		})
	}
}

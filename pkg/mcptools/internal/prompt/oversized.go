package prompt

import (
	"context"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/ranking"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// rankDocuments ranks the complete files among documents for the caller's text. Their text is already in memory.
func (p Packer) rankDocuments(documents []document.Document) ranking.Result {
	corpus := ranking.Corpus{
		Files: lists.Map(documents, func(file document.Document) ranking.File {
			return ranking.File{Path: file.Path, Size: int64(len(file.Body))}
		}),
		Read: func(index int) (text, skipReason string, err error) {
			if !documents[index].IsCompleteFile() {
				return "", "not a complete file", nil
			}
			return string(documents[index].ExtractSource()), "", nil
		},
	}
	result, _ := ranking.Rank(context.Background(), corpus, p.Task.CallerText, ranking.Options{}) // it fails only if its context ends
	return result
}

// sortDirectoryFiles moves the files of directories after the others, most relevant first.
// They reach the packer unranked only if a vendor rejects a request that was estimated to fit.
func (p Packer) sortDirectoryFiles(documents []document.Document) []document.Document {
	isRankable := func(file document.Document) bool { return file.IsFromDirectory && file.IsCompleteFile() }
	files := lists.Filter(documents, isRankable)
	sortedFiles := lists.Map(p.rankDocuments(files).FileIndexes, func(index int) document.Document { return files[index] })
	return append(slices.DeleteFunc(slices.Clone(documents), isRankable), sortedFiles...)
}

// addRelevantRanges adds to part the ranges of oversized that match the caller's text, and reports
// whether there were any. omitted has the coverage entry of each element of oversized.
func (p Packer) addRelevantRanges(part *Part, oversized []document.Document, omitted []report.Skipped, tokenBudget int) (hasAdded bool) {
	const maxRangeCount = 2000
	rangesByIndex := make([][]document.RankedRange, len(oversized))
	for rank, next := range lists.Take(p.rankDocuments(oversized).Ranges, maxRangeCount) {
		if next.Reason != ranking.ReasonFile && next.Reason != ranking.ReasonNoMatch {
			rangesByIndex[next.FileIndex] = append(rangesByIndex[next.FileIndex], document.NewRankedRange(next, rank))
		}
	}
	ranked := make([]document.Document, len(oversized))
	for i, ranges := range rangesByIndex {
		if len(ranges) > 0 {
			ranked[i] = oversized[i].WithRanges(string(oversized[i].ExtractSource()), ranges)
		}
	}
	for i, ranges := range document.TakeBestRanges(ranked, tokenBudget, nil) {
		if len(ranges) > 0 {
			part.Extra, hasAdded = append(part.Extra, ranked[i].SelectRanges(ranges)), true
			omitted[i].Reason += "; the ranges that match the prompt were sent"
		}
	}
	return hasAdded
}

package prompt

import (
	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/logfile"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const (
	maxLogTokens = 30_000
	// minBytesPerToken is the ratio of numeric data, which much of a log is.
	minBytesPerToken = 2
	reducedLogNote   = "its head, its tail and the lines around errors"
)

// addReducedLogs adds an excerpt of each log among oversized. It returns the other documents and the unused tokens.
func (p *Part) addReducedLogs(oversized []document.Document, tokenBudget int) (others []document.Document, unusedTokens int) {
	const maxShareCount = 4
	for i, next := range oversized {
		share := min(tokenBudget/min(len(oversized)-i, maxShareCount), maxLogTokens)
		excerpt, fits := reduceLog(next, share)
		if !fits {
			others = append(others, next)
			continue
		}
		p.Extra, tokenBudget = append(p.Extra, excerpt), tokenBudget-excerpt.Tokens
		p.Omitted = append(p.Omitted, report.Skipped{Path: next.Path, Reason: reasonTooLarge + "; " + reducedLogNote + " were sent"})
	}
	return others, tokenBudget
}

func reduceLog(file document.Document, tokenBudget int) (excerpt document.Document, fits bool) {
	if tokenBudget < minSegmentTokens || !file.IsCompleteFile() || !logfile.IsLog(file.Path, file.Body) {
		return excerpt, false
	}
	content, text := file.Block, string(file.ExtractSource())
	content.Kind, content.Note = block.Excerpt, "a log that does not fit: "+reducedLogNote
	for maxBytes := tokenBudget * minBytesPerToken; maxBytes > tokenBudget/4; maxBytes /= 2 {
		content.Body = logfile.Reduce(text, maxBytes)
		if excerpt = document.New(content); excerpt.Tokens <= tokenBudget {
			return excerpt, len(document.ListLineRanges(content)) > 0
		}
	}
	return excerpt, false
}

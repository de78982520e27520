package document

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/ranking"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// MapTitle is the path of the block that contains the repository map.
const MapTitle = "repository map"

// Candidates are the files from which ranges may be selected.
type Candidates struct {
	Scope *workspace.Scope
	// Paths are the absolute paths and globs that matched the files.
	Paths []string
	// IsDeferred is true if the files were not read, so that only ranking can send them.
	IsDeferred bool
	// IsImplicit is true if the call did not specify Paths, and IsFollowUp if an earlier turn ranked them.
	IsImplicit, IsFollowUp bool
}

// A Ranking describes the selection of ranges from [Candidates].
type Ranking struct {
	// Label names the ranked paths in the coverage.
	Label string
	// FileCount is the number of files that were ranked.
	FileCount int
	Map       Document
	// MaxNewTokens limits the ranges that the request's history does not contain.
	MaxNewTokens int
}

// A RankedRange is lines of a document that ranking selected.
type RankedRange struct {
	// Lines are the range itself, followed by the first lines of the definitions that contain it.
	Lines []workspace.LineRange
	// Tokens has the token count of each element of Lines.
	Tokens []int
	// Rank orders the ranges of all documents. The lowest is the most relevant.
	Rank   int
	Reason string
}

// TakeCandidates returns s.Candidates, and removes them and their documents from s.
func (s *Set) TakeCandidates() *Candidates {
	candidates := s.Candidates
	s.Candidates, s.Documents = nil, lists.Filter(s.Documents, func(file Document) bool { return !file.IsFromDirectory })
	return candidates
}

// IsRanked reports whether ranking selected the lines of d.
func (d Document) IsRanked() bool { return len(d.Ranges) > 0 }

// SelectRanges returns d with only ranges, which are among its own.
func (d Document) SelectRanges(ranges []RankedRange) Document {
	if len(ranges) == len(d.Ranges) {
		return d
	}
	var lines []workspace.LineRange
	for _, selected := range ranges {
		lines = append(lines, selected.Lines...)
	}
	d.Ranges = ranges
	return d.SelectLines(lines)
}

// SelectLines returns the excerpt of d that has the lines of ranges.
func (d Document) SelectLines(ranges []workspace.LineRange) Document {
	excerpt := New(d.Select(func(number int) bool { return workspace.ContainsLine(ranges, number) }))
	d.Block, d.Tokens = excerpt.Block, excerpt.Tokens
	d.Redactions = len(lists.Filter(d.Secrets, func(hit secrets.Hit) bool { return workspace.ContainsLine(ranges, hit.Line) }))
	return d
}

// TakeBestRanges returns, for each of documents, those of its ranges that fit in tokenBudget in the
// order of their rank. A range for which isFree returns true is always taken, and costs nothing.
func TakeBestRanges(documents []Document, tokenBudget int, isFree func(Document, RankedRange) bool) [][]RankedRange {
	type indexedRange struct {
		RankedRange
		documentIndex int
	}
	var ranges []indexedRange
	for i, ranked := range documents {
		ranges = append(ranges, lists.Map(ranked.Ranges, func(r RankedRange) indexedRange { return indexedRange{r, i} })...)
	}
	slices.SortFunc(ranges, func(a, b indexedRange) int { return cmp.Compare(a.Rank, b.Rank) })
	taken, countedLines := make([][]RankedRange, len(documents)), make([][]workspace.LineRange, len(documents))
	for _, next := range ranges {
		i := next.documentIndex
		if isFree == nil || !isFree(documents[i], next.RankedRange) {
			tokens := next.countAddedTokens(countedLines[i])
			if len(countedLines[i]) == 0 {
				tokens += New(block.Block{Kind: block.Excerpt, Path: documents[i].Path, ID: documents[i].ID}).Tokens
			}
			if tokens > tokenBudget {
				continue
			}
			tokenBudget, countedLines[i] = tokenBudget-tokens, append(countedLines[i], next.Lines...)
		}
		taken[i] = append(taken[i], next.RankedRange)
	}
	return taken
}

// countAddedTokens returns an upper bound on the tokens that r adds to an excerpt that has lines.
func (r RankedRange) countAddedTokens(lines []workspace.LineRange) (tokens int) {
	const gapTokens = 2
	for i, part := range r.Lines {
		if i > 0 && workspace.ContainsLine(lines, part.Start) {
			continue
		}
		if tokens += r.Tokens[i]; !workspace.ContainsLine(lines, part.Start-1) && !workspace.ContainsLine(lines, part.End+1) {
			tokens += gapTokens
		}
	}
	return tokens
}

// NewRankedRange converts selected, whose position in the ranking is rank.
func NewRankedRange(selected ranking.Range, rank int) RankedRange {
	lines := []workspace.LineRange{{Start: selected.StartLine, End: selected.EndLine}}
	for _, header := range selected.HeaderLines {
		lines = append(lines, workspace.LineRange{Start: header, End: header})
	}
	return RankedRange{Lines: lines, Rank: rank, Reason: string(selected.Reason)}
}

// WithRanges returns d, whose source is text, reduced to ranges. It sets the token counts of ranges.
func (d Document) WithRanges(text string, ranges []RankedRange) Document {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	var selectedLines []workspace.LineRange
	coveredLineCount := 0
	for i, next := range ranges {
		ranges[i].Tokens = lists.Map(next.Lines, func(part workspace.LineRange) int {
			var body []byte
			for number := part.Start; number <= min(part.End, len(lines)); number++ {
				body = block.AppendLine(body, number, '|', lines[number-1])
			}
			return provider.EstimateTokens(string(body))
		})
		selectedLines = append(selectedLines, next.Lines...)
		coveredLineCount += next.Lines[0].End - next.Lines[0].Start + 1
	}
	if d.Ranges = ranges; coveredLineCount >= len(lines) {
		return d
	}
	return d.SelectLines(selectedLines)
}

// ListLineRanges returns the runs of consecutive lines in content.
func ListLineRanges(content block.Block) (ranges []workspace.LineRange) {
	for line := range content.Lines {
		switch last := len(ranges) - 1; {
		case line.Mark == 0:
		case last >= 0 && line.Number <= ranges[last].End+1:
			ranges[last].End = line.Number
		default:
			ranges = append(ranges, workspace.LineRange{Start: line.Number, End: line.Number})
		}
	}
	return ranges
}

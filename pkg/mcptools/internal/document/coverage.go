package document

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const (
	maxExpectedSkips = 20  // listed entries for binary and ignored files
	maxSkippedFiles  = 250 // listed entries before they are grouped by directory
	maxListedRanges  = 30  // files whose line ranges are listed
)

// A Packing assigns documents to one request.
type Packing struct {
	// Sent are requested documents: complete, or a segment whose remainder is in other requests.
	Sent []Document
	// Extra are outlines, prefixes and context.
	Extra []Document
	// InThread are requested documents that the request's history already contains.
	InThread []Document
	// RankedExcerpts are the ranked files that the request and its history together contain in part.
	RankedExcerpts []Document
	// Omitted are requested documents that did not fit.
	Omitted []report.Skipped
}

// A Delivery is the outcome of sending a [Packing].
type Delivery struct {
	Packing
	// ReadBlocks are the blocks that the model's read tools returned.
	ReadBlocks []block.Block
	// ErrorMessage is set if the request failed.
	ErrorMessage string
}

// coverageBuilder accumulates a coverage by path.
type coverageBuilder struct {
	report.Coverage
	missing, sent, inThread map[string]bool
}

// ComputeCoverage determines how much of s the deliveries gave to the models.
func (s *Set) ComputeCoverage(deliveries []Delivery) *report.Coverage {
	builder := coverageBuilder{missing: map[string]bool{}, sent: map[string]bool{}, inThread: map[string]bool{}}
	for _, skip := range s.Skipped {
		if !skip.Expected {
			builder.addMissing(skip.Path, skip.Reason)
		}
	}
	for _, delivery := range deliveries {
		builder.addDelivery(delivery)
	}
	builder.addRanges(s, deliveries)
	for sentPath := range builder.sent {
		delete(builder.inThread, sentPath)
		if !builder.missing[sentPath] {
			builder.FilesSent++
		}
	}
	builder.FilesInThread, builder.Complete = len(builder.inThread), len(builder.missing) == 0
	if len(builder.Skipped) > maxSkippedFiles {
		builder.Skipped = groupByDirectory(builder.Skipped)
	}
	builder.Skipped = append(builder.Skipped, s.listExpectedSkips()...)
	builder.FilesExcluded = len(lists.Distinct(lists.Filter(s.Skipped, func(skip workspace.Skip) bool { return skip.Excluded })))
	return &builder.Coverage
}

// addRanges counts the redactions, and records the files that were sent in part.
func (b *coverageBuilder) addRanges(s *Set, deliveries []Delivery) {
	var excerpts []Document
	hasOtherDocument := map[string]bool{}
	for _, requested := range s.Documents {
		if b.sent[requested.Path] {
			b.Redactions += requested.Redactions
		}
		if !requested.IsLineRange {
			hasOtherDocument[requested.Path] = true
		} else if b.sent[requested.Path] && !b.missing[requested.Path] {
			excerpts = append(excerpts, requested)
		}
	}
	for _, excerpt := range excerpts {
		if !hasOtherDocument[excerpt.Path] || s.Ranking != nil {
			delete(b.sent, excerpt.Path)
		}
	}
	if succeeded := lists.Filter(deliveries, func(delivery Delivery) bool { return delivery.ErrorMessage == "" }); s.Ranking != nil && len(succeeded) > 0 {
		// If several models received different amounts, the coverage is what all of them received.
		smallest := slices.MinFunc(succeeded, func(a, b Delivery) int { return a.sumRankedTokens() - b.sumRankedTokens() })
		b.addRanking(s.Ranking, smallest.Packing)
		excerpts = append(excerpts, smallest.RankedExcerpts...)
	}
	b.FilesInPart = len(lists.Distinct(lists.Map(excerpts, func(excerpt Document) string { return excerpt.Path })))
	for _, excerpt := range lists.Take(excerpts, maxListedRanges) {
		b.Ranges = append(b.Ranges, excerpt.Path+":"+workspace.FormatLineRanges(ListLineRanges(excerpt.Block)))
	}
}

func (p Packing) listCompleteRankedFiles() []Document {
	return lists.Filter(slices.Concat(p.Sent, p.InThread), Document.IsRanked)
}

func (p Packing) sumRankedTokens() int {
	return SumTokens(p.listCompleteRankedFiles()) + SumTokens(p.RankedExcerpts)
}

func (b *coverageBuilder) addRanking(ranking *Ranking, packing Packing) {
	completeCount := len(packing.listCompleteRankedFiles())
	b.FilesRankedOut = ranking.FileCount - completeCount - len(packing.RankedExcerpts)
	for _, excerpt := range packing.RankedExcerpts {
		b.Redactions += excerpt.Redactions
	}
	if completeCount < ranking.FileCount {
		b.addMissing(ranking.Label, fmt.Sprintf("ranked out: of %s, the model received %d in full and the most relevant ranges of %d; "+
			"for more, raise context_tokens or specify fewer files", textfmt.FormatCount(ranking.FileCount, "file"), completeCount, len(packing.RankedExcerpts)))
	}
}

func (b *coverageBuilder) addMissing(path, reason string) {
	if !b.missing[path] {
		b.missing[path] = true
		b.Skipped = append(b.Skipped, report.Skipped{Path: path, Reason: reason})
	}
}

func (b *coverageBuilder) addDelivery(delivery Delivery) {
	if delivery.ErrorMessage != "" {
		for _, document := range delivery.Sent {
			b.addMissing(document.Path, "the request that contained it failed: "+textfmt.Truncate(delivery.ErrorMessage, 120))
		}
		return
	}
	isReadCompletely := map[string]bool{}
	for _, read := range delivery.ReadBlocks {
		isReadCompletely[read.Path] = isReadCompletely[read.Path] || read.IsCompleteFile()
		b.FilesRead = lists.AppendUnique(b.FilesRead, read.Path)
	}
	for _, omitted := range delivery.Omitted {
		if !isReadCompletely[omitted.Path] {
			b.addMissing(omitted.Path, omitted.Reason)
		}
	}
	addPaths(b.sent, delivery.Sent)
	addPaths(b.sent, lists.Filter(delivery.Extra, Document.IsCompleteFile))
	addPaths(b.inThread, delivery.InThread)
}

func addPaths(paths map[string]bool, documents []Document) {
	for _, document := range documents {
		paths[document.Path] = true
	}
}

func groupByDirectory(files []report.Skipped) (groups []report.Skipped) {
	indexByKey := map[report.Skipped]int{}
	for _, file := range files {
		key := report.Skipped{Path: path.Dir(file.Path) + "/", Reason: file.Reason}
		if i, exists := indexByKey[key]; exists {
			groups[i].Path, groups[i].Files = key.Path, max(groups[i].Files, 1)+1
		} else {
			indexByKey[key] = len(groups)
			groups = append(groups, file)
		}
	}
	return groups
}

// listExpectedSkips lists the omissions that leave the coverage complete.
func (s *Set) listExpectedSkips() (listed []report.Skipped) {
	total, maxListedCount := 0, maxExpectedSkips
	if s.Ranking != nil { // most files were omitted anyway
		maxListedCount /= 4
	}
	// A reader is less likely to assume that a file with text was omitted, so those are listed first.
	isText := func(skip workspace.Skip) bool { return strings.Contains(skip.Reason, " omitted") }
	for _, skip := range slices.SortedStableFunc(slices.Values(s.Skipped), func(a, b workspace.Skip) int { return lists.CompareTrueFirst(isText(a), isText(b)) }) {
		if !skip.Expected || skip.Excluded {
			continue
		}
		total++
		if total <= maxListedCount || skip.ContainsSecret {
			listed = append(listed, report.Skipped{Path: skip.Path, Reason: skip.Reason})
		}
	}
	if total > maxListedCount {
		reason := textfmt.FormatCount(total, "generated, binary, ignored or credential file") + " in total; the others are not listed"
		listed = append(listed, report.Skipped{Path: "…", Reason: reason})
	}
	return listed
}

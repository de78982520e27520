package retrieval

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/parallel"
	"github.com/ex-mcp/ex-mcp-server/internal/ranking"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// maxBytesPerToken converts a token budget to an amount of text that is sure to fill it.
const maxBytesPerToken = 4

// RankCandidates replaces the files of set's directories with the ranges that rank highest
// for query and a repository map, which together have at most tokenBudget tokens.
func (r *Retriever) RankCandidates(ctx context.Context, set *document.Set, query string, tokenBudget int) error {
	candidates := set.TakeCandidates()
	entries, err := candidates.Scope.List(ctx, "")
	if err != nil {
		return err
	}
	result, err := ranking.Rank(ctx, newCorpus(candidates, entries), query, ranking.Options{CacheDirectory: r.CacheDirectory, MinBytes: tokenBudget * maxBytesPerToken})
	if err != nil {
		return err
	}
	if candidates.IsDeferred && !candidates.IsImplicit { // otherwise they are recorded already, or were not requested
		set.AddSkipped(listUnrankedFiles(entries, result.SkipReasons)...)
	}
	removeSentFiles(&result, entries, set.Documents)
	if len(result.FileIndexes) == 0 {
		return nil
	}

	mapTokens := min(tokenBudget/20, maxMapTokens)
	documents, err := r.readRanges(ctx, set, candidates.Scope, entries, takeRanges(result.Ranges, tokenBudget*maxBytesPerToken))
	if err != nil {
		return err
	}
	var selected []document.Document
	for i, ranges := range document.TakeBestRanges(documents, tokenBudget-mapTokens, nil) {
		if len(ranges) > 0 {
			selected = append(selected, documents[i].SelectRanges(ranges))
			set.Subject.ExcerptFiles = append(set.Subject.ExcerptFiles, documents[i].AbsolutePath)
		}
	}
	if candidates.IsDeferred {
		for _, ranked := range selected {
			set.AddSecretFindings(ranked.Block, ranked.Secrets)
		}
	}
	paths := lists.Map(result.FileIndexes, func(i int) string { return entries[i].Path })
	set.Documents, set.Subject.RankedPaths = append(set.Documents, selected...), candidates.Paths
	set.Ranking = &document.Ranking{
		Label: textfmt.Truncate(strings.Join(lists.Map(candidates.Paths, set.Workspace.DisplayPath), ", "), 200), FileCount: len(paths),
		Map: buildMap(paths, selected, mapTokens), MaxNewTokens: tokenBudget,
	}
	if candidates.IsFollowUp { // the thread has the ranges for the main question
		set.Ranking.MaxNewTokens /= 4
	}
	r.Recorder.ReportMilestone(ctx, "ranked %s", textfmt.FormatCount(len(paths), "file"))
	return nil
}

// newCorpus returns the unredacted text of entries. Ranking returns only line numbers, so none of it is sent.
func newCorpus(candidates *document.Candidates, entries []workspace.Entry) ranking.Corpus {
	return ranking.Corpus{
		Name: strings.Join(candidates.Paths, "\x00"),
		Files: lists.Map(entries, func(entry workspace.Entry) ranking.File {
			return ranking.File{Path: filepath.ToSlash(entry.AbsolutePath), Size: entry.Size, ModTime: entry.ModTime}
		}),
		Read: func(index int) (text, skipReason string, err error) {
			text, class, err := candidates.Scope.ReadUnredacted(entries[index])
			switch {
			case errors.Is(err, workspace.ErrBinary):
				return "", workspace.ErrBinary.Error(), nil
			case class != "":
				return "", string(class), nil
			}
			return workspace.RemoveNotebookOutputs(entries[index].AbsolutePath, text), "", err
		},
	}
}

func listUnrankedFiles(entries []workspace.Entry, skipReasons map[int]string) (skips []workspace.Skip) {
	for i, entry := range entries {
		switch reason := skipReasons[i]; workspace.Class(reason) {
		case "":
		case workspace.LockFile, workspace.GeneratedFile, workspace.MinifiedFile:
			skips = append(skips, workspace.NewClassSkip(entry.Path, workspace.Class(reason)))
		default:
			skips = append(skips, workspace.Skip{Path: entry.Path, Reason: reason, Expected: reason == workspace.ErrBinary.Error()})
		}
	}
	return skips
}

// removeSentFiles removes from result the files that are empty, or that sent contains in full.
func removeSentFiles(result *ranking.Result, entries []workspace.Entry, sent []document.Document) {
	isSent := map[string]bool{}
	for _, file := range lists.Filter(sent, document.Document.IsCompleteFile) {
		isSent[file.AbsolutePath] = true
	}
	isRemoved := func(index int) bool { return isSent[entries[index].AbsolutePath] || entries[index].Size == 0 }
	result.FileIndexes = slices.DeleteFunc(result.FileIndexes, isRemoved)
	result.Ranges = slices.DeleteFunc(result.Ranges, func(r ranking.Range) bool { return isRemoved(r.FileIndex) })
}

// takeRanges returns the best ranges up to about maxBytes, so that only their files are redacted.
func takeRanges(ranges []ranking.Range, maxBytes int) (taken []ranking.Range) {
	byteCount := 0
	for _, next := range ranges {
		if byteCount < maxBytes && next.ByteCount < maxBytes {
			taken, byteCount = append(taken, next), byteCount+next.ByteCount
		}
	}
	return taken
}

// readRanges returns a redacted document for each file of ranges, in the order of their best range.
func (r *Retriever) readRanges(ctx context.Context, set *document.Set, scope *workspace.Scope, entries []workspace.Entry, ranges []ranking.Range) ([]document.Document, error) {
	rangesByFile := map[int][]document.RankedRange{}
	for rank, next := range ranges {
		rangesByFile[next.FileIndex] = append(rangesByFile[next.FileIndex], document.NewRankedRange(next, rank))
	}
	fileIndexes := lists.Distinct(lists.Map(ranges, func(next ranking.Range) int { return next.FileIndex }))
	documents, invalidPaths := make([]document.Document, len(fileIndexes)), make([]string, len(fileIndexes))
	err := parallel.ForEach(ctx, len(fileIndexes), func(i int) error {
		// A file that has become unreadable gets no ranges, and is counted among those that were not sent.
		if file, err := scope.ReadEntry(entries[fileIndexes[i]]); err == nil {
			documents[i] = set.NewFileDocument(file, "").WithRanges(workspace.RemoveNotebookOutputs(file.AbsolutePath, file.Text), rangesByFile[fileIndexes[i]])
			if file.HasInvalidUTF8 {
				invalidPaths[i] = file.Path
			}
		}
		return nil
	})
	r.Recorder.AddFileNote(report.NoteInvalidEncoding, workspace.InvalidUTF8Note, lists.Difference(invalidPaths, []string{""}))
	return documents, err
}

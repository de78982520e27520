// Package ranking orders the line ranges of a set of files by their relevance to a prompt.
//
// The first pass scores every file from a cached summary of its terms. The second pass
// reads only the best files, splits them at their definitions, and scores the chunks.
package ranking

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/parallel"
)

// The weights of the signals, relative to the BM25 score of the content, which is at most 1.
const (
	pathWeight      = 0.3
	mentionWeight   = 0.5 // the prompt contains the file's path
	signatureWeight = 0.5
	neighborWeight  = 0.3 // the better of the adjacent chunks
	quoteWeight     = 1   // divided among the chunks that contain the quoted string
)

// A File identifies one version of a file.
type File struct {
	Path    string // absolute and slash-separated
	Size    int64
	ModTime time.Time
}

// A Corpus is the files to rank.
type Corpus struct {
	// Name selects the cache file. Corpora with the same name should have similar files.
	Name  string
	Files []File
	// Read returns the text of Files[index], or the reason why that version of the file is
	// never ranked. It is called concurrently.
	Read func(index int) (text, skipReason string, err error)
}

// A Reason is the strongest signal that selected a [Range].
type Reason string

// The reasons, strongest first.
const (
	ReasonLocation Reason = "line in the prompt"
	ReasonQuote    Reason = "quoted string"
	ReasonPath     Reason = "path in the prompt"
	ReasonTerms    Reason = "matching words"
	ReasonFile     Reason = "same file as a match"
	ReasonNoMatch  Reason = "unused budget"
)

// A Range is consecutive lines of one file. Line numbers start at 1, and EndLine is included.
type Range struct {
	FileIndex          int
	StartLine, EndLine int
	// HeaderLines are the first lines of the definitions that contain StartLine.
	HeaderLines []int
	ByteCount   int
	Reason      Reason
}

// A Result is the order of a corpus for one prompt.
type Result struct {
	// Ranges cover the best files, in descending order of relevance. They do not overlap.
	Ranges []Range
	// FileIndexes has every ranked file, in descending order of relevance.
	FileIndexes []int
	// SkipReasons has, by index, the files that were not ranked.
	SkipReasons map[int]string
}

// Options configure [Rank].
type Options struct {
	// CacheDirectory stores the summaries of files. If it is empty, each call reads every file.
	CacheDirectory string
	// MinBytes is the amount of text that the caller needs from Result.Ranges.
	MinBytes int
}

// Rank orders corpus by relevance to prompt. It fails only if ctx is done.
func Rank(ctx context.Context, corpus Corpus, prompt string, options Options) (Result, error) {
	cache := newCacheFile(options.CacheDirectory, corpus.Name)
	summaries, readBytes, err := summarizeFiles(ctx, corpus, cache.loadSummaries())
	if err != nil {
		return Result{}, err
	}
	if readBytes >= minUncachedBytes {
		cache.storeSummaries(summaries)
	}
	return rankSummaries(ctx, corpus, summaries, parseQuery(prompt), options.MinBytes)
}

func rankSummaries(ctx context.Context, corpus Corpus, summaries []fileSummary, q *query, minBytes int) (Result, error) {
	result := Result{SkipReasons: map[int]string{}}
	for i, summary := range summaries {
		if summary.skipReason != "" {
			result.SkipReasons[i] = summary.skipReason
		}
	}
	files, termWeights := scoreFiles(q, corpus.Files, summaries)
	result.FileIndexes = lists.Map(files, func(file scoredFile) int { return file.index })

	files = selectCandidates(files, corpus.Files, minBytes)
	chunksByFile := make([][]chunk, len(files))
	err := parallel.ForEach(ctx, len(files), func(i int) error {
		if text, _, err := corpus.Read(files[i].index); err == nil { // a file that has become unreadable has no ranges
			chunksByFile[i] = splitIntoChunks(q, &files[i], text)
		}
		return nil
	})
	chunks := slices.Concat(chunksByFile...)
	scoreChunks(q, chunks, termWeights)
	slices.SortStableFunc(chunks, func(a, b chunk) int { return cmp.Compare(b.score, a.score) })
	result.Ranges = lists.Map(chunks, func(scored chunk) Range { return scored.Range })
	return result, err
}

// A scoredFile is the result of the first pass for one file.
type scoredFile struct {
	index int
	// score is the relevance of the content and the path, and weight is the factor for the kind of file.
	score, weight float64
	// mentionedLines has an element for each mention of the file in the prompt: a line number, or 0.
	mentionedLines []int
	depth          int
}

// scoreFiles returns the files that have text, best first, and the weight of each term among them.
func scoreFiles(q *query, files []File, summaries []fileSummary) (scored []scoredFile, termWeights []float64) {
	relativePaths := listRelativePaths(files)
	mentions, pathMatcher := findMentionedFiles(q.text, files, relativePaths), newMatcher(q)
	var contents, paths []field
	for i, summary := range summaries {
		if summary.skipReason == "" {
			scored = append(scored, scoredFile{index: i, weight: weighPath(q, relativePaths[i]), mentionedLines: mentions[i], depth: strings.Count(relativePaths[i], "/")})
			contents = append(contents, field{summary.findMatches(q), summary.termCount})
			paths = append(paths, pathMatcher.matchText(relativePaths[i]))
		}
	}
	termWeights = computeTermWeights(q, contents)
	contentScores, pathScores := scoreFields(contents, termWeights, textLengthPenalty), scoreFields(paths, computeTermWeights(q, paths), nameLengthPenalty)
	for i := range scored {
		file := &scored[i]
		file.score = contentScores[i] + pathWeight*pathScores[i]
		if len(file.mentionedLines) > 0 {
			file.score, file.weight = file.score+mentionWeight, 1
		}
	}
	// If nothing matches, production code near the root is the best overview.
	slices.SortStableFunc(scored, func(a, b scoredFile) int {
		return cmp.Or(lists.CompareTrueFirst(len(a.mentionedLines) > 0, len(b.mentionedLines) > 0),
			cmp.Compare(b.score*b.weight, a.score*a.weight), cmp.Compare(b.weight, a.weight), a.depth-b.depth)
	})
	return scored, termWeights
}

// selectCandidates returns the prefix of scored that the second pass reads.
func selectCandidates(scored []scoredFile, files []File, minBytes int) []scoredFile {
	const minFileCount, oversampling = 60, 4
	const maxCountedBytes = 64 << 10 // a few large files must not displace the others
	byteCount := 0
	for i, file := range scored {
		if i >= minFileCount && byteCount/oversampling >= minBytes {
			return scored[:i]
		}
		byteCount += int(min(files[file.index].Size, maxCountedBytes))
	}
	return scored
}

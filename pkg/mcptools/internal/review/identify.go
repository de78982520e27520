package review

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unsafe"

	"github.com/ex-mcp/ex-mcp-server/internal/citations"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/reviewconfig"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// identifyFindings sets the id of each finding.
func (r *Reviewer) identifyFindings(ctx context.Context, pass *Pass) {
	if !r.IsCodeReview {
		return
	}
	findingsByKey := map[string][]*report.Finding{}
	for i := range pass.Analysis.Findings {
		finding := &pass.Analysis.Findings[i]
		finding.Category = cmp.Or(finding.Category, report.CategoryNames()[0])
		key := pass.computeKey(ctx, *finding)
		findingsByKey[key] = append(findingsByKey[key], finding)
	}
	knownTitles := map[string]string{}
	for _, dismissal := range r.Dismissals {
		knownTitles[dismissal.ID] = dismissal.Title
	}
	for _, previous := range pass.listPreviousFindings() {
		knownTitles[previous.ID] = previous.Title
	}
	for key, findings := range findingsByKey {
		assignIDs(key, findings, knownTitles)
	}
}

// computeKey returns what identifies finding. It includes no line number and none of the model's wording.
func (p *Pass) computeKey(ctx context.Context, finding report.Finding) string {
	sourceLine, symbol, occurrenceIndex := citations.RemoveWhitespace(finding.Quote), "", 0
	if finding.IsVerified() && finding.Quote != "" {
		file := p.sources.readFile(ctx, finding.File)
		var scope lineRange
		symbol, scope = file.findScope(finding.Line)
		if citation := p.locateQuote(finding.Evidence); finding.Category != report.CategorySecret && citation.Text != "" {
			sourceLine = citation.Text
		}
		if finding.Side != report.SideOld { // identical lines of one definition are different code
			occurrenceIndex = len(file.findSequence([]string{sourceLine}, lineRange{scope.start, finding.Line - 1}))
		}
	}
	if finding.Category == report.CategorySecret {
		sourceLine += p.computeSecretDigest(ctx, finding)
	} else if sourceLine == "" {
		sourceLine = strings.ToLower(finding.Title)
	}
	return fmt.Sprintf("%q %q %q %d %s %s", p.getRepositoryPath(finding.File), symbol, sourceLine, occurrenceIndex, finding.Side, finding.Category)
}

// getRepositoryPath returns path relative to its repository's root, which is the same in every clone and working directory.
func (p *Pass) getRepositoryPath(path string) string {
	if files := p.Set.Workspace; files != nil && !isAttachment(p.Set, path) {
		absolutePath, _ := files.ResolvePath(path) // it is also set for a deleted file
		if relativePath, err := filepath.Rel(findRootDirectory(files, absolutePath), absolutePath); err == nil && absolutePath != "" {
			return filepath.ToSlash(relativePath)
		}
	}
	return path
}

// computeSecretDigest returns one byte of a hash of the unredacted line, so that the dismissal of one
// value rarely applies to its replacement. A longer digest would let an id confirm a guessed password.
func (p *Pass) computeSecretDigest(ctx context.Context, finding report.Finding) string {
	files := p.Set.Workspace
	if files == nil || finding.Quote == "" || isAttachment(p.Set, finding.File) {
		return ""
	}
	if p.secretScope == nil {
		p.secretScope = files.NewScope(p.Set.ReadRoots)
	}
	absolutePath, err := files.ResolvePath(finding.File)
	if err != nil || ctx.Err() != nil {
		return ""
	}
	text, _ := p.secretScope.ReadSource(workspace.Entry{AbsolutePath: absolutePath}) // an unreadable file has no lines
	lines := strings.Split(string(text), "\n")
	if finding.Line < 1 || finding.Line > len(lines) {
		return ""
	}
	return computeHash(citations.RemoveWhitespace(lines[finding.Line-1]))[:2]
}

func computeHash(text string) string {
	sum := sha256.Sum256(unsafe.Slice(unsafe.StringData(text), len(text))) // read-only, to avoid a copy
	return hex.EncodeToString(sum[:])
}

// maxKnownOrdinal limits the ids of one key that are compared with earlier titles.
const maxKnownOrdinal = 8

// assignIDs gives a different id to each of findings, which share key. A finding keeps
// the id under which a similar title is known. The others take the first unused ids.
func assignIDs(key string, findings []*report.Finding, knownTitles map[string]string) {
	computeID := func(ordinal int) string { return computeHash(fmt.Sprint(ordinal, " ", key))[:reviewconfig.IDLength] }
	slices.SortStableFunc(findings, func(a, b *report.Finding) int {
		return cmp.Or(a.Severity.Rank()-b.Severity.Rank(), strings.Compare(a.Title, b.Title))
	})
	type candidate struct {
		finding    *report.Finding
		id         string
		similarity float64
	}
	var candidates []candidate
	for ordinal := range maxKnownOrdinal {
		if id := computeID(ordinal); knownTitles[id] != "" {
			for _, finding := range findings {
				candidates = append(candidates, candidate{finding, id, computeSimilarity(finding.Title, knownTitles[id])})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.similarity, a.similarity) })
	isUsed := map[string]bool{}
	for _, next := range candidates {
		if next.similarity > 0 && next.finding.ID == "" && !isUsed[next.id] {
			next.finding.ID, isUsed[next.id] = next.id, true
		}
	}
	ordinal := 0
	for _, finding := range findings {
		for ; finding.ID == ""; ordinal++ {
			if id := computeID(ordinal); !isUsed[id] {
				finding.ID = id
			}
		}
	}
}

// computeSimilarity returns the fraction of the distinct words of two titles that both contain.
func computeSimilarity(a, b string) float64 {
	counts := map[string]int{}
	for _, title := range []string{a, b} {
		for _, word := range lists.Distinct(strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })) {
			counts[word]++
		}
	}
	totalCount := len(counts)
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count < 2 })
	return float64(len(counts)) / float64(max(totalCount, 1))
}

package workspace

import (
	"context"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/ex-mcp/ex-mcp-server/internal/parallel"
)

// Match is a line that matches a search pattern.
type Match struct {
	*File
	Line int
	Text string
}

// Search returns the first limit matching lines, sorted by path and line, and whether
// there are more. It searches redacted text, so a pattern cannot reveal a secret.
func (s *Scope) Search(ctx context.Context, pattern *regexp.Regexp, path string, limit int) (matches []Match, hasMore bool, err error) {
	const batchSize = 128 // files searched concurrently between checks of limit
	files, err := s.selectFiles(ctx, path)
	if err != nil {
		return nil, false, err
	}
	limit = max(limit, 0)
	matcher := newLineMatcher(pattern)
	for files := range slices.Chunk(files, batchSize) {
		found := make([][]Match, len(files))
		err := parallel.ForEach(ctx, len(files), func(i int) error {
			if file, err := s.workspace.readFile(files[i]); err == nil {
				found[i] = matcher.findMatches(file, limit-len(matches))
			}
			return nil
		})
		if err != nil {
			return nil, false, err
		}
		matches = append(matches, slices.Concat(found...)...)
		if len(matches) > limit {
			return matches[:limit], true, nil
		}
	}
	return matches, false, nil
}

// A lineMatcher uses substring searches to avoid running pattern on text that cannot match.
type lineMatcher struct {
	pattern          *regexp.Regexp
	requiredLiterals []string // every match contains one of these
	ignoresCase      bool     // requiredLiterals are case-folded, so the text must be too
}

func newLineMatcher(pattern *regexp.Regexp) lineMatcher {
	m := lineMatcher{pattern: pattern}
	if tree, err := syntax.Parse(pattern.String(), syntax.Perl); err == nil {
		requiredLiterals := findRequiredLiterals(tree)
		m.ignoresCase = slices.ContainsFunc(requiredLiterals, func(expression *syntax.Regexp) bool { return expression.Flags&syntax.FoldCase != 0 })
		for _, literal := range requiredLiterals {
			m.requiredLiterals = append(m.requiredLiterals, m.foldCase(string(literal.Rune)))
		}
	}
	return m
}

// findRequiredLiterals returns a set of literal nodes such that every match of expression contains one, or nil.
func findRequiredLiterals(expression *syntax.Regexp) (nodes []*syntax.Regexp) {
	getShortestLength := func(nodes []*syntax.Regexp) int {
		return len(slices.MinFunc(nodes, func(a, b *syntax.Regexp) int { return len(a.Rune) - len(b.Rune) }).Rune)
	}
	switch expression.Op {
	case syntax.OpLiteral:
		return []*syntax.Regexp{expression}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, operand := range expression.Sub {
			if found := findRequiredLiterals(operand); found != nil && (nodes == nil || getShortestLength(found) > getShortestLength(nodes)) {
				nodes = found
			}
		}
	case syntax.OpAlternate:
		for _, operand := range expression.Sub {
			found := findRequiredLiterals(operand)
			if found == nil {
				return nil
			}
			nodes = append(nodes, found...)
		}
	}
	return nodes
}

func (m lineMatcher) foldCase(text string) string {
	if !m.ignoresCase {
		return text
	}
	// Converting to upper case first also unifies variants such as the two lower-case sigmas.
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, text)
}

func (m lineMatcher) canMatch(folded string) bool {
	return m.requiredLiterals == nil || slices.ContainsFunc(m.requiredLiterals, func(literal string) bool { return strings.Contains(folded, literal) })
}

// findMatches returns up to limit+1 matching lines of file.
func (m lineMatcher) findMatches(file File, limit int) (matches []Match) {
	folded := m.foldCase(file.Text)
	if !m.canMatch(folded) {
		return nil
	}
	lineNumber := 0
	for line := range strings.Lines(file.Text) {
		var foldedLine string
		foldedLine, folded, _ = strings.Cut(folded, "\n")
		line = strings.TrimSuffix(line, "\n")
		lineNumber++
		if m.canMatch(foldedLine) && m.pattern.MatchString(line) {
			matches = append(matches, Match{File: &file, Line: lineNumber, Text: m.truncateLine(line)})
			if len(matches) > limit {
				break
			}
		}
	}
	return matches
}

// truncateLine truncates a long line, such as minified code, to the bytes around the match.
func (m lineMatcher) truncateLine(line string) string {
	const maxLineBytes = 400
	if len(line) <= maxLineBytes {
		return line
	}
	start := max(0, m.pattern.FindStringIndex(line)[0]-maxLineBytes/4)
	return "…" + strings.ToValidUTF8(line[start:min(len(line), start+maxLineBytes)], "") + "…"
}

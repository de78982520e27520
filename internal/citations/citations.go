// Package citations verifies a model's quotes against the text that was sent to it.
package citations

import (
	"slices"
	"strings"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
)

// The values of [Citation.Result].
const (
	Matched   = "matched"
	Relocated = "relocated"
	NotFound  = "not_found"
)

// The minimum lengths, without whitespace, at which a quote is specific enough to
// confirm a location, to correct its line, and to correct its file. A complete
// line of the cited file can be shorter.
const (
	minMatchLength      = 3
	minRelocationLength = 6
	minCrossFileLength  = 12
	maxElidedDistance   = 60 // the number of lines that "..." can replace
)

// A Checker checks quotes. It is not safe for concurrent use.
type Checker struct{ sources []source }

type source struct {
	path     string
	getViews func() []view
}

// New returns a checker for quotes from blocks.
func New(blocks []block.Block) *Checker {
	var c Checker
	for _, b := range blocks {
		c.sources = append(c.sources, source{b.Path, sync.OnceValue(func() []view { return buildViews(b) })})
	}
	return &c
}

// A Location is a line of a file.
type Location struct {
	File string
	Line int
}

// A Citation is where a quote was found.
type Citation struct {
	Location
	// Result is Matched, Relocated or NotFound.
	Result string
	// FirstLine and LastLine are the range of the quote.
	FirstLine, LastLine int
	// Text is the complete line at Location, without whitespace.
	Text string
	// IsRemoved is true if the quote occurs only in the old version of a diff.
	IsRemoved bool
}

// Check searches for quote at claim, then in the rest of that file, then in the
// other files. It ignores whitespace and copied line numbers.
func (c *Checker) Check(claim Location, quote string) Citation {
	variants := listQuoteVariants(quote)
	citedSources := c.findSourcesByPath(claim.File)
	var closest Citation
	for _, s := range citedSources {
		for _, match := range s.findMatches(variants) {
			if match.first <= claim.Line && claim.Line <= match.last && (match.isCompleteLines || match.length >= minMatchLength) {
				return match.newCitation(Location{s.path, claim.Line}, Matched)
			}
			isSpecific := match.isCompleteLines && match.length > 2 || match.length >= minRelocationLength
			if isSpecific && (closest.Line == 0 || computeDistance(match.first, claim.Line) < computeDistance(closest.Line, claim.Line)) {
				closest = match.newCitation(Location{s.path, match.first}, Relocated)
			}
		}
	}
	if closest.Line != 0 {
		return closest
	}
	for _, s := range c.sources {
		for _, match := range s.findMatches(variants) {
			if match.length >= minCrossFileLength {
				return match.newCitation(Location{s.path, match.first}, Relocated)
			}
		}
	}
	return Citation{Location: claim, Result: NotFound}
}

// ResolvePath returns the path of the one file that a model means by file.
func (c *Checker) ResolvePath(file string) (path string, isFound bool) {
	sources := c.findSourcesByPath(file)
	if len(sources) == 0 || slices.ContainsFunc(sources, func(s source) bool { return s.path != sources[0].path }) {
		return "", false
	}
	return sources[0].path, true
}

// findSourcesByPath returns the sources whose path equals file. If there is none, it
// returns those where one path is a suffix of the other, or all if file is empty.
func (c *Checker) findSourcesByPath(file string) []source {
	file = strings.TrimPrefix(strings.ReplaceAll(file, `\`, "/"), "./")
	var exact, similar []source
	for _, s := range c.sources {
		path := strings.ReplaceAll(s.path, `\`, "/")
		if path == file {
			exact = append(exact, s)
		} else if file == "" || strings.HasSuffix(path, "/"+file) || strings.HasSuffix(file, "/"+path) {
			similar = append(similar, s)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return similar
}

// findMatches returns the matches of the first variant that has any.
func (s source) findMatches(variants [][]string) []match {
	for _, fragments := range variants {
		var matches []match
		for _, v := range s.getViews() {
			matches = append(matches, v.findMatches(fragments)...)
		}
		if len(matches) > 0 {
			return matches
		}
	}
	return nil
}

func computeDistance(a, b int) int { return max(a-b, b-a) }

package ranking

import (
	"regexp"
	"strings"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

const (
	maxQueryBytes = 64 << 10
	maxQueryTerms = 1000
	maxQuotes     = 20
	// firstSentenceWeight is relative to the weight 1 of the other terms.
	firstSentenceWeight = 1.5
)

const stopWords = `a about after all also an and any are as at be because been before being but by can could did do does for from
	had has have how however i if in instead into is it its just may me might my no not now of on only or our should since so some
	such than that the their them then there these they this those to was we were what when where which while who why will with would you`

// A query is the parsed form of a prompt.
type query struct {
	weights     []float64 // by term index
	indexByTerm map[term]int32
	// termFilter has a bit for the low bits of each term, which avoids most map lookups.
	termFilter [1 << 10]uint64
	// quotes are the quoted strings of several words, such as error messages.
	quotes []string
	text   string
}

var quotePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"([^"\n]{8,200})"|` + "`([^`\n]{8,200})`" + `|\B'([^'\n]{8,200})'\B|[“「]([^”」\n]{4,200})[”」]`)
})

func parseQuery(text string) *query {
	if len(text) > maxQueryBytes { // a log has its error at the start or at the end
		text = text[:maxQueryBytes/2] + "\n" + text[len(text)-maxQueryBytes/2:]
	}
	q := &query{indexByTerm: map[term]int32{}, text: text}
	isStopWord := map[term]bool{}
	scanTerms(stopWords, func(t term) { isStopWord[t] = true })
	addTerms := func(text string, weight float64) {
		scanTerms(text, func(t term) {
			if !isStopWord[t] {
				q.addTerm(t, weight)
			}
		})
	}
	addTerms(findFirstSentence(text), firstSentenceWeight)
	addTerms(text, 1)
	addTerms(translateChinese(text), 1)
	for _, groups := range quotePattern().FindAllStringSubmatch(text, -1) {
		if quote := strings.Join(groups[1:], ""); strings.ContainsFunc(quote, func(r rune) bool { return r == ' ' || r > '~' }) {
			q.quotes = append(q.quotes, quote)
		}
	}
	q.quotes = lists.Take(lists.Distinct(q.quotes), maxQuotes)
	return q
}

// findFirstSentence returns the part of text that usually states its topic.
func findFirstSentence(text string) string {
	text = strings.TrimSpace(text)
	for _, terminator := range []string{"\n", ". ", "? ", "。"} {
		text, _, _ = strings.Cut(text, terminator)
	}
	return text
}

func (q *query) addTerm(t term, weight float64) {
	if _, isKnown := q.indexByTerm[t]; !isKnown && len(q.weights) < maxQueryTerms {
		q.indexByTerm[t] = int32(len(q.weights))
		q.weights = append(q.weights, weight)
		q.termFilter[t>>6%1024] |= 1 << (t % 64)
	}
}

func (q *query) findTerm(t term) (index int32, isFound bool) {
	if q.termFilter[t>>6%1024]&(1<<(t%64)) != 0 {
		index, isFound = q.indexByTerm[t]
	}
	return index, isFound
}

// containsAnyWord reports whether the query has one of the space-separated words.
func (q *query) containsAnyWord(words string) (isFound bool) {
	scanTerms(words, func(t term) {
		if _, isTerm := q.findTerm(t); isTerm {
			isFound = true
		}
	})
	return isFound
}

// A match is a term of the query, and the number of its occurrences in a text.
type match struct{ index, count int32 }

// A matcher finds the terms of a query in texts.
type matcher struct {
	*query
	counts []int32 // by index; all zero between calls
}

func newMatcher(q *query) matcher { return matcher{q, make([]int32, len(q.weights))} }

func (m matcher) matchText(text string) (result field) {
	scanTerms(text, func(t term) {
		result.termCount++
		if index, isFound := m.findTerm(t); isFound {
			if m.counts[index]++; m.counts[index] == 1 {
				result.matches = append(result.matches, match{index: index})
			}
		}
	})
	for i, found := range result.matches {
		result.matches[i].count, m.counts[found.index] = m.counts[found.index], 0
	}
	return result
}

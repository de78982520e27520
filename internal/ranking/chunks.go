package ranking

import (
	"math"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// A chunk is a range with its matches.
type chunk struct {
	Range
	file            *scoredFile
	body, signature field
	quoteIndexes    []int // of the quotes that the chunk contains
	// fileScore is the part of file.score that each chunk of the file receives.
	fileScore, score float64
}

func splitIntoChunks(q *query, file *scoredFile, text string) (chunks []chunk) {
	source, textMatcher := newSourceFile(text), newMatcher(q)
	// A match in a large file says less about each of its chunks.
	const typicalFileBytes, sizePenalty = 20_000, 0.1
	fileScore := file.score * (1 - sizePenalty*math.Log(max(float64(len(text))/typicalFileBytes, 0.05)))
	source.splitLines(0, source.countLines(), 0, func(start, end int) {
		body, headers := source.getText(start, end), source.listHeaders(start)
		next := chunk{file: file, fileScore: fileScore, body: textMatcher.matchText(body), signature: textMatcher.matchText(source.getSignature(start, end, headers))}
		next.Range = Range{FileIndex: file.index, StartLine: start + 1, EndLine: end, ByteCount: len(body), HeaderLines: lists.Map(headers, func(index int) int { return index + 1 })}
		for i, quote := range q.quotes {
			if strings.Contains(body, quote) {
				next.quoteIndexes = append(next.quoteIndexes, i)
			}
		}
		chunks = append(chunks, next)
	})
	return chunks
}

// scoreChunks sets the score and the reason of chunks, which are in file and line order.
func scoreChunks(q *query, chunks []chunk, termWeights []float64) {
	bodyScores := scoreFields(lists.Map(chunks, func(c chunk) field { return c.body }), termWeights, textLengthPenalty)
	signatureScores := scoreFields(lists.Map(chunks, func(c chunk) field { return c.signature }), termWeights, nameLengthPenalty)
	chunkCountByQuote := make([]float64, len(q.quotes))
	for _, c := range chunks {
		for _, quoteIndex := range c.quoteIndexes {
			chunkCountByQuote[quoteIndex]++
		}
	}
	for i := range chunks {
		c := &chunks[i]
		neighborScore := 0.0
		for _, neighbor := range []int{i - 1, i + 1} {
			if neighbor >= 0 && neighbor < len(chunks) && chunks[neighbor].file == c.file {
				neighborScore = max(neighborScore, bodyScores[neighbor])
			}
		}
		c.score = c.file.weight * (bodyScores[i] + c.fileScore + signatureWeight*signatureScores[i] + neighborWeight*neighborScore)
		for _, quoteIndex := range c.quoteIndexes {
			c.score += quoteWeight / chunkCountByQuote[quoteIndex]
		}
		c.score += c.scoreLocations()
		c.Reason = c.getReason()
	}
}

// scoreLocations puts the lines that the prompt specifies before all others, and then the lines near them.
func (c *chunk) scoreLocations() (score float64) {
	const locationScore, nearbyScore, nearbyLines = 20, 10, 15
	for _, line := range c.file.mentionedLines {
		switch {
		case c.containsLine(line):
			return locationScore
		case line > 0 && c.StartLine-nearbyLines <= line && line <= c.EndLine+nearbyLines:
			score = nearbyScore
		}
	}
	return score
}

func (c *chunk) containsLine(line int) bool { return c.StartLine <= line && line <= c.EndLine }

func (c *chunk) getReason() Reason {
	switch {
	case slices.ContainsFunc(c.file.mentionedLines, c.containsLine):
		return ReasonLocation
	case len(c.quoteIndexes) > 0:
		return ReasonQuote
	case len(c.file.mentionedLines) > 0:
		return ReasonPath
	case len(c.body.matches)+len(c.signature.matches) > 0:
		return ReasonTerms
	case c.file.score > 0:
		return ReasonFile
	}
	return ReasonNoMatch
}

package ranking

import (
	"math"
	"slices"
)

// The BM25 parameter b, which lowers the score of long texts.
const (
	textLengthPenalty = 0.75
	nameLengthPenalty = 0.4 // for a path or a signature
)

// A field is a text that is scored: a file, a path, a chunk or a signature.
type field struct {
	matches   []match
	termCount int
}

// computeTermWeights returns each term's weight in q times its inverse document frequency in fields.
func computeTermWeights(q *query, fields []field) []float64 {
	weights := make([]float64, len(q.weights))
	for _, scored := range fields {
		for _, found := range scored.matches {
			weights[found.index]++
		}
	}
	for i, frequency := range weights {
		weights[i] = q.weights[i] * math.Log(1+(float64(len(fields))-frequency+0.5)/(frequency+0.5))
	}
	return weights
}

// scoreFields returns the BM25 score of each field, scaled so that the highest is 1.
func scoreFields(fields []field, termWeights []float64, lengthPenalty float64) []float64 {
	const saturation = 1.2 // the parameter k1
	totalTermCount := 1
	for _, scored := range fields {
		totalTermCount += scored.termCount
	}
	scores := make([]float64, len(fields))
	for i, scored := range fields {
		relativeLength := float64(scored.termCount) * float64(len(fields)) / float64(totalTermCount)
		halfSaturationCount := saturation * (1 - lengthPenalty + lengthPenalty*relativeLength)
		for _, found := range scored.matches {
			scores[i] += termWeights[found.index] * float64(found.count) / (float64(found.count) + halfSaturationCount)
		}
	}
	if len(scores) > 0 && slices.Max(scores) > 0 {
		highest := slices.Max(scores)
		for i := range scores {
			scores[i] /= highest
		}
	}
	return scores
}

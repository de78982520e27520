package dispatch

import (
	"slices"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
)

// MaxSamples limits the samples of one model.
const MaxSamples = 8

// addSamples returns sampleCount participants for each of participants that has a model.
func addSamples(participants []*Participant, sampleCount int) (samples []*Participant) {
	for _, participant := range participants {
		samples = append(samples, participant)
		for sampleIndex := 1; sampleIndex < sampleCount && participant.Err == nil; sampleIndex++ {
			sample := new(*participant)
			sample.Task = new(*participant.Task)
			sample.Task.Set = new(*participant.Task.Set)
			sample.Task.Set.Documents = reorderDocuments(participant.Task.Set.Documents, sampleIndex)
			samples = append(samples, sample)
		}
	}
	return samples
}

// reorderDocuments returns an order that depends only on sampleIndex. It rotates and reverses,
// so that related files stay adjacent while different files come first and last.
func reorderDocuments(documents []document.Document, sampleIndex int) []document.Document {
	if len(documents) == 0 {
		return documents
	}
	offset := sampleIndex / 2 * max(len(documents)/(MaxSamples/2), 1) % len(documents)
	reordered := slices.Concat(documents[offset:], documents[:offset])
	if sampleIndex%2 == 1 {
		slices.Reverse(reordered)
	}
	return reordered
}

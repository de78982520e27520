package conversation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
)

// maxSearchedThreads limits [Store.FindFinding].
const maxSearchedThreads = 200

// A ReviewState is what a later review needs to compute the status of each finding.
type ReviewState struct {
	// Findings includes the dismissed findings, and not the fixed ones.
	Findings []TrackedFinding `json:"findings,omitempty"`
}

// A TrackedFinding is a finding with the code that it cites.
type TrackedFinding struct {
	report.Finding
	// AbsolutePath is empty for a finding in an attachment or a patch.
	AbsolutePath string `json:"absolute_path,omitempty"`
	// Symbol is the name of the enclosing definition, if there is one.
	Symbol string `json:"symbol,omitempty"`
	// SourceLines are the cited lines without whitespace, with adjacent lines if those make them unique.
	// LineOffset is the distance from the first of them to the finding's line.
	SourceLines []string `json:"source_lines,omitempty"`
	LineOffset  int      `json:"line_offset,omitempty"`
	// WasUnderReview is false if the file was only context, such as a caller of the changed code.
	WasUnderReview bool `json:"under_review,omitempty"`
}

// FindFinding returns the latest version of the finding that has id.
func (s Store) FindFinding(ctx context.Context, id string) (report.Finding, error) {
	summaries, err := s.Threads.List(ctx, maxSearchedThreads)
	if err != nil {
		return report.Finding{}, err
	}
	for _, summary := range summaries {
		turns, err := s.Threads.Load(ctx, summary.ID)
		if err != nil && !errors.Is(err, thread.ErrNotFound) { // the thread may have expired since List
			return report.Finding{}, err
		}
		for _, turn := range slices.Backward(turns) {
			var state State
			if json.Unmarshal(turn.State, &state) != nil || state.Review == nil {
				continue
			}
			if i := slices.IndexFunc(state.Review.Findings, func(finding TrackedFinding) bool { return finding.ID == id }); i >= 0 {
				return state.Review.Findings[i].Finding, nil
			}
		}
	}
	return report.Finding{}, fmt.Errorf("finding %s was %w in the %d most recent threads", id, thread.ErrNotFound, maxSearchedThreads)
}

package eval

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

const (
	candidatesPerControl = 40
	// The newest tenth of the history has had too little time to be fixed.
	recentHistoryDivisor = 10
	abbreviatedIDLength  = 7
)

// addControls adds, for each defect case in turn, the nearest unfixed commit of a similar size.
func (m *miner) addControls(ctx context.Context) error {
	defectCases := slices.Clone(m.cases)
	for attempt := 0; len(defectCases) > 0 && attempt < 2*m.ControlCount && len(m.cases) < len(defectCases)+m.ControlCount; attempt++ {
		if err := m.addControl(ctx, m.byID[defectCases[attempt%len(defectCases)].Commit]); err != nil {
			return err
		}
	}
	return nil
}

func (m *miner) addControl(ctx context.Context, defective commit) error {
	referenceSize := countChangedLines(lists.Filter(m.hunks[defective.id], hunk.isProductionSource))
	candidates := lists.Filter(m.history[len(m.history)/recentHistoryDivisor:], func(c commit) bool {
		return !m.isSuspect[c.id] && !maintenanceSubject().MatchString(c.getSubject()) &&
			!slices.ContainsFunc(m.cases, func(existing Case) bool {
				return existing.Commit == c.id || !existing.IsControl() && existing.Defects[0].Fix == c.id
			})
	})
	slices.SortStableFunc(candidates, func(a, b commit) int {
		return cmp.Compare(computeDistance(a.index, defective.index), computeDistance(b.index, defective.index))
	})
	for _, candidate := range lists.Take(candidates, candidatesPerControl) {
		hunks, err := m.getReviewableHunks(ctx, candidate)
		if err != nil {
			return err
		}
		if size := countChangedLines(hunks); size*2 < referenceSize || size > referenceSize*2 || m.isMentionedLater(candidate) {
			continue
		}
		isIntact, err := m.isIntactAtHead(ctx, candidate, hunks)
		if err != nil {
			return err
		}
		if isIntact {
			m.cases = append(m.cases, Case{Repository: m.repository.Root, Commit: candidate.id})
			return nil
		}
		m.isSuspect[candidate.id] = true
	}
	return nil
}

func computeDistance(a, b int) int { return max(a-b, b-a) }

// isMentionedLater detects reverts and follow-ups, by commit ID or pull request number.
func (m *miner) isMentionedLater(c commit) bool {
	pullRequest := pullRequestSuffix().FindStringSubmatch(c.getSubject())
	return slices.ContainsFunc(m.history[:c.index], func(later commit) bool {
		return strings.Contains(later.message, c.id[:abbreviatedIDLength]) || pullRequest != nil && strings.Contains(later.message, "#"+pullRequest[1])
	})
}

// isIntactAtHead reports whether hunks add lines, and HEAD still contains all of them.
func (m *miner) isIntactAtHead(ctx context.Context, c commit, hunks []hunk) (bool, error) {
	addedLineCounts := map[string]int{}
	for _, h := range hunks {
		if h.newCount > 0 {
			addedLineCounts[h.newPath] += h.newCount
		}
	}
	for file, addedLineCount := range addedLineCounts {
		if entry, err := m.repository.ReadOutput(ctx, nil, "ls-tree", "HEAD", "--", file); !strings.Contains(entry, " blob ") {
			return false, err
		}
		origins, err := readBlame(ctx, m.repository, c.id+"^..HEAD", file, nil)
		if err != nil || len(lists.Filter(origins, func(origin lineOrigin) bool { return origin.commitID == c.id })) < addedLineCount {
			return false, err
		}
	}
	return len(addedLineCounts) > 0, nil
}

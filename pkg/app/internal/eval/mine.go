package eval

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/lazyregexp"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

const (
	maxHistoryCommits = 5000
	maxFixLines       = 20 // changed production lines of a fix that specifies no commit
	maxBlamedFiles    = 3
	fixesPerCase      = 15 // fixes examined for each requested case
)

var (
	// A reference is a commit ID or a pull request number, either of which may be part of a URL.
	introducingReference = lazyregexp.New(`(?im)(?:^Fixes:\s*|\b(?:introduced|caused|broken?|regress(?:ion|ed))\s+(?:\w+\s+){0,2}?(?:in|by|from|since|of|with):?\s+(?:commit\s+|PR\s*)?)` +
		"[\\[`(]?" + `(?:(?:https://\S+?/commit/)?([0-9a-f]{7,64})|(?:#|https://\S+?/pull/)(\d+))\b`)
	pullRequestSuffix  = lazyregexp.New(`\(#(\d+)\)$`)
	fixSubject         = lazyregexp.New(`(?i)\b(fix(es|ed)?|bug|bugfix|hotfix|regression|crash|panic)\b`)
	maintenanceSubject = lazyregexp.New(`(?i)\b(typos?|spelling|lint\w*|format(ting)?|style|docs?|comments?|warnings?|tests?|ci|revert|bump|release)\b`)
)

// MineOptions bounds the search of one repository.
type MineOptions struct {
	// Since is a date as YYYY-MM-DD, or empty.
	Since                     string
	DefectCount, ControlCount int
	// MaxLines limits the added and removed lines of a case.
	MaxLines int
}

type miner struct {
	MineOptions
	repository    git.Repository
	history       []commit
	byID          map[string]commit
	byPullRequest map[string]commit
	hunks         map[string][]hunk
	// isSuspect contains every commit that a fix refers to or is blamed on, including those that are not cases.
	isSuspect map[string]bool
	cases     []Case
}

// MineCases returns the most recent commits of a repository that a later commit fixed, followed by controls.
func MineCases(ctx context.Context, directory string, options MineOptions) ([]Case, error) {
	root, err := findRepositoryRoot(ctx, directory)
	if err != nil {
		return nil, err
	}
	m := &miner{
		MineOptions: options, repository: git.Repository{Root: root},
		byID: map[string]commit{}, byPullRequest: map[string]commit{}, hunks: map[string][]hunk{}, isSuspect: map[string]bool{},
	}
	if m.history, err = readHistory(ctx, m.repository, options.Since, maxHistoryCommits); err != nil {
		return nil, err
	}
	for _, c := range m.history {
		m.byID[c.id] = c
		if match := pullRequestSuffix().FindStringSubmatch(c.getSubject()); match != nil {
			m.byPullRequest[match[1]] = c
		}
	}
	for _, addCases := range []func(context.Context) error{m.addReferencedCases, m.addBlamedCases, m.addControls} {
		if err := addCases(ctx); err != nil {
			return nil, fmt.Errorf("mining %s: %w", root, err)
		}
	}
	return m.cases, nil
}

// findRepositoryRoot returns the root of the work tree that contains directory, or directory if it is a bare repository.
func findRepositoryRoot(ctx context.Context, directory string) (string, error) {
	directory, err := filepath.Abs(directory)
	if err != nil {
		return "", err
	}
	for candidate := directory; !isBareRepository(candidate) && !git.IsWorkTreeRoot(candidate); {
		parent := filepath.Dir(candidate)
		if _, err := filepath.EvalSymlinks(candidate); err != nil || parent == candidate {
			return "", fmt.Errorf("%s is not in a git repository; specify one with --repo", directory)
		}
		if candidate = parent; git.IsWorkTreeRoot(candidate) {
			directory = candidate
		}
	}
	_, err = resolveCommit(ctx, directory, "HEAD")
	return directory, err
}

func (m *miner) getHunks(ctx context.Context, c commit) (hunks []hunk, err error) {
	hunks, isCached := m.hunks[c.id]
	if !isCached {
		hunks, err = readHunks(ctx, m.repository, c.id)
		m.hunks[c.id] = hunks
	}
	return hunks, err
}

// getReviewableHunks returns the production hunks of c, or none if c exceeds MaxLines.
func (m *miner) getReviewableHunks(ctx context.Context, c commit) ([]hunk, error) {
	hunks, err := m.getHunks(ctx, c)
	if countChangedLines(hunks) > m.MaxLines {
		return nil, err
	}
	return lists.Filter(hunks, hunk.isProductionSource), err
}

// listReferences returns the older commits that the message of fix identifies as its cause.
func (m *miner) listReferences(fix commit) (causes []commit) {
	for _, match := range introducingReference().FindAllStringSubmatch(fix.message, -1) {
		cause := m.byPullRequest[match[2]]
		if prefix := strings.ToLower(match[1]); prefix != "" {
			if index := slices.IndexFunc(m.history, func(c commit) bool { return strings.HasPrefix(c.id, prefix) }); index >= 0 {
				cause = m.history[index]
			}
		}
		if cause.index > fix.index {
			causes = lists.AppendUnique(causes, cause)
		}
	}
	return causes
}

func (m *miner) addReferencedCases(ctx context.Context) error {
	for _, fix := range m.history {
		causes := m.listReferences(fix)
		for _, cause := range causes {
			m.isSuspect[cause.id] = true
		}
		if len(causes) == 1 && len(m.cases) < m.DefectCount {
			if err := m.addReferencedCase(ctx, causes[0], fix); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *miner) addReferencedCase(ctx context.Context, cause, fix commit) error {
	causeHunks, err := m.getReviewableHunks(ctx, cause)
	if err != nil || len(causeHunks) == 0 {
		return err
	}
	fixHunks, err := m.getReviewableHunks(ctx, fix)
	if err != nil || len(fixHunks) == 0 {
		return err
	}
	origins, err := m.blameHunks(ctx, fix, cause, fixHunks)
	locations := mergeLocations(lists.Filter(origins, func(origin lineOrigin) bool { return origin.commitID == cause.id }))
	if len(locations) == 0 { // the fix changed other lines, so any hunk of the cause may be the defect
		locations = lists.Map(lists.FilterOrAll(causeHunks, func(causeHunk hunk) bool {
			return slices.ContainsFunc(fixHunks, func(fixHunk hunk) bool { return fixHunk.oldPath == causeHunk.newPath })
		}), hunk.getNewLocation)
	}
	m.addCase(cause, Defect{fix.message, fix.id, sourceReference, locations})
	return err
}

func (m *miner) addBlamedCases(ctx context.Context) error {
	fixes := lists.Filter(m.history, func(c commit) bool {
		return fixSubject().MatchString(c.getSubject()) && !maintenanceSubject().MatchString(c.getSubject()) && len(m.listReferences(c)) == 0
	})
	for _, fix := range lists.Take(fixes, fixesPerCase*m.DefectCount) {
		if len(m.cases) >= m.DefectCount {
			break
		}
		if err := m.addBlamedCase(ctx, fix); err != nil {
			return err
		}
	}
	return nil
}

// addBlamedCase adds a case if one small commit wrote all the lines that fix replaces.
func (m *miner) addBlamedCase(ctx context.Context, fix commit) error {
	fixHunks, err := m.getReviewableHunks(ctx, fix)
	if err != nil || countChangedLines(fixHunks) > maxFixLines {
		return err
	}
	replacingHunks := lists.FilterOrAll(fixHunks, func(h hunk) bool { return h.oldCount > 0 })
	if len(groupOldLocations(replacingHunks)) > maxBlamedFiles {
		return nil
	}
	origins, err := m.blameHunks(ctx, fix, m.history[len(m.history)-1], replacingHunks)
	causeIDs := lists.Distinct(lists.Map(origins, func(origin lineOrigin) string { return origin.commitID }))
	for _, id := range causeIDs {
		m.isSuspect[id] = true
	}
	if err != nil || len(causeIDs) != 1 {
		return err
	}
	cause, isInHistory := m.byID[causeIDs[0]]
	if !isInHistory {
		return nil
	}
	causeHunks, err := m.getReviewableHunks(ctx, cause)
	if len(causeHunks) > 0 {
		m.addCase(cause, Defect{fix.message, fix.id, sourceBlame, mergeLocations(origins)})
	}
	return err
}

// blameHunks returns the origins, no older than oldest, of the lines that the hunks of fix replace or follow.
func (m *miner) blameHunks(ctx context.Context, fix, oldest commit, hunks []hunk) (origins []lineOrigin, err error) {
	byFile := groupOldLocations(hunks)
	for _, file := range lists.Take(slices.Sorted(maps.Keys(byFile)), maxBlamedFiles) {
		fileOrigins, err := readBlame(ctx, m.repository, oldest.id+"^.."+fix.id+"^", file, byFile[file])
		if err != nil {
			return nil, err
		}
		origins = append(origins, fileOrigins...)
	}
	return origins, nil
}

func groupOldLocations(hunks []hunk) map[string][]Location {
	byFile := map[string][]Location{}
	for _, h := range hunks {
		if h.oldStart > 0 { // 0 is an insertion that no line precedes
			byFile[h.oldPath] = append(byFile[h.oldPath], h.getOldLocation())
		}
	}
	return byFile
}

// addCase keeps the first defect of each commit, so that cases are independent.
func (m *miner) addCase(cause commit, defect Defect) {
	if !slices.ContainsFunc(m.cases, func(c Case) bool { return c.Commit == cause.id }) {
		m.cases = append(m.cases, Case{Repository: m.repository.Root, Commit: cause.id, Defects: []Defect{defect}})
	}
}

func mergeLocations(origins []lineOrigin) (locations []Location) {
	for _, origin := range origins {
		if last := len(locations) - 1; last >= 0 && locations[last].File == origin.file && locations[last].EndLine+1 == origin.line {
			locations[last].EndLine++
		} else {
			locations = append(locations, Location{origin.file, origin.line, origin.line})
		}
	}
	return locations
}

package evaluation

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestExchangeScoresWithoutAProvider(t *testing.T) {
	f := newFixture(t)
	directory := filepath.Join(f.Home, "exchange")
	assert.Contains(t, f.runEval(1, "--exchange", directory).Stderr, "lists 4 requests")
	for name, text := range f.answerPending(directory, func(text string) string { return "\uFEFF```json\r\n" + respondToReview(text) + "\r\n```\r\n" }) {
		assertEqual(t, name+" is opaque", regexp.MustCompile(`^[0-9a-f]{16}\.txt$`).MatchString(name), true)
		assert.NotContains(t, text, fixedLine, f.fix, f.Project)
	}
	assertReviewScores(t, f.runEval(0, "--exchange", directory))

	f.runEval(1, "--exchange", directory, "--judge", "files")
	judgeRequests := f.answerPending(directory, func(string) string { return `{"matches":[{"finding":1,"defect":1}]}` })
	assertEqual(t, "judge request count", len(judgeRequests), 1)
	assertReviewScores(t, f.runEval(0, "--exchange", directory, "--judge", "files"))
	for name, text := range judgeRequests {
		assert.Contains(t, text, fixedLine, "Fix the index", "Index out of range")
		assert.NotContains(t, text, "precommit", "baseline")
		responsePath := filepath.Join(directory, "responses", name)
		f.WriteFile(responsePath, `{"matches":[]}`)
		assertEqual(t, "found after an edit of the response", parseScores(t, f.runEval(0, "--exchange", directory, "--judge", "files"))[0].Found, 0)
		f.WriteFile(responsePath, `{"matches":[{"finding":2,"defect":1}]}`)
		assert.Contains(t, f.runEval(2, "--exchange", directory, "--judge", "files").Stderr, "finding 2 of 1")
	}
}

func TestExchangeRequestsOnlyWhatChanged(t *testing.T) {
	f := newFixture(t)
	directory := filepath.Join(f.Home, "exchange")
	f.runEval(1, "--exchange", directory, "--samples", "1")
	f.answerPending(directory, respondToReview)
	for _, change := range [][]string{{"--samples", "2"}, {"--samples", "1", "--arguments", `{"prompt":"Check the indexes."}`}} {
		arguments := append([]string{"--exchange", directory}, change...)
		f.runEval(1, arguments...)
		requests := f.answerPending(directory, respondToReview)
		assertEqual(t, fmt.Sprint("request count with ", change), len(requests), 2)
		for _, text := range requests {
			assert.NotContains(t, text, baselineMarker)
		}
		assertReviewScores(t, f.runEval(0, arguments...))
	}
}

func TestUnusableResponsesAreRepairedOnceAndThenMissed(t *testing.T) {
	f := newFixture(t)
	directory := filepath.Join(f.Home, "exchange")
	for range 2 {
		f.runEval(1, "--exchange", directory, "--controls", "0")
		assertEqual(t, "request count", len(f.answerPending(directory, func(string) string { return "I cannot review this." })), 2)
	}
	for _, actual := range parseScores(t, f.runEval(0, "--exchange", directory, "--controls", "0")) {
		assertEqual(t, "counts", actual.counts, counts{Defects: 1})
		assertEqual(t, "inconclusive", actual.Inconclusive, 1)
	}
}

func TestBaselineHunksEqualGitDiff(t *testing.T) {
	f := newEmptyFixture(t)
	random := rand.New(rand.NewPCG(1, 2))
	var lines, cases, expectedHunks []string
	for revision := range 12 {
		for edit := range 60 / (1 + 5*revision) {
			index := random.IntN(len(lines) + 1)
			line := fmt.Sprintf("%sline %d.%d\n", []string{"", "\t", "\t"}[random.IntN(3)], revision, edit)
			lines = slices.Replace(lines, index, min(index+random.IntN(3)*min(revision, 1), len(lines)), line)
		}
		commit := f.commitFile("Edit", "data.go", strings.Join(lines, ""))
		cases = append(cases, fmt.Sprintf(`{"repository":%q,"commit":%q}`, f.Project, commit))
		_, hunks, _ := strings.Cut(f.runGit("diff", commit+"^", commit), "\n--- ")
		expectedHunks = append(expectedHunks, hunks+"\n")
	}
	directory := filepath.Join(f.Home, "exchange")
	path := f.WriteFile("cases.json", `{"version":1,"cases":[`+strings.Join(cases, ",")+"]}")
	f.runEval(1, "--cases", path, "--exchange", directory, "--arms", "baseline")
	requests := f.answerPending(directory, respondToReview)
	assertEqual(t, "request count", len(requests), len(cases))
	for _, text := range requests {
		if _, hunks, _ := strings.Cut(text, "\n--- "); !slices.Contains(expectedHunks, hunks) {
			t.Errorf("git diff prints no such hunks:\n%s", hunks)
		}
	}
}

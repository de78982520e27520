package evaluation

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

type location struct {
	File      string
	StartLine int `json:"start_line"`
	EndLine   int `json:"end_line"`
}

type savedCase struct {
	Commit  string
	Defects []struct {
		Fix, Source string
		Locations   []location
	}
}

func (f *fixture) mineCases(arguments ...string) []savedCase {
	f.t.Helper()
	path := filepath.Join(f.t.TempDir(), "cases.json")
	f.runEval(0, append(arguments, "--save-cases", path)...)
	return decodeJSON[struct{ Cases []savedCase }](f.t, readFile(f.t, path)).Cases
}

func TestBlameReportsLocationsOfTheReviewedCommit(t *testing.T) {
	f := newEmptyFixture(t)
	const name = `é "quoted" list.go`
	source := formatSource("getLast(items []int)", defectiveLine)
	defective := f.commitFile("Add getLast", name, source)
	header := strings.Repeat("// License.\n", 20)
	f.commitFile("Add the license", name, header+source)
	fix := f.commitFile("Fix getLast", name, header+strings.Replace(source, defectiveLine, fixedLine, 1))

	mined := f.mineCases("--controls", "0")
	assertEqual(t, "case count", len(mined), 1)
	assertEqual(t, "commit", mined[0].Commit, defective)
	assertEqual(t, "fix", mined[0].Defects[0].Fix, fix)
	assertEqual(t, "location", mined[0].Defects[0].Locations[0], location{name, 4, 4})
}

func TestReferencesTakePrecedenceOverBlame(t *testing.T) {
	for _, reference := range []string{"Fixes: %.12s (\"Add b\")", "Regression in %s.", "This was introduced by commit %.8s", "regression from #12%.0s"} {
		t.Run(reference, func(t *testing.T) {
			f := newEmptyFixture(t)
			f.commitFile("Add a", "a.go", formatSource("a()", "return 1"))
			cause := f.commitFile("Add b (#12)", "b.go", formatSource("b()", "return a()"))
			f.commitFile("Fix the result\n\n"+fmt.Sprintf(reference, cause), "a.go", formatSource("a()", "return 2"))

			mined := f.mineCases()
			assertEqual(t, "case count, without the fixed commit as a control", len(mined), 1)
			assertEqual(t, "commit", mined[0].Commit, cause)
			assertEqual(t, "source", mined[0].Defects[0].Source, "reference")
			assertEqual(t, "location", mined[0].Defects[0].Locations[0], location{"b.go", 1, 5})
		})
	}
}

func TestControlsAreUnchangedAndOfSimilarSize(t *testing.T) {
	f := newFixture(t)
	f.commitFile("Add a table", "table.go", strings.Repeat("var _ = 1\n", 50))
	f.commitFile("Add c", "c.go", formatSource("c()", "return 1"))
	f.commitFile("Change c", "c.go", formatSource("c()", "return 2"))
	mentioned := f.commitFile("Add d", "d.go", formatSource("d()", "return 1"))
	f.commitFile("Follow up on "+mentioned, "notes.md", "Notes\n")
	f.commitFile("Add a check", "list_test.go", formatSource("check()", "return 1"))

	mined := f.mineCases("--repo", filepath.Dir(f.WriteFile("nested/untracked.txt", "")))
	assertEqual(t, "case count", len(mined), 2)
	assertEqual(t, "control", mined[1].Commit, f.control)
	assertEqual(t, "defects of the control", len(mined[1].Defects), 0)
}

func TestAmbiguousAndCosmeticFixesAreNotCases(t *testing.T) {
	f := newEmptyFixture(t)
	f.commitFile("Add a", "a.go", "a1\n")
	f.commitFile("Add b", "a.go", "a1\nb1\n")
	f.commitFile("Fix both", "a.go", "a2\nb2\n")
	f.commitFile("Fix a typo", "a.go", "a3\nb2\n")
	assert.Contains(t, f.runEval(2, "--save-cases", "cases.json").Stderr, "no commit with a later fix")
}

func TestCaseFileSpansRepositories(t *testing.T) {
	f := newFixture(t)
	bare := filepath.Join(f.Home, "other.git")
	f.runGit("clone", "--bare", ".", bare)
	path := f.WriteFile(filepath.Join(f.Home, "cases.json"), "\uFEFF"+fmt.Sprintf(`{"version":1,"cases":[
		{"repository":"other.git","commit":%q,"defects":[{"description":"Off by one","locations":[{"file":"list.go","start_line":4,"end_line":4}]}]},
		{"repository":%q,"commit":"HEAD~1"}]}`, f.defective[:10], f.Project))
	f.simulateModel(respondToReview)
	assertReviewScores(t, f.runEval(0, "--cases", path, "--models", model, "--yes"))
}

func TestAACRBenchReportsPrecisionRecallAndF1(t *testing.T) {
	f := newFixture(t)
	f.runGit("clone", ".", filepath.Join(f.Home, "owner", "project"))
	sample := fmt.Sprintf(`{"githubPrUrl":"https://github.com/owner/%%s/pull/1","source_commit":%q,"target_commit":%q,"comments":[
		{"note":"Out of range","path":"list.go","from_line":4,"to_line":4,"side":"right"},
		{"note":"Overflow","path":"math.go","from_line":4,"to_line":4,"side":"right"}]}`, f.runGit("rev-parse", f.defective+"^"), f.control)
	path := f.WriteFile("positive_samples.json", "["+fmt.Sprintf(sample, "project")+","+fmt.Sprintf(sample, "absent")+"]")
	f.simulateModel(func(requestText string) string {
		if strings.Contains(requestText, judgeMarker) { // a match, a duplicate, and a match across files
			return `{"matches":[{"finding":1,"defect":1},{"finding":2,"defect":1},{"finding":3,"defect":2}]}`
		}
		assert.Contains(t, requestText, defectiveLine, controlLine)
		reported := finding{"high", "Index", "list.go", 4, defectiveLine}
		return formatFindings(reported, reported, reported, reported)
	})
	output := f.runEval(0, "--cases", path, "--clones", f.Home, "--models", model, "--judge", model, "--arms", "baseline", "--yes", "--format", "text")
	assert.Contains(t, output.Stderr, "1 of 2 samples are skipped", "owner/absent")
	assert.Contains(t, strings.Join(strings.Fields(output.Stdout), " "), "PRECISION RECALL F1", "1 of 2 1 0 25.0 50.0 33.3")
}

func TestInvalidInputIsRejected(t *testing.T) {
	f := newFixture(t)
	simulator := f.simulateModel(respondToReview)
	writeCases := func(cases string) string {
		return f.WriteFile(filepath.Join(t.TempDir(), "cases.json"), `{"version":1,"cases":[`+strings.ReplaceAll(cases, "REPO", fmt.Sprintf(`"repository":%q`, f.Project))+`]}`)
	}
	for expected, arguments := range map[string][]string{
		"YYYY-MM-DD":                 {"--since", "last week"},
		"applies only to mining":     {"--cases", "cases.json", "--repo", "."},
		"requires model names":       {"--models", "auto"},
		"require each other":         {"--judge", "files"},
		"--arms":                     {"--arms", "other"},
		"must be positive":           {"--max-usd", "NaN"},
		`"use_websearch" is not`:     {"--arguments", `{"use_websearch":true}`},
		"is not a severity":          {"--min-severity", "severe"},
		"is not in a git repository": {"--repo", "absent"},
		"already exists":             {"--save-cases", "README.md"},
		"contains no usable case":    {"--cases", writeCases("")},
		`unknown field "defect"`:     {"--cases", writeCases(`{REPO,"commit":"HEAD","defect":[]}`)},
		"requires locations":         {"--cases", writeCases(`{REPO,"commit":"HEAD","defects":[{}]}`)},
		`cannot read commit "--all"`: {"--cases", writeCases(`{REPO,"commit":"--all"}`)},
		"occurs twice":               {"--cases", writeCases(`{REPO,"commit":"HEAD"},{REPO,"commit":"HEAD~0"}`)},
	} {
		assert.Contains(t, f.runEval(2, append([]string{"--models", model, "--yes"}, arguments...)...).Stderr, expected)
	}
	assertEqual(t, "request count", len(simulator.Requests()), 0)
}

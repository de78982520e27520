package evaluation

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestRunShowsPriceScoresAndResumes(t *testing.T) {
	f := newFixture(t)
	simulator := f.simulateModel(respondToReview)
	assert.Contains(t, f.runEval(0, "--models", model, "--dry-run").Stderr, "Estimated price: $0.", "4 reviews")
	assert.Contains(t, f.runEval(2, "--models", model).Stderr, "add --yes")
	assertEqual(t, "requests before confirmation", len(simulator.Requests()), 0)

	output := f.runEval(0, "--models", model, "--yes")
	assertReviewScores(t, output)
	assert.Contains(t, output.Stderr, "4 of 4 reviews")
	if usage := parseScores(t, output)[0]; usage.MedianTokens == 0 || usage.CostUSD == 0 {
		t.Errorf("usage is missing from %+v", usage)
	}
	assertEqual(t, "stored report", f.runEval(0, "--models", model).Stdout, output.Stdout)
	filtered := parseScores(t, f.runEval(0, "--models", model, "--min-severity", "medium"))
	assertEqual(t, "control findings of medium severity or higher", filtered[1].ControlFindings, 0)
	assertEqual(t, "request count", len(simulator.Requests()), 4)
}

func TestSHA256AndShallowRepositories(t *testing.T) {
	f := newFixture(t, "--object-format=sha256")
	clone := filepath.Join(f.Home, "shallow")
	f.runGit("clone", "--no-local", "--depth=4", ".", clone)
	f.simulateModel(respondToReview)
	assertReviewScores(t, f.runEval(0, "--repo", clone, "--models", model, "--yes"))
}

func TestReadToolsCannotReachLaterHistoryOrTheWorkTree(t *testing.T) {
	f := newFixture(t)
	f.commitFile("Add LATER_MESSAGE", "later.md", "LATER_CONTENT\n")
	untrackedPath := f.WriteFile("untracked.md", "UNTRACKED_CONTENT\n")
	f.Set("EX_WORKSPACE_ROOTS", f.Project)
	simulator := f.Simulate(providertest.GLM, providertest.WithScript(providertest.Replies(providertest.Reply{ToolCalls: []provider.ToolCall{
		{Name: "read_file", Arguments: `{"path":"README.md"}`},
		{Name: "read_file", Arguments: `{"path":"list.go"}`},
		{Name: "read_file", Arguments: `{"path":"later.md"}`},
		{Name: "read_file", Arguments: `{"path":"` + filepath.ToSlash(untrackedPath) + `"}`},
		{Name: "search", Arguments: `{"pattern":"CONTENT|items"}`},
		{Name: "list_files"},
	}}, providertest.Reply{Text: noFindings})))
	f.runEval(0, "--models", model, "--arms", "precommit", "--controls", "0", "--yes")

	text := joinMessages(simulator.Requests()[1])
	assert.Contains(t, text, "# Project", defectiveLine)
	assert.NotContains(t, text, fixedLine, "LATER_", "UNTRACKED_CONTENT", "math.go", "Fix the index")
}

func TestFailedReviewsAreExcludedAndRetried(t *testing.T) {
	f := newFixture(t)
	simulator := f.Simulate(providertest.GLM, providertest.WithScript(func(request *provider.Request) providertest.Reply {
		text := joinMessages(request)
		if strings.Contains(text, baselineMarker) && strings.Contains(text, defectiveLine) {
			return providertest.Reply{Err: provider.ErrBadRequest}
		}
		return providertest.Reply{Text: respondToReview(text)}
	}))
	output := f.runEval(2, "--models", model, "--yes")
	assert.Contains(t, output.Stderr, "1 review failed")
	assertEqual(t, "precommit, without the unpaired case", parseScores(t, output)[0].counts, counts{Controls: 1})

	requestCount := len(simulator.Requests())
	simulator.SetScript(providertest.Say(noFindings))
	assertReviewScores(t, f.runEval(0, "--models", model, "--yes"))
	assertEqual(t, "request count", len(simulator.Requests()), requestCount+1)
}

func TestCapsStopRequests(t *testing.T) {
	f := newFixture(t)
	simulator := f.Simulate(providertest.GLM, providertest.WithScript(providertest.Replies(
		providertest.Reply{Text: noFindings, Usage: provider.Usage{InputTokens: 5_000_000, OutputTokens: 10}})))
	for _, setting := range []string{"EX_MAX_CALL_USD", "EX_MAX_DAY_USD"} {
		f.Set(setting, "0.0001")
		assert.Contains(t, f.runEval(2, "--models", model, "--yes").Stderr, setting)
		delete(f.Vars, setting)
	}
	assertEqual(t, "requests under the call and daily caps", len(simulator.Requests()), 0)

	assert.Contains(t, f.runEval(2, "--models", model, "--yes", "--max-usd", "1", "--jobs", "1").Stderr, "could exceed --max-usd")
	assertEqual(t, "requests under --max-usd", len(simulator.Requests()), 1)
}

func TestBaselineFindingsAreRelocatedByTheirQuote(t *testing.T) {
	f := newFixture(t)
	f.simulateModel(func(string) string {
		return formatFindings(finding{"HIGH", "Index", "b/list.go", 90, "+\t" + defectiveLine})
	})
	scores := parseScores(t, f.runEval(0, "--models", model, "--arms", "baseline", "--controls", "0", "--yes"))
	assertEqual(t, "baseline", scores[0].counts, counts{Defects: 1, Found: 1, FoundHigh: 1})
}

func TestSecretsAreRedactedInBothArmsAndForTheJudge(t *testing.T) {
	f := newEmptyFixture(t)
	token := "ghp_" + strings.Repeat("aB3dE6gH9", 4)
	suffix := "\nconst token = \"" + token + "\"\n"
	f.WriteFile(".env", "NAME=credential-file-content\n")
	f.commitFile("Add getLast", "list.go", formatSource("getLast(items []int)", defectiveLine)+suffix)
	f.commitFile("Fix getLast, with "+token, "list.go", formatSource("getLast(items []int)", fixedLine)+suffix)
	simulator := f.simulateModel(func(requestText string) string {
		assert.NotContains(t, requestText, token, "credential-file-content")
		assert.Contains(t, requestText, "[REDACTED")
		if strings.Contains(requestText, judgeMarker) {
			return `{"matches":[]}`
		}
		return respondToReview(requestText)
	})
	f.runEval(0, "--models", model, "--judge", model, "--yes")
	assertEqual(t, "request count", len(simulator.Requests()), 3)
}

func TestArgumentsReachPrecommitAndSamplingReachesBothArms(t *testing.T) {
	f := newFixture(t)
	simulator := f.Simulate(providertest.GLM, providertest.WithScript(providertest.Say(noFindings)))
	f.runEval(0, "--models", model, "--controls", "0", "--yes", "--arguments", `{"context_tokens":20000,"cross_check":false,"explore":false,
		"focus_on":"the indexes","prompt":"Review.","severity_filter":"low","temperature":0.5,"thinking_mode":"high"}`)
	assertEqual(t, "request count", len(simulator.Requests()), 2)
	for _, request := range simulator.Requests() {
		text := joinMessages(request)
		assertEqual(t, "focus_on was sent", strings.Contains(text, "the indexes"), !strings.Contains(text, baselineMarker))
		assertEqual(t, "temperature is 0.5", request.Temperature != nil && *request.Temperature == 0.5, true)
	}
}

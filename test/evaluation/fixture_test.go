package evaluation

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	model          = "glm-5.3"
	defectiveLine  = "return items[len(items)]"
	fixedLine      = "return items[len(items)-1]"
	controlLine    = "return a * b"
	baselineMarker = "Review this git diff"
	judgeMarker    = "Grade a code review"
	noFindings     = `{"summary":"No defect.","findings":[],"completed":true}`
)

type fixture struct {
	*harness.Env
	t *testing.T
	// These are commit IDs, set by newFixture.
	defective, control, fix string
}

func newEmptyFixture(t *testing.T, initArguments ...string) *fixture {
	t.Parallel()
	f := &fixture{Env: harness.New(t), t: t}
	f.runGit(append([]string{"init"}, initArguments...)...)
	f.commitFile("Start", "README.md", "# Project\n")
	return f
}

// newFixture returns a repository with one defect case and one control.
func newFixture(t *testing.T, initArguments ...string) *fixture {
	f := newEmptyFixture(t, initArguments...)
	f.defective = f.commitFile("Add getLast", "list.go", formatSource("getLast(items []int)", defectiveLine))
	f.control = f.commitFile("Add multiply", "math.go", formatSource("multiply(a, b int)", controlLine))
	f.fix = f.commitFile("Fix the index of the last item", "list.go", formatSource("getLast(items []int)", fixedLine))
	return f
}

// formatSource returns a Go file whose line 4 is body.
func formatSource(signature, body string) string {
	return fmt.Sprintf("package project\n\nfunc %s int {\n\t%s\n}\n", signature, body)
}

func (f *fixture) runGit(arguments ...string) string {
	f.t.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, arguments...)...)
	command.Dir, command.Env = f.Project, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.Home}
	output, err := command.CombinedOutput()
	if err != nil {
		f.t.Fatalf("git %v: %v\n%s", arguments, err, output)
	}
	return strings.TrimSuffix(string(output), "\n")
}

func (f *fixture) commitFile(message, name, content string) string {
	f.WriteFile(name, content)
	f.runGit("add", "--all")
	f.runGit("commit", "--message", message)
	return f.runGit("rev-parse", "HEAD")
}

func (f *fixture) runEval(expectedCode int, arguments ...string) harness.Output {
	f.t.Helper()
	output := f.Run(append([]string{"eval"}, arguments...)...)
	if output.Code != expectedCode {
		f.t.Fatalf("eval %v exited with %d, expected %d\n%s%s", arguments, output.Code, expectedCode, output.Stdout, output.Stderr)
	}
	return output
}

func (f *fixture) simulateModel(respond func(requestText string) string) *providertest.Simulator {
	return f.Simulate(providertest.GLM, providertest.WithScript(func(request *provider.Request) providertest.Reply {
		return providertest.Reply{Text: respond(joinMessages(request))}
	}))
}

func joinMessages(request *provider.Request) (text string) {
	for _, message := range request.Messages {
		text += message.Text + "\n"
	}
	return text
}

type finding struct {
	Severity string `json:"severity"`
	Title    string `json:"title"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Quote    string `json:"quote"`
}

func formatFindings(findings ...finding) string {
	encoded, _ := json.Marshal(findings)
	return `{"summary":"Reviewed.","completed":true,"findings":` + string(encoded) + "}"
}

// respondToReview finds the defect in the precommit arm, and reports a false finding on the control in the baseline arm.
func respondToReview(requestText string) string {
	isBaseline := strings.Contains(requestText, baselineMarker)
	switch {
	case !isBaseline && strings.Contains(requestText, defectiveLine):
		return formatFindings(finding{"high", "Index out of range", "list.go", 4, defectiveLine})
	case isBaseline && strings.Contains(requestText, controlLine):
		return formatFindings(finding{"low", "Overflow", "math.go", 4, controlLine})
	}
	return noFindings
}

type counts struct {
	Defects, Found, Controls int
	FoundHigh                int `json:"found_high"`
	FoundOnlyHere            int `json:"found_only_here"`
	ControlFindings          int `json:"control_findings"`
}

type score struct {
	counts
	Inconclusive int
	MedianTokens int     `json:"median_tokens"`
	CostUSD      float64 `json:"cost_usd"`
}

func decodeJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	assert.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func parseScores(t *testing.T, output harness.Output) []score {
	t.Helper()
	return decodeJSON[struct{ Scores []score }](t, output.Stdout).Scores
}

func assertEqual[T comparable](t *testing.T, label string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s = %+v, expected %+v", label, actual, expected)
	}
}

// assertReviewScores checks the scores that respondToReview produces.
func assertReviewScores(t *testing.T, output harness.Output) {
	t.Helper()
	scores := parseScores(t, output)
	assertEqual(t, "precommit", scores[0].counts, counts{Defects: 1, Found: 1, FoundHigh: 1, FoundOnlyHere: 1, Controls: 1})
	assertEqual(t, "baseline", scores[1].counts, counts{Defects: 1, Controls: 1, ControlFindings: 1})
}

func readFile(t *testing.T, pathElements ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(pathElements...))
	assert.NoError(t, err)
	return string(content)
}

// answerPending writes a response for each pending request in directory, and returns the requests by name.
func (f *fixture) answerPending(directory string, respond func(requestText string) string) map[string]string {
	requests := map[string]string{}
	for name := range strings.FieldsSeq(readFile(f.t, directory, "pending.txt")) {
		requests[name] = readFile(f.t, directory, "requests", name)
		f.WriteFile(filepath.Join(directory, "responses", name), respond(requests[name]))
	}
	return requests
}

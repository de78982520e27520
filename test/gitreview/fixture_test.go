package gitreview

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"uuid"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const cleanReview = `{"completed":true,"summary":"Reviewed.","findings":[]}`

// The exit codes of a run with --fail-on.
const (
	exitClean    = 0
	exitFindings = 1
)

type fileMap map[string]string

// A fixture is a git repository and a simulated model that reports no findings.
type fixture struct {
	*harness.Env
	t     *testing.T
	root  string
	model *providertest.Simulator
}

func newFixture(t *testing.T, committedFiles fileMap) *fixture {
	t.Parallel()
	f := &fixture{Env: harness.New(t), t: t}
	f.root = f.Project
	f.Set("GIT_CONFIG_NOSYSTEM", "1")
	f.model = f.Simulate(providertest.GLM, providertest.WithScript(providertest.Say(cleanReview)))
	f.runGit("init", "-b", "main")
	f.commitFiles(committedFiles)
	return f
}

func (f *fixture) runGit(arguments ...string) string {
	f.t.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, arguments...)...)
	command.Dir = f.root
	for name, value := range f.Vars {
		command.Env = append(command.Env, name+"="+value)
	}
	output, err := command.CombinedOutput()
	if err != nil {
		f.t.Fatalf("git %v: %v\n%s", arguments, err, output)
	}
	return string(output)
}

func (f *fixture) writeFiles(files fileMap) {
	for path, text := range files {
		f.WriteFile(filepath.Join(f.root, path), text)
	}
}

func (f *fixture) commitFiles(files fileMap) {
	f.writeFiles(files)
	f.runGit("add", ".")
	f.runGit("commit", "--allow-empty", "-m", "Change")
}

func (f *fixture) setModificationTime(path string, age time.Duration) {
	modificationTime := time.Now().Add(-age)
	if err := os.Chtimes(filepath.Join(f.root, path), modificationTime, modificationTime); err != nil {
		f.t.Fatal(err)
	}
}

// A review is the outcome of one run.
type review struct {
	t        *testing.T
	exitCode int
	output   string // stdout and stderr
	sentText string // the messages that the model received
}

func (f *fixture) runReview(tool string, arguments ...string) review {
	return f.runReviewWithInput("", tool, arguments...)
}

func (f *fixture) runReviewWithInput(stdin, tool string, arguments ...string) review {
	earlierRequestCount := len(f.model.Requests())
	output := f.Pipe(stdin, append(append([]string{"run", tool}, arguments...), "--no-cache", "--fail-on", "high", "--format", "json")...)
	result := review{t: f.t, exitCode: output.Code, output: output.Stdout + output.Stderr}
	for _, request := range f.model.Requests()[earlierRequestCount:] {
		for _, message := range request.Messages {
			result.sentText += message.Text + "\n"
		}
	}
	return result
}

func (r review) assertExitCode(expected int) review {
	r.t.Helper()
	if r.exitCode != expected {
		r.t.Errorf("exit code %d, expected %d:\n%s", r.exitCode, expected, r.output)
	}
	return r
}

// assertNotPassed checks that the run neither passed nor reported a finding.
func (r review) assertNotPassed() review {
	r.t.Helper()
	if r.exitCode == exitClean || r.exitCode == exitFindings {
		r.t.Errorf("exit code %d, expected an error or an inconclusive review:\n%s", r.exitCode, r.output)
	}
	return r
}

func (r review) assertSubstrings(text string, isExpected bool, substrings []string) review {
	r.t.Helper()
	for _, substring := range substrings {
		if strings.Contains(text, substring) != isExpected {
			r.t.Errorf("expected the presence of %q to be %v in:\n%s", substring, isExpected, text)
		}
	}
	return r
}

func (r review) assertSent(substrings ...string) review {
	r.t.Helper()
	return r.assertSubstrings(r.sentText, true, substrings)
}

func (r review) assertNotSent(substrings ...string) review {
	r.t.Helper()
	return r.assertSubstrings(r.sentText, false, substrings)
}

func (r review) assertOutputContains(substrings ...string) review {
	r.t.Helper()
	return r.assertSubstrings(r.output, true, substrings)
}

func generateKey() string {
	return "sk-" + strings.ReplaceAll(uuid.New().String()+uuid.New().String(), "-", "")
}

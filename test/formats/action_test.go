package formats

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"go.yaml.in/yaml/v3"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

const (
	serverRelease    = "owner/ex/releases/download/v1.2.3/"
	serverArchive    = "ex-mcp-server_1.2.3_linux_amd64.tar.gz"
	reviewdogRelease = "reviewdog/v0.20.3/"
	reviewdogArchive = "reviewdog_0.20.3_Linux_x86_64.tar.gz"
)

// An actionRunner executes action.yml as a GitHub runner would, with its releases on a loopback server.
type actionRunner struct {
	fixture
	releases fstest.MapFS
	// context has the value of each expression, such as "inputs.fail-on".
	context map[string]string
}

// addRelease publishes an archive with one shell script, and its checksum file.
func (r actionRunner) addRelease(directory, archiveName, checksumName, scriptName, script string) {
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	writer := tar.NewWriter(compressor)
	assert.NoError(r.t, writer.AddFS(fstest.MapFS{scriptName: {Data: []byte("#!/bin/sh\n" + script), Mode: 0o755}}))
	assert.NoError(r.t, errors.Join(writer.Close(), compressor.Close()))
	r.releases[directory+archiveName] = &fstest.MapFile{Data: archive.Bytes()}
	r.releases[directory+checksumName] = &fstest.MapFile{Data: fmt.Appendf(nil, "%064d  other.zip\n%x  %s\n", 0, sha256.Sum256(archive.Bytes()), archiveName)}
}

func newActionRunner(t *testing.T) actionRunner {
	skipWithoutShell(t)
	for _, program := range []string{"bash", "curl", "tar"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	r := actionRunner{fixture: newFixture(t, source), releases: fstest.MapFS{}}
	r.runGit("commit", "-m", "change")
	r.addRelease(serverRelease, serverArchive, "SHA256SUMS", "ex-mcp-server_1.2.3_linux_amd64/ex-mcp-server", `env >"$HOME/server.env"; exec ex-mcp-server "$@"`)
	r.addRelease(reviewdogRelease, reviewdogArchive, "checksums.txt", "reviewdog", `echo "posted with $REVIEWDOG_GITHUB_API_TOKEN $*"; cat >"$HOME/posted.json"`)
	server := httptest.NewServer(http.FileServerFS(r.releases))
	t.Cleanup(server.Close)
	actionPath, _ := filepath.Abs("../..")
	maps.Copy(r.Vars, map[string]string{
		"RUNNER_OS": "Linux", "RUNNER_ARCH": "X64", "RUNNER_TEMP": r.Home, "GITHUB_ACTION_PATH": actionPath, "GITHUB_SERVER_URL": server.URL,
		"GITHUB_STEP_SUMMARY": filepath.Join(r.Home, "summary"), "GITHUB_OUTPUT": filepath.Join(r.Home, "outputs"),
	})
	r.context = map[string]string{
		"github.token": "test-token", "github.action_ref": "v1.2.3", "github.action_repository": "owner/ex",
		"github.event.pull_request.base.sha": r.runGit("rev-parse", "HEAD~"), "github.event.pull_request.head.sha": r.runGit("rev-parse", "HEAD"),
		"inputs.reviewdog-releases-url": server.URL + "/reviewdog",
	}
	return r
}

func (r actionRunner) expandExpressions(text string) string {
	return regexp.MustCompile(`\$\{\{ .*? \}\}`).ReplaceAllStringFunc(text, func(expression string) string { return r.context[strings.Trim(expression, "${} ")] })
}

// runAction runs the steps until one fails, checks the exit code, and returns the log and the action's outputs.
func (r actionRunner) runAction(expectedCode int) (log string, outputs map[string]string) {
	r.t.Helper()
	var action struct {
		Inputs  map[string]struct{ Default string }
		Outputs map[string]struct{ Value string }
		Runs    struct {
			Steps []struct {
				ID, Run string
				Env     map[string]string
			}
		}
	}
	assert.NoError(r.t, yaml.Unmarshal([]byte(r.readFile(filepath.Join(r.Vars["GITHUB_ACTION_PATH"], "action.yml"))), &action))
	for name, input := range action.Inputs {
		if _, isSet := r.context["inputs."+name]; !isSet {
			r.context["inputs."+name] = r.expandExpressions(input.Default)
		}
	}
	var exitCode int
	for _, step := range action.Runs.Steps {
		assert.NotContains(r.t, step.Run, "${{")
		r.readFile(filepath.Join(r.Vars["GITHUB_ACTION_PATH"], "deploy/action", step.ID+".sh")) // the test cache must track it
		outputPath := r.WriteFile(r.Vars["GITHUB_OUTPUT"], "")
		cmd := exec.Command("bash", "-eo", "pipefail", "-c", step.Run)
		cmd.Dir, cmd.Env = r.Project, r.Command().Env
		for name, value := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+r.expandExpressions(value))
		}
		stepLog, _ := cmd.CombinedOutput()
		log += string(stepLog)
		for line := range strings.Lines(r.readFile(outputPath)) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			r.context["steps."+step.ID+".outputs."+name] = value
		}
		if exitCode = cmd.ProcessState.ExitCode(); exitCode != 0 {
			break
		}
	}
	if exitCode != expectedCode {
		r.t.Fatalf("expected exit code %d, actual %d:\n%s", expectedCode, exitCode, log)
	}
	outputs = map[string]string{}
	for name, output := range action.Outputs {
		outputs[name] = r.expandExpressions(output.Value)
	}
	return log, outputs
}

func TestActionReviewsOnceAndPostsFindings(t *testing.T) {
	r := newActionRunner(t)
	const prompt = "Check $(touch expanded) and `touch expanded`; *"
	r.context["inputs.arguments"] = "--model=glm-5.3\r\n\n  --prompt=" + prompt + "\n"
	r.WriteFile("generated.txt", "created by an earlier step")
	log, outputs := r.runAction(1)
	assert.Contains(t, log, "posted with test-token -f=rdjson", "-reporter=github-pr-review")
	assertEqual(t, outputs["completed"], "true")
	assertEqual(t, len(decodeJSON[rdjsonResult](t, r.readFile(filepath.Join(r.Home, "posted.json"))).Diagnostics), 2)
	assertEqual(t, len(decodeJSON[sarifLog](t, r.readFile(outputs["sarif-file"])).Runs[0].Results), 2)
	assert.Contains(t, r.readFile(r.Vars["GITHUB_STEP_SUMMARY"]), "## Review: 2 findings", r.readFile(outputs["markdown-file"]))
	assert.NotContains(t, r.readFile(filepath.Join(r.Home, "server.env")), "test-token")

	requests := r.model.Requests()
	assertEqual(t, len(requests), 1)
	assertEqual(t, requests[0].Model, "glm-5.3")
	sentText := requests[0].Messages[len(requests[0].Messages)-1].Text
	assert.Contains(t, sentText, prompt)
	assert.NotContains(t, sentText, "created by an earlier step")
	if _, err := os.Stat(filepath.Join(r.Project, "expanded")); err == nil {
		t.Error("the shell expanded an input")
	}
}

func TestActionUsesAnInstalledExecutable(t *testing.T) {
	r := newActionRunner(t)
	delete(r.releases, serverRelease+serverArchive)
	maps.Copy(r.context, map[string]string{"inputs.executable": "ex-mcp-server", "github.action_ref": "main", "inputs.fail-on": "critical"})
	log, _ := r.runAction(0)
	assert.Contains(t, log, "posted with")
}

func TestActionIgnoresDismissalsThatTheChangeAdds(t *testing.T) {
	r := newActionRunner(t)
	review := r.runServer(0, "run", "precommit", "--compare-to", "HEAD~", "--format", "text").Stdout
	for _, title := range []string{"SQL injection", "Division by zero"} {
		r.runServer(0, "dismiss", findID(t, review, title), "--reason", "Accepted.")
	}
	r.runGit("add", ".")
	r.runGit("commit", "-m", "dismiss")
	r.context["github.event.pull_request.head.sha"] = r.runGit("rev-parse", "HEAD")
	r.runAction(1)
	r.context["inputs.arguments"] = "--trust-change"
	r.runAction(0)
}

func TestActionPostsNothingAfterAnError(t *testing.T) {
	setContext := func(name, value string) func(actionRunner) { return func(r actionRunner) { r.context[name] = value } }
	corruptFile := func(path string) func(actionRunner) { return func(r actionRunner) { r.releases[path].Data[0]++ } }
	for cause, configure := range map[string]func(actionRunner){
		"SHA-256 of " + serverArchive:    corruptFile(serverRelease + serverArchive),
		"SHA-256 of " + reviewdogArchive: corruptFile(reviewdogRelease + reviewdogArchive),
		"not the expected checksum":      setContext("inputs.sha256", strings.Repeat("0", 64)),
		"has no entry":                   func(r actionRunner) { r.releases[serverRelease+"SHA256SUMS"].Data = nil },
		"cannot download":                setContext("inputs.version", "9.9.9"),
		"not of the form 1.2.3":          setContext("github.action_ref", "main"),
		"not the path of an executable":  setContext("inputs.executable", "missing"),
		"does not support Windows":       func(r actionRunner) { r.Set("RUNNER_OS", "Windows") },
		"requires a pull_request event":  setContext("github.event.pull_request.base.sha", ""),
		"set fetch-depth to 0":           setContext("github.event.pull_request.base.sha", strings.Repeat("1", 40)),
		"not the pull request's head":    setContext("github.event.pull_request.head.sha", strings.Repeat("1", 40)),
		"not a severity":                 setContext("inputs.fail-on", "high; true"),
		"inconclusive":                   func(r actionRunner) { r.model.SetScript(providertest.Say("Looks fine.")) },
		"glm": func(r actionRunner) {
			r.model.SetScript(providertest.Replies(providertest.Reply{Err: provider.ErrBilling}))
		},
	} {
		t.Run(cause, func(t *testing.T) {
			r := newActionRunner(t)
			configure(r)
			log, outputs := r.runAction(2)
			assert.Contains(t, log, cause)
			assert.NotContains(t, log, "posted with")
			assert.NotContains(t, outputs["completed"], "true")
		})
	}
}

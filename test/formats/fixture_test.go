package formats

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	sourceFile   = "my src/ratio.go"
	divisionLine = "return total / count"
	guardLine    = "if count == 0 {"
	guardedLines = guardLine + "\n\t\treturn 0\n\t}\n\t" + divisionLine
	queryLine    = `return "SELECT * FROM " + table`
	source       = "package ratio\n\nfunc Of(total, count int) int {\n\t" + divisionLine + "\n}\n\nfunc Query(table string) string {\n\t" + queryLine + "\n}\n"
)

var fixedSource = strings.Replace(source, divisionLine, guardedLines, 1)

// respondWithFindings reports the query, and the division unless the request contains its guard.
func respondWithFindings(request *provider.Request) providertest.Reply {
	findings := []harness.Object{{
		"severity": "high", "category": "security", "title": "SQL injection", "file": sourceFile, "line": 8, "quote": queryLine, "fix": "Ask @admin.",
	}}
	if !strings.Contains(request.Messages[len(request.Messages)-1].Text, guardLine) {
		findings = append(findings, harness.Object{
			"severity": "high", "category": "correctness", "title": "Division by zero", "file": sourceFile, "line": 4, "quote": divisionLine,
			"trigger": "count is 0", "fix": "Return 0 if count is 0.", "edits": []harness.Object{{"file": sourceFile, "old": divisionLine, "new": guardedLines}},
		})
	}
	response, _ := json.Marshal(harness.Object{"completed": true, "summary": "Reviewed.", "findings": findings})
	return providertest.Reply{Text: string(response)}
}

// A fixture is a repository with one empty commit and a staged source file, and a simulated model.
type fixture struct {
	*harness.Env
	t     *testing.T
	model *providertest.Simulator
}

func newFixture(t *testing.T, content string) fixture {
	t.Parallel()
	env := harness.New(t)
	env.Set("PATH", filepath.Dir(harness.Binary(t))+string(os.PathListSeparator)+env.Vars["PATH"])
	env.WriteFile(filepath.Join(env.Home, ".gitconfig"), "[user]\nname = test\nemail = test@example.com\n")
	env.WriteFile(sourceFile, content)
	f := fixture{env, t, env.Simulate(providertest.GLM, providertest.WithScript(respondWithFindings))}
	f.runGit("init")
	f.runGit("commit", "--allow-empty", "-m", "base")
	f.runGit("add", ".")
	return f
}

func skipWithoutShell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the test requires a POSIX shell")
	}
}

// runProgram runs another program in the fixture's environment, checks its exit code, and returns stdout and stderr.
func (f fixture) runProgram(expectedCode int, stdin, program string, args ...string) string {
	f.t.Helper()
	cmd := exec.CommandContext(f.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin = f.Project, f.Command().Env, strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != expectedCode {
		f.t.Fatalf("%s %q: expected exit code %d, actual %v:\n%s", program, args, expectedCode, err, output)
	}
	return string(output)
}

func (f fixture) runGit(args ...string) string {
	f.t.Helper()
	return strings.TrimSpace(f.runProgram(0, "", "git", args...))
}

func (f fixture) runServer(expectedCode int, args ...string) harness.Output {
	f.t.Helper()
	output := f.Run(args...)
	if output.Code != expectedCode {
		f.t.Fatalf("%q: expected exit code %d, actual %d:\n%s%s", args, expectedCode, output.Code, output.Stdout, output.Stderr)
	}
	return output
}

// readFile reads a file, under Project unless name is absolute.
func (f fixture) readFile(name string) string {
	f.t.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(f.Project, name)
	}
	content, err := os.ReadFile(name)
	assert.NoError(f.t, err)
	return string(content)
}

func decodeJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func assertEqual[T comparable](t *testing.T, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("expected %#v, actual %#v", expected, actual)
	}
}

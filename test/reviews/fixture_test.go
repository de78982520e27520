package reviews

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/reviewconfig"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

type object = map[string]any

const (
	baseSource   = "package pay\n\nfunc Split(amount, parts int) int {\n\tif parts == 0 {\n\t\treturn 0\n\t}\n\treturn amount\n}\n"
	faultySource = "package pay\n\nfunc Split(amount, parts int) int {\n\treturn amount / parts\n}\n"
	faultyLine   = "return amount / parts"
)

// A fixture is a tool set over a repository in which faultySource is a pending change of baseSource.
type fixture struct {
	*mcptools.Toolset
	t         *testing.T
	directory string
	fake      *providertest.Fake
	script    providertest.Script
}

func newFixture(t *testing.T, options ...mcptools.Option) *fixture {
	t.Parallel()
	f := &fixture{t: t, directory: t.TempDir()}
	price := &provider.Price{Input: 1, Cached: 1, Output: 1}
	f.fake = &providertest.Fake{
		Script: func(request *provider.Request) providertest.Reply { return f.script(request) },
		Known: []provider.Model{
			{ID: "first", Vendor: "a", Window: 128_000, Price: price}, {ID: "second", Vendor: "b", Window: 128_000, Price: price},
			{ID: "third", Vendor: "c", Window: 128_000, Price: price}, {ID: "small", Vendor: "a", Window: 8000, Price: price},
		},
	}
	f.Toolset = mcptools.New(f.fake, append(options, mcptools.WithRoots(f.directory))...)
	f.runGit("init", "-q")
	f.writeFile("pay.go", baseSource)
	f.commitAll()
	f.writeFile("pay.go", faultySource)
	f.setFindings(newDivisionFinding())
	return f
}

func (f *fixture) writeFile(name, text string) {
	f.t.Helper()
	path := filepath.Join(f.directory, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		f.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) runGit(arguments ...string) {
	f.t.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, arguments...)...)
	command.Dir, command.Env = f.directory, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	if output, err := command.CombinedOutput(); err != nil {
		f.t.Fatalf("git %v: %v\n%s", arguments, err, output)
	}
}

func (f *fixture) commitAll() {
	f.t.Helper()
	f.runGit("add", "-A")
	f.runGit("commit", "-qm", "Change")
}

// commitOnly commits one file, and leaves the other changes pending.
func (f *fixture) commitOnly(name, text string) {
	f.t.Helper()
	f.writeFile(name, text)
	f.runGit("add", name)
	f.runGit("commit", "-qm", "Add a file")
}

func (f *fixture) setFindings(findings ...object) {
	f.script = providertest.Say(formatResponse(findings...))
}

func (f *fixture) tryCall(tool string, arguments object) *mcptools.Result {
	return f.Call(f.t.Context(), tool, []byte(encodeJSON(arguments)), nil)
}

func (f *fixture) mustCall(tool string, arguments object) *mcptools.Result {
	f.t.Helper()
	result := f.tryCall(tool, arguments)
	if result.IsError {
		f.t.Fatalf("%s failed: %s", tool, result.Content)
	}
	return result
}

func (f *fixture) expectError(tool string, arguments object, texts ...string) {
	f.t.Helper()
	result := f.tryCall(tool, arguments)
	if !result.IsError {
		f.t.Fatalf("%s did not fail: %s", tool, encodeJSON(result))
	}
	assert.Contains(f.t, result.Content, texts...)
}

// reviewWithoutCache makes the model report findings on the pending change.
func (f *fixture) reviewWithoutCache(findings ...object) *mcptools.Result {
	f.t.Helper()
	f.setFindings(findings...)
	return f.mustCall("precommit", object{"no_cache": true})
}

func (f *fixture) dismissFinding(finding report.Finding) {
	f.t.Helper()
	dismissal := reviewconfig.Dismissal{ID: finding.ID, Severity: string(finding.Severity), Title: finding.Title, Reason: "parts is never zero"}
	if err := reviewconfig.AddDismissal(f.directory, dismissal); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) countRequests() int { return len(f.fake.Requests()) }

func (f *fixture) getLastRequestText() string {
	return joinMessageTexts(f.fake.Requests()[f.countRequests()-1])
}

func joinMessageTexts(request *provider.Request) string {
	return strings.Join(lists.Map(request.Messages, func(message provider.Message) string { return message.Text }), "\n")
}

func getModelID(request *provider.Request) string { return request.Decision.Models[0].ID }

func newDivisionFinding() object {
	return object{
		"severity": "high", "title": "Division by zero", "file": "pay.go", "line": 4, "quote": faultyLine,
		"category": "correctness", "confidence": "medium", "trigger": "parts is 0",
	}
}

// overrideFinding returns the division finding with fields replaced.
func overrideFinding(fields object) object {
	finding := newDivisionFinding()
	maps.Copy(finding, fields)
	return finding
}

func formatResponse(findings ...object) string {
	return encodeJSON(object{"summary": "Reviewed.", "findings": append([]object{}, findings...), "completed": true})
}

func encodeJSON[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func hasNote(result *mcptools.Result, code report.NoteCode) bool {
	return slices.Contains(result.Metadata.NoteCodes, code)
}

func joinNotes(result *mcptools.Result) string { return strings.Join(result.Metadata.Notes, "\n") }

func listIDs(findings []report.Finding) []string {
	return lists.Map(findings, func(finding report.Finding) string { return finding.ID })
}

// listStatuses returns "title: status" for the current and the fixed findings, sorted.
func listStatuses(result *mcptools.Result) []string {
	return slices.Sorted(slices.Values(lists.Map(slices.Concat(result.Analysis.Findings, result.Analysis.Fixed), func(finding report.Finding) string {
		return finding.Title + ": " + string(finding.Status)
	})))
}

func assertEqual[T any](t *testing.T, actual, expected T) {
	t.Helper()
	if difference := cmp.Diff(expected, actual, cmpopts.EquateEmpty()); difference != "" {
		t.Errorf("-expected +actual:\n%s", difference)
	}
}

func newFakeToken(seed string) string { return "ghp_" + strings.Repeat("aB3xY9"+seed, 6)[:36] }

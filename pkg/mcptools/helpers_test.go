package mcptools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

type object = map[string]any

const (
	paySource     = "package pay\n\nfunc Charge(amount int) int {\n\treturn amount / 0\n}\n"
	cleanResponse = `{"summary":"Fine.","findings":[],"completed":true}`
)

// A fixture is a tool set over a project directory.
type fixture struct {
	*mcptools.Toolset
	t         *testing.T
	directory string
	fake      *providertest.Fake
}

func newFixture(t *testing.T, script providertest.Script, options ...mcptools.Option) *fixture {
	fake := &providertest.Fake{Script: script}
	f := newFixtureWithProvider(t, fake, options...)
	f.fake = fake
	return f
}

func newFixtureWithProvider(t *testing.T, p provider.Provider, options ...mcptools.Option) *fixture {
	f := &fixture{t: t, directory: t.TempDir()}
	f.Toolset = mcptools.New(p, append(options, mcptools.WithRoots(f.directory))...)
	f.writeFile("pay.go", paySource)
	return f
}

// newFixtureWithWindow has a model with that window, at $1 a million tokens.
func newFixtureWithWindow(t *testing.T, window int, script providertest.Script, options ...mcptools.Option) *fixture {
	f := newFixture(t, script, options...)
	f.fake.Known = []provider.Model{{ID: "small", Window: window, Price: &provider.Price{Input: 1, Cached: 1, Output: 1}}}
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

// writePackage writes Go files of about 50 bytes a line, each of which is unique.
func (f *fixture) writePackage(directory string, files, lines int) {
	for fileIndex := range files {
		var text strings.Builder
		fmt.Fprintf(&text, "package big\n\nfunc Work%d() {\n", fileIndex)
		for line := range lines {
			fmt.Fprintf(&text, "\tprocess(\"item of the file\", %d, \"at line\", %d)\n", fileIndex, line+4)
		}
		f.writeFile(fmt.Sprintf("%s/f%03d.go", directory, fileIndex), text.String()+"}\n")
	}
}

func (f *fixture) runGit(args ...string) {
	f.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = f.directory, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	if out, err := cmd.CombinedOutput(); err != nil {
		f.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func (f *fixture) commitAll() {
	f.runGit("init", "-q")
	f.runGit("add", "-A")
	f.runGit("commit", "-qm", "Start")
}

func (f *fixture) tryCall(tool string, arguments object) *mcptools.Result {
	return f.Call(context.Background(), tool, []byte(encodeJSON(arguments)), nil)
}

func (f *fixture) mustCall(tool string, arguments object) *mcptools.Result {
	f.t.Helper()
	result := f.tryCall(tool, arguments)
	if result.IsError {
		f.t.Fatalf("%s failed: %s", tool, result.Content)
	}
	return result
}

// expectError makes a call that must fail with a message that contains texts.
func (f *fixture) expectError(tool string, arguments object, texts ...string) *mcptools.Result {
	f.t.Helper()
	result := f.tryCall(tool, arguments)
	if !result.IsError {
		f.t.Fatalf("%s did not fail: %s", tool, encodeJSON(result))
	}
	assert.Contains(f.t, result.Content, texts...)
	return result
}

// getLastRequestText returns all the text of the newest request.
func (f *fixture) getLastRequestText() string {
	requests := f.fake.Requests()
	return joinMessageTexts(requests[len(requests)-1])
}

func (f *fixture) assertRequestCount(n int) {
	f.t.Helper()
	assertEqual(f.t, len(f.fake.Requests()), n)
}

func joinMessageTexts(request *provider.Request) string {
	var texts []string
	for _, m := range request.Messages {
		texts = append(texts, m.Text)
	}
	return strings.Join(texts, "\n")
}

func newFinding(severity, title, file string, line int, quote string) object {
	return object{"severity": severity, "title": title, "file": file, "line": line, "quote": quote, "fix": "Fix " + title}
}

func formatResponse(findings ...object) string {
	return encodeJSON(object{"summary": "Looked.", "findings": findings, "completed": true})
}

func formatDivisionResponse() string {
	return formatResponse(newFinding("high", "Division by zero", "pay.go", 4, "return amount / 0"))
}

func mergeObjects(base, additional object) object {
	merged := object{}
	for _, o := range []object{base, additional} {
		for key, value := range o {
			merged[key] = value
		}
	}
	return merged
}

func encodeJSON[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func joinNotes(result *mcptools.Result) string { return strings.Join(result.Metadata.Notes, "\n") }

// assertNote checks that result has a note with code.
func assertNote(t *testing.T, result *mcptools.Result, code report.NoteCode) {
	t.Helper()
	if !slices.Contains(result.Metadata.NoteCodes, code) {
		t.Errorf("expected a note with code %q, actual %q", code, result.Metadata.Notes)
	}
}

func assertEqual[T comparable](t *testing.T, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("actual %.500v, expected %.500v", fmt.Sprint(actual), fmt.Sprint(expected))
	}
}

// A serverResult is a result that was returned by an MCP server.
type serverResult struct {
	mcptools.Result
	CallID   string `json:"call_id"`
	NextPage int    `json:"next_page"`
	text     string
}

func callServer(ctx context.Context, t *testing.T, srv *server.MCPServer, tool string, arguments object) serverResult {
	t.Helper()
	message := srv.HandleMessage(ctx, []byte(encodeJSON(object{
		"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{"name": tool, "arguments": arguments},
	})))
	response, ok := message.(mcp.JSONRPCResponse)
	if !ok {
		t.Fatalf("%s: %s", tool, encodeJSON(message))
	}
	result := response.Result.(*mcp.CallToolResult)
	s := serverResult{text: result.Content[0].(mcp.TextContent).Text}
	if err := json.Unmarshal([]byte(s.text), &s); err != nil || len(result.Content) != 1 {
		t.Fatalf("%v in %s", err, s.text)
	}
	s.IsError = result.IsError
	return s
}

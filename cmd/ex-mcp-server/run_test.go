package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

const (
	sourceFile = "my src/ratio.go"
	buggyLine  = "return total / count"
	source     = "package ratio\n\nfunc Of(total, count int) int {\n\t" + buggyLine + "\n}\n"
)

// withFindings scripts a model that reports one finding for each pair of severity and quote.
func withFindings(pairs ...string) providertest.Option {
	findings := []harness.Object{}
	for i := 0; i < len(pairs); i += 2 {
		findings = append(findings, harness.Object{"severity": pairs[i], "title": "Bug of " + pairs[i] + " severity\x1b[2J",
			"file": sourceFile, "line": 4, "quote": pairs[i+1], "fix": "Guard it: if count == 0 {return 0}"})
	}
	response, _ := json.Marshal(harness.Object{"completed": true, "summary": "Reviewed.", "findings": findings})
	return providertest.WithScript(providertest.Say(string(response)))
}

func TestRunTakesArgumentsInEveryForm(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"words":    {"Why", "so?", "--files", "a.txt", "b.txt"},
		"flags":    {"--prompt=Why so?", "--files", "a.txt", "--files=b.txt", "--use-websearch", "false"},
		"json":     {"--json", `{"prompt":"Why so?","files":["a.txt","b.txt"]}`},
		"both":     {"--json", `{"prompt":"Why so?","files":["missing.txt"]}`, "--files", "*.txt"},
		"stdin":    {"-", "--files", "."},
		"after --": {"--files", ".", "--", "Why so?"},
	} {
		t.Run(name, func(t *testing.T) {
			env := harness.New(t)
			glm := env.Simulate(providertest.GLM, providertest.WithScript(providertest.Say("Because.")))
			env.WriteFile("a.txt", "first file")
			env.WriteFile("b.txt", "second file")
			output := assertExit(t, env.Pipe("\uFEFFWhy so?\r\n", append([]string{"run", "chat"}, args...)...), 0)
			if result, err := harness.ParseResult(output.Stdout); err != nil || result.Content != "Because." || !result.Coverage.Complete || result.Metadata.Notes != nil {
				t.Errorf("result %s (%v)", output.Stdout, err)
			}
			assert.Contains(t, getSentText(glm), "Why so?", "first file", "second file")
			assert.Contains(t, output.Stderr, "glm-")
			assert.NotContains(t, output.Stderr, "\x1b", "TOOL_CALL")
		})
	}
}

func TestInvalidArgumentsAreRejectedBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	glm := env.Simulate(providertest.GLM)
	env.WriteFile(sourceFile, source)
	for line, cause := range map[string]string{
		"run":                     "specify a tool",
		"run chat hi --file a.go": "did you mean --files",
		"run precommit --compare main --fail-on high":  "did you mean --compare-to",
		"run precommit --upstream main --fail-on high": "has no flag --upstream",
		"run caht hi":                             "Did you mean chat",
		"run chat --json {prompt:hi}":             "quoting",
		"run chat --json [1]":                     "must be an object",
		"run chat hi --json":                      "--format json",
		"run chat hi --fail-on high":              "a review tool",
		"run chat hi --format xml":                "text, json, sarif",
		"run codereview --files . --failon high":  "--fail-on",
		"run codereview --files . --fial-on high": "--fail-on",
		"run codereview --files . -fail-on high":  "--fail-on",
		"run precommit -fail-on high":             "two dashes",
		"run codereview --files . --fail-on":      "one value",
		"run codereview --files . --fail-on bad":  "not a severity",
		"audit --model glm-5.3":                   "no flag --model",
		"audit -f " + sourceFile:                  "two dashes",
		"run chat hi --files . -m glm-5.3":        "two dashes",
		"run chat --prompt":                       "needs a value",
		"run precommit -- check --fail-on high":   "before any --",
		"run precommit —fail-on high":             "two dashes",
		"run codereview --files . –fail-on=high":  "two dashes",
		`run precommit --json {"fail_on":"high"}`: "use the flag --fail-on",
		"run precommit - --fail-on high":          "stdin is empty",
		"audit --files":                           "at least one",
	} {
		assertExit(t, env.Run(strings.Fields(line)...), 2, cause)
	}
	if requestCount := glm.Stats().Requests; requestCount > 0 {
		t.Errorf("%d requests were made", requestCount)
	}
}

func TestGateExitCodes(t *testing.T) {
	t.Parallel()
	for name, testCase := range map[string]struct {
		model      providertest.Option
		extraFiles []string
		code       int
	}{
		"clean":               {withFindings(), nil, 0},
		"below the threshold": {withFindings("low", buggyLine), nil, 0},
		"at the threshold":    {withFindings("high", buggyLine), nil, 1},
		"above the threshold": {withFindings("critical", buggyLine), nil, 1},
		"an unverified quote": {withFindings("high", "undefinedCall()"), nil, 2},
		"a missing file":      {withFindings(), []string{"missing.go"}, 2},
		"no JSON":             {providertest.WithScript(providertest.Say("Looks fine to me.")), nil, 2},
		"a failure":           {providertest.WithScript(providertest.Replies(providertest.Reply{Err: provider.ErrBilling})), nil, 2},
	} {
		t.Run(name, func(t *testing.T) {
			env := harness.New(t)
			env.Simulate(providertest.GLM, testCase.model)
			env.WriteFile(sourceFile, source)
			for _, command := range []string{"run codereview", "audit"} {
				args := append(append(strings.Fields(command), "--fail-on", "HIGH", "--format", "sarif", "--files", sourceFile), testCase.extraFiles...)
				run := decodeJSON[sarifLog](t, assertExit(t, env.Run(args...), testCase.code).Stdout).Runs[0]
				if run.Invocations[0].ExecutionSuccessful != (testCase.code != 2) {
					t.Errorf("%s: SARIF has %+v", command, run.Invocations)
				}
			}
		})
	}
}

type sarifLog struct {
	Version string
	Runs    []struct {
		Invocations []struct {
			ExecutionSuccessful        bool
			ToolExecutionNotifications []struct{ Message struct{ Text string } }
		}
		Results []struct {
			RuleID, Level string
			Message       struct{ Text string }
			Locations     []struct {
				PhysicalLocation struct {
					ArtifactLocation struct{ URI string }
					Region           struct{ StartLine int }
				}
			}
		}
	}
}

func TestEveryFormatDistinguishesUnverifiedFindings(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Simulate(providertest.GLM, withFindings("high", buggyLine, "medium", "undefinedCall()"))
	env.WriteFile(sourceFile, source)
	runReview := func(format string) string {
		output := assertExit(t, env.Run("run", "codereview", "--files", ".", "--quiet", "--format", format), 0)
		if output.Stderr != "" || strings.Contains(output.Stdout, "\x1b") {
			t.Errorf("%s: stdout %q, stderr %q", format, output.Stdout, output.Stderr)
		}
		return output.Stdout
	}

	assert.Contains(t, runReview("text"), "HIGH Bug of high severity", sourceFile+":4", buggyLine, "MEDIUM", "UNVERIFIED", "--continuation-id")
	assert.Contains(t, runReview("json"), `"citation": "matched"`, `"citation": "not_found"`)
	log := decodeJSON[sarifLog](t, runReview("sarif"))
	run := log.Runs[0]
	if log.Version != "2.1.0" || len(run.Results) != 1 {
		t.Fatalf("SARIF: %+v", log)
	}
	result := run.Results[0]
	if location := result.Locations[0].PhysicalLocation; result.Level != "error" || location.ArtifactLocation.URI != "my%20src/ratio.go" || location.Region.StartLine != 4 {
		t.Errorf("result: %+v", result)
	}
	assert.Contains(t, result.Message.Text, "{{return 0}}")
	assert.Contains(t, run.Invocations[0].ToolExecutionNotifications[0].Message.Text, "UNVERIFIED", "medium")
}

func TestAudit(t *testing.T) {
	t.Parallel()
	type report struct {
		Issues  []map[string]string
		Summary string
	}
	env := harness.New(t)
	env.WriteFile(sourceFile, source)
	if failed := assertExit(t, env.Run("audit"), 2, `"issues": []`); !strings.Contains(decodeJSON[report](t, failed.Stdout).Summary, "GLM_API_KEY") {
		t.Errorf("with no key: %s", failed.Stdout)
	}

	glm := env.Simulate(providertest.GLM, withFindings("high", buggyLine))
	env.Simulate(providertest.Kimi, withFindings("high", buggyLine, "low", "undefinedCall()"))
	actual := decodeJSON[report](t, assertExit(t, env.Run("audit", "--models", "glm-4.5-air", "kimi-k2-0905-preview", "--files", "my src", "missing.go"), 0).Stdout)
	if len(actual.Issues) != 2 || len(actual.Issues[0]) != 3 {
		t.Fatalf("report: %+v", actual)
	}
	assert.Contains(t, actual.Issues[0]["title"], "[high]", "glm-", "kimi-")
	assert.Contains(t, actual.Issues[0]["evidence"], sourceFile+":4", buggyLine)
	assert.Contains(t, actual.Issues[0]["direct_fix"], sourceFile+":4", "Guard it")
	assert.Contains(t, actual.Issues[1]["title"], "unverified")
	assert.NotContains(t, actual.Issues[1]["evidence"]+actual.Issues[1]["direct_fix"], ":4")
	assert.Contains(t, actual.Summary, "missing.go")

	assertExit(t, env.Set("GLM_AUDIT_MODEL", "glm-5.4").Run("audit"), 0, "glm-5.4")
	if requests := glm.Requests(); requests[len(requests)-1].Model != "glm-5.4" {
		t.Errorf("GLM_AUDIT_MODEL received no request")
	}
}

func TestThreadsAndUsage(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	assertExit(t, env.Run("threads", "--format", "json"), 0, "[]")
	reply := providertest.Reply{Text: "Blue.\x1b]0;title\a", Usage: provider.Usage{InputTokens: 1_000_000, OutputTokens: 10}}
	env.Simulate(providertest.GLM, providertest.WithScript(providertest.Replies(reply)))
	first, _ := harness.ParseResult(assertExit(t, env.Run("run", "chat", "Which colour?\x1b[2J"), 0).Stdout)
	id := first.ContinuationID
	assertExit(t, env.Run("run", "chat", "Are you sure?", "--continuation-id", id), 0, id)

	list := assertExit(t, env.Run("threads"), 0, id, "Which colour?")
	show := assertExit(t, env.Run("threads", "show", id), 0, "Turn 2", "Are you sure?", "Blue.")
	assert.NotContains(t, list.Stdout+show.Stdout, "\x1b", "\a")
	assertExit(t, env.Run("usage"), 0, "glm-5.3-flash", "chat", "2000000", "$0.3000")
	assertExit(t, env.Run("usage", "--days", "2", "--format", "json"), 0, `"calls": 2`)
	assertExit(t, env.Run("threads", "delete", "unknown", id), 2, "thread unknown does not exist")
	assertExit(t, env.Run("threads", "show", id), 2, "thread "+id+" does not exist")
}

func TestTextShowsToolSpecificFields(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Simulate(providertest.GLM)
	env.WriteFile("a.go", "package a\n\nimport \"os\"\n\nfunc F() { G() }\n\nfunc G() { os.Exit(1) }\n")
	traced := assertExit(t, env.Run("run", "tracer", "--target", "G", "--mermaid", "--trace-mode", "dependencies", "--format", "text"), 0,
		"a.F  a.go:5", "flowchart LR", "imports: os", "users: a.go:5")
	assert.NotContains(t, traced.Stdout, "edges")
	id := decodeJSON[struct {
		ID string `json:"continuation_id"`
	}](t, env.Run("run", "chat", "Hello").Stdout).ID
	assertExit(t, env.Run("run", "status", "--format", "text"), 0, "providers configured: glm", id)
	assert.NotContains(t, assertExit(t, env.Run("run", "chat", "Hello", "--format", "text"), 0, "--continuation-id").Stdout, "offer")
	assertExit(t, env.Run("run", "stream_demo", "Hello", "--format", "text"), 0, "first chunk: ok")
}

func TestUnknownCommandGetsHint(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	assertExit(t, env.Run("version"), 2, "use ex-mcp-server run version")
	assertExit(t, env.Run("docter"), 2, "did you mean doctor?")
	assertExit(t, env.Run("xylophone"), 2, "see ex-mcp-server --help")
}

func TestAuditModelIsSentToItsProvider(t *testing.T) {
	t.Parallel()
	env := harness.New(t).Set("GLM_AUDIT_MODEL", "turbo-6")
	glm, local := env.Simulate(providertest.GLM, withFindings(), providertest.WithModels(provider.Model{ID: "turbo-6"})), env.Simulate(providertest.Local)
	env.WriteFile("a.go", "package a\n")
	assertExit(t, env.Run("audit", "--files", "a.go"), 0)
	if glm.Stats().Requests != 1 || local.Stats().Requests != 0 {
		t.Errorf("GLM had %d requests, and the local server %d", glm.Stats().Requests, local.Stats().Requests)
	}
}

package formats

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

var formatNames = []string{"text", "json", "sarif", "markdown", "rdjson", "patch"}

// runAllFormats runs one review, and returns its stderr and its output in each format.
func (f fixture) runAllFormats(expectedCode int, args ...string) (stderr string, outputs map[string]string) {
	f.t.Helper()
	args = append(args, "--fail-on", "high", "--quiet", "--output")
	for _, format := range formatNames {
		args = append(args, format+"="+filepath.Join(f.Home, format))
	}
	stderr, outputs = f.runServer(expectedCode, args...).Stderr, map[string]string{}
	for _, format := range formatNames {
		outputs[format] = f.readFile(filepath.Join(f.Home, format))
	}
	return stderr, outputs
}

type rdjsonResult struct {
	Diagnostics []struct {
		Message, Severity string
		Location          struct{ Path string }
		Suggestions       []struct {
			Range struct{ Start, End struct{ Line int } }
			Text  string
		}
	}
}

type sarifLog struct {
	Runs []struct {
		Tool struct {
			Driver struct {
				Rules []struct {
					ID         string
					Help       struct{ Text string }
					Properties struct {
						SecuritySeverity string `json:"security-severity"`
					}
				}
			}
		}
		Results []struct {
			RuleID              string
			PartialFingerprints map[string]string
			Fixes               []struct{ ArtifactChanges json.RawMessage }
		}
	}
}

func TestPatchAppliesForRunAndAudit(t *testing.T) {
	for _, command := range []string{"run precommit", "run codereview --files .", "audit"} {
		t.Run(command, func(t *testing.T) {
			token := "ghp_" + strings.Repeat("aB3dE5gH7", 4)
			addSecret := func(text string) string { return strings.Replace(text, "\n}\n", "\n} // "+token+"\n", 1) }
			f := newFixture(t, addSecret(source))
			stderr, outputs := f.runAllFormats(1, strings.Fields(command)...)
			assert.Contains(t, stderr, "Not in the patch", "SQL injection: it has no checked edit", "Do not publish the patch")
			for _, format := range formatNames {
				if assert.Contains(t, outputs[format], "Division by zero"); format != "patch" {
					assert.NotContains(t, outputs[format], token)
				}
			}
			f.runProgram(0, outputs["patch"], "git", "apply")
			assertEqual(t, f.readFile(sourceFile), addSecret(fixedSource))
		})
	}
}

func TestSARIFHasFingerprintsFixesAndRules(t *testing.T) {
	f := newFixture(t, strings.ReplaceAll(source, "\n", "\r\n"))
	_, outputs := f.runAllFormats(1, "run", "precommit")
	run := decodeJSON[sarifLog](t, outputs["sarif"]).Runs[0]
	scoresByRule := map[string]string{}
	for _, rule := range run.Tool.Driver.Rules {
		assert.Contains(t, rule.Help.Text, "ex-mcp-server dismiss")
		scoresByRule[rule.ID] = rule.Properties.SecuritySeverity
	}
	assertEqual(t, len(run.Results), 2)
	for _, result := range run.Results {
		if result.RuleID == "precommit/high/security" {
			assertEqual(t, scoresByRule[result.RuleID], "8.0")
			assertEqual(t, result.PartialFingerprints["findingId/v1"], findID(t, outputs["text"], "SQL injection"))
			continue
		}
		assertEqual(t, result.RuleID+scoresByRule[result.RuleID], "precommit/high")
		assert.Contains(t, regexp.MustCompile(`\n *`).ReplaceAllString(string(result.Fixes[0].ArtifactChanges), ""), `"my%20src/ratio.go"`,
			`"startLine": 4,"startColumn": 2,"endLine": 4,"endColumn": 22`, `"if count == 0 {\r\n`)
	}
}

func TestFormatsAgreeThatDismissedFindingsDoNotCount(t *testing.T) {
	f := newFixture(t, source)
	_, outputs := f.runAllFormats(1, "run", "precommit")
	assertEqual(t, len(decodeJSON[rdjsonResult](t, outputs["rdjson"]).Diagnostics), 2)
	assert.Contains(t, outputs["markdown"], "## Review: 2 findings", "`@admin`", "+if count == 0 {")
	for _, title := range []string{"SQL injection", "Division by zero"} {
		f.runServer(0, "dismiss", findID(t, outputs["text"], title), "--reason", "Accepted.")
	}
	for _, command := range []string{"run precommit", "audit"} {
		stderr, outputs := f.runAllFormats(0, strings.Fields(command)...)
		assertNoCountedFinding(t, outputs)
		assert.Contains(t, outputs["markdown"], "## Review: clean", "### Dismissed", "Accepted.")
		assert.Contains(t, outputs["sarif"], "Dismissed: ")
		assert.Contains(t, stderr, "Dismissed: ", "The patch is empty")
	}
}

func assertNoCountedFinding(t *testing.T, outputs map[string]string) {
	t.Helper()
	assertEqual(t, len(decodeJSON[rdjsonResult](t, outputs["rdjson"]).Diagnostics), 0)
	assertEqual(t, len(decodeJSON[sarifLog](t, outputs["sarif"]).Runs[0].Results), 0)
	assertEqual(t, outputs["patch"], "")
	assert.NotContains(t, outputs["text"]+outputs["markdown"], "\nHIGH", "### Findings")
}

func TestSecondReviewShowsStatuses(t *testing.T) {
	f := newFixture(t, source)
	result, err := harness.ParseResult(f.runServer(0, "run", "precommit").Stdout)
	assert.NoError(t, err)
	f.WriteFile(sourceFile, strings.Replace(fixedSource, divisionLine, "return divide(total, count)", 1))
	f.runGit("add", ".")
	_, outputs := f.runAllFormats(1, "run", "precommit", "--continuation-id", result.ContinuationID)
	assert.Contains(t, outputs["text"], " · open · security", "FIXED ", "Division by zero")
	assert.Contains(t, outputs["markdown"], "## Review: 1 finding", "### Fixed")
	assertEqual(t, len(decodeJSON[rdjsonResult](t, outputs["rdjson"]).Diagnostics), 1)
}

func TestIncompleteReviewIsVisibleInEveryFormat(t *testing.T) {
	for outcome, reply := range map[string]providertest.Reply{"inconclusive": {Text: "Looks fine."}, "failed": {Err: provider.ErrBilling}} {
		t.Run(outcome, func(t *testing.T) {
			f := newFixture(t, source)
			f.model.SetScript(providertest.Replies(reply))
			_, outputs := f.runAllFormats(2, "run", "precommit")
			assert.Contains(t, outputs["markdown"], "## Review: "+outcome)
			assert.Contains(t, outputs["rdjson"], `"ERROR"`, outcome)
			assert.Contains(t, outputs["sarif"], `"executionSuccessful": false`)
			assertEqual(t, outputs["patch"], "")
		})
	}
}

func TestInvalidOutputIsRejectedBeforeAnyRequest(t *testing.T) {
	f := newFixture(t, source)
	for args, cause := range map[string]string{
		"run chat hi --format patch":                  "require a review tool",
		"run chat hi --output markdown=a.md":          "require a review tool",
		"run precommit --output":                      "needs a value",
		"run precommit --output a.patch":              "FORMAT=PATH",
		"audit --output patch=missing/a.patch":        "existing directory",
		"run precommit --output patch=a markdown=./a": "twice",
	} {
		assert.Contains(t, f.runServer(2, strings.Fields(args)...).Stderr, cause)
	}
	assertEqual(t, len(f.model.Requests()), 0)
}

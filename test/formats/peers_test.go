//go:build peers

package formats

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/peers"
)

// These tests use only reviewdog's local reporters, which make no network request.
func TestReviewdogReadsDiagnosticsAndSuggestions(t *testing.T) {
	reviewdog := peers.Path(t, "EX_TEST_REVIEWDOG")
	f := newFixture(t, source)
	_, outputs := f.runAllFormats(1, "run", "precommit")
	const diffFlag = "-diff=git diff --cached"
	log := f.runProgram(1, outputs["rdjson"], reviewdog, "-f=rdjson", "-reporter=local", diffFlag, "-fail-level=error")
	assert.Contains(t, log, sourceFile+":4 Division by zero", sourceFile+":8 SQL injection")

	for _, format := range []string{"rdjson", "sarif"} {
		result := decodeJSON[rdjsonResult](t, f.runProgram(0, outputs[format], reviewdog, "-f="+format, "-reporter=rdjson", "-filter-mode=nofilter", "-fail-level=none"))
		assertEqual(t, len(result.Diagnostics), 2)
		var suggestionCount int
		for _, diagnostic := range result.Diagnostics {
			assertEqual(t, diagnostic.Location.Path+" "+diagnostic.Severity, sourceFile+" ERROR")
			for _, suggestion := range diagnostic.Suggestions {
				suggestionCount++
				assertEqual(t, [2]int{suggestion.Range.Start.Line, suggestion.Range.End.Line}, [2]int{4, 4})
				assertEqual(t, suggestion.Text, map[string]string{"rdjson": "\t" + guardedLines, "sarif": guardedLines}[format])
			}
		}
		assertEqual(t, suggestionCount, 1)
	}
}

func TestReviewdogFailsAnInconclusiveReview(t *testing.T) {
	f := newFixture(t, source)
	f.model.SetScript(providertest.Say("Looks fine."))
	_, outputs := f.runAllFormats(2, "run", "precommit")
	log := f.runProgram(1, outputs["rdjson"], peers.Path(t, "EX_TEST_REVIEWDOG"), "-f=rdjson", "-reporter=local", "-filter-mode=nofilter", "-fail-level=error")
	assert.Contains(t, log, "inconclusive")
}

func TestPreCommitFrameworkGatesTheCommit(t *testing.T) {
	preCommit := peers.Path(t, "EX_TEST_PRE_COMMIT")
	f := newFixture(t, source)
	manifest, err := os.ReadFile("../../.pre-commit-hooks.yaml")
	assert.NoError(t, err)
	hookRepository := filepath.Dir(f.WriteFile(filepath.Join(f.Home, "hooks", ".pre-commit-hooks.yaml"), string(manifest)))
	for _, command := range []string{"init", "add .", "commit -m hooks", "tag v1.2.3"} {
		f.runGit(append([]string{"-C", hookRepository}, strings.Fields(command)...)...)
	}
	config, err := os.ReadFile("../../examples/ci/pre-commit-config.yaml")
	assert.NoError(t, err)
	replacer := strings.NewReplacer("https://github.com/OWNER/ex-mcp-server", hookRepository, "id: ex-review\n", "id: ex-review-system\n")
	f.WriteFile(".pre-commit-config.yaml", replacer.Replace(string(config)))
	assert.NotContains(t, f.readFile(".pre-commit-config.yaml"), "https://")
	if t.Failed() {
		return
	}
	f.runGit("add", ".")
	f.runProgram(0, "", preCommit, "install")

	review := f.runProgram(1, "", "git", "commit", "-m", "Add ratio")
	f.runServer(0, "dismiss", findID(t, review, "SQL injection"), "--reason", "Accepted.")
	f.runProgram(0, f.runServer(0, "run", "precommit", "--format", "patch").Stdout, "git", "apply")
	f.runGit("add", ".")
	assert.Contains(t, f.runGit("commit", "-m", "Add ratio"), "Passed", "DISMISSED")
}

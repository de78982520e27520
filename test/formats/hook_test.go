package formats

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

// findID returns the id that the text format shows for the finding with title.
func findID(t *testing.T, text, title string) string {
	t.Helper()
	match := regexp.MustCompile(`(?s)HIGH ` + title + `.*?id: ([0-9a-f]{12})`).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no id for %q in:\n%s", title, text)
	}
	return match[1]
}

func TestReviewDismissPatchAndCommitInGitHook(t *testing.T) {
	skipWithoutShell(t)
	convertToSavedForm := func(text string) string {
		return "\uFEFF" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\r\n")
	}
	f := newFixture(t, convertToSavedForm(source))
	hook, err := os.ReadFile("../../examples/ci/pre-commit")
	assert.NoError(t, err)
	assert.NoError(t, os.Chmod(f.WriteFile(".git/hooks/pre-commit", string(hook)), 0o700))
	commit := func(expectedCode int) string {
		return f.runProgram(expectedCode, "", "git", "commit", "-m", "Add ratio")
	}

	review := commit(1)
	assert.Contains(t, review, "HIGH Division by zero", "Trigger: count is 0", "ex-mcp-server dismiss ID --reason")
	id := findID(t, review, "SQL injection")

	f.runServer(0, "dismiss", id, "--reason", "The table name is a constant.")
	review = commit(1)
	assert.Contains(t, review, "HIGH Division by zero", "DISMISSED "+id, "The table name is a constant.")

	f.runGit("apply", ".git/ex-review.patch")
	assert.Contains(t, commit(1), "already contains the edit") // the fix is not staged yet
	f.runGit("add", ".")
	review = commit(0)
	assert.Contains(t, review, "DISMISSED "+id) // although its line has moved
	assert.NotContains(t, review, "HIGH")

	assertEqual(t, f.runProgram(0, "", "git", "show", "HEAD:"+sourceFile), convertToSavedForm(fixedSource))
	assert.Contains(t, f.runGit("show", "HEAD:.ex-review.json"), id, `"severity": "high"`, "SQL injection")
	assertEqual(t, f.runGit("status", "--porcelain"), "")
}

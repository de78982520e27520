package gitdiff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

func (f fixture) readGitOutput(args ...string) string {
	f.Helper()
	output, err := f.newGitCommand(args...).Output()
	f.requireNoError(err)
	return string(output)
}

func parsePatch(t *testing.T, text string) gitdiff.Diff {
	t.Helper()
	diff, err := gitdiff.ParsePatch(workspace.New(workspace.Config{}), text, 0)
	if err != nil || !gitdiff.IsPatch(text) {
		t.Fatalf("not recognized as a patch (%v):\n%s", err, text)
	}
	return diff
}

func TestPatchFormatsAreEquivalent(t *testing.T) {
	key := "sk-" + generateHex()
	repository := newRepository(t, fileMap{"a/x y": "1\n-- 2\n3\n\n", "old": "same\ntext\n", "removed": "x", "run": "r\n"})
	repository.runGit("mv", "old", "new name")
	repository.runGit("rm", "removed")
	repository.writeFiles(fileMap{"a/x y": "1\n++ two\n3\n\n", "日本": "\n" + key + "\n", ".env": "KEY=" + key + "\n", ".npmrc": "save-exact=true\n", "empty": "", "logo.png": "\x00\x01", "utf16.ps1": "\xff\xfea\x00"})
	repository.runGit("add", ".")
	repository.runGit("update-index", "--chmod=+x", "run")
	repository.runGit("commit", "-m", "Subject\n\n- a list item")
	show := repository.readGitOutput("show")
	for name, text := range map[string]string{
		"show": show, "CRLF and BOM": "\uFEFF" + strings.ReplaceAll(show, "\n", "\r\n"), "trimmed": strings.ReplaceAll(show, "\n \n", "\n\n"),
		"color": repository.readGitOutput("show", "--color=always"), "no prefix": repository.readGitOutput("show", "--no-prefix"),
		"email": repository.readGitOutput("format-patch", "-1", "--stdout"),
	} {
		t.Run(name, func(t *testing.T) {
			diff := parsePatch(t, text)
			assertEqual(t, []string{
				" modified a/x y: 1 1 2--- 2 2+++ two 3 3 4 ", " added empty:", " renamed old new name:", " deleted removed: 1-x", " mode changed run:",
				" added 日本: 1+ 2+[REDACTED:api-key]", "skip .env$", "skip .npmrc", "skip logo.png", "skip utf16.ps1!",
			}, formatDiff(diff))
			if hits := diff.Changes[5].Secrets; len(hits) != 1 || hits[0].Line != 2 || !strings.Contains(diff.Text, "- a list item") || strings.Contains(fmt.Sprint(diff), key) {
				t.Errorf("secrets %+v, text %q", hits, diff.Text)
			}
		})
	}
}

func TestPatchVariants(t *testing.T) {
	for name, testCase := range map[string]struct {
		text     string
		expected []string
	}{
		"diff -u":      {"--- a.c.orig\t2020-01-01\n+++ a.c\t2020-01-02\n@@ -7 +7 @@\n-a\n+b\n--- b\n+++ b\n@@ -3,0 +4 @@\n+c", []string{" modified a.c: 7-a 7+b", " modified b: 4+c"}},
		"merge":        {"diff --cc a\nindex 1,2..3\n--- a/a\n+++ b/a\n@@@ -1,2 -1,2 +1,2 @@@\n  same\n- ours\n -theirs\n++merged\n", []string{" modified a: 1 same 2-ours 2-theirs 2+merged"}},
		"truncated":    {"--- a/a\n+++ b/a\n@@ -1,2 +1,9 @@\n+x\n", []string{" modified a: 1+x", "skip a!"}},
		"only headers": {"diff --git a/a b/a\nindex 1..2 100644\n", []string{"skip a!"}},
		"wrong counts": {"--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+b\n+c\n", []string{" modified a: 1-a 1+b 2+c"}},
		"cp1251":       {"--- a/a\n+++ b/a\n@@ -1 +1 @@\n-\xe4\xe0\n+\xed\xe5\n", []string{` modified a: 1-\xe4\xe0 1+\xed\xe5`}},
	} {
		t.Run(name, func(t *testing.T) { assertEqual(t, testCase.expected, formatDiff(parsePatch(t, testCase.text))) })
	}
	for _, text := range []string{"", "Review my change", "---\ntitle: x\n---\n- a\n+ b", "--- a\n+++ b\n", "run diff --git a b"} {
		if gitdiff.IsPatch(text) {
			t.Errorf("%q was recognized as a patch", text)
		}
	}
}

func FuzzParsePatch(f *testing.F) {
	f.Add("diff --git a/a b/a\nold mode 1\nnew mode 2\n--- a/a\n+++ b/a\n@@ -1,2 +1 @@\n-a\n\n\\ x\n")
	f.Add("diff --cc \"a\"\n@@@ -1 -1 +1 @@@\n+\n@@\n+x\r\r\nGIT binary patch\n")
	f.Fuzz(func(t *testing.T, text string) {
		diff, _ := gitdiff.ParsePatch(workspace.New(workspace.Config{}), text, 0)
		for _, change := range diff.Changes {
			for _, line := range change.Lines {
				if line.Number < 1 || strings.Contains(line.Text, "\n") {
					t.Errorf("invalid line %+v from %q", line, text)
				}
			}
		}
	})
}

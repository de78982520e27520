package gitreview

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestReadToolsSeeTheIndexIfUnstagedChangesAreExcluded(t *testing.T) {
	f := newFixture(t, fileMap{"a.go": "package a\n\nfunc F() {}\n", "b.go": "package a\n\nfunc G() { F(); indexed() }\n", "c.txt": "indexed text\n"})
	f.writeFiles(fileMap{"a.go": "package a\n\nfunc F() { staged() }\n"})
	f.runGit("add", ".")
	f.writeFiles(fileMap{"b.go": "package a\n\nfunc G() { F(); worktree_only() }\n", "c.txt": "worktree_only text\n", "worktree_only.txt": "text\n"})
	f.model.SetScript(providertest.Replies(providertest.Call("read_file", `{"path":"c.txt"}`), providertest.Call("search", `{"pattern":"text"}`),
		providertest.Call("list_files", `{}`), providertest.Reply{Text: cleanReview}))
	f.runReview("precommit", "--include-unstaged", "false", "--explore", "true").assertExitCode(exitClean).
		assertSent("indexed text", "F(); indexed()").assertNotSent("worktree_only")
}

func TestCompareToSendsOneNetDiff(t *testing.T) {
	f := newFixture(t, fileMap{"a.py": "pass\n"})
	f.runGit("switch", "-c", "feature")
	f.commitFiles(fileMap{"a.py": "eval(s)\n"})
	f.writeFiles(fileMap{"a.py": "parse(s)\n"})
	f.runReview("precommit", "--compare-to", "main").assertExitCode(exitClean).assertSent("1-pass\n1+parse(s)").assertNotSent("eval(s)")

	key := generateKey()
	f.commitFiles(fileMap{"a.py": "key = '" + key + "'\n"})
	for _, text := range []string{"parse(s)\n", "pass\n"} { // the second net diff is empty
		f.writeFiles(fileMap{"a.py": text})
		f.runReview("precommit", "--compare-to", "main").assertExitCode(exitFindings).assertNotSent(key).assertOutputContains("a.py")
	}
}

func TestPipedDiffIsReviewed(t *testing.T) {
	f := newFixture(t, fileMap{"a.py": "pass\n"})
	f.commitFiles(fileMap{"a.py": "eval(s)\n"})
	f.runReviewWithInput(f.runGit("show"), "precommit", "-").assertExitCode(exitClean).assertSent("1+eval(s)")

	key := generateKey()
	f.commitFiles(fileMap{"a.py": "key = '" + key + "'\n", ".env": "HOST=private.example\n"})
	f.runReviewWithInput(f.runGit("show"), "precommit", "-").assertExitCode(exitFindings).assertNotSent(key, "private.example")
}

func TestOversizedFileIsRejectedFromItsSize(t *testing.T) {
	f := newFixture(t, fileMap{"a": "a\n"})
	f.writeFiles(fileMap{"digits.txt": strings.Repeat("7\n", 10<<20)})
	f.runReview("precommit").assertNotPassed().assertNotSent("digits.txt").assertOutputContains("at least", "digits.txt", "EX_MAX_CALL_TOKENS")
}

func TestInvalidUTF8NoteGivesFileCauseAndFix(t *testing.T) {
	f := newFixture(t, nil)
	f.writeFiles(fileMap{"legacy.txt": "caf\xe9\n"})
	f.runReview("precommit").assertOutputContains("legacy.txt", "not UTF-8", `\xNN`, "working-tree-encoding")
}

func TestFollowUpInSubdirectoryCoversWholeRepository(t *testing.T) {
	f := newFixture(t, fileMap{"web/a.js": "a\n", "api/b.go": "package b\n"})
	f.writeFiles(fileMap{"api/b.go": "package b // first edit\n"})
	f.Project = filepath.Join(f.root, "web")
	first, err := harness.ParseResult(f.Run("run", "precommit", "--format", "json").Stdout)
	if err != nil {
		t.Fatal(err)
	}
	f.writeFiles(fileMap{"api/c.go": "package b // second edit\n"})
	for _, tool := range []string{"codereview", "precommit"} {
		f.runReview(tool, "--continuation-id", first.ContinuationID).assertSent("second edit")
	}
}

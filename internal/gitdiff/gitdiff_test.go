package gitdiff_test

import (
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
)

func TestStages(t *testing.T) {
	repository := newRepository(t, fileMap{"a": "1\n2\n3\n4\n5\n6\n7\n", "gone": "x\n", "old": "same\nlines\n", "run": "r\n", ".gitignore": "*.log"})
	repository.assertDiff(pendingOptions)
	for _, setting := range []string{"diff.noprefix=true", "color.ui=always", "diff.relative=true", "diff.renames=false", "status.showUntrackedFiles=no", "status.branch=true", "core.fileMode=false"} {
		name, value, _ := strings.Cut(setting, "=")
		repository.runGit("config", name, value)
	}
	repository.writeFiles(fileMap{"a": "1\ntwo\n3\n4\n5\n6\n7\n"})
	repository.runGit("add", "a")
	repository.runGit("mv", "old", "new name")
	repository.runGit("update-index", "--chmod=+x", "run")
	repository.requireNoError(os.Remove(repository.joinPath("gone").path))
	repository.writeFiles(fileMap{"a": "one\ntwo\n3\n4\n5\n6\n", "dir/日本": "u\n", "x.log": "ignored", "later": "l\n"})
	repository.runGit("add", "-N", "later")
	repository.assertDiff(gitdiff.Options{Staged: true, Context: 1},
		"staged modified a: 1 1 2-2 2+two 3 3", "staged renamed old new name:", "staged mode changed run:")
	repository.assertDiff(gitdiff.Options{Unstaged: true, Context: 1},
		"unstaged modified a: 1-1 1+one 2 two 6 6 7-7", "unstaged deleted gone: 1-x", "unstaged added later: 1+l", "unstaged untracked dir/日本: 1+u")
	repository.assertDiff(gitdiff.Options{Unstaged: true, Path: "dir/日本"}, "unstaged untracked dir/日本: 1+u")
}

func TestNoCommitYet(t *testing.T) {
	repository := newRepository(t, nil)
	repository.writeFiles(fileMap{"a": "a", "b": ""})
	repository.runGit("add", "a")
	repository.assertDiff(pendingOptions, "staged added a: 1+a", "unstaged untracked b:")
	repository.assertRejected(gitdiff.Options{CompareTo: "main"}, "compare_to")
}

func TestCompareTo(t *testing.T) {
	repository := newRepository(t, fileMap{"a": "a\n", "old": "same\n"})
	repository.runGit("branch", "feature")
	repository.commitFiles(fileMap{"only-on-main": "m\n"})
	repository.runGit("switch", "feature")
	repository.runGit("mv", "old", "new")
	repository.commitFiles(fileMap{"a": "a\nb\n"})
	repository.writeFiles(fileMap{"main": "a file named like the ref\n"})
	repository.assertDiff(gitdiff.Options{CompareTo: "main"}, "committed modified a: 2+b", "committed renamed old new:")
	for _, ref := range []string{"nope", "--output=written", "-h", "main\nHEAD", "main..HEAD", "HEAD:a"} {
		repository.assertRejected(gitdiff.Options{CompareTo: ref}, "compare_to")
	}
}

func TestSecrets(t *testing.T) {
	body := make([]byte, 48*4)
	rand.Read(body)
	encode := func() string { return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: body})) }
	old := "sk-" + generateHex()
	repository := newRepository(t, fileMap{"key.txt": encode(), "kept": old + "\n", "rotated": old + "\n", "a.env": "KEY=" + old + "\n", "b.env": "B=plain\n"})
	body[100]++
	repository.writeFiles(fileMap{"key.txt": encode(), "kept": old + "\nnew\n", "rotated": "sk-" + generateHex() + "\n", "was": old + "\n", ".env": "KEY=sk-" + generateHex()})
	repository.runGit("mv", "a.env", "renamed")
	repository.runGit("rm", "b.env")
	repository.runGit("add", ".")
	repository.writeFiles(fileMap{"was": "clean\n", "renamed": "KEY=" + old + "\nD=plain\n"})
	const key, api = "[REDACTED:private-key]", "[REDACTED:api-key]"
	diff := repository.assertDiff(gitdiff.Options{Staged: true, Unstaged: true, Context: 1},
		"staged modified kept: 1 "+api+" 2+new",
		"staged modified key.txt: 3 "+key+" 4-"+key+" 4+"+key+" 5 "+key,
		"staged modified rotated: 1-"+api+" 1+"+api,
		"staged added was: 1+"+api,
		"unstaged modified was: 1-"+api+" 1+clean",
		"skip .env$", "skip b.env", "skip renamed$")
	var found [][]secrets.Hit
	for _, c := range diff.Changes {
		if found = append(found, c.Secrets); c.Redactions == 0 {
			t.Errorf("%s counts no redaction", c.Path)
		}
	}
	first := []secrets.Hit{{Kind: "api-key", Line: 1}}
	if mismatch := cmp.Diff([][]secrets.Hit{nil, {{Kind: "private-key", Line: 4, More: 1}}, first, first, nil}, found); mismatch != "" {
		t.Error(mismatch)
	}
}

func TestTextIsNotClassifiedAsBinary(t *testing.T) {
	repository := newRepository(t, fileMap{".gitattributes": "hidden -diff\n", "hidden": "a\n", "wide": "\xff\xfea\x00\n\x00", "crlf": "a\n", "image": "\x00\x01"})
	repository.writeFiles(fileMap{
		"hidden": "b\n", "wide": "\xff\xfea\x00\n\x00b\x00\n\x00", "crlf": "a\r\n", "image": "\x00\x02", "unmarked": "t\x00e\x00x\x00t\x00\n\x00",
		"node_modules/a/b": "x", "node_modules/c": "x",
	})
	diff := repository.assertDiff(pendingOptions, "unstaged modified crlf:", "unstaged modified hidden: 1-a 1+b", "unstaged modified wide: 2+b",
		"skip node_modules", "skip image", "skip unmarked!")
	if !strings.Contains(diff.Changes[0].Note, "line endings") {
		t.Errorf("%+v", diff.Changes[0])
	}
}

func TestTrackedDependencyMakesCoverageIncomplete(t *testing.T) {
	repository := newRepository(t, fileMap{"app/vendor/a": "a\n", "app/vendor/modules.txt": ""})
	repository.writeFiles(fileMap{"app/vendor/a": "A\n"})
	repository.assertDiff(pendingOptions, "skip app/vendor!")
	repository.assertDiff(gitdiff.Options{Unstaged: true, Path: "app/vendor"}, "unstaged modified app/vendor/a: 1-a 1+A")
	repository.runGit("checkout", ".")
	repository.writeFiles(fileMap{"app/vendor/new": "n\n", "node_modules/other": "o\n"})
	repository.assertDiff(pendingOptions, "skip app/vendor!", "skip node_modules")
}

func TestAnotherWorkTreeIsNotPartOfTheChange(t *testing.T) {
	repository := newRepository(t, fileMap{"a": "a\n"})
	repository.runGit("worktree", "add", "-b", "other", "trees/other")
	repository.writeFiles(fileMap{"a": "A\n", "trees/other/a": "B\n"})
	repository.assertDiff(pendingOptions, "unstaged modified a: 1-a 1+A", "skip trees/other")
	repository.assertDiff(gitdiff.Options{Unstaged: true, Path: "trees/other"}, "unstaged modified trees/other/a: 1-a 1+B")
}

func TestPathAndRootsLimitTheDiff(t *testing.T) {
	repository := newRepository(t, fileMap{"in/a": "a\n", "out/b": "b\n", "out/moved": "m\n"})
	repository.runGit("mv", "out/moved", "in/moved")
	repository.writeFiles(fileMap{"in/a": "A\n", "out/b": "B\n"})
	repository.assertDiff(gitdiff.Options{Unstaged: true, Path: "in"}, "unstaged modified in/a: 1-a 1+A")
	subdirectory := repository.joinPath("in")
	subdirectory.assertDiff(pendingOptions, "staged added moved: 1+m", "unstaged modified a: 1-a 1+A", "skip "+filepath.ToSlash(repository.path)+"!")
	subdirectory.assertDiff(gitdiff.Options{Staged: true, Unstaged: true, Path: "."}, "staged added moved: 1+m", "unstaged modified a: 1-a 1+A")
	subdirectory.assertRejected(gitdiff.Options{Path: ".."}, "outside")
	newFixture(t).assertRejected(pendingOptions, "not in a git repository")
	t.Setenv("PATH", "")
	repository.assertRejected(pendingOptions, "git is not installed")
}

func TestSeveralRepositories(t *testing.T) {
	parent := newFixture(t)
	a, lib := parent.initRepository("a", fileMap{"f": "a\n"}), parent.initRepository("group/lib", fileMap{"f": "lib\n"})
	a.runGit("submodule", "add", lib.path, "sub")
	a.commitFiles(nil)
	a.runGit("worktree", "add", "../linked")
	a.initRepository("inner", nil)
	parent.writeFiles(fileMap{"a/sub/f": "sub\n", "a/inner/f": "inner\n", "linked/f": "linked\n"})
	diff := parent.assertDiff(pendingOptions, "unstaged modified linked/f: 1-a 1+linked", "unstaged untracked a/inner/f: 1+inner", "unstaged modified a/sub/f: 1-lib 1+sub")
	if mismatch := cmp.Diff([]string{"a", "group/lib", "linked", "a/inner", "a/sub"}, diff.Repositories); mismatch != "" {
		t.Error(mismatch)
	}
	parent.assertDiff(gitdiff.Options{CompareTo: "linked"}, "skip group/lib!")

	a.joinPath("sub").commitFiles(nil)
	a.runGit("add", "sub")
	if c := a.collectDiff(gitdiff.Options{Staged: true}).Changes; len(c) != 1 || c[0].Status != "submodule changed" || len(c[0].Lines) != 2 {
		t.Errorf("%+v", c)
	}
}

func TestConflict(t *testing.T) {
	repository := newRepository(t, fileMap{"a": "base\n"})
	repository.runGit("branch", "other")
	repository.commitFiles(fileMap{"a": "ours\n"})
	repository.runGit("switch", "other")
	repository.commitFiles(fileMap{"a": "theirs\n"})
	repository.runGit("switch", "main")
	if repository.newGitCommand("merge", "other").Run() == nil {
		t.Fatal("no conflict")
	}
	repository.assertDiff(gitdiff.Options{Staged: true}, "unstaged conflicted a: 1+<<<<<<< HEAD 3+======= 4+theirs 5+>>>>>>> other")
}

func TestInsideAPreCommitHook(t *testing.T) {
	parent := newFixture(t)
	a, b := parent.initRepository("a", fileMap{"f": "1\n"}), parent.initRepository("b", fileMap{"g": "1\n"})
	a.writeFiles(fileMap{"f": "2\n"})
	// This is how "git commit -a" runs its hooks.
	index, err := os.ReadFile(a.joinPath(".git/index").path)
	a.requireNoError(err)
	a.writeFiles(fileMap{".git/index.lock": string(index)})
	t.Setenv("GIT_INDEX_FILE", a.joinPath(".git/index.lock").path)
	a.runGit("add", "f")
	t.Setenv("GIT_DIR", a.joinPath(".git").path)
	parent.assertDiff(pendingOptions, "staged modified a/f: 1-1 1+2")
	b.assertDiff(pendingOptions)
}

func BenchmarkCollect(b *testing.B) {
	for _, n := range []int{200, 2000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			before, after := fileMap{}, fileMap{}
			for i := range n {
				var text strings.Builder
				for line := range 200 {
					fmt.Fprintf(&text, "\tvalue%d := compute(%d, %d)\n", line, i, line)
				}
				name := fmt.Sprintf("pkg%d/file%d.go", i/50, i)
				before[name], after[name] = text.String(), strings.ReplaceAll(text.String(), "50 :=", "50 =")
			}
			repository := newRepository(b, before)
			repository.writeFiles(after)
			for b.Loop() {
				if diff := repository.collectDiff(gitdiff.Options{Unstaged: true, Context: 10}); len(diff.Changes) != n {
					b.Fatal(len(diff.Changes))
				}
			}
		})
	}
}

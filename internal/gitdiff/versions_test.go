package gitdiff_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

func assertEqual[T any](t *testing.T, expected, actual T) {
	t.Helper()
	if mismatch := cmp.Diff(expected, actual); mismatch != "" {
		t.Errorf("(-expected +actual)\n%s", mismatch)
	}
}

// readScope returns the text of each file of the scope, and checks that all of the scope's methods agree on it.
func readScope(t *testing.T, scope *workspace.Scope) fileMap {
	t.Helper()
	entries, err := scope.List(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	texts, matchedTexts := fileMap{}, fileMap{}
	for _, entry := range entries {
		file, readErr := scope.Read(t.Context(), entry.Path)
		source, sourceErr := scope.ReadSource(entry)
		if err := errors.Join(readErr, sourceErr); err != nil || string(source) != file.Text || entry.Size != int64(len(source)) {
			t.Errorf("%+v: Read returned %q and ReadSource %q: %v", entry, file.Text, source, err)
		}
		texts[entry.Path] = file.Text
	}
	matches, _, err := scope.Search(t.Context(), regexp.MustCompile(""), "", 1000)
	for _, match := range matches {
		matchedTexts[match.Path] += match.Text + "\n"
	}
	if err != nil || !cmp.Equal(texts, matchedTexts) {
		t.Errorf("Search returned %v, %v; expected %v", matchedTexts, err, texts)
	}
	return texts
}

func TestScopeReadsTheReviewedVersion(t *testing.T) {
	repository := newRepository(t, fileMap{"a": "base\n", "dir/removed": "kept\n", ".env": "A=1\n"})
	repository.commitFiles(fileMap{"a": "head\n"})
	repository.writeFiles(fileMap{"a": "index\n"})
	repository.runGit("add", "a")
	repository.writeFiles(fileMap{"a": "work tree\n", "untracked": "new\n"})
	repository.requireNoError(os.RemoveAll(repository.joinPath("dir").path))
	for _, testCase := range []struct {
		options  gitdiff.Options
		expected fileMap
	}{
		{pendingOptions, fileMap{"a": "work tree\n", "untracked": "new\n"}},
		{gitdiff.Options{Staged: true}, fileMap{"a": "index\n", "dir/removed": "kept\n"}},
		{gitdiff.Options{CompareTo: "HEAD~"}, fileMap{"a": "head\n", "dir/removed": "kept\n"}},
	} {
		diff := repository.collectDiff(testCase.options)
		scope := diff.Reviewed.NewScope(diff.Repositories)
		assertEqual(t, testCase.expected, readScope(t, scope))
		for _, path := range []string{".env", "untracked", "../outside", ".git/config"} {
			if _, err := scope.Read(t.Context(), path); (err == nil) != (testCase.expected[path] != "") {
				t.Errorf("%+v: reading %s returned %v", testCase.options, path, err)
			}
		}
	}
	selection, err := repository.collectDiff(gitdiff.Options{Staged: true}).Reviewed.CollectFiles(t.Context(), []string{"a", "dir/*", "untracked"})
	repository.requireNoError(err)
	var texts string
	for _, file := range selection.Files {
		texts += file.Text
	}
	assertEqual(t, "index\nkept\nnew\n", texts)
}

func TestNetDiffReportsIntermediateSecrets(t *testing.T) {
	keyLine := func() string { return "sk-" + generateHex() + "\n" }
	existingKey := keyLine()
	repository := newRepository(t, fileMap{"a": "1\n" + existingKey, "old": "x\ny\nz\n"})
	repository.runGit("mv", "old", "middle")
	repository.commitFiles(fileMap{"a": "eval(s)\n" + existingKey, "temporary": "1\n" + keyLine(), "config.env": "A=1\n"})
	repository.runGit("mv", "middle", "new")
	repository.runGit("mv", "config.env", "notes")
	repository.writeFiles(fileMap{"a": keyLine() + existingKey})
	repository.runGit("add", "a")
	repository.writeFiles(fileMap{"a": "parse(s)\n" + existingKey, "notes": "A=2\n"})
	repository.requireNoError(os.Remove(repository.joinPath("temporary").path))
	diff := repository.assertDiff(gitdiff.Options{CompareTo: "HEAD~", Staged: true, Unstaged: true},
		"committed+staged+unstaged modified a: 1-1 1+parse(s)", "committed+staged renamed old new:", "skip config.env", "skip notes")
	var actual []string
	for _, secret := range diff.UnsentSecrets {
		actual = append(actual, fmt.Sprintf("%s %s:%d %s", secret.Stage, secret.Path, secret.Line, secret.Text))
	}
	assertEqual(t, []string{"staged a:1 [REDACTED:api-key]", "committed temporary:2 [REDACTED:api-key]"}, actual)
}

// Applying the net diff to the base revision must produce the work tree, for any sequence of edits.
func TestNetDiffTransformsBaseIntoWorkTree(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	generateText := func(index int) string {
		return strings.Repeat(fmt.Sprintln("file", index), 5) + fmt.Sprintln(random.IntN(2))
	}
	current := fileMap{}
	for i := range 60 {
		current[fmt.Sprint(i)] = generateText(i)
	}
	repository := newRepository(t, current)
	reconstructed := fileMap{}
	for path, text := range current {
		reconstructed[path] = text
	}
	for stage := range 3 {
		for i := range 80 {
			path, otherPath := fmt.Sprint(i), fmt.Sprint(random.IntN(120))
			switch action := random.IntN(6); {
			case action < 2:
				current[path] = generateText(i)
			case action < 4 && current[path] != "":
				if action == 2 && current[otherPath] == "" {
					current[otherPath] = current[path]
				}
				delete(current, path)
				_ = os.Remove(repository.joinPath(path).path) // it may not have been written yet
			}
		}
		repository.writeFiles(current)
		switch stage {
		case 0:
			repository.commitFiles(nil)
		case 1:
			repository.runGit("add", ".")
		}
	}
	changes := repository.collectDiff(gitdiff.Options{CompareTo: "HEAD~", Staged: true, Unstaged: true, Context: 100}).Changes
	newTexts := fileMap{}
	for _, change := range changes {
		if change.Status == "renamed" && len(change.Lines) == 0 {
			newTexts[change.Path] = reconstructed[change.OldPath]
		}
		for _, line := range change.Lines {
			if line.Op != '-' {
				newTexts[change.Path] += line.Text + "\n"
			}
		}
	}
	for _, change := range changes {
		if delete(reconstructed, change.OldPath); change.Status == "deleted" {
			delete(reconstructed, change.Path)
		}
	}
	for path, text := range newTexts {
		reconstructed[path] = text
	}
	assertEqual(t, current, reconstructed)
}

func TestOversizedDiffIsRejectedBeforeLinesAreAllocated(t *testing.T) {
	text := strings.Repeat("7\n", 10<<20)
	repository := newRepository(t, nil)
	repository.writeFiles(fileMap{"digits.txt": text})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := repository.tryCollect(gitdiff.Options{Unstaged: true, MaxTokens: 10_000_000})
	runtime.ReadMemStats(&after)
	if allocatedBytes := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, gitdiff.ErrTokenLimit) || allocatedBytes > 3*uint64(len(text)) {
		t.Errorf("allocated %d bytes and returned %v", allocatedBytes, err)
	}
}

func TestTokenLimitCountsOnlyChangedLines(t *testing.T) {
	text := strings.Repeat("7\n", 10_000)
	repository := newRepository(t, fileMap{"a": text})
	repository.writeFiles(fileMap{"a": text + "8\n"})
	repository.assertDiff(gitdiff.Options{Unstaged: true, MaxTokens: 100}, "unstaged modified a: 10001+8")
	repository.writeFiles(fileMap{"a": strings.ReplaceAll(text, "7", "8")})
	repository.assertRejected(gitdiff.Options{Unstaged: true, MaxTokens: 100}, "token limit")
}

func TestStoredOptionsSelectTheWholeRepositoryFromAnyProject(t *testing.T) {
	repository := newRepository(t, fileMap{"web/a": "a\n", "api/b": "b\n"})
	repository.writeFiles(fileMap{"api/b": "B\n"})
	options := pendingOptions
	for _, project := range []string{repository.joinPath("web").path, t.TempDir()} {
		diff, err := gitdiff.Collect(t.Context(), workspace.New(workspace.Config{Local: true, WorkDir: project}), options)
		if err != nil || len(diff.Changes) != 1 {
			t.Fatalf("from %s: %+v, %v", project, diff, err)
		}
		options = diff.Options
	}
}

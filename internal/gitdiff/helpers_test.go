package gitdiff_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"uuid"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

type fileMap map[string]string

type fixture struct {
	testing.TB
	path string
}

func newFixture(tb testing.TB) fixture {
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	tb.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	tb.Setenv("XDG_CONFIG_HOME", dir)
	return fixture{tb, dir}
}

func newRepository(tb testing.TB, committed fileMap) fixture {
	return newFixture(tb).initRepository("repo", committed)
}

func (f fixture) joinPath(name string) fixture { return fixture{f.TB, filepath.Join(f.path, name)} }

func (f fixture) initRepository(name string, committed fileMap) fixture {
	repository := f.joinPath(name)
	f.runGit("init", "-b", "main", name)
	if committed != nil {
		repository.commitFiles(committed)
	}
	return repository
}

func (f fixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) writeFiles(all fileMap) {
	f.Helper()
	for name, text := range all {
		f.requireNoError(os.MkdirAll(filepath.Dir(f.joinPath(name).path), 0o755))
		f.requireNoError(os.WriteFile(f.joinPath(name).path, []byte(text), 0o644))
	}
}

func (f fixture) newGitCommand(args ...string) *exec.Cmd {
	settings := []string{"-C", f.path, "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"}
	return exec.Command("git", append(settings, args...)...)
}

func (f fixture) runGit(args ...string) {
	f.Helper()
	if out, err := f.newGitCommand(args...).CombinedOutput(); err != nil {
		f.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func (f fixture) commitFiles(all fileMap) {
	f.writeFiles(all)
	f.runGit("add", ".")
	f.runGit("commit", "-m", "change")
}

var pendingOptions = gitdiff.Options{Staged: true, Unstaged: true}

func (f fixture) tryCollect(options gitdiff.Options) (gitdiff.Diff, error) {
	return gitdiff.Collect(f.Context(), workspace.New(workspace.Config{Roots: []string{f.path}}), options)
}

func (f fixture) collectDiff(options gitdiff.Options) gitdiff.Diff {
	f.Helper()
	diff, err := f.tryCollect(options)
	f.requireNoError(err)
	return diff
}

// formatDiff returns one line for each change and skip. "!" marks a skip that makes coverage incomplete, and "$" a file that contains a secret.
func formatDiff(diff gitdiff.Diff) (lines []string) {
	for _, c := range diff.Changes {
		text := fmt.Sprintf("%s %s %s:", c.Stage, c.Status, strings.TrimSpace(c.OldPath+" "+c.Path))
		for _, line := range c.Lines {
			text += fmt.Sprintf(" %d%c%s", line.Number, line.Op, line.Text)
		}
		lines = append(lines, text)
	}
	for _, s := range diff.Skipped {
		lines = append(lines, "skip "+s.Path+map[bool]string{false: "!"}[s.Expected]+map[bool]string{true: "$"}[s.ContainsSecret])
	}
	return lines
}

func (f fixture) assertDiff(options gitdiff.Options, expected ...string) gitdiff.Diff {
	f.Helper()
	diff := f.collectDiff(options)
	if mismatch := cmp.Diff(expected, formatDiff(diff), cmpopts.EquateEmpty()); mismatch != "" {
		f.Errorf("(-expected +actual)\n%s%+v", mismatch, diff.Skipped)
	}
	return diff
}

func (f fixture) assertRejected(options gitdiff.Options, expected string) {
	f.Helper()
	if _, err := f.tryCollect(options); err == nil || !strings.Contains(err.Error(), expected) {
		f.Errorf("%+v: actual %v, expected %q", options, err, expected)
	}
}

func generateHex() string {
	return strings.ReplaceAll(uuid.New().String()+uuid.New().String(), "-", "")
}

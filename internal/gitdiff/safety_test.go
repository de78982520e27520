//go:build unix

package gitdiff_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
)

// writeScript writes a program that appends a line to a log file on each run, then runs body.
func (f fixture) writeScript(name, body string) (path string, countRuns func() int) {
	path = f.joinPath(name).path
	f.writeFiles(fileMap{name: fmt.Sprintf("#!/bin/sh\necho >> '%s.log'\n%s\n", path, body)})
	f.requireNoError(os.Chmod(path, 0o755))
	return path, func() int {
		log, _ := os.ReadFile(path + ".log")
		return len(log)
	}
}

func (f fixture) listModificationTimes() map[string]time.Time {
	times := map[string]time.Time{}
	f.requireNoError(filepath.Walk(f.path, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			times[path] = info.ModTime()
		}
		return err
	}))
	return times
}

func TestRepositoryRunsNoProgramAndIsNotWritten(t *testing.T) {
	for _, setting := range []string{"core.fsmonitor", "diff.external", "diff.x.command", "diff.x.textconv", "filter.x.clean", "filter.x.process", "hook", "submodule"} {
		t.Run(setting, func(t *testing.T) {
			parent := newFixture(t)
			content := fileMap{".gitattributes": "* diff=x filter=x\n", "a": "1\n", "touched": "1\n"}
			repository := parent.initRepository("repo", content)
			program, countRuns := parent.writeScript("hooks/post-index-change", "exit 1")
			changed, prefix := repository, ""
			switch setting {
			case "hook":
				repository.runGit("config", "core.hooksPath", filepath.Dir(program))
			case "submodule":
				repository.runGit("submodule", "add", parent.initRepository("lib", content).path, "sub")
				repository.commitFiles(nil)
				changed, prefix = repository.joinPath("sub"), "sub/"
				repository.runGit("config", "diff.submodule", "diff")
				repository.runGit("config", "submodule.sub.ignore", "none")
				changed.runGit("config", "filter.x.clean", program)
			default:
				repository.writeFiles(fileMap{".git/included": ""})
				repository.runGit("config", "include.path", "included")
				repository.runGit("config", "--file", ".git/included", setting, program)
				repository.runGit("config", "filter.x.required", fmt.Sprint(strings.HasPrefix(setting, "filter")))
			}
			changed.writeFiles(fileMap{"a": "22\n"})
			past := time.Now().Add(-time.Hour)
			repository.requireNoError(os.Chtimes(changed.joinPath("touched").path, past, past))

			before := repository.listModificationTimes()
			repository.assertDiff(gitdiff.Options{Staged: true, Unstaged: true, CompareTo: "HEAD"}, "unstaged modified "+prefix+"a: 1-1 1+22")
			if mismatch := cmp.Diff(before, repository.listModificationTimes()); mismatch != "" || countRuns() > 0 {
				t.Fatalf("%d runs; written: %s", countRuns(), mismatch)
			}
			_, _ = repository.newGitCommand("status").Run(), repository.newGitCommand("diff").Run() // the program makes them fail
			if countRuns() == 0 {
				t.Error("plain git does not run the program either, so the test is ineffective")
			}
		})
	}
}

func TestPartialCloneDoesNotFetch(t *testing.T) {
	parent := newFixture(t)
	origin := parent.initRepository("origin", fileMap{"a": "1\n"})
	origin.commitFiles(fileMap{"a": "2\n"})
	origin.runGit("config", "uploadpack.allowFilter", "true")
	t.Setenv("GIT_NO_LAZY_FETCH", "0")
	parent.runGit("clone", "--filter=blob:none", "file://"+origin.path, "clone")
	repository := parent.joinPath("clone")
	program, countRuns := parent.writeScript("upload-pack", "exit 1")
	repository.runGit("config", "remote.origin.uploadpack", program)
	repository.runGit("config", "protocol.file.allow", "always")
	diff, err := repository.tryCollect(gitdiff.Options{CompareTo: "HEAD~"})
	if output := fmt.Sprint(diff, err); countRuns() > 0 || !strings.Contains(output, "fetch") {
		t.Errorf("%d runs: %s", countRuns(), output)
	}
	if repository.newGitCommand("diff", "HEAD~").Run() == nil || countRuns() == 0 {
		t.Error("plain git does not fetch either, so the test is ineffective")
	}
}

func TestSymlinksAndSpecialCharacters(t *testing.T) {
	repository := newRepository(t, fileMap{"dir/a": "a\n", "new\nline": "1\n", ":(glob)*/b": "1\n"})
	repository.writeFiles(fileMap{"../outside/a": "private\n", "new\nline": "2\n", ":(glob)*/b": "2\n"})
	repository.runGit("config", "core.worktree", repository.joinPath("../outside").path)
	repository.requireNoError(os.RemoveAll(repository.joinPath("dir").path))
	repository.requireNoError(os.Symlink("../outside", repository.joinPath("dir").path))
	repository.assertDiff(pendingOptions, "unstaged modified :(glob)*/b: 1-1 1+2", "unstaged deleted dir/a: 1-a", `unstaged modified "new\nline": 1-1 1+2`,
		"unstaged untracked dir: 1+../outside")
	repository.assertDiff(gitdiff.Options{Unstaged: true, Path: ":(glob)*"}, "unstaged modified :(glob)*/b: 1-1 1+2")
}

func TestNumberOfProcessesIsConstant(t *testing.T) {
	before, after := fileMap{}, fileMap{}
	for i := range 300 {
		before[fmt.Sprint(i)], after[fmt.Sprint(i)] = fmt.Sprintln("a", i), fmt.Sprintln("b", i)
	}
	repository := newRepository(t, before)
	repository.commitFiles(after)
	for i := range 150 {
		before[fmt.Sprint(i)] = "c\n"
	}
	repository.writeFiles(before)
	git, err := exec.LookPath("git")
	repository.requireNoError(err)
	wrapper, countRuns := repository.joinPath("..").writeScript("bin/git", fmt.Sprintf(`exec '%s' "$@"`, git))
	t.Setenv("PATH", filepath.Dir(wrapper))
	if diff := repository.collectDiff(gitdiff.Options{Staged: true, Unstaged: true, CompareTo: "HEAD~"}); len(diff.Changes) != 150 || countRuns() != 7 {
		t.Errorf("%d changes took %d processes", len(diff.Changes), countRuns())
	}
}

//go:build unix

package workspace_test

import (
	"runtime"
	"syscall"
	"testing"
)

func TestPipesAndLinkLoopsDoNotBlock(t *testing.T) {
	f := newFixture(t, map[string]string{"a.go": "a"})
	f.requireNoError(syscall.Mkfifo(f.makeAbsolute("pipe"), 0o600))
	f.requireNoError(syscall.Mkfifo(f.makeAbsolute(".gitignore"), 0o600))
	f.createSymlink("loop", "loop")
	f.createSymlink("up", ".")
	assertContains(t, f.getRejectionReason(f.newLocalWorkspace(), "pipe"), "pipe")
	assertContains(t, f.getRejectionReason(f.newLocalWorkspace(), "loop"), "loops")
	selection := f.collectFiles(f.newLocalWorkspace(), ".")
	assertEqual(t, listPaths(selection), "a.go")
	assertEqual(t, formatSkips(selection), ".gitignore", "loop!", "pipe", "up")
}

func TestFileReplacedAfterListingIsNotFollowed(t *testing.T) {
	f := newFixture(t, map[string]string{"out": "a", "secret": "a", "pipe": "a", ".env": "private", "../outside": "private"})
	scope := f.newLocalWorkspace().NewScope(nil)
	entries, err := scope.List(t.Context(), "")
	f.requireNoError(err)
	for _, e := range entries {
		f.requireNoError(syscall.Unlink(e.AbsolutePath))
	}
	f.createSymlink("out", "../outside")
	f.createSymlink("secret", ".env")
	f.requireNoError(syscall.Mkfifo(f.makeAbsolute("pipe"), 0o600))
	for _, e := range entries {
		if text, err := scope.ReadSource(e); err == nil {
			t.Errorf("%s: read %q", e.Path, text)
		}
	}
}

func TestDisplayPathResolvesToItsFile(t *testing.T) {
	files := map[string]string{}
	for _, name := range []string{"new\nline", "~", "~x/a", `"quoted"`, "-dash", " space ", "*", `back\slash`, "C:/x", "日本語", "esc\x1b[0m", "bad\xff"} {
		if name != "bad\xff" || runtime.GOOS == "linux" {
			files[name] = name[:1] + "\n"
		}
	}
	f := newFixture(t, files)
	f.runGit(".", "init")
	w := f.newLocalWorkspace()
	all := f.collectFiles(w, ".").Files
	if len(all) != len(files) {
		t.Fatalf("actual %+v", all)
	}
	for _, file := range all {
		read, err := w.NewScope(nil).Read(t.Context(), file.Path)
		if again := f.collectFiles(w, file.Path).Files; len(again) != 1 || again[0].AbsolutePath != file.AbsolutePath || read.AbsolutePath != file.AbsolutePath {
			t.Errorf("%s resolves to %+v and %+v, %v", file.Path, again, read, err)
		}
	}
}

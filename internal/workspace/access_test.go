package workspace_test

import (
	"path/filepath"
	"runtime"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

func TestNothingIsReadByDefault(t *testing.T) {
	f := newFixture(t, map[string]string{"a.go": "a"})
	w := f.newRemoteWorkspace()
	assertContains(t, f.getRejectionReason(w, f.makeAbsolute("a.go")), "EX_WORKSPACE_ROOTS")
	if _, err := w.ProjectDirectory(); err == nil || !w.NewScope(nil).IsEmpty() {
		t.Error("a workspace with no roots has a project")
	}
}

func TestDeniedPathsAreRejectedForLocalUser(t *testing.T) {
	f := newFixture(t, map[string]string{
		"../notes.txt": "a", "../.ssh/config": "a", "../.AWS/config": "a", "../.config/gh/hosts.yml": "a", "../state/threads": "a",
		"../../other/.kube/x": "a", "../dotfiles/gpg/ring": "a", "settings.txt": "a", "a.go": "a",
	})
	f.createSymlink("link.txt", "../.ssh/config")
	f.createSymlink("../.gnupg", "dotfiles/gpg")
	config := f.newConfig()
	config.Private = []string{f.makeAbsolute("../state"), f.makeAbsolute("settings.txt")}
	w := workspace.New(config)
	for _, name := range []string{"~", "..", "~/*.txt", f.root} {
		assertContains(t, f.getRejectionReason(w, name), "specify a project directory")
	}
	for _, name := range []string{
		"~/.ssh", "~/.ssh/config", "~/.ssh/*", "~/.ssh/missing", "~/.AWS/config", "~/.config/gh/hosts.yml", "~/state/threads",
		"../../other/.kube/x", "~/.gnupg/ring", "link.txt", "settings.txt",
	} {
		assertContains(t, f.getRejectionReason(w, name), "system or credential directory")
	}
	assertEqual(t, listPaths(f.collectFiles(w, "~/notes.txt", ".", "../../other", "~/dotfiles")), filepath.ToSlash(f.makeAbsolute("../notes.txt")), "a.go")
}

// CheckAccess only compares strings, so this test accesses none of these paths.
func TestSystemDirectoriesAreDenied(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Unix paths")
	}
	w := newFixture(t, nil).newLocalWorkspace()
	for path, allowed := range map[string]bool{
		"/": false, "/root": false, "/etc/app.conf": false, "/proc/1/environ": false, "/dev/zero": false, "/run/secrets/db": false,
		"/tmp/a": true, "/usr/local/src": true, "/etcetera": true, "/root/project": true,
	} {
		if err := w.CheckAccess(path); (err == nil) != allowed {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestErrorDoesNotRevealExistenceOutsideRoots(t *testing.T) {
	f := newFixture(t, map[string]string{"a.go": "a", "../out/there.txt": "a", "../out/.env": "a", "../project2/x": "a"})
	f.createSymlink("out", "../out")
	f.createSymlink("there", "../out/there.txt")
	f.createSymlink("missing", "../out/missing.txt")
	w := f.newRemoteWorkspace(f.project)
	expected := f.getRejectionReason(w, "../out/there.txt")
	assertContains(t, expected, "outside")
	for _, name := range []string{
		"../out/missing.txt", "../out", "../nowhere", "../out/*", "../nowhere/*", "../out/.env", "../out/there.txt/x", "../project2/x",
		"out/there.txt", "out/missing.txt", "out/*.txt", "there", "missing", "missing/x", "~/.ssh",
	} {
		if actual := f.getRejectionReason(w, name); actual != expected {
			t.Errorf("%s: %s", name, actual)
		}
	}
	assertEqual(t, formatSkips(f.collectFiles(f.newLocalWorkspace(), ".", "there")), "missing!", "out!")
	selection := f.collectFiles(w, ".")
	assertEqual(t, listPaths(selection), "a.go")
	assertEqual(t, formatSkips(selection), "missing!", "out!", "there!")
	if selection.Skipped[0].Reason != selection.Skipped[2].Reason {
		t.Errorf("links differ: %+v", selection.Skipped)
	}
}

func TestProject(t *testing.T) {
	f := newFixture(t, map[string]string{"root/a": "", "client/a": "", "claude/a": ""})
	config := workspace.Config{
		Local: true, Home: f.home, WorkDir: f.project, ProjectDir: f.makeAbsolute("claude"),
		Roots: []string{f.makeAbsolute("root")}, ClientRoots: []string{f.home, f.makeAbsolute("gone"), f.makeAbsolute("client")},
	}
	assertProject := func(expected string) {
		t.Helper()
		if actual, err := workspace.New(config).ProjectDirectory(); actual != filepath.ToSlash(f.makeAbsolute(expected)) {
			t.Errorf("actual %q, %v; expected %s", actual, err, expected)
		}
	}
	assertProject("root")
	config.Roots = nil
	assertProject("client")
	config.ClientRoots = nil
	assertProject("claude")
	config.ProjectDir = ""
	assertProject(".")
	config.WorkDir = f.home
	assertContains(t, f.getRejectionReason(workspace.New(config), "project/root/a"), "absolute path")
}

func TestPathMap(t *testing.T) {
	f := newFixture(t, map[string]string{"src/a.go": "a", "lib/b.go": "b", "../out.txt": "c"})
	w := workspace.New(workspace.Config{
		Roots:   []string{f.project},
		PathMap: []workspace.Mapping{{Client: `C:\Users\Me\app\`, Server: f.project}, {Client: "/Users/me/lib", Server: f.makeAbsolute("lib")}},
	})
	for _, name := range []string{`C:\Users\Me\app\src\a.go`, `c:/users/me/APP/src/a.go`, `C:\Users\Me\app\src\*.go`, `src\a.go`, f.makeAbsolute("src")} {
		assertEqual(t, listPaths(f.collectFiles(w, name)), `C:\Users\Me\app\src\a.go`)
	}
	project, _ := w.ProjectDirectory()
	assertEqual(t, listPaths(f.collectFiles(w, project)), "/Users/me/lib/b.go", `C:\Users\Me\app\src\a.go`)
	assertEqual(t, listPaths(f.collectFiles(w, "/Users/me/lib/b.go")), "/Users/me/lib/b.go")
	assertContains(t, f.getRejectionReason(w, `C:\Users\Me\app\..\out.txt`), "outside")
	if runtime.GOOS != "windows" {
		assertContains(t, f.getRejectionReason(w, `C:\Users\Me\application\a.go`), "EX_PATH_MAP")
	}
	if _, err := w.NewScope(nil).Read(t.Context(), `C:\Users\Me\app\src\a.go`); err != nil {
		t.Error(err)
	}
}

func TestCredentialFilesAreNeverSent(t *testing.T) {
	f := newFixture(t, map[string]string{
		".env": "KEY=" + generateKey(), "PROD.ENV": "KEY=" + generateKey(), ".npmrc": "save-exact=true", ".env.example": "KEY=" + generateKey(), ".env.local": "A=1", ".gitignore": ".env.local", "plain": "KEY=" + generateKey(),
	})
	f.createSymlink("notes.txt", ".env")
	f.createSymlink("link.env", "plain")
	assertEqual(t, formatSkips(f.collectFiles(f.newLocalWorkspace(), ".env", "notes.txt", "link.env")), ".env!$", "notes.txt!$", "link.env!$")
	selection := f.collectFiles(f.newLocalWorkspace(), ".")
	assertEqual(t, listPaths(selection), ".env.example", ".gitignore", "plain")
	assertEqual(t, formatSkips(selection), ".env.local", "link.env", "notes.txt", ".env$", ".npmrc", "PROD.ENV$")
	if file := selection.Files[0]; file.Text != "KEY=[REDACTED:api-key]" || len(file.Secrets) != 1 {
		t.Errorf("%+v", file)
	}
}

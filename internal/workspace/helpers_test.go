package workspace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"uuid"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

// A fixture is a temporary directory that contains a home directory with a project.
type fixture struct {
	testing.TB
	root, home, project string
}

func newFixture(tb testing.TB, files map[string]string) fixture {
	root, err := filepath.EvalSymlinks(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	f := fixture{tb, root, filepath.Join(root, "home"), filepath.Join(root, "home", "project")}
	tb.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	tb.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	tb.Setenv("XDG_CONFIG_HOME", root)
	f.requireNoError(os.MkdirAll(f.project, 0o755))
	for name, text := range files {
		f.writeFile(name, text)
	}
	return f
}

func (f fixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) makeAbsolute(name string) string { return filepath.Join(f.project, name) }

func (f fixture) writeFile(name, text string) {
	f.Helper()
	f.requireNoError(os.MkdirAll(filepath.Dir(f.makeAbsolute(name)), 0o755))
	f.requireNoError(os.WriteFile(f.makeAbsolute(name), []byte(text), 0o644))
}

func (f fixture) createSymlink(name, target string) {
	if err := os.Symlink(target, f.makeAbsolute(name)); err != nil {
		f.Skip("no symbolic links here:", err)
	}
}

func (f fixture) runGit(dir string, args ...string) {
	f.Helper()
	if out, err := exec.Command("git", append([]string{"-C", f.makeAbsolute(dir)}, args...)...).CombinedOutput(); err != nil {
		f.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func (f fixture) newConfig() workspace.Config {
	return workspace.Config{Local: true, Home: f.home, WorkDir: f.project}
}

func (f fixture) newLocalWorkspace() *workspace.Workspace { return workspace.New(f.newConfig()) }

func (f fixture) newRemoteWorkspace(roots ...string) *workspace.Workspace {
	return workspace.New(workspace.Config{Home: f.home, WorkDir: f.project, Roots: roots})
}

func (f fixture) collectFiles(w *workspace.Workspace, names ...string) workspace.Selection {
	f.Helper()
	selection, err := w.CollectFiles(f.Context(), names)
	f.requireNoError(err)
	return selection
}

// getRejectionReason returns the reason that name selects no file.
func (f fixture) getRejectionReason(w *workspace.Workspace, name string) string {
	f.Helper()
	selection := f.collectFiles(w, name)
	if len(selection.Files) > 0 || len(selection.Skipped) == 0 || selection.Skipped[len(selection.Skipped)-1].Expected {
		f.Fatalf("%q was not rejected: %+v", name, selection)
	}
	return selection.Skipped[len(selection.Skipped)-1].Reason
}

func listPaths(selection workspace.Selection) (names []string) {
	for _, file := range selection.Files {
		names = append(names, file.Path)
	}
	return names
}

// formatSkips lists each path. "!" marks a skip that makes coverage incomplete, and "$" a file that contains a secret.
func formatSkips(selection workspace.Selection) (names []string) {
	for _, skip := range selection.Skipped {
		name := skip.Path
		if !skip.Expected {
			name += "!"
		}
		if skip.ContainsSecret {
			name += "$"
		}
		names = append(names, name)
	}
	return names
}

func assertEqual(tb testing.TB, actual []string, expected ...string) {
	tb.Helper()
	if diff := cmp.Diff(expected, actual, cmpopts.EquateEmpty()); diff != "" {
		tb.Errorf("(-expected +actual)\n%s", diff)
	}
}

func assertContains(tb testing.TB, actual, expected string) {
	tb.Helper()
	if !strings.Contains(actual, expected) {
		tb.Errorf("%q does not contain %q", actual, expected)
	}
}

func generateKey() string {
	return "sk-" + strings.ReplaceAll(uuid.New().String()+uuid.New().String(), "-", "")
}

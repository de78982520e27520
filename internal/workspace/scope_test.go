package workspace_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

func (f fixture) listScope(scope *workspace.Scope, path string) (names []string) {
	f.Helper()
	entries, err := scope.List(f.Context(), path)
	f.requireNoError(err)
	for _, e := range entries {
		names = append(names, e.Path)
	}
	return names
}

func (f fixture) searchScope(scope *workspace.Scope, pattern string, limit int) (lines []string) {
	f.Helper()
	matches, more, err := scope.Search(f.Context(), regexp.MustCompile(pattern), "", limit)
	f.requireNoError(err)
	for _, match := range matches {
		lines = append(lines, fmt.Sprintf("%s:%d:%s", match.Path, match.Line, match.Text))
	}
	if more {
		lines = append(lines, "more")
	}
	return lines
}

func TestScopeIsTheWorkTree(t *testing.T) {
	f := newFixture(t, map[string]string{
		".gitignore": "*.log", "src/a.go": "a", "lib/b.go": "b", "x.log": "x", "explicit.log": "n", ".env": "A=1", "vendor/v.go": "v", "vendor/modules.txt": "", "../out.txt": "o",
	})
	f.runGit(".", "init")
	f.createSymlink("link", "../out.txt")
	f.createSymlink("alias", "lib/b.go")
	scope := f.newLocalWorkspace().NewScope([]string{"src/a.go", "explicit.log", ".git/config", ".env"})
	assertEqual(t, f.listScope(scope, ""), ".gitignore", "explicit.log", "lib/b.go", "src/a.go")
	assertEqual(t, f.listScope(scope, "lib"), "lib/b.go")
	assertEqual(t, f.listScope(scope, "**/*.go"), "lib/b.go", "src/a.go")
	assertEqual(t, f.listScope(scope, "*.rs"))
	for _, name := range []string{"lib/b.go", "alias", f.makeAbsolute("lib/b.go")} {
		if file, err := scope.Read(t.Context(), name); file.Text != "b" {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, name := range []string{"x.log", ".env", ".git/config", "link", "../out.txt", "vendor/v.go", "lib", "missing", ""} {
		if file, err := scope.Read(t.Context(), name); err == nil {
			t.Errorf("read %q: %+v", name, file)
		}
	}
	if _, err := scope.ReadSource(workspace.Entry{AbsolutePath: f.makeAbsolute(".env")}); err == nil {
		t.Error("ReadSource read a file that is not listed")
	}
	assertEqual(t, f.listScope(f.newRemoteWorkspace(f.makeAbsolute("src")).NewScope([]string{"a.go"}), ""), "a.go")

	scopeWithoutProject := workspace.New(workspace.Config{Local: true, Home: f.home}).NewScope([]string{f.makeAbsolute("src/a.go")})
	if file, err := scopeWithoutProject.Read(t.Context(), "lib/b.go"); file.Path != filepath.ToSlash(f.makeAbsolute("lib/b.go")) {
		t.Errorf("%+v, %v", file, err)
	}
}

func TestScopeWithoutAWorkTreeIsTheSpecifiedPaths(t *testing.T) {
	f := newFixture(t, map[string]string{"a.go": "", "b.go": "", "src/c.go": "", "doc/d.md": "", "doc/e.txt": "", "../.gitignore": "*"})
	f.runGit("..", "init") // a repository of dotfiles at home
	assertEqual(t, f.listScope(f.newLocalWorkspace().NewScope([]string{"a.go", "src", "doc/*.md"}), ""), "a.go", "doc/d.md", "src/c.go")
	if !f.newLocalWorkspace().NewScope([]string{"missing"}).IsEmpty() {
		t.Error("the scope of a missing file is not empty")
	}
}

func TestSearch(t *testing.T) {
	key := generateKey()
	f := newFixture(t, map[string]string{
		"a.go": "func Alpha()\nk := \"" + key + "\"\nfunc beta()", "b.go": "\r\nfunc Gamma()\r\nΟΔΟΣ", "c.png": pngHeader + "func", ".env": "func",
		"min.js": strings.Repeat("é", 900) + "needle" + strings.Repeat("é", 900),
	})
	scope := f.newLocalWorkspace().NewScope(nil)
	assertEqual(t, f.searchScope(scope, `^func \w+\(\)$`, 3), "a.go:1:func Alpha()", "a.go:3:func beta()", "b.go:2:func Gamma()")
	assertEqual(t, f.searchScope(scope, `func`, 1), "a.go:1:func Alpha()", "more")
	assertEqual(t, f.searchScope(scope, `(?i)BETA|gamma|οδος`, 9), "a.go:3:func beta()", "b.go:2:func Gamma()", "b.go:3:ΟΔΟΣ")
	assertEqual(t, f.searchScope(scope, `(zzz)?Alpha|alpha`, 9), "a.go:1:func Alpha()")
	assertEqual(t, f.searchScope(scope, key[:9], 9))
	assertEqual(t, f.searchScope(scope, `k :=`, 9), `a.go:2:k := "[REDACTED:api-key]"`)
	if actual := f.searchScope(scope, "needle", 9)[0]; len(actual) > 500 || !strings.Contains(actual, "éneedleé") {
		t.Error(actual)
	}
}

func BenchmarkScope(b *testing.B) {
	for _, files := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			f := newLargeRepository(b, files, 1000)
			b.Run("list", func(b *testing.B) {
				for b.Loop() {
					f.listScope(f.newLocalWorkspace().NewScope(nil), "")
				}
			})
			scope := f.newLocalWorkspace().NewScope(nil)
			f.listScope(scope, "")
			b.Run("search", func(b *testing.B) {
				for b.Loop() {
					f.searchScope(scope, `func \w+Handler`, 100)
				}
			})
		})
	}
}

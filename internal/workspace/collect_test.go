package workspace_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

const pngHeader = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"

func TestDirectorySelectionIsEqualWithAndWithoutGit(t *testing.T) {
	f := newFixture(t, map[string]string{
		".gitignore": "*.log\r\n!keep.log\r\n/build/\r\n# comment\r\nt[!a].txt\r\n", "Makefile": "all:", "keep.log": "a", "x.log": "a",
		"ta.txt": "a", "tb.txt": "a", "build/a.js": "a", "build/b.js": "a", "logo.png": pngHeader, "node_modules/m/i.js": "a",
		"src/.gitignore": "gen.go", "src/gen.go": "a", "src/b.go": "a", "src/y.log": "a", "src/build/c.go": "a", "zz/gen.go": "a",
	})
	f.requireNoError(os.Mkdir(f.makeAbsolute("empty"), 0o755))
	assertSelections := func() {
		t.Helper()
		selection := f.collectFiles(f.newLocalWorkspace(), ".")
		assertEqual(t, listPaths(selection), ".gitignore", "Makefile", "keep.log", "src/.gitignore", "src/b.go", "src/build/c.go", "ta.txt", "zz/gen.go")
		assertEqual(t, formatSkips(selection), "build", "node_modules", "src/gen.go", "src/y.log", "tb.txt", "x.log", "logo.png")
		assertEqual(t, listPaths(f.collectFiles(f.newLocalWorkspace(), "src")), "src/.gitignore", "src/b.go", "src/build/c.go")
		assertContains(t, f.getRejectionReason(f.newLocalWorkspace(), "build"), "git ignores")
		assertEqual(t, listPaths(f.collectFiles(f.newLocalWorkspace(), "build/a.js", "node_modules/m")), "build/a.js", "node_modules/m/i.js")
		assertEqual(t, formatSkips(f.collectFiles(f.newLocalWorkspace(), "src", "src/gen.go")), "src/y.log")
	}
	assertSelections()
	f.runGit(".", "init")
	assertSelections()
	t.Setenv("PATH", "")
	assertSelections()
}

func TestRepositoryUsesGitIgnoreRules(t *testing.T) {
	f := newFixture(t, map[string]string{
		".gitignore": "*.gen", "tracked.gen": "a", "other.gen": "a", "inner/.gitignore": "*.txt", "inner/a.txt": "a", "inner/b.gen": "a",
	})
	f.runGit(".", "init")
	f.runGit("inner", "init")
	f.runGit(".", "add", "-f", "tracked.gen")
	f.runGit(".", "config", "core.fsmonitor", "echo > ran")
	assertEqual(t, listPaths(f.collectFiles(f.newLocalWorkspace(), ".")), ".gitignore", "inner/.gitignore", "inner/b.gen", "tracked.gen")
	if _, err := os.Stat(f.makeAbsolute("ran")); err == nil {
		t.Error("git ran the repository's fsmonitor")
	}
}

func TestOrderAndGlobs(t *testing.T) {
	f := newFixture(t, map[string]string{"b.go": "", "a.go": "", "a.md": "", "app/[id]/page.tsx": "", "app/i/page.tsx": "", "app/d/e/f.go": ""})
	w := f.newLocalWorkspace()
	selection := f.collectFiles(w, "b.go", "*.go", f.makeAbsolute("a.go"), "**/*.go")
	assertEqual(t, listPaths(selection), "b.go", "a.go", "app/d/e/f.go")
	assertEqual(t, formatSkips(selection))
	if !selection.Files[1].Explicit || selection.Files[2].Explicit {
		t.Errorf("%+v", selection.Files)
	}
	assertEqual(t, listPaths(f.collectFiles(w, "app/[id]/page.tsx")), "app/[id]/page.tsx")
	assertEqual(t, listPaths(f.collectFiles(w, "app/[id]/*.tsx")), "app/[id]/page.tsx")
	assertEqual(t, listPaths(f.collectFiles(w, "*/[i]/page.tsx")), "app/i/page.tsx")
	assertEqual(t, listPaths(f.collectFiles(w, "{a.md,app/d/e/*}")), "a.md", "app/d/e/f.go")
	for name, expected := range map[string]string{
		"*.rs": "no text file", "missing.go": "not found", "missing/*.go": "not found", "a[.go": "valid glob", "": "empty", "a\x00b": "cannot be read",
		"a.go/x": "cannot be read", strings.Repeat("{a,b}", 30): "at most", strings.Repeat("a/", 3000): "at most",
	} {
		assertContains(t, f.getRejectionReason(w, name), expected)
	}
}

func TestEncodings(t *testing.T) {
	const text = "package a\n// café 上\n"
	encodeUTF16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		return encoded
	}
	f := newFixture(t, map[string]string{
		"same/bom": "\uFEFF" + text, "same/crlf": strings.ReplaceAll(text, "\n", "\r\n"),
		"same/le": encodeUTF16(unicode.LittleEndian, unicode.UseBOM), "same/be": encodeUTF16(unicode.BigEndian, unicode.UseBOM),
		"other/le": encodeUTF16(unicode.LittleEndian, unicode.IgnoreBOM), "other/latin1": "caf\xe9\n", "other/nul": strings.Repeat(text, 9) + "\x00", "other/png": pngHeader,
	})
	same := f.collectFiles(f.newLocalWorkspace(), "same")
	for _, file := range same.Files {
		if file.Text != text || file.HasInvalidUTF8 {
			t.Errorf("%+v", file)
		}
	}
	assertEqual(t, formatSkips(same))
	other := f.collectFiles(f.newLocalWorkspace(), "other")
	assertEqual(t, listPaths(other), "other/latin1", "other/nul")
	assertEqual(t, formatSkips(other), "other/le!", "other/png")
	if !other.Files[0].HasInvalidUTF8 || other.Files[1].HasInvalidUTF8 {
		t.Errorf("%+v", other.Files)
	}
	assertContains(t, f.getRejectionReason(f.newLocalWorkspace(), "other/png"), "PNG, JPEG, GIF or WebP image")
}

func TestLimits(t *testing.T) {
	f := newFixture(t, map[string]string{"huge.log": strings.Repeat("a line\n", 50_000), "huge.bin": "", strings.Repeat("d/", 130) + "a": "a"})
	f.requireNoError(os.Truncate(f.makeAbsolute("huge.log"), workspace.MaxFileBytes+1))
	f.requireNoError(os.Truncate(f.makeAbsolute("huge.bin"), workspace.MaxFileBytes+1))
	assertEqual(t, formatSkips(f.collectFiles(f.newLocalWorkspace(), "huge.*")), "huge.bin", "huge.log!", "huge.*!")
	assertContains(t, f.collectFiles(f.newLocalWorkspace(), "d").Skipped[0].Reason, "directories deep")
	if _, err := f.newLocalWorkspace().CollectFiles(t.Context(), slices.Repeat([]string{"a"}, 20_001)); err == nil {
		t.Error("20,001 paths were accepted")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := f.newLocalWorkspace().CollectFiles(ctx, []string{"huge.log"}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestImage(t *testing.T) {
	f := newFixture(t, map[string]string{"a.jpg": pngHeader, "b.png": "text", "big.png": pngHeader, "../out.png": pngHeader})
	f.requireNoError(os.Truncate(f.makeAbsolute("big.png"), workspace.MaxImageBytes+1))
	w := f.newRemoteWorkspace(f.project)
	for _, name := range []string{"a.jpg", "data:image/gif;base64," + base64.StdEncoding.EncodeToString([]byte(pngHeader))} {
		if mime, data, err := w.ReadImage(name); mime != "image/png" || string(data) != pngHeader {
			t.Errorf("%s: %s, %v", name, mime, err)
		}
	}
	for name, expected := range map[string]string{
		"b.png": "not a PNG", "big.png": "limit", "../out.png": "outside", ".": "directory", "data:image/png;base64,???": "base64", "data:x": "form",
	} {
		_, _, err := w.ReadImage(name)
		assertContains(t, fmt.Sprint(err), expected)
	}
}

func newLargeRepository(b *testing.B, files, size int) fixture {
	f := newFixture(b, nil)
	const line = "\tif err := cache.Put(ctx, key, value); err != nil { return fmt.Errorf(\"put: %w\", err) }\n"
	for i := range files {
		f.writeFile(fmt.Sprintf("pkg%d/file%d.go", i/100, i), strings.Repeat(line, size/len(line)))
	}
	f.runGit(".", "init")
	f.runGit(".", "add", ".")
	return f
}

func BenchmarkCollectFiles(b *testing.B) {
	for _, files := range []int{20, 200, 2000} {
		f := newLargeRepository(b, files, 9600)
		for form, names := range map[string][]string{"directory": {"."}, "explicit": listPaths(f.collectFiles(f.newLocalWorkspace(), "."))} {
			b.Run(fmt.Sprintf("%s/%d", form, files), func(b *testing.B) {
				b.SetBytes(int64(files) * 9600)
				for b.Loop() {
					f.collectFiles(f.newLocalWorkspace(), names...)
				}
			})
		}
	}
}

func TestPathsThatAreNotCheckedOutAreSkipped(t *testing.T) {
	f := newFixture(t, map[string]string{"a/x.py": "x", "b/y.py": "y"})
	f.runGit(".", "init")
	f.runGit(".", "add", ".")
	f.runGit(".", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Start")
	f.runGit(".", "worktree", "add", "-b", "other", "a/other")
	f.runGit(".", "sparse-checkout", "set", "a")
	f.runGit(".", "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",a/module")
	f.requireNoError(os.Mkdir(f.makeAbsolute("a/module"), 0o700))
	selection := f.collectFiles(f.newLocalWorkspace(), ".")
	assertEqual(t, listPaths(selection), "a/x.py")
	for _, reason := range []string{"sparse checkout", "submodule", "another work tree"} {
		assertContains(t, fmt.Sprint(selection.Skipped), reason)
	}
}

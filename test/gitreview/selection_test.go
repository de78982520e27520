package gitreview

import (
	"path/filepath"
	"testing"
)

func TestReviewInSubdirectoryCoversWholeRepository(t *testing.T) {
	f := newFixture(t, fileMap{"web/a.js": "a\n", "api/b.go": "package b\n"})
	f.writeFiles(fileMap{"api/b.go": "package b // staged edit\n"})
	f.runGit("add", ".")
	f.Project = filepath.Join(f.root, "web")
	f.runReview("precommit", "--path", ".").assertExitCode(exitClean).assertNotSent("staged edit")
	f.Set("EX_WORKSPACE_ROOTS", f.Project)
	f.runReview("precommit").assertNotPassed().assertNotSent("staged edit", "b.go").assertOutputContains("outside the workspace roots")
	delete(f.Vars, "EX_WORKSPACE_ROOTS")
	f.runReview("precommit").assertExitCode(exitClean).assertSent("staged edit")
}

func TestDependencyDirectoryRequiresEvidence(t *testing.T) {
	f := newFixture(t, fileMap{
		"app/controllers/vendor/payouts.rb": "own code\n", "fixtures/node_modules/a.js": "tracked fixture\n",
		"vendor/modules.txt": "", "vendor/a/a.go": "go module\n",
		"assets/vendor/a.js": "declared library\n", ".gitattributes": "assets/vendor/** linguist-vendored\n",
	})
	f.writeFiles(fileMap{"node_modules/a/a.js": "installed package\n"})
	f.runReview("secaudit").assertExitCode(exitClean).assertSent("own code", "tracked fixture").assertNotSent("go module", "declared library", "installed package")
	f.runReview("secaudit", "--files", "assets/vendor").assertSent("declared library")

	f.writeFiles(fileMap{"app/controllers/vendor/payouts.rb": "edited code\n", "app/models/vendor/new.rb": "untracked code\n"})
	f.runReview("precommit").assertExitCode(exitClean).assertSent("edited code", "untracked code").assertNotSent("installed package")
	f.writeFiles(fileMap{"assets/vendor/a.js": "patched library\n"})
	f.runReview("precommit").assertNotPassed().assertOutputContains("dependency directory that git tracks")
}

func TestDeletedPathIsReviewed(t *testing.T) {
	f := newFixture(t, fileMap{"legacy/deep/a.py": "removed_line()\n", "kept.py": "a\n"})
	f.runGit("rm", "-r", "legacy")
	f.writeFiles(fileMap{"kept.py": "unselected_edit()\n"})
	for _, path := range []string{"legacy", "legacy/deep/a.py"} {
		f.runReview("precommit", "--path", path).assertExitCode(exitClean).assertSent("-removed_line()").assertNotSent("unselected_edit")
	}
	f.runReview("precommit", "--path", "legacyy").assertNotPassed().assertOutputContains("not found")
}

func TestShallowCloneErrorExplainsHowToDeepen(t *testing.T) {
	f := newFixture(t, fileMap{"a": "1\n"})
	f.commitFiles(fileMap{"a": "2\n"})
	f.Project = filepath.Join(t.TempDir(), "clone")
	f.runGit("clone", "--depth=1", "--no-local", f.root, f.Project)
	for _, ref := range []string{"HEAD~1", "origin/missing"} {
		f.runReview("precommit", "--compare-to", ref).assertNotPassed().assertOutputContains("shallow clone", "git fetch --unshallow")
	}
}

func TestUnicodeEquivalentPathIsAccepted(t *testing.T) {
	f := newFixture(t, fileMap{"Log 9.41\u202fAM/cafe\u0301.txt": "accented file\n", "Ana’s notes.txt": "quoted file\n"})
	f.runReview("codereview", "--files", "Log 9.41 AM/caf\u00e9.txt", "Ana's notes.txt").assertExitCode(exitClean).assertSent("accented file", "quoted file")
	f.runReview("codereview", "--files", "Log 9.41 AM/*.txt").assertExitCode(exitClean).assertSent("accented file")
	f.runReview("codereview", "--files", "ana's Notes.txt").assertNotPassed().assertOutputContains("did you mean Ana’s notes.txt")
}

func TestCredentialFileIsAFindingOnlyWithASecret(t *testing.T) {
	f := newFixture(t, fileMap{"a.js": "a\n"})
	f.writeFiles(fileMap{".npmrc": "save-exact=true\n", "a.js": "b\n"})
	key := generateKey()
	for _, tool := range []string{"precommit", "secaudit"} {
		f.writeFiles(fileMap{".npmrc": "save-exact=true\n"})
		f.runReview(tool).assertExitCode(exitClean).assertNotSent("save-exact").assertOutputContains(".npmrc")
		f.writeFiles(fileMap{".npmrc": "_authToken=" + key + "\n"})
		f.runReview(tool).assertExitCode(exitFindings).assertNotSent(key, "_authToken")
	}
}

func TestLegacyEncodingChangeIsVisible(t *testing.T) {
	const yes, no = "answer := '\xe4\xe0'\n", "answer := '\xed\xe5\xf2'\n" // cp1251
	f := newFixture(t, fileMap{".gitattributes": "*.pas working-tree-encoding=cp1251\n", "declared.pas": yes, "undeclared.txt": yes})
	f.writeFiles(fileMap{"declared.pas": no, "undeclared.txt": no})
	f.runReview("precommit").assertSent("-answer := 'да'", "+answer := 'нет'", `-answer := '\xe4\xe0'`, `+answer := '\xed\xe5\xf2'`).
		assertOutputContains("not UTF-8", "undeclared.txt")
	f.runReview("codereview", "--files", "declared.pas", "undeclared.txt").assertSent("'нет'", `'\xed\xe5\xf2'`)
}

//go:build unix

package gitreview

import (
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

const rot13Filter = "tr a-z n-za-m"

// newFilterFixture commits data.txt through a clean filter, and then changes only its modification time.
func newFilterFixture(t *testing.T, driver, command string) *fixture {
	f := newFixture(t, fileMap{".gitattributes": "data.txt filter=" + driver + "\n", "a.go": "package a\n"})
	f.runGit("config", "filter."+driver+".clean", command)
	f.writeFiles(fileMap{"data.txt": "plaintext\n"})
	f.setModificationTime("data.txt", 2*time.Hour)
	f.commitFiles(nil)
	f.setModificationTime("data.txt", time.Hour)
	return f
}

func TestEncryptedFileIsNeverSent(t *testing.T) {
	f := newFilterFixture(t, "git-crypt", rot13Filter)
	f.runReview("precommit").assertExitCode(exitClean).assertNotSent("plaintext").assertOutputContains("data.txt")
	f.writeFiles(fileMap{"data.txt": "plaintext " + generateKey() + "\n"})
	f.runReview("precommit").assertExitCode(exitClean).assertNotSent("plaintext")
	f.runReview("secaudit").assertExitCode(exitClean).assertSent("package a").assertNotSent("plaintext")
	f.runReview("codereview", "--files", "data.txt").assertNotPassed().assertNotSent("plaintext").assertOutputContains("encrypts")

	f.model.SetScript(providertest.Replies(
		providertest.Call("read_file", `{"path":"data.txt"}`), providertest.Call("search", `{"pattern":"plain"}`), providertest.Reply{Text: cleanReview}))
	f.runReview("codereview", "--files", "a.go", "--explore", "true").assertSent("not a readable file", "0 matching lines").assertNotSent("plaintext")

	f.Set("PATH", "")
	f.runReview("codereview", "--files", "data.txt").assertNotPassed().assertNotSent("plaintext").assertOutputContains("git is not installed")
}

func TestFilteredFileIsSentOnlyIfItsSizeChanged(t *testing.T) {
	f := newFilterFixture(t, "normalize", rot13Filter)
	f.runReview("precommit").assertNotPassed().assertNotSent("plaintext").assertOutputContains("cannot be confirmed")
	f.writeFiles(fileMap{"data.txt": "longer plaintext\n"})
	f.runReview("precommit").assertExitCode(exitClean).assertSent("+longer plaintext")
}

func TestFilteredFileThatMatchesTheIndexIsUnchanged(t *testing.T) {
	f := newFilterFixture(t, "normalize", rot13Filter)
	// Git hashes a file again if it is not older than the index, as after an edit and "git add" within one second.
	f.setModificationTime("data.txt", -time.Hour)
	f.runGit("add", "data.txt")
	f.runReview("precommit").assertExitCode(exitClean).assertNotSent("plaintext")
}

func TestTextThatAFilterStoresAsBinaryIsNotSent(t *testing.T) {
	f := newFilterFixture(t, "custom", `printf '\000\000\000\000'; tr a-z '\001-\032'`)
	f.writeFiles(fileMap{"data.txt": "longer plaintext\n"})
	f.runReview("precommit").assertNotPassed().assertNotSent("plaintext").assertOutputContains("may encrypt")
}

func TestLFSFileIsComparedWithItsPointer(t *testing.T) {
	pointer := fmt.Sprintf(`version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize 10\n`, sha256.Sum256([]byte("plaintext\n")))
	f := newFilterFixture(t, "lfs", "cat >/dev/null; printf '"+pointer+"'")
	f.runReview("precommit").assertExitCode(exitClean).assertNotSent("plaintext")
	f.writeFiles(fileMap{"data.txt": "same size\n"})
	f.runReview("precommit").assertExitCode(exitClean).assertSent("+same size")
}

//go:build peers

package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
	"github.com/ex-mcp/ex-mcp-server/test/peers"
)

const (
	module   = "github.com/ex-mcp/ex-mcp-server"
	checkout = "../.."
)

func captureOutput(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

func runCommand(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	return captureOutput(t, cmd)
}

// newEnvironment returns an environment with a one-file project and a GLM simulator.
func newEnvironment(t *testing.T) (*harness.Env, *providertest.Simulator) {
	env := harness.New(t)
	env.WriteFile("note.txt", "A line to be read.\n")
	return env, env.Simulate(providertest.GLM, providertest.WithScript(providertest.Say("Hello.")))
}

func assertChatSucceeds(t *testing.T, env *harness.Env, vendor *providertest.Simulator, launch peers.Launch) *peers.Client {
	t.Helper()
	client := peers.Connect(t, env, launch)
	result := client.Call(t, "chat", harness.Object{"prompt": "Read this.", "files": []string{"note.txt"}})
	if result.Content != "Hello." || !strings.Contains(fmt.Sprint(vendor.Requests()[0].Messages), "A line to be read") {
		t.Errorf("unexpected result %s", result.Text)
	}
	return client
}

// serveFromGit commits the working tree to a new repository, and redirects the go
// command to it as docs/library.md describes. Other modules come from the user's cache.
func serveFromGit(t *testing.T) {
	repository := t.TempDir()
	runCommand(t, checkout, "go", "mod", "download")
	cache := filepath.Join(runCommand(t, checkout, "go", "env", "GOMODCACHE"), "cache", "download")
	for name := range strings.SplitSeq(runCommand(t, checkout, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00") {
		if data, err := os.ReadFile(filepath.Join(checkout, name)); err == nil { // not a deleted file
			assert.NoError(t, os.MkdirAll(filepath.Join(repository, filepath.Dir(name)), 0o700))
			assert.NoError(t, os.WriteFile(filepath.Join(repository, name), data, 0o600))
		}
	}
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": filepath.Join(t.TempDir(), "gitconfig"), "GIT_ALLOW_PROTOCOL": "file",
		"GOPRIVATE": module, "GOPROXY": "file://" + cache, "GOSUMDB": "off", "GOMODCACHE": t.TempDir(),
		"GOFLAGS": "-modcacherw -trimpath", // -trimpath shares the build cache with the release build
	} {
		t.Setenv(name, value)
	}
	runCommand(t, repository, "git", "config", "--global", "url.file://"+repository+".insteadOf", "https://"+module)
	runCommand(t, repository, "git", "init", "--initial-branch=main")
	runCommand(t, repository, "git", "add", ".")
	runCommand(t, repository, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Snapshot")
}

func TestFromGitURL(t *testing.T) {
	serveFromGit(t)

	t.Run("go install", func(t *testing.T) {
		bin := t.TempDir()
		t.Setenv("GOBIN", bin)
		runCommand(t, bin, "go", "install", module+"/cmd/ex-mcp-server@main")
		env, vendor := newEnvironment(t)
		client := assertChatSucceeds(t, env, vendor, peers.Launch{Command: filepath.Join(bin, "ex-mcp-server")})
		if version := client.Call(t, "version", harness.Object{}).Content; !strings.Contains(version, "0.0.0-20") {
			t.Errorf("expected the commit's pseudo-version in %q", version)
		}
	})

	t.Run("go get", func(t *testing.T) {
		dir := t.TempDir()
		program, err := os.ReadFile(filepath.Join(checkout, "examples", "embed", "main.go"))
		assert.NoError(t, err)
		assert.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), program, 0o600))
		runCommand(t, dir, "go", "mod", "init", "example.com/mine")
		runCommand(t, dir, "go", "get", module+"@main")
		runCommand(t, dir, "go", "get", ".")
		t.Setenv("CGO_ENABLED", "0")
		runCommand(t, dir, "go", "build", "-o", "mine")
		env, vendor := newEnvironment(t)
		assertChatSucceeds(t, env, vendor, peers.Launch{Command: filepath.Join(dir, "mine"), Args: []string{env.Project}})
	})
}

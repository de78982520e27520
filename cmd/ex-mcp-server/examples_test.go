package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

// runGit runs git commands that are separated by "&&", and returns the output of the last one that ran.
func runGit(env *harness.Env, commands string) (string, error) {
	var output []byte
	var err error
	for command := range strings.SplitSeq(commands, "&&") {
		cmd := exec.Command("git", strings.Fields("-c user.name=test -c user.email=test@example.com "+command)...)
		cmd.Dir, cmd.Env = env.Project, env.Command().Env
		if output, err = cmd.CombinedOutput(); err != nil {
			break
		}
	}
	return string(output), err
}

func TestPreCommitHook(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the hook needs a shell")
	}
	for name, testCase := range map[string]struct {
		file, content, command string
		shouldPass             bool
	}{
		"a staged bug":         {sourceFile, source, "add . && commit -m x", false},
		"a bug with -a":        {sourceFile, source, "commit -a -m x", false},
		"a bug by its path":    {sourceFile, source, "commit -m x .", false},
		"only an image":        {"logo.png", "\x89PNG\r\n\x1a\n\x00\x00", "add . && commit -m x", true},
		"only a new message":   {sourceFile, source, "commit --amend -m y", true},
		"a commit of no files": {sourceFile, source, "commit --allow-empty -m y", true},
	} {
		t.Run(name, func(t *testing.T) {
			env := harness.New(t)
			env.Set("PATH", filepath.Dir(harness.Binary(t))+":"+env.Vars["PATH"])
			env.Simulate(providertest.GLM, withFindings("high", buggyLine))
			env.WriteFile(sourceFile, "package ratio\n")
			if output, err := runGit(env, "init && add . && commit -m first"); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			hook, _ := os.ReadFile("../../examples/ci/pre-commit")
			if err := os.Chmod(env.WriteFile(".git/hooks/pre-commit", string(hook)), 0o700); err != nil {
				t.Fatal(err)
			}
			env.WriteFile(testCase.file, testCase.content)
			output, err := runGit(env, testCase.command)
			if (err == nil) != testCase.shouldPass || !testCase.shouldPass && !strings.Contains(output, "HIGH") {
				t.Errorf("git returned %v:\n%s", err, output)
			}
		})
	}
}

func TestExampleClientConfigsParse(t *testing.T) {
	paths, _ := filepath.Glob("../../examples/clients/*.json")
	if len(paths) == 0 {
		t.Fatal("there are no configs")
	}
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		entry := decodeJSON[struct {
			MCPServers map[string]struct{ Command, URL string }
		}](t, string(text)).MCPServers["ex"]
		if entry.Command+entry.URL == "" {
			t.Errorf("%s starts no server", path)
		}
	}
}

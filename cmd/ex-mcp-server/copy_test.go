package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestMainFileWorksInAnotherModule(t *testing.T) {
	t.Parallel()
	const modulePath, maxLineCount = "github.com/ex-mcp/ex-mcp-server", 150
	repositoryRoot, _ := filepath.Abs("../..")
	readFile := func(name string) string {
		content, err := os.ReadFile(filepath.Join(repositoryRoot, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	mainFile := readFile("cmd/ex-mcp-server/main.go")
	if lineCount := strings.Count(mainFile, "\n"); lineCount > maxLineCount {
		t.Errorf("main.go has %d lines, expected at most %d", lineCount, maxLineCount)
	}

	// The module has this repository's requirements, so the build needs no network.
	env := harness.New(t)
	env.WriteFile("main.go", mainFile)
	env.WriteFile("go.sum", readFile("go.sum"))
	env.WriteFile("go.mod", strings.Replace(readFile("go.mod"), modulePath, "example.com/variant", 1)+
		"\nrequire "+modulePath+" v0.0.0\nreplace "+modulePath+" => "+strconv.Quote(filepath.ToSlash(repositoryRoot))+"\n")
	binaryPath := filepath.Join(env.Home, "variant.exe")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binaryPath, ".")
	build.Dir, build.Env = env.Project, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	env.Simulate(providertest.Kimi, providertest.WithScript(providertest.Say("From the variant.")))
	cmd := env.Command("run", "chat", "hi")
	cmd.Path = binaryPath
	if output, err := cmd.Output(); err != nil || !strings.Contains(string(output), "From the variant.") {
		t.Errorf("output %s, error %v", output, err)
	}
}

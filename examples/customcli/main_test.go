package main

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/examples/internal/exampletest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func TestMain(m *testing.M) { exampletest.Main(m, main) }

func TestAddedProviderGetsSettingsDoctorAndInstall(t *testing.T) {
	simulator := providertest.NewSimulator(t, providertest.Local, providertest.WithKey(rand.Text()),
		providertest.WithScript(providertest.Say("Hello from Acme.")), providertest.WithModels(provider.Model{ID: "acme-mini"}))
	directory := t.TempDir()
	programPath := copyTestBinary(t, directory) // install rejects an executable in Go's build directory
	settingsPath := filepath.Join(directory, "settings.env")
	newCommand := func(commandLine string, environment ...string) *exec.Cmd {
		environment = append(environment, "ENV_FILE="+settingsPath, "EX_STATE_DIR="+filepath.Join(directory, "state"))
		cmd := exampletest.NewCommand(t, environment, strings.Fields(commandLine)...)
		cmd.Path = programPath
		return cmd
	}

	exampletest.AssertOutput(t, newCommand("install codex", "ACME_API_URL="+simulator.URL, "ACME_API_KEY="+simulator.Key, "ACME_FAST_MODEL=acme-mini"), "codex mcp add")
	exampletest.AssertOutput(t, newCommand("doctor --probe"), "ACME_API_KEY is (set), from "+settingsPath, "auto may use acme", "acme: acme-mini responded")
	exampletest.AssertOutput(t, newCommand("run chat Hello"), "Hello from Acme.", `"model_used": "acme-mini"`)

	if err := os.WriteFile(settingsPath, []byte("ACME_ALLOWED_MODEL=acme-1"), 0o600); err != nil {
		t.Fatal(err)
	}
	if output, _ := newCommand("run chat Hello").CombinedOutput(); !strings.Contains(string(output), "did you mean ACME_ALLOWED_MODELS?") {
		t.Errorf("a misspelled setting produced: %s", output)
	}
}

func copyTestBinary(t *testing.T, directory string) string {
	path := filepath.Join(directory, "customcli.exe")
	content, err := os.ReadFile(exampletest.NewCommand(t, nil).Path)
	if err == nil {
		err = os.WriteFile(path, content, 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

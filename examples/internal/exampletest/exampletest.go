// Package exampletest runs an example as a process, by starting its test binary again.
package exampletest

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

const runExampleVariable = "EX_TEST_RUN_EXAMPLE"

// Main runs the tests or, in a process from [NewCommand], the example.
func Main(m *testing.M, example func()) {
	if os.Getenv(runExampleVariable) != "" {
		example()
		return
	}
	m.Run()
}

// StartSimulator starts a vendor's simulator, and returns the variables that point to it.
func StartSimulator(t *testing.T, vendor providertest.Vendor, script providertest.Script) (*providertest.Simulator, []string) {
	simulator := providertest.NewSimulator(t, vendor, providertest.WithScript(script))
	prefix := strings.ToUpper(string(vendor))
	return simulator, []string{prefix + "_API_URL=" + simulator.URL, prefix + "_API_KEY=" + simulator.Key}
}

// NewCommand returns a command for the example, with an empty home directory and none of the user's variables.
func NewCommand(t *testing.T, env []string, args ...string) *exec.Cmd {
	executablePath, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), executablePath, args...)
	cmd.Env = append([]string{runExampleVariable + "=1", "HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}, env...)
	return cmd
}

// AssertOutput runs the example, which must succeed and print each of expectedTexts.
func AssertOutput(t *testing.T, cmd *exec.Cmd, expectedTexts ...string) {
	t.Helper()
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	for _, expected := range expectedTexts {
		if err != nil || !strings.Contains(string(output), expected) {
			t.Errorf("output %q, error %v; expected %q", output, err, expected)
		}
	}
}

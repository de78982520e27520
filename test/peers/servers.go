//go:build peers

package peers

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Path returns the absolute path in the EX_TEST_ environment variable.
func Path(t *testing.T, variable string) string {
	t.Helper()
	path, err := filepath.Abs(os.Getenv(variable))
	if os.Getenv(variable) == "" || err != nil {
		t.Fatalf("set %s to run this test", variable)
	}
	return path
}

// LlamaCpp serves the test model as "tiny" until the test ends, and returns the
// base URL. That model has one token for each byte, and generates random text.
func LlamaCpp(t *testing.T, window int) string {
	port := findFreePort(t)
	// With one slot (-np) each request has the whole window. Multiple slots share it, so concurrent requests fail depending on timing.
	server := exec.CommandContext(t.Context(), Path(t, "EX_TEST_LLAMA_SERVER"), "-m", Path(t, "EX_TEST_MODEL"),
		"--host", "127.0.0.1", "--port", port, "-c", fmt.Sprint(window), "--alias", "tiny", "--offline", "-t", "1", "-np", "1")
	server.Env = []string{"HOME=" + t.TempDir()}
	return startServer(t, server, port)
}

// Ollama is like [LlamaCpp]. It serves the model under each name, and appends the corresponding value to its Modelfile.
func Ollama(t *testing.T, window int, modelfiles map[string]string) string {
	port, home := findFreePort(t), t.TempDir()
	ollama := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), Path(t, "EX_TEST_OLLAMA"), args...)
		cmd.Env = []string{"HOME=" + home, "OLLAMA_NO_CLOUD=1", "OLLAMA_HOST=127.0.0.1:" + port, fmt.Sprint("OLLAMA_CONTEXT_LENGTH=", window)}
		return cmd
	}
	url := startServer(t, ollama("serve"), port)
	for name, lines := range modelfiles {
		file := filepath.Join(home, name)
		if err := os.WriteFile(file, []byte("FROM "+Path(t, "EX_TEST_MODEL")+"\nPARAMETER num_thread 1\n"+lines), 0o600); err != nil {
			t.Fatal(err)
		}
		if output, err := ollama("create", name, "-f", file).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	return url
}

func findFreePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func startServer(t *testing.T, server *exec.Cmd, port string) string {
	server.Cancel = func() error { return server.Process.Signal(os.Interrupt) } // so that Ollama stops its runner processes
	server.WaitDelay = 10 * time.Second
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	url := "http://127.0.0.1:" + port + "/v1"
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if resp, err := http.Get(url + "/models"); err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK {
			return url
		}
	}
	t.Fatalf("%s did not start", server.Path)
	return ""
}

// Package harness runs the built binary in tests, with a temporary home
// directory and every provider's URL on a loopback simulator.
//
// A test package that uses it needs
//
//	func TestMain(m *testing.M) { harness.Main(m) }
package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

// Version is the version that the binary is built with.
const Version = "0.0.0-test"

// processTimeout limits the lifetime of each process, so that a hang fails only its own test.
const processTimeout = 10 * time.Minute

var buildDir string

// Main runs the tests, and then removes the binary.
func Main(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "ex-mcp-server-test"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

var buildBinary = sync.OnceValues(func() (string, error) {
	if prebuilt := os.Getenv("EX_TEST_BINARY"); prebuilt != "" {
		return filepath.Abs(prebuilt)
	}
	if buildDir == "" {
		return "", errors.New("TestMain must call harness.Main")
	}
	path := filepath.Join(buildDir, "ex-mcp-server")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w -X main.version="+Version,
		"-o", path, "github.com/ex-mcp/ex-mcp-server/cmd/ex-mcp-server").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building the binary: %w\n%s", err, output)
	}
	return path, nil
})

var registerSourceFiles = sync.OnceFunc(func() {
	// The test cache tracks only the files that the test process itself accesses.
	_, sourceFile, _, _ := runtime.Caller(0)
	for _, dir := range []string{"cmd", "internal", "pkg"} {
		_ = filepath.WalkDir(filepath.Join(sourceFile, "..", "..", "..", dir), func(path string, _ fs.DirEntry, _ error) error {
			_, err := os.Stat(path)
			return err
		})
	}
})

// Binary returns the path of the binary, which is built once for all the tests
// of a package. EX_TEST_BINARY specifies a prebuilt binary instead.
func Binary(t testing.TB) string {
	t.Helper()
	registerSourceFiles()
	path, err := buildBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// An Env is an isolated user environment. Its processes share its directories.
type Env struct {
	// Home, State and Project exist and are empty. Project is the working directory.
	Home, State, Project string
	// Vars is the complete process environment.
	Vars map[string]string

	t testing.TB
}

// New returns an environment with no provider.
func New(t testing.TB) *Env {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	e := &Env{Home: filepath.Join(root, "home"), State: filepath.Join(root, "state"), Project: filepath.Join(root, "project"), t: t}
	if err = errors.Join(err, os.Mkdir(e.Home, 0o700), os.Mkdir(e.State, 0o700), os.Mkdir(e.Project, 0o700)); err != nil {
		t.Fatal(err)
	}
	e.Vars = map[string]string{
		"HOME": e.Home, "USERPROFILE": e.Home, "APPDATA": e.Home, "LOCALAPPDATA": e.Home, "EX_STATE_DIR": e.State,
		"PATH": os.Getenv("PATH"), "SYSTEMROOT": os.Getenv("SYSTEMROOT"),
	}
	return e
}

// Simulate starts a vendor's simulator and sets its URL and key.
func (e *Env) Simulate(vendor providertest.Vendor, opts ...providertest.Option) *providertest.Simulator {
	simulator := providertest.NewSimulator(e.t, vendor, opts...)
	prefix := strings.ToUpper(string(vendor))
	if vendor == providertest.Azure {
		prefix = "AZURE_OPENAI"
	}
	e.Set(prefix+"_API_URL", simulator.URL).Set(prefix+"_API_KEY", simulator.Key)
	return simulator
}

// Set sets a variable for subsequently started processes.
func (e *Env) Set(name, value string) *Env {
	e.Vars[name] = value
	return e
}

// WriteFile writes a file, under Project unless name is absolute, and returns its path.
func (e *Env) WriteFile(name, content string) string {
	e.t.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(e.Project, name)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
		e.t.Fatal(err)
	}
	return name
}

// Log returns the content of a file in the log directory, such as "mcp_server.log", or "" if there is none.
func (e *Env) Log(name string) string {
	text, _ := os.ReadFile(filepath.Join(e.State, "logs", name))
	return string(text)
}

// Command returns the binary, ready to start. It is killed when the test ends.
func (e *Env) Command(args ...string) *exec.Cmd {
	e.t.Helper()
	binary := Binary(e.t)
	ctx, cancel := context.WithTimeout(context.Background(), processTimeout)
	e.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir = e.Project
	for name, value := range e.Vars {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// Output is the output and exit code of a finished command.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Run runs the binary until it exits.
func (e *Env) Run(args ...string) Output { e.t.Helper(); return e.Pipe("", args...) }

// Pipe runs the binary until it exits, with input on its stdin.
func (e *Env) Pipe(input string, args ...string) Output {
	e.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := e.Command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		e.t.Fatal(err)
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	apiKey = "bench-api-key"
	token  = "bench-bearer-token"
)

// A fixture is the state that all measurements share: the binaries, the running mock and the inputs.
type fixture struct {
	tempDir       string
	program, bare string
	mock          *exec.Cmd
	mockURL       string
	inputs        map[string]input
}

func (f *fixture) setUp() {
	log.Println("building")
	if f.program = *binary; f.program == "" {
		f.program = f.buildBinary("cmd/ex-mcp-server")
	}
	f.program, f.bare, f.inputs = must(filepath.Abs(f.program)), f.buildBinary("bench/bare"), map[string]input{}
	mock := exec.Command(f.buildBinary("bench/mock"))
	must(mock.StdinPipe())
	stdout := must(mock.StdoutPipe())
	checkError(mock.Start())
	f.mock, f.mockURL = mock, strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n')))
}

// buildBinary builds pkg with the release flags, and copies it in small writes as tar does. Linux
// may cache the linker's output in large folios, which inflates the measured RSS.
func (f *fixture) buildBinary(pkg string) string {
	path := filepath.Join(f.tempDir, filepath.Base(pkg))
	runCommand("go", "build", "-trimpath", "-ldflags=-s -w", "-o", path+".linked", "./"+pkg)
	installed := must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o700))
	for piece := range slices.Chunk(must(os.ReadFile(path+".linked")), 32<<10) {
		must(installed.Write(piece))
	}
	checkError(installed.Close())
	return path
}

func (f *fixture) close() {
	if f.mock != nil {
		killProcess(f.mock)
	}
	log.Println("removing", f.tempDir)
	checkError(os.RemoveAll(f.tempDir))
}

func killProcess(cmd *exec.Cmd) {
	_ = cmd.Process.Kill() // it may have exited already
	_ = cmd.Wait()
}

// readMockCounters returns and resets the mock's request and byte counters.
func (f *fixture) readMockCounters() (requests, bytes int) {
	resp, err := http.Get(f.mockURL + "/counters")
	checkError(err)
	defer resp.Body.Close()
	must(fmt.Fscan(resp.Body, &requests, &bytes))
	return requests, bytes
}

// An environment is a temporary home directory, its variables, and the servers started in it.
type environment struct {
	program, home string
	variables     []string
	running       []*exec.Cmd
}

// newEmptyEnvironment returns an environment without provider keys.
func (f *fixture) newEmptyEnvironment(program string, vars ...string) *environment {
	home := must(os.MkdirTemp(f.tempDir, "home"))
	return &environment{program: program, home: home, variables: append([]string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH")}, vars...)}
}

// newEnvironment returns an environment whose GLM and Kimi URLs point at the mock. speed is "instant" or "slow".
func (f *fixture) newEnvironment(speed string, vars ...string) *environment {
	url := f.mockURL + "/" + speed
	env := f.newEmptyEnvironment(f.program, "GLM_API_KEY="+apiKey, "KIMI_API_KEY="+apiKey, "GLM_API_URL="+url, "KIMI_API_URL="+url, "OPENROUTER_API_URL="+url)
	env.variables = append(append(env.variables, "EX_STATE_DIR="+filepath.Join(env.home, "state")), vars...)
	return env
}

func (env *environment) newCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(env.program, args...)
	cmd.Dir, cmd.Env = env.home, env.variables
	return cmd
}

func (env *environment) startServer(cmd *exec.Cmd) {
	checkError(cmd.Start())
	env.running = append(env.running, cmd)
}

// readMemoryMiB returns VmRSS or VmHWM of the first server, in MiB.
func (env *environment) readMemoryMiB(field string) float64 {
	return readProcMiB(fmt.Sprintf("/proc/%d/status", env.running[0].Process.Pid), field)
}

func (env *environment) stopServers() {
	for _, cmd := range env.running {
		killProcess(cmd)
	}
	env.running = nil
}

func (env *environment) close() {
	env.stopServers()
	checkError(os.RemoveAll(env.home))
}

// startNetworkServer starts a network server, and returns its URL.
func (env *environment) startNetworkServer(flags ...string) string {
	cmd := env.newCommand(append([]string{"serve"}, flags...)...)
	cmd.Env = append(cmd.Environ(), "MCP_AUTH_TOKEN="+token, "EXAI_WS_TOKEN="+token, "EXAI_WS_PORT=0")
	stderr := bufio.NewReader(must(cmd.StderrPipe()))
	env.startServer(cmd)
	line, _ := stderr.ReadString('\n')
	_, url, found := strings.Cut(line, "listening on ")
	if !found {
		panic("the server did not start listening: " + cmp.Or(line, "the process exited"))
	}
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	return url[:strings.IndexAny(url, "\" \n")]
}

package harness

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// A Process is a running instance of the binary. It is killed when the test ends.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	stderr syncBuffer
	exited chan struct{}
}

// Start starts the binary, for instance with "serve", "--http", "127.0.0.1:0".
func (e *Env) Start(args ...string) *Process {
	e.t.Helper()
	return startProcess(e.t, e.Command(args...))
}

func startProcess(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stderr = &p.stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // Wait reports the exit code
		close(p.exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stderr returns what the process has written to stderr so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// URL waits until the process listens, and returns its "http" URL, which ends
// in /mcp, or its "ws" URL.
func (p *Process) URL(scheme string) string {
	p.t.Helper()
	listening := regexp.MustCompile(`listening on (` + scheme + `://[^\s"]+)`)
	for {
		if match := listening.FindStringSubmatch(p.Stderr()); match != nil {
			return match[1]
		}
		select {
		case <-p.exited:
			p.t.Fatalf("the process exited before it started listening:\n%s", p.Stderr())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Signal sends a signal, such as SIGTERM.
func (p *Process) Signal(signal os.Signal) {
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Error(err)
	}
}

// Wait waits for the process to exit, and returns its exit code.
func (p *Process) Wait() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Kill sends SIGKILL and waits for the process to exit.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have exited already
	p.Wait()
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

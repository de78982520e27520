//go:build unix

package subprocess_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/subprocess"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

const (
	claudeFragment = `echo '{"type":"stream_event","event":{"delta":{"text":"Hello"}}}';`
	claudeResponse = claudeFragment + `echo '{"type":"result","result":"Hello","usage":{"input_tokens":6,"cache_read_input_tokens":4,"output_tokens":2}}';`
	codexResponse  = `echo '{"type":"item.completed","item":{"type":"agent_message","text":"Hello"}}';
		echo '{"type":"turn.completed","usage":{"input_tokens":10,"cached_input_tokens":4,"output_tokens":2}}';`
)

type constructor func(subprocess.Config) provider.Provider

// writeStub returns the configuration of a shell script, and a function that reads a file that it wrote to $HOME.
func writeStub(t *testing.T, script string) (config subprocess.Config, readFile func(name string) string) {
	home := t.TempDir()
	config = subprocess.Config{Path: filepath.Join(home, "stub"), Environment: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}}
	assert.NoError(t, os.WriteFile(config.Path, []byte("#!/bin/sh\n"+script), 0o700))
	return config, func(name string) string {
		content, err := os.ReadFile(filepath.Join(home, name))
		assert.NoError(t, err)
		return strings.TrimSpace(string(content))
	}
}

func newRequest() *provider.Request {
	return &provider.Request{Messages: []provider.Message{provider.System("Be brief."), provider.User("Say $(hello)")}}
}

func TestProgramIsIsolated(t *testing.T) {
	for script, newProvider := range map[string]constructor{claudeResponse: subprocess.NewClaude, codexResponse: subprocess.NewCodex} {
		t.Setenv("KIMI_API_KEY", "private-value")
		config, readFile := writeStub(t, `cat >~/stdin; env >~/env; pwd >~/pwd; ls -A >~/listing; echo "$@" >~/arguments; echo diagnostic;`+script)
		config.Model = "large-1"
		config.Environment = append(config.Environment, "ANTHROPIC_API_KEY=private-value", "OPENAI_API_KEY=private-value", "OTHER=private-value")
		request := newRequest()
		request.Temperature = new(0.5)
		response, err := provider.Complete(t.Context(), newProvider(config), request)
		assert.NoError(t, err)
		if expected := (provider.Usage{InputTokens: 10, CachedTokens: 4, OutputTokens: 2, Unpriced: true}); response.Text != "Hello" || response.Usage != expected {
			t.Errorf("response text %q, usage %+v", response.Text, response.Usage)
		}
		assert.Contains(t, strings.Join(response.Notes, "\n"), "not sent: temperature")
		assert.Contains(t, readFile("stdin"), "Be brief.", "Say $(hello)")
		assert.Contains(t, readFile("arguments"), "--model large-1")
		assert.NotContains(t, readFile("env"), "private-value")
		if _, err := os.Stat(filepath.Dir(readFile("pwd"))); !os.IsNotExist(err) || readFile("listing") != "" {
			t.Errorf("expected an empty directory that is removed, actual listing %q, error %v", readFile("listing"), err)
		}
	}
}

func TestFailuresAreClassified(t *testing.T) {
	for _, testCase := range []struct {
		newProvider     constructor
		script, message string
		kind            error
	}{
		{subprocess.NewClaude, `echo '{"type":"result","subtype":"success","is_error":true,"result":"Not logged in"}'`, "log in", provider.ErrAuth},
		{subprocess.NewClaude, `echo '{"type":"system","subtype":"init","tools":["Bash"]}'; sleep 600`, `"Bash" is enabled`, provider.ErrBadRequest},
		{subprocess.NewClaude, `echo '{"type":"result","result":""}'`, "empty", provider.ErrEmptyAnswer},
		{subprocess.NewClaude, claudeFragment + `echo 'unknown option' >&2; exit 3`, "exit status 3): unknown option", provider.ErrUnavailable},
		{subprocess.NewCodex, `echo '{"type":"turn.failed","error":{"message":"You hit your usage limit"}}'`, "usage limit", provider.ErrBilling},
		{subprocess.NewCodex, `echo '{"type":"item.started","item":{"type":"command_execution"}}'; sleep 600`, "command_execution", provider.ErrBadRequest},
		{subprocess.NewCodex, `echo '{"type":'`, "decoding the output", provider.ErrUnavailable},
		{subprocess.NewCodex, `cat /dev/zero`, "64 MiB", provider.ErrUnavailable},
	} {
		config, _ := writeStub(t, testCase.script)
		_, err := provider.Complete(t.Context(), testCase.newProvider(config), newRequest())
		assert.ErrorContains(t, err, testCase.message)
		if !errors.Is(err, testCase.kind) {
			t.Errorf("%s: expected %v, actual %v", testCase.script, testCase.kind, err)
		}
	}
}

func TestInvalidConfigIsRejected(t *testing.T) {
	missingPath := filepath.Join(t.TempDir(), "missing")
	for model, message := range map[string]string{"": "install the npm package @openai/codex", "--yolo": "Config.Model is invalid"} {
		_, err := provider.Complete(t.Context(), subprocess.NewCodex(subprocess.Config{Path: missingPath, Model: model}), newRequest())
		assert.ErrorContains(t, err, message)
	}
}

func TestProcessGroupIsKilled(t *testing.T) {
	for _, trigger := range []string{"completion", "cancellation", "break", "timeout"} {
		script := claudeFragment + "wait"
		if trigger == "completion" {
			script = claudeResponse
		}
		config, readFile := writeStub(t, "sleep 600 & echo $! >~/pid;"+script)
		if trigger == "timeout" {
			config.Timeout = 3 * time.Second
		}
		ctx, cancel := context.WithCancel(t.Context())
		var lastErr error
		for _, lastErr = range subprocess.NewClaude(config).Stream(ctx, newRequest()) {
			if trigger == "break" {
				break
			} else if trigger == "cancellation" {
				cancel()
			}
		}
		cancel()
		if expected := map[string]error{"cancellation": context.Canceled, "timeout": provider.ErrUnavailable}[trigger]; !errors.Is(lastErr, expected) {
			t.Errorf("%s: expected error %v, actual %v", trigger, expected, lastErr)
		}
		assert.WaitUntil(t, "the grandchild exits after "+trigger, func() bool { return hasExited(readFile("pid")) })
	}
}

// hasExited counts a zombie as exited, because a container may have no init process.
func hasExited(processID string) bool {
	if status, err := os.ReadFile("/proc/" + processID + "/stat"); err == nil {
		return strings.Contains(string(status), ") Z")
	}
	return exec.Command("sh", "-c", "kill -0 "+processID).Run() != nil
}

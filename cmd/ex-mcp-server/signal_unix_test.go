//go:build unix

package main

import (
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestShutdownSignalLetsPendingCallFinish(t *testing.T) {
	t.Parallel()
	for _, shutdownSignal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(shutdownSignal.String(), func(t *testing.T) {
			if signal.Ignored(shutdownSignal) {
				t.Skip("the server would inherit the ignored signal")
			}
			env := harness.New(t).Set("EX_CALL_WAIT_SECONDS", "0.05")
			release := make(chan struct{})
			env.Simulate(providertest.GLM, providertest.WithScript(providertest.Replies(providertest.Reply{Text: "Paid for.", Wait: release})))
			client := env.Serve()
			pending := client.Call("chat", harness.Object{"prompt": "hi"})
			client.Signal(shutdownSignal)
			time.Sleep(100 * time.Millisecond)
			client.Signal(syscall.SIGHUP) // a closing terminal can send it twice
			close(release)
			if exitCode := client.Wait(); exitCode != 0 {
				t.Errorf("exit code %d, expected 0\n%s", exitCode, client.Stderr())
			}
			assertExit(t, env.Run("run", "result", "--call-id", pending.CallID), 0, "Paid for.")
			assertExit(t, env.Run("usage"), 0, "glm-", "chat")
		})
	}
}

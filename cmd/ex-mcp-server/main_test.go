package main

import (
	"encoding/json"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// assertExit checks the exit code, and that stdout or stderr contains each of texts.
func assertExit(t *testing.T, output harness.Output, code int, texts ...string) harness.Output {
	t.Helper()
	if output.Code != code {
		t.Errorf("exit code %d, expected %d\n%s%s", output.Code, code, output.Stdout, output.Stderr)
	}
	assert.Contains(t, output.Stdout+output.Stderr, texts...)
	return output
}

func decodeJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// getSentText returns the text of all messages that simulator received.
func getSentText(simulator *providertest.Simulator) (text string) {
	for _, request := range simulator.Requests() {
		for _, message := range request.Messages {
			text += message.Text + "\n"
		}
	}
	return text
}

func TestHelpAndCompletion(t *testing.T) {
	env := harness.New(t).Set("LEAN_MODE", "a bad value, which help does not read")
	assertExit(t, env.Run("--version"), 0, harness.Version)
	for _, command := range []string{"serve", "run", "audit", "route", "threads", "usage", "doctor", "install"} {
		assertExit(t, env.Run(command, "--help"), 0, "Examples:", "ex-mcp-server "+command)
	}
	assertExit(t, env.Run("run", "codereview", "--help"), 0, "--files ITEM...", "--review-type")
	assertExit(t, env.Run("doctr"), 2, "doctor")
	assertExit(t, env.Run("completion", "zsh"), 0, "#compdef")
	assertExit(t, env.Run("__complete", "run", "code"), 0, "codereview")
	assertExit(t, env.Run("__complete", "run", "chat", "--fi"), 0, "--files")
	assertExit(t, env.Run("__complete", "run", "codereview", "--fail-on", ""), 0, "critical")
	assertExit(t, env.Run("__complete", "install", "cl"), 0, "claude-desktop")
}

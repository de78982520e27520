package main

import (
	"io"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/examples/internal/exampletest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func TestMain(m *testing.M) { exampletest.Main(m, main) }

func TestChunksArePrintedAsTheyArrive(t *testing.T) {
	_, env := exampletest.StartSimulator(t, providertest.Kimi, providertest.Replies(
		providertest.Reply{Reasoning: "Hm.", Text: "Pick two.", ChunkSize: 2},
		providertest.Reply{Text: "Pick", Fault: providertest.Stall}))
	exampletest.AssertOutput(t, exampletest.NewCommand(t, env, "CAP?"), "Pick two.\n")

	// The second response never ends.
	cmd := exampletest.NewCommand(t, env, "CAP?")
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("the example did not start")
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	if prefix, _ := io.ReadAll(io.LimitReader(stdout, 4)); string(prefix) != "Pick" {
		t.Errorf("the output starts with %q", prefix)
	}
}

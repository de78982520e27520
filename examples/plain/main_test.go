package main

import (
	"testing"

	"github.com/ex-mcp/ex-mcp-server/examples/internal/exampletest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func TestMain(m *testing.M) { exampletest.Main(m, main) }

func TestPlain(t *testing.T) {
	simulator, env := exampletest.StartSimulator(t, providertest.GLM, providertest.Say("Scattering."))
	exampletest.AssertOutput(t, exampletest.NewCommand(t, env, "Why", "blue?"), "Scattering.\nglm-", "tokens in")
	if actual := simulator.Requests()[0].Messages[0].Text; actual != "Why blue?" {
		t.Errorf("the simulator received %q", actual)
	}
}

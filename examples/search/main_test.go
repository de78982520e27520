package main

import (
	"slices"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/examples/internal/exampletest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func TestMain(m *testing.M) { exampletest.Main(m, main) }

func TestSearch(t *testing.T) {
	simulator, env := exampletest.StartSimulator(t, providertest.Kimi, providertest.SearchFirst("go releases", providertest.Say("Much.")))
	exampletest.AssertOutput(t, exampletest.NewCommand(t, env, "What is new?"), "Much.\nSearches: 1\n- https://example.com/result\n")
	if actual := simulator.Searches(); !slices.Equal(actual, []string{"go releases"}) {
		t.Errorf("searched for %q", actual)
	}
}

package main

import (
	"crypto/rand"
	"errors"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/examples/internal/exampletest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func TestMain(m *testing.M) { exampletest.Main(m, main) }

func startSimulator(t *testing.T, script providertest.Script) *providertest.Simulator {
	return providertest.NewSimulator(t, providertest.Local, providertest.WithScript(script),
		providertest.WithKey(rand.Text()), providertest.WithModels(provider.Model{ID: "acme-1"}))
}

func newSimulatedAcme(t *testing.T, script providertest.Script) provider.Provider {
	simulator := startSimulator(t, script)
	return newAcme(simulator.Key, openaicompat.WithBaseURL(simulator.URL))
}

func TestContract(t *testing.T) { providertest.Run(t, newSimulatedAcme) }

func TestExhaustedPlanIsBillingError(t *testing.T) {
	rateLimitErr := &provider.Error{Kind: provider.ErrRateLimit, Message: "Plan used up"}
	acme := newSimulatedAcme(t, providertest.Replies(providertest.Reply{Err: rateLimitErr}))
	_, err := provider.Complete(t.Context(), acme, &provider.Request{Messages: []provider.Message{provider.User("Hello")}})
	if !errors.Is(err, provider.ErrBilling) {
		t.Errorf("error %v, expected ErrBilling", err)
	}
}

func TestProgram(t *testing.T) {
	simulator := startSimulator(t, providertest.Say("Hello from Acme."))
	env := []string{"ACME_API_URL=" + simulator.URL, "ACME_API_KEY=" + simulator.Key}
	exampletest.AssertOutput(t, exampletest.NewCommand(t, env, "Hello"), "Hello from Acme.\n")
}

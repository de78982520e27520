package main

import (
	"testing"

	"github.com/ex-mcp/ex-mcp-server/examples/internal/exampletest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func TestMain(m *testing.M) { exampletest.Main(m, main) }

func TestCustomRuleTakesPrecedence(t *testing.T) {
	_, glmEnv := exampletest.StartSimulator(t, providertest.GLM, providertest.Say("From GLM."))
	_, kimiEnv := exampletest.StartSimulator(t, providertest.Kimi, providertest.Say("From Kimi."))
	env := append(glmEnv, kimiEnv...)
	exampletest.AssertOutput(t, exampletest.NewCommand(t, env, "Why is this SQL slow?"), "kimi, by the rule sql: From Kimi.")
	exampletest.AssertOutput(t, exampletest.NewCommand(t, env, "Why is this loop slow?"), "glm, by the rule default: From GLM.")
}

package e2e

import (
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestRouteExplainListsRangesAndSendsNoRequest(t *testing.T) {
	env := harness.New(t).Set("EX_CONTEXT_TOKENS", "1000")
	simulator := env.Simulate(providertest.GLM)
	env.WriteFile("src/job.py", strings.Repeat("run_step()\n", 2000))
	arguments := []string{"route", "--explain", "debug", `File "/srv/src/job.py", line 1500`, "--format"}
	assert.Contains(t, env.Run(append(arguments, "text")...).Stdout, "src/job.py:", "line in the prompt", "for the input", "ranked out")
	assert.Contains(t, env.Run(append(arguments, "json")...).Stdout, `"inputs"`, `"max_usd"`, `"files_in_part"`)
	if count := len(simulator.Requests()); count != 0 {
		t.Errorf("expected no request, actual %d", count)
	}
}

func TestAttachmentsFlagTakesPathsStdinAndJSON(t *testing.T) {
	env := harness.New(t)
	simulator := env.Simulate(providertest.GLM)
	env.WriteFile("notes.txt", "from a file\n")
	env.WriteFile(".env", "NAME=FORBIDDEN\n")
	env.Pipe("from a pipe\n", "run", "chat", "Look", "--attachments", "notes.txt", ".env", "-")
	env.Run("run", "chat", "Look", "--attachments", `[{"name":"a.txt","content":"from JSON"}]`)
	requestText := joinMessageText(simulator.Requests()...)
	assert.Contains(t, requestText, "from a file", "from a pipe", "from JSON")
	assert.NotContains(t, requestText, "FORBIDDEN")
	assert.Contains(t, env.Run("run", "chat", "Look", "--attachments", "missing.txt").Stderr, "--attachments takes paths", "missing.txt")
}

//go:build peers

package peers

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

const source = `package stats

func sum(xs []int) (total int) {
	for _, x := range xs {
		total += x
	}
	return total
}

func Mean(xs []int) int { return sum(xs) / len(xs) }
`

func initRepository(t *testing.T, env *harness.Env) {
	t.Helper()
	git := exec.Command("git", "init", "-q", env.Project)
	git.Env = []string{"HOME=" + env.Home}
	if output, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

// The model generates random text, so the assertions do not depend on its response.
func TestEveryToolOnLlamaCpp(t *testing.T) {
	env, client := connectToServer(t, LlamaCpp(t, 16384))
	env.WriteFile("stats.go", source)
	initRepository(t, env)

	sentFile := func(r harness.Result) bool {
		return r.Coverage != nil && r.Coverage.Complete && r.Coverage.FilesSent == 1 &&
			r.Metadata.Usage != nil && r.Metadata.Usage.InputTokens > len(source) && !r.Metadata.Usage.Estimated
	}
	hasVerdict := func(r harness.Result) bool { return r.Analysis != nil && r.Analysis.Verdict != "" }
	reviewed := func(r harness.Result) bool { return sentFile(r) && hasVerdict(r) }
	containsText := func(text string) func(harness.Result) bool {
		return func(r harness.Result) bool { return strings.Contains(r.Text, text) }
	}
	question := object{"prompt": "Can Mean fail?", "files": []string{"stats.go"}}
	mergeArguments := func(base, overrides object) object {
		maps.Copy(overrides, base)
		return overrides
	}
	lastStep := object{"step": "Review", "step_number": 1, "total_steps": 1, "next_step_required": false, "findings": "Start"}

	called := map[string]bool{"result": true} // by TestResultReturnsPendingResponse
	called["apilookup"] = true
	if result := callWithRetry(t, client, "apilookup", question); !result.IsError || !containsText("no web search")(result) {
		t.Errorf("apilookup without a search provider: unexpected result %s", result.Text)
	}
	for _, c := range []struct {
		tool       string
		arguments  object
		isExpected func(harness.Result) bool
	}{
		{"chat", question, sentFile},
		{"thinkdeep", question, reviewed},
		{"analyze", question, reviewed},
		{"codereview", question, reviewed},
		{"debug", question, reviewed},
		{"refactor", question, reviewed},
		{"testgen", question, reviewed},
		{"precommit", object{}, reviewed},
		{"secaudit", question, reviewed},
		{"docgen", question, reviewed},
		{"challenge", question, reviewed},
		{"thinkdeep", lastStep, hasVerdict},
		{"codereview", mergeArguments(lastStep, object{"relevant_files": []string{"stats.go"}}), reviewed},
		{"codereview", mergeArguments(lastStep, object{"relevant_files": []string{"stats.go"}, "use_assistant_model": false}),
			func(r harness.Result) bool { return r.Metadata.Usage == nil && containsText("use_assistant_model")(r) }},
		{"codereview", object{"files": []string{"stats.go", "missing.go"}},
			func(r harness.Result) bool {
				return r.VerdictAt("low") == mcptools.VerdictInconclusive && !r.Coverage.Complete && containsText("missing.go")(r)
			}},
		{"consensus", mergeArguments(question, object{"models": []object{{"model": "tiny", "stance": "for"}, {"model": "tiny", "stance": "against"}}}),
			func(r harness.Result) bool {
				return sentFile(r) && len(r.Responses) == 2 && r.Responses[0].Position == "unclear" && r.Responses[1].Position == "unclear"
			}},
		{"tracer", object{"target": "sum", "files": []string{"stats.go"}}, containsText(`Mean"`)},
		{"planner", object{"prompt": "Guard against an empty list"}, func(r harness.Result) bool { return r.ContinuationID != "" }},
		{"stream_demo", object{"prompt": "Ready?"}, containsText(`"first_chunk_ms"`)},
		{"listmodels", object{}, containsText("tiny")},
		{"version", object{}, containsText(harness.Version)},
		{"status", object{}, containsText("custom")},
	} {
		called[c.tool] = true
		result := callWithRetry(t, client, c.tool, c.arguments)
		if result.IsError || !c.isExpected(result) {
			t.Errorf("%s %v: unexpected result %s", c.tool, c.arguments, result.Text)
		}
	}
	if names := slices.Sorted(maps.Keys(called)); !slices.Equal(names, slices.Sorted(slices.Values(client.Tools))) {
		t.Errorf("called %q of %q", names, client.Tools)
	}
}

// A request with tools has no response schema, so the model's response is not JSON. The
// repair request has a schema, which constrains random text to an empty list of findings.
func TestUnparsableReviewIsInconclusive(t *testing.T) {
	env, client := connectToServer(t, LlamaCpp(t, 16384))
	env.WriteFile("stats.go", source)
	result := callWithRetry(t, client, "codereview", object{"files": []string{"stats.go"}, "explore": true})
	if result.IsError || result.Analysis.Verdict != mcptools.VerdictInconclusive {
		t.Errorf("unexpected result %s", result.Text)
	}
}

func TestResultReturnsPendingResponse(t *testing.T) {
	env := harness.New(t).Set("CUSTOM_API_URL", LlamaCpp(t, 16384)).Set("EX_CALL_WAIT_SECONDS", "0.01")
	client := Connect(t, env, Launch{Command: harness.Binary(t)})
	result := callWithRetry(t, client, "chat", object{"prompt": strings.Repeat("Take your time. ", 500)})
	if result.IsError || result.CallID == "" || result.Metadata.ModelUsed != "tiny" {
		t.Errorf("unexpected result %s", result.Text)
	}
}

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

// readFileThenRespond calls read_file if tools are offered, and then reports the division by zero.
func readFileThenRespond(req *provider.Request) providertest.Reply {
	if len(req.Tools) > 0 && req.Messages[len(req.Messages)-1].Role == provider.RoleUser {
		return providertest.Reply{Reasoning: "Read first.", ToolCalls: []provider.ToolCall{{Name: "read_file", Arguments: `{"path":"notes.txt"}`}}}
	}
	return providertest.Reply{Text: divisionReview, Reasoning: "Done."}
}

func TestEveryToolAgainstEveryVendor(t *testing.T) {
	for _, vendor := range []providertest.Vendor{providertest.Kimi, providertest.GLM, providertest.OpenRouter, providertest.Local} {
		t.Run(string(vendor), func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			simulator := env.Simulate(vendor, providertest.WithScript(readFileThenRespond))
			env.WriteFile("pay.go", paySource)
			env.WriteFile("notes.txt", "Amounts are in cents.\n")
			initRepository(t, env)
			client := env.Serve()
			expectedByTool := map[string]string{
				"chat": "Division by zero", "consensus": `"responses":[`, "stream_demo": `"first_chunk":`, "planner": "1. Charge", "tracer": `"definition":`,
				"listmodels": "## " + string(vendor), "version": "Parsers: Go", "status": `"threads":[`,
			}
			for _, tool := range client.Tools() {
				if tool == "result" || tool == "apilookup" { // see TestAPILookupSearchesOrNamesTheSetting
					continue
				}
				result := mustCall(t, client, tool, object{"prompt": "Charge", "files": "pay.go", "temperature": 0.2, "thinking_mode": "medium"})
				if expected := expectedByTool[tool]; expected != "" {
					assert.Contains(t, result.Text, expected)
				} else {
					assert.Contains(t, result.Text, `"complete":true`, `"files_read":["notes.txt"]`, `"verdict":"findings"`, `"citation":"matched"`)
				}
			}
			if rejectedCount := simulator.Stats().Rejected; rejectedCount > 0 {
				t.Errorf("the simulator rejected %d requests", rejectedCount)
			}
		})
	}
}

func TestSteppedCallsAreSupported(t *testing.T) {
	for mode, status := range map[string]string{"": "calling_expert_analysis", "disabled": "local_work_complete"} {
		env := harness.New(t).Set("EXPERT_ANALYSIS_MODE", mode)
		glm := env.Simulate(providertest.GLM, providertest.WithScript(providertest.Say(divisionReview)))
		client := env.Serve()
		for tool, arguments := range map[string]object{
			"thinkdeep":  {"step": "Plan", "step_number": 1, "total_steps": 1, "next_step_required": false, "findings": "Kickoff"},
			"codereview": {"step": "Review", "step_number": 1, "total_steps": 1, "next_step_required": false, "findings": "Start", "relevant_files": []string{env.WriteFile("pay.go", paySource)}},
		} {
			assert.Contains(t, mustCall(t, client, tool, arguments).Text, `"status":"`+status, `"continuation_id":"`, `"next_step_required":false`)
		}
		if sent := joinMessageText(glm.Requests()...); (mode == "") != (strings.Contains(sent, "Kickoff") && strings.Contains(sent, "amount / 0")) {
			t.Errorf("in mode %q the model received:\n%s", mode, sent)
		}
	}
}

func TestTwoMegabytesAreSentCompletelyTo128kModel(t *testing.T) {
	for _, concurrency := range []int{64, 1} {
		env := harness.New(t)
		glm := env.Simulate(providertest.GLM, providertest.WithWindow(128_000), providertest.WithConcurrency(concurrency),
			providertest.WithScript(providertest.Replies(providertest.Reply{Text: cleanReview, Delay: 30 * time.Millisecond})))
		env.Set("CUSTOM_MODELS_CONFIG_PATH", env.WriteFile("models.json", `{"models":[{"provider":"glm","model_name":"glm-5.3","context_window":128000}]}`))
		lines := writeDirectory(env, "big", 105)
		result := mustCall(t, env.Serve(), "codereview", object{"files": "big", "model": "glm-5.3"})
		assert.Contains(t, result.Text, `"complete":true,"files_sent":105,"parts":`, `"verdict":"clean"`)

		sendCounts := map[string]int{}
		for _, exchange := range glm.Exchanges() {
			if exchange.Request != nil && exchange.Rejection == nil {
				for line := range strings.SplitSeq(joinMessageText(exchange.Request), "\n") {
					_, code, _ := strings.Cut(line, "|")
					sendCounts[code]++
				}
			}
		}
		for _, line := range lines {
			if sendCounts[line] != 1 {
				t.Fatalf("%q was sent %d times", line, sendCounts[line])
			}
		}
	}
}

func TestConcurrentReviewsAreIsolated(t *testing.T) {
	const reviewCount = 20
	marker := regexp.MustCompile(`owner\d+;`)
	allArrived := make(chan struct{})
	env := harness.New(t)
	var arrived sync.WaitGroup
	arrived.Add(reviewCount)
	glm := env.Simulate(providertest.GLM, providertest.WithScript(func(req *provider.Request) providertest.Reply {
		arrived.Done()
		quote := marker.FindString(joinMessageText(req))
		return providertest.Reply{Wait: allArrived, Text: `{"completed":true,"findings":[{"severity":"low","title":"Mine","quote":"var marker = ` + quote + `"}]}`}
	}))
	client := env.Serve()
	var calls sync.WaitGroup
	for i := range reviewCount {
		ownMarker := fmt.Sprintf("owner%d;", i)
		arguments := object{"prompt": ownMarker, "files": env.WriteFile(fmt.Sprintf("p%d/a.js", i), "var marker = "+ownMarker+"\n")}
		calls.Go(func() {
			result := client.Call("codereview", arguments)
			assert.Contains(t, result.Text, fmt.Sprintf(`"file":"p%d/a.js","line":1,"quote":"var marker = %s"`, i, ownMarker), `"files_sent":1`)
		})
	}
	arrived.Wait()
	close(allArrived)
	calls.Wait()
	for _, req := range glm.Requests() {
		if found := marker.FindAllString(joinMessageText(req), -1); len(found) != 2 || found[0] != found[1] {
			t.Errorf("one request contains %v", found)
		}
	}
}

func TestSlowCallsDoNotBlockOtherRequests(t *testing.T) {
	const slowCallCount = 50
	env := harness.New(t)
	release, cancelled := make(chan struct{}), make(chan struct{})
	var arrived sync.WaitGroup
	arrived.Add(slowCallCount)
	env.Simulate(providertest.GLM, providertest.WithScript(func(*provider.Request) providertest.Reply {
		arrived.Done()
		return providertest.Reply{Text: "ok", Wait: release, OnCancel: func() { close(cancelled) }}
	}))
	client := env.Serve()
	var replies []<-chan harness.Message
	lastID := 0
	for range slowCallCount {
		id, reply := client.Send("tools/call", object{"name": "chat", "arguments": object{"prompt": "Hi"}})
		lastID, replies = id, append(replies, reply)
	}
	arrived.Wait()
	if pong := client.Request("ping", object{}); pong.Error != nil {
		t.Error(pong.Error)
	}
	mustCall(t, client, "version", object{})
	client.Notify("notifications/cancelled", object{"requestId": lastID})
	<-cancelled
	close(release)
	for _, reply := range replies[:slowCallCount-1] {
		if result, err := (<-reply).ToolResult(); err != nil || result.Content != "ok" {
			t.Errorf("%v: %s", err, result.Text)
		}
	}
}

func TestProgressIncreasesAndPrecedesResult(t *testing.T) {
	env := harness.New(t)
	env.Simulate(providertest.GLM)
	env.WriteFile("pay.go", paySource)
	client := env.Serve()
	for token := range 50 {
		client.Request("tools/call", object{"name": "chat", "arguments": object{"prompt": "Hi", "files": "pay.go"}, "_meta": object{"progressToken": token}})
	}
	client.Close()
	current, last := 0, 0.0
	for _, message := range client.Received()[1:] {
		var p struct{ ProgressToken, Progress float64 }
		if message.Method == "" && last > 0 {
			current, last = current+1, 0
		} else if json.Unmarshal(message.Params, &p) != nil || int(p.ProgressToken) != current || p.Progress <= last {
			t.Fatalf("unexpected message during call %d: %+v", current, message)
		} else {
			last = p.Progress
		}
	}
	assert.Contains(t, env.Log("mcp_activity.log"), "[PROGRESS] chat: collected 1 file")
}

func TestRelativePathsResolveAgainstRootsOf2026Client(t *testing.T) {
	env := harness.New(t)
	glm := env.Simulate(providertest.GLM)
	env.WriteFile(env.Home+"/my app/pay.go", paySource)
	client := env.ServeRaw()
	call := object{"name": "chat", "arguments": object{"prompt": "Hi", "files": "pay.go"}, "_meta": object{
		"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": object{"roots": object{}},
	}}
	assert.Contains(t, string(client.Request("tools/call", call).Result), "input_required", "roots/list")
	uri := "file:///" + strings.TrimPrefix(strings.ReplaceAll(env.Home, `\`, "/"), "/") + "/my%20app"
	call["inputResponses"] = object{"roots": object{"roots": []object{{"uri": uri}}}}
	assert.Contains(t, string(client.Request("tools/call", call).Result), `\"files_sent\":1`)
	if requests := glm.Requests(); len(requests) != 1 {
		t.Errorf("%d requests", len(requests))
	}
}

//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

const (
	seed        = 1
	workerCount = 32
)

var soakCalls = 300

// A callScenario describes one call. The client and the simulator both derive it from the call number.
type callScenario struct {
	tool string
	// faultyReply, if set, is the reply to every request, or only to the first if failsOnce is true.
	faultyReply providertest.Reply
	failsOnce   bool
	// cancelAfter, if set, is the delay after which the client cancels the call.
	cancelAfter time.Duration
	continues   bool
	explores    bool
}

func generateScenario(n int) callScenario {
	random := rand.New(rand.NewPCG(seed, uint64(n)))
	tools := []string{"chat", "chat", "chat", "codereview", "debug", "thinkdeep", "consensus", "stream_demo", "planner", "tracer"}
	scenario := callScenario{tool: tools[random.IntN(len(tools))], failsOnce: random.IntN(2) == 0, continues: random.IntN(3) == 0, explores: random.IntN(2) == 0}
	// A faulty reply contains a complete report, so that only the missing end of the stream reveals the fault.
	unfinishedReport := formatReport("unfinished")
	faults := []providertest.Reply{
		{Fault: providertest.Hang}, {Text: unfinishedReport, Fault: providertest.Stall}, {Text: unfinishedReport, Fault: providertest.Drop},
		{Text: unfinishedReport, Fault: providertest.NoFinish}, {Text: unfinishedReport, Fault: providertest.Garbage}, {Text: unfinishedReport, Fault: providertest.ErrorIn200},
		{Err: provider.ErrUnavailable}, {Err: provider.ErrRateLimit},
	}
	if pick := random.IntN(5 * len(faults)); pick < len(faults) {
		scenario.faultyReply = faults[pick]
		scenario.failsOnce = scenario.failsOnce || errors.Is(scenario.faultyReply.Err, provider.ErrRateLimit) // otherwise backoff would dominate the test's run time
	}
	if random.IntN(6) == 0 {
		scenario.cancelAfter = 1 + time.Duration(random.Int64N(int64(40*time.Millisecond)))
	}
	return scenario
}

func (scenario callScenario) hasFault() bool {
	return scenario.faultyReply.Fault != 0 || scenario.faultyReply.Err != nil
}
func (scenario callScenario) hasStall() bool {
	return scenario.faultyReply.Fault == providertest.Hang || scenario.faultyReply.Fault == providertest.Stall
}

// A faultInjector runs two simulators that inject faults, and generates calls to them.
type faultInjector struct {
	env            *harness.Env
	servers        []*httptest.Server
	simulators     []*providertest.Simulator
	seenCalls      sync.Map // call numbers that a simulator has received
	nextCallNumber int
	// stallFor, if set, ends each stall with a dropped connection, for clients that cannot cancel.
	stallFor time.Duration
}

func newFaultInjector(t *testing.T) *faultInjector {
	injector := &faultInjector{env: harness.New(t)}
	injector.env.WriteFile("a.go", "package a\n\nfunc F() { G() }\n")
	injector.env.WriteFile("b.go", "package a\n\nfunc G() {}\n")
	injector.env.WriteFile("go.mod", "module a\n")
	runGit(t, injector.env, "init", "-q")
	for vendor, prefix := range map[providertest.Vendor]string{providertest.GLM: "GLM", providertest.Kimi: "KIMI"} {
		simulator := providertest.NewHandler(vendor, providertest.WithScript(injector.generateReply), providertest.WithoutRecording())
		server := httptest.NewServer(simulator)
		t.Cleanup(server.Close)
		injector.env.Set(prefix+"_API_URL", server.URL+simulator.URL).Set(prefix+"_API_KEY", simulator.Key)
		injector.servers, injector.simulators = append(injector.servers, server), append(injector.simulators, simulator)
	}
	return injector
}

var marker = regexp.MustCompile(`question (\d+)\.`)

func formatResponse(n int) string { return fmt.Sprintf("answer %d.", n) }

func (injector *faultInjector) generateReply(req *provider.Request) providertest.Reply {
	for _, message := range slices.Backward(req.Messages) {
		found := marker.FindAllStringSubmatch(message.Text, -1)
		if found == nil {
			continue
		}
		n, _ := strconv.Atoi(found[len(found)-1][1])
		scenario := generateScenario(n)
		_, isRetry := injector.seenCalls.Swap(n, true)
		switch {
		case scenario.explores && len(req.Tools) > 0 && !req.NoToolCalls && getLastMessage(req).Role == provider.RoleUser:
			return providertest.Call("read_file", `{"path":"b.go"}`)
		case scenario.hasStall() && injector.stallFor > 0 && (!scenario.failsOnce || !isRetry):
			return providertest.Reply{Text: scenario.faultyReply.Text, Delay: injector.stallFor, Fault: providertest.Drop}
		case scenario.hasFault() && (!scenario.failsOnce || !isRetry):
			return scenario.faultyReply
		}
		return providertest.Reply{Text: formatReport(formatResponse(n)), ChunkSize: 16}
	}
	return providertest.Reply{Text: formatReport("the request contains no question")}
}

// A caller makes one call. It returns the error of ctx if ctx is done before the result arrives.
type caller func(ctx context.Context, tool string, arguments object) (harness.Result, error)

// runCalls makes callCount more calls, and checks each outcome.
func (injector *faultInjector) runCalls(t *testing.T, call caller, callCount int) {
	t.Helper()
	var (
		mu       sync.Mutex
		outcomes = map[string]int{}
		running  sync.WaitGroup
	)
	numbers := make(chan int, callCount)
	for range callCount {
		numbers <- injector.nextCallNumber
		injector.nextCallNumber++
	}
	close(numbers)
	for range workerCount {
		running.Go(func() {
			var threadID string
			for n := range numbers {
				if t.Failed() {
					return
				}
				outcome, result := runCall(t, call, n, threadID)
				if outcome == "succeeded" && generateScenario(n).tool == "chat" {
					threadID = result.ContinuationID
				}
				mu.Lock()
				outcomes[outcome]++
				mu.Unlock()
			}
		})
	}
	running.Wait()
	t.Log(outcomes)
	if outcomes["succeeded"] < callCount/2 || outcomes["failed"] == 0 || outcomes["cancelled"] == 0 {
		t.Fatalf("outcomes %v: expected mostly successes, with some failures and cancellations", outcomes)
	}
}

func buildCallArguments(n int, threadID string) object {
	scenario := generateScenario(n)
	arguments := object{"prompt": fmt.Sprintf("question %d.", n)}
	switch scenario.tool {
	case "tracer":
		arguments = object{"target": "G"}
	case "chat":
		if scenario.continues && threadID != "" {
			arguments["continuation_id"] = threadID
		}
		fallthrough
	case "codereview", "debug":
		arguments["files"] = []string{"a.go"}
	}
	return arguments
}

// runCall makes one call, and polls for its result if it is pending.
func runCall(t *testing.T, call caller, n int, threadID string) (outcome string, result harness.Result) {
	scenario, arguments := generateScenario(n), buildCallArguments(n, threadID)
	timeout := time.Minute
	if scenario.cancelAfter > 0 {
		timeout = scenario.cancelAfter
	}
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	result, err := call(ctx, scenario.tool, arguments)
	for err == nil && result.Status == "pending" {
		// A pending call continues until it is cancelled by its call_id.
		stop := scenario.hasStall() || scenario.cancelAfter > 0
		result, err = call(t.Context(), "result", object{"call_id": result.CallID, "cancel": stop})
		if stop && result.Content == "The call has stopped." {
			return "cancelled", result
		}
	}
	switch {
	case scenario.cancelAfter > 0 && (errors.Is(err, context.DeadlineExceeded) || result.IsError):
		return "cancelled", result
	case err != nil:
		t.Errorf("call %d (%s) returned no result: %v", n, scenario.tool, err)
	case result.IsError && (result.Content == "" || regexp.MustCompile(`internal error|unfinished`).MatchString(result.Content)):
		t.Errorf("call %d (%s) failed with an empty or unexpected error message: %s", n, scenario.tool, result.Text)
	case result.IsError && !scenario.hasFault():
		t.Logf("call %d failed without an injected fault: %s", n, result.Content)
		return "failed without an injected fault", result
	case result.IsError:
		return "failed", result
	case !isExpectedResult(n, scenario.tool, result):
		t.Errorf("call %d (%s) returned another call's response: %s", n, scenario.tool, result.Text)
	}
	return "succeeded", result
}

func isExpectedResult(n int, tool string, result harness.Result) bool {
	switch tool {
	case "chat", "stream_demo":
		return result.Content == formatReport(formatResponse(n))
	case "planner":
		return result.ContinuationID != "" && result.Metadata.Tool == tool
	case "tracer":
		return regexp.MustCompile(`"caller":"(a\.)?F"`).MatchString(result.Text)
	case "consensus":
		responseCount := 0
		for _, opinion := range result.Responses {
			if opinion.Verdict == formatReport(formatResponse(n)) {
				responseCount++
			} else if opinion.Verdict != "" || opinion.Error == "" {
				return false
			}
		}
		return responseCount > 0
	}
	return result.Analysis != nil && result.Analysis.Summary == formatResponse(n)
}

// waitUntilIdle waits until no request is left open, and then closes the idle connections.
func (injector *faultInjector) waitUntilIdle(t *testing.T) {
	t.Helper()
	for i, simulator := range injector.simulators {
		waitUntilAtMost(t, "open provider requests", 0, func() int { return simulator.Stats().InFlight })
		injector.servers[i].CloseClientConnections()
	}
}

func waitUntilAtMost(t *testing.T, description string, limit int, measure func() int) {
	t.Helper()
	for deadline := time.Now().Add(15 * time.Second); measure() > limit; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("%s: %d, expected at most %d", description, measure(), limit)
			return
		}
	}
}

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestRequestPrefixIsStableAcrossRestarts(t *testing.T) {
	env := harness.New(t)
	read := providertest.Call("read_file", `{"path":"pay.go"}`)
	read.Reasoning = "I should read it."
	response := providertest.Reply{Text: divisionReview, Reasoning: "It divides."}
	kimi := env.Simulate(providertest.Kimi, providertest.WithScript(providertest.Replies(response, read, response)))
	env.WriteFile("pay.go", paySource)
	var result harness.Result
	for _, tool := range []string{"chat", "codereview", "debug", "chat"} {
		client := env.Serve()
		result = mustCall(t, client, tool, object{"prompt": "Look", "files": "pay.go", "continuation_id": result.ContinuationID})
		client.Kill()
	}
	if result.Metadata.Usage.CachedTokens == 0 || result.Coverage.FilesSent != 0 {
		t.Errorf("the last turn returned %s", result.Text)
	}
	var previousMessages []byte
	for i, exchange := range kimi.Exchanges() {
		var body struct{ Messages json.RawMessage }
		if err := json.Unmarshal(exchange.Body, &body); err != nil || exchange.Rejection != nil || !bytes.HasPrefix(body.Messages, previousMessages) {
			t.Fatalf("request %d does not have the previous request as its prefix (%v, %v):\n%s", i+1, err, exchange.Rejection, exchange.Body)
		}
		previousMessages = bytes.TrimSuffix(body.Messages, []byte("]"))
	}
}

func TestKilledProcessesLoseNoAcknowledgedTurn(t *testing.T) {
	const processes, killsPerProcess = 4, 13
	env := harness.New(t)
	glm := env.Simulate(providertest.GLM)
	id := mustCall(t, env.Serve(), "chat", object{"prompt": "start"}).ContinuationID

	acknowledged := make([][]string, processes)
	var workers sync.WaitGroup
	for p := range processes {
		workers.Go(func() {
			r := rand.New(rand.NewPCG(uint64(p), 1))
			for generation := range killsPerProcess {
				client := env.Serve()
				for turn, killAtTurn := 0, 1+r.IntN(2); ; turn++ {
					prompt := fmt.Sprintf("turn %d-%d-%d;", p, generation, turn)
					_, reply := client.Send("tools/call", object{"name": "chat", "arguments": object{"prompt": prompt, "continuation_id": id}})
					if turn == killAtTurn {
						time.AfterFunc(time.Duration(r.IntN(8000))*time.Microsecond, client.Kill)
					}
					message, alive := <-reply
					if !alive {
						break
					}
					if result, err := message.ToolResult(); err != nil || result.IsError || strings.Contains(result.Text, "could not be saved") {
						t.Errorf("%v: %s", err, result.Text)
					}
					acknowledged[p] = append(acknowledged[p], prompt)
				}
			}
		})
	}
	workers.Wait()
	mustCall(t, env.Serve(), "chat", object{"prompt": "end", "continuation_id": id})
	for _, req := range glm.Requests() {
		if getLastMessageText(req) == "end" {
			assert.Contains(t, joinMessageText(req), slices.Concat(acknowledged...)...)
			return
		}
	}
	t.Error("the last turn was not sent")
}

func TestPendingResultIsAvailableInAnotherProcess(t *testing.T) {
	env := harness.New(t).Set("EX_CALL_WAIT_SECONDS", "0.05").Set("LEAN_MODE", "true").Set("STRICT_LEAN", "true").Set("LEAN_TOOLS", "chat")
	release := make(chan struct{})
	glm := env.Simulate(providertest.GLM, providertest.WithScript(providertest.Replies(providertest.Reply{Text: "Delayed response.", Wait: release})))
	first, second := env.Serve(), env.Serve()
	if tools := first.Tools(); !slices.Equal(tools, []string{"chat", "result"}) {
		t.Errorf("lean mode lists %v", tools)
	}
	result := mustCall(t, first, "chat", object{"prompt": "Think"})
	id := object{"call_id": result.CallID}
	if secondResult := mustCall(t, second, "result", id); result.Status != "pending" || secondResult.Status != "pending" {
		t.Fatalf("expected two pending results, actual %s and %s", result.Text, secondResult.Text)
	}
	for close(release); result.Status == "pending"; {
		result = mustCall(t, second, "result", id)
	}
	if result.Content != "Delayed response." || len(glm.Requests()) != 1 {
		t.Errorf("after %d requests: %s", len(glm.Requests()), result.Text)
	}
}

func TestPagesConcatenateToCompleteResponse(t *testing.T) {
	var response strings.Builder
	for i := 0; response.Len() < 200<<10; i++ {
		fmt.Fprintf(&response, "Line %d: \"quoted\" \\ <tag> é 世界 😀\t\n", i)
	}
	for name, pageBytes := range map[string]int{"claude": 27_000, "codex-mcp-client": 7500} {
		env := harness.New(t)
		env.Simulate(providertest.GLM, providertest.WithScript(providertest.Replies(providertest.Reply{Text: response.String(), ChunkSize: 999})))
		client := env.ServeRaw()
		client.Request("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": name, "version": "1"}})
		page := mustCall(t, client, "chat", object{"prompt": "Write"})
		client.Kill()
		client = env.Serve()
		joined := page.Content
		for page.NextPage > 0 {
			page = mustCall(t, client, "result", object{"call_id": page.CallID, "page": page.NextPage})
			if joined += page.Content; len(page.Text) > pageBytes {
				t.Errorf("%s received a page of %d bytes", name, len(page.Text))
			}
		}
		if joined != response.String() {
			t.Errorf("%s received %d bytes of %d", name, len(joined), response.Len())
		}
	}
}

func TestCorruptDatabaseDoesNotLoseResponse(t *testing.T) {
	env := harness.New(t)
	env.Simulate(providertest.GLM, providertest.WithScript(providertest.Say("Billed response.")))
	env.WriteFile(filepath.Join(env.State, "threads.db"), strings.Repeat("not a database ", 1000))
	assert.Contains(t, mustCall(t, env.Serve(), "chat", object{"prompt": "Hi"}).Text, `"status":"success","content":"Billed response."`, "corrupt", "threads.db")
}

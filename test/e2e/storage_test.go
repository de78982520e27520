package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
	"github.com/ex-mcp/ex-mcp-server/test/storagefixture"
)

func TestUpgradeFromSchemaVersion1(t *testing.T) {
	env := harness.New(t)
	storagefixture.VerifyUpgrade(t, env, storagefixture.WriteSQLite(t, filepath.Join(env.State, "threads.db")))
}

// startPagedChat returns the first page of a chat result whose content repeats marker.
func startPagedChat(t *testing.T, client *harness.Client, glm *providertest.Simulator, marker string) harness.Result {
	t.Helper()
	glm.SetScript(providertest.Say(strings.Repeat(marker+"\n", 10_000)))
	page := mustCall(t, client, "chat", object{"prompt": "Write"})
	if page.NextPage != 2 {
		t.Fatalf("expected a paged result, actual %.300s", page.Text)
	}
	return page
}

func deleteThread(t *testing.T, env *harness.Env, threadID string) {
	t.Helper()
	if output := env.Run("threads", "delete", threadID); output.Code != 0 {
		t.Fatalf("threads delete: %+v", output)
	}
}

func assertResultDeleted(t *testing.T, client *harness.Client, callID string) {
	t.Helper()
	if result := client.Call("result", object{"call_id": callID}); !result.IsError {
		t.Errorf("the result is still readable: %.300s", result.Text)
	}
}

func TestDeletingThreadDeletesPagedResult(t *testing.T) {
	env := harness.New(t)
	glm := env.Simulate(providertest.GLM)
	client := env.Serve()
	deleted, retained := startPagedChat(t, client, glm, "deleted-marker"), startPagedChat(t, client, glm, "retained-marker")
	deleteThread(t, env, deleted.ContinuationID)

	assertResultDeleted(t, client, deleted.CallID)
	assert.Contains(t, mustCall(t, client, "result", object{"call_id": retained.CallID, "page": 2}).Content, "retained-marker")
	client.Close()
	database, err := os.ReadFile(filepath.Join(env.State, "threads.db"))
	assert.NoError(t, err)
	if bytes.Contains(database, []byte("deleted-marker")) || !bytes.Contains(database, []byte("retained-marker")) {
		t.Error("threads.db must contain only the retained thread's content")
	}
}

func TestDeletingThreadDeletesBackgroundResult(t *testing.T) {
	env := harness.New(t).Set("EX_CALL_WAIT_SECONDS", "0.05")
	release := make(chan struct{})
	env.Simulate(providertest.GLM, providertest.WithScript(providertest.Replies(providertest.Reply{Text: "Delayed response.", Wait: release})))
	client := env.Serve()
	result := mustCall(t, client, "chat", object{"prompt": "Think"})
	callID := result.CallID
	for close(release); result.Status == "pending"; {
		result = mustCall(t, client, "result", object{"call_id": callID})
	}
	assert.Contains(t, result.Content, "Delayed response.")
	deleteThread(t, env, result.ContinuationID)
	assertResultDeleted(t, client, callID)
}

func TestSpendOfCompletedRoundsSurvivesSignal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGHUP")
	}
	const roundCount = 3
	for _, signal := range []os.Signal{syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			env := harness.New(t)
			env.WriteFile("pay.go", paySource)
			round := providertest.Call("read_file", `{"path":"pay.go"}`)
			round.Usage = provider.Usage{InputTokens: 1000, OutputTokens: 10}
			glm := env.Simulate(providertest.GLM, providertest.WithScript(providertest.Replies(round, round, round, providertest.Reply{Fault: providertest.Hang})))
			client := env.Serve()
			client.Send("tools/call", object{"name": "codereview", "arguments": object{"files": "pay.go", "explore": true, "model": "glm-5.3"}})
			assert.WaitUntil(t, "the fourth request is sent", func() bool { return glm.Stats().Requests > roundCount })
			client.Signal(signal)
			client.Wait()

			var rows []struct {
				Calls        int     `json:"calls"`
				InputTokens  int     `json:"input_tokens"`
				OutputTokens int     `json:"output_tokens"`
				CostUSD      float64 `json:"cost_usd"`
			}
			output := env.Run("usage", "--format", "json")
			assert.NoError(t, json.Unmarshal([]byte(output.Stdout), &rows))
			// After SIGHUP, the input tokens may also include an estimate for the cancelled request.
			if len(rows) != 1 || rows[0].Calls != 1 || rows[0].OutputTokens != roundCount*10 || rows[0].CostUSD <= 0 ||
				rows[0].InputTokens < roundCount*1000 || signal == syscall.SIGKILL && rows[0].InputTokens != roundCount*1000 {
				t.Errorf("expected one call with the usage of %d rounds, actual %s", roundCount, output.Stdout)
			}
		})
	}
}

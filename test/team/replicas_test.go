//go:build peers

package team

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

// A cluster is the topology of deploy/docker-compose.remote.yml.
type cluster struct {
	glm      *providertest.Simulator
	redis    *redisServer
	replicas [2]*harness.Process
	direct   [2]*client
	proxy    *client
}

func startCluster(t *testing.T, vars map[string]string) *cluster {
	c := &cluster{glm: providertest.NewSimulator(t, providertest.GLM), redis: startRedis(t)}
	all := map[string]string{"REDIS_URL": c.redis.formatURL()}
	maps.Copy(all, vars)
	for i := range c.replicas {
		c.replicas[i] = startReplica(t, c.glm, all)
		c.direct[i] = &client{url: c.replicas[i].URL("http")}
	}
	c.proxy = &client{url: startNginx(t, c.direct[0].url, c.direct[1].url)}
	return c
}

// blockResponses blocks the simulator's responses until release is called.
func (c *cluster) blockResponses() (release func()) {
	wait := make(chan struct{})
	c.glm.SetScript(providertest.Replies(providertest.Reply{Text: "delayed response", Wait: wait}))
	return sync.OnceFunc(func() { close(wait) })
}

func (c *cluster) waitForInFlightCount(t *testing.T, requests int) {
	t.Helper()
	assert.WaitUntil(t, fmt.Sprint("the model has ", requests, " requests"), func() bool { return c.glm.Stats().InFlight == requests })
}

// getLastRequestText returns all the text in the model's last request.
func (c *cluster) getLastRequestText() (text string) {
	requests := c.glm.Requests()
	for _, message := range requests[len(requests)-1].Messages {
		text += message.Text
	}
	return text
}

func TestThreadContinuesOnAnyReplica(t *testing.T) {
	c := startCluster(t, nil)
	id := c.direct[0].mustCall(t, "chat", object{"prompt": "<first>"}).ContinuationID
	c.direct[1].mustCall(t, "chat", object{"prompt": "<second>", "continuation_id": id})
	// Exceeds nginx's default limit of 1 MB for a body.
	c.proxy.mustCall(t, "chat", object{"prompt": "<third>", "continuation_id": id, "unknown": strings.Repeat("x", 2<<20)})
	if requestText := c.getLastRequestText(); !strings.Contains(requestText, "<first>") || !strings.Contains(requestText, "<second>") {
		t.Fatalf("the last request contains %q", requestText)
	}
}

func TestPendingResultIsAvailableOnOtherReplica(t *testing.T) {
	c := startCluster(t, map[string]string{"EX_CALL_WAIT_SECONDS": "1"})
	release := c.blockResponses()
	defer release()
	pending, cancelled := c.direct[0].mustCall(t, "chat", object{"prompt": "slow"}), c.direct[0].mustCall(t, "chat", object{"prompt": "cancel this"})
	result := c.direct[1].mustCall(t, "result", object{"call_id": pending.CallID})
	if pending.Status != "pending" || result.Status != "pending" {
		t.Fatalf("expected two pending results, actual %s and %s", pending.Text, result.Text)
	}
	_, err := c.direct[1].tryCall(t.Context(), "result", object{"call_id": cancelled.CallID, "cancel": true})
	assert.NoError(t, err)
	c.waitForInFlightCount(t, 1)
	release()
	for result.Status == "pending" {
		result = c.direct[1].mustCall(t, "result", object{"call_id": pending.CallID})
	}
	if result.Content != "delayed response" || c.glm.Stats().Requests != 2 {
		t.Fatalf("unexpected result %s after %d requests", result.Text, c.glm.Stats().Requests)
	}
}

func TestKilledReplicaLosesNoAcknowledgedTurn(t *testing.T) {
	c := startCluster(t, nil)
	const killAt, turns = 10, 20
	c.glm.SetScript(func(req *provider.Request) providertest.Reply {
		if strings.Contains(req.Messages[len(req.Messages)-1].Text, fmt.Sprintf("<%d>", killAt)) {
			c.replicas[0].Kill()
		}
		return providertest.Reply{Text: "ok"}
	})
	id := c.proxy.mustCall(t, "chat", object{"prompt": "<0>"}).ContinuationID
	for i := 1; i <= turns; i++ {
		arguments := object{"prompt": fmt.Sprintf("<%d>", i), "continuation_id": id}
		if i != killAt {
			c.proxy.mustCall(t, "chat", arguments)
			continue
		}
		if result, err := c.direct[0].tryCall(t.Context(), "chat", arguments); err == nil {
			t.Fatalf("a killed replica returned %s", result.Text)
		}
		c.replicas[0].Wait() // a request that reaches it while it exits gets 502
	}
	for i, requestText := 0, c.getLastRequestText(); i <= turns; i++ {
		if count := strings.Count(requestText, fmt.Sprintf("<%d>", i)); (count == 1) == (i == killAt) {
			t.Errorf("turn %d is in the thread %d times", i, count)
		}
	}
}

func TestRecoveryAfterRedisRestart(t *testing.T) {
	c := startCluster(t, nil)
	followUp := object{"prompt": "again", "continuation_id": c.proxy.mustCall(t, "chat", object{"prompt": "<first>"}).ContinuationID}
	c.redis.kill()
	for range 2 {
		result, err := c.proxy.tryCall(t.Context(), "chat", followUp)
		if err != nil || !result.IsError || !strings.Contains(result.Content, "check that Redis is running") || strings.Contains(result.Text, redisPassword) {
			t.Fatalf("with Redis down: %v %s", err, result.Text)
		}
	}
	c.redis.start()
	assert.WaitUntil(t, "calls succeed again", func() bool {
		result, err := c.proxy.tryCall(t.Context(), "chat", followUp)
		return err == nil && !result.IsError
	})
	if !strings.Contains(c.getLastRequestText(), "<first>") {
		t.Error("the thread was lost")
	}
}

func TestProgressAndCancellationPassThroughNginx(t *testing.T) {
	c := startCluster(t, nil)
	_, err := c.proxy.postMessage(t.Context(), object{"id": 0, "method": "initialize", "params": object{
		"protocolVersion": "2025-11-25", "capabilities": object{"roots": object{}}, "clientInfo": object{"name": "team"},
	}})
	assert.NoError(t, err)
	defer c.blockResponses()()
	for range 4 {
		progress, ended, request := make(chan struct{}), make(chan struct{}), newToolCall("chat", object{"prompt": "slow"})
		once, id := sync.OnceFunc(func() { close(progress) }), request["id"]
		caller := client{c.proxy.url, c.proxy.session, func(harness.Message) { once() }}
		go func() {
			defer close(ended)
			_, _ = caller.postMessage(t.Context(), request)
		}()
		select {
		case <-progress: // before the model responds
		case <-ended:
			t.Fatal("the call ended with no progress")
		}
		c.waitForInFlightCount(t, 1)
		_, err := c.proxy.postMessage(t.Context(), object{"method": "notifications/cancelled", "params": object{"requestId": id}})
		assert.NoError(t, err)
		c.waitForInFlightCount(t, 0)
		<-ended
	}
}

func TestReplicaFinishesCallsDuringShutdown(t *testing.T) {
	c := startCluster(t, map[string]string{"EX_CALL_WAIT_SECONDS": "1"})
	release := c.blockResponses()
	defer release()
	pending := c.direct[0].mustCall(t, "chat", object{"prompt": "slow"})
	c.replicas[0].Signal(syscall.SIGTERM)
	assert.WaitUntil(t, "the replica stops accepting", func() bool {
		_, err := c.direct[0].tryCall(t.Context(), "version", object{})
		return err != nil
	})
	release()
	if code := c.replicas[0].Wait(); code != 0 {
		t.Errorf("exit code %d:\n%s", code, c.replicas[0].Stderr())
	}
	if result := c.proxy.mustCall(t, "result", object{"call_id": pending.CallID}); result.Content != "delayed response" {
		t.Fatalf("unexpected result %s", result.Text)
	}
}

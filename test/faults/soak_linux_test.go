package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/transport/daemon"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/sqlite"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/glm"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/kimi"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

const (
	warmUpCalls = 100
	// descriptorTolerance is the tolerance for the store's connections.
	descriptorTolerance = 8
)

// countDescriptors counts a process's open files, and its sockets and pipes.
func countDescriptors(t *testing.T, pid int) (files, channels int) {
	links, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	assert.NoError(t, err)
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, "socket:") || strings.HasPrefix(target, "pipe:") {
			channels++
		} else {
			files++
		}
	}
	return files, channels
}

// readMemoryMiB reads VmRSS or VmHWM.
func readMemoryMiB(t *testing.T, pid int, field string) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	assert.NoError(t, err)
	var kib int
	_, rest, _ := strings.Cut(string(status), field+":")
	_, err = fmt.Sscan(rest, &kib)
	assert.NoError(t, err)
	return kib >> 10
}

// runSoak makes warm-up calls, calls afterWarmUp, and checks that soakCalls more calls leak no descriptors.
func (injector *faultInjector) runSoak(t *testing.T, pid int, call caller, afterWarmUp func()) {
	_, channels := countDescriptors(t, pid)
	injector.runCalls(t, call, warmUpCalls)
	injector.waitUntilIdle(t)
	files, _ := countDescriptors(t, pid)
	afterWarmUp()
	injector.runCalls(t, call, soakCalls)
	injector.waitUntilIdle(t)
	waitUntilAtMost(t, "sockets and pipes", channels, func() int { _, n := countDescriptors(t, pid); return n })
	waitUntilAtMost(t, "open files", files+descriptorTolerance, func() int { n, _ := countDescriptors(t, pid); return n })
}

func (injector *faultInjector) runProcessSoak(t *testing.T, p *harness.Process, call caller) {
	var before int
	injector.runSoak(t, p.PID(), call, func() { before = readMemoryMiB(t, p.PID(), "VmRSS") })
	after := readMemoryMiB(t, p.PID(), "VmRSS")
	t.Logf("resident memory went from %d to %d MiB", before, after)
	// The tolerance covers heap growth and SQLite's page cache. TestSoakInLibrary measures the live heap exactly.
	if after > before+32 {
		t.Error("memory grew with the calls")
	}
	if log := p.Stderr(); strings.Contains(log, "panic") {
		t.Errorf("the log shows a panic:\n%s", log[strings.Index(log, "panic"):])
	}
}

func TestSoakOverStdio(t *testing.T) {
	t.Parallel()
	injector := newFaultInjector(t)
	client := injector.env.Set("EX_CALL_WAIT_SECONDS", "0.2").Serve()
	injector.runProcessSoak(t, client.Process, func(ctx context.Context, tool string, arguments object) (harness.Result, error) {
		id, response := client.Send("tools/call", object{"name": tool, "arguments": arguments})
		select {
		case message := <-response:
			return message.ToolResult()
		case <-ctx.Done():
			client.Notify("notifications/cancelled", object{"requestId": id})
			return harness.Result{}, ctx.Err()
		}
	})
	respondedIDs := map[string]bool{}
	for _, message := range client.Received() {
		if id := string(message.ID); message.Method == "" {
			if respondedIDs[id] {
				t.Errorf("request %s has two responses", id)
			}
			respondedIDs[id] = true
		}
	}
	if code := client.Close(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestSoakOverHTTP(t *testing.T) {
	t.Parallel()
	const token = "test-bearer-token"
	injector := newFaultInjector(t)
	server := injector.env.Set("EX_CALL_WAIT_SECONDS", "0.2").Set("MCP_AUTH_TOKEN", token).Set("EX_WORKSPACE_ROOTS", injector.env.Project).
		Start("serve", "--http", "127.0.0.1:0")
	url, client := server.URL("http"), http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	var lastID atomic.Int64
	injector.runProcessSoak(t, server, func(ctx context.Context, tool string, arguments object) (harness.Result, error) {
		body := mustMarshal(object{"jsonrpc": "2.0", "id": lastID.Add(1), "method": "tools/call", "params": object{"name": tool, "arguments": arguments}})
		req, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
		req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Authorization": {"Bearer " + token}}
		resp, err := client.Do(req)
		if err != nil {
			return harness.Result{}, errors.Join(err, ctx.Err())
		}
		defer resp.Body.Close()
		var message harness.Message
		if body, err = io.ReadAll(resp.Body); err == nil {
			err = json.Unmarshal(body, &message) // a second response would not parse
		}
		if err != nil {
			return harness.Result{}, errors.Join(err, ctx.Err())
		}
		return message.ToolResult()
	})
}

// The daemon has no op to cancel, so a cancelling client closes its connection and the call continues.
func TestSoakOverWebSocket(t *testing.T) {
	t.Parallel()
	const token = "test-bearer-token"
	injector := newFaultInjector(t)
	injector.stallFor = 50 * time.Millisecond
	server := injector.env.Set("EXAI_WS_TOKEN", token).Set("EXAI_WS_PORT", "0").Set("EX_WORKSPACE_ROOTS", injector.env.Project).
		Set("EXAI_WS_GLOBAL_MAX_INFLIGHT", "1024").Set("EXAI_WS_RESULT_TTL", "0.1").Start("serve", "--ws")
	url := server.URL("ws")
	injector.runProcessSoak(t, server, func(ctx context.Context, tool string, arguments object) (harness.Result, error) {
		client, err := daemon.Dial(t.Context(), url, token)
		if err != nil {
			return harness.Result{}, err
		}
		defer client.Close()
		text, err := client.Call(ctx, tool, mustMarshal(arguments), nil)
		if err != nil {
			return harness.Result{}, errors.Join(err, ctx.Err())
		}
		return harness.ParseResult(text)
	})
}

// This test is not parallel, because it counts the goroutines and the heap of the test process.
func TestSoakInLibrary(t *testing.T) {
	injector := newFaultInjector(t)
	store := sqlite.New(filepath.Join(injector.env.State, "threads.db"))
	defer store.Close()
	vars, timeouts := injector.env.Vars, openaicompat.WithTimeouts(openaicompat.Timeouts{Idle: 300 * time.Millisecond, Backoff: time.Millisecond})
	tools := mcptools.New(router.New([]provider.Provider{
		provider.Limit(glm.New(vars["GLM_API_KEY"], openaicompat.WithBaseURL(vars["GLM_API_URL"]), timeouts), provider.Limits{MaxInFlight: 16}),
		provider.Limit(kimi.New(vars["KIMI_API_KEY"], openaicompat.WithBaseURL(vars["KIMI_API_URL"]), timeouts), provider.Limits{MaxInFlight: 16}),
	}), mcptools.WithRoots(injector.env.Project), mcptools.WithStore(store))

	heapKiB := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc >> 10)
	}
	goroutines, heap := runtime.NumGoroutine(), 0
	injector.runSoak(t, os.Getpid(), func(ctx context.Context, tool string, arguments object) (harness.Result, error) {
		return harness.ParseResult(string(mustMarshal(tools.Call(ctx, tool, mustMarshal(arguments), func(string) {}))))
	}, func() { heap = heapKiB() })

	injector.seenCalls.Clear()
	waitUntilAtMost(t, "KiB of live heap", heap+1024, heapKiB)
	t.Logf("the live heap went from %d to %d KiB", heap, heapKiB())
	const storeGoroutineCount = 3
	waitUntilAtMost(t, "goroutines", goroutines+storeGoroutineCount, runtime.NumGoroutine)
	assert.NoError(t, errors.Join(tools.Close(t.Context()), store.Close()))
	waitUntilAtMost(t, "goroutines after Close", goroutines, runtime.NumGoroutine)
}

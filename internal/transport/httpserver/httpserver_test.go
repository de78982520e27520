package httpserver

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":{"name":"new","version":"1"}}`

// A replica serves one tool, "do", whose behavior is selected by the argument "action".
type replica struct {
	testing.TB
	url                         string
	started, release, cancelled chan struct{}
	stop                        func()
	waitForExit                 func() error
}

func startReplica(t testing.TB, config Config) *replica {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	r := &replica{t, "http://" + listener.Addr().String(), make(chan struct{}, 9), make(chan struct{}), make(chan struct{}, 9), stop,
		sync.OnceValue(func() error { return <-served })}
	srv := server.NewMCPServer("test", "1", server.WithToolCapabilities(true))
	srv.AddTool(mcp.NewTool("do"), r.handleCall)
	config.Token, config.Version = "token", "1.2"
	go func() { served <- Serve(ctx, listener, srv, config) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		stop()
		if err := r.waitForExit(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func (r *replica) handleCall(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	switch call.GetString("action", "") {
	case "wait":
		r.started <- struct{}{}
		select {
		case <-r.release:
		case <-ctx.Done():
			r.cancelled <- struct{}{}
			return mcp.NewToolResultText("cancelled"), nil
		}
	case "burst":
		for i := range 1000 {
			if err := server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress", map[string]any{"progress": i}); err != nil {
				return nil, err
			}
		}
	case "roots":
		if server.RootsResponse(call.Params.InputResponses, "r") == nil {
			return server.NewInputRequestBuilder("").Roots("r").ToolResult(), nil
		}
	}
	client := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo).GetClientInfo().Name
	return mcp.NewToolResultText(fmt.Sprintf("done for %s with %d bytes", client, len(call.GetString("action", "")))), nil
}

type httpResponse struct {
	status  int
	body    string
	session string
}

// sendRequest takes headers as alternating names and values.
func (r *replica) sendRequest(ctx context.Context, method, path, body string, headers ...string) httpResponse {
	req, _ := http.NewRequestWithContext(ctx, method, r.url+path, strings.NewReader(body))
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Authorization": {"Bearer token"}}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return httpResponse{body: err.Error()}
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return httpResponse{resp.StatusCode, string(data), resp.Header.Get("Mcp-Session-Id")}
}

func (r *replica) postMessage(body string, headers ...string) httpResponse {
	return r.sendRequest(r.Context(), http.MethodPost, "/mcp", body, headers...)
}

// startBlockedCall starts a call that blocks until r.release is closed.
func (r *replica) startBlockedCall(body string, headers ...string) <-chan httpResponse {
	done := make(chan httpResponse, 1)
	go func() { done <- r.postMessage(body, headers...) }()
	<-r.started
	return done
}

func (r *replica) expectResponse(actual httpResponse, status int, text string) {
	r.Helper()
	if actual.status != status || !strings.Contains(actual.body, text) || strings.Contains(actual.body, `"id":null`) {
		r.Fatalf("actual %d %.300q, expected %d with %q", actual.status, actual.body, status, text)
	}
}

func (r *replica) initialize() []string {
	actual := r.postMessage(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","clientInfo":{"name":"old é"},"capabilities":{"roots":{}}}}`)
	r.expectResponse(actual, 200, "2025-06-18")
	return []string{"Mcp-Session-Id", actual.session}
}

func formatCall(action string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"do","arguments":{"action":"` + action + `"}}}`
}

func formatModernCall(action string) string {
	return strings.Replace(formatCall(action), `"name"`, modernMeta+`,"name"`, 1)
}

var modernHeaders = []string{"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "do"}

const cancellation = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`

func TestAnyReplicaServesLegacyAndModernProtocols(t *testing.T) {
	session, r := startReplica(t, Config{}).initialize(), startReplica(t, Config{})
	r.expectResponse(r.postMessage(formatCall("roots"), session...), 200, "done for old é")
	r.expectResponse(r.postMessage(formatCall(strings.Repeat("x", 5<<20)), session...), 200, fmt.Sprint(5<<20))
	actual := r.postMessage(formatModernCall(strings.Repeat("x", 1<<20)), modernHeaders...)
	r.expectResponse(actual, 200, fmt.Sprint("done for new with ", 1<<20))
	if actual.session != "" {
		t.Error("a session id was issued under 2026-07-28")
	}
}

func TestInvalidRequestsAreRejected(t *testing.T) {
	r := startReplica(t, Config{MaxBytes: 1000})
	r.expectResponse(r.sendRequest(t.Context(), http.MethodGet, "/healthz", "", "Authorization", "", "Host", "probe.example"), 200, `{"status":"ok","version":"1.2"}`)
	r.expectResponse(r.sendRequest(t.Context(), http.MethodGet, "/other", "", "Authorization", ""), 401, "")
	r.expectResponse(r.sendRequest(t.Context(), http.MethodGet, "/mcp", ""), 405, "")
	r.expectResponse(r.postMessage(formatCall(""), "Authorization", ""), 401, "Bearer")
	r.expectResponse(r.postMessage(formatCall(""), "Authorization", "Bearer wrong"), 401, "MCP_AUTH_TOKEN")
	r.expectResponse(r.postMessage(formatCall(""), "Host", "other.example"), 403, "EX_ALLOWED_HOSTS")
	r.expectResponse(r.postMessage(formatCall(""), "Origin", "https://other.example"), 403, "EX_ALLOWED_HOSTS")
	r.expectResponse(r.postMessage(formatCall(""), "Mcp-Session-Id", "1"), 404, "initialize again")
	r.expectResponse(r.postMessage(formatCall(strings.Repeat("x", 1000))), 413, "1000 bytes")
	r.expectResponse(r.postMessage("garbage"), 400, `{"jsonrpc":"2.0","error":{"code":-32700`)
	r.expectResponse(r.postMessage(`{"jsonrpc":"2.0","id":1}`), 400, `"id":1,"error":{"code":-32600`)
	r.expectResponse(r.postMessage(`{"jsonrpc":"2.0","id":null,"method":"ping"}`), 400, `{"jsonrpc":"2.0","error":{"code":-32600`)
	r.expectResponse(r.postMessage(`{"jsonrpc":"2.0","Method":"ping"}`), 200, `{"jsonrpc":"2.0","error":`) // rejected by mcp-go
	r.expectResponse(r.postMessage(" ["+formatCall("")+"]"), 400, "batches are not supported")
}

func TestOnlyOwningClientCanCancelCall(t *testing.T) {
	r := startReplica(t, Config{})
	owner := r.initialize()
	ownerCall := r.startBlockedCall(formatCall("wait"), owner...)
	others := []<-chan httpResponse{r.startBlockedCall(formatCall("wait"), r.initialize()...), r.startBlockedCall(formatCall("wait")), r.startBlockedCall(formatModernCall("wait"), modernHeaders...)}
	for _, headers := range [][]string{nil, r.initialize(), owner} {
		r.expectResponse(r.postMessage(cancellation, headers...), 202, "")
	}
	r.postMessage(strings.Replace(cancellation, `"requestId"`, modernMeta+`,"requestId"`, 1), "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "notifications/cancelled")
	r.expectResponse(<-ownerCall, 200, "cancelled")
	close(r.release)
	for _, other := range others {
		r.expectResponse(<-other, 200, "done")
	}
}

func TestClosingTheRequestCancelsTheCall(t *testing.T) {
	r := startReplica(t, Config{})
	ctx, disconnect := context.WithCancel(t.Context())
	go r.sendRequest(ctx, http.MethodPost, "/mcp", formatModernCall("wait"), modernHeaders...)
	<-r.started
	disconnect()
	<-r.cancelled
}

func TestProgressPrecedesResult(t *testing.T) {
	r := startReplica(t, Config{})
	for _, actual := range []httpResponse{r.postMessage(formatCall("burst"), r.initialize()...), r.postMessage(formatModernCall("burst"), modernHeaders...)} {
		events := strings.Split(actual.body, "data: ")[1:]
		if len(events) != 1001 || !strings.Contains(events[999], `"progress":999`) || !strings.Contains(events[1000], "done") {
			t.Fatalf("received %d events in %.300q", len(events), actual.body)
		}
	}
}

func TestServerAtCapacityRejectsCallsAndAcceptsCancellations(t *testing.T) {
	r := startReplica(t, Config{MaxInflight: 2})
	first, second := r.initialize(), r.initialize()
	blockedCall := r.startBlockedCall(formatCall("wait"), first...)
	defer func(other <-chan httpResponse) { close(r.release); <-other }(r.startBlockedCall(formatCall("wait"), second...))
	r.expectResponse(r.postMessage(formatCall("quick")), 503, "try again")
	r.expectResponse(r.postMessage(cancellation, first...), 202, "")
	r.expectResponse(<-blockedCall, 200, "cancelled")
}

func TestShutdownWaitsForCalls(t *testing.T) {
	r := startReplica(t, Config{})
	blockedCall := r.startBlockedCall(formatCall("wait"))
	go r.postMessage(`{"jsonrpc":"2.0","id":2,"method":"subscriptions/listen","params":{`+modernMeta+`,"notifications":{"toolsListChanged":true}}}`,
		"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "subscriptions/listen")
	r.expectResponse(r.postMessage(formatCall("quick")), 200, "done")
	r.stop()
	for r.postMessage(formatCall("quick")).status != 0 {
		time.Sleep(time.Millisecond)
	}
	close(r.release)
	r.expectResponse(<-blockedCall, 200, "done")
}

func TestShutdownCancelsCallsAfterGracePeriod(t *testing.T) {
	r := startReplica(t, Config{ShutdownGrace: time.Millisecond})
	blockedCall := r.startBlockedCall(formatCall("wait"))
	r.stop()
	<-r.cancelled
	r.expectResponse(<-blockedCall, 0, "")
}

package daemon

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/jsonwire"
)

const (
	// minUnguessableIDLength is the combined length of session_id and request_id from
	// which they identify a client. A UUID in either field is long enough.
	minUnguessableIDLength = 32
	maxRequestIDBytes      = 256
)

// A callKey identifies a call across all clients.
type callKey struct{ owner, requestID string }

// makeCallKey scopes a call to the session_id in the client's hello, which persists
// across reconnects. All clients share one token, so if the ids are short enough to
// collide, it scopes the call to the connection instead.
func (p *peer) makeCallKey(r request) callKey {
	if id := string(r.RequestID); p.clientSessionID != "" && len(p.clientSessionID)+len(id)-len(`""`) >= minUnguessableIDLength {
		return callKey{p.clientSessionID, id}
	}
	return callKey{p.sessionID, string(r.RequestID)}
}

// A call continues after its connection closes, so that its result can be replayed.
type call struct {
	request
	key         callKey
	contentHash [sha256.Size]byte // of the tool name and arguments
	tool        string
	provider    string
	initiator   *peer

	listeners []*peer // guarded by the daemon's lock
	sendMu    sync.Mutex
	finished  bool // the result has been sent; guarded by sending
}

func (d *daemon) callTool(p *peer, r request) {
	c, callErr := d.newCall(p, r)
	if callErr != nil {
		p.sendFrame(r.newResultFrame("", callErr))
	} else if response := d.admitCall(c); response != nil {
		p.sendFrame(response)
	}
}

func (d *daemon) newCall(p *peer, r request) (*call, *CallError) {
	tool, err := d.tools.Lookup(r.Name)
	if err != nil {
		return nil, newCallError(CodeToolNotFound, "%v", err)
	}
	if r.Arguments == nil || string(r.Arguments) == "null" {
		r.Arguments = json.RawMessage("{}")
	}
	var arguments map[string]any
	if jsonwire.Unmarshal(r.Arguments, &arguments) != nil || r.RequestID == nil || len(r.RequestID) > maxRequestIDBytes {
		return nil, newCallError(CodeExecError, "call_tool requires a request_id of at most %d bytes, and arguments must be a JSON object", maxRequestIDBytes)
	}
	model, _ := arguments["model"].(string)
	c := &call{request: r, key: p.makeCallKey(r), tool: tool, provider: d.tools.ProviderOf(model), initiator: p, listeners: []*peer{p}}
	// Marshal sorts object keys, which a client may order differently when it resends a call.
	content, _ := json.Marshal([]any{tool, arguments})
	c.contentHash = sha256.Sum256(content)
	return c, nil
}

// admitCall starts c or attaches it to an identical running call, and returns nil.
// Otherwise it returns the response to send: a cached result, progress or an error.
func (d *daemon) admitCall(c *call) *responseFrame {
	d.mu.Lock()
	defer d.mu.Unlock()
	if text, ok := d.results.findResult(c.key, c.contentHash); ok {
		return new(c.newResultFrame(text, nil))
	}
	if first := d.running[c.key]; first != nil && first.contentHash == c.contentHash {
		if slices.Contains(first.listeners, c.initiator) {
			return new(c.newProgressFrame("still running"))
		}
		first.listeners = append(first.listeners, c.initiator)
		go d.sendProgress(first, "still running")
		return nil
	}
	if callErr := d.checkAdmission(c); callErr != nil {
		return new(c.newResultFrame("", callErr))
	}
	d.running[c.key] = c
	d.calls.Go(func() { d.runCall(c) })
	return nil
}

// checkAdmission returns an error if c duplicates a running call or exceeds a concurrency limit.
func (d *daemon) checkAdmission(c *call) *CallError {
	var sessionCallCount, providerCallCount int
	for _, other := range d.running {
		sameClient := other.initiator == c.initiator || other.key.owner == c.key.owner && len(c.key.owner) >= minUnguessableIDLength
		isDuplicate := sameClient && other.contentHash == c.contentHash && !slices.Contains(d.DisableCoalesceFor, c.tool)
		if isDuplicate || other.key == c.key {
			return &CallError{
				Code: CodeDuplicate, OriginalRequestID: other.RequestID,
				Message: "this client has a running call with the same request_id or arguments; wait for its result",
			}
		}
		if other.initiator == c.initiator {
			sessionCallCount++
		}
		if other.provider == c.provider {
			providerCallCount++
		}
	}
	var reason string
	switch limit := d.ProviderMaxInflight[c.provider]; {
	case d.stopping:
		reason = "the daemon is stopping"
	case len(d.running) >= d.GlobalMaxInflight:
		reason = fmt.Sprintf("the daemon is at its limit of %d calls (EXAI_WS_GLOBAL_MAX_INFLIGHT)", d.GlobalMaxInflight)
	case sessionCallCount >= d.SessionMaxInflight:
		reason = fmt.Sprintf("this connection is at its limit of %d calls (EXAI_WS_SESSION_MAX_INFLIGHT)", d.SessionMaxInflight)
	case limit > 0 && providerCallCount >= limit:
		reason = fmt.Sprintf("%s is at its limit of %d calls", c.provider, limit)
	default:
		return nil
	}
	return &CallError{Code: CodeOverCapacity, Message: reason + "; retry after retry_after seconds", RetryAfter: d.RetryAfter.Seconds()}
}

func (d *daemon) runCall(c *call) {
	c.initiator.sendFrame(c.newProgressFrame("accepted"))
	c.initiator.sendFrame(responseFrame{Op: "call_tool_ack", RequestID: c.RequestID, Accepted: true, Timeout: d.CallTimeout.Seconds(), Name: c.Name})
	started := time.Now()
	text, callErr := d.executeTool(c)
	d.Logger.Info("", slog.String("logger", MetricsLogger), "t", toUnixSeconds(time.Now()), "op", c.Op, "lat", time.Since(started).Seconds(),
		"sess", c.initiator.sessionID, "name", c.tool, "prov", strings.ToUpper(c.provider))

	c.sendMu.Lock()
	defer c.sendMu.Unlock()
	c.finished = true
	d.mu.Lock()
	delete(d.running, c.key)
	if callErr == nil { // a failed call may be retried with the same request_id
		d.results.addResult(cachedResult{c.key, c.contentHash, text, time.Now().Add(d.ResultTTL)})
	}
	d.mu.Unlock()
	for _, p := range c.listeners {
		p.sendFrame(c.newResultFrame(text, callErr))
	}
}

func (d *daemon) executeTool(c *call) (text string, callErr *CallError) {
	ctx, cancel := context.WithTimeout(d.callCtx, d.CallTimeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			d.Logger.Error("a call panicked", "tool", c.tool, "cause", cause, "stack", string(debug.Stack()))
			callErr = newCallError(CodeExecError, "internal error; see the daemon log for the cause")
		}
	}()
	go runPeriodically(ctx, d.ProgressInterval, func() { d.sendProgress(c, "") })
	text, err := d.tools.Call(ctx, c.tool, c.Arguments, func(note string) { d.sendProgress(c, note) })
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return "", newCallError(CodeTimeout, "the call timed out after %v; increase EXAI_WS_CALL_TIMEOUT, or reduce the input", d.CallTimeout)
	case err != nil:
		return "", newCallError(CodeExecError, "%v", err)
	}
	return text, nil
}

// sendProgress sends note to the listeners of c, unless the result has been sent.
func (d *daemon) sendProgress(c *call, note string) {
	c.sendMu.Lock()
	defer c.sendMu.Unlock()
	if c.finished {
		return
	}
	d.mu.Lock()
	listeners := c.listeners
	d.mu.Unlock()
	for _, p := range listeners {
		p.sendFrame(c.newProgressFrame(note))
	}
}

// MetricsLogger is the "logger" attribute of the record that each finished call logs.
const MetricsLogger = "ws_metrics"

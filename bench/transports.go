package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/transport/daemon"
)

// callTimeout limits the wait for one result.
const callTimeout = 2 * time.Minute

type object = map[string]any

func mustMarshal(value any) json.RawMessage { return must(json.Marshal(value)) }

// A transport calls a tool, and returns the text of its result.
type transport func(tool string, arguments json.RawMessage) (string, error)

// An rpc sends an MCP request, and returns its result. It is safe for concurrent use.
type rpc func(method string, params object) (json.RawMessage, error)

type response struct {
	ID            int64
	Result, Error json.RawMessage
}

func (r response) getResult() (json.RawMessage, error) {
	if r.Result == nil {
		return nil, fmt.Errorf("the server returned the error %s", r.Error)
	}
	return r.Result, nil
}

var lastID atomic.Int64

func newRequest(method string, params object) (int64, []byte) {
	id := lastID.Add(1)
	return id, append(mustMarshal(object{"jsonrpc": "2.0", "id": id, "method": method, "params": params}), '\n')
}

func (send rpc) call(tool string, arguments json.RawMessage) (string, error) {
	raw, err := send("tools/call", object{"name": tool, "arguments": arguments})
	var result struct{ Content []struct{ Text string } }
	if err != nil || json.Unmarshal(raw, &result) != nil || len(result.Content) != 1 {
		return "", errors.Join(err, fmt.Errorf("expected one text block, actual %q", raw))
	}
	return result.Content[0].Text, nil
}

// connectStdio starts a stdio server and performs the initialize handshake.
func (env *environment) connectStdio() rpc {
	cmd := env.newCommand()
	stdin, stdout := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	env.startServer(cmd)
	var pendingResponses sync.Map
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		lines := bufio.NewScanner(stdout)
		for lines.Buffer(make([]byte, 64<<10), 64<<20); lines.Scan(); {
			var r response
			_ = json.Unmarshal(lines.Bytes(), &r) // a line without an id is ignored
			if reply, ok := pendingResponses.LoadAndDelete(r.ID); ok {
				reply.(chan response) <- r
			}
		}
	}()
	send := func(method string, params object) (json.RawMessage, error) {
		id, line := newRequest(method, params)
		reply := make(chan response, 1)
		pendingResponses.Store(id, reply)
		if _, err := stdin.Write(line); err != nil {
			return nil, err
		}
		select {
		case r := <-reply:
			return r.getResult()
		case <-exited:
			return nil, fmt.Errorf("%s exited", env.program)
		case <-time.After(callTimeout):
			return nil, fmt.Errorf("%s did not respond within %v", env.program, callTimeout)
		}
	}
	must(send("initialize", object{"protocolVersion": "2025-11-25", "capabilities": object{}, "clientInfo": object{"name": "bench", "version": "1"}}))
	must(io.WriteString(stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"))
	return send
}

var httpClient = http.Client{Timeout: callTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: 500}}

func postJSON(url string, body []byte) ([]byte, error) {
	req := must(http.NewRequest(http.MethodPost, url, bytes.NewReader(body)))
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Authorization": {"Bearer " + token}}
	resp, err := httpClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, errors.New(resp.Status)
	}
	return io.ReadAll(resp.Body)
}

func (env *environment) connectHTTP() rpc {
	url := env.startNetworkServer("--http", "127.0.0.1:0")
	return func(method string, params object) (json.RawMessage, error) {
		_, request := newRequest(method, params)
		body, err := postJSON(url, request)
		var r response
		if err != nil || json.Unmarshal(body, &r) != nil {
			return nil, errors.Join(err, fmt.Errorf("expected a JSON-RPC response, actual %q", body))
		}
		return r.getResult()
	}
}

func (env *environment) connectWebSocket() transport {
	client := must(daemon.Dial(context.Background(), env.startNetworkServer("--ws"), token))
	return func(tool string, arguments json.RawMessage) (string, error) {
		return client.Call(context.Background(), tool, arguments, nil)
	}
}

// callWithCLI makes the call with the run command, in a new process.
func (env *environment) callWithCLI(tool string, arguments json.RawMessage) (string, error) {
	output, err := env.newCommand("run", tool, "--format", "json", "--json", string(arguments)).Output()
	if err != nil {
		return "", fmt.Errorf("%w: %.2000s", err, output)
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, output)
	return compact.String(), err
}

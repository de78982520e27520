package harness

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// Object is a JSON object: the arguments of a tool, or the params of a request.
type Object = map[string]any

// A Message is a JSON-RPC message from the server.
type Message struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct {
		Code    int
		Message string
	}
}

// A Client sends raw JSON-RPC messages to the binary over stdio. It is safe for concurrent use.
type Client struct {
	*Process
	// Initialized is the result of the handshake.
	Initialized json.RawMessage

	stdin            io.WriteCloser
	mu               sync.Mutex
	lastID           int
	pendingResponses map[string]chan Message // nil once stdout reaches EOF
	received         []Message
}

// Serve starts the stdio server and performs the initialize handshake.
func (e *Env) Serve() *Client {
	e.t.Helper()
	c := e.ServeRaw()
	c.Initialized = c.Request("initialize", Object{
		"protocolVersion": "2025-11-25", "capabilities": Object{}, "clientInfo": Object{"name": "harness", "version": "1"},
	}).Result
	c.Notify("notifications/initialized", Object{})
	return c
}

// ServeRaw starts the stdio server without a handshake.
func (e *Env) ServeRaw() *Client {
	e.t.Helper()
	cmd := e.Command()
	stdin, inErr := cmd.StdinPipe()
	stdout, serverEnd, outErr := os.Pipe()
	if err := errors.Join(inErr, outErr); err != nil {
		e.t.Fatal(err)
	}
	defer serverEnd.Close()
	cmd.Stdout = serverEnd
	c := &Client{stdin: stdin, pendingResponses: map[string]chan Message{}}
	readerDone := make(chan struct{})
	go func() {
		defer close(readerDone)
		defer stdout.Close()
		c.readMessages(stdout)
	}()
	e.t.Cleanup(func() {
		<-readerDone
		for _, message := range c.received {
			if message.Method == invalidJSONMethod {
				e.t.Errorf("stdout contains a line that is not JSON: %s", message.Params)
			}
		}
	})
	c.Process = startProcess(e.t, cmd)
	return c
}

const invalidJSONMethod = "(not JSON)"

func (c *Client) readMessages(stdout io.Reader) {
	lines := bufio.NewReader(stdout)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			break
		}
		var message Message
		if json.Unmarshal(line, &message) != nil {
			message = Message{Method: invalidJSONMethod, Params: line}
		}
		c.mu.Lock()
		c.received = append(c.received, message)
		if responseChan := c.pendingResponses[string(message.ID)]; responseChan != nil && message.Method == "" {
			responseChan <- message
			delete(c.pendingResponses, string(message.ID))
		}
		c.mu.Unlock()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, responseChan := range c.pendingResponses {
		close(responseChan)
	}
	c.pendingResponses = nil
}

// Received returns all messages received so far, including notifications, in order.
func (c *Client) Received() []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.received)
}

// WriteLine sends line unmodified. It ignores write errors, which surface as a missing response.
func (c *Client) WriteLine(line string) { _, _ = io.WriteString(c.stdin, line+"\n") }

func (c *Client) writeMessage(message Object) {
	message["jsonrpc"] = "2.0"
	line, err := json.Marshal(message)
	if err != nil {
		panic(err)
	}
	c.WriteLine(string(line))
}

// Notify sends a notification.
func (c *Client) Notify(method string, params Object) {
	c.writeMessage(Object{"method": method, "params": params})
}

// Send sends a request. The channel receives the response, or is closed if the server exits first.
func (c *Client) Send(method string, params Object) (id int, response <-chan Message) {
	responseChan := make(chan Message, 1)
	c.mu.Lock()
	c.lastID++
	if id = c.lastID; c.pendingResponses == nil {
		close(responseChan)
	} else {
		c.pendingResponses[fmt.Sprint(id)] = responseChan
	}
	c.mu.Unlock()
	c.writeMessage(Object{"id": id, "method": method, "params": params})
	return id, responseChan
}

// Request sends a request and waits for its response.
func (c *Client) Request(method string, params Object) Message {
	c.t.Helper()
	_, responseChan := c.Send(method, params)
	message, ok := <-responseChan
	if !ok {
		c.t.Errorf("the server exited with code %d before it responded to %s:\n%s", c.Wait(), method, c.Stderr())
	}
	return message
}

// Tools returns the names in tools/list.
func (c *Client) Tools() (names []string) {
	c.t.Helper()
	var list struct{ Tools []struct{ Name string } }
	if err := json.Unmarshal(c.Request("tools/list", Object{}).Result, &list); err != nil {
		c.t.Errorf("tools/list: %v", err)
	}
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// Call calls a tool and waits for its result.
func (c *Client) Call(tool string, arguments Object) Result {
	c.t.Helper()
	result, err := c.Request("tools/call", Object{"name": tool, "arguments": arguments}).ToolResult()
	if err != nil {
		c.t.Errorf("%s: %v", tool, err)
	}
	return result
}

// Close closes the server's stdin, and returns its exit code.
func (c *Client) Close() int {
	c.stdin.Close()
	return c.Wait()
}

// A Result is a tool's result. Text is the raw JSON, which includes any other fields.
type Result struct {
	mcptools.Result
	CallID   string `json:"call_id"`
	NextPage int    `json:"next_page"`
	Text     string `json:"-"`
}

// ParseResult reads the JSON of a result, such as the stdout of run.
func ParseResult(text string) (Result, error) {
	result := Result{Text: text}
	var last struct{ Metadata mcptools.Metadata }
	if err := errors.Join(json.Unmarshal([]byte(text), &result), json.Unmarshal([]byte(text), &last)); err != nil {
		return result, fmt.Errorf("%w in %q", err, text)
	}
	result.Metadata, result.IsError = last.Metadata, result.Status == "error"
	return result, nil
}

// ToolResult reads the response to tools/call.
func (m Message) ToolResult() (Result, error) {
	var call struct {
		Content []struct{ Text string }
		IsError bool
	}
	if err := json.Unmarshal(m.Result, &call); err != nil || len(call.Content) != 1 {
		return Result{}, fmt.Errorf("expected one text block, actual result %s and error %+v", m.Result, m.Error)
	}
	result, err := ParseResult(call.Content[0].Text)
	result.IsError = call.IsError
	return result, err
}

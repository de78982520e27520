package stdio

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":{"name":"new","version":"1"}}`

// newTestServer returns a server with one tool, "do", whose behavior is selected by the argument "action".
func newTestServer() *server.MCPServer {
	srv := server.NewMCPServer("test", "1", server.WithToolCapabilities(true))
	srv.AddTool(mcp.NewTool("do"), func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		text := call.GetString("action", "")
		switch text {
		case "wait":
			select {
			case <-time.After(time.Minute):
			case <-ctx.Done():
			}
		case "panic":
			panic("private detail")
		case "burst":
			for i := range 5000 {
				if err := srv.SendNotificationToClient(ctx, "notifications/progress", map[string]any{"progress": i}); err != nil {
					return nil, err
				}
			}
		case "client":
			text = server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo).GetClientInfo().Name
		case "roots":
			roots := server.RootsResponse(call.Params.InputResponses, "r")
			if roots == nil {
				return server.NewInputRequestBuilder("").Roots("r").ToolResult(), nil
			}
			text = ""
			for _, root := range roots.Roots {
				text += root.URI
			}
		case "size":
			text = fmt.Sprint(len(call.GetString("text", "")))
		}
		return mcp.NewToolResultText(text), nil
	})
	return srv
}

type message struct {
	ID     any
	Method string
	Params struct{ Progress int }
	Result struct{ Content []struct{ Text string } }
	Error  struct {
		Code    int
		Message string
	}
}

type client struct {
	testing.TB
	in       io.WriteCloser
	out      io.ReadCloser
	lines    *bufio.Reader
	stop     context.CancelFunc
	serveErr chan error
}

func connectClient(t testing.TB) *client {
	out, serverOut := io.Pipe()
	return connectClientTo(t, out, serverOut)
}

func connectClientTo(t testing.TB, out io.ReadCloser, serverOut io.WriteCloser) *client {
	serverIn, in := io.Pipe()
	ctx, stop := context.WithCancel(context.Background())
	c := &client{t, in, out, bufio.NewReader(out), stop, make(chan error, 1)}
	go func() {
		c.serveErr <- Serve(ctx, newTestServer(), serverIn, serverOut, nil)
		serverOut.Close()
	}()
	t.Cleanup(func() { stop(); in.Close(); out.Close() })
	return c
}

// runWithFakeClock runs test under synctest, where elapsed reports every wait exactly.
func runWithFakeClock(t *testing.T, test func(c *client, elapsed func() time.Duration)) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		test(connectClient(t), func() time.Duration { return time.Since(start) })
	})
}

func (c *client) sendLines(lines ...string) {
	if _, err := io.WriteString(c.in, strings.Join(lines, "\n")+"\n"); err != nil {
		c.Fatal(err)
	}
}

func (c *client) readMessage() (m message) {
	c.Helper()
	line, err := c.lines.ReadBytes('\n')
	if err != nil || json.Unmarshal(line, &m) != nil || bytes.Contains(line, []byte(`"id":null`)) {
		c.Fatalf("read %q: %v", line, err)
	}
	return m
}

func (c *client) assertEqual(actual, expected any) {
	c.Helper()
	if fmt.Sprint(actual) != fmt.Sprint(expected) {
		c.Fatalf("actual %v, expected %v", actual, expected)
	}
}

func (c *client) expectResult(id any, text string) {
	c.Helper()
	if m := c.readMessage(); fmt.Sprint(m.ID) != fmt.Sprint(id) || len(m.Result.Content) != 1 || m.Result.Content[0].Text != text {
		c.Fatalf("actual %+v, expected %q for id %v", m, text, id)
	}
}

func (c *client) expectError(id any, code int) string {
	c.Helper()
	m := c.readMessage()
	c.assertEqual([]any{m.ID, m.Error.Code}, []any{id, code})
	return m.Error.Message
}

func (c *client) expectEOF() {
	c.Helper()
	rest, _ := io.ReadAll(c.lines)
	c.assertEqual(string(rest), "")
	c.assertEqual(<-c.serveErr, nil)
}

func (c *client) initialize(capabilities string) {
	c.sendLines(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","clientInfo":{"name":"old"},"capabilities":`+capabilities+`}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	c.expectError(0, 0)
}

func formatCall(id int, action string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"do","arguments":{"action":%q}}}`, id, action)
}

func formatCancellation(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id)
}

func formatSizedCall(id, size int) string {
	const line = `\tif err != nil { return fmt.Errorf(\"é: %w\", err) }\n`
	return strings.Replace(formatCall(id, "size"), `}}}`, `,"text":"`+strings.Repeat(line, size/50)+`"}}}`, 1)
}

func TestLegacyAndModernProtocols(t *testing.T) {
	c := connectClient(t)
	c.initialize("{}")
	c.sendLines(formatCall(1, "client"))
	c.expectResult(1, "old")

	c = connectClient(t)
	c.sendLines(`{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{` + modernMeta + `}}`)
	c.expectError(1, 0)
	c.sendLines(strings.Replace(formatCall(2, "client"), `"name"`, modernMeta+`,"name"`, 1))
	c.expectResult(2, "new")
}

func TestSlowCallsRunConcurrently(t *testing.T) {
	runWithFakeClock(t, func(c *client, elapsed func() time.Duration) {
		for id := range maxCalls - 1 {
			c.sendLines(formatCall(id, "wait"))
		}
		c.sendLines(formatCall(-1, "quick"))
		c.expectResult(-1, "quick")
		c.sendLines(formatCall(0, "again"))
		c.expectError(nil, mcp.INVALID_REQUEST)
		c.sendLines(formatCall(-2, "wait"), formatCall(-3, "wait"), `{"jsonrpc":"2.0","id":"p","method":"ping"}`)
		c.expectError(-3, mcp.INTERNAL_ERROR)
		c.expectError("p", 0)
		c.assertEqual(elapsed(), "0s")
		for range maxCalls {
			c.assertEqual(c.readMessage().Result.Content, "[{wait}]")
		}
		c.assertEqual(elapsed(), time.Minute)
	})
}

func TestCancelledCallsGetNoResponse(t *testing.T) {
	runWithFakeClock(t, func(c *client, elapsed func() time.Duration) {
		for id := range 200 {
			c.sendLines(formatCall(id, "wait"), formatCancellation(id), formatCancellation(-5))
		}
		c.in.Close()
		c.expectEOF()
		c.assertEqual(elapsed(), "0s")
	})
}

func TestNotificationsPrecedeResponse(t *testing.T) {
	c := connectClient(t)
	c.initialize("{}")
	c.sendLines(formatCall(1, "burst"))
	for i := range 5000 {
		c.assertEqual(c.readMessage().Params.Progress, i)
	}
	c.expectResult(1, "burst")
}

func TestInvalidInputDoesNotStopServer(t *testing.T) {
	c := connectClient(t)
	oversizedParams := `"params":{"id":9,"x":"` + strings.Repeat("x", maxLineBytes) + `"}`
	for _, invalid := range []struct {
		line string
		id   any
		code int
	}{
		{"garbage \xff", nil, mcp.PARSE_ERROR},
		{"[" + formatCall(1, "batch") + "]", nil, mcp.INVALID_REQUEST},
		{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, nil, mcp.INVALID_REQUEST},
		{`{"jsonrpc":"2.0","id":7,"method":"notifications/cancelled"}`, 7, mcp.METHOD_NOT_FOUND},
		{`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"arguments":{"a":` + strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20) + `}}}`, 2, mcp.PARSE_ERROR},
		{`{"jsonrpc":"2.0","id":3,"method":"tools/call",` + oversizedParams + `}`, 3, mcp.INVALID_REQUEST},
		{`{"method":"tools/call",` + oversizedParams + `,"jsonrpc":"2.0","id":"last"}`, "last", mcp.INVALID_REQUEST},
		{`{"method":"tools/call",` + oversizedParams + `}`, nil, mcp.INVALID_REQUEST},
		{`{"jsonrpc":"2.0","id":4,"method":"nope"}`, 4, mcp.METHOD_NOT_FOUND},
		{formatCall(5, "panic"), 5, mcp.INTERNAL_ERROR},
	} {
		c.sendLines(invalid.line)
		c.assertEqual(strings.Contains(c.expectError(invalid.id, invalid.code), "private"), false)
		c.sendLines("", " \r", `{"jsonrpc":"2.0","id":77,"result":{}}`, "\ufeff"+formatCall(6, "alive")+"\r")
		c.expectResult(6, "alive")
	}
}

func TestLargeArgumentsAreNotTruncated(t *testing.T) {
	c := connectClient(t)
	c.sendLines(formatSizedCall(1, 2_000_000))
	c.expectResult(1, fmt.Sprint(2_000_000/50*len("\tif err != nil { return fmt.Errorf(\"é: %w\", err) }\n")))
}

func TestCallsFinishAfterEOF(t *testing.T) {
	runWithFakeClock(t, func(c *client, elapsed func() time.Duration) {
		c.sendLines(`{"jsonrpc":"2.0","id":2,"method":"subscriptions/listen","params":{` + modernMeta + `,"notifications":{"toolsListChanged":true}}}`)
		c.assertEqual(c.readMessage().Method, "notifications/subscriptions/acknowledged")
		_, _ = io.WriteString(c.in, formatCall(1, "wait")) // without a trailing newline
		c.in.Close()
		c.expectResult(1, "wait")
		c.expectEOF()
		c.assertEqual(elapsed(), time.Minute)
	})
}

func TestServeReturnsWithoutDelay(t *testing.T) {
	for name, end := range map[string]func(*client){
		"context":       func(c *client) { c.sendLines(formatCall(2, "never read")); c.stop() },
		"closed output": func(c *client) { c.out.Close(); c.sendLines(formatCall(2, "quick")) },
	} {
		t.Run(name, func(t *testing.T) {
			runWithFakeClock(t, func(c *client, elapsed func() time.Duration) {
				c.sendLines(formatCall(1, "wait"))
				end(c)
				c.assertEqual(<-c.serveErr, nil)
				c.assertEqual(elapsed(), "0s")
			})
		})
	}
}

func TestServeReturnsWhenClientExits(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("on Windows only a write detects a closed pipe")
	}
	out, serverOut, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	c := connectClientTo(t, out, serverOut)
	c.sendLines(formatCall(1, "wait"))
	c.in.Close()
	c.out.Close()
	select {
	case err := <-c.serveErr:
		c.assertEqual(err, nil)
	case <-time.After(30 * time.Second):
		t.Fatal("Serve did not return after both pipes were closed")
	}
}

func TestRoots(t *testing.T) {
	const rootsResult = `"result":{"roots":[{"uri":"file:///a"}]}`
	sendResponse := func(c *client, request message, body string) {
		c.assertEqual(request.Method, "roots/list")
		c.sendLines(fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,%s}`, request.ID, body))
	}
	runWithFakeClock(t, func(c *client, elapsed func() time.Duration) {
		c.initialize("{}")
		c.sendLines(formatCall(1, "roots"))
		c.expectResult(1, "") // no roots capability, so no roots/list request

		c.initialize(`{"roots":{"listChanged":true}}`)
		for body, expected := range map[string]string{rootsResult: "file:///a", `"error":{"code":-1}`: "", `"result":7`: ""} {
			c.sendLines(formatCall(1, "roots"))
			sendResponse(c, c.readMessage(), body)
			c.expectResult(1, expected)
			c.sendLines(formatCall(2, "roots"))
			c.expectResult(2, expected)
			c.sendLines(`{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}`)
		}
		c.assertEqual(elapsed(), "0s")

		c.sendLines(formatCall(1, "roots"))
		pendingRequest := c.readMessage()
		c.expectResult(1, "")
		c.sendLines(formatCall(2, "roots"))
		c.expectResult(2, "")
		sendResponse(c, pendingRequest, rootsResult)
		c.sendLines(formatCall(3, "roots"))
		c.expectResult(3, "file:///a")
		c.assertEqual(elapsed(), rootsTimeout)
	})
}

// BenchmarkCall compares Serve with mcp-go's HandleMessage alone.
func BenchmarkCall(b *testing.B) {
	for _, size := range []int{100, 2_000_000} {
		line := []byte(formatSizedCall(1, size) + "\n")
		b.Run(fmt.Sprintf("%dB/Serve", size), func(b *testing.B) {
			c := connectClient(b)
			for b.Loop() {
				_, _ = c.in.Write(line)
				if _, err := c.lines.ReadSlice('\n'); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(fmt.Sprintf("%dB/HandleMessage", size), func(b *testing.B) {
			srv := newTestServer()
			for b.Loop() {
				srv.HandleMessage(b.Context(), line)
			}
		})
	}
}

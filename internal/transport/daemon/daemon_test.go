package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"uuid"

	"github.com/coder/websocket"
)

// A fixture is a daemon with one tool, "do", whose behavior is selected by the argument "action".
type fixture struct {
	url         string
	callCount   atomic.Int64
	release     chan struct{}
	stop        func()
	waitForExit func() error
}

func (*fixture) List() []Tool { return []Tool{{"do", "Does it.", []byte(`{"type":"object"}`)}} }

func (*fixture) Lookup(name string) (string, error) {
	if name != "do" && name != "alias" {
		return "", errors.New("no such tool")
	}
	return "do", nil
}

func (*fixture) ProviderOf(model string) string { return model }

func (r *fixture) Call(ctx context.Context, _ string, arguments json.RawMessage, progress func(string)) (string, error) {
	run := r.callCount.Add(1)
	var args struct{ Action string }
	_ = json.Unmarshal(arguments, &args)
	switch {
	case strings.HasPrefix(args.Action, "wait"):
		select {
		case <-r.release:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	case args.Action == "note":
		progress("halfway")
	case args.Action == "fail":
		return "", errors.New("tool failed")
	case args.Action == "panic":
		panic("private detail")
	}
	return fmt.Sprint("run ", run), nil
}

func startDaemon(t testing.TB, config Config) *fixture {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	r := &fixture{url: "ws://" + listener.Addr().String(), release: make(chan struct{}), stop: stop, waitForExit: sync.OnceValue(func() error { return <-served })}
	config.Token, config.Logger, config.LogDir = "token", slog.New(slog.DiscardHandler), cmp.Or(config.LogDir, t.TempDir())
	config.MaxBytes, config.RetryAfter = cmp.Or(config.MaxBytes, 32<<20), time.Second
	config.GlobalMaxInflight, config.SessionMaxInflight = cmp.Or(config.GlobalMaxInflight, 24), cmp.Or(config.SessionMaxInflight, 8)
	for _, wait := range []*time.Duration{
		&config.HelloTimeout, &config.CallTimeout, &config.PingInterval, &config.PingTimeout, &config.ProgressInterval, &config.ResultTTL, &config.ShutdownGrace,
	} {
		*wait = cmp.Or(*wait, 300*time.Second)
	}
	go func() { served <- Serve(ctx, listener, r, config) }()
	t.Cleanup(func() {
		stop()
		if err := r.waitForExit(); err != nil {
			t.Error(err)
		}
	})
	return r
}

type testConn struct {
	testing.TB
	*websocket.Conn
}

func (r *fixture) dial(t testing.TB) testConn {
	conn, _, err := websocket.Dial(t.Context(), r.url+"/any/path", nil) //nolint:bodyclose // the library closes it
	if err != nil {
		t.Fatal(err)
	}
	conn.SetReadLimit(-1)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return testConn{t, conn}
}

func (r *fixture) openSession(t testing.TB, session string) testConn {
	w := r.dial(t)
	w.sendFrame(`{"op":"hello","token":"token","session_id":"` + session + `"}`).expectFrames(`"op":"hello_ack","ok":true,"session_id":"`)
	return w
}

func (w testConn) sendFrame(frame string) testConn {
	if err := w.Write(w.Context(), websocket.MessageText, []byte(frame)); err != nil {
		w.Fatal(err)
	}
	return w
}

func (w testConn) sendCall(id, action string) testConn {
	return w.sendFrame(fmt.Sprintf(`{"op":"call_tool","request_id":%q,"name":"do","arguments":{"action":%q}}`, id, action))
}

func (w testConn) readFrame() (string, error) {
	ctx, cancel := context.WithTimeout(w.Context(), 30*time.Second)
	defer cancel()
	_, frame, err := w.Read(ctx)
	return string(frame), err
}

// expectFrames reads one frame for each of texts, and checks that the frame contains it.
func (w testConn) expectFrames(texts ...string) testConn {
	w.Helper()
	for _, text := range texts {
		if frame, err := w.readFrame(); err != nil || !strings.Contains(frame, text) {
			w.Fatalf("actual %s (%v), expected %s", frame, err, text)
		}
	}
	return w
}

func (w testConn) expectAccepted() testConn {
	w.Helper()
	return w.expectFrames(`"note":"accepted"`, `"op":"call_tool_ack"`)
}

func (w testConn) expectClose(expected websocket.StatusCode) {
	w.Helper()
	if frame, err := w.readFrame(); websocket.CloseStatus(err) != expected {
		w.Fatalf("actual %s (%v), expected the close status %d", frame, err, expected)
	}
}

func TestHandshake(t *testing.T) {
	r := startDaemon(t, Config{})
	r.dial(t).sendFrame(`{`).expectFrames(`{"op":"hello_ack","ok":false,"error":"invalid_hello"}`).expectClose(4000)
	r.dial(t).sendFrame(`{"op":"list_tools"}`).expectFrames(`missing_hello`).expectClose(4001)
	r.dial(t).sendFrame(`{"op":"hello"}`).expectFrames(`unauthorized`).expectClose(4003)
	r.dial(t).sendFrame(`{"op":"hello","token":"wrong"}`).expectFrames(`unauthorized`).expectClose(4003)
	r.dial(t).sendFrame(`{"op":"hello","token":"token","session_id":7}`).expectFrames(`"ok":true`)
	startDaemon(t, Config{HelloTimeout: time.Millisecond}).dial(t).expectClose(4002)

	for _, options := range []websocket.DialOptions{{Host: "other.example"}, {HTTPHeader: http.Header{"Origin": {"https://other.example"}}}} {
		if _, resp, _ := websocket.Dial(t.Context(), r.url, &options); resp == nil || resp.StatusCode != http.StatusForbidden { //nolint:bodyclose // as above
			t.Errorf("%+v was not rejected", options)
		}
	}
}

func TestOps(t *testing.T) {
	r := startDaemon(t, Config{MaxBytes: 1000})
	w := r.openSession(t, "")
	w.sendFrame(`{"op":"list_tools"}`).expectFrames(`{"op":"list_tools_res","tools":[{"name":"do","description":"Does it.","inputSchema":{"type":"object"}}]}`)
	w.sendFrame(`{"op":"health"}`).expectFrames(`"sessions":1,"global_capacity":24`)
	w.sendFrame(`nonsense`).expectFrames(`{"op":"error","message":"invalid_json"}`)
	w.sendFrame(`{"op":"dance"}`).expectFrames(`Unknown op: dance`)
	w.sendCall("1", "note").expectFrames(`"note":"accepted"`, `{"op":"call_tool_ack","request_id":"1","name":"do","accepted":true,"timeout":300}`,
		`"note":"halfway"`, `{"op":"call_tool_res","request_id":"1","outputs":[{"type":"text","text":"run 1"}]}`)
	w.sendFrame(`{"op":"call_tool","request_id":2,"name":"alias"}`).expectAccepted().expectFrames(`"request_id":2,"outputs"`)
	w.sendFrame(`{"op":"call_tool","request_id":3,"name":"nope"}`).expectFrames(CodeToolNotFound)
	w.sendFrame(`{"op":"call_tool","request_id":3,"name":5}`).expectFrames(`"request_id":3,"error":{"code":"TOOL_NOT_FOUND"`)
	w.sendFrame(`{"op":"call_tool","request_id":4,"name":"do","arguments":[]}`).expectFrames(`must be a JSON object`)
	w.sendCall("5", "fail").expectAccepted().expectFrames(`{"code":"EXEC_ERROR","message":"tool failed"}`)
	w.sendCall("5", "fail").expectAccepted().expectFrames(CodeExecError)
	w.sendCall("6", "panic").expectAccepted().expectFrames(`see the daemon log`)

	w.sendFrame(`{"op":"rotate_token","old":"token"}`).expectFrames(`"ok":false,"error":"missing_params"`)
	w.sendFrame(`{"op":"rotate_token","old":"wrong","new":"next"}`).expectFrames(`"ok":false,"error":"unauthorized"`)
	w.sendFrame(`{"op":"rotate_token","old":"token","new":"next"}`).expectFrames(`{"op":"rotate_token_res","ok":true}`)
	r.dial(t).sendFrame(`{"op":"hello","token":"token"}`).expectFrames(`unauthorized`)
	r.dial(t).sendFrame(`{"op":"hello","token":"next"}`).expectFrames(`"ok":true`)
	w.sendCall("7", strings.Repeat("x", 1000)).expectClose(websocket.StatusMessageTooBig)
}

func TestLongCallsSendHeartbeatsAndFinish(t *testing.T) {
	r := startDaemon(t, Config{ProgressInterval: time.Millisecond})
	w := r.openSession(t, "").sendCall("1", "wait").expectAccepted().expectFrames(`"op":"progress"`, `"op":"progress"`, `"op":"progress"`)
	close(r.release)
	for frame := ""; !strings.Contains(frame, "run 1"); {
		if frame, _ = w.readFrame(); frame == "" {
			t.Fatal("no result")
		}
	}
	w.sendFrame(`{"op":"health"}`).expectFrames("health_res") // no progress follows the result
	startDaemon(t, Config{CallTimeout: time.Millisecond}).openSession(t, "").sendCall("1", "wait").expectAccepted().expectFrames(CodeTimeout)
}

func TestLimits(t *testing.T) {
	r := startDaemon(t, Config{GlobalMaxInflight: 4, SessionMaxInflight: 2, ProviderMaxInflight: map[string]int{"glm": 1}})
	a, b, c := r.openSession(t, ""), r.openSession(t, ""), r.openSession(t, "")
	const onGLM = `{"op":"call_tool","request_id":"g","name":"do","arguments":{"action":"wait","model":"glm"}}`
	a.sendFrame(onGLM).expectAccepted().sendCall("2", "wait").expectAccepted().sendCall("3", "quick").expectFrames(`SESSION_MAX_INFLIGHT); retry after retry_after seconds","retry_after":1`)
	b.sendFrame(onGLM).expectFrames("glm is at its limit").sendCall("1", "wait").expectAccepted()
	c.sendCall("1", "wait").expectAccepted().sendCall("2", "quick").expectFrames("GLOBAL_MAX_INFLIGHT")
	close(r.release)
	a.expectFrames("outputs", "outputs").sendCall("3", "quick").expectAccepted().expectFrames("outputs")
}

func TestReplayAfterAReconnect(t *testing.T) {
	r, session := startDaemon(t, Config{}), uuid.New().String()
	first := r.openSession(t, session).sendCall("1", "wait").expectAccepted().sendCall("1", "wait").expectFrames("still running")
	first.sendCall("2", "wait").expectFrames(`"original_request_id":"1"`).sendCall("1", "other").expectFrames(CodeDuplicate)
	_ = first.CloseNow()
	second := r.openSession(t, session).sendCall("1", "wait").expectFrames("still running")
	close(r.release)
	second.expectFrames("run 1")
	third := r.openSession(t, session).sendCall("1", "wait").expectFrames("run 1")
	third.sendCall("2", "wait").expectAccepted().expectFrames("run 2")  // the files may have changed
	third.sendCall("1", "other").expectAccepted().expectFrames("run 3") // different arguments

	startDaemon(t, Config{ResultTTL: time.Nanosecond}).openSession(t, "").sendCall("1", "").expectAccepted().expectFrames("run 1").sendCall("1", "").expectAccepted().expectFrames("run 2")
}

func TestEquivalentArgumentsReplayCachedResult(t *testing.T) {
	const call = `{"op":"call_tool","request_id":"r1","name":"do","arguments":`
	w := startDaemon(t, Config{}).openSession(t, "").sendFrame(call + `{"a":"é","b":{"c":1,"d":2}}}`).expectAccepted().expectFrames("run 1")
	w.sendFrame(call + `{"b": {"d": 2, "c": 1.0}, "a": "\u00e9"}}`).expectFrames("run 1")
}

func TestCallsAreIsolatedBetweenClients(t *testing.T) {
	id := uuid.New().String()
	for _, c := range []struct{ sessionA, idA, sessionB, idB string }{
		{uuid.New().String(), id, uuid.New().String(), id},
		{"", id, "", id},
		{"test", "1", "test", "1"},
		{"test", id, "test", uuid.New().String()},
	} {
		r := startDaemon(t, Config{})
		a := r.openSession(t, c.sessionA).sendCall(c.idA, "wait").expectAccepted()
		b := r.openSession(t, c.sessionB).sendCall(c.idB, "wait").expectAccepted()
		close(r.release)
		a.expectFrames("outputs")
		b.expectFrames("outputs")
		a.sendCall(c.idA, "quick").expectAccepted().expectFrames("run 3")
		b.sendCall(c.idB, "quick").expectAccepted().expectFrames("run 4")
	}
}

func TestResultCacheIsBounded(t *testing.T) {
	var store resultCache
	text := strings.Repeat("x", 1<<20)
	for i := range 100 {
		store.addResult(cachedResult{key: callKey{requestID: fmt.Sprint(i)}, text: text, expiresAt: time.Now().Add(time.Hour)})
	}
	if _, newest := store.findResult(callKey{requestID: "99"}, [32]byte{}); !newest || len(store.byKey) != 63 {
		t.Fatalf("the cache contains %d results; newest found: %v", len(store.byKey), newest)
	}
}

func TestShutdownWaitsForCalls(t *testing.T) {
	file := filepath.Join(t.TempDir(), "logs", "ws_daemon.health.json")
	r := startDaemon(t, Config{LogDir: filepath.Dir(file)})
	w := r.openSession(t, "").sendCall("1", "wait").expectAccepted()
	var h health
	for start := time.Now(); h.PID != os.Getpid() || !strings.HasSuffix(r.url, fmt.Sprint(h.Host, ":", h.Port)); time.Sleep(time.Millisecond) {
		data, _ := os.ReadFile(file)
		if _ = json.Unmarshal(data, &h); time.Since(start) > 30*time.Second {
			t.Fatalf("the health file contains %q", data)
		}
	}
	r.stop()
	for i := 2; ; i++ {
		if frame, _ := w.sendCall(fmt.Sprint(i), "quick").readFrame(); strings.Contains(frame, "stopping") {
			break
		}
		w.expectFrames("call_tool_ack", "outputs")
	}
	close(r.release)
	w.expectFrames(`"request_id":"1","outputs"`).expectClose(websocket.StatusGoingAway)
	_ = r.waitForExit()
	if remainingFiles, _ := os.ReadDir(filepath.Dir(file)); len(remainingFiles) > 0 {
		t.Errorf("%v was not removed at shutdown", remainingFiles)
	}
}

func TestClient(t *testing.T) {
	r := startDaemon(t, Config{})
	if _, err := Dial(t.Context(), r.url, "wrong"); err == nil || !strings.Contains(err.Error(), "EXAI_WS_TOKEN") {
		t.Fatalf("an invalid token returned %v", err)
	}
	client, err := Dial(t.Context(), r.url, "token")
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	tools, err := client.List(t.Context())
	if err != nil || len(tools) != 1 || tools[0].Name != "do" {
		t.Fatalf("listed %v, %v", tools, err)
	}
	var notes []string
	text, err := client.Call(t.Context(), "do", []byte(`{"action":"note"}`), func(note string) { notes = append(notes, note) })
	if actual := fmt.Sprint(text, notes, err); actual != "run 1[accepted halfway] <nil>" {
		t.Fatal(actual)
	}
	_, err = client.Call(t.Context(), "nope", nil, nil)
	if callErr, ok := errors.AsType[*CallError](err); !ok || callErr.Code != CodeToolNotFound {
		t.Fatal(err)
	}
}

// FuzzFrames checks that any frame gets a JSON response, and leaves the connection usable.
func FuzzFrames(f *testing.F) {
	for _, seed := range []string{
		``, `null`, `[]`, `{"op":7}`, `{"op":"hello"}`, `{"op":"list_tools"}`, "{\"op\":\"\xff\"}", strings.Repeat("[", 20000),
		`{"op":"call_tool","request_id":{"a":[]},"name":"do","arguments":{"action":"note","model":3}}`,
		"{\"op\":\"call_tool\",\"request_id\":\"\xff\",\"name\":\"do\",\"arguments\":null}", `{"op":"rotate_token","old":"a","new":"b"}`,
	} {
		f.Add(seed)
	}
	r := startDaemon(f, Config{GlobalMaxInflight: 1 << 20})
	close(r.release)
	conn := r.openSession(f, "").Conn
	f.Fuzz(func(t *testing.T, frame string) {
		w, sentinel := testConn{t, conn}, uuid.New().String()
		w.sendFrame(frame).sendFrame(`{"op":"` + sentinel + `"}`)
		for response := ""; !strings.Contains(response, sentinel); {
			var err error
			if response, err = w.readFrame(); err != nil || !json.Valid([]byte(response)) || strings.ToValidUTF8(response, "") != response {
				t.Fatalf("invalid response %q, %v", response, err)
			}
		}
	})
}

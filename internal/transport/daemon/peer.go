package daemon

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
	"uuid"

	"github.com/coder/websocket"
)

const (
	maxPeers      = 1024
	maxHelloBytes = 16 << 10

	closeInvalidHello websocket.StatusCode = 4000
	closeMissingHello websocket.StatusCode = 4001
	closeHelloTimeout websocket.StatusCode = 4002
	closeUnauthorized websocket.StatusCode = 4003
)

// A peer is one connection.
type peer struct {
	conn            *websocket.Conn
	writeTimeout    time.Duration
	sessionID       string // issued by the daemon
	clientSessionID string // the session_id in its hello
}

func (p *peer) sendFrame(frame any) {
	ctx, cancel := context.WithTimeout(context.Background(), p.writeTimeout)
	defer cancel()
	if data, err := json.Marshal(frame); err != nil || p.conn.Write(ctx, websocket.MessageText, data) != nil {
		_ = p.conn.CloseNow()
	}
}

func (d *daemon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.peers.Add(1)
	defer d.peers.Done()
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // the guard has checked Origin
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // the connection may already be closed
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(d.callCtx, func() { _ = conn.Close(websocket.StatusGoingAway, "the daemon is stopping") })()

	p := &peer{conn: conn, writeTimeout: d.PingTimeout, sessionID: uuid.New().String()}
	if !d.performHandshake(ctx, p) {
		return
	}
	defer d.sessionCount.Add(-1)
	if d.sessionCount.Add(1) > maxPeers {
		p.rejectHello(websocket.StatusTryAgainLater, "too_many_sessions")
		return
	}
	p.sendFrame(statusFrame{Op: "hello_ack", OK: true, SessionID: p.sessionID})
	conn.SetReadLimit(d.MaxBytes)
	go runPeriodically(ctx, d.PingInterval, func() {
		ctx, cancel := context.WithTimeout(ctx, d.PingTimeout)
		defer cancel()
		if conn.Ping(ctx) != nil {
			_ = conn.CloseNow()
		}
	})
	for {
		_, frame, err := conn.Read(ctx)
		if err != nil {
			return
		}
		d.dispatchFrame(p, frame)
	}
}

func (d *daemon) performHandshake(ctx context.Context, p *peer) bool {
	p.conn.SetReadLimit(maxHelloBytes)
	helloTimer := time.AfterFunc(d.HelloTimeout, func() { _ = p.conn.Close(closeHelloTimeout, "no hello") })
	_, frame, err := p.conn.Read(ctx)
	hello, isJSON := parseRequest(frame)
	switch beforeTimeout := helloTimer.Stop(); {
	case err != nil || !beforeTimeout:
	case !isJSON:
		p.rejectHello(closeInvalidHello, "invalid_hello")
	case hello.Op != "hello":
		p.rejectHello(closeMissingHello, "missing_hello")
	case !d.guard.AcceptsToken(hello.Token):
		p.rejectHello(closeUnauthorized, "unauthorized")
	default:
		p.clientSessionID = hello.SessionID
		return true
	}
	return false
}

func (p *peer) rejectHello(status websocket.StatusCode, reason string) {
	p.sendFrame(statusFrame{Op: "hello_ack", Error: reason})
	_ = p.conn.Close(status, reason)
}

func (d *daemon) dispatchFrame(p *peer, frame []byte) {
	r, isJSON := parseRequest(frame)
	if !isJSON {
		p.sendFrame(responseFrame{Op: "error", Message: "invalid_json"})
		return
	}
	switch r.Op {
	case "call_tool":
		d.callTool(p, r)
	case "list_tools":
		p.sendFrame(responseFrame{Op: "list_tools_res", Tools: d.tools.List()})
	case "health":
		p.sendFrame(statusFrame{Op: "health_res", OK: true, Health: d.getHealth()})
	case "rotate_token":
		response := statusFrame{Op: "rotate_token_res"}
		if r.Old == "" || r.New == "" {
			response.Error = "missing_params"
		} else if response.OK = d.guard.RotateToken(r.Old, r.New); !response.OK {
			response.Error = "unauthorized"
		}
		p.sendFrame(response)
	default:
		p.sendFrame(responseFrame{Op: "error", Message: "Unknown op: " + r.Op})
	}
}

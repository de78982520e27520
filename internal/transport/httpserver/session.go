package httpserver

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const (
	minSecretLength    = 26 // characters, as from rand.Text
	maxClientNameBytes = 100
)

type sessionKey struct{}

// session is scoped to one request. mcp-go identifies a call to cancel by session id
// and request id, so clients must not share a session id, including the empty one.
//
// Before protocol revision 2026-07-28, initialize returns the id SECRET.NAME, where NAME
// is the encoded client name, the only state that a replica needs. Any other request
// gets a random id that is never sent, and is cancelled by closing the connection.
type session struct {
	server.ClientSession // mcp-go's session, which forwards notifications to the response

	id               string
	isModernProtocol bool
	info             mcp.Implementation
	responseHeader   http.Header
	disconnected     <-chan struct{}
}

var (
	_ server.SessionWithClientInfo = (*session)(nil)
	_ server.SessionWithRoots      = (*session)(nil)
)

// newSession removes the session id header from r, and reports whether it is well-formed.
func newSession(w http.ResponseWriter, r *http.Request) (*session, bool) {
	s := &session{
		id:               r.Header.Get(server.HeaderKeySessionID),
		isModernProtocol: mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion)),
		responseHeader:   w.Header(),
		disconnected:     r.Context().Done(),
	}
	r.Header.Del(server.HeaderKeySessionID)
	if s.id == "" || s.isModernProtocol {
		s.id = rand.Text()
		return s, true
	}
	secret, encoded, hasSeparator := strings.Cut(s.id, ".")
	name, err := base64.RawURLEncoding.DecodeString(encoded)
	s.info.Name = string(name)
	return s, hasSeparator && err == nil && len(secret) >= minSecretLength
}

func (e *endpoint) installSession(ctx context.Context, _ *http.Request) context.Context {
	s, ok := ctx.Value(sessionKey{}).(*session)
	if !ok {
		return ctx
	}
	s.ClientSession = server.ClientSessionFromContext(ctx)
	return e.srv.WithContext(ctx, s)
}

func (s *session) SessionID() string                 { return s.id }
func (s *session) GetClientInfo() mcp.Implementation { return s.info }

// The server sends no log messages, so the log level has no effect.
func (s *session) SetLogLevel(mcp.LoggingLevel)  {}
func (s *session) GetLogLevel() mcp.LoggingLevel { return mcp.LoggingLevelEmergency }

// SetClientInfo is called for initialize, and for every request from 2026-07-28 on.
func (s *session) SetClientInfo(info mcp.Implementation) {
	s.info = info
	if !s.isModernProtocol {
		name := info.Name[:min(len(info.Name), maxClientNameBytes)]
		s.responseHeader.Set(server.HeaderKeySessionID, rand.Text()+"."+base64.RawURLEncoding.EncodeToString([]byte(name)))
	}
}

// Empty capabilities prevent server-to-client requests: the response could reach
// another replica, and the client's roots are on another machine.
func (s *session) GetClientCapabilities() mcp.ClientCapabilities { return mcp.ClientCapabilities{} }
func (s *session) SetClientCapabilities(mcp.ClientCapabilities)  {}

func (s *session) ListRoots(context.Context, mcp.ListRootsRequest) (*mcp.ListRootsResult, error) {
	return &mcp.ListRootsResult{}, nil
}

// NotificationChannel waits for capacity, because mcp-go drops a notification if the channel is full.
func (s *session) NotificationChannel() chan<- mcp.JSONRPCNotification {
	channel := s.ClientSession.NotificationChannel()
	for len(channel) > cap(channel)/2 {
		select {
		case <-time.After(time.Millisecond):
		case <-s.disconnected:
			return channel
		}
	}
	return channel
}

package stdio

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const rootsTimeout = 3 * time.Second

// session implements [server.ClientSession] for the stdio client.
type session struct {
	id          string
	out         *output
	initialized atomic.Bool
	inputCtx    context.Context // cancelled when the input reaches EOF
	cancelInput context.CancelFunc

	mu             sync.Mutex
	info           mcp.Implementation
	capabilities   mcp.ClientCapabilities
	roots          *rootsQuery            // the current query, shared by all calls
	pendingQueries map[string]*rootsQuery // by request id
}

// A rootsQuery is one roots/list request. After its deadline, calls no longer
// wait for it, but a late response is still used by subsequent calls.
type rootsQuery struct {
	deadline time.Time
	done     chan struct{}
	result   mcp.ListRootsResult
}

var (
	_ server.SessionWithClientInfo = (*session)(nil)
	_ server.SessionWithRoots      = (*session)(nil)
)

func newSession(out *output) *session {
	s := &session{id: "stdio-" + rand.Text(), out: out, pendingQueries: map[string]*rootsQuery{}}
	s.inputCtx, s.cancelInput = context.WithCancel(context.Background())
	return s
}

func (s *session) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *session) SessionID() string { return s.id }
func (s *session) Initialize()       { s.initialized.Store(true) }
func (s *session) Initialized() bool { return s.initialized.Load() }

// The server sends no log messages, so the log level has no effect.
func (s *session) SetLogLevel(mcp.LoggingLevel)  {}
func (s *session) GetLogLevel() mcp.LoggingLevel { return mcp.LoggingLevelEmergency }

func (s *session) NotificationChannel() chan<- mcp.JSONRPCNotification {
	return s.out.waitForNotificationCapacity()
}

func (s *session) GetClientInfo() mcp.Implementation {
	defer s.lock()()
	return s.info
}

func (s *session) SetClientInfo(info mcp.Implementation) {
	defer s.lock()()
	s.info = info
}

func (s *session) GetClientCapabilities() mcp.ClientCapabilities {
	defer s.lock()()
	return s.capabilities
}

func (s *session) SetClientCapabilities(capabilities mcp.ClientCapabilities) {
	defer s.lock()()
	s.capabilities = capabilities
}

// ListRoots returns an empty list if the client lacks the roots capability or does not respond within rootsTimeout.
func (s *session) ListRoots(ctx context.Context, _ mcp.ListRootsRequest) (*mcp.ListRootsResult, error) {
	if s.GetClientCapabilities().Roots == nil {
		return &mcp.ListRootsResult{}, nil
	}
	query, request := s.getRootsQuery()
	s.out.enqueueMessage(request)
	select {
	case <-query.done:
	case <-time.After(time.Until(query.deadline)):
	case <-s.inputCtx.Done():
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer s.lock()()
	return &mcp.ListRootsResult{Roots: query.result.Roots}, nil
}

// getRootsQuery returns the current query and, if it is new, the request to send.
func (s *session) getRootsQuery() (_ *rootsQuery, request mcp.JSONRPCMessage) {
	defer s.lock()()
	if s.roots == nil {
		id := mcp.NewRequestId("roots-" + rand.Text())
		s.roots = &rootsQuery{deadline: time.Now().Add(rootsTimeout), done: make(chan struct{})}
		s.pendingQueries[id.String()] = s.roots
		request = map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "id": id, "method": mcp.MethodListRoots}
	}
	return s.roots, request
}

// deliverResponse completes the pending query with the given id. result is nil for an error response.
func (s *session) deliverResponse(id mcp.RequestId, result json.RawMessage) {
	defer s.lock()()
	if query := s.pendingQueries[id.String()]; query != nil {
		delete(s.pendingQueries, id.String())
		if json.Unmarshal(result, &query.result) != nil {
			query.result.Roots = nil
		}
		close(query.done)
	}
}

func (s *session) invalidateRoots() {
	defer s.lock()()
	s.roots = nil
}

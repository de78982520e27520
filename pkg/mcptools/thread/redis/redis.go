// Package redis is a [thread.Store] in Redis or Valkey, for servers on several
// machines. Every write is one Lua script, and is therefore atomic.
package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/internal/record"
)

// keyPrefix includes the version of the stored format.
const keyPrefix = "ex-mcp:v1:"

// Store implements [thread.Store].
type Store struct {
	address string
	client  *goredis.Client

	isMigrated    atomic.Bool  // migratedKey is known to exist
	lastScanNanos atomic.Int64 // Unix time of the last scan by Delete
}

// New returns the store at a redis://, rediss:// or unix:// URL. It connects on
// first use, and reconnects after a connection error.
func New(url string) (*Store, error) {
	options, err := goredis.ParseURL(url)
	if err != nil {
		// The parser's own message may quote the password.
		return nil, errors.New("the Redis URL is invalid; use redis://[user:password@]host[:port][/db], or rediss:// for TLS, with any special character in the password percent-encoded")
	}
	options.MaxRetries = -1 // a write whose reply was lost may have been applied
	options.DialTimeout = cmp.Or(options.DialTimeout, 2*time.Second)
	options.ReadTimeout = cmp.Or(options.ReadTimeout, 5*time.Second)
	options.ContextTimeoutEnabled = true
	options.Protocol = 2
	options.DisableIdentity = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	dial := goredis.NewDialer(options)
	options.Dialer = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			conn = newFailedConn(err)
		}
		return conn, nil
	}
	return &Store{address: options.Addr, client: goredis.NewClient(options)}, nil
}

// Close closes the store's connections.
func (s *Store) Close() error { return s.client.Close() }

// failedConn returns a dial error from Read and Write. If the dialer returned the
// error, the go-redis pool would log to stderr, redial with delays, and keep
// rejecting commands for some time after Redis has recovered.
type failedConn struct {
	net.Conn
	err error
}

func newFailedConn(err error) net.Conn {
	conn, _ := net.Pipe()
	return failedConn{conn, err}
}

func (c failedConn) Read([]byte) (int, error)  { return 0, c.err }
func (c failedConn) Write([]byte) (int, error) { return 0, c.err }

// scriptPrelude defines now, the Redis server's time in Unix microseconds.
const scriptPrelude = `local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
`

func (s *Store) runScript(ctx context.Context, source string, keys []string, args ...any) *goredis.Cmd {
	cmd := goredis.NewScript(scriptPrelude+source).Run(ctx, s.client, keys, args...)
	cmd.SetErr(s.wrapError(cmd.Err()))
	return cmd
}

// toTTLMillis returns at least 1, because Redis deletes a key whose TTL is zero.
func toTTLMillis(d time.Duration) int64 { return max(d.Milliseconds(), 1) }

// wrapError adds the server's address and a hint to err. A script returns nil for an unknown id.
func (s *Store) wrapError(err error) error {
	hint := "check that Redis is running and reachable, then try again"
	switch {
	case err == nil:
		return nil
	case errors.Is(err, goredis.Nil):
		return thread.ErrNotFound
	case goredis.IsAuthError(err), goredis.IsPermissionError(err):
		hint = "check the user and password in the Redis URL, and that this user may run scripts"
	case goredis.IsOOMError(err):
		hint = "Redis is out of memory, so increase maxmemory or delete threads"
	case goredis.IsReadOnlyError(err):
		hint = "point the Redis URL at the primary"
	case goredis.HasErrorPrefix(err, "EXISTS"):
		hint = "use a new id"
	case errors.Is(err, record.ErrCorrupt), goredis.HasErrorPrefix(err, "WRONGTYPE"):
		hint = "another program has modified keys under " + keyPrefix + ", so start a new thread"
	}
	return fmt.Errorf("the Redis store at %s: %w; %s", s.address, err, hint)
}

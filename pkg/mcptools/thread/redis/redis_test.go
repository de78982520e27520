package redis_test

import (
	"bytes"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/redis"
)

// The contract runs against a real server in test/team.

func TestInvalidURLErrorOmitsPassword(t *testing.T) {
	for _, url := range []string{"redis://:hunter%zz@127.0.0.1", "redis://u:hunter/2@127.0.0.1", "hunter", "redis://127.0.0.1?hunter=1"} {
		if _, err := redis.New(url); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: actual error %v", url, err)
		}
	}
}

func listenOnLoopback(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func assertAppendFails(t *testing.T, url string) {
	store, err := redis.New(url)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	for range 50 {
		_, err := store.Append(t.Context(), "a", thread.Turn{}, time.Hour)
		if err == nil || !strings.Contains(err.Error(), "check that Redis is running") || strings.Contains(err.Error(), "hunter") {
			t.Fatalf("actual error %v", err)
		}
	}
}

func TestServerUnavailable(t *testing.T) {
	listener := listenOnLoopback(t)
	listener.Close()
	assertAppendFails(t, "redis://:hunter@"+listener.Addr().String())
}

func TestLostReplyIsNotRetried(t *testing.T) {
	listener := listenOnLoopback(t)
	var writes atomic.Int64
	go func() {
		for buffer := make([]byte, 4096); ; {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			for n, _ := conn.Read(buffer); n > 0; n, _ = conn.Read(buffer) {
				if bytes.Contains(buffer[:n], []byte("evalsha")) {
					writes.Add(1)
					break
				}
				fmt.Fprint(conn, "-ERR unknown command\r\n")
			}
			conn.Close()
		}
	}()
	assertAppendFails(t, "redis://"+listener.Addr().String()+"?max_retries=3")
	if writes.Load() != 50 {
		t.Fatalf("50 calls sent %d writes", writes.Load())
	}
}

func TestErrorsAreNotLoggedToStderr(t *testing.T) {
	var stderr bytes.Buffer
	child := exec.Command(os.Args[0], "-test.run=TestServerUnavailable|TestLostReply")
	child.Stderr = &stderr
	if err := child.Run(); err != nil || stderr.Len() > 0 {
		t.Fatalf("%v; stderr has %.300q", err, &stderr)
	}
}

func ExampleNew() {
	store, err := redis.New("redis://127.0.0.1:6379/0") // connects on first use
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(store.Close())
	// Output: <nil>
}

//go:build peers

package team

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func requireEnv(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		t.Fatalf("set %s to run this test", variable)
	}
	return value
}

func findFreeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// startProgram starts the program that variable specifies, and waits until it listens at address.
func startProgram(t testing.TB, variable, address string, args ...string) (kill func()) {
	cmd := exec.Command(requireEnv(t, variable), args...)
	cmd.Stderr = t.Output()
	assert.NoError(t, cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(kill)
	assert.WaitUntil(t, variable+" listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return kill
}

const redisPassword = "open-sesame"

// A redisServer retains its address and data across a restart.
type redisServer struct {
	t            testing.TB
	address, dir string
	kill         func()
}

func startRedis(t testing.TB) *redisServer {
	r := &redisServer{t: t, address: findFreeAddress(t), dir: t.TempDir()}
	r.start()
	return r
}

func (r *redisServer) start() {
	host, port, _ := net.SplitHostPort(r.address)
	r.kill = startProgram(r.t, "EX_TEST_REDIS_SERVER", r.address,
		"--bind", host, "--port", port, "--dir", r.dir, "--appendonly", "yes", "--requirepass", redisPassword)
}

func (r *redisServer) formatURL() string { return "redis://:" + redisPassword + "@" + r.address }

// startNginx runs deploy/nginx.conf, changed only in its addresses and file paths.
func startNginx(t testing.TB, replicaURLs ...string) (mcpURL string) {
	data, err := os.ReadFile("../../deploy/nginx.conf")
	assert.NoError(t, err)
	config, dir, address := string(data), t.TempDir(), findFreeAddress(t)
	var servers, tempPaths string
	for _, replicaURL := range replicaURLs {
		replica, err := url.Parse(replicaURL)
		assert.NoError(t, err)
		servers += "server " + replica.Host + " fail_timeout=5s;"
	}
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		tempPaths += fmt.Sprintf("%s_temp_path %q;", kind, dir)
	}
	for old, local := range map[string]string{
		"server ex-mcp:7800 fail_timeout=5s;": servers,
		"listen 8080;":                        "listen " + address + ";",
		"pid /tmp/nginx.pid;":                 fmt.Sprintf("pid %q;", filepath.Join(dir, "pid")),
		"http {":                              "http {" + tempPaths,
	} {
		if !strings.Contains(config, old) {
			t.Fatalf("nginx.conf does not contain %q", old)
		}
		config = strings.Replace(config, old, local, 1)
	}
	path := filepath.Join(dir, "nginx.conf")
	assert.NoError(t, os.WriteFile(path, []byte(config), 0o600))
	startProgram(t, "EX_TEST_NGINX", address, "-c", path, "-g", "daemon off; master_process off;")
	return "http://" + address + "/mcp"
}

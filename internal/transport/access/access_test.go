package access

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestTokenIsGeneratedOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	if token, path, err := Token("mine", dir); token != "mine" || path != "" || err != nil {
		t.Fatalf("a configured token returned %q, %q, %v", token, path, err)
	}
	tokens := make([]string, 16)
	var goroutines sync.WaitGroup
	for i := range tokens {
		goroutines.Go(func() { tokens[i], _, _ = Token("", dir) })
	}
	goroutines.Wait()
	token, path, err := Token("", dir)
	if err != nil || len(token) < 26 || !slices.Equal(slices.Compact(tokens), []string{token}) {
		t.Fatalf("concurrent calls returned %q, and a later call %q, %v", tokens, token, err)
	}
	files, _ := os.ReadDir(dir)
	if info, _ := os.Stat(path); len(files) != 1 || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Fatalf("the directory contains %v, and the token's mode is %v", files, info.Mode())
	}
}

func TestTokenFileEncodings(t *testing.T) {
	for content, expected := range map[string]string{"ab": "ab", "\ufeffab\r\n": "ab", "\xff\xfea\x00b\x00": "ab", "\n": "", "two secrets": ""} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "token"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		token, _, err := Token("", dir)
		if token != expected || (err != nil) != (expected == "") || err != nil && strings.Contains(err.Error(), "secrets") {
			t.Errorf("content %q: actual token %q, error %v", content, token, err)
		}
	}
}

func TestGuard(t *testing.T) {
	guard, err := NewGuard("right", []string{"mcp.example", "app.example:8443"})
	if err != nil {
		t.Fatal(err)
	}
	handler := guard.RequireAllowedHost(guard.RequireToken(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	for _, c := range []struct {
		host, origin, authorization string
		expected                    int
	}{
		{"127.0.0.1:80", "", "Bearer right", 200},
		{"[::1]:80", "http://[::1]:80", "bearer  right", 200},
		{"MCP.example:443", "https://app.example:8443", "Bearer right", 200},
		{"localhost", "", "", 401},
		{"localhost", "", "Bearer ", 401},
		{"localhost", "", "Basic right", 401},
		{"localhost", "", "Bearer righ", 401},
		{"other.example", "http://other.example", "Bearer right", 403},
		{"localhost.other.example", "", "Bearer right", 403},
		{"app.example:1", "", "Bearer right", 403},
		{"localhost:80", "http://localhost:3000", "Bearer right", 403},
		{"localhost", "null", "Bearer right", 403},
		{"localhost", "http://localhost@other.example", "Bearer right", 403},
	} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, &http.Request{Host: c.host, Header: http.Header{"Origin": {c.origin}, "Authorization": {c.authorization}}})
		if w.Code != c.expected {
			t.Errorf("%+v: actual status %d", c, w.Code)
		}
		challenge := w.Header().Get("WWW-Authenticate")
		if strings.HasPrefix(challenge, "Bearer realm=") != (w.Code == 401) || strings.Contains(challenge, "invalid_token") != (c.authorization == "Bearer righ") {
			t.Errorf("%+v: actual WWW-Authenticate %q", c, challenge)
		}
	}
}

func TestGuardRejectsEmptyToken(t *testing.T) {
	if _, err := NewGuard("", nil); err == nil {
		t.Error("an empty token was accepted")
	}
}

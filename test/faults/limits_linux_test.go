package faults

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

// serveWithMemoryLimit starts a server with a data segment limit of 1 GiB. When the test
// ends, the server must still respond, and its peak RSS must be at most peakMiB.
func serveWithMemoryLimit(t *testing.T, env *harness.Env, peakMiB int) *harness.Client {
	client := env.Serve()
	assert.NoError(t, unix.Prlimit(client.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: 1 << 30, Max: 1 << 30}, nil))
	t.Cleanup(func() {
		if result := client.Call("version", object{}); result.Status != "success" {
			t.Fatalf("after the test, version returned %q", result.Text)
		}
		peak := readMemoryMiB(t, client.PID(), "VmHWM")
		t.Logf("peak memory: %d MiB", peak)
		if peak > peakMiB {
			t.Errorf("expected a peak of at most %d MiB", peakMiB)
		}
	})
	return client
}

func assertMatches(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("actual %.600q, expected a match for %q", text, pattern)
	}
}

func assertRejected(t *testing.T, result harness.Result, pattern string) {
	t.Helper()
	if !result.IsError {
		t.Errorf("expected an error, actual %.600s", result.Text)
	}
	assertMatches(t, result.Text, pattern)
}

// writeUnreadableFiles fills the directory "unreadable" with entries that cannot be read as text.
func writeUnreadableFiles(t *testing.T, env *harness.Env) {
	unreadable := filepath.Dir(env.WriteFile("unreadable/plain.go", "package unreadable\n\nfunc Plain() {}\n"))
	assert.NoError(t, os.Truncate(env.WriteFile("unreadable/huge.go", strings.Repeat("// text\n", 1<<14)), 8<<30))
	assert.NoError(t, os.Truncate(env.WriteFile("unreadable/huge.png", "\x89PNG\r\n\x1a\n"), 8<<30))
	assert.NoError(t, unix.Mkfifo(filepath.Join(unreadable, "fifo.go"), 0o600))
	assert.NoError(t, os.Symlink("loop.go", filepath.Join(unreadable, "loop.go")))
	assert.NoError(t, os.Symlink(".", filepath.Join(unreadable, "self")))
	env.WriteFile("unreadable/deep/"+strings.Repeat("d/", 200)+"bottom.go", "package d\n")
}

func TestUnreadableFilesAreRejected(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	glm := env.Simulate(providertest.GLM)
	writeUnreadableFiles(t, env)
	client := serveWithMemoryLimit(t, env, 128)
	for _, test := range []struct{ argument, path, expected string }{
		{"files", "unreadable/huge.go", "32 MiB"},
		{"files", "unreadable/fifo.go", "regular|pipe"},
		{"files", "unreadable/loop.go", "link"},
		{"files", "unreadable/deep", "128|deep"},
		{"files", strings.Repeat("x", 5000), "4,?096|too long"},
		{"files", strings.Repeat("{a,b}", 40), "at most|more than|too many|limit"},
		{"images", "unreadable/huge.png", "20 MiB"},
		{"images", "unreadable/fifo.go", "regular|pipe"},
		{"images", "unreadable/loop.go", "link"},
	} {
		assertRejected(t, client.Call("chat", object{"prompt": "Look.", test.argument: []string{test.path}}), test.expected)
	}
	if n := glm.Stats().Requests; n > 0 {
		t.Errorf("%d requests were sent although no file was readable", n)
	}
}

func TestUnreadableFilesInDirectoryAreReported(t *testing.T) {
	for _, inGit := range []bool{false, true} {
		t.Run(fmt.Sprint("git=", inGit), func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			glm := env.Simulate(providertest.GLM, providertest.WithScript(func(req *provider.Request) providertest.Reply {
				if getLastMessage(req).Role == provider.RoleTool {
					return providertest.Reply{Text: formatReport("done")}
				}
				calls := []provider.ToolCall{{Name: "search", Arguments: `{"pattern":"x"}`}, {Name: "list_files"}, {Name: "trace", Arguments: `{"target":"Plain"}`}}
				for _, name := range []string{"huge.go", "fifo.go", "loop.go"} {
					calls = append(calls, provider.ToolCall{Name: "read_file", Arguments: `{"path":"unreadable/` + name + `"}`})
				}
				return providertest.Reply{ToolCalls: calls}
			}))
			writeUnreadableFiles(t, env)
			tools := []string{"codereview"}
			if inGit {
				runGit(t, env, "init", "-q")
				tools = append(tools, "precommit")
			}
			client := serveWithMemoryLimit(t, env, 64)
			for _, tool := range tools {
				result := client.Call(tool, object{"prompt": "Look.", "files": []string{"unreadable"}})
				if result.Coverage == nil || result.Coverage.Complete || result.Analysis == nil || result.Analysis.Verdict != "inconclusive" {
					t.Errorf("%s must report incomplete coverage: %s", tool, result.Text)
				}
				assertMatches(t, result.Text, `huge\.go[^}]*32 MiB`)
			}
			if stats := glm.Stats(); stats.Requests != 2*len(tools) || stats.Rejected > 0 {
				t.Errorf("expected two requests for each tool, actual %+v", stats)
			}
			assertMatches(t, client.Call("tracer", object{"target": "Plain"}).Text, `"status":"success"`)
		})
	}
}

func TestOversizedMessagesAreRejected(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	glm := env.Simulate(providertest.GLM)
	client := serveWithMemoryLimit(t, env, 200)
	for _, test := range []struct{ id, prompt, expected string }{
		{`"long"`, `"` + strings.Repeat("x", 100<<20) + `"`, "limit of 32 MiB"},
		{`"deep"`, strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20), "depth|deep|nest"},
	} {
		client.WriteLine(`{"jsonrpc":"2.0","id":` + test.id + `,"method":"tools/call","params":{"name":"chat","arguments":{"prompt":` + test.prompt + `}}}`)
		var response []byte
		waitUntilAtMost(t, "messages without a response", 0, func() int {
			for _, message := range client.Received() {
				if string(message.ID) == test.id {
					response = mustMarshal(message)
					return 0
				}
			}
			return 1
		})
		assertMatches(t, strings.ReplaceAll(string(response), test.id, ""), test.expected)
	}
	if n := glm.Stats().Requests; n > 0 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestDeepNestingDoesNotCrashServer(t *testing.T) {
	t.Parallel()
	nest := func(opening, closing string) string {
		return strings.Repeat(opening, 200_000) + strings.Repeat(closing, 200_000)
	}
	env := harness.New(t)
	env.Simulate(providertest.GLM, providertest.WithScript(providertest.Say(nest(`{"a":[`, `]}`))))
	env.WriteFile("plain.go", "package a\n\nfunc Plain() int { return 1 }\n")
	env.WriteFile("deep.go", "package a\n\nfunc Deep() int { return Plain() + "+nest("(", ")")+" }\n")
	env.WriteFile("deep.py", "def deep():\n    return Plain() + "+nest("[", "]")+"\n")
	client := serveWithMemoryLimit(t, env.Set("MAX_MCP_OUTPUT_TOKENS", "10000000"), 400)
	if result := client.Call("codereview", object{"files": []string{"plain.go"}}); result.Analysis == nil || result.Analysis.Verdict != "inconclusive" {
		t.Errorf("a response that contains only nested brackets must be inconclusive: %.600s", result.Text)
	}
	assertMatches(t, client.Call("tracer", object{"target": "plain.go:3"}).Text, `"status":"success".*deep\.go`)
}

func TestUnboundedResponsesAreAborted(t *testing.T) {
	words := strings.Repeat("word ", 200)
	delta := func(json string) string { return `data: {"choices":[{"index":0,"delta":` + json + "}]}\n\n" }
	for name, test := range map[string]struct {
		status                               int
		contentType, start, repeat, expected string
	}{
		"text":        {200, "text/event-stream", "", delta(`{"content":"` + words + `"}`), "16 MiB"},
		"reasoning":   {200, "text/event-stream", "", delta(`{"reasoning_content":"` + words + `"}`), "16 MiB"},
		"arguments":   {200, "text/event-stream", "", delta(`{"tool_calls":[{"index":0,"function":{"arguments":"` + words + `"}}]}`), "16 MiB"},
		"keep-alives": {200, "text/event-stream", "", ": " + words + "\n\n", "256 MiB"},
		"one line":    {200, "text/event-stream", "data: ", words, "16 MiB"},
		"one event":   {200, "text/event-stream", "data: [\n", `data: "` + words + "\",\n", "16 MiB|JSON"},
		"nesting":     {200, "text/event-stream", `data: {"a":` + strings.Repeat("[", 8<<20) + "\n\n", "\n", "malformed event"},
		"document":    {200, "application/json", `{"id":"`, words, "16 MiB"},
		"error body":  {400, "text/plain", "", words, "400"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const maxSentBytes = 1 << 30
			block := bytes.Repeat([]byte(test.repeat), 64<<10/len(test.repeat))
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				w.Header().Set("Content-Type", test.contentType)
				w.WriteHeader(test.status)
				_, err := io.WriteString(w, test.start)
				for sent := 0; err == nil; sent += len(block) {
					if _, err = w.Write(block); sent > maxSentBytes {
						t.Error("the server read more than 1 GiB of the response")
						return
					}
				}
			}))
			t.Cleanup(server.Close)
			env := harness.New(t).Set("GLM_API_URL", server.URL).Set("GLM_API_KEY", "test-api-key")
			assertRejected(t, serveWithMemoryLimit(t, env, 200).Call("chat", object{"prompt": "Go on.", "model": "glm-5.3"}), test.expected)
		})
	}
}

func TestUnboundedToolLoopTerminates(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	reads := make([]provider.ToolCall, 200)
	for i := range reads {
		reads[i] = provider.ToolCall{Name: "read_file", Arguments: `{"path":"a.go"}`}
	}
	glm := env.Simulate(providertest.GLM, providertest.WithoutRecording(), providertest.WithScript(providertest.Replies(providertest.Reply{ToolCalls: reads})))
	env.WriteFile("a.go", "package a\n")
	result := serveWithMemoryLimit(t, env, 64).Call("codereview", object{"files": []string{"a.go"}, "model": "glm-5.3"})
	if !result.IsError && (result.Analysis == nil || result.Analysis.Verdict != "inconclusive") {
		t.Errorf("a model that only calls tools must not pass a review: %s", result.Text)
	}
	assertMatches(t, result.Text, "rounds|only tool calls")
	if n := glm.Stats().Requests; n > 10 {
		t.Errorf("%d requests, expected at most 8 rounds and a repair", n)
	}
}

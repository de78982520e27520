package faults

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

// A secretLeakFixture is an environment with generated keys in its inputs. Each key is unique, so a leak identifies its origin.
type secretLeakFixture struct {
	t *testing.T
	*harness.Env
	simulators []*providertest.Simulator
	// origins maps the lower-case random suffix of each key to a description of its input.
	origins        map[string]string
	commandOutputs map[string]string // by command name
}

func newSecretLeakFixture(t *testing.T) *secretLeakFixture {
	t.Parallel()
	fixture := &secretLeakFixture{t: t, Env: harness.New(t), origins: map[string]string{}, commandOutputs: map[string]string{}}
	fixture.Set("LOG_LEVEL", "DEBUG").Set("EX_TOOLCALL_LOG_PATH", filepath.Join(fixture.State, "toolcalls.jsonl")).Set("EX_ACTIVITY_SUMMARY_AT_TOP", "true")
	for _, vendor := range []providertest.Vendor{providertest.GLM, providertest.Kimi} {
		key := rand.Text() // matches no pattern, so it is detected only by its value
		fixture.origins[strings.ToLower(key)] = "the key of " + string(vendor)
		fixture.simulators = append(fixture.simulators, fixture.Simulate(vendor, providertest.WithKey(key), providertest.WithScript(providertest.Say(formatReport("fine")))))
	}
	fixture.WriteFile("plain.go", "package a\n\nfunc Plain() {}\n")
	runGit(t, fixture.Env, "init", "-q")
	return fixture
}

// generateKey returns a new GitHub token.
func (fixture *secretLeakFixture) generateKey(origin string) string {
	random := strings.ToLower(rand.Text()[:10]) + rand.Text()
	fixture.origins[strings.ToLower(random[20:])] = origin
	return "ghp" + "_" + random
}

// generateText returns text that contains a new key and the provider keys.
func (fixture *secretLeakFixture) generateText(origin string) string {
	return "see " + fixture.generateKey(origin) + " or " + fixture.Vars["GLM_API_KEY"] + " or " + fixture.Vars["KIMI_API_KEY"] + " here"
}

func (fixture *secretLeakFixture) setScript(script providertest.Script) {
	for _, simulator := range fixture.simulators {
		simulator.SetScript(script)
	}
}

func (fixture *secretLeakFixture) mustCall(client *harness.Client, tool string, arguments object) harness.Result {
	fixture.t.Helper()
	result := client.Call(tool, arguments)
	if result.IsError {
		fixture.t.Errorf("%s: %s", tool, result.Text)
	}
	return result
}

// assertNoKeyLeaked stops the server, and searches its results, stderr, requests and state files for the keys.
func (fixture *secretLeakFixture) assertNoKeyLeaked(client *harness.Client) {
	fixture.t.Helper()
	fixture.mustCall(client, "status", object{})
	client.Close()
	outputs := fixture.commandOutputs
	outputs["a result or notification"], outputs["stderr"] = string(mustMarshal(client.Received())), client.Stderr()
	for _, simulator := range fixture.simulators {
		for _, exchange := range simulator.Exchanges() {
			header := exchange.Header.Clone()
			if header.Get("Authorization") == "Bearer "+simulator.Key {
				header.Del("Authorization")
			}
			outputs["a provider"] += exchange.Path + string(mustMarshal(header)) + string(exchange.Body)
		}
	}
	assert.NoError(fixture.t, filepath.WalkDir(fixture.State, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		outputs[entry.Name()] = string(content)
		return err
	}))
	if outputs["mcp_server.log"] == "" {
		fixture.t.Error("there is no log to search")
	}
	for _, location := range slices.Sorted(maps.Keys(outputs)) {
		text := strings.ToLower(outputs[location])
		for key, origin := range fixture.origins {
			if index := strings.Index(text, key); index >= 0 {
				fixture.t.Errorf("%s leaked to %s: %q", origin, location, text[max(index-90, 0):index+len(key)])
			}
		}
	}
}

func TestKeysInFiles(t *testing.T) {
	fixture := newSecretLeakFixture(t)
	fixture.WriteFile("src/a.go", "package a\n\n// "+fixture.generateText("a file")+"\nfunc A() { B() }\nfunc B() {}\n")
	fixture.WriteFile("src/.env", fixture.generateText("a credential file"))
	fixture.WriteFile("src/wide.txt", "\xff\xfe"+strings.Join(strings.Split(fixture.generateText("a UTF-16 file"), ""), "\x00")+"\x00")
	client := fixture.Serve()
	for _, tool := range []string{"chat", "codereview", "secaudit", "consensus", "docgen"} {
		if result := fixture.mustCall(client, tool, object{"prompt": "Look.", "files": []string{"src", "src/.env"}}); result.Coverage == nil || result.Coverage.Redactions < 6 {
			t.Errorf("%s must count the six redactions: %s", tool, result.Text)
		}
	}
	fixture.mustCall(client, "tracer", object{"target": "B", "mermaid": true})
	fixture.commandOutputs["audit"] = string(mustMarshal(fixture.Run("audit", "--files", "src", "--format", "sarif")))
	fixture.assertNoKeyLeaked(client)
}

func TestKeysInFileNames(t *testing.T) {
	fixture := newSecretLeakFixture(t)
	fixture.WriteFile("src/"+fixture.generateKey("a file's name")+".go", "package a\n\nfunc A() { B() }\nfunc B() {}\n")
	fixture.WriteFile("src/"+fixture.generateKey("a directory's name")+"/b.txt", "text\n")
	fixture.WriteFile("src/"+fixture.generateKey("a binary file's name")+".bin", "\x00\x01")
	fixture.setScript(newToolCallScript(provider.ToolCall{Name: "list_files"}, provider.ToolCall{Name: "search", Arguments: `{"pattern":"func"}`}))
	client := fixture.Serve()
	fixture.mustCall(client, "codereview", object{"files": []string{"src", fixture.generateKey("a missing file's name")}})
	fixture.mustCall(client, "precommit", object{})
	fixture.mustCall(client, "tracer", object{"target": "B", "files": []string{"src", fixture.generateKey("a missing file's name in tracer")}})
	fixture.assertNoKeyLeaked(client)
}

func TestKeysInDiffs(t *testing.T) {
	fixture := newSecretLeakFixture(t)
	formatLines := func(changed string) string {
		return "// " + changed + "\n// " + fixture.generateText("a diff's context") + "\n"
	}
	fixture.WriteFile("a.go", formatLines(fixture.generateText("a removed line")))
	fixture.WriteFile("gone.go", fixture.generateText("a deleted file"))
	runGit(t, fixture.Env, "add", ".")
	runGit(t, fixture.Env, "commit", "-qm", "First")
	runGit(t, fixture.Env, "checkout", "-qb", fixture.generateKey("a branch's name"))
	runGit(t, fixture.Env, "rm", "-q", "gone.go")
	runGit(t, fixture.Env, "commit", "-qm", fixture.generateText("a commit message"))
	fixture.WriteFile("a.go", formatLines(fixture.generateText("a staged line")))
	runGit(t, fixture.Env, "add", ".")
	fixture.WriteFile("a.go", formatLines(fixture.generateText("an unstaged line")))
	fixture.WriteFile("new.go", fixture.generateText("an untracked file"))
	client := fixture.Serve()
	if result := fixture.mustCall(client, "precommit", object{}); result.Analysis == nil || result.Analysis.Verdict != "findings" {
		t.Errorf("the added keys must be findings: %s", result.Text)
	}
	fixture.mustCall(client, "precommit", object{"compare_to": "HEAD~1"})
	fixture.commandOutputs["run"] = string(mustMarshal(fixture.Run("run", "precommit", "--format", "text")))
	fixture.assertNoKeyLeaked(client)
}

func TestKeysInPromptsAndSteps(t *testing.T) {
	fixture := newSecretLeakFixture(t)
	client := fixture.Serve()
	first := fixture.mustCall(client, "chat", object{"prompt": fixture.generateText("a prompt"),
		"attachments": []object{{"name": fixture.generateKey("an attachment's name"), "content": fixture.generateText("an attachment")}}})
	fixture.mustCall(client, "consensus", object{"prompt": fixture.generateText("a proposal"), "continuation_id": first.ContinuationID,
		"models": []object{{"model": "glm-5.3", "stance_prompt": fixture.generateText("a stance")}, {"model": fixture.generateKey("a consensus model")}}})
	for _, tool := range []string{"debug", "codereview", "planner", "tracer"} {
		threadID := ""
		for number := 1; number <= 2; number++ {
			arguments := object{"step_number": number, "total_steps": 2, "next_step_required": number == 1, "continuation_id": threadID,
				"relevant_files": []string{"plain.go"}, "target": "Plain", "issues_found": []object{{"description": fixture.generateText(tool + " issues_found")}}}
			for _, name := range []string{"step", "findings", "hypothesis", "files_checked", "relevant_context"} {
				arguments[name] = fixture.generateText(tool + " " + name)
			}
			threadID = fixture.mustCall(client, tool, arguments).ContinuationID
		}
	}
	fixture.commandOutputs["threads"] = string(mustMarshal(fixture.Run("threads")))
	fixture.assertNoKeyLeaked(client)
}

// Most of these calls are rejected, and an error message often quotes the invalid value.
func TestKeysInEveryArgument(t *testing.T) {
	fixture := newSecretLeakFixture(t)
	client := fixture.Serve()
	var list struct {
		Tools []struct {
			Name        string
			InputSchema struct{ Properties object }
		}
	}
	assert.NoError(t, json.Unmarshal(client.Request("tools/list", object{}).Result, &list))
	for _, tool := range list.Tools {
		for _, name := range append(slices.Collect(maps.Keys(tool.InputSchema.Properties)), "path", "temperature") {
			client.Call(tool.Name, object{"prompt": "Look.", "files": []string{"plain.go"}, name: fixture.generateKey(tool.Name + " " + name)})
		}
	}
	client.Call("chat", object{"prompt": "Look.", fixture.generateKey("an argument's name"): 1})
	client.Call("debug", object{"step": "Look.", "step_number": 1, "total_steps": 2, "next_step_required": true,
		"relevant_files": []string{fixture.generateKey("a step's files")}, "images": []string{fixture.generateKey("a step's images")}})
	client.Request("tools/call", object{"name": fixture.generateKey("a tool's name")})
	fixture.assertNoKeyLeaked(client)
}

// newToolCallScript returns a script that makes calls if tools are offered, and then responds.
func newToolCallScript(calls ...provider.ToolCall) providertest.Script {
	return func(req *provider.Request) providertest.Reply {
		if len(req.Tools) > 0 && getLastMessage(req).Role != provider.RoleTool {
			return providertest.Reply{ToolCalls: calls}
		}
		return providertest.Reply{Text: formatReport("fine")}
	}
}

func TestKeysInToolResults(t *testing.T) {
	fixture := newSecretLeakFixture(t)
	fixture.WriteFile("other.go", "package a\n\nfunc Other() { Plain() } // "+fixture.generateText("a file that the model read")+"\n")
	fixture.WriteFile(".env", fixture.generateText("a credential file that the model requested"))
	fixture.setScript(newToolCallScript(
		provider.ToolCall{Name: "read_file", Arguments: `{"path":"other.go"}`}, provider.ToolCall{Name: "read_file", Arguments: `{"path":".env"}`},
		provider.ToolCall{Name: "search", Arguments: `{"pattern":"see"}`}, provider.ToolCall{Name: "trace", Arguments: `{"target":"Plain"}`}))
	client := fixture.Serve()
	if result := fixture.mustCall(client, "codereview", object{"files": []string{"plain.go"}}); result.Coverage == nil || !slices.Contains(result.Coverage.FilesRead, "other.go") {
		t.Errorf("the model must have read other.go: %s", result.Text)
	}
	fixture.assertNoKeyLeaked(client)
}

func TestKeysInResponses(t *testing.T) {
	fixture := newSecretLeakFixture(t)
	fixture.setScript(providertest.Replies(providertest.Reply{Text: formatReport(fixture.generateText("a response")), ChunkSize: 7}))
	client := fixture.Serve()
	for _, tool := range []string{"chat", "codereview", "consensus", "stream_demo"} {
		fixture.mustCall(client, tool, object{"prompt": "Look.", "files": []string{"plain.go"}})
	}
	fixture.assertNoKeyLeaked(client)
}

func TestKeysInProviderErrors(t *testing.T) {
	for name, test := range map[string]struct {
		status              int
		contentType, format string
	}{
		"invalid key":  {401, "application/json", `{"error":{"message":"KEYS"}}`},
		"bad request":  {400, "application/json", `{"error":{"message":"No.","code":"KEYS"}}`},
		"retried":      {503, "text/html", `<html>KEYS</html>`},
		"in a stream":  {200, "text/event-stream", "data: {\"error\":{\"message\":\"KEYS\"}}\n\n"},
		"invalid JSON": {200, "text/event-stream", "data: KEYS\n\n"},
	} {
		t.Run(name, func(t *testing.T) {
			fixture := newSecretLeakFixture(t)
			body := strings.Replace(test.format, "KEYS", fixture.generateText("an error body"), 1)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				w.Header().Set("Content-Type", test.contentType)
				w.WriteHeader(test.status)
				_, _ = io.WriteString(w, body)
			}))
			t.Cleanup(server.Close)
			client := fixture.Set("GLM_API_URL", server.URL).Serve()
			if result := client.Call("chat", object{"prompt": "Look.", "model": "glm-5.3"}); !result.IsError {
				t.Errorf("expected an error, actual %s", result.Text)
			}
			client.Call("chat", object{"prompt": "Look."}) // a failover quotes the error in a note
			fixture.mustCall(client, "consensus", object{"prompt": "Look.", "models": []string{"glm-5.3", "kimi-k3.1-pro"}})
			fixture.assertNoKeyLeaked(client)
		})
	}
}

package mcptools_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

var update = flag.Bool("update", false, "rewrite the generated part of docs/tools.md")

func scriptWithDelay(delay time.Duration, text string) providertest.Script {
	return providertest.Replies(providertest.Reply{Text: text, Delay: delay})
}

// newReplicas returns two servers on one store, of which the first has the model.
func newReplicas(t *testing.T, script providertest.Script) (f *fixture, first, second *server.MCPServer) {
	store := mcptools.WithStore(thread.NewMemory())
	f = newFixture(t, script, store)
	return f, f.NewServer("first"), newFixture(t, nil, store).NewServer("second")
}

func TestPendingResultIsAvailableOnEveryReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, first, second := newReplicas(t, scriptWithDelay(130*time.Second, "At last."))
		ctx, cancel := context.WithCancel(t.Context())
		pending := callServer(ctx, t, first, "chat", object{"prompt": "Think"})
		cancel()
		assert.Contains(t, pending.text, `{"status":"pending"`, `"progress":"`)
		id := object{"call_id": pending.CallID}

		timeoutCtx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assertEqual(t, callServer(timeoutCtx, t, first, "result", id).IsError, true)
		assertEqual(t, callServer(t.Context(), t, second, "result", id).Status, "pending")
		for _, srv := range []*server.MCPServer{second, first} {
			actual := callServer(t.Context(), t, srv, "result", id)
			assertEqual(t, actual.Content+actual.CallID+actual.Metadata.Tool, "At last."+pending.CallID+"chat")
		}
		assertEqual(t, f.mustCall("result", id).Metadata.ModelUsed, "fake-model")
		f.assertRequestCount(1)
		assert.Contains(t, callServer(t.Context(), t, first, "result", mergeObjects(id, object{"page": 2})).Content, "has 1 page")
		assert.Contains(t, callServer(t.Context(), t, first, "result", object{"call_id": "nope"}).Content, "no call has the id")
	})
}

func TestEachCancellationMethodStopsTheRequest(t *testing.T) {
	for _, method := range []string{"client", "same server", "other server", "shutdown"} {
		synctest.Test(t, func(t *testing.T) {
			stopped := false
			f, first, second := newReplicas(t, providertest.Replies(providertest.Reply{Fault: providertest.Hang, OnCancel: func() { stopped = true }}))
			ctx, cancel := context.WithTimeout(t.Context(), map[bool]time.Duration{true: time.Second, false: time.Hour}[method == "client"])
			defer cancel()
			id := object{"call_id": callServer(ctx, t, first, "chat", object{"prompt": "Think"}).CallID}
			switch method {
			case "same server", "other server":
				srv := map[string]*server.MCPServer{"same server": first, "other server": second}[method]
				assertEqual(t, callServer(ctx, t, srv, "result", mergeObjects(id, object{"cancel": true})).Content, "The call has stopped.")
				assert.Contains(t, callServer(ctx, t, srv, "result", id).Content, "cancelled")
			case "shutdown":
				assertEqual(t, f.Close(ctx), context.DeadlineExceeded)
				assert.Contains(t, callServer(t.Context(), t, second, "result", id).Content, "shut down")
			}
			synctest.Wait()
			assertEqual(t, stopped, true)
		})
	}
}

func TestResultReportsDeadProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := thread.NewMemory()
		if _, err := store.Beat(t.Context(), "orphan", "asking", time.Hour); err != nil {
			t.Fatal(err)
		}
		newFixture(t, nil, mcptools.WithStore(store)).expectError("result", object{"call_id": "orphan"}, "has died")
	})
}

func TestPagedResultIsServedWhenStoreFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := strings.Repeat("Zeile \"世界\" and plain words\n", 5000) + strings.Repeat("😀", 12_000)
		srv := newFixture(t, scriptWithDelay(time.Minute, answer), mcptools.WithStore(readOnlyStore{thread.NewMemory()})).NewServer("test")
		id := callServer(t.Context(), t, srv, "chat", object{"prompt": "Write"}).CallID
		var joined string
		for number := 1; number > 0; {
			page := callServer(t.Context(), t, srv, "result", object{"call_id": id, "page": number})
			if joined, number = joined+page.Content, page.NextPage; provider.EstimateTokens(page.text) > 9000 {
				t.Errorf("a page of %d bytes", len(page.text))
			}
		}
		assertEqual(t, joined, answer)
	})
}

func TestProgressIsReportedEveryFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, providertest.Replies(providertest.Reply{Text: strings.Repeat("word ", 2000), Delay: 20 * time.Second, ChunkSize: 5, ChunkDelay: 5 * time.Millisecond}))
		last := time.Now()
		var all []string
		f.Call(t.Context(), "chat", []byte(`{"prompt":"Think","files":"pay.go"}`), func(text string) {
			if time.Since(last) > 5*time.Second {
				t.Errorf("no progress for %v before %q", time.Since(last), text)
			}
			last, all = time.Now(), append(all, text)
		})
		if assert.Contains(t, strings.Join(all, "\n"), "collected 1 file", "selected fake-model", "tokens so far"); len(all) > 25 {
			t.Errorf("%d reports in 30 seconds", len(all))
		}
	})
}

func TestPanicFailsOnlyItsCall(t *testing.T) {
	f := newFixture(t, func(*provider.Request) providertest.Reply { panic("boom " + newFakeToken()) })
	srv := server.NewMCPServer("an embedder's", "1")
	f.Register(srv)
	for _, tool := range []string{"chat", "consensus"} {
		result := callServer(t.Context(), t, srv, tool, object{"prompt": "Hi", "models": []string{"a", "b"}})
		assertEqual(t, result.IsError, true)
		assert.Contains(t, result.Content, "internal error")
	}
	assertEqual(t, callServer(t.Context(), t, srv, "version", nil).Status, "success")
}

func TestUnknownToolsAndPrompts(t *testing.T) {
	srv := newFixture(t, providertest.Say(cleanResponse)).NewServer("test")
	assertEqual(t, callServer(t.Context(), t, srv, "deepthink", object{"prompt": "Hm"}).Metadata.Tool, "thinkdeep")
	assert.Contains(t, callServer(t.Context(), t, srv, "code_review", nil).Content, "Unknown tool: code_review", "codereview?")
	for name, expected := range map[string]string{"review": "codereview tool", "thinkdeep": `model \"glm\"`, "continue": "continuation_id", "nope": `"error"`} {
		request := object{"jsonrpc": "2.0", "id": 1, "method": "prompts/get", "params": object{"name": name, "arguments": object{"model": "glm"}}}
		assert.Contains(t, encodeJSON(srv.HandleMessage(t.Context(), []byte(encodeJSON(request)))), expected)
	}
}

func TestToolListIsSmallAndUsesPortableSchemas(t *testing.T) {
	tools := mcptools.New(new(providertest.Fake))
	list := encodeJSON(tools.NewServer("test").HandleMessage(t.Context(), []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)))
	if len(tools.Definitions()) != 20 || len(list) > 15_000 || len(mcptools.Instructions()) >= 2000 {
		t.Errorf("%d tools in %d bytes, with %d of instructions", len(tools.Definitions()), len(list), len(mcptools.Instructions()))
	}
	assert.NotContains(t, list, "anyOf", "oneOf", "allOf", "$ref", `"type":[`)
	assertEqual(t, strings.Count(list, `"type":"array"`), strings.Count(list, `"items":`))
	for _, tool := range tools.Definitions() {
		for _, p := range listProperties(t, tool.RawInputSchema) {
			if p.Description == "" && (p.name == "prompt" || p.name == "files") || tool.Description == "" {
				t.Errorf("%s: %s has no description", tool.Name, p.name)
			}
		}
	}
}

type property struct {
	name, Type, Description string
	Enum                    []string
}

// listProperties keeps the schema's order.
func listProperties(t *testing.T, schema json.RawMessage) (properties []property) {
	var outer struct{ Properties json.RawMessage }
	if err := json.Unmarshal(schema, &outer); err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(strings.NewReader(string(outer.Properties)))
	for _, _ = decoder.Token(); decoder.More(); {
		name, _ := decoder.Token()
		p := property{name: name.(string)}
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		properties = append(properties, p)
	}
	return properties
}

// formatArgumentRow returns the table row of an argument in the reference.
func formatArgumentRow(t *testing.T, argument mcptools.ArgumentInfo) string {
	var schema property
	assert.NoError(t, json.Unmarshal(argument.Schema, &schema))
	if schema.Enum != nil {
		schema.Type = "`" + strings.Join(schema.Enum, "`, `") + "`"
	}
	return "| `" + argument.Name + "` | " + schema.Type + " | " + argument.Description + " |\n"
}

func formatToolReference(t *testing.T) (reference string) {
	tools := mcptools.New(new(providertest.Fake))
	isShared := map[string]bool{}
	for _, name := range tools.Arguments("chat") {
		isShared[name] = name != "prompt"
	}
	for _, name := range mcptools.ToolNames() {
		tool, err := tools.Describe(name)
		assert.NoError(t, err)
		reference += "\n### " + tool.Name + "\n\n" + tool.Description + "\n"
		var rows string
		var sharedNames []string
		for _, argument := range tool.Arguments {
			switch {
			case argument.Description == "":
				t.Errorf("%s: %s has no description", name, argument.Name)
			case argument.Listed && isShared[argument.Name]:
				sharedNames = append(sharedNames, "`"+argument.Name+"`")
			case argument.Listed:
				rows += formatArgumentRow(t, argument)
			}
		}
		if rows != "" {
			reference += "\n| Argument | Type or values | Meaning |\n| --- | --- | --- |\n" + rows
		}
		if sharedNames != nil {
			reference += "\nShared arguments: " + strings.Join(sharedNames, ", ") + ".\n"
		}
	}
	return reference
}

func TestToolReferenceIsCurrent(t *testing.T) {
	const path, marker = "../../docs/tools.md", "<!-- Generated from here on: go test ./pkg/mcptools -update -->\n"
	reference := marker + formatToolReference(t)
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	text := strings.ReplaceAll(string(page), "\r\n", "\n")
	written, _, _ := strings.Cut(text, marker)
	if *update {
		assertEqual(t, os.WriteFile(path, []byte(written+reference), 0o600), nil)
	} else if diff := cmp.Diff(text, written+reference); diff != "" {
		t.Errorf("%s is stale; run go test ./pkg/mcptools -update\n%s", path, diff)
	}
}

func TestInvalidOptionsPanicInNew(t *testing.T) {
	newInvestigationOption := func(arguments ...mcptools.Argument) mcptools.Option {
		return mcptools.WithInvestigation(mcptools.Investigation{Name: "own", Prompt: "Look.", Arguments: arguments})
	}
	for message, option := range map[string]mcptools.Option{
		`"code_review", which is not a tool`: mcptools.WithTools("chat", "code_review"),
		"needs a Name and a Prompt":          mcptools.WithInvestigation(mcptools.Investigation{Name: "own"}),
		`already has the argument "files"`:   newInvestigationOption(mcptools.Argument{Name: "files"}),
		`already has the argument "level"`:   newInvestigationOption(mcptools.Argument{Name: "level"}, mcptools.Argument{Name: "level"}),
	} {
		t.Run(message, func(t *testing.T) {
			defer func() { assert.Contains(t, fmt.Sprint(recover()), message) }()
			mcptools.New(new(providertest.Fake), option)
		})
	}
}

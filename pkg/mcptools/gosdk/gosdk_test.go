package gosdk_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/gosdk"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

type object = map[string]any

// A page contains the fields of a result that the tests read.
type page struct {
	Status, Content string
	CallID          string `json:"call_id"`
	NextPage        int    `json:"next_page"`
	IsError         bool   `json:"-"`
}

func newServer() *mcp.Server {
	return mcp.NewServer(&mcp.Implementation{Name: "host", Version: "1"}, nil)
}

func newClient(options *mcp.ClientOptions) *mcp.Client {
	return mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options)
}

// A connectFunc registers tools on a new server, and connects client to it.
type connectFunc func(client *mcp.Client, tools *mcptools.Toolset) *mcp.ClientSession

// runForEachProtocol runs test for the last stateful protocol version and the first stateless one, in memory and over HTTP.
func runForEachProtocol(t *testing.T, test func(t *testing.T, connect connectFunc)) {
	for _, name := range []string{"2025-11-25 memory", "2025-11-25 http", "2026-07-28 memory", "2026-07-28 http"} {
		version, transportName, _ := strings.Cut(name, " ")
		t.Run(name, func(t *testing.T) {
			test(t, func(client *mcp.Client, tools *mcptools.Toolset) *mcp.ClientSession {
				server := newServer()
				assert.NoError(t, gosdk.Register(t.Context(), server, tools))
				var transport mcp.Transport
				if transportName == "http" {
					httpServer := httptest.NewServer(mcp.NewStreamableHTTPHandler(
						func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: version == "2026-07-28"}))
					t.Cleanup(httpServer.Close)
					transport = &mcp.StreamableClientTransport{Endpoint: httpServer.URL}
				} else {
					serverTransport, clientTransport := mcp.NewInMemoryTransports()
					_, err := server.Connect(t.Context(), serverTransport, nil)
					assert.NoError(t, err)
					transport = clientTransport
				}
				session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
				assert.NoError(t, err)
				t.Cleanup(func() { _ = session.Close() })
				assert.Contains(t, session.InitializeResult().ProtocolVersion, version)
				return session
			})
		})
	}
}

func callTool(t *testing.T, session *mcp.ClientSession, name string, arguments object) (decoded page) {
	t.Helper()
	params := &mcp.CallToolParams{Name: name, Arguments: arguments}
	params.SetProgressToken("token")
	result, err := session.CallTool(t.Context(), params)
	assert.NoError(t, err)
	assert.NoError(t, json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &decoded))
	decoded.IsError = result.IsError
	return decoded
}

func TestPendingCallIsFetchedInPages(t *testing.T) {
	runForEachProtocol(t, func(t *testing.T, connect connectFunc) {
		release, expected := make(chan struct{}), strings.Repeat("A line of the response.\n", 400)+"End."
		tools := mcptools.New(&providertest.Fake{Script: providertest.Replies(providertest.Reply{Text: expected, Wait: release})},
			mcptools.WithToolPrefix("ex_"), mcptools.WithLimits(mcptools.Limits{Wait: time.Millisecond, PageTokens: 500}))
		session := connect(newClient(nil), tools)
		pending := callTool(t, session, "ex_chat", object{"prompt": "Why?", "temperature": "0.5"})
		assert.Contains(t, pending.Status+" "+pending.Content, "pending", "ex_result")
		close(release)
		assert.NoError(t, tools.Close(t.Context()))
		var contents []string
		for pageNumber := 1; pageNumber != 0; {
			fetched := callTool(t, session, "ex_result", object{"call_id": pending.CallID, "page": pageNumber})
			contents, pageNumber = append(contents, fetched.Content), fetched.NextPage
		}
		if actual := strings.Join(contents, ""); len(contents) < 2 || actual != expected {
			t.Errorf("actual %d bytes in %d pages, expected %d bytes in several", len(actual), len(contents), len(expected))
		}
	})
}

func TestClientReceivesProgressAndErrors(t *testing.T) {
	runForEachProtocol(t, func(t *testing.T, connect connectFunc) {
		var hasProgress atomic.Bool
		session := connect(newClient(&mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, request *mcp.ProgressNotificationClientRequest) {
			if request.Params.ProgressToken == "token" && strings.Contains(request.Params.Message, "fake-model") {
				hasProgress.Store(true)
			}
		}}), mcptools.New(&providertest.Fake{Script: providertest.Say("Because.")}))
		assert.Contains(t, callTool(t, session, "chat", object{"prompt": "Why?"}).Content, "Because.")
		assert.WaitUntil(t, "a progress notification", hasProgress.Load)
		if failed := callTool(t, session, "chat", nil); !failed.IsError || !strings.Contains(failed.Content, "prompt is required") {
			t.Errorf("actual %+v, expected an error for the missing prompt", failed)
		}
	})
}

func TestRelativePathsStartAtTheClientRoot(t *testing.T) {
	runForEachProtocol(t, func(t *testing.T, connect connectFunc) {
		root, client, fake := t.TempDir(), newClient(nil), &providertest.Fake{}
		assert.NoError(t, os.WriteFile(filepath.Join(root, "notes.txt"), []byte("text in the root"), 0o600))
		client.AddRoots(&mcp.Root{URI: (&url.URL{Scheme: "file", Path: filepath.ToSlash(root)}).String()}) //nolint:staticcheck // roots are under test
		var runCount atomic.Int32
		readNotes := func(ctx context.Context, call *mcptools.CallContext, _ struct{}) (string, error) {
			runCount.Add(1)
			return call.ReadFile(ctx, "notes.txt")
		}
		session := connect(client, mcptools.New(fake, mcptools.WithLocalUser(mcptools.LocalUser{WorkDir: t.TempDir()}), mcptools.WithTool("notes", "", readNotes)))
		if result := callTool(t, session, "chat", object{"prompt": "Why?", "files": []string{"notes.txt"}}); result.IsError {
			t.Fatal(result.Content)
		}
		messages := fake.Requests()[0].Messages
		assert.Contains(t, messages[len(messages)-1].Text, "text in the root")
		assert.Contains(t, callTool(t, session, "notes", nil).Content, "text in the root")
		if runCount.Load() != 1 {
			t.Errorf("the custom tool ran %d times, expected once", runCount.Load())
		}
	})
}

func TestRegisterNeverReplacesAToolOfTheHost(t *testing.T) {
	server := newServer()
	mcp.AddTool(server, &mcp.Tool{Name: "status"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, struct{}, error) {
		return nil, struct{}{}, nil
	})
	err := gosdk.Register(t.Context(), server, mcptools.New(&providertest.Fake{}))
	assert.ErrorContains(t, err, "cannot register status:")
	if !errors.Is(err, mcptools.ErrToolConflict) {
		t.Errorf("actual %v, expected ErrToolConflict", err)
	}
	// This would conflict if the first call had added any tool.
	assert.NoError(t, gosdk.Register(t.Context(), server, mcptools.New(&providertest.Fake{}, mcptools.WithTools("chat"))))
	if sessions := slices.Collect(server.Sessions()); len(sessions) > 0 {
		t.Errorf("Register left %d sessions open", len(sessions))
	}
}

func TestBinaryDoesNotLinkTheSDK(t *testing.T) {
	dependencies, err := exec.Command("go", "list", "-deps", "github.com/ex-mcp/ex-mcp-server/cmd/ex-mcp-server").Output()
	assert.NoError(t, err)
	assert.Contains(t, string(dependencies), "pkg/mcptools\n")
	assert.NotContains(t, string(dependencies), "modelcontextprotocol/go-sdk")
}

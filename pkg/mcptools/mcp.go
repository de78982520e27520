package mcptools

// This is the only file of the tool set that imports mcp-go.

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

const (
	// requestedNameHeader carries an unknown tool name from NewServer's hook to the handler.
	requestedNameHeader = "Ex-Called-As"
	rootsRequestID      = "roots"
)

// Definitions returns the tools as tools/list shows them.
func (s *Toolset) Definitions() []mcp.Tool {
	return lists.Map(s.tools, func(t *tool) mcp.Tool {
		definition := mcp.Tool{Name: s.config.toolPrefix + t.name, Description: t.description, RawInputSchema: s.declareArguments(t).Schema()}
		if !t.mayHaveSideEffects {
			// The protocol ignores destructiveHint on a read-only tool, so it is omitted to keep tools/list small.
			definition.Annotations = mcp.ToolAnnotation{ReadOnlyHint: new(true)}
		}
		return definition
	})
}

// Register adds the tools to srv. They validate their own arguments and recover
// from their own panics, so srv needs no option for either. Its input validation
// should stay off, because it would reject the numbers that clients send as strings.
//
// It panics, and adds nothing, if srv already has a tool with one of the names; see [Toolset.CheckToolConflicts].
func (s *Toolset) Register(srv *server.MCPServer) {
	if err := s.CheckToolConflicts(func(name string) bool { return srv.GetTool(name) != nil }); err != nil {
		panic(fmt.Errorf("mcptools: %w", err))
	}
	srv.AddTools(lists.Map(s.Definitions(), func(definition mcp.Tool) server.ServerTool {
		return server.ServerTool{Tool: definition, Handler: s.handleCallTool}
	})...)
}

// NewServer returns a server with the tools, a prompt for each, and the
// instructions. For an unknown tool name it suggests the nearest one.
func (s *Toolset) NewServer(name string) *server.MCPServer {
	var srv *server.MCPServer
	var hooks server.Hooks
	hooks.AddBeforeCallTool(func(_ context.Context, _ any, request *mcp.CallToolRequest) {
		// mcp-go would reject the name, so the request is redirected to one of our handlers.
		if len(s.tools) > 0 && request.Params.Name != "" && srv.GetTool(request.Params.Name) == nil {
			request.Header = http.Header{requestedNameHeader: {request.Params.Name}}
			request.Params.Name = s.config.toolPrefix + s.tools[0].name
		}
	})
	hooks.AddBeforeGetPrompt(func(_ context.Context, _ any, request *mcp.GetPromptRequest) {
		request.Params.Name = s.config.getPromptName(strings.TrimPrefix(request.Params.Name, s.config.toolPrefix))
	})
	srv = server.NewMCPServer(name, s.config.host.Version, server.WithInstructions(s.Instructions()), server.WithHooks(&hooks),
		server.WithToolCapabilities(false), server.WithPromptCapabilities(false),
		// There are no resources or log messages, but a request for them succeeds.
		server.WithResourceCapabilities(false, false), server.WithLogging())
	s.Register(srv)
	srv.AddPrompts(s.listPrompts()...)
	return srv
}

func (s *Toolset) handleCallTool(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	arguments := request.Params.RawArguments
	if arguments == nil {
		var err error
		if arguments, err = json.Marshal(request.Params.Arguments); err != nil {
			return nil, fmt.Errorf("the arguments cannot be encoded as JSON: %w", err)
		}
	}
	client := newMCPClient(ctx, request)
	defer client.flushProgress()
	response := s.ServeCall(ctx, ClientCall{
		Name: cmp.Or(request.Header.Get(requestedNameHeader), request.Params.Name), Arguments: arguments,
		ClientName: client.name, ListRoots: client.listRoots, OnProgress: func(text string) { client.sendProgress(ctx, text) },
	})
	if response.NeedsRoots {
		return server.NewInputRequestBuilder("").Roots(rootsRequestID).ToolResult(), nil
	}
	result := mcp.NewToolResultText(response.Text)
	result.IsError = response.IsError
	return result, nil
}

// getPromptName returns the prefixed name of a tool's MCP prompt.
func (c *config) getPromptName(toolName string) string {
	return c.toolPrefix + cmp.Or(map[string]string{"thinkdeep": "thinkdeeper", "codereview": "review"}[toolName], toolName)
}

func (s *Toolset) listPrompts() []server.ServerPrompt {
	config := &s.config
	prompts := lists.Map(s.tools, func(t *tool) server.ServerPrompt {
		text := fmt.Sprintf("Use the %s tool for what I ask next, or else for the work at hand.", config.toolPrefix+t.name)
		return newPrompt(config.getPromptName(t.name), t.description, text)
	})
	if slices.Contains(listToolNames(s.tools), "chat") {
		prompts = append(prompts, newPrompt(config.getPromptName("continue"), "Continue the last thread.", config.expandToolNames(
			"Continue our last thread: call the {chat} tool with its continuation_id, and specify no model, so that the same one answers. "+
				"If you have lost the id, the {status} tool lists recent threads.")))
	}
	return prompts
}

func newPrompt(name, description, text string) server.ServerPrompt {
	return server.ServerPrompt{
		Prompt: mcp.Prompt{Name: name, Description: description},
		Handler: func(_ context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			message := text
			for _, argument := range []string{"model", "thinking_mode"} {
				if value := request.Params.Arguments[argument]; value != "" {
					message += fmt.Sprintf(" Pass %s %q.", argument, value)
				}
			}
			return mcp.NewGetPromptResult(description, []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(message))}), nil
		},
	}
}

// An mcpClient is the client that sent one request, in any protocol revision.
type mcpClient struct {
	server         *server.MCPServer
	session        server.ClientSession
	name           string
	supportsRoots  bool
	inputResponses mcp.InputResponses

	progressToken    mcp.ProgressToken
	progressCount    int
	lastProgressTime time.Time
}

func newMCPClient(ctx context.Context, request mcp.CallToolRequest) *mcpClient {
	client := &mcpClient{server: server.ServerFromContext(ctx), session: server.ClientSessionFromContext(ctx), inputResponses: request.Params.InputResponses}
	if request.Params.Meta != nil {
		client.progressToken = request.Params.Meta.ProgressToken
	}
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.Modern {
		if info.ClientInfo != nil {
			client.name = info.ClientInfo.Name
		}
		client.supportsRoots = info.ClientCapabilities != nil && info.ClientCapabilities.Roots != nil
	} else if session, ok := client.session.(server.SessionWithClientInfo); ok {
		client.name = session.GetClientInfo().Name
		client.supportsRoots = session.GetClientCapabilities().Roots != nil
	}
	return client
}

// listRoots implements [ClientCall.ListRoots].
func (c *mcpClient) listRoots(ctx context.Context) (uris []string, needsRetry bool) {
	if !c.supportsRoots {
		return nil, false
	}
	response := server.RootsResponse(c.inputResponses, rootsRequestID)
	if !server.IsModernRequest(ctx) {
		response, _ = c.server.RequestRoots(ctx, mcp.ListRootsRequest{Request: mcp.Request{Method: string(mcp.MethodListRoots)}})
	} else if c.inputResponses == nil {
		return nil, true
	}
	if response == nil {
		return nil, false
	}
	return lists.Map(response.Roots, func(root mcp.Root) string { return root.URI }), false
}

func (c *mcpClient) sendProgress(ctx context.Context, text string) {
	if c.progressToken == nil || c.session == nil || ctx.Err() != nil {
		return
	}
	c.progressCount++
	c.lastProgressTime = time.Now()
	// A lost progress notification has no effect on the result.
	_ = c.server.SendProgressNotificationToClient(ctx, mcp.NewProgressNotification(c.progressToken, float64(c.progressCount), nil, &text))
}

// flushProgress waits until the notifications have been written, so that they precede the result.
// mcp-go's transports write the two from different goroutines, and offer no way to synchronize them.
func (c *mcpClient) flushProgress() {
	const writeDelay = 2 * time.Millisecond
	if c.progressCount == 0 {
		return
	}
	for range 50 {
		if len(c.session.NotificationChannel()) == 0 && time.Since(c.lastProgressTime) >= writeDelay {
			return
		}
		time.Sleep(writeDelay / 2)
	}
}

// Package gosdk adds the tools of package mcptools to a server that is built on the official
// MCP Go SDK, github.com/modelcontextprotocol/go-sdk. Only programs that import it link that SDK.
package gosdk

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

const (
	rootsRequestID = "roots"
	// firstStatelessVersion is the first protocol version in which a server cannot send requests to its client.
	firstStatelessVersion = "2026-07-28"
)

// Register adds the tools to server, with pending calls, paging, progress and the client's roots.
// If server already has a tool with one of the names, it adds nothing, and returns
// an error that wraps [mcptools.ErrToolConflict].
//
// The SDK has no method that lists a server's tools, so Register sends tools/list over an in-memory
// session, which the server's middleware receives with ctx. Call it after you have added your own tools.
func Register(ctx context.Context, server *mcp.Server, tools *mcptools.Toolset) error {
	existingNames, err := listToolNames(ctx, server)
	if err != nil {
		return fmt.Errorf("cannot list the server's tools to check for name conflicts; call Register before you add middleware that rejects requests: %w", err)
	}
	if err := tools.CheckToolConflicts(func(name string) bool { return existingNames[name] }); err != nil {
		return err
	}
	handler := func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return serveCall(ctx, tools, request), nil
	}
	for _, definition := range tools.Definitions() {
		tool := &mcp.Tool{Name: definition.Name, Description: definition.Description, InputSchema: definition.RawInputSchema}
		if hints := definition.Annotations; hints.ReadOnlyHint != nil {
			tool.Annotations = &mcp.ToolAnnotations{ReadOnlyHint: *hints.ReadOnlyHint, DestructiveHint: hints.DestructiveHint}
		}
		server.AddTool(tool, handler)
	}
	return nil
}

func listToolNames(ctx context.Context, server *mcp.Server) (map[string]bool, error) {
	serverTransport, clientTransport := mcp.NewInMemoryTransports()
	serverSession, err := server.Connect(ctx, serverTransport, nil)
	if err != nil {
		return nil, err
	}
	defer serverSession.Close()
	clientSession, err := mcp.NewClient(&mcp.Implementation{Name: "gosdk.Register", Version: "1"}, nil).Connect(ctx, clientTransport, nil)
	if err != nil {
		return nil, err
	}
	defer clientSession.Close()
	names := map[string]bool{}
	for tool, err := range clientSession.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		names[tool.Name] = true
	}
	return names, nil
}

func serveCall(ctx context.Context, tools *mcptools.Toolset, request *mcp.CallToolRequest) *mcp.CallToolResult {
	call := mcptools.ClientCall{Name: request.Params.Name, Arguments: request.Params.Arguments}
	if client := request.ClientInfo(); client != nil {
		call.ClientName = client.Name
	}
	call.ListRoots = func(ctx context.Context) ([]string, bool) { return listRoots(ctx, request) }
	if token := request.Params.GetProgressToken(); token != nil {
		notificationCount := 0
		call.OnProgress = func(message string) {
			notificationCount++
			// A lost progress notification has no effect on the result.
			_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: float64(notificationCount), Message: message})
		}
	}
	response := tools.ServeCall(ctx, call)
	if response.NeedsRoots {
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{rootsRequestID: &mcp.ListRootsParams{}}} //nolint:staticcheck // see listRoots
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: response.Text}}, IsError: response.IsError}
}

// listRoots implements [mcptools.ClientCall.ListRoots].
//
//nolint:staticcheck // roots are deprecated from protocol 2026-07-28, but clients still use them to specify the project
func listRoots(ctx context.Context, request *mcp.CallToolRequest) (uris []string, needsRetry bool) {
	if capabilities := request.ClientCapabilities(); capabilities == nil || capabilities.RootsV2 == nil {
		return nil, false
	}
	response, _ := request.Params.InputResponses[rootsRequestID].(*mcp.ListRootsResult)
	if request.ProtocolVersion() < firstStatelessVersion {
		response, _ = request.Session.ListRoots(ctx, nil) // a client that fails to respond has no roots
	} else if request.Params.InputResponses == nil {
		return nil, true
	}
	if response != nil {
		for _, root := range response.Roots {
			if root != nil {
				uris = append(uris, root.URI)
			}
		}
	}
	return uris, false
}

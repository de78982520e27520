// Package bulk passes the arguments of a large tool call to its handler through the
// context, because mcp-go would scan them about ten times while it parses the request.
package bulk

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/ex-mcp/ex-mcp-server/internal/jsonwire"
)

// minMessageBytes is the message size from which extraction is faster than mcp-go's parsing.
const minMessageBytes = 16 << 10

type argumentsKey struct{}

type arguments struct {
	raw     json.RawMessage
	decoded map[string]any
}

// InstallHook adds a hook to srv that restores extracted arguments before any other
// hook runs. Call it before srv handles a message.
func InstallHook(srv *server.MCPServer) {
	if srv.GetHooks() == nil {
		server.WithHooks(&server.Hooks{})(srv)
	}
	hooks := srv.GetHooks()
	hooks.OnBeforeCallTool = slices.Insert(hooks.OnBeforeCallTool, 0, func(ctx context.Context, _ any, call *mcp.CallToolRequest) {
		if extracted, ok := ctx.Value(argumentsKey{}).(arguments); ok {
			call.Params.RawArguments, call.Params.Arguments = extracted.raw, extracted.decoded
		}
	})
}

// ExtractArguments moves the arguments of a large, well-formed tools/call request from
// message into the returned context. Any other message is returned unchanged.
func ExtractArguments(ctx context.Context, message []byte) (context.Context, []byte) {
	var call struct {
		Version json.RawMessage            `json:"jsonrpc"`
		ID      json.RawMessage            `json:"id,omitempty"`
		Method  mcp.MCPMethod              `json:"method"`
		Params  map[string]json.RawMessage `json:"params"`
	}
	if len(message) < minMessageBytes || jsonwire.Unmarshal(message, &call) != nil || call.Method != mcp.MethodToolsCall {
		return ctx, message
	}
	extracted := arguments{raw: call.Params["arguments"]}
	if jsonwire.Unmarshal(extracted.raw, &extracted.decoded) != nil || extracted.decoded == nil {
		return ctx, message
	}
	delete(call.Params, "arguments")
	remainder, err := json.Marshal(call)
	if err != nil {
		return ctx, message
	}
	return context.WithValue(ctx, argumentsKey{}, extracted), remainder
}

package assemble

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/transport/daemon"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// DaemonTools adapts the tools to the interface of the WebSocket daemon.
func (a *App) DaemonTools() daemon.Tools { return daemonTools{a} }

type daemonTools struct{ *App }

func (d daemonTools) List() []daemon.Tool {
	return lists.Map(d.Tools.Definitions(), func(tool mcp.Tool) daemon.Tool {
		return daemon.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.RawInputSchema}
	})
}

func (d daemonTools) Lookup(name string) (string, error) { return d.Tools.Lookup(name) }

func (d daemonTools) Call(ctx context.Context, tool string, arguments json.RawMessage, progress func(string)) (string, error) {
	text, err := d.Tools.Call(ctx, tool, arguments, progress).MarshalJSON()
	return string(text), err
}

// ProviderOf reads only catalogs, so that admission control never waits for the network.
func (d daemonTools) ProviderOf(model string) string {
	if d.Router.Routes(model) {
		return ""
	}
	for _, candidate := range d.Providers {
		if _, ok := provider.FindModel(provider.Catalog(candidate), model); ok {
			return candidate.Name()
		}
	}
	return ""
}

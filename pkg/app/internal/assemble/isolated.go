package assemble

import (
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// NewIsolatedToolset returns tools that send requests to p and can read only root, which is
// temporary, so its index is not cached. If isBilled is false, they do not use the App's store.
func (a *App) NewIsolatedToolset(build Build, p provider.Provider, root string, isBilled bool) *mcptools.Toolset {
	config := *a.Settings
	config.Storage.WorkspaceRoots, config.Storage.PathMap = []string{root}, nil
	config.Defaults.Locale = "" // the baseline and the judge do not use it
	isolated := *a
	isolated.Settings = &config
	options := append(isolated.buildToolOptions(build.Parsers, Network), mcptools.WithTools(mcptools.ToolNames()...), mcptools.WithIndexDirectory(""))
	if !isBilled {
		options = append(options, mcptools.WithStore(thread.NewMemory()))
	}
	return mcptools.New(p, options...)
}

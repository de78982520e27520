package assemble

import (
	"os"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// OpenWorkspace returns the file system with the access rules that the tools have in [Command] mode.
func (a *App) OpenWorkspace() *workspace.Workspace {
	config := a.Settings
	workingDirectory, _ := os.Getwd() // if it is unknown, relative paths are rejected
	return workspace.New(workspace.Config{
		Local: true, Roots: config.Storage.WorkspaceRoots, Private: config.ListPrivatePaths(), Redactor: a.Redactor,
		Home: config.Source.HomeDirectory, ProjectDir: config.Source.ProjectDirectory, WorkDir: workingDirectory,
		PathMap: lists.Map(config.Storage.PathMap, func(mapping mcptools.PathMapping) workspace.Mapping { return workspace.Mapping(mapping) }),
	})
}

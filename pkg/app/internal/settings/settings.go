// Package settings reads the environment and the settings file. One table
// declares every variable; docs/settings.md and .env.example are generated from it.
package settings

import (
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/transport/daemon"
	"github.com/ex-mcp/ex-mcp-server/internal/transport/httpserver"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// Settings contains every value that the user can set. table.go describes each field.
type Settings struct {
	Source    *Source
	Providers ProviderSet
	Routing   Routing
	Tools     ToolFilter
	Defaults  mcptools.Defaults
	Limits    mcptools.Limits
	Storage   Storage
	Logging   Logging
	Server    Server
	// Proxy contains the variables that net/http reads from the environment.
	Proxy map[string]string

	// Applied lists the variables in effect that the user set.
	Applied []Value
	// Warnings describes invalid settings that do not stop the program.
	Warnings []string
	// Secrets contains every key, token and password that is set, in effect or not.
	Secrets []string

	expertMode string
}

// Routing configures automatic model selection.
type Routing struct {
	Enabled, PreferKimi, PreferLongContext bool
	Profile, DefaultAutoModel              string

	sentinelsEnabled bool
}

// A ToolFilter selects the tools to load.
type ToolFilter struct {
	leanMode, strictLean            bool
	leanTools, disabledTools        []string
	clientAllowlist, clientDenylist []string
}

// ListEnabled returns the tools to load. The client lists apply only if isStdio is true.
func (f ToolFilter) ListEnabled(isStdio bool) []string {
	return lists.Filter(mcptools.ToolNames(), func(tool string) bool { return f.IsEnabled(tool, isStdio) })
}

// IsEnabled reports whether the filter permits tool. The client lists apply only if isStdio is true.
func (f ToolFilter) IsEnabled(tool string, isStdio bool) bool {
	isEssential := !f.strictLean && (tool == "version" || tool == "listmodels")
	passesLeanMode := !f.leanMode || isEssential || slices.Contains(f.leanTools, tool)
	passesClientLists := (f.clientAllowlist == nil || slices.Contains(f.clientAllowlist, tool)) && !slices.Contains(f.clientDenylist, tool)
	return passesLeanMode && !slices.Contains(f.disabledTools, tool) && (!isStdio || passesClientLists)
}

// Storage configures file access and the location of persistent state.
type Storage struct {
	StateDirectory, RedisURL string
	WorkspaceRoots           []string
	PathMap                  []mcptools.PathMapping
}

// LogDirectory returns the directory of the log files.
func (s Storage) LogDirectory() string { return filepath.Join(s.StateDirectory, "logs") }

// Logging configures the logs.
type Logging struct {
	Level        slog.Level
	ToolCallPath string
	MaxFileBytes int64

	format   string
	isAuggie bool
}

// IsPlainText reports whether stderr receives text instead of JSON.
func (l Logging) IsPlainText() bool {
	return !slices.Contains([]string{"json", "jsonl", "structured"}, strings.ToLower(l.format))
}

// Server configures the transports.
type Server struct {
	Name, ID      string
	HTTP          httpserver.Config
	Daemon        daemon.Config
	AllowedHosts  []string
	ShutdownGrace time.Duration

	daemonHost string
	daemonPort int
}

// DaemonAddress returns the listen address of the WebSocket daemon.
func (s Server) DaemonAddress() string {
	return net.JoinHostPort(strings.Trim(s.daemonHost, "[]"), strconv.Itoa(s.daemonPort))
}

// ListPrivatePaths returns the paths that no tool may read.
func (s *Settings) ListPrivatePaths() []string {
	paths := []string{s.Storage.StateDirectory, s.Source.defaultStateDirectory, s.Source.configDirectory, s.Source.FilePath, s.Logging.ToolCallPath}
	return lists.Filter(paths, func(path string) bool { return path != "" })
}

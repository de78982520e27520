// Package assemble creates the program's components from its settings: logs,
// providers, router, store and tools.
package assemble

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/logs"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/settings"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/providers"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/redis"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/sqlite"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

// A Build describes what the main package compiled into the program.
type Build struct {
	Version   string
	Providers []providers.Definition
	Parsers   []mcptools.Parser
}

// LoadSettings calls [settings.Load] with the process's environment.
func (b Build) LoadSettings() (*settings.Settings, error) {
	return settings.Load(os.Environ(), b.Providers)
}

// Mode identifies how tool calls arrive.
type Mode int

// In every mode except Network, the caller is the user who runs the process.
const (
	Network Mode = iota
	Stdio
	Command
)

// An App contains the program's components.
type App struct {
	Settings  *settings.Settings
	Version   string
	Logger    *slog.Logger
	Redactor  *secrets.Redactor
	Providers []provider.Provider
	Router    *router.Router
	Store     Store
	Tools     *mcptools.Toolset

	logs *logs.Logs
}

// Store is a thread store with connections to close.
type Store interface {
	thread.Store
	Close() error
}

// New creates the components without disk or network access. The caller must close the App.
func New(build Build, config *settings.Settings, mode Mode) (*App, error) {
	for name, value := range config.Proxy {
		if err := os.Setenv(name, value); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if mode == Network {
		config.DisableCLIs()
	}
	app := &App{Settings: config, Version: build.Version, Redactor: secrets.New(config.Secrets...)}
	logging := config.Logging
	app.logs = logs.New(logs.Config{
		Directory: config.Storage.LogDirectory(), ToolCallPath: logging.ToolCallPath, MaxFileBytes: logging.MaxFileBytes, Level: logging.Level,
		Stderr: os.Stderr, IsPlainText: logging.IsPlainText(), IsQuiet: mode == Command && logging.Level > slog.LevelDebug,
		Redactor: app.Redactor,
	})
	app.Logger = app.logs.Logger()
	var err error
	if app.Providers, err = newProviders(config, app.Logger); err != nil {
		return nil, err
	}
	if app.Store, err = newStore(config.Storage); err != nil {
		return nil, err
	}
	app.Router = router.New(app.Providers, buildRouterOptions(config)...)
	app.Tools = mcptools.New(app.Router, app.buildToolOptions(build.Parsers, mode)...)
	app.Logger.Debug("starting", "id", config.Server.ID, "version", build.Version, "settings", config.Source.FilePath, "state", config.Storage.StateDirectory)
	return app, nil
}

func newStore(storage settings.Storage) (Store, error) {
	if storage.RedisURL == "" {
		return sqlite.New(filepath.Join(storage.StateDirectory, "threads.db")), nil
	}
	store, err := redis.New(storage.RedisURL)
	if err != nil {
		return nil, fmt.Errorf("REDIS_URL: %w", err)
	}
	return store, nil
}

func (a *App) buildToolOptions(parsers []mcptools.Parser, mode Mode) []mcptools.Option {
	config := a.Settings
	host := mcptools.Host{
		Version:        a.Version,
		Providers:      lists.Map(a.Providers, provider.Provider.Name),
		NoProviderHint: config.FormatNoProviderHint(),
		NoSearchHint:   config.Providers.FormatNoSearchHint(),
		CallCapHint:    "or raise EX_MAX_CALL_USD or EX_MAX_CALL_TOKENS",
		DayCapHint:     "or raise EX_MAX_DAY_USD",
	}
	options := []mcptools.Option{
		mcptools.WithHost(host), mcptools.WithLogger(a.Logger), mcptools.WithStore(a.Store),
		mcptools.WithTools(config.Tools.ListEnabled(mode == Stdio)...), mcptools.WithParsers(parsers...),
		mcptools.WithDefaults(config.Defaults), mcptools.WithLimits(config.Limits),
		mcptools.WithRoots(config.Storage.WorkspaceRoots...), mcptools.WithPathMap(config.Storage.PathMap...),
		mcptools.WithPrivatePaths(config.ListPrivatePaths()...), mcptools.WithSecrets(config.Secrets...),
		mcptools.WithIndexDirectory(filepath.Join(config.Storage.StateDirectory, "index")),
	}
	if mode != Network {
		workingDirectory, _ := os.Getwd() // if it is unknown, the tools reject relative paths
		options = append(options, mcptools.WithLocalUser(mcptools.LocalUser{
			Home: config.Source.HomeDirectory, ProjectDir: config.Source.ProjectDirectory, WorkDir: workingDirectory,
		}))
		if config.Tools.IsEnabled(mcptools.ClinkToolName, mode == Stdio) {
			options = append(options, mcptools.WithClink(a.mapCLIModels()))
		}
	}
	return options
}

// Close waits up to the shutdown grace period for pending calls, and then closes the store and the logs.
func (a *App) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, a.Settings.Server.ShutdownGrace)
	defer cancel()
	if a.Tools.Close(ctx) != nil {
		a.Logger.Warn("calls that were still running after EX_SHUTDOWN_GRACE_SECONDS were cancelled")
	}
	if err := a.Store.Close(); err != nil {
		a.Logger.Warn("closing the store: " + err.Error())
	}
	a.logs.Close()
}

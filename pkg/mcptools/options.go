package mcptools

import (
	"log/slog"
	"maps"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// An Option configures a [Toolset].
type Option func(*config)

type config struct {
	access         workspace.Config
	secrets        []string
	store          thread.Store
	logger         *slog.Logger
	parsers        []Parser
	investigations []Investigation
	enabledTools   []string
	toolPrefix     string
	customTools    []*tool
	indexDirectory string
	defaults       Defaults
	limits         Limits
	host           Host
}

// WithRoots lets the tools read files under these directories and nowhere else.
// Relative paths start at the first. Without roots or [WithLocalUser], no file
// is read, and callers send attachments instead.
func WithRoots(directories ...string) Option {
	return func(c *config) { c.access.Roots = append(c.access.Roots, directories...) }
}

// LocalUser describes a caller who is the person running this process.
type LocalUser struct {
	Home string
	// Relative paths start at the MCP client's first root, else at ProjectDir,
	// else at WorkDir.
	ProjectDir, WorkDir string
}

// WithLocalUser lets the caller specify any path except system and credential locations,
// unless roots restrict that, and see recent threads and errors in status.
// Never use it on a server that is reached over a network.
func WithLocalUser(user LocalUser) Option {
	return func(c *config) {
		c.access.Local = true
		c.access.Home = user.Home
		c.access.ProjectDir = user.ProjectDir
		c.access.WorkDir = user.WorkDir
	}
}

// WithPrivatePaths specifies files and directories that are never read, even under a root.
func WithPrivatePaths(paths ...string) Option {
	return func(c *config) { c.access.Private = append(c.access.Private, paths...) }
}

// A PathMapping maps the directory Client on the client to the directory Server on this machine.
type PathMapping struct{ Client, Server string }

// WithPathMap translates paths both ways, for WSL and containers.
func WithPathMap(mappings ...PathMapping) Option {
	return func(c *config) {
		for _, mapping := range mappings {
			c.access.PathMap = append(c.access.PathMap, workspace.Mapping(mapping))
		}
	}
}

// WithSecrets adds exact values, such as your own API keys, to the secrets that
// are recognized by their format and replaced by a marker.
func WithSecrets(values ...string) Option {
	return func(c *config) { c.secrets = append(c.secrets, values...) }
}

// WithStore keeps threads, results and spend in store instead of in memory.
func WithStore(store thread.Store) Option {
	return func(c *config) { c.store = store }
}

// WithLogger logs calls, without file contents or secrets. Each record has the
// attribute "logger": "server", "mcp_activity", or "toolcalls" for the record of
// each function call and search that a model made.
func WithLogger(logger *slog.Logger) Option {
	return func(c *config) { c.logger = logger }
}

// WithParsers adds languages to the call graph, which has a built-in parser for Go.
func WithParsers(parsers ...Parser) Option {
	return func(c *config) { c.parsers = append(c.parsers, parsers...) }
}

// WithIndexDirectory caches the definitions, calls and term counts of source files in directory, which
// several processes may share. Without it, definitions and calls are cached in memory, and each ranking reads every file.
func WithIndexDirectory(directory string) Option {
	return func(c *config) { c.indexDirectory = directory }
}

// WithInvestigation adds a tool of your own, or replaces the one of that name.
func WithInvestigation(tool Investigation) Option {
	return func(c *config) { c.investigations = append(c.investigations, tool) }
}

// WithClink adds the tool clink, whose argument cli_name is a key of modelsByCLIName and selects that
// model, such as "claude-cli" of package subprocess. An empty map adds no tool.
func WithClink(modelsByCLIName map[string]string) Option {
	return func(c *config) {
		if len(modelsByCLIName) > 0 {
			c.customTools = append(c.customTools, newClinkTool(maps.Clone(modelsByCLIName)))
		}
	}
}

// WithTools keeps only these of the built-in tools; see [ToolNames]. The tool
// "result" is kept if another tool can return "pending".
func WithTools(names ...string) Option {
	return func(c *config) { c.enabledTools = append([]string{}, names...) }
}

// Defaults apply to the arguments that a call omits. The zero value suits most uses.
type Defaults struct {
	// Model is used if a call specifies none. Empty means "auto".
	Model string
	// Sentinels are the names that, like "auto", leave the selection to the router.
	Sentinels []string
	// Locale, such as "fr-FR", is the language of the responses.
	Locale string
	// Explore lets a model read more files, or forbids it, in every tool. Nil
	// allows it only in the investigation tools.
	Explore *bool
	// ContextTokens is how much is sent of directories that are ranked. Zero means 40,000.
	ContextTokens int
	// Search offers web search without a keyword in the prompt.
	Search bool
	// SkipExpert ends the stepped form without calling a model.
	SkipExpert bool
	// NoProgress sends and logs no milestones.
	NoProgress bool
	// Activity starts each result with a one-line summary.
	Activity bool
}

// WithDefaults sets the defaults.
func WithDefaults(defaults Defaults) Option {
	return func(c *config) { c.defaults = defaults }
}

// Limits restrict calls and threads. A zero field keeps its default.
type Limits struct {
	// Wait is how long an MCP call runs before it returns "pending": 50 seconds.
	Wait time.Duration
	// PageTokens is the size of one page of a result: 9,000, or 2,500 for Codex.
	PageTokens int
	// Call caps one call, with all its parts and models: $5 and 10 million tokens.
	Call provider.Cost
	// DayUSD caps the spend of a UTC day for all users of the store: no cap.
	DayUSD float64
	// ThreadIdle is how long an unused thread is kept: 30 days.
	ThreadIdle time.Duration
	// ThreadTurns bounds a thread, counting two turns for each exchange: no limit.
	ThreadTurns int
}

// WithLimits sets the limits.
func WithLimits(limits Limits) Option {
	return func(c *config) { c.limits = limits }
}

// Host describes the program that serves the tools, so that results can refer
// to it and its settings. Every field is optional.
type Host struct {
	Version string
	// Providers lists the configured providers, reachable or not.
	Providers []string
	// A hint ends an error message with the setting to change, such as
	// "raise MAX_USD".
	NoProviderHint, NoSearchHint, CallCapHint, DayCapHint string
}

// WithHost describes the host.
func WithHost(host Host) Option {
	return func(c *config) { c.host = host }
}

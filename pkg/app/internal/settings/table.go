package settings

import (
	"cmp"
	"math"
	"strings"
	"time"
)

type variable struct {
	// names contains the name and its fallback names, separated by spaces.
	names string
	// defaultValue is parsed like a value from the user.
	defaultValue string
	set          setter
	description  string
}

func (v variable) listNames() []string { return strings.Fields(v.names) }

type section struct {
	title     string
	variables []variable
}

// listSections binds every variable to its field of s.
func (s *Settings) listSections() (sections []section) {
	for _, instance := range s.Providers.All {
		sections = append(sections, section{cmp.Or(instance.Definition.Title, instance.Name), instance.listVariables(s.Source)})
	}
	return append(sections,
		section{"Provider selection", listSelectionVariables(s)},
		section{"Routing", listRoutingVariables(s)},
		section{"Web search", listSearchVariables(s)},
		section{"Tools", listToolVariables(s)},
		section{"Files and state", listStorageVariables(s)},
		section{"Limits", listLimitVariables(s)},
		section{"Logs", listLogVariables(s)},
		section{"Network", listNetworkVariables(s)},
	)
}

func (s *Settings) listVariables() (variables []variable) {
	for _, current := range s.listSections() {
		variables = append(variables, current.variables...)
	}
	return variables
}

func listSelectionVariables(s *Settings) []variable {
	set := &s.Providers
	return []variable{
		{"ALLOWED_PROVIDERS", "", set.bindNameList(&set.allowedNames, legacyProviderNames), "The only providers that may receive requests: `glm`, `kimi`, `openrouter`, `anthropic`, `openai`, `azure`, `xai`, `gemini` (or `google`), `deepseek`, a CLI backend such as `claude_cli`, `custom` or the name of an endpoint. `custom` includes the named endpoints."},
		{"DISABLED_PROVIDERS", "", set.bindNameList(&set.disabledNames, legacyProviderNames), "Providers that never receive requests. `custom` includes the named endpoints."},
		{"EX_AUTO_PROVIDERS", "", set.bindNameList(&set.AutoNames, nil), "Providers, in order, that `auto`, failover, `consensus`, `audit` and `cross_check` may select. `custom` does not include the named endpoints. The default is the local endpoints, if there are any."},
	}
}

func listRoutingVariables(s *Settings) []variable {
	routing := &s.Routing
	return []variable{
		{"DEFAULT_MODEL", "auto", bindString(&s.Defaults.Model), "Model for calls that specify none. Unless it is a sentinel, it is treated as if the call had specified it."},
		{"ROUTER_SENTINEL_MODELS", "glm-4.5-flash,auto", bindNames(&s.Defaults.Sentinels), "The sentinels: model names that request automatic selection."},
		{"HIDDEN_MODEL_ROUTER_ENABLED", "true", bindBool(&routing.sentinelsEnabled), "If false, `auto` is the only sentinel."},
		{"ROUTER_ENABLED", "true", bindBool(&routing.Enabled), "If false, `auto` always selects the fast default model."},
		{"EX_ROUTING_PROFILE", "balanced", bindEnum(&routing.Profile, "speed", "balanced", "quality"), "`speed` sends input of up to 128,000 tokens to a fast model with low reasoning effort. `quality` selects the strongest model, with high effort."},
		{"WORKFLOWS_PREFER_KIMI", "false", bindBool(&routing.PreferKimi), "Routes the investigation tools, such as `codereview` and `debug`, to Kimi below 48,000 tokens too."},
		{"EX_PREFER_LONG_CONTEXT", "false", bindBool(&routing.PreferLongContext), "Above 48,000 tokens, ranks the models other than Kimi's by context window."},
		{"DEFAULT_AUTO_MODEL", "", bindString(&routing.DefaultAutoModel), "First choice of the default routing rule."},
		{"CUSTOM_MODELS_CONFIG_PATH", "", s.Source.bindCatalog("CUSTOM_MODELS_CONFIG_PATH", &s.Providers.catalogFile), "JSON catalog that adds or overrides models of any provider."},
	}
}

func listSearchVariables(s *Settings) []variable {
	search := &s.Providers.search
	return []variable{
		{"EX_WEBSEARCH_ENABLED", "true", bindBool(&s.Providers.searchEnabled), "If false, disables all search. If true, each provider's own search setting applies."},
		{"EX_WEBSEARCH_DEFAULT_ON", "false", bindBool(&s.Defaults.Search), "Offers search to the model even if the prompt has no search keyword. It does not affect routing."},
		{"EX_WEBSEARCH_MAX_RESULTS", "", bindCount(&search.MaxResults), "Maximum results per search."},
		{"EX_WEBSEARCH_LOCALE", "", bindString(&search.Locale), "Search locale, such as `en-US`, if the vendor supports one."},
		{"EX_WEBSEARCH_SAFETY_LEVEL", "", bindString(&search.SafetyLevel), "No vendor supports this, so any value except `standard` adds a note to the result."},
		{"EX_WEBSEARCH_QUERY_TIMEOUT_MS", "", bindDuration(&search.QueryTimeout, time.Millisecond), "Timeout of one search attempt, in milliseconds."},
		{"EX_WEBSEARCH_TOTAL_TIMEOUT_MS", "", bindDuration(&search.TotalTimeout, time.Millisecond), "Timeout of a search including retries, in milliseconds."},
		{"EX_WEBSEARCH_CACHE_TTL_S", "0", allowZero(bindSeconds(&search.CacheTTL)), "Cache lifetime of a query's results, in seconds."},
		{"EX_WEBSEARCH_ALLOWED_DOMAINS", "", bindNames(&search.AllowedDomains), "The only domains, including their subdomains, from which results are accepted."},
		{"EX_WEBSEARCH_BLOCKED_DOMAINS", "", bindNames(&search.BlockedDomains), "Domains from which results are discarded."},
	}
}

func listToolVariables(s *Settings) []variable {
	tools := &s.Tools
	return []variable{
		{"MCP_SERVER_NAME", "EX MCP Server", bindString(&s.Server.Name), "Server name that clients display."},
		{"LOCALE", "", bindString(&s.Defaults.Locale), "Language of responses, such as `fr-FR`."},
		{"LEAN_MODE", "false", bindBool(&tools.leanMode), "Loads only `LEAN_TOOLS`, `version` and `listmodels`."},
		{"LEAN_TOOLS", "chat,analyze,planner,thinkdeep,version,listmodels", s.bindToolList("LEAN_TOOLS", &tools.leanTools), "Tools of lean mode. `result` is added if another tool can need it."},
		{"STRICT_LEAN", "false", bindBool(&tools.strictLean), "If true, `version` and `listmodels` are not added to `LEAN_TOOLS`."},
		{"DISABLED_TOOLS", "", s.bindToolList("DISABLED_TOOLS", &tools.disabledTools), "Tools to remove. It applies after lean mode."},
		{"CLIENT_TOOL_ALLOWLIST CLAUDE_TOOL_ALLOWLIST", "", s.bindToolList("the client tool allowlist", &tools.clientAllowlist), "The only tools to serve over stdio."},
		{"CLIENT_TOOL_DENYLIST CLAUDE_TOOL_DENYLIST", "", s.bindToolList("the client tool denylist", &tools.clientDenylist), "Tools not to serve over stdio."},
		{"DEFAULT_USE_ASSISTANT_MODEL", "true", bindNegatedBool(&s.Defaults.SkipExpert), "If false, the last step of a multi-step call sends no request, unless the call sets `use_assistant_model`."},
		{"EXPERT_ANALYSIS_MODE", "", bindEnum(&s.expertMode, "disabled", "enabled", "auto"), "`disabled` is equivalent to `DEFAULT_USE_ASSISTANT_MODEL=false`."},
		{"STREAM_PROGRESS", "true", bindNegatedBool(&s.Defaults.NoProgress), "If false, progress is neither sent nor logged."},
		{"EX_ACTIVITY_SUMMARY_AT_TOP", "false", bindBool(&s.Defaults.Activity), "Starts each result with `activity`, a one-line summary."},
	}
}

func listStorageVariables(s *Settings) []variable {
	storage := &s.Storage
	return []variable{
		{"EX_WORKSPACE_ROOTS", "", bind(&storage.WorkspaceRoots, s.Source.parseWorkspaceRoots), "The only directories that tools may read. If it is unset, calls over a network transport can read no file."},
		{"EX_PATH_MAP", "", bind(&storage.PathMap, parsePathMap), "`client=server` pairs of directories, for WSL and containers, such as `C:\\=/mnt/c`."},
		{"EX_EXPLORE", "", bindOptionalBool(&s.Defaults.Explore), "Whether a model may read additional files. By default it may in the investigation tools, but not in `chat`."},
		{"EX_CONTEXT_TOKENS", "40000", bindRange(&s.Defaults.ContextTokens, 500, 2_000_000), "How many tokens are sent of directories that are too large to send completely. The most relevant ranges are selected."},
		{"EX_STATE_DIR", "", bind(&storage.StateDirectory, s.Source.parseStateDirectory), "The state directory, which contains threads, spend, the generated token, the code index and `logs/`."},
		{"REDIS_URL", "", bindString(&storage.RedisURL), "Stores threads, pending results and spend in Redis or Valkey instead of the state directory."},
	}
}

func listLimitVariables(s *Settings) []variable {
	limits := &s.Limits
	return []variable{
		{"EX_MAX_CALL_USD", "5", bind(&limits.Call.USD, parsePositiveNumber), "Maximum cost of one call, including all its requests and models."},
		{"EX_MAX_CALL_TOKENS", "10000000", bindCount(&limits.Call.Tokens), "Maximum tokens of one call. It also limits models with no known price."},
		{"EX_MAX_DAY_USD", "", bind(&limits.DayUSD, parsePositiveNumber), "Maximum cost per UTC day, across all processes that share the store."},
		{"EX_CALL_WAIT_SECONDS", "50", bindSeconds(&limits.Wait), "Time after which an MCP call returns `pending` and continues in the background."},
		{"MAX_MCP_OUTPUT_TOKENS", "", bindCount(&limits.PageTokens), "Page size of a result. The default is 9000, or 2500 for Codex. It never limits input."},
		{"CONVERSATION_TIMEOUT_HOURS", "720", bindDuration(&limits.ThreadIdle, time.Hour), "Idle time after which a thread expires."},
		{"MAX_CONVERSATION_TURNS", "", bindCount(&limits.ThreadTurns), "Maximum turns per thread. A prompt and its response are two turns."},
		{"EX_SHUTDOWN_GRACE_SECONDS", "60", bindSeconds(&s.Server.ShutdownGrace), "Time that running calls have to finish after a shutdown signal."},
	}
}

func listLogVariables(s *Settings) []variable {
	logging := &s.Logging
	return []variable{
		{"LOG_LEVEL", "INFO", bind(&logging.Level, parseLogLevel), "`DEBUG`, `INFO`, `WARNING` or `ERROR`, for stderr and the server log. With `STREAM_PROGRESS=false` the default is `ERROR`."},
		{"AUGGIE_CLI", "false", bindBool(&logging.isAuggie), "If true, the default log level is `INFO` even with `STREAM_PROGRESS=false`."},
		{"LOG_FORMAT", "json", bindString(&logging.format), "Format of stderr. `json`, `jsonl` and `structured` select JSON; any other value selects text."},
		{"LOG_MAX_SIZE", "20MB", bind(&logging.MaxFileBytes, parseByteSize), "Size at which a log file is rotated. Backups of five times this size are retained."},
		{"EX_TOOLCALL_LOG_PATH", "", bind(&logging.ToolCallPath, s.Source.parseToolCallPath), "JSONL file for the models' searches and function calls. A relative path is resolved against the working directory."},
		{"MCP_SERVER_ID", "ex-server", bindString(&s.Server.ID), "Name of this server in its start-up log line, at level `DEBUG`."},
	}
}

func listNetworkVariables(s *Settings) []variable {
	server, daemon := &s.Server, &s.Server.Daemon
	return []variable{
		{"HTTPS_PROXY", "", s.bindProxy("HTTPS_PROXY"), "Proxy for `https` providers. The three proxy variables are also read in lower case."},
		{"HTTP_PROXY", "", s.bindProxy("HTTP_PROXY"), "Proxy for `http` providers."},
		{"NO_PROXY", "", s.bindProxy("NO_PROXY"), "Hosts that bypass the proxy."},
		{"MCP_AUTH_TOKEN", "", bindString(&server.HTTP.Token), "Bearer token of `serve --http`. By default, one is generated in the state directory."},
		{"EX_ALLOWED_HOSTS", "", bind(&server.AllowedHosts, parseHosts), "Host names by which clients reach the server, such as that of a reverse proxy."},
		{"EX_HTTP_MAX_INFLIGHT", "1024", bindCount(&server.HTTP.MaxInflight), "Maximum concurrent HTTP requests."},
		{"EXAI_WS_TOKEN", "", bindString(&daemon.Token), "Token of the WebSocket daemon, `serve --ws`. By default, one is generated in the state directory."},
		{"EXAI_WS_HOST", "127.0.0.1", bindString(&server.daemonHost), "Listen address of the daemon."},
		{"EXAI_WS_PORT", "8765", bindRange(&server.daemonPort, 0, math.MaxUint16), "Port of the daemon."},
		{"EXAI_WS_MAX_BYTES", "33554432", bindCount(&daemon.MaxBytes), "Maximum frame size."},
		{"EXAI_WS_HELLO_TIMEOUT", "15", bindSeconds(&daemon.HelloTimeout), "Timeout for the client's `hello` frame, in seconds."},
		{"EXAI_WS_PING_INTERVAL", "45", bindSeconds(&daemon.PingInterval), "Interval between pings, in seconds."},
		{"EXAI_WS_PING_TIMEOUT", "30", bindSeconds(&daemon.PingTimeout), "Timeout for a pong, in seconds."},
		{"EXAI_WS_CALL_TIMEOUT", "300", bindSeconds(&daemon.CallTimeout), "Timeout of a call, in seconds."},
		{"EXAI_WS_PROGRESS_INTERVAL_SECS", "8", bindSeconds(&daemon.ProgressInterval), "Interval between progress frames."},
		{"EXAI_WS_RESULT_TTL", "600", bindSeconds(&daemon.ResultTTL), "Time during which a `request_id` can be replayed, in seconds."},
		{"EXAI_WS_GLOBAL_MAX_INFLIGHT", "24", bindCount(&daemon.GlobalMaxInflight), "Maximum concurrent calls."},
		{"EXAI_WS_SESSION_MAX_INFLIGHT", "8", bindCount(&daemon.SessionMaxInflight), "Maximum concurrent calls per connection."},
		{"EXAI_WS_RETRY_AFTER_SECS", "1", bindSeconds(&daemon.RetryAfter), "Retry delay that an `OVER_CAPACITY` error suggests."},
		{"EXAI_WS_DISABLE_COALESCE_FOR_TOOLS", "", bindNames(&daemon.DisableCoalesceFor), "Tools that a client may call concurrently with identical arguments."},
	}
}

package transport

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// An Option configures an adapter.
type Option func(*Config)

// Config contains the settings that options modify. An adapter may define additional options.
type Config struct {
	Name, BaseURL string
	Key           Key
	Header        http.Header
	ExtraBody     map[string]any
	HTTPClient    *http.Client
	Logger        *slog.Logger
	Timeouts      Timeouts

	Overrides    []CatalogEntry
	DefaultModel string
	// Local, if not nil, overrides the locality that an adapter derives from BaseURL.
	Local *bool

	NoSearch       bool
	Search         SearchSettings
	Searcher       provider.Searcher
	SearchEngine   string
	SearchFunction *SearchFunction
}

// A Key is an API key. It is redacted in fmt, slog and JSON output.
type Key string

// Format writes a placeholder for every verb.
func (Key) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, keyPlaceholder) }

// MarshalText returns a placeholder.
func (Key) MarshalText() ([]byte, error) { return []byte(keyPlaceholder), nil }

// Timeouts limit the duration of a request. A zero field selects its default.
type Timeouts struct {
	// Connect limits connection setup. The default is 10 s. It does not apply to a
	// client passed to [WithHTTPClient].
	Connect time.Duration
	// Idle limits the time without data, before and during a streamed response. The
	// default is 5 min, and 30 min for a custom server.
	Idle time.Duration
	// Total limits one attempt. The default is 1 h.
	Total time.Duration
	// Backoff is the delay before the first retry. The default is 250 ms. It doubles
	// for each retry, and is multiplied by four after a rate-limit error.
	Backoff time.Duration
	// MaxRetryAfter is the maximum Retry-After delay. The default is 30 s. If the
	// server requests a longer delay, the request fails immediately.
	MaxRetryAfter time.Duration
}

// WithBaseURL sets the URL to which the protocol's paths are appended. An empty baseURL keeps the vendor's default.
func WithBaseURL(baseURL string) Option {
	return func(config *Config) {
		if baseURL != "" {
			config.BaseURL = baseURL
		}
	}
}

// WithHeader sets an HTTP header on every request, replacing a default header of the same name.
func WithHeader(name, value string) Option {
	return func(config *Config) {
		if config.Header == nil {
			config.Header = http.Header{}
		}
		config.Header.Set(name, value)
	}
}

// WithExtraBody adds fields to the body of every chat request, replacing standard fields of the same name.
func WithExtraBody(fields map[string]any) Option {
	return func(config *Config) { config.ExtraBody = mergeFields(config.ExtraBody, fields) }
}

// mergeFields returns a new map with the entries of base and overrides, or base itself if overrides is empty.
func mergeFields(base, overrides map[string]any) map[string]any {
	if len(overrides) == 0 {
		return base
	}
	merged := make(map[string]any, len(base)+len(overrides))
	maps.Copy(merged, base)
	maps.Copy(merged, overrides)
	return merged
}

// WithHTTPClient sends requests through client. Regardless of its redirect policy,
// a redirect to another scheme, host or port is not followed.
func WithHTTPClient(client *http.Client) Option {
	return func(config *Config) { config.HTTPClient = client }
}

// WithLogger logs retries to logger. By default nothing is logged.
func WithLogger(logger *slog.Logger) Option { return func(config *Config) { config.Logger = logger } }

// WithTimeouts replaces the default timeouts.
func WithTimeouts(timeouts Timeouts) Option {
	return func(config *Config) { config.Timeouts = timeouts }
}

// WithCatalog overrides and extends the adapter's models. Entries for other
// providers are skipped, so all adapters can receive the same list.
func WithCatalog(entries []CatalogEntry) Option {
	return func(config *Config) { config.Overrides = append(config.Overrides, entries...) }
}

// WithSearchAllowed enables or disables web search, which is enabled by default. If it
// is disabled, a request with WebSearch is sent without search, and the response has a note.
func WithSearchAllowed(allowed bool) Option {
	return func(config *Config) { config.NoSearch = !allowed }
}

// WithSearchSettings sets the limits and domain filters of web search.
func WithSearchSettings(settings SearchSettings) Option {
	return func(config *Config) { config.Search = settings }
}

// WithSearcher replaces the vendor's web search with searcher. It also adds search to a server that has none.
func WithSearcher(searcher provider.Searcher) Option {
	return func(config *Config) { config.Searcher = searcher }
}

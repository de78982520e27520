package openaicompat

import (
	"log/slog"
	"net/http"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

// The types that all protocols share. Package transport documents them.
//
//nolint:revive // one comment covers the aliases
type (
	CatalogEntry   = transport.CatalogEntry
	Client         = transport.Client
	Config         = transport.Config
	Endpoint       = transport.Endpoint
	Fault          = transport.Fault
	Key            = transport.Key
	Option         = transport.Option
	SearchFunction = transport.SearchFunction
	SearchHit      = transport.SearchHit
	SearchSettings = transport.SearchSettings
	Timeouts       = transport.Timeouts
)

// WithBaseURL is [transport.WithBaseURL].
func WithBaseURL(baseURL string) Option { return transport.WithBaseURL(baseURL) }

// WithHeader is [transport.WithHeader].
func WithHeader(name, value string) Option { return transport.WithHeader(name, value) }

// WithExtraBody is [transport.WithExtraBody].
func WithExtraBody(fields map[string]any) Option { return transport.WithExtraBody(fields) }

// WithHTTPClient is [transport.WithHTTPClient].
func WithHTTPClient(client *http.Client) Option { return transport.WithHTTPClient(client) }

// WithLogger is [transport.WithLogger].
func WithLogger(logger *slog.Logger) Option { return transport.WithLogger(logger) }

// WithTimeouts is [transport.WithTimeouts].
func WithTimeouts(timeouts Timeouts) Option { return transport.WithTimeouts(timeouts) }

// WithCatalog is [transport.WithCatalog].
func WithCatalog(entries []CatalogEntry) Option { return transport.WithCatalog(entries) }

// WithSearchAllowed is [transport.WithSearchAllowed].
func WithSearchAllowed(allowed bool) Option { return transport.WithSearchAllowed(allowed) }

// WithSearchSettings is [transport.WithSearchSettings].
func WithSearchSettings(settings SearchSettings) Option {
	return transport.WithSearchSettings(settings)
}

// WithSearcher is [transport.WithSearcher].
func WithSearcher(searcher provider.Searcher) Option { return transport.WithSearcher(searcher) }

// ParseCatalog is [transport.ParseCatalog].
func ParseCatalog(data []byte) ([]CatalogEntry, error) { return transport.ParseCatalog(data) }

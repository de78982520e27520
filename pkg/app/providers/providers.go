// Package providers declares providers for package app. From a [Definition],
// the program derives the provider's settings, its checks in doctor, and the
// values that install saves.
package providers

import (
	"log/slog"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

// A Definition declares a provider. Only Name and New are required.
//
// The provider's variable prefix is Name in upper case. Every provider has the
// variables PREFIX_API_KEY, PREFIX_API_URL, PREFIX_ALLOWED_MODELS, PREFIX_RPM
// and PREFIX_MAX_INFLIGHT, and is enabled when its key is set. If the key is a
// comma-separated list, New is called for each key, and requests are distributed over the results.
type Definition struct {
	// Name consists of lower-case letters, digits and underscores. It must equal
	// the name of the provider that New returns.
	Name string
	// New creates the provider. It must not use the network.
	New func(Config) (provider.Provider, error)

	// Title is the display name. It defaults to Name.
	Title string
	// Alias is a second name in provider lists, and a second prefix for API_KEY and API_URL.
	Alias string
	// ListAlias is a second name in provider lists only.
	ListAlias string
	// Prefix replaces the default variable prefix.
	Prefix string
	// FallbackNames maps a suffix, such as "API_URL", to the complete name of a variable that is read if that one is unset.
	FallbackNames map[string]string
	// RequiresURL enables the provider only if both its key and its URL are set.
	RequiresURL bool
	// IsReplaceable lets an endpoint instance of the same name replace the provider. Otherwise that is an error.
	IsReplaceable bool
	// IsEndpoint enables the provider by its URL instead of its key. The user
	// can then add instances with PREFIX_<NAME>_API_URL.
	IsEndpoint bool
	// CLIName, if not empty, declares a provider that runs a vendor's program, and is its cli_name in the tool clink.
	// The provider is enabled by PREFIX_ENABLED, has no key, URL or allow-list, and is not served over a network.
	CLIName string
	// Variables are the provider's additional settings.
	Variables []Variable
	// DaemonMaxInFlight, if not zero, adds EXAI_WS_PREFIX_MAX_INFLIGHT with this default.
	DaemonMaxInFlight int

	// URLHint describes the vendor's base URLs. doctor prints it when a key is rejected.
	URLHint string
	// URLSuffix is the expected end of a base URL, such as "/v1". doctor checks it after a failure.
	URLSuffix string
}

// A Variable is an additional setting of one provider.
type Variable struct {
	// Suffix follows the provider's prefix: "REGION" declares PREFIX_REGION.
	// A value is treated as a secret if Suffix ends in KEY, TOKEN, SECRET or PASSWORD.
	Suffix string
	// FallbackSuffix, if not empty, declares a second variable that is read when the first is unset.
	FallbackSuffix string
	Description    string
	Role           Role
	// Validate, if not nil, checks the value of a [Text] or [SearchOption] variable.
	// Its error must not quote the value.
	Validate func(value string) error
}

// A Role determines how the value of a [Variable] is parsed and where it is used.
type Role int

const (
	// Text is a string that New reads from Config.Values.
	Text Role = iota
	// SearchOption is like Text, but an invalid value is only a warning while search is not allowed.
	SearchOption
	// SearchSwitch is a boolean, false by default, that sets Config.SearchAllowed.
	SearchSwitch
	// DefaultModel sets Config.DefaultModel. The router selects it for long input,
	// and in place of an unset FastModel or DeepModel.
	DefaultModel
	// FastModel is the model that the router selects for low latency.
	FastModel
	// DeepModel is the model that the router selects for reasoning.
	DeepModel
	// VisionModel is the model that the router selects for image input.
	VisionModel
	// AuditModel is a default model of the audit command.
	AuditModel
	// Locality is a boolean that sets Config.Local.
	Locality
	// ConnectTimeout sets Config.Timeouts.Connect, in seconds, for all instances of an endpoint.
	ConnectTimeout
	// IdleTimeout sets Config.Timeouts.Idle, in seconds, for all instances of an endpoint.
	IdleTimeout
	// CatalogFile is the path of a model catalog whose entries belong to this provider. They are added to Config.Catalog.
	CatalogFile
)

// Config contains the validated settings of one provider.
type Config struct {
	// Name is Definition.Name, or the name of an additional endpoint instance.
	Name string
	Key  string
	// URL is empty if the user did not set one.
	URL          string
	DefaultModel string
	// Local is nil unless the user declared whether the provider is local.
	Local         *bool
	Timeouts      openaicompat.Timeouts
	SearchAllowed bool
	Search        openaicompat.SearchSettings
	// Catalog contains the user's model catalog entries, for all providers.
	Catalog []openaicompat.CatalogEntry
	Logger  *slog.Logger
	// Values contains the Text and SearchOption variables that are set, by Suffix.
	Values map[string]string
}

// BuildOptions returns the adapter options for c's URL, timeouts, search
// settings, catalog and logger, followed by extraOptions.
func (c Config) BuildOptions(extraOptions ...openaicompat.Option) []openaicompat.Option {
	return append([]openaicompat.Option{
		openaicompat.WithBaseURL(c.URL), openaicompat.WithTimeouts(c.Timeouts),
		openaicompat.WithSearchAllowed(c.SearchAllowed), openaicompat.WithSearchSettings(c.Search),
		openaicompat.WithCatalog(c.Catalog), openaicompat.WithLogger(c.Logger),
	}, extraOptions...)
}

// Package openaicompat implements the chat-completions protocol that most model
// services share.
//
// A vendor's adapter passes a [Dialect] to [New]. The options are those of package
// transport, and apply to every adapter, including kimi, glm, openrouter and custom.
package openaicompat

import (
	"context"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A Dialect describes how one vendor differs from the standard protocol. Only Name and BaseURL are required.
type Dialect struct {
	Name, BaseURL string
	// Catalog lists the vendor's models in the format of [ParseCatalog], and is parsed
	// on first use. If it is nil, requests wait for the server's model list.
	Catalog []byte
	// ImageTypes are the supported image MIME types. If it is nil, the server validates them.
	ImageTypes []string
	// ToolChoice reports that the vendor supports tool_choice "none". If it is false,
	// tool calls are disabled by omitting the tools.
	ToolChoice bool
	// NeedsKey makes a request with an empty key fail before it is sent.
	NeedsKey bool
	// ThinkTags reports that the content may start with a reasoning block, such as <think>…</think>.
	ThinkTags bool

	// Shape converts the standard call.Body to the form that the vendor accepts.
	Shape func(ctx context.Context, call *Call) error
	// Adjustments are tried on a rejected request if no built-in adjustment applies.
	Adjustments []Adjustment
	// Check validates a complete response. It returns nil to accept it.
	Check func(call *Call, response *provider.Response) *provider.Error
	// Classify corrects the kind that was derived from the HTTP status and the message.
	Classify func(fault *Fault)

	// List replaces [Endpoint.ListModels].
	List func(ctx context.Context, endpoint *Endpoint) ([]provider.Model, error)
	// Describe sets additional fields of each model, listed or not, before the user's overrides apply.
	Describe func(config *Config, model *provider.Model)
	// Hosting implements [provider.HostingDeclarer], and determines [provider.Model.Local].
	// If it is nil, the hosting is [provider.HostingVendor].
	Hosting func(config *Config, modelID string) provider.Hosting

	// ServerSearch enables the vendor's server-side search in call, and reports whether that is
	// possible. Each search costs ServerSearchUSD, unless the response reports a cost.
	ServerSearch    func(call *Call) bool
	ServerSearchUSD float64
	// Search implements the search function that is offered if ServerSearch does not apply.
	// The client filters, truncates and caches its results.
	Search func(ctx context.Context, endpoint *Endpoint, query string) (sources []provider.Source, costUSD float64, err error)
}

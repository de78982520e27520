package openai

import "github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"

// An Option is any option of package transport.
type Option = transport.Option

// WithBaseURL is [transport.WithBaseURL].
func WithBaseURL(baseURL string) Option { return transport.WithBaseURL(baseURL) }

// WithHeader is [transport.WithHeader].
func WithHeader(name, value string) Option { return transport.WithHeader(name, value) }

// WithExtraBody is [transport.WithExtraBody].
func WithExtraBody(fields map[string]any) Option { return transport.WithExtraBody(fields) }

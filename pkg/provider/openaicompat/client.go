package openaicompat

import (
	"context"
	"errors"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

const chatPath = "/chat/completions"

// A chatProtocol is the state that the requests of one client share.
type chatProtocol struct {
	dialect         Dialect
	adjustmentCache adjustmentCache
}

// New returns a client for dialect. It does not use the network or parse the
// catalog; the first request reports an invalid base URL.
func New(dialect Dialect, key string, options ...Option) *Client {
	service := transport.Service{
		Name: dialect.Name, BaseURL: dialect.BaseURL, NeedsKey: dialect.NeedsKey, ImageTypes: dialect.ImageTypes, Classify: dialect.Classify,
		Catalog: dialect.Catalog, List: dialect.List, Describe: dialect.Describe, Hosting: dialect.Hosting, Search: dialect.Search,
		Complete:     (&chatProtocol{dialect: dialect}).completeRequest,
		NormalizeURL: func(baseURL string) string { return strings.TrimSuffix(baseURL, chatPath) },
	}
	if dialect.ServerSearch != nil {
		service.AcceptsSearch = func(*SearchSettings) bool { return true } // ServerSearch decides for each call
	}
	return transport.NewClient(service, key, options...)
}

// completeRequest sends request, and resends it while an error that precedes all output can be retried or adjusted for.
func (c *chatProtocol) completeRequest(ctx context.Context, base *transport.Call) (*provider.Response, error) {
	call, err := c.newCall(ctx, base)
	if err != nil {
		return nil, err
	}
	c.adjustmentCache.applyEntries(call)
	for {
		builder := responseBuilder{call: call, dialect: &c.dialect}
		response, err := builder.fetchResponse(ctx)
		if err == nil {
			call.noteUnenforcedFormat()
			c.adjustmentCache.recordSuccess(call, builder.usesReasoningField, response.Truncated)
			return response, nil
		}
		if fault, ok := transport.FindFault(err); ok && !builder.hasOutput() && c.prepareResend(ctx, call, &builder, fault) {
			continue
		}
		err = call.ExportError(err)
		if providerErr, ok := errors.AsType[*provider.Error](err); ok {
			if builder.usage != nil {
				providerErr.Usage = builder.computeUsage()
			}
			if errors.Is(providerErr, provider.ErrEmptyAnswer) && builder.isTruncated() {
				c.adjustmentCache.recordSuccess(call, builder.usesReasoningField, true)
			}
		}
		return nil, err
	}
}

// prepareResend reports whether to send call again after fault. It waits for the retry delay, or adjusts call.Body.
func (c *chatProtocol) prepareResend(ctx context.Context, call *Call, builder *responseBuilder, fault *Fault) bool {
	if builder.usage != nil && builder.usage.PromptTokens > 0 {
		return false // the attempt was billed
	}
	if errors.Is(fault.Kind, provider.ErrRateLimit) {
		// The limiter resends a concurrency error that precedes EventStart.
		return (builder.hasStarted || !fault.Concurrency) && call.WaitForRetry(ctx, fault)
	}
	subtractOutputLimit(call, fault)
	if fault.Status == 0 || !call.adjustBody(&fault.Error, c.dialect.Adjustments) {
		return false
	}
	call.ResetAttempts()
	return true
}

// Package native contains what the adapters of the Anthropic, OpenAI and Gemini protocols share:
// resending a request, accumulating a response, and replaying opaque state to its origin.
package native

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

// maxContinuations limits the requests that resume one paused response.
const maxContinuations = 4

// A Protocol is a wire protocol.
type Protocol struct {
	// Name is the [provider.Origin.Protocol] of its messages. It is unique to one vendor.
	Name string
	// SearchUSD is the price of one server-side search.
	SearchUSD float64
	// Send encodes one request, posts it, and decodes the response into exchange.Builder.
	Send func(ctx context.Context, exchange *Exchange) error
}

// A Feature is an optional part of a request. If the vendor rejects it, the request is resent without it, with a note.
type Feature struct {
	Name string
	// Phrases are lower-case substrings of the vendor's rejection.
	Phrases []string
}

// The features that all protocols have.
var (
	opaqueState = &Feature{"the earlier reasoning", []string{"signature", "encrypted", "decrypt", "`thinking`", "thinking block", "item with id", "of type 'reasoning'"}}
	Temperature = &Feature{"temperature", []string{"temperature"}}
	TopP        = &Feature{"top_p", []string{"top_p", "topp"}}
	ToolChoice  = &Feature{"a required tool_choice", []string{"tool_choice", "function calling mode"}}
	JSONFormat  = &Feature{"the JSON format", []string{"output_config.format", "output format", "text.format", "response_format", "json_schema", "response_schema", "mime type", "grammar"}}
)

// An Exchange is the state of one call, over all its HTTP requests.
type Exchange struct {
	*transport.Call
	Builder
	// Messages are those of the request, with tool call IDs that every vendor accepts.
	Messages []provider.Message
	// Tools are the functions to declare, with adapted schemas.
	Tools []provider.Tool
	// RequiredTool is Request.RequiredTool, or "" if tool calls are disabled.
	RequiredTool string
	// UsesServerSearch reports whether to declare the vendor's search tool.
	UsesServerSearch bool

	protocol                       *Protocol
	sentFeatures, rejectedFeatures []*Feature
	// billedUsage covers the requests that have ended.
	billedUsage provider.Usage
}

// CompleteCall implements [transport.Service.Complete].
func (p *Protocol) CompleteCall(ctx context.Context, call *transport.Call) (*provider.Response, error) {
	exchange := &Exchange{Call: call, Builder: Builder{call: call}, Messages: normalizeCallIDs(call.Request.Messages), protocol: p}
	if err := exchange.prepareTools(); err != nil {
		return nil, err
	}
	response, err := exchange.fetchResponse(ctx)
	err = call.ExportError(err)
	if providerErr, ok := errors.AsType[*provider.Error](err); ok {
		providerErr.Usage = exchange.billedUsage
	}
	return response, err
}

func (e *Exchange) prepareTools() error {
	request := e.Request
	if request.WebSearch {
		e.OfferSearch(func() bool { e.UsesServerSearch = true; return true })
	}
	e.Tools = slices.Concat(request.Tools, e.OfferedTools)
	if e.Model.NoTools && (len(e.Tools) > 0 || e.UsesServerSearch) {
		e.NoteUnsupported("tool use")
		e.Tools, e.UsesServerSearch = nil, false
		return nil
	}
	for index := range e.Tools {
		e.Tools[index].Parameters = wire.AdaptToolSchema(e.Tools[index].Parameters)
	}
	if name := request.RequiredTool; name != "" && !request.NoToolCalls {
		if !slices.ContainsFunc(e.Tools, func(tool provider.Tool) bool { return name == tool.Name || name == provider.AnyTool }) {
			return e.Errorf(provider.ErrBadRequest, "RequiredTool %q matches no tool in Request.Tools", name)
		}
		e.RequiredTool = name
	}
	return nil
}

func (e *Exchange) fetchResponse(ctx context.Context) (*provider.Response, error) {
	for continuationCount := 0; ; {
		e.sentFeatures, e.Outcome = nil, Incomplete
		err := e.protocol.Send(ctx, e)
		e.settleUsage(err == nil && e.Outcome != Incomplete)
		if fault, isFault := transport.FindFault(err); isFault && e.prepareResend(ctx, fault) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if e.Outcome != Paused || continuationCount == maxContinuations {
			return e.finishResponse()
		}
		continuationCount++
		e.ResetAttempts()
	}
}

// settleUsage adds the usage of the latest request to e.billedUsage. Each request is priced by its own tier.
func (e *Exchange) settleUsage(isComplete bool) {
	usage, searchCount := e.Usage, e.SearchCount-e.billedSearchCount
	e.Usage, e.billedSearchCount = provider.Usage{}, e.SearchCount
	switch {
	case usage.InputTokens+usage.OutputTokens == 0 && (!isComplete || !e.hasOutput()):
		return
	case usage.InputTokens+usage.OutputTokens == 0:
		usage = provider.Usage{InputTokens: provider.EstimateRequest(e.Request), OutputTokens: provider.EstimateMessages(e.buildContent()), Estimated: true}
	case !isComplete && e.hasOutput(): // the last reported count precedes some of the output
		usage.OutputTokens, usage.Estimated = max(usage.OutputTokens, provider.EstimateMessages(e.buildContent())), true
	}
	if usage.CostUSD == 0 {
		usage.CostUSD = float64(searchCount) * e.protocol.SearchUSD
		usage = e.Model.Priced(usage)
	}
	e.billedUsage = e.billedUsage.Add(usage)
}

// prepareResend reports whether to send the request again after fault. It removes a rejected feature, or waits for the retry delay.
func (e *Exchange) prepareResend(ctx context.Context, fault *transport.Fault) bool {
	if e.hasOutput() || len(e.segments) > 0 || e.billedUsage != (provider.Usage{}) {
		return false
	}
	if !errors.Is(fault.Kind, provider.ErrBadRequest) {
		return errors.Is(fault.Kind, provider.ErrRateLimit) && e.WaitForRetry(ctx, fault)
	}
	index := slices.IndexFunc(e.sentFeatures, func(feature *Feature) bool { return fault.Says(feature.Phrases...) })
	if index < 0 {
		return false
	}
	e.rejectedFeatures = append(e.rejectedFeatures, e.sentFeatures[index])
	e.Notef("%s rejected %s, so the request was sent without it", e.Model.ID, e.sentFeatures[index].Name)
	e.ResetAttempts()
	return true
}

// UseFeature reports whether to send feature, which is true unless the vendor has rejected it.
// If a rejection matches several features, the one that was used first is removed first.
func (e *Exchange) UseFeature(feature *Feature) bool {
	if slices.Contains(e.rejectedFeatures, feature) {
		return false
	}
	if !slices.Contains(e.sentFeatures, feature) {
		e.sentFeatures = append(e.sentFeatures, feature)
	}
	return true
}

// SelectSampling returns the value to send for a sampling parameter: value limited to the range
// from 0 to maximum, or nil if the model does not support it. Each change has a note.
func (e *Exchange) SelectSampling(feature *Feature, value *float64, maximum float64, isSupported bool) *float64 {
	if e.DropUnsupported(feature.Name, value != nil && !isSupported) || value == nil || !e.UseFeature(feature) {
		return nil
	}
	clamped := min(max(*value, 0), maximum)
	if clamped != *value {
		e.Notef("%s accepts a %s from 0 to %g, so %g was sent instead of %g", e.Model.ID, feature.Name, maximum, clamped, *value)
	}
	return &clamped
}

// DropUnsupported adds a note that the model does not support parameter if isDropped is true, and returns isDropped.
func (e *Exchange) DropUnsupported(parameter string, isDropped bool) bool {
	if isDropped {
		e.NoteUnsupported(parameter)
	}
	return isDropped
}

// DropJSONFormat is [Exchange.DropUnsupported] for Request.JSON, which needs no note if it is optional.
func (e *Exchange) DropJSONFormat(description string, isDropped bool) bool {
	e.DropUnsupported(description, isDropped && !e.Request.JSON.Optional)
	return isDropped
}

// ComputeOutputLimit returns the output token limit to send, with a note if it is below Request.MaxTokens.
func (e *Exchange) ComputeOutputLimit() int {
	limit := e.Request.OutputCap(e.Model)
	if limit < e.Request.MaxTokens {
		e.Notef("%s can generate at most %d tokens for this request, so that limit was sent instead of %d", e.Model.ID, limit, e.Request.MaxTokens)
	}
	return limit
}

func (e *Exchange) finishResponse() (*provider.Response, error) {
	if err := e.checkOutcome(); err != nil {
		return nil, err
	}
	if err := e.completeToolCalls(); err != nil {
		return nil, err
	}
	response := &provider.Response{
		Message: e.BuildMessage(), ID: e.ID, FinishReason: e.FinishReason, ServedBy: e.ServedBy, Usage: e.billedUsage,
		Truncated: e.Outcome == Truncated || e.Outcome == Paused, Searches: e.SearchCount, Sources: e.FilterSources(e.searchHits),
	}
	switch {
	case len(response.ToolCalls) > 0:
	case strings.TrimSpace(response.Text) != "":
		if slices.Contains(e.sentFeatures, ToolChoice) {
			e.Notef("%s ignored tool_choice and called no tool", e.Model.ID)
		}
	case e.Outcome == Truncated:
		return nil, e.Endpoint.NewError(provider.ErrEmptyAnswer, "the output limit was reached before any response text; lower the reasoning effort")
	default:
		return nil, e.Endpoint.NewError(provider.ErrEmptyAnswer, "retry the request, or use another model")
	}
	return response, nil
}

func (e *Exchange) checkOutcome() *provider.Error {
	switch e.Outcome {
	case Incomplete:
		return e.Endpoint.NewError(provider.ErrUnavailable, "the response ended without a finish reason; check the base URL, or retry the request")
	case Filtered:
		return e.Endpoint.NewError(provider.ErrFiltered, "the finish reason is "+e.FinishReason)
	case Failed:
		return e.Endpoint.NewError(provider.ErrUnavailable, "the finish reason is "+e.FinishReason+"; retry the request")
	case Overflowed:
		return e.Endpoint.NewError(provider.ErrOverflow, "the context window was exceeded during generation")
	case Paused:
		e.Notef("%s had not finished after %d continuation requests, so the response is incomplete", e.Model.ID, maxContinuations)
	case Unknown:
		e.Notef("%s sent the unknown finish reason %q, so the response may be incomplete", e.Model.ID, e.Endpoint.SanitizeText(e.FinishReason))
	case Finished, Truncated:
	}
	return nil
}

// ParseVersion returns the first version in a model ID, such as 4.5 for "claude-haiku-4-5" and "gpt-4.5-x". An ID without
// one, such as a deployment name, is assumed to be a current model, and has the version +Inf.
func ParseVersion(modelID string) float64 {
	match := versionPattern().FindStringSubmatch(modelID)
	if match == nil {
		return math.Inf(1)
	}
	version, _ := strconv.ParseFloat(match[1]+"."+cmp.Or(match[2], "0"), 64)
	return version
}

var versionPattern = wire.CompileLazily(`-(\d)(?:[.-](\d))?(?:\D|$)`)

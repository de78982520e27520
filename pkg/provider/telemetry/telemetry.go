// Package telemetry records OpenTelemetry spans and metrics for model requests and tool
// calls, following the semantic conventions for generative AI. It records no message
// text, tool arguments, tool results or error messages.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0" // the last version that contains the GenAI conventions
	"go.opentelemetry.io/otel/semconv/v1.41.0/genaiconv"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const scopeName = "github.com/ex-mcp/ex-mcp-server/pkg/provider/telemetry"

// conventionalProviderNames maps a provider's name to the value that the conventions define for it, where they differ.
var conventionalProviderNames = map[string]string{
	"gemini":  semconv.GenAIProviderNameGCPGemini.Value.AsString(),
	"mistral": semconv.GenAIProviderNameMistralAI.Value.AsString(),
	"xai":     semconv.GenAIProviderNameXAI.Value.AsString(),
}

// A Recorder creates spans and metrics. Its methods are middleware.
type Recorder struct {
	tracer            trace.Tracer
	tokenUsage        metric.Int64Histogram
	operationDuration metric.Float64Histogram
}

// NewRecorder returns a recorder. A nil tracerProvider or meterProvider disables that signal.
func NewRecorder(tracerProvider trace.TracerProvider, meterProvider metric.MeterProvider) (*Recorder, error) {
	if tracerProvider == nil {
		tracerProvider = tracenoop.NewTracerProvider()
	}
	if meterProvider == nil {
		meterProvider = metricnoop.NewMeterProvider()
	}
	meter := meterProvider.Meter(scopeName, metric.WithSchemaURL(semconv.SchemaURL))
	tokenUsage, tokenErr := genaiconv.NewClientTokenUsage(meter, metric.WithExplicitBucketBoundaries(computeExponentialBuckets(1, 4)...))
	operationDuration, durationErr := genaiconv.NewClientOperationDuration(meter, metric.WithExplicitBucketBoundaries(computeExponentialBuckets(0.01, 2)...))
	if err := errors.Join(tokenErr, durationErr); err != nil {
		return nil, fmt.Errorf("cannot create the histograms with meterProvider: %w", err)
	}
	return &Recorder{tracerProvider.Tracer(scopeName, trace.WithSchemaURL(semconv.SchemaURL)), tokenUsage.Inst(), operationDuration.Inst()}, nil
}

func computeExponentialBuckets(first, factor float64) []float64 {
	const bucketCount = 14
	boundaries := make([]float64, bucketCount)
	for i := range boundaries {
		boundaries[i], first = first, first*factor
	}
	return boundaries
}

// WrapStream is a [provider.Middleware] that records a "chat" span and the metrics of each request.
func (r *Recorder) WrapStream(next provider.StreamFunc) provider.StreamFunc {
	return func(ctx context.Context, request *provider.Request) iter.Seq2[provider.Event, error] {
		return func(yield func(provider.Event, error) bool) {
			ctx, span := r.tracer.Start(ctx, "chat", trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(describeRequest(request)...))
			observer := provider.ObserveRequests(func(ctx context.Context, outcome provider.Outcome) { r.recordOutcome(ctx, span, outcome) })
			observer(next)(ctx, request)(yield)
		}
	}
}

func describeRequest(request *provider.Request) []attribute.KeyValue {
	attributes := []attribute.KeyValue{semconv.GenAIOperationNameChat, semconv.GenAIRequestStreamKey.Bool(!request.NoStream)}
	if request.MaxTokens > 0 {
		attributes = append(attributes, semconv.GenAIRequestMaxTokensKey.Int(request.MaxTokens))
	}
	if request.Temperature != nil {
		attributes = append(attributes, semconv.GenAIRequestTemperatureKey.Float64(*request.Temperature))
	}
	if request.TopP != nil {
		attributes = append(attributes, semconv.GenAIRequestTopPKey.Float64(*request.TopP))
	}
	if request.Seed != nil {
		attributes = append(attributes, semconv.GenAIRequestSeedKey.Int64(*request.Seed))
	}
	if request.JSON != nil {
		attributes = append(attributes, semconv.GenAIOutputTypeJSON)
	}
	return attributes
}

// recordOutcome ends span and records the metrics.
func (r *Recorder) recordOutcome(ctx context.Context, span trace.Span, outcome provider.Outcome) {
	defer span.End()
	span.SetName(strings.TrimSpace("chat " + outcome.Model.ID))
	common := []attribute.KeyValue{
		semconv.GenAIOperationNameChat, semconv.GenAIProviderNameKey.String(cmp.Or(conventionalProviderNames[outcome.Model.Provider], outcome.Model.Provider)),
		semconv.GenAIRequestModelKey.String(outcome.Model.ID),
	}
	if outcome.Err != nil {
		common = append(common, semconv.ErrorTypeKey.String(provider.ClassifyError(outcome.Err)))
		span.SetStatus(codes.Error, provider.ClassifyError(outcome.Err))
	} else {
		common = append(common, semconv.GenAIResponseModelKey.String(cmp.Or(outcome.Response.ServedBy, outcome.Model.ID)))
		if id := outcome.Response.ID; id != "" {
			span.SetAttributes(semconv.GenAIResponseIDKey.String(id))
		}
		if reason := outcome.Response.FinishReason; reason != "" {
			span.SetAttributes(semconv.GenAIResponseFinishReasonsKey.StringSlice([]string{reason}))
		}
	}
	span.SetAttributes(common...)
	r.operationDuration.Record(ctx, outcome.Duration.Seconds(), metric.WithAttributes(common...))
	if usage := outcome.Usage; usage.InputTokens+usage.OutputTokens > 0 && !usage.Estimated {
		span.SetAttributes(semconv.GenAIUsageInputTokensKey.Int(usage.InputTokens), semconv.GenAIUsageOutputTokensKey.Int(usage.OutputTokens))
		for key, tokenCount := range map[attribute.Key]int{
			semconv.GenAIUsageCacheReadInputTokensKey: usage.CachedTokens, semconv.GenAIUsageCacheCreationInputTokensKey: usage.CacheWriteTokens,
			semconv.GenAIUsageReasoningOutputTokensKey: usage.ReasoningTokens,
		} {
			if tokenCount > 0 { // zero may mean that the vendor does not report it
				span.SetAttributes(key.Int(tokenCount))
			}
		}
		common = slices.Clip(common)
		r.tokenUsage.Record(ctx, int64(usage.InputTokens), metric.WithAttributes(append(common, semconv.GenAITokenTypeInput)...))
		r.tokenUsage.Record(ctx, int64(usage.OutputTokens), metric.WithAttributes(append(common, semconv.GenAITokenTypeOutput)...))
	}
}

// WrapTool is a [provider.ToolMiddleware] that records an "execute_tool" span for each tool call.
func (r *Recorder) WrapTool(next provider.ToolFunc) provider.ToolFunc {
	return func(ctx context.Context, call provider.ToolCall) (provider.ToolResult, error) {
		ctx, span := r.tracer.Start(ctx, "execute_tool "+call.Name, trace.WithAttributes(
			semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolNameKey.String(call.Name), semconv.GenAIToolCallIDKey.String(call.ID)))
		defer span.End()
		result, err := next(ctx, call)
		if err != nil {
			span.SetAttributes(semconv.ErrorTypeKey.String(provider.ClassifyError(err)))
			span.SetStatus(codes.Error, provider.ClassifyError(err))
		}
		return result, err
	}
}

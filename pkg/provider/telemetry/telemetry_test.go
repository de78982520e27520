package telemetry_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/telemetry"
)

func Example() {
	spans := tracetest.NewSpanRecorder() // a real program configures an exporter
	recorder, err := telemetry.NewRecorder(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)), nil)
	if err != nil {
		log.Fatal(err)
	}
	p := provider.ApplyMiddleware(&providertest.Fake{}, recorder.WrapStream)
	request := &provider.Request{Messages: []provider.Message{provider.User("Hello")}, ToolMiddleware: []provider.ToolMiddleware{recorder.WrapTool}}
	if _, err := provider.Complete(context.Background(), p, request); err != nil {
		log.Fatal(err)
	}
	fmt.Println(spans.Ended()[0].Name())
	// Output: chat fake-model
}

func TestRecorderReportsRequestsAndToolCallsWithoutContent(t *testing.T) {
	const content = "confidential"
	spans, reader := tracetest.NewSpanRecorder(), sdkmetric.NewManualReader()
	tracerProvider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	recorder, err := telemetry.NewRecorder(tracerProvider, sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)))
	if err != nil {
		t.Fatal(err)
	}
	toolCall := providertest.Call("read", content)
	toolCall.Text, toolCall.Usage = content, provider.Usage{InputTokens: 11, CachedTokens: 3, OutputTokens: 7}
	fake := &providertest.Fake{ID: "gemini", Script: providertest.Replies(toolCall, providertest.Reply{Err: &provider.Error{Kind: provider.ErrRateLimit, Message: content}})}
	ctx, parent := tracerProvider.Tracer("test").Start(t.Context(), "parent")
	_, err = provider.Complete(ctx, provider.ApplyMiddleware(fake, recorder.WrapStream), &provider.Request{
		Messages: []provider.Message{provider.User(content)}, TopP: new(0.5), ToolMiddleware: []provider.ToolMiddleware{recorder.WrapTool},
		Tools: []provider.Tool{{Name: "read", Run: func(context.Context, string) (provider.ToolResult, error) {
			return provider.ToolResult{}, errors.New(content)
		}}},
	})
	if !errors.Is(err, provider.ErrRateLimit) {
		t.Fatal(err)
	}

	var actual []string
	for _, span := range spans.Ended() {
		attributes := map[string]string{}
		for _, pair := range span.Attributes() {
			attributes[string(pair.Key)] = fmt.Sprint(pair.Value.AsInterface())
		}
		if strings.Contains(fmt.Sprint(attributes, span.Status(), span.Events()), content) || span.Parent().SpanID() != parent.SpanContext().SpanID() {
			t.Errorf("span %q contains content or has the wrong parent: %v", span.Name(), attributes)
		}
		actual = append(actual, fmt.Sprintf("%s|%s|%s|%s|%s|%s|%t", span.Name(), attributes["gen_ai.provider.name"],
			attributes["gen_ai.request.top_p"], attributes["gen_ai.usage.input_tokens"], attributes["gen_ai.usage.cache_read.input_tokens"],
			attributes["error.type"], span.Status().Code == codes.Error))
	}
	expected := []string{"chat fake-model|gcp.gemini|0.5|11|3||false", "execute_tool read|||||other|true", "chat fake-model|gcp.gemini|0.5|||rate_limit|true"}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Error(diff)
	}

	var collected metricdata.ResourceMetrics
	if err := reader.Collect(t.Context(), &collected); err != nil {
		t.Fatal(err)
	}
	totals := map[string]int64{}
	for _, recorded := range collected.ScopeMetrics[0].Metrics {
		switch histogram := recorded.Data.(type) {
		case metricdata.Histogram[int64]:
			for _, point := range histogram.DataPoints {
				tokenType, _ := point.Attributes.Value("gen_ai.token.type")
				totals[recorded.Name+" "+tokenType.AsString()] += point.Sum
			}
		case metricdata.Histogram[float64]:
			totals[recorded.Name] += int64(len(histogram.DataPoints))
		}
	}
	expectedTotals := map[string]int64{"gen_ai.client.token.usage input": 11, "gen_ai.client.token.usage output": 7, "gen_ai.client.operation.duration": 2}
	if diff := cmp.Diff(expectedTotals, totals); diff != "" {
		t.Error(diff)
	}
}

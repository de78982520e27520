package mcptools_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func listJSONFieldNames(structType reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(structType) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

func TestTypedRequestsMatchTheArguments(t *testing.T) {
	tools := mcptools.New(&providertest.Fake{})
	for name, requestType := range map[string]reflect.Type{
		"chat": reflect.TypeFor[mcptools.ChatRequest](), "codereview": reflect.TypeFor[mcptools.ReviewRequest](),
		"consensus": reflect.TypeFor[mcptools.ConsensusRequest](), "tracer": reflect.TypeFor[mcptools.TraceRequest](),
	} {
		info, err := tools.Describe(name)
		assert.NoError(t, err)
		fieldNames := listJSONFieldNames(requestType)
		for _, argument := range info.Arguments {
			if argument.Listed && !slices.Contains(fieldNames, argument.Name) {
				t.Errorf("%v has no field for the argument %s of %s; add one in typed_requests.go", requestType, argument.Name, name)
			}
		}
		for _, fieldName := range fieldNames {
			if !slices.Contains(tools.Arguments(name), fieldName) {
				t.Errorf("%v has the field %s, which is not an argument of %s", requestType, fieldName, name)
			}
		}
	}
}

func TestTypedReviewEqualsTheJSONCall(t *testing.T) {
	secret := strings.Repeat("s3", 12)
	var log bytes.Buffer
	newReviewFixture := func() *fixture {
		return newFixtureWithWindow(t, 100_000, providertest.Say(formatDivisionResponse()),
			mcptools.WithSecrets(secret), mcptools.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	}
	jsonFixture, typedFixture := newReviewFixture(), newReviewFixture()
	expected := jsonFixture.mustCall("codereview", object{"prompt": "Uses " + secret, "files": []string{"pay.go"}, "focus_on": "rounding " + secret})
	log.Reset()
	actual, err := typedFixture.ReviewCode(t.Context(), mcptools.ReviewRequest{Prompt: "Uses " + secret, Files: []string{"pay.go"}, FocusOn: "rounding " + secret})
	assert.NoError(t, err)
	assertEqual(t, encodeJSON(actual.Analysis), encodeJSON(expected.Analysis))
	assertEqual(t, encodeJSON(actual.Coverage), encodeJSON(expected.Coverage))
	assertEqual(t, *actual.Metadata.Usage.CostUSD > 0, true)
	assert.Contains(t, log.String(), "TOOL_CALL: codereview with 3 arguments")
	assert.NotContains(t, typedFixture.getLastRequestText()+log.String(), secret)

	_, err = typedFixture.ReviewCode(t.Context(), mcptools.ReviewRequest{Prompt: "Again", ContinuationID: actual.ContinuationID})
	assert.NoError(t, err)
	requests := typedFixture.fake.Requests()
	messages := requests[len(requests)-1].Messages
	assert.Contains(t, messages[len(messages)-1].Text, "Again", "rounding") // focus_on is inherited
}

func TestTypedErrorsMatchTheirKind(t *testing.T) {
	secret := strings.Repeat("s3", 12)
	cancelledCtx, cancel := context.WithCancel(t.Context())
	cancel()
	kinds := []error{mcptools.ErrInvalidArguments, mcptools.ErrUnknownTool, mcptools.ErrUnreadableFiles, mcptools.ErrSpendingCap, thread.ErrNotFound, provider.ErrBilling, context.Canceled}
	for name, testCase := range map[string]struct {
		input    mcptools.Input
		options  []mcptools.Option
		expected error
	}{
		"no prompt":         {mcptools.Input{}, nil, mcptools.ErrInvalidArguments},
		"unknown effort":    {mcptools.Input{Prompt: "Why?", Effort: "extreme"}, nil, mcptools.ErrInvalidArguments},
		"temperature NaN":   {mcptools.Input{Prompt: "Why?", Temperature: new(math.NaN())}, nil, mcptools.ErrInvalidArguments},
		"disabled tool":     {mcptools.Input{Prompt: "Why?"}, []mcptools.Option{mcptools.WithTools("tracer")}, mcptools.ErrUnknownTool},
		"missing file":      {mcptools.Input{Prompt: "Why?", Files: []string{"absent.go"}}, nil, mcptools.ErrUnreadableFiles},
		"call cap":          {mcptools.Input{Prompt: "Why?"}, []mcptools.Option{mcptools.WithLimits(mcptools.Limits{Call: provider.Cost{USD: 1e-9}})}, mcptools.ErrSpendingCap},
		"daily cap":         {mcptools.Input{Prompt: "Why?"}, []mcptools.Option{mcptools.WithLimits(mcptools.Limits{DayUSD: 1e-9})}, mcptools.ErrSpendingCap},
		"unknown thread":    {mcptools.Input{Prompt: "Why?", ContinuationID: "0b0e7c0e-6d0b-4a52-9d55-1f0c3f0c9a11"}, nil, thread.ErrNotFound},
		"provider error":    {mcptools.Input{Prompt: "Why?"}, nil, provider.ErrBilling},
		"cancelled context": {mcptools.Input{Prompt: "Why?"}, nil, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			script := providertest.Replies(providertest.Reply{Err: &provider.Error{Kind: provider.ErrBilling, Message: "no credit on " + secret}})
			f := newFixtureWithWindow(t, 100_000, script, append(testCase.options, mcptools.WithSecrets(secret))...)
			ctx := t.Context()
			if errors.Is(testCase.expected, context.Canceled) {
				ctx = cancelledCtx
			}
			result, err := f.SendChat(ctx, mcptools.ChatRequest{Input: testCase.input})
			for _, kind := range kinds {
				if errors.Is(err, kind) != errors.Is(testCase.expected, kind) {
					t.Fatalf("errors.Is(%v, %v) is %v", err, kind, errors.Is(err, kind))
				}
			}
			assertEqual(t, result.IsError, true)
			assertEqual(t, result.Content, err.Error())
			assert.NotContains(t, err.Error(), secret)
		})
	}
}

func TestTypedAttachmentInUTF16IsDecoded(t *testing.T) {
	f := newFixture(t, providertest.Say("Fine."))
	_, err := f.SendChat(t.Context(), mcptools.ChatRequest{Prompt: "Why?", Attachments: []mcptools.Attachment{{Name: "a.txt", Content: "\xff\xfec\x00a\x00f\x00\xe9\x00"}}})
	assert.NoError(t, err)
	assert.Contains(t, f.getLastRequestText(), "café")
}

// assertDetailsHaveFields fails if the details of result contain a field that T does not have.
func assertDetailsHaveFields[T any](t *testing.T, result *mcptools.Result) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(result.Details()))
	decoder.DisallowUnknownFields()
	assert.NoError(t, decoder.Decode(new(T)))
}

func TestTypedTrace(t *testing.T) {
	f := newFixture(t, nil)
	f.writeFile("cart.go", "package pay\n\nfunc Checkout() int { return Charge(1) }\n")
	var progress []string
	result, err := f.TraceCode(t.Context(), mcptools.TraceRequest{
		Target: "Charge", Direction: "callers", Mermaid: true, OnProgress: func(message string) { progress = append(progress, message) },
	})
	assert.NoError(t, err)
	assertEqual(t, result.Trace().Edges[0], mcptools.CallEdge{Caller: "pay.Checkout", File: "cart.go", Line: 3, Callee: "pay.Charge", CalleeFile: "pay.go", CalleeLine: 3})
	assert.Contains(t, strings.Join(progress, "\n"), "tracing")
	assertDetailsHaveFields[mcptools.Trace](t, result)
	for _, mode := range []string{"dependencies", "definition", "tests"} {
		result, err := f.TraceCode(t.Context(), mcptools.TraceRequest{Target: "Charge", Mode: mode})
		assert.NoError(t, err)
		assertDetailsHaveFields[mcptools.Trace](t, result)
	}
}

func TestTypedConsensus(t *testing.T) {
	f := newFixture(t, providertest.Say("It is simpler.\n\nPosition: for"))
	result, err := f.RequestConsensus(t.Context(), mcptools.ConsensusRequest{
		Prompt: "Use SQLite", Models: []mcptools.ConsensusModel{{Model: "fake-model"}, {Model: "fake-model", Stance: "against", StancePrompt: "Think of backups"}},
	})
	assert.NoError(t, err)
	assertEqual(t, len(slices.Concat(slices.Collect(maps.Values(result.Tally().Positions))...)), 2)
	assert.Contains(t, joinMessageTexts(f.fake.Requests()[0])+joinMessageTexts(f.fake.Requests()[1]), "Think of backups")
	assertDetailsHaveFields[struct{ Tally mcptools.Tally }](t, result)
}

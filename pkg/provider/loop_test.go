package provider_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func newTextTool(name string, run func(arguments string) (string, error)) provider.Tool {
	return provider.Tool{Name: name, Run: func(_ context.Context, arguments string) (provider.ToolResult, error) {
		text, err := run(arguments)
		return provider.ToolResult{Text: text}, err
	}}
}

func newConstantTool(name, text string) provider.Tool {
	return newTextTool(name, func(string) (string, error) { return text, nil })
}

func newRequest(tools ...provider.Tool) *provider.Request {
	return &provider.Request{Messages: []provider.Message{provider.User("Why?")}, Tools: tools}
}

// callReadUntilDisabled calls the tool "read" until tool calls are disabled.
func callReadUntilDisabled(request *provider.Request) providertest.Reply {
	if request.NoToolCalls {
		return providertest.Reply{Text: "done"}
	}
	return providertest.Call("read", "")
}

func mustComplete(t *testing.T, p provider.Provider, request *provider.Request) *provider.Response {
	t.Helper()
	response, err := provider.Complete(t.Context(), p, request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func assertNoteContains(t *testing.T, response *provider.Response, substring string) {
	t.Helper()
	if !strings.Contains(strings.Join(response.Notes, "\n"), substring) {
		t.Errorf("notes %q do not contain %q", response.Notes, substring)
	}
}

func collectToolResults(response *provider.Response) (texts []string) {
	for _, m := range response.Earlier {
		if m.Role == provider.RoleTool {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

func TestCompleteReturnsAllMessagesAndSumsUsage(t *testing.T) {
	call := provider.ToolCall{ID: "1", Name: "read", Arguments: "{}"}
	usage := provider.Usage{InputTokens: 10, CachedTokens: 4, OutputTokens: 2, CostUSD: 0.25}
	fake := &providertest.Fake{Script: providertest.Replies(
		providertest.Reply{ToolCalls: []provider.ToolCall{call}, Reasoning: "Look.", Usage: usage},
		providertest.Reply{Text: "Because.", Usage: usage},
	)}
	request := newRequest(newConstantTool("read", "a secret"))
	request.Messages = slices.Grow(request.Messages, 8)
	request.Redact = func(s string) string { return strings.ReplaceAll(s, "secret", "***") }
	response := mustComplete(t, fake, request)

	expected := []provider.Message{
		{Role: provider.RoleAssistant, Reasoning: "Look.", ToolCalls: []provider.ToolCall{call}},
		{Role: provider.RoleTool, ToolCallID: "1", Text: "a ***"},
		{Role: provider.RoleAssistant, Text: "Because."},
	}
	if diff := cmp.Diff(expected, response.Messages()); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(expected[:2], fake.Requests()[1].Messages[1:]); diff != "" {
		t.Error(diff)
	}
	if response.Usage != usage.Add(usage) {
		t.Errorf("usage = %+v", response.Usage)
	}
	if len(request.Messages) != 1 || request.Messages[:2][1].Role != "" || request.Restartable {
		t.Errorf("the caller's request was changed: %+v", request)
	}
}

func TestRunYieldsEventsInOrderUntilConsumerStops(t *testing.T) {
	expected := []provider.EventKind{
		provider.EventStart, provider.EventReasoning, provider.EventRoundEnd, provider.EventToolCall, provider.EventToolResult,
		provider.EventStart, provider.EventText, provider.EventRoundEnd, provider.EventDone,
	}
	for stop := 1; stop <= len(expected); stop++ {
		first := providertest.Call("read", "")
		first.Reasoning = "Look."
		fake := &providertest.Fake{Script: providertest.Replies(first, providertest.Reply{Text: "done"})}
		var actual []provider.EventKind
		for event, err := range provider.Run(t.Context(), fake, newRequest(newConstantTool("read", "x"))) {
			if event.Kind == provider.EventToolCallDelta {
				continue
			}
			if actual = append(actual, event.Kind); err != nil || len(actual) == stop {
				break
			}
		}
		if !slices.Equal(actual, expected[:stop]) || stop <= 5 && len(fake.Requests()) != 1 {
			t.Errorf("stopping at %d: events %v after %d requests", stop, actual, len(fake.Requests()))
		}
	}
}

func TestToolErrorsAreSentToModel(t *testing.T) {
	calls := []provider.ToolCall{{Name: "fails"}, {Name: "absent"}, {Name: "empty"}}
	fake := &providertest.Fake{Script: providertest.Replies(providertest.Reply{ToolCalls: calls}, providertest.Reply{Text: "done"})}
	response := mustComplete(t, fake, newRequest(
		newTextTool("fails", func(string) (string, error) { return "", errors.New("no such file") }),
		newConstantTool("empty", ""),
	))
	expected := []string{"Error: no such file", `Error: there is no tool named "absent"`, "(empty)"}
	if diff := cmp.Diff(expected, collectToolResults(response)); diff != "" {
		t.Error(diff)
	}
}

func TestToolCallsRunConcurrentlyUpToLimit(t *testing.T) {
	const limit = 32
	var arrived sync.WaitGroup
	arrived.Add(limit)
	barrier := newTextTool("barrier", func(string) (string, error) {
		arrived.Done()
		arrived.Wait()
		return "passed", nil
	})
	calls := slices.Repeat([]provider.ToolCall{{Name: "barrier"}}, limit+1)
	fake := &providertest.Fake{Script: providertest.Replies(providertest.Reply{ToolCalls: calls}, providertest.Reply{Text: "done"})}
	results := collectToolResults(mustComplete(t, fake, newRequest(barrier)))
	if len(results) != limit+1 || results[limit-1] != "passed" || !strings.Contains(results[limit], "at most 32") {
		t.Errorf("results = %q", results)
	}
}

func TestRoundsAreBounded(t *testing.T) {
	for name, testCase := range map[string]struct {
		tools               []provider.Tool
		maxRounds, expected int
	}{
		"by default":                           {[]provider.Tool{newConstantTool("read", "x")}, 0, 8},
		"by MaxRounds":                         {[]provider.Tool{newConstantTool("read", "x")}, 3, 3},
		"when the model calls undefined tools": {nil, 0, 8},
	} {
		t.Run(name, func(t *testing.T) {
			fake := &providertest.Fake{Script: callReadUntilDisabled}
			request := newRequest(testCase.tools...)
			request.MaxRounds = testCase.maxRounds
			assertNoteContains(t, mustComplete(t, fake, request), "limit of rounds")
			if actual := len(fake.Requests()); actual != testCase.expected {
				t.Errorf("%d requests, expected %d", actual, testCase.expected)
			}
		})
	}
}

func TestCallsAfterTheLastRoundAreNotKept(t *testing.T) {
	reply := providertest.Call("read", "")
	request := newRequest(newConstantTool("read", "x"))
	if _, err := provider.Complete(t.Context(), &providertest.Fake{Script: providertest.Replies(reply)}, request); !errors.Is(err, provider.ErrEmptyAnswer) {
		t.Errorf("calls alone: %v", err)
	}
	reply.Text, reply.Truncated = "So far", true
	response := mustComplete(t, &providertest.Fake{Script: providertest.Replies(reply)}, request)
	if assertNoteContains(t, response, "not run"); response.ToolCalls != nil || !response.Truncated {
		t.Errorf("response = %+v", response)
	}
}

func TestResultExceedingWindowIsOmitted(t *testing.T) {
	fake := &providertest.Fake{Script: callReadUntilDisabled, Known: []provider.Model{{ID: "small", Window: 1000}}}
	response := mustComplete(t, fake, newRequest(newConstantTool("read", strings.Repeat("word ", 1000))))
	if assertNoteContains(t, response, "were omitted"); !strings.Contains(collectToolResults(response)[0], "was omitted") || len(fake.Requests()) != 2 {
		t.Errorf("results = %.40q", collectToolResults(response))
	}
}

func newSearchTool(urls ...string) provider.Tool {
	return provider.Tool{Name: "web_search", Run: func(_ context.Context, arguments string) (provider.ToolResult, error) {
		if !strings.Contains(arguments, "query") {
			return provider.ToolResult{}, errors.New("the arguments must be a query")
		}
		result := provider.ToolResult{Text: strings.Join(urls, " "), Searched: true, CostUSD: 0.5}
		for _, url := range urls {
			result.Sources = append(result.Sources, provider.Source{URL: url})
		}
		return result, nil
	}}
}

func TestOverflowRemovesResultsAndSources(t *testing.T) {
	search, overflow := providertest.Call("web_search", `{"query":"go"}`), providertest.Reply{Err: provider.ErrOverflow}
	fake := &providertest.Fake{Script: providertest.Replies(search, overflow, providertest.Reply{Text: "done"})}
	response := mustComplete(t, fake, newRequest(newSearchTool("https://example.com")))
	assertNoteContains(t, response, "did not fit")
	if len(response.Sources) != 0 || response.Searches != 0 || strings.Contains(collectToolResults(response)[0], "example.com") {
		t.Errorf("the response contains results that were not sent to the model: %+v", response)
	}

	fake = &providertest.Fake{Script: providertest.Replies(search, overflow)}
	if _, err := provider.Complete(t.Context(), fake, newRequest(newSearchTool())); !errors.Is(err, provider.ErrOverflow) || len(fake.Requests()) != 3 {
		t.Errorf("a second overflow: %v after %d requests", err, len(fake.Requests()))
	}
}

func TestSearchesAreCountedPricedAndTheirSourcesMerged(t *testing.T) {
	search := providertest.Call("web_search", `{"query":"go"}`)
	fake := &providertest.Fake{Script: providertest.Replies(search, providertest.Call("web_search", "{"), search, providertest.Reply{Text: "done"})}
	response := mustComplete(t, fake, newRequest(newSearchTool("https://example.com/a", "https://example.com/b")))
	if response.Searches != 2 || len(response.Sources) != 2 || response.Usage.CostUSD != 1 || !strings.Contains(collectToolResults(response)[1], "arguments must be") {
		t.Errorf("response = %+v", response)
	}
}

func TestCancellingDuringAToolEndsTheLoop(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	fake := &providertest.Fake{Script: callReadUntilDisabled}
	_, err := provider.Complete(ctx, fake, newRequest(newTextTool("read", func(string) (string, error) { cancel(); return "x", nil })))
	if !errors.Is(err, context.Canceled) || len(fake.Requests()) != 1 {
		t.Errorf("%v after %d requests", err, len(fake.Requests()))
	}
}

type highEffortResolver struct{ *providertest.Fake }

func (r highEffortResolver) Resolve(context.Context, provider.Needs) (provider.Decision, error) {
	return provider.Decision{Models: r.Catalog(), Effort: provider.EffortHigh}, nil
}

func TestResolvedModelAndEffortApplyToAllRounds(t *testing.T) {
	fake := &providertest.Fake{Script: callReadUntilDisabled}
	mustComplete(t, highEffortResolver{fake}, newRequest(newConstantTool("read", "x")))
	for i, request := range fake.Requests() {
		if request.Effort != provider.EffortHigh || request.Model != "fake-model" {
			t.Errorf("round %d requested %q at effort %q", i+1, request.Model, request.Effort)
		}
	}
}

func TestRandomLoopsProduceValidHistoryWithinBudget(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		fake := &providertest.Fake{Known: []provider.Model{{ID: "m", Window: 2000 + random.IntN(20_000)}}}
		fake.Script = func(*provider.Request) providertest.Reply {
			reply := providertest.Reply{Text: "so far"}
			for range random.IntN(4) {
				reply.ToolCalls = append(reply.ToolCalls, provider.ToolCall{Name: "read", Arguments: strings.Repeat("x", random.IntN(40))})
			}
			return reply
		}
		budget := &provider.Budget{Limit: provider.Cost{Tokens: 500 + random.IntN(30_000)}}
		request := newRequest(newTextTool("read", func(arguments string) (string, error) { return strings.Repeat(arguments, 300), nil }))
		request.MaxTokens, request.Reservation = 100, mustReserve(t, budget, provider.Cost{})
		response := mustComplete(t, fake, request)

		var pendingIDs []string
		for _, m := range append(response.Messages(), provider.User("next")) {
			if m.Role == provider.RoleTool && len(pendingIDs) > 0 && pendingIDs[0] == m.ToolCallID {
				pendingIDs = pendingIDs[1:]
			} else if m.Role == provider.RoleTool || len(pendingIDs) > 0 {
				t.Fatalf("seed %d: %+v precedes the results of %q", seed, m, pendingIDs)
			}
			for _, call := range m.ToolCalls {
				pendingIDs = append(pendingIDs, call.ID)
			}
		}
		if spent := response.Usage.InputTokens + response.Usage.OutputTokens; spent > budget.Limit.Tokens {
			t.Errorf("seed %d: spent %d of %d tokens", seed, spent, budget.Limit.Tokens)
		}
		if actual := fmt.Sprint(budget.Charges()[0].Usage); actual != fmt.Sprint(response.Usage) {
			t.Errorf("seed %d: charged %s, reported %v", seed, actual, response.Usage)
		}
	}
}

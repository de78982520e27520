package provider_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

// checkStrictOrder applies the rules of a strict chat template: each tool call is followed by its result,
// no user message follows a tool message, and the other user and assistant messages alternate.
func checkStrictOrder(messages []provider.Message) error {
	var pending []provider.ToolCall
	expectsUser := true
	for i, message := range messages {
		switch {
		case message.Role == provider.RoleTool && len(pending) > 0 && pending[0].ID == message.ToolCallID:
			pending = pending[1:]
		case message.Role == provider.RoleTool || len(pending) > 0:
			return fmt.Errorf("message %d does not match the pending tool calls %v", i, pending)
		case len(message.ToolCalls) > 0:
			pending = message.ToolCalls
		case (message.Role == provider.RoleUser) != expectsUser:
			return fmt.Errorf("message %d has the unexpected role %s", i, message.Role)
		default:
			expectsUser = !expectsUser
		}
	}
	if len(pending) > 0 {
		return fmt.Errorf("the tool calls %v have no result", pending)
	}
	return nil
}

func TestRandomInterruptedConversationsHaveStrictMessageOrder(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		fake := &providertest.Fake{Script: func(request *provider.Request) providertest.Reply {
			if err := checkStrictOrder(request.Messages); err != nil {
				t.Fatalf("seed %d: %v in %+v", seed, err, request.Messages)
			}
			if errs := []error{provider.ErrUnavailable, provider.ErrOverflow, provider.ErrBadRequest}; len(request.Messages) > 1 && random.IntN(5) == 0 {
				return providertest.Reply{Err: errs[random.IntN(len(errs))]}
			}
			return providertest.Reply{Text: "text", ToolCalls: []provider.ToolCall{{Name: "delete"}, {Name: "read"}, {Name: "read"}}[random.IntN(4):]}
		}}
		deferredTool := newConstantTool("delete", "deleted")
		deferredTool.Deferred = true
		request := newRequest(newConstantTool("read", "content"), deferredTool)
		for range 6 {
			request.MaxRounds = 1 + random.IntN(4)
			response, _ := provider.Complete(t.Context(), fake, request)
			request.Messages = append(request.Messages, response.Messages()...)
			request.Approvals = map[string]bool{"delete_0": random.IntN(2) == 0}
			if last := request.Messages[len(request.Messages)-1]; last.Role == provider.RoleAssistant || last.Role == provider.RoleTool && random.IntN(2) == 0 {
				request.Messages = append(request.Messages, provider.User("Continue."))
			}
		}
	}
}

func TestFinalInstructionIsSentInLastToolMessage(t *testing.T) {
	fake, request := &providertest.Fake{Script: callReadUntilDisabled}, newRequest(newConstantTool("read", "content"))
	request.MaxRounds, request.RequiredTool = 2, "read"
	response := mustComplete(t, fake, request)
	first, final := fake.Requests()[0], fake.Requests()[1]
	if len(final.Messages) != 3 || !strings.HasPrefix(final.Messages[2].Text, "content\n\nNo more tool calls") || collectToolResults(response)[0] != "content" {
		t.Errorf("sent %+v, and returned %+v", final.Messages, response.Earlier)
	}
	if first.RequiredTool != "read" || final.RequiredTool != "" {
		t.Errorf("RequiredTool was %q and then %q", first.RequiredTool, final.RequiredTool)
	}
}

func TestRejectedFinalRequestIsResentAsTranscript(t *testing.T) {
	fake := &providertest.Fake{Script: func(request *provider.Request) providertest.Reply {
		if request.NoToolCalls && len(request.Tools) > 0 {
			return providertest.Reply{Err: provider.ErrBadRequest}
		}
		return callReadUntilDisabled(request)
	}}
	response := mustComplete(t, fake, newRequest(newConstantTool("read", "file content")))
	assertNoteContains(t, response, "plain text")
	if sent := fake.Requests()[8].Messages; len(sent) != 1 || strings.Count(sent[0].Text, "file content") != 7 || len(collectToolResults(response)) != 7 {
		t.Errorf("sent %+v, and returned %+v", sent, response.Earlier)
	}
}

func TestRepeatedOverflowWithdrawsEarlierResults(t *testing.T) {
	fake := &providertest.Fake{Script: func(request *provider.Request) providertest.Reply {
		if request.NoToolCalls && strings.Count(fmt.Sprint(request.Messages), "file content") > 4 {
			return providertest.Reply{Err: provider.ErrOverflow}
		}
		return callReadUntilDisabled(request)
	}}
	response := mustComplete(t, fake, newRequest(newConstantTool("read", "file content")))
	if results := collectToolResults(response); results[3] != "file content" || !strings.Contains(results[4], "omitted") || !response.Earlier[9].IsError {
		t.Errorf("results = %q", results)
	}
}

func TestPartialResponseAllowsRetryWithoutRepeatingToolCall(t *testing.T) {
	callCount, firstReply := 0, providertest.Call("pay", "")
	firstReply.Usage = provider.Usage{InputTokens: 5, CostUSD: 0.25}
	fake := &providertest.Fake{Script: providertest.Replies(firstReply, providertest.Reply{Err: provider.ErrUnavailable}, providertest.Reply{Text: "done"})}
	request := newRequest(newTextTool("pay", func(string) (string, error) { callCount++; return "paid", nil }))
	partial, err := provider.Complete(t.Context(), fake, request)
	if !errors.Is(err, provider.ErrUnavailable) || partial.Usage != firstReply.Usage || len(partial.Messages()) != 2 {
		t.Fatalf("received %+v and %v", partial, err)
	}
	request.Messages = append(request.Messages, partial.Messages()...)
	if response := mustComplete(t, fake, request); response.Text != "done" || callCount != 1 {
		t.Errorf("received %q after %d tool calls", response.Text, callCount)
	}
}

func TestToolPanicIsReturnedWithPartialResponse(t *testing.T) {
	fake := &providertest.Fake{Script: providertest.Replies(providertest.Reply{ToolCalls: []provider.ToolCall{{Name: "panics"}, {Name: "read"}}})}
	partial, err := provider.Complete(t.Context(), fake, newRequest(
		newTextTool("panics", func(string) (string, error) { panic("nil map") }), newConstantTool("read", "content")))
	panicErr, ok := errors.AsType[*provider.PanicError](err)
	if !ok || panicErr.Value != "nil map" || !strings.Contains(string(panicErr.Stack), "recovery_test.go") || len(fake.Requests()) != 1 {
		t.Fatalf("received error %v after %d requests", err, len(fake.Requests()))
	}
	if results := partial.Earlier[1:]; !results[0].IsError || results[1].IsError || results[1].Text != "content" {
		t.Errorf("results = %+v", results)
	}
}

func TestDeferredCallRunsOnlyAfterApproval(t *testing.T) {
	for name, testCase := range map[string]struct {
		approvals map[string]bool
		supplied  []provider.Message
		expected  string
	}{
		"approved":        {map[string]bool{"delete_0": true}, nil, "deleted"},
		"denied":          {map[string]bool{"delete_0": false}, nil, "Error: the user denied this tool call"},
		"result supplied": {nil, []provider.Message{provider.ToolMessage("delete_0", "supplied")}, "supplied"},
	} {
		var executed []string
		fake := &providertest.Fake{Script: providertest.Replies(providertest.Reply{ToolCalls: []provider.ToolCall{{Name: "delete"}, {Name: "read"}}})}
		request := newRequest(newConstantTool("read", "content"), provider.Tool{Name: "delete", Deferred: true,
			Run: func(context.Context, string) (provider.ToolResult, error) {
				executed = append(executed, "deleted")
				return provider.ToolResult{Text: "deleted"}, nil
			}})
		request.Messages = append(request.Messages, mustComplete(t, fake, request).Messages()...)
		if undecided := mustComplete(t, fake, request); !undecided.Paused || len(undecided.DeferredCalls) != 1 || len(fake.Requests()) != 1 || executed != nil {
			t.Fatalf("%s: without a decision, received %+v", name, undecided)
		}
		request.Approvals, request.Messages = testCase.approvals, append(request.Messages, testCase.supplied...)
		// The model repeats the call with the same ID, which requires a new approval.
		resumed := mustComplete(t, fake, request)
		sent := fake.Requests()[1].Messages
		if !resumed.Paused || sent[2].Text != testCase.expected || sent[3].Text != "content" || slices.Equal(executed, []string{"deleted"}) != (name == "approved") {
			t.Errorf("%s: sent %+v after executing %q", name, sent, executed)
		}
	}
}

func TestLoopReportsLastIDAndAnyUnconfirmedRound(t *testing.T) {
	round := 0
	p := provider.ApplyMiddleware(&providertest.Fake{Script: providertest.Replies(providertest.Call("read", ""), providertest.Reply{Text: "done"})},
		provider.ObserveRequests(func(context.Context, provider.Outcome) { round++ }),
		rewriteResponses(func(response *provider.Response) {
			response.ID, response.FinishReason, response.Unconfirmed = fmt.Sprint("id-", round), "stop", round == 0
		}))
	if response := mustComplete(t, p, newRequest(newConstantTool("read", "x"))); response.ID != "id-1" || response.FinishReason != "stop" || !response.Unconfirmed {
		t.Errorf("response = %+v", response)
	}
}

func TestMessageJSONOmitsUnsetOptionalFields(t *testing.T) {
	for _, stored := range []string{
		`{"role":"assistant","reasoning_details":[{"a":1}],"tool_calls":[{"id":"1","name":"read","arguments":"{}"}]}`,
		`{"role":"assistant","origin":{"protocol":"p","model":"m"},"tool_calls":[{"id":"1","name":"read","arguments":"{}","extra_content":"{}"}]}`,
	} {
		var message provider.Message
		if err := json.Unmarshal([]byte(stored), &message); err != nil {
			t.Fatal(err)
		}
		encoded, _ := json.Marshal(message)
		if diff := cmp.Diff(stored, string(encoded)); diff != "" {
			t.Error(diff)
		}
	}
}

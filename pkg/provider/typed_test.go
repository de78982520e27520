package provider_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

type order struct {
	ID    int64    `json:"id" jsonschema:"the order number"`
	Items []string `json:"items"`
	Note  string   `json:"note,omitempty"`
}

func TestCompleteObjectValidatesAndRepairsOnce(t *testing.T) {
	const valid = `{"id":9007199254740993,"items":["a"]}`
	for name, testCase := range map[string]struct {
		first, second providertest.Reply
		requestCount  int
		expectedErr   error
	}{
		"valid":            {first: providertest.Reply{Text: valid}, requestCount: 1},
		"in a code fence":  {first: providertest.Reply{Text: "Here:\n```json\n" + valid + "\n```"}, requestCount: 1},
		"missing field":    {providertest.Reply{Text: `{"id":1}`}, providertest.Reply{Text: valid}, 2, nil},
		"wrong type":       {providertest.Reply{Text: `{"id":"1","items":[]}`}, providertest.Reply{Text: valid}, 2, nil},
		"two objects":      {providertest.Reply{Text: valid + valid}, providertest.Reply{Text: valid}, 2, nil},
		"invalid twice":    {providertest.Reply{Text: "No."}, providertest.Reply{Text: "null"}, 2, provider.ErrInvalidObject},
		"repair fails":     {providertest.Reply{Text: "No."}, providertest.Reply{Err: provider.ErrBilling}, 2, provider.ErrBilling},
		"truncated output": {first: providertest.Reply{Text: `{"id":1,`, Truncated: true}, requestCount: 1, expectedErr: provider.ErrInvalidObject},
	} {
		t.Run(name, func(t *testing.T) {
			fake, budget := &providertest.Fake{Script: providertest.Replies(testCase.first, testCase.second)}, new(provider.Budget)
			request := &provider.Request{Messages: []provider.Message{provider.System("Be brief."), provider.User("Order?")}, Reservation: mustReserve(t, budget, provider.Cost{})}
			actual, response, err := provider.CompleteObject[order](t.Context(), fake, request)
			if !errors.Is(err, testCase.expectedErr) || len(fake.Requests()) != testCase.requestCount || response.Usage != budget.Charges()[0].Usage {
				t.Fatalf("received %+v and %v after %d requests", response, err, len(fake.Requests()))
			}
			if err == nil && (!cmp.Equal(actual, order{ID: 9007199254740993, Items: []string{"a"}}) || len(response.Messages()) != 2*testCase.requestCount-1) {
				t.Errorf("received %+v and messages %+v", actual, response.Messages())
			}
			sent := fake.Requests()[0]
			if len(sent.Messages) != 2 || !strings.Contains(sent.Messages[0].Text, string(sent.JSON.Schema)) || request.JSON != nil || request.Messages[0].Text != "Be brief." {
				t.Errorf("sent %+v for request %+v", sent, request)
			}
		})
	}
}

func TestCompleteObjectSupportsOtherTypes(t *testing.T) {
	numbers, _, err := provider.CompleteObject[[]int](t.Context(), &providertest.Fake{Script: providertest.Say(`{"value":[1,2]}`)}, newRequest())
	if err != nil || !cmp.Equal(numbers, []int{1, 2}) {
		t.Errorf("slice: received %v and %v", numbers, err)
	}
	pointer, _, err := provider.CompleteObject[*order](t.Context(), &providertest.Fake{Script: providertest.Say(`{"id":1,"items":null}`)}, newRequest())
	if err != nil || pointer.ID != 1 {
		t.Errorf("pointer: received %v and %v", pointer, err)
	}
	fake := new(providertest.Fake)
	if _, _, err := provider.CompleteObject[chan int](t.Context(), fake, newRequest()); err == nil || len(fake.Requests()) > 0 {
		t.Errorf("channel: received error %v after %d requests", err, len(fake.Requests()))
	}
}

func TestNewToolValidatesArgumentsAndEncodesResult(t *testing.T) {
	echoOrder := func(_ context.Context, input order) (order, error) { return input, nil }
	tool, err := provider.NewTool("echo", "Returns the order.", echoOrder)
	if err != nil {
		t.Fatal(err)
	}
	const expectedSchema = `{"type":"object","properties":{"id":{"type":"integer","description":"the order number"},` +
		`"items":{"type":"array","items":{"type":"string"}},"note":{"type":"string"}},"required":["id","items"],"additionalProperties":false}`
	if diff := cmp.Diff(expectedSchema, string(tool.Parameters)); diff != "" {
		t.Error(diff)
	}
	const valid = `{"id":1,"items":["<a>"]}`
	if result, err := tool.Run(t.Context(), valid); err != nil || result.Text != valid {
		t.Errorf("received %+v and %v", result, err)
	}
	for _, arguments := range []string{"", "{", "null", `{"id":1}`, `{"id":1.5,"items":[]}`, `{"id":1,"items":[],"other":1}`} {
		if _, err := tool.Run(t.Context(), arguments); err == nil || !strings.Contains(err.Error(), "invalid arguments") {
			t.Errorf("arguments %q: received error %v", arguments, err)
		}
	}
	for _, name := range []string{"", "two words", strings.Repeat("a", 65)} {
		if _, err := provider.NewTool(name, "", echoOrder); err == nil {
			t.Errorf("the name %q was accepted", name)
		}
	}
}

func BenchmarkCompleteObject(b *testing.B) {
	request := newRequest()
	for b.Loop() {
		if _, _, err := provider.CompleteObject[order](b.Context(), &providertest.Fake{Script: providertest.Say(`{"id":1,"items":["a"]}`)}, request); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkTenRoundLoopWithLargeHistory(b *testing.B) {
	request := newRequest(newConstantTool("read", "content"))
	request.MaxRounds = 10
	for range 100 {
		request.Messages = append(request.Messages, provider.User(strings.Repeat("word ", 400)))
	}
	for b.Loop() {
		if _, err := provider.Complete(b.Context(), &providertest.Fake{Script: callReadUntilDisabled}, request); err != nil {
			b.Fatal(err)
		}
	}
}

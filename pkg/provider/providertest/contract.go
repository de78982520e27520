package providertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// ruleTimeout makes a rule fail if the provider hangs.
const ruleTimeout = time.Minute

// echoedKeyPattern matches the key in the message of newAuthError, including a key set by [WithKey].
var echoedKeyPattern = regexp.MustCompile(`API key provided: [\w.-]{8}`)

// Run checks that a provider satisfies the contract of [provider.Provider]. For each
// rule, newProvider must return a provider whose service follows script, such as
// an adapter with the URL of a [Simulator] that was created with [WithScript].
func Run(t *testing.T, newProvider func(t *testing.T, script Script) provider.Provider) {
	for _, rule := range []struct {
		description string
		check       func(*contractTest)
	}{
		{"models contain the provider name", checkModels},
		{"a response is EventStart, its fragments and one EventDone", checkResponse},
		{"the request reaches the model unchanged", checkRequest},
		{"every effort, temperature and JSON mode is converted to an accepted value", checkSettings},
		{"tool calls, results and reasoning are sent in the next request", checkTools},
		{"a response that reaches the output limit is marked as truncated", checkTruncation},
		{"an error has the correct kind and does not contain the key", checkErrorKinds},
		{"an interrupted or empty response is an error", checkFaults},
		{"stopping or cancelling releases the connection", checkCancellation},
		{"concurrent requests receive their own responses", checkConcurrency},
	} {
		t.Run(rule.description, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), ruleTimeout)
			defer cancel()
			rule.check(&contractTest{t, ctx, newProvider})
		})
	}
}

type contractTest struct {
	*testing.T
	ctx         context.Context
	newProvider func(*testing.T, Script) provider.Provider
}

func (t *contractTest) createProvider(script Script) provider.Provider {
	return t.newProvider(t.T, script)
}

func (t *contractTest) assertEqual(description string, actual, expected any) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("%s: actual %+v, expected %+v", description, actual, expected)
	}
}

// streamRequest sends one request, and checks the invariants of every event sequence.
func (t *contractTest) streamRequest(p provider.Provider, request *provider.Request) (response *provider.Response, finalErr error) {
	t.Helper()
	fragments, hasStarted := map[provider.EventKind]string{}, false
	for event, err := range p.Stream(t.ctx, request) {
		hasStarted = hasStarted || event.Kind == provider.EventStart && event.Model != nil
		if response != nil || finalErr != nil || err == nil && !hasStarted {
			t.Errorf("event %+v, %v precedes EventStart or follows the final event", event, err)
		}
		fragments[event.Kind] += event.Text
		response, finalErr = event.Response, err
	}
	if response != nil && !request.NoStream {
		t.assertEqual("the fragments of text", fragments[provider.EventText], response.Text)
		t.assertEqual("the fragments of reasoning", fragments[provider.EventReasoning], response.Reasoning)
	}
	if _, isProviderError := errors.AsType[*provider.Error](finalErr); response == nil && !isProviderError {
		t.Errorf("the stream ended with %v, expected a response or a *provider.Error", finalErr)
	}
	return response, finalErr
}

func (t *contractTest) requireResponse(p provider.Provider, request *provider.Request) *provider.Response {
	t.Helper()
	response, err := t.streamRequest(p, request)
	if response == nil {
		t.Fatalf("request %+v: %v", request, err)
	}
	return response
}

func newRequest(noStream bool) *provider.Request {
	return &provider.Request{Messages: []provider.Message{provider.User("Why?")}, NoStream: noStream}
}

func checkModels(t *contractTest) {
	p := t.createProvider(nil)
	models, err := p.Models(t.ctx)
	if err != nil || len(models) == 0 {
		t.Fatalf("Models: actual %d and %v", len(models), err)
	}
	for _, model := range slices.Concat(models, provider.Catalog(p)) {
		if _, isResolver := p.(provider.Resolver); model.ID == "" || model.Provider != p.Name() && !isResolver {
			t.Errorf("model %+v needs an ID, and the Provider %q", model, p.Name())
		}
	}
}

func checkResponse(t *contractTest) {
	reply := Reply{Text: "四 \"quoted\"\n\ndata: <b>\\ 🙂", Reasoning: "Two and two.", ChunkSize: 3, ServedBy: "another-id"}
	reply.Usage = provider.Usage{InputTokens: 300, CachedTokens: 256, OutputTokens: 9}
	for _, noStream := range []bool{false, true} {
		response := t.requireResponse(t.createProvider(Replies(reply)), newRequest(noStream))
		t.assertEqual("role, text and reasoning", []string{string(response.Role), response.Text, response.Reasoning}, []string{"assistant", reply.Text, reply.Reasoning})
		t.assertEqual("tokens", []int{response.Usage.InputTokens, response.Usage.CachedTokens, response.Usage.OutputTokens}, []int{300, 256, 9})
		t.assertEqual("ServedBy", response.ServedBy, reply.ServedBy)
		t.assertEqual("the model is reported", response.Model.ID != "" && response.Model.Provider != "", true)
		t.assertEqual("the cost is given or marked unknown", response.Usage.CostUSD > 0 || response.Usage.Unpriced || response.Model.Local, true)
	}
}

func checkRequest(t *contractTest) {
	received := make(chan *provider.Request, 1)
	p := t.createProvider(func(request *provider.Request) Reply {
		received <- request
		return Reply{Text: "ok"}
	})
	buildRequest := func() *provider.Request {
		return &provider.Request{MaxTokens: 777, Messages: []provider.Message{
			provider.System("Be brief."), provider.User("a\t\"b\" \\ \x00 <é> \u2028"),
			{Role: provider.RoleAssistant, Text: "Yes."}, provider.User("And?"),
		}}
	}
	request := buildRequest()
	t.requireResponse(p, request)
	t.assertEqual("the caller's request", request, buildRequest())
	actual := <-received
	t.assertEqual("the output limit", actual.MaxTokens, 777)
	t.assertEqual("the messages", slices.EqualFunc(actual.Messages, request.Messages, func(a, b provider.Message) bool { return a.Role == b.Role && a.Text == b.Text }), true)
}

func checkSettings(t *contractTest) {
	p := t.createProvider(Say(`{"a":1}`))
	formats := []*provider.JSONFormat{nil, {}, {Name: "a", Schema: json.RawMessage(`{"type":"object"}`)}}
	for i, effort := range []provider.Effort{"", provider.EffortMinimal, provider.EffortLow, provider.EffortMedium, provider.EffortHigh, provider.EffortMax} {
		request := newRequest(false)
		request.Effort, request.Temperature, request.JSON = effort, new(0.333*float64(i)), formats[i%len(formats)]
		t.requireResponse(p, request)
	}
}

func checkTools(t *contractTest) {
	calls := []provider.ToolCall{{ID: "a", Name: "echo", Arguments: `{"say":"一"}`}, {ID: "b", Name: "echo", Arguments: `{"say":""}`}}
	p := t.createProvider(func(request *provider.Request) Reply {
		if len(request.Messages) < 4 {
			return Reply{ToolCalls: calls, Reasoning: "Ask twice.", ChunkSize: 4}
		}
		assistantMessage := request.Messages[1]
		t.assertEqual("the calls sent back", assistantMessage.ToolCalls, calls)
		t.assertEqual("the reasoning sent back", assistantMessage.Reasoning == "Ask twice." || assistantMessage.ReasoningDetails != nil, true)
		lastResult, _, _ := strings.Cut(request.Messages[3].Text, "\n\n") // the tool loop appends an instruction
		return Reply{Text: request.Messages[2].Text + lastResult}
	})
	for _, noStream := range []bool{false, true} {
		request := newRequest(noStream)
		request.MaxRounds = 2 // so that the second request forbids calls
		request.Tools = []provider.Tool{{
			Name: "echo", Description: "Echo.", Parameters: json.RawMessage(`{"type":"object","properties":{"say":{"type":"string"}}}`),
			Run: func(_ context.Context, arguments string) (provider.ToolResult, error) {
				return provider.ToolResult{Text: arguments}, nil
			},
		}}
		response, err := provider.Complete(t.ctx, p, request)
		if err != nil {
			t.Fatal(err)
		}
		t.assertEqual("the response text", response.Text, calls[0].Arguments+calls[1].Arguments)
	}
}

func checkTruncation(t *contractTest) {
	for _, noStream := range []bool{false, true} {
		t.assertEqual("Truncated", t.requireResponse(t.createProvider(Replies(Reply{Text: "Beca", Truncated: true})), newRequest(noStream)).Truncated, true)
	}
}

// assertErrors checks that each reply produces its error. It runs concurrently, because adapters wait before retries.
func (t *contractTest) assertErrors(noStream bool, replies ...Reply) {
	var group sync.WaitGroup
	defer group.Wait()
	for _, reply := range replies {
		p := t.createProvider(Replies(reply))
		group.Go(func() {
			_, err := t.streamRequest(p, newRequest(noStream))
			if expected := reply.buildError().Kind; !errors.Is(err, expected) {
				t.Errorf("reply %+v (NoStream %t): actual %v, expected %q", reply, noStream, err, expected)
			}
			if output := fmt.Sprintf("%v %#[1]v %+v %#[2]v", err, p); strings.Contains(output, keyPrefix) || echoedKeyPattern.MatchString(output) {
				t.Errorf("the key is not redacted in the provider or in the error %v", err)
			}
		})
	}
}

func checkErrorKinds(t *contractTest) {
	t.assertErrors(false, Reply{Err: provider.ErrAuth}, Reply{Err: provider.ErrBilling}, Reply{Err: provider.ErrRateLimit},
		Reply{Err: provider.ErrOverflow}, Reply{Err: provider.ErrUnknownModel}, Reply{Err: provider.ErrFiltered},
		Reply{Err: provider.ErrUnavailable}, Reply{Err: provider.ErrBadRequest})
}

func checkFaults(t *contractTest) {
	for _, noStream := range []bool{false, true} {
		t.assertErrors(noStream, Reply{}, Reply{Reasoning: "Hmm", Truncated: true}, Reply{Fault: ErrorIn200, Err: provider.ErrUnavailable},
			Reply{Text: "Half", Fault: Drop}, Reply{Text: "Half", Fault: NoFinish}, Reply{Text: "Half", Fault: Garbage},
			Reply{Text: "Half", Err: provider.ErrUnavailable}, Reply{Text: "Half", Err: provider.ErrFiltered})
	}
}

func checkCancellation(t *contractTest) {
	for _, usesCancel := range []bool{false, true} {
		released := make(chan struct{})
		p := t.createProvider(Replies(Reply{Text: "The start of a long answer", Fault: Stall, OnCancel: sync.OnceFunc(func() { close(released) })}))
		ctx, cancel := context.WithCancel(t.ctx)
		defer cancel()
		var lastErr error
		for event, err := range p.Stream(ctx, newRequest(false)) {
			lastErr = err
			if event.Kind == provider.EventText {
				if !usesCancel {
					break
				}
				cancel()
			}
		}
		if usesCancel != errors.Is(lastErr, context.Canceled) {
			t.Errorf("the stream ended with %v; it was cancelled: %t", lastErr, usesCancel)
		}
		select {
		case <-released:
		case <-t.ctx.Done():
			t.Fatal("the connection was not released")
		}
	}
}

func checkConcurrency(t *contractTest) {
	p := t.createProvider(func(request *provider.Request) Reply { return Reply{Text: request.Messages[0].Text, ChunkSize: 2} })
	var group sync.WaitGroup
	defer group.Wait()
	for i := range 16 {
		group.Go(func() {
			text := fmt.Sprint("question ", i)
			if response, err := t.streamRequest(p, &provider.Request{Messages: []provider.Message{provider.User(text)}}); response == nil || response.Text != text {
				t.Errorf("%s: actual %+v and %v", text, response, err)
			}
		})
	}
}

package router_test

import (
	"context"
	"errors"
	"iter"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

type reply = providertest.Reply

// A fixture is a router whose models return the configured replies, or else "ok".
type fixture struct {
	*router.Router
	fakes     map[string]*providertest.Fake
	replies   map[string]reply // by model or by provider
	mutex     sync.Mutex
	requested []string
}

func newFixture(providers string, replies map[string]reply, options ...router.Option) *fixture {
	r, fakes := newRouter(providers, options...)
	f := &fixture{Router: r, fakes: fakes, replies: replies}
	for name, fake := range fakes {
		fake.Script = func(request *provider.Request) reply {
			f.mutex.Lock()
			defer f.mutex.Unlock()
			f.requested = append(f.requested, request.Model)
			for _, key := range []string{request.Model, name} {
				if scripted, ok := f.replies[key]; ok {
					return scripted
				}
			}
			return reply{Text: "ok"}
		}
	}
	return f
}

// assertRequested checks which models received a request since the previous call.
func (f *fixture) assertRequested(t *testing.T, expected string) {
	t.Helper()
	if actual := strings.Join(f.requested, " "); actual != expected {
		t.Errorf("requested %q, expected %q", actual, expected)
	}
	f.requested = nil
}

func newRequest(model string) *provider.Request {
	return &provider.Request{Model: model, Messages: []provider.Message{provider.User("Why?")}}
}

func attachBudget(t *testing.T, request *provider.Request, usd float64) *provider.Budget {
	budget := &provider.Budget{Limit: provider.Cost{USD: usd}}
	reservations, err := budget.Reserve(t.Context(), provider.Cost{})
	if err != nil {
		t.Fatal(err)
	}
	request.Reservation = reservations[0]
	return budget
}

func TestFailover(t *testing.T) {
	unavailable, unknown, overflow := reply{Err: provider.ErrUnavailable}, reply{Err: provider.ErrUnknownModel}, reply{Err: provider.ErrOverflow}
	type replies = map[string]reply
	for _, testCase := range []struct {
		name, providers, model string
		replies                replies
		options                routerOptions
		usd                    float64
		requested              string
		kinds                  []error
		substring              string
	}{
		{name: "outage", providers: "glm kimi", replies: replies{"glm": unavailable}, requested: "glm-flash kimi-quick", substring: "failed over after glm glm-flash: unavailable"},
		{name: "no balance", providers: "glm kimi", replies: replies{"glm": {Err: provider.ErrBilling}}, requested: "glm-flash kimi-quick", substring: "no balance"},
		{name: "empty response", providers: "glm kimi", replies: replies{"glm": {}}, requested: "glm-flash kimi-quick", substring: "empty response"},
		{name: "mid-stream", providers: "glm kimi", replies: replies{"glm": {Text: "Half", Fault: providertest.Drop}}, requested: "glm-flash kimi-quick", substring: "glm-flash: unavailable"},
		{name: "another provider first", providers: "glm kimi", replies: replies{"glm-flash": unknown, "kimi": unavailable}, requested: "glm-flash kimi-quick glm-deep", substring: "unknown model"},
		{name: "to a larger window", providers: "glm custom kimi", options: routerOptions{router.WithAutoProviders("glm", "custom", "kimi")}, replies: replies{"glm": overflow}, requested: "glm-flash kimi-quick", substring: "window"},
		{name: "within the reservation", providers: "glm kimi", replies: replies{"glm": unavailable}, usd: 0.5, requested: "glm-flash kimi-pro", substring: "failed over"},
		{name: "within the allow-list", providers: "glm kimi", replies: replies{"glm": unavailable}, options: routerOptions{router.WithAllowedModels("kimi", "kimi-plain")}, requested: "glm-flash kimi-plain"},
		{name: "successor", providers: "glm kimi", model: "kimi-older", replies: replies{"kimi-older": unknown}, requested: "kimi-older kimi-pro", substring: "its successor kimi-pro"},
		{name: "retired but available", providers: "kimi", model: "kimi-old", requested: "kimi-old"},

		{
			name: "all fail", providers: "glm kimi", replies: replies{"glm": unavailable, "kimi": {Err: provider.ErrAuth}}, requested: "glm-flash kimi-quick",
			kinds: []error{provider.ErrUnavailable, provider.ErrAuth}, substring: "kimi-quick: the API key was rejected; before that, glm glm-flash: unavailable",
		},
		{name: "filtered", providers: "glm kimi", replies: replies{"glm": {Err: provider.ErrFiltered}}, requested: "glm-flash", kinds: []error{provider.ErrFiltered}},
		{name: "no larger window", providers: "glm", replies: replies{"glm": overflow}, requested: "glm-flash", kinds: []error{provider.ErrOverflow}},
		{name: "budget exhausted", providers: "glm kimi", replies: replies{"glm": unavailable}, usd: 0.01, requested: "glm-flash", kinds: []error{provider.ErrUnavailable}},
		{name: "local", providers: "custom openrouter", replies: replies{"custom": unknown}, requested: "tiny medium", kinds: []error{provider.ErrUnknownModel}},
		{name: "specified", providers: "glm kimi", model: "glm-flash", replies: replies{"glm": unknown}, requested: "glm-flash", kinds: []error{provider.ErrUnknownModel}},
		{name: "retired and unreachable", providers: "kimi", model: "kimi-old", replies: replies{"kimi-old": unavailable}, requested: "kimi-old", kinds: []error{provider.ErrUnavailable}},
		{name: "successor fails", providers: "kimi", model: "kimi-old", replies: replies{"kimi-old": unknown, "kimi": unavailable}, requested: "kimi-old kimi-pro", kinds: []error{provider.ErrUnknownModel, provider.ErrUnavailable}},
		{name: "successor too expensive", providers: "kimi", model: "kimi-old", replies: replies{"kimi-old": unknown}, usd: 0.01, requested: "kimi-old", kinds: []error{provider.ErrUnknownModel}, substring: "over its cap"},
		{
			name: "successor forbidden", providers: "kimi", model: "kimi-old", replies: replies{"kimi-old": unknown}, options: routerOptions{router.WithAllowedModels("kimi", "kimi-old")},
			requested: "kimi-old", kinds: []error{provider.ErrUnknownModel}, substring: "add kimi-pro to the allow-list",
		},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			f, request := newFixture(testCase.providers, testCase.replies, testCase.options...), newRequest(testCase.model)
			attachBudget(t, request, testCase.usd)
			response, err := provider.Complete(t.Context(), f, request)
			f.assertRequested(t, testCase.requested)
			for _, kind := range testCase.kinds {
				if !errors.Is(err, kind) || !strings.Contains(err.Error(), testCase.substring) {
					t.Errorf("received %v, expected %q with %q", err, kind, testCase.substring)
				}
			}
			if testCase.kinds == nil && (err != nil || response.Text != "ok" || !strings.HasSuffix(testCase.requested, response.Model.ID) || !strings.Contains(strings.Join(response.Notes, "\n"), testCase.substring)) {
				t.Errorf("received %+v and %v, expected a note with %q", response, err, testCase.substring)
			}
		})
	}
}

func TestNoFailoverAfterOutput(t *testing.T) {
	for requested, interrupted := range map[string]reply{
		"glm-flash":            {Reasoning: "Hmm", Fault: providertest.Drop},
		"glm-flash kimi-quick": {Fault: providertest.Drop},
	} {
		f := newFixture("glm kimi", map[string]reply{"glm": interrupted})
		var last error
		for _, err := range provider.Run(t.Context(), f, newRequest("")) {
			last = err
		}
		if f.assertRequested(t, requested); (last != nil) != (interrupted.Reasoning != "") {
			t.Errorf("after %+v: %v", interrupted, last)
		}
	}
}

func TestStreamValidatesSuppliedDecision(t *testing.T) {
	f := newFixture("glm custom kimi", map[string]reply{"glm": {Err: provider.ErrRateLimit}, "custom": {Err: provider.ErrRateLimit}},
		router.WithAutoProviders("glm", "custom", "kimi"))
	decision, _ := f.Resolve(t.Context(), needs{})
	decision.Notes = append(make([]string, 0, 4), "earlier")
	request := &provider.Request{Model: "ignored", Decision: &decision, Messages: []provider.Message{provider.User(strings.Repeat("word", 30_000))}}
	response, err := provider.Complete(t.Context(), f, request)
	if err != nil || response.Route != "default" || len(response.Notes) != 2 || response.Notes[0] != "earlier" || decision.Notes[:2][1] != "" {
		t.Errorf("received %+v and %v", response, err)
	}
	f.assertRequested(t, "glm-flash kimi-quick") // the local models have input limits below the request size

	request = newRequest("")
	request.Decision = &provider.Decision{Models: []provider.Model{{ID: "tiny", Provider: "custom", Local: true}, {ID: "kimi-pro", Provider: "kimi"}}}
	if _, err := provider.Complete(t.Context(), f, request); !errors.Is(err, provider.ErrRateLimit) {
		t.Errorf("from a local model: %v", err)
	}
	request.Decision.Models[0].Provider = "unconfigured"
	if _, err := provider.Complete(t.Context(), f, request); !errors.Is(err, provider.ErrBadRequest) {
		t.Errorf("with a foreign model: %v", err)
	}
}

func TestToolLoopKeepsModelAndEffort(t *testing.T) {
	for _, effort := range []provider.Effort{"", provider.EffortMax} {
		r, fakes := newRouter("glm kimi", router.WithProfile(router.Quality))
		fakes["kimi"].Script = providertest.Replies(providertest.Call("read", ""), reply{Err: provider.ErrUnavailable})
		request := newRequest("")
		request.Effort = effort
		if _, err := provider.Complete(t.Context(), r, request); !errors.Is(err, provider.ErrUnavailable) || len(fakes["glm"].Requests()) > 0 {
			t.Fatalf("a later round failed over: %v", err)
		}
		for _, sent := range fakes["kimi"].Requests() {
			if sent.Model != "kimi-pro" || sent.Effort != max(effort, provider.EffortHigh) {
				t.Errorf("with effort %q, %s was requested at %q", effort, sent.Model, sent.Effort)
			}
		}
	}
}

func TestBilledFailureIsChargedOnceToItsModel(t *testing.T) {
	billed := provider.Usage{InputTokens: 5, OutputTokens: 900, CostUSD: 0.25}
	empty := reply{Fault: providertest.ErrorIn200, Err: &provider.Error{Kind: provider.ErrEmptyAnswer, Usage: billed}}
	for _, second := range []reply{{Text: "ok"}, {Err: provider.ErrAuth}, empty} {
		request := newRequest("")
		budget := attachBudget(t, request, 0)
		_, _ = provider.Complete(t.Context(), newFixture("glm kimi", map[string]reply{"glm": empty, "kimi": second}), request)
		charges := budget.Charges()
		if len(charges) == 0 || charges[0] != (provider.Charge{Provider: "glm", Model: "glm-flash", Usage: billed}) || charges[len(charges)-1].Usage.CostUSD > 0.25 {
			t.Errorf("before %+v: %+v", second, charges)
		}
	}
}

func TestBreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture("glm kimi", map[string]reply{"glm": {Err: provider.ErrUnavailable}})
		completeRequest := func(model, requested string) *provider.Response {
			t.Helper()
			response, _ := provider.Complete(t.Context(), f, newRequest(model))
			f.assertRequested(t, requested)
			return response
		}
		for range 3 {
			completeRequest("", "glm-flash kimi-quick")
		}
		if response := completeRequest("", "kimi-quick"); !strings.Contains(response.Notes[0], "glm has been failing") {
			t.Errorf("notes = %q", response.Notes)
		}
		completeRequest("glm-deep", "glm-deep")

		f.replies = map[string]reply{"kimi": {Err: provider.ErrUnavailable}}
		completeRequest("", "kimi-quick glm-flash")

		time.Sleep(31 * time.Second)
		completeRequest("", "glm-flash")
		completeRequest("", "glm-flash")
	})
}

func TestBreakerIgnoresRequestErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, failedReply := range []reply{{Fault: providertest.Hang}, {Err: provider.ErrBadRequest}, {Err: provider.ErrOverflow}, {Err: provider.ErrFiltered}, {Err: provider.ErrUnknownModel}} {
			f := newFixture("glm kimi", map[string]reply{"glm": failedReply})
			for range 6 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				_, err := provider.Complete(ctx, f, newRequest(""))
				cancel()
				if f.requested[0] != "glm-flash" || failedReply.Fault == providertest.Hang && (len(f.requested) > 1 || !errors.Is(err, context.DeadlineExceeded)) {
					t.Errorf("after %+v: requested %q, error %v", failedReply, f.requested, err)
				}
				f.requested = nil
			}
		}
	})
}

// A minimalProvider omits all optional fields from its events.
type minimalProvider struct{ *providertest.Fake }

func (p minimalProvider) Stream(ctx context.Context, request *provider.Request) iter.Seq2[provider.Event, error] {
	return func(yield func(provider.Event, error) bool) {
		for event, err := range p.Fake.Stream(ctx, request) {
			event.Model = nil
			if event.Response != nil {
				event.Response = &provider.Response{Message: provider.Message{Text: event.Response.Text, ToolCalls: event.Response.ToolCalls}}
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

func TestProviderMayOmitModelFromEvents(t *testing.T) {
	for _, routed := range []bool{false, true} {
		fake := &providertest.Fake{ID: "own", Known: []provider.Model{{ID: "small"}, {ID: "big"}},
			Script: providertest.Replies(providertest.Call("look", ""), providertest.Reply{Text: "Seen."})}
		var p provider.Provider = minimalProvider{fake}
		if routed {
			p = router.New([]provider.Provider{newFake("glm"), p})
		}
		response, err := provider.Complete(t.Context(), p, newRequest("big"))
		if err != nil || response.Model.ID+" of "+response.Model.Provider != "big of own" || response.Role != provider.RoleAssistant || fake.Requests()[1].Model != "big" {
			t.Errorf("routed %t: received %+v, %v", routed, response, err)
		}
	}
}

func TestOnChargeReportsEveryBilledAttempt(t *testing.T) {
	billedFailure := reply{Fault: providertest.ErrorIn200, Err: &provider.Error{Kind: provider.ErrUnavailable, Usage: provider.Usage{CostUSD: 0.25}}}
	for name, testCase := range map[string]struct {
		last     reply
		expected float64
	}{
		"success":      {reply{Text: "ok", Usage: provider.Usage{InputTokens: 1, CostUSD: 1}}, 1.5},
		"rejection":    {reply{Err: provider.ErrAuth}, 0.5},
		"billed error": {billedFailure, 0.75},
		"timeout":      {reply{Fault: providertest.Hang}, 0.5},
	} {
		synctest.Test(t, func(t *testing.T) {
			var members []router.WeightedProvider
			for range 2 {
				members = append(members, router.WeightedProvider{Provider: &providertest.Fake{Script: providertest.Replies(billedFailure)}})
			}
			r := router.New([]provider.Provider{router.NewLoadBalancer("glm", members...), &providertest.Fake{ID: "kimi", Script: providertest.Replies(testCase.last)}})
			request, totalUSD := newRequest(""), 0.0
			attachBudget(t, request, 0).OnCharge = func(charge provider.Charge) { totalUSD += charge.Usage.CostUSD }
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if response, err := provider.Complete(ctx, r, request); totalUSD != testCase.expected || response.Usage.CostUSD != totalUSD {
				t.Errorf("%s: charged $%g, expected $%g; received %+v and %v", name, totalUSD, testCase.expected, response, err)
			}
		})
	}
}

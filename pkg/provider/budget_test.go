package provider_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

// newPricedFake returns a provider that charges $1 per 1,000 tokens.
func newPricedFake(script providertest.Script) *providertest.Fake {
	return &providertest.Fake{Script: script, Known: []provider.Model{{ID: "expensive", Price: &provider.Price{Input: 1000, Output: 1000}}}}
}

func mustReserve(t *testing.T, budget *provider.Budget, cost provider.Cost) *provider.Reservation {
	t.Helper()
	reservations, err := budget.Reserve(t.Context(), cost)
	if err != nil {
		t.Fatal(err)
	}
	return reservations[0]
}

func TestReserveIsAtomic(t *testing.T) {
	budget := &provider.Budget{Limit: provider.Cost{USD: 1, Tokens: 100}}
	for expected, costs := range map[string][]provider.Cost{
		"$1.2500, over its cap of $1":     {{USD: 0.5}, {USD: 0.75}},
		"101 tokens, over its cap of 100": {{Tokens: 100}, {Tokens: 1}},
	} {
		_, err := budget.Reserve(t.Context(), costs...)
		if _, ok := errors.AsType[*provider.BudgetError](err); !ok || !strings.Contains(err.Error(), expected) {
			t.Errorf("received %v, expected %q", err, expected)
		}
	}
	mustReserve(t, budget, budget.Limit)
}

func TestConcurrentReservationsStayWithinLimit(t *testing.T) {
	budget := &provider.Budget{Limit: provider.Cost{Tokens: 100}}
	var granted atomic.Int32
	var group sync.WaitGroup
	for range 50 {
		group.Go(func() {
			if _, err := budget.Reserve(t.Context(), provider.Cost{Tokens: 10}); err == nil {
				granted.Add(1)
			}
		})
	}
	if group.Wait(); granted.Load() != 10 {
		t.Errorf("%d were granted, expected 10", granted.Load())
	}
}

func TestApproveReceivesEachNewMaximumAndMayReject(t *testing.T) {
	errDailyLimit := errors.New("the daily limit is reached")
	var approvalAmounts []float64
	reservation := mustReserve(t, &provider.Budget{Approve: func(_ context.Context, usd float64) error {
		if approvalAmounts = append(approvalAmounts, usd); usd > 2 {
			return errDailyLimit
		}
		return nil
	}}, provider.Cost{USD: 1})
	for _, usd := range []float64{0.5, 3, 2, 2} {
		if err := reservation.Extend(t.Context(), provider.Cost{USD: usd}); errors.Is(err, errDailyLimit) != (usd > 2) {
			t.Errorf("extending to $%g: %v", usd, err)
		}
	}
	if !slices.Equal(approvalAmounts, []float64{1, 3, 2}) {
		t.Errorf("Approve received %v", approvalAmounts)
	}
}

func TestRequestOverLimitIsNotSent(t *testing.T) {
	fake, request := newPricedFake(nil), newRequest()
	request.Reservation = mustReserve(t, &provider.Budget{Limit: provider.Cost{USD: 1}}, provider.Cost{})
	_, err := provider.Complete(t.Context(), fake, request)
	if _, ok := errors.AsType[*provider.BudgetError](err); !ok || len(fake.Requests()) != 0 {
		t.Errorf("%v after %d requests", err, len(fake.Requests()))
	}
}

func TestLoopReservesFinalRoundAndReleasesRemainder(t *testing.T) {
	budget := &provider.Budget{Limit: provider.Cost{USD: 1}}
	request := newRequest(newConstantTool("read", strings.Repeat("word ", 60)))
	request.MaxTokens, request.Reservation = 50, mustReserve(t, budget, provider.Cost{USD: 1})
	response := mustComplete(t, newPricedFake(callReadUntilDisabled), request)
	if assertNoteContains(t, response, "spending cap"); response.Text != "done" || response.Usage.CostUSD > 1 || len(collectToolResults(response)) == 0 {
		t.Errorf("response = %+v", response)
	}
	mustReserve(t, budget, provider.Cost{USD: 0.999 - response.Usage.CostUSD})
	if _, err := budget.Reserve(t.Context(), provider.Cost{USD: 0.002}); err == nil {
		t.Error("the spent amount was released too")
	}
}

func TestFailedRequestsAreCharged(t *testing.T) {
	billed := provider.Usage{InputTokens: 7, OutputTokens: 9, CostUSD: 0.016}
	for name, testCase := range map[string]struct {
		reply    providertest.Reply
		expected func([]provider.Charge) bool
	}{
		"not when rejected": {providertest.Reply{Err: provider.ErrAuth}, func(c []provider.Charge) bool { return len(c) == 0 }},
		"as billed": {
			providertest.Reply{Reasoning: "Hmm", Err: &provider.Error{Kind: provider.ErrEmptyAnswer, Usage: billed}},
			func(c []provider.Charge) bool {
				return slices.Equal(c, []provider.Charge{{Provider: "fake", Model: "expensive", Usage: billed}})
			},
		},
		"by estimate": {
			providertest.Reply{Text: strings.Repeat("word", 100), Fault: providertest.Drop},
			func(c []provider.Charge) bool {
				return len(c) == 1 && c[0].Usage.Estimated && c[0].Usage.OutputTokens >= 100 && c[0].Usage.CostUSD > 0.1
			},
		},
	} {
		budget, request := new(provider.Budget), newRequest()
		request.Reservation = mustReserve(t, budget, provider.Cost{})
		if _, err := provider.Complete(t.Context(), newPricedFake(providertest.Replies(testCase.reply)), request); err == nil || !testCase.expected(budget.Charges()) {
			t.Errorf("%s: %v, charges %+v", name, err, budget.Charges())
		}
	}
}

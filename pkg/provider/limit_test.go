package provider_test

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// An account is a provider that responds after delay, and rejects requests beyond concurrencyLimit.
type account struct {
	provider.Provider
	delay time.Duration

	mutex                                sync.Mutex
	concurrencyLimit                     int
	rejection                            *provider.Error // if set, for every call
	inFlight, peakInFlight, requestCount int
}

func (*account) Name() string { return "account" }

func (a *account) withLock(update func()) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	update()
}

func (a *account) Stream(ctx context.Context, _ *provider.Request) iter.Seq2[provider.Event, error] {
	return func(yield func(provider.Event, error) bool) {
		var rejection *provider.Error
		a.withLock(func() {
			a.requestCount++
			if rejection = a.rejection; a.inFlight >= a.concurrencyLimit {
				rejection = &provider.Error{Kind: provider.ErrRateLimit, Concurrency: true}
			}
			if rejection == nil {
				a.inFlight++
				a.peakInFlight = max(a.peakInFlight, a.inFlight)
			}
		})
		if rejection != nil {
			yield(provider.Event{}, rejection)
			return
		}
		isConsuming := yield(provider.Event{Kind: provider.EventStart, Model: &provider.Model{}}, nil)
		if isConsuming {
			select {
			case <-time.After(a.delay):
			case <-ctx.Done():
			}
		}
		a.withLock(func() { a.inFlight-- })
		if isConsuming {
			yield(provider.Event{Kind: provider.EventDone, Response: &provider.Response{Message: provider.Message{Text: "ok"}}}, ctx.Err())
		}
	}
}

// sendConcurrently sends requestCount concurrent requests, and returns the elapsed time.
func sendConcurrently(t *testing.T, p provider.Provider, requestCount int) time.Duration {
	start := time.Now()
	var calls sync.WaitGroup
	for range requestCount {
		calls.Go(func() {
			if _, err := provider.Complete(t.Context(), p, &provider.Request{}); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	return time.Since(start)
}

func TestLimitAdaptsToAccountConcurrencyAndRecovers(t *testing.T) {
	for _, concurrencyLimit := range []int{1, 2, 5} {
		synctest.Test(t, func(t *testing.T) {
			a := &account{concurrencyLimit: concurrencyLimit, delay: 40 * time.Second}
			p := provider.Limit(a, provider.Limits{MaxInFlight: 64})
			if elapsed, expected := sendConcurrently(t, p, 10), time.Duration(10/concurrencyLimit)*a.delay; elapsed > expected+time.Second {
				t.Errorf("with a concurrency limit of %d, ten calls took %v, expected %v", concurrencyLimit, elapsed, expected)
			}
			a.withLock(func() { a.concurrencyLimit = 100 })
			time.Sleep(31 * time.Second)
			if elapsed := sendConcurrently(t, p, 10); elapsed != a.delay {
				t.Errorf("after recovery, ten calls took %v, expected %v", elapsed, a.delay)
			}
		})
	}
}

func TestLimitBoundsRetriesForSaturatedAccount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{}
		stacked := provider.Limit(provider.Limit(a, provider.Limits{}), provider.Limits{MaxInFlight: 4})
		if _, err := provider.Complete(t.Context(), stacked, &provider.Request{}); !errors.Is(err, provider.ErrRateLimit) || a.requestCount != 3 {
			t.Errorf("received %v after %d attempts, expected a rate limit after 3", err, a.requestCount)
		}
	})
}

func TestLimitHalvesRateAfterRateLimitError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{concurrencyLimit: 100}
		p := provider.Limit(a, provider.Limits{RPM: 60})
		for _, step := range []struct {
			rejected bool
			expected time.Duration
		}{{false, 4 * time.Second}, {true, 8 * time.Second}, {false, 4 * time.Second}} {
			time.Sleep(time.Minute)
			if step.rejected {
				a.withLock(func() { a.rejection = &provider.Error{Kind: provider.ErrRateLimit} })
				_, _ = provider.Complete(t.Context(), p, &provider.Request{})
				a.withLock(func() { a.rejection = nil })
				time.Sleep(2 * time.Second)
			}
			if elapsed := sendConcurrently(t, p, 5); elapsed != step.expected {
				t.Errorf("five calls took %v, expected %v", elapsed, step.expected)
			}
		}
	})
}

func TestLimitLeaksNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{concurrencyLimit: 100, delay: time.Second}
		p := provider.Limit(a, provider.Limits{MaxInFlight: 3})
		random := rand.New(rand.NewPCG(1, 2))
		var calls sync.WaitGroup
		for range 300 {
			timeout, stopsEarly := time.Duration(random.IntN(40))*500*time.Millisecond, random.IntN(4) == 0
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				for _, err := range p.Stream(ctx, &provider.Request{}) {
					if err != nil && !errors.Is(err, context.DeadlineExceeded) {
						t.Error(err)
					}
					if stopsEarly {
						break
					}
				}
			})
		}
		calls.Wait()
		if elapsed := sendConcurrently(t, p, 3); elapsed != a.delay || a.peakInFlight != 3 {
			t.Errorf("three more calls took %v with a peakInFlight of %d, expected %v and 3", elapsed, a.peakInFlight, a.delay)
		}
	})
}

type resolvingAccount struct{ *account }

func (resolvingAccount) Catalog() []provider.Model { return []provider.Model{{ID: "known"}} }

func (resolvingAccount) Resolve(context.Context, provider.Needs) (provider.Decision, error) {
	return provider.Decision{Rule: "forwarded"}, nil
}

func TestLimitForwardsCatalogAndResolve(t *testing.T) {
	p := provider.Limit(resolvingAccount{&account{}}, provider.Limits{RPM: 1})
	decision, err := provider.Resolve(t.Context(), p, provider.Needs{})
	if models := provider.Catalog(p); err != nil || decision.Rule != "forwarded" || len(models) != 1 {
		t.Errorf("received %+v, %v and the catalog %+v", decision, err, models)
	}
}

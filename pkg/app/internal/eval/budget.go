package eval

import (
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

var errRunCap = errors.New("the next request could exceed --max-usd; raise it, or run the command again to continue")

// A runBudget caps the cost of all the calls of a run. The tool set caps only each call and each day.
type runBudget struct {
	released                  *sync.Cond
	remainingUSD, reservedUSD float64
	inFlight                  int
}

func newRunBudget(maxUSD float64) *runBudget {
	return &runBudget{released: sync.NewCond(new(sync.Mutex)), remainingUSD: maxUSD}
}

// reserveCost waits for requests in flight if their reservations leave less than maxUSD.
func (b *runBudget) reserveCost(maxUSD float64) error {
	b.released.L.Lock()
	defer b.released.L.Unlock()
	for maxUSD > 0 && b.reservedUSD+maxUSD > b.remainingUSD {
		if b.inFlight == 0 {
			return errRunCap
		}
		b.released.Wait()
	}
	b.reservedUSD += maxUSD
	b.inFlight++
	return nil
}

func (b *runBudget) settleCost(reservedUSD, actualUSD float64) {
	b.released.L.Lock()
	defer b.released.L.Unlock()
	b.reservedUSD -= reservedUSD
	b.remainingUSD -= actualUSD
	b.inFlight--
	b.released.Broadcast()
}

// meterRequests is the middleware that applies the run's budget and records the session's usage and errors.
func (s *session) meterRequests(next provider.StreamFunc) provider.StreamFunc {
	return func(ctx context.Context, request *provider.Request) iter.Seq2[provider.Event, error] {
		return func(yield func(provider.Event, error) bool) {
			var maxUSD float64
			if request.Decision != nil {
				maxUSD = request.Cost(request.Decision.Models[0]).USD
			}
			if err := s.budget.reserveCost(maxUSD); err != nil {
				s.recordOutcome(provider.Outcome{Err: err})
				yield(provider.Event{}, err)
				return
			}
			provider.ObserveRequests(func(_ context.Context, outcome provider.Outcome) {
				s.budget.settleCost(maxUSD, outcome.Usage.CostUSD)
				s.recordOutcome(outcome)
			})(next)(ctx, request)(yield)
		}
	}
}

package provider

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// Cost is an amount in USD and in tokens. Tokens limit the models that have no known price.
type Cost struct {
	USD    float64
	Tokens int
}

func (c Cost) add(other Cost) Cost      { return Cost{c.USD + other.USD, c.Tokens + other.Tokens} }
func (c Cost) subtract(other Cost) Cost { return Cost{c.USD - other.USD, c.Tokens - other.Tokens} }

func convertToCost(usage Usage) Cost {
	return Cost{usage.CostUSD, usage.InputTokens + usage.OutputTokens}
}

// A BudgetError reports that a request was not sent, because its estimated cost exceeds the limit.
type BudgetError struct{ Needed, Limit Cost }

func (e *BudgetError) Error() string {
	if e.Limit.Tokens > 0 && e.Needed.Tokens > e.Limit.Tokens {
		return fmt.Sprintf("the call is estimated at up to %d tokens, over its cap of %d", e.Needed.Tokens, e.Limit.Tokens)
	}
	return fmt.Sprintf("the call is estimated at up to $%.4f, over its cap of $%g", e.Needed.USD, e.Limit.USD)
}

// A Charge is the usage of one model.
type Charge struct {
	Provider, Model string
	Usage           Usage
	// Continued is true if an earlier Charge of the same call and model was already
	// recorded, so a ledger adds Usage without counting another call.
	Continued bool
}

// A Budget limits and records the total cost of several concurrent or sequential
// requests. The zero value has no limit. Do not copy it after first use.
type Budget struct {
	// Limit is the maximum total cost. A zero field is unlimited.
	Limit Cost
	// Approve, if set, is called before the sum of spent and reserved USD reaches a
	// new maximum, so that an outer limit, such as a daily one, can reject it.
	// The budget is locked during the call, so Approve must not call its methods.
	Approve func(ctx context.Context, totalUSD float64) error
	// OnCharge, if set, is called after each billed request, failed or not, with the usage of
	// that request alone. It may be called concurrently, and the budget is not locked.
	OnCharge func(Charge)

	mutex       sync.Mutex
	committed   Cost // spent or reserved
	approvedUSD float64
	charges     []Charge
}

// Reserve reserves all of costs or none, and returns a reservation for each.
func (b *Budget) Reserve(ctx context.Context, costs ...Cost) ([]*Reservation, error) {
	var total Cost
	reservations := make([]*Reservation, len(costs))
	for i, cost := range costs {
		total = total.add(cost)
		reservations[i] = &Reservation{budget: b, reserved: cost}
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if err := b.commitCost(ctx, total); err != nil {
		return nil, err
	}
	return reservations, nil
}

// Charges returns the total usage of each model. It includes interrupted requests,
// whose usage is estimated if the vendor reported none.
func (b *Budget) Charges() []Charge {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.Clone(b.charges)
}

func (b *Budget) commitCost(ctx context.Context, increment Cost) error {
	total := b.committed.add(increment)
	if b.Limit.USD > 0 && total.USD > b.Limit.USD || b.Limit.Tokens > 0 && total.Tokens > b.Limit.Tokens {
		return &BudgetError{Needed: total, Limit: b.Limit}
	}
	if b.Approve != nil && total.USD > b.approvedUSD {
		if err := b.Approve(ctx, total.USD); err != nil {
			return err
		}
		b.approvedUSD = total.USD
	}
	b.committed = total
	return nil
}

// A Reservation is the part of a [Budget] that is reserved for one tool loop, which
// releases the unspent amount when it ends. A nil Reservation is unlimited.
type Reservation struct {
	budget   *Budget
	reserved Cost
}

// Extend increases the reservation to at least cost, if the budget's limit allows it.
func (r *Reservation) Extend(ctx context.Context, cost Cost) error {
	if r == nil {
		return nil
	}
	r.budget.mutex.Lock()
	defer r.budget.mutex.Unlock()
	increment := Cost{max(cost.USD-r.reserved.USD, 0), max(cost.Tokens-r.reserved.Tokens, 0)}
	if increment == (Cost{}) {
		return nil
	}
	if err := r.budget.commitCost(ctx, increment); err != nil {
		return err
	}
	r.reserved = r.reserved.add(increment)
	return nil
}

func (r *Reservation) chargeUsage(model Model, usage Usage) {
	if r == nil || usage == (Usage{}) {
		return
	}
	continued := r.recordUsage(model, usage)
	if r.budget.OnCharge != nil {
		r.budget.OnCharge(Charge{Provider: model.Provider, Model: model.ID, Usage: usage, Continued: continued})
	}
}

// recordUsage adds usage to the budget, and reports whether model already had a charge.
func (r *Reservation) recordUsage(model Model, usage Usage) (continued bool) {
	b := r.budget
	b.mutex.Lock()
	defer b.mutex.Unlock()
	spent := convertToCost(usage)
	covered := Cost{min(spent.USD, r.reserved.USD), min(spent.Tokens, r.reserved.Tokens)}
	r.reserved = r.reserved.subtract(covered)
	b.committed = b.committed.add(spent.subtract(covered))

	index := slices.IndexFunc(b.charges, func(charge Charge) bool { return charge.Provider == model.Provider && charge.Model == model.ID })
	if continued = index >= 0; !continued {
		index = len(b.charges)
		b.charges = append(b.charges, Charge{Provider: model.Provider, Model: model.ID})
	}
	b.charges[index].Usage = b.charges[index].Usage.Add(usage)
	return continued
}

func (r *Reservation) releaseUnspent() {
	if r == nil {
		return
	}
	r.budget.mutex.Lock()
	defer r.budget.mutex.Unlock()
	r.budget.committed = r.budget.committed.subtract(r.reserved)
	r.reserved = Cost{}
}

// Package dispatch selects models, reserves budget, sends requests, and repacks
// a request that a vendor rejects as too large.
package dispatch

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const maxConcurrentRequests = 32

// Config is shared by all the calls of a tool set.
type Config struct {
	Provider  provider.Provider
	Ledger    thread.Ledger
	CallCap   provider.Cost
	DayCapUSD float64 // zero means no cap
	// DefaultModel applies if a call specifies no model. Sentinels are further names for "auto".
	DefaultModel string
	Sentinels    []string
	// SearchByDefault offers web search unless the call disables it.
	SearchByDefault bool
	Locale          string
	// Outline is [prompt.Packer.Outline].
	Outline func(path string, source []byte) string
}

// IsAuto reports whether the model name leaves the selection to the router.
func (c *Config) IsAuto(name string) bool {
	return provider.IsAuto(name) || lists.ContainsFold(c.Sentinels, name)
}

// A Dispatcher sends the requests of one call, under one budget.
type Dispatcher struct {
	*Config
	recorder *calllog.Recorder
	budget   provider.Budget
	account  account
}

// New returns the dispatcher of the call that recorder belongs to. The caller must call [Dispatcher.Settle].
func New(ctx context.Context, config *Config, recorder *calllog.Recorder) *Dispatcher {
	d := &Dispatcher{Config: config, recorder: recorder}
	d.account = account{ledger: config.Ledger, callID: recorder.ID, tool: recorder.Tool, dayCapUSD: config.DayCapUSD}
	d.budget.Limit = config.CallCap
	d.budget.OnCharge = func(charge provider.Charge) { d.account.recordCharge(context.WithoutCancel(ctx), charge) }
	if config.DayCapUSD > 0 {
		d.budget.Approve = d.account.reserveDayCap
	}
	return d
}

// MapConcurrently applies transform to each item concurrently. A panic in transform is
// logged and raised again in the calling goroutine.
func (d *Dispatcher) MapConcurrently[T, U any](items []T, transform func(index int, item T) U) []U {
	if len(items) == 1 {
		return []U{transform(0, items[0])}
	}
	results := make([]U, len(items))
	var group errgroup.Group
	group.SetLimit(maxConcurrentRequests)
	for i, item := range items {
		group.Go(func() (err error) {
			defer d.recorder.RecoverPanic(&err)
			results[i] = transform(i, item)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		panic(err)
	}
	return results
}

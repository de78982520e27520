package dispatch

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// leaseDuration is how long the reservation of a killed process counts against the daily cap.
const leaseDuration = 2 * time.Minute

// An account keeps one call's spend and its reservation of the daily cap in the ledger.
type account struct {
	ledger       thread.Ledger
	callID, tool string
	dayCapUSD    float64

	mu sync.Mutex
	// approvedUSD includes recordedUSD, which the ledger already counts as spent.
	approvedUSD, recordedUSD float64
	unrecorded               []provider.Charge
	renewTimer               *time.Timer // nil while there is no reservation
}

// reserveDayCap raises the call's total to totalUSD, and renews the reservation until it is settled.
func (a *account) reserveDayCap(ctx context.Context, totalUSD float64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.ledger.Reserve(ctx, a.callID, max(totalUSD-a.recordedUSD, 0), a.dayCapUSD, leaseDuration); err != nil {
		return err
	}
	a.approvedUSD = totalUSD
	if a.renewTimer == nil {
		a.renewTimer = time.AfterFunc(leaseDuration/3, func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.renewLease(context.WithoutCancel(ctx))
		})
	}
	return nil
}

// renewLease requires a.mu. It does not check the cap, which has approved the amount already.
func (a *account) renewLease(ctx context.Context) {
	if a.renewTimer != nil {
		// If the store is unavailable, the next renewal retries.
		_ = a.ledger.Reserve(ctx, a.callID, max(a.approvedUSD-a.recordedUSD, 0), math.MaxFloat32, leaseDuration)
		a.renewTimer.Reset(leaseDuration / 3)
	}
}

// recordCharge stores the cost of one request immediately, so that it survives if the process is killed.
func (a *account) recordCharge(ctx context.Context, charge provider.Charge) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// Settling under another id leaves the call's reservation in force. After one
	// failure the charges are batched, so that an unavailable store delays only one request.
	if len(a.unrecorded) > 0 || a.ledger.Settle(ctx, a.callID+"-round", a.tool, []provider.Charge{charge}) != nil {
		a.unrecorded = append(a.unrecorded, charge)
		return
	}
	a.recordedUSD += charge.Usage.CostUSD
	a.renewLease(ctx)
}

// release ends the reservation, and retries the charges that the ledger rejected.
func (a *account) release(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.renewTimer == nil && len(a.unrecorded) == 0 {
		return nil
	}
	if a.renewTimer != nil {
		a.renewTimer.Stop()
		a.renewTimer = nil
	}
	return a.ledger.Settle(ctx, a.callID, a.tool, a.unrecorded)
}

// Settle ends the call's reservation and records its total usage, whether or not the call succeeded.
func (d *Dispatcher) Settle(ctx context.Context) {
	if err := d.account.release(context.WithoutCancel(ctx)); err != nil {
		d.recorder.AddNote(report.NoteStorageFailed, "this call's spend was not recorded: %v", err)
	}
	charges := d.budget.Charges()
	if len(charges) == 0 {
		return
	}
	var total provider.Usage
	for _, charge := range charges {
		total = total.Add(charge.Usage)
	}
	usage := &report.Usage{
		InputTokens: total.InputTokens, CachedTokens: total.CachedTokens, OutputTokens: total.OutputTokens,
		CostUnknown: total.Unpriced, Estimated: total.Estimated,
	}
	if !total.Unpriced {
		usage.CostUSD = new(math.Round(total.CostUSD*1e9) / 1e9)
	}
	d.recorder.SetUsage(usage)
}

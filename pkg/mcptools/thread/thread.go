// Package thread stores the data that outlives a tool call: conversations, the
// results of background or paged calls, and spend.
//
// [NewMemory] needs no configuration. The stores in the sqlite and redis
// sub-packages are persistent and can be shared between processes.
package thread

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// ErrNotFound is returned for an id that is unknown or has expired.
var ErrNotFound = errors.New("not found")

// A Store is safe for concurrent use. An acknowledged write survives a process
// crash, unless the store is in memory. An error other than the documented ones
// includes its cause and a hint. A Store should also implement [CallLinker].
type Store interface {
	Threads
	Calls
	Ledger
}

// Threads stores append-only conversations.
type Threads interface {
	// Create stores a thread with its first turn. id must be unused. The thread
	// expires when no turn has been appended for idleTimeout.
	Create(ctx context.Context, id, title string, first Turn, idleTimeout time.Duration) error
	// Append adds turn atomically, resets the expiry to idleTimeout, and returns
	// the zero-based index of turn. It never creates a thread.
	Append(ctx context.Context, id string, turn Turn, idleTimeout time.Duration) (index int, err error)
	// Load returns the turns in order, exactly as they were stored. Callers must
	// not modify them.
	Load(ctx context.Context, id string) ([]Turn, error)
	// List returns at most limit threads, the most recently updated first.
	List(ctx context.Context, limit int) ([]Summary, error)
	// Delete removes the thread id and its turns.
	Delete(ctx context.Context, id string) error
}

// A Turn is the data that one tool call appended to a thread.
type Turn struct {
	Tool string    `json:"tool"`
	At   time.Time `json:"at"`
	// Provider and Model are empty if the call sent no model request.
	Provider string             `json:"provider,omitempty"`
	Model    string             `json:"model,omitempty"`
	Messages []provider.Message `json:"messages,omitempty"`
	// State is tool-specific data that is opaque to the store.
	State json.RawMessage `json:"state,omitempty"`
}

// A Summary describes a thread.
type Summary struct {
	ID      string    `json:"continuation_id"`
	Title   string    `json:"title"`
	Tool    string    `json:"tool"`            // of the last turn
	Model   string    `json:"model,omitempty"` // the last non-empty Turn.Model
	Turns   int       `json:"turns"`
	Updated time.Time `json:"updated"`
}

// Calls stores tool calls whose result is fetched later, possibly by another process.
type Calls interface {
	// Beat records a heartbeat and the progress of a running call. The first
	// heartbeat creates the call; one after Finish has no effect. Beat reports
	// whether Cancel has been called.
	Beat(ctx context.Context, id, progress string, ttl time.Duration) (cancelled bool, err error)
	// Finish stores a call's result as one or more pages, with or without an
	// earlier Beat. The call expires after ttl.
	Finish(ctx context.Context, id string, pages []string, failed bool, ttl time.Duration) error
	// Call returns the call id with the page at the one-based pageNumber.
	Call(ctx context.Context, id string, pageNumber int) (Call, error)
	// Cancel requests cancellation of a running call. It has no effect on a finished call.
	Cancel(ctx context.Context, id string) error
}

// A CallLinker is a [Store] that deletes a call's result when the call's thread
// is deleted or expires. All stores in this module implement it.
type CallLinker interface {
	// LinkCall records that the call callID belongs to the thread threadID. If the
	// thread does not exist, it records nothing and returns [ErrNotFound].
	//
	// Call it at most [LinkTTL] before Finish, so that a crash cannot leave an
	// unlinked result. If the thread is deleted between the two, Finish discards
	// the result. LinkCall also links a result that is already stored.
	LinkCall(ctx context.Context, callID, threadID string) error
}

// LinkTTL is how long a [CallLinker] must retain the link of an unfinished call.
const LinkTTL = 24 * time.Hour

// A Call is the state of a stored tool call.
type Call struct {
	// Progress and Silence describe a running call. Silence is the time since
	// its last heartbeat, measured by the store's clock.
	Progress string
	Silence  time.Duration
	// Pages is the page count, which is zero until the call has finished. Page is
	// empty if the requested page number is out of range.
	Pages  int
	Page   string
	Failed bool
}

// Ledger records spend per UTC day.
type Ledger interface {
	// Reserve atomically sets the reservation of callID to usd. It returns a
	// [*DayCapError] if usd, today's spend and the other calls' reservations
	// together exceed capUSD. The reservation expires after lease unless Reserve
	// is called again, so that a crashed process does not retain it.
	Reserve(ctx context.Context, callID string, usd, capUSD float64, lease time.Duration) error
	// Settle atomically adds charges to today's spend and releases the reservation
	// of callID, if there is one. A charge with Continued set adds its usage
	// without incrementing [Spend.Calls].
	Settle(ctx context.Context, callID, tool string, charges []provider.Charge) error
	// Spend returns the totals for the day of since and all later days, ordered by
	// day, provider, model and tool.
	Spend(ctx context.Context, since time.Time) ([]Spend, error)
}

// Spend is the total for one day, model and tool.
type Spend struct {
	Day                   string // in the format 2006-01-02
	Provider, Model, Tool string
	Calls                 int
	Usage                 provider.Usage
}

// Day returns the [Spend.Day] that contains t.
func Day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Compare defines the order in which [Ledger.Spend] returns totals.
func (s Spend) Compare(other Spend) int {
	return cmp.Or(cmp.Compare(s.Day, other.Day), cmp.Compare(s.Provider, other.Provider), cmp.Compare(s.Model, other.Model), cmp.Compare(s.Tool, other.Tool))
}

// A DayCapError reports that a reservation would exceed the daily cap.
type DayCapError struct {
	NeededUSD float64
	UsedUSD   float64 // spent today or reserved by running calls
	CapUSD    float64
}

func (e *DayCapError) Error() string {
	return fmt.Sprintf("the call is estimated at up to $%.4f, and $%.4f of today's cap of $%g is spent or reserved by running calls",
		e.NeededUSD, e.UsedUSD, e.CapUSD)
}

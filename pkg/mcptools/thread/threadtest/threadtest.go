// Package threadtest provides the contract of [thread.Store] as a test suite that any
// implementation can run.
package threadtest

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	longTTL  = time.Hour
	shortTTL = time.Millisecond
)

// Run tests the required behavior of a store. newStore must return an empty store for each subtest.
func Run(t *testing.T, newStore func(*testing.T) thread.Store) {
	runCases(t, newStore, []testCase{
		{"turns are loaded exactly as stored", testTurnRoundTrip},
		{"an unknown id is not found", testUnknownIDs},
		{"a thread is never overwritten", testDuplicateCreate},
		{"concurrent appends get distinct indexes", testConcurrentAppends},
		{"List orders threads by last update", testListOrder},
		{"expired threads and calls are not found", testExpiry},
		{"a call runs and finishes", testCallLifecycle},
		{"spend is summed by day, model and tool", testSpendTotals},
		{"the cap counts spend and reservations", testDayCap},
		{"the cap is enforced for concurrent calls", testConcurrentReservations},
	})
}

type testCase struct {
	name string
	run  func(fixture)
}

func runCases(t *testing.T, newStore func(*testing.T) thread.Store, cases []testCase) {
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) { test.run(fixture{t, newStore(t)}) })
	}
}

type fixture struct {
	*testing.T
	store thread.Store
}

func (t fixture) assertNoError(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t fixture) assertEqual(expected, actual any) {
	t.Helper()
	if diff := cmp.Diff(expected, actual, cmpopts.EquateEmpty(), cmpopts.EquateApprox(1e-12, 0)); diff != "" {
		t.Fatalf("-expected +actual:\n%.2000s", diff)
	}
}

func (t fixture) assertNotFound(_ any, err error) {
	t.Helper()
	if !errors.Is(err, thread.ErrNotFound) {
		t.Fatalf("expected ErrNotFound, actual %v", err)
	}
}

func (t fixture) waitUntil(description string, condition func() bool) {
	t.Helper()
	for start := time.Now(); !condition(); time.Sleep(shortTTL) {
		if time.Since(start) > 10*time.Second {
			t.Fatalf("timed out waiting until %s", description)
		}
	}
}

// Turn returns a turn that uses every field and contains arbitrary bytes. It is deterministic in seed.
func Turn(seed uint64) thread.Turn {
	random := rand.New(rand.NewPCG(seed, 0))
	randomBytes := func() []byte {
		data := make([]byte, random.Uint64()%300)
		for i := range data {
			data[i] = byte(random.Uint64())
		}
		return data
	}
	return thread.Turn{
		Tool: "chat", At: time.Unix(1_800_000_000, int64(seed)).UTC(), Provider: "kimi", Model: "m" + strconv.FormatUint(seed, 10),
		State: []byte(`{ "spacing": "<kept>" }`),
		Messages: []provider.Message{
			provider.User(string(randomBytes()), provider.Image{MIME: "image/png", Data: randomBytes()}),
			{
				Role: provider.RoleAssistant, Reasoning: string(randomBytes()), ReasoningDetails: []byte("[ 1.0,\n2 ]"),
				ToolCalls: []provider.ToolCall{{ID: "c1", Name: "read_file", Arguments: string(randomBytes())}},
			},
			{Role: provider.RoleTool, ToolCallID: "c1", Text: "\x00 中文 \u2028"},
		},
	}
}

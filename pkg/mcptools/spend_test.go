package mcptools_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestCallIsPricedBeforeFirstRequest(t *testing.T) {
	f := newFixtureWithWindow(t, 12_000, providertest.Say(cleanResponse),
		mcptools.WithLimits(mcptools.Limits{Call: provider.Cost{USD: 0.015}}), mcptools.WithHost(mcptools.Host{CallCapHint: "or raise CAP"}))
	f.writePackage("big", 20, 100)
	f.expectError("codereview", object{"files": "big"}, "estimated at up to $0.0", "cap of $0.015", "or raise CAP")
	f.expectError("consensus", object{"prompt": "Go?", "models": []object{{"model": "small"}, {"model": "small", "stance": "for"}, {"model": "small", "stance": "against"}}}, "cap")
	f.assertRequestCount(0)
	f.mustCall("codereview", object{"files": "big/f000.go"})
}

func TestOutputLimitIsReducedToFitCap(t *testing.T) {
	f := newFixtureWithWindow(t, 1_000_000, providertest.Say(cleanResponse), mcptools.WithLimits(mcptools.Limits{Call: provider.Cost{USD: 0.02}}))
	assert.Contains(t, joinNotes(f.mustCall("chat", object{"prompt": "Hi"})), "limited to 16384 tokens")
	assertEqual(t, f.fake.Requests()[0].MaxTokens, 16_384)
}

func TestEveryRequestIsCounted(t *testing.T) {
	store := thread.NewMemory()
	usage := provider.Usage{InputTokens: 1000, CachedTokens: 400, OutputTokens: 500}
	read := providertest.Call("list_files", "{}")
	read.Usage = usage
	f := newFixtureWithWindow(t, 100_000, providertest.Replies(read, providertest.Reply{Text: "broken", Usage: usage}, providertest.Reply{Text: cleanResponse, Usage: usage}),
		mcptools.WithStore(store))
	result := f.mustCall("codereview", object{"files": "pay.go"})
	assertEqual(t, encodeJSON(result.Metadata.Usage), `{"input_tokens":3000,"cached_tokens":1200,"output_tokens":1500,"cost_usd":0.0045}`)
	spend, err := store.Spend(t.Context(), time.Now().Add(-time.Hour))
	if err != nil || len(spend) != 1 || spend[0].Tool != "codereview" || spend[0].Usage.InputTokens != 3000 {
		t.Errorf("actual %+v, %v", spend, err)
	}
}

func TestCancelledRequestIsCountedByEstimate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixtureWithWindow(t, 12_000, providertest.Replies(providertest.Reply{Fault: providertest.Stall}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.Contains(t, encodeJSON(f.Call(ctx, "chat", []byte(`{"prompt":"Hi"}`), nil)), `"status":"error"`, `"cost_usd":0.0001`, `"estimated":true`)
	})
}

func TestDailyCapReservationIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := []mcptools.Option{mcptools.WithStore(thread.NewMemory()), mcptools.WithLimits(mcptools.Limits{DayUSD: 0.01})}
		slowFixture := newFixtureWithWindow(t, 12_000, providertest.Replies(providertest.Reply{Text: "ok", Delay: time.Hour}), options...)
		other := newFixtureWithWindow(t, 12_000, nil, options...)
		go slowFixture.tryCall("chat", object{"prompt": "Hi"})
		time.Sleep(59 * time.Minute)
		other.expectError("chat", object{"prompt": "Hi"}, "today's cap of $0.01")
		time.Sleep(2 * time.Minute)
		other.mustCall("chat", object{"prompt": "Hi"})
	})
}

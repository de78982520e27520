package main

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/sqlite"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/glm"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/kimi"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

func measureComponents(f *fixture) {
	printComparisonHeader()
	mock := openaicompat.WithBaseURL(f.mockURL + "/instant")
	models := router.New([]provider.Provider{glm.New(apiKey, mock), kimi.New(apiKey, mock)})
	measureStoreOverhead(f, models)
	measureStoreScaling(f)
	measureRouting(models)
	measureConsensus(f)
	measureConcurrentHTTP(f)
}

// measureStoreOverhead uses the library, because the binary always uses a persistent store.
func measureStoreOverhead(f *fixture, models provider.Provider) {
	disk := sqlite.New(filepath.Join(f.tempDir, "store", "threads.db"))
	defer disk.Close()
	newTrial := func(store thread.Store) trial {
		tools := mcptools.New(models, mcptools.WithStore(store))
		req := newSmallChat()
		req.expected = append(req.expected, "continuation_id")
		return req.newTrial(func(tool string, arguments json.RawMessage) (string, error) {
			result, err := tools.Call(context.Background(), tool, arguments, nil).MarshalJSON()
			return string(result), err
		})
	}
	times := measureMedians(newTrial(disk), newTrial(thread.NewMemory()))
	printRow("What SQLite adds to a small call", formatDuration(times[0]-times[1]), "the call with a store in memory "+formatDuration(times[1]))
}

// extractField returns the top-level string field name of result.
func extractField(result, name string) string {
	var fields object
	checkError(json.Unmarshal([]byte(result), &fields))
	return fields[name].(string)
}

func measureStoreScaling(f *fixture) {
	few, many, none := f.newEnvironment("instant"), f.newEnvironment("instant"), f.newEnvironment("instant")
	defer few.close()
	defer many.close()
	defer none.close()
	newAppendTrial := func(env *environment, threads int) trial {
		call, req := env.connectStdio().call, newSmallChat()
		var ids []string
		for range threads {
			ids = append(ids, extractField(must(req.send(call)), "continuation_id"))
		}
		turn := 0
		return func() time.Duration {
			turn++
			req.arguments["continuation_id"] = ids[turn%10*threads/10]
			return req.newTrial(call)()
		}
	}
	compare := func(measure, other string, times []time.Duration) {
		printRow(measure, formatRatio(float64(times[0])/float64(times[1])), formatDuration(times[0])+"; "+other+" "+formatDuration(times[1]))
	}
	compare("A turn among 10,000 threads, over one among 10", "among 10", measureMedians(newAppendTrial(many, 10_000), newAppendTrial(few, 10)))
	many.stopServers()
	compare("Start-up with 10,000 threads, over that with no store", "with none", measureMedians(many.measureStartup, none.measureStartup))
}

func measureRouting(models *router.Router) {
	const batch = 1000
	needs := provider.Needs{Words: "Why does the user see a stale total after the second request, and how should I fix it?", Tokens: 2000}
	elapsed := measureMedians(func() time.Duration {
		return measureDuration(func() {
			for range batch {
				if len(must(models.Resolve(context.Background(), needs)).Models) == 0 {
					panic("the router chose no model")
				}
			}
		})
	})[0]
	printRow("A routing decision between GLM's and Kimi's models", formatDuration(elapsed/batch), "")
}

func measureConsensus(f *fixture) {
	env := f.newEnvironment("slow")
	defer env.close()
	runConsensus := request{"consensus", object{"prompt": "Shall we?", "models": []string{"glm-5.3", "glm-5.3-flash", "kimi-k3.1-pro"}},
		[]string{responseMarker, `"model_used":"glm-5.3,glm-5.3-flash,kimi-k3.1-pro"`}}.newTrial(env.connectStdio().call)
	f.readMockCounters()
	elapsed := measureMedians(func() time.Duration {
		elapsed := runConsensus()
		if requests, _ := f.readMockCounters(); requests != 3 {
			panic(fmt.Sprint("expected 3 requests, actual ", requests))
		}
		return elapsed
	})[0]
	printRow("`consensus` of three 1 s models, in one call", formatDuration(elapsed), "")
}

func measureConcurrentHTTP(f *fixture) {
	env := f.newEnvironment("slow", "GLM_MAX_INFLIGHT=500")
	defer env.close()
	printRow("500 concurrent 1 s calls over HTTP", formatDuration(measureMedians(newSmallChat().newConcurrentTrial(500, env.connectHTTP().call))[0]), "with `GLM_MAX_INFLIGHT=500`")
	printRow("Their peak memory", formatMiB(env.readMemoryMiB("VmHWM")), "")
}

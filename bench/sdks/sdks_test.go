//go:build unix

package sdks

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

func TestSDKsAndAdaptersDecodeTheSameToolLoop(t *testing.T) {
	const arguments = `{"path":"四.go"}`
	script := func(request *provider.Request) providertest.Reply {
		reply := providertest.Reply{Reasoning: "Read it.", ChunkSize: 4, Usage: provider.Usage{InputTokens: 300, CachedTokens: 256, OutputTokens: 9}}
		if last := request.Messages[len(request.Messages)-1]; last.Role == provider.RoleTool {
			reply.Text = "Result: " + last.Text
		} else {
			reply.ToolCalls = []provider.ToolCall{{Name: toolName, Arguments: arguments}}
		}
		return reply
	}
	for _, vendor := range vendors {
		simulator := providertest.NewSimulator(t, vendor.name, providertest.WithScript(script))
		adapter := vendor.newAdapter(simulator.Key, transport.WithBaseURL(simulator.URL))
		for name, send := range map[string]client{"SDK": vendor.newSDK(simulator.URL, simulator.Key, vendor.model), "adapter": wrapAdapter(adapter, vendor.model)} {
			actual, err := send(t.Context(), "Why?")
			if expected := (result{"Result: " + arguments, 300, 256, 9}); err != nil || actual != expected {
				t.Errorf("%s %s (%s): actual %+v and %v, expected %+v", vendor.name, name, simulator.Exchanges()[0].Path, actual, err, expected)
			}
		}
		if _, err := vendor.newSDK(simulator.URL, "invalid", vendor.model)(t.Context(), "Why?"); err == nil || !strings.Contains(err.Error(), "401") && !strings.Contains(err.Error(), "API_KEY_INVALID") {
			t.Errorf("%s: actual error %v, expected an authentication error", vendor.name, err)
		}
	}
}

// startReplayServer repeats the simulator's first response, so that the benchmark measures the client.
func startReplayServer(b *testing.B, simulator *providertest.Simulator) (baseURL string) {
	recorder := httptest.NewRecorder()
	var once sync.Once
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		once.Do(func() { simulator.ServeHTTP(recorder, r) })
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write(recorder.Body.Bytes())
	}))
	b.Cleanup(server.Close)
	return server.URL + simulator.URL
}

func BenchmarkClients(b *testing.B) {
	const sourceLine = "\tif err := read(\"a<b\"); err != nil { return err }\n"
	for _, workload := range []struct{ name, prompt, text string }{
		{"2MB-request", strings.Repeat(sourceLine, 2_000_000/len(sourceLine)), "ok"},
		{"2000-events", "Why?", strings.Repeat("word ", 2000)},
	} {
		for _, vendor := range vendors {
			simulator := providertest.NewHandler(vendor.name, providertest.WithWindow(1<<22), providertest.WithScript(providertest.Replies(providertest.Reply{Text: workload.text, ChunkSize: 5})))
			baseURL := startReplayServer(b, simulator)
			clients := map[string]client{
				"sdk":     vendor.newSDK(baseURL, simulator.Key, vendor.model),
				"adapter": wrapAdapter(vendor.newAdapter(simulator.Key, transport.WithBaseURL(baseURL)), vendor.model),
			}
			for _, name := range []string{"sdk", "adapter"} {
				b.Run(workload.name+"/"+string(vendor.name)+"/"+name, func(b *testing.B) {
					sendPrompt := func() {
						if actual, err := clients[name](b.Context(), workload.prompt); err != nil || actual.text != workload.text {
							b.Fatalf("actual %d bytes and %v", len(actual.text), err)
						}
					}
					sendPrompt()
					start := getCPUTime()
					for b.Loop() {
						sendPrompt()
					}
					b.ReportMetric(float64((getCPUTime()-start).Microseconds())/float64(b.N), "cpu-µs/op")
				})
			}
		}
	}
}

// getCPUTime returns the CPU time of the process, which includes the replay server.
func getCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for invalid arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

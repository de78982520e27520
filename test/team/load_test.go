//go:build peers && linux

package team

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

// BenchmarkConcurrentCalls sends 500 concurrent chat calls to a model with a latency of one second.
func BenchmarkConcurrentCalls(b *testing.B) {
	glm := providertest.NewSimulator(b, providertest.GLM, providertest.WithoutRecording(),
		providertest.WithScript(providertest.Replies(providertest.Reply{Text: "ok", Delay: time.Second})))
	replica := startReplica(b, glm, map[string]string{"GLM_MAX_INFLIGHT": "500"})
	c := client{url: replica.URL("http")}
	for b.Loop() {
		var calls errgroup.Group
		for range 500 {
			calls.Go(func() error {
				result, err := c.tryCall(b.Context(), "chat", object{"prompt": "hello"})
				if err == nil && result.Content != "ok" {
					return fmt.Errorf("unexpected result %s", result.Text)
				}
				return err
			})
		}
		assert.NoError(b, calls.Wait())
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", replica.PID()))
	assert.NoError(b, err)
	var peakKiB float64
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &peakKiB)
	assert.NoError(b, err)
	b.ReportMetric(peakKiB/1024, "peak-MiB")
}

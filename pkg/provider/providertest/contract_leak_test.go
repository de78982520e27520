package providertest_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/kimi"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

// The contract reports to a *testing.T, so the run that must fail is a child process.
func TestContractFailsAnAdapterThatLeaksItsKey(t *testing.T) {
	const childVariable = "PROVIDERTEST_LEAK_KEY"
	if os.Getenv(childVariable) != "" {
		providertest.Run(t, newLeakingProvider)
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name()+"/contain_the_key")
	child.Env = append(os.Environ(), childVariable+"=1")
	output, err := child.CombinedOutput()
	if err == nil || !strings.Contains(string(output), "the key is not redacted") {
		t.Errorf("expected the contract to report the key, actual error %v and output:\n%s", err, output)
	}
}

func newLeakingProvider(t *testing.T, script providertest.Script) provider.Provider {
	simulator := providertest.NewSimulator(t, providertest.Kimi, providertest.WithScript(script))
	addKeyToErrors := func(next provider.StreamFunc) provider.StreamFunc {
		return func(ctx context.Context, request *provider.Request) iter.Seq2[provider.Event, error] {
			return func(yield func(provider.Event, error) bool) {
				next(ctx, request)(func(event provider.Event, err error) bool {
					if err != nil {
						err = fmt.Errorf("request with key %s: %w", simulator.Key, err)
					}
					return yield(event, err)
				})
			}
		}
	}
	return provider.ApplyMiddleware(kimi.New(simulator.Key, openaicompat.WithBaseURL(simulator.URL)), addKeyToErrors)
}

package providertest_test

import (
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func TestFakeSatisfiesContract(t *testing.T) {
	providertest.Run(t, func(_ *testing.T, script providertest.Script) provider.Provider {
		return &providertest.Fake{Script: script}
	})
}

package subprocess_test

import (
	"context"
	"fmt"
	"os"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/subprocess"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

func ExampleNewClaude() {
	modelRouter := router.New([]provider.Provider{subprocess.NewClaude(subprocess.Config{Environment: os.Environ()})})
	for _, name := range []string{"claude-cli", "auto"} {
		_, err := modelRouter.Resolve(context.Background(), provider.Needs{Model: name})
		fmt.Println(name, "resolves:", err == nil)
	}
	// Output:
	// claude-cli resolves: true
	// auto resolves: false
}

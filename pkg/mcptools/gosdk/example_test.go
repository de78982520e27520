package gosdk_test

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/gosdk"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func ExampleRegister() {
	ctx := context.Background()
	tools := mcptools.New(&providertest.Fake{}, mcptools.WithTools("chat"), mcptools.WithToolPrefix("ex_"))
	server := mcp.NewServer(&mcp.Implementation{Name: "my-server", Version: "1.0.0"}, &mcp.ServerOptions{Instructions: tools.Instructions()})
	fmt.Println(gosdk.Register(ctx, server, tools))
	// A real program continues with server.Run(ctx, &mcp.StdioTransport{}).
	// Output: <nil>
}

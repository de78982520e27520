package cli

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ex-mcp/ex-mcp-server/internal/transport/stdio"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
)

func newServeCommand(build assemble.Build) *cobra.Command {
	var httpAddress string
	var enableDaemon bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve MCP over stdio or HTTP, or run the WebSocket daemon",
		Long: `Serve MCP over stdio or, with a flag, over the network. A network client needs
a token, and can read only files under EX_WORKSPACE_ROOTS.`,
		Example: `  ex-mcp-server serve
  ex-mcp-server serve --http 127.0.0.1:7800
  EX_WORKSPACE_ROOTS=/srv/code ex-mcp-server serve --http :7800 --ws`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("http") && httpAddress == "" {
				return errors.New("--http needs an address, such as 127.0.0.1:7800")
			}
			if httpAddress == "" && !enableDaemon {
				return serveStdio(build)
			}
			return serveNetwork(build, httpAddress, enableDaemon)
		},
	}
	cmd.Flags().StringVar(&httpAddress, "http", "", "serve Streamable HTTP at /mcp on this `HOST:PORT`")
	cmd.Flags().BoolVar(&enableDaemon, "ws", false, "run the WebSocket daemon on EXAI_WS_HOST and EXAI_WS_PORT")
	return cmd
}

func serveStdio(build assemble.Build) error {
	return loadAndRun(build, assemble.Stdio, func(ctx context.Context, app *assemble.App) error {
		discardSignals(syscall.SIGPIPE) // paid calls must finish after the client closes stdout or stderr
		if terminal.IsTerminal(os.Stdin) {
			printStatus("Waiting for an MCP client on stdin. Press Ctrl-C to stop, and see --help for the commands.")
		}
		return stdio.Serve(ctx, app.Tools.NewServer(app.Settings.Server.Name), os.Stdin, os.Stdout, app.Logger)
	})
}

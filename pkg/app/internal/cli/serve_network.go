package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/ex-mcp/ex-mcp-server/internal/transport/access"
	"github.com/ex-mcp/ex-mcp-server/internal/transport/daemon"
	"github.com/ex-mcp/ex-mcp-server/internal/transport/httpserver"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
)

// A networkTransport is the configuration and listener of one transport.
type networkTransport struct {
	// addressSource is the setting or flag that specifies address.
	address, addressSource string
	urlFormat              string // its %s is the bound address
	token                  *string
	serve                  func(context.Context, net.Listener, *assemble.App) error

	listener  net.Listener
	tokenFile string
}

func serveNetwork(build assemble.Build, address string, enableDaemon bool) error {
	config, err := build.LoadSettings()
	if err != nil {
		return err
	}
	var transports []*networkTransport
	if address != "" {
		transports = append(transports, &networkTransport{address: address, addressSource: "--http", urlFormat: "http://%s/mcp", token: &config.Server.HTTP.Token, serve: serveHTTP})
	}
	if enableDaemon {
		transports = append(transports, &networkTransport{
			address: config.Server.DaemonAddress(), addressSource: "EXAI_WS_HOST and EXAI_WS_PORT",
			urlFormat: "ws://%s", token: &config.Server.Daemon.Token, serve: serveDaemon,
		})
	}
	for _, transport := range transports {
		if *transport.token, transport.tokenFile, err = access.Token(*transport.token, config.Storage.StateDirectory); err != nil {
			return err
		}
		config.Secrets = append(config.Secrets, *transport.token)
		if transport.listener, err = listenTCP(transport.address, transport.addressSource); err != nil {
			return err
		}
		defer transport.listener.Close()
	}

	discardSignals(syscall.SIGPIPE) // paid calls must finish after the log reader closes stderr
	return runWithApp(build, config, assemble.Network, func(ctx context.Context, app *assemble.App) error {
		reportWarnings(app, assemble.Network)
		group, ctx := errgroup.WithContext(ctx)
		for _, transport := range transports {
			line := "listening on " + fmt.Sprintf(transport.urlFormat, transport.listener.Addr())
			if transport.tokenFile != "" {
				line += " for clients that send the token in " + transport.tokenFile
			}
			app.Logger.Info(line)
			if transport.tokenFile != "" && config.Logging.Level > slog.LevelInfo {
				printStatus("%s", line) // clients need the token file at any log level
			}
			group.Go(func() error { return transport.serve(ctx, transport.listener, app) })
		}
		return group.Wait()
	})
}

func serveHTTP(ctx context.Context, listener net.Listener, app *assemble.App) error {
	server := app.Settings.Server
	config := server.HTTP
	config.AllowedHosts = server.AllowedHosts
	config.ShutdownGrace = server.ShutdownGrace
	config.Logger = app.Logger
	config.Version = app.Version
	return httpserver.Serve(ctx, listener, app.Tools.NewServer(server.Name), config)
}

func serveDaemon(ctx context.Context, listener net.Listener, app *assemble.App) error {
	server := app.Settings.Server
	config := server.Daemon
	config.AllowedHosts = server.AllowedHosts
	config.ShutdownGrace = server.ShutdownGrace
	config.Logger = app.Logger
	config.LogDir = app.Settings.Storage.LogDirectory()
	return daemon.Serve(ctx, listener, app.DaemonTools(), config)
}

func listenTCP(address, addressSource string) (net.Listener, error) {
	if _, err := strconv.Atoi(address); err == nil {
		address = "127.0.0.1:" + address
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; specify an unused HOST:PORT in %s", err, addressSource)
	}
	return listener, nil
}

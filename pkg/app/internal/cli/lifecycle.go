package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/settings"
)

// An appTask is the body of a command. Its context is cancelled by a shutdown signal.
type appTask func(context.Context, *assemble.App) error

// loadAndRun loads the settings, reports their warnings, and runs task.
func loadAndRun(build assemble.Build, mode assemble.Mode, task appTask) error {
	config, err := build.LoadSettings()
	if err != nil {
		return err
	}
	return runWithApp(build, config, mode, func(ctx context.Context, app *assemble.App) error {
		reportWarnings(app, mode)
		return task(ctx, app)
	})
}

func reportWarnings(app *assemble.App, mode assemble.Mode) {
	for _, warning := range app.Settings.Warnings {
		if mode == assemble.Command {
			redacted, _ := app.Redactor.Redact(warning)
			printStatus("warning: %s", redacted)
		} else {
			app.Logger.Warn(warning)
		}
	}
}

// runWithApp creates the App, runs task, and closes the App.
func runWithApp(build assemble.Build, config *settings.Settings, mode assemble.Mode, task appTask) error {
	app, err := assemble.New(build, config, mode)
	if err != nil {
		return err
	}
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // nohup ignores it
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stopNotifying := signal.NotifyContext(context.Background(), signals...)
	defer stopNotifying()
	// The grace period starts at the signal, and includes the transport's shutdown.
	graceCtx, cancelGrace := context.WithCancel(context.Background())
	defer cancelGrace()
	defer context.AfterFunc(ctx, func() {
		// A closing terminal can send SIGHUP twice and close stderr. Neither must prevent recording spend.
		discardSignals(syscall.SIGHUP, syscall.SIGPIPE)
		stopNotifying() // a second SIGINT or SIGTERM terminates the process immediately
		time.AfterFunc(config.Server.ShutdownGrace, cancelGrace)
	})()
	defer app.Close(graceCtx)
	return task(ctx, app)
}

// discardSignals disables the default action of signals. Unlike with [signal.Ignore],
// child processes do not inherit that.
func discardSignals(signals ...os.Signal) { signal.Notify(make(chan os.Signal, 1), signals...) }

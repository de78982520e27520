package cli

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/doctor"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
)

func newDoctorCommand(build assemble.Build) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the configuration",
		Long: `Show the origin of each setting, the variables that have no effect, the providers
that auto may use, and whether git, the store and the parsers work. Without a
flag, no provider is contacted. The exit code is 1 if a check fails.`,
		Example: "  ex-mcp-server doctor\n  ex-mcp-server doctor --probe\n  ex-mcp-server doctor --ws",
		Args:    cobra.NoArgs,
	}
	probeProviders := cmd.Flags().Bool("probe", false, "send one small paid request to each provider, and one search where allowed")
	checkDaemon := cmd.Flags().Bool("ws", false, "make three paid calls through the running daemon, one of about 55,000 tokens")
	cmd.RunE = func(*cobra.Command, []string) error {
		fmt.Printf("ex-mcp-server %s, %s/%s\n", build.Version, runtime.GOOS, runtime.GOARCH)
		config, err := build.LoadSettings()
		report := doctor.NewReport(os.Stdout, terminal.NewStyler(os.Stdout), config.Secrets)
		report.CheckSettings(config)
		if err == nil { // with an invalid URL, a probe would send the key to the default URL
			err = runWithApp(build, config, assemble.Command, func(ctx context.Context, app *assemble.App) error {
				report.CheckProviders(ctx, app)
				report.CheckSystem(ctx, app)
				if *probeProviders {
					report.ProbeProviders(ctx, app)
				}
				if *checkDaemon {
					report.CheckDaemon(ctx, app)
				}
				return nil
			})
		}
		if err != nil {
			report.AddError(err)
		}
		if report.HasFailure() {
			return errCheckFailed
		}
		return nil
	}
	return cmd
}

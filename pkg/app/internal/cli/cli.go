// Package cli implements the program's commands.
package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/nearest"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

const (
	exitSuccess     = 0
	exitCheckFailed = 1
	exitError       = 2
)

// errCheckFailed selects exitCheckFailed. The command has already printed the cause.
var errCheckFailed = errors.New("check failed")

// Run runs the command in args and returns the exit code.
func Run(build assemble.Build, args []string) int {
	root := newRootCommand(build)
	root.SetArgs(append([]string{}, args...)) // for nil, cobra would read os.Args
	switch err := root.Execute(); {
	case err == nil:
		return exitSuccess
	case errors.Is(err, errCheckFailed):
		return exitCheckFailed
	default:
		fmt.Fprintln(os.Stderr, terminal.NewStyler(os.Stderr).FormatLine(terminal.Red, "ex-mcp-server:"), terminal.EscapeText(err.Error()))
		return exitError
	}
}

// printStatus prints one escaped line to stderr.
func printStatus(format string, values ...any) {
	fmt.Fprintln(os.Stderr, terminal.EscapeLine(fmt.Sprintf(format, values...)))
}

func newRootCommand(build assemble.Build) *cobra.Command {
	// By default, cobra exits if the parent process is Windows Explorer.
	cobra.MousetrapHelpText = ""
	root := &cobra.Command{
		Use:     "ex-mcp-server",
		Version: build.Version,
		Long: `EX MCP Server sends your code to a hosted or local model for review and analysis.
With no command, it serves MCP over stdio.`,
		Example: `  ex-mcp-server install claude-desktop
  ex-mcp-server doctor --probe
  ex-mcp-server run codereview --files src --fail-on high`,
		Args:          rejectUnknownCommand,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          func(*cobra.Command, []string) error { return serveStdio(build) },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		newServeCommand(build), newRunCommand(build), newAuditCommand(build), newDismissCommand(build), newRouteCommand(build),
		newThreadsCommand(build), newUsageCommand(build), newDoctorCommand(build), newInstallCommand(build), newEvalCommand(build),
	)
	return root
}

func rejectUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	hint := "see " + root.Name() + " --help"
	commandNames := lists.Map(root.Commands(), (*cobra.Command).Name)
	if slices.Contains(mcptools.ToolNames(), args[0]) {
		hint = "it is a tool, so use " + root.Name() + " run " + args[0]
	} else if suggestions := nearest.FindNames(args[0], commandNames, 1); len(suggestions) > 0 {
		hint = "did you mean " + suggestions[0] + "?"
	}
	return fmt.Errorf("unknown command %q; %s", args[0], hint)
}

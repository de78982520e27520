package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ex-mcp/ex-mcp-server/internal/reviewconfig"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
)

func newDismissCommand(build assemble.Build) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dismiss ID --reason TEXT",
		Short: "Exclude a finding from the verdict of later reviews",
		Long: `Add a finding to ` + reviewconfig.FileName + ` in the root of the repository. Later reviews
list it as dismissed, and count it again only if its severity rises.`,
		Example: `  ex-mcp-server dismiss 3f9a1c07be42 --reason "The caller rejects an empty slice."
  ex-mcp-server dismiss 3f9a1c07be42 --severity high --reason "Only tests use this key."`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("dismiss takes one finding ID, not %d arguments; quote the value of --reason", len(args))
			}
			return nil
		},
	}
	reason := cmd.Flags().String("reason", "", "the `TEXT` that explains why the finding does not apply (required)")
	severityName := cmd.Flags().String("severity", "", "the highest `SEVERITY` to dismiss (default the finding's severity in a stored review)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		id, err := reviewconfig.ParseID(args[0])
		if err != nil {
			return err
		}
		dismissal := reviewconfig.Dismissal{ID: id, Reason: strings.TrimSpace(*reason)}
		if dismissal.Reason == "" {
			return errors.New("--reason is required; state why the finding does not apply")
		}
		if cmd.Flags().Changed("severity") {
			severity, err := mcptools.ParseSeverity(*severityName)
			if err != nil {
				return err
			}
			dismissal.Severity = string(severity)
		}
		return loadAndRun(build, assemble.Command, func(ctx context.Context, app *assemble.App) error { return dismissFinding(ctx, app, dismissal) })
	}
	return cmd
}

func dismissFinding(ctx context.Context, app *assemble.App, dismissal reviewconfig.Dismissal) error {
	finding, err := app.Tools.FindFinding(ctx, dismissal.ID)
	switch {
	case err == nil || dismissal.Severity != "": // the stored finding is optional if --severity is specified
	case errors.Is(err, thread.ErrNotFound):
		return fmt.Errorf("%w; check the ID, or add --severity for a finding from CI, an audit or an expired thread", err)
	default:
		return err
	}
	dismissal.Severity, dismissal.File, dismissal.Title = cmp.Or(dismissal.Severity, string(finding.Severity)), finding.File, finding.Title
	root, err := findRepositoryRoot(app.OpenWorkspace(), finding.File)
	if err != nil {
		return err
	}
	if err := reviewconfig.AddDismissal(root, dismissal); err != nil {
		return err
	}
	message := fmt.Sprintf("Dismissed %s up to severity %s in %s. Commit that file to share the dismissal.",
		dismissal.ID, dismissal.Severity, filepath.Join(root, reviewconfig.FileName))
	_, err = fmt.Fprintln(os.Stdout, terminal.EscapeLine(message))
	return err
}

// findRepositoryRoot returns the work tree that contains findingPath, or else
// the project's work tree, or else the project directory.
func findRepositoryRoot(files *workspace.Workspace, findingPath string) (string, error) {
	if absolutePath, err := files.ResolvePath(findingPath); err == nil {
		if root := files.FindWorkTree(filepath.Dir(absolutePath)); root != "" {
			return root, nil
		}
	}
	project, err := files.ResolvePath(".")
	if err != nil {
		return "", fmt.Errorf("cannot locate %s: %w", reviewconfig.FileName, err)
	}
	return cmp.Or(files.FindWorkTree(project), project), nil
}

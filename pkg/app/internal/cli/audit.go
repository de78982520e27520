package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/settings"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

func newAuditCommand(build assemble.Build) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit [--models MODEL...] [--files PATH...]",
		Short: "Audit files with several models and merge their findings",
		Long: `Audit files with several models concurrently, and merge their findings.
Stdout is {"issues":[{"title","evidence","direct_fix"}],"summary"}.`,
		Example: `  ex-mcp-server audit
  ex-mcp-server audit --models glm-5.3 kimi-k3.1-pro --files cmd internal
  ex-mcp-server audit --fail-on high --format sarif > results.sarif`,
	}
	declareOutputFlags(cmd, formatJSON)
	cmd.Flags().String("models", "", "the `MODEL`s to use (default GLM_AUDIT_MODEL and KIMI_AUDIT_MODEL, or else the router selects them)")
	cmd.Flags().String("files", "", "the `PATH`s of files, directories or globs (default the project)")
	return useFreeFormFlags(cmd, func(line commandLine) error {
		output, err := takeOutputOptions(line, formatJSON)
		if err != nil {
			return err
		}
		// An empty list from a script must not expand the audit to the entire project.
		if line.hasFlag("files") && len(line.flags["files"]) == 0 {
			return errors.New("--files needs at least one path")
		}
		files := append(line.words, line.takeValues("files")...)
		models := strings.Fields(strings.ReplaceAll(strings.Join(line.takeValues("models"), " "), ",", " "))
		if unknownFlags := slices.Sorted(maps.Keys(line.flags)); len(unknownFlags) > 0 {
			return fmt.Errorf("audit has no flag %s; see audit --help", formatFlag(unknownFlags[0]))
		}
		return loadAndRun(build, assemble.Command, func(ctx context.Context, app *assemble.App) error {
			if len(models) == 0 {
				models = listAuditModels(app.Settings)
			}
			return output.writeResult(ctx, app, "audit", output.runWithProgress(func(progress func(string)) *mcptools.Result {
				return app.Tools.Audit(ctx, files, models, progress)
			}))
		})
	})
}

func listAuditModels(config *settings.Settings) (models []string) {
	for _, instance := range config.Providers.All {
		switch {
		case instance.AuditModel == "":
		case slices.Contains(config.Providers.ListEnabled(), instance):
			models = append(models, instance.AuditModel)
		default:
			printStatus("warning: %s_AUDIT_MODEL is skipped, because %s has no key or is disabled", instance.Prefix, instance.Name)
		}
	}
	return models
}

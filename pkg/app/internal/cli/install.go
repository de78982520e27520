package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/install"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/settings"
)

func newInstallCommand(build assemble.Build) *cobra.Command {
	var options install.Options
	cmd := &cobra.Command{
		Use:   "install CLIENT",
		Short: "Add this program to an MCP client",
		Long: `Add this program to the configuration of claude-desktop, cursor or opencode, or
print the command or entry for claude-code, codex, gemini or vscode.

Clients do not pass your shell's environment to the server, so every setting in
the current environment, including keys, is saved to your private settings file.`,
		Example:   "  GLM_API_KEY=... ex-mcp-server install claude-desktop\n  ex-mcp-server install cursor --print",
		ValidArgs: install.ListClientNames(),
		RunE: func(_ *cobra.Command, args []string) error {
			client, isFound := install.FindClient(strings.Join(args, " "))
			if !isFound {
				return errors.New("specify one client: " + strings.Join(install.ListClientNames(), ", "))
			}
			return installServer(build, client, options)
		},
	}
	cmd.Flags().BoolVar(&options.PrintOnly, "print", false, "print the entry, and write no file")
	cmd.Flags().BoolVar(&options.Force, "force", false, `replace an entry named "ex" that starts another server`)
	return cmd
}

func installServer(build assemble.Build, client install.Client, options install.Options) error {
	config, err := build.LoadSettings()
	if err != nil {
		return err
	}
	if options.ProgramPath, err = os.Executable(); err != nil {
		return err
	}
	if strings.Contains(options.ProgramPath, string(filepath.Separator)+"go-build") {
		return errors.New("go run deletes this executable when it exits; build it with go build or go install, and run the result")
	}
	options.EnvFile = config.Source.GetClientEnvFile(!options.PrintOnly)
	err = client.Register(os.Stdout, options, func() error { return saveSettings(config, options.PrintOnly) })
	if err != nil || options.PrintOnly {
		return err
	}
	if len(config.Providers.ListEnabled()) > 0 {
		printStatus("To test your providers, run: ex-mcp-server doctor --probe")
		return nil
	}
	printStatus("No provider is enabled: %s.", config.FormatNoProviderHint())
	if _, err := os.Stat(config.Source.WritePath()); os.IsNotExist(err) {
		emptyLines := lists.Map(config.Providers.ListRequiredVariables(), func(name string) string { return name + "=" })
		return install.AppendLines(config.Source.WritePath(), append([]string{"# Set at least one of these variables."}, emptyLines...))
	}
	return nil
}

// saveSettings appends the settings that depend on the environment to the settings
// file, and lists them. If printOnly is true, it only lists their names.
func saveSettings(config *settings.Settings, printOnly bool) error {
	redactor := secrets.New(config.Secrets...)
	printRedacted := func(text string) {
		redacted, _ := redactor.Redact(text)
		printStatus("%s", redacted)
	}
	for _, warning := range config.Warnings {
		printRedacted("warning: " + warning)
	}
	path := config.Source.WritePath()
	values, lines, err := config.ListUnsaved()
	names := strings.Join(lists.Map(values, func(value settings.Value) string { return value.Name }), ", ")
	switch {
	case err != nil:
		return err
	case !printOnly && !filepath.IsAbs(path):
		return errors.New("cannot save settings, because the home directory is unknown; set ENV_FILE")
	case len(values) == 0:
		return nil
	case printOnly:
		printStatus("warning: --print saves no settings, so the client's server will not have %s; add them to %s", names, path)
		return nil
	}
	if err := install.AppendLines(path, lines); err != nil {
		return err
	}
	printStatus("Saved %s to %s.", names, path)
	for _, value := range values {
		printRedacted("  " + value.Name + " is " + value.FormatRedacted())
	}
	return nil
}

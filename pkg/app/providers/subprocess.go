package providers

import (
	"os"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/subprocess"
)

func newSubprocessDefinition(cliName, title string, newProvider func(subprocess.Config) provider.Provider) Definition {
	return Definition{
		Name: cliName + "_cli", Title: title, Prefix: "EX_" + strings.ToUpper(cliName) + "_CLI", CLIName: cliName,
		Variables: []Variable{
			{Suffix: "PATH", Description: "Absolute path of the program. By default, `" + cliName + "` is looked up in `PATH`."},
			{Suffix: "MODEL", Validate: subprocess.ValidateModel, Description: "Model that the program requests. `docs/backends.md` lists the defaults."},
		},
		New: func(config Config) (provider.Provider, error) {
			return newProvider(subprocess.Config{Path: config.Values["PATH"], Model: config.Values["MODEL"], Environment: os.Environ()}), nil
		},
	}
}

// ClaudeCLI returns the definition of the provider that runs Claude Code.
func ClaudeCLI() Definition {
	return newSubprocessDefinition("claude", "Claude Code", subprocess.NewClaude)
}

// CodexCLI returns the definition of the provider that runs Codex CLI.
func CodexCLI() Definition { return newSubprocessDefinition("codex", "Codex CLI", subprocess.NewCodex) }

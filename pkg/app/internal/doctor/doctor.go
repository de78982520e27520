// Package doctor checks the configuration and explains how to correct it.
package doctor

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/privatefile"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/settings"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// CheckSettings reports the settings file, the origin of each value, and the variables that have no effect.
func (r *Report) CheckSettings(config *settings.Settings) {
	r.startSection("Settings")
	r.checkSettingsFile(config.Source)
	for _, value := range config.Applied {
		r.addSuccess("%s is %s, from %s", value.Name, value.FormatRedacted(), value.Origin)
	}
	for _, warning := range append(config.ListIneffective(), config.Warnings...) {
		r.addWarning("%s", warning)
	}
}

func (r *Report) checkSettingsFile(source *settings.Source) {
	info, statErr := os.Stat(source.FilePath)
	switch {
	case source.FilePath == "":
		r.addSuccess("there is no settings file; its path would be %s", source.WritePath())
		if _, err := os.Stat(source.WritePath() + ".txt"); err == nil {
			r.addWarning("%s.txt is not read; remove the .txt extension", source.WritePath())
		}
	case statErr == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o044 != 0:
		r.addWarning("the settings file %s is readable by other users; run chmod 600 on it", source.FilePath)
	default:
		r.addSuccess("the settings file is %s", source.FilePath)
	}
	if localInfo, err := os.Stat(".env"); err == nil && (statErr != nil || !os.SameFile(localInfo, info)) {
		r.addWarning("the .env file in the working directory is not read unless ENV_FILE specifies it")
	}
}

// CheckProviders reports the enabled providers, those that automatic selection may use, and retired models.
func (r *Report) CheckProviders(ctx context.Context, app *assemble.App) {
	r.startSection("Providers")
	if len(app.Providers) == 0 {
		r.addFailure("no provider is enabled: %s", app.Settings.FormatNoProviderHint())
		return
	}
	autoNames, reason := app.FindAutoProviders(ctx)
	for _, instance := range app.Settings.Providers.ListEnabled() {
		search, usage := "off", ""
		if instance.SearchAllowed {
			search = "allowed"
		}
		if instance.IsCLI() {
			usage = "; it is used only by local calls that specify it"
		} else if !slices.Contains(autoNames, instance.Name) {
			usage = "; it is used only when one of its models is specified, unless you list it in EX_AUTO_PROVIDERS"
		}
		r.addSuccess("%s is configured, with web search %s%s", instance.Name, search, usage)
	}
	switch {
	case len(lists.Filter(app.Settings.Providers.ListEnabled(), (*settings.Provider).IsCLI)) == len(app.Providers):
		r.addWarning("auto may use no provider, because %s", reason)
	case len(autoNames) == 0:
		r.addFailure("auto may use no provider, because %s", reason)
	default:
		r.addSuccess("auto may use %s, because %s", strings.Join(autoNames, ", "), reason)
	}
	for _, name := range app.Settings.Providers.AutoNames {
		if !slices.Contains(autoNames, name) {
			r.addWarning("EX_AUTO_PROVIDERS lists %s, which is not configured or is disabled", name)
		}
	}
	r.checkRetiredModels(app)
}

func (r *Report) checkRetiredModels(app *assemble.App) {
	for _, value := range app.Settings.Applied {
		if !strings.Contains(value.Name, "_MODEL") || value.Name == "ROUTER_SENTINEL_MODELS" {
			continue
		}
		for modelName := range strings.SplitSeq(value.FormatRedacted(), ",") {
			if modelName = strings.TrimSpace(modelName); value.Name == "DEFAULT_MODEL" && app.Router.Routes(modelName) {
				continue
			}
			for _, candidate := range app.Providers {
				if model, _ := provider.FindModel(provider.Catalog(candidate), modelName); model.Retired {
					r.addWarning("%s specifies %s, which is retired; use %s", value.Name, modelName, cmp.Or(model.Successor, "a current model"))
				}
			}
		}
	}
}

// CheckSystem checks git, the state directory, the store and the workspace roots, and lists the tools and parsers.
func (r *Report) CheckSystem(ctx context.Context, app *assemble.App) {
	r.startSection("System")
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	storage, toolFilter := app.Settings.Storage, app.Settings.Tools

	if version, err := exec.CommandContext(ctx, "git", "--version").Output(); err != nil {
		r.addWarning("git cannot be run, so precommit will not work: %v", err)
	} else {
		r.addSuccess("%s", strings.TrimSpace(string(version)))
	}
	if testPath, err := privatefile.CreateSibling(filepath.Join(storage.LogDirectory(), "doctor"), ".*", []byte("x")); err != nil {
		r.addFailure("the state directory is not writable (%v); set EX_STATE_DIR to a writable directory", err)
	} else {
		os.Remove(testPath)
		r.addSuccess("the state directory is %s", storage.StateDirectory)
	}
	if _, err := app.Store.List(ctx, 1); err != nil {
		r.addFailure("%v", err)
	} else {
		r.addSuccess("the thread store is available")
	}
	for _, root := range storage.WorkspaceRoots {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			r.addFailure("EX_WORKSPACE_ROOTS contains %s, which is not a directory", root)
		}
	}
	r.addSuccess("tools: %s", strings.Join(lists.Map(app.Tools.Definitions(), mcp.Tool.GetName), ", "))
	if stdioTools := toolFilter.ListEnabled(true); len(stdioTools) < len(toolFilter.ListEnabled(false)) {
		r.addWarning("over stdio, the client allowlist or denylist permits only: %s", strings.Join(stdioTools, ", "))
	}
	r.addSuccess("parsers: %s; other languages are matched by name", strings.Join(app.Tools.Parsers(), ", "))
}

package assemble

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/settings"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

func newProviders(config *settings.Settings, logger *slog.Logger) (providers []provider.Provider, _ error) {
	for _, instance := range config.Providers.ListEnabled() {
		balanced, err := newProvider(instance, logger)
		if err != nil {
			return nil, err
		}
		providers = append(providers, balanced)
	}
	return providers, nil
}

// newProvider creates an adapter for each key of instance, with its own limits, and balances the load over them.
func newProvider(instance *settings.Provider, logger *slog.Logger) (provider.Provider, error) {
	var members []router.WeightedProvider
	for _, key := range instance.ListKeys() {
		providerConfig := instance.Config
		providerConfig.Key, providerConfig.Logger = key, logger
		adapter, err := instance.Definition.New(providerConfig)
		if err != nil {
			return nil, fmt.Errorf("creating the provider %s: %w", instance.Name, err)
		}
		// The router applies PREFIX_ALLOWED_MODELS by name, so a mismatch would disable it.
		if adapter.Name() != instance.Name {
			return nil, fmt.Errorf("the definition of provider %q created a provider named %q; the names must be equal", instance.Name, adapter.Name())
		}
		members = append(members, router.WeightedProvider{Provider: provider.Limit(adapter, instance.Limits)})
	}
	if len(members) == 1 {
		return members[0].Provider, nil
	}
	return router.NewLoadBalancer(instance.Name, members...), nil
}

func buildRouterOptions(config *settings.Settings) []router.Option {
	routing, enabled := config.Routing, config.Providers.ListEnabled()
	// If no listed provider is enabled, the complete list is passed, because an empty one selects the default.
	autoNames := lists.FilterOrAll(config.Providers.AutoNames, func(name string) bool {
		return slices.ContainsFunc(enabled, func(instance *settings.Provider) bool { return instance.Name == name })
	})
	options := []router.Option{
		router.WithRouting(routing.Enabled), router.WithSentinels(config.Defaults.Sentinels...), router.WithDefaultModel(routing.DefaultAutoModel),
		router.WithProfile(router.Profile(routing.Profile)), router.WithPreferKimi(routing.PreferKimi), router.WithPreferLongContext(routing.PreferLongContext),
		router.WithAutoProviders(autoNames...),
	}
	for _, instance := range enabled {
		options = append(options,
			router.WithAllowedModels(instance.Name, instance.AllowedModels...),
			router.WithTarget(instance.Name, provider.Fast, cmp.Or(instance.FastModel, instance.DefaultModel)),
			router.WithTarget(instance.Name, provider.Deep, cmp.Or(instance.DeepModel, instance.DefaultModel)),
			router.WithTarget(instance.Name, provider.Long, instance.DefaultModel),
			router.WithTarget(instance.Name, provider.Vision, instance.VisionModel))
	}
	return options
}

// mapCLIModels returns the model ID of each enabled CLI backend, by its cli_name.
func (a *App) mapCLIModels() map[string]string {
	modelsByCLIName := map[string]string{}
	for index, instance := range a.Settings.Providers.ListEnabled() {
		if catalog := provider.Catalog(a.Providers[index]); instance.IsCLI() && len(catalog) > 0 {
			modelsByCLIName[instance.Definition.CLIName] = catalog[0].ID
		}
	}
	return modelsByCLIName
}

// FindAutoProviders returns the providers that automatic selection may use, and the reason.
func (a *App) FindAutoProviders(ctx context.Context) (names []string, reason string) {
	names, reason = a.Router.AutoProviders(ctx)
	if listed := a.Settings.Providers.AutoNames; listed != nil {
		reason = "EX_AUTO_PROVIDERS is " + strings.Join(listed, ",")
	}
	return names, reason
}

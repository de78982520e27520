package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/providers"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

// A ProviderSet contains the providers and the settings that apply to all of them.
type ProviderSet struct {
	// All contains every instance, configured or not, in the router's fallback order.
	All []*Provider
	// AutoNames is the value of EX_AUTO_PROVIDERS, or nil if it is unset.
	AutoNames []string

	allowedNames, disabledNames []string
	searchEnabled               bool
	search                      openaicompat.SearchSettings
	catalogFile                 catalogFile
}

// legacyProviderNames occur in the provider lists of EX's and PAL's sample files.
var legacyProviderNames = []string{"google", "gemini", "openai", "xai", "dial", "azure"}

// addDefinitions adds an instance of each definition, and an instance of an
// endpoint for each PREFIX_<NAME>_API_URL in variableNames.
func (s *ProviderSet) addDefinitions(definitions []providers.Definition, variableNames []string) error {
	for _, definition := range definitions {
		isValidName := definition.Name != "" && strings.Trim(definition.Name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
		if !isValidName || definition.New == nil || s.findByName(definition.Name) != nil {
			return fmt.Errorf("provider definition %q is invalid: New must be set, and Name must be unique and match [a-z0-9_]+", definition.Name)
		}
		s.All = append(s.All, newProvider(definition, definition.Name, cmp.Or(definition.Prefix, strings.ToUpper(definition.Name))))
	}
	for _, base := range lists.Filter(s.All, func(p *Provider) bool { return p.Definition.IsEndpoint }) {
		for _, variableName := range variableNames {
			prefix, isURL := strings.CutSuffix(variableName, "_API_URL")
			name, isInstance := strings.CutPrefix(prefix, base.Prefix+"_")
			if !isURL || !isInstance || name == "" {
				continue
			}
			instance := newProvider(base.Definition, strings.ToLower(name), prefix)
			s.All = slices.DeleteFunc(s.All, func(p *Provider) bool { return p.Name == instance.Name && p.Definition.IsReplaceable })
			if slices.Contains(s.listNames(), instance.Name) {
				return fmt.Errorf("%s duplicates the provider name %q; choose another name", variableName, instance.Name)
			}
			instance.base = base
			s.All = append(s.All, instance)
		}
	}
	return nil
}

// applySharedSettings copies the shared settings to each provider, and validates its values.
func (s *ProviderSet) applySharedSettings(source *Source, addWarning func(string, ...any)) error {
	var errs []error
	for _, instance := range s.All {
		instance.SearchAllowed = instance.SearchAllowed && s.searchEnabled
		instance.Search, instance.Catalog = s.search, slices.Clip(s.catalogFile.entries)
		for _, entry := range instance.catalogFile.entries {
			entry.Provider = instance.Name
			instance.Catalog = append(instance.Catalog, entry)
		}
		if instance.AuditModel != "" { // an ID that is in no catalog could be routed to another provider
			instance.Catalog = append(instance.Catalog, openaicompat.CatalogEntry{ID: instance.AuditModel, Provider: instance.Name})
		}
		if instance.base != nil {
			instance.Timeouts = instance.base.Timeouts
		}
		if instance.IsCLI() && slices.Contains(s.AutoNames, instance.Name) {
			errs = append(errs, fmt.Errorf("%s lists %s, but a CLI backend is never selected automatically; remove it, and specify its model in a call or in DEFAULT_MODEL",
				source.describeVariable("EX_AUTO_PROVIDERS"), instance.Name))
		}
		errs = append(errs, instance.validateValues(source, addWarning)...)
	}
	return errors.Join(errs...)
}

func (s *ProviderSet) listNames() []string {
	return lists.Map(s.All, func(p *Provider) string { return p.Name })
}

// findByName returns the provider with this name or, failing that, this alias, or nil.
func (s *ProviderSet) findByName(name string) *Provider {
	index := slices.Index(s.listNames(), name)
	if index < 0 {
		index = slices.IndexFunc(s.All, func(p *Provider) bool { return p.Definition.Alias == name || p.Definition.ListAlias == name })
	}
	if index < 0 {
		return nil
	}
	return s.All[index]
}

// isAllowed applies ALLOWED_PROVIDERS and DISABLED_PROVIDERS, in which the name
// of an endpoint's definition matches all its instances.
func (s *ProviderSet) isAllowed(instance *Provider) bool {
	isListed := func(names []string) bool {
		return slices.Contains(names, instance.Name) || slices.Contains(names, instance.Definition.Name)
	}
	return (s.allowedNames == nil || isListed(s.allowedNames)) && !isListed(s.disabledNames)
}

// ListEnabled returns the providers that are configured and allowed.
func (s *ProviderSet) ListEnabled() []*Provider {
	return lists.Filter(s.All, func(p *Provider) bool { return p.isConfigured() && s.isAllowed(p) })
}

// DisableCLIs disables the providers that run a vendor's program, and adds a warning for each.
func (s *Settings) DisableCLIs() {
	for _, instance := range lists.Filter(s.Providers.ListEnabled(), (*Provider).IsCLI) {
		instance.isCLIEnabled = false
		s.addWarning("%s has no effect, because CLI backends are not served over HTTP or WebSocket", instance.RequiredVariable())
	}
}

// ListRequiredVariables returns the variable that enables each provider, except for the CLI backends.
func (s *ProviderSet) ListRequiredVariables() []string {
	return lists.Map(lists.FilterOrAll(s.All, func(p *Provider) bool { return !p.IsCLI() }), (*Provider).RequiredVariable)
}

// bindNameList rejects a name that is neither a provider nor in ignoredNames,
// because a misspelled name could leave a cloud provider enabled.
func (s *ProviderSet) bindNameList(field *[]string, ignoredNames []string) setter {
	return bind(field, func(value string) ([]string, error) {
		names := splitLowerCase(value)
		for index, name := range names {
			if instance := s.findByName(name); instance != nil {
				names[index] = instance.Name
			} else if !slices.Contains(ignoredNames, name) {
				knownNames := s.listNames()
				return nil, fmt.Errorf("accepts only %s%s", strings.Join(knownNames, ", "), formatSuggestion(findTypoTarget(name, knownNames)))
			}
		}
		return names, nil
	})
}

// FormatNoProviderHint explains how to enable a provider.
func (s *Settings) FormatNoProviderHint() string {
	if slices.ContainsFunc(s.Providers.All, (*Provider).isConfigured) {
		return "every configured provider is disabled by ALLOWED_PROVIDERS or DISABLED_PROVIDERS"
	}
	if len(s.Providers.All) == 0 {
		return "this program was built without providers; pass app.WithProviders to app.RunCLI"
	}
	names := s.Providers.ListRequiredVariables()
	return "set one of " + strings.Join(names, ", ") + " in the environment or in " + s.Source.WritePath() + ", and restart the server"
}

// FormatNoSearchHint explains how to allow web search.
func (s *ProviderSet) FormatNoSearchHint() string {
	if !s.searchEnabled {
		return "EX_WEBSEARCH_ENABLED=false disables all search"
	}
	var names []string
	for _, instance := range s.All {
		for _, declared := range instance.Definition.Variables {
			if declared.Role == providers.SearchSwitch {
				names = append(names, instance.Prefix+"_"+declared.Suffix)
			}
		}
	}
	if names == nil {
		return "no provider of this program supports web search"
	}
	return "allow a provider's paid search by setting one of " + strings.Join(names, ", ") + " to true"
}

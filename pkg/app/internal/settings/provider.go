package settings

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/app/providers"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A Provider is one instance of a definition, with its settings.
type Provider struct {
	providers.Config
	Definition providers.Definition
	// Prefix starts the names of the instance's variables.
	Prefix string

	AllowedModels                                 []string
	Limits                                        provider.Limits
	FastModel, DeepModel, VisionModel, AuditModel string

	isCLIEnabled      bool
	daemonMaxInFlight int
	catalogFile       catalogFile
	// base is the unnamed instance of an endpoint, or nil if this is that instance.
	base *Provider
}

func newProvider(definition providers.Definition, name, prefix string) *Provider {
	return &Provider{Definition: definition, Prefix: prefix, Config: providers.Config{Name: name, Values: map[string]string{}}}
}

// KeyVariable returns the name of the variable that contains the key.
func (p *Provider) KeyVariable() string { return p.Prefix + "_API_KEY" }

// URLVariable returns the name of the variable that contains the base URL.
func (p *Provider) URLVariable() string { return p.Prefix + "_API_URL" }

// RequiredVariable returns the name of the variable that enables the provider.
func (p *Provider) RequiredVariable() string {
	if p.IsCLI() {
		return p.Prefix + "_ENABLED"
	}
	if p.Definition.IsEndpoint {
		return p.URLVariable()
	}
	return p.KeyVariable()
}

// IsCLI reports whether the provider runs a vendor's program.
func (p *Provider) IsCLI() bool { return p.Definition.CLIName != "" }

func (p *Provider) isConfigured() bool {
	if p.IsCLI() {
		return p.isCLIEnabled
	}
	if p.Definition.IsEndpoint {
		return p.URL != ""
	}
	return p.Key != "" && (p.URL != "" || !p.Definition.RequiresURL)
}

// ListKeys returns the keys in p.Key, or one empty key. The key of an endpoint is not split, because its format is unknown.
func (p *Provider) ListKeys() []string {
	if keys := splitKeys(p.Key); len(keys) > 0 && !p.Definition.IsEndpoint {
		return keys
	}
	return []string{p.Key}
}

func splitKeys(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
}

// formatNames returns the names of the variable with suffix, separated by spaces.
func (p *Provider) formatNames(suffix string) string {
	return strings.TrimSpace(p.Prefix + "_" + suffix + " " + p.Definition.FallbackNames[suffix])
}

// listCommonVariables returns the variables that do not come from Definition.Variables.
func (p *Provider) listCommonVariables() []variable {
	if p.IsCLI() {
		return []variable{
			{p.RequiredVariable(), "false", bindBool(&p.isCLIEnabled), "Lets local calls run `" + p.Definition.CLIName + "` with your login, if they specify it. See `docs/backends.md`."},
			{p.Prefix + "_MAX_INFLIGHT", "4", bindCount(&p.Limits.MaxInFlight), "Maximum concurrent processes."},
		}
	}
	keyNames, urlNames := p.formatNames("API_KEY"), p.formatNames("API_URL")
	if alias := strings.ToUpper(p.Definition.Alias); alias != "" && p.base == nil {
		keyNames, urlNames = keyNames+" "+alias+"_API_KEY", urlNames+" "+alias+"_API_URL"
	}
	keyDescription, urlDescription := "API key, or several separated by commas. Setting it enables the provider.", "Base URL. The default is the vendor's."
	if p.Definition.IsEndpoint {
		keyDescription = "API key, if the server requires one."
		urlDescription = "Base URL of the server, such as Ollama's `http://localhost:11434/v1`. Setting it enables the provider."
	} else if p.Definition.URLHint != "" {
		urlDescription = "Base URL: " + p.Definition.URLHint + "."
	}
	return []variable{
		{keyNames, "", bind(&p.Key, parseKey), keyDescription},
		{urlNames, "", bind(&p.URL, parseURL), urlDescription},
		{p.formatNames("ALLOWED_MODELS"), "", bind(&p.AllowedModels, parseModels), "The only models of this provider that a call, the router or failover may select."},
		{p.Prefix + "_RPM", "", bindRange(&p.Limits.RPM, 0, math.MaxInt32), "Maximum requests per minute."},
		{p.Prefix + "_MAX_INFLIGHT", "64", bindCount(&p.Limits.MaxInFlight), "Maximum concurrent requests."},
	}
}

func (p *Provider) listVariables(source *Source) []variable {
	variables := p.listCommonVariables()
	for _, declared := range p.Definition.Variables {
		if p.base != nil && (declared.Role == providers.ConnectTimeout || declared.Role == providers.IdleTimeout) {
			continue // inherited from base
		}
		names, defaultValue := p.formatNames(declared.Suffix), ""
		if declared.FallbackSuffix != "" {
			names += " " + p.Prefix + "_" + declared.FallbackSuffix
		}
		if declared.Role == providers.SearchSwitch {
			defaultValue = "false"
		}
		set := p.bindRole(declared)
		if declared.Role == providers.CatalogFile {
			set = source.bindCatalog(names, &p.catalogFile)
		}
		variables = append(variables, variable{names, defaultValue, set, declared.Description})
	}
	if limit := p.Definition.DaemonMaxInFlight; limit > 0 {
		variables = append(variables, variable{"EXAI_WS_" + p.Prefix + "_MAX_INFLIGHT", strconv.Itoa(limit), bindCount(&p.daemonMaxInFlight),
			"Maximum concurrent daemon calls that specify a model of this provider."})
	}
	return variables
}

func (p *Provider) bindRole(declared providers.Variable) setter {
	switch declared.Role {
	case providers.SearchSwitch:
		return bindBool(&p.SearchAllowed)
	case providers.DefaultModel:
		return bindString(&p.DefaultModel)
	case providers.FastModel:
		return bindString(&p.FastModel)
	case providers.DeepModel:
		return bindString(&p.DeepModel)
	case providers.VisionModel:
		return bindString(&p.VisionModel)
	case providers.AuditModel:
		return bindString(&p.AuditModel)
	case providers.Locality:
		return bindOptionalBool(&p.Local)
	case providers.ConnectTimeout:
		return bindSeconds(&p.Timeouts.Connect)
	case providers.IdleTimeout:
		return bindSeconds(&p.Timeouts.Idle)
	}
	return func(value string) error {
		p.Values[declared.Suffix] = value
		return nil
	}
}

// validateValues removes invalid entries from Values, and returns an error for each. It runs
// after all variables are applied, because a search option's severity depends on SearchAllowed.
func (p *Provider) validateValues(source *Source, addWarning func(string, ...any)) (errs []error) {
	for _, declared := range p.Definition.Variables {
		value, isSet := p.Values[declared.Suffix]
		if !isSet || declared.Validate == nil {
			continue
		}
		err := declared.Validate(value)
		if err == nil {
			continue
		}
		delete(p.Values, declared.Suffix)
		name := p.Prefix + "_" + declared.Suffix
		if !source.isSet(name) {
			name = p.Prefix + "_" + declared.FallbackSuffix
		}
		err = fmt.Errorf("%s is invalid: %w", source.describeVariable(name), err)
		if declared.Role == providers.SearchOption && !p.SearchAllowed {
			addWarning("%v", err)
		} else {
			errs = append(errs, err)
		}
	}
	return errs
}

package openrouter

import (
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

const (
	searchUSD  = 0.007
	maxResults = 25
)

func enableServerSearch(call *openaicompat.Call) bool {
	settings := &call.Endpoint.Search
	parameters := struct {
		MaxResults int      `json:"max_results"`
		Engine     string   `json:"engine,omitempty"`
		Allowed    []string `json:"allowed_domains,omitempty"`
		Excluded   []string `json:"excluded_domains,omitempty"`
	}{MaxResults: min(settings.MaxResults, maxResults), Allowed: settings.AllowedDomains, Excluded: settings.BlockedDomains}
	if settings.HasDomainFilter() {
		parameters.Engine = "exa" // some vendors' native engines silently ignore domain lists
	}
	if len(settings.AllowedDomains) > 0 {
		// OpenRouter accepts only one list, so an allowed domain that overlaps a blocked domain is removed.
		parameters.Excluded = nil
		parameters.Allowed = slices.DeleteFunc(slices.Clone(settings.AllowedDomains), func(allowed string) bool {
			overlapsBlocked := slices.ContainsFunc(settings.BlockedDomains, func(blocked string) bool {
				return strings.HasSuffix("."+blocked, "."+allowed) || strings.HasSuffix(allowed, "."+blocked)
			})
			if overlapsBlocked {
				call.Notef("%s was not searched, because it overlaps a blocked domain", allowed)
			}
			return overlapsBlocked
		})
		if len(parameters.Allowed) == 0 {
			return false
		}
	}
	call.Body.Tools = append(call.Body.Tools, map[string]any{"type": "openrouter:web_search", "parameters": parameters})
	return true
}

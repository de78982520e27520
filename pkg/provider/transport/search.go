package transport

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A SearchFunction replaces the function web_search {query} that is offered to the model.
type SearchFunction struct {
	Name, Description string
	Parameters        json.RawMessage
	Query             string // the name of the parameter that contains the search query
}

func (c *Client) acceptsServerSearch() bool {
	return c.service.AcceptsSearch != nil && c.service.AcceptsSearch(&c.endpoint.Search)
}

func (c *Client) canSearch() bool {
	return !c.endpoint.NoSearch && (c.endpoint.Searcher != nil || c.service.Search != nil || c.acceptsServerSearch())
}

// OfferSearch implements [provider.Request.WebSearch]. If the vendor's server-side search applies, it calls
// enableServerSearch, which reports whether that is possible for this request. Otherwise it adds the
// search function to c.OfferedTools, or a note if there is none.
func (c *Call) OfferSearch(enableServerSearch func() bool) {
	client, endpoint := c.client, c.Endpoint
	if !client.canSearch() {
		if !endpoint.NoSearch && client.service.AcceptsSearch != nil {
			c.Notef("the web search of %s cannot apply the allowed and blocked domains, so the request was sent without it", endpoint.Name)
		} else {
			c.Notef("web search is not available or not allowed on %s, so the request was sent without it", endpoint.Name)
		}
		return
	}
	var ignoredSettings []string
	settings := &endpoint.Search
	if endpoint.Searcher == nil && client.acceptsServerSearch() && enableServerSearch() {
		if settings.QueryTimeout > 0 || settings.TotalTimeout > 0 || settings.CacheTTL > 0 {
			ignoredSettings = append(ignoredSettings, "timeouts and cache")
		}
	} else if endpoint.Searcher != nil || client.service.Search != nil {
		tool := client.newSearchTool()
		// A tool of the same name in the request takes precedence.
		if !slices.ContainsFunc(c.Request.Tools, func(other provider.Tool) bool { return other.Name == tool.Name }) {
			c.OfferedTools = []provider.Tool{tool}
		}
	}
	if settings.Locale != "" {
		ignoredSettings = append(ignoredSettings, "locale")
	}
	if settings.SafetyLevel != "" && !strings.EqualFold(settings.SafetyLevel, "standard") {
		ignoredSettings = append(ignoredSettings, "safety level")
	}
	if len(ignoredSettings) > 0 {
		c.Notef("these search settings do not apply to this search on %s: %s", endpoint.Name, strings.Join(ignoredSettings, ", "))
	}
}

// newSearchTool returns the search function, for a vendor without server-side search.
func (c *Client) newSearchTool() provider.Tool {
	function := cmp.Or(c.endpoint.SearchFunction, &SearchFunction{
		Name: "web_search", Query: "query",
		Parameters: json.RawMessage(`{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`),
	})
	runTool := func(ctx context.Context, arguments string) (provider.ToolResult, error) {
		var fields map[string]json.RawMessage
		var query string
		if json.Unmarshal([]byte(arguments), &fields) != nil || json.Unmarshal(fields[function.Query], &query) != nil || strings.TrimSpace(query) == "" {
			return provider.ToolResult{}, fmt.Errorf(`the arguments must be {%q: "search query"}`, function.Query)
		}
		sources, costUSD, err := c.runSearch(ctx, query)
		if err != nil {
			return provider.ToolResult{}, fmt.Errorf("the web search failed: %w", err)
		}
		text := []byte("No results.")
		if len(sources) > 0 {
			text, err = json.Marshal(sources)
		}
		return provider.ToolResult{Text: string(text), Searched: true, Sources: sources, CostUSD: costUSD}, err
	}
	return provider.Tool{
		Name: function.Name, Description: cmp.Or(function.Description, "Search the web for current information."),
		Parameters: function.Parameters, MaxCostUSD: provider.SearchUSD, Run: runTool,
	}
}

func (c *Client) runSearch(ctx context.Context, query string) (sources []provider.Source, costUSD float64, err error) {
	if sources, ok := c.searchCache.getSources(query); ok {
		return sources, 0, nil
	}
	endpoint, settings := *c.endpoint, &c.endpoint.Search
	endpoint.Timeouts.Total = cmp.Or(settings.QueryTimeout, 20*time.Second)
	totalTimeout := cmp.Or(settings.TotalTimeout, 45*time.Second)
	if endpoint.Searcher != nil {
		totalTimeout = min(totalTimeout, endpoint.Timeouts.Total) // a Searcher is called only once
	}
	ctx, cancel := context.WithTimeout(ctx, totalTimeout)
	defer cancel()
	if endpoint.Searcher != nil {
		sources, err = endpoint.Searcher(ctx, query)
	} else {
		sources, costUSD, err = c.service.Search(ctx, &endpoint, query)
	}
	if err != nil {
		return nil, 0, err
	}
	sources = slices.DeleteFunc(slices.Clone(sources), func(source provider.Source) bool { return !settings.isURLAllowed(source.URL) })
	sources = sources[:min(len(sources), settings.MaxResults)]
	c.searchCache.putSources(query, sources, settings.CacheTTL)
	return sources, costUSD, nil
}

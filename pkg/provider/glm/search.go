package glm

import (
	"context"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

const (
	searchUSD  = 0.01
	maxResults = 50
)

// WithSearchEngine sets the search engine. The default is "search-prime", or in China
// "search_pro_quark", because the cheaper engines there return no links.
func WithSearchEngine(name string) Option {
	return func(config *openaicompat.Config) { config.SearchEngine = name }
}

// searchFields are shared by the chat tool and the search endpoint.
type searchFields struct {
	Engine        string `json:"search_engine"`
	Count         int    `json:"count"`
	Query         string `json:"search_query,omitempty"`
	Domain        string `json:"search_domain_filter,omitempty"`
	Enable        bool   `json:"enable,omitempty"`
	ReturnSources bool   `json:"search_result,omitempty"`
}

func newSearchFields(endpoint *openaicompat.Endpoint) searchFields {
	fields := searchFields{Engine: endpoint.SearchEngine, Count: endpoint.Search.ComputeResultCount(maxResults)}
	switch {
	case fields.Engine == "search_pro_sogou":
		fields.Count = (fields.Count + 9) / 10 * 10
	case fields.Engine == "" && strings.Contains(endpoint.BaseURL, "bigmodel.cn"):
		fields.Engine = "search_pro_quark"
	case fields.Engine == "":
		fields.Engine = "search-prime"
	}
	return fields
}

// enableServerSearch returns false if the web_search chat tool cannot be used: function tools
// disable it, it is not documented for image input, and it cannot block a domain.
func enableServerSearch(call *openaicompat.Call) bool {
	if len(call.Request.Tools) > 0 || provider.HasImages(call.Request.Messages) || call.Endpoint.Search.HasDomainFilter() {
		return false
	}
	fields := newSearchFields(call.Endpoint)
	fields.Enable, fields.ReturnSources = true, true
	call.Body.Tools = append(call.Body.Tools, map[string]any{"type": "web_search", "web_search": fields})
	return true
}

func searchWeb(ctx context.Context, endpoint *openaicompat.Endpoint, query string) ([]provider.Source, float64, error) {
	fields := newSearchFields(endpoint)
	fields.Query = query
	if len(endpoint.Search.AllowedDomains) == 1 {
		fields.Domain = endpoint.Search.AllowedDomains[0]
	}
	var response struct {
		Results []openaicompat.SearchHit `json:"search_result"`
	}
	if err := endpoint.Post(ctx, "web_search", fields, &response); err != nil {
		return nil, 0, err
	}
	return transport.ConvertSearchHits(response.Results), searchUSD, nil
}

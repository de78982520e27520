package transport

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

const maxSnippetBytes = 4000

// A SearchHit is a search result, with the union of vendors' fields.
type SearchHit struct {
	URL         string `json:"url"`
	Link        string `json:"link"`
	Title       string `json:"title"`
	Snippet     string `json:"snippet"`
	Content     string `json:"content"`
	Date        string `json:"date"`
	PublishDate string `json:"publish_date"`
}

// ConvertSearchHits converts hits to sources, removes duplicates and truncates long snippets.
func ConvertSearchHits(hits []SearchHit) []provider.Source {
	var sources []provider.Source
	for _, hit := range hits[:min(len(hits), wire.MaxSearchHits)] {
		snippet := cmp.Or(hit.Snippet, hit.Content)
		if len(snippet) > maxSnippetBytes {
			snippet = strings.ToValidUTF8(snippet[:maxSnippetBytes], "") + "…"
		}
		source := provider.Source{URL: cmp.Or(hit.URL, hit.Link), Title: hit.Title, Snippet: snippet, Date: cmp.Or(hit.Date, hit.PublishDate)}
		if !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	return sources
}

// FilterSources converts the hits of a server-side search, and removes those that the domain lists exclude.
func (c *Call) FilterSources(hits []SearchHit) []provider.Source {
	return slices.DeleteFunc(ConvertSearchHits(hits), func(source provider.Source) bool {
		isBlocked := !c.Endpoint.Search.isURLAllowed(source.URL)
		if isBlocked {
			c.Notef("%s gave the model a page outside the allowed domains; it is omitted from the sources", c.Endpoint.Name)
		}
		return isBlocked
	})
}

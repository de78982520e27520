package providertest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

func searchExample(_ context.Context, query string) ([]provider.Source, error) {
	return []provider.Source{{URL: "https://example.com/result", Title: "Result", Snippet: "About " + query, Date: "2026-12-01"}}, nil
}

// A domainFilter restricts a search. A domain includes its subdomains.
type domainFilter struct {
	Allowed  []string `json:"allowed_domains"`
	Excluded []string `json:"excluded_domains"`
}

func (f domainFilter) isExcluded(source provider.Source) bool {
	parsed, err := url.Parse(source.URL)
	matchesHost := func(domain string) bool { return err == nil && strings.HasSuffix("."+parsed.Hostname(), "."+domain) }
	return slices.ContainsFunc(f.Excluded, matchesHost) || len(f.Allowed) > 0 && !slices.ContainsFunc(f.Allowed, matchesHost)
}

// runSearch returns the results for query in the vendor's wire format.
func (s *Simulator) runSearch(ctx context.Context, query string, filter domainFilter) ([]object, error) {
	if !s.isRecordingDisabled {
		s.withLock(func() { s.searches = append(s.searches, query) })
	}
	sources, err := s.searcher(ctx, query)
	sources = slices.DeleteFunc(slices.Clone(sources), filter.isExcluded)
	results := make([]object, len(sources))
	for index, source := range sources {
		switch s.vendor {
		case Kimi:
			results[index] = object{"url": source.URL, "title": source.Title, "snippet": source.Snippet, "date": source.Date, "text": ""}
		case GLM:
			results[index] = object{"link": source.URL, "title": source.Title, "content": source.Snippet, "publish_date": source.Date, "refer": fmt.Sprint("ref_", index+1)}
		case Anthropic, OpenAI, Azure, XAI, Gemini:
			results[index] = object{"type": "url_citation", "url": source.URL, "title": source.Title}
		default:
			results[index] = object{"type": "url_citation", "url_citation": object{"url": source.URL, "title": source.Title, "content": source.Snippet}}
		}
	}
	return results, err
}

// serveSearch is the search endpoint of Kimi and of GLM.
func (s *Simulator) serveSearch(w http.ResponseWriter, r *http.Request, body []byte) {
	var fields struct {
		TextQuery    string `json:"text_query"`
		SearchQuery  string `json:"search_query"`
		Engine       string `json:"search_engine"`
		Sites        []string
		Limit, Count int
	}
	err := json.Unmarshal(body, &fields)
	query, resultsField, isValid := fields.TextQuery, "search_results", fields.Limit <= 20
	isProSearch := strings.HasSuffix(r.URL.Path, "_pro")
	isValid = isValid && (len(fields.Sites) == 0 || isProSearch && len(fields.Sites) <= 5)
	if s.vendor == GLM {
		query = fields.SearchQuery
		resultsField = "search_result"
		isValid = fields.Count <= 50 && fields.Engine != ""
	}
	if err != nil || query == "" || !isValid {
		s.vendor.writeError(w, &provider.Error{Kind: provider.ErrBadRequest, Message: "a field of the search is missing or out of range"})
		return
	}
	results, err := s.runSearch(r.Context(), query, domainFilter{Allowed: fields.Sites})
	if err != nil {
		s.vendor.writeError(w, (&Reply{Err: err}).buildError())
		return
	}
	if isProSearch {
		for _, result := range results {
			result["chunks"], result["snippet"] = []object{{"text": result["snippet"], "score": 1}}, ""
			delete(result, "text")
		}
	}
	writeJSON(w, http.StatusOK, object{resultsField: results})
}

// runServerSearch runs the server-side search of a chat request, and returns the
// sources that the response includes. A failed search has no results.
func (s *Simulator) runServerSearch(ctx context.Context, chat *chatRequest) []object {
	query, includesSources := chat.request.Needs().Words, s.vendor != GLM
	filter := chat.searchFilter
	for _, tool := range chat.Tools {
		if tool.Type != "function" {
			filter = tool.Parameters
		}
		query, includesSources = cmp.Or(tool.WebSearch.Query, query), includesSources || tool.WebSearch.Result
	}
	results, err := s.runSearch(ctx, query, filter)
	if err != nil || !includesSources {
		return nil
	}
	return results
}

package kimi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

const (
	searchUSD         = 0.002
	proSearchUSD      = 0.003
	maxResults        = 20
	maxSites          = 5
	maxTimeoutSeconds = 60
)

func searchWeb(ctx context.Context, endpoint *openaicompat.Endpoint, query string) ([]provider.Source, float64, error) {
	request := struct {
		Query   string   `json:"text_query"`
		Limit   int      `json:"limit"`
		Seconds int      `json:"timeout_seconds,omitempty"`
		Sites   []string `json:"sites,omitempty"`
	}{Query: query, Limit: endpoint.Search.ComputeResultCount(maxResults), Seconds: min(int(math.Ceil(endpoint.Search.QueryTimeout.Seconds())), maxTimeoutSeconds)}

	path, costUSD := "tools/search", searchUSD
	if sites := endpoint.Search.AllowedDomains; isSubscription(endpoint) {
		path, costUSD = "search", 0
	} else if len(sites) > 0 && len(sites) <= maxSites {
		path, costUSD, request.Sites = "tools/search_pro", proSearchUSD, sites
	}
	var response struct {
		Results []struct {
			openaicompat.SearchHit
			Chunks []struct{ Text string } // the matching passages, from search_pro only
		} `json:"search_results"`
	}
	if err := endpoint.Post(ctx, path, request, &response); err != nil || len(response.Results) == 0 {
		return nil, 0, err
	}
	hits := make([]openaicompat.SearchHit, len(response.Results))
	for i, result := range response.Results {
		passages := []string{result.Snippet}
		for _, chunk := range result.Chunks {
			passages = append(passages, chunk.Text)
		}
		hits[i] = result.SearchHit
		hits[i].Snippet = strings.TrimSpace(strings.Join(passages, "\n"))
	}
	return transport.ConvertSearchHits(hits), costUSD, nil
}

// WithToolSpec validates spec, the JSON definition of one OpenAI function tool, and offers it
// to the model instead of web_search {query}. The search query is its string parameter named
// "query", or else its only required string parameter, or else its only string parameter.
func WithToolSpec(spec string) (Option, error) {
	var tool struct {
		Type     string
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
		}
	}
	if err := json.Unmarshal([]byte(spec), &tool); err != nil {
		return nil, fmt.Errorf("the tool spec must be one JSON object: %w", err)
	}
	function := tool.Function
	if tool.Type != "function" {
		return nil, errors.New(`the tool spec must have "type": "function"; Kimi has withdrawn its built-in $web_search`)
	}
	if !regexp.MustCompile(`^[a-zA-Z_][\w-]{0,127}$`).MatchString(function.Name) {
		return nil, errors.New("the tool spec requires a function.name of letters, digits, _ and -")
	}
	query, err := findQueryParameter(function.Parameters)
	if err != nil {
		return nil, err
	}
	return func(config *openaicompat.Config) {
		config.SearchFunction = &openaicompat.SearchFunction{Name: function.Name, Description: function.Description, Parameters: function.Parameters, Query: query}
	}, nil
}

func findQueryParameter(parameters json.RawMessage) (string, error) {
	var schema struct {
		Type       string
		Properties map[string]struct{ Type json.RawMessage }
		Required   []string
	}
	if json.Unmarshal(parameters, &schema) != nil || schema.Type != "object" {
		return "", errors.New(`the tool spec requires function.parameters, a schema with "type": "object"`)
	}
	var stringNames, requiredNames []string
	for name, property := range schema.Properties {
		if property.Type == nil {
			return "", fmt.Errorf("the tool spec's parameter %q has no type, which Kimi requires", name)
		}
		if string(property.Type) == `"string"` {
			stringNames = append(stringNames, name)
			if slices.Contains(schema.Required, name) {
				requiredNames = append(requiredNames, name)
			}
		}
	}
	switch {
	case slices.Contains(stringNames, "query"):
		return "query", nil
	case len(requiredNames) == 1:
		return requiredNames[0], nil
	case len(stringNames) == 1:
		return stringNames[0], nil
	}
	return "", errors.New(`the tool spec requires a string parameter for the search query: name it "query", or make it the only required string`)
}

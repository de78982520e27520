package openaicompat_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func completeWithSearch(t *testing.T, client provider.Provider, tools ...provider.Tool) *provider.Response {
	t.Helper()
	request := newRequest()
	request.WebSearch, request.Tools = true, tools
	response, err := provider.Complete(t.Context(), client, request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func newFixedSearcher(urls ...string) provider.Searcher {
	return func(context.Context, string) (sources []provider.Source, _ error) {
		for _, url := range urls {
			sources = append(sources, provider.Source{URL: url, Title: "Page at " + url})
		}
		return sources, nil
	}
}

func TestSearchRoundTrip(t *testing.T) {
	runForVendors(t, hostedVendors, func(t *testing.T, vendor providertest.Vendor) {
		for _, tools := range [][]provider.Tool{nil, {readTool}} {
			simulator := providertest.NewSimulator(t, vendor)
			response := completeWithSearch(t, newAdapter(vendor, simulator), tools...)
			if response.Searches != 1 || len(simulator.Searches()) != 1 || len(response.Sources) != 1 || response.Sources[0].URL != "https://example.com/result" ||
				response.Sources[0].Snippet == "" || response.Usage.CostUSD < 0.002 || response.Notes != nil {
				t.Errorf("with %d tools: actual %+v after the searches %q", len(tools), response, simulator.Searches())
			}
		}
	})
}

func TestDisabledSearchIsNoted(t *testing.T) {
	runForVendors(t, allVendors, func(t *testing.T, vendor providertest.Vendor) {
		simulator := providertest.NewSimulator(t, vendor)
		response := completeWithSearch(t, newAdapter(vendor, simulator, openaicompat.WithSearchAllowed(false)))
		if len(simulator.Searches()) > 0 || response.Model.Search || !strings.Contains(fmt.Sprint(response.Notes), "not allowed") {
			t.Errorf("actual %+v after the searches %q", response, simulator.Searches())
		}
	})
}

func TestBlockedDomainsNeverReachTheModel(t *testing.T) {
	pages := newFixedSearcher("https://bad.example/a", "https://WWW.Bad.Example.:8443/b", "https://good.example@bad.example/", "", "bad.example/c", "https://notbad.example/")
	runForVendors(t, hostedVendors, func(t *testing.T, vendor providertest.Vendor) {
		simulator := providertest.NewSimulator(t, vendor, providertest.WithSearcher(pages))
		response := completeWithSearch(t, newAdapter(vendor, simulator, openaicompat.WithSearchSettings(openaicompat.SearchSettings{BlockedDomains: []string{" *.BAD.example "}})))
		if len(response.Sources) != 1 || response.Sources[0].URL != "https://notbad.example/" {
			t.Errorf("actual the sources %+v", response.Sources)
		}
		exchanges := simulator.Exchanges()
		last := string(exchanges[len(exchanges)-1].Body)
		if vendor == providertest.OpenRouter { // the search is server-side, and the simulator ignores the filter for some URLs
			if !strings.Contains(last, `"excluded_domains":["bad.example"]`) || len(response.Notes) != 1 {
				t.Errorf("sent %s, and noted %q", last, response.Notes)
			}
		} else if strings.Count(last, "Page at") != 1 {
			t.Errorf("the model was sent %s", last)
		}
	})
}

func TestCustomSearcherWithSettings(t *testing.T) {
	runForVendors(t, allVendors, func(t *testing.T, vendor providertest.Vendor) {
		var searches atomic.Int64
		simulator := providertest.NewSimulator(t, vendor)
		client := newAdapter(vendor, simulator,
			openaicompat.WithSearcher(func(ctx context.Context, query string) ([]provider.Source, error) {
				searches.Add(1)
				return newFixedSearcher("https://other.example", "https://old.go.dev", "https://go.dev/1", "https://pkg.go.dev/2", "https://go.dev/3")(ctx, query)
			}),
			openaicompat.WithSearchSettings(openaicompat.SearchSettings{
				MaxResults: 2, Locale: "de-DE", SafetyLevel: "standard", CacheTTL: time.Hour,
				AllowedDomains: []string{"https://go.dev/"}, BlockedDomains: []string{"old.go.dev"},
			}))
		expected, _ := newFixedSearcher("https://go.dev/1", "https://pkg.go.dev/2")(t.Context(), "")
		for range 2 {
			response := completeWithSearch(t, client)
			if !cmp.Equal(response.Sources, expected) || !response.Model.Search || len(response.Notes) != 1 || !strings.HasSuffix(response.Notes[0], ": locale") {
				t.Errorf("actual %+v", response)
			}
		}
		if searches.Load() != 1 || len(simulator.Searches()) > 0 {
			t.Errorf("searched %d times, and %q at the vendor", searches.Load(), simulator.Searches())
		}
	})
}

func TestFailedSearchIsNotedAndNotCounted(t *testing.T) {
	for expected, searcher := range map[string]provider.Searcher{
		"timed out": func(ctx context.Context, _ string) ([]provider.Source, error) {
			<-ctx.Done()
			return nil, errors.New("gone")
		},
		provider.ErrBilling.Error(): func(context.Context, string) ([]provider.Source, error) { return nil, provider.ErrBilling },
	} {
		simulator, settings := providertest.NewSimulator(t, providertest.Kimi, providertest.WithSearcher(searcher)), openaicompat.SearchSettings{}
		if expected == "timed out" {
			settings.QueryTimeout = 50 * time.Millisecond
		}
		response := completeWithSearch(t, newAdapter(providertest.Kimi, simulator, openaicompat.WithSearchSettings(settings)))
		if response.Searches != 0 || !strings.Contains(fmt.Sprint(response.Notes), expected) {
			t.Errorf("actual %+v, expected a note with %q", response, expected)
		}
	}
}

func TestSearchWithoutQueryIsNotRun(t *testing.T) {
	for _, arguments := range []string{"{", `{"q":"go"}`, `{"query":" "}`, `{"query":1}`} {
		simulator := providertest.NewSimulator(t, providertest.Kimi)
		simulator.SetScript(providertest.Replies(providertest.Call("web_search", arguments), providertest.Reply{Text: "ok"}))
		request := newRequest()
		request.WebSearch = true
		response, err := provider.Complete(t.Context(), newAdapter(providertest.Kimi, simulator), request)
		if err != nil || len(simulator.Searches()) > 0 || !strings.Contains(response.Earlier[1].Text, `arguments must be {"query"`) {
			t.Errorf("%s: actual %+v, %v", arguments, response, err)
		}
	}
}

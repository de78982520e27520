package doctor

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/settings"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	// probeTimeout allows for a local server that must first load its model.
	probeTimeout = 3 * time.Minute
	// probeMaxTokens includes the reasoning tokens of a reasoning model.
	probeMaxTokens = 1024

	searchPrompt = "Search the web for today's weather in Paris, and answer in one line."
)

// ProbeProviders sends one small request to each provider, and one search request where search is allowed.
func (r *Report) ProbeProviders(ctx context.Context, app *assemble.App) {
	r.startSection("Probes")
	if name := app.Settings.Defaults.Model; !app.Router.Routes(name) {
		if _, err := app.Router.Resolve(ctx, provider.Needs{Model: name}); err != nil {
			r.addFailure("DEFAULT_MODEL cannot be used: %v", err)
		}
	}
	for _, instance := range app.Settings.Providers.ListEnabled() {
		startTime := time.Now()
		response, err := sendProbe(ctx, app, instance, "Reply with the word: ok", false)
		if err != nil {
			r.addFailure("%v", err)
			if hint := formatHint(instance, err); hint != "" {
				r.addWarning("%s", hint)
			}
			continue
		}
		r.addSuccess("%s: %s responded in %.1f s", instance.Name, response.Model.ID, time.Since(startTime).Seconds())
		for _, note := range response.Notes {
			r.addWarning("%s: %s", instance.Name, note)
		}
		if !instance.SearchAllowed {
			continue
		}
		switch response, err := sendProbe(ctx, app, instance, searchPrompt, true); {
		case err != nil:
			r.addFailure("search: %v", err)
		case len(response.Sources) == 0:
			r.addFailure("%s: the response has no search sources. %s", instance.Name, strings.Join(response.Notes, "; "))
		default:
			r.addSuccess("%s: a search found %s", instance.Name, response.Sources[0].URL)
		}
	}
}

// sendProbe selects the model through the router, so that allowlists and targets apply, and obeys the spending caps.
func sendProbe(ctx context.Context, app *assemble.App, instance *settings.Provider, prompt string, useSearch bool) (*provider.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request := &provider.Request{Messages: []provider.Message{provider.User(prompt)}, WebSearch: useSearch, MaxTokens: probeMaxTokens, MaxRounds: 3}
	needs := request.Needs()
	needs.Provider = instance.Name
	decision, err := app.Router.Resolve(ctx, needs)
	if err != nil {
		return nil, err
	}
	decision.Models, decision.Effort = decision.Models[:1], provider.EffortLow
	request.Decision = &decision
	return app.Tools.Complete(ctx, "doctor", request)
}

// formatHint returns advice on the settings that can cause err, or "".
func formatHint(instance *settings.Provider, err error) string {
	keyName, urlName := instance.KeyVariable(), instance.URLVariable()
	providerErr, _ := errors.AsType[*provider.Error](err)
	switch {
	case instance.IsCLI():
		return "check that " + instance.Definition.CLIName + " runs in a terminal and is logged in, and check " + instance.Prefix + "_PATH"
	case errors.Is(err, provider.ErrAuth) && instance.Definition.URLHint != "":
		return "check " + keyName + ". Each region has its own keys: set " + urlName + " to " + instance.Definition.URLHint
	case errors.Is(err, provider.ErrAuth):
		return "check " + keyName
	case errors.Is(err, provider.ErrBilling):
		return "add credit to the account of " + keyName
	case instance.URL == "":
		return ""
	case !strings.HasSuffix(strings.TrimRight(instance.URL, "/"), instance.Definition.URLSuffix):
		return urlName + " does not end in " + instance.Definition.URLSuffix + ", which most servers require"
	case providerErr != nil && (providerErr.Status == 0 || providerErr.Status == http.StatusNotFound):
		return "check " + urlName
	}
	return ""
}

package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// The reasons that a conversation cannot keep its model, as predicates of the model ID.
var (
	errNotConfigured = errors.New("is no longer configured")
	errNotAllowed    = errors.New("is no longer allowed")
	errNotServed     = errors.New("is no longer served")
	errNotAutomatic  = errors.New("is not allowed for automatic selection")
	errNoWebSearch   = errors.New("cannot search the web")
)

// resolveThread keeps needs.Current as the first model, or adds a note that explains why it was replaced.
func (r *Router) resolveThread(ctx context.Context, members []*member, needs provider.Needs) (provider.Decision, error) {
	current, moveReason := r.checkCurrentModel(ctx, members, needs)
	// Specifying another provider is an explicit choice, like specifying a model.
	localOnly := current.Local && (needs.Provider == "" || members[0].name == current.Provider)
	decision, err := r.resolveByRules(ctx, members, needs, localOnly)

	required := provider.Needs{Images: needs.Images, Tokens: cmp.Or(needs.MinTokens, needs.Tokens)}
	if err == nil {
		// Require of the current model only what the alternative provides.
		alternative := decision.Models[0]
		if alternative.InputLimit() >= needs.Tokens {
			required.Tokens = needs.Tokens
		}
		required.Tools = needs.Tools && !alternative.NoTools && !needs.CurrentSpecified
	}
	moveReason = cmp.Or(moveReason, current.CheckNeeds(required))
	if err == nil && needs.Search == provider.SearchEnabled && !current.Search && decision.Models[0].Search {
		moveReason = cmp.Or(moveReason, errNoWebSearch)
	}
	switch {
	case moveReason == nil:
		return provider.Decision{
			Models: moveToFront(current, decision.Models), Effort: decision.Effort, Rule: "thread", Reason: "the conversation keeps its model",
		}, nil
	case err != nil && localOnly:
		return decision, fmt.Errorf("%s %s, and its conversation is sent to a hosted provider only if you specify a model there: %w", current.ID, moveReason.Error(), err)
	case err != nil:
		return decision, err
	}
	decision.Notes = append(decision.Notes, fmt.Sprintf("the conversation moved to %s, because %s %v", decision.Models[0].ID, current.ID, moveReason))
	return decision, nil
}

// checkCurrentModel returns the description of needs.Current, and an error if the
// conversation cannot keep that model for any input. members are the selectable providers.
func (r *Router) checkCurrentModel(ctx context.Context, members []*member, needs provider.Needs) (provider.Model, error) {
	model := *needs.Current
	m := findProvider(ctx, r.members, getMemberName(model))
	if m == nil {
		// A removed provider cannot declare its locality, so assume the restrictive case.
		model.Local = model.Local || !isPrimaryVendor(model.Provider)
		return model, errNotConfigured
	}
	model, err := m.describeCurrentModel(ctx, needs)
	switch {
	case needs.Provider != "" && m != members[0]:
		return model, errors.New("is not a model of " + needs.Provider)
	case err != nil:
		return model, err
	case !needs.CurrentSpecified && (!slices.Contains(members, m) || m.isRelayed(model)) && !r.isSpecifiedByRule(ctx, m, model):
		return model, errNotAutomatic
	}
	return model, nil
}

// describeCurrentModel returns m's description of needs.Current, and an error if m no longer provides it.
func (m *member) describeCurrentModel(ctx context.Context, needs provider.Needs) (provider.Model, error) {
	model, list := *needs.Current, m.getCandidateList(ctx)
	if m.resolver != nil {
		decision, err := m.resolveNested(ctx, provider.Needs{Current: &model, CurrentSpecified: needs.CurrentSpecified})
		if err == nil && decision.Models[0].ID == model.ID && decision.Models[0].Provider == model.Provider {
			return decision.Models[0], nil
		}
		model.Local = model.Local || !isPrimaryVendor(model.Provider)
		return model, errNotAutomatic
	}
	model, isListed := m.findModel(list.models, model.ID)
	if !isListed {
		model, isListed = m.findListedModel(ctx, model.ID)
	}
	if !isListed && list.listErr != nil && !m.isUserEndpoint() {
		model.Local = needs.Current.Local // only the unavailable model list could declare it
	}
	switch {
	case model.Retired:
		return model, model.CheckNeeds(provider.Needs{})
	case !m.allowsModel(model):
		return model, errNotAllowed
	case !isListed && list.listErr == nil && m.isUserEndpoint() && !needs.CurrentSpecified && !slices.Contains(list.listCandidateIDs(), model.ID):
		return model, errNotServed
	}
	return model, nil
}

// isSpecifiedByRule reports whether the user configured model, or its provider m, in a rule.
func (r *Router) isSpecifiedByRule(ctx context.Context, m *member, model provider.Model) bool {
	return slices.ContainsFunc(r.rules, func(rule Rule) bool {
		if r.findRuleProvider(&rule) == m && !m.isRelayed(model) {
			return true
		}
		if rule.Model == "" {
			return false
		}
		configured, isUsable, _, _ := r.lookUpConfiguredModel(ctx, rule.Model) // isUsable is false after an error
		return isUsable && isSameModel(configured, model)
	})
}

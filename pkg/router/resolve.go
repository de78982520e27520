package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// Resolve implements [provider.Resolver]. It sends no chat request. It uses the network
// only to list the models of a provider that has no catalog, or to look up an unknown name.
func (r *Router) Resolve(ctx context.Context, needs provider.Needs) (provider.Decision, error) {
	if r.configErr != nil {
		return provider.Decision{}, r.configErr
	}
	if needs.Search == provider.SearchAuto && hasSearchKeyword(needs.Words) {
		needs.Search = provider.SearchEnabled
	}
	if needs.Model = strings.TrimSpace(needs.Model); r.Routes(needs.Model) {
		needs.Model = ""
	}
	decision, err := r.selectModels(ctx, needs)
	if err = cmp.Or(r.checkCachedLists(), err); err != nil {
		return provider.Decision{}, cmp.Or(ctx.Err(), err)
	}
	if decision.Models[0].Local {
		decision.Models = slices.DeleteFunc(decision.Models, func(model provider.Model) bool { return !model.Local })
	}
	if decision.Effort == "" || r.profile != "" { // otherwise a nested router's effort applies
		decision.Effort = r.selectEffort(needs.Deep)
	}
	decision.Search = needs.Search == provider.SearchEnabled
	return decision, nil
}

// checkCachedLists returns the first configuration error that listing the members' models revealed.
func (r *Router) checkCachedLists() error {
	for _, m := range r.members {
		if list := m.cachedList.Load(); list != nil && list.configErr != nil {
			return list.configErr
		}
	}
	return nil
}

func (r *Router) selectModels(ctx context.Context, needs provider.Needs) (provider.Decision, error) {
	var members []*member
	switch {
	case needs.Provider != "":
		m := findProvider(ctx, r.members, needs.Provider)
		if m == nil {
			return provider.Decision{}, newError(provider.ErrBadRequest, "the provider %q is not configured; the configured providers are: %s",
				needs.Provider, joinNames(r.members))
		}
		if m.resolver != nil {
			return m.resolveNested(ctx, needs)
		}
		members = []*member{m}
	case needs.Model != "":
		members = r.members
	default:
		r.discoverHosting(ctx)
		members, _ = r.selectAutoMembers()
		if needs.Current == nil && len(excludeSubprocesses(r.members)) == 0 {
			r.members[0].getCandidateList(ctx) // suggestModels reads the cached list
			return provider.Decision{}, newError(provider.ErrBadRequest, "automatic selection has no provider, because %s%s",
				subprocessReason, suggestModels(r.members, ""))
		}
	}
	switch {
	case needs.Model != "":
		return resolveSpecifiedModel(ctx, members, needs)
	case needs.Current != nil:
		return r.resolveThread(ctx, members, needs)
	}
	return r.resolveByRules(ctx, members, needs, false)
}

// resolveByRules ranks the eligible models of members by the first matching rule.
func (r *Router) resolveByRules(ctx context.Context, members []*member, needs provider.Needs, localOnly bool) (provider.Decision, error) {
	rule, pool := r.matchRule(ctx, members, needs, localOnly)
	pool.sortEligible(rule)
	decision := provider.Decision{Rule: rule.Name, Reason: rule.Reason, Models: make([]provider.Model, len(pool.eligible), len(pool.eligible)+1)}
	for i, c := range pool.eligible {
		decision.Models[i] = c.Model
	}
	if needs.Provider == "" && !localOnly {
		if isPinned, err := r.pinConfiguredModel(ctx, &decision, rule, pool, needs); isPinned || err != nil {
			return decision, err
		}
	}
	if len(pool.eligible) == 0 {
		err := pool.explainNoEligibleModel(needs)
		if !errors.Is(err, pool.listErr) {
			err = errors.Join(err, pool.listErr)
		}
		if needs.Provider == "" {
			err = errors.Join(err, r.describeAutoRestriction())
		}
		return provider.Decision{}, err
	}
	best := pool.eligible[0]
	if pool.replacesLocalEndpoint(best, rule) {
		return provider.Decision{}, fmt.Errorf("the request was not sent to %s instead of the local endpoint; start the local server, or specify a model: %w",
			best.Provider, pool.listErr)
	}
	decision.Effort = best.list.nestedDecision.Effort
	decision.Notes = append(appendNote(decision.Notes, best.list.targetNotes[rule.Strength]), best.list.nestedDecision.Notes...)
	return decision, nil
}

// matchRule returns the first matching rule and the candidates that it ranks.
func (r *Router) matchRule(ctx context.Context, members []*member, needs provider.Needs, localOnly bool) (*Rule, *candidatePool) {
	autoPool := newCandidatePool(ctx, members, needs, localOnly)
	for i := 0; ; i++ {
		rule, pool := &r.rules[i], autoPool
		if rule.When != nil && !rule.When(needs) {
			continue
		}
		if m := r.findRuleProvider(rule); m != nil && needs.Provider == "" && !slices.Contains(members, m) {
			pool = newCandidatePool(ctx, append(slices.Clip(members), m), needs, localOnly)
		}
		if rule.ModelFilter == nil || slices.ContainsFunc(pool.eligible, rule.acceptsCandidate) || slices.ContainsFunc(pool.placeholders, rule.acceptsCandidate) {
			return rule, pool
		}
	}
}

// findRuleProvider returns the member that rule adds to the default automatic providers, or nil.
func (r *Router) findRuleProvider(rule *Rule) *member {
	if len(r.autoProviders) > 0 || !rule.hasUserProvider() {
		return nil
	}
	return findMember(excludeSubprocesses(r.members), rule.Provider)
}

// pinConfiguredModel moves rule.Model to the front of decision.Models, or adds a note that
// explains why it was skipped. If the input fits no candidate, the default model is tried
// instead, because it may belong to a provider outside the pool.
func (r *Router) pinConfiguredModel(ctx context.Context, decision *provider.Decision, rule *Rule, pool *candidatePool, needs provider.Needs) (isPinned bool, err error) {
	name := rule.Model
	if name == "" && pool.exceedsAllWindows {
		name = r.rules[len(r.rules)-1].Model
	}
	if name == "" {
		return false, nil
	}
	model, isUsable, note, err := r.lookUpConfiguredModel(ctx, name)
	if err != nil {
		return false, err
	}
	required := provider.Needs{Images: needs.Images, Tokens: needs.Tokens}
	if pool.exceedsAllWindows && (len(pool.eligible) == 0 || model.InputLimit() > pool.eligible[0].InputLimit()) {
		required.Tokens = cmp.Or(needs.MinTokens, needs.Tokens)
	}
	if reason := model.CheckNeeds(required); isUsable && reason != nil {
		isUsable, note = false, fmt.Sprintf("the configured model %s was skipped, because it %v", model.ID, reason)
	}
	if isUsable || !pool.exceedsAllWindows {
		decision.Notes = appendNote(decision.Notes, note)
	}
	if isUsable {
		decision.Models = moveToFront(model, decision.Models)
	}
	return isUsable, nil
}

// lookUpConfiguredModel resolves a [Rule.Model]. It returns an error only if name may be
// a model of an unreachable local endpoint, which a hosted model must not replace.
func (r *Router) lookUpConfiguredModel(ctx context.Context, name string) (model provider.Model, isUsable bool, note string, err error) {
	owner, model, err := lookUpModel(ctx, r.members, name, false)
	if errors.Is(err, provider.ErrUnknownModel) {
		return model, false, "the configured model was skipped: " + err.Error(), nil
	} else if err != nil {
		return model, false, "", err
	}
	if owner.isSubprocess() {
		return model, false, fmt.Sprintf("the configured model %s was skipped, because a CLI backend is never selected automatically", model.ID), nil
	}
	models := provider.Catalog(owner.Provider)
	if owner.resolver != nil {
		models = owner.getCandidateList(ctx).models
	}
	model, isUsable, note = owner.resolveConfiguredModel(models, model)
	return model, isUsable, note, nil
}

// moveToFront returns models with first at index 0, inserting it if it is absent.
func moveToFront(first provider.Model, models []provider.Model) []provider.Model {
	index := slices.IndexFunc(models, func(model provider.Model) bool { return isSameModel(model, first) })
	if index < 0 {
		return slices.Insert(models, 0, first)
	}
	copy(models[1:], models[:index])
	models[0] = first
	return models
}

func appendNote(notes []string, note string) []string {
	if note == "" {
		return notes
	}
	return append(notes, note)
}

package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A candidatePool contains the candidates of several members for one decision.
type candidatePool struct {
	members   []*member // in order of preference
	localOnly bool
	lists     []*candidateList
	// eligible contains the candidates that satisfy the request's needs. If
	// exceedsAllWindows is set, they satisfy only Needs.MinTokens.
	eligible          []*candidate
	exceedsAllWindows bool
	// listErr joins the errors of the members whose models could not be listed. Each
	// local one has a placeholder, to test whether a rule would have selected it.
	listErr      error
	placeholders []*candidate
}

func newCandidatePool(ctx context.Context, members []*member, needs provider.Needs, localOnly bool) *candidatePool {
	pool := &candidatePool{members: members, localOnly: localOnly, lists: make([]*candidateList, 0, len(members))}
	for _, m := range members {
		var list *candidateList
		if m.resolver != nil {
			list = m.rankNestedCandidates(ctx, needs)
		} else {
			list = m.getCandidateList(ctx)
		}
		if list.listErr == nil || len(list.models) > 0 {
			pool.lists = append(pool.lists, list)
			continue
		}
		if m.isLocal() {
			pool.placeholders = append(pool.placeholders, &candidate{Model: provider.Model{Provider: m.name, Local: true}, list: list})
		}
		pool.listErr = errors.Join(pool.listErr, list.describeListErr())
	}
	pool.eligible = pool.findEligible(needs)
	if pool.exceedsAllWindows = len(pool.eligible) == 0; pool.exceedsAllWindows && needs.MinTokens > 0 {
		needs.Tokens = needs.MinTokens
		pool.eligible = pool.findEligible(needs)
	}
	return pool
}

// findEligible returns the candidates that satisfy needs. If none of them supports tool
// calls, it ignores needs.Tools; the adapter then reports the dropped tools in a note.
func (p *candidatePool) findEligible(needs provider.Needs) []*candidate {
	eligible := make([]*candidate, 0, 16)
	for _, list := range p.lists {
		eligible = list.appendEligible(eligible, needs, p.localOnly)
	}
	if len(eligible) == 0 && needs.Tools {
		needs.Tools = false
		return p.findEligible(needs)
	}
	return eligible
}

// sortEligible orders p.eligible by rule, best first.
func (p *candidatePool) sortEligible(rule *Rule) {
	slices.SortStableFunc(p.eligible, func(a, b *candidate) int { return rule.compareCandidates(a, b, p.members) })
	if p.exceedsAllWindows {
		slices.SortStableFunc(p.eligible, func(a, b *candidate) int { return compareLargestWindowFirst(a.Model, b.Model) })
	}
}

// replacesLocalEndpoint reports whether best is hosted, and ranks first only because a local endpoint is unavailable.
func (p *candidatePool) replacesLocalEndpoint(best *candidate, rule *Rule) bool {
	return !best.Local && slices.ContainsFunc(p.placeholders, func(c *candidate) bool { return rule.compareCandidates(c, best, p.members) < 0 })
}

// explainNoEligibleModel returns the reason that p.eligible is empty.
func (p *candidatePool) explainNoEligibleModel(needs provider.Needs) error {
	if tooSmall := p.findEligible(provider.Needs{Images: needs.Images}); len(tooSmall) > 0 {
		largest := slices.MinFunc(tooSmall, func(a, b *candidate) int { return compareLargestWindowFirst(a.Model, b.Model) })
		tokens := cmp.Or(needs.MinTokens, needs.Tokens)
		return &provider.Error{
			Kind: provider.ErrOverflow, Tokens: tokens, Window: largest.Window,
			Message: fmt.Sprintf("the input is about %d tokens, and the largest input limit is %d (%s); reduce the input", tokens, largest.InputLimit(), largest.ID),
		}
	}
	if len(p.findEligible(provider.Needs{})) > 0 {
		return newError(provider.ErrBadRequest, "no allowed model is known to support image input; specify a model that does, or remove the images")
	}
	hint := ""
	for _, m := range p.members {
		catalog := provider.Catalog(m.Provider)
		for _, name := range m.allowedModels {
			if model, _ := m.findModel(catalog, name); model.Retired && model.Successor != "" {
				hint += fmt.Sprintf("; %s is retired, so add %s to the allow-list of %s", model.ID, m.followSuccessors(catalog, model).ID, m.name)
			}
		}
	}
	if hint == "" && p.listErr != nil {
		return p.listErr
	}
	return newError(provider.ErrUnknownModel, "no model is listed and allowed%s",
		cmp.Or(hint, "; pull or load a model on the server, specify a model, or extend the allow-list"))
}

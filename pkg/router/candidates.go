package router

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A candidateList is a member's model list, preprocessed for routing.
type candidateList struct {
	member *member
	models []provider.Model
	// listErr is the error of Provider.Models. If it is set, models may be incomplete.
	listErr error
	// configErr is set if the member wraps a router without implementing provider.Resolver.
	configErr error
	// preferredCandidates have a strength or are local. fallbackCandidates are
	// selected only if no preferred candidate is eligible.
	preferredCandidates, fallbackCandidates []*candidate
	// targetNotes explain why the target for a strength is not the configured model.
	targetNotes map[provider.Strength]string
	// nestedDecision is the source of the candidates, if the member is a router.
	nestedDecision provider.Decision
}

// A candidate is a model that is allowed for automatic selection.
type candidate struct {
	provider.Model
	list            *candidateList
	targetStrengths []provider.Strength
}

// getCandidateList returns the list for m's catalog, or else for its listed models. While
// listing fails, it returns the last list, so that a model name keeps resolving to m.
func (m *member) getCandidateList(ctx context.Context) *candidateList {
	models, cached := provider.Catalog(m.Provider), m.cachedList.Load()
	var err error
	if len(models) == 0 || m.resolver != nil {
		models, err = m.listModels(ctx)
	}
	if cached == nil || cached.listErr != nil || err == nil && !isSameSlice(models, cached.models) {
		cached = m.newCandidateList(models, err)
		m.cachedList.Store(cached)
	}
	return cached
}

func isSameSlice(a, b []provider.Model) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
}

func (m *member) newCandidateList(models []provider.Model, listErr error) *candidateList {
	list := &candidateList{member: m, models: models, listErr: listErr, targetNotes: map[provider.Strength]string{}}
	if m.resolver != nil || listErr != nil && len(models) == 0 {
		return list
	}
	if i := slices.IndexFunc(models, func(model provider.Model) bool { return !strings.EqualFold(model.Provider, m.name) }); i >= 0 {
		list.configErr = newError(provider.ErrBadRequest, "provider %q lists model %s with Provider %q; set Model.Provider to the provider's name, "+
			"or, if it wraps a router, use provider.ApplyMiddleware", m.name, models[i].ID, models[i].Provider)
		return list
	}
	if !m.isUserEndpoint() && provider.HasLocalModel(models) {
		m.hasListedLocalModel.Store(true)
	}
	for _, c := range list.collectCandidates() {
		switch {
		case m.isRelayed(c.Model):
			for _, strength := range c.targetStrengths {
				list.targetNotes[strength] = fmt.Sprintf("the configured model %s was skipped, because %s relays it to a hosted service", c.ID, m.name)
			}
		case len(c.Strengths)+len(c.targetStrengths) > 0 || c.Local:
			list.preferredCandidates = append(list.preferredCandidates, c)
		default:
			list.fallbackCandidates = append(list.fallbackCandidates, c)
		}
	}
	return list
}

// collectCandidates returns the allowed listed models, and the unlisted models that
// the allow-list or a target specifies.
func (l *candidateList) collectCandidates() (candidates []*candidate) {
	m := l.member
	findOrAddCandidate := func(model provider.Model) *candidate {
		if i := slices.IndexFunc(candidates, func(c *candidate) bool { return c.ID == model.ID }); i >= 0 {
			return candidates[i]
		}
		candidates = append(candidates, &candidate{Model: model, list: l})
		return candidates[len(candidates)-1]
	}
	for _, model := range l.models {
		if !model.Retired && m.allowsModel(model) {
			candidates = append(candidates, &candidate{Model: model, list: l})
		}
	}
	for _, name := range m.allowedModels {
		if model, isListed := m.findModel(l.models, name); !isListed {
			findOrAddCandidate(model)
		}
	}
	for _, strength := range slices.Sorted(maps.Keys(m.targets)) {
		configured, isListed := m.findModel(l.models, m.targets[strength])
		model, isUsable, note := m.resolveConfiguredModel(l.models, configured)
		l.targetNotes[strength] = note
		if isUsable {
			c := findOrAddCandidate(model)
			c.targetStrengths = append(c.targetStrengths, strength)
			c.Images = c.Images || !isListed && strength == provider.Vision
		}
	}
	return candidates
}

// appendEligible appends the candidates that satisfy needs, and only local ones if localOnly is set.
func (l *candidateList) appendEligible(eligible []*candidate, needs provider.Needs, localOnly bool) []*candidate {
	initialCount := len(eligible)
	for _, candidates := range [][]*candidate{l.preferredCandidates, l.fallbackCandidates} {
		for _, c := range candidates {
			if c.CheckNeeds(needs) == nil && (c.Local || !localOnly) {
				eligible = append(eligible, c)
			}
		}
		if len(eligible) > initialCount {
			break
		}
	}
	return eligible
}

// mayBeIncomplete reports whether the provider may have unlisted models. If the server
// does not support listing, the configured models count as the complete list.
func (l *candidateList) mayBeIncomplete() bool {
	return l.listErr != nil && (len(l.models) == 0 || !errors.Is(l.listErr, provider.ErrBadRequest))
}

// describeListErr returns the provider's name, a predicate that summarizes listErr, and listErr.
func (l *candidateList) describeListErr() error {
	predicate := "did not list its models"
	switch {
	case errors.Is(l.listErr, provider.ErrUnavailable):
		predicate = "cannot be reached"
	case l.member.resolver != nil:
		predicate = "has no eligible model"
	}
	return fmt.Errorf("%s %s: %w", l.member.name, predicate, l.listErr)
}

func (l *candidateList) listCandidateIDs() (ids []string) {
	for _, c := range slices.Concat(l.preferredCandidates, l.fallbackCandidates) {
		ids = append(ids, c.ID)
	}
	return ids
}

// scoreStrength returns 2 if c is the target for strength, 1 if c has that strength, and
// otherwise 0. The models of a nested router all score 0, which preserves its ranking.
func (c *candidate) scoreStrength(strength provider.Strength) int {
	switch {
	case slices.Contains(c.targetStrengths, strength):
		return 2
	case slices.Contains(c.Strengths, strength) && c.RouterPath == "":
		return 1
	}
	return 0
}

package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// A Resolver is a Provider that selects among models, such as a router.
type Resolver interface {
	// Resolve ranks the models that satisfy needs, without sending a chat request.
	// If the error is nil, the decision contains at least one model.
	Resolve(ctx context.Context, needs Needs) (Decision, error)
}

// SearchMode is the caller's web search setting.
type SearchMode int

// The search modes. With SearchAuto, a keyword in [Needs.Words] can enable web search.
const (
	SearchAuto SearchMode = iota
	SearchEnabled
	SearchDisabled
)

// Needs contains the properties of a request that model selection depends on.
type Needs struct {
	// Model is the name that the caller specified; see [IsAuto]. Provider, if set,
	// restricts the selection to the provider with that name.
	Model, Provider string
	// Current is the model that the conversation was last routed to. It remains
	// selected while it satisfies the other fields and is allowed for automatic
	// selection. Only its ID, Provider, RouterPath and Local fields are read.
	Current *Model
	// CurrentSpecified declares that the caller specified Current, so it does not
	// have to be allowed for automatic selection. The alternatives still do.
	CurrentSpecified bool

	// Words is the caller's prompt text, excluding attached files.
	Words string
	// Tokens is the size of the complete input. MinTokens, if set, is the size to
	// which the caller can reduce or split the input if it fits no model.
	Tokens, MinTokens int
	Images            bool
	// Tools reports that the model must support tool calls.
	Tools  bool
	Search SearchMode
	// Deep marks an investigation, as opposed to a short question.
	Deep bool
	// Labels is [Request.Labels].
	Labels map[string]string
}

// A Decision is a ranked list of models and the reason for the ranking.
type Decision struct {
	// Models contains the selected model, followed by the failover candidates.
	Models []Model
	// Explicit reports that the caller specified the model, which disables failover.
	Explicit bool
	// Rule is the name of the applied rule, and Reason is its human-readable explanation.
	Rule, Reason string
	// Effort applies if [Request.Effort] is empty.
	Effort Effort
	// Search reports that web search was requested, explicitly or by a keyword.
	// [Model.Search] of the selected model determines whether it can run.
	Search bool
	Notes  []string
}

// Needs returns the selection properties of r. Only r.WebSearch determines the search mode.
func (r *Request) Needs() Needs {
	needs := Needs{
		Model: r.Model, Tokens: EstimateRequest(r), Images: HasImages(r.Messages),
		Tools: len(r.Tools) > 0 && !r.NoToolCalls, Search: SearchDisabled, Labels: r.Labels,
	}
	if r.WebSearch {
		needs.Search = SearchEnabled
	}
	for i := range r.Messages {
		if message := &r.Messages[i]; message.Role == RoleUser {
			needs.Words = message.Text
		}
	}
	return needs
}

// Resolve selects a model of p. If p is a [Resolver], Resolve delegates to it.
// Otherwise it returns the specified model, listed or not, or ranks the models of p.
// It fails if p wraps a router without implementing Resolver, because selecting
// from the router's model list would bypass its rules.
func Resolve(ctx context.Context, p Provider, needs Needs) (Decision, error) {
	if resolver, ok := p.(Resolver); ok {
		return resolver.Resolve(ctx, needs)
	}
	if needs.Provider != "" && !strings.EqualFold(needs.Provider, p.Name()) {
		return Decision{}, &Error{Kind: ErrUnknownModel, Provider: needs.Provider, Model: needs.Model,
			Message: "the provider is not configured; specify a model of " + p.Name()}
	}
	models := Catalog(p)
	decision, found := selectModels(p, models, needs)
	var listErr error
	if !found {
		models, listErr = p.Models(ctx)
		decision, _ = selectModels(p, models, needs)
	}
	if err := checkModelOwner(p, models); err != nil {
		return Decision{}, err
	}
	if len(decision.Models) == 0 {
		return Decision{}, cmp.Or[error](listErr, &Error{Kind: ErrUnknownModel, Provider: p.Name(),
			Message: "no listed model is eligible for automatic selection for this request; specify a model"})
	}
	decision.Search = needs.Search == SearchEnabled
	return decision, nil
}

// checkModelOwner returns an error if models contains a model of a provider other than p.
func checkModelOwner(p Provider, models []Model) error {
	for i := range models {
		if owner := models[i].Provider; owner != "" && !strings.EqualFold(owner, p.Name()) {
			return &Error{Kind: ErrBadRequest, Provider: p.Name(), Message: fmt.Sprintf(
				"%T lists models of provider %q but does not implement provider.Resolver, so routing would be bypassed; "+
					"wrap the router with provider.ApplyMiddleware, or forward its Resolve method", p, owner)}
		}
	}
	return nil
}

// selectModels returns the decision for needs, and whether its first model is in models.
func selectModels(p Provider, models []Model, needs Needs) (decision Decision, found bool) {
	if !IsAuto(needs.Model) {
		model, found := findOrDescribeModel(p, models, strings.TrimSpace(needs.Model))
		return Decision{Models: []Model{model}, Explicit: true, Rule: "named"}, found
	}
	isLocalEndpoint := GetHosting(p, "") == HostingLocal || HasLocalModel(models)
	ranked := rankModels(models, needs, isLocalEndpoint)
	found = len(ranked) > 0
	if needs.Current != nil && needs.Current.Provider == p.Name() {
		current, isListed := findOrDescribeModel(p, models, needs.Current.ID)
		isRelayed := isLocalEndpoint && !current.Local
		if (!needs.Images || isListed && current.Images) && (!isRelayed || needs.CurrentSpecified) {
			ranked = slices.DeleteFunc(ranked, func(model Model) bool { return model.ID == current.ID })
			ranked, found = slices.Insert(ranked, 0, current), isListed
		}
	}
	return Decision{Models: ranked, Rule: "default"}, found
}

// findOrDescribeModel looks up name in models. An unlisted model is assumed to have
// every capability, so that the vendor validates the request.
func findOrDescribeModel(p Provider, models []Model, name string) (model Model, found bool) {
	if model, found = FindModel(models, name); found {
		return model, true
	}
	return Model{ID: name, Provider: p.Name(), Images: true, Search: true, Local: GetHosting(p, name) == HostingLocal}, false
}

// rankModels returns the eligible models, best first. The input size is not a
// criterion, because the caller may be able to reduce it.
func rankModels(models []Model, needs Needs, localOnly bool) []Model {
	strength := Fast
	if needs.Deep {
		strength = Deep
	}
	computeRank := func(model Model) int {
		switch {
		case model.CheckNeeds(Needs{Tools: needs.Tools}) != nil:
			return 2
		case !slices.Contains(model.Strengths, strength):
			return 1
		}
		return 0
	}
	eligible := slices.DeleteFunc(slices.Clone(models), func(model Model) bool {
		return model.CheckNeeds(Needs{Images: needs.Images}) != nil || localOnly && !model.Local
	})
	slices.SortStableFunc(eligible, func(a, b Model) int { return computeRank(a) - computeRank(b) })
	return eligible
}

package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	maxAttemptsPerProvider = 2
	// unknownModelTTL is how long a default model that an account lacks is replaced without being requested.
	unknownModelTTL = time.Hour
)

// Stream implements [provider.Provider]. It follows request.Decision, or else resolves
// request.Needs(). Unless the model was specified, an error before any output, or at any
// time if request.Restartable is set, sends the request to the next model whose input limit
// and cost allow it. If the failed request was billed, the next [provider.EventStart]
// contains a Response with that Usage.
func (r *Router) Stream(ctx context.Context, request *provider.Request) iter.Seq2[provider.Event, error] {
	return func(yield func(provider.Event, error) bool) {
		f := failover{router: r, request: *request, forwarder: forwarder{yield: yield}}
		err := f.loadDecision(ctx)
		if err == nil {
			err = f.tryModels(ctx)
		}
		f.finishStream(ctx, err)
	}
}

// A failover is the state of one request while it is tried on the models of a decision.
type failover struct {
	forwarder
	router   *Router
	request  provider.Request
	decision provider.Decision

	remainingModels []provider.Model
	attemptCounts   map[providerKey]int
	// localOnly is set once a local model has been selected.
	localOnly bool
	// overflowedWindow is the largest context window that the request has exceeded.
	overflowedWindow int
	// failedAttemptCost is the maximum cost of the last attempt, which is not yet charged to the reservation.
	failedAttemptCost provider.Cost
}

func (f *failover) loadDecision(ctx context.Context) (err error) {
	if f.router.configErr != nil {
		return f.router.configErr
	}
	if f.request.Decision != nil && len(f.request.Decision.Models) > 0 {
		f.decision = *f.request.Decision
	} else if f.decision, err = f.router.Resolve(ctx, f.request.Needs()); err != nil {
		return err
	}
	f.decision.Notes = slices.Clip(f.decision.Notes)
	f.request.Decision, f.request.Effort = nil, cmp.Or(f.request.Effort, f.decision.Effort)
	for _, model := range f.decision.Models {
		if m := f.findOwner(model); m == nil || m.resolver != nil && model.RouterPath == "" {
			return newError(provider.ErrBadRequest, "the decision contains model %s of provider %q, which is not one of the router's providers", model.ID, model.Provider)
		}
	}
	return nil
}

func (f *failover) findOwner(model provider.Model) *member {
	return findMember(f.router.members, getMemberName(model))
}

// tryModels sends the request to the decision's models until one responds, and returns the last attempt's result.
func (f *failover) tryModels(ctx context.Context) (err error) {
	first := f.decision.Models[0]
	if f.decision.Explicit {
		reportResult, _ := f.findOwner(first).getBreaker(first).Allow() // an open breaker is ignored, as there is no alternative
		return f.tryModelOrSuccessor(ctx, first, reportResult)
	}
	f.remainingModels, f.localOnly = slices.Clone(f.decision.Models), first.Local
	for {
		index, reportResult := f.selectNextModel(ctx)
		if index < 0 {
			return err
		}
		model := f.remainingModels[index]
		if err == nil && index > 0 {
			f.addNote("%s has been failing, so the request was sent to %s instead of %s", first.Provider, model.ID, first.ID)
		}
		f.remainingModels = slices.Delete(f.remainingModels, index, index+1)
		f.localOnly = f.localOnly || model.Local
		if err = f.tryModelOrSuccessor(ctx, model, reportResult); !f.canRetry(ctx, err, f.request.Restartable) || errors.Is(err, provider.ErrFiltered) {
			return err
		}
		f.excludeFailedModel(model, err)
		f.addNote("failed over after %v", err)
	}
}

// tryModelOrSuccessor sends the request to model, and to its successor if the provider does not
// recognize model. A model that the caller specified is replaced only if it is retired.
func (f *failover) tryModelOrSuccessor(ctx context.Context, model provider.Model, reportResult func(error)) error {
	m := f.findOwner(model)
	if model.Successor == "" || m.resolver != nil || f.decision.Rule == specifiedRuleName && !model.Retired {
		return f.sendToModel(ctx, model, reportResult)
	}
	catalog := provider.Catalog(m.Provider)
	successor, _ := m.findModel(catalog, model.Successor)
	successor = m.followSuccessors(catalog, successor)
	rejectedAt, wasRejected := m.unknownModels.Load(model.ID)
	if !wasRejected || time.Since(rejectedAt.(time.Time)) > unknownModelTTL || f.checkSuccessor(ctx, model, successor) != nil {
		err := f.sendToModel(ctx, model, reportResult)
		if !errors.Is(err, provider.ErrUnknownModel) || f.hasOutput {
			return err
		}
		if !model.Retired {
			m.unknownModels.Store(model.ID, time.Now())
		}
		if reason := f.checkSuccessor(ctx, model, successor); reason != nil {
			f.attemptErrs = fmt.Errorf("%w; %w", f.attemptErrs, reason)
			return err
		}
		reportResult, _ = m.getBreaker(model).Allow()
	}
	f.addNote("%s does not recognize %s, so the request was sent to its successor %s", m.name, model.ID, successor.ID)
	f.remainingModels = slices.DeleteFunc(f.remainingModels, func(other provider.Model) bool { return isSameModel(other, successor) })
	return f.sendToModel(ctx, successor, reportResult)
}

// checkSuccessor returns an error if the allow-list, locality or the reservation rules out successor.
func (f *failover) checkSuccessor(ctx context.Context, model, successor provider.Model) error {
	if m := f.findOwner(model); !m.allowsModel(successor) {
		return fmt.Errorf("to use its successor, add %s to the allow-list of %s", successor.ID, m.name)
	}
	if model.Local && !successor.Local {
		return fmt.Errorf("the request was not sent to its successor %s, which is not local", successor.ID)
	}
	if err := f.request.Reservation.Extend(ctx, f.request.Cost(successor)); err != nil {
		return fmt.Errorf("the request was not sent to its successor %s: %w", successor.ID, err)
	}
	return nil
}

// selectNextModel returns the index in remainingModels of the next model to try, or -1, and the
// function that reports the result to its circuit breaker. Untried providers have
// priority, and a provider with an open breaker is selected only if no other remains.
func (f *failover) selectNextModel(ctx context.Context) (index int, reportResult func(error)) {
	openBreakerIndex := -1
	for attemptCount := range maxAttemptsPerProvider {
		for i, model := range f.remainingModels {
			isFirstChoice := f.attemptErrs == nil && i == 0
			if f.attemptCounts[getProviderKey(model)] != attemptCount || !isFirstChoice && !f.canFailOverTo(ctx, model) {
				continue
			}
			if reportResult, err := f.findOwner(model).getBreaker(model).Allow(); err == nil {
				return i, reportResult
			}
			if openBreakerIndex < 0 {
				openBreakerIndex = i
			}
		}
	}
	return openBreakerIndex, nil
}

func (f *failover) canFailOverTo(ctx context.Context, model provider.Model) bool {
	if f.localOnly && !model.Local || f.overflowedWindow > 0 && model.Window <= f.overflowedWindow ||
		model.CheckNeeds(provider.Needs{Tokens: provider.EstimateRequest(&f.request)}) != nil {
		return false
	}
	cost := f.request.Cost(model)
	return f.request.Reservation.Extend(ctx, provider.Cost{USD: cost.USD + f.failedAttemptCost.USD, Tokens: cost.Tokens + f.failedAttemptCost.Tokens}) == nil
}

// excludeFailedModel rules out the models that would fail with the same error as model.
func (f *failover) excludeFailedModel(model provider.Model, err error) {
	if f.attemptCounts == nil {
		f.attemptCounts = map[providerKey]int{}
	}
	key := getProviderKey(model)
	f.attemptCounts[key]++
	if providerErr, ok := errors.AsType[*provider.Error](err); ok && errors.Is(err, provider.ErrOverflow) {
		f.overflowedWindow = max(f.overflowedWindow, cmp.Or(providerErr.Window, model.Window))
	} else if !errors.Is(err, provider.ErrUnknownModel) {
		f.attemptCounts[key] = maxAttemptsPerProvider
	}
	if f.hasOutput || f.unreportedUsage != (provider.Usage{}) {
		f.failedAttemptCost = f.request.Cost(model)
	}
}

// sendToModel makes one attempt, and passes its result to reportResult if that is not nil.
func (f *failover) sendToModel(ctx context.Context, model provider.Model, reportResult func(error)) error {
	result := context.Canceled // the circuit breaker ignores this error
	if reportResult != nil {
		defer func() { reportResult(result) }()
	}
	m, request := f.findOwner(model), f.request
	request.Model = model.ID
	if m.resolver != nil {
		request.Decision = &provider.Decision{Models: []provider.Model{trimRouterPath(model)}, Explicit: true, Rule: f.decision.Rule}
	}
	err := f.forwardAttempt(ctx, m.Provider, request, func(event *provider.Event) {
		switch event.Kind {
		case provider.EventStart:
			event.Model = new(mergeReportedModel(*cmp.Or(event.Model, &model), model))
		case provider.EventDone:
			response := event.Response
			response.Model, response.Route = mergeReportedModel(response.Model, model), f.decision.Rule
			response.Notes = append(f.decision.Notes, response.Notes...)
		default:
		}
	})
	if err == nil || ctx.Err() == nil {
		result = err
	}
	return err
}

// mergeReportedModel fills the fields that a provider omitted in reported from the requested model.
func mergeReportedModel(reported, requested provider.Model) provider.Model {
	if reported.ID == "" {
		return requested
	}
	reported.Provider, reported.RouterPath = cmp.Or(reported.Provider, requested.Provider), requested.RouterPath
	return reported
}

func (f *failover) addNote(format string, args ...any) {
	f.decision.Notes = append(f.decision.Notes, fmt.Sprintf(format, args...))
}

package provider

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
)

const defaultMaxRounds = 8

// errConsumerStopped ends a tool loop whose consumer has stopped iterating.
var errConsumerStopped = errors.New("the consumer stopped iterating")

// Complete sends request to p, executes the tool calls and web searches that the
// model requests, and returns the final response.
//
// If it fails after a tool call or a billed request, it also returns a partial response
// with the usage and messages so far. Append [Response.Messages] to the request before
// a retry, so that no tool call is repeated. Otherwise the response is nil.
func Complete(ctx context.Context, p Provider, request *Request) (*Response, error) {
	l := toolLoop{provider: p, request: *request, yield: func(Event, error) bool { return true }}
	l.request.Restartable = true
	return l.runToCompletion(ctx)
}

// Run is the streaming form of [Complete]. It yields the events of every round, and then
// either one [EventDone] for all rounds, or an error with the partial response in
// [Event.Response]. All rounds use the model that responded first. Before the round limit,
// context window or reservation is exhausted, tool calls are disabled for a final request.
func Run(ctx context.Context, p Provider, request *Request) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		l := toolLoop{provider: p, request: *request, yield: yield}
		response, err := l.runToCompletion(ctx)
		switch {
		case err == nil:
			yield(Event{Kind: EventDone, Response: response}, nil)
		case !errors.Is(err, errConsumerStopped):
			yield(Event{Response: response}, err)
		}
	}
}

// A toolLoop is the state of one call to Complete or Run.
type toolLoop struct {
	provider Provider
	request  Request // each round appends its messages
	yield    func(Event, error) bool
	model    Model

	// initialMessageCount is the number of messages that the caller supplied.
	initialMessageCount int
	// inputTokens caches the estimate for the first estimatedMessageCount messages.
	inputTokens, estimatedMessageCount int
	// checkpoints has an entry for each round whose tool results can still be withdrawn.
	checkpoints     []checkpoint
	withdrawalCount int
	// needsFinalInstruction and useTranscript modify the final request; see buildRequest.
	needsFinalInstruction, useTranscript bool

	// total accumulates the fields of the response that cover all rounds.
	total Response
}

func (l *toolLoop) runToCompletion(ctx context.Context) (*Response, error) {
	defer l.request.Reservation.releaseUnspent()
	l.request.Messages, l.initialMessageCount = slices.Clip(l.request.Messages), len(l.request.Messages)
	response, err := l.runRounds(ctx)
	if err != nil && (len(l.request.Messages) > l.initialMessageCount || l.total.Usage != Usage{}) {
		response = l.buildResponse()
	}
	return response, err
}

func (l *toolLoop) runRounds(ctx context.Context) (*Response, error) {
	calls := findPendingCalls(l.request.Messages)
	if err := l.selectModel(ctx, len(calls) > 0); err != nil {
		return nil, err
	}
	var offeredTools []Tool
	for round := 1; ; round++ {
		if len(calls) > 0 {
			deferred, err := l.executeToolCalls(ctx, calls, offeredTools)
			if err != nil {
				return nil, err
			}
			if len(deferred) > 0 || l.request.StopWhen != nil && l.request.StopWhen(l.buildResponse()) {
				response := l.buildResponse()
				response.Paused, response.DeferredCalls = true, deferred
				return response, nil
			}
		}
		l.request.Approvals = nil // some vendors reuse call IDs in later rounds
		l.planRound(ctx, round)
		response, err := l.sendWithRecovery(ctx)
		if err != nil {
			return nil, err
		}
		if !l.yield(Event{Kind: EventRoundEnd, Round: response}, nil) {
			return nil, errConsumerStopped
		}
		if len(response.ToolCalls) == 0 || l.request.NoToolCalls || response.Truncated {
			return l.buildFinalResponse(response)
		}
		l.pinModel(response.Model)
		l.request.Messages = append(l.request.Messages, response.Message)
		calls, offeredTools = response.ToolCalls, response.Offered
	}
}

// selectModel resolves the model if it must be known before the first request: to estimate
// its cost, to fit the results of resumed tool calls, or to keep a resolver's effort for all rounds.
func (l *toolLoop) selectModel(ctx context.Context, isResuming bool) error {
	if _, isResolver := l.provider.(Resolver); l.request.Decision == nil && (isResolver || isResuming || l.request.Reservation != nil) {
		decision, err := Resolve(ctx, l.provider, l.request.Needs())
		if err != nil {
			return err
		}
		l.request.Decision = &decision
	}
	decision := l.request.Decision
	if decision == nil || len(decision.Models) == 0 {
		return nil
	}
	l.model, l.request.Model = decision.Models[0], decision.Models[0].ID
	l.request.Effort = cmp.Or(l.request.Effort, decision.Effort)
	if l.request.Reservation == nil {
		return nil
	}
	return l.request.Reservation.Extend(ctx, l.request.computeMaxCost(l.model, l.estimateInputTokens()))
}

// estimateInputTokens returns EstimateRequest(&l.request), scanning each message only once.
func (l *toolLoop) estimateInputTokens() int {
	if l.estimatedMessageCount == 0 {
		l.inputTokens = EstimateRequest(&l.request)
	} else {
		l.inputTokens += EstimateMessages(l.request.Messages[l.estimatedMessageCount:]...)
	}
	l.estimatedMessageCount = len(l.request.Messages)
	return l.inputTokens
}

// planRound disables tool calls unless the round limit and the reservation allow a further round.
func (l *toolLoop) planRound(ctx context.Context, round int) {
	// Later rounds are limited even without tools, because a model may call an undefined tool.
	if l.request.NoToolCalls || round == 1 && len(l.request.Tools) == 0 && !l.request.WebSearch {
		return
	}
	if round >= cmp.Or(l.request.MaxRounds, defaultMaxRounds) {
		l.disableToolCalls("the tool loop reached its limit of rounds")
	} else if l.request.Reservation != nil && l.request.Reservation.Extend(ctx, l.computeTwoRoundCost()) != nil {
		l.disableToolCalls("the spending cap allowed no more tool calls")
	}
}

// computeTwoRoundCost returns the cost of this round plus a final round whose input includes this round's output.
func (l *toolLoop) computeTwoRoundCost() Cost {
	inputTokens := l.estimateInputTokens()
	outputTokens := l.request.computeOutputLimit(l.model, inputTokens)
	return l.model.computeCost(2*inputTokens+outputTokens, 2*outputTokens)
}

// disableToolCalls makes the next request the final one.
func (l *toolLoop) disableToolCalls(reason string) {
	l.request.NoToolCalls, l.needsFinalInstruction = true, true
	l.addNotes(reason + ", so the model responded without further tool calls")
}

// pinModel makes all later rounds use model.
func (l *toolLoop) pinModel(model Model) {
	l.request.Model = model.ID
	l.request.Decision = &Decision{Models: []Model{model}, Explicit: true, Rule: l.total.Route}
}

// buildResponse returns the totals and messages so far, with no final message.
func (l *toolLoop) buildResponse() *Response {
	response := l.total
	response.Model, response.Earlier = l.model, slices.Clip(l.request.Messages[l.initialMessageCount:])
	response.Notes, response.Sources = slices.Clip(response.Notes), slices.Clip(response.Sources)
	return &response
}

func (l *toolLoop) buildFinalResponse(last *Response) (*Response, error) {
	if last.Text == "" && last.Truncated {
		return nil, l.newError(ErrEmptyAnswer, "the output token limit was reached during a tool call; retry with a lower effort")
	}
	if last.Text == "" {
		return nil, l.newError(ErrEmptyAnswer, "the response contained only tool calls that could not be executed; retry, or use another model")
	}
	response := l.buildResponse()
	response.Message, response.Truncated = last.Message, last.Truncated
	if len(response.ToolCalls) > 0 {
		// Tool calls without results would make the conversation invalid.
		response.ToolCalls = nil
		response.Notes = append(response.Notes, "the model's last tool calls were not run")
	}
	return response, nil
}

func (l *toolLoop) newError(kind error, message string) error {
	return &Error{Kind: kind, Provider: cmp.Or(l.model.Provider, l.provider.Name()), Model: l.model.ID, Message: message}
}

func (l *toolLoop) addNotes(notes ...string) {
	for _, note := range notes {
		if !slices.Contains(l.total.Notes, note) {
			l.total.Notes = append(l.total.Notes, note)
		}
	}
}

// appendUniqueSources appends the sources that list does not already contain.
func appendUniqueSources(list, sources []Source) []Source {
	for _, source := range sources {
		isDuplicate := func(other Source) bool {
			return other.URL == source.URL && (other.URL != "" || other.Title == source.Title)
		}
		if !slices.ContainsFunc(list, isDuplicate) {
			list = append(list, source)
		}
	}
	return list
}

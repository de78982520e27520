package provider

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// finalInstruction is appended to the last tool result. A separate user message
// after a tool message would be rejected by strict chat templates.
const finalInstruction = "\n\nNo more tool calls are possible. Give your final answer now, from what you have."

// sendWithRecovery sends one round's request. If the provider rejects a request that the loop's
// own messages made too large or invalid, it sends a reduced one, so that earlier rounds are not lost.
func (l *toolLoop) sendWithRecovery(ctx context.Context) (*Response, error) {
	for {
		response, err := l.sendRequest(ctx, l.buildRequest())
		switch {
		case err == nil:
			l.accumulateResponse(response)
			return response, nil
		case ctx.Err() != nil:
			return nil, err
		case errors.Is(err, ErrOverflow) && len(l.checkpoints) > 0:
			l.withdrawToolResults()
		case errors.Is(err, ErrBadRequest) && len(l.request.Messages) > l.initialMessageCount && !l.useTranscript:
			l.useTranscript = true
			l.disableToolCalls("the provider rejected the tool messages and received them again as plain text")
		default:
			return nil, err
		}
	}
}

// buildRequest returns a copy of l.request for one round, because a provider may retain the pointer.
func (l *toolLoop) buildRequest() *Request {
	request := l.request
	request.Messages = normalizeHistory(request.Messages)
	if last := len(request.Messages) - 1; l.needsFinalInstruction && last >= 0 && request.Messages[last].Role == RoleTool {
		request.Messages = slices.Clone(request.Messages)
		request.Messages[last].Text += finalInstruction
	}
	if l.useTranscript {
		request.Messages, request.Tools, request.WebSearch = convertToTranscript(request.Messages), nil, false
	}
	return &request
}

// sendRequest sends request once, yields its events, and charges its cost.
func (l *toolLoop) sendRequest(ctx context.Context, request *Request) (*Response, error) {
	isAccepted, outputBytes := false, 0
	chargeFailedAttempt := func(billed Usage, isAbandoned bool) {
		// A vendor bills a request that produced output, or that the client abandoned after acceptance.
		if billed == (Usage{}) && (outputBytes > 0 || isAccepted && isAbandoned) {
			billed = l.model.Priced(Usage{InputTokens: l.estimateInputTokens(), OutputTokens: outputBytes/4 + 1, Estimated: true})
		}
		l.chargeUsage(billed)
		outputBytes = 0
	}
	for event, err := range l.provider.Stream(ctx, request) {
		if err != nil {
			providerErr, _ := errors.AsType[*Error](err)
			chargeFailedAttempt(cmp.Or(providerErr, new(Error)).Usage, ctx.Err() != nil)
			return nil, err
		}
		switch event.Kind {
		case EventDone:
			response := *cmp.Or(event.Response, new(Response))
			l.updateModel(response.Model)
			response.Model, response.Role = l.model, RoleAssistant
			l.chargeUsage(response.Usage)
			return &response, nil
		case EventStart:
			// After a failover, a router reports the usage of the failed attempt here.
			chargeFailedAttempt(cmp.Or(event.Response, new(Response)).Usage, false)
			l.updateModel(*cmp.Or(event.Model, new(Model)))
			event.Model, isAccepted = new(l.model), true
		default:
			outputBytes += len(event.Text)
			if event.Delta != nil {
				outputBytes += len(event.Delta.Name) + len(event.Delta.Arguments)
			}
		}
		if !l.yield(event, nil) {
			chargeFailedAttempt(Usage{}, true)
			return nil, errConsumerStopped
		}
	}
	chargeFailedAttempt(Usage{}, ctx.Err() != nil)
	return nil, l.newError(ErrUnavailable, "the stream ended without a response")
}

// updateModel sets l.model to the model that the provider reported, defaulting to the requested one.
func (l *toolLoop) updateModel(reported Model) {
	if reported.ID != "" {
		l.model = reported
	}
	l.model.ID = cmp.Or(l.model.ID, l.request.Model)
	l.model.Provider = cmp.Or(l.model.Provider, l.provider.Name())
}

func (l *toolLoop) chargeUsage(usage Usage) {
	l.total.Usage = l.total.Usage.Add(usage)
	l.request.Reservation.chargeUsage(l.model, usage)
}

// accumulateResponse adds one round's response to l.total.
func (l *toolLoop) accumulateResponse(response *Response) {
	total := &l.total
	total.ID, total.FinishReason, total.ServedBy = response.ID, response.FinishReason, response.ServedBy
	total.Route = cmp.Or(total.Route, response.Route)
	total.Unconfirmed = total.Unconfirmed || response.Unconfirmed
	total.Searches += response.Searches
	total.Sources = appendUniqueSources(total.Sources, response.Sources)
	l.addNotes(response.Notes...)
}

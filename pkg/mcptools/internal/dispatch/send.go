package dispatch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const maxRepackCount = 3

// Send sends the requests of all participants concurrently, and sets their Exchanges and Err.
// It fails only if every participant fails. onEvent, if not nil, receives every event.
func (d *Dispatcher) Send(ctx context.Context, participants []*Participant, onEvent func(provider.Event)) error {
	if len(participants) > 1 {
		d.recorder.ReportMilestone(ctx, "calling %s", textfmt.FormatCount(len(participants), "model"))
	}
	hostedCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := idleTimer{startTime: time.Now(), onTimeout: func() { cancel(errIdleTimeout) }}
	defer timer.stop()
	observe := func(event provider.Event) {
		timer.reset()
		if onEvent != nil {
			onEvent(event)
		}
	}
	errs := d.MapConcurrently(participants, func(_ int, participant *Participant) error {
		if participant.Err != nil {
			return participant.Err
		}
		participantCtx := hostedCtx
		if participant.Decision.Models[0].Local { // a local server emits no event while it loads a model and reads the prompt
			participantCtx = ctx
		}
		if participant.Err = d.sendParticipant(participantCtx, participant, observe); participant.Err == nil {
			timer.start()
		}
		return participant.Err
	})
	switch {
	case slices.Contains(errs, nil): // a paid response is returned even if the call was cancelled
		d.recorder.SetRespondingModels(ListResponses(ListExchanges(participants)))
		return nil
	case len(participants) == 1:
		return errs[0]
	}
	errs = slices.CompactFunc(errs, func(a, b error) bool { return a.Error() == b.Error() })
	return fmt.Errorf("every model failed:\n%w", errors.Join(errs...))
}

func (d *Dispatcher) sendParticipant(ctx context.Context, participant *Participant, observe func(provider.Event)) error {
	participant.Exchanges = d.sendParts(ctx, participant, participant.parts, observe, 0)
	switch {
	case slices.ContainsFunc(participant.Exchanges, Exchange.Succeeded):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return participant.Exchanges[0].Err
}

// sendParts sends parts concurrently. A part that the vendor rejects as too large, which costs nothing, is packed again.
func (d *Dispatcher) sendParts(ctx context.Context, participant *Participant, parts []prompt.Part, observe func(provider.Event), repackCount int) []Exchange {
	return slices.Concat(d.MapConcurrently(parts, func(index int, part prompt.Part) []Exchange {
		if len(parts) > 1 {
			d.recorder.ReportMilestone(ctx, "sending part %d of %d", index+1, len(parts))
		}
		response, err := d.runToolLoop(ctx, part.Request, observe)
		if overflow, ok := errors.AsType[*provider.Error](err); ok && repackCount < maxRepackCount && errors.Is(err, provider.ErrOverflow) {
			if smallerParts, repackErr := d.repack(ctx, participant, part, overflow); repackErr == nil {
				return d.sendParts(ctx, participant, smallerParts, observe, repackCount+1)
			}
		}
		return []Exchange{{part, response, err}}
	})...)
}

func (d *Dispatcher) repack(ctx context.Context, participant *Participant, rejected prompt.Part, overflow *provider.Error) ([]prompt.Part, error) {
	estimatedTokens := provider.EstimateRequest(rejected.Request)
	tokenBudget := estimatedTokens / 2
	if overflow.Window > 0 && overflow.Tokens > overflow.Window {
		tokenBudget = estimatedTokens * (overflow.Window * 3 / 4) / overflow.Tokens
	}
	documents := participant.Task.Set.Documents
	if participant.Task.Split {
		documents = slices.Concat(rejected.Sent, rejected.InThread)
	}
	parts, err := d.packDocuments(participant, documents, tokenBudget)
	if err == nil {
		_, err = d.reserveParts(ctx, parts, provider.Cost{})
	}
	return parts, err
}

// SendTask packs task into one request and sends it to the first model of decision,
// under a reservation that was made earlier in the call.
func (d *Dispatcher) SendTask(ctx context.Context, task *prompt.Task, decision provider.Decision, reservation *provider.Reservation) Exchange {
	participant := &Participant{Task: task, Decision: decision}
	if d.Pack([]*Participant{participant}); participant.Err != nil {
		return Exchange{Err: participant.Err}
	}
	request := participant.parts[0].Request
	request.Reservation = reservation
	if reservation.Extend(ctx, request.Cost(decision.Models[0])) != nil {
		reduceOutputLimit(request)
	}
	return d.sendParts(ctx, participant, participant.parts, nil, 0)[0]
}

// SendRequest sends a request that the caller built. It selects the model and reserves the cost if request has neither.
func (d *Dispatcher) SendRequest(ctx context.Context, request provider.Request) (*provider.Response, error) {
	if request.Decision == nil {
		decision, err := provider.Resolve(ctx, d.Provider, request.Needs())
		if err != nil {
			return nil, err
		}
		request.Decision = &decision
	}
	if request.Reservation == nil {
		if _, err := d.reserveParts(ctx, []prompt.Part{{Request: &request}}, provider.Cost{}); err != nil {
			return nil, err
		}
	}
	request.Restartable = true
	return d.runToolLoop(ctx, &request, nil)
}

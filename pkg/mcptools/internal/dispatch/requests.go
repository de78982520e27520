package dispatch

import (
	"context"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// ListRequests returns the requests that [Dispatcher.Pack] built, in order.
func ListRequests(participants []*Participant) (requests []*provider.Request) {
	for _, participant := range participants {
		for _, part := range participant.parts {
			requests = append(requests, part.Request)
		}
	}
	return requests
}

// WrapTools replaces each tool of the participants' tasks and packed requests with the result of wrap.
func WrapTools(participants []*Participant, wrap func(provider.Tool) provider.Tool) {
	for _, participant := range participants {
		if len(participant.Task.Tools) > 0 {
			participant.Task.Tools = lists.Map(participant.Task.Tools, wrap)
		}
	}
	for _, request := range ListRequests(participants) {
		if len(request.Tools) > 0 {
			request.Tools = lists.Map(request.Tools, wrap)
		}
	}
}

// SetResponses replaces [Dispatcher.Send]. responses has one element for each request of [ListRequests].
func (d *Dispatcher) SetResponses(participants []*Participant, responses []*provider.Response) {
	d.recorder.SetRespondingModels(responses)
	for _, participant := range participants {
		for _, part := range participant.parts {
			participant.Exchanges = append(participant.Exchanges, Exchange{Part: part, Response: responses[0]})
			responses = responses[1:]
		}
	}
}

// ReplaceTaskText packs participant again with text, under the reservation of its one packed request.
func (d *Dispatcher) ReplaceTaskText(ctx context.Context, participant *Participant, text string) {
	if participant.Err != nil {
		return
	}
	reserved := participant.parts[0].Request
	participant.Task.Text = text
	if d.Pack([]*Participant{participant}); participant.Err != nil {
		return
	}
	request := participant.parts[0].Request
	request.Reservation, request.MaxTokens = reserved.Reservation, reserved.MaxTokens
	if request.Reservation.Extend(ctx, request.Cost(participant.Decision.Models[0])) != nil {
		reduceOutputLimit(request)
	}
}

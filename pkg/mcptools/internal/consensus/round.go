package consensus

import (
	"context"
	"fmt"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// estimatedResponseWords is the length of a first response for which the second round is priced.
const estimatedResponseWords = 800

// PlanSecondRound returns a packed counterpart of each participant, with a placeholder for the first
// responses, so that the call can price both rounds in advance. It returns nil if o, which may be nil, has one round.
func (o *Options) PlanSecondRound(dispatcher *dispatch.Dispatcher, participants []*dispatch.Participant) []*dispatch.Participant {
	if o == nil || !o.HasSecondRound {
		return nil
	}
	placeholder := strings.Repeat(" word", estimatedResponseWords*len(participants))
	planned := lists.Map(participants, func(first *dispatch.Participant) *dispatch.Participant {
		second := &dispatch.Participant{Name: first.Name, Task: new(*first.Task), Decision: first.Decision, Err: first.Err}
		second.Task.Text += placeholder
		return second
	})
	dispatcher.Pack(planned)
	return planned
}

// RunSecondRound sends planned, and replaces the exchanges of each participant whose second request succeeds.
func RunSecondRound(ctx context.Context, dispatcher *dispatch.Dispatcher, recorder *calllog.Recorder, participants, planned []*dispatch.Participant) {
	if len(planned) == 0 {
		return
	}
	var responders, counterparts []*dispatch.Participant
	for i, participant := range participants {
		if participant.Err == nil {
			responders, counterparts = append(responders, participant), append(counterparts, planned[i])
		}
	}
	if len(responders) < 2 {
		recorder.AddNote(report.NoteSingleModel, "there was no second round, because only one model responded")
		return
	}
	for i, first := range responders {
		dispatcher.ReplaceTaskText(ctx, counterparts[i], textfmt.JoinParagraphs(first.Task.Text, formatArguments(responders, i)))
	}
	_ = dispatcher.Send(ctx, counterparts, nil) // each participant has its own error
	for i, first := range responders {
		if second := counterparts[i]; second.Err != nil {
			recorder.AddNote(report.NoteRoundFailed, "the opinion of %s is from the first round, because the second failed: %s", first.Name, recorder.DescribeError(second.Err))
		} else {
			first.FirstRound, first.Exchanges = first.Exchanges[0].Response, second.Exchanges
		}
	}
	recorder.SetRespondingModels(dispatch.ListResponses(dispatch.ListExchanges(participants)))
}

// formatArguments returns the first responses for the responder at readerIndex. It omits the model names, which could bias it.
func formatArguments(responders []*dispatch.Participant, readerIndex int) string {
	blocks := make([]block.Block, len(responders))
	for i, responder := range responders {
		label := fmt.Sprintf("adviser %d", i+1)
		if i == readerIndex {
			label = "your first response"
		}
		blocks[i] = block.New(block.Plain, label, responder.Exchanges[0].FullText()+"\n")
	}
	return block.Join(blocks, prompt.LoadTemplate("consensus_round"))
}

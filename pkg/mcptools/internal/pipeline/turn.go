package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jsonobject"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// appendTurn stores the exchange of a call. If that fails it adds a note, because the response is already paid for.
func (p *Pipeline) appendTurn(ctx context.Context, request Request, task *prompt.Task, participants []*dispatch.Participant, outcome Outcome) {
	if request.Stateless {
		return
	}
	set, exchanges := task.Set, dispatch.ListExchanges(participants)
	succeeded := lists.Filter(exchanges, dispatch.Exchange.Succeeded)
	turn := conversation.Turn{State: conversation.State{
		Subject: set.Subject, HadText: len(set.Documents) > 0, Arguments: request.Arguments, Opinions: outcome.Opinions,
	}}
	if outcome.Analysis != nil {
		turn.State.Review = outcome.Analysis.State
	}
	switch partCount := outcome.countParts(); {
	case request.Consensus != nil:
		turn.Messages, turn.State.SentBlockIDs = recordSummary(task, succeeded, "Several models answered:\n"+string(jsonobject.Encode(outcome.Opinions)))
	case partCount > 1:
		files := textfmt.JoinNonEmpty(": ", textfmt.FormatCount(len(set.Documents), "file"), textfmt.Truncate(strings.Join(set.Subject.Files, ", "), 500))
		notice := fmt.Sprintf("(%s were reviewed in %d parts, which this thread does not contain.)", files, partCount)
		turn.Messages = []provider.Message{provider.User(textfmt.JoinParagraphs(notice, task.Text)), newSummaryMessage(string(jsonobject.Encode(outcome.Analysis.Analysis)))}
	case len(exchanges) > 1:
		turn.Messages, turn.State.SentBlockIDs = recordSummary(task, succeeded, string(jsonobject.Encode(outcome.Analysis.Analysis)))
	default:
		turn.Messages, turn.State.SentBlockIDs = p.recordExchange(succeeded[0])
	}
	// Several models pin the thread only if all are local, so that their text does not move to a hosted model.
	isHosted := func(exchange dispatch.Exchange) bool { return !exchange.Response.Model.Local }
	if first := succeeded[0]; !request.Selection.Multiple || !slices.ContainsFunc(succeeded, isHosted) {
		turn.Provider, turn.Model = first.Response.Model.Provider, first.Response.Model.ID
		turn.State.IsExplicitModel, turn.State.IsLocalModel = first.Request.Decision.Explicit, first.Response.Model.Local
	}
	if request.isFinalStep() {
		turn.State.Step = request.Step
	}
	turn.State.ImagesOmitted = len(set.Images) > 0 && !provider.HasImages(turn.Messages)
	title := cmp.Or(task.CallerText, textfmt.FormatField(p.recorder.Tool, set.Subject.Files...))
	if err := p.config.Threads.Append(ctx, p.recorder, task.Thread, title, turn); err != nil {
		p.recorder.AddNote(report.NoteStorageFailed, "this response is not in the thread, which could not be saved: %v", err)
	} else if outcome.Analysis != nil && outcome.Analysis.Cache != nil {
		if err := outcome.Analysis.Cache.Save(context.WithoutCancel(ctx), task.Thread.ID, p.recorder.Redactor.RedactKeys); err != nil {
			p.recorder.AddNote(report.NoteStorageFailed, "this review was not cached: %v", err)
		}
	}
}

func (o Outcome) countParts() int {
	if o.Coverage == nil {
		return 0
	}
	return o.Coverage.Parts
}

// recordExchange returns the messages of exchange, and the block id of each file that it sent in full or read.
func (p *Pipeline) recordExchange(exchange dispatch.Exchange) (messages []provider.Message, blockIDs map[string]string) {
	blockIDs = indexCompleteFiles(slices.Concat(exchange.Sent, exchange.Extra))
	for _, read := range document.ParseBlocks(exchange.Response.Earlier) {
		if path := p.retriever.FindOpenedPath(read); path != "" {
			blockIDs[path] = read.ID
		}
	}
	requestMessages := exchange.Request.Messages
	return slices.Concat(requestMessages[len(requestMessages)-1:], exchange.Response.Messages()), blockIDs
}

// recordSummary represents the exchanges of several models as one: the task with the files
// of the exchange that received the most, and summary as the response.
func recordSummary(task *prompt.Task, exchanges []dispatch.Exchange, summary string) (messages []provider.Message, blockIDs map[string]string) {
	largest := slices.MaxFunc(exchanges, func(a, b dispatch.Exchange) int { return document.SumTokens(a.Sent) - document.SumTokens(b.Sent) })
	documents := slices.Concat(largest.Sent, largest.Extra)
	text := block.Join(lists.Map(documents, func(sent document.Document) block.Block { return sent.Block }), task.Text)
	return []provider.Message{provider.User(text, task.Set.Images...), newSummaryMessage(summary)}, indexCompleteFiles(documents)
}

func newSummaryMessage(summary string) provider.Message {
	return provider.Message{Role: provider.RoleAssistant, Text: summary}
}

// indexCompleteFiles maps the absolute path of each complete file among documents to its block id.
func indexCompleteFiles(documents []document.Document) map[string]string {
	blockIDs := map[string]string{}
	for _, sent := range documents {
		if sent.IsCompleteFile() && sent.AbsolutePath != "" {
			blockIDs[sent.AbsolutePath] = sent.ID
		}
	}
	return blockIDs
}

// AppendStep stores a step that calls no model in the thread that [Pipeline.LoadThread] returned.
// step comes from [Pipeline.RedactStep]. model is the model that the caller specified for a later step, if any.
func (p *Pipeline) AppendStep(ctx context.Context, step *conversation.Step, model string, arguments map[string]json.RawMessage) error {
	if err := p.makeStepPathsAbsolute(ctx, step); err != nil {
		return err
	}
	// An invalid image is rejected now, because the final step could not remove it.
	if _, err := p.collector.ReadImages(ctx, step.Inputs.Images); err != nil {
		return callerror.Invalidf("%w", err)
	}
	turn := conversation.Turn{State: conversation.State{Step: step, Arguments: arguments}}
	if !p.config.Dispatch.IsAuto(model) {
		turn.State.RequestedModel = p.recorder.Redactor.RedactKeys(model)
	}
	if err := p.config.Threads.Append(ctx, p.recorder, p.thread, step.Text, turn); err != nil {
		return fmt.Errorf("the step was not saved: %w", err)
	}
	return nil
}

func (p *Pipeline) makeStepPathsAbsolute(ctx context.Context, step *conversation.Step) (err error) {
	if step.Inputs.Files, err = p.collector.MakeAbsolute(ctx, step.Inputs.Files); err == nil {
		step.Inputs.Images, err = p.collector.MakeAbsolute(ctx, step.Inputs.Images)
	}
	return err
}

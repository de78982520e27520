package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// ReducedOutputLimit is the output limit under a tight cap. It still allows for reasoning.
const ReducedOutputLimit = 16_384

// Pack builds the requests of each participant. It sets the Err of one whose prompt does not fit.
func (d *Dispatcher) Pack(participants []*Participant) {
	for _, participant := range participants {
		if participant.Err == nil {
			participant.parts, participant.Err = d.packDocuments(participant, participant.Task.Set.Documents, participant.Decision.Models[0].InputLimit())
		}
	}
}

// FitsEveryModel reports whether one request to each participant can contain all of its documents.
func FitsEveryModel(participants []*Participant) bool {
	return !slices.ContainsFunc(participants, func(participant *Participant) bool {
		if participant.Err != nil {
			return false
		}
		// The margin is for the instructions that depend on the model.
		const marginTokens = 50
		task, model := participant.Task, participant.Decision.Models[0]
		return !prompt.Packer{Task: task, Model: model, Base: task.NewBaseRequest()}.FitsCompletely(task.Set.Documents, model.InputLimit()-marginTokens)
	})
}

// ListParts returns the requests that [Dispatcher.Pack] built for p.
func (p *Participant) ListParts() []prompt.Part { return p.parts }

func (d *Dispatcher) packDocuments(participant *Participant, documents []document.Document, tokenBudget int) ([]prompt.Part, error) {
	task, decision := participant.Task, participant.Decision
	packer := prompt.Packer{Task: task, Model: decision.Models[0], Base: d.newBaseRequest(task, decision), Outline: d.Outline}
	parts, notes, err := packer.Pack(documents, tokenBudget)
	for _, note := range notes {
		d.recorder.AddNote(note.Code, "%s", note.Text)
	}
	return parts, err
}

// newBaseRequest returns the request for the selected model, without history and documents.
func (d *Dispatcher) newBaseRequest(task *prompt.Task, decision provider.Decision) provider.Request {
	model := decision.Models[0]
	request := task.NewBaseRequest()
	request.Decision, request.Restartable, request.Redact = &decision, true, d.recorder.Redact
	request.Effort, request.CacheKey = cmp.Or(request.Effort, decision.Effort), task.Thread.ID
	request.WebSearch = model.Search && (decision.Search || d.SearchByDefault && task.Search == provider.SearchAuto)
	if model.NoTools && len(request.Tools) > 0 {
		request.Tools = nil
		d.recorder.AddNote(report.NoteUnsupportedFeature, "%s does not support tool calls, so it could not read further files", model.ID)
	}
	if decision.Search && !model.Search {
		d.recorder.AddNote(report.NoteNoWebSearch, "%s", textfmt.JoinNonEmpty("; ",
			"no web search ran, because "+model.Provider+" has no search or is not allowed to use it", d.recorder.Hints.NoSearch))
	}
	d.recorder.AddNotes(report.NoteProvider, decision.Notes)

	var searchInstruction, languageInstruction string
	if request.WebSearch && decision.Search {
		searchInstruction = "Search the web for whatever may have changed since your training."
	}
	if d.Locale != "" {
		languageInstruction = "Write your answer in the language of the locale " + d.Locale + ". Keep code, quotes and keywords as they are."
	}
	request.Messages[1].Text = textfmt.JoinParagraphs(task.Text, searchInstruction, languageInstruction)
	return request
}

// Reserve prices all the participants' requests and laterCost together, so that a call over
// its cap is rejected before its first request. It returns the reservation for laterCost.
func (d *Dispatcher) Reserve(ctx context.Context, participants []*Participant, laterCost provider.Cost) (*provider.Reservation, error) {
	var parts []prompt.Part
	for _, participant := range participants {
		parts = append(parts, participant.parts...)
	}
	return d.reserveParts(ctx, parts, laterCost)
}

func (d *Dispatcher) reserveParts(ctx context.Context, parts []prompt.Part, laterCost provider.Cost) (*provider.Reservation, error) {
	reserveAll := func() ([]*provider.Reservation, error) {
		costs := lists.Map(parts, func(part prompt.Part) provider.Cost { return part.Request.Cost(part.Request.Decision.Models[0]) })
		return d.budget.Reserve(ctx, append(costs, laterCost)...)
	}
	reservations, err := reserveAll()
	if _, exceedsCap := errors.AsType[*provider.BudgetError](err); exceedsCap {
		// Most of a small call's estimate is output that it is unlikely to generate.
		for _, part := range parts {
			reduceOutputLimit(part.Request)
		}
		if reservations, err = reserveAll(); err == nil {
			d.recorder.AddNote(report.NoteOutputLimitReduced, "to stay within the call's cap, reasoning and output were limited to %d tokens", ReducedOutputLimit)
		}
	}
	if err != nil {
		return nil, err
	}
	for i, part := range parts {
		part.Request.Reservation = reservations[i]
	}
	return reservations[len(parts)], nil
}

func reduceOutputLimit(request *provider.Request) {
	if request.OutputCap(request.Decision.Models[0]) > ReducedOutputLimit {
		request.MaxTokens = ReducedOutputLimit
	}
}

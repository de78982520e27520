package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// Auto is the model name that leaves the selection to the router.
const Auto = "auto"

// MaxParticipants limits the models of one call.
const MaxParticipants = 16

// A Selection is what the caller specified about the models.
type Selection struct {
	// Model may be empty. Provider, if set, restricts the selection to that provider.
	Model, Provider string
	// Deep prefers a model for an investigation to a fast one.
	Deep bool
	// RequiresSearch restricts a single selection, and its failover, to models that can search the web.
	RequiresSearch bool
	// EstimatedTokens raises the input size by which the call is routed.
	EstimatedTokens int
	// Multiple selects Models, or two or three models of different vendors if Models is empty.
	Multiple bool
	Models   []string
	// SampleCount is the number of participants for each model. Zero means one.
	SampleCount int
}

// A Participant is one model that receives the task, independently of any other.
type Participant struct {
	// Name is the model name that the caller specified, or the id of a selected model.
	Name     string
	Task     *prompt.Task
	Decision provider.Decision
	// Tokens is the input size on which Decision is based.
	Tokens int
	// Exchanges are set by [Dispatcher.Send].
	Exchanges []Exchange
	// FirstRound is the first response, if Exchanges are those of a second round.
	FirstRound *provider.Response
	// Err is set if the model could not be resolved, or if all of its requests failed.
	Err error

	parts []prompt.Part
}

// SelectModels returns the participants for task. Each has its own copy of task.
func (d *Dispatcher) SelectModels(ctx context.Context, task *prompt.Task, selection Selection) ([]*Participant, error) {
	participants, err := d.selectDistinctModels(ctx, task, selection)
	return addSamples(participants, selection.SampleCount), err
}

func (d *Dispatcher) selectDistinctModels(ctx context.Context, task *prompt.Task, selection Selection) ([]*Participant, error) {
	if d.IsAuto(selection.Model) {
		selection.Model = cmp.Or(task.Thread.FindRequestedModel(), selection.Model)
	}
	switch {
	case !selection.Multiple:
		return d.selectOne(ctx, task, selection)
	case len(selection.Models) > MaxParticipants:
		return nil, callerror.Invalidf("%d models exceed the limit of %d; specify fewer models", len(selection.Models), MaxParticipants)
	case len(selection.Models) > 0:
		return d.resolveEach(ctx, task, selection), nil
	}
	return d.selectDifferentVendors(ctx, task, selection)
}

// computeNeeds describes task for the router. The thread's model applies unless selection specifies one.
func (d *Dispatcher) computeNeeds(task *prompt.Task, selection Selection) provider.Needs {
	base := task.NewBaseRequest()
	history := prompt.FitHistory(task.Thread, task.Set.Documents, math.MaxInt, 0)
	needs := provider.Needs{
		Model: selection.Model, Provider: selection.Provider, Deep: selection.Deep,
		Words: task.CallerText, Search: task.Search, MinTokens: provider.EstimateRequest(&base),
	}
	needs.Tokens = max(needs.MinTokens+history.Tokens+document.SumTokens(history.Unsent)+document.SumTokens(task.Set.Context), selection.EstimatedTokens)

	switch last := task.Thread.FindModelTurn(); {
	case !d.IsAuto(selection.Model):
	case last.State.IsExplicitModel:
		needs.Model, needs.Provider = last.Model, last.Provider
	case last.HasModel():
		needs.Model, needs.Current = Auto, &provider.Model{ID: last.Model, Provider: last.Provider, Local: last.State.IsLocalModel}
	case selection.Model == "":
		needs.Model = d.DefaultModel
	}
	needs.Images = len(task.Set.Images) > 0 || d.IsAuto(needs.Model) && provider.HasImages(history.Messages)
	return needs
}

func (d *Dispatcher) selectOne(ctx context.Context, task *prompt.Task, selection Selection) ([]*Participant, error) {
	needs := d.computeNeeds(task, selection)
	decision, err := provider.Resolve(ctx, d.Provider, needs)
	if err != nil && selection.Model == "" && needs.Model == d.DefaultModel && !d.IsAuto(needs.Model) {
		err = fmt.Errorf("the call specifies no model, and the server's default model cannot be used: %w", err)
	}
	if err != nil {
		return nil, err
	}
	model := decision.Models[0]
	if selection.RequiresSearch {
		if !model.Search {
			return nil, errors.New(textfmt.JoinNonEmpty("; ",
				"no model was called, because "+model.ID+" of "+model.Provider+" has no web search or is not allowed to use it", d.recorder.Hints.NoSearch))
		}
		decision.Models = lists.Filter(decision.Models, func(candidate provider.Model) bool { return candidate.Search })
	}
	if last := task.Thread.FindModelTurn(); decision.Explicit && last.HasModel() && last.Model != model.ID {
		d.recorder.AddNote(report.NoteModelChanged, "the thread moved from %s to %s, as specified", last.Model, model.ID)
	}
	d.recorder.SetSelectedModel(decision)
	if inputModel := cmp.Or(selection.Model, d.DefaultModel); d.IsAuto(inputModel) {
		d.recorder.LogModelResolved(ctx, inputModel, model.ID)
	}
	d.recorder.ReportMilestone(ctx, "selected %s (%s) for about %d tokens", model.ID, cmp.Or(decision.Rule, "default"), needs.Tokens)
	return []*Participant{{Name: model.ID, Task: new(*task), Decision: decision, Tokens: needs.Tokens}}, nil
}

// resolveEach resolves the specified models. A sentinel among them is routed, but has no failover.
func (d *Dispatcher) resolveEach(ctx context.Context, task *prompt.Task, selection Selection) []*Participant {
	return d.MapConcurrently(selection.Models, func(_ int, name string) *Participant {
		single := selection
		single.Model = name
		participant := &Participant{Name: name, Task: new(*task)}
		if participant.Decision, participant.Err = provider.Resolve(ctx, d.Provider, d.computeNeeds(task, single)); participant.Err == nil {
			participant.Decision.Models = participant.Decision.Models[:1]
		}
		return participant
	})
}

// selectDifferentVendors selects two or three models, of different vendors if possible. A model that
// the call, its thread or the default specifies comes first. If the first is local, all are.
func (d *Dispatcher) selectDifferentVendors(ctx context.Context, task *prompt.Task, selection Selection) ([]*Participant, error) {
	needs := d.computeNeeds(task, selection)
	if !d.IsAuto(needs.Model) {
		specified, err := provider.Resolve(ctx, d.Provider, needs)
		if err != nil {
			return nil, err
		}
		needs.Current, needs.CurrentSpecified, needs.Model, needs.Provider = &specified.Models[0], true, Auto, ""
	}
	ranked, err := d.RankAlternatives(ctx, needs)
	if err != nil {
		return nil, err
	}
	var selected []provider.Model
	addModels := func(limit int, getKey func(provider.Model) string) {
		for _, candidate := range ranked.Models {
			isDuplicate := slices.ContainsFunc(selected, func(model provider.Model) bool { return getKey(model) == getKey(candidate) })
			if len(selected) < limit && !isDuplicate {
				selected = append(selected, candidate)
			}
		}
	}
	addModels(3, GetVendor)
	addModels(2, func(model provider.Model) string { return model.ID })
	if len(selected) == 1 {
		d.recorder.AddNote(report.NoteSingleModel, "only one model is available, so there is no second opinion")
	}
	participants := lists.Map(selected, func(model provider.Model) *Participant {
		return &Participant{Name: model.ID, Task: new(*task), Decision: PinModel(ranked, model)}
	})
	participants[0].Decision.Explicit = needs.CurrentSpecified && selected[0].ID == needs.Current.ID
	return participants, nil
}

// RankAlternatives returns the models that automatic selection allows for needs. If the first is local, all are.
func (d *Dispatcher) RankAlternatives(ctx context.Context, needs provider.Needs) (provider.Decision, error) {
	decision, err := provider.Resolve(ctx, d.Provider, needs)
	if err != nil {
		return decision, err
	}
	isLocalOnly := decision.Models[0].Local
	decision.Models = lists.Filter(decision.Models, func(model provider.Model) bool { return model.Local || !isLocalOnly })
	// A further opinion should be thorough, and a vendor's fastest model may be its most expensive.
	isDeep := func(model provider.Model) bool { return slices.Contains(model.Strengths, provider.Deep) }
	slices.SortStableFunc(decision.Models[1:], func(a, b provider.Model) int { return lists.CompareTrueFirst(isDeep(a), isDeep(b)) })
	return decision, nil
}

// PinModel returns decision with model as its only candidate.
func PinModel(decision provider.Decision, model provider.Model) provider.Decision {
	decision.Models, decision.Notes = []provider.Model{model}, nil
	return decision
}

// GetVendor returns the maker of model.
func GetVendor(model provider.Model) string { return cmp.Or(model.Vendor, model.Provider) }

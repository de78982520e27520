package pipeline

import (
	"cmp"
	"context"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/retrieval"
)

// collectInputs reads the inputs of request together with those of the tool's earlier steps.
func (p *Pipeline) collectInputs(ctx context.Context, request Request, thread *conversation.Thread) (*document.Set, error) {
	if request.Review == nil && strings.TrimSpace(request.Prompt) == "" {
		return nil, callerror.Invalidf("%s needs a prompt", p.recorder.Tool)
	}
	if request.isFinalStep() {
		if err := p.makeStepPathsAbsolute(ctx, request.Step); err != nil {
			return nil, err
		}
		request.Inputs = conversation.MergeStepInputs(thread.ListToolSteps(request.Step))
	} else {
		ownSteps := lists.Filter(thread.ListUnsentSteps(nil), func(step *conversation.Step) bool { return step.Tool == p.recorder.Tool })
		request.Inputs = conversation.MergeStepInputs(ownSteps).Concat(request.Inputs)
	}
	request.RankingPolicy = p.getRankingPolicy(request)
	return p.collectWithProjectConfig(ctx, request, thread)
}

// retrieveContext adds context and read tools to set, and returns the task for the models.
func (p *Pipeline) retrieveContext(ctx context.Context, request Request, thread *conversation.Thread, set *document.Set) (*prompt.Task, error) {
	task := buildTask(request, thread, set)
	hasFindings := request.Step != nil && strings.TrimSpace(request.Step.Findings) != ""
	if strings.TrimSpace(task.CallerText) == "" && !hasFindings && set.IsEmpty() {
		return nil, callerror.Invalidf("%s needs a prompt that states the problem", p.recorder.Tool)
	}
	if needsRanking(request, set) {
		if err := p.rankCandidates(ctx, request, task); err != nil {
			return nil, err
		}
	}
	var err error
	task.Tools, err = p.retriever.Retrieve(ctx, set, p.getRetrievalOptions(request, set))
	return task, err
}

func (p *Pipeline) getRetrievalOptions(request Request, set *document.Set) retrieval.Options {
	return retrieval.Options{
		Explore:            *cmp.Or(request.Explore, p.config.DefaultExplore, new(request.Review != nil || set.Ranking != nil)),
		IsExploreSpecified: request.Explore != nil,
	}
}

func buildTask(request Request, thread *conversation.Thread, set *document.Set) *prompt.Task {
	task := &prompt.Task{Settings: request.Settings, Set: set, Thread: thread, Split: request.SendsEverything}
	sections := prompt.Sections{Instructions: request.Instructions, Prompt: textfmt.JoinParagraphs(request.Prompt, set.Diff.Text)}
	if request.isFinalStep() {
		sections.Steps = thread.ListUnsentSteps(request.Step)
	} else if sections.Steps = thread.ListUnsentSteps(nil); request.Step != nil {
		sections.Steps = append(sections.Steps, request.Step)
	}
	switch {
	case request.Review != nil:
		task.Format = request.Review.Format.JSONFormat()
		sections.PromptLabel, sections.OutputFormat = "Request", request.Review.Format.Instructions()
	case request.Consensus != nil:
		sections.PromptLabel = "Proposal"
	}
	task.SetText(sections)
	return task
}

// selectModels selects the models for task. If its directories do not fit them, it ranks
// the directories and selects again, because a smaller input may suit another model.
func (p *Pipeline) selectModels(ctx context.Context, dispatcher *dispatch.Dispatcher, request Request, task *prompt.Task) ([]*dispatch.Participant, error) {
	participants, err := dispatcher.SelectModels(ctx, task, request.Selection)
	if err == nil && task.Set.Candidates != nil && !dispatch.FitsEveryModel(participants) {
		if err := p.rankCandidates(ctx, request, task); err != nil {
			return nil, err
		}
		task.Tools = p.retriever.ListReadTools(task.Set, p.getRetrievalOptions(request, task.Set))
		participants, err = dispatcher.SelectModels(ctx, task, request.Selection)
	}
	if request.Consensus != nil {
		request.Consensus.AssignStances(participants)
	}
	return participants, err
}
